"""The directives at the top of the PLACEMENT SUMMARY, which are all that an IAR map says about memories.

    "A0":  place at address 0x800'0000 { ro section .intvec };
    "P1":  place in [from 0x800'0000 to 0x803'ffff] { ro };
    "P2":  place in [from 0x1fff'0000 to 0x1fff'ffff] |
                    [from 0x2000'0000 to 0x2000'ffff] { rw, block CSTACK };
    "A1":  place at end of [0x2000'0000-0x2000'ffff] { block HEAP };

A range includes its last address. Each directive with a range is a region, which is named after its label.
"""

import re
from typing import NamedTuple

from footprint.binary.linkmap.listing import MapListing, require_few_regions
from footprint.binary.regions.ranges import common, covered, merge

HEX = r"0x[0-9a-fA-F][0-9a-fA-F']{0,20}"
_PLACE = re.compile(r'"(?P<label>[^"]{1,200})": ?place (?:noload )?(?P<how>in|at) (?P<where>[^{;"]*)')
_COUNT = rf"{HEX}|\d[\d']{{0,20}}[KMG]?"
_RANGE = re.compile(
    rf"(?P<minus>- ?)?(?:\w{{1,32}}:)?\[(?:from )?(?P<first>{HEX}) ?(?P<how>to|-|size) ?(?P<last>{_COUNT})"
    rf"(?: repeat (?P<repeat>{_COUNT}))?(?: displacement (?P<step>{_COUNT}))? ?\]"
)
_RESERVE = re.compile(r'reserve region "[^"]{0,200}" ?= ?([^;"]*)')
_MULTIPLES = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_EXPANDING = re.compile(r"define block (\S+) with [^{;]{0,200}expanding size")


class PlaceRegion(NamedTuple):
    """The addresses that a directive places sections in."""

    name: str
    ranges: tuple[range, ...]  # in order, and apart

    @property
    def length(self) -> int:
        """The number of its addresses."""
        return covered(self.ranges)

    def holds(self, address: int) -> bool:
        """Return whether the address is in one of the ranges."""
        return any(address in part for part in self.ranges)


class Directives(NamedTuple):
    """What the directives say."""

    regions: list[PlaceRegion]  # no two have the same addresses
    by_label: dict[str, PlaceRegion]
    expanding_blocks: set[str]  # these take up what is left of their region
    kept_free: tuple[range, ...]  # by `reserve region`, as for a debugger's monitor


def number(digits: str) -> int:
    """Return the value of a hexadecimal number, whose digits may be grouped as in 0x800'3f50."""
    return int(digits.replace("'", ""), 16)


def read_directives(listing: MapListing) -> Directives:
    """Read the directives, however their lines are broken."""
    text = " ".join(listing.text.split())
    places = list(_PLACE.finditer(text))
    require_few_regions(len(places) + text.count("[from"), sections=0, source=listing.source)
    regions: dict[tuple[range, ...], PlaceRegion] = {}
    by_label = {}
    # `place at end of` has a range too, which is a region only if no `place in` has those addresses.
    for place in sorted(places, key=lambda place: place["how"] == "at"):
        ranges = _read_ranges(place["where"], listing)
        if place["how"] == "in" and not _RANGE.search(place["where"]):
            raise listing.damaged_at(listing.first_line)
        is_known = place["how"] == "at" and any(
            common(part, other) for part in ranges for known in regions for other in known
        )
        if ranges and not is_known:
            region = PlaceRegion(place["label"], ranges)
            by_label[region.name] = regions.setdefault(ranges, region)
        require_few_regions(sum(map(len, regions)), sections=0, source=listing.source)
    kept_free = _read_ranges(" ".join(_RESERVE.findall(text)), listing)
    return Directives(list(regions.values()), by_label, set(_EXPANDING.findall(text)), kept_free)


def _read_ranges(expression: str, listing: MapListing) -> tuple[range, ...]:
    """Read a union of ranges, each of which may be repeated or taken away."""
    ranges: list[range] = []
    for found in _RANGE.finditer(expression):
        start, last = number(found["first"]), _count(found["last"])
        size = last if found["how"] == "size" else last + 1 - start
        repeat = _count(found["repeat"] or "1")
        step = _count(found["step"]) if found["step"] else size
        require_few_regions(len(ranges) + repeat, sections=0, source=listing.source)
        copies = [range(start + index * step, start + index * step + size) for index in range(repeat)]
        if not found["minus"]:
            ranges += copies
            continue
        require_few_regions(len(ranges) * repeat, sections=0, source=listing.source)
        for gap in merge(copies):
            below = [range(part.start, min(part.stop, gap.start)) for part in ranges]
            ranges = merge(below + [range(max(part.start, gap.stop), part.stop) for part in ranges])
    return tuple(merge(ranges))


def _count(digits: str) -> int:
    if digits.startswith("0x"):
        return number(digits)
    return int(digits.rstrip("KMG").replace("'", "")) * _MULTIPLES.get(digits[-1], 1)
