"""The reader of gold's link map.

It lists sections as GNU ld does, so gnu_listing.py reads them. It has no region table and no statements of the
script. What gold makes itself has a description in place of a name, which may be translated, and no object file:

     ** file header
                    0x07fff000       0x34                       the first such line; the sections follow it
    .rodata         0x08000080       0x40
     ** merge strings
                    0x08000080       0x28
     .rodata.texts  0x080000a8       0x18 texts.o
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from footprint.binary.linkmap.contents import (
    DATA_STATEMENT,
    InputSection,
    LinkMap,
    MapFormat,
    OutputSection,
    cut_short_error,
)
from footprint.binary.linkmap.gnu_listing import HEX, MADE_BY_GOLD, read_inclusions, read_listing
from footprint.binary.linkmap.symbol_addresses import with_true_addresses
from footprint.errors import InputError

_PART_MADE_BY_GOLD = re.compile(rf"^ \*\* \S.{{0,80}}?\s{{1,40}}{HEX}[ \t]+{HEX}", re.MULTILINE)
_FILLS = ("fill", "zero fill")
# The names that such parts have in other linkers' maps, from which claims.py chooses their labels.
_USUAL_NAMES = {
    "merge strings": ".rodata.str",
    "merge constants": ".rodata.cst",
    "common": "COMMON",
    "expression": DATA_STATEMENT,
}


def recognises(text: str) -> bool:
    """Return whether a text is a map of gold."""
    return _PART_MADE_BY_GOLD.search(text) is not None


def parse(text: str, source: object) -> LinkMap:
    """Parse a text that `recognises` accepted. `source` is what error messages call the map."""
    file_header = _PART_MADE_BY_GOLD.search(text)
    assert file_header
    above = text[: file_header.start()].splitlines()
    # Every link has one table of section names, and it follows all that is loaded.
    links = text.count("\n.shstrtab ", file_header.start())
    if not links:
        raise cut_short_error(source)
    if links > 1:
        raise InputError(f"{source}: holds the maps of several links; give each link a map of its own")

    listed = read_listing(text, start=file_header.start(), source=source).sections
    sections = [replace(section, inputs=list(_usual_inputs(section))) for section in listed]
    inclusions = read_inclusions(above)
    objects = [inclusion.member for inclusion in inclusions]
    objects += [part.object for section in sections for part in section.inputs]
    return LinkMap(
        with_true_addresses(sections),
        inclusions=inclusions,
        objects=tuple(dict.fromkeys(objects)),
        linker="gold",
        lists_regions=False,
    )


def _usual_inputs(section: OutputSection) -> Iterator[InputSection]:
    """Yield a section's inputs without its padding, and with a section's name for each part that gold made."""
    has_only_constant_parts = section.name.startswith((".interp", ".note"))  # gold lists these as fill too
    for part in section.inputs:
        description = part.name.removeprefix(MADE_BY_GOLD)
        if description == part.name:
            yield part
        elif has_only_constant_parts or description not in _FILLS:
            yield part._replace(name=_USUAL_NAMES.get(description, section.name), object="")


FORMAT = MapFormat(recognises, parse)
