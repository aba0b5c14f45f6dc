"""What an instruction does, in the same terms for every processor.

Each module in `processors/` turns an instruction into an `InstructionStep`. Its effects are made by the functions
here, each of which returns a function that changes a `RegisterState`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from footprint.binary.references.machines.operation import Flow
from footprint.binary.stack.state import EXCEPTION_ADDRESS, SP, TARGET, Operand, RegisterState
from footprint.binary.stack.values import DYNAMIC, REALIGNED, Loaded, StackAddress, Value, one_of

Effect: TypeAlias = Callable[[RegisterState], None]

_LARGEST_ALIGNMENT = 1 << 16
LONGEST_PROBING_LOOP = 32  # bytes; see `end_of_probing`

# The walker's loops run for every instruction, and looking up a member of an enumeration is slow.
NEXT, BRANCH, JUMP, CALL = Flow.NEXT, Flow.BRANCH, Flow.JUMP, Flow.CALL
INDIRECT_JUMP, INDIRECT_CALL = Flow.INDIRECT_JUMP, Flow.INDIRECT_CALL
RETURN_FLOW, TRAP_FLOW, INVALID = Flow.RETURN, Flow.TRAP, Flow.INVALID


class InstructionStep(NamedTuple):
    """One instruction. The effects of an indirect call, jump or return leave its address in the register TARGET.

    A CALL with no target is to the system or a debugger, which uses none of this stack. An INDIRECT_JUMP with a
    target is made by calling that helper.
    """

    effects: Sequence[Effect] = ()
    # What it adds to the stack pointer. None if it takes the registers to tell that, or where it goes.
    stack_change: int | None = 0
    flow: Flow = Flow.NEXT
    target: int | None = None
    condition: str = ""  # Arm's, such as eq
    window: int = 0  # by how many registers an Xtensa call moves the window; not 0 for its return either
    is_subroutine: bool = False  # a JUMP that sets a return address, to code that shares the function's frame


NOTHING = InstructionStep()
NOT_UNDERSTOOD = InstructionStep(flow=Flow.INVALID)
TRAP = InstructionStep(flow=Flow.TRAP)
RETURN = InstructionStep(flow=Flow.RETURN)
SYSTEM_CALL = InstructionStep(flow=Flow.CALL)


def _take_exception_address(state: RegisterState) -> None:
    state.registers[TARGET] = state.registers.get(EXCEPTION_ADDRESS)


# Start-up code also uses this as a jump, to an address that it has put into a special register.
RETURN_FROM_EXCEPTION = InstructionStep([_take_exception_address], None, Flow.RETURN)


def subroutine(target: int, *effects: Effect) -> InstructionStep:
    """Return the step of a call that is followed like a jump. Its effects set the return address."""
    return InstructionStep(effects, None, Flow.JUMP, target, is_subroutine=True)


def end_of_probing(limit: str) -> InstructionStep:
    """Return the step of the branch in a loop that lowers the stack pointer, a page at a time, down to a register."""
    return writing(SP, move(SP, limit))


def writing(destination: str, *effects: Effect) -> InstructionStep:
    """Return the step of an instruction that computes one register, which may be the stack pointer."""
    return InstructionStep(effects, None if destination == SP else 0)


def adding(destination: str, source: Operand, number: int) -> InstructionStep:
    """Return the step of an instruction that adds a constant."""
    effects = (add_constant(destination, source, number),)
    if destination != SP:
        return InstructionStep(effects)
    return InstructionStep(effects, number if source == SP else None)


def move(destination: str, source: Operand) -> Effect:
    """Copy a register or a constant."""

    def apply(state: RegisterState) -> None:
        state.registers[destination] = state.read_and_name(source)

    return apply


def add_constant(destination: str, source: Operand, number: int) -> Effect:
    """Add a constant."""

    def apply(state: RegisterState) -> None:
        state.registers[destination] = state.arithmetic.add_constant(state.read(source), number)

    return apply


def add(destination: str, left: Operand, right: Operand, factor: int = 1) -> Effect:
    """Compute left + right * factor."""

    def apply(state: RegisterState) -> None:
        arithmetic = state.arithmetic
        scaled = (
            state.read_and_name(right)
            if factor == 1
            else arithmetic.multiply(state.read_index(right), factor)
        )
        state.registers[destination] = arithmetic.add(state.read_and_name(left), scaled)

    return apply


def subtract(destination: str, left: Operand, right: Operand) -> Effect:
    """Compute left - right."""

    def apply(state: RegisterState) -> None:
        state.registers[destination] = state.arithmetic.subtract(state.read(left), state.read(right))

    return apply


def multiply(destination: str, left: Operand, right: Operand) -> Effect:
    """Compute left * right, of which one must be a constant for anything to be known."""

    def apply(state: RegisterState) -> None:
        factor, other = state.read(right), left
        if not isinstance(factor, int):
            factor, other = state.read(left), right
        product = None
        if isinstance(factor, int):
            value = state.read_and_name(other) if factor == 1 else state.read_index(other)
            product = state.arithmetic.multiply(value, state.arithmetic.signed(factor))
        state.registers[destination] = product

    return apply


def mask(destination: str, left: Operand, right: Operand) -> Effect:
    """Compute left & right, which is how a stack is aligned."""

    def apply(state: RegisterState) -> None:
        value, bits = state.read(left), state.read(right)
        if isinstance(bits, StackAddress):
            value, bits = bits, value
        result: Value = None
        if isinstance(value, int) and isinstance(bits, int):
            result = value & bits
        elif isinstance(value, StackAddress):
            alignment = -state.arithmetic.signed(bits) if isinstance(bits, int) else 0
            result = _aligned_down(value, alignment, state.program.processor.register_size)
        state.registers[destination] = result

    return apply


def _aligned_down(address: StackAddress, alignment: int, register_size: int) -> StackAddress:
    if address.kind == DYNAMIC or not 0 < alignment <= _LARGEST_ALIGNMENT or alignment.bit_count() != 1:
        return StackAddress(address.offset, DYNAMIC)
    # The stack pointer is always a multiple of the register's size.
    offset = address.offset - address.offset % min(alignment, register_size)
    return StackAddress(offset - max(alignment - register_size, 0), REALIGNED)


def choose(destination: str, left: Operand, right: Operand) -> Effect:
    """Copy one of two operands, as a condition decides."""

    def apply(state: RegisterState) -> None:
        state.registers[destination] = one_of((state.read(left), state.read(right)))

    return apply


COMBINATIONS: dict[str, Callable[[str, Operand, Operand], Effect]] = {
    "add": add,
    "sub": subtract,
    "and": mask,
}


def in_turn(*effects: Effect) -> Effect:
    """Apply several effects."""

    def apply(state: RegisterState) -> None:
        for effect in effects:
            effect(state)

    return apply


def compute(destination: str, source: Operand, operation: Callable[[int], int]) -> Effect:
    """Apply an operation that only a constant survives."""

    def apply(state: RegisterState) -> None:
        value = state.read(source)
        result = operation(value) & state.arithmetic.mask if isinstance(value, int) else _after_unknown(value)
        state.registers[destination] = result

    return apply


def extend(destination: str, source: Operand, size: int, is_signed: bool) -> Effect:
    """Extend the lowest `size` bytes of a register. A 32-bit index is taken to stay what it is."""

    def apply(state: RegisterState) -> None:
        value = state.read(source)
        if isinstance(value, int):
            sign = 1 << (8 * size - 1) if is_signed else 0
            value = ((value % (1 << 8 * size) ^ sign) - sign) & state.arithmetic.mask
        elif isinstance(value, Loaded) and value.size == size:
            value = value._replace(is_signed=is_signed)
        elif size < 4 or isinstance(value, StackAddress):
            value = _after_unknown(value)
        state.registers[destination] = value

    return apply


def overwrite(destination: str, *sources: str) -> Effect:
    """Put an unknown value into a register. It may point into the stack if one of the sources does."""

    def apply(state: RegisterState) -> None:
        registers, result = state.registers, None
        for source in sources:
            result = result or _after_unknown(registers.get(source))
        registers[destination] = result

    return apply


def may_overwrite(names: Sequence[str]) -> Effect:
    """Forget registers of which an instruction may write some. It would not write a pointer to the frame."""

    def apply(state: RegisterState) -> None:
        for name in names:
            if not isinstance(state.registers.get(name), StackAddress):
                state.registers[name] = None

    return apply


def _after_unknown(value: Value) -> StackAddress | None:
    return StackAddress(value.offset, DYNAMIC) if isinstance(value, StackAddress) else None


def load_unknown(destination: str) -> Effect:
    """Read a special register, which is like a variable whose address is not known."""

    def apply(state: RegisterState) -> None:
        state.registers[destination] = Loaded(None, state.program.processor.register_size)

    return apply


def load_several(destinations: Sequence[str], base: str, offset: int, size: int) -> Effect:
    """Load registers from one word after another, starting at base + offset."""

    def apply(state: RegisterState) -> None:
        registers, start = state.registers, state.read_and_name(base)
        if isinstance(start, StackAddress):
            slots: dict[Any, Value] = state.slots  # a plain tuple finds the same slot, and is quicker to make
            for number, name in enumerate(destinations):
                registers[name] = slots.get((start.offset + offset + number * size, start.kind))
        else:
            for number, name in enumerate(destinations):
                registers[name] = state.load(
                    state.arithmetic.add_constant(start, offset + number * size), size
                )

    return apply


def store_several(sources: Sequence[str], base: str, offset: int, size: int) -> Effect:
    """Store registers in one word after another, starting at base + offset."""

    def apply(state: RegisterState) -> None:
        start = state.read_and_name(base)
        state.store(state.arithmetic.add_constant(start, offset), None, size * len(sources))
        for number, name in enumerate(sources):
            if (value := state.registers.get(name)) is not None:
                state.store(state.arithmetic.add_constant(start, offset + number * size), value, size)

    return apply


def load(destination: str, base: Operand, offset: int, size: int, is_signed: bool = False) -> Effect:
    """Load from base + offset."""

    def apply(state: RegisterState) -> None:
        address = state.arithmetic.add_constant(state.read_and_name(base), offset)
        state.registers[destination] = state.load(address, size, is_signed)

    return apply


def store(source: Operand | None, base: Operand, offset: int, size: int) -> Effect:
    """Store a register, a constant or something unknown at base + offset."""

    def apply(state: RegisterState) -> None:
        address = state.arithmetic.add_constant(state.read_and_name(base), offset)
        state.store(address, None if source is None else state.read(source), size)

    return apply
