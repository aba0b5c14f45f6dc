"""What the readers of Keil's, IAR's and TI's maps share. Each of those maps is a series of listings under headings.

All three list the symbols apart from the sections, so a reader must find the input section that each one is in.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from footprint import limits
from footprint.binary.linkmap.contents import InputSection, reformatted_error
from footprint.errors import InputError


@dataclass(frozen=True)
class MapListing:
    """The text under one heading of a map."""

    text: str
    first_line: int  # its number in the whole map
    source: object  # what error messages call the map

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line that is not blank, with its number and without its indentation."""
        for number, line in enumerate(self.text.split("\n"), self.first_line):
            if len(line) > limits.MAP_LINE_CHARACTERS:
                where = f"{self.source}, line {number}"
                limits.require(len(line), limits.MAP_LINE_CHARACTERS, where, what="characters")
            if line := line.strip():
                yield number, line

    def damaged_at(self, number: int) -> InputError:
        """Return the error for a line that the linker cannot have written so."""
        return reformatted_error(self.source, number)


def find_listing(text: str, heading: str, end: re.Pattern[str], source: object) -> MapListing | None:
    """Return the text from the line that the pattern `heading` matches up to `end`, or None if there is none.

    A second such heading means that two maps were joined, which is an error.
    """
    headings = re.compile(rf"^[ \t]*{heading}[ \t]*$", re.MULTILINE).finditer(text)
    found = next(headings, None)
    if found is None:
        return None
    if next(headings, None):
        raise InputError(f"{source}: holds the maps of several links; give each link a map of its own")
    following = end.search(text, found.end())
    body = text[found.end() : following.start() if following else len(text)]
    limits.require(body.count("\n"), limits.SYMBOLS, where=source, what="lines in one listing")
    return MapListing(body, first_line=text.count("\n", 0, found.end()) + 1, source=source)


def require_few_regions(regions: int, sections: int, source: object) -> None:
    """Refuse a map with so many regions that comparing them with each other and with the sections would be slow."""
    limits.require(regions, limits.MAP_REGIONS, where=source, what="regions")
    limits.require(regions * sections, limits.COMPARISONS, source, what="pairs of a section and a region")


class InputsByAddress:
    """Finds the input section that holds an address."""

    def __init__(self, inputs: Iterable[InputSection]) -> None:
        self._inputs = sorted((part for part in inputs if part.size), key=lambda part: part.address)
        self._starts = [part.address for part in self._inputs]

    def at(self, address: int) -> InputSection | None:
        """Return the input section that starts last at or below the address, if it reaches that far."""
        index = bisect_right(self._starts, address) - 1
        if index >= 0 and address < self._starts[index] + self._inputs[index].size:
            return self._inputs[index]
        return None
