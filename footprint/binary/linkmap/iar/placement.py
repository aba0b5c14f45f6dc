"""The table of the PLACEMENT SUMMARY, and the sections and regions that follow from it.

      Section          Kind         Address   Size  Object
    "P2", part 1 of 2:                       0x208            a part; this size includes the alignment after it
      P2-1                      0x2000'0000    0x6  <Init block>        a block, which only groups what follows
        .data          inited   0x2000'0000    0x6  main.o [1]          an input section
      CSTACK                    0x2000'0006  0x200  <Block>
        CSTACK         uninit   0x2000'0006  0x200  <Block tail>        the room that a block sets aside
                              - 0x2000'0206  0x206            the part's end, and its size

Newer versions have a column for the alignment, and a long section name may have a line to itself. The start values
of what is `inited` are input sections of their own, called "Initializer bytes", which may be compressed.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from footprint.binary.figures import RegionKind
from footprint.binary.linkmap.contents import (
    INITIALISERS,
    Content,
    InputSection,
    OutputSection,
    Placement,
    StatedRegion,
)
from footprint.binary.linkmap.iar.directives import HEX, Directives, PlaceRegion, number
from footprint.binary.linkmap.iar.entries import name_object
from footprint.binary.linkmap.listing import MapListing, require_few_regions
from footprint.binary.regions.ranges import common, covered

_COLUMNS = re.compile(
    r"^[ \t]*Section[ \t]+Kind[ \t]+Address[ \t]+(\w+[ \t]+)?Size[ \t]+Object[ \t]*$", re.MULTILINE
)
_PART = re.compile(
    rf'(?:"(?P<label>[^"]+)"|(?P<words>[A-Z][\w ]+))(?:, part \d+ of \d+)?:(?:\s+(?P<size>{HEX}))?'
)
_PART_END = re.compile(rf"-\s+(?P<end>{HEX})\s+(?P<size>{HEX})")
_FIGURES = rf"(?<!\S)(?P<address>{HEX})\s+%s(?P<size>{HEX})\s+(?P<object>\S.*)"
_ROW = re.compile(_FIGURES % "")
_ROW_WITH_ALIGNMENT = re.compile(_FIGURES % r"(?:[\d-][\w'-]*\s+)?")
_KIND = re.compile(r"(?<!\S)(?:r[ow] (?:code|data)|const|inited|zero|uninit|noinit)$")
_OTHER_LINES = re.compile(r"[-\s]+|part \d+:")
_NOT_STORED = ("inited", "zero", "uninit", "noinit")
_ABSOLUTE = "Absolute sections"


class PlacedInput(NamedTuple):
    """An input section with its kind, such as "ro code"."""

    section: InputSection
    kind: str


@dataclass
class PlacedPart:
    """A run of addresses that one directive filled. The ELF file has a section for it."""

    label: str  # such as P1; or P2-P3 or P2|P4, where directives share their addresses
    padded_size: int
    addresses: range = range(0)
    inputs: list[PlacedInput] = field(default_factory=list)


def split_summary(summary: MapListing) -> tuple[MapListing, MapListing]:
    """Return the directives, and the table below its column headings."""
    columns = _COLUMNS.search(summary.text)
    if columns is None:
        raise summary.damaged_at(summary.first_line)
    above, table = summary.text[: columns.start()], summary.text[columns.start() :]
    table = table.partition("Unused ranges:")[0]
    return (
        MapListing(above, summary.first_line, summary.source),
        MapListing(table, summary.first_line + above.count("\n"), summary.source),
    )


def read_parts(table: MapListing, footnotes: Mapping[str, str]) -> list[PlacedPart]:
    """Read the table, whose first line has the column headings."""
    lines = table.lines()
    line_number, headings = next(lines)
    row_pattern = _ROW if len(headings.split()) == 5 else _ROW_WITH_ALIGNMENT
    parts: list[PlacedPart] = []
    is_open = False  # the last part has not had its closing line
    long_name = ""
    for line_number, line in lines:
        if (heading := _PART.fullmatch(line)) and not long_name:
            if is_open and any(placed.section.size for placed in parts[-1].inputs):
                raise table.damaged_at(line_number)
            parts.append(PlacedPart(heading["label"] or heading["words"], number(heading["size"] or "0x0")))
            is_open = True
        elif is_open and (closing := _PART_END.fullmatch(line)):
            end = number(closing["end"])
            parts[-1].addresses = range(max(end - number(closing["size"]), 0), end)
            is_open = False
        elif is_open and (row := row_pattern.search(line)):
            before = line[: row.start()].rstrip()
            if kind := _KIND.search(before):
                name = before[: kind.start()].rstrip() or long_name
                parts[-1].inputs.append(PlacedInput(_as_input(name, row, footnotes), kind[0]))
            elif not row["object"].startswith("<"):
                raise table.damaged_at(line_number)
            long_name = ""
        elif is_open and re.fullmatch(HEX, line) and not parts[-1].padded_size:
            parts[-1].padded_size = number(line)  # after a long label
        elif not _OTHER_LINES.fullmatch(line):
            if long_name or not is_open or re.search(r"(?<!\S)0x|\]$", line):
                raise table.damaged_at(line_number)
            long_name = line
    if is_open and any(placed.section.size for placed in parts[-1].inputs):
        raise table.damaged_at(line_number)
    return [part for part in parts if part.addresses]


def lay_out(
    parts: Sequence[PlacedPart], directives: Directives, source: object
) -> tuple[list[OutputSection], list[StatedRegion]]:
    """Return the sections and the regions. A region uses all that lies in its ranges, whoever put it there."""
    range_count = sum(len(region.ranges) for region in directives.regions)
    require_few_regions(range_count, sections=len(parts) + len(directives.kept_free), source=source)
    sections: list[OutputSection] = []
    held: dict[str, list[range]] = {region.name: [] for region in directives.regions}
    outside: dict[str, list[range]] = {}  # by label: what was placed at an address that is in no region
    for part in parts:
        if region := _find_region(part, directives):
            name = region.name
            held[name].append(part.addresses)  # it may reach beyond the region's ranges
        else:
            name = f"{part.label} (outside)" if part.label in held else part.label
            outside.setdefault(name, []).append(part.addresses)
        sections += _sections_of(part, name, directives.expanding_blocks)

    taken = [*map(_padded, parts), *directives.kept_free]
    regions = []
    for region in directives.regions:
        inside = [common(part, addresses) for part in taken for addresses in region.ranges]
        used = covered(inside + held[region.name])
        regions.append(
            StatedRegion(region.name, origin=region.ranges[0].start, length=region.length, used=used)
        )
    for name, placed in outside.items():
        kind: RegionKind | None = (
            "other" if name == _ABSOLUTE else None
        )  # mostly the registers of peripherals
        regions.append(StatedRegion(name, origin=None, length=None, used=covered(placed), kind=kind))
    require_few_regions(len(regions), sections=len(parts), source=source)
    return sections, regions


def _as_input(name: str, row: re.Match[str], footnotes: Mapping[str, str]) -> InputSection:
    is_initialiser = row["object"].startswith("<for ") or name == ".iar.init_table"
    return InputSection(
        name,
        address=number(row["address"]),
        size=number(row["size"]),
        object=name_object(row["object"], footnotes),
        symbols=[],
        label=INITIALISERS if is_initialiser else f"[section {name}]",
    )


def _padded(part: PlacedPart) -> range:
    start = part.addresses.start
    return range(start, max(start + part.padded_size, part.addresses.stop))


def _find_region(part: PlacedPart, directives: Directives) -> PlaceRegion | None:
    """Return the region of the part's own directive, or else the smallest that it lies in."""
    start = part.addresses.start
    for label in [part.label, *re.split(r"[-|]", part.label)]:
        region = directives.by_label.get(label)
        if region and region.holds(start):
            return region
    around = [region for region in directives.regions if region.holds(start)]
    return min(around, key=lambda region: region.length, default=None)


def _sections_of(part: PlacedPart, region: str, expanding: set[str]) -> Iterator[OutputSection]:
    """Yield a section for each run of inputs that are stored or not. Mostly that is one for the whole part."""
    inputs = sorted(
        (
            placed
            for placed in part.inputs
            if placed.section.size and placed.section.address in part.addresses
        ),
        key=lambda placed: placed.section.address,
    )
    groups = groupby(inputs, lambda placed: (placed.kind in _NOT_STORED, placed.section.name in expanding))
    runs = [list(run) for _, run in groups] or [[]]
    starts = [part.addresses.start, *(run[0].section.address for run in runs[1:])]
    for run, start, end in zip(runs, starts, [*starts[1:], part.addresses.stop], strict=True):
        is_elastic = any(placed.section.name in expanding for placed in run)
        placement = Placement(_content(run), region, in_elf=_padded(part), is_elastic=is_elastic)
        sections = [placed.section for placed in run]
        yield OutputSection(part.label, start, end - start, start, sections, placement=placement)


def _content(run: Sequence[PlacedInput]) -> Content:
    kinds = {placed.kind for placed in run}
    if kinds.issubset(_NOT_STORED):
        return "uninitialised"
    if kinds & {"ro code", "rw code"}:
        return "code"
    return "variables" if "rw data" in kinds else "constants"
