"""The reader of mold's link map.

It is laid out like lld's, but has no load addresses, and its sizes are decimal:

         VMA       Size Align Out     In      Symbol
    0x201348         21     1 .text                                an output section
    0x201348         21     1         main.o:(.text.main)          an input section
    0x201348          0     0                 main                 a symbol, always with no size
"""

import re
from dataclasses import replace

from footprint import limits
from footprint.binary.linkmap.columns import IN_COLUMN, OUT_COLUMN, split_input_section, table_lines
from footprint.binary.linkmap.contents import (
    InputSection,
    LinkMap,
    MapFormat,
    MapSymbol,
    OutputSection,
    cut_short_error,
    reformatted_error,
)
from footprint.binary.linkmap.symbol_addresses import with_true_addresses

_HEADING = re.compile(r"^[ \t]*VMA[ \t]+Size[ \t]+Align[ \t]+Out[ \t]+In[ \t]+Symbol[ \t]*$", re.MULTILINE)
_CHARACTERS_SEARCHED_FOR_HEADING = 4096
_LINE = re.compile(
    r"\s*(0|0x[0-9a-f]{1,16})\s+(\d{1,20})\s+(\d{1,20})"  # VMA, Size, Align
    r"(?: (?P<indent> *)(?P<text>\S.*))?$"
)
# The file's own headers, which are listed like sections. The last ends the map.
_HEADERS = ("EHDR", "PHDR", "SHDR")


def recognises(text: str) -> bool:
    """Return whether a text is a map of mold."""
    return _HEADING.search(text, endpos=_CHARACTERS_SEARCHED_FOR_HEADING) is not None


def parse(text: str, source: object) -> LinkMap:
    """Parse a text that `recognises` accepted. `source` is what error messages call the map."""
    heading = _HEADING.search(text)
    assert heading
    listed: list[OutputSection] = []
    symbols: list[MapSymbol] = []  # those of the current input section
    for number, column, line in table_lines(text, heading, _LINE, source):
        address, size, entry = int(line[1], 16), int(line[2]), line["text"]
        if column == OUT_COLUMN:
            if ":(" in entry:  # an input section that has lost its indentation
                raise reformatted_error(source, number)
            listed.append(OutputSection(entry, address, size, load_address=address, alignment=int(line[3])))
        elif column == IN_COLUMN:
            if not (listed and ":(" in entry and entry.endswith(")")):
                raise reformatted_error(source, number)
            object_file, name = split_input_section(entry)
            symbols = []
            listed[-1].inputs.append(InputSection(name, address, size, object_file, symbols))
        elif not entry.startswith(("$", ".L")):  # mapping symbols and the assembler's own labels
            symbols.append(MapSymbol(entry, address))

    if not listed or listed[-1].name != _HEADERS[-1]:
        raise cut_short_error(source)
    limits.require(len(listed), limits.SECTIONS, where=source, what="sections")
    sections = [_with_inputs(section) for section in listed if section.name not in _HEADERS]
    objects = dict.fromkeys(part.object for section in sections for part in section.inputs)
    return LinkMap(with_true_addresses(sections), objects=tuple(objects), linker="mold", lists_regions=False)


def _with_inputs(section: OutputSection) -> OutputSection:
    """A section that mold makes itself, such as merged strings, lists nothing, although it is not padding."""
    if section.inputs or section.name == ".relro_padding":
        return section
    whole = InputSection(section.name, section.address, section.size, object="", symbols=[])
    return replace(section, inputs=[whole])


FORMAT = MapFormat(recognises, parse)
