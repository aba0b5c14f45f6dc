"""The reader for the map of ILINK, IAR's ELF linker for Arm, RISC-V, STM8 and Renesas. docs/iar.md is its manual.

| part of the map                    | file          | gives                                            |
|------------------------------------|---------------|--------------------------------------------------|
| PLACEMENT SUMMARY, its directives  | directives.py | the regions, which have no names of their own    |
| PLACEMENT SUMMARY, its table       | placement.py  | the sections, and what each object put in them   |
| ENTRY LIST, and the [n] footnotes  | entries.py    | symbols, and the folder or archive of an object  |
| the closing lines                  | this one      | the totals                                       |
"""

import re
from collections import Counter

from footprint.binary.figures import Sizes
from footprint.binary.linkmap.contents import LinkMap, MapFormat, cut_short_error, failed_link_error
from footprint.binary.linkmap.iar import directives, entries, placement
from footprint.binary.linkmap.listing import MapListing, find_listing
from footprint.errors import InputError

_BANNER = re.compile(r"IAR ELF Linker V")
_BANNER_CHARACTERS = 1024
_FOR_ARM = re.compile(r"\sfor\s(?:ARM|Arm)")
_RULE = re.compile(r"^[ \t]*\*{20}", re.MULTILINE)
_GROUPED = r"\d{1,20}(?:[ ',.\xa0]\d{3}){0,6}"
_TOTAL = re.compile(
    rf"^[ \t]*(?P<size>{_GROUPED})[ \t]+bytes?[ \t]+of[ \t]+(?P<access>readonly|readwrite)[ \t]+\w+[ \t]+memory"
    rf"(?:[ \t]+\(\+[ \t]+(?P<absolute>{_GROUPED})[ \t]+absolute\))?",
    re.MULTILINE,
)
_ERRORS = re.compile(r"^[ \t]*Errors:[ \t]+(none|\d+)", re.MULTILINE)
_FIRST_ERROR = re.compile(r"^[ \t]*(?:Fatal e|E)rror(\[\w+\]:.{0,200})", re.MULTILINE)
_RW_AND_ZI = (
    "IAR's totals do not tell initialised variables from zeroed ones, so bss has both, and data is 0."
)


def _recognises(text: str) -> bool:
    return bool(_BANNER.search(text, 0, _BANNER_CHARACTERS) and "###" in text[:_BANNER_CHARACTERS]) or (
        "\n*** PLACEMENT SUMMARY" in text
    )


def _parse(text: str, source: object) -> LinkMap:
    summary = _find(text, "PLACEMENT SUMMARY", source)
    errors = _ERRORS.search(text)
    if errors is None:
        raise cut_short_error(source)
    if errors[1] not in ("none", "0"):
        first = _FIRST_ERROR.search(text)
        raise failed_link_error(source, cause=f"Error{first[1].strip()}" if first else f"errors: {errors[1]}")
    sizes, absolute = _read_totals(text)
    if summary is None or not sizes.total:
        raise InputError(
            f"{source}: this IAR map lacks its placement summary or its totals; pass the whole file"
        )

    above, table = placement.split_summary(summary)
    footnotes = entries.read_footnotes(text)
    parts = placement.read_parts(table, footnotes)
    sections, regions = placement.lay_out(parts, directives.read_directives(above), source)
    inputs = [part for section in sections for part in section.inputs]

    notes = [_RW_AND_ZI]
    if absolute:
        notes.append(f"IAR's totals leave out the {absolute:,} B that are placed at absolute addresses.")
    if entry_list := _find(text, "ENTRY LIST", source):
        entries.add_symbols(entry_list, inputs, is_arm=bool(_FOR_ARM.search(text, 0, _BANNER_CHARACTERS)))
    else:
        notes.append("The map has no entry list, so it names no symbols.")
    return LinkMap(
        sections,
        objects=tuple(dict.fromkeys(part.object for part in inputs if part.object)),
        linker="iar",
        sizes=sizes,
        notes_when_alone=tuple(notes),
        stated_regions=tuple(regions),
    )


def _find(text: str, heading: str, source: object) -> MapListing | None:
    return find_listing(text, rf"\*\*\* {heading}", _RULE, source)


def _read_totals(text: str) -> tuple[Sizes, int]:
    """Return the totals, and the bytes that they leave out because the source gives their addresses."""
    sums: Counter[str] = Counter()
    for line in _TOTAL.finditer(text):
        sums[line["access"]] += _ungroup(line["size"])
        sums["absolute"] += _ungroup(line["absolute"] or "0")
    return Sizes(text=sums["readonly"], data=0, bss=sums["readwrite"]), sums["absolute"]


def _ungroup(digits: str) -> int:
    return int(re.sub(r"\D", "", digits))


FORMAT = MapFormat(_recognises, _parse)
