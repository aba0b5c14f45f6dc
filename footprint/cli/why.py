"""`footprint why`: options for `binary.references.why`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from footprint.binary.read_options import FileOptions
from footprint.binary.references.why import why
from footprint.cli import console, options
from footprint.render.formats import Format
from footprint.render.views.why import why_view


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="A linked ELF file.")],
    symbol: Annotated[
        str,
        Argument(
            metavar="SYMBOL",
            help="A name, mangled or not; SOURCE:NAME for a static; 0xADDRESS; or a library, a component or a glob.",
        ),
    ],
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
    """Show why the linker kept a symbol, and how many bytes removing it would save.

    The answer is a shortest chain of references from a root, such as the entry point or the vector table.
    """
    given = FileOptions(
        repo=repo,
        config=config,
        target=target,
        link_map=link_map,
        linker_script=linker_script,
        debug_file=debug_file,
    )
    console.show(why_view(why(file, symbol, given), top), format, output)
