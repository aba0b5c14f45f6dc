"""Looking up which input section, or any other range, holds an address."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from footprint.binary.attribution import Piece
from footprint.binary.linkmap.contents import LinkMap

_Value = TypeVar("_Value")


class AddressRange(NamedTuple):
    """The addresses from `start` up to, but not including, `end`."""

    start: int
    end: int


class RangeLookup(Generic[_Value]):
    """A value for each of some address ranges. Only the last range to start at or before an address is tried."""

    def __init__(self, entries: Iterable[tuple[tuple[int, int], _Value]]) -> None:
        self._entries = sorted(entries)
        self._starts = [extent[0] for extent, _ in self._entries]

    def __len__(self) -> int:
        return len(self._entries)

    def at(self, address: int) -> _Value | None:
        """Return the value of the range that holds an address, if there is one."""
        index = bisect_right(self._starts, address)
        if not index:
            return None
        extent, value = self._entries[index - 1]
        return value if address < extent[1] else None


def input_section_names(pieces: Sequence[Piece], link_map: LinkMap | None) -> RangeLookup[str]:
    """Index the map's input sections. A script often puts .vectors inside .text, where only the map shows it."""
    if link_map is None:
        return RangeLookup([])
    loaded = {piece.section.name for piece in pieces}
    return RangeLookup(
        [
            ((part.address, part.address + part.size), part.name)
            for section in link_map.sections
            if section.name in loaded
            for part in section.inputs
            if part.size
        ]
    )
