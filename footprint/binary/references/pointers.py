"""Telling an address from a number that only looks like one, where no relocation says which it is.

`find_pointee` judges one number by what lies at that address; `code` and `roots` use it too. `PointerScanner`,
which `collect` calls, finds the pointers in a piece's data, and also weighs the words around each one.
"""

import struct
from collections.abc import Container, Sequence
from enum import Enum, auto
from typing import NamedTuple

from footprint.binary.attribution import Piece
from footprint.binary.elf import EM_ARM, STT_OBJECT
from footprint.binary.figures import PADDING, RESERVED, STRINGS
from footprint.binary.records import new_record
from footprint.binary.references.address_space import DATA, THUMB, THUMB_BIT, AddressSpace, Span
from footprint.binary.references.reference import Reference

# Numbers below this are counts, flags and enumerators: too common to be evidence for or against a pointer table.
TINY_NUMBER_LIMIT = 64
_SMALL_NUMBER_LIMIT = 1 << 20
_MAX_BITS_IN_MASK = 2
# An object points past the first words of its vtable, which are an offset and the type information.
_WORDS_BEFORE_METHODS = 2

# A pointer table has at least one plausible pointer in every 3 words that point into the program, and in every
# 16 words that are not zero.
_MAX_CANDIDATES_PER_POINTER = 3
_MAX_NONZERO_WORDS_PER_POINTER = 16

# Most words are ruled out quickly, because the program has nothing in the 64 KiB page that they point to.
_PAGE_SHIFT = 16
_MAX_PAGES_PER_SECTION = 4096


class PointerFit(Enum):
    """How well a number fits as a pointer to what lies at that address."""

    START = auto()  # the start of a function, a variable or a string
    INSIDE = auto()  # the middle of some data
    IMPLAUSIBLE = auto()  # no pointer would point here


_START = PointerFit.START  # looking up a member of an enumeration is slow


class Pointee(NamedTuple):
    """What a number points to, if it is a pointer."""

    piece: int
    address: int  # without the Thumb bit
    fit: PointerFit


class _CandidatePointer(NamedTuple):
    """A word of data whose value lies within the program."""

    place: int
    pointee: Pointee
    is_common_number: bool

    @property
    def is_plausible(self) -> bool:
        """Whether the word could be a pointer. A common number must hit the start of something."""
        if self.is_common_number:
            return self.pointee.fit is PointerFit.START
        return self.pointee.fit is not PointerFit.IMPLAUSIBLE

    @property
    def is_convincing(self) -> bool:
        """Whether the word counts as a pointer whatever the words around it are."""
        return self.pointee.fit is PointerFit.START and not self.is_common_number


def is_common_number(value: int) -> bool:
    """Return whether a value is a small number or a bit mask.

    Programs are full of these, and they are also addresses where flash starts at 0 or RAM at 0x20000000.
    """
    return value < _SMALL_NUMBER_LIMIT or value.bit_count() <= _MAX_BITS_IN_MASK


def find_pointee(space: AddressSpace, value: int, source: int) -> Pointee | None:
    """Return what a number in the piece `source` points to, or None if it is null or outside the program."""
    number = space.piece_at(value, space.pieces[source].section)
    if number is None or not value:
        return None
    piece = space.pieces[number]
    if value == piece.start and piece.symbol and piece.symbol.type == STT_OBJECT and not piece.owner.is_label:
        return new_record(Pointee, (number, value, _START))  # the commonest case, without the questions below
    mode = space.mode_at(piece, value)
    if mode == DATA:
        return new_record(Pointee, (number, value, _fit_in_data(space, piece, value)))

    is_thumb = mode == THUMB
    address = value & ~THUMB_BIT if is_thumb else value
    # Code with no symbol may have a function at any address.
    is_callable = space.is_symbol_start(address) or (piece.owner.is_label and not is_common_number(value))
    has_right_thumb_bit = space.elf.machine != EM_ARM or is_thumb == bool(value & THUMB_BIT)
    if is_callable and has_right_thumb_bit:
        return Pointee(number, address, PointerFit.START)
    return Pointee(number, address, PointerFit.IMPLAUSIBLE)


def _fit_in_data(space: AddressSpace, piece: Piece, address: int) -> PointerFit:
    is_literal_pool = address != piece.start and space.mode_at(piece, piece.start) != DATA
    if is_literal_pool or piece.owner.name in (PADDING, RESERVED):
        return PointerFit.IMPLAUSIBLE
    if address == piece.start or space.is_symbol_start(address):
        return PointerFit.START
    is_vtable = piece.symbol is not None and piece.symbol.name.startswith("_ZTV")
    if is_vtable and address == piece.start + _WORDS_BEFORE_METHODS * space.word_size:
        return PointerFit.START
    if piece.owner.name == STRINGS:
        byte_before, first_byte = space.read(piece.section, address - 1, address + 1).ljust(2, b"\0")
        if byte_before == 0 and first_byte != 0:
            return PointerFit.START
    return PointerFit.INSIDE


class PointerScanner:
    """Finds the pointers in the data of a program that is linked at fixed addresses."""

    def __init__(self, space: AddressSpace) -> None:
        self._space = space
        self._occupied_pages: set[int] = set()
        for section in space.sections:
            pages = range(section.address >> _PAGE_SHIFT, (section.end >> _PAGE_SHIFT) + 1)
            self._occupied_pages.update(pages[:_MAX_PAGES_PER_SECTION])

    def references(
        self, source: int, spans: Sequence[Span], *, skip: Container[int], is_known_table: bool
    ) -> list[Reference]:
        """Return the pointers among the aligned words of a piece's data, other than those at the places in `skip`.

        In a table of pointers, every plausible word counts. A piece is one if the caller knows so (a vector table,
        the GOT) or if enough of its words are plausible. Anywhere else, such as among a model's weights, only
        convincing words count.
        """
        candidates, nonzero_words = self._scan(source, spans, skip=skip, is_known_table=is_known_table)
        if not candidates:
            return []
        pointers = [candidate for candidate in candidates if candidate.is_plausible]
        if not is_known_table and not _looks_like_table(pointers, candidates, nonzero_words):
            pointers = [pointer for pointer in pointers if pointer.is_convincing]
        return [
            Reference(
                source=source,
                place=pointer.place,
                target=pointer.pointee.piece,
                address=pointer.pointee.address,
                is_uncertain=pointer.is_common_number and not is_known_table,
            )
            for pointer in pointers
        ]

    def _scan(
        self, source: int, spans: Sequence[Span], *, skip: Container[int], is_known_table: bool
    ) -> tuple[list[_CandidatePointer], int]:
        """Return the words that point into the program, and the number of nonzero words to weigh them against."""
        space, pages, word_size = self._space, self._occupied_pages, self._space.word_size
        candidates = []
        nonzero_words = 0
        for span in spans:
            first_place, words = self._aligned_words(span)
            nonzero_words += len(words) - words.count(0)
            in_pages = [index for index, word in enumerate(words) if word and word >> _PAGE_SHIFT in pages]
            for index in in_pages:
                place, word = first_place + index * word_size, words[index]
                if word < TINY_NUMBER_LIMIT and not is_known_table:
                    nonzero_words -= 1
                elif place not in skip and (pointee := find_pointee(space, word, source)):
                    candidates.append(_CandidatePointer(place, pointee, is_common_number(word)))
        return candidates, nonzero_words

    def _aligned_words(self, span: Span) -> tuple[int, tuple[int, ...]]:
        """Return the address of a span's first aligned word, and the values of all of them."""
        word_size = self._space.word_size
        padding = -span.start % word_size
        count = (len(span.content) - padding) // word_size
        if count <= 0:
            return span.start + padding, ()
        word_format = "I" if word_size == 4 else "Q"
        layout = f"{self._space.elf.byte_order}{count}{word_format}"
        return span.start + padding, struct.unpack_from(layout, span.content, padding)


def _looks_like_table(
    plausible: Sequence[_CandidatePointer], candidates: Sequence[_CandidatePointer], nonzero_words: int
) -> bool:
    distinct_plausible = len({candidate.pointee for candidate in plausible})
    distinct_candidates = len({candidate.pointee for candidate in candidates})
    return (
        distinct_plausible * _MAX_CANDIDATES_PER_POINTER >= distinct_candidates
        and len(plausible) * _MAX_NONZERO_WORDS_PER_POINTER >= nonzero_words
    )
