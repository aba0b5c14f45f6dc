"""The functions and the sizes that the settings `size`, `tasks` and `interrupts` name."""

from footprint.binary.elf import ABSOLUTE
from footprint.binary.names import split_name
from footprint.binary.stack.program import Program
from footprint.binary.stack.settings import StackSettings


def configured_functions(program: Program, settings: StackSettings, name: str, *, key: str) -> list[int]:
    """Return the functions in the image that a name or a glob means. It is an error if there are none."""
    functions = sorted(filter(program.code_piece_at, settings.names.find(name)))
    if not functions:
        settings.refuse(name, f"{key} names {name!r}, which is no function in it{settings.names.hint(name)}")
    return functions


def configured_size(
    program: Program, settings: StackSettings, size: int | str, *, key: str, setting: str
) -> int | None:
    """Return the bytes that a setting gives as a number, or as the name of a symbol or a section."""
    if isinstance(size, int):
        return size
    sizes = [section.size for section in program.elf.sections if section.name == size]
    for symbol in program.elf.symbols if not sizes else ():
        if symbol.section and size in (symbol.name, symbol.name.partition(".")[0]):
            sizes.append(symbol.address if symbol.section == ABSOLUTE else symbol.size)
    if not sizes:  # a C++ name
        sizes = [
            piece.symbol.size
            for piece in program.space.pieces
            if piece.symbol and size == split_name(piece.symbol.name)[0]
        ]
    if any(sizes):
        return min(filter(None, sizes))
    problem = "has no size; give the bytes" if sizes else "is no symbol or section in it"
    settings.refuse(setting, f"{key} names {size!r}, which {problem}")
    return None
