"""Dividing one section among its symbols, and labelling the bytes that no symbol covers.

A claim is a range of addresses with a name. The first claim on a byte wins, so the claims on a section add up to
its size even where symbols overlap. attribution.py divides each section in this way, and then finds each
claim's source file. docs/figures.md lists the labels, such as [padding] and [strings].
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from footprint.binary import elf
from footprint.binary.elf import Section, Symbol
from footprint.binary.figures import (
    CONSTANTS,
    DYNAMIC_LINKING,
    PADDING,
    RELOCATIONS,
    RESERVED,
    STRINGS,
    UNWIND_TABLES,
)
from footprint.binary.linkmap.contents import InputSection
from footprint.binary.names import symbol_of_section
from footprint.binary.records import new_record

# The usual names of the symbols with which a linker script marks a boundary.
_SCRIPT_SYMBOL = re.compile(
    r"_+[se](?:text|data|bss|rodata)$|.*_(?:start|end|begin|stop|top|base|limit)_*$", re.IGNORECASE
)
_STRING_SECTION = re.compile(r"\.str\d*\.\d+$|\.str$|\.L\.str|^\.interp$")
# Xtensa keeps the constants that code loads in .literal sections, apart from the code.
_CONSTANT_SECTION = re.compile(r"\.cst\d*$|^\.literal\b|\.literal$")
_RELOCATIONS_SECTIONS = r"\.rel[ar]?\."
_DYNAMIC_LINKING_SECTIONS = r"\.dyn(?:sym|str|amic)$|\.(?:gnu\.)?hash$|\.gnu\.version|\.i?(?:plt|got)\d?\b"
_LABELS_BY_SECTION_NAME = [
    (re.compile(r"\.eh_frame|\.ARM\.ex(?:idx|tab)|\.gcc_except_table|\.sframe"), UNWIND_TABLES),
    (re.compile(_RELOCATIONS_SECTIONS), RELOCATIONS),
    (re.compile(_DYNAMIC_LINKING_SECTIONS), DYNAMIC_LINKING),
]
# GNU ld lists the sections that it makes itself under the first object of the link.
_MADE_BY_LINKER = re.compile(
    rf"{_RELOCATIONS_SECTIONS}|{_DYNAMIC_LINKING_SECTIONS}|\.(?:interp|eh_frame_hdr|note\.gnu\.build-id|dynbss)$"
)
# Nearly every input section starts with one of these, and testing for them is quicker than the pattern above.
_MADE_BY_COMPILER = (".text", ".bss", ".data", ".rodata")

# One or more NUL-terminated strings of printable ASCII or UTF-8.
_C_STRINGS = re.compile(rb"\0*(?:[\t\n\r\x1b\x20-\x7e\xc2-\xf4][\t\n\r\x1b\x20-\x7e\x80-\xf4]*\0+)+")
_SHORTEST_STRINGS = 4  # bytes; anything shorter is as likely to be a number
_LARGEST_ALIGNMENT = 64
_LARGEST_CODE_ALIGNMENT = 16

_BINDING_RANKS = {elf.STB_GLOBAL: 0, elf.STB_LOCAL: 1}
_WEAK_RANK = 2


class Claim(NamedTuple):
    """The run-time addresses from `start` up to `end` in a section, and the name that they go by."""

    section: Section
    start: int
    end: int
    name: str  # as linked, or a label in brackets
    symbol: Symbol | None
    object: str  # the linker input as the map spells it; empty where the map does not say


class SectionDivider:
    """Divides one section into claims.

    `inputs` is the map's list of the section's input sections, or None without a map. `linked_names` holds every
    name in the symbol table, or is None without one. `is_reserved` marks a heap or a stack.
    """

    def __init__(
        self,
        section: Section,
        *,
        content: bytes | memoryview,
        symbols: Sequence[Symbol],
        inputs: Sequence[InputSection] | None,
        is_reserved: bool,
        linked_names: Container[str] | None,
    ) -> None:
        self._section = section
        self._content = content
        self._is_reserved = is_reserved
        self._linked_names = linked_names
        self._has_map = inputs is not None
        self._inputs = [
            part
            if part.name.startswith(_MADE_BY_COMPILER) or not _MADE_BY_LINKER.match(part.name)
            else part._replace(object="")
            for part in _without_overlaps(inputs or (), section)
        ]
        self._listed_names: dict[int, set[str]] = {}  # by an input section's address, once they are needed
        self._symbols = _in_claiming_order(symbols, section)

    def claims(self) -> list[Claim]:
        """Return claims in address order that cover the section exactly.

        A symbol with a size claims those bytes, less any that are claimed already. A symbol with no size, as is
        common in assembly, claims up to the next symbol or the end of its input section. The rest gets labels.
        """
        section, symbols = self._section, self._symbols
        starts = [*(symbol.address for symbol in symbols), section.end, section.end]
        claims: list[Claim] = []
        position = section.address  # all below it has been claimed
        first = 0  # the first symbol that has not had its turn
        for part in self._inputs:
            start = part.address
            end = start + part.size
            if position < start or starts[first] < start:
                last = bisect_left(starts, start, first)
                position = self._claim_stretch(
                    claims, position, start, part=None, symbols=symbols[first:last]
                )
                first = last
            # With -ffunction-sections and -fdata-sections, nearly every input is exactly one symbol.
            if (
                position == start == starts[first]
                and end <= starts[first + 1]
                and symbols[first].size == part.size
            ):
                symbol = symbols[first]
                claims.append(new_record(Claim, (section, start, end, symbol.name, symbol, part.object)))
                position, first = end, first + 1
            else:
                last = bisect_left(starts, end, first)
                position = self._claim_stretch(claims, position, end, part=part, symbols=symbols[first:last])
                first = last
        self._claim_stretch(claims, position, section.end, part=None, symbols=symbols[first:])
        return claims

    def _claim_stretch(
        self,
        claims: list[Claim],
        position: int,
        end: int,
        *,
        part: InputSection | None,
        symbols: Iterable[Symbol],
    ) -> int:
        """Add the claims from `position` to the end of an input section, or of a space between two if `part` is None.

        `symbols` are those that start in it. Return where the last claim ends, which may be beyond `end`.
        """
        section = self._section
        section_end = section.end
        object_file = part.object if part else ""
        unsized: Symbol | None = None  # the symbol with no size that starts at `position`
        is_whole_input = part is not None and position == part.address  # no sized symbol has taken any of it
        for symbol in symbols:
            if not symbol.size and (symbol.address < position or not self._names_what_follows(symbol, part)):
                continue
            if symbol.address > position:
                claims.append(
                    self._claim_gap(
                        position, symbol.address, part=part, unsized=unsized, is_whole_input=False
                    )
                )
                position, unsized = symbol.address, None
            if not symbol.size:
                unsized = unsized or symbol
                continue
            symbol_end = min(symbol.address + symbol.size, section_end)
            if symbol_end > position:
                claims.append(
                    new_record(Claim, (section, position, symbol_end, symbol.name, symbol, object_file))
                )
                position, unsized, is_whole_input = symbol_end, None, False
        if position >= end:
            return position
        claims.append(
            self._claim_gap(position, end, part=part, unsized=unsized, is_whole_input=is_whole_input)
        )
        return end

    def _names_what_follows(self, symbol: Symbol, part: InputSection | None) -> bool:
        """Return whether a symbol with no size names the bytes after it, unlike a loop's label or a script's marker."""
        if self._is_reserved or (part and _MADE_BY_LINKER.match(part.name)):
            return False
        if symbol.type in (elf.STT_FUNC, elf.STT_GNU_IFUNC):
            return True
        if symbol.binding == elf.STB_LOCAL:
            return False
        if self._has_map:
            return part is not None and self._is_listed_in(part, symbol.name)
        return self._is_code and not _SCRIPT_SYMBOL.match(symbol.name)

    def _is_listed_in(self, part: InputSection, name: str) -> bool:
        if part.address not in self._listed_names:
            self._listed_names[part.address] = {symbol.name for symbol in part.symbols}
        return name in self._listed_names[part.address]

    @property
    def _is_code(self) -> bool:
        return bool(self._section.flags & elf.SHF_EXECINSTR)

    def _claim_gap(
        self, start: int, end: int, *, part: InputSection | None, unsized: Symbol | None, is_whole_input: bool
    ) -> Claim:
        """Return the claim on bytes that no symbol with a size covers.

        `part` is the input section that they lie in, and `is_whole_input` says that they are all of it.
        """
        object_file = part.object if part else ""
        if unsized:
            return Claim(self._section, start, end, unsized.name, unsized, object_file)
        name = self._name_gap_by_section(part, is_whole_input) or self._name_gap_by_content(
            start, end, is_whole_input
        )
        return Claim(self._section, start, end, name, None, object_file)

    def _name_gap_by_section(self, part: InputSection | None, is_whole_input: bool) -> str | None:
        """Return what the input section, or without a map the output section, says about bytes with no symbol."""
        section = self._section
        if self._is_reserved:
            return RESERVED
        if self._has_map and part is None:
            return PADDING
        name = part.name if part else section.name
        # lld lists merged strings under the output section's own name, and sets SHF_STRINGS on that whole section.
        is_merged_by_lld = part is not None and not part.object and name == section.name
        # A C++ function's section has a long name, which the patterns are slow to search.
        is_named_for_strings = (".str" in name or ".interp" in name) and _STRING_SECTION.search(name)
        if is_named_for_strings or (is_merged_by_lld and section.flags & elf.SHF_STRINGS):
            return STRINGS
        if (".cst" in name or ".literal" in name) and _CONSTANT_SECTION.search(name):
            return CONSTANTS
        if is_whole_input:
            # An input section such as .rodata.foo gives the name foo: a static whose symbol was stripped, or the
            # function that a jump table belongs to.
            symbol_name = symbol_of_section(name)
            if symbol_name and (self._linked_names is None or symbol_name in self._linked_names):
                return symbol_name
        for pattern, label in _LABELS_BY_SECTION_NAME:
            if pattern.match(name) or pattern.match(section.name):
                return label
        return None

    def _name_gap_by_content(self, start: int, end: int, is_whole_input: bool) -> str:
        """Return a label for bytes with no symbol, from what they look like."""
        section = self._section
        content = bytes(self._content[start - section.address : end - section.address])
        is_whole_section = is_whole_input or end - start == section.size
        if not is_whole_section and _is_padding(
            content, size=end - start, end=end, code_alignment=section.alignment if self._is_code else 0
        ):
            return PADDING
        is_read_only = not section.flags & elf.SHF_WRITE
        if is_read_only and len(content) >= _SHORTEST_STRINGS and _C_STRINGS.fullmatch(content):
            return STRINGS
        return f"[section {section.name}]"


def _is_padding(content: bytes, *, size: int, end: int, code_alignment: int) -> bool:
    """Whether a gap only aligns what follows it: one that ends at a multiple of 8 must be under 8 bytes.

    Its bytes must also be all alike, except in code, where they may be no-op instructions. Those are fewer than
    the section's `code_alignment`, unlike a literal pool on Xtensa or the call of main on AVR.
    """
    alignment = min(end & -end, _LARGEST_ALIGNMENT)  # end & -end is the lowest set bit
    if size >= alignment:
        return False
    return len(set(content)) <= 1 or size < min(code_alignment, _LARGEST_CODE_ALIGNMENT)


def _in_claiming_order(symbols: Iterable[Symbol], section: Section) -> list[Symbol]:
    """Return the symbols that start in a section, by address, and those at one address by `_alias_order`."""
    ordered = sorted(symbols, key=attrgetter("address"))
    starts = [symbol.address for symbol in ordered]
    for shared in {start for start, following in pairwise(starts) if start == following}:
        aliases = slice(bisect_left(starts, shared), bisect_right(starts, shared))
        ordered[aliases] = sorted(ordered[aliases], key=_alias_order)
    return ordered[bisect_left(starts, section.address) : bisect_left(starts, section.end)]


def _alias_order(symbol: Symbol) -> tuple[int, int, bool, int, int, str]:
    """Of aliases, the one that an engineer would look for comes first and takes the bytes."""
    name = symbol.name
    return (
        -symbol.size,
        _BINDING_RANKS.get(symbol.binding, _WEAK_RANK),
        symbol.type == elf.STT_NOTYPE,
        len(name) - len(name.lstrip("_")),  # the fewest leading underscores
        len(name),
        name,
    )


def _without_overlaps(inputs: Sequence[InputSection], section: Section) -> list[InputSection]:
    """Return the inputs that have bytes in the section, by address, each cut off where the next one starts.

    GNU ld lists merged strings at their size before merging, so they overlap what follows.
    """
    start, end = section.address, section.end
    inside = [part for part in inputs if part.size and start <= part.address < end]
    inside.sort(key=attrgetter("address"))
    next_starts = [*map(attrgetter("address"), inside[1:]), end]
    return [
        part if part.size <= room else part._replace(size=room)
        for part, next_start in zip(inside, next_starts, strict=False)
        if (room := next_start - part.address)
    ]
