"""Recognising the start of a TFLite model, and the error and the limit that apply to reading one.

`find_models` searches every binary that is measured, and most hold no model. So this module does without the
flatbuffers library, which is slow to import. `flatbuffer` and `model_reader` are imported once a model is found.
"""

import struct

from footprint import limits

# A flatbuffer starts with the offset of its root table, and then its file identifier.
IDENTIFIER = b"TFL3"
IDENTIFIER_OFFSET = 4
HEADER_SIZE = IDENTIFIER_OFFSET + len(IDENTIFIER)

# A vtable starts with its own size and its table's. The offset of each field follows.
VTABLE_HEADER_SIZE = 4
_TABLE_ALIGNMENT = 4
_MIN_TABLE_SIZE = 4
_SCHEMA_VERSION = 3

# The entries of metadata that TFLM reads as it runs: a memory plan, and the tables of compressed weights.
COMPRESSION_METADATA = "COMPRESSION_METADATA"
NEEDED_METADATA = ("OfflineMemoryAllocation", COMPRESSION_METADATA)

OUT_OF_BOUNDS = "an offset points outside it"


class DamagedModel(Exception):
    """A model cannot be read. The message says what is wrong with it."""


class TableLimit:
    """How many flatbuffer tables may still be read from one file.

    Many offsets can lead to the same table, so a small damaged file could otherwise take any time to read.
    """

    def __init__(self, file_size: int) -> None:
        self._remaining = min(file_size // _MIN_TABLE_SIZE, limits.MODEL_TABLES)

    def count_one(self) -> None:
        """Count a table that is being read. Raises `DamagedModel` if it is one too many."""
        self.require(1)
        self._remaining -= 1

    def require(self, count: int) -> None:
        """Raise `DamagedModel` now if this many more tables would be too many, rather than after reading them."""
        if count > self._remaining:
            raise DamagedModel(f"it has more tables than fit in it, or over {limits.MODEL_TABLES:,}")


def has_identifier(data: bytes) -> bool:
    """Return whether these bytes start like a .tflite file."""
    return data.startswith(IDENTIFIER, IDENTIFIER_OFFSET)


def starts_model(data: memoryview) -> bool:
    """Return whether a root table with the schema's version is in place, as it is not for a chance TFL3."""
    try:
        (root,) = struct.unpack_from("<I", data)
        (vtable_distance,) = struct.unpack_from("<i", data, root)
        vtable = root - vtable_distance
        if root < HEADER_SIZE or root % _TABLE_ALIGNMENT or vtable < HEADER_SIZE:
            return False
        # The version is the model's first field.
        (version_offset,) = struct.unpack_from("<H", data, vtable + VTABLE_HEADER_SIZE)
        if not version_offset:
            return False
        (version,) = struct.unpack_from("<I", data, root + version_offset)
    except struct.error:
        return False
    return bool(version == _SCHEMA_VERSION)
