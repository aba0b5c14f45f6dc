"""What lies at each address of a linked program."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from footprint.binary import elf as abi
from footprint.binary.attribution import Piece
from footprint.binary.elf import Elf, Section
from footprint.binary.figures import PADDING, RESERVED, STRINGS

THUMB, DATA = "t", "d"  # as mapping symbols spell them
DYNAMIC_LINKING = "[dynamic linking]"
_ARM, _OTHER_CODE = "a", "x"
_MAPPING = re.compile(r"\$([atd](?=\.|$)|x)")
_NO_REFERENCES = {PADDING, RESERVED, STRINGS, "[unwind tables]", "[relocations]"}
_SHT_ARRAYS = (14, 15, 16)


class Span(NamedTuple):
    """Bytes that are all data, or all code of one instruction set."""

    start: int
    content: bytes
    mode: str


class Reference(NamedTuple):
    source: int  # a piece's number
    place: int
    target: int  # a piece's number
    address: int
    is_branch: bool = False
    doubtful: bool = False  # perhaps a constant, or a base for reaching other variables
    base: int | None = None  # the address that an instruction reckoned this one from
    guessed: bool = False  # from an absolute number


class AddressSpace:
    def __init__(self, elf: Elf, pieces: Sequence[Piece]) -> None:
        self.elf, self.pieces = elf, _without_overruns(pieces)
        self.word_size = elf.bits // 8
        self.is_fixed = elf.type != abi.ET_DYN
        self._contents: dict[int, bytes] = {}
        self._layers = _layers(self.pieces)
        self._entries = {piece.start for piece in self.pieces if not piece.owner.is_label}
        self._modes: dict[int, list[tuple[int, str]]] = {}
        for symbol in elf.symbols:
            if symbol.section <= 0:
                continue
            if symbol.type in (abi.STT_FUNC, abi.STT_OBJECT, abi.STT_GNU_IFUNC):
                self._entries.add(symbol.address)
            elif mapping := _MAPPING.match(symbol.name):
                self._modes.setdefault(symbol.section, []).append((symbol.address, mapping[1]))
        for changes in self._modes.values():
            changes.sort(key=lambda change: (change[0], change[1] != DATA))
        self._usual_mode = _OTHER_CODE if elf.machine != abi.EM_ARM else THUMB if elf.entry & 1 else _ARM

    @property
    def byte_order(self) -> Literal["little", "big"]:
        return "little" if self.elf.byte_order == "<" else "big"

    @cached_property
    def markers(self) -> dict[str, int]:
        """Symbols that name a position and no bytes, such as a linker script's __bss_start."""
        owning = {piece.symbol for piece in self.pieces}
        return {
            symbol.name: symbol.address
            for symbol in self.elf.symbols
            if symbol.type == abi.STT_NOTYPE
            and symbol.section
            and not symbol.size
            and not symbol.name.startswith(("$", ".L"))
            and symbol not in owning
            and not self._labels_code(symbol)
        }

    def address_of(self, name: str) -> int | None:
        return next((each.address for each in self.elf.symbols if each.name == name and each.section), None)

    def is_entry(self, address: int) -> bool:
        """Whether a function or a variable starts here."""
        return address in self._entries

    def without_thumb_bit(self, address: int) -> int:
        return address & ~1 if self.elf.machine == abi.EM_ARM else address

    def at(self, address: int, seen_from: Section | None = None) -> int | None:
        """The number of the piece at an address. Of overlays, the viewer's own, else the one that starts here."""
        found = []
        for starts, numbers in self._layers:
            index = bisect_right(starts, address) - 1
            if index >= 0 and address < self.pieces[numbers[index]].end:
                found.append(numbers[index])
        if len(found) > 1:
            own = [number for number in found if self.pieces[number].section == seen_from]
            found = own or [number for number in found if self.pieces[number].start == address]
        return found[0] if len(found) == 1 else None

    def content(self, section: Section, start: int, end: int) -> bytes:
        if section.number not in self._contents:
            self._contents[section.number] = self.elf.contents(section)
        return self._contents[section.number][max(start - section.address, 0) : end - section.address]

    def word(self, address: int) -> int | None:
        if (number := self.at(address)) is None:
            return None
        content = self.content(self.pieces[number].section, address, address + self.word_size)
        return int.from_bytes(content, self.byte_order) if len(content) == self.word_size else None

    def mode_at(self, piece: Piece, address: int) -> str:
        is_data = piece.symbol.type == abi.STT_OBJECT if piece.symbol else piece.owner.name in _NO_REFERENCES
        if is_data or piece.owner.name == "[constants]" or not piece.section.flags & abi.SHF_EXECINSTR:
            return DATA
        changes = self._modes.get(piece.section.number, [])
        index = bisect_left(changes, (address + 1, ""))
        return changes[index - 1][1] if index else self._usual_mode

    def can_refer(self, piece: Piece) -> bool:
        """Unwind tables and the like name every function but keep none."""
        kind = piece.section.type
        return piece.owner.name not in _NO_REFERENCES and (kind == abi.SHT_PROGBITS or kind in _SHT_ARRAYS)

    def spans(self, piece: Piece) -> Iterator[Span]:
        changes = self._modes.get(piece.section.number, [])
        inside = changes[bisect_left(changes, (piece.start + 1, "")) : bisect_left(changes, (piece.end, ""))]
        starts = [piece.start, *dict.fromkeys(address for address, _ in inside)]
        for start, end in zip(starts, [*starts[1:], piece.end], strict=True):
            yield Span(start, self.content(piece.section, start, end), self.mode_at(piece, start))

    def _labels_code(self, symbol: abi.Symbol) -> bool:
        number = self.at(symbol.address)
        return number is not None and self.mode_at(self.pieces[number], symbol.address) != DATA


def _without_overruns(pieces: Sequence[Piece]) -> list[Piece]:
    """Give a function back its first bytes where the size of the one before overshoots, as newlib's strcmp does."""
    result = list(pieces)
    for number, (before, piece) in enumerate(pairwise(pieces)):
        if (
            piece.symbol
            and before.section == piece.section
            and before.start < piece.symbol.address < piece.start
        ):
            result[number] = result[number]._replace(end=piece.symbol.address)
            result[number + 1] = piece._replace(start=piece.symbol.address)
    return result


def _layers(pieces: Sequence[Piece]) -> list[tuple[list[int], list[int]]]:
    """The starts and numbers of pieces, in lists that are free of overlap. Only overlays make a second."""
    layers: list[tuple[list[int], list[int]]] = []
    for number in sorted(range(len(pieces)), key=lambda number: pieces[number].start):
        start = pieces[number].start
        layer = next((each for each in layers if pieces[each[1][-1]].end <= start), None)
        if layer is None:
            layers.append(layer := ([], []))
        layer[0].append(start)
        layer[1].append(number)
    return layers
