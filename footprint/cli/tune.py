from pathlib import Path
from typing import Annotated

from typer import Option

from footprint.cli import console, options
from footprint.config.quantities import parse_seconds
from footprint.errors import InputError, Status
from footprint.measure.project import CHARTS_FOLDER, Project
from footprint.render.document import Line, Verbatim
from footprint.render.formats import Format
from footprint.render.views.tune import tune_view, why_no_answer
from footprint.tuning.builds import TuneOptions
from footprint.tuning.suggest import write_suggestion
from footprint.tuning.tune import tune


def command(
    suggest: Annotated[
        bool, Option("--suggest", help="Add a starting [tune] to the configuration, and build nothing.")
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
    output: Annotated[Path, Option("--output", metavar="DIR", help="Where the chart goes.")] = Path(
        CHARTS_FOLDER
    ),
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
        written = write_suggestion(project.settings, selection)
        console.show_blocks(
            [Line(f"Added to {written.path}:"), Verbatim(written.text), Line("Next: `footprint tune`.")]
        )
        return Status.OK
    if output.exists() and not output.is_dir():
        raise InputError(f"--output {output}: is a file; give a folder for the chart")
    given = TuneOptions(
        max_builds=max_builds,
        max_seconds=_seconds(max_time),
        lean=lean,
        fresh=fresh,
        jobs=jobs,
        scheduler=scheduler,
    )
    tuning = tune(project, selection, given)

    from footprint.render.charts.tune import draw_tuning

    console.show(tune_view(tuning, draw_tuning(tuning, output, image)), format)
    if tuning.best:
        return Status.OK
    console.error(why_no_answer(tuning))
    return Status.BAD_INPUT if tuning.limits_are_out_of_reach else Status.BUILD_FAILED


def _seconds(text: str | None) -> float | None:
    try:
        return None if text is None else parse_seconds(text)
    except ValueError as error:
        raise InputError(f"--max-time: {error}") from None
