"""How a struct is laid out, and the order of its members that leaves the least padding."""

import re
from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from footprint import limits
from footprint.binary.dwarf import codes
from footprint.binary.dwarf.entries import Entry
from footprint.binary.dwarf.types import TypeReader

_STRUCTS = (codes.DW_TAG_structure_type, codes.DW_TAG_class_type)
_FIXED_BY_HAND = (codes.DW_AT_bit_size, codes.DW_AT_alignment, codes.DW_AT_artificial)
_DEEPEST_STRUCT = 6
_FILLER = re.compile(r"_*(?:reserved|rsvd?|pad|padding|unused|spare)[_\d]*", re.IGNORECASE)


class Member(NamedTuple):
    """A member of a struct."""

    name: str
    size: int
    alignment: int


class BetterOrder(NamedTuple):
    """The members of a struct in a new order, and its size in the old one and in the new."""

    names: tuple[str, ...]
    old_size: int
    new_size: int


class StructLayouts:
    """Its methods raise `DwarfError` for damaged data."""

    def __init__(self, types: TypeReader) -> None:
        self._types = types

    def structs_in(self, typed: Entry, depth: int = 0) -> Iterator[tuple[Entry, int]]:
        """Yield the structs that make up a variable or a member, each with their number. Unions are not entered."""
        element, count = self._elements(typed)
        if element and element.tag in _STRUCTS and count and depth < _DEEPEST_STRUCT:
            yield element, count
            for member in _members(element):
                yield from ((inner, count * times) for inner, times in self.structs_in(member, depth + 1))

    def better_order(self, struct: Entry) -> BetterOrder | None:
        """Return an order that makes a struct smaller, unless its layout looks meant or is not the ordinary one."""
        entries = _members(struct)
        members = [self._member(entry) for entry in entries]
        if not members or any(self._is_meant(entry) for entry in entries) or not all(m.size for m in members):
            return None
        offsets, size = _lay_out(members)
        stated = [self._types.offset(entry) for entry in entries]
        if (offsets, size) != (
            stated,
            self._types.size(struct),
        ) or codes.DW_AT_alignment in struct.attributes:
            return None
        # In C, a first member that is a struct often stands for a base class.
        first = self._types.type_of(entries[0])
        kept = 1 if first and first.tag in _STRUCTS else 0
        ordered = [*members[:kept], *sorted(members[kept:], key=lambda member: -member.alignment)]
        _, new_size = _lay_out(ordered)
        return (
            BetterOrder(tuple(member.name for member in ordered), size, new_size) if new_size < size else None
        )

    def _is_meant(self, member: Entry) -> bool:
        name = member.text(codes.DW_AT_name)
        is_fixed = any(attribute in member.attributes for attribute in _FIXED_BY_HAND)
        return is_fixed or not name or bool(_FILLER.fullmatch(name)) or self._types.is_volatile(member)

    def _member(self, entry: Entry, depth: int = 0) -> Member:
        """The size is 0 if it is not known."""
        element, count = self._elements(entry)
        size = alignment = self._types.size(element)
        if element and element.tag in (*_STRUCTS, codes.DW_TAG_union_type) and depth < _DEEPEST_STRUCT:
            alignment = max(
                (self._member(inner, depth + 1).alignment for inner in _members(element)), default=1
            )
        return Member(entry.text(codes.DW_AT_name), size * count, max(alignment, 1))

    def _elements(self, typed: Entry) -> tuple[Entry | None, int]:
        """Return the type of an array's elements and their number. Anything else is one element."""
        element, count = self._types.type_of(typed), 1
        for _ in range(limits.NESTING):
            if element is None or element.tag != codes.DW_TAG_array_type:
                break
            count *= prod(map(_length, element.children()))
            element = self._types.type_of(element)
        return element, count


def _members(struct: Entry) -> list[Entry]:
    """Return the members that take room, and the base classes, which have no name."""
    return [
        child
        for child in struct.children()
        if child.tag in (codes.DW_TAG_member, codes.DW_TAG_inheritance)
        and codes.DW_AT_declaration not in child.attributes
    ]


def _length(dimension: Entry) -> int:
    last = dimension.number(codes.DW_AT_upper_bound)
    return dimension.number(codes.DW_AT_count) or (0 if last is None else last + 1)


def _lay_out(members: Sequence[Member]) -> tuple[list[int], int]:
    offsets, end = [], 0
    for member in members:
        offsets.append(end + -end % member.alignment)
        end = offsets[-1] + member.size
    return offsets, end + -end % max(member.alignment for member in members)
