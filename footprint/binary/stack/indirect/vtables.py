"""The targets of a C++ virtual call: the functions in one slot of the vtables, as the Itanium ABI lays them out."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from footprint.binary.attribution import Piece
from footprint.binary.stack.indirect.address_taken import AddressTakers
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import (
    ARGUMENT,
    ByteOf,
    Loaded,
    Origin,
    StackAddress,
    Value,
    alternatives,
    as_sum,
)
from footprint.binary.stack.walker import FunctionWalks

_VTABLE_PREFIXES = ("_ZTV", "_ZTC")
# A correct program never calls these, and they lead to std::terminate.
_PLACEHOLDERS = ("__cxa_pure_virtual", "__cxa_deleted_virtual")
_MOST_CALLS_DOWN = 3
_ANY_OFFSET = -1
_LARGEST_STRUCT = 256  # of function pointers


def virtual_slot(pointer: Value, arguments: tuple[Value, ...]) -> int | None:
    """Return the slot's offset if a call has the form `object->table[slot](object)`.

    The object is the second argument where the first is the address for a result.
    """
    if not isinstance(pointer, Loaded):
        return None
    table, scale, offset, stride = as_sum(pointer.address)
    if not isinstance(table, Loaded) or scale != 1 or stride or table.address is None:
        return None
    objects = [option for argument in arguments[:2] for option in alternatives(argument)]
    return offset if table.address in objects else None


class Vtables:
    """The vtables of one program."""

    def __init__(self, program: Program, walks: FunctionWalks, takers: AddressTakers) -> None:
        self._program = program
        self._walks = walks
        self._takers = takers
        self._size = program.processor.pointer_size

    @cached_property
    def slots(self) -> dict[int, set[int]]:
        """The functions at each offset from where an object's vtable pointer can point."""
        slots: dict[int, set[int]] = defaultdict(set)
        for piece in filter(_is_vtable, self._program.space.pieces):
            places = range(piece.start, piece.end - self._size + 1, self._size)
            words = [self._program.read(place, self._size) for place in places]
            for first in self._address_points(piece, words):
                for index in range(first, len(words)):
                    word = words[index]
                    function = self._program.processor.function_at(word) if word else None
                    if function in self._program.functions:
                        is_placeholder = self._program.functions[function].name in _PLACEHOLDERS
                        slots[(index - first) * self._size].update([] if is_placeholder else [function])
                    elif word:
                        break  # the table of the next base class begins
        return slots

    def _address_points(self, piece: Piece, words: list[int | None]) -> Iterator[int]:
        """Yield the indexes that follow an offset to the top of the object and a pointer to the type's information."""
        signed, is_function = self._program.arithmetic.signed, self._program.is_function_pointer
        has_virtual_bases = bool(words and words[0])
        for index in range(2, len(words)):
            to_top = words[index - 2]
            if to_top is None or is_function(to_top) or is_function(words[index - 1]):
                continue
            is_referenced = piece.start + index * self._size in self._program.referenced_addresses
            if (
                index == 2
                or is_referenced
                or -(1 << 15) < signed(to_top) < 0
                or (has_virtual_bases and not to_top)
            ):
                yield index

    def look_alikes(self, offset: int) -> set[int]:
        """Return the functions at this offset in other structs: C's `device->ops->read(device)` looks the same."""
        return self._by_offset_in_structs.get(offset, set()) | self._by_offset_in_structs.get(
            _ANY_OFFSET, set()
        )

    @cached_property
    def _by_offset_in_structs(self) -> dict[int, set[int]]:
        found: dict[int, set[int]] = defaultdict(set)
        for function in self._takers.functions:
            for place in self._takers.by_data.get(function, ()):
                for offset in self._offsets_of(place):
                    found[offset].add(function)
            for taker in self._takers.by_code.get(function, ()):
                for offset in self._offsets_stored_at(taker, function, None, calls_down=0):
                    found[offset].add(function)
        return found

    def _offsets_of(self, place: int) -> Iterator[int]:
        """Yield a word's offset from the start of its variable, and from any place in it that is pointed to."""
        piece = self._program.piece_at(place)
        if piece and not _is_vtable(piece):
            yield place - piece.start
            starts = range(place, max(piece.start, place - _LARGEST_STRUCT), -self._size)
            yield from (place - start for start in starts if start in self._program.referenced_addresses)

    def _offsets_stored_at(
        self, code: int, function: int, argument: int | None, calls_down: int
    ) -> Iterator[int]:
        """Yield the offsets at which some code stores a function's address, which it takes or gets as an argument."""

        def is_it(value: Value) -> bool:
            if isinstance(value, ByteOf):
                return not value.is_high and is_it(value.value)
            if argument is None:
                return function in self._takers.callees([value])
            return Origin(ARGUMENT, argument) in alternatives(value)

        walked = self._walks.with_registers(code)
        for address, value in walked.stores:
            for place in alternatives(address) if is_it(value) else ():
                if isinstance(place, int):
                    yield from self._offsets_of(place)
                elif place is None or isinstance(place, StackAddress) or as_sum(place).stride:
                    yield _ANY_OFFSET
                else:
                    yield as_sum(place).offset
        for site in walked.calls.values() if calls_down < _MOST_CALLS_DOWN else ():
            for target, arguments in site.arguments:
                for callee in self._takers.callees([target]) if site.is_indirect else [target]:
                    for number, value in enumerate(arguments):
                        if isinstance(callee, int) and is_it(value):
                            yield from self._offsets_stored_at(callee, function, number, calls_down + 1)


def _is_vtable(piece: Piece) -> bool:
    return piece.symbol is not None and piece.symbol.name.startswith(_VTABLE_PREFIXES)
