"""`footprint model`: options for `history.model`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from footprint.binary.read_options import FileOptions
from footprint.cli import console, options
from footprint.history.model import model
from footprint.render.formats import Format
from footprint.render.views.model import model_view


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="An ELF file, or one .tflite model.")],
    models: Annotated[
        list[Path] | None,
        Option(
            "--model", metavar="FILE", help="A .tflite model that the program loads as it runs; repeatable."
        ),
    ] = None,
    profile: Annotated[
        Path | None,
        Option("--profile", metavar="LOG", help="A console log with the arena used. Default: the size log."),
    ] = None,
    top: options.TopOption = 5,
    link_map: options.MapOption = None,
    debug_file: options.DebugFileOption = None,
    target: options.TargetOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    data_dir: options.DataDirOption = None,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> None:
    """Show the TFLite models in a binary, what each linked kernel costs, and which no model uses."""
    given = FileOptions(
        repo=repo, config=config, data_dir=data_dir, target=target, link_map=link_map, debug_file=debug_file
    )
    console.show(model_view(model(file, given, models=models or (), profile=profile), top), format, output)
