"""The listing "Image Symbol Table".

    Symbol Name      Value     Ov Type        Size  Object(Section)
    main             0x08000101   Thumb Code    20  main.o(i.main)
    i.main           0x08000100   Section        0  main.o(i.main)

A C++ name may hold spaces. Of overlays, several input sections have one address, so the section's name decides.
"""

import re
from collections.abc import Sequence

from footprint.binary.linkmap.contents import InputSection, MapSymbol
from footprint.binary.linkmap.listing import InputsByAddress, MapListing

_VALUE = re.compile(r"\s0x[0-9a-fA-F]{8}")
_AFTER_NAME = re.compile(
    r"\s0x(?P<value>[0-9a-fA-F]{8,16})\s+(?:(?:\d+|\*)\s+)?"
    r"(?P<type>(?:\w+ )?Code|[A-Z][A-Za-z]+)\s+(?P<size>\d{1,20})\s+(?P<place>\S.*)"
)
_SECTION_OF_FUNCTION = re.compile(r"[it]\.(.+)")


def add_symbols(listing: MapListing, inputs: Sequence[InputSection]) -> bool:
    """Add each symbol to its input section. Return whether there was one for every symbol that has a size."""
    by_name: dict[str, list[InputSection]] = {}
    for part in inputs:
        by_name.setdefault(part.name, []).append(part)
    named = {name: InputsByAddress(parts) for name, parts in by_name.items()}
    starts = {
        (part.address, f"{part.object.rpartition('(')[2].rstrip(')')}({part.name})"): part for part in inputs
    }
    everywhere = InputsByAddress(inputs)

    are_all_placed = True
    is_global = is_mapping_symbol = False
    for number, line in listing.lines():
        if line.endswith(" Symbols"):
            is_global, is_mapping_symbol = line.startswith("Global"), line.startswith("Mapping")
        found = _AFTER_NAME.search(line)
        if found is None:
            if not is_mapping_symbol and _VALUE.search(" " + line):
                raise listing.damaged_at(number)
            continue
        name, address, size = line[: found.start()].rstrip(), int(found["value"], 16), int(found["size"])
        is_code = found["type"].endswith("Code")
        if is_code:
            address &= ~1  # the Thumb bit
        if found["type"] == "Number" or not found["place"].endswith(")"):
            continue
        section_name = found["place"].rpartition("(")[2][:-1]
        holder = starts.get((address, found["place"])) or named.get(section_name, everywhere).at(address)
        if holder is None:
            are_all_placed = are_all_placed and not size
        elif found["type"] != "Section" and (size or (is_code and is_global)):
            holder.symbols.append(MapSymbol(name, address, size))
    return are_all_placed


def add_symbols_from_names(inputs: Sequence[InputSection]) -> None:
    """Name the function in each section like i.main. Those like .text.main are named as for any linker."""
    for part in inputs:
        if found := _SECTION_OF_FUNCTION.fullmatch(part.name):
            part.symbols.append(MapSymbol(found[1], part.address))
