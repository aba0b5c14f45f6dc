"""Which bytes of which sections lie in each memory region."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from footprint.binary.elf import SHF_ALLOC, SHF_WRITE, Section
from footprint.binary.figures import Region
from footprint.config.rules import Memory

OUTSIDE = "[no region]"
# How far alignment may push a section past the one before it.
_ALIGNMENT_SLACK = 256


class Charge(NamedTuple):
    """Bytes `start` to `end` of a section, counted from its start, occupy this region."""

    section: Section
    region: str
    start: int
    end: int
    elastic: bool


@dataclass(frozen=True)
class Layout:
    regions: tuple[Region, ...]
    charges: tuple[Charge, ...]


class _Placement(NamedTuple):
    section: Section
    address: int  # where it runs, or where its initial content is kept


def is_reserved(section: Section, patterns: Sequence[str]) -> bool:
    name = section.name.lower()
    return not section.has_contents and any(fnmatchcase(name, pattern.lower()) for pattern in patterns)


def lay_out(sections: Sequence[Section], memories: Sequence[Memory], reserved: Sequence[str]) -> Layout:
    # .tbss takes no memory, but the linker still moves up to its alignment.
    sections = [
        section if section.takes_memory else section._replace(size=0)
        for section in sections
        if section.flags & SHF_ALLOC
    ]
    placed = _by_table(sections, memories)
    if not any(placement.section.size for memory in memories for placement in placed[memory.name]):
        placed, memories = _by_kind(sections), ()
    table = {memory.name: memory for memory in memories}
    summed = [_sum(name, table.get(name), placements, reserved) for name, placements in placed.items()]
    summed = [(region, charges) for region, charges in summed if region.name != OUTSIDE or region.occupied]
    return Layout(tuple(region for region, _ in summed), tuple(c for _, charges in summed for c in charges))


def _by_table(sections: Sequence[Section], memories: Sequence[Memory]) -> dict[str, list[_Placement]]:
    placed: dict[str, list[_Placement]] = {
        name: [] for name in (*(memory.name for memory in memories), OUTSIDE)
    }
    reached = {memory: memory.origin for memory in _without_aliases(memories)}
    for section in sections if memories else ():
        addresses = [section.address]
        if section.has_contents and section.load_address != section.address:
            addresses.append(section.load_address)
        for address in addresses:
            memory = _memory_of(section, address, reached)
            placed[memory.name if memory else OUTSIDE].append(_Placement(section, address))
            if memory:
                reached[memory] = max(reached[memory], address + section.size)
    return placed


def _without_aliases(memories: Sequence[Memory]) -> Iterator[Memory]:
    """Scripts often fill RAM and go on to describe SRAM1, its first and larger part."""
    first: dict[int, Memory] = {}
    for memory in memories:
        earlier = first.setdefault(memory.origin, memory)
        if earlier is memory or not memory.length <= earlier.length <= 2 * memory.length:
            yield memory


def _memory_of(section: Section, address: int, reached: dict[Memory, int]) -> Memory | None:
    """Neither the ELF file nor the map says which region the script named, so go by address."""
    size, slack = section.size, _ALIGNMENT_SLACK
    if all(address != memory.origin for memory in reached):
        slack = max(slack, section.alignment)
    following = [memory for memory, mark in reached.items() if 0 <= address - mark < slack]
    # What follows an overflowing section belongs to its region, even where another region begins.
    if overflowing := [memory for memory in following if reached[memory] > memory.end]:
        return overflowing[0]
    starts_in = [memory for memory in reached if memory.origin <= address < memory.end]
    if not starts_in:
        return next((memory for memory in following if size or address <= memory.end), None)
    # Of regions that overlap, one that holds the section whole; then the one being filled; then the smallest.
    return min(starts_in, key=lambda each: (address + size > each.end, each not in following, each.length))


def _by_kind(sections: Sequence[Section]) -> dict[str, list[_Placement]]:
    """With no region table: flash is what has content, and ram is what is written or copied."""
    sections = [section for section in sections if section.size]
    copied = [each for each in sections if each.has_contents and each.load_address != each.address]
    fixed = [each for each in sections if not each.flags & SHF_WRITE and each.load_address == each.address]

    def in_ram(section: Section) -> bool:
        if section.has_contents and section.load_address != section.address:
            return True
        if not section.flags & SHF_WRITE:
            return False
        if not copied or not fixed:
            return True
        # Where start-up code copies data, a writable section that sits among the code is in flash.
        to_flash = min(abs(section.address - each.address) for each in (fixed[0], fixed[-1]))
        return min(abs(section.address - each.address) for each in (copied[0], copied[-1])) < to_flash

    return {
        "flash": [
            _Placement(each, each.load_address) for each in sections if each.has_contents or not in_ram(each)
        ],
        "ram": [_Placement(each, each.address) for each in sections if in_ram(each)],
    }


def _sum(
    name: str, memory: Memory | None, placements: list[_Placement], reserved: Sequence[str]
) -> tuple[Region, list[Charge]]:
    charges = []
    mark = 0
    # Of overlays that share an address, the largest comes first and takes the bytes.
    for section, address in sorted(placements, key=lambda each: (each.address, -each.section.size)):
        if (start := max(mark - address, 0)) < section.size:
            charges.append(Charge(section, name, start, section.size, False))
        mark = max(mark, address + section.size)
    occupied = sum(charge.end - charge.start for charge in charges)
    used = max(mark - memory.origin, 0) if memory else occupied
    set_aside = {
        index: charge.end - charge.start
        for index, charge in enumerate(charges)
        if is_reserved(charge.section, reserved)
    }
    elastic = 0
    if memory and used == memory.length and set_aside:
        largest = max(set_aside, key=set_aside.__getitem__)
        elastic, charges[largest] = set_aside[largest], charges[largest]._replace(elastic=True)
    origin, length = (memory.origin, memory.length) if memory else (None, None)
    return Region(name, origin, length, used, occupied, sum(set_aside.values()), elastic), charges
