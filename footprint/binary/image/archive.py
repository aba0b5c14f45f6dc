"""Reading the members of an `ar` archive (a static library) in the GNU, BSD or thin format.

An archive is a magic string followed by entries, each a 60-byte text header and its content. Besides the members
there may be a symbol index and a table of long names. A thin archive holds only the paths of its members.
opening.py makes an image of each member.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from footprint.binary.elf import Bytes
from footprint.errors import InputError

MAGIC = b"!<arch>\n"
THIN_MAGIC = b"!<thin>\n"

_HEADER_BYTES = 60
_NAME_FIELD, _SIZE_FIELD, _END_FIELD = slice(0, 16), slice(48, 58), slice(58, 60)
_HEADER_END = b"`\n"

_LONG_NAME_TABLES = (b"//", b"ARFILENAMES/")
_INDEX_NAME = re.compile(rb"/|/SYM64/|/<ECSYMBOLS>/|__\.SYMDEF(?:_64)?(?: SORTED|/)?|__\.LIBDEP/?")
# BSD writes a long name as #1/LENGTH, and puts the name itself before the content.
_BSD_LONG_NAME = re.compile(rb"#1/(?P<length>\d+)")
# GNU writes it as /OFFSET into the table of long names.
_GNU_LONG_NAME = re.compile(rb"/(?P<offset>\d+)(?::(?P<nested_offset>\d+))?")
_LONGEST_NAME = 4096


class _MemberEntry(NamedTuple):
    name: str
    header_offset: int
    start: int  # of its content
    end: int
    nested_offset: (
        int | None
    )  # if a thin archive names another archive: the member's header_offset in that one


def read_members(data: Bytes, path: Path, read_file: Callable[[Path], Bytes]) -> Iterator[tuple[str, Bytes]]:
    """Yield each member's name and content. `read_file` fetches the files that a thin archive names."""

    @cache
    def read_nested(archive: Path) -> tuple[Bytes, dict[int, _MemberEntry]]:
        content = read_file(archive)
        return content, {entry.header_offset: entry for entry in _read_entries(content, archive)}

    is_thin = _is_thin(data)
    for entry in _read_entries(data, path):
        if not is_thin:
            yield entry.name, data[entry.start : entry.end]
        elif entry.nested_offset is None:
            yield entry.name, read_file(path.parent / entry.name)
        else:
            content, entries = read_nested(path.parent / entry.name)
            member = entries.get(entry.nested_offset)
            if member is None:
                raise InputError(f"{path}: {entry.name} has changed since it was added; run ar again")
            yield member.name, content[member.start : member.end]


def _is_thin(data: Bytes) -> bool:
    return data[: len(THIN_MAGIC)] == THIN_MAGIC


def _read_entries(data: Bytes, path: Path) -> Iterator[_MemberEntry]:
    """Yield the entries that are members, with their long names resolved."""
    is_thin = _is_thin(data)
    long_names = b""
    position = len(MAGIC)
    while position < len(data):
        name, size = _read_header(data, position, path)
        start = position + _HEADER_BYTES
        if is_thin and name not in _LONG_NAME_TABLES and not _INDEX_NAME.fullmatch(name):
            size = 0  # the content is in another file
        end = start + size
        if end > len(data):
            raise InputError(
                f"{path}: is cut short or damaged: a member ends at byte {end:,} of {len(data):,}"
            )

        nested_offset = None
        if bsd_name := _BSD_LONG_NAME.fullmatch(name):
            name_end = min(start + int(bsd_name["length"]), end)
            name = data[start:name_end].rstrip(b"\0")
            start = name_end
        elif gnu_name := _GNU_LONG_NAME.match(name):
            name = _look_up_long_name(long_names, int(gnu_name["offset"]))
            if gnu_name["nested_offset"]:
                nested_offset = int(gnu_name["nested_offset"])

        if name in _LONG_NAME_TABLES:
            long_names = data[start:end]
        elif not _INDEX_NAME.fullmatch(name):
            member = name.removesuffix(b"/").decode("utf-8", "replace").replace("\0", "")
            yield _MemberEntry(
                member, header_offset=position, start=start, end=end, nested_offset=nested_offset
            )
        position = end + end % 2  # headers start at even offsets


def _read_header(data: Bytes, position: int, path: Path) -> tuple[bytes, int]:
    """Return the name and the size in an entry's header."""
    header = data[position : position + _HEADER_BYTES]
    size = header[_SIZE_FIELD].strip()
    if header[_END_FIELD] != _HEADER_END or not size.isdigit():
        raise InputError(f"{path}: is cut short or damaged: no archive member starts at byte {position:,}")
    return header[_NAME_FIELD].rstrip(), int(size)


def _look_up_long_name(table: bytes, offset: int) -> bytes:
    name, _, _ = table[offset : offset + _LONGEST_NAME].partition(b"\n")
    # Archivers on Windows end a name with NUL, and separate folders with a backslash.
    name, _, _ = name.partition(b"\0")
    return name.replace(b"\\", b"/")
