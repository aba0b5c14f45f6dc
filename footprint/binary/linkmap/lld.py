"""The reader of lld's link map.

This map has no region table. Each line has four numbers, the first three in bare hexadecimal, and the indentation
of the text after them says what it is:

         VMA      LMA     Size Align Out     In      Symbol
    20000000  8000100        8     4 .data                            an output section
    20000000  8000100        4     4         main.o:(.data.count)     an input section
    20000000  8000100        4     1                 count            a symbol
    20000004  8000104        0     1         _edata = .               a statement of the script
"""

import re

from footprint import limits
from footprint.binary.linkmap.columns import IN_COLUMN, OUT_COLUMN, split_input_section, table_lines
from footprint.binary.linkmap.contents import (
    DATA_STATEMENT,
    InputSection,
    LinkMap,
    MapFormat,
    MapSymbol,
    OutputSection,
    cut_short_error,
    reformatted_error,
)
from footprint.binary.linkmap.symbol_addresses import with_true_addresses

HEADING = re.compile(
    r"^[ \t]*VMA[ \t]+LMA[ \t]+Size[ \t]+Align[ \t]+Out[ \t]+In[ \t]+Symbol[ \t]*$", re.MULTILINE
)
_LINE = re.compile(
    r"\s*([0-9a-f]{1,16})\s+([0-9a-f]{1,16})\s+([0-9a-f]{1,16})\s+(\d{1,20})"  # VMA, LMA, Size, Align
    r"(?: (?P<indent> *)(?P<text>\S.*))?$"
)
_DATA_STATEMENT = re.compile(r"(?:BYTE|SHORT|LONG|QUAD) ?\(")
_CHARACTERS_SEARCHED_FOR_HEADING = 4096


def recognises(text: str) -> bool:
    """Return whether a text is a map of lld."""
    return HEADING.search(text, endpos=_CHARACTERS_SEARCHED_FOR_HEADING) is not None


def parse(text: str, source: object) -> LinkMap:
    """Parse a text that `recognises` accepted. `source` is what error messages call the map."""
    heading = HEADING.search(text)
    assert heading
    sections: list[OutputSection] = []
    symbols: list[MapSymbol] = []  # those of the current input section
    for number, column, line in table_lines(text, heading, _LINE, source):
        address_digits, load_digits, size_digits, alignment, _, entry = line.groups()
        address, size = int(address_digits, 16), int(size_digits, 16)

        if column == OUT_COLUMN:
            if ":(" in entry:  # an input section that has lost its indentation
                raise reformatted_error(source, number)
            if "= " not in entry:
                load_address = int(load_digits, 16)
                sections.append(
                    OutputSection(
                        entry, address, size=size, load_address=load_address, alignment=int(alignment)
                    )
                )
        elif column == IN_COLUMN:
            if sections and ":(" in entry and entry.endswith(")"):
                object_file, name = split_input_section(entry)
                symbols = []
                sections[-1].inputs.append(InputSection(name, address, size, object_file, symbols))
            elif sections and _DATA_STATEMENT.match(entry):
                sections[-1].inputs.append(InputSection(DATA_STATEMENT, address, size, object="", symbols=[]))
            elif "=" not in entry:
                raise reformatted_error(source, number)
        elif not entry.startswith(("$", ".L")):  # mapping symbols and the assembler's own labels
            symbols.append(MapSymbol(entry, address, size))

    # No script can discard .shstrtab, and it follows all that is loaded.
    if "(.shstrtab)" not in text:
        raise cut_short_error(source)
    limits.require(len(sections), limits.SECTIONS, where=source, what="sections")
    objects = dict.fromkeys(part.object for section in sections for part in section.inputs)
    return LinkMap(
        with_true_addresses(sections),
        objects=tuple(objects),
        linker="lld",
        lists_regions=False,
        script_rules="lld",
    )


FORMAT = MapFormat(recognises, parse)
