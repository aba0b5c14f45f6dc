"""How a model begins. This much is told without the flatbuffer library, which is slow to import."""

import struct

from footprint import limits

IDENTIFIER = b"TFL3"
IDENTIFIER_OFFSET = 4
_SCHEMA_VERSION = 3
_SMALLEST_TABLE = 4


class DamagedModel(Exception):
    """The message says what is wrong with it."""


class TableAllowance:
    """The tables that one file may ask to have read. Offsets that share a target could ask for any number."""

    def __init__(self, size: int) -> None:
        self._left = min(size // _SMALLEST_TABLE, limits.MODEL_TABLES)

    def spend(self) -> None:
        self.expect(1)
        self._left -= 1

    def expect(self, count: int) -> None:
        """Refuse before the reading of so many, which is slow."""
        if count > self._left:
            raise DamagedModel(f"it has more tables than fit in it, or over {limits.MODEL_TABLES:,}")


def starts_model(data: memoryview) -> bool:
    """Whether the root table is in place and gives the schema's version, as a chance TFL3 does not."""
    try:
        (root,) = struct.unpack_from("<I", data)
        vtable = root - struct.unpack_from("<i", data, root)[0]
        if root < 8 or root % 4 or vtable < 8:
            return False
        (version_field,) = struct.unpack_from("<H", data, vtable + 4)
        return bool(
            version_field and struct.unpack_from("<I", data, root + version_field)[0] == _SCHEMA_VERSION
        )
    except struct.error:
        return False
