"""The `Cursor` class: reading DWARF's numbers and strings from a section, one after another."""

from typing import Literal

from footprint.binary.dwarf.codes import DwarfError

ByteOrder = Literal["little", "big"]

_LONGEST_LEB128 = 19  # bytes; enough for 128 bits
_MARK_OF_64_BITS = 0xFFFFFFFF


class Cursor:
    """A position in a section's bytes. Reading past their end raises `DwarfError`."""

    def __init__(self, data: bytes, position: int, byte_order: ByteOrder) -> None:
        self.data = data
        self.position = position
        self._byte_order = byte_order

    def at(self, position: int) -> "Cursor":
        """Return another cursor in the same section."""
        return Cursor(self.data, position, self._byte_order)

    def take(self, size: int) -> bytes:
        """Read this many bytes."""
        start = self.position
        self.position += size
        if self.position > len(self.data):
            raise DwarfError("a section is cut short")
        return self.data[start : self.position]

    def number(self, size: int) -> int:
        """Read an unsigned number of this many bytes."""
        return int.from_bytes(self.take(size), self._byte_order)

    def uleb128(self) -> int:
        """Read a number of variable length: seven bits a byte, lowest first, until a byte's top bit is clear."""
        data, position = self.data, self.position
        if position < len(data) and data[position] < 0x80:  # nearly always
            self.position += 1
            return data[position]
        value = 0
        for index, byte in enumerate(data[position : position + _LONGEST_LEB128]):
            value |= (byte & 0x7F) << (7 * index)
            if byte < 0x80:
                self.position += index + 1
                return value
        raise DwarfError("a number has no end")

    def sleb128(self) -> int:
        """Read a signed number of variable length."""
        start = self.position
        value = self.uleb128()
        sign = 1 << (7 * (self.position - start) - 1)
        return (value ^ sign) - sign

    def string(self) -> bytes:
        """Read up to a NUL, and step over it."""
        start = self.position
        end = self.data.find(b"\0", start) if start < len(self.data) else -1
        if end < 0:
            raise DwarfError("a string has no end")
        self.position = end + 1
        return self.data[start:end]

    def initial_length(self) -> tuple[int, int]:
        """Read the length that starts a unit or a table. Return where that ends, and the size of its offsets."""
        length, offset_size = self.number(4), 4
        if length == _MARK_OF_64_BITS:
            length, offset_size = self.number(8), 8
        if self.position + length > len(self.data):
            raise DwarfError("a unit is longer than its section")
        return self.position + length, offset_size
