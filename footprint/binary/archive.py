"""Members of an ar archive: GNU, BSD or thin."""

from collections.abc import Callable, Iterator
from pathlib import Path

from footprint.binary.elf import Bytes
from footprint.errors import InputError

MAGIC, THIN_MAGIC = b"!<arch>\n", b"!<thin>\n"
_HEADER_BYTES = 60
_INDEXES = (b"/", b"/SYM64/", b"__.SYMDEF", b"__.SYMDEF SORTED", b"__.SYMDEF_64", b"__.LIBDEP/")


def members(data: Bytes, path: Path, read: Callable[[Path], Bytes]) -> Iterator[tuple[str, Bytes]]:
    """Each member's name and content. A thin archive only names its members, so `read` fetches them."""
    thin = data[:8] == THIN_MAGIC
    long_names = b""
    position = len(MAGIC)
    while position < len(data):
        header = data[position : position + _HEADER_BYTES]
        name, digits = header[:16].rstrip(), header[48:58].strip()
        if header[58:] != b"`\n" or not digits.isdigit():
            raise InputError(
                f"{path}: is cut short or damaged: no archive member starts at byte {position:,}"
            )
        start = position + _HEADER_BYTES
        elsewhere = thin and name != b"//" and name not in _INDEXES
        end = start if elsewhere else start + int(digits)
        if end > len(data):
            raise InputError(
                f"{path}: is cut short or damaged: a member ends at byte {end:,} of {len(data):,}"
            )
        position = end + end % 2
        if name.startswith(b"#1/") and name[3:].isdigit():
            name_end = min(start + int(name[3:]), end)
            name, start = data[start:name_end].rstrip(b"\0"), name_end
        elif name[:1] == b"/" and name[1:].isdigit():
            name = long_names[int(name[1:]) : int(name[1:]) + 4096].partition(b"\n")[0]
        if name == b"//":
            long_names = data[start:end]
        elif name not in _INDEXES:
            member = name.removesuffix(b"/").decode("utf-8", "replace").replace("\0", "")
            yield member, read(path.parent / member) if elsewhere else data[start:end]
