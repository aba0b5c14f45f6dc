"""The listing "Image component sizes", and the totals below it.

      Code (inc. data)   RO Data    RW Data    ZI Data      Debug
       212         72        188        400       1024        724   main.o
       212         72        188        400       1024        724   Grand Totals
       212         72        188        120          0          0   ROM Totals

"inc. data" is a part of Code. In the ROM totals, RW Data is as large as it is in flash, where it may be compressed.
"""

import re
from typing import NamedTuple

from footprint.binary.figures import Sizes
from footprint.binary.linkmap.contents import (
    INITIALISERS,
    Content,
    InputSection,
    LinkMap,
    OutputSection,
    Placement,
    StatedRegion,
    cut_short_error,
    failed_link_error,
)
from footprint.binary.linkmap.listing import MapListing
from footprint.errors import InputError

_COLUMNS = r"(\d{1,20})[ \t]+\d+[ \t]+(\d{1,20})[ \t]+(\d{1,20})[ \t]+(\d{1,20})[ \t]+\d+[ \t]+"
_ROW = re.compile(_COLUMNS + r"(\S.*)")
_TOTALS = re.compile(rf"^[ \t]*{_COLUMNS}(Grand|ROM) Totals", re.MULTILINE)
_ERROR = re.compile(r"Error: (L\d{4}E:.{0,200})")
_REGION_OVERFLOWS = ("L6220E", "L6221E")


class SizeColumns(NamedTuple):
    """One row's bytes."""

    code: int
    read_only: int
    read_write: int
    zeros: int


class StatedTotals(NamedTuple):
    """The Grand Totals, and what the RW Data takes in flash."""

    columns: SizeColumns
    read_write_in_rom: int

    @property
    def sizes(self) -> Sizes:
        """The totals under footprint's names."""
        code, read_only, read_write, zeros = self.columns
        return Sizes(text=code + read_only, data=read_write, bss=zeros)


def read_totals(text: str, source: object) -> StatedTotals | None:
    """Return the totals, or None if the map has none."""
    position = text.find("Grand Totals")
    if position < 0:
        return None
    rows = list(_TOTALS.finditer(text, text.rfind("\n", 0, position) + 1))
    if len(rows) > 2:
        raise InputError(f"{source}: holds the maps of several links; give each link a map of its own")
    if [row[5] for row in rows] != ["Grand", "ROM"]:
        raise cut_short_error(source)
    grand, rom = map(_columns, rows)
    return StatedTotals(grand, read_write_in_rom=rom.read_write)


def refuse_failed_link(text: str, source: object, has_memory_map: bool) -> None:
    """Raise an error if the map reports one, unless it is of a region that the memory map shows overflowing."""
    for error in _ERROR.finditer(text):
        if not (has_memory_map and error[1].startswith(_REGION_OVERFLOWS)):
            raise failed_link_error(source, cause=error[1].strip().rstrip("."))


def as_link_map(totals: StatedTotals, listing: MapListing | None, note: str) -> LinkMap:
    """Return a map that has a section for each column and the regions flash and ram, for want of a memory map."""
    objects = _read_objects(listing) if listing else []
    columns: list[tuple[str, Content, str]] = [
        ("Code", "code", "flash"),
        ("RO Data", "constants", "flash"),
        ("RW Data", "uninitialised", "ram"),
        ("ZI Data", "uninitialised", "ram"),
    ]
    sections = []
    address = 0
    for index, (name, content, region) in enumerate(columns):
        size, position, inputs = totals.columns[index], address, []
        for object_file, row in objects:
            inputs.append(InputSection(name, position, row[index], object_file, symbols=[]))
            position += row[index]
        inputs.append(InputSection(name, position, max(address + size - position, 0), object="", symbols=[]))
        sections.append(
            OutputSection(name, address, size, address, inputs, placement=Placement(content, region))
        )
        address += size

    stored = totals.read_write_in_rom
    image = InputSection("RW Data", address, stored, object="", symbols=[], label=INITIALISERS)
    sections.append(
        OutputSection("RW Data", address, stored, address, [image], placement=Placement("constants", "flash"))
    )
    sizes = totals.sizes
    return LinkMap(
        sections,
        objects=tuple(dict.fromkeys(name for name, _ in objects)),
        linker="armlink",
        sizes=sizes,
        notes=(note,),
        stated_regions=(
            StatedRegion("flash", origin=None, length=None, used=sizes.text + stored, kind="flash"),
            StatedRegion("ram", origin=None, length=None, used=sizes.data + sizes.bss, kind="ram"),
        ),
        has_addresses=False,
    )


def _read_objects(listing: MapListing) -> list[tuple[str, SizeColumns]]:
    """Return the objects and library members. The table of whole libraries repeats the members."""
    objects = []
    is_wanted = False
    for _, line in listing.lines():
        if line.startswith("Code"):
            is_wanted = line.endswith(("Object Name", "Member Name"))
        elif is_wanted and (row := _ROW.fullmatch(line)) and not row[5].endswith((" Totals", ")")):
            objects.append((row[5], _columns(row)))
    return objects


def _columns(row: re.Match[str]) -> SizeColumns:
    return SizeColumns._make(map(int, row.groups()[:4]))
