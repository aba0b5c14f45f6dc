"""`footprint diff`: options for `history.diff`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from footprint.binary.grouping import GroupBy
from footprint.binary.read_options import FileOptions
from footprint.binary.symbol_diff import QUICK_STACK_CODE_BYTES, DiffDetails
from footprint.cli import console, options
from footprint.errors import Status
from footprint.history.diff import FileDiff, diff
from footprint.render.formats import Format
from footprint.render.views.diff import diff_view


def command(
    old: Annotated[str, Argument(metavar="OLD", help="A file or a revision.")],
    new: Annotated[
        str | None,
        Argument(metavar="[NEW]", help="Another file, or another revision. Default: the working tree."),
    ] = None,
    by: Annotated[GroupBy, Option("--by", help="How to group the changes.")] = GroupBy.symbol,
    depth: options.DepthOption = None,
    top: options.TopOption = 20,
    stack: Annotated[
        bool | None,
        Option(
            "--stack/--no-stack",
            help="Whether to compare the stacks of two files. Default: yes, but a table leaves them out for over "
            f"{QUICK_STACK_CODE_BYTES // 1024} KiB of code.",
            show_default=False,
        ),
    ] = None,
    maps: Annotated[
        list[Path] | None,
        Option("--map", metavar="FILE", help="Pass it twice: the old file's link map, then the new file's."),
    ] = None,
    linker_script: options.LinkerScriptOption = None,
    debug_files: Annotated[
        list[Path] | None,
        Option(
            "--debug-file",
            metavar="FILE",
            help="Pass it twice: the old file's debug file, then the new file's. A folder of them serves both.",
        ),
    ] = None,
    targets: options.TargetsOption = None,
    binaries: options.BinariesOption = None,
    build_type: options.BuildTypeOption = None,
    arch: options.ArchOption = None,
    variables: options.VarsOption = None,
    jobs: options.JobsOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    data_dir: options.DataDirOption = None,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> int:
    """Show what changed between two files, two revisions, or a revision and the working tree."""
    result = diff(
        old,
        new,
        by=by,
        given=FileOptions(repo=repo, config=config, data_dir=data_dir, linker_script=linker_script),
        selection=options.selection(
            targets=targets, binaries=binaries, variables=variables, arch=arch, build_type=build_type
        ),
        maps=maps or (),
        debug_files=debug_files or (),
        jobs=jobs,
        depth=depth,
        details=_details_shown(format, stack=stack),
    )
    console.show(diff_view(result, top), format, output)
    if isinstance(result, FileDiff):
        console.leave_in_memory(result)
        return Status.OK

    from footprint.render.views.revision_diff import revision_name

    failures = [
        (f"{binary.series}/{binary.binary}, {revision_name(sha)}", failure)
        for binary in result.binaries
        for sha, failure in binary.failures
    ]
    return console.report_failures(failures, format, output)


def _details_shown(format: Format, *, stack: bool | None) -> DiffDetails:
    if format is Format.csv:
        return DiffDetails(stack="never", chains="none")
    details = (
        DiffDetails() if format is Format.json else DiffDetails(stack="if quick", chains="library additions")
    )
    return details if stack is None else replace(details, stack="always" if stack else "never")
