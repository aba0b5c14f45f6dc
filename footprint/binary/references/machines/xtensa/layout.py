"""Which bytes of an executable section are Xtensa code, and which are literals, padding or constants.

Xtensa has no mapping symbols. The assembler's property tables, .xt.prop, say the same, but --gc-sections drops them
unless the script keeps them. Without them the symbols decide, since compilers put literal pools outside functions.
"""

import re
import struct
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from footprint.binary import elf as abi
from footprint.binary.attribution import Piece
from footprint.binary.elf import Elf

_PROPERTY_SECTIONS = (".xt.prop", ".gnu.linkonce.prop.")
_PROPERTY = struct.Struct("<III")
_XTENSA_PROP_INSN = 0x2
_FUNCTION_ALIGNMENT = 4
# RET.N and RETW.N. The wide forms are also parts of common literals, so they count only at the very end.
_RETURN = re.compile(rb"[\x0d\x1d]\xf0|[\x80\x90]\0\0\Z")
_DATA_SECTION = re.compile(r"\.(?:literal|rodata|lit4|pstr|init_array|fini_array|ctors|dtors)\b")


class _Block(NamedTuple):
    """An entry of a property table."""

    address: int
    size: int
    flags: int


def code_boundaries(
    elf: Elf, pieces: Sequence[Piece], input_section_at: Callable[[int], str | None]
) -> Iterator[tuple[Piece, int, bool]]:
    """Yield the addresses in each piece at which code or data starts, in order, and whether it is code."""
    blocks = _read_properties(elf)
    labels = sorted(
        symbol.address
        for symbol in elf.symbols
        if symbol.section > 0 and symbol.type == abi.STT_NOTYPE and symbol.binding == abi.STB_LOCAL
    )
    contents = {section: elf.contents(section) for section in {piece.section for piece in pieces}}
    for piece in pieces:
        inside = blocks[bisect_left(blocks, (piece.start,)) : bisect_left(blocks, (piece.end,))]
        yield (
            piece,
            piece.start,
            _starts_as_code(piece, input_section_at(piece.start), contents[piece.section]),
        )
        for block in inside:
            yield piece, block.address, bool(block.flags & _XTENSA_PROP_INSN)
        if not inside and not piece.symbol:  # assembly may have only local labels
            for address in labels[bisect_left(labels, piece.start) : bisect_left(labels, piece.end)]:
                yield piece, address, True


def _starts_as_code(piece: Piece, input_section: str | None, content: bytes) -> bool:
    """`content` is that of the piece's whole section."""
    if input_section and _DATA_SECTION.search(input_section) and not input_section.startswith(".text"):
        return False
    if piece.symbol or (input_section and not piece.owner.is_label):
        return True
    # Vendors strip the static functions' symbols from their libraries. A pool among such code does no harm.
    start, end = piece.start - piece.section.address, piece.end - piece.section.address
    return any(
        found.end() == end or content.startswith(bytes(-found.end() % _FUNCTION_ALIGNMENT), found.end())
        for found in _RETURN.finditer(content, start, end)
    )


def _read_properties(elf: Elf) -> list[_Block]:
    blocks: list[_Block] = []
    for section in elf.sections:
        if section.name.startswith(_PROPERTY_SECTIONS):
            content = elf.contents(section)
            whole_entries = content[: len(content) - len(content) % _PROPERTY.size]
            blocks += map(_Block._make, _PROPERTY.iter_unpack(whole_entries))
    return sorted(block for block in blocks if block.size)
