"""The references that a function's instructions make.

A decoder from `machines/` lists every address that a function uses, including numbers that merely might be
addresses. This module decides which of them are references to other pieces, and how certain each one is.
`collect` calls it for every piece that has code.
"""

from collections.abc import Iterator, Sequence

from footprint.binary.references.address_space import DATA, AddressSpace, Span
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


def code_references(decoder: AddressTracker, source: int, spans: Sequence[Span]) -> list[Reference]:
    """Decode the code spans of the piece numbered `source`, and return its references to other pieces."""
    space = decoder.space
    piece = space.pieces[source]
    decoder.decode_function(spans)
    may_be_data = piece.owner.is_label and not decoder.trusts_unnamed_code

    resolved = []
    for use in decoder.uses:
        takes_own_address = (
            use.kind in _WHOLE_ADDRESSES and space.without_thumb_bit(use.address) == piece.start
        )
        if piece.start <= use.address < piece.end and not takes_own_address:
            continue
        if use.kind is UseKind.BRANCH or use.kind is UseKind.PC_RELATIVE:
            reference = _resolve_certain_address(space, source, use, may_be_data=may_be_data)
        elif use.kind is UseKind.LIKELY or use.kind is UseKind.LAST_RESORT:
            reference = _resolve_judged_address(space, source, use)
        elif use.kind is UseKind.ABSOLUTE and not space.has_fixed_addresses:
            continue
        else:
            reference = _resolve_possible_address(space, source, use)
        if reference:
            resolved.append((use, reference))
    references = list(_discount_array_ends_and_anchors(space, resolved, decoder.compared))

    if decoder.falls_through and not may_be_data and spans[-1].end == piece.end:
        fall_through = _fall_through_reference(space, source)
        if fall_through:
            references.append(fall_through)
    return references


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
    return Reference(
        source=source,
        place=use.place,
        target=target,
        address=use.address,
        is_branch=use.kind is UseKind.BRANCH,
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

    if use.kind is UseKind.ABSOLUTE:
        is_reference = _is_number_an_address(space, use.address, pointee)
        is_uncertain = is_common_number(use.address)
    elif space.mode_at(space.pieces[pointee.piece], use.address) != DATA:
        return None
    elif use.kind is UseKind.MEMORY_ACCESS:
        is_reference, is_uncertain = True, False
    else:
        is_reference, is_uncertain = _is_offset_from_anchor(space, use, pointee), True

    if not is_reference:
        return None
    return Reference(
        source=source,
        place=use.place,
        target=pointee.piece,
        address=pointee.address,
        is_uncertain=is_uncertain,
        base=use.base,
        is_guessed=use.kind is UseKind.ABSOLUTE,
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
    space: AddressSpace, resolved: Sequence[tuple[AddressUse, Reference]], compared: set[int]
) -> Iterator[Reference]:
    """Yield a function's references, allowing for two ways to use a variable's address without meaning it.

    The end of an array is also the start of its neighbour, so it is left out if the function compares with it.
    An address from which other variables are reached may be only a section anchor, so it becomes uncertain.
    Neither applies to a branch, or to a variable that the function loads or stores.
    """
    array_ends, accessed, anchors = set(), set(), set()
    for use, reference in resolved:
        target = space.pieces[reference.target]
        if target.end - target.start > _MAX_ELEMENT_SIZE:
            array_ends.add(target.end)
        if use.kind is UseKind.MEMORY_ACCESS:
            accessed.add(reference.target)
        if not target.start <= use.base < target.end:
            anchors.add(use.base)

    for use, reference in resolved:
        if reference.is_branch or reference.target in accessed:
            yield reference
        elif use.address in compared and use.address in array_ends:
            continue
        elif use.address in anchors:
            yield reference._replace(is_uncertain=True)
        else:
            yield reference
