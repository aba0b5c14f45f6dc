"""What lies at each address of a linked program.

`AddressSpace` indexes an ELF file and its pieces. The other modules of this package ask it which piece holds an
address, which bytes are there, and whether they are code or data.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from footprint.binary import elf as abi
from footprint.binary.attribution import Piece
from footprint.binary.elf import Elf, Section
from footprint.binary.figures import (
    CONSTANTS,
    PADDING,
    RELOCATIONS,
    RESERVED,
    STRINGS,
    UNWIND_TABLES,
)
from footprint.binary.linkmap.contents import LinkMap
from footprint.binary.records import new_record
from footprint.binary.references.input_sections import input_section_names

# A "mode" says what some bytes are. Its letter is that of the ABI's mapping symbols: $a, $t, $x and $d.
ARM, THUMB, OTHER_CODE, DATA = "a", "t", "x", "d"
_MAPPING_SYMBOL = re.compile(r"\$([atd](?=\.|$)|x)")

THUMB_BIT = 1  # set in a pointer to Thumb code
_LABELS_WITHOUT_REFERENCES = {PADDING, RESERVED, STRINGS, UNWIND_TABLES, RELOCATIONS}

_SHT_INIT_ARRAY, _SHT_FINI_ARRAY, _SHT_PREINIT_ARRAY = 14, 15, 16
_SECTION_TYPES_WITH_REFERENCES = (abi.SHT_PROGBITS, _SHT_INIT_ARRAY, _SHT_FINI_ARRAY, _SHT_PREINIT_ARRAY)
FUNCTION_OR_VARIABLE = (abi.STT_FUNC, abi.STT_OBJECT, abi.STT_GNU_IFUNC)


class Span(NamedTuple):
    """Bytes that are all data, or all code of one instruction set."""

    start: int
    content: bytes
    mode: str

    @property
    def end(self) -> int:
        """The address that follows the last byte."""
        return self.start + len(self.content)


class _ModeChanges(NamedTuple):
    """The mapping symbols of one section, in address order, as parallel lists for bisection."""

    addresses: list[int]
    modes: list[str]


class _PieceLayer(NamedTuple):
    """Pieces that do not overlap, in address order, as parallel lists for bisection."""

    starts: list[int]
    numbers: list[int]


_NO_MODE_CHANGES = _ModeChanges([], [])


class AddressSpace:
    """A linked program, indexed by run-time address."""

    def __init__(
        self, elf: Elf, pieces: Sequence[Piece], link_map: LinkMap | None, *, keep_instructions: bool = False
    ) -> None:
        """`keep_instructions` spends memory so that the stack analysis need not decode the code again."""
        self.elf = elf
        self.decoded_spans: dict[Span, list[Any]] | None = {} if keep_instructions else None
        self.pieces = _trim_overlong_symbols(pieces)
        self.word_size = elf.bits // 8
        # In position-independent code, an absolute number is never an address.
        self.has_fixed_addresses = elf.type != abi.ET_DYN
        self._section_contents: dict[int, bytes] = {}
        self._layers = _split_into_layers(self.pieces)
        self._ends = [piece.end for piece in self.pieces]
        self.has_overlays = len(self._layers) != 1
        self._symbol_starts = _find_symbol_starts(elf, self.pieces)
        self.input_sections = input_section_names(pieces, link_map)
        self._mode_changes = _read_mapping_symbols(elf) or self._infer_mode_changes()
        self._default_code_mode = _default_code_mode(elf)

    @property
    def byte_order(self) -> Literal["little", "big"]:
        """The byte order of data, as `int.from_bytes` spells it."""
        return "little" if self.elf.byte_order == "<" else "big"

    @cached_property
    def markers(self) -> dict[str, int]:
        """The address of each symbol that names a position and no bytes, such as a linker script's __bss_start."""
        candidates = [
            symbol
            for symbol in self.elf.symbols
            if symbol.type == abi.STT_NOTYPE
            and symbol.section
            and not symbol.size
            and not symbol.name.startswith(("$", ".L"))
        ]
        addresses = {symbol.address for symbol in candidates}
        owning = {piece.symbol for piece in self.pieces if piece.symbol and piece.symbol.address in addresses}
        return {
            symbol.name: symbol.address
            for symbol in candidates
            if symbol not in owning and not self._is_code(symbol.address)
        }

    @cached_property
    def sections(self) -> list[Section]:
        """The sections that have pieces."""
        return list(dict.fromkeys(section for section, _ in groupby(self.pieces, key=attrgetter("section"))))

    def symbol_address(self, name: str) -> int | None:
        """Return the address of the first defined symbol with this linked name, if there is one."""
        for symbol in self.elf.symbols:
            if symbol.name == name and symbol.section:
                return symbol.address
        return None

    def is_symbol_start(self, address: int) -> bool:
        """Return whether a function or a variable starts at the address."""
        return address in self._symbol_starts

    def without_thumb_bit(self, address: int) -> int:
        """Return the address of the instruction that a code pointer points to. Only on Arm can the two differ."""
        return address & ~THUMB_BIT if self.elf.machine == abi.EM_ARM else address

    def piece_at(self, address: int, prefer: Section | None = None) -> int | None:
        """Return the number of the piece that holds an address, or None if there is no single one.

        Overlays put several pieces at one address. The piece in the section `prefer` is then chosen, and failing
        that the one that starts exactly at the address.
        """
        if not self.has_overlays:
            starts, numbers = self._layers[0]
            index = bisect_right(starts, address) - 1
            return numbers[index] if index >= 0 and address < self._ends[numbers[index]] else None
        found = []
        for starts, numbers in self._layers:
            index = bisect_right(starts, address) - 1
            if index >= 0 and address < self.pieces[numbers[index]].end:
                found.append(numbers[index])
        if len(found) > 1:
            preferred = [number for number in found if self.pieces[number].section == prefer]
            found = preferred or [number for number in found if self.pieces[number].start == address]
        return found[0] if len(found) == 1 else None

    def read(self, section: Section, start: int, end: int) -> bytes:
        """Return a section's bytes between two addresses. The result is shorter if the file lacks some of them."""
        if section.number not in self._section_contents:
            self._section_contents[section.number] = self.elf.contents(section)
        return self._section_contents[section.number][max(start - section.address, 0) : end - section.address]

    def bytes_from(self, address: int) -> tuple[int, bytes]:
        """Return the start and the bytes of the piece at an address. There are none unless it is the only one."""
        number = None if self.has_overlays else self.piece_at(address)
        if number is None:
            return address, b""
        section, start, end, _, _ = self.pieces[number]
        return start, self.read(section, start, end)

    def word_at(self, address: int) -> int | None:
        """Return the pointer-sized word at an address, or None if the file does not hold all of it."""
        number = self.piece_at(address)
        if number is None:
            return None
        content = self.read(self.pieces[number].section, address, address + self.word_size)
        if len(content) != self.word_size:
            return None
        return int.from_bytes(content, self.byte_order)

    def mode_at(self, piece: Piece, address: int) -> str:
        """Return DATA or the instruction set, for an address in a piece.

        Variables, labels such as [strings], and everything outside executable sections are data. Elsewhere the
        last mapping symbol decides, which is how a literal pool is told from the code around it.
        """
        if _is_all_data(piece):
            return DATA
        addresses, modes = self._mode_changes.get(piece.section.number, _NO_MODE_CHANGES)
        index = bisect_right(addresses, address)
        return modes[index - 1] if index else self._default_code_mode

    def can_hold_references(self, piece: Piece) -> bool:
        """Return whether a piece can keep others. Unwind tables and the like name every function but keep none."""
        return (
            piece.owner.name not in _LABELS_WITHOUT_REFERENCES
            and piece.section.type in _SECTION_TYPES_WITH_REFERENCES
        )

    def spans(self, piece: Piece) -> list[Span]:
        """Return a piece's bytes, split at each mapping symbol."""
        section, start, end, _, _ = piece
        addresses, modes = self._mode_changes.get(section.number, _NO_MODE_CHANGES)
        content, is_all_data = self.read(section, start, end), _is_all_data(piece)
        spans = []
        place = start
        while True:
            index = bisect_right(addresses, place)
            stop = addresses[index] if index < len(addresses) and addresses[index] < end else end
            mode = DATA if is_all_data else modes[index - 1] if index else self._default_code_mode
            spans.append(new_record(Span, (place, content[place - start : stop - start], mode)))
            if stop == end:
                return spans
            place = stop

    def _infer_mode_changes(self) -> dict[int, _ModeChanges]:
        """Stand in for the mapping symbols on the processors that mix code and data without them."""
        if self.elf.machine == abi.EM_XTENSA:
            from footprint.binary.references.machines.xtensa.layout import code_boundaries
        elif self.elf.machine == abi.EM_AVR:
            from footprint.binary.references.machines.avr.layout import code_boundaries
        else:
            return {}
        pieces = [piece for piece in self.pieces if piece.section.flags & abi.SHF_EXECINSTR]
        changes: dict[int, _ModeChanges] = {}
        for piece, address, is_code in code_boundaries(self.elf, pieces, self.input_sections.at):
            addresses, modes = changes.setdefault(piece.section.number, _ModeChanges([], []))
            addresses.append(address)
            modes.append(OTHER_CODE if is_code else DATA)
        return changes

    def _is_code(self, address: int) -> bool:
        number = self.piece_at(address)
        return number is not None and self.mode_at(self.pieces[number], address) != DATA


def _is_all_data(piece: Piece) -> bool:
    section, _, _, owner, symbol = piece
    if not section.flags & abi.SHF_EXECINSTR or owner.name == CONSTANTS:
        return True
    return symbol.type == abi.STT_OBJECT if symbol else owner.name in _LABELS_WITHOUT_REFERENCES


def _find_symbol_starts(elf: Elf, pieces: Sequence[Piece]) -> set[int]:
    starts = {
        symbol.address for symbol in elf.symbols if symbol.type in FUNCTION_OR_VARIABLE and symbol.section > 0
    }
    starts.update([piece.start for piece in pieces if piece.start not in starts and not piece.owner.is_label])
    return starts


def _read_mapping_symbols(elf: Elf) -> dict[int, _ModeChanges]:
    """Return the mapping symbols by section number. Where code and data symbols share an address, code wins."""
    symbols = [
        symbol for symbol in elf.symbols if symbol.type not in FUNCTION_OR_VARIABLE and symbol.section > 0
    ]
    # The mode is the letter after the dollar sign.
    modes = {name: name[1] for name in {symbol.name for symbol in symbols} if _MAPPING_SYMBOL.match(name)}
    in_order = [symbol for symbol in symbols if modes.get(symbol.name) == DATA]
    in_order += [symbol for symbol in symbols if modes.get(symbol.name, DATA) != DATA]
    in_order.sort(key=attrgetter("address"))
    in_order.sort(key=attrgetter("section"))
    changes = {}
    for section, group in groupby(in_order, key=attrgetter("section")):
        own = list(group)
        changes[section] = _ModeChanges(
            [symbol.address for symbol in own], [modes[symbol.name] for symbol in own]
        )
    return changes


def _default_code_mode(elf: Elf) -> str:
    """Return the mode of code that no mapping symbol covers. On Arm it is that of the entry point."""
    if elf.machine != abi.EM_ARM:
        return OTHER_CODE
    return THUMB if elf.entry & THUMB_BIT else ARM


def _trim_overlong_symbols(pieces: Sequence[Piece]) -> list[Piece]:
    """Give a function back its first bytes where the size of the one before overshoots, as newlib's strcmp does."""
    trimmed = list(pieces)
    for number, (before, piece) in enumerate(pairwise(pieces)):
        if (
            piece.symbol
            and before.start < piece.symbol.address < piece.start
            and before.section == piece.section
        ):
            trimmed[number] = trimmed[number]._replace(end=piece.symbol.address)
            trimmed[number + 1] = piece._replace(start=piece.symbol.address)
    return trimmed


def _split_into_layers(pieces: Sequence[Piece]) -> list[_PieceLayer]:
    """Put each piece into the first layer in which it overlaps nothing. Only overlays need a second layer."""
    starts = [piece.start for piece in pieces]
    numbers = sorted(range(len(pieces)), key=starts.__getitem__)
    if all(pieces[before].end <= starts[number] for before, number in pairwise(numbers)):
        return [_PieceLayer(sorted(starts), numbers)]
    layers: list[_PieceLayer] = []
    for number in numbers:
        start = starts[number]
        for layer in layers:
            if pieces[layer.numbers[-1]].end <= start:
                layer.starts.append(start)
                layer.numbers.append(number)
                break
        else:
            layers.append(_PieceLayer(starts=[start], numbers=[number]))
    return layers
