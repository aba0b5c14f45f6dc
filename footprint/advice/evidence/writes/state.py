"""The `PointerState` class: registers and stack slots that never lose the address of a variable in question."""

from typing import Any

from footprint.advice.evidence.writes.ledger import Ledger, Pointer, indexed
from footprint.binary.stack.effects import Effect
from footprint.binary.stack.program import Program
from footprint.binary.stack.state import SP, TEMPORARY, Operand, RegisterState
from footprint.binary.stack.values import DYNAMIC, EXACT, StackAddress, Value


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

    The frame `is_exposed` once it may be read in a way that is not followed. Addresses in it have then escaped.
    """

    def __init__(self, program: Program, ledger: Ledger) -> None:
        super().__init__(program, set())
        self._ledger = ledger
        self.registers = self._watched = _WatchedRegisters(self.registers)
        self.is_exposed = False

    def copy(self) -> "PointerState":
        """Return a state that can be changed without changing this one."""
        other = PointerState(self.program, self._ledger)
        other.registers.update(self.registers)
        other.registers.pop(TEMPORARY, None)
        other.slots, other.is_exposed = self.slots.copy(), self.is_exposed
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
        pointers = [pointer for source in registers.sources for pointer in ledger.pointers(source)]
        for name in tuple(registers.destinations):
            result = registers[name]
            if isinstance(result, StackAddress):
                ledger.escape(pointers)
                if result.kind != EXACT:
                    self.expose(result)
            elif name == SP:
                ledger.escape(pointers)
                self._lose_stack_pointer()
            elif pointers and not isinstance(result, int) and not ledger.pointers(result):
                registers[name] = ledger.either(map(indexed, pointers))

    def load(self, address: Value, size: int, is_signed: bool = False) -> Value:
        """Return what is in memory. That is not made from its address."""
        self._watched.sources.clear()
        self._ledger.note_read(self._ledger.pointers(address))
        return super().load(address, size, is_signed)

    def store(self, address: Value, value: Value, size: int) -> None:
        """Apply a store. Only the frame can hold an address without its escaping."""
        self._watched.sources.clear()
        self.expose(value)
        self._ledger.write(self._ledger.pointers(address), size)
        width = self.program.processor.register_size
        if isinstance(address, StackAddress) and not self.is_exposed:
            for offset in range(address.offset, address.offset + size, width):
                self.slots.pop(StackAddress(offset), None)
            if size == width and value is not None:
                self.slots[address] = value
                return
        self._ledger.escape(self._ledger.pointers(value))

    def expose(self, value: Value) -> None:
        """Note that a value goes where it is not followed, which matters if it points into the frame."""
        if isinstance(value, StackAddress):
            self.is_exposed = True
            self._ledger.escape(self.pointers_in_frame())
            self.slots.clear()

    def pointers_in_frame(self) -> list[Pointer]:
        """Return the addresses on the stack."""
        return [pointer for value in self.slots.values() for pointer in self._ledger.pointers(value)]

    def absorb(self, other: "PointerState") -> bool:
        """Allow for another path as well. Return whether anything changed."""
        was_exposed = self.is_exposed
        changed = self._absorb_values(self.registers, other.registers)
        changed |= self._absorb_values(self.slots, other.slots) and not was_exposed
        if self.is_exposed or other.is_exposed:
            self.expose(self.stack_pointer)
        return changed or self.is_exposed != was_exposed

    def _lose_stack_pointer(self) -> None:
        self.registers[SP] = StackAddress(0, DYNAMIC)
        self.expose(self.stack_pointer)

    def _absorb_values(self, own: dict[Any, Value], other: dict[Any, Value]) -> bool:
        changed, ledger = False, self._ledger
        for key in () if own == other else (own.keys() | other.keys()) - {TEMPORARY}:
            first, second = own.get(key), other.get(key)
            if first == second:
                continue
            merged = None
            if pointers := [*ledger.pointers(first), *ledger.pointers(second)]:
                merged = ledger.either(pointers)
            if isinstance(first, StackAddress) or isinstance(second, StackAddress):
                self.is_exposed = True
                merged = StackAddress(0, DYNAMIC) if key == SP else merged
            changed |= merged != first
            own[key] = merged
        return changed
