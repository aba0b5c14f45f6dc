"""The tables in .debug_abbrev, which say what attributes each kind of entry has, and in which forms."""

import re
from typing import NamedTuple

from footprint.binary.dwarf.codes import DW_FORM_implicit_const, DwarfError
from footprint.binary.dwarf.cursor import Cursor

_MOST_ATTRIBUTES = 200  # an attribute can take no bytes, so only this bounds the work for one entry
# A whole abbreviation whose numbers have their usual lengths: code, tag, children, names and forms, and two zeros.
_USUAL_ABBREVIATION = re.compile(
    rb"[\x01-\x7f] [\x80-\xff]?[\x01-\x7f] [\0\1]"
    rb"(?: [\x80-\xff]?[\x01-\x7f] (?: [\x01-\x20\x22-\x7f] | \x21 [\x80-\xff]{0,9}[\0-\x7f] ) ){0,99} \0\0",
    re.VERBOSE,
)


class Abbreviation(NamedTuple):
    """One kind of entry."""

    tag: int
    attributes: list[
        tuple[int, int, int]
    ]  # each one's name, its form, and the value of DW_FORM_implicit_const
    has_children: bool = False

    def has(self, name: int) -> bool:
        """Return whether such entries have this attribute."""
        return any(attribute[0] == name for attribute in self.attributes)


class AbbreviationTable:
    """The table that starts at a cursor. It is read only as far as the codes that are asked for.

    Of most units only the first entry is wanted, so the abbreviations before its own are just stepped over.
    """

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._by_code: dict[int, Abbreviation] = {}
        self._stepped_over: dict[int, int] = {}  # the position after the code, by that code
        self._is_complete = False

    @property
    def position(self) -> int:
        """How far the section has been read."""
        return self._cursor.position

    def __getitem__(self, code: int) -> Abbreviation:
        while code not in self._by_code:
            if code in self._stepped_over:
                self._by_code[code] = _read_abbreviation(self._cursor.at(self._stepped_over[code]))
            elif self._is_complete:
                raise DwarfError(f"unknown abbreviation {code}")
            else:
                self._advance(code)
        return self._by_code[code]

    def _advance(self, wanted: int) -> None:
        """Step over the usual abbreviations up to the wanted one, and read the next."""
        cursor = self._cursor
        data, position = cursor.data, cursor.position
        while (found := _USUAL_ABBREVIATION.match(data, position)) and data[position] != wanted:
            self._stepped_over[data[position]] = position + 1
            position = found.end()
        cursor.position = position
        if code := cursor.uleb128():
            self._by_code[code] = _read_abbreviation(cursor)
        else:
            self._is_complete = True


def _read_abbreviation(cursor: Cursor) -> Abbreviation:
    """Read one from its tag on."""
    read = cursor.uleb128
    tag = read()
    has_children = bool(read())
    attributes: list[tuple[int, int, int]] = []
    while len(attributes) < _MOST_ATTRIBUTES:
        name, form = read(), read()
        if not name and not form:
            return Abbreviation(tag, attributes, has_children)
        attributes.append((name, form, read() if form == DW_FORM_implicit_const else 0))
    raise DwarfError("an abbreviation has no end")
