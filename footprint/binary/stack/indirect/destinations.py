"""Where the address of a function is seen to go: into which variables, fields and parameters.

It is followed from the code that takes it and the data that holds it, through arguments and through copies. Only the
functions on that way have their registers followed.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from footprint.binary.stack.indirect.address_taken import AddressTakers
from footprint.binary.stack.indirect.pointers import MemoryPlace, place_of, users_of, wholes
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import ARGUMENT, Loaded, Origin, StackAddress, Value
from footprint.binary.stack.walker import FunctionWalks

_LARGEST_STRUCT = 256  # of function pointers


@dataclass
class Destinations:
    """All that is seen of one function's address."""

    variables: set[int] = field(default_factory=set)  # the fixed addresses that hold it
    fields: set[tuple[int, Value]] = field(
        default_factory=set
    )  # a function, and the address at which it stores it
    parameters: set[tuple[int, int]] = field(
        default_factory=set
    )  # a function, and the number of its argument
    local_offsets: set[int] = field(default_factory=set)  # in structs on the stack that are passed on
    returners: set[int] = field(default_factory=set)  # the functions that have it as their result
    is_lost: bool = False  # it also goes somewhere that could not be followed


class _Carrier(NamedTuple):
    """What stands for the address in some code: a function, an argument, or a place in memory that holds it."""

    code: int
    what: int | Origin | MemoryPlace


class _Use(NamedTuple):
    """A value is stored at `address`, or passed to `callee` as argument `number`, or else it is called."""

    value: Value
    is_store: bool = False
    address: Value = None
    callee: int | None = None  # None also if the callee is not known
    number: int | None = None


class DestinationFinder:
    """Follows the addresses of one program's functions."""

    def __init__(self, program: Program, walks: FunctionWalks, takers: AddressTakers) -> None:
        self._program = program
        self._walks = walks
        self._takers = takers
        self.ends: set[int] = set()  # functions that are known to keep what they get to themselves
        self._found: dict[int, Destinations] = {}
        self._uses: dict[int, dict[object, list[_Use]]] = {}

    def of(self, function: int) -> Destinations:
        """Return where a function's address goes."""
        if function not in self._found:
            found = self._found[function] = Destinations()
            seen: set[_Carrier] = set()
            for place in self._takers.by_data.get(function, ()):
                self._follow(list(self._readers(place, found)), found, seen)
            for taker in self._takers.by_code.get(function, ()):
                if not self._follow([_Carrier(taker, function)], found, set()):
                    found.is_lost = True
        return self._found[function]

    def field_offsets(self, found: Destinations) -> frozenset[int] | None:
        """Return the offsets from a pointer at which an address is stored, or None if it may be any."""
        places = [place_of(self._program, address) for _, address in found.fields]
        if found.is_lost or any(place is None or place.stride for place in places):
            return None
        return frozenset(found.local_offsets.union(place.offset for place in places if place))

    def offsets_in_variable(self, place: int) -> Iterator[int]:
        """Yield a word's offset from the start of its variable, and from any place in it that is pointed to."""
        program = self._program
        if piece := program.piece_at(place):
            yield place - piece.start
            starts = range(place, max(piece.start, place - _LARGEST_STRUCT), -1)
            yield from (place - start for start in starts if start in program.referenced_addresses)

    def _follow(self, pending: list[_Carrier], found: Destinations, seen: set[_Carrier]) -> bool:
        """Add all that these carriers lead to. Return whether the address is seen to be stored or called."""
        is_used = False
        while pending:
            carrier = pending.pop()
            if carrier in seen:
                continue
            seen.add(carrier)
            if self._is_returned(carrier):
                found.returners.add(carrier.code)
                pending += self._receivers(carrier.code)
            for use in self._uses_in(carrier.code).get(self._key(carrier.what), ()):
                if not self._carries(use.value, carrier.what):
                    pending += self._through_pointer(use, carrier)
                elif use.is_store:
                    is_used |= self._store(carrier.code, use.address, found, pending)
                elif use.number is None:
                    is_used = True
                elif use.callee is None:
                    found.is_lost = True
                elif use.callee in self.ends:
                    is_used = True
                else:
                    found.parameters.add((use.callee, use.number))
                    pending.append(_Carrier(use.callee, Origin(ARGUMENT, use.number)))
        return is_used

    def _is_returned(self, carrier: _Carrier) -> bool:
        key, results = self._key(carrier.what), self._walks.with_registers(carrier.code).results
        return any(
            key in self._keys_of(value) and self._carries(value, carrier.what)
            for result in results
            for value in wholes(result)
        )

    def _receivers(self, function: int) -> Iterator[_Carrier]:
        """Yield a function's result in each of its callers."""
        program = self._program
        for caller in users_of(program, function):
            for key in self._uses_in(caller) if caller in program.functions else ():
                if isinstance(key, Origin) and program.returned_by.get(key) == function:
                    yield _Carrier(caller, key)

    def _store(self, code: int, address: Value, found: Destinations, pending: list[_Carrier]) -> bool:
        if isinstance(address, int):
            pending += self._readers(address, found)
        elif not isinstance(address, StackAddress):
            found.fields.add((code, address))
        else:
            # This only saves a register, unless a struct around it is passed on.
            is_passed_on = False
            for use in self._uses_in(code).get(StackAddress, ()):
                assert isinstance(use.value, StackAddress)
                offset = address.offset - use.value.offset
                if 0 <= offset < _LARGEST_STRUCT:
                    is_passed_on = True
                    found.local_offsets.add(offset)
                    if use.callee is not None and use.number is not None:
                        pending.append(
                            _Carrier(use.callee, MemoryPlace(Origin(ARGUMENT, use.number), offset, 0))
                        )
            return is_passed_on
        return True

    def _readers(self, variable: int, found: Destinations) -> Iterator[_Carrier]:
        found.variables.add(variable)
        for user in users_of(self._program, variable):
            if user in self._program.functions:
                yield _Carrier(user, MemoryPlace(None, variable, 0))

    def _through_pointer(self, use: _Use, carrier: _Carrier) -> Iterator[_Carrier]:
        """Follow a pointer to the variable that holds the address, one call down, as in `install(&operations)`."""
        held = carrier.what
        if (
            isinstance(held, MemoryPlace)
            and held.base is None
            and use.callee is not None
            and use.number is not None
        ):
            pointer = place_of(self._program, use.value, is_pointer=True)
            if pointer and pointer.base is None and pointer.offset <= held.offset:
                offset = held.offset - pointer.offset
                offset = offset % pointer.stride if pointer.stride else offset
                yield _Carrier(use.callee, MemoryPlace(Origin(ARGUMENT, use.number), offset, 0))

    def _carries(self, value: Value, what: int | Origin | MemoryPlace) -> bool:
        if isinstance(what, MemoryPlace):
            place = place_of(self._program, value.address) if isinstance(value, Loaded) else None
            return place is not None and place.may_be(what)
        return not isinstance(value, Loaded)

    def _key(self, what: int | Origin | MemoryPlace) -> object:
        """Return what all the uses that may concern a carrier have in common."""
        if not isinstance(what, MemoryPlace):
            return what
        return what.base or ("variable", self._program.space.piece_at(what.offset))

    def _uses_in(self, code: int) -> dict[object, list[_Use]]:
        if code not in self._uses:
            uses = self._uses[code] = defaultdict(list)
            for use in set(self._find_uses(code)):
                for key in self._keys_of(use.value):
                    uses[key].append(use)
        return self._uses[code]

    def _keys_of(self, value: Value) -> Iterator[object]:
        program = self._program
        if isinstance(value, StackAddress):
            yield StackAddress
        elif isinstance(value, Origin):
            yield value
        elif isinstance(value, Loaded):
            if value.size == program.processor.pointer_size and (place := place_of(program, value.address)):
                yield self._key(place)
        else:
            if isinstance(value, int) and (function := program.processor.function_at(value)):
                yield function
            if (place := place_of(program, value, is_pointer=True)) and place.base is None:
                yield self._key(place)

    def _find_uses(self, code: int) -> Iterator[_Use]:
        walked = self._walks.with_registers(code)
        for addresses, values in walked.stores:
            for value in wholes(values):
                yield from (_Use(value, True, address) for address in wholes(addresses))
        for site in walked.calls.values():
            for target, arguments in site.arguments:
                callee = target if isinstance(target, int) else None
                if site.is_indirect:
                    yield _Use(target)
                    callee = None if callee is None else self._program.processor.function_at(callee)
                callee = callee if callee in self._program.functions else None
                for number, argument in enumerate(arguments):
                    for value in wholes(argument):
                        if value is not None and not (site.is_indirect and value == target):
                            yield _Use(value, callee=callee, number=number)
