"""The parser for the link map of lld. reader.py calls it.

This map has no region table. Each line has four numbers, the first three in bare hexadecimal, and the indentation
of the text after them says what it is:

         VMA      LMA     Size Align Out     In      Symbol
    20000000  8000100        8     4 .data                            an output section
    20000000  8000100        4     4         main.o:(.data.count)     an input section
    20000000  8000100        4     1                 count            a symbol
    20000004  8000104        0     1         _edata = .               a statement of the script
"""

import re
from collections.abc import Iterator

from footprint.binary.linkmap.contents import (
    DATA_STATEMENT,
    InputSection,
    LinkMap,
    MapSymbol,
    OutputSection,
    cut_short_error,
    reformatted_error,
)

HEADING = re.compile(
    r"^[ \t]*VMA[ \t]+LMA[ \t]+Size[ \t]+Align[ \t]+Out[ \t]+In[ \t]+Symbol[ \t]*$", re.MULTILINE
)
_LINE = re.compile(
    r"\s*([0-9a-f]{1,16})\s+([0-9a-f]{1,16})\s+([0-9a-f]{1,16})\s+(\d{1,20})"  # VMA, LMA, Size, Align
    r"(?: (?P<indent> *)(?P<text>\S.*))?$"
)
_OFFSET_IN_SECTION = re.compile(r"\+0x[0-9a-f]+$")
_DATA_STATEMENT = re.compile(r"(?:BYTE|SHORT|LONG|QUAD) ?\(")
_COLUMN_WIDTH = 8
_OUT_COLUMN, _IN_COLUMN = 0, 1  # any further column is Symbol


def parse(text: str, heading: re.Match[str], source: object) -> LinkMap:
    """Parse a map, given where `HEADING` matched in it. `source` is what error messages call the map."""
    sections: list[OutputSection] = []
    symbols: list[MapSymbol] = []  # those of the current input section
    tls_address: int | None = None
    symbol_base = 0  # a thread-local symbol is listed at its offset from tls_address
    for number, line in _table_lines(text, heading, source):
        address_digits, load_digits, size_digits, alignment, indent, entry = line.groups()
        address, size = int(address_digits, 16), int(size_digits, 16)
        column = len(indent) // _COLUMN_WIDTH

        if column == _OUT_COLUMN:
            if ":(" in entry:  # an input section that has lost its indentation
                raise reformatted_error(source, number)
            if "= " not in entry:
                load_address = int(load_digits, 16)
                sections.append(
                    OutputSection(
                        entry, address, size=size, load_address=load_address, alignment=int(alignment)
                    )
                )
        elif column == _IN_COLUMN:
            if sections and ":(" in entry and entry.endswith(")"):
                object_file, name = _split_input_section(entry)
                symbols, symbol_base = [], 0
                if name.startswith((".tdata", ".tbss")):
                    if tls_address is None:
                        tls_address = sections[-1].address
                    symbol_base = tls_address
                sections[-1].inputs.append(InputSection(name, address, size, object_file, symbols))
            elif sections and _DATA_STATEMENT.match(entry):
                sections[-1].inputs.append(InputSection(DATA_STATEMENT, address, size, object="", symbols=[]))
            elif "=" not in entry:
                raise reformatted_error(source, number)
        elif not entry.startswith(("$", ".L")):  # mapping symbols and the assembler's own labels
            symbols.append(MapSymbol(entry, symbol_base + address, size))

    # No script can discard .shstrtab, and it follows all that is loaded.
    if "(.shstrtab)" not in text:
        raise cut_short_error(source)
    objects = dict.fromkeys(part.object for section in sections for part in section.inputs)
    return LinkMap(sections, objects=tuple(objects), linker="lld")


def _table_lines(text: str, heading: re.Match[str], source: object) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield the number and the match of each line that has text after its four numbers.

    Only --cref adds lines of another shape, and they come last. One in the middle of the table means that the map
    was wrapped.
    """
    heading_number = text.count("\n", 0, heading.end()) + 1
    first_other_line = None
    for number, line in enumerate(text[heading.end() :].split("\n"), heading_number):
        found = _LINE.match(line.expandtabs().rstrip())
        if found is None:
            if first_other_line is None and line.strip():
                first_other_line = number
        elif first_other_line is not None:
            raise reformatted_error(source, first_other_line)
        elif found["text"]:
            if len(found["indent"]) % _COLUMN_WIDTH:
                raise reformatted_error(source, number)
            yield number, found


def _split_input_section(entry: str) -> tuple[str, str]:
    """Split `main.o:(.text+0x10)` into the object file and the section's name."""
    object_file, _, name = entry.removesuffix(")").rpartition(":(")
    if object_file == "<internal>":  # made by the linker
        object_file = ""
    return object_file, _OFFSET_IN_SECTION.sub("", name)
