"""The listing "Memory Map of the image", line by line. layout.py makes sections and regions of it.

    Load Region LR_IROM1 (Base: 0x08000000, Size: 0x00000120, Max: 0x00010000, ABSOLUTE, COMPRESSED[0x00000110])
      Execution Region ER_IROM1 (Exec base: 0x08000000, Load base: 0x08000000, Size: 0x00000100, Max: ...)
      Exec Addr    Load Addr    Size         Type   Attr      Idx    E Section Name        Object
      0x08000000   0x08000000   0x000000fe   Code   RO            3  * .text               main.o
      0x080000fe   0x080000fe   0x00000002   PAD

Before version 5.06, an execution region has only `Base:`, and a row has no load address.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from footprint.binary.linkmap.contents import cut_short_error
from footprint.binary.linkmap.listing import MapListing

_HEX = r"0x[0-9a-fA-F]{1,16}"
_REGION = re.compile(
    rf"(?P<kind>Load|Execution)\s+Region\s+(?P<name>\S+)\s+\((?:Exec\s+base|Base):\s+(?P<base>{_HEX}),"
    rf"(?:\s+Load\s+base:\s+(?P<load_base>{_HEX}),)?\s+Size:\s+(?P<size>{_HEX}),\s+Max:\s+(?P<max>{_HEX})"
    r"(?P<attributes>[^()]*)\)"
)
_COMPRESSED = re.compile(rf"COMPRESSED\[({_HEX})\]")
_ROW = re.compile(
    rf"(?P<address>{_HEX})\s+(?:(?:{_HEX}|COMPRESSED|-)\s+)?(?P<size>{_HEX})\s+"
    r"(?:PAD|(?P<type>[A-Z][a-z]+)\s+(?P<access>[A-Z]{2})\s+\d+\s+(?:\*\s+)?(?P<name>\S+)\s+(?P<object>\S.*))"
)
_OTHER_LINES = re.compile(
    r"Image (?:Entry point|does not)|(?:Exec|Base)\s+Addr\s.*Object$|\*\*\*\* No section"
)
_NO_MAXIMUM = (0xFFFF_FFFF, 0xFFFF_FFFF_FFFF_FFFF)
PAD, ZERO = "PAD", "Zero"


class InputRow(NamedTuple):
    """One input section, or padding."""

    address: int
    size: int
    type: str  # Code, Data, Zero, Ven (a veneer) or PAD
    is_writable: bool
    name: str
    object: str


@dataclass
class ScatterRegion:
    """A load region or an execution region, as its heading describes it."""

    name: str
    base: int
    size: int
    maximum: int | None
    compressed_size: int | None
    load_base: int | None
    rows: list[InputRow] = field(default_factory=list)  # of an execution region
    children: "list[ScatterRegion]" = field(default_factory=list)  # of a load region


def read_load_regions(listing: MapListing, is_last: bool) -> list[ScatterRegion]:
    """Return the load regions. `is_last` says that nothing follows the listing, so that it may be cut short."""
    lines = list(listing.lines())
    loads: list[ScatterRegion] = []
    current: ScatterRegion | None = None  # the execution region that rows belong to
    for number, line in lines:
        if current and (row := _ROW.fullmatch(line)):
            current.rows.append(_as_row(row))
        elif heading := _REGION.fullmatch(line):
            if current and not _is_whole(current):
                raise listing.damaged_at(number)
            current = _as_region(heading)
            if heading["kind"] == "Load":
                loads.append(current)
                current = None
            elif loads:
                loads[-1].children.append(current)
            else:
                raise listing.damaged_at(number)
        elif not _OTHER_LINES.match(line):
            if is_last and number == lines[-1][0]:
                raise cut_short_error(listing.source)
            raise listing.damaged_at(number)

    if current is None or not _is_whole(current) or (is_last and not _has_all_children(loads[-1])):
        raise cut_short_error(listing.source) if is_last or not lines else listing.damaged_at(lines[-1][0])
    return loads


def _as_region(heading: re.Match[str]) -> ScatterRegion:
    compressed = _COMPRESSED.search(heading["attributes"])
    maximum = int(heading["max"], 16)
    return ScatterRegion(
        name=heading["name"],
        base=int(heading["base"], 16),
        size=int(heading["size"], 16),
        maximum=None if maximum in _NO_MAXIMUM else maximum,
        compressed_size=int(compressed[1], 16) if compressed else None,
        load_base=int(heading["load_base"], 16) if heading["load_base"] else None,
    )


def _as_row(row: re.Match[str]) -> InputRow:
    return InputRow(
        address=int(row["address"], 16),
        size=int(row["size"], 16),
        type=row["type"] or PAD,
        is_writable=row["access"] == "RW",
        name=row["name"] or "",
        object=row["object"] or "",
    )


def _is_whole(region: ScatterRegion) -> bool:
    """Return whether the rows fill an execution region. Its size may be rounded up to a whole word."""
    return region.size - sum(row.size for row in region.rows) < 4


def _has_all_children(load: ScatterRegion) -> bool:
    """Return whether the execution regions that were read explain a load region's size."""
    stored = sum(row.size for child in load.children for row in child.rows if row.type != ZERO)
    end_in_place = max(
        child.base + child.size if 0 <= child.base - load.base < load.size else load.base
        for child in load.children
    )
    copied = sum(child.size for child in load.children if not 0 <= child.base - load.base < load.size)
    return max(stored, end_in_place - load.base + copied) + 4 * len(load.children) > load.size
