"""`footprint stack`: options for `binary.stack.command`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from footprint.binary.read_options import FileOptions
from footprint.binary.stack.command import stack
from footprint.cli import console, options
from footprint.render.formats import Format
from footprint.render.views.stack import stack_view


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="A linked ELF file.")],
    entries: Annotated[
        list[str] | None,
        Option("--entry", metavar="SYMBOL", help="Start here, not at the detected entry points. Repeatable."),
    ] = None,
    top: options.TopOption = 10,
    link_map: options.MapOption = None,
    linker_script: options.LinkerScriptOption = None,
    debug_file: options.DebugFileOption = None,
    target: options.TargetOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> None:
    """Show the worst-case stack depth, the path that reaches it, and whether each stack holds.

    It needs only the linked file. Where there is no bound, it says why, and which settings would give one.
    """
    given = FileOptions(
        repo=repo,
        config=config,
        target=target,
        link_map=link_map,
        linker_script=linker_script,
        debug_file=debug_file,
    )
    console.show(stack_view(stack(file, given, entries or ()), top), format, output)
