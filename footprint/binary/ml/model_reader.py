"""Reading one TFLite model: its operators and tensors, and how its bytes divide into weights, names and metadata.

`find_models` calls `read_model`. The model's tables and vectors are visited through `flatbuffer.CheckedFlatbuffer`,
even where their values are not needed, because that is how the model's length is found. Names follow TFLite's
schema.fbs.
"""

import math
import re
import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import tflite

from footprint.binary.ml.figures import Model, Tensor
from footprint.binary.ml.flatbuffer import ABSENT, UOFFSET_SIZE, ByteRange, CheckedFlatbuffer
from footprint.binary.ml.operators import builtin_operators
from footprint.binary.ml.signature import NEEDED_METADATA, OUT_OF_BOUNDS, DamagedModel, TableLimit

# The tflite package is generated from an older schema, which lacks what is named here.
_TENSOR_TYPES = {code: name.lower() for name, code in vars(tflite.TensorType).items() if name.isupper()}
_TENSOR_TYPES |= {19: "int2", 20: "uint4", 21: "float8_e4m3fn", 22: "float8_e5m2"}
_WIDTH = re.compile(r"\d+")  # the first number in a type's name, as in int4 or float8_e5m2
_MAX_DIMENSIONS = 16
# A large model keeps its buffers after the flatbuffer. An offset up to this one is a placeholder.
_PLACEHOLDER_OFFSET = 1

# The sizes of the schema's scalar types.
_BYTE, _INT, _FLOAT, _LONG = 1, 4, 4, 8

# Field numbers in schema.fbs, as TABLE_FIELD.
_MODEL_OPERATOR_CODES, _MODEL_SUBGRAPHS, _MODEL_DESCRIPTION, _MODEL_BUFFERS = 1, 2, 3, 4
_MODEL_METADATA, _MODEL_SIGNATURE_DEFS, _MODEL_EXTERNAL_BUFFER_GROUPS, _MODEL_EXTERNAL_BUFFERS = 6, 7, 8, 9
_SUBGRAPH_TENSORS, _SUBGRAPH_OPERATORS, _SUBGRAPH_NAME = 0, 3, 4
_TENSOR_SHAPE, _TENSOR_NAME, _TENSOR_SHAPE_SIGNATURE, _TENSOR_EXTERNAL_BUFFER = 0, 3, 7, 10
_EXTERNAL_BUFFER_ID, _EXTERNAL_BUFFER_GROUP, _EXTERNAL_BUFFER_LENGTH, _EXTERNAL_BUFFER_PACKING = 0, 1, 3, 4
_EXTERNAL_BUFFER_GROUP_NAME = 0
_OPERATOR_CODE_CUSTOM_CODE, _OPERATOR_CODE_BUILTIN_CODE = 1, 3
_SIGNATURE_DEF_INPUTS, _SIGNATURE_DEF_OUTPUTS, _SIGNATURE_DEF_KEY = 0, 1, 2
_BUFFER_DATA = 0
_METADATA_NAME = 0
_TENSOR_MAP_NAME = 0

# The vectors that are only measured: the size of an element, by field number.
_SUBGRAPH_VECTORS = {
    1: _INT,  # inputs
    2: _INT,  # outputs
}
_OPERATOR_VECTORS = {
    1: _INT,  # inputs
    2: _INT,  # outputs
    5: _BYTE,  # custom_options
    7: _BYTE,  # mutating_variable_inputs
    8: _INT,  # intermediates
}
_QUANTIZATION_VECTORS = {
    0: _FLOAT,  # min
    1: _FLOAT,  # max
    2: _FLOAT,  # scale
    3: _LONG,  # zero_point
}

_Item = TypeVar("_Item")


class _OperatorCode(NamedTuple):
    name: str
    is_custom: bool


class _ExternalBuffer(NamedTuple):
    group: str
    length: int


def read_model(data: memoryview, table_limit: TableLimit) -> Model:
    """Return the model at the start of `data`, which may run on past it. Raises `DamagedModel`."""
    try:
        return _ModelReader(data, table_limit).read()
    except (struct.error, TypeError):  # how flatbuffers reports an offset past the end, and a negative one
        raise DamagedModel(OUT_OF_BOUNDS) from None


class _ModelReader:
    """One pass over one model, which gathers its figures on the way."""

    def __init__(self, data: memoryview, table_limit: TableLimit) -> None:
        self._flatbuffer = CheckedFlatbuffer(data, table_limit)
        self._table_limit = table_limit
        self._buffers: list[ByteRange] = []
        self._external_buffers: dict[int, _ExternalBuffer] = {}  # by id
        self._operator_codes: list[_OperatorCode] = []
        self._tensors: list[Tensor] = []
        self._operator_counts: Counter[str] = Counter()
        self._custom_operators: set[str] = set()
        self._names: list[ByteRange] = []
        # Indexes into `_buffers`, by what refers to them.
        self._tensor_buffers: set[int] = set()
        self._needed_metadata_buffers: set[int] = set()
        self._other_metadata_buffers: set[int] = set()

    def read(self) -> Model:
        """Visit the whole model and return its figures."""
        flatbuffer = self._flatbuffer
        model = flatbuffer.visit_table(tflite.Model.GetRootAs(flatbuffer.data, 0))
        self._read_name(model, _MODEL_DESCRIPTION)
        for buffer in flatbuffer.visit_tables(model, _MODEL_BUFFERS, model.Buffers):
            self._buffers.append(self._read_buffer(buffer))
        self._read_external_buffers(model)
        for code in flatbuffer.visit_tables(model, _MODEL_OPERATOR_CODES, model.OperatorCodes):
            self._operator_codes.append(self._read_operator_code(code))

        subgraphs = list(flatbuffer.visit_tables(model, _MODEL_SUBGRAPHS, model.Subgraphs))
        if not subgraphs:
            raise DamagedModel("it has no graph")
        self._table_limit.require(sum(graph.TensorsLength() + graph.OperatorsLength() for graph in subgraphs))
        for subgraph in subgraphs:
            self._read_subgraph(subgraph)

        for entry in flatbuffer.visit_tables(model, _MODEL_METADATA, model.Metadata):
            self._read_metadata(entry)
        for signature in flatbuffer.visit_tables(model, _MODEL_SIGNATURE_DEFS, model.SignatureDefs):
            self._read_signature(signature)
        return self._figures()

    def _figures(self) -> Model:
        metadata_buffers = self._needed_metadata_buffers | self._other_metadata_buffers
        weights = [
            buffer
            for index, buffer in enumerate(self._buffers)
            if index in self._tensor_buffers or index not in metadata_buffers
        ]
        removable_buffers = self._other_metadata_buffers - self._needed_metadata_buffers
        metadata = [_look_up(self._buffers, index, "buffer") for index in removable_buffers]

        # Each part is what it adds to those before it, so that shared bytes count once.
        weights_size = _size_of_union(weights)
        with_metadata = _size_of_union(weights + metadata)
        with_names = _size_of_union(weights + metadata + self._names)
        return Model(
            size=self._flatbuffer.size,
            weights=weights_size,
            metadata=with_metadata - weights_size,
            names=with_names - with_metadata,
            operators=dict(self._operator_counts),
            custom_operators=frozenset(self._custom_operators),
            tensors=tuple(sorted(self._tensors, key=lambda tensor: tensor.size or 0, reverse=True)),
            external=sum(buffer.length for buffer in self._external_buffers.values()),
        )

    def _read_buffer(self, buffer: Any) -> ByteRange:
        offset = buffer.Offset()
        if offset <= _PLACEHOLDER_OFFSET:
            return self._flatbuffer.visit_vector(buffer, _BUFFER_DATA, _BYTE)
        end = offset + buffer.Size()
        self._flatbuffer.visit_bytes(offset, end)
        return ByteRange(offset, end)

    def _read_external_buffers(self, model: Any) -> None:
        """Weights can be kept outside the model. The names of their groups are needed to find them."""
        flatbuffer = self._flatbuffer
        groups = [
            flatbuffer.decode_string(flatbuffer.visit_string(group, _EXTERNAL_BUFFER_GROUP_NAME))
            for group in flatbuffer.visit_plain_tables(model, _MODEL_EXTERNAL_BUFFER_GROUPS)
        ]
        for buffer in flatbuffer.visit_plain_tables(model, _MODEL_EXTERNAL_BUFFERS):
            flatbuffer.visit_string(buffer, _EXTERNAL_BUFFER_PACKING)
            group = flatbuffer.read_number(buffer, _EXTERNAL_BUFFER_GROUP, "<I")
            self._external_buffers[flatbuffer.read_number(buffer, _EXTERNAL_BUFFER_ID, "<I")] = (
                _ExternalBuffer(
                    group=groups[group] if group < len(groups) else "",
                    length=flatbuffer.read_number(buffer, _EXTERNAL_BUFFER_LENGTH, "<Q"),
                )
            )

    def _read_operator_code(self, code: Any) -> _OperatorCode:
        flatbuffer = self._flatbuffer
        # The package's BuiltinCode() prefers the deprecated field, which some converters leave out.
        number = max(
            flatbuffer.read_number(code, _OPERATOR_CODE_BUILTIN_CODE, "<i"), code.DeprecatedBuiltinCode()
        )
        custom_name = flatbuffer.decode_string(flatbuffer.visit_string(code, _OPERATOR_CODE_CUSTOM_CODE))
        if number == tflite.BuiltinOperator.CUSTOM:
            return _OperatorCode(custom_name or "CUSTOM", is_custom=True)
        return _OperatorCode(builtin_operators().get(number, f"BUILTIN_{number}"), is_custom=False)

    def _read_subgraph(self, subgraph: Any) -> None:
        flatbuffer = self._flatbuffer
        self._read_name(subgraph, _SUBGRAPH_NAME)
        flatbuffer.visit_vectors(subgraph, _SUBGRAPH_VECTORS)
        for tensor in flatbuffer.visit_tables(subgraph, _SUBGRAPH_TENSORS, subgraph.Tensors):
            self._read_tensor(tensor)
        for operator in flatbuffer.visit_tables(subgraph, _SUBGRAPH_OPERATORS, subgraph.Operators):
            self._read_operator(operator)

    def _read_tensor(self, tensor: Any) -> None:
        flatbuffer = self._flatbuffer
        buffer_index = tensor.Buffer()
        self._tensor_buffers.add(buffer_index)
        stored_size = 0
        if buffer_index:  # buffer 0 stands for no data
            stored_size = _look_up(self._buffers, buffer_index, "buffer").size
        external = None
        if external_id := flatbuffer.read_number(tensor, _TENSOR_EXTERNAL_BUFFER, "<I"):
            if external_id not in self._external_buffers:
                raise DamagedModel(f"it has no external buffer {external_id}")
            external, stored_size = self._external_buffers[external_id]

        shape = self._read_shape(tensor)
        flatbuffer.visit_vector(tensor, _TENSOR_SHAPE_SIGNATURE, _INT)
        if quantization := tensor.Quantization():
            flatbuffer.visit_vectors(flatbuffer.visit_table(quantization), _QUANTIZATION_VECTORS)
        type_code = tensor.Type()
        self._tensors.append(
            Tensor(
                name=self._read_name(tensor, _TENSOR_NAME),
                type=_TENSOR_TYPES.get(type_code, f"type {type_code}"),
                shape=shape,
                size=stored_size or _size_from_shape(type_code, shape),
                constant=bool(stored_size or external_id),
                external=external,
            )
        )

    def _read_shape(self, tensor: Any) -> tuple[int, ...]:
        elements = self._flatbuffer.visit_vector(tensor, _TENSOR_SHAPE, _INT)
        dimensions = elements.size // _INT
        if dimensions > _MAX_DIMENSIONS:
            raise DamagedModel(f"a tensor has {dimensions:,} dimensions")
        return struct.unpack_from(f"<{dimensions}i", self._flatbuffer.data, elements.start)

    def _read_operator(self, operator: Any) -> None:
        self._flatbuffer.visit_vectors(operator, _OPERATOR_VECTORS)
        if options := operator.BuiltinOptions():
            self._flatbuffer.visit_table_at(options.Pos)
        code = _look_up(self._operator_codes, operator.OpcodeIndex(), "operator code")
        self._operator_counts[code.name] += 1
        if code.is_custom:
            self._custom_operators.add(code.name)

    def _read_metadata(self, entry: Any) -> None:
        """An entry that TFLM needs is not removable, and neither is its name, so both count as graph."""
        name = self._flatbuffer.visit_string(entry, _METADATA_NAME)
        if self._flatbuffer.decode_string(name) in NEEDED_METADATA:
            self._needed_metadata_buffers.add(entry.Buffer())
        else:
            self._count_as_name(name)
            self._other_metadata_buffers.add(entry.Buffer())

    def _read_signature(self, signature: Any) -> None:
        self._read_name(signature, _SIGNATURE_DEF_KEY)
        for tensor_map in self._flatbuffer.visit_tables(signature, _SIGNATURE_DEF_INPUTS, signature.Inputs):
            self._read_name(tensor_map, _TENSOR_MAP_NAME)
        for tensor_map in self._flatbuffer.visit_tables(signature, _SIGNATURE_DEF_OUTPUTS, signature.Outputs):
            self._read_name(tensor_map, _TENSOR_MAP_NAME)

    def _read_name(self, table: Any, field: int) -> str:
        """Return a string that TFLM does not need, and count its bytes as names."""
        characters = self._flatbuffer.visit_string(table, field)
        self._count_as_name(characters)
        return self._flatbuffer.decode_string(characters)

    def _count_as_name(self, characters: ByteRange) -> None:
        """A string also takes its length, before the characters, and a zero after them."""
        if characters != ABSENT:
            self._names.append(ByteRange(characters.start - UOFFSET_SIZE, characters.end + 1))


def _size_from_shape(type_code: int, shape: Sequence[int]) -> int | None:
    """Return a tensor's size in whole bytes, or None if its type has no fixed width or a dimension is dynamic."""
    type_name = _TENSOR_TYPES.get(type_code, "")
    if type_name == "bool":
        element_bits = 8
    elif width := _WIDTH.search(type_name):
        element_bits = int(width[0])
    else:
        return None
    if min(shape, default=0) < 0:
        return None
    return (math.prod(shape) * element_bits + 7) // 8


def _look_up(items: Sequence[_Item], index: int, kind: str) -> _Item:
    """Return the item at an index that the model gives, which may be out of range."""
    if index >= len(items):
        raise DamagedModel(f"it has no {kind} {index}")
    return items[index]


def _size_of_union(ranges: Iterable[ByteRange]) -> int:
    """Return the number of bytes that lie in at least one of the ranges."""
    total = covered_to = 0
    for start, end in sorted(ranges):
        total += max(end - max(start, covered_to), 0)
        covered_to = max(covered_to, end)
    return total
