"""The lists that the maps of GNU ld and gold share: included archive members, and sections.

Their words are translated into the user's language, so only the shape of a line is trusted:

    .data            0x20000000   0x8 load address 0x08000100     an output section
     .data.count     0x20000000   0x4 main.o                      an input section
                                  0x6 (size before relaxing)      its size in the object file
                     0x20000000       count                       a symbol
     *fill*          0x20000004   0x2                             padding
     ** common       0x20000006   0x2                             what gold made itself
                     0x20000008       _edata = .                  a statement of the script
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from footprint import limits
from footprint.binary.linkmap.contents import (
    DATA_STATEMENT,
    Inclusion,
    InputSection,
    MapSymbol,
    OutputSection,
    reformatted_error,
)
from footprint.binary.linkmap.pools import MERGEABLE
from footprint.binary.records import new_record

HEX = r"0x([0-9a-fA-F]{1,16})\b"
MADE_BY_GOLD = "** "  # how the name of such a part starts

_ADDRESS_SIZE_AND_REST = re.compile(rf"(?:^|\s){HEX}\s+{HEX}\s*(.*)")
_ADDRESS_AND_TEXT = re.compile(rf"\s+{HEX}\s\s+(\S.*)")
_SIZE_IN_OBJECT = re.compile(rf"\s+{HEX} \(")
_LOAD_ADDRESS = re.compile(HEX + r"\D*$")
_ASSIGNMENT_OPERATOR = re.compile(r" [-+*/|&<>]{0,2}= ")
_STATEMENT_WORDS = ("PROVIDE", "ASSERT", "HIDDEN", "[!provide]")
_ASSIGNMENT = re.compile(r"(?:(?:PROVIDE|PROVIDE_HIDDEN|HIDDEN) \()?([\w$][\w$.]*) = (.*)")
_LOCATION_COUNTER = re.compile(r"(?<![\w$.])\.(?![\w$.])")
_DATA_STATEMENT = re.compile(r"(?:BYTE|SHORT|LONG|S?QUAD) 0x")
# The unindented lines that may directly follow a section's content. The last of these is
# "Address of section .text set to 0x100", in any language.
_MAY_FOLLOW_SECTION = re.compile(r"LOAD |OUTPUT\(|TARGET\(|(?:START|END) GROUP|INSERT |[^\s.]\S* .* 0x")
_MEMBER_AND_REASON = re.compile(r"(\S.*?\.(?:a|lib|rlib)\([^()]*\)|\S.*?\.o(?:bj)?(?=\s|$))\s*(.*)")
# Nearly all of a large map has this one shape, which is read in one step and not line by line.
# An optional part is written (?: ... | ) because that is matched much faster than (?: ... )? is.
_PLAIN_INPUT = re.compile(
    r"""
    \n\ (?P<name> \.[!-~]* )
    \n?\ + 0x(?P<address> [0-9a-f]{1,16} ) \ + 0x(?P<size> [0-9a-f]{1,16} )
    \ (?!BYTE|SHORT|LONG|S?QUAD) (?P<object> \S.* ) (?<=\S) $
    (?: \n\ + 0x(?P=address) \ \ + (?!PROVIDE|ASSERT|HIDDEN) (?P<symbol> [A-Za-z_][^=\n]* ) (?<=\S) $ | )
    (?: \n\ (?P<padding> \*fill\* ) \ + 0x[0-9a-f]{1,16} \ + 0x[0-9a-f]{1,16} \ [0-9a-f]* $ | )
    """,
    re.VERBOSE | re.MULTILINE,
)


def read_inclusions(lines: Iterable[str]) -> tuple[Inclusion, ...]:
    """Read the lines `MEMBER  WANTED_BY (SYMBOL)`. After a long member name, the reason has a line of its own."""
    inclusions = []
    member = None
    for line in lines:
        if member is None and line.startswith(" "):  # such as the long list of discarded sections
            continue
        line = line.rstrip()
        reason = line.strip()
        if _is_unindented(line):
            member = None
            if found := _MEMBER_AND_REASON.match(line):
                member, reason = found.groups()
        if member and reason.endswith(")"):
            wanted_by, symbol = _split_reason(reason.replace(" (symbol from plugin)", ""))
            inclusions.append(Inclusion(member, wanted_by or None, symbol))
            member = None
    return tuple(inclusions)


def _split_reason(reason: str) -> tuple[str, str]:
    """Split `C:/Program Files (x86)/main.o (f(int))` at the bracket that the last one closes."""
    depth = 0
    for position in reversed(range(len(reason))):
        depth += (reason[position] == ")") - (reason[position] == "(")
        if not depth:
            return reason[:position].strip(), reason[position + 1 : -1]
    return "", reason


class GnuListing:
    """The output sections of a map, built from the lines that have an address, in their order."""

    def __init__(self) -> None:
        self.sections: list[OutputSection] = []
        self.absolute_symbols: dict[str, int] = {}
        self._symbols: list[MapSymbol] | None = None  # those of the current input section, if there is one
        # An assignment is known to be inside an output section only when an input section follows it.
        self._has_seen_assignment = False
        self._is_in_mergeable_input = False
        self._objects: dict[str, str] = {}  # so that the inputs from one object share its name in memory

    def add_section(self, indented_name: str, found: re.Match[str]) -> None:
        """Add an output section, or an input section if the name is indented."""
        address_digits, size_digits, rest = found.groups()
        name, address, size = indented_name.strip(), int(address_digits, 16), int(size_digits, 16)
        self._symbols = None
        self.end_mergeable_input(None if _is_unindented(indented_name) else address)
        if _is_unindented(indented_name):
            self._has_seen_assignment = False
            load_address = address
            if loaded := _LOAD_ADDRESS.search(rest):
                load_address = int(loaded[1], 16)
            self.sections.append(OutputSection(name, address=address, size=size, load_address=load_address))
        elif self.sections and name != "*fill*" and (rest or name.startswith(MADE_BY_GOLD)):
            self._note_assignment()
            object_file = rest
            if _DATA_STATEMENT.match(rest):
                name, object_file = DATA_STATEMENT, ""
            self._symbols = []
            self._is_in_mergeable_input = MERGEABLE.search(name) is not None
            unmerged_size = size if self._is_in_mergeable_input else 0
            self.sections[-1].inputs.append(
                InputSection(name, address, size, object_file, self._symbols, unmerged_size=unmerged_size)
            )

    def add_plain_inputs(self, first: re.Match[str]) -> int:
        """Add a match of `_plain_input_at` and all that directly follow it. Return where the last one ends."""
        self.end_mergeable_input(int(first["address"], 16))
        self._note_assignment()
        inputs, objects = self.sections[-1].inputs, self._objects
        text, found = first.string, first
        while True:
            name, address_digits, size_digits, object_file, symbol, padding = found.groups()
            address, size = int(address_digits, 16), int(size_digits, 16)
            symbols = [new_record(MapSymbol, (symbol, address, 0))] if symbol else []
            object_file = objects.setdefault(object_file, object_file)
            inputs.append(new_record(InputSection, (name, address, size, object_file, symbols, 0, "")))
            following = _plain_input_at(text, found.end())
            if following is None:
                self._symbols = None if padding else symbols
                return found.end()
            found = following

    def set_size_in_object(self, size: int) -> None:
        """Give the current input section the size that it had before merging."""
        if self._is_in_mergeable_input:
            inputs = self.sections[-1].inputs
            inputs[-1] = inputs[-1]._replace(unmerged_size=size)

    def end_mergeable_input(self, next_address: int | None) -> None:
        """Empty the current input section if it was merged away. `next_address` is None at the end of its section.

        Most versions list such a section with its old size, at the address of what follows it.
        """
        if self._is_in_mergeable_input:
            section = self.sections[-1]
            if next_address is None:
                next_address = section.address + section.size
            if section.inputs[-1].address == next_address:
                section.inputs[-1] = section.inputs[-1]._replace(size=0)
        self._is_in_mergeable_input = False

    def add_symbol(self, found: re.Match[str]) -> bool:
        """Add a symbol to the current input section. Return False if the line is no symbol of an input section."""
        address_digits, text = found.groups()
        if _is_script_statement(text):
            self._has_seen_assignment = True
            assignment = _ASSIGNMENT.match(text)
            if assignment and not _LOCATION_COUNTER.search(assignment[2]):
                self.absolute_symbols[assignment[1]] = int(address_digits, 16)
            return False
        if self._symbols is None:
            return False
        name = text.removeprefix("(local) ")  # from --print-map-locals
        if not name.startswith(("$", ".L")):  # mapping symbols and the assembler's own labels
            self._symbols.append(MapSymbol(name, int(address_digits, 16)))
        return True

    def _note_assignment(self) -> None:
        if self._has_seen_assignment and not self.sections[-1].has_assignment:
            self.sections[-1] = replace(self.sections[-1], has_assignment=True)


def read_listing(text: str, start: int, source: object) -> GnuListing:
    """Read the output sections from the line at `start` on, and refuse a map whose lines were wrapped after the link.

    ld puts a blank line above a section's name, and indents all that is in the section. So an unindented line
    directly below a section's content is the rest of a wrapped line. This shows only where blank lines were
    kept, and only above OUTPUT(): below it, `ld -M` may print anything.
    """
    listing = GnuListing()
    can_detect_wrapping = text.find("\n\n", max(start - 1, 0)) >= 0
    follows_content = False  # the line before gave an address inside a section
    long_name = ""  # a name that is too long for its column has a line to itself
    following = start  # where the next line starts
    while following < len(text):
        position = following
        if listing.sections and (found := _plain_input_at(text, position - 1)):
            following = listing.add_plain_inputs(found) + 1
            follows_content, long_name = True, ""
            continue
        following = text.find("\n", position) + 1 or len(text)
        line = text[position:following].rstrip()
        if not line:
            follows_content = False
            continue
        if can_detect_wrapping and not line[0].isspace():
            if follows_content and not _MAY_FOLLOW_SECTION.match(line):
                raise reformatted_error(source, _line_number(text, position))
            can_detect_wrapping = not line.startswith("OUTPUT(")

        # Counting first spares most lines the slower search.
        if line.count("0x") > 1 and (found := _ADDRESS_SIZE_AND_REST.search(line)):
            name = line[: found.start()].rstrip() or long_name
            if can_detect_wrapping and not found[3] and name.startswith(" ."):
                # This input section has lost its object file.
                raise reformatted_error(source, _line_number(text, position))
            listing.add_section(name, found)
            follows_content, long_name = True, ""
        elif found := _ADDRESS_AND_TEXT.match(line):
            follows_content, long_name = listing.add_symbol(found), ""
        elif follows_content and (found := _SIZE_IN_OBJECT.match(line)):
            listing.set_size_in_object(int(found[1], 16))
            follows_content = False
        else:
            follows_content, long_name = False, line
    listing.end_mergeable_input(None)
    limits.require(len(listing.sections), limits.SECTIONS, where=source, what="sections")
    return listing


def _plain_input_at(text: str, line_break: int) -> re.Match[str] | None:
    """Match an input section with at most one symbol, which is at its start. Merged literals are not plain."""
    found = _PLAIN_INPUT.match(text, line_break)
    if found is None:
        return None
    name = found[1]
    return None if (".str" in name or ".cst" in name) and MERGEABLE.search(name) else found


def _line_number(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _is_script_statement(text: str) -> bool:
    if text.isidentifier():
        return False
    is_assignment = "= " in text and _ASSIGNMENT_OPERATOR.search(text) is not None
    return is_assignment or text == "." or text.startswith(_STATEMENT_WORDS)


def _is_unindented(line: str) -> bool:
    return bool(line) and not line[0].isspace()
