"""Finding the separate file that holds a binary's symbols and DWARF, and checking that it is of the same build.

| the binary has   | files that are tried, in order                                                        |
|------------------|---------------------------------------------------------------------------------------|
| --debug-file     | that file only; if it is a folder, the two searches below, with it as the first root  |
| a build id       | ROOT/.build-id/ab/cdef.debug, where ROOT is the binary's folder, then /usr/lib/debug  |
| .gnu_debuglink   | NAME and .debug/NAME beside the binary, then the binary's own folder under each root  |

The search starts only when symbols or DWARF are asked for, which a plain `footprint size` does not do.
"""

import os
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from footprint.binary.elf.abi import SHF_ALLOC, SHT_NOTE, Section
from footprint.binary.elf.mapping import open_elf
from footprint.binary.elf.reader import Elf
from footprint.errors import InputError
from footprint.progress import logger

_SYSTEM_ROOT = Path("/usr/lib/debug")
_NT_GNU_BUILD_ID = 3
_NOTE_HEADER = "III"  # the sizes of the owner's name and of the content, then the type
_NOTE_BYTES_READ = 65536


class _DebugLink(NamedTuple):
    """What .gnu_debuglink says of the debug file."""

    name: str
    crc: int


def attach_debug_file(elf: Elf, path: Path, given: Path | None) -> None:
    """Tell the ELF file at `path` where its debug file is, so that `Elf.debug_file` can return it.

    `given` is --debug-file. It is checked at once, and it is an error if it belongs to another build.
    """
    elf.path = path
    if given is None:
        elf.find_debug_file = lambda binary: _search_by_default(binary, path)
        return
    debug = _search_given_folder(elf, path, given) if given.is_dir() else _open_given_file(elf, given)
    elf.find_debug_file = lambda _: debug


def read_build_id(elf: Elf) -> bytes | None:
    """Return the GNU build id. A linker script may have put its note in a section of any name."""
    header = struct.Struct(elf.byte_order + _NOTE_HEADER)
    for section in elf.sections:
        if section.type != SHT_NOTE:
            continue
        notes = elf.contents(section._replace(size=min(section.size, _NOTE_BYTES_READ)))
        position = 0
        while position + header.size <= len(notes):
            owner_size, size, kind = header.unpack_from(notes, position)
            owner_start = position + header.size
            start = _align_to_word(owner_start + owner_size)
            if kind == _NT_GNU_BUILD_ID and notes[owner_start:start] == b"GNU\0":
                return notes[start : start + size] or None
            position = _align_to_word(start + size)
    return None


def _open_given_file(elf: Elf, given: Path) -> Elf:
    debug = open_elf(given)
    if difference := _find_difference(elf, debug):
        raise InputError(f"{given}: this debug file does not belong to {elf.name} ({difference})")
    if not debug.has_dwarf and debug.is_stripped:
        raise InputError(f"{given}: holds neither symbols nor debug data")
    if not (_both_have_build_ids(elf, debug) or _read_debug_link(elf) or _has_program_bytes(debug)):
        logger.warning(
            "%s: its sections have the sizes of those in %s, but nothing proves that both are of one build; "
            "link with --build-id, or add a .gnu_debuglink",
            given,
            elf.name,
        )
    return debug


def _search_given_folder(elf: Elf, path: Path, folder: Path) -> Elf:
    debug, rejections = _search(elf, _candidates(elf, path, given=folder))
    if debug:
        return debug
    if rejections:
        raise InputError(rejections[0])
    raise InputError(
        f"{folder}: has no debug file for {elf.name}, by build id or by .gnu_debuglink; name the file itself"
    )


def _search_by_default(elf: Elf, path: Path) -> Elf | None:
    if elf.has_dwarf and elf.own_symbol_count:
        return None
    debug, rejections = _search(elf, _candidates(elf, path, given=None))
    if debug:
        return debug
    for rejection in rejections:
        logger.warning("%s, so it is not used", rejection)
    if not rejections and (link := _read_debug_link(elf)):
        logger.warning("%s: its debug file %s was not found; pass it with --debug-file", elf.name, link.name)
    return None


def _search(elf: Elf, candidates: Iterator[Path]) -> tuple[Elf | None, Sequence[str]]:
    """Return the first candidate that belongs to the binary, and why each one before it was rejected."""
    rejections = []
    for candidate in dict.fromkeys(candidates):
        # The link may give the binary's own name, for a file of that name in .debug/.
        if not os.path.isfile(candidate) or (elf.path and os.path.samefile(candidate, elf.path)):
            continue
        try:
            debug = open_elf(candidate)
            difference = _find_difference(elf, debug)
        except InputError as error:
            rejections.append(str(error))
            continue
        if difference is None:
            return debug, rejections
        rejections.append(f"{candidate}: this debug file does not belong to {elf.name} ({difference})")
    return None, rejections


def _candidates(elf: Elf, path: Path, *, given: Path | None) -> Iterator[Path]:
    real_folder = path.resolve().parent
    folders = [given] if given else [path.parent]
    if not given and path.is_symlink():
        folders.append(real_folder)
    if build_id := read_build_id(elf):
        digits = build_id.hex()
        for root in folders if given else [*folders, _SYSTEM_ROOT]:
            yield root / ".build-id" / digits[:2] / f"{digits[2:]}.debug"
    if link := _read_debug_link(elf):
        for folder in folders:
            yield folder / link.name
            yield folder / ".debug" / link.name
        yield (given or _SYSTEM_ROOT).joinpath(*real_folder.parts[1:], link.name)


def _read_debug_link(elf: Elf) -> _DebugLink | None:
    """The section holds a file name, a NUL, padding to a multiple of four bytes, and the CRC."""
    section = elf.section(".gnu_debuglink")
    if section is None:
        return None
    content = elf.contents(section)
    name, _, _ = content.partition(b"\0")
    crc_at = _align_to_word(len(name) + 1)
    if not name or crc_at + 4 > len(content):
        return None
    (crc,) = struct.unpack_from(elf.byte_order + "I", content, crc_at)
    _, _, file_name = name.decode("utf-8", "replace").replace("\\", "/").rpartition("/")
    return _DebugLink(file_name, crc)


def _find_difference(elf: Elf, debug: Elf) -> str | None:
    """Return what shows that a debug file is of another build, or None.

    The best evidence that both files have decides: the build id, the link's CRC, the program's own bytes (in an
    unstripped copy, which no CRC names), and last the addresses and sizes of the sections.
    """
    if (elf.machine, elf.bits, elf.byte_order) != (debug.machine, debug.bits, debug.byte_order):
        return "it is for another processor"
    if _both_have_build_ids(elf, debug):
        return None if read_build_id(elf) == read_build_id(debug) else "its build id differs"
    if link := _read_debug_link(elf):
        if zlib.crc32(debug.data) == link.crc:
            return None
        if not _has_program_bytes(debug):
            return "its CRC is not the one in .gnu_debuglink"

    in_debug_file = {(each.name, each.address, each.size): each for each in _allocated_sections(debug)}
    for section in _allocated_sections(elf):
        other = in_debug_file.get((section.name, section.address, section.size))
        if other is None:
            return f"section {section.name} has another address or size"
        if section.has_contents and other.has_contents and elf.contents(section) != debug.contents(other):
            return f"section {section.name} has other content"
    return None


def _both_have_build_ids(elf: Elf, debug: Elf) -> bool:
    return bool(read_build_id(elf) and read_build_id(debug))


def _has_program_bytes(debug: Elf) -> bool:
    """`objcopy --only-keep-debug` drops the content of every allocated section but the notes."""
    return any(each.has_contents and each.type != SHT_NOTE for each in _allocated_sections(debug))


def _allocated_sections(elf: Elf) -> list[Section]:
    return [section for section in elf.sections if section.flags & SHF_ALLOC and section.size]


def _align_to_word(offset: int) -> int:
    return (offset + 3) & ~3
