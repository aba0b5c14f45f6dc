"""The targets of a C++ virtual call: the functions in one slot of the vtables, as the Itanium ABI lays them out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from footprint.binary.attribution import Piece
from footprint.binary.names import split_name
from footprint.binary.stack.indirect.address_taken import AddressTakers
from footprint.binary.stack.indirect.destinations import DestinationFinder
from footprint.binary.stack.indirect.pointers import is_in_init_array, is_vtable
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import Loaded, Value, alternatives, as_sum

# A correct program never calls these, and they lead to std::terminate.
_PLACEHOLDERS = ("__cxa_pure_virtual", "__cxa_deleted_virtual")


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

    def __init__(self, program: Program, takers: AddressTakers, destinations: DestinationFinder) -> None:
        self._program = program
        self._destinations = destinations
        self._takers = takers
        self._size = program.processor.pointer_size

    @cached_property
    def slots(self) -> dict[int, set[int]]:
        """The functions at each offset from where an object's vtable pointer can point."""
        slots: dict[int, set[int]] = defaultdict(set)
        for piece in filter(is_vtable, self._program.space.pieces):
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
            if to_top is None or any(word and is_function(word) for word in words[index - 2 : index]):
                continue
            is_referenced = piece.start + index * self._size in self._program.referenced_addresses
            if (
                index == 2
                or is_referenced
                or -(1 << 15) < signed(to_top) < 0
                or (has_virtual_bases and not to_top)
            ):
                yield index

    def with_name(self, functions: Iterable[int], method: str) -> set[int]:
        """Return the functions that may override a method. One that was folded with another has several names."""
        own = "~.*" if method.startswith("~") else re.escape(method)
        pattern = re.compile(rf"::{own}(?:\[abi:\w+\])*\(")
        return {
            function
            for function in functions
            for name, _ in map(split_name, self._program.names_at.get(function, [""]))
            if "::" not in name or pattern.search(name)
        }

    def look_alikes(self, offset: int, candidates: Iterable[int]) -> set[int]:
        """Return the functions at this offset in other structs: C's `device->ops->read(device)` looks the same."""
        return {function for function in candidates if self._may_be_in_struct(function, offset)}

    def _may_be_in_struct(self, function: int, offset: int) -> bool:
        found = self._destinations.of(function)
        offsets = self._destinations.field_offsets(found)
        variables = [
            place
            for place in found.variables
            if not is_vtable(self._program.piece_at(place)) and not is_in_init_array(self._program, place)
        ]
        return (
            offsets is None
            or offset in offsets
            or any(offset in self._destinations.offsets_in_variable(place) for place in variables)
        )

    def is_only_in_vtables(self, function: int) -> bool:
        """Return whether nothing but vtables has a function's address."""
        places = self._takers.by_data.get(function, ())
        return function not in self._takers.by_code and all(
            is_vtable(self._program.piece_at(place)) for place in places
        )
