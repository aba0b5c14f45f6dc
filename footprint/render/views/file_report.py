"""The output of `footprint report FILE` as terminal text, Markdown, CSV and JSON.

It strings together the views of `size`, `diff`, `stack`, `advise` and `model`, so each part reads as it does in
its own command. The default format, the HTML page, is written by `render.report.file_page`.
"""

from collections.abc import Iterator

from footprint.advice.command import AdvisedBinary
from footprint.binary.grouping import GroupBy
from footprint.render.document import Block, Heading, Line, View
from footprint.render.report.file_sentences import omissions
from footprint.render.views.advise import advise_view
from footprint.render.views.diff import file_diff_view
from footprint.render.views.model import model_view
from footprint.render.views.size import size_view
from footprint.render.views.stack import stack_view
from footprint.review.one_file.address_map import RegionStretch
from footprint.review.one_file.result import FileReport

_ROWS_SHOWN = 10
_HEADINGS = {"stack": "Stack", "advise": "Ways to get bytes back", "model": "Models"}


def file_report_view(report: FileReport) -> View:
    """Return the view of one binary. Its CSV is that of `size --by symbol`, or with a base file that of `diff`."""
    path, growth = str(report.path), report.growth
    size = size_view([report.measured], GroupBy.symbol, _ROWS_SHOWN)
    diff = file_diff_view(str(growth.base), path, growth.diff, _ROWS_SHOWN) if growth else None
    views = {
        "size": size,
        "diff": diff,
        "stack": stack_view(report.stack, _ROWS_SHOWN) if report.stack else None,
        "advise": advise_view([AdvisedBinary(report.advice, path)], _ROWS_SHOWN) if report.advice else None,
        "model": model_view(report.models, _ROWS_SHOWN) if report.models else None,
    }
    return View(
        json=lambda: _json(report, views),
        blocks=lambda: list(_blocks(report, views)),
        csv=(diff or size).csv,
    )


def _json(report: FileReport, views: dict[str, View | None]) -> dict[str, object]:
    return {
        "file": str(report.path),
        **{command: view.json() if view else None for command, view in views.items()},
        "layout": [
            _stretch_json(region, stretch)
            for region, stretches in report.layout.items()
            for stretch in stretches
        ],
        "skipped": [{"part": part.value, "reason": reason} for part, reason in report.obstacles.items()],
    }


def _stretch_json(region: str, stretch: RegionStretch) -> dict[str, object]:
    return {
        "region": region,
        "address": stretch.address,
        "size": stretch.size,
        "kind": stretch.kind.value,
        "section": stretch.section,
    }


def _blocks(report: FileReport, views: dict[str, View | None]) -> Iterator[Block]:
    yield from (Line(sentence, "warn") for sentence in omissions(report))
    for command, view in views.items():
        if view:
            if command in _HEADINGS:
                yield Heading(_HEADINGS[command])
            yield from view.blocks()
