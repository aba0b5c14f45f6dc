"""Models by their content: in a file of their own, or anywhere in a program."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from footprint import limits
from footprint.binary.attribution import Piece
from footprint.binary.elf import Section
from footprint.binary.image import Image
from footprint.binary.ml.figures import Model
from footprint.binary.ml.signature import (
    IDENTIFIER,
    IDENTIFIER_OFFSET,
    DamagedModel,
    TableAllowance,
    starts_model,
)
from footprint.errors import InputError
from footprint.text.read import read_bytes

# An array that ends this near the model's last byte holds nothing else but padding.
_LONGEST_PADDING = 64
_MOST_DAMAGED = 10


def has_identifier(head: bytes) -> bool:
    return head.startswith(IDENTIFIER, IDENTIFIER_OFFSET)


def model_in_file(path: Path) -> Model:
    from footprint.binary.ml.flatbuffer import read_model

    content = read_bytes(path, limits.BINARY_BYTES)
    if not has_identifier(content):
        raise InputError(f"{path}: is not a TFLite model (bytes 4 to 8 are not TFL3); give a .tflite file")
    try:
        model = read_model(memoryview(content), TableAllowance(len(content)))
    except DamagedModel as error:
        raise InputError(f"{path}: is cut short or damaged: {error}; convert or copy it again") from None
    # What follows the flatbuffer is padding, or an archive of labels that the converter appended.
    appended = len(content) - model.size
    metadata = model.metadata + (appended if appended > _LONGEST_PADDING else 0)
    return replace(model, size=len(content), metadata=metadata, file=str(path))


def embedded_models(image: Image) -> tuple[list[Model], list[str]]:
    """The models in address order, and a line for each that cannot be read."""
    assert image.elf is not None
    models: list[Model] = []
    damaged: list[str] = []
    budget = TableAllowance(len(image.elf.data))
    by_section: dict[int, list[Piece]] = {}
    for piece in image.pieces:
        by_section.setdefault(piece.section.number, []).append(piece)
    for section in image.sections:
        content = image.elf.contents(section) if section.takes_memory else b""
        found = content.find(IDENTIFIER, IDENTIFIER_OFFSET)
        pieces = by_section.get(section.number, [])
        while found >= 0 and len(damaged) < _MOST_DAMAGED:
            start, length = found - IDENTIFIER_OFFSET, 1
            if starts_model(memoryview(content)[start:]):
                try:
                    models.append(_model_at(memoryview(content)[start:], section, start, pieces, budget))
                    length = models[-1].size
                except DamagedModel as error:
                    damaged.append(f"The model at {section.address + start:#x} is damaged: {error}.")
            found = content.find(IDENTIFIER, found + length)
    return models, damaged


def _model_at(
    data: memoryview, section: Section, offset: int, pieces: Sequence[Piece], budget: TableAllowance
) -> Model:
    from footprint.binary.ml.flatbuffer import read_model

    address = section.address + offset
    piece = pieces[bisect_right(pieces, address, key=lambda piece: piece.start) - 1]
    has_size = bool(piece.symbol and piece.symbol.size)
    model = read_model(data[: piece.end - address] if has_size else data, budget)
    fills_symbol = (
        has_size and 0 <= piece.end - address - model.size <= _LONGEST_PADDING and piece.start == address
    )
    return replace(
        model,
        size=piece.end - address if fills_symbol else model.size,
        symbol=None if piece.owner.is_label else piece.owner.name,
        address=address,
    )
