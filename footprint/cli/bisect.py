"""`footprint bisect`: options for `history.bisect`."""

from typing import Annotated

from typer import Argument, Option

from footprint.builder.options import BuildOptions
from footprint.cli import console, options
from footprint.history.bisect import bisect
from footprint.measure.project import Project
from footprint.render.formats import Format
from footprint.render.views.bisect import bisect_view
from footprint.store.metrics import DEFAULT_THRESHOLD


def command(
    old: Annotated[
        str | None,
        Argument(
            metavar="[OLD]", help="The older revision. Default: search the newest size increase in the log."
        ),
    ] = None,
    new: Annotated[str, Argument(metavar="[NEW]", help="The newer revision.")] = "HEAD",
    metrics: Annotated[
        list[str] | None,
        Option(
            "--metric",
            metavar="NAME",
            help="A metric to watch, such as bss or FLASH; repeatable. Default: text, total and the regions.",
        ),
    ] = None,
    threshold: options.ThresholdOption = DEFAULT_THRESHOLD,
    top: options.TopOption = 10,
    targets: options.TargetsOption = None,
    binaries: options.BinariesOption = None,
    build_type: options.BuildTypeOption = None,
    arch: options.ArchOption = None,
    variables: options.VarsOption = None,
    lean: options.LeanOption = False,
    jobs: options.JobsOption = None,
    scheduler: options.SchedulerOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    data_dir: options.DataDirOption = None,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> None:
    """Find every commit between OLD and NEW that changed a size by more than the threshold, with its symbols."""
    result = bisect(
        Project.open(repo, config, data_dir),
        old,
        new,
        selection=options.selection(
            targets=targets, binaries=binaries, variables=variables, arch=arch, build_type=build_type
        ),
        threshold=threshold,
        metric_names=metrics or (),
        options=BuildOptions(jobs=jobs, scheduler=scheduler, lean=lean),
    )
    console.show(bisect_view(result, top), format, output)
