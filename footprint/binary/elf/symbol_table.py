"""The entries of a symbol table as columns of numbers. `Elf` makes its symbols from them.

A large program has over 100,000 entries, so each field is taken from all of them at once.
"""

import re
import sys
from array import array
from collections.abc import Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple, TypeVar

from footprint.binary.elf import abi
from footprint.binary.elf.string_table import StringTable

_Item = TypeVar("_Item")

ENTRY_BYTES = {32: 16, 64: 24}
# By word size, in the order of `SymbolColumns`: each field's type code for `array`, and its offset in an entry.
_FIELDS = {
    32: [("I", 0), ("I", 4), ("I", 8), ("B", 12), ("H", 14)],
    64: [("I", 0), ("Q", 8), ("Q", 16), ("B", 4), ("H", 6)],
}
_NATIVE_ORDER = "<" if sys.byteorder == "little" else ">"
_TYPE_IN_INFO = bytes(info & 0xF for info in range(256))
_BINDING_IN_INFO = bytes(info >> 4 for info in range(256))
_FILE_ENTRY = re.compile(b"%c" % abi.STT_FILE)
_OTHER_THAN_LOCAL = re.compile(b"[^%c]+" % abi.STB_LOCAL)


class SymbolColumns(NamedTuple):
    """The fields as the file stores them. Each has one item for each entry."""

    name_offsets: Sequence[int]
    values: Sequence[int]
    sizes: Sequence[int]
    infos: Sequence[int]
    section_indexes: Sequence[int]

    @property
    def types(self) -> bytes:
        """Each entry's type, such as STT_FUNC."""
        return bytes(self.infos).translate(_TYPE_IN_INFO)

    @property
    def bindings(self) -> bytes:
        """Each entry's binding, such as STB_LOCAL."""
        return bytes(self.infos).translate(_BINDING_IN_INFO)

    def select(self, numbers: Sequence[int]) -> "SymbolColumns":
        """Return the columns of the entries with these numbers."""
        return SymbolColumns._make(pick(column, numbers) for column in self)


def pick(column: Sequence[_Item], numbers: Sequence[int]) -> Sequence[_Item]:
    """Return the items with these numbers."""
    if len(numbers) < 2:  # for which `itemgetter` gives no tuple
        return [column[number] for number in numbers]
    picked: tuple[_Item, ...] = itemgetter(*numbers)(column)
    return picked


def read_columns(table: bytes, *, bits: int, byte_order: str) -> SymbolColumns:
    """Split a table of whole entries into its columns."""
    columns = []
    for type_code, offset in _FIELDS[bits]:
        numbers = memoryview(table).cast(type_code)  # type: ignore[call-overload]
        width = numbers.itemsize
        column = array(type_code, numbers[offset // width :: ENTRY_BYTES[bits] // width].tobytes())
        if byte_order != _NATIVE_ORDER:
            column.byteswap()
        columns.append(column)
    return SymbolColumns._make(columns)


def files_of_symbols(columns: SymbolColumns, strings: StringTable) -> Sequence[str | None]:
    """Return for each local symbol the name of the STT_FILE entry above it, and None for the others."""
    count = len(columns.name_offsets)
    files: list[str | None] = [None] * count
    starts = [found.start() for found in _FILE_ENTRY.finditer(columns.types)]
    for start, end in pairwise([*starts, count]):
        files[start:end] = [strings[columns.name_offsets[start]] or None] * (end - start)
    for others in _OTHER_THAN_LOCAL.finditer(columns.bindings):
        files[others.start() : others.end()] = [None] * len(others[0])
    return files
