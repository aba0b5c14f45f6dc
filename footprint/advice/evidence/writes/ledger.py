"""The `Ledger` class: which variables a value may point to, and what has been seen to happen to each."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from itertools import accumulate
from typing import TypeAlias

from footprint.advice.subject import Subject
from footprint.binary.attribution import Piece
from footprint.binary.stack.values import Origin, Sum, Value

# An exact address, or one to which something unknown was added.
Pointer: TypeAlias = int | Sum

# How far a section anchor, or the upper half of an address, can be from the variable that it is for.
REACH = 4096
# A compiler turns table[c - 'a'] into an index from somewhere before the table.
_LARGEST_BIAS = 512
_LARGEST_SCALAR = 8
_LARGEST_MEMBER_OFFSET = 32
_MOST_POINTERS = 7  # a `Value` has room for these, and for anything else
_ANYTHING = Sum(None, 1, 0, 1)
_STEPS = Origin("steps", 0)  # the base of a pointer that moves through the variable in which it was seen


def address_of(pointer: Pointer) -> int:
    """Return the part of a pointer that is known."""
    return pointer if isinstance(pointer, int) else pointer.offset


def indexed(pointer: Pointer) -> Sum:
    """Return a pointer with anything added to it."""
    return Sum(None, 1, address_of(pointer), 1)


def _is_indexed(pointer: Pointer) -> bool:
    return isinstance(pointer, Sum) and pointer.base != _STEPS


class Ledger:
    """The variables in question, by their nodes."""

    def __init__(self, subject: Subject, nodes: Collection[int]) -> None:
        self._space = subject.space
        self.unwritten = {node: subject.nodes[node] for node in nodes}
        self.read: set[int] = set()
        self.doubted: set[int] = set()  # a write that is likely meant for a neighbour could reach these
        sections = {piece.section for piece in self.unwritten.values()}
        self._windows = [range(section.address - REACH, section.end + REACH) for section in sections]
        self._starts = sorted(piece.start for piece in subject.space.pieces)
        # For `unwritten_near`: the variables in order, where each starts, and how far any up to it reaches.
        self._in_order = sorted(self.unwritten.items(), key=lambda entry: entry[1].start)
        self._own_starts = [piece.start for _, piece in self._in_order]
        self._furthest_ends = list(accumulate((piece.end for _, piece in self._in_order), max))

    def unwritten_near(self, first: int, last: int) -> list[tuple[int, Piece]]:
        """Return the unwritten variables that start by the address `last`, and do not end before `first`."""
        entries = self._in_order[
            bisect_left(self._furthest_ends, first) : bisect_right(self._own_starts, last)
        ]
        return [(node, piece) for node, piece in entries if node in self.unwritten and piece.end >= first]

    def pointers(self, value: Value) -> list[Pointer]:
        """Return those alternatives of a value that may lead to one of the variables."""
        if isinstance(value, frozenset):
            return [pointer for option in value for pointer in self.pointers(option)]
        if isinstance(value, (int, Sum)):
            address = address_of(value)
            for window in self._windows:
                if address in window:
                    return [value]
        return []

    def either(self, pointers: Iterable[Pointer]) -> Value:
        """Return a value that may be any of these or something else. Those into one variable become one."""
        by_piece: dict[int, Pointer] = {}
        for pointer in pointers:
            piece = bisect_right(self._starts, address_of(pointer))
            first = by_piece.setdefault(piece, pointer)
            if first != pointer:
                is_indexed = _is_indexed(first) or _is_indexed(pointer)
                by_piece[piece] = Sum(None if is_indexed else _STEPS, 1, address_of(first), 1)
        if len(by_piece) > _MOST_POINTERS:
            self.escape(by_piece.values())
            return _ANYTHING
        return frozenset([*by_piece.values(), _ANYTHING])

    def note_read(self, pointers: Iterable[Pointer]) -> None:
        """Note a load."""
        for address in map(address_of, pointers):
            self.read.update(node for node, piece in self.unwritten_near(address + 1, address))

    def write(self, pointers: Iterable[Pointer], size: int) -> None:
        """Note a store. An index counts from the start of an array, from a member, or from before the next array."""
        for pointer in pointers:
            start = address_of(pointer)
            offset = self._offset_near_start(start) if _is_indexed(pointer) else 0
            for node, piece in self.unwritten_near(start, start + max(size, _LARGEST_BIAS)):
                is_within_bias = start < piece.start < start + _LARGEST_BIAS
                if (piece.start < start + size and start < piece.end) or (is_within_bias and offset is None):
                    del self.unwritten[node]
                elif is_within_bias and offset:
                    self.doubted.add(node)

    def escape(self, pointers: Iterable[Pointer]) -> None:
        """Note addresses that go where they cannot be followed.

        An index from the very end of a large array is more likely one from just before the next, as in `&b[i - 1]`.
        """
        for pointer in pointers:
            address, spared = address_of(pointer), {}
            for node, piece in self.unwritten_near(address, address) if _is_indexed(pointer) else ():
                if piece.start + _LARGEST_MEMBER_OFFSET < piece.end - _LARGEST_SCALAR <= address < piece.end:
                    spared[node] = piece
            self.write([pointer], 1)
            self.note_ends([pointer])
            self.unwritten |= spared
            self.doubted.update(spared)

    def note_ends(self, pointers: Iterable[Pointer]) -> None:
        """Note addresses from which something may go backwards, into the variable that ends there."""
        for address in map(address_of, pointers):
            for node, piece in self.unwritten_near(address, address):
                if piece.end == address and self._space.is_symbol_start(address):
                    self.doubted.add(node)
                elif piece.end == address:
                    del self.unwritten[node]

    def _offset_near_start(self, address: int) -> int | None:
        """Return how far an address is into an array, if that is likely the offset of one of its first members."""
        number = self._space.piece_at(address)
        if number is None:
            return None
        piece = self._space.pieces[number]
        offset, rest = address - piece.start, piece.end - address
        return offset if offset <= _LARGEST_MEMBER_OFFSET and rest > max(offset, _LARGEST_SCALAR) else None
