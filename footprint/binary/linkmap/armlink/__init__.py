"""The reader for the map of armlink, the linker of Keil MDK and Arm Compiler 4, 5 and 6. docs/keil.md is its manual.

Lines of = signs divide the map into listings, each of which can be switched off:

| listing                 | file          | gives                                                   |
|-------------------------|---------------|---------------------------------------------------------|
| Memory Map of the image | memory_map.py | load regions, their execution regions, and each input   |
|                         | layout.py     | the sections and regions that follow from those         |
| Image Symbol Table      | symbols.py    | symbols with their sizes                                |
| Image component sizes   | totals.py     | the totals, and without a memory map each object's size |
"""

import re

from footprint.binary.linkmap.armlink import layout, memory_map, symbols, totals
from footprint.binary.linkmap.contents import LinkMap, MapFormat, cut_short_error
from footprint.binary.linkmap.listing import find_listing
from footprint.errors import InputError

_RULE = re.compile(r"^[ \t]*={20}", re.MULTILINE)
_BANNER = re.compile(r"Tool: armlink|^ARM Linker, ", re.MULTILINE | re.IGNORECASE)
_BANNER_CHARACTERS = 1024
_MEMORY_MAP, _SYMBOL_TABLE, _SIZES = "Memory Map of the image", "Image Symbol Table", "Image component sizes"
_HOW_TO_LIST = (
    "tick Memory Map, Symbols, Size Info and Totals Info, or link with --map --symbols --info=sizes"
)


def _recognises(text: str) -> bool:
    if _BANNER.search(text, 0, _BANNER_CHARACTERS):
        return True
    # What armlink prints to the console has no banner.
    return f"\n{_MEMORY_MAP}\n" in text or f"\n{_SIZES}\n" in text


def _parse(text: str, source: object) -> LinkMap:
    regions_listing = find_listing(text, _MEMORY_MAP, _RULE, source)
    symbol_table = find_listing(text, _SYMBOL_TABLE, _RULE, source)
    sizes_listing = find_listing(text, _SIZES, _RULE, source)
    stated = totals.read_totals(text, source)
    if sizes_listing and not stated:
        raise cut_short_error(source)
    totals.refuse_failed_link(text, source, has_memory_map=regions_listing is not None)
    if regions_listing is None:
        if stated is None:
            raise InputError(
                f"{source}: this armlink map has no memory map and no totals; if it is not cut short, {_HOW_TO_LIST}"
            )
        return totals.as_link_map(stated, sizes_listing, note=f"The map has no memory map; {_HOW_TO_LIST}.")

    load_regions = memory_map.read_load_regions(regions_listing, is_last=stated is None)
    sections, regions = layout.lay_out(load_regions, source)
    inputs = [part for section in sections for part in section.inputs]
    notes, notes_when_alone = layout.describe(load_regions, regions), []

    if symbol_table:
        are_all_placed = symbols.add_symbols(symbol_table, inputs)
        if not are_all_placed and not stated:
            raise cut_short_error(source)
    else:
        notes_when_alone.append("The map has no symbol table, so symbols are named after their sections.")
        symbols.add_symbols_from_names(inputs)
    if not stated:
        notes_when_alone.append(
            "The map ends without totals, so they are summed from its regions; if it was cut short, they are too small."
        )
    return LinkMap(
        sections,
        objects=tuple(dict.fromkeys(part.object for part in inputs if part.object)),
        linker="armlink",
        sizes=stated.sizes if stated else layout.sum_sizes(load_regions),
        notes=tuple(notes),
        notes_when_alone=tuple(notes_when_alone),
        stated_regions=tuple(regions),
    )


FORMAT = MapFormat(_recognises, _parse)
