"""Choosing the rule for each indirect call. The first of these that applies gives its targets:

| the pointer                                         | the targets                                    |
|-----------------------------------------------------|------------------------------------------------|
| is filled in by a loader                            | the imported function, or those of an ifunc    |
| is from constant tables, or from callers' constants | those constants                                |
| is read from outside the image                      | unknown                                        |
| is read from an object's vtable                     | that slot of every vtable                      |
| is anything else                                    | all functions whose address is taken           |
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from footprint.binary.elf import ABSOLUTE, STT_OBJECT
from footprint.binary.stack.indirect.address_taken import AddressTakers
from footprint.binary.stack.indirect.constants import ConstantFinder
from footprint.binary.stack.indirect.vtables import Vtables, virtual_slot
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import CallRule, UnknownCause
from footprint.binary.stack.values import ARGUMENT, ByteOf, Loaded, Origin, Sum, Value, indexed_address
from footprint.binary.stack.walker import FunctionWalks

_SMALLEST_ROM_ADDRESS = 0x1000  # a smaller number in a table is a count or a flag

Callee = int | str  # an address, or the name of a function that a loader finds in another file


class CallTargets(NamedTuple):
    """Where an indirect call can go."""

    rule: CallRule
    callees: frozenset[Callee]
    problem: UnknownCause | None = None


class IndirectCallResolver:
    """Resolves the indirect calls of one program."""

    def __init__(self, program: Program, walks: FunctionWalks) -> None:
        self._program = program
        self._walks = walks
        self.takers = AddressTakers(program, walks)
        self._entry_points: set[int] = set()
        self._only_started: set[int] = set()
        self.constants = ConstantFinder(program, walks, self.takers, self._entry_points)
        self._vtables = Vtables(program, walks, self.takers)
        self._virtual_targets: dict[int, CallTargets] = {}

    def set_entry_points(self, entry_points: Collection[int], *, only_started: Collection[int]) -> None:
        """Say which functions have a caller that is not in the code. Those that are `only_started`, such as tasks,
        have their address taken for that purpose and are not called through it."""
        self._entry_points.update(entry_points)
        self._only_started.update(only_started)

    def resolve(self, function: int, pointer: Value, arguments: tuple[Value, ...]) -> CallTargets:
        """Return where a call through a pointer can go, which a function makes with these arguments."""
        if targets := self._filled_by_loader(pointer):
            return targets
        constants = self.constants.possible(pointer, function)
        if constants is not None and (targets := self._among_constants(pointer, constants)):
            return targets
        if self._is_read_from_outside(pointer):
            return CallTargets(CallRule.ADDRESS_TAKEN, frozenset(), UnknownCause.OUTSIDE_POINTER)
        slot = virtual_slot(pointer, arguments)
        if slot is not None and slot in self._vtables.slots:
            return self._in_slot(slot)
        outside = frozenset(self._outside_functions_in(pointer))
        callees = self._address_taken | outside if outside else self._address_taken
        return CallTargets(CallRule.ADDRESS_TAKEN, callees, None if callees else UnknownCause.NO_TARGET)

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
            table = indexed_address(value.address)
            address = table[0] if table else value.address
            if isinstance(address, int):
                return self._is_outside(address) and address not in self._program.empty_tables
            value = value.address
        return False

    def _in_slot(self, slot: int) -> CallTargets:
        if slot not in self._virtual_targets:
            callees = self._vtables.slots[slot] | (self._vtables.look_alikes(slot) - self._only_started)
            self._virtual_targets[slot] = CallTargets(CallRule.VTABLE, frozenset(callees))
        return self._virtual_targets[slot]

    @cached_property
    def _address_taken(self) -> frozenset[Callee]:
        return frozenset(self.takers.functions - self._only_started)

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

    def _outside_functions_in(self, pointer: Value) -> Iterator[Callee]:
        """Yield what a variable starts with or is set to, if that is outside the image: its address is not "taken"."""
        program = self._program
        if not isinstance(pointer, Loaded) or not isinstance(pointer.address, int):
            return
        for value in self.values_of_variable(pointer.address):
            address = program.processor.function_at(value)
            if address and self._is_outside(address):
                yield address

    def values_of_variable(self, address: int) -> Iterator[int]:
        """Yield a pointer variable's first value, and the constants that code which names it stores there."""
        program = self._program
        if first := program.read(address, program.processor.pointer_size):
            yield first
        number = program.space.piece_at(address)
        if number is None:
            return
        for node in program.graph.referrers[program.graph.node_at(number, address)]:
            writer = program.graph.nodes[node].start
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
