"""The parser for the link map of GNU ld. reader.py calls it.

The headings of this map are translated into the user's language, so only the shape of a line is trusted. These
are the parts that matter, in order:

    libc.a(memcpy.o)              main.o (memcpy)          why an archive member was included

    FLASH            0x08000000   0x00020000   xr          the region table
    *default*        0x00000000   0xffffffff

    LOAD main.o                                            an input file

    .data            0x20000000   0x8 load address 0x08000100     an output section
     .data.count     0x20000000   0x4 main.o                      an input section
                     0x20000000       count                       a symbol
                     0x20000004       _edata = .                  a statement of the script
    OUTPUT(fw.elf elf32-littlearm)
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from footprint.binary.linkmap.contents import (
    DATA_STATEMENT,
    Inclusion,
    InputSection,
    LinkMap,
    MapSymbol,
    OutputSection,
    cut_short_error,
    reformatted_error,
)
from footprint.config.rules import Memory
from footprint.errors import InputError

_HEX = r"0x([0-9a-fA-F]{1,16})\b"
# ld's region table always has this region, and never translates its name.
DEFAULT_REGION = re.compile(rf"^\*default\*[ \t]+{_HEX}[ \t]+{_HEX}.*$", re.MULTILINE)
_ORIGIN_AND_LENGTH = re.compile(rf"\s{_HEX}\s+{_HEX}[a-z!\s]*$")
_ADDRESS_SIZE_AND_REST = re.compile(rf"(?:^|\s){_HEX}\s+{_HEX}\s*(.*)")
_ADDRESS_AND_TEXT = re.compile(rf"\s+{_HEX}\s\s+(\S.*)")
_LOAD_ADDRESS = re.compile(_HEX + r"\D*$")
_SCRIPT_STATEMENT = re.compile(r" [-+*/|&<>]{0,2}= |^(?:PROVIDE|ASSERT|HIDDEN|\[!provide\]|\.$)")
_DATA_STATEMENT = re.compile(r"(?:BYTE|SHORT|LONG|S?QUAD) 0x")
# The unindented lines that may directly follow a section's content. The last of these is
# "Address of section .text set to 0x100", in any language.
_MAY_FOLLOW_SECTION = re.compile(r"LOAD |OUTPUT\(|TARGET\(|(?:START|END) GROUP|INSERT |[^\s.]\S* .* 0x")
_MEMBER_AND_REASON = re.compile(r"(\S.*?\.(?:a|lib|rlib)\([^()]*\)|\S.*?\.o(?:bj)?(?=\s|$))\s*(.*)")


def parse(text: str, default_region: re.Match[str], source: object) -> LinkMap:
    """Parse a map, given where `DEFAULT_REGION` matched in it. `source` is what error messages call the map."""
    _check_is_one_whole_map(text, default_region, source)
    above = text[: default_region.start()].splitlines()
    below = text[default_region.end() :].splitlines()[1:]  # the first is what is left of the matched line

    regions_above = _read_regions(reversed(above))[::-1]
    # A region that is declared below the first output section is listed after the default one.
    regions_below = _read_regions(below)
    table_lines = len(above) + 1 + len(regions_below)
    sections = _read_sections(below[len(regions_below) :], first_line_number=table_lines + 1, source=source)
    inclusions = _read_inclusions(above)

    objects = [line.removeprefix("LOAD ").strip() for line in below if line.startswith("LOAD ")]
    objects += [inclusion.member for inclusion in inclusions]
    objects += [part.object for section in sections for part in section.inputs]
    return LinkMap(
        sections,
        memories=(*regions_above, *regions_below),
        inclusions=inclusions,
        objects=tuple(dict.fromkeys(objects)),
    )


def _check_is_one_whole_map(text: str, default_region: re.Match[str], source: object) -> None:
    script_end = text.find("OUTPUT(", default_region.end())
    if script_end < 0:
        raise cut_short_error(source)
    if text.find("\n*default*", script_end) >= 0:
        raise InputError(f"{source}: holds the maps of several links; give each link a map of its own")


def _read_regions(lines: Iterable[str]) -> list[Memory]:
    """Read rows of the region table, up to the first line that is neither such a row nor blank."""
    memories = []
    for line in map(str.strip, lines):
        if not line:
            continue
        found = _ORIGIN_AND_LENGTH.search(line)
        if found is None:
            break
        origin, length = found.groups()
        memories.append(Memory(line[: found.start()].rstrip(), int(origin, 16), int(length, 16)))
    return memories


def _read_inclusions(lines: Iterable[str]) -> tuple[Inclusion, ...]:
    """Read the lines `MEMBER  WANTED_BY (SYMBOL)`. After a long member name, the reason has a line of its own."""
    inclusions = []
    member = None
    for line in map(str.rstrip, lines):
        reason = line.strip()
        if _is_unindented(line):
            member = None
            if found := _MEMBER_AND_REASON.match(line):
                member, reason = found.groups()
        if member and reason.endswith(")"):
            wanted_by, _, symbol = f" {reason}".replace(" (symbol from plugin)", "").partition(" (")
            inclusions.append(Inclusion(member, wanted_by.strip() or None, symbol.removesuffix(")")))
            member = None
    return tuple(inclusions)


def _read_sections(lines: list[str], first_line_number: int, source: object) -> list[OutputSection]:
    """Read the output sections, and refuse a map whose lines were wrapped after the link.

    ld puts a blank line above a section's name, and indents all that is in the section. So an unindented line
    directly below a section's content is the rest of a wrapped line. This shows only where blank lines were
    kept, and only above OUTPUT(): below it, `ld -M` may print anything.
    """
    collector = _SectionCollector()
    can_detect_wrapping = "" in lines
    follows_content = False  # the line before gave an address inside a section
    long_name = ""  # a name that is too long for its column has a line to itself
    for number, line in enumerate(map(str.rstrip, lines), first_line_number):
        if not line:
            follows_content = False
            continue
        if can_detect_wrapping and not line[0].isspace():
            if follows_content and not _MAY_FOLLOW_SECTION.match(line):
                raise reformatted_error(source, number)
            can_detect_wrapping = not line.startswith("OUTPUT(")

        # Counting first spares most lines the slower search.
        if line.count("0x") > 1 and (found := _ADDRESS_SIZE_AND_REST.search(line)):
            collector.add_section(line[: found.start()].rstrip() or long_name, found)
            follows_content, long_name = True, ""
        elif found := _ADDRESS_AND_TEXT.match(line):
            follows_content, long_name = collector.add_symbol(found), ""
        else:
            follows_content, long_name = False, line
    return collector.sections


class _SectionCollector:
    """Builds the output sections from the lines that have an address, in the order of the map."""

    def __init__(self) -> None:
        self.sections: list[OutputSection] = []
        self._symbols: list[MapSymbol] | None = None  # those of the current input section, if there is one
        # An assignment is known to be inside an output section only when an input section follows it.
        self._has_seen_assignment = False

    def add_section(self, indented_name: str, found: re.Match[str]) -> None:
        """Add an output section, or an input section if the name is indented."""
        address_digits, size_digits, rest = found.groups()
        name, address, size = indented_name.strip(), int(address_digits, 16), int(size_digits, 16)
        self._symbols = None
        if _is_unindented(indented_name):
            self._has_seen_assignment = False
            load_address = address
            if loaded := _LOAD_ADDRESS.search(rest):
                load_address = int(loaded[1], 16)
            self.sections.append(OutputSection(name, address=address, size=size, load_address=load_address))
        elif self.sections and name != "*fill*" and rest:
            if self._has_seen_assignment and not self.sections[-1].has_assignment:
                self.sections[-1] = replace(self.sections[-1], has_assignment=True)
            object_file = rest
            if _DATA_STATEMENT.match(rest):
                name, object_file = DATA_STATEMENT, ""
            self._symbols = []
            self.sections[-1].inputs.append(InputSection(name, address, size, object_file, self._symbols))

    def add_symbol(self, found: re.Match[str]) -> bool:
        """Add a symbol to the current input section. Return False if the line is no symbol of an input section."""
        address_digits, text = found.groups()
        if not text.isidentifier() and _SCRIPT_STATEMENT.search(text):
            self._has_seen_assignment = True
            return False
        if self._symbols is None:
            return False
        self._symbols.append(MapSymbol(text, int(address_digits, 16)))
        return True


def _is_unindented(line: str) -> bool:
    return bool(line) and not line[0].isspace()
