"""The MEMORY CONFIGURATION of a TI map, and the region that each section is in.

           name            origin    length      used     unused   attr    fill
    PAGE 0:
      FLASHA                00080000   00002000  000001d4  00001e2c  RWIX

`used` is the sum of the sections, without the gaps between them. Each page is an address space of its own, so two
regions may have one address, and even one name.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from footprint.binary.figures import RegionKind
from footprint.binary.linkmap.contents import OutputSection, Placement, StatedRegion
from footprint.binary.linkmap.listing import MapListing, require_few_regions
from footprint.binary.linkmap.ti.allocation import HEX, AllocatedSection
from footprint.binary.regions.layout import NO_REGION

_PAGE = re.compile(r"PAGE\s+(\d{1,3}):\s*")
_RANGE = re.compile(rf"(?P<name>\S+)\s+(?P<origin>{HEX})\s+(?P<length>{HEX})\s+(?P<used>{HEX})(?:\s.*)?")
_HEADINGS = re.compile(r"name\s+origin\s.*|[-\s]+|\(bytes\).*")
# TI's headers for the C2000 lay a section without content over each peripheral, such as AdcRegsFile.
_REGISTERS = re.compile(r"(?:Regs?\d*|Table|Mboxes|Pwl|Result|Mirror)File$")


class MemoryRange(NamedTuple):
    """One line of the table, in bytes."""

    name: str
    page: int
    origin: int
    length: int
    used: int


def read_ranges(listing: MapListing, unit: int) -> list[MemoryRange]:
    """Read the table. `unit` is the bytes in an address."""
    ranges: dict[str, MemoryRange] = {}
    page = 0
    for number, line in listing.lines():
        if found := _PAGE.match(line):
            page, line = int(found[1]), line[found.end() :]
        if found := _RANGE.fullmatch(line):
            name = f"{found['name']} (page {page})" if found["name"] in ranges else found["name"]
            origin, length, used = (int(found[column], 16) * unit for column in ("origin", "length", "used"))
            ranges[name] = MemoryRange(name, page=page, origin=origin, length=length, used=used)
        elif line and not _HEADINGS.fullmatch(line):
            raise listing.damaged_at(number)
    return list(ranges.values())


def lay_out(
    allocated: Sequence[AllocatedSection], ranges: Sequence[MemoryRange], *, unit: int, source: object
) -> tuple[list[OutputSection], list[StatedRegion]]:
    """Return the sections, each with its regions, and the regions."""
    require_few_regions(len(ranges), sections=len(allocated), source=source)
    sections = []
    names_by_region: dict[str, list[str]] = {}
    for section in allocated:
        region = _find_region(ranges, section.run_page, section.run_address)
        load_region = None
        is_moved = (section.load_page, section.load_address) != (section.run_page, section.run_address)
        if is_moved and section.content != "uninitialised":
            load_region = _find_region(ranges, section.load_page, section.load_address)
        names_by_region.setdefault(region, []).append(section.name)
        sections.append(
            OutputSection(
                section.name,
                address=section.run_address,
                size=section.size,
                load_address=section.load_address if load_region else section.run_address,
                inputs=section.inputs,
                placement=Placement(section.content, region, load_region),
            )
        )

    regions = []
    for name, _, origin, length, used in ranges:
        held = names_by_region.get(name)
        kind: RegionKind | None = "other" if held and all(map(_REGISTERS.search, held)) else None
        regions.append(StatedRegion(name, origin=origin // unit, length=length, used=used, kind=kind))
    return sections, regions


def _find_region(ranges: Sequence[MemoryRange], page: int, address: int) -> str:
    """Return the region at an address. Of several, one on the right page is taken, then one that holds something."""
    around = [one for one in ranges if one.origin <= address < one.origin + one.length]
    if not around:
        return NO_REGION
    return min(around, key=lambda one: (one.page != page, not one.used, one.length)).name
