"""Reading a flatbuffer that may be damaged, and finding out where it ends.

The readers that flatc generates (the `tflite` package) check nothing, and a flatbuffer does not record its own
length. So `model_reader` reaches every table and vector through `CheckedFlatbuffer`, which checks that each lies
within the data and remembers the last byte that any of them uses. Names follow the FlatBuffers internals guide.
"""

import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from flatbuffers.table import Table

from footprint.binary.ml.signature import OUT_OF_BOUNDS, VTABLE_HEADER_SIZE, DamagedModel, TableLimit

UOFFSET_SIZE = 4  # of an offset to a table or a vector, and of a vector's length
_VOFFSET_SIZE = 2  # of a field's entry in a vtable
_ALIGNMENT = 4
_MAX_STRING_LENGTH = 1024


class ByteRange(NamedTuple):
    """Offsets into a flatbuffer, from `start` up to, but not including, `end`."""

    start: int
    end: int

    @property
    def size(self) -> int:
        """The number of bytes in the range."""
        return self.end - self.start


ABSENT = ByteRange(0, 0)  # the range of a field that a table does not have


class PlainTable:
    """A table with no generated reader class. Its fields are read by their numbers."""

    def __init__(self, data: memoryview, position: int) -> None:
        self._tab = Table(data, position)


class CheckedFlatbuffer:
    """A flatbuffer at the start of some data. Every method raises `DamagedModel` for what lies outside the data.

    A `table` is an object of a generated reader class, and a `field` is a field's number in the schema.
    """

    def __init__(self, data: memoryview, table_limit: TableLimit) -> None:
        self.data = data
        self._table_limit = table_limit
        self._end = 0

    @property
    def size(self) -> int:
        """The length that holds all that was visited so far, padded to a multiple of 4 if the data allows."""
        padding = -self._end % _ALIGNMENT
        return min(self._end + padding, len(self.data))

    def visit_bytes(self, start: int, end: int) -> None:
        """Check a range of bytes, and count it as part of the flatbuffer."""
        if start < 0 or end > len(self.data):
            raise DamagedModel(OUT_OF_BOUNDS)
        self._end = max(self._end, end)

    def visit_table(self, table: Any) -> Any:
        """Check a table and its vtable, and return the table."""
        self.visit_table_at(table._tab.Pos)
        return table

    def visit_table_at(self, position: int) -> None:
        """Check the table at an offset, and its vtable. This needs no reader class, so it suits a union."""
        self._table_limit.count_one()
        (vtable_distance,) = struct.unpack_from("<i", self.data, position)
        vtable = position - vtable_distance
        self.visit_bytes(vtable, vtable + VTABLE_HEADER_SIZE)
        vtable_size, table_size = struct.unpack_from("<HH", self.data, vtable)
        self.visit_bytes(vtable, vtable + vtable_size)
        # Tables that differ only in trailing padding share a vtable, so the size may overshoot.
        self.visit_bytes(position, min(position + table_size, len(self.data)))

    def visit_tables(self, table: Any, field: int, get_item: Callable[[int], Any]) -> Iterator[Any]:
        """Check a vector of tables, and then each table as it is reached. `get_item` is the generated accessor."""
        count = self.visit_vector(table, field, UOFFSET_SIZE).size // UOFFSET_SIZE
        self._table_limit.require(count)
        return (self.visit_table(get_item(index)) for index in range(count))

    def visit_plain_tables(self, table: Any, field: int) -> Iterator["PlainTable"]:
        """Like `visit_tables`, for tables that are newer than the generated readers."""
        start = self.visit_vector(table, field, UOFFSET_SIZE).start

        def get_item(index: int) -> PlainTable:
            return PlainTable(self.data, table._tab.Indirect(start + index * UOFFSET_SIZE))

        return self.visit_tables(table, field, get_item)

    def visit_vector(self, table: Any, field: int, element_size: int) -> ByteRange:
        """Check a vector, and return where its elements are."""
        offset = _field_offset(table, field)
        if not offset:
            return ABSENT
        start = table._tab.Vector(offset)
        end = start + table._tab.VectorLen(offset) * element_size
        self.visit_bytes(start, end)
        return ByteRange(start, end)

    def visit_vectors(self, table: Any, element_sizes: Mapping[int, int]) -> None:
        """Check several vectors of a table, given the size of an element for each field."""
        for field, element_size in element_sizes.items():
            self.visit_vector(table, field, element_size)

    def visit_string(self, table: Any, field: int) -> ByteRange:
        """Check a string and its terminating zero, and return where its characters are."""
        characters = self.visit_vector(table, field, element_size=1)
        if characters != ABSENT:
            self.visit_bytes(characters.end, characters.end + 1)
        return characters

    def decode_string(self, characters: ByteRange) -> str:
        """Return the text of a string that was visited, cut off if it is very long."""
        end = min(characters.end, characters.start + _MAX_STRING_LENGTH)
        return bytes(self.data[characters.start : end]).decode("utf-8", "replace")

    def read_number(self, table: Any, field: int, layout: str) -> int:
        """Return a field as it is stored, or 0 if the table does not have it. `layout` is a format of `struct`."""
        offset = _field_offset(table, field)
        if not offset:
            return 0
        (value,) = struct.unpack_from(layout, self.data, table._tab.Pos + offset)
        return int(value)


def _field_offset(table: Any, field: int) -> int:
    """Return where a field lies within its table, or 0 if it is absent."""
    offset: int = table._tab.Offset(VTABLE_HEADER_SIZE + _VOFFSET_SIZE * field)
    return offset
