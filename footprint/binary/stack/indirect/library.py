"""The facts about C libraries in libraries.toml, and what they say about one program's indirect calls."""

import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import filter as filter_names
from functools import cache, cached_property, partial
from importlib.resources import files
from typing import NamedTuple

from footprint.binary.stack.indirect.address_taken import AddressTakers
from footprint.binary.stack.indirect.constants import ConstantFinder
from footprint.binary.stack.indirect.destinations import DestinationFinder
from footprint.binary.stack.indirect.pointers import MemoryPlace, is_in_init_array, place_of
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import Loaded, Value

_WALKERS_OF_CONSTRUCTORS = ("__libc_init_array", "__do_global_ctors", "__libc_start_main")


@dataclass(frozen=True, eq=False)
class CallFact:
    """Where the indirect calls `within` some functions go."""

    within: list[str]
    to: list[str] = field(default_factory=list)
    installers: Mapping[str, int] = field(default_factory=dict)  # also to what these get as this argument
    to_constructors: bool = False  # also to those in .init_array and the like
    is_open: bool = False  # the pointer is in a struct that the user's code can write to
    leading_zeros: int = 0  # the bytes with which such a struct starts out


@dataclass(frozen=True, eq=False)
class LimitFact:
    """What cannot happen `within` some functions, and in those that they call `through`. See `library_limits`."""

    within: list[str]
    through: list[str] = field(default_factory=list)
    most: int = 1
    never: list[str] | None = (
        None  # is called once `within` is active `most` times; by default `within` itself
    )
    is_for_string: bool = False  # no callback of the user's is called
    is_quicksort: bool = False  # `most` follows from the number of elements


class Facts(NamedTuple):
    """The content of libraries.toml."""

    calls: list[CallFact]
    limits: list[LimitFact]
    private_functions: list[str]
    private_takers: list[str]


@cache
def read_facts() -> Facts:
    """Return the facts."""
    data = tomllib.loads(files(__package__).joinpath("libraries.toml").read_text(encoding="utf-8"))
    return Facts(
        calls=[CallFact(**fact) for fact in data["calls"]],
        limits=[LimitFact(**fact) for fact in data["limits"]],
        private_functions=data["private"]["functions"],
        private_takers=data["private"]["takers"],
    )


class Library:
    """The parts of one program that the facts are about."""

    def __init__(
        self,
        program: Program,
        takers: AddressTakers,
        constants: ConstantFinder,
        destinations: DestinationFinder,
    ) -> None:
        self._program = program
        self._takers = takers
        self._constants = constants
        self._destinations = destinations
        self._targets: dict[CallFact, frozenset[int] | None] = {}
        destinations.ends = self.named(name for fact in read_facts().calls for name in fact.installers)

    def named(self, patterns: Iterable[str]) -> set[int]:
        """Return the functions that have these linked names, with the parts and copies that a compiler made of them."""
        by_name = self._by_name
        names = [
            name for each in patterns for name in (filter_names(by_name, each) if "*" in each else [each])
        ]
        return {function for name in names for function in by_name.get(name, ())}

    @cached_property
    def _by_name(self) -> dict[str, set[int]]:
        by_name: dict[str, set[int]] = defaultdict(set)
        for function in self._program.functions:
            for name in self._program.names_at.get(function, ()):
                by_name[name.partition(".")[0]].add(function)
        return by_name

    @cached_property
    def call_facts(self) -> dict[int, CallFact]:
        """The fact about each function's indirect calls, if there is one."""
        return {function: fact for fact in read_facts().calls for function in self.named(fact.within)}

    @cached_property
    def own_callbacks(self) -> set[int]:
        """The functions of the library that it calls through pointers."""
        return self.named(name for fact in read_facts().calls for name in fact.to)

    @cached_property
    def private(self) -> set[int]:
        """The functions whose address only the library ever has."""
        facts, takers, program = read_facts(), self._takers, self._program
        code = self.named(facts.private_takers)
        found = {
            function
            for function in self.named(facts.private_functions)
            if takers.by_code.get(function, set()) <= code
            and all(
                (piece := program.piece_at(place)) and piece.owner.name in facts.private_takers
                for place in takers.by_data.get(function, ())
            )
        }
        for function in self._constructors if self.named(_WALKERS_OF_CONSTRUCTORS) else ():
            if function not in takers.by_code and all(
                map(partial(is_in_init_array, self._program), takers.by_data[function])
            ):
                found.add(function)
        return found

    @cached_property
    def _constructors(self) -> set[int]:
        by_data = self._takers.by_data
        return {
            function
            for function, places in by_data.items()
            if any(map(partial(is_in_init_array, self._program), places))
        }

    def targets(self, fact: CallFact) -> frozenset[int] | None:
        """Return the targets that a fact gives, or None if not all that is installed is known."""
        if fact not in self._targets:
            installed = self._installed(fact.installers)
            own = self.named(fact.to) | (self._constructors if fact.to_constructors else set())
            self._targets[fact] = None if installed is None else frozenset(own | installed)
        return self._targets[fact]

    def _installed(self, installers: Mapping[str, int]) -> set[int] | None:
        program, found = self._program, set()
        family = self.named(installers)
        for name, number in installers.items():
            for installer in self.named([name]):
                is_copy = bool(program.owner_at(installer).suffix)  # whose arguments may have moved
                if is_copy or (installer in self._takers.functions and installer not in self.private):
                    return None
                for caller, arguments in self._constants.calls_to(installer):
                    pointers = () if caller in family else self._constants.possible(arguments[number], caller)
                    if pointers is None:
                        return None
                    found |= self._takers.callees(pointers)
        return {function for function in found if function in program.functions}

    def set_by_user(self, fact: CallFact, pointer: Value, candidates: Collection[int]) -> set[int]:
        """Return the candidates that the user's code may have put where a library function reads its pointer.

        Even where the library keeps that place to itself, the function may be the user's own with the same name.
        """
        place = place_of(self._program, pointer.address) if isinstance(pointer, Loaded) else None
        others = [function for function in candidates if function not in self.own_callbacks]
        if fact.is_open:
            return {function for function in others if self._may_be_in_stream(function, place, fact)}
        if place is None or place.base is not None:
            return set()
        return {function for function in others if self._is_seen_at(function, place)}

    def _is_seen_at(self, function: int, place: MemoryPlace) -> bool:
        program, found = self._program, self._destinations.of(function)
        places = [MemoryPlace(None, variable, 0) for variable in found.variables]
        places += filter(None, (place_of(program, address) for _, address in found.fields))
        piece = program.piece_at(place.offset)
        return any(place.may_be(other) and program.piece_at(other.offset) == piece for other in places)

    def _may_be_in_stream(self, function: int, place: MemoryPlace | None, fact: CallFact) -> bool:
        found = self._destinations.of(function)
        offsets = self._destinations.field_offsets(found)
        if offsets is None or (
            place and place.base is None and (offsets or self._is_seen_at(function, place))
        ):
            return True
        variables = [variable for variable in found.variables if not self._constants.is_constant(variable)]
        if place is None or place.stride:
            return bool(offsets or variables)
        if place.base is None:
            return False
        return place.offset in offsets or any(
            self._may_start_stream(each - place.offset, each, fact) for each in variables
        )

    def _may_start_stream(self, start: int, member: int, fact: CallFact) -> bool:
        """Return whether a stream may start at an address. It may be inside a larger variable, such as an array."""
        program = self._program
        piece = program.piece_at(member)
        if piece is None or start < piece.start:
            return False
        return not (
            fact.leading_zeros and piece.section.has_contents and program.read(start, fact.leading_zeros)
        )
