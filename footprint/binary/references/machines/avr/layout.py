"""Which bytes of an AVR's flash are code, and which are tables and PROGMEM data.

AVR has no mapping symbols, and keeps both in .text. The toolchain's linker scripts all have this order:

    vectors, jump tables, trampolines, PROGMEM, constructors, destructors, .init0 to .init9, other code
"""

import re
from collections.abc import Callable, Iterator, Sequence

from footprint.binary import elf as abi
from footprint.binary.attribution import Piece
from footprint.binary.elf import Elf
from footprint.binary.references.machines.avr.instructions import decode_all

_END_OF_DATA = "__dtors_end"
# A trampoline counts as data: it only passes on a pointer, so it must not keep its function.
_DATA_SECTION = re.compile(r"\.(?:progmem|trampolines|ctors|dtors|rodata)")


def code_boundaries(
    elf: Elf, pieces: Sequence[Piece], input_section_at: Callable[[int], str | None]
) -> Iterator[tuple[Piece, int, bool]]:
    """Yield the addresses in each piece at which code or data starts, in order, and whether it is code."""
    end_of_data = next((symbol for symbol in elf.symbols if symbol.name == _END_OF_DATA), None)
    for piece in pieces:
        if input_section := input_section_at(piece.start):
            yield piece, piece.start, not _DATA_SECTION.match(input_section)
        elif (
            not end_of_data
            or end_of_data.section != piece.section.number
            or piece.start >= end_of_data.address
        ):
            yield piece, piece.start, True
        else:
            is_vectors = piece.start == piece.section.address
            is_function = piece.symbol is not None and piece.symbol.type == abi.STT_FUNC
            yield piece, piece.start, is_vectors or is_function
            if is_vectors and not is_function:
                yield piece, _end_of_vectors(elf, piece), False
            if end_of_data.address < piece.end:
                yield piece, end_of_data.address, True


def start_up_code(elf: Elf) -> range:
    """Return the addresses of .init0 to .init9, which run as one after a reset. avr-libc's next code ends them."""
    addresses = {symbol.name: symbol.address for symbol in elf.symbols}
    start, end = addresses.get(_END_OF_DATA), addresses.get("__bad_interrupt")
    return range(start, end) if start and end else range(0)


def _end_of_vectors(elf: Elf, piece: Piece) -> int:
    """The symbol has no size, so its piece takes in the unnamed tables after it. The vectors are only jumps."""
    ends = [symbol.address for symbol in elf.symbols if symbol.name == "__trampolines_start"]
    content = elf.contents(piece.section)[: max(min([piece.end, *ends]) - piece.start, 0)]
    for operation in decode_all(piece.start, content):
        if operation.mnemonic not in ("jmp", "rjmp", "nop", "reti"):
            return operation.address
    return piece.start + len(content)
