"""Telling an address from a number that only looks like one, where no relocation says which it is."""

import struct
from collections.abc import Container, Sequence
from enum import Enum, auto
from typing import NamedTuple

from footprint.binary.elf import EM_ARM
from footprint.binary.figures import PADDING, RESERVED, STRINGS
from footprint.binary.references.space import DATA, THUMB, AddressSpace, Reference, Span

_SMALL = 1 << 20
# Counts, flags and enumerators: too common to be evidence for or against a table of pointers.
TINY = 64
# A table of pointers has at least one hit for so many words that lie in the program, and that are not zero.
_WORDS_INSIDE_PER_HIT, _WORDS_PER_HIT = 3, 16
_PAGE_BITS = 16


class Fit(Enum):
    START = auto()  # of a function, a variable or a string
    INSIDE = auto()  # of data
    NONE = auto()  # no pointer would point here


class Landing(NamedTuple):
    piece: int
    address: int
    fit: Fit


def is_common_number(value: int) -> bool:
    """Small numbers and bit masks, which are also addresses where flash starts at 0 or RAM at 0x20000000."""
    return value < _SMALL or value.bit_count() <= 2


def landing(space: AddressSpace, value: int, source: int) -> Landing | None:
    number = space.at(value, space.pieces[source].section)
    if number is None or not value:
        return None
    piece = space.pieces[number]
    mode = space.mode_at(piece, value)
    if mode != DATA:
        thumb = mode == THUMB
        address = value & ~1 if thumb else value
        callable_ = space.is_entry(address) or (piece.owner.is_label and not is_common_number(value))
        right_state = space.elf.machine != EM_ARM or thumb == bool(value & 1)
        return Landing(number, address, Fit.START if callable_ and right_state else Fit.NONE)
    if piece.owner.name in (PADDING, RESERVED) or space.mode_at(piece, piece.start) != DATA:
        return Landing(number, value, Fit.NONE)
    starts = value == piece.start or space.is_entry(value)
    if piece.owner.name == STRINGS and not starts:
        before, first = space.content(piece.section, value - 1, value + 1).ljust(2, b"\0")
        starts = not before and bool(first)
    return Landing(number, value, Fit.START if starts else Fit.INSIDE)


class PointerScanner:
    def __init__(self, space: AddressSpace) -> None:
        self._space = space
        sections = {piece.section for piece in space.pieces}
        self._pages = {
            page
            for section in sections
            for page in range(section.address >> _PAGE_BITS, (section.end >> _PAGE_BITS) + 1)[: 1 << 12]
        }

    def references(
        self, source: int, spans: Sequence[Span], skipped: Container[int], trusted: bool
    ) -> list[Reference]:
        """The pointers among a piece's aligned words. `trusted` says that it is a table of them."""
        space, pages, size = self._space, self._pages, self._space.word_size
        inside, nonzero = [], 0
        for start, content, _ in spans:
            skip = -start % size
            count = max(len(content) - skip, 0) // size
            layout = f"{space.elf.byte_order}{count}{'I' if size == 4 else 'Q'}"
            words = struct.unpack_from(layout, content, skip) if count else ()
            nonzero += count - words.count(0)
            for index in [index for index, word in enumerate(words) if word and word >> _PAGE_BITS in pages]:
                place, word = start + skip + index * size, words[index]
                if word < TINY and not trusted:
                    nonzero -= 1
                elif place not in skipped and (found := landing(space, word, source)):
                    inside.append((place, found, is_common_number(word)))
        hits = [
            (place, found, common)
            for place, found, common in inside
            if found.fit is Fit.START or (found.fit is Fit.INSIDE and not common)
        ]
        hit, landed = ({found for _, found, _ in each} for each in (hits, inside))
        is_table = len(hit) * _WORDS_INSIDE_PER_HIT >= len(landed) and len(hits) * _WORDS_PER_HIT >= nonzero
        return [
            Reference(source, place, found.piece, found.address, doubtful=common and not trusted)
            for place, found, common in hits
            if is_table or trusted or (found.fit is Fit.START and not common)
        ]
