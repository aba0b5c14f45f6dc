"""Xtensa: what its instructions do, under the call0 ABI and under the windowed one."""

from collections.abc import Collection, Sequence
from typing import Any

from footprint.binary.references.address_space import AddressSpace, Span
from footprint.binary.references.machines.operation import Flow, Operation
from footprint.binary.stack import effects
from footprint.binary.stack.effects import NEXT, NOTHING, InstructionStep, adding, writing
from footprint.binary.stack.function import FunctionCode
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.processors.processor import Processor
from footprint.binary.stack.state import SP, TARGET, RegisterState
from footprint.binary.stack.values import Value

_NAMES = ("a0", SP, *(f"a{number}" for number in range(2, 16)))
_SP = 1
_ARGUMENTS = range(2, 8)
_ACCESS_SIZES = {"l8ui": 1, "l16ui": 2, "l16si": 2, "l32i": 4, "l32ai": 4, "s8i": 1, "s16i": 2, "s32i": 4}
# When the register windows run out, a function's caller is saved just below the function's own stack pointer.
_BASE_SAVE_AREA = 16


class XtensaProcessor(Processor):
    """Little-endian Xtensa code."""

    link_register = "a0"
    argument_registers = tuple(_NAMES[number] for number in _ARGUMENTS)
    caller_saved_registers = frozenset(["a0", *_NAMES[2:12]])
    dwarf_stack_pointer = _SP
    below_frame_label = "[register window]"

    def __init__(self, space: AddressSpace) -> None:
        super().__init__(space)
        self._branches_by_listing: dict[Listing, dict[int, Operation]] = {}

    def instructions(self, span: Span) -> list[Any]:
        """The decoder leaves out padding, literals and what it cannot read, so the code stops at each such hole."""
        operations: list[Operation] = []
        for operation in self.decoder.instructions(span):
            if operations and operations[-1].end != operation.address:
                operations.append(Operation(operations[-1].end, 0, ""))
            operations.append(operation)
        return [*operations, Operation(operations[-1].end if operations else span.start, 0, "")]

    def find_landmarks(self, instructions: Sequence[Operation]) -> list[int]:
        """Return the end marks, and each instruction that changes the flow, writes a1 or is the last of a LOOP."""
        loop_ends = {operation.target for operation in instructions if operation.mnemonic == "loop"}
        return [
            index
            for index, (address, size, mnemonic, flow, _, destination, _, _) in enumerate(instructions)
            if flow is not NEXT
            or destination == _SP
            or not size
            or mnemonic == "break"
            or address + size in loop_ends
        ]

    def translate(self, listing: Listing, index: int) -> InstructionStep:
        """Return what an instruction does."""
        operation: Operation = listing.instructions[index]
        if operation.flow is not NEXT:
            return self._long_call(listing, index) or _change_of_flow(operation)
        if operation.mnemonic == "break":
            return effects.SYSTEM_CALL
        step = _computation(operation, int.from_bytes(listing.content(index), "little"))
        loop = self._branches(listing).get(operation.end)
        if loop and loop.mnemonic == "loop":
            return step._replace(flow=Flow.BRANCH, target=loop.end)
        return step

    def _long_call(self, listing: Listing, index: int) -> InstructionStep | None:
        """Return the plain call that the assembler has turned into L32R and CALLX, if this is one."""
        load, call = listing.instructions[index - 1], listing.instructions[index]
        if call.mnemonic != "callx" or load.mnemonic != "l32r" or load.destination != call.sources[0]:
            return None
        target = self.space.word_at(load.target)
        if not target or call.address in self._branches(listing):
            return None
        return InstructionStep(flow=Flow.CALL, target=target, window=call.immediate)

    def _branches(self, listing: Listing) -> dict[int, Operation]:
        """Return, for each label, the LOOP that ends at it, or else a branch that leads to it."""
        if listing not in self._branches_by_listing:
            branches = self._branches_by_listing[listing] = {}
            for index in listing.landmarks:
                operation = listing.instructions[index]
                if operation.mnemonic == "loop":
                    branches[operation.target] = operation
                elif operation.mnemonic in ("b", "j"):
                    branches.setdefault(operation.target, operation)
        return self._branches_by_listing[listing]

    def is_padding(self, listing: Listing, index: int) -> bool:
        """NOP or zeros."""
        return listing.instructions[index].mnemonic == "nop" or not any(listing.content(index))

    def bytes_below_stack_pointer(self, listing: Listing, code: FunctionCode) -> int:
        """Under the windowed ABI, registers are saved below the deepest frame."""
        is_windowed = any(listing.instructions[index].mnemonic == "entry" for index in listing.landmarks[:2])
        return _BASE_SAVE_AREA if is_windowed else 0

    def arguments(self, state: RegisterState, window: int, *, is_call: bool) -> tuple[Value, ...]:
        """A windowed call turns the caller's a10 into the callee's a2, or likewise."""
        return tuple(state.registers.get(f"a{number + window}") for number in _ARGUMENTS)

    def scratch_registers(self, window: int) -> Collection[str]:
        """A windowed call keeps the registers below its window."""
        return _NAMES[window:] if window else self.caller_saved_registers


def _change_of_flow(operation: Operation) -> InstructionStep:
    if operation.mnemonic == "retw":  # moving the window back also brings back the caller's stack pointer
        return InstructionStep(flow=Flow.RETURN, window=1)
    steps = []
    if operation.flow in (Flow.INDIRECT_CALL, Flow.INDIRECT_JUMP):
        steps.append(effects.move(TARGET, _NAMES[operation.sources[0]]))
    return InstructionStep(steps, flow=operation.flow, target=operation.target, window=operation.immediate)


def _computation(operation: Operation, word: int) -> InstructionStep:
    mnemonic = operation.mnemonic
    sources = [_NAMES[number] for number in operation.sources]
    size = _ACCESS_SIZES.get(mnemonic, 0)
    offset = size * (word >> 16 if operation.size == 3 else word >> 12)
    if operation.destination is None:
        return InstructionStep([effects.store(sources[1], sources[0], offset, size)]) if size else NOTHING
    destination = _NAMES[operation.destination]
    if size:
        return writing(destination, effects.load(destination, sources[0], offset, size, mnemonic == "l16si"))
    if mnemonic == "entry":
        return adding(SP, SP, -operation.immediate)
    if mnemonic == "addi":
        return adding(destination, sources[0], operation.immediate)
    if mnemonic == "l32r" and operation.target is not None:
        return writing(destination, effects.load(destination, operation.target, 0, 4))
    if mnemonic in ("movi", "mov", "movsp"):
        return writing(destination, effects.move(destination, sources[0] if sources else operation.immediate))
    if mnemonic in effects.COMBINATIONS:
        return writing(destination, effects.COMBINATIONS[mnemonic](destination, sources[0], sources[1]))
    return _unnamed_computation(destination, word)


def _unnamed_computation(destination: str, word: int) -> InstructionStep:
    """Those that the decoder does not name, by their fields in the Xtensa ISA Reference Manual."""
    op0, op1, op2 = word & 0xF, word >> 16 & 0xF, word >> 20
    t, s = _NAMES[word >> 4 & 0xF], _NAMES[word >> 8 & 0xF]
    if op0 == 0 and op1 == 0 and op2 in (9, 10, 11):  # ADDX2, ADDX4 and ADDX8
        return writing(destination, effects.add(destination, t, s, 1 << (op2 - 8)))
    if op0 == 0 and op1 == 0 and op2 == 1:
        return writing(destination, effects.mask(destination, s, t))
    if op0 == 0 and op1 == 1 and op2 <= 1:  # SLLI
        return writing(
            destination, effects.multiply(destination, s, 1 << (32 - (op2 << 4 | word >> 4 & 0xF)))
        )
    if op0 == 0 and op1 == 3 and 8 <= op2 <= 13:  # the conditional moves
        return writing(destination, effects.choose(destination, destination, s))
    is_arithmetic = op0 == 0 and op1 == 0 and op2 >= 2
    return writing(destination, effects.overwrite(destination, *([s, t] if is_arithmetic else [])))
