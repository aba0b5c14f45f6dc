"""The pointers in an AVR's data: two bytes each, at any offset, since nothing is aligned.

One number in a hundred hits the start of something, so a hit alone proves little. A table is taken to be an array
of records, and a column of it counts if each of its entries is null or hits something in the same memory.
"""

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from footprint.binary.references.address_space import AddressSpace, Span
from footprint.binary.references.machines.avr.memories import (
    AvrMemories,
    AvrMemory,
    AvrPointee,
    is_round,
    is_vtable,
)
from footprint.binary.references.reference import Reference

_POINTER_SIZE = 2
_LARGEST_RECORD = 64
_FEWEST_DISTINCT_POINTERS = 3  # in a column, unless the table holds nothing else


class AvrPointerScanner:
    """Finds the pointers in the data of an AVR program."""

    def __init__(self, space: AddressSpace) -> None:
        self._space = space
        self._memories = AvrMemories(space)
        self._constructors = range(
            space.symbol_address("__ctors_start") or 0, space.symbol_address("__dtors_end") or 0
        )

    def references(
        self, source: int, spans: Sequence[Span], *, skip: Container[int], is_known_table: bool
    ) -> list[Reference]:
        """Return the pointers in a piece's data. The arguments are those of `PointerScanner.references`."""
        piece = self._space.pieces[source]
        # Without a map, the vectors' piece also has whatever unnamed data follows their code.
        is_table = is_vtable(piece) or (is_known_table and spans[0].start == piece.start)
        references = []
        for span in spans:
            content = span.content
            words = [low | high << 8 for low, high in pairwise(content)]
            hits = [self._memories.starts(word) for word in words]
            in_columns = set(_pointers_in_columns(words, hits))
            for offset, pointees in enumerate(hits):
                place = span.start + offset
                holds_functions = is_table or place in self._constructors
                is_aligned = (offset if is_table else place) % _POINTER_SIZE == 0
                for pointee in pointees:
                    if holds_functions and (not is_aligned or pointee.memory is not AvrMemory.FUNCTION):
                        continue
                    is_in_table = holds_functions or (offset, pointee.memory) in in_columns
                    references.append(
                        Reference(
                            source=source,
                            place=place,
                            target=pointee.number,
                            address=pointee.address,
                            is_uncertain=not holds_functions,
                            is_last_resort=not is_in_table,
                        )
                    )
        return references


def _pointers_in_columns(
    words: Sequence[int], hits: Sequence[Sequence[AvrPointee]]
) -> Iterator[tuple[int, AvrMemory]]:
    """Yield the offset of each pointer, and its memory. `words` and `hits` have an entry for every offset."""
    size = len(words) + 1
    for record_size in range(_POINTER_SIZE, min(size, _LARGEST_RECORD) + 1):
        if size % record_size:
            continue
        for column in range(record_size - 1):
            offsets = [offset for offset in range(column, len(words), record_size) if words[offset]]
            distinct = {words[offset] for offset in offsets if not is_round(words[offset])}
            if len(distinct) < (1 if record_size == _POINTER_SIZE else _FEWEST_DISTINCT_POINTERS):
                continue
            for memory in AvrMemory:
                if all(any(pointee.memory is memory for pointee in hits[offset]) for offset in offsets):
                    yield from ((offset, memory) for offset in offsets)
