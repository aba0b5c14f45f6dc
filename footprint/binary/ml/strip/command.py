"""`footprint model --strip`: choosing the model in a file, stripping it and writing it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from footprint.binary.elf import SHF_WRITE
from footprint.binary.image import open_program
from footprint.binary.ml.find_models import (
    ModelSite,
    damaged_file_error,
    is_model_file,
    read_model_bytes,
    search_program,
)
from footprint.binary.ml.signature import DamagedModel, TableLimit
from footprint.binary.ml.strip.c_array import SOURCE_SUFFIXES, array_name, c_array, is_array_name
from footprint.binary.ml.strip.pack import pack_model
from footprint.binary.ml.strip.unpack import UnpackedModel, unpack_model
from footprint.binary.ml.strip.unread import metadata_names, remove_unread, use_one_zero_point
from footprint.binary.read_options import FileOptions, ReadOptionsFinder
from footprint.errors import InputError, did_you_mean
from footprint.files import is_same_file, write_named


@dataclass(frozen=True)
class StrippedModel:
    """What `strip_model` wrote."""

    file: Path
    array: str | None  # the name of the C array, if the file is source code
    before: int
    after: int
    with_one_zero_point: int  # the size that it has, or would have, with that step
    kept_metadata: tuple[str, ...]
    dropped_metadata: tuple[str, ...]

    @property
    def saved(self) -> int:
        """The bytes gained. Aligning the buffers can make it negative."""
        return self.before - self.after


class _ChosenModel(NamedTuple):
    model: UnpackedModel
    size: int
    symbol: str | None = None
    writable: bool = False


def strip_model(
    file: Path,
    out: Path,
    given: FileOptions,
    *,
    symbol: str | None = None,
    one_zero_point: bool = False,
    keep_metadata: Sequence[str] = (),
) -> StrippedModel:
    """Write the model in a .tflite file or a program to `out`, without what TFLM never reads.

    `symbol` chooses among a program's models, and names the C array.
    """
    if is_same_file(file, out):
        raise InputError(f"{out}: is the input, which is never overwritten; give --strip another file")
    if out.suffix not in (".tflite", *SOURCE_SUFFIXES):
        raise InputError(f"{out}: --strip writes .tflite, or a C array as {', '.join(SOURCE_SUFFIXES)}")
    chosen = _from_model_file(file, symbol) if is_model_file(file) else _from_program(file, given, symbol)
    model = chosen.model
    if model.lost:
        raise InputError(
            f"{file}: the model has {' and '.join(model.lost[:3])}, which --strip would lose; use it as it is"
        )
    names = metadata_names(model)
    for name in keep_metadata:
        if name not in names:
            raise InputError(f"{file}: the model has no metadata {name!r}{did_you_mean(name, names)}")

    remove_unread(model, keep_metadata)
    content = smallest = pack_model(model.root)
    if use_one_zero_point(model):
        smallest = pack_model(model.root)
    if one_zero_point:
        content = smallest

    array = None
    if out.suffix in SOURCE_SUFFIXES:
        array = array_name(chosen.symbol or out.stem)
        write_named(out, c_array(content, array, suffix=out.suffix, writable=chosen.writable))
    else:
        write_named(out, content)
    kept = metadata_names(model)
    return StrippedModel(
        file=out,
        array=array,
        before=chosen.size,
        after=len(content),
        with_one_zero_point=len(smallest),
        kept_metadata=tuple(kept),
        dropped_metadata=tuple(name for name in names if name not in kept),
    )


def _from_model_file(file: Path, symbol: str | None) -> _ChosenModel:
    if symbol is not None and not is_array_name(symbol):
        raise InputError(f"--symbol: {symbol!r} is not a name that a C array can have")
    content = read_model_bytes(file)
    try:
        return _ChosenModel(unpack_model(memoryview(content), TableLimit(len(content))), len(content), symbol)
    except DamagedModel as error:
        raise damaged_file_error(file, error) from None


def _from_program(file: Path, given: FileOptions, symbol: str | None) -> _ChosenModel:
    image = open_program(file, ReadOptionsFinder(given, components=False).for_file(file))
    found, damaged = search_program(image, unpack_model)
    if damaged and symbol is None:
        raise InputError(f"{file}: the model at {damaged[0].address:#x} is damaged: {damaged[0].cause}")
    if not found:
        raise InputError(f"{file}: holds no TFLite model; pass the .tflite file")
    matches = [(site, model) for site, model in found if symbol in (None, site.symbol, f"{site.address:#x}")]
    if len(matches) != 1:
        problem = "holds several models" if matches else f"has no model in {symbol}"
        choices = ", ".join(choice_for(site, [each for each, _ in found]) for site, _ in found)
        raise InputError(f"{file}: {problem}; choose with --symbol from {choices}")
    ((site, model),) = matches
    writable = bool(site.piece.section.flags & SHF_WRITE)
    return _ChosenModel(model, site.size_with_padding(model.size), site.symbol, writable)


def choice_for(site: ModelSite, sites: Sequence[ModelSite]) -> str:
    """Return the value of --symbol that picks one of a program's models: its symbol, or else its address."""
    is_unique = sum(each.symbol == site.symbol for each in sites) == 1
    return site.symbol if site.symbol and is_unique else f"{site.address:#x}"
