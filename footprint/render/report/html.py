"""The release review as one self-contained HTML file, which loads nothing from disk or the network.

The command line, the Python API and the demo call `review_page`. Jinja templates in page/ write the text and the
tables. The scripts there draw the charts in the browser, from the JSON that `page_data` makes.
"""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from footprint.builder.redact_paths import remove_private_paths
from footprint.render import document
from footprint.render.report import page_data, ranking, sentences, verdicts
from footprint.render.report.headlines import headlines
from footprint.render.terminal import printable
from footprint.render.views import stack_changes
from footprint.render.views.advise.phrases import bytes_in_regions
from footprint.render.views.stack import phrases
from footprint.review.review import Review
from footprint.store.metrics import unit_of

_PAGE_FOLDER = Path(__file__).with_name("page")
# These are joined into one script, in this order.
_SCRIPTS = ("base.js", "plot.js", "history.js", "components.js", "treemap.js", "symbols.js", "main.js")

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
    templates = _load_templates()
    body = _render_body(templates, review)
    style = _read_asset("page.css")
    script = '"use strict";\n' + "\n".join(_read_asset(name) for name in _SCRIPTS)

    data = page_data.histories(review)
    bytes_used = len((body + style + script).encode()) + page_data.json_size(data)
    bytes_per_binary = max(PAGE_BYTES - bytes_used, _MIN_DETAIL_BYTES) // len(review.binaries)
    data["details"] = [page_data.details(binary.details, bytes_per_binary) for binary in review.binaries]

    return templates.get_template("page.html").render(
        title=f"{verdicts.first_line(review)}, {sentences.release_range(review)}",
        body=Markup(body),
        style=Markup(style),
        script=Markup(script),
        # The page's Content-Security-Policy lets no script run but the one with this hash.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=Markup(page_data.script_json(data)),
    )


def _load_templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_PAGE_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_make_printable,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "signed": document.signed,
        "unit": unit_of,
        "short": document.short_sha,
        "plural": document.plural,
        "cell": document.cell_text,
        "clipped": document.clipped,
        "without_private_paths": lambda text: remove_private_paths(text, {}),
    }
    return templates


def _render_body(templates: Environment, review: Review) -> str:
    binary_count = len(review.binaries)
    steps_per_binary = _STEPS_PER_PAGE // binary_count
    return templates.get_template("body.html").render(
        review=review,
        headlines=headlines(review),
        sentences=sentences,
        ranking=ranking,
        verdicts=verdicts,
        bytes_in_regions=bytes_in_regions,
        stack_phrases=phrases,
        stack_name=stack_changes.stack_name,
        steps_listed=min(max(steps_per_binary, _MIN_STEPS_PER_BINARY), _MAX_STEPS_PER_BINARY),
        open_sections=binary_count if binary_count <= _MAX_OPEN_SECTIONS else 1,
    )


def _read_asset(name: str) -> str:
    return (_PAGE_FOLDER / name).read_text(encoding="utf-8")


def _make_printable(value: object) -> object:
    """Remove control characters from any text that a template inserts. `Markup` is finished HTML, and is kept."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value
