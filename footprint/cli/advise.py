"""`footprint advise`: options for `advice.command`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from footprint.advice.command import advise_file
from footprint.binary.read_options import FileOptions
from footprint.cli import console, options
from footprint.render.formats import Format
from footprint.render.views.advise import advise_view


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="A linked ELF file.")],
    need: Annotated[
        list[str] | None,
        Option("--need", metavar="REGION=BYTES", help="Pick the least risky findings that free this much."),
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
    """List ways to get bytes back, largest first, each with its fix and its risk."""
    given = FileOptions(
        repo=repo,
        config=config,
        target=target,
        link_map=link_map,
        linker_script=linker_script,
        debug_file=debug_file,
    )
    console.show(advise_view([advise_file(file, given, need or ())], top), format, output)
