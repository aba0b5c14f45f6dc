"""The cases of a `switch`, from the table that an indirect jump goes through."""

from collections.abc import Iterator
from itertools import count

from footprint.binary.references.address_space import DATA
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import Loaded, Value, as_sum, indexed_address

_MOST_CASES = 1 << 16


def switch_cases(program: Program, listing: Listing, target: Value) -> set[int]:
    """Return where a jump to `table[index] * scale + offset` can go in this function or in its cold part.

    Nothing says how long a table is. It ends where code or another table starts, or at an entry that is no case.
    The result is empty for any other jump, such as one through a table of functions.
    """
    entry, scale, offset, stride = as_sum(target)
    if not isinstance(entry, Loaded) or stride:
        return set()
    table = indexed_address(entry.address, allow_bytes=True)
    if table is None:
        return set()
    cases: set[int] = set()
    for place, number in _entries(program, entry, start=table[0]):
        case = program.processor.label_at((number * scale + offset) & program.arithmetic.mask)
        if place in cases:
            break  # the table lies among the code, and no mapping symbol marks its end
        if _is_case(program, listing, case):
            cases.add(case)
        elif not _is_filler(listing, case, table=table[0]):
            break
    return cases


def _entries(program: Program, entry: Loaded, start: int) -> Iterator[tuple[int, int]]:
    """Yield each entry's address and content."""
    space, piece = program.space, program.piece_at(start)
    if piece is None:
        return
    is_marked_as_data = space.mode_at(piece, start) == DATA
    for place in count(start, entry.size):
        number = program.read(place, entry.size, entry.is_signed)
        if number is None or place - start > _MOST_CASES * entry.size:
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
    other = program.code_piece_at(address)
    if other is None or (other.owner.name != piece.owner.name and other.start in program.functions):
        return False
    other_listing = program.listing_at(other.start)
    return other_listing is not None and other_listing.has_instruction_at(address)


def _is_filler(listing: Listing, address: int, table: int) -> bool:
    """Return whether an entry is padding, or is for a value that cannot occur and so leads to the function's end."""
    last = listing.instructions[-1][0]
    return address == table or address in (last, listing.piece.end)
