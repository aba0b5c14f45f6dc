"""Reads the delegate metadata in an ETDump, ExecuTorch's profile file.

`readers.detect` calls this, and passes the runs to `records`, which looks for VGF records in the metadata. An ETDump
is a FlatBuffer. The FlatBuffers runtime for Python checks no offset, so the few reads that are needed are done here.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from footprint.errors import InputError

_IDENTIFIER = b"ED00"
_OFFSET_BYTES = 4  # also the width of the size prefix and of a vector's length
_VTABLE_HEADER_BYTES = 4
_VTABLE_ENTRY_BYTES = 2
_UINT16, _UINT32, _INT32 = "<H", "<I", "<i"

# Field slots of etdump_schema_flatcc.fbs, each named after its table.
_ETDUMP_RUN_DATA = 1
_RUN_NAME = 0
_RUN_EVENTS = 3
_EVENT_PROFILE_EVENT = 0
_PROFILE_DELEGATE_NAME = 4
_PROFILE_DELEGATE_METADATA = 5


@dataclass(frozen=True)
class DelegateMetadata:
    """The bytes that a backend attached to one profiling event."""

    event_number: int  # within its run, from 1
    event_name: str
    content: bytes


@dataclass(frozen=True)
class EtdumpRun:
    """One block of events in an ETDump, such as one execution of the model."""

    name: str
    event_count: int
    profile_event_count: int
    metadata: tuple[DelegateMetadata, ...]


def is_etdump(content: bytes) -> bool:
    """Return whether the content has an ETDump's file identifier.

    It follows the root offset, which usually follows a size prefix. Those numbers contain a NUL byte, which rules
    out a text that happens to have the same four letters there.
    """
    return _IDENTIFIER in (content[8:12], content[4:8]) and b"\0" in content[:8]


def read_etdump(content: bytes, source: str) -> tuple[EtdumpRun, ...]:
    """Return the runs in an ETDump, with or without its size prefix. Raises `InputError` if it is damaged."""
    buffer = _EtdumpBuffer(content, source)
    root_offset_position = 0
    has_size_prefix = content[8:12] == _IDENTIFIER
    if has_size_prefix:
        size = _OFFSET_BYTES + buffer.integer(_UINT32, 0)
        if size > len(content):
            raise buffer.error(f"it should have {size:,} bytes and has {len(content):,}")
        root_offset_position = _OFFSET_BYTES
    root = buffer.follow(root_offset_position)
    return tuple(_read_run(buffer, run) for run in buffer.tables(root, _ETDUMP_RUN_DATA))


class _EtdumpBuffer:
    """Bounds-checked reads from a FlatBuffer. A table is given by its position, and a field by its slot number."""

    def __init__(self, content: bytes, source: str) -> None:
        self._content = content
        self._source = source
        # Offsets can point to one vector many times over, and so make a small file take hours.
        self._bytes_left_to_read = 2 * len(content)

    def error(self, problem: str) -> InputError:
        """Return the error to raise for a damaged file."""
        return InputError(f"{self._source}: a damaged ETDump: {problem}; copy it from the device again")

    def integer(self, struct_format: str, position: int) -> int:
        """Return the integer at this position."""
        if not 0 <= position <= len(self._content) - struct.calcsize(struct_format):
            raise self.error(f"offset {position:,} is outside the file")
        (value,) = struct.unpack_from(struct_format, self._content, position)
        return int(value)

    def follow(self, position: int) -> int:
        """Return the position that the offset stored at this position points to."""
        return position + self.integer(_UINT32, position)

    def child(self, table: int, slot: int) -> int | None:
        """Return the position of the table or vector in this field, or None if the field is absent."""
        vtable = table - self.integer(_INT32, table)
        vtable_size = self.integer(_UINT16, vtable)
        entry = _VTABLE_HEADER_BYTES + _VTABLE_ENTRY_BYTES * slot
        if entry + _VTABLE_ENTRY_BYTES > vtable_size:
            return None
        field_offset = self.integer(_UINT16, vtable + entry)
        if not field_offset:
            return None
        return self.follow(table + field_offset)

    def tables(self, table: int, slot: int) -> Iterator[int]:
        """Return the position of each table in a field that is a vector of tables."""
        return map(self.follow, self._item_positions(table, slot, _OFFSET_BYTES))

    def data(self, table: int, slot: int) -> bytes:
        """Return a field that is a vector of bytes. An absent one is empty."""
        positions = self._item_positions(table, slot, item_bytes=1)
        return self._content[positions.start : positions.stop]

    def text(self, table: int, slot: int) -> str:
        """Return a string field. An absent one is empty."""
        return self.data(table, slot).decode(errors="replace")

    def _item_positions(self, table: int, slot: int, item_bytes: int) -> range:
        vector = self.child(table, slot)
        if vector is None:
            return range(0)
        count = self.integer(_UINT32, vector)
        start = vector + _OFFSET_BYTES
        size = count * item_bytes
        if start + size > len(self._content):
            raise self.error(f"the {count:,} items at offset {vector:,} run past the end of the file")
        self._bytes_left_to_read -= size
        if self._bytes_left_to_read < 0:
            raise self.error("its offsets name the same data over and over")
        return range(start, start + size, item_bytes)


def _read_run(buffer: _EtdumpBuffer, run: int) -> EtdumpRun:
    # One for each event; None where it is another kind of event, such as an allocation.
    profile_events = [buffer.child(event, _EVENT_PROFILE_EVENT) for event in buffer.tables(run, _RUN_EVENTS)]
    metadata = []
    for number, event in enumerate(profile_events, 1):
        if event is None:
            continue
        content = buffer.data(event, _PROFILE_DELEGATE_METADATA)
        if content:
            metadata.append(DelegateMetadata(number, buffer.text(event, _PROFILE_DELEGATE_NAME), content))
    return EtdumpRun(
        name=buffer.text(run, _RUN_NAME),
        event_count=len(profile_events),
        profile_event_count=len(profile_events) - profile_events.count(None),
        metadata=tuple(metadata),
    )
