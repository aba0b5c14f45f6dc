"""The ENTRY LIST of an IAR map, and the footnotes below it.

main                    0x800'0101   0x26  Code  Gb  main.o [1]
__cmain                 0x800'0129         Code  Gb  cmain.o [2]      assembly has no size
a_name_that_is_too_long_for_its_column
                       0x2000'0000    0x4  Data  Lc  main.o [1]

[1] = C:\\project\\Debug\\Obj
[2] = rt7M_tl.a
"""

import re
from collections.abc import Mapping, Sequence

from footprint.binary.linkmap.contents import InputSection, MapSymbol
from footprint.binary.linkmap.iar.directives import HEX, number
from footprint.binary.linkmap.listing import InputsByAddress, MapListing

_ENTRY = re.compile(
    rf"(?<!\S)(?P<address>{HEX})\s+(?:(?P<size>{HEX})\s+)?(?P<type>Code|Data|--|\?\?)\s+(?P<scope>\S\S)(?!\S)"
)
_ADDRESS = re.compile(rf"(?<!\S){HEX}(?!\S)")
_FOOTNOTE = re.compile(r"^[ \t]*\[(\d+)\] = (.+)", re.MULTILINE)
_NOT_OBJECTS = ("command line", "<internal module>")  # their symbols are numbers, as from the .icf file
_ARCHIVE_SUFFIXES = (".a", ".lib")


def read_footnotes(text: str) -> dict[str, str]:
    """Return the folder or archive that each footnote stands for, by its number."""
    return {found[1]: found[2].strip() for found in _FOOTNOTE.finditer(text)}


def name_object(column: str, footnotes: Mapping[str, str]) -> str:
    """Turn `exit.o [2]` into dl7M_tln.a(exit.o), or into a path. What the linker made has no object."""
    if column.startswith(("<", "- ", "Place holder ")):
        return ""
    name, bracket, footnote = column.rpartition(" [")
    if not bracket:
        return column
    place = footnotes.get(footnote.removesuffix("]"))
    if place is None:
        return name
    return f"{place}({name})" if place.lower().endswith(_ARCHIVE_SUFFIXES) else f"{place}/{name}"


def add_symbols(listing: MapListing, inputs: Sequence[InputSection], is_arm: bool) -> None:
    """Add each function and variable to the input section that it is in."""
    by_address = InputsByAddress(inputs)
    long_name = ""
    for line_number, line in listing.lines():
        found = _ENTRY.search(line)
        if found is None:
            if _ADDRESS.search(line) and not line.startswith("["):
                raise listing.damaged_at(line_number)
            long_name = line
            continue
        name = line[: found.start()].rstrip() or long_name
        address, size = number(found["address"]), number(found["size"] or "0x0")
        if is_arm and found["type"] == "Code":
            address &= ~1  # the Thumb bit
        is_label = found["type"] == "--" or (not size and found["scope"] == "Lc")
        is_number = name.endswith("{Abs}") or line[found.end() :].lstrip().startswith(_NOT_OBJECTS)
        if not is_label and not is_number and (part := by_address.at(address)):
            part.symbols.append(MapSymbol(name, address, size))
