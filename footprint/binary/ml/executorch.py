"""Recognising an ExecuTorch program, the content of a .pte file. footprint names one, but does not look inside.

Like a TFLite model it is a flatbuffer. Its identifier is ET and two digits, and its second field lists its methods.
"""

import re
import struct
from collections.abc import Iterator

from footprint.binary.ml.signature import HEADER_SIZE, IDENTIFIER_OFFSET, VTABLE_HEADER_SIZE

_IDENTIFIER = re.compile(rb"ET\d\d")
_METHODS_IN_VTABLE = VTABLE_HEADER_SIZE + 2
_WORD = 4


def has_program_identifier(data: bytes) -> bool:
    """Return whether these bytes start like a .pte file."""
    is_text = b"\0" not in data[:IDENTIFIER_OFFSET]
    return not is_text and _IDENTIFIER.match(data, IDENTIFIER_OFFSET) is not None


def find_programs(content: bytes) -> Iterator[int]:
    """Yield the offset of each program in a section's content."""
    for found in _IDENTIFIER.finditer(content, IDENTIFIER_OFFSET):
        start = found.start() - IDENTIFIER_OFFSET
        if _starts_program(memoryview(content)[start:]):
            yield start


def _starts_program(data: memoryview) -> bool:
    """Return whether a root table with a list of methods is in place, as it is not for a chance ET12."""
    try:
        (root,) = struct.unpack_from("<I", data)
        (vtable_distance,) = struct.unpack_from("<i", data, root)
        vtable = root - vtable_distance
        if root < HEADER_SIZE or root % _WORD or vtable < HEADER_SIZE:
            return False
        vtable_size, table_size, _, field = struct.unpack_from("<4H", data, vtable)
        if vtable_size <= _METHODS_IN_VTABLE or not _WORD <= field < table_size:
            return False
        (distance,) = struct.unpack_from("<I", data, root + field)
        methods = root + field + distance
        (count,) = struct.unpack_from("<I", data, methods)
    except struct.error:
        return False
    return bool(distance and methods % _WORD == 0 and 0 < count * _WORD <= len(data) - methods)
