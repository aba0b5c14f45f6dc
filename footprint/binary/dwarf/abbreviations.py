"""The tables in .debug_abbrev, which say what attributes each kind of entry has, and in which forms."""

from typing import NamedTuple

from footprint.binary.dwarf.codes import DW_FORM_implicit_const, DwarfError
from footprint.binary.dwarf.cursor import Cursor

_MOST_ATTRIBUTES = 200  # an attribute can take no bytes, so only this bounds the work for one entry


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
    """The table that starts at a cursor. It is read only as far as the codes that are asked for."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._by_code: dict[int, Abbreviation] = {}
        self._is_complete = False

    @property
    def position(self) -> int:
        """How far the section has been read."""
        return self._cursor.position

    def __getitem__(self, code: int) -> Abbreviation:
        while code not in self._by_code:
            if self._is_complete:
                raise DwarfError(f"unknown abbreviation {code}")
            self._read_next()
        return self._by_code[code]

    def _read_next(self) -> None:
        read = self._cursor.uleb128
        code = read()
        if not code:
            self._is_complete = True
            return
        tag = read()
        has_children = bool(read())
        attributes: list[tuple[int, int, int]] = []
        while len(attributes) < _MOST_ATTRIBUTES:
            name, form = read(), read()
            if not name and not form:
                self._by_code[code] = Abbreviation(tag, attributes, has_children)
                return
            attributes.append((name, form, read() if form == DW_FORM_implicit_const else 0))
        raise DwarfError("an abbreviation has no end")
