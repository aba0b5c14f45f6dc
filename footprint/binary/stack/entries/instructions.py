"""Searching a program's instructions, for what the walker has no use for: writes to system registers and the like."""

from collections.abc import Callable, Iterator

from footprint.binary.references.machines.operation import Flow
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import MNEMONIC_OF_FORM, Program
from footprint.binary.stack.state import SP, RegisterState
from footprint.binary.stack.values import StackAddress, Value

_MOST_START_UP_INSTRUCTIONS = 200
_UPPER_HALVES = ("lui", "c.lui", "auipc")  # the next instruction adds the rest


def listings(program: Program, is_wanted: Callable[[str], bool]) -> Iterator[Listing]:
    """Yield the instructions of each piece of code, except where it is quick to see that no mnemonic is wanted."""
    wanted = set(filter(is_wanted, program.mnemonics_of_forms))
    for piece in program.code_pieces:
        forms = program.forms_at(piece.start)
        may_have = forms is None or (wanted and not wanted.isdisjoint(map(MNEMONIC_OF_FORM, forms)))
        if may_have and (listing := program.listing_at(piece.start)):
            yield listing


def find_instructions(program: Program, *mnemonics: str) -> Iterator[tuple[Listing, int]]:
    """Yield the listing and the index of each instruction that has one of these mnemonics."""
    wanted = frozenset(mnemonics)
    for listing in listings(program, wanted.__contains__):
        for index in [index for index, each in enumerate(listing.instructions) if each[2] in wanted]:
            yield listing, index


def value_before(program: Program, listing: Listing, index: int, register: str) -> Value:
    """Return what the instructions since the last label or jump have left in a register."""
    first = index
    while first and listing.instructions[first][0] not in listing.labels:
        if listing.step(first - 1).flow not in (Flow.NEXT, Flow.BRANCH):
            break
        first -= 1
    state = RegisterState(program, set())
    state.registers.update(program.processor.constant_registers)
    if not first:
        program.processor.enter(state)
    for earlier in range(first, index):
        _apply(listing, earlier, state)
        if not isinstance(state.registers[SP], StackAddress):
            state.registers[SP] = StackAddress(0)
    return state.registers.get(register)


def first_stack_pointer(program: Program, address: int) -> int | None:
    """Return the constant to which start-up code sets the stack pointer, before it calls anything."""
    state = RegisterState(program, set())
    state.registers.update(program.processor.constant_registers)
    for _ in range(_MOST_START_UP_INSTRUCTIONS):
        listing = program.listing_at(address)
        if listing is None or not listing.has_instruction_at(address):
            return None
        index = listing.index_of[address]
        step = listing.step(index)
        _apply(listing, index, state)
        pointer = state.registers[SP]
        if isinstance(pointer, int) and listing.instructions[index][2] not in _UPPER_HALVES:
            return pointer
        if step.flow is Flow.JUMP and step.target is not None:
            address = step.target
        elif step.flow in (Flow.NEXT, Flow.BRANCH) and isinstance(pointer, int | StackAddress):
            address += listing.instructions[index][1]
        else:
            return None
    return None


def _apply(listing: Listing, index: int, state: RegisterState) -> None:
    for effect in listing.step(index).effects:
        effect(state)
