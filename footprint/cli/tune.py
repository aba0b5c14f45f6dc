"""The command line of `footprint tune`.

`tuning.tune` does the search, and `tuning.suggest` handles --suggest. `render` words and draws the result.
"""

from pathlib import Path
from typing import Annotated

from typer import Option

from footprint.cli import console, options
from footprint.cli.outputs import refuse_committed_links
from footprint.config.quantities import parse_seconds
from footprint.errors import InputError, Status
from footprint.measure.project import CHARTS_FOLDER, Project
from footprint.render.formats import Format
from footprint.render.views.tune import tune_view
from footprint.render.views.tune.blocks import suggestion_blocks
from footprint.render.views.tune.phrases import why_no_answer
from footprint.tuning.options import TuneOptions
from footprint.tuning.result import NoAnswerReason
from footprint.tuning.suggest import write_suggestion
from footprint.tuning.tune import tune

_DEFAULT_OUTPUT = Path(CHARTS_FOLDER)


def command(
    suggest: Annotated[
        bool, Option("--suggest", help="Build once, and add a starting [tune] to the configuration.")
    ] = False,
    max_builds: Annotated[
        int | None, Option("--max-builds", metavar="N", min=1, help="End with the best of this many builds.")
    ] = None,
    max_time: Annotated[
        str | None,
        Option("--max-time", metavar="TIME", help="End with the best so far after 90s, 30m or 2h."),
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Discard the trials of earlier runs.")] = False,
    targets: Annotated[
        list[str] | None, Option("--target", metavar="NAME", help="The target. Default: the one in [tune].")
    ] = None,
    binaries: Annotated[
        list[str] | None, Option("--binary", metavar="NAME", help="The binary. Default: the one in [tune].")
    ] = None,
    build_type: options.BuildTypeOption = None,
    arch: options.ArchOption = None,
    variables: Annotated[
        list[str] | None,
        Option("--var", metavar="NAME=VALUE", help="A variable for every trial; repeatable."),
    ] = None,
    lean: options.LeanOption = False,
    jobs: options.JobsOption = None,
    scheduler: options.SchedulerOption = None,
    output: Annotated[
        Path, Option("--output", metavar="DIR", help="Where the chart goes.")
    ] = _DEFAULT_OUTPUT,
    image: options.ImageOption = options.ImageKind.png,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    data_dir: options.DataDirOption = None,
    format: options.FormatOption = Format.table,
) -> int:
    """Search the knobs of [tune] for the smallest build within its limits. A rerun resumes."""
    project = Project.open(repo, config, data_dir)
    selection = options.selection(
        targets=targets, binaries=binaries, variables=variables, arch=arch, build_type=build_type
    )
    if suggest:
        console.show_blocks(suggestion_blocks(write_suggestion(project, selection, jobs)))
        return Status.OK
    if output == Path(CHARTS_FOLDER):
        refuse_committed_links(output)
    if output.exists() and not output.is_dir():
        raise InputError(f"--output {output}: is a file; name a folder for the chart")
    tune_options = TuneOptions(
        max_builds=max_builds,
        max_seconds=_parse_max_time(max_time),
        lean=lean,
        fresh=fresh,
        jobs=jobs,
        scheduler=scheduler,
    )
    result = tune(project, selection, tune_options)

    from footprint.render.charts.tune import draw_tuning  # matplotlib is slow to import

    chart = draw_tuning(result, output, image)
    console.show(tune_view(result, chart), format)
    if result.best:
        return Status.OK
    console.error(why_no_answer(result))
    if result.no_answer_reason is NoAnswerReason.LIMITS_NOT_MET:
        return Status.BAD_INPUT
    return Status.BUILD_FAILED


def _parse_max_time(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        return parse_seconds(text)
    except ValueError as error:
        raise InputError(f"--max-time: {error}") from None
