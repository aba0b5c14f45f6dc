"""Finding TFLite models by their content: in a file of their own, or anywhere in a program.

`report` calls these functions. They locate each model with `signature`, read it with `model_reader`, and add where
it was found. `model_reader` is imported late, because its libraries are slow to load.
"""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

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


class ModelSite(NamedTuple):
    """Where a model starts in a program."""

    address: int
    piece: Piece
    data: memoryview  # from there to the end of its symbol, or of its section if the symbol has no size

    @property
    def symbol(self) -> str | None:
        """The name of the symbol that it lies in."""
        return None if self.piece.owner.is_label else self.piece.owner.name

    @property
    def has_sized_symbol(self) -> bool:
        """Whether it lies in a symbol with a size, within which it must end."""
        return _has_sized_symbol(self.piece)

    def is_filled_by(self, size: int) -> bool:
        """Return whether a model of this size is all that its symbol holds, but for padding."""
        starts_symbol = self.has_sized_symbol and self.piece.start == self.address
        return starts_symbol and 0 <= len(self.data) - size <= _MAX_PADDING

    def size_with_padding(self, size: int) -> int:
        """Return the size of the symbol if the model fills it, so that the figure agrees with `footprint size`."""
        return len(self.data) if self.is_filled_by(size) else size


class _HasSize(Protocol):
    @property
    def size(self) -> int: ...


_Read = TypeVar("_Read", bound=_HasSize)


def is_model_file(path: Path) -> bool:
    """Return whether a file is to be read as one model, by its extension or else by its first bytes."""
    if path.suffix == ".tflite":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(HEADER_SIZE)
    return has_identifier(head) or has_program_identifier(head)


def read_model_bytes(path: Path) -> bytes:
    """Return the content of a file, if it starts like a TFLite model."""
    content = read_bytes(path, limits.BINARY_BYTES)
    if has_program_identifier(content):
        raise InputError(
            f"{path}: is an ExecuTorch program (.pte) of {len(content):,} bytes; "
            "footprint reads the operators and tensors of TFLite models only"
        )
    if not has_identifier(content):
        raise InputError(f"{path}: is not a TFLite model (bytes 4 to 8 are not TFL3); pass a .tflite file")
    return content


def damaged_file_error(path: Path, cause: DamagedModel) -> InputError:
    """Return the error for a .tflite file that cannot be read."""
    return InputError(f"{path}: is cut short or damaged: {cause}; convert or copy it again")


def read_model_file(path: Path) -> Model:
    """Return the model in a .tflite file. Its size is that of the whole file."""
    content = read_model_bytes(path)
    try:
        model = _read_figures(memoryview(content), TableLimit(len(content)))
    except DamagedModel as error:
        raise damaged_file_error(path, error) from None

    # What follows the flatbuffer is padding, or an archive of labels that the converter appended.
    appended = len(content) - model.size
    metadata = model.metadata
    if appended > _MAX_PADDING:
        metadata += appended
    return replace(model, size=len(content), metadata=metadata, file=str(path))


def find_embedded_models(image: Image) -> EmbeddedModels:
    """Return the figures of the models in a program."""
    found, damaged = search_program(image, _read_figures)
    readable = [
        replace(model, size=site.size_with_padding(model.size), symbol=site.symbol, address=site.address)
        for site, model in found
    ]
    return EmbeddedModels(readable, damaged)


def search_program(
    image: Image, read: Callable[[memoryview, TableLimit], _Read]
) -> tuple[list[tuple[ModelSite, _Read]], list[UnreadableModel]]:
    """Search a program's loaded sections for models, whatever their symbols are called, and read each one."""
    assert image.elf is not None
    found: list[tuple[ModelSite, _Read]] = []
    damaged: list[UnreadableModel] = []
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
        while identifier_at >= 0 and len(damaged) < _MAX_DAMAGED_MODELS:
            start = identifier_at - IDENTIFIER_OFFSET
            data, address = memoryview(content)[start:], section.address + start
            skip = 1
            if starts_model(data):
                piece = pieces[bisect_right(pieces, address, key=lambda piece: piece.start) - 1]
                if _has_sized_symbol(piece):
                    data = data[: piece.end - address]
                try:
                    model = read(data, table_limit)
                except DamagedModel as error:
                    damaged.append(UnreadableModel(address, cause=str(error)))
                else:
                    found.append((ModelSite(address, piece, data), model))
                    skip = model.size
            identifier_at = content.find(IDENTIFIER, identifier_at + skip)
    return found, damaged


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


def _has_sized_symbol(piece: Piece) -> bool:
    return bool(piece.symbol and piece.symbol.size)


def _read_figures(data: memoryview, table_limit: TableLimit) -> Model:
    from footprint.binary.ml.model_reader import read_model

    return read_model(data, table_limit)
