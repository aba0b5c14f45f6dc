"""`footprint trend`: options for `history.trend`, and its charts."""

from pathlib import Path
from typing import Annotated

from typer import Option

from footprint.cli import console, options
from footprint.cli.outputs import refuse_committed_links
from footprint.errors import Status
from footprint.history.steps import Thresholds
from footprint.history.trend import TrendOptions, trend
from footprint.measure.project import CHARTS_FOLDER, Project
from footprint.progress import logger
from footprint.render.formats import Format
from footprint.render.views.trend import trend_view


def command(
    targets: options.TargetsOption = None,
    binaries: options.BinariesOption = None,
    binary_list: options.BinaryListOption = None,
    threshold: options.ThresholdOption = Thresholds.step,
    creep: options.CreepOption = Thresholds.creep,
    window: Annotated[
        int,
        Option(
            "--window",
            metavar="ROWS",
            min=1,
            help="How many of the newest rows to draw, and to add up creep over.",
        ),
    ] = Thresholds.window,
    since: Annotated[
        str | None, Option("--since", metavar="DATE", help="Draw the rows from this date on.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Draw every row.")] = False,
    after: Annotated[
        str | None,
        Option("--after", metavar="REV", help="Check every row after this commit, not only the newest."),
    ] = None,
    rev: Annotated[
        str | None,
        Option("--rev", metavar="REV", help="Follow this revision's first parents. Default: HEAD."),
    ] = None,
    input_dir: Annotated[
        Path | None,
        Option("--input-dir", metavar="DIR", help="Read this one folder of CSVs, not the data folder."),
    ] = None,
    output: Annotated[
        Path, Option("--output", "--output-dir", metavar="DIR", help="Where the charts go.")
    ] = Path(CHARTS_FOLDER),
    image: options.ImageOption = options.ImageKind.png,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    data_dir: options.DataDirOption = None,
    format: options.FormatOption = Format.table,
) -> int:
    """Chart the logged sizes and report their growth.

    A step is one change above --threshold. Creep is smaller changes that add up to more than --creep. Exits 1 if
    the newest row, or any row after --after, brings either.
    """
    if output == Path(CHARTS_FOLDER):
        refuse_committed_links(output)
    start = options.parse_date(since, "--since")
    given = TrendOptions(
        targets=targets or (),
        binaries=options.binary_names(binaries, binary_list),
        thresholds=Thresholds(step=threshold, creep=creep, window=window),
        after=after,
        rev=rev,
        input_dir=input_dir,
        is_repo_given=repo is not None,
    )
    trends = trend(Project.open(repo, config, data_dir), given)

    # matplotlib is slow to import, and an error should not have to wait for it.
    from footprint.render.charts.trend import Window, draw_trends

    shown = Window(None if everything else window, start)
    charts = draw_trends(trends, shown, folder=output, image=image, flat=input_dir is not None)
    if not charts:
        has_rows = any(found.history.rows for found in trends)
        logger.warning(
            "%s, so nothing is drawn", "no row is in the window" if has_rows else "there is no size yet"
        )
    console.show(trend_view(trends, charts), format)
    return Status.FLAGGED if any(found.flagged for found in trends) else Status.OK
