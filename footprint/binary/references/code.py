"""The references that a function's instructions make.

A decoder from `machines/` lists every address that a function uses, including numbers that merely might be
addresses. This module decides which of them are references to other pieces, and how certain each one is.
`collect` calls it for every piece that has code.
"""

from collections.abc import Sequence
from typing import Any

from footprint.binary.records import new_record
from footprint.binary.references.address_space import DATA, THUMB_BIT, AddressSpace, Span
from footprint.binary.references.machines.tracker import AddressTracker, AddressUse, UseKind
from footprint.binary.references.pointers import (
    TINY_NUMBER_LIMIT,
    Pointee,
    PointerFit,
    find_pointee,
    is_common_number,
)
from footprint.binary.references.reference import Reference

# An object's pointer to its vtable skips the offset-to-top and typeinfo words.
_VTABLE_HEADER_WORDS = 2
# The size of the largest scalar. A larger piece may be an array.
_MAX_ELEMENT_SIZE = 8
_WHOLE_ADDRESSES = (UseKind.ABSOLUTE, UseKind.PC_RELATIVE, UseKind.LIKELY)
_JUDGED = (UseKind.LIKELY, UseKind.LAST_RESORT)
# Looking up a member of an enumeration is slow.
_BRANCH, _PC_RELATIVE = UseKind.BRANCH, UseKind.PC_RELATIVE
_ABSOLUTE, _MEMORY_ACCESS = UseKind.ABSOLUTE, UseKind.MEMORY_ACCESS

_Way = tuple[Any, ...]  # an `AddressUse` without its place: the address, the kind and the base


def code_references(decoder: AddressTracker, source: int, spans: Sequence[Span]) -> list[Reference]:
    """Decode the code spans of the piece numbered `source`, and return its references to other pieces."""
    space = decoder.space
    piece = space.pieces[source]
    decoder.decode_function(spans)
    may_be_data = piece.owner.is_label and not decoder.trusts_unnamed_code

    # A function often uses an address several times in the same way, and that is judged only once.
    start, end = piece.start, piece.end
    uses = [
        use
        for use in decoder.uses
        if not start <= use.address < end
        or (use.address <= start + THUMB_BIT and _takes_own_address(space, use, start))
    ]
    ways = [use[1:] for use in uses]
    resolved = {}
    for way, use in dict(zip(ways, uses, strict=True)).items():
        if reference := _resolve(space, source, use, may_be_data=may_be_data):
            resolved[way] = reference
    resolved = _discount_array_ends_and_anchors(space, resolved, decoder.compared)
    apart_from_place = {way: reference[2:] for way, reference in resolved.items()}
    references = [
        new_record(Reference, (source, use.place, *rest))
        for use, rest in zip(uses, map(apart_from_place.get, ways), strict=True)
        if rest
    ]

    if decoder.falls_through and not may_be_data and spans[-1].end == piece.end:
        fall_through = _fall_through_reference(space, source)
        if fall_through:
            references.append(fall_through)
    return references


def _takes_own_address(space: AddressSpace, use: AddressUse, start: int) -> bool:
    return use.kind in _WHOLE_ADDRESSES and space.without_thumb_bit(use.address) == start


def _resolve(space: AddressSpace, source: int, use: AddressUse, *, may_be_data: bool) -> Reference | None:
    kind = use.kind
    if kind is _BRANCH or kind is _PC_RELATIVE:
        return _resolve_certain_address(space, source, use, may_be_data=may_be_data)
    if kind in _JUDGED:
        return _resolve_judged_address(space, source, use)
    if kind is _ABSOLUTE and not space.has_fixed_addresses:
        return None
    return _resolve_possible_address(space, source, use)


def _fall_through_reference(space: AddressSpace, source: int) -> Reference | None:
    """Return a branch to the code that follows a piece. Assembly often runs on into the next function."""
    piece = space.pieces[source]
    following = space.piece_at(piece.end, prefer=piece.section)
    if following is None or space.mode_at(space.pieces[following], piece.end) == DATA:
        return None
    return Reference(
        source=source,
        place=piece.end - 1,
        target=following,
        address=piece.end,
        is_branch=True,
        is_uncertain=True,
    )


def _resolve_certain_address(
    space: AddressSpace, source: int, use: AddressUse, *, may_be_data: bool
) -> Reference | None:
    """Return the reference for a branch or a PC-relative address, neither of which can be a mere number."""
    source_piece = space.pieces[source]
    target = space.piece_at(use.address, source_piece.section)
    if target is None:
        return None
    # Bytes with no symbol may be data that only decodes as a branch, so they must not lead into a symbol's middle.
    if (
        may_be_data
        and not space.pieces[target].owner.is_label
        and not space.is_symbol_start(space.without_thumb_bit(use.address))
    ):
        return None
    return new_record(
        Reference, (source, use.place, target, use.address, use.kind is _BRANCH, False, None, False, False)
    )


def _resolve_judged_address(space: AddressSpace, source: int, use: AddressUse) -> Reference | None:
    """Return the reference for a number that the decoder has already weighed."""
    target = space.piece_at(use.address)
    if target is None:
        return None
    return Reference(
        source=source,
        place=use.place,
        target=target,
        address=use.address,
        is_uncertain=True,
        is_guessed=True,
        is_last_resort=use.kind is UseKind.LAST_RESORT,
    )


def _resolve_possible_address(space: AddressSpace, source: int, use: AddressUse) -> Reference | None:
    """Return the reference for an absolute number, a memory access or an offset, if what lies there fits."""
    if use.address < TINY_NUMBER_LIMIT:
        return None
    pointee = find_pointee(space, use.address, source)
    if pointee is None or pointee.fit is PointerFit.IMPLAUSIBLE:
        return None

    if use.kind is _ABSOLUTE:
        is_reference = _is_number_an_address(space, use.address, pointee)
        is_uncertain = is_common_number(use.address)
    elif space.mode_at(space.pieces[pointee.piece], use.address) != DATA:
        return None
    elif use.kind is _MEMORY_ACCESS:
        is_reference, is_uncertain = True, False
    else:
        is_reference, is_uncertain = _is_offset_from_anchor(space, use, pointee), True

    if not is_reference:
        return None
    target, address, _ = pointee
    is_guessed = use.kind is _ABSOLUTE
    return new_record(
        Reference, (source, use.place, target, address, False, is_uncertain, use.base, is_guessed, False)
    )


def _is_number_an_address(space: AddressSpace, value: int, pointee: Pointee) -> bool:
    """A common number must hit the start of something, a vtable's first entry, or data that has no symbol."""
    if pointee.fit is PointerFit.START or not is_common_number(value):
        return True
    piece = space.pieces[pointee.piece]
    is_vtable_pointer = value - piece.start == _VTABLE_HEADER_WORDS * space.word_size
    return is_vtable_pointer or piece.owner.is_label


def _is_offset_from_anchor(space: AddressSpace, use: AddressUse, pointee: Pointee) -> bool:
    """Return whether an address plus a constant looks like a variable that is reached from a section anchor."""
    # An anchor reaches only variables that the compiler laid out together.
    section = space.pieces[pointee.piece].section
    is_in_same_section = section.address <= use.base < section.end
    # A loop that increments first starts one element before its array, which is in the variable before.
    is_just_before_array = 0 < use.base - use.address <= _MAX_ELEMENT_SIZE
    return is_in_same_section and pointee.fit is PointerFit.START and not is_just_before_array


def _discount_array_ends_and_anchors(
    space: AddressSpace, resolved: dict[_Way, Reference], compared: set[int]
) -> dict[_Way, Reference]:
    """Return a function's references, allowing for two ways to use a variable's address without meaning it.

    The end of an array is also the start of its neighbour, so it is left out if the function compares with it.
    An address from which other variables are reached may be only a section anchor, so it becomes uncertain.
    Neither applies to a branch, or to a variable that the function loads or stores.
    """
    pieces = space.pieces
    anchors = {
        base
        for (address, _, base), reference in resolved.items()
        if base != address and not pieces[reference.target].start <= base < pieces[reference.target].end
    }
    if not anchors and not compared:
        return resolved
    targets = [pieces[reference.target] for reference in resolved.values()]
    array_ends = {target.end for target in targets if target.end - target.start > _MAX_ELEMENT_SIZE}
    accessed = {reference.target for (_, kind, _), reference in resolved.items() if kind is _MEMORY_ACCESS}

    kept = {}
    for way, reference in resolved.items():
        address = way[0]
        if reference.is_branch or reference.target in accessed:
            kept[way] = reference
        elif address not in compared or address not in array_ends:
            kept[way] = reference._replace(is_uncertain=True) if address in anchors else reference
    return kept
