"""Compressed sections: those flagged SHF_COMPRESSED, with zlib or zstd, and GNU's older ones named .zdebug.

A few kilobytes can inflate to more than the machine's memory. So the declared sizes are checked first, and no
section is inflated beyond what it declares.
"""

import struct
import zlib
from typing import NamedTuple

from footprint import limits
from footprint.binary.elf.abi import SHF_COMPRESSED, Section
from footprint.binary.elf.reader import Elf

_ELFCOMPRESS_ZLIB, _ELFCOMPRESS_ZSTD = 1, 2
# `struct` formats that take the method and the inflated size from the header of a compressed section.
_ELF_HEADER = {32: "II4x", 64: "I4xQ8x"}
_ZDEBUG_HEADER = ">4xQ"  # "ZLIB", then the size


class CompressionError(Exception):
    """A section that cannot be decompressed."""


class _Compression(NamedTuple):
    method: int
    size: int  # once inflated
    header_size: int


def check_decompressed_size(elf: Elf) -> None:
    """Raise `InputError` if the sections declare that they inflate beyond footprint's limit."""
    total = sum(found.size for section in elf.sections if (found := _read_header(elf, section)))
    limits.require(total, limits.DECOMPRESSED_BYTES, where=elf.name, what="bytes of decompressed debug data")


def decompressed_contents(elf: Elf, section: Section) -> bytes:
    """Return a section's content, inflated if it is compressed. Call `check_decompressed_size` first."""
    content = elf.contents(section)
    compression = _read_header(elf, section)
    if compression is None:
        return content
    packed = content[compression.header_size :]
    if compression.method == _ELFCOMPRESS_ZLIB:
        content = _inflate_zlib(packed, compression.size + 1)
    elif compression.method == _ELFCOMPRESS_ZSTD:
        content = _inflate_zstd(packed, compression.size + 1)
    else:
        raise CompressionError(f"{section.name} is compressed by the unknown method {compression.method}")
    if len(content) > compression.size:
        raise elf.damaged(f"{section.name} holds more than the {compression.size:,} bytes that it declares")
    if len(content) < compression.size:
        raise CompressionError(f"{section.name} does not decompress to the size that it declares")
    return content


def _read_header(elf: Elf, section: Section) -> _Compression | None:
    is_zdebug = section.name.startswith(".zdebug")
    if not is_zdebug and not section.flags & SHF_COMPRESSED:
        return None
    header = struct.Struct(_ZDEBUG_HEADER if is_zdebug else elf.byte_order + _ELF_HEADER[elf.bits])
    content = elf.contents(section._replace(size=min(section.size, header.size)))
    if len(content) < header.size:
        return None
    *method, size = header.unpack(content)
    return _Compression(method[0] if method else _ELFCOMPRESS_ZLIB, size, header.size)


def _inflate_zlib(packed: bytes, most: int) -> bytes:
    try:
        return zlib.decompressobj().decompress(packed, most)
    except zlib.error as error:
        raise CompressionError(f"zlib: {error}") from None


def _inflate_zstd(packed: bytes, most: int) -> bytes:
    import zstandard

    # lld and mold compress a large section in parallel, as several frames.
    try:
        with zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True) as reader:
            return reader.read(most)
    except zstandard.ZstdError as error:
        raise CompressionError(str(error)) from None
