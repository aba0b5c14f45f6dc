"""The `PointerState` class: registers and stack slots that never lose the address of a variable in question."""

from collections.abc import Iterator
from typing import Any

from footprint.advice.evidence.writes.ledger import Ledger, Pointer, indexed
from footprint.binary.stack.effects import Effect
from footprint.binary.stack.program import Program
from footprint.binary.stack.state import SP, TEMPORARY, Operand, RegisterState
from footprint.binary.stack.values import DYNAMIC, EXACT, RETURN_ADDRESS, StackAddress, Value

_ALL = 1 << 64  # an offset above all of the stack


class _WatchedRegisters(dict[str, Value]):
    """Notes what an effect reads and writes."""

    def __init__(self, values: dict[str, Value]) -> None:
        super().__init__(values)
        self.sources: list[Value] = []
        self.destinations: list[str] = []

    def get(self, name: str, default: Any = None) -> Any:
        value = super().get(name, default)
        self.sources.append(value)
        return value

    def __setitem__(self, name: str, value: Value) -> None:
        self.destinations.append(name)
        super().__setitem__(name, value)


class PointerState(RegisterState):
    """What is known at one instruction.

    A part of the stack is exposed once it may be read in a way that is not followed. Addresses in it have then escaped.
    """

    def __init__(self, program: Program, ledger: Ledger) -> None:
        super().__init__(program, set())
        self._ledger = ledger
        self.registers = self._watched = _WatchedRegisters(self.registers)
        self._exposed_below = -_ALL

    def copy(self) -> "PointerState":
        """Return a state that can be changed without changing this one."""
        other = PointerState(self.program, self._ledger)
        other.registers.update(self.registers)
        other.registers.pop(TEMPORARY, None)
        other.slots, other._exposed_below = self.slots.copy(), self._exposed_below
        return other

    def read_and_name(self, operand: Operand) -> Value:
        """Unknown values need no names here."""
        return self.read(operand)

    def read_index(self, operand: Operand) -> Value:
        """Keep a constant that was added to an index, since it may lead from an anchor to another variable."""
        return self.read(operand)

    def apply(self, effect: Effect) -> None:
        """Apply an effect. What it computes from an address in a way that is not known may point to the same."""
        registers, ledger = self._watched, self._ledger
        registers.sources, registers.destinations = [], []
        effect(self)
        pointers = [pointer for source in registers.sources if source for pointer in ledger.pointers(source)]
        for name in tuple(registers.destinations):
            result = registers[name]
            if isinstance(result, StackAddress):
                ledger.escape(pointers)
                if result.kind != EXACT and name == SP:
                    self._lose_stack_pointer()
                elif result.kind != EXACT:
                    self.expose(result)
            elif name == SP:
                ledger.escape(pointers)
                self._lose_stack_pointer()
            elif pointers and not isinstance(result, int) and not ledger.pointers(result):
                ledger.note_ends(pointers)  # it may have been subtracted from
                registers[name] = ledger.either(map(indexed, pointers))

    def load(self, address: Value, size: int, is_signed: bool = False) -> Value:
        """Return what is in memory. That is not made from its address."""
        self._watched.sources.clear()
        self._ledger.note_read(self._ledger.pointers(address))
        if isinstance(address, StackAddress) and address.kind != EXACT:
            self.expose(address)
        elif isinstance(address, StackAddress) and size != self.program.processor.register_size:
            self._ledger.escape(self._ledger.pointers(self.slots.get(address)))
        return super().load(address, size, is_signed)

    def store(self, address: Value, value: Value, size: int) -> None:
        """Apply a store. Only the frame can hold an address without its escaping."""
        self._watched.sources.clear()
        self.expose(value)
        self._ledger.write(self._ledger.pointers(address), size)
        width = self.program.processor.register_size
        if (
            isinstance(address, StackAddress)
            and address.kind == EXACT
            and address.offset >= self._exposed_below
        ):
            for offset in range(address.offset, address.offset + size, width):
                self.slots.pop(StackAddress(offset), None)
            if size == width and value is not None:
                self.slots[address] = value
                return
        self._ledger.escape(self._ledger.pointers(value))

    def expose(self, value: Value) -> None:
        """Note that a value goes where it is not followed, which matters if it points into the stack.

        A pointer to a local does not lead to the caller's frame if the return address lies between. A variadic
        function has its first arguments in that place, so that one pointer leads to them all.
        """
        if isinstance(value, StackAddress):
            processor = self.program.processor
            top = self.slots.get(StackAddress(-processor.register_size))
            is_fenced = bool(processor.return_address_size) or top == RETURN_ADDRESS
            self._expose_below(0 if value.offset < 0 and is_fenced else _ALL)

    def _expose_below(self, limit: int) -> None:
        self._exposed_below = max(self._exposed_below, limit)
        for place, value in list(self.slots.items()):
            if place.offset < self._exposed_below and value != RETURN_ADDRESS:
                self._ledger.escape(self._ledger.pointers(self.slots.pop(place)))

    def pointers_in_frame(self) -> list[Pointer]:
        """Return the addresses on the stack."""
        return [pointer for value in self.slots.values() for pointer in self._ledger.pointers(value)]

    def absorb(self, other: "PointerState") -> bool:
        """Allow for another path as well. Return whether anything changed."""
        before = dict(self.registers), dict(self.slots), self._exposed_below
        lost = [
            *self._absorb_values(self.registers, other.registers),
            *self._absorb_values(self.slots, other.slots),
        ]
        for value in lost:
            self.expose(value)
        if SP not in self.registers:
            self._lose_stack_pointer()
        self._expose_below(other._exposed_below)
        return before != (self.registers, self.slots, self._exposed_below)

    def _lose_stack_pointer(self) -> None:
        self.registers[SP] = StackAddress(0, DYNAMIC)
        self._expose_below(_ALL)

    def _absorb_values(self, own: dict[Any, Value], other: dict[Any, Value]) -> Iterator[Value]:
        """Keep the addresses of both, and yield the values that differ."""
        ledger = self._ledger
        for key in () if own == other else (own.keys() | other.keys()) - {TEMPORARY}:
            first, second = own.get(key), other.get(key)
            if first != second:
                own.pop(key, None)
                if pointers := [*ledger.pointers(first), *ledger.pointers(second)]:
                    own[key] = ledger.either(pointers)
                yield from (first, second)
