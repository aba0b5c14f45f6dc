"""Taking out of a model what TFLM never reads, as of its commit 90b983c2b.

Graphs, tensors, operators and buffers keep their numbers, because the memory plan and the compression tables refer
to them.
"""

from collections.abc import Collection

from footprint.binary.ml.signature import COMPRESSION_METADATA, NEEDED_METADATA
from footprint.binary.ml.strip.unpack import ModelTable, NumberVector, UnpackedModel

# TFLM spreads one zero point over all channels since this commit. Before, it read past the vector's end.
ONE_ZERO_POINT_SINCE = "f86f9faca, December 2021"

_UNREAD_FIELDS = {
    "Model": ("description", "metadata_buffer", "signature_defs"),
    "SubGraph": ("name", "debug_metadata_index"),
    "Tensor": ("name", "shape_signature"),
    "QuantizationParameters": ("min", "max"),
    "Operator": ("debug_metadata_index",),
}
_SCALE_SIZE, _ZERO_POINT_SIZE = 4, 8


def metadata_names(model: UnpackedModel) -> list[str]:
    """Return the name of each entry of a model's metadata."""
    return [entry.text("name") for entry in model.root.tables("metadata")]


def remove_unread(model: UnpackedModel, keep_metadata: Collection[str] = ()) -> None:
    """Change a model's tables to what TFLM reads, and the metadata with these names."""
    root = model.root
    graphs, operators = root.tables("subgraphs"), model.in_graphs("operators")
    for table in (root, *graphs, *operators, *model.in_graphs("tensors"), *_quantizations(model)):
        for name in _UNREAD_FIELDS[table.kind]:
            table.fields.pop(name, None)

    entries = root.tables("metadata")
    kept = [entry for entry in entries if entry.text("name") in (*NEEDED_METADATA, *keep_metadata)]
    root.fields.pop("metadata", None)
    if kept:
        root.fields["metadata"] = kept

    buffers = root.tables("buffers")
    needed = {user.number("buffer") for user in (*model.in_graphs("tensors"), *kept)}
    if COMPRESSION_METADATA in metadata_names(model):  # its tables of values are buffers that no tensor has
        needed |= set(range(len(buffers))) - {entry.number("buffer") for entry in entries}
    if buffers:
        root.fields["buffers"] = [
            buffer if number in needed else ModelTable("Buffer")
            for number, buffer in enumerate(buffers[: max(needed, default=0) + 1])
        ]


def use_one_zero_point(model: UnpackedModel) -> bool:
    """Put one zero in place of each vector with a zero for every channel. Return whether there was any."""
    changed = False
    for quantization in _quantizations(model):
        channels = len(quantization.content("scale")) // _SCALE_SIZE
        if channels > 1 and quantization.content("zero_point") == bytes(channels * _ZERO_POINT_SIZE):
            quantization.fields["zero_point"] = NumberVector(bytes(_ZERO_POINT_SIZE))
            changed = True
    return changed


def _quantizations(model: UnpackedModel) -> list[ModelTable]:
    """Each once, though tensors may share one."""
    tensors = model.in_graphs("tensors")
    return list(dict.fromkeys(table for tensor in tensors for table in tensor.tables("quantization")))
