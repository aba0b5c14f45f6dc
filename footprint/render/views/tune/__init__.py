"""The result of `footprint tune` in every format.

`cli.tune` and the Python API call `tune_view`. `blocks` has the text for a terminal and for Markdown, `records`
has JSON and CSV, and `phrases` has the wording that they share. The chart is drawn by `render.charts.tune`.
"""

from pathlib import Path

from footprint.render.document import View
from footprint.render.views.tune.blocks import tune_blocks
from footprint.render.views.tune.records import tune_csv, tune_json
from footprint.tuning.result import TuneResult


def tune_view(result: TuneResult, chart: Path | None) -> View:
    """Return the view of a search. `chart` is the path of its chart, if one was drawn."""
    return View(
        json=lambda: tune_json(result, chart),
        blocks=lambda: list(tune_blocks(result, chart)),
        csv=lambda: tune_csv(result),
    )
