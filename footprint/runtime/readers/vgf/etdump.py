"""Delegate metadata in an ExecuTorch ETDump.

The flatbuffers runtime for Python checks no offset, so the few reads that this takes are done here.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from footprint.errors import InputError

_IDENTIFIER = b"ED00"
# Field slots of etdump_schema_flatcc.fbs.
_RUN_DATA = 1
_RUN_NAME, _EVENTS = 0, 3
_PROFILE_EVENT = 0
_DELEGATE_NAME, _DELEGATE_METADATA = 4, 5


@dataclass(frozen=True)
class DelegateMetadata:
    event: int
    name: str
    content: bytes


@dataclass(frozen=True)
class Run:
    name: str
    event_count: int
    profile_event_count: int
    metadata: tuple[DelegateMetadata, ...]


def is_etdump(content: bytes) -> bool:
    """The identifier follows the root offset, which usually follows a size. Text has no NUL before it."""
    return _IDENTIFIER in (content[8:12], content[4:8]) and b"\0" in content[:8]


def read_etdump(content: bytes, source: str) -> tuple[Run, ...]:
    buffer = _Buffer(content, source)
    start = 4 if content[8:12] == _IDENTIFIER else 0
    if start and (size := buffer.integer("<I", 0) + 4) > len(content):
        raise buffer.damaged(f"it should have {size:,} bytes and has {len(content):,}")
    return tuple(_run(buffer, run) for run in buffer.tables(buffer.follow(start), _RUN_DATA))


class _Buffer:
    def __init__(self, content: bytes, source: str) -> None:
        self._content, self._source = content, source
        # Offsets can name one vector many times over, and so make a small file take hours.
        self._unread = 2 * len(content)

    def damaged(self, problem: str) -> InputError:
        return InputError(f"{self._source}: a damaged ETDump: {problem}; copy it from the device again")

    def integer(self, form: str, position: int) -> int:
        if not 0 <= position <= len(self._content) - struct.calcsize(form):
            raise self.damaged(f"offset {position:,} is outside the file")
        return int(struct.unpack_from(form, self._content, position)[0])

    def follow(self, position: int) -> int:
        return position + self.integer("<I", position)

    def child(self, table: int, slot: int) -> int | None:
        vtable, entry = table - self.integer("<i", table), 4 + 2 * slot
        offset = self.integer("<H", vtable + entry) if entry + 2 <= self.integer("<H", vtable) else 0
        return self.follow(table + offset) if offset else None

    def tables(self, table: int, slot: int) -> Iterator[int]:
        return map(self.follow, self._vector(table, slot, 4))

    def data(self, table: int, slot: int) -> bytes:
        span = self._vector(table, slot, 1)
        return self._content[span.start : span.stop]

    def text(self, table: int, slot: int) -> str:
        return self.data(table, slot).decode(errors="replace")

    def _vector(self, table: int, slot: int, width: int) -> range:
        if (vector := self.child(table, slot)) is None:
            return range(0)
        count = self.integer("<I", vector)
        if vector + 4 + count * width > len(self._content):
            raise self.damaged(f"the {count:,} items at offset {vector:,} run past the end of the file")
        self._unread -= count * width
        if self._unread < 0:
            raise self.damaged("its offsets name the same data over and over")
        return range(vector + 4, vector + 4 + count * width, width)


def _run(buffer: _Buffer, run: int) -> Run:
    profiles = [buffer.child(event, _PROFILE_EVENT) for event in buffer.tables(run, _EVENTS)]
    metadata = tuple(
        DelegateMetadata(number, buffer.text(profile, _DELEGATE_NAME), content)
        for number, profile in enumerate(profiles, 1)
        if profile is not None and (content := buffer.data(profile, _DELEGATE_METADATA))
    )
    return Run(buffer.text(run, _RUN_NAME), len(profiles), len(profiles) - profiles.count(None), metadata)
