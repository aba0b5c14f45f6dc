"""Checking how large compressed debug data would become, before pyelftools inflates it.

A few kilobytes can inflate to more than the machine's memory. `DebugInfo` runs this check first. It knows both
formats: sections flagged SHF_COMPRESSED, and GNU's older sections named .zdebug.
"""

import struct
import zlib

from footprint import limits
from footprint.binary.elf import SHF_COMPRESSED, Elf, Section

# `struct` formats that take the inflated size from the header of a compressed section.
_ELF_HEADER = {32: "4xI4x", 64: "8xQ8x"}
_ZDEBUG_HEADER = ">4xQ"  # "ZLIB", then the size
_CHUNK_BYTES = 4096  # inflates to 4 MiB at most


def check_decompressed_size(elf: Elf) -> None:
    """Raise `InputError` if the debug data would inflate beyond footprint's limit, or beyond what it declares."""
    total = 0
    for section in elf.sections:
        if not section.has_contents:
            if section.name.startswith((".debug", ".zdebug", ".eh_frame")):
                total += section.size  # pyelftools fills these with zeros
            continue
        is_zdebug = section.name.startswith(".zdebug")
        if not is_zdebug and not section.flags & SHF_COMPRESSED:
            continue
        header = _ZDEBUG_HEADER if is_zdebug else elf.byte_order + _ELF_HEADER[elf.bits]
        header_size = struct.calcsize(header)
        if section.size < header_size:
            continue
        (declared,) = struct.unpack_from(header, elf.data, section.offset)
        total += declared
        _check_limit(total, elf)
        # pyelftools stops at the declared size, except in these two cases.
        if (is_zdebug or not declared) and _inflates_beyond(declared, elf, section, start=header_size):
            raise elf.damaged(f"{section.name} holds more than the {declared:,} bytes that it declares")
    _check_limit(total, elf)


def _check_limit(total: int, elf: Elf) -> None:
    limits.require(total, limits.DECOMPRESSED_BYTES, where=elf.name, what="bytes of decompressed debug data")


def _inflates_beyond(size: int, elf: Elf, section: Section, *, start: int) -> bool:
    """Inflate a section a chunk at a time, keeping none of it, and return whether it exceeds `size` bytes."""
    inflater, content = zlib.decompressobj(), elf.contents(section)
    inflated = 0
    for position in range(start, len(content), _CHUNK_BYTES):
        inflated += len(inflater.decompress(content[position : position + _CHUNK_BYTES]))
        if inflated > size:
            return True
    return False
