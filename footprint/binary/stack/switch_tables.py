"""The cases of a `switch`, from the table that an indirect jump goes through."""

from collections.abc import Iterator
from itertools import count

from footprint.binary.elf import STT_OBJECT
from footprint.binary.references.address_space import DATA
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import Loaded, Sum, Value, as_sum, indexed_address

_MOST_CASES = 1 << 16
_LARGEST_BIAS = 256


def switch_cases(program: Program, listing: Listing, target: Value) -> set[int]:
    """Return where a jump to `table[index] * scale + offset` can go in this function or in its cold part.

    Nothing says how long a table is. It ends where code or another table starts, or at an entry that is no case.
    The result is empty for any other jump, such as one through a table of functions.
    """
    jump = as_sum(target)
    entry = jump.base
    if not isinstance(entry, Loaded) or jump.stride or not isinstance(entry.address, Sum):
        return set()
    start = entry.address.offset
    is_scaled = entry.address.base is not None and entry.address.scale == entry.size > 1
    if not is_scaled and indexed_address(entry.address, allow_bytes=True) is None:
        return set()
    cases = _read_cases(program, listing, jump, start)
    if cases or not is_scaled:
        return cases
    # For `switch (x)` with cases from 10 on, the compiler may count from ten entries before the table.
    for number in range(_LARGEST_BIAS):
        place = (start + number * entry.size) & program.arithmetic.mask
        content, piece = program.read(place, entry.size), program.piece_at(place)
        is_variable = piece and piece.symbol and piece.symbol.type == STT_OBJECT
        if is_variable or (content and program.is_function_pointer(content)):
            break  # this may be the table of functions that is meant
        if cases := _read_cases(program, listing, jump, place):
            break
    return cases


def _read_cases(program: Program, listing: Listing, target: Sum, start: int) -> set[int]:
    assert isinstance(target.base, Loaded)
    cases: set[int] = set()
    for place, number in _entries(program, target.base, start):
        case = program.processor.label_at((number * target.scale + target.offset) & program.arithmetic.mask)
        if place in cases:
            break  # the table lies among the code, and no mapping symbol marks its end
        if _is_case(program, listing, case):
            cases.add(case)
        elif not _is_filler(listing, case, table=start):
            break
    return cases


def _entries(program: Program, entry: Loaded, start: int) -> Iterator[tuple[int, int]]:
    """Yield each entry's address and content."""
    space, piece = program.space, program.piece_at(start)
    if piece is None:
        return
    is_marked_as_data = space.mode_at(piece, start) == DATA
    is_variable = piece.symbol is not None and piece.symbol.type == STT_OBJECT and piece.symbol.size > 0
    for place in count(start, entry.size):
        number = program.read(place, entry.size, entry.is_signed)
        if number is None or place - start > _MOST_CASES * entry.size:
            return
        if is_variable and place >= piece.end:
            return
        if place > start and place in program.referenced_addresses:
            return
        if is_marked_as_data and place < piece.end and space.mode_at(piece, place) != DATA:
            return
        yield place, number


def _is_case(program: Program, listing: Listing, address: int) -> bool:
    piece = listing.piece
    if program.starts_function(address):
        return False
    if piece.start <= address < piece.end:
        return listing.has_instruction_at(address) or not program.processor.marks_data(listing)
    other = program.code_piece_at(address) if address else None  # zeros after a table are padding
    if other is None or (other.owner.name != piece.owner.name and other.start in program.functions):
        return False
    other_listing = program.listing_at(other.start)
    return other_listing is not None and other_listing.has_instruction_at(address)


def _is_filler(listing: Listing, address: int, table: int) -> bool:
    """Return whether an entry is padding, or is for a value that cannot occur and so leads to the function's end."""
    last = listing.instructions[-1][0]
    return address == table or address in (last, listing.piece.end)
