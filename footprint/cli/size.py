"""`footprint size`: options for `binary.size`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from footprint.binary.grouping import GroupBy
from footprint.binary.read_options import FileOptions
from footprint.binary.size import size
from footprint.cli import console, options
from footprint.errors import Status
from footprint.render.formats import Format
from footprint.render.views.size import size_view


def command(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="ELF files, archives, or the map of a failed link.")
    ],
    by: Annotated[GroupBy | None, Option("--by", help="Also show what fills each region.")] = None,
    depth: options.DepthOption = None,
    top: options.TopOption = 20,
    link_map: options.MapOption = None,
    linker_script: options.LinkerScriptOption = None,
    debug_file: options.DebugFileOption = None,
    target: options.TargetOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> int:
    """Show text, data, bss and total as GNU size does, and each memory region as the linker does."""
    given = FileOptions(
        repo=repo,
        config=config,
        target=target,
        link_map=link_map,
        linker_script=linker_script,
        debug_file=debug_file,
    )
    result = size(
        [Path(file) for file in files], given, by=by, all_regions=format is Format.json, depth=depth
    )
    for error in result.errors:
        console.error(str(error))
    if result.binaries or not result.errors:
        console.show(size_view(result.binaries, by, top), format, output)
    console.leave_in_memory(result)
    if result.errors:
        return Status.BAD_INPUT
    return Status.BUILD_FAILED if result.overflowed else Status.OK
