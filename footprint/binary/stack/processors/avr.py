"""AVR: what its instructions do.

A pointer takes two registers, each of which holds a `ByteOf` it. Compilers add to a pair with two instructions in a
row, such as SUBI and SBCI, so the first is given the effect of both.
"""

from collections.abc import Callable, Sequence
from typing import Any

from footprint.binary.references.address_space import AddressSpace, Span
from footprint.binary.references.machines.avr.addresses import AvrTracker
from footprint.binary.references.machines.avr.instructions import Z
from footprint.binary.references.machines.avr.memories import AvrMemories, AvrMemory
from footprint.binary.references.machines.operation import Flow, Operation
from footprint.binary.stack import effects
from footprint.binary.stack.effects import NOTHING, Effect, InstructionStep, adding
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.processors.processor import Processor
from footprint.binary.stack.state import SP, TARGET, TEMPORARY, RegisterState
from footprint.binary.stack.values import (
    ARGUMENT,
    UNNAMED,
    ByteOf,
    Loaded,
    Origin,
    StackAddress,
    Sum,
    Value,
    alternatives,
    as_sum,
    for_each,
    indexed_address,
)

_NAMES = tuple(f"r{number}" for number in range(32))
_SPL, _SPH = 0x3D, 0x3E
_ZERO_REGISTER = 1
_ARGUMENT_PAIRS = (24, 22, 20, 18, 16, 14)
_RAM_BASE = 0x800000  # where the ELF file puts the data addresses
_E_FLAGS_OFFSET, _EF_AVR_MACH = 36, 0x7F
_CORES_WITH_22_BIT_PC = (6, 106, 107)
_SECOND_OF_PAIR = {"subi": ("sbci", "sbc"), "add": ("adc",), "sub": ("sbc",)}
_LANDMARKS = frozenset(["push", "pop", "out"])
# libgcc's helpers for a `switch`, by whether Z holds the table's address in words
_SWITCH_HELPERS = {"__tablejump2__": True, "__tablejump__": False, "__tablejump_elpm__": False}


class AvrProcessor(Processor):
    """8-bit AVR code under avr-gcc's calling convention."""

    caller_saved_registers = frozenset([_NAMES[0], *_NAMES[18:28], *_NAMES[30:]])
    dwarf_stack_pointer = (
        None  # avr-gcc's information leaves out epilogues, and some of an interrupt's pushes
    )

    def __init__(self, space: AddressSpace) -> None:
        super().__init__(space)
        self.register_size, self.pointer_size = 1, 2
        core = space.elf.data[_E_FLAGS_OFFSET] & _EF_AVR_MACH
        self.return_address_size = 3 if core in _CORES_WITH_22_BIT_PC else 2
        self._memories = AvrMemories(space)
        self._switch_helpers = {
            symbol.address: _SWITCH_HELPERS[symbol.name]
            for symbol in space.elf.symbols
            if symbol.name in _SWITCH_HELPERS
        }

    def instructions(self, span: Span) -> list[Any]:
        """Return the instructions of some code, and its end mark."""
        return [*self.decoder.instructions(span), Operation(span.end, 0, "")]

    def find_landmarks(self, instructions: Sequence[Operation]) -> list[int]:
        """Return the end marks, and each instruction that changes the flow or may write SP."""
        return [
            index
            for index, operation in enumerate(instructions)
            if operation.flow is not Flow.NEXT or operation.mnemonic in _LANDMARKS or not operation.size
        ]

    def is_padding(self, listing: Listing, index: int) -> bool:
        """NOP, which is zeros."""
        return bool(listing.instructions[index].mnemonic == "nop")

    def label_at(self, pointer: int) -> int:
        """A pointer to code counts words, and may go through a trampoline."""
        return self.function_at(pointer) or 2 * pointer

    def function_at(self, pointer: int) -> int | None:
        """A pointer to code counts words, and may go through a trampoline."""
        pointee = self._memories.find(AvrMemory.FUNCTION, pointer)
        return pointee.address if pointee else 2 * pointer

    def data_address(self, pointer: int) -> int:
        """Newer devices show their flash among the data."""
        pointee = self._memories.find(AvrMemory.DATA, pointer)
        return pointee.address if pointee else _RAM_BASE + pointer

    def enter(self, state: RegisterState) -> None:
        """Each argument of up to 16 bits has a pair of registers."""
        for number, low in enumerate(_ARGUMENT_PAIRS):
            _set_pair(state, low, Origin(ARGUMENT, number))

    def arguments(self, state: RegisterState, window: int, *, is_call: bool) -> tuple[Value, ...]:
        """Return the pairs from r24 down."""
        return tuple(_pair(state, low) for low in _ARGUMENT_PAIRS)

    def result(self, state: RegisterState) -> Value:
        """Return r25:r24."""
        return _pair(state, _ARGUMENT_PAIRS[0])

    def translate(self, listing: Listing, index: int) -> InstructionStep:
        """Return what an instruction does."""
        operation: Operation = listing.instructions[index]
        if operation.flow is not Flow.NEXT:
            return self._change_of_flow(listing, operation)
        previous, following = listing.instructions[index - 1], listing.instructions[index + 1]
        if _is_pair(previous, operation) and operation.address not in listing.labels:
            return NOTHING
        if _is_pair(operation, following) and following.address not in listing.labels:
            return InstructionStep([_arithmetic_on_pair(operation, following)])
        if operation.mnemonic in ("ld", "st", "lds", "sts", "lpm", "elpm"):
            return InstructionStep(
                [self._access(operation, int.from_bytes(listing.content(index)[:2], "little"))]
            )
        return _computation(operation)

    def _change_of_flow(self, listing: Listing, operation: Operation) -> InstructionStep:
        target = operation.target
        if operation.flow in (Flow.INDIRECT_CALL, Flow.INDIRECT_JUMP):
            return InstructionStep([_pair_into(TARGET, Z)], flow=operation.flow)
        if target is None:
            return InstructionStep(flow=operation.flow)
        if operation.flow is Flow.CALL and target == operation.end and target < listing.piece.end:
            return adding(SP, SP, -self.return_address_size)  # the shortest way to make a small frame
        assert isinstance(self.decoder, AvrTracker)
        target = self.decoder.branch_target(operation)
        if target in self._switch_helpers:
            doubling = [effects.add(TEMPORARY, TEMPORARY, TEMPORARY)] if self._switch_helpers[target] else []
            lookup = [_pair_into(TEMPORARY, Z), *doubling, effects.load(TARGET, TEMPORARY, 0, 2)]
            return InstructionStep(
                lookup, flow=Flow.INDIRECT_CALL if operation.flow is Flow.CALL else Flow.INDIRECT_JUMP
            )
        return InstructionStep(flow=operation.flow, target=target)

    def _access(self, operation: Operation, word: int) -> Effect:
        is_direct, is_flash = operation.mnemonic in ("lds", "sts"), operation.mnemonic.endswith("lpm")
        pointer = 0 if is_direct else operation.sources[0]
        step = 0
        if word >> 10 == 0b100100 and not is_direct:  # these forms may move their pointer
            step = {1: 1, 5: 1, 7: 1, 9: 1, 13: 1, 2: -1, 10: -1, 14: -1}.get(word & 0xF, 0)
        offset = -1 if step < 0 else operation.immediate

        def apply(state: RegisterState) -> None:
            base = 0 if is_direct else _named_pair(state, pointer)
            address = state.arithmetic.add_constant(base, offset)
            if not is_flash:
                address = for_each(address, self._in_data_space)
            if step:
                _set_pair(state, pointer, state.arithmetic.add_constant(base, step))
            if operation.destination is None:
                state.store(address, state.registers.get(_NAMES[operation.sources[-1]]), 1)
            else:
                state.registers[_NAMES[operation.destination]] = state.load(address, 1)

        return apply

    def _in_data_space(self, address: Value) -> Value:
        if isinstance(address, int):
            return self.data_address(address)
        if isinstance(address, Sum) and indexed_address(address):
            return address._replace(offset=self.data_address(address.offset))
        return address


def _pair(state: RegisterState, low: int) -> Value:
    """Return the 16-bit value in a register and the next."""
    first, second = state.registers.get(_NAMES[low]), state.registers.get(_NAMES[low + 1])
    if isinstance(first, int) and isinstance(second, int):
        return second << 8 | first
    if isinstance(first, ByteOf) and not first.is_high:
        # The smallest devices keep only the low half of the frame pointer up to date.
        is_whole = isinstance(first.value, StackAddress) or second == ByteOf(first.value, is_high=True)
        return first.value if is_whole else None
    if isinstance(first, Loaded) and isinstance(second, Loaded) and first.address is not None:
        below, above = as_sum(first.address), as_sum(second.address)
        if above == below._replace(offset=below.offset + 1):
            return Loaded(first.address, 2)
    if isinstance(first, frozenset) or isinstance(second, frozenset):
        return _pair_of_alternatives(first, second)
    return None


def _pair_of_alternatives(first: Value, second: Value) -> Value:
    """Where paths met, each half was merged by itself. Only the halves of one value belong together."""
    lows, highs = list(alternatives(first)), list(alternatives(second))
    wholes = [low.value for low in lows if isinstance(low, ByteOf) and ByteOf(low.value, True) in highs]
    return frozenset(wholes) if len(wholes) == len(lows) > 1 else None


def _named_pair(state: RegisterState, low: int) -> Value:
    value = _pair(state, low)
    if value is None:
        value = Origin(UNNAMED, next(state.program.serial_numbers))
        _set_pair(state, low, value)
    return value


def _set_pair(state: RegisterState, low: int, value: Value) -> None:
    halves = (None, None) if value is None else (ByteOf(value, is_high=False), ByteOf(value, is_high=True))
    state.registers[_NAMES[low]], state.registers[_NAMES[low + 1]] = halves


def _pair_into(destination: str, low: int) -> Effect:
    def apply(state: RegisterState) -> None:
        state.registers[destination] = _pair(state, low)

    return apply


def _changing_pair(low: int, change: Callable[[RegisterState], Value]) -> Effect:
    return lambda state: _set_pair(state, low, change(state))


def _is_pair(first: Operation, second: Operation) -> bool:
    """Return whether two instructions in a row are one operation on 16 bits."""
    if first.destination is None or first.destination % 2 or second.destination != first.destination + 1:
        return False
    if first.mnemonic == "ldi":
        return second.mnemonic == "ldi"
    if second.mnemonic not in _SECOND_OF_PAIR.get(first.mnemonic, ()):
        return False
    has_next_source = first.sources and second.sources == (first.sources[0] + 1,) and not first.sources[0] % 2
    return bool(has_next_source) or second.sources in ((), (_ZERO_REGISTER,))


def _arithmetic_on_pair(first: Operation, second: Operation) -> Effect:
    assert first.destination is not None
    low, number = first.destination, second.immediate << 8 | first.immediate

    def result(state: RegisterState) -> Value:
        if first.mnemonic == "ldi":
            return number
        arithmetic, value = state.arithmetic, _named_pair(state, low)
        if first.mnemonic == "subi":
            return arithmetic.add_constant(value, -number)
        other: Value
        if second.sources == (_ZERO_REGISTER,):
            other = _low_byte(state.registers.get(_NAMES[first.sources[0]]))
        else:
            other = _named_pair(state, first.sources[0])
        return arithmetic.add(value, other) if first.mnemonic == "add" else arithmetic.subtract(value, other)

    return _changing_pair(low, result)


def _low_byte(value: Value) -> int | None:
    if isinstance(value, ByteOf) and isinstance(value.value, int):
        return value.value >> 8 if value.is_high else value.value & 0xFF
    return value if isinstance(value, int) else None


def _computation(operation: Operation) -> InstructionStep:
    mnemonic, number = operation.mnemonic, operation.immediate
    source = _NAMES[operation.sources[0]] if operation.sources else ""
    if mnemonic == "push":
        return InstructionStep([effects.store(source, SP, 0, 1), effects.add_constant(SP, SP, -1)], -1)
    if mnemonic == "out" and number == _SPL:  # the high half is set just before or after
        return InstructionStep([_set_stack_pointer(source)], None)
    if operation.destination is None:
        return NOTHING
    low, destination = operation.destination, _NAMES[operation.destination]
    if mnemonic == "pop":
        return InstructionStep([effects.add_constant(SP, SP, 1), effects.load(destination, SP, 0, 1)], 1)
    if mnemonic == "in" and number in (_SPL, _SPH):
        return InstructionStep([_read_stack_pointer(destination, is_high=number == _SPH)])
    if mnemonic == "ldi":
        return InstructionStep([effects.move(destination, number)])
    if mnemonic == "mov":
        return InstructionStep([effects.add_constant(destination, source, 0)])
    if mnemonic == "movw":
        high, high_source = _NAMES[low + 1], _NAMES[operation.sources[0] + 1]
        return InstructionStep(
            [effects.add_constant(destination, source, 0), effects.add_constant(high, high_source, 0)]
        )
    if mnemonic in ("adiw", "sbiw"):
        change = number if mnemonic == "adiw" else -number
        return InstructionStep(
            [_changing_pair(low, lambda state: state.arithmetic.add_constant(_pair(state, low), change))]
        )
    if mnemonic == "mul":
        return InstructionStep([_changing_pair(0, lambda state: _product(state, operation.sources))])
    return InstructionStep([_change_one_byte(destination, -number if mnemonic == "subi" else None)])


def _product(state: RegisterState, sources: Sequence[int]) -> Value:
    factors = [_low_byte(state.registers.get(_NAMES[number])) for number in sources]
    known = [factor for factor in factors if factor is not None]
    return state.arithmetic.multiply(None, known[0]) if len(known) == 1 else None


def _read_stack_pointer(destination: str, is_high: bool) -> Effect:
    def apply(state: RegisterState) -> None:
        state.registers[destination] = ByteOf(state.registers[SP], is_high)

    return apply


def _set_stack_pointer(source: str) -> Effect:
    def apply(state: RegisterState) -> None:
        value = state.registers.get(source)
        state.registers[SP] = value.value if isinstance(value, ByteOf) else value

    return apply


def _change_one_byte(name: str, number: int | None) -> Effect:
    """Only a stack address survives this: it is how the smallest devices make a frame."""

    def apply(state: RegisterState) -> None:
        value, result = state.registers.get(name), None
        if isinstance(value, ByteOf) and isinstance(value.value, StackAddress) and not value.is_high:
            change = None if number is None else ((number + 128) % 256 - 128) & state.arithmetic.mask
            result = ByteOf(state.arithmetic.add(value.value, change), is_high=False)
        state.registers[name] = result

    return apply
