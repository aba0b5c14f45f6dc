"""The map of Microchip's XC16, a GNU ld for the PIC24 and dsPIC. gnu.py reads it, and then calls this module.

Program and data memory reuse each other's addresses, and two addresses of program memory are one instruction of
three bytes. The list of sections tells neither, but a report above it does:

    Program Memory  [Origin = 0x200, Length = 0x15600]

    section                    address   length (PC units)   length (bytes) (dec)
    .text                        0x200              0x1fc8          0x2fac  (12204)

                         Total program memory used (bytes):         0x2fac  (12204) 9%
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from footprint import limits
from footprint.binary.linkmap.contents import (
    Content,
    LinkMap,
    OutputSection,
    Placement,
    StatedRegion,
    reformatted_error,
)
from footprint.binary.linkmap.section_flags import is_named_like_bss
from footprint.binary.regions.layout import NO_REGION
from footprint.config.rules import Memory

_NUMBER = r"(0|0x[0-9a-f]{1,16})"
_HEADING = re.compile(
    rf'^"?(\w[\w ]{{0,40}}?)"? Memory +\[Origin = {_NUMBER}, Length = {_NUMBER}\]', re.MULTILINE
)
_ROW = re.compile(rf"(\S+) +{_NUMBER} +{_NUMBER} +{_NUMBER} +\(\d+\)")
_TOTAL = re.compile(r"Total .{0,60} used \(bytes\): +\w+ +\((\d{1,20})\)")
_PROGRAM_COLUMN = "(PC units)"
_NAME_WIDTH = 20  # only so much of a name is compared, in case the report clips it
_TAKES_NO_MEMORY = (".debug", ".comment", ".stab", "__c30_", ".heap", ".stack")
_NOTE = "Program memory is given in bytes, three for every two addresses, as XC16 reports it."


class _Report(NamedTuple):
    """What the report says about one region."""

    region: StatedRegion
    is_program: bool
    rows: Counter[tuple[str, int, int]]  # each section's name, address and length, the last in addresses too


def recognises(text: str) -> bool:
    """Return whether a map of GNU ld has XC16's report on program memory."""
    return _PROGRAM_COLUMN in text and _HEADING.search(text) is not None


def in_bytes(link_map: LinkMap, text: str, source: object) -> LinkMap:
    """Return the map as gnu.py read it, with each section in its region and with all sizes in bytes."""
    reports = list(_read_reports(text, link_map.memories, source))
    reported = {report.region.name for report in reports}
    # The vectors and the configuration words are in program memory too, but not in the report.
    others = [memory for memory in link_map.memories if memory.name not in reported]
    pairs = len(link_map.sections) * (len(reports) + len(others))
    limits.require(pairs, limits.COMPARISONS, where=source, what="pairs of a section and a region")

    sections = []
    used: Counter[str] = Counter()
    for section in link_map.sections:
        if not section.size or section.name.startswith(_TAKES_NO_MEMORY):
            continue
        if report := _take_row(reports, section):
            region, is_program = report.region.name, report.is_program
        else:
            around = (memory.name for memory in others if memory.origin <= section.load_address < memory.end)
            region, is_program = next(around, NO_REGION), True
        sections.append(_in_program(section, region) if is_program else _in_data(section, region))
        used[region] += sections[-1].size

    regions = [report.region for report in reports]
    regions += [
        StatedRegion(memory.name, memory.origin, _bytes(memory.length), used[memory.name], kind="flash")
        for memory in others
    ]
    return replace(
        link_map,
        sections=sections,
        memories=(),
        stated_regions=tuple(regions),
        notes=(*link_map.notes, _NOTE),
    )


def _read_reports(text: str, memories: Sequence[Memory], source: object) -> Iterator[_Report]:
    headings = list(_HEADING.finditer(text))
    limits.require(len(headings), limits.MAP_REGIONS, where=source, what="regions")
    names = {(memory.origin, memory.length): memory.name for memory in memories}
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    for heading, end in zip(headings, ends, strict=True):
        total = _TOTAL.search(text, heading.end(), end)
        if total is None:
            raise reformatted_error(source, text.count("\n", 0, heading.end()) + 1)
        body = text[heading.end() : total.start()]
        is_program = _PROGRAM_COLUMN in body
        rows = Counter(
            (row[1][:_NAME_WIDTH], int(row[2], 16), int(row[3 if is_program else 4], 16))
            for row in map(_ROW.match, body.splitlines())
            if row
        )
        origin, length = int(heading[2], 16), int(heading[3], 16)
        name = heading[1].lower()
        if all(memory.name != name for memory in memories):
            name = names.get((origin, length), heading[1])
        region = StatedRegion(
            name,
            origin,
            length=_bytes(length) if is_program else length,
            used=int(total[1]),
            kind="flash" if is_program else "ram",
        )
        yield _Report(region, is_program, rows)


def _take_row(reports: Sequence[_Report], section: OutputSection) -> _Report | None:
    """Return the report that has a row for the section, and cross that row off."""
    row = section.name[:_NAME_WIDTH], section.load_address, section.size
    for report in reports:
        if report.rows[row]:
            report.rows[row] -= 1
            return report
    return None


def _bytes(addresses: int) -> int:
    return addresses * 3 // 2


def _in_data(section: OutputSection, region: str) -> OutputSection:
    """Initial values are in .dinit, which is a section of program memory."""
    content: Content = "uninitialised" if is_named_like_bss(section) else "variables"
    return replace(section, placement=Placement(content, region))


def _in_program(section: OutputSection, region: str) -> OutputSection:
    """Constants are listed at the data address through which they are read, and counted where they are stored."""

    def moved(address: int) -> int:
        return _bytes(address - section.address + section.load_address)

    inputs = [
        part._replace(
            address=moved(part.address),
            size=_bytes(part.size),
            symbols=[symbol._replace(address=moved(symbol.address)) for symbol in part.symbols],
        )
        for part in section.inputs
    ]
    address = moved(section.address)
    content: Content = "code" if section.address == section.load_address else "constants"
    return replace(
        section,
        address=address,
        load_address=address,
        size=_bytes(section.size),
        inputs=inputs,
        placement=Placement(content, region),
    )
