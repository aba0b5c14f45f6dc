"""Regions as windows on physical memory: the addresses that each one stands for, and those that it has taken.

Most regions are at their physical addresses. Two kinds are not:

- On MIPS, KSEG0 (cached) and KSEG1 (uncached) both show the first 512 MiB of memory.
- A chip may have its RAM once on the instruction bus and once on the data bus. No file states that, but the spacer
  at the start of the data region ends where the code ends.

layout.py makes the windows, and `binary.memories` joins those that overlap.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from footprint.binary.elf import EM_MIPS, Elf, Section
from footprint.binary.figures import Region, RegionKind
from footprint.config.rules import Memory

_KSEG0_AND_KSEG1 = range(0x8000_0000, 0xC000_0000)
_KSEG_SIZE = 0x2000_0000
_BUS_SPACING = 0x1_0000  # two addresses of one byte differ by a multiple of this
_LARGEST_ALIGNMENT = 512


class MemoryWindow(NamedTuple):
    """A region, in physical addresses."""

    name: str
    kind: RegionKind
    addresses: range
    taken: Sequence[range]


def has_kernel_segments(memories: Sequence[Memory], elf: Elf | None) -> bool:
    """Return whether addresses are those of MIPS. A map names no processor, so its regions' names must tell."""
    if elf and elf.machine == EM_MIPS:
        return True
    return any("kseg" in memory.name.lower() for memory in memories)


def seen_through_its_region(section: Section, memories: Sequence[Memory]) -> Section:
    """Return a MIPS section at its address in the other kernel segment, if only that one lies in a region.

    XC32 allocates `coherent` variables in kseg0_data_mem, and then gives them their addresses in KSEG1.
    """

    def is_in_a_region(address: int) -> bool:
        return any(memory.origin <= address < memory.end for memory in memories)

    other = section.address ^ _KSEG_SIZE
    if (
        section.address not in _KSEG0_AND_KSEG1
        or is_in_a_region(section.address)
        or not is_in_a_region(other)
    ):
        return section
    load_address = section.load_address if section.is_copied else other
    return section._replace(address=other, load_address=load_address)


def find_windows(
    regions: Sequence[Region],
    *,
    taken: Mapping[str, Sequence[range]],
    spacers: Mapping[str, Sequence[Section]],
    is_mips: bool,
) -> tuple[MemoryWindow, ...]:
    """Return a window for each region of the table. `taken` and `spacers` are by region, at the linker's addresses."""
    windows = []
    for region in regions:
        if region.origin is None or region.length is None:
            continue
        shift = 0
        if is_mips and region.origin in _KSEG0_AND_KSEG1:
            shift = region.origin % _KSEG_SIZE - region.origin
        elif region.kind == "ram":
            for spacer in spacers.get(region.name, ()):
                shift = shift or _distance_to_other_bus(spacer, region, regions)
        addresses = range(region.origin + shift, region.origin + region.length + shift)
        moved = [range(part.start + shift, part.stop + shift) for part in taken[region.name]]
        windows.append(MemoryWindow(region.name, region.kind, addresses, moved))
    return tuple(windows)


def _distance_to_other_bus(spacer: Section, region: Region, regions: Sequence[Region]) -> int:
    """Return what to add to the region's addresses to get those of the RAM that its spacer steps over, or 0."""
    if spacer.address != region.origin:
        return 0
    for other in regions:
        if other is region or other.kind != "ram" or other.origin is None or not other.used:
            continue
        if other.length == region.length and 0 <= spacer.size - other.used < _LARGEST_ALIGNMENT:
            return other.origin - spacer.address
        end = other.origin + other.used
        padding = (spacer.end - end) % _BUS_SPACING
        if padding < _LARGEST_ALIGNMENT and spacer.size <= other.used + padding:
            return end + padding - spacer.end
    return 0
