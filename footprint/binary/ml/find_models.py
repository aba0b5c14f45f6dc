"""Finding TFLite models by their content: in a file of their own, or anywhere in a program.

`report` calls these functions. They locate each model with `signature`, read it with `model_reader`, and add where
it was found. `model_reader` is imported late, because its libraries are slow to load.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from footprint import limits
from footprint.binary.attribution import Piece
from footprint.binary.image import Image
from footprint.binary.ml.executorch import find_programs, has_program_identifier
from footprint.binary.ml.figures import Model
from footprint.binary.ml.notes import ExecuTorchProgram, UnreadableModel
from footprint.binary.ml.signature import (
    HEADER_SIZE,
    IDENTIFIER,
    IDENTIFIER_OFFSET,
    DamagedModel,
    TableLimit,
    has_identifier,
    starts_model,
)
from footprint.errors import InputError
from footprint.text.read import read_bytes

# An array or a file that ends within this many bytes of the model's end holds nothing else but padding.
_MAX_PADDING = 64
# The search of a program ends after this many damaged models.
_MAX_DAMAGED_MODELS = 10
_MAX_PROGRAMS_IN_SECTION = 100


class EmbeddedModels(NamedTuple):
    """The models in a program, by section and then by address."""

    readable: list[Model]
    damaged: list[UnreadableModel]


def is_model_file(path: Path) -> bool:
    """Return whether a file is to be read as one model, by its extension or else by its first bytes."""
    if path.suffix == ".tflite":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(HEADER_SIZE)
    return has_identifier(head) or has_program_identifier(head)


def read_model_file(path: Path) -> Model:
    """Return the model in a .tflite file. Its size is that of the whole file."""
    from footprint.binary.ml.model_reader import read_model

    content = read_bytes(path, limits.BINARY_BYTES)
    if has_program_identifier(content):
        raise InputError(
            f"{path}: is an ExecuTorch program (.pte) of {len(content):,} bytes; "
            "footprint reads the operators and tensors of TFLite models only"
        )
    if not has_identifier(content):
        raise InputError(f"{path}: is not a TFLite model (bytes 4 to 8 are not TFL3); pass a .tflite file")
    try:
        model = read_model(memoryview(content), TableLimit(len(content)))
    except DamagedModel as error:
        raise InputError(f"{path}: is cut short or damaged: {error}; convert or copy it again") from None

    # What follows the flatbuffer is padding, or an archive of labels that the converter appended.
    appended = len(content) - model.size
    metadata = model.metadata
    if appended > _MAX_PADDING:
        metadata += appended
    return replace(model, size=len(content), metadata=metadata, file=str(path))


def find_embedded_models(image: Image) -> EmbeddedModels:
    """Search a program's loaded sections for models, whatever their symbols are called."""
    assert image.elf is not None
    found = EmbeddedModels(readable=[], damaged=[])
    table_limit = TableLimit(len(image.elf.data))
    pieces_by_section: dict[int, list[Piece]] = {}
    for piece in image.pieces:
        pieces_by_section.setdefault(piece.section.number, []).append(piece)

    for section in image.sections:
        if not section.takes_memory:
            continue
        content = image.elf.contents(section)
        pieces = pieces_by_section.get(section.number, [])
        identifier_at = content.find(IDENTIFIER, IDENTIFIER_OFFSET)
        while identifier_at >= 0 and len(found.damaged) < _MAX_DAMAGED_MODELS:
            start = identifier_at - IDENTIFIER_OFFSET
            data, address = memoryview(content)[start:], section.address + start
            skip = 1
            if starts_model(data):
                try:
                    model = _read_embedded_model(data, address, pieces=pieces, table_limit=table_limit)
                except DamagedModel as error:
                    found.damaged.append(UnreadableModel(address, cause=str(error)))
                else:
                    found.readable.append(model)
                    skip = model.size
            identifier_at = content.find(IDENTIFIER, identifier_at + skip)
    return found


def find_executorch_programs(image: Image) -> list[ExecuTorchProgram]:
    """Search a program's loaded sections for the content of .pte files."""
    assert image.elf is not None
    programs = []
    for section in image.sections:
        content = image.elf.contents(section) if section.takes_memory else b""
        for offset in islice(find_programs(content), _MAX_PROGRAMS_IN_SECTION):
            address = section.address + offset
            program = ExecuTorchProgram(address, symbol=None, size=None)
            for piece in image.pieces:
                is_around = piece.section.number == section.number and piece.start <= address < piece.end
                if is_around and not piece.owner.is_label:
                    program = ExecuTorchProgram(address, piece.owner.name, piece.end - piece.start)
            programs.append(program)
    return programs


def _read_embedded_model(
    data: memoryview, address: int, *, pieces: Sequence[Piece], table_limit: TableLimit
) -> Model:
    """Read the model at an address. `data` runs from there to the end of the section, whose pieces are given.

    If the model lies in a symbol with a size, it must end within it. If it also fills that symbol but for padding,
    it takes the symbol's size, so that the figure agrees with `footprint size`.
    """
    from footprint.binary.ml.model_reader import read_model

    piece = pieces[bisect_right(pieces, address, key=lambda piece: piece.start) - 1]
    if piece.symbol and piece.symbol.size:
        available = piece.end - address
        model = read_model(data[:available], table_limit)
        if piece.start == address and 0 <= available - model.size <= _MAX_PADDING:
            model = replace(model, size=available)
    else:
        model = read_model(data, table_limit)
    return replace(model, symbol=None if piece.owner.is_label else piece.owner.name, address=address)
