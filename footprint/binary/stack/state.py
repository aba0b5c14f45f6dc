"""The `RegisterState` class: what is known about the registers and the stack at one instruction."""

from collections.abc import Callable, Iterable
from math import gcd
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from footprint.binary.stack.values import (
    DYNAMIC,
    EXACT,
    RETURN_ADDRESS,
    UNNAMED,
    ByteOf,
    Origin,
    StackAddress,
    Sum,
    Value,
    alternatives,
    as_sum,
    for_each,
    loaded_from,
    one_of,
)

if TYPE_CHECKING:
    from footprint.binary.stack.program import Program

Operand: TypeAlias = str | int  # a register's name, or a constant

# Every processor's stack pointer has this name. The others are not real registers.
SP = "sp"
TARGET = "target"  # where an indirect call, jump or return goes
TEMPORARY = "temporary"
IS_NEW_STACK = "is new stack"  # set from a switch to another stack until that is first used
EXCEPTION_ADDRESS = "exception address"  # where the return from an exception goes, such as RISC-V's mepc

_ANYWHERE = -(1 << 62)
_Key = TypeVar("_Key")


class RegisterState:
    """The values in registers, and those that were put on the stack.

    A value on the stack is trusted until code that we cannot see may have changed it. That takes a pointer to it,
    so `_exposed` has the lowest address that was passed on or stored. Locals lie below offset 0 and the caller's
    arguments above, and a pointer to one does not lead to the other.
    """

    __slots__ = (
        "_are_arguments_exposed",
        "_exposed",
        "arithmetic",
        "program",
        "registers",
        "slots",
        "stores",
    )

    def __init__(self, program: "Program", stores: set[tuple[Value, Value]]) -> None:
        self.program = program
        self.arithmetic = program.arithmetic
        self.stores = stores  # each address and what may be a function's address that is stored there
        self.registers: dict[str, Value] = {SP: StackAddress(0)}
        self.slots: dict[StackAddress, Value] = {}
        self._exposed = 0
        self._are_arguments_exposed = False

    def copy(self) -> "RegisterState":
        """Return a state that can be changed without changing this one."""
        other = RegisterState.__new__(RegisterState)
        other.program, other.arithmetic, other.stores = self.program, self.arithmetic, self.stores
        other.registers, other.slots = self.registers.copy(), self.slots.copy()
        other.registers.pop(TEMPORARY, None)
        other._exposed, other._are_arguments_exposed = self._exposed, self._are_arguments_exposed
        return other

    @property
    def stack_pointer(self) -> StackAddress:
        """The stack pointer, which is never left unknown between two instructions."""
        pointer = self.registers[SP]
        assert isinstance(pointer, StackAddress)
        return pointer

    def read(self, operand: Operand) -> Value:
        """Return the value of a register or a constant."""
        return self.registers.get(operand) if isinstance(operand, str) else operand & self.arithmetic.mask

    def read_and_name(self, operand: Operand) -> Value:
        """Return the value of an operand. An unknown one is named, so that later uses are seen to be of one value."""
        if not isinstance(operand, str):
            return operand & self.arithmetic.mask
        value = self.registers.get(operand)
        if value is None and operand != SP:
            value = self.registers[operand] = Origin(UNNAMED, next(self.program.serial_numbers))
        return value

    def read_index(self, operand: Operand) -> Value:
        """Return an operand that is about to be scaled. In `table[x - 10]` the 10 must not seem to move the table."""
        value = self.read_and_name(operand)
        if any(
            isinstance(each, Sum) and each.scale == 1 and each.stride == (0 if each.base else 1)
            for each in alternatives(value)
        ):
            assert isinstance(operand, str)
            value = self.registers[operand] = Origin(UNNAMED, next(self.program.serial_numbers))
        return value

    def load(self, address: Value, size: int, is_signed: bool = False) -> Value:
        """Return what is in memory at an address."""
        if isinstance(address, StackAddress):
            return self.slots.get(address) if size == self.program.processor.register_size else None
        if isinstance(address, frozenset):
            return for_each(address, lambda option: self.load(option, size, is_signed))
        if isinstance(address, int):
            constant = self.program.read_constant(address, size, is_signed)
            if constant is not None:
                return constant & self.arithmetic.mask
        return loaded_from(address, size, is_signed)

    def store(self, address: Value, value: Value, size: int) -> None:
        """Apply a store to memory."""
        if value is not None:
            self.expose(value)
            if self.program.may_be_callback(value):
                self.stores.add((address, value))
        if not isinstance(address, StackAddress):
            if not isinstance(address, int):
                self.forget_exposed_slots()
        elif address.kind == DYNAMIC:
            self.expose(address)
            self.forget_exposed_slots()
        else:
            width = self.program.processor.register_size
            if size == width and value is not None:
                self.slots[address] = value
            elif self.slots:
                for offset in range(address.offset - address.offset % width, address.offset + size, width):
                    self.slots.pop(StackAddress(offset, address.kind), None)

    def expose(self, value: Value) -> None:
        """Note that other code may now write through a value, if it points into the stack."""
        if isinstance(value, ByteOf):
            value = value.value
        if isinstance(value, StackAddress):
            if value.offset >= 0:
                self._are_arguments_exposed = True
            self._exposed = min(self._exposed, _ANYWHERE if value.kind != EXACT else value.offset)

    def forget_exposed_slots(self) -> None:
        """Forget what a callee, or a store through an unknown pointer, may have changed."""
        if not self._exposed and not self._are_arguments_exposed:
            return
        end = -_ANYWHERE if self._are_arguments_exposed else 0
        for address, value in list(self.slots.items()):
            if self._exposed <= address.offset < end and value != RETURN_ADDRESS:
                del self.slots[address]

    def return_from_call(self, scratch_registers: Iterable[str]) -> None:
        """Forget what a call may overwrite. Assembly that keeps its return address in one of them knows better."""
        registers = self.registers
        registers.pop(IS_NEW_STACK, None)
        for name in registers.keys() & scratch_registers:
            if registers[name] != RETURN_ADDRESS or name == self.program.processor.link_register:
                del registers[name]
        self.forget_exposed_slots()

    def name_result(self, callee: int) -> None:
        """Note which function has just left its result in the register for that."""
        register = self.program.processor.result_register
        if register and register not in self.registers:
            self.program.returned_by[self.read_and_name(register)] = callee

    def merge(self, other: "RegisterState", *, closes_loop: bool) -> bool:
        """Keep only what also holds in the state of another path. Return whether anything changed."""
        combine = self._widen if closes_loop else _either
        changed = other._exposed < self._exposed or other._are_arguments_exposed > self._are_arguments_exposed
        self._exposed = min(self._exposed, other._exposed)
        self._are_arguments_exposed |= other._are_arguments_exposed
        if self.registers != other.registers:
            changed |= _merge_values(self.registers, other.registers, combine)
        if self.slots != other.slots:
            changed |= _merge_values(self.slots, other.slots, combine)
        return changed

    def _widen(self, before: Value, after: Value) -> Value:
        """Return a value that holds for every turn of a loop, given those of two turns.

        A pointer that moves through an array becomes the array plus a multiple of the step. All else is forgotten.
        """
        if isinstance(before, frozenset):
            if after in before or (isinstance(after, frozenset) and after <= before):
                return before
            return None
        if isinstance(before, StackAddress) and before.kind == DYNAMIC:
            return before
        if isinstance(before, StackAddress) or isinstance(after, StackAddress):
            return one_of((before, after))
        if isinstance(after, frozenset):  # the first turn and the later ones have met inside the loop
            widened: Value = before
            for option in sorted(after, key=repr):
                if widened is not None and option != widened:
                    widened = self._widen(widened, option)
            return widened
        if not isinstance(after, (int, Sum)):
            return None
        first, second = as_sum(before), as_sum(after)
        step = abs(self.arithmetic.signed(second.offset - first.offset))
        if before is None or first.base != second.base or first.scale != second.scale:
            return None
        if first.base is None and not self.program.are_in_one_array(first.offset, second.offset):
            is_index = first.stride > 1 and not first.offset and not second.offset
            if not is_index:
                return _either(before, after) if self.program.are_functions(before, after) else None
        widened = first._replace(stride=gcd(first.stride, second.stride, step))
        # A counter from 0 is no pointer into what lies at 0.
        return None if widened == as_sum(None) else widened


def _either(first: Value, second: Value) -> Value:
    """Return `one_of` two different values, of which the first is known."""
    if isinstance(first, StackAddress) and first.kind == DYNAMIC:
        return first  # its offset would otherwise sink for ever
    if isinstance(first, (StackAddress, frozenset)) or isinstance(second, (StackAddress, frozenset)):
        return one_of((first, second))
    return None if second is None else frozenset((first, second))


def _merge_values(
    own: dict[_Key, Value], other: dict[_Key, Value], combine: Callable[[Value, Value], Value]
) -> bool:
    changed = False
    for key, value in list(own.items()):
        theirs = other.get(key)
        if value is not theirs and value is not None and value != theirs:
            merged = combine(value, theirs)
            if merged != value:
                changed = True
                if merged is None:
                    del own[key]
                else:
                    own[key] = merged
    return changed
