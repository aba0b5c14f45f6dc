"""Reading .debug_info: its units, and their debugging information entries (DIEs).

An entry describes one thing, such as a function or a variable. A unit's first entry describes the unit itself.
"""

import bisect
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from footprint import limits
from footprint.binary.dwarf import codes, forms
from footprint.binary.dwarf.abbreviations import Abbreviation, AbbreviationTable
from footprint.binary.dwarf.cursor import Cursor
from footprint.binary.dwarf.sections import DebugSections
from footprint.text.read import decode

_STRING_SECTIONS = {
    codes.DW_FORM_strp: "str",
    codes.DW_FORM_line_strp: "line_str",
    codes.DW_FORM_strp_sup: "shared_str",
    codes.DW_FORM_GNU_strp_alt: "shared_str",
}
_VERSIONS = range(2, 6)
_ADDRESS_SIZES = range(1, 9)


class Entry(NamedTuple):
    """One DIE. `attributes` has the form and the value of each attribute, by its name."""

    unit: "DwarfUnit"
    tag: int
    attributes: dict[int, tuple[int, forms.Value]]
    children_at: int = 0  # the offset of its first child, if it has any

    def children(self) -> Iterator["Entry"]:
        """Yield the entries directly inside this one."""
        return self.unit.siblings_from(self.children_at) if self.children_at else iter(())

    def number(self, name: int) -> int | None:
        """Return an attribute's value as it is stored, if that is a number."""
        _, value = self.attributes.get(name, (0, b""))
        return value if isinstance(value, int) else None

    def text(self, name: int) -> str:
        """Return an attribute's text, or an empty string if the entry has no such text."""
        return self.unit.text(*self.attributes[name]) if name in self.attributes else ""

    def address(self, name: int) -> int | None:
        """Return an attribute's value if it is an address."""
        form, value = self.attributes.get(name, (0, 0))
        if form in forms.ADDRESS_INDEXES and isinstance(value, int):
            return self.unit.indexed_address(value)
        return self.number(name) if form == codes.DW_FORM_addr else None

    def lineage(self) -> Iterator["Entry"]:
        """Yield this entry, then each that it refers back to, up to the one that was written in the source."""
        entry: Entry | None = self
        for _ in range(limits.NESTING):  # damaged data may refer in a circle
            if entry is None:
                return
            yield entry
            entry = entry.follow(codes.DW_AT_abstract_origin) or entry.follow(codes.DW_AT_specification)

    def follow(self, name: int) -> "Entry | None":
        """Return the entry that an attribute refers to, which may be in another unit of this file."""
        form, value = self.attributes.get(name, (0, 0))
        if not isinstance(value, int):
            return None
        if form in forms.REFERENCES_WITHIN_UNIT:
            return self.unit.entry_at(self.unit.offset + value)
        if form == codes.DW_FORM_ref_addr and (unit := self.unit.file.unit_around(value)):
            return unit.entry_at(value)
        return None


class UnitList:
    """The units of one .debug_info section, without those that describe only types.

    If a header is damaged, the units after it cannot be found, and `error` says why.
    """

    def __init__(self, sections: DebugSections) -> None:
        self.sections = sections
        self.units: list[DwarfUnit] = []
        self.error: codes.DwarfError | None = None
        self._tables: dict[int, AbbreviationTable] = {}
        cursor = sections.cursor("info")
        try:
            while cursor.position + 4 <= len(cursor.data):
                offset = cursor.position
                end, offset_size = cursor.initial_length()
                if end > cursor.position:  # otherwise it is padding
                    unit = DwarfUnit(self, cursor, offset=offset, end=end, offset_size=offset_size)
                    if unit.type not in (codes.DW_UT_type, codes.DW_UT_split_type):
                        self.units.append(unit)
                cursor.position = end
        except codes.DwarfError as error:
            self.error = error

    def unit_around(self, offset: int) -> "DwarfUnit | None":
        """Return the unit that holds an offset in .debug_info."""
        index = bisect.bisect_right(self.units, offset, key=lambda unit: unit.offset) - 1
        return self.units[index] if index >= 0 and offset < self.units[index].end else None

    def abbreviation(self, table_offset: int, code: int) -> Abbreviation:
        """Return one abbreviation from the table at an offset in .debug_abbrev."""
        if table_offset not in self._tables:
            self._tables[table_offset] = AbbreviationTable(self.sections.cursor("abbrev", table_offset))
        table = self._tables[table_offset]
        before = table.position
        try:
            return table[code]
        finally:
            self.sections.count_shared_bytes(table.position - before)


class DwarfUnit:
    """One unit. The constructor reads its header, from the version on."""

    def __init__(self, file: UnitList, cursor: Cursor, *, offset: int, end: int, offset_size: int) -> None:
        self.file = file
        self.sections = file.sections
        self.offset, self.end, self.offset_size = offset, end, offset_size
        self.skeleton = (
            self  # for a split unit, its part in the binary, which has the addresses and file names
        )
        self._header_id = None
        self.version = cursor.number(2)
        if self.version == 5:
            self.type, self.address_size = cursor.take(2)
            self._table_offset = cursor.number(offset_size)
            if self.type in (codes.DW_UT_skeleton, codes.DW_UT_split_compile):
                self._header_id = cursor.number(8)
        else:
            self.type = codes.DW_UT_compile
            self._table_offset = cursor.number(offset_size)
            self.address_size = cursor.number(1)
        if self.version not in _VERSIONS or self.address_size not in _ADDRESS_SIZES:
            raise codes.DwarfError(
                f"a unit has version {self.version} and addresses of {self.address_size} bytes"
            )
        self.form_sizes = forms.fixed_sizes(self.version, self.address_size, offset_size)
        self._first_entry = cursor.position

    @cached_property
    def top(self) -> Entry:
        """The entry that describes the unit."""
        return self.entry_at(self._first_entry)

    @property
    def dwo_id(self) -> int | None:
        """The number that a skeleton shares with its split unit, and with no other build of it."""
        return self.top.number(codes.DW_AT_GNU_dwo_id) if self._header_id is None else self._header_id

    def entry_at(self, offset: int) -> Entry:
        """Return the entry at an offset in .debug_info."""
        cursor = self.sections.cursor("info", offset)
        code = cursor.uleb128()
        if not code:
            return Entry(self, 0, {})
        entry = self._read_entry(cursor, self.file.abbreviation(self._table_offset, code))
        self.sections.count_shared_bytes(cursor.position - offset)
        return entry

    def siblings_from(self, offset: int) -> Iterator[Entry]:
        """Yield the entry at an offset and those that follow it at its depth."""
        cursor, depth = self.sections.cursor("info", offset), 0
        while depth >= 0 and cursor.position < self.end:
            start, code = cursor.position, cursor.uleb128()
            if not code:
                depth -= 1
                continue
            entry = self._read_entry(cursor, self.file.abbreviation(self._table_offset, code))
            self.sections.count_shared_bytes(cursor.position - start)
            if not depth:
                yield entry
            form, sibling = entry.attributes.get(codes.DW_AT_sibling, (0, 0))
            if form in forms.REFERENCES_WITHIN_UNIT and isinstance(sibling, int):
                cursor.position = max(cursor.position, self.offset + sibling)
            elif entry.children_at:
                depth += 1

    def walk(self, is_wanted: Callable[[Abbreviation], bool]) -> Iterator[Entry]:
        """Yield the entries of the wanted kinds, at any depth. The others are stepped over, which is far quicker."""
        cursor = self.sections.cursor("info", self._first_entry)
        wanted: dict[int, Abbreviation] = {}
        steps: dict[int, list[tuple[int, int]]] = {0: []}  # code 0 only ends a list of children
        # Most entries have a code of one byte and a fixed size. This has that size by the code, once it is known.
        whole_sizes = [1] + [0] * 255
        data, position, end = cursor.data, cursor.position, self.end
        while position < end:
            if whole_size := whole_sizes[data[position]]:
                position += whole_size
                continue
            cursor.position = position
            code = cursor.uleb128()
            if code not in steps and code not in wanted:
                abbreviation = self.file.abbreviation(self._table_offset, code)
                if is_wanted(abbreviation):
                    wanted[code] = abbreviation
                else:
                    steps[code] = self._steps_over(abbreviation)
                    if code < 0x80 and not any(form for _, form in steps[code]):
                        whole_sizes[code] = 1 + sum(size for size, _ in steps[code])
            if code in wanted:
                yield self._read_entry(cursor, wanted[code])
            else:
                for size, form in steps[code]:
                    cursor.position += size
                    if form:
                        forms.read_value(cursor, form, self.form_sizes)
            position = cursor.position

    def text(self, form: int, value: forms.Value) -> str:
        """Return the text that a value stands for, or an empty string if its form is not one for text."""
        if form in forms.STRING_INDEXES and isinstance(value, int):
            position = self._string_offsets_base + value * self.offset_size
            form = codes.DW_FORM_strp
            value = self.sections.cursor("str_offsets", position).number(self.offset_size)
        if form in _STRING_SECTIONS and isinstance(value, int):
            section = _STRING_SECTIONS[form]
            if section == "shared_str" and not self.sections[section]:
                raise codes.DwarfError(
                    "its strings are in the file of .gnu_debugaltlink, which was not found"
                )
            form, value = codes.DW_FORM_string, self.sections.cursor(section, value).string()
            self.sections.count_shared_bytes(len(value))
        if form != codes.DW_FORM_string or not isinstance(value, bytes):
            return ""
        try:
            return value.decode()
        except UnicodeDecodeError:  # a compiler on Windows writes paths in the machine's code page
            return decode(value)

    def indexed_address(self, index: int) -> int:
        """Return an address from the unit's table in .debug_addr."""
        top = self.skeleton.top
        base = top.number(codes.DW_AT_addr_base) or top.number(codes.DW_AT_GNU_addr_base) or 0
        cursor = self.skeleton.sections.cursor("addr", base + index * self.address_size)
        return cursor.number(self.address_size)

    @property
    def _string_offsets_base(self) -> int:
        """A split unit does not state it. Its table is the first, after a header that came with version 5."""
        return self.top.number(codes.DW_AT_str_offsets_base) or (
            2 * self.offset_size if self.version == 5 else 0
        )

    def _read_entry(self, cursor: Cursor, abbreviation: Abbreviation) -> Entry:
        attributes: dict[int, tuple[int, forms.Value]] = {}
        data, position, sizes, byte_order = (
            cursor.data,
            cursor.position,
            self.form_sizes,
            self.sections.byte_order,
        )
        for name, form, constant in abbreviation.attributes:
            size = sizes.get(form)
            if size:  # most are numbers, and reading them here is twice as quick
                attributes[name] = form, int.from_bytes(data[position : position + size], byte_order)
                position += size
            elif size == 0:
                attributes[name] = form, constant
            else:
                cursor.position = position
                attributes[name] = forms.read_value(cursor, form, sizes)
                position = cursor.position
        if position > len(data):
            raise codes.DwarfError("a section is cut short")
        cursor.position = position
        return Entry(self, abbreviation.tag, attributes, cursor.position if abbreviation.has_children else 0)

    def _steps_over(self, abbreviation: Abbreviation) -> list[tuple[int, int]]:
        """Return how to step over an entry: pairs of a number of bytes, and then a form of no fixed size or 0."""
        steps, size = [], 0
        for _, form, _ in abbreviation.attributes:
            if form in self.form_sizes:
                size += self.form_sizes[form]
            else:
                steps.append((size, form))
                size = 0
        return [*steps, (size, 0)] if size else steps
