"""Spacers: sections that hold nothing, and only step over others.

Where two regions are windows on one memory, a script keeps their contents apart with an empty NOLOAD section:

    .psram.dummy (NOLOAD) : { . = . + SIZEOF(.rodata); } > PSRAM

GNU size counts it as bss and the linker as used, but none of its bytes are its own. layout.py charges it nowhere,
assignment.py sends it to the region that it steps through, and windows.py learns from it which regions alias.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from footprint.binary.elf import SHF_WRITE, Elf, Section
from footprint.binary.linker_script.contents import LinkerScript
from footprint.binary.regions.reserved import is_reserved
from footprint.config.rules import Memory

if TYPE_CHECKING:
    from footprint.binary.linkmap.contents import LinkMap

_SPACER_NAME = re.compile(r"dummy\d*$|reserved_for_iram$", re.IGNORECASE)
_ALIGNMENT_SLACK = 16
_LARGEST_GAP = 256  # between two sections that follow each other
_NEIGHBOURS_TRIED = 16


def find_spacers(
    sections: Sequence[Section],
    memories: Sequence[Memory],
    *,
    elf: Elf | None,
    link_map: "LinkMap | None",
    script: LinkerScript,
    reserved: Sequence[str],
) -> list[Section]:
    """Return the spacers among the sections.

    A spacer holds nothing, is no heap or stack, and does one of three things: it lies over the start of a section
    that does hold something; it opens a region with as many bytes as another region of that length has filled; or
    it opens a stretch of memory under a name such as .dram0.dummy. Any other empty section sets memory aside.
    """
    sized = [section for section in sections if section.takes_memory and section.size]
    overlaid = {statement.name for statement in script.statements if statement.overlaid}
    contents = _Contents(elf, link_map)
    neighbours = _Neighbours(sized)
    origins = {memory.origin for memory in memories}
    spacers = []
    for section in sized:
        # A map alone does not say which sections have content, but it does list their inputs.
        if (elf and section.has_contents) or section.name in overlaid or is_reserved(section, reserved):
            continue
        if _SPACER_NAME.search(section.name) and (
            section.address in origins or not neighbours.precede(section)
        ):
            if not contents.holds_something(section):
                spacers.append(section)
            continue
        covered = neighbours.starting_in(section)
        is_mirror = section.address in origins and _mirrors_a_region(section, memories, neighbours)
        if not (covered or is_mirror):
            continue
        holds_something = contents.holds_something(section)
        if holds_something is None:
            # With neither a map nor symbols: variables cannot lie over constants that are read in place.
            is_spacer = any(_is_read_in_place(other) for other in covered)
        else:
            is_spacer = not holds_something and (is_mirror or any(map(contents.holds_something, covered)))
        if is_spacer:
            spacers.append(section)
    return spacers


def _is_read_in_place(section: Section) -> bool:
    return section.has_contents and not section.is_copied and not section.flags & SHF_WRITE


def _mirrors_a_region(section: Section, memories: Sequence[Memory], neighbours: "_Neighbours") -> bool:
    lengths = {memory.length for memory in memories if memory.origin == section.address}
    for memory in memories:
        if memory.length in lengths and memory.origin != section.address and section.size < memory.length:
            filled = neighbours.end_below(memory.end) - memory.origin
            if filled > 0 and 0 <= section.size - filled < _ALIGNMENT_SLACK:
                return True
    return False


class _Neighbours:
    """Finds sections by address, without comparing every section with every other."""

    def __init__(self, sections: Sequence[Section]) -> None:
        self._sections = sorted(sections, key=lambda section: section.address)
        self._starts = [section.address for section in self._sections]
        self._highest_ends = [0, *accumulate((section.end for section in self._sections), max)]

    def starting_in(self, section: Section) -> list[Section]:
        """Return the first few other sections that start at one of this one's addresses."""
        first, last = bisect_left(self._starts, section.address), bisect_left(self._starts, section.end)
        return [
            other
            for other in self._sections[first : min(last, first + _NEIGHBOURS_TRIED)]
            if other is not section
        ]

    def end_below(self, address: int) -> int:
        """Return the highest end of the sections that start below an address, or 0 if none does."""
        return self._highest_ends[bisect_left(self._starts, address)]

    def precede(self, section: Section) -> bool:
        """Return whether another section ends just before this one."""
        end = self.end_below(section.address)
        return end > 0 and 0 <= section.address - end < _LARGEST_GAP


class _Contents:
    """Tells whether a section holds anything, from the map's input sections or else from the symbol table."""

    def __init__(self, elf: Elf | None, link_map: "LinkMap | None") -> None:
        self._elf = elf
        outputs = link_map.sections if link_map else []
        self._listed = {(output.name, output.address): output for output in outputs if output.size}
        self._numbers_with_symbols: set[int] | None = None

    def holds_something(self, section: Section) -> bool | None:
        """Return None if that cannot be told."""
        if self._elf and section.has_contents:
            return True
        if listed := self._listed.get((section.name, section.address)):
            return any(part.size for part in listed.inputs)
        if self._elf is None or self._elf.is_stripped:
            return None
        if self._numbers_with_symbols is None:
            self._numbers_with_symbols = {symbol.section for symbol in self._elf.named_symbols if symbol.size}
        return section.number in self._numbers_with_symbols
