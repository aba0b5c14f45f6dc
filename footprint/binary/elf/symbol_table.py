"""The entries of a symbol table as columns of numbers. `Elf` makes its symbols from them.

A large program has over 100,000 entries, so each field is taken from all of them at once.
"""

import sys
from array import array
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from footprint.binary.elf import abi

ENTRY_BYTES = {32: 16, 64: 24}
# By word size, in the order of `SymbolColumns`: each field's type code for `array`, and its offset in an entry.
_FIELDS = {
    32: [("I", 0), ("I", 4), ("I", 8), ("B", 12), ("H", 14)],
    64: [("I", 0), ("Q", 8), ("Q", 16), ("B", 4), ("H", 6)],
}
_NATIVE_ORDER = "<" if sys.byteorder == "little" else ">"
_TYPE_IN_INFO = bytes(info & 0xF for info in range(256))
_BINDING_IN_INFO = bytes(info >> 4 for info in range(256))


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

    def only(self, is_wanted: Sequence[bool]) -> "SymbolColumns":
        """Return the columns of the entries that are wanted."""
        return SymbolColumns._make(list(compress(column, is_wanted)) for column in self)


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


def files_of_local_symbols(names: Sequence[str], types: bytes, bindings: bytes) -> list[str | None]:
    """Return for each local symbol the name of the STT_FILE entry above it, and None for the others."""
    files: list[str | None] = [None] * len(names)
    current_file = None
    for number in range(bindings.rfind(abi.STB_LOCAL) + 1):  # the local symbols come first
        if types[number] == abi.STT_FILE:
            current_file = names[number] or None
        if bindings[number] == abi.STB_LOCAL:
            files[number] = current_file
    return files
