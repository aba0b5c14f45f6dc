"""Compressed debug data, checked before pyelftools inflates it."""

import struct
import zlib

from footprint import limits
from footprint.binary.elf import SHF_COMPRESSED, Elf, Section

_GNU_HEADER = ">4xQ"  # of .zdebug sections: "ZLIB", then the size
_CHUNK = 4096  # inflates to 4 MiB at most


def check_decompressed_size(elf: Elf) -> None:
    header = elf.byte_order + ("4xI4x" if elf.bits == 32 else "8xQ8x")
    total = 0
    for section in elf.sections:
        is_gnu = section.name.startswith(".zdebug")
        layout = _GNU_HEADER if is_gnu else header
        if not section.has_contents:
            # pyelftools fills these with zeros.
            total += section.size * section.name.startswith((".debug", ".zdebug", ".eh_frame"))
        elif (is_gnu or section.flags & SHF_COMPRESSED) and section.size >= struct.calcsize(layout):
            (declared,) = struct.unpack_from(layout, elf.data, section.offset)
            total += declared
            _require(total, elf)
            # pyelftools stops at the declared size, except in these two cases.
            if (is_gnu or not declared) and _inflates_beyond(elf, section, struct.calcsize(layout), declared):
                raise elf.damaged(f"{section.name} holds more than the {declared:,} bytes that it declares")
    _require(total, elf)


def _require(total: int, elf: Elf) -> None:
    limits.require(total, limits.DECOMPRESSED_BYTES, elf.name, "bytes of decompressed debug data")


def _inflates_beyond(elf: Elf, section: Section, start: int, room: int) -> bool:
    inflater, content = zlib.decompressobj(), elf.contents(section)
    for position in range(start, len(content), _CHUNK):
        room -= len(inflater.decompress(content[position : position + _CHUNK]))
        if room < 0:
            return True
    return False
