"""Dividing a section among symbols and labels. The first claim on a byte wins, so the parts add up."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from footprint.binary import elf
from footprint.binary.elf import Section, Symbol
from footprint.binary.figures import PADDING, RESERVED, STRINGS
from footprint.binary.linkmap.contents import InputSection
from footprint.binary.names import symbol_of_section

_SCRIPT_SYMBOL = re.compile(
    r"_+[se](?:text|data|bss|rodata)$|.*_(?:start|end|begin|stop|top|base|limit)_*$", re.I
)
_STRING_SECTION = re.compile(r"\.str\d*\.\d+$|\.str$|\.L\.str|^\.interp$")
_CONSTANT_SECTION = re.compile(r"\.cst\d+$")
_TEXT = re.compile(rb"\0*(?:[\t\n\r\x1b\x20-\x7e\xc2-\xf4][\t\n\r\x1b\x20-\x7e\x80-\xf4]*\0+)+")
_LONGEST_PADDING = 64
_RELOCATIONS = r"\.rel[ar]?\."
_DYNAMIC_LINKING = r"\.dyn(?:sym|str|amic)$|\.(?:gnu\.)?hash$|\.gnu\.version|\.i?(?:plt|got)\d?\b"
_BY_SECTION_NAME = [
    (re.compile(r"\.eh_frame|\.ARM\.ex(?:idx|tab)|\.gcc_except_table|\.sframe"), "[unwind tables]"),
    (re.compile(_RELOCATIONS), "[relocations]"),
    (re.compile(_DYNAMIC_LINKING), "[dynamic linking]"),
]
# GNU ld lists the sections that it makes itself under the first object of the link.
_LINKER_MADE = re.compile(
    rf"{_RELOCATIONS}|{_DYNAMIC_LINKING}|\.(?:interp|eh_frame_hdr|note\.gnu\.build-id|dynbss)$"
)
_BINDING_RANK = {elf.STB_GLOBAL: 0, elf.STB_LOCAL: 1}


class Claim(NamedTuple):
    start: int
    end: int
    name: str  # as linked, or a bracketed label
    symbol: Symbol | None
    object: str  # as the map spells it; empty where it does not say


class Divider:
    def __init__(
        self,
        section: Section,
        content: bytes,
        symbols: Sequence[Symbol],
        inputs: Sequence[InputSection] | None,
        reserved: bool,
        linked_names: Container[str] | None,
    ) -> None:
        """`inputs` is None without a map, and `linked_names` is None without a symbol table."""
        self._section, self._content, self._reserved = section, content, reserved
        self._linked_names = linked_names
        self._mapped = inputs is not None
        self._inputs = [
            part._replace(object="") if _LINKER_MADE.match(part.name) else part
            for part in _disjoint(inputs or (), section)
        ]
        self._listed = {(part.address, label.name) for part in self._inputs for label in part.labels}
        self._symbols = sorted(
            (symbol for symbol in symbols if section.address <= symbol.address < section.end), key=_preference
        )

    def claims(self) -> Iterator[Claim]:
        """Claims in address order that cover the section exactly."""
        position = self._section.address
        upcoming = 0
        for end, part in self._stretches():
            label: Symbol | None = None  # a symbol with no size reaches to the next one
            untouched = position == (part.address if part else None)
            source = part.object if part else ""
            while upcoming < len(self._symbols) and (symbol := self._symbols[upcoming]).address < end:
                upcoming += 1
                if not symbol.size and (symbol.address < position or not self._is_label(symbol, part)):
                    continue
                if symbol.address > position:
                    yield self._gap(position, symbol.address, label, part, untouched=False)
                    position, label = symbol.address, None
                if not symbol.size:
                    label = label or symbol
                elif (stop := min(symbol.address + symbol.size, self._section.end)) > position:
                    yield Claim(position, stop, symbol.name, symbol, source)
                    position, label, untouched = stop, None, False
            if position < end:
                yield self._gap(position, end, label, part, untouched)
                position = end

    def _stretches(self) -> Iterator[tuple[int, InputSection | None]]:
        """The end of each input section, and of each space between them."""
        for part in self._inputs:
            yield part.address, None
            yield part.address + part.size, part
        yield self._section.end, None

    def _is_label(self, symbol: Symbol, part: InputSection | None) -> bool:
        """Whether a symbol with no size names what follows it, unlike a loop's label or a script's marker."""
        if self._reserved:
            return False
        if part and _LINKER_MADE.match(part.name):
            return False
        if symbol.type in (elf.STT_FUNC, elf.STT_GNU_IFUNC):
            return True
        if self._mapped:
            listed = part is not None and (part.address, symbol.name) in self._listed
            return listed and symbol.binding != elf.STB_LOCAL
        in_code = bool(self._section.flags & elf.SHF_EXECINSTR)
        return in_code and symbol.binding != elf.STB_LOCAL and not _SCRIPT_SYMBOL.match(symbol.name)

    def _gap(
        self, start: int, end: int, label: Symbol | None, part: InputSection | None, untouched: bool
    ) -> Claim:
        source = part.object if part else ""
        if label:
            return Claim(start, end, label.name, label, source)
        return Claim(start, end, self._describe(start, end, part, untouched), None, source)

    def _describe(self, start: int, end: int, part: InputSection | None, untouched: bool) -> str:
        section = self._section
        if self._reserved:
            return RESERVED
        if self._mapped and part is None:
            return PADDING
        origin = part.name if part else section.name
        # lld names what it merged after the output section, and flags all of that section for it.
        merged = part is not None and not part.object and origin == section.name
        if _STRING_SECTION.search(origin) or (merged and section.flags & elf.SHF_STRINGS):
            return STRINGS
        if _CONSTANT_SECTION.search(origin):
            return "[constants]"
        # A section of its own names a static of a stripped file, or the function that a jump table serves.
        named = symbol_of_section(origin) if part and untouched else None
        if named and (self._linked_names is None or named in self._linked_names):
            return named
        for pattern, description in _BY_SECTION_NAME:
            if pattern.match(origin) or pattern.match(section.name):
                return description
        content = self._content[start - section.address : end - section.address]
        whole = untouched or end - start == section.size
        if not whole and _is_padding(content, start, end, bool(section.flags & elf.SHF_EXECINSTR)):
            return PADDING
        if not section.flags & elf.SHF_WRITE and len(content) > 3 and _TEXT.fullmatch(content):
            return STRINGS
        return f"[section {section.name}]"


def _is_padding(content: bytes, start: int, end: int, in_code: bool) -> bool:
    """Fewer bytes than the alignment that they reach, all alike unless they are no-op instructions."""
    alignment = min(end & -end, _LONGEST_PADDING)
    return end - start < alignment and (len(set(content)) <= 1 or (in_code and end - start < 16))


def _preference(symbol: Symbol) -> tuple[int, int, int, bool, int, int, str]:
    """By address; of aliases, the one that an engineer would look for comes first."""
    underscores = len(symbol.name) - len(symbol.name.lstrip("_"))
    rank = _BINDING_RANK.get(symbol.binding, 2)
    untyped = symbol.type == elf.STT_NOTYPE
    return symbol.address, -symbol.size, rank, untyped, underscores, len(symbol.name), symbol.name


def _disjoint(inputs: Sequence[InputSection], section: Section) -> list[InputSection]:
    """GNU ld lists merged strings at their size before merging, so each input ends where the next starts."""
    inside = sorted(
        (part for part in inputs if part.size and section.address <= part.address < section.end),
        key=lambda part: part.address,
    )
    limits = [*(part.address for part in inside[1:]), section.end]
    clipped = [
        part if part.address + part.size <= limit else part._replace(size=limit - part.address)
        for part, limit in zip(inside, limits, strict=False)
    ]
    return [part for part in clipped if part.size]
