"""The release review as one self-contained HTML file.

The command line, the Python API and the demo call `review_page`. Jinja templates in page/review/ write the text and
the tables. The scripts there draw the charts in the browser, from the JSON that `page_data` makes.
"""

from footprint.render.report import page_data, ranking, sentences, verdicts
from footprint.render.report.assemble import PageParts, json_size
from footprint.render.report.headlines import headlines
from footprint.render.views.stack_changes import stack_name
from footprint.review.review import Review

_SCRIPTS = ("rows.js", "plot.js", "history.js", "components.js", "ranking.js", "main.js")

# Symbols and symbol diffs are left out, the least important first, to keep the page near this size.
PAGE_BYTES = 9_000_000
# Logs so long that their rows alone fill the page still get this much for symbols and diffs.
_MIN_DETAIL_BYTES = 500_000

# The binaries share this many ranked steps equally, within the two bounds.
_STEPS_PER_PAGE = 750
_MIN_STEPS_PER_BINARY = 10
_MAX_STEPS_PER_BINARY = 150
# With more binaries than this, only the first one's section is open when the page loads.
_MAX_OPEN_SECTIONS = 4


def review_page(review: Review) -> str:
    """Return the review's HTML page.

    The text, the tables and every row of the logs are always included. The bytes that are left of `PAGE_BYTES`
    are shared equally among the binaries, for their symbols and symbol diffs.
    """
    binary_count = len(review.binaries)
    names = [ranking.short_names(binary) for binary in review.binaries]
    variables = {
        "review": review,
        "headlines": headlines(review),
        "names_by_binary": names,
        "sentences": sentences,
        "ranking": ranking,
        "verdicts": verdicts,
        "stack_name": stack_name,
        "steps_listed": min(
            max(_STEPS_PER_PAGE // binary_count, _MIN_STEPS_PER_BINARY), _MAX_STEPS_PER_BINARY
        ),
        "open_sections": binary_count if binary_count <= _MAX_OPEN_SECTIONS else 1,
    }
    parts = PageParts("review", _SCRIPTS, variables)

    data = page_data.histories(review)
    bytes_per_binary = max(PAGE_BYTES - parts.size - json_size(data), _MIN_DETAIL_BYTES) // binary_count
    data["details"] = [
        page_data.details(binary.details, its_names, bytes_per_binary)
        for binary, its_names in zip(review.binaries, names, strict=True)
    ]
    return parts.join(f"{verdicts.first_line(review)}, {sentences.release_range(review)}", data)
