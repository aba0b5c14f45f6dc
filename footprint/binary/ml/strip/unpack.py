"""Reading a whole model into `ModelTable` objects, and noticing all that they cannot hold."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from footprint.binary.ml.signature import OUT_OF_BOUNDS, VTABLE_HEADER_SIZE, DamagedModel, TableLimit
from footprint.binary.ml.strip.schema import TABLES, FieldLayout, ScalarField, TableField, VectorField

# These count from the start of the file, so they would be wrong in a new one. 0 and 1 stand for no offset.
_FILE_OFFSETS = ("offset", "large_custom_options_offset")


@dataclass(frozen=True, eq=False)
class NumberVector:
    """The bytes of a vector or a string. Fields that share one in the file share one object."""

    content: bytes


@dataclass(eq=False)
class ModelTable:
    """One table, with the fields that the file has. A scalar is kept as its bytes."""

    kind: str
    fields: dict[str, "bytes | NumberVector | ModelTable | list[ModelTable]"] = field(default_factory=dict)

    def number(self, name: str) -> int:
        """Return an unsigned scalar, or 0 if it is absent."""
        value = self.fields.get(name)
        return int.from_bytes(value, "little") if isinstance(value, bytes) else 0

    def content(self, name: str) -> bytes:
        """Return the bytes of a vector, or none if it is absent."""
        value = self.fields.get(name)
        return value.content if isinstance(value, NumberVector) else b""

    def text(self, name: str) -> str:
        """Return a string, which is empty if it is absent."""
        return self.content(name).decode("utf-8", "replace")

    def tables(self, name: str) -> list["ModelTable"]:
        """Return the tables that a field leads to: none, one, or a vector of them."""
        value = self.fields.get(name)
        if isinstance(value, ModelTable):
            return [value]
        return value if isinstance(value, list) else []


class UnpackedModel(NamedTuple):
    """A model's tables, and its length."""

    root: ModelTable
    size: int
    lost: tuple[str, ...]  # what the file has and the tables lack, such as "field 11 of Tensor"

    def in_graphs(self, name: str) -> Iterator[ModelTable]:
        """Yield the "tensors" or the "operators" of every graph."""
        for graph in self.root.tables("subgraphs"):
            yield from graph.tables(name)


def unpack_model(data: memoryview, table_limit: TableLimit) -> UnpackedModel:
    """Return the model at the start of `data`, which may run on past it. Raises `DamagedModel`."""
    reader = _Unpacker(data, table_limit)
    root = reader.table("Model", reader.follow(0))
    model = UnpackedModel(root, size=min(reader.end + -reader.end % 4, len(data)), lost=tuple(reader.lost))
    if not root.tables("subgraphs"):
        raise DamagedModel("it has no graph")
    # A graph may be listed many times, and is then gone through as often.
    graphs = root.tables("subgraphs")
    table_limit.require(
        sum(len(graph.tables("tensors")) + len(graph.tables("operators")) for graph in graphs)
    )
    for user in (*model.in_graphs("tensors"), *root.tables("metadata")):
        if user.number("buffer") >= max(len(root.tables("buffers")), 1):
            raise DamagedModel(f"it has no buffer {user.number('buffer')}")
    for operator in model.in_graphs("operators"):
        if operator.number("opcode_index") >= len(root.tables("operator_codes")):
            raise DamagedModel(f"it has no operator code {operator.number('opcode_index')}")
    return model


class _Unpacker:
    def __init__(self, data: memoryview, table_limit: TableLimit) -> None:
        self._data = data
        self._table_limit = table_limit
        self._tables: dict[tuple[str, int], ModelTable] = {}
        self._vectors: dict[tuple[int, int], NumberVector] = {}
        self._vector_bytes = 0
        self.end = 0
        self.lost: dict[str, None] = {}

    def follow(self, position: int) -> int:
        return position + self._word(position)

    def table(self, kind: str, position: int) -> ModelTable:
        self._table_limit.count_one()
        if (kind, position) in self._tables:
            return self._tables[kind, position]
        table = self._tables[kind, position] = ModelTable(kind)
        if kind not in TABLES:
            self.lost[f"a table of type {kind}"] = None
            return table

        layouts = list(TABLES[kind].items())
        vtable = position - int.from_bytes(self._read(position, 4), "little", signed=True)
        vtable_size = int.from_bytes(self._read(vtable, 2), "little")
        if vtable_size < VTABLE_HEADER_SIZE or vtable_size % 2:
            raise DamagedModel(f"a table of type {kind} has no list of fields")
        entries = self._read(vtable, vtable_size)[VTABLE_HEADER_SIZE:]
        known, newer = entries[: 2 * len(layouts)], entries[2 * len(layouts) :]
        if rest := newer.lstrip(b"\0"):
            self.lost[f"field {(len(entries) - len(rest)) // 2} of {kind}"] = None
        for (name, layout), (offset,) in zip(layouts, struct.iter_unpack("<H", known), strict=False):
            if offset:
                self._read_field(table, name, layout, position + offset)
        return table

    def _read_field(self, table: ModelTable, name: str, layout: FieldLayout, position: int) -> None:
        if isinstance(layout, ScalarField):
            table.fields[name] = self._read(position, layout.size)
            if name in _FILE_OFFSETS and table.number(name) > 1:
                self.lost[f"data after the flatbuffer ({table.kind}.{name})"] = None
            return
        target = self.follow(position)
        if isinstance(layout, VectorField):
            table.fields[name] = self._vector(layout, target)
        elif isinstance(layout, TableField) and layout.is_vector:
            count = self._word(target)
            self._table_limit.require(count)
            items = range(target + 4, target + 4 + 4 * count, 4)
            table.fields[name] = [self.table(layout.kind, self.follow(item)) for item in items]
        elif isinstance(layout, TableField):
            table.fields[name] = self.table(layout.kind, target)
        elif (member := table.number(f"{name}_type")) in layout.kinds:
            table.fields[name] = self.table(layout.kinds[member], target)
        else:
            self.lost[f"member {member} of the union {table.kind}.{name}"] = None

    def _vector(self, layout: VectorField, position: int) -> NumberVector:
        size = self._word(position) * layout.element_size
        if (position, size) not in self._vectors:
            self._vectors[position, size] = NumberVector(self._read(position + 4, size))
            self._vector_bytes += size
            if self._vector_bytes > len(self._data):
                raise DamagedModel("its vectors overlap")
        if layout.is_string:
            self._read(position + 4 + size, 1)
        return self._vectors[position, size]

    def _word(self, position: int) -> int:
        return int.from_bytes(self._read(position, 4), "little")

    def _read(self, position: int, size: int) -> bytes:
        if position < 0 or position + size > len(self._data):
            raise DamagedModel(OUT_OF_BOUNDS)
        self.end = max(self.end, position + size)
        return bytes(self._data[position : position + size])
