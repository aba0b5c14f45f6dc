"""`footprint model`: options for `history.model`, and with --strip for `binary.ml.strip`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from footprint.binary.ml.strip.command import strip_model
from footprint.binary.read_options import FileOptions
from footprint.cli import console, options
from footprint.errors import InputError
from footprint.files import is_same_file
from footprint.history.model import model
from footprint.render.formats import Format
from footprint.render.views.model import model_view
from footprint.render.views.model_strip import stripped_view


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
    strip: Annotated[
        Path | None,
        Option(
            "--strip",
            metavar="OUT",
            help="Write the model without what TFLM never reads: .tflite, .c, .cc or .h.",
        ),
    ] = None,
    symbol: Annotated[
        str | None,
        Option(
            "--symbol", metavar="NAME", help="With --strip: which model of several, and the C array's name."
        ),
    ] = None,
    one_zero_point: Annotated[
        bool,
        Option(
            "--one-zero-point",
            help="With --strip: one zero point for all channels. Needs TFLM of 2022 or later.",
        ),
    ] = False,
    keep_metadata: Annotated[
        list[str] | None,
        Option(
            "--keep-metadata", metavar="NAME", help="With --strip: metadata that your code reads; repeatable."
        ),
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
    if output and any(path and is_same_file(output, path) for path in (file, strip)):
        raise InputError(f"{output}: --output would overwrite the model; give it another file")
    if strip is None:
        if symbol or one_zero_point or keep_metadata:
            raise InputError("--symbol, --one-zero-point and --keep-metadata need --strip OUT")
        view = model_view(model(file, given, models=models or (), profile=profile), top)
    elif models or profile:
        raise InputError("--strip takes the model in FILE; leave out --model and --profile")
    else:
        stripped = strip_model(
            file,
            strip,
            given,
            symbol=symbol,
            one_zero_point=one_zero_point,
            keep_metadata=keep_metadata or (),
        )
        view = stripped_view(stripped)
    console.show(view, format, output)
