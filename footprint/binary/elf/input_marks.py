"""Where each input section lies and what it was compiled from, by the symbol table alone.

armlink and IAR's linker keep every input section's own symbol, after the STT_FILE entry of its source. That names
the file of library code, which has no DWARF, and of literal pools and strings, which have no symbol. GNU ld and
lld keep only the symbols of output sections, so their files have no marks.
"""

import bisect
from typing import NamedTuple

from footprint.binary.elf.abi import ET_REL, STT_SECTION, Symbol
from footprint.binary.elf.reader import Elf

# What starts a table that the linker makes itself. It has no section symbol.
_LINKER_TABLES = ("Region$$Table$$Base", ".iar.init_table$$Base")


class InputMark(NamedTuple):
    """The addresses from `start` up to `end`, which came from one source file."""

    start: int
    end: int
    file: str


class InputMarks:
    """The input sections of a linked file, by the number of their output section."""

    def __init__(self, elf: Elf | None) -> None:
        self._by_section: dict[int, list[InputMark]] = {}
        if elf is None or elf.type == ET_REL:
            return
        if not any(symbol.file for symbol in elf.named_symbols if symbol.type == STT_SECTION and symbol.name):
            return
        symbols: dict[int, list[Symbol]] = {}
        for symbol in elf.named_symbols:
            is_input = symbol.type == STT_SECTION and symbol.name and symbol.file
            if symbol.section > 0 and (is_input or symbol.name in _LINKER_TABLES):
                symbols.setdefault(symbol.section, []).append(symbol)
        for number, starts in symbols.items():
            self._by_section[number] = _to_marks(starts, section_end=elf.sections[number].end)

    def __bool__(self) -> bool:
        return bool(self._by_section)

    def within(self, section: int, start: int, end: int) -> list[InputMark]:
        """Return the marks that overlap these addresses, in order."""
        marks = self._by_section.get(section)
        if not marks:
            return []
        first = bisect.bisect_right(marks, start, key=lambda mark: mark.end)
        return marks[first : bisect.bisect_left(marks, end, key=lambda mark: mark.start)]


def _to_marks(symbols: list[Symbol], *, section_end: int) -> list[InputMark]:
    """Most symbols have no size, and reach to the next. Of several at one address, all but one are empty sections.

    That one is the one with a size, or else the last in the table.
    """
    by_address: dict[int, Symbol] = {}
    for symbol in sorted(symbols, key=lambda symbol: (symbol.address, symbol.size > 0)):
        by_address[symbol.address] = symbol
    starts = list(by_address)
    marks = []
    for start, limit in zip(starts, [*starts[1:], section_end], strict=True):
        symbol = by_address[start]
        end = min(start + symbol.size, limit) if symbol.size else limit
        if symbol.type == STT_SECTION and symbol.file and start < end:
            marks.append(InputMark(start, end, symbol.file))
    return marks
