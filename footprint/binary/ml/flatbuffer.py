"""One TFLite model. The generated readers check nothing, so each offset is checked before they follow it."""

import math
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import tflite

from footprint.binary.ml.figures import Model, Tensor
from footprint.binary.ml.signature import DamagedModel, TableAllowance

Range = tuple[int, int]

# Entries that TFLM reads as it runs: a memory plan, and the tables of compressed weights.
_NEEDED_METADATA = ("OfflineMemoryAllocation", "COMPRESSION_METADATA")
_TYPES = {code: name.lower() for name, code in vars(tflite.TensorType).items() if name.isupper()}
_MOST_DIMENSIONS = 16
_LONGEST_NAME = 1024
# Field numbers in schema.fbs.
_MODEL_CODES, _MODEL_SUBGRAPHS, _MODEL_DESCRIPTION, _MODEL_BUFFERS = 1, 2, 3, 4
_MODEL_METADATA, _MODEL_SIGNATURES = 6, 7
_GRAPH_TENSORS, _GRAPH_INPUTS, _GRAPH_OUTPUTS, _GRAPH_OPERATORS, _GRAPH_NAME = range(5)
_TENSOR_SHAPE, _TENSOR_NAME, _TENSOR_SIGNATURE = 0, 3, 7
_OPERATOR_VECTORS = {1: 4, 2: 4, 5: 1, 7: 1, 8: 4}  # with the width of an element
_QUANTIZATION_VECTORS = {0: 4, 1: 4, 2: 4, 3: 8}
_CODE_CUSTOM, _CODE_BUILTIN, _BUFFER_DATA, _ENTRY_NAME = 1, 3, 0, 0
_SIGNATURE_INPUTS, _SIGNATURE_OUTPUTS, _SIGNATURE_KEY = range(3)


def read_model(data: memoryview, budget: TableAllowance) -> Model:
    """The model at the start of `data`. Its size is where its last byte lies."""
    try:
        return _Walk(data, budget).model()
    except (struct.error, TypeError):  # how flatbuffers reports an offset past the end, and a negative one
        raise DamagedModel("an offset points outside it") from None


class _Walk:
    def __init__(self, data: memoryview, budget: TableAllowance) -> None:
        self._data, self._budget = data, budget
        self._end = 0
        self._names: list[Range] = []

    def model(self) -> Model:
        model = self._table(tflite.Model.GetRootAs(self._data, 0))
        self._name(model, _MODEL_DESCRIPTION)
        buffers = [self._buffer(each) for each in self._tables(model, _MODEL_BUFFERS, model.Buffers)]
        codes = [self._code(each) for each in self._tables(model, _MODEL_CODES, model.OperatorCodes)]
        subgraphs = list(self._tables(model, _MODEL_SUBGRAPHS, model.Subgraphs))
        if not subgraphs:
            raise DamagedModel("it has no graph")
        self._budget.expect(sum(graph.TensorsLength() + graph.OperatorsLength() for graph in subgraphs))
        tensors, used, in_tensors = [], Counter[tuple[str, bool]](), set()
        for graph in subgraphs:
            self._name(graph, _GRAPH_NAME)
            self._vectors(graph, {_GRAPH_INPUTS: 4, _GRAPH_OUTPUTS: 4})
            for tensor in self._tables(graph, _GRAPH_TENSORS, graph.Tensors):
                index = tensor.Buffer()
                in_tensors.add(index)
                start, end = _item(buffers, index, "buffer") if index else (0, 0)
                tensors.append(self._tensor(tensor, end - start))
            for operator in self._tables(graph, _GRAPH_OPERATORS, graph.Operators):
                self._vectors(operator, _OPERATOR_VECTORS)
                if options := operator.BuiltinOptions():
                    self._claim_table(options.Pos)
                used[_item(codes, operator.OpcodeIndex(), "operator code")] += 1
        needed, removable = self._metadata(model)
        self._signatures(model)
        weights = [
            each
            for index, each in enumerate(buffers)
            if index in in_tensors or index not in needed | removable
        ]
        metadata = [_item(buffers, index, "buffer") for index in removable - needed]
        # Each part is what it adds to those before, so that shared bytes count once.
        sums = [
            _covered(ranges) for ranges in (weights, weights + metadata, weights + metadata + self._names)
        ]
        operators: Counter[str] = Counter()
        for (name, _), count in used.items():
            operators[name] += count
        return Model(
            size=min(-(-self._end // 4) * 4, len(self._data)),
            weights=sums[0],
            metadata=sums[1] - sums[0],
            names=sums[2] - sums[1],
            operators=dict(operators),
            custom_operators=frozenset(name for name, is_custom in used if is_custom),
            tensors=tuple(sorted(tensors, key=lambda tensor: -(tensor.size or 0))),
        )

    def _buffer(self, buffer: Any) -> Range:
        # Large models keep their buffers after the flatbuffer; an offset of 1 is a placeholder.
        if (offset := buffer.Offset()) > 1:
            return self._claim(offset, offset + buffer.Size())
        return self._vector(buffer, _BUFFER_DATA, 1)

    def _code(self, code: Any) -> tuple[str, bool]:
        """An operator's name, and whether it is a custom one."""
        # The package's BuiltinCode() prefers the deprecated field, which some converters leave out.
        field = code._tab.Offset(4 + 2 * _CODE_BUILTIN)
        builtin = struct.unpack_from("<i", self._data, code._tab.Pos + field)[0] if field else 0
        number = max(builtin, code.DeprecatedBuiltinCode())
        custom = self._text(self._vector(code, _CODE_CUSTOM, 1, terminator=1))
        if number == tflite.BuiltinOperator.CUSTOM:
            return custom or "CUSTOM", True
        return tflite.BUILTIN_OPCODE2NAME.get(number, f"BUILTIN_{number}"), False

    def _tensor(self, tensor: Any, stored: int) -> Tensor:
        start, end = self._vector(tensor, _TENSOR_SHAPE, 4)
        if end - start > 4 * _MOST_DIMENSIONS:
            raise DamagedModel(f"a tensor has {(end - start) // 4:,} dimensions")
        shape = struct.unpack_from(f"<{(end - start) // 4}i", self._data, start)
        self._vector(tensor, _TENSOR_SIGNATURE, 4)
        if quantization := tensor.Quantization():
            self._vectors(self._table(quantization), _QUANTIZATION_VECTORS)
        kind = _TYPES.get(tensor.Type(), f"type {tensor.Type()}")
        bits = 8 if kind == "bool" else 0 if " " in kind else int("".join(filter(str.isdigit, kind)) or 0)
        computed = -(-math.prod(shape) * bits // 8) if bits and min(shape, default=0) >= 0 else None
        return Tensor(
            self._name(tensor, _TENSOR_NAME), kind, shape, stored or computed, constant=bool(stored)
        )

    def _metadata(self, model: Any) -> tuple[set[int], set[int]]:
        """The buffers of the entries that are needed to run, and of the others."""
        needed, removable = set(), set()
        for entry in self._tables(model, _MODEL_METADATA, model.Metadata):
            if self._text(self._vector(entry, _ENTRY_NAME, 1, terminator=1)) in _NEEDED_METADATA:
                needed.add(entry.Buffer())
            else:
                self._name(entry, _ENTRY_NAME)
                removable.add(entry.Buffer())
        return needed, removable

    def _signatures(self, model: Any) -> None:
        for signature in self._tables(model, _MODEL_SIGNATURES, model.SignatureDefs):
            self._name(signature, _SIGNATURE_KEY)
            for field, item in (
                (_SIGNATURE_INPUTS, signature.Inputs),
                (_SIGNATURE_OUTPUTS, signature.Outputs),
            ):
                for entry in self._tables(signature, field, item):
                    self._name(entry, _ENTRY_NAME)

    def _tables(self, parent: Any, field: int, item: Any) -> Iterator[Any]:
        start, end = self._vector(parent, field, 4)
        self._budget.expect((end - start) // 4)
        return (self._table(item(index)) for index in range((end - start) // 4))

    def _table(self, table: Any) -> Any:
        self._claim_table(table._tab.Pos)
        return table

    def _claim_table(self, position: int) -> None:
        self._budget.spend()
        vtable = position - struct.unpack_from("<i", self._data, position)[0]
        self._claim(vtable, vtable + 4)
        vtable_size, size = struct.unpack_from("<HH", self._data, vtable)
        self._claim(vtable, vtable + vtable_size)
        # Tables that differ only in trailing padding share a vtable, so the size may overshoot.
        self._claim(position, min(position + size, len(self._data)))

    def _vectors(self, table: Any, widths: dict[int, int]) -> None:
        for field, width in widths.items():
            self._vector(table, field, width)

    def _vector(self, table: Any, field: int, width: int, terminator: int = 0) -> Range:
        offset = table._tab.Offset(4 + 2 * field)
        if not offset:
            return 0, 0
        start = table._tab.Vector(offset)
        end = start + table._tab.VectorLen(offset) * width
        self._claim(start, end + terminator)
        return start, end

    def _name(self, table: Any, field: int) -> str:
        start, end = self._vector(table, field, 1, terminator=1)
        if start:
            self._names.append((start - 4, end + 1))
        return self._text((start, end))

    def _text(self, where: Range) -> str:
        start, end = where
        return bytes(self._data[start : min(end, start + _LONGEST_NAME)]).decode("utf-8", "replace")

    def _claim(self, start: int, end: int) -> Range:
        if start < 0 or end > len(self._data):
            raise DamagedModel("an offset points outside it")
        self._end = max(self._end, end)
        return start, end


def _item(items: list[Any], index: int, what: str) -> Any:
    if index >= len(items):
        raise DamagedModel(f"it has no {what} {index}")
    return items[index]


def _covered(ranges: Iterable[Range]) -> int:
    total = position = 0
    for start, end in sorted(ranges):
        total += max(end - max(start, position), 0)
        position = max(position, end)
    return total
