"""The reader for the map of Texas Instruments' linker, for any of its processors. docs/ti.md is its manual.

| listing                | file          | gives                                              |
|------------------------|---------------|----------------------------------------------------|
| MEMORY CONFIGURATION   | memory.py     | the regions, each with the sum of what it holds    |
| SECTION ALLOCATION MAP | allocation.py | the sections, and what each object put in them     |
| MODULE SUMMARY         | this one      | the totals; older versions have none               |
| GLOBAL SYMBOLS         | symbols.py    | the addresses of global symbols, but not the sizes |

On the C2000 an address is a 16-bit word, and the map counts words. Every number is turned into bytes as it is read.
"""

import re
from collections.abc import Sequence

from footprint.binary.figures import Sizes
from footprint.binary.linkmap.contents import LinkMap, MapFormat, OutputSection, cut_short_error
from footprint.binary.linkmap.listing import MapListing, find_listing
from footprint.binary.linkmap.ti import allocation, memory, symbols
from footprint.errors import InputError

_BANNER = re.compile(r"^.{0,100} Linker .{0,60}(?:v|Version )\d", re.MULTILINE)
_BANNER_CHARACTERS = 1024
_NEXT_HEADING = re.compile(
    r"^[ \t]*(?:SE\w+ ALLOCATION MAP|MODULE SUMMARY|LINKER GENERATED |GLOBAL (?:DATA )?SYMBOLS|FAR CALL TRAMP"
    r"|[A-Z]{2,30}(?: [A-Z]{2,30}){1,5}:?[ \t]*$)",
    re.MULTILINE,
)
_SYMBOL_COUNT = re.compile(r"^[ \t]*\[\d+ symbols?\]", re.MULTILINE)
_GRAND_TOTAL = re.compile(r"Grand Total:[ \t]+(\d{1,20})[ \t]+(\d{1,20})[ \t]+(\d{1,20})[ \t]*\n")
# The processors whose address is more than a byte. The C55x has both units, and its map gives bytes too.
_BYTES_PER_ADDRESS = {re.compile(r"C2000|C2[78]|C2x|C54"): 2, re.compile(r"C[34]x"): 4}
_SYMBOLS_WITHOUT_SIZES = (
    "The map gives symbols no sizes, so each reaches to the next, and may include statics after it."
)
_NO_SYMBOLS = "The map lists no symbols, so it may be cut short; only what has a section of its own is named."


def _recognises(text: str) -> bool:
    head = text[:_BANNER_CHARACTERS]
    return "OUTPUT FILE NAME:" in head or bool(_BANNER.search(head) and ">> Linked" in head)


def _parse(text: str, source: object) -> LinkMap:
    def find(heading: str) -> MapListing | None:
        return find_listing(text, heading, _NEXT_HEADING, source)

    table, listed = find("MEMORY CONFIGURATION"), find("SECTION ALLOCATION MAP")
    symbol_list = find("GLOBAL SYMBOLS(?:: SORTED ALPHABETICALLY.*)?") or find("GLOBAL SYMBOLS: SORTED BY.*")
    total = _GRAND_TOTAL.search(text)
    # The last line counts the symbols. With the symbols switched off, the totals show that the figures are whole.
    if not _SYMBOL_COUNT.search(text) and (symbol_list or not total):
        raise cut_short_error(source)
    banner = _BANNER.search(text, 0, _BANNER_CHARACTERS)
    if table is None or listed is None or banner is None:
        raise InputError(
            f"{source}: this TI map lacks its banner, its memory configuration or its sections; "
            "link without --mapfile_contents, and pass the whole file"
        )

    tool = banner[0]
    unit = next((unit for pattern, unit in _BYTES_PER_ADDRESS.items() if pattern.search(tool)), 1)
    ranges = memory.read_ranges(table, unit)
    allocated = allocation.read_sections(listed, unit, segments=find("SEGMENT ALLOCATION MAP"))
    sections, regions = memory.lay_out(allocated, ranges, unit=unit, source=source)
    symbols.add_symbols(symbol_list, allocated, unit=unit, is_arm="ARM" in tool.upper() or "TMS470" in tool)

    notes = []
    if unit > 1:
        notes.append(
            f"The map counts {8 * unit}-bit words. Sizes are given in bytes, {unit} for each word; "
            "origins are the map's word addresses."
        )
    if total:
        code, read_only, read_write = (int(digits) * unit for digits in total.groups())
        sizes = Sizes(text=code + read_only, data=0, bss=read_write)
        about_totals = (
            "The totals are the map's Grand Total, which leaves out holes, counts code that is copied to RAM twice, "
            "and has all variables in bss."
        )
    else:
        sizes = _sum_sizes(sections)
        about_totals = (
            "The map states no totals, so text is the sections with content, and bss is the others."
        )
    return LinkMap(
        sections,
        objects=tuple(dict.fromkeys(part.object for one in sections for part in one.inputs if part.object)),
        linker="ti",
        sizes=sizes,
        notes=tuple(notes),
        notes_when_alone=(about_totals, _SYMBOLS_WITHOUT_SIZES if symbol_list else _NO_SYMBOLS),
        stated_regions=tuple(regions),
        bytes_per_address=unit,
    )


def _sum_sizes(sections: Sequence[OutputSection]) -> Sizes:
    bss = sum(one.size for one in sections if one.placement and one.placement.content == "uninitialised")
    return Sizes(text=sum(section.size for section in sections) - bss, data=0, bss=bss)


FORMAT = MapFormat(_recognises, _parse)
