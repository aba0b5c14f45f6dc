"""`footprint nightly`: options for `history.nightly`, and output that suits cron."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from footprint.cli import console, options
from footprint.errors import Status
from footprint.history.nightly import NightlyOptions, NightlyOutput, NightlyResult, nightly
from footprint.history.steps import Thresholds, Trend
from footprint.render.formats import Format
from footprint.render.views.nightly import nightly_view


def command(
    branch: Annotated[
        str | None,
        Option("--branch", metavar="NAME", help="The branch to measure. Default: the remote's default."),
    ] = None,
    data_branch: Annotated[
        str | None, Option("--data-branch", metavar="NAME", help="Keep the log on this branch of its own.")
    ] = None,
    threshold: options.ThresholdOption = Thresholds.step,
    creep: options.CreepOption = Thresholds.creep,
    output: Annotated[
        Path | None,
        Option("--output", metavar="DIR", help="Where the charts go. Default: .git/footprint-cron/charts."),
    ] = None,
    # Not the shared option, which refuses 0: released crontab lines may say --jobs 0 for all processors.
    jobs: Annotated[
        int | None,
        Option("--jobs", "-j", metavar="N", min=0, help="Processors to use. Default: all of them."),
    ] = None,
    repo: options.RepoOption = None,
    format: options.FormatOption = Format.table,
) -> int:
    """Measure the remote's new commits, push their sizes, and report growth and broken builds.

    It prints nothing when all is well, so cron mails only alarms. It exits 1 on growth and 3 on a broken build.
    The working tree is left alone.
    """

    def show(result: NightlyResult) -> None:
        console.show(nightly_view(result), format)
        sys.stdout.flush()

    given = NightlyOptions(
        repo=repo,
        branch=branch,
        data_branch=data_branch,
        charts=output,
        thresholds=Thresholds(step=threshold, creep=creep),
        jobs=jobs,
    )
    with console.warnings_held_back() as held:
        try:
            result = nightly(given, NightlyOutput(draw_charts=_draw_charts, raise_alarm=show))
        except KeyboardInterrupt:
            held.print()
            console.error("interrupted; the next run takes the same commits")
            return Status.INTERRUPTED
        if not result.has_alarm:
            held.discard()

    if result.breakages:
        return Status.BUILD_FAILED
    if result.growth:
        return Status.FLAGGED
    if format in (Format.json, Format.csv):  # a program that reads these always needs its input
        show(result)
    return Status.OK


def _draw_charts(trends: Sequence[Trend], folder: Path) -> None:
    from footprint.render.charts.trend import Window, draw_trends  # matplotlib is slow to import

    draw_trends(trends, Window(), folder=folder, image="png")
