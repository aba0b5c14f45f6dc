"""Choosing the rule for each indirect call. The first of these that applies gives its targets:

| the pointer                                         | the targets                                    |
|-----------------------------------------------------|------------------------------------------------|
| is filled in by a loader                            | the imported function, or those of an ifunc    |
| is from constant tables, or from callers' constants | those constants                                |
| is called by a C library                            | what `library` knows, and the user's callbacks |
| is read from outside the image                      | unknown                                        |
| has a declared type                                 | the functions that are `fitting`               |
| is read from an object's vtable                     | that slot of the vtables, by the method's name |
| is anything else                                    | all functions whose address is taken           |
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from footprint.binary.dwarf.types import Signature
from footprint.binary.elf import ABSOLUTE, EM_AVR, STT_OBJECT
from footprint.binary.stack.indirect.address_taken import AddressTakers
from footprint.binary.stack.indirect.constants import ConstantFinder
from footprint.binary.stack.indirect.declared_types import DeclaredTypes
from footprint.binary.stack.indirect.destinations import DestinationFinder
from footprint.binary.stack.indirect.fitting import TypeFitter
from footprint.binary.stack.indirect.library import CallFact, Library
from footprint.binary.stack.indirect.pointers import place_of, table_address, users_of
from footprint.binary.stack.indirect.tables import LARGEST_BIAS
from footprint.binary.stack.indirect.vtables import Vtables, virtual_slot
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import CallRule, UnknownCause
from footprint.binary.stack.values import (
    ARGUMENT,
    ByteOf,
    Loaded,
    Origin,
    Sum,
    Value,
    as_sum,
    indexed_address,
)
from footprint.binary.stack.walker import FunctionWalks

_SMALLEST_ROM_ADDRESS = 0x1000  # a smaller number in a table is a count or a flag

Callee = int | str  # an address, or the name of a function that a loader finds in another file


class CallTargets(NamedTuple):
    """Where an indirect call can go."""

    rule: CallRule
    callees: frozenset[Callee]
    problem: UnknownCause | None = None
    guessed: frozenset[Callee] = (
        frozenset()
    )  # besides a library's callees: those that the user may have installed


class IndirectCallResolver:
    """Resolves the indirect calls of one program."""

    def __init__(self, program: Program, walks: FunctionWalks) -> None:
        self._program = program
        self._walks = walks
        self.takers = AddressTakers(program, walks)
        self._entry_points: set[int] = set()
        self._only_started: set[int] = set()
        self._types = DeclaredTypes(program)
        self.constants = ConstantFinder(
            program, walks, self.takers, self._types, outside_callers=self._entry_points
        )
        destinations = DestinationFinder(program, walks, self.takers)
        self.library = Library(program, self.takers, self.constants, destinations)
        self._fitter = TypeFitter(program, walks, self._types, destinations)
        self._vtables = Vtables(program, self.takers, destinations)
        self._virtual_targets: dict[tuple[int, str | None], CallTargets] = {}
        self._with_slot: dict[int, frozenset[int]] = {}
        self._fitting: dict[tuple[Signature, int | None], frozenset[int]] = {}
        self._set_by_user: dict[tuple[int, Value], set[int]] = {}

    def set_entry_points(self, entry_points: Collection[int], *, only_started: Collection[int]) -> None:
        """Say which functions have a caller that is not in the code. Those that are `only_started`, such as tasks,
        have their address taken for that purpose and are not called through it."""
        self._entry_points.update(entry_points)
        self._only_started.update(only_started)

    def resolve(self, function: int, pointer: Value, arguments: tuple[Value, ...]) -> CallTargets:
        """Return where a call through a pointer can go, which a function makes with these arguments."""
        targets = self._apply_rules(function, pointer, arguments)
        if targets.rule is CallRule.DIRECT or not self._has_function_behind_null:
            return targets
        problem = None if targets.problem is UnknownCause.NO_TARGET else targets.problem
        return targets._replace(callees=targets.callees | {0}, problem=problem)

    @cached_property
    def _has_function_behind_null(self) -> bool:
        """Whether a function lies at address 0 that nothing calls by name, so that a null pointer may mean it."""
        program = self._program
        if 0 not in program.functions or 0 in self._entry_points or program.processor.function_at(0) != 0:
            return False
        return program.elf.machine != EM_AVR and next(self.constants.calls_to(0), None) is None

    def _apply_rules(self, function: int, pointer: Value, arguments: tuple[Value, ...]) -> CallTargets:
        if targets := self._filled_by_loader(pointer):
            return targets
        doubtful_reads = self.constants.doubtful_reads
        constants = self.constants.possible(pointer, function)
        if constants is not None and (targets := self._among_constants(pointer, constants)):
            is_guess = self.constants.doubtful_reads > doubtful_reads and targets.rule is CallRule.TABLE
            return targets._replace(rule=CallRule.ADDRESS_TAKEN) if is_guess else targets
        if targets := self._in_library(function, pointer):
            return targets
        if self._is_read_from_outside(pointer):
            return CallTargets(CallRule.ADDRESS_TAKEN, frozenset(), UnknownCause.OUTSIDE_POINTER)
        signature = self._types.signature_behind(pointer, function)
        slot = virtual_slot(pointer, arguments)
        if signature is None and slot is not None and slot in self._vtables.slots:
            return self._in_slot(slot, self._virtual_method(function, pointer, slot))
        rule, callees = CallRule.ADDRESS_TAKEN, self._candidates(function, pointer)
        if signature is not None and (fitting := self._that_fit(signature, pointer)) != self._outside_vtables:
            rule, callees = CallRule.TYPE, fitting
        if more := set(self._functions_in_variable(pointer)) - callees:
            callees |= more
        if not callees and rule is CallRule.TYPE and self._is_only_called(pointer):
            return CallTargets(rule, callees)  # a hook that nothing sets
        if not callees:  # it may be set in a way that was not seen
            rule, callees = CallRule.ADDRESS_TAKEN, self._address_taken
        return CallTargets(rule, callees, None if callees else UnknownCause.NO_TARGET)

    def _candidates(self, function: int, pointer: Value) -> frozenset[int]:
        """Return the functions whose address is taken. One that is only in vtables must be read from its slot."""
        place = place_of(self._program, pointer.address) if isinstance(pointer, Loaded) else None
        if place is None or place.stride:
            return self._address_taken
        # A copy of a function, such as .isra.0, may get the vtable in place of the object.
        is_argument = isinstance(place.base, Origin) and place.base.kind == ARGUMENT
        if place.base is None or (is_argument and not self._program.owner_at(function).suffix):
            return self._outside_vtables
        if place.offset not in self._with_slot:
            self._with_slot[place.offset] = self._outside_vtables.union(
                self._vtables.slots.get(place.offset, ())
            )
        return self._with_slot[place.offset]

    @cached_property
    def _outside_vtables(self) -> frozenset[int]:
        return frozenset(each for each in self._address_taken if not self._vtables.is_only_in_vtables(each))

    def _is_only_called(self, pointer: Value) -> bool:
        """Return whether a pointer is a variable that all code which names it calls through."""
        if not isinstance(pointer, Loaded) or not isinstance(pointer.address, int):
            return False
        return all(
            user in self._program.functions
            and any(pointer in site.targets for site in self._walks.of(user).calls.values())
            for user in users_of(self._program, pointer.address)
        )

    def _in_library(self, function: int, pointer: Value) -> CallTargets | None:
        fact = self.library.call_facts.get(function)
        known = self.library.targets(fact) if fact else None
        if fact is None or known is None:
            return None
        # Where the pointer was lost among the registers, it is one of those that the function's other calls use.
        pointers = (
            [pointer] if self._is_read_from_place(pointer) else self._known_pointers(function) or [pointer]
        )
        users = frozenset().union(*(self._may_be_installed(fact, function, each) for each in pointers))
        callees = known.union(self._functions_in_variable(pointer))
        return CallTargets(CallRule.LIBRARY, callees, guessed=users - callees)

    def _is_read_from_place(self, pointer: Value) -> bool:
        return isinstance(pointer, Loaded) and place_of(self._program, pointer.address) is not None

    def _known_pointers(self, function: int) -> list[Value]:
        sites = [site for site in self._walks.of(function).calls.values() if site.is_indirect]
        return list(
            {pointer for site in sites for pointer in site.targets if self._is_read_from_place(pointer)}
        )

    def _may_be_installed(self, fact: CallFact, function: int, pointer: Value) -> set[int]:
        if (function, pointer) not in self._set_by_user:
            signature = self._types.signature_behind(pointer, function) if fact.is_open else None
            candidates = self._outside_vtables if signature is None else self._that_fit(signature, pointer)
            self._set_by_user[function, pointer] = self.library.set_by_user(fact, pointer, candidates)
        return self._set_by_user[function, pointer]

    def _that_fit(self, signature: Signature, pointer: Value) -> frozenset[int]:
        place = place_of(self._program, pointer.address) if isinstance(pointer, Loaded) else None
        offset = place.offset if place else None
        if place and place.base is None and (piece := self._program.piece_at(place.offset)):
            is_struct = piece.end - piece.start > self._program.processor.pointer_size
            offset = place.offset - piece.start if is_struct else None
        if (signature, offset) not in self._fitting:
            self._fitting[signature, offset] = frozenset(
                function
                for function in self._outside_vtables
                if self._fitter.fits(function, signature, offset)
            )
        return self._fitting[signature, offset]

    def _virtual_method(self, function: int, pointer: Value, slot: int) -> str | None:
        table = as_sum(pointer.address).base if isinstance(pointer, Loaded) else None
        return (
            self._types.virtual_method(table.address, slot, function) if isinstance(table, Loaded) else None
        )

    def _filled_by_loader(self, pointer: Value) -> CallTargets | None:
        slots = self._program.loader_slots
        if not isinstance(pointer, Loaded) or not isinstance(pointer.address, int):
            return None
        if pointer.address in slots.imports:
            return CallTargets(CallRule.DIRECT, frozenset([slots.imports[pointer.address]]))
        if pointer.address in slots.resolvers:
            resolver = self._program.space.without_thumb_bit(slots.resolvers[pointer.address])
            chosen = frozenset(function for function, by in self.takers.by_code.items() if resolver in by)
            return CallTargets(CallRule.TABLE, chosen, None if chosen else UnknownCause.NO_TARGET)
        return None

    def _among_constants(self, pointer: Value, constants: Collection[int]) -> CallTargets | None:
        """Return the functions among the constants. A table's other columns may have been read along with them."""
        program, rule = self._program, _rule_for_constants(pointer)
        is_exact = isinstance(pointer, int)
        callees: set[Callee] = set()
        for constant in filter(None, constants):
            address = program.processor.function_at(constant)
            if address is None:
                continue
            if (
                is_exact
                or address in program.functions
                or address in self._named_outside
                or ((piece := program.code_piece_at(address)) and piece.owner.is_label)
                or (self._is_outside(address) and self._are_all_code(constants))
            ):
                callees.add(address)
        if not callees and any(constants):
            return None  # this is not the table that was meant
        return CallTargets(rule, frozenset(callees))

    def _is_outside(self, address: int) -> bool:
        return self._program.piece_at(address) is None

    def _are_all_code(self, constants: Collection[int]) -> bool:
        """Return whether a column has no pointer to data and no small number, and so is the one that is called."""
        program = self._program
        return all(
            program.is_function_pointer(constant)
            or (constant >= _SMALLEST_ROM_ADDRESS and self._is_outside(constant))
            for constant in filter(None, constants)
        )

    def _is_read_from_outside(self, pointer: Value) -> bool:
        """Return whether a pointer is read from a fixed address that is not in the image, such as in a boot ROM."""
        value = pointer
        while isinstance(value, Loaded | Sum):
            if isinstance(value, Sum):
                value = value.base
                continue
            table = table_address(self._program, value.address)
            address = table[0] if table else value.address
            if isinstance(address, int):
                reach = range(address, address + LARGEST_BIAS * table[1], table[1]) if table else [address]
                return all(map(self._is_outside, reach)) and address not in self._program.empty_tables
            value = value.address
        return False

    def _in_slot(self, slot: int, method: str | None) -> CallTargets:
        if (slot, method) not in self._virtual_targets:
            vtables = self._vtables
            callees = vtables.with_name(vtables.slots[slot], method) if method else set()
            callees = callees or vtables.slots[slot] | vtables.look_alikes(slot, self._outside_vtables)
            self._virtual_targets[slot, method] = CallTargets(CallRule.VTABLE, frozenset(callees))
        return self._virtual_targets[slot, method]

    @cached_property
    def _address_taken(self) -> frozenset[int]:
        return self.takers.functions - self._only_started - self.library.private

    @cached_property
    def _named_outside(self) -> set[int]:
        """The addresses that a linker script gives for functions elsewhere. Small ones are sizes and the like."""
        return {
            self._program.space.without_thumb_bit(symbol.address)
            for symbol in self._program.elf.symbols
            if symbol.section == ABSOLUTE
            and symbol.type != STT_OBJECT
            and symbol.address >= _SMALLEST_ROM_ADDRESS
        }

    def _functions_in_variable(self, pointer: Value) -> Iterator[int]:
        """Yield what a variable starts with or is set to, whatever its type, and also if that is outside the image."""
        program = self._program
        if not isinstance(pointer, Loaded) or not isinstance(pointer.address, int):
            return
        piece = program.piece_at(pointer.address)
        # A larger variable may be a pointer to a member, which holds the offset of a virtual function's slot.
        is_plain = piece is None or piece.end - piece.start <= program.processor.pointer_size
        for value in self.values_of_variable(pointer.address):
            address = program.processor.function_at(value)
            if not address:
                continue
            may_be_in_rom = is_plain or address >= _SMALLEST_ROM_ADDRESS or address in program.names_at
            if address in program.functions or (may_be_in_rom and self._is_outside(address)):
                yield address

    def values_of_variable(self, address: int) -> Iterator[int]:
        """Yield a pointer variable's first value, and the constants that code which names it stores there."""
        program = self._program
        if first := program.read(address, program.processor.pointer_size):
            yield first
        for writer in users_of(program, address):
            for place, value in (
                self._walks.with_registers(writer).stores if writer in program.functions else ()
            ):
                if place == address:
                    whole = value.value if isinstance(value, ByteOf) else value
                    yield from filter(None, self.constants.possible(whole, writer) or ())


def _rule_for_constants(pointer: Value) -> CallRule:
    value = pointer
    while isinstance(value, Loaded | Sum) and not indexed_address(value):
        value = value.base if isinstance(value, Sum) else value.address
    if isinstance(value, Origin) and value.kind == ARGUMENT:
        return CallRule.ARGUMENT
    return CallRule.DIRECT if isinstance(pointer, int) else CallRule.TABLE
