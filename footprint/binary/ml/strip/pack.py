"""Writing `ModelTable` objects as a flatbuffer, in which equal tables and shareable vectors are stored once.

Offsets in a flatbuffer lead forwards, so it is written from its end, and a position here is a distance from the
end. The whole length is a multiple of the largest alignment, so what is aligned from the end is from the start too.
"""

import struct
from collections.abc import Hashable

from footprint.binary.ml.signature import HEADER_SIZE, IDENTIFIER, VTABLE_HEADER_SIZE
from footprint.binary.ml.strip.schema import BUFFER_ALIGNMENT, TABLES, VectorField
from footprint.binary.ml.strip.unpack import ModelTable, NumberVector

_WORD = 4

# A table's fields by number: the bytes of a scalar, or the position that an offset leads to.
_Slots = dict[int, bytes | int]


def pack_model(root: ModelTable) -> bytes:
    """Return the content of a .tflite file. Its buffers are aligned if it starts at a multiple of 16."""
    packer = _Packer()
    # The weights go last, as in the converter's files, and so the graph is in one piece.
    layout = TABLES["Buffer"]["data"]
    assert isinstance(layout, VectorField)
    for buffer in reversed(root.tables("buffers")):
        if isinstance(data := buffer.fields.get("data"), NumberVector):
            packer.vector(data, layout)
    return packer.finish(packer.table(root))


class _Packer:
    def __init__(self) -> None:
        self._chunks: list[bytes] = []  # the last of the file first
        self._size = 0
        self._positions: dict[Hashable, int] = {}

    def finish(self, root: int) -> bytes:
        self._align(HEADER_SIZE, BUFFER_ALIGNMENT)
        self._prepend(struct.pack("<I", self._size + HEADER_SIZE - root) + IDENTIFIER)
        return b"".join(reversed(self._chunks))

    def vector(self, vector: NumberVector, layout: VectorField) -> int:
        key = (layout, vector.content if layout.shareable or not vector.content else vector)
        if key not in self._positions:
            content = vector.content + b"\0" if layout.is_string else vector.content
            self._align(len(content), layout.alignment)
            self._prepend(content)
            self._positions[key] = self._prepend(
                struct.pack("<I", len(vector.content) // layout.element_size)
            )
        return self._positions[key]

    def table(self, table: ModelTable) -> int:
        if table not in self._positions:
            slots = self._write_children(table)
            key = (table.kind, *slots.items())
            if key not in self._positions:
                self._positions[key] = self._write_table(slots)
            self._positions[table] = self._positions[key]
        return self._positions[table]

    def _write_children(self, table: ModelTable) -> _Slots:
        slots: _Slots = {}
        for number, (name, layout) in enumerate(TABLES[table.kind].items()):
            value = table.fields.get(name)
            if isinstance(value, bytes):
                slots[number] = value
            elif isinstance(value, NumberVector):
                assert isinstance(layout, VectorField)
                slots[number] = self.vector(value, layout)
            elif isinstance(value, ModelTable):
                slots[number] = self.table(value)
            elif value is not None:
                slots[number] = self._write_offsets([self.table(item) for item in value])
        return slots

    def _write_offsets(self, targets: list[int]) -> int:
        self._align(0, _WORD)
        for target in reversed(targets):
            self._prepend(struct.pack("<I", self._size + _WORD - target))
        return self._prepend(struct.pack("<I", len(targets)))

    def _write_table(self, slots: _Slots) -> int:
        """The widest fields come first, right after the distance to the vtable, so none needs padding."""
        sizes = {number: len(value) if isinstance(value, bytes) else _WORD for number, value in slots.items()}
        offsets, length = {}, _WORD
        for number in sorted(sizes, key=lambda number: -sizes[number]):
            offsets[number] = length
            length += sizes[number]
        entries = [offsets.get(number, 0) for number in range(max(slots, default=-1) + 1)]
        vtable = struct.pack(f"<{len(entries) + 2}H", VTABLE_HEADER_SIZE + 2 * len(entries), length, *entries)
        if vtable not in self._positions:
            self._align(0, 2)
            self._positions[vtable] = self._prepend(vtable)

        self._align(length - _WORD, max([_WORD, *sizes.values()]))
        position = self._size + length
        content = struct.pack("<i", self._positions[vtable] - position)
        for number, offset in offsets.items():
            value = slots[number]
            content += value if isinstance(value, bytes) else struct.pack("<I", position - offset - value)
        return self._prepend(content)

    def _align(self, length: int, alignment: int) -> None:
        """Pad so that the next `length` bytes to be written start at a multiple of `alignment`."""
        self._prepend(bytes(-(self._size + length) % alignment))

    def _prepend(self, content: bytes) -> int:
        self._chunks.append(content)
        self._size += len(content)
        return self._size
