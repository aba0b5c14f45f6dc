"""How the tables of a TFLite model are laid out, as in schema.fbs of TFLM 90b983c2b.

Only sizes matter here, since numbers are copied as they are. What is left out, such as the options of StableHLO
operators and external buffers, TFLM cannot run, and a model that has it is refused.
"""

from collections.abc import Mapping
from typing import NamedTuple

BUFFER_ALIGNMENT = 16  # the schema asks for it, and the Ethos-U and vector kernels need it


class ScalarField(NamedTuple):
    """A number in the table itself."""

    size: int


class VectorField(NamedTuple):
    """A vector of numbers, or a string.

    Equal vectors are stored once only if they are `shareable`. Shapes and weights are not, because some kernels
    change them in place when the model is in RAM.
    """

    element_size: int
    alignment: int = 4
    shareable: bool = False
    is_string: bool = False


class TableField(NamedTuple):
    """Another table, or a vector of them."""

    kind: str
    is_vector: bool = False


class UnionField(NamedTuple):
    """A table whose kind is given by the field before it."""

    kinds: Mapping[int, str]


FieldLayout = ScalarField | VectorField | TableField | UnionField

_BYTE, _INT, _LONG = ScalarField(1), ScalarField(4), ScalarField(8)
_INTS, _BYTES = VectorField(4), VectorField(1)
_STRING = VectorField(1, shareable=True, is_string=True)
_ALIGNED_BYTES = VectorField(1, alignment=BUFFER_ALIGNMENT)
_SHAREABLE_FLOATS = VectorField(4, shareable=True)

# The members of the union BuiltinOptions that have fields, by number. The others up to the last one are empty.
_LAST_OPTIONS = 126
_OPTION_LETTERS: dict[str, FieldLayout] = {"b": _BYTE, "i": _INT, "l": _LONG, "v": _INTS, "s": _STRING}
_OPTIONS = {
    1: "biibiib",  # Conv2D
    2: "biiibii",  # DepthwiseConv2D
    3: "ivv",  # ConcatEmbeddings
    4: "b",  # LSHProjection
    5: "biiiib",  # Pool2D
    6: "ibb",  # SVDF
    7: "bb",  # RNN
    8: "bbbbb",  # FullyConnected
    9: "i",  # Softmax
    10: "ib",  # Concatenation
    11: "bb",  # Add
    12: "b",  # L2Norm
    13: "iiii",  # LocalResponseNormalization
    14: "biibb",  # LSTM
    15: "iibb",  # ResizeBilinear
    16: "i",  # Call
    17: "v",  # Reshape
    18: "iib",  # SkipGram
    19: "i",  # SpaceToDepth
    20: "b",  # EmbeddingLookupSparse
    21: "b",  # Mul
    23: "ii",  # Gather
    27: "b",  # Reducer
    28: "bb",  # Sub
    29: "b",  # Div
    30: "v",  # Squeeze
    31: "bbb",  # SequenceRNN
    32: "iiiiib",  # StridedSlice
    35: "i",  # Split
    37: "bb",  # Cast
    40: "b",  # ArgMax
    49: "biibb",  # TransposeConv
    50: "b",  # SparseToDense
    55: "b",  # Shape
    57: "b",  # ArgMin
    58: "iiib",  # FakeQuant
    59: "ii",  # Pack
    61: "i",  # OneHot
    64: "ii",  # Unpack
    69: "biibbb",  # BidirectionalSequenceLSTM
    70: "bbbb",  # BidirectionalSequenceRNN
    71: "biibbb",  # UnidirectionalSequenceLSTM
    74: "bb",  # ResizeNearestNeighbor
    75: "i",  # LeakyRelu
    77: "b",  # MirrorPad
    79: "i",  # SplitV
    80: "b",  # Unique
    87: "ii",  # ReverseSequence
    92: "ii",  # If
    93: "ii",  # While
    94: "i",  # DepthToSpace
    101: "bbb",  # BatchMatMul
    102: "bb",  # Cumsum
    103: "i",  # CallOnce
    106: "biiibiii",  # Conv3D
    107: "ibb",  # Hashtable
    111: "ss",  # VarHandle
    114: "ll",  # Random
    115: "v",  # Bucketize
    116: "b",  # Gelu
}
_OPTION_KINDS = {number: f"BuiltinOptions {number}" for number in range(1, _LAST_OPTIONS + 1)}
_SPARSE_INDEXES = UnionField({1: "Int32Vector", 2: "Uint16Vector", 3: "Uint8Vector"})


def _tables(kind: str) -> TableField:
    return TableField(kind, is_vector=True)


# The fields of each kind of table, in the order of their numbers.
TABLES: dict[str, dict[str, FieldLayout]] = {
    "Model": {
        "version": _INT,
        "operator_codes": _tables("OperatorCode"),
        "subgraphs": _tables("SubGraph"),
        "description": _STRING,
        "buffers": _tables("Buffer"),
        "metadata_buffer": _INTS,
        "metadata": _tables("Metadata"),
        "signature_defs": _tables("SignatureDef"),
        "external_buffer_groups": _tables("ExternalBufferGroup"),
        "external_buffers": _tables("ExternalBuffer"),
    },
    "OperatorCode": {
        "deprecated_builtin_code": _BYTE,
        "custom_code": _STRING,
        "version": _INT,
        "builtin_code": _INT,
    },
    "SubGraph": {
        "tensors": _tables("Tensor"),
        "inputs": _INTS,
        "outputs": _INTS,
        "operators": _tables("Operator"),
        "name": _STRING,
        "debug_metadata_index": _INT,
    },
    "Tensor": {
        "shape": _INTS,
        "type": _BYTE,
        "buffer": _INT,
        "name": _STRING,
        "quantization": TableField("QuantizationParameters"),
        "is_variable": _BYTE,
        "sparsity": TableField("SparsityParameters"),
        "shape_signature": _INTS,
        "has_rank": _BYTE,
        "variant_tensors": _tables("VariantSubType"),
        "external_buffer": _INT,
    },
    "QuantizationParameters": {
        "min": _SHAREABLE_FLOATS,
        "max": _SHAREABLE_FLOATS,
        "scale": _SHAREABLE_FLOATS,
        "zero_point": VectorField(8, alignment=8, shareable=True),
        "details_type": _BYTE,
        "details": UnionField(
            {1: "CustomQuantization", 2: "BlockwiseQuantization", 3: "MultiAxisQuantization"}
        ),
        "quantized_dimension": _INT,
    },
    "CustomQuantization": {"custom": _ALIGNED_BYTES},
    "BlockwiseQuantization": {"scales": _INT, "zero_points": _INT, "block_size": _INT},
    "MultiAxisQuantization": {"scales": _INT, "zero_points": _INT, "block_size": _INT, "dimensions": _INTS},
    "SparsityParameters": {
        "traversal_order": _INTS,
        "block_map": _INTS,
        "dim_metadata": _tables("DimensionMetadata"),
    },
    "DimensionMetadata": {
        "format": _BYTE,
        "dense_size": _INT,
        "array_segments_type": _BYTE,
        "array_segments": _SPARSE_INDEXES,
        "array_indices_type": _BYTE,
        "array_indices": _SPARSE_INDEXES,
    },
    "Int32Vector": {"values": _INTS},
    "Uint16Vector": {"values": VectorField(2)},
    "Uint8Vector": {"values": _BYTES},
    "VariantSubType": {"shape": _INTS, "type": _BYTE, "has_rank": _BYTE},
    "Operator": {
        "opcode_index": _INT,
        "inputs": _INTS,
        "outputs": _INTS,
        "builtin_options_type": _BYTE,
        "builtin_options": UnionField(_OPTION_KINDS),
        "custom_options": _ALIGNED_BYTES,
        "custom_options_format": _BYTE,
        "mutating_variable_inputs": _BYTES,
        "intermediates": _INTS,
        "large_custom_options_offset": _LONG,
        "large_custom_options_size": _LONG,
        "builtin_options_2_type": _BYTE,
        "builtin_options_2": UnionField({}),
        "debug_metadata_index": _INT,
    },
    "Buffer": {"data": _ALIGNED_BYTES, "offset": _LONG, "size": _LONG},
    "Metadata": {"name": _STRING, "buffer": _INT},
    "SignatureDef": {
        "inputs": _tables("TensorMap"),
        "outputs": _tables("TensorMap"),
        "signature_key": _STRING,
        "deprecated_tag": _STRING,
        "subgraph_index": _INT,
    },
    "TensorMap": {"name": _STRING, "tensor_index": _INT},
    **{
        kind: {str(field): _OPTION_LETTERS[letter] for field, letter in enumerate(_OPTIONS.get(number, ""))}
        for number, kind in _OPTION_KINDS.items()
    },
}
