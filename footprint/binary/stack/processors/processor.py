"""The `Processor` class: what the walker needs to know about an instruction set and its calling convention."""

from collections.abc import Collection, Sequence
from typing import Any, ClassVar

from footprint.binary.attribution import Piece
from footprint.binary.references.address_space import AddressSpace, Span
from footprint.binary.references.machines.registry import create_decoder
from footprint.binary.stack.effects import InstructionStep
from footprint.binary.stack.function import FunctionCode
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.state import RegisterState
from footprint.binary.stack.values import ARGUMENT, RETURN_ADDRESS, Origin, StackAddress, Value


class Processor:
    """A subclass supplies the class variables, `find_landmarks`, `translate` and `is_padding`."""

    link_register: ClassVar[str] = ""  # where a call leaves the return address, unless it pushes it
    argument_registers: ClassVar[tuple[str, ...]]
    result_register: ClassVar[str] = ""  # where a caller finds a pointer, if that is always one register
    caller_saved_registers: ClassVar[frozenset[str]]
    stack_arguments: ClassVar[int] = 0  # how many of those on the stack are followed
    dwarf_stack_pointer: ClassVar[int | None]  # its number in call-frame information, if that can be trusted
    # What a path calls the bytes of `FunctionCode.below_frame`.
    below_frame_label: ClassVar[str] = "[red zone]"

    def __init__(self, space: AddressSpace) -> None:
        self.space = space
        self.register_size = self.pointer_size = space.word_size
        self.return_address_size = 0  # what a call pushes
        self.constant_registers: dict[str, Value] = {}
        decoder = create_decoder(space)
        assert decoder is not None
        self.decoder = decoder

    # Instructions

    def instructions(self, span: Span) -> list[Any]:
        """Return the instructions of some code, with an end mark wherever they stop."""
        return [*self.decoder.instructions(span), (span.end, 0, "", "")]

    def forms(self, piece: Piece) -> list[Any] | None:
        """Return a piece's instructions as in `thumb_forms`, which is far quicker than a listing, if it can be done."""
        return None

    def ends_in_return(self, forms: Sequence[Any]) -> bool:
        """Return whether the last of these forms, apart from padding, is a return."""
        return False

    def find_landmarks(self, instructions: Sequence[Any]) -> list[int]:
        """Return the end marks and each instruction that may change the flow of control or the stack pointer."""
        raise NotImplementedError

    def translate(self, listing: Listing, index: int) -> InstructionStep:
        """Return what an instruction does."""
        raise NotImplementedError

    def is_padding(self, listing: Listing, index: int) -> bool:
        """Return whether an instruction is of the kind that only fills space."""
        raise NotImplementedError

    def is_local_label(self, listing: Listing, address: int) -> bool:
        """Return whether an address is inside the listing's function, and no other function starts at it."""
        piece = listing.piece
        is_inside = piece.start < address < piece.end and not piece.owner.is_label
        return is_inside and not self.space.is_symbol_start(address)

    def marks_data(self, listing: Listing) -> bool:
        """Return whether all in a listing is known to be code."""
        return True

    def find_conditions(self, listing: Listing) -> dict[int, str]:
        """Return the condition of each instruction that an earlier one makes conditional."""
        return {}

    def may_redirect_return(self, listing: Listing) -> bool:
        """Return whether what looks like a return may go elsewhere, although no step says so."""
        return False

    def opposite_condition(self, condition: str) -> str:
        """Return the condition that holds whenever this one does not."""
        raise NotImplementedError

    def bytes_below_stack_pointer(self, listing: Listing, code: FunctionCode) -> int:
        """Return how much a function uses without moving the stack pointer over it."""
        return 0

    # Pointers

    def label_at(self, pointer: int) -> int:
        """Return the address of the instruction to which a jump through a pointer goes."""
        return pointer

    def function_at(self, pointer: int) -> int | None:
        """Return the address of the function that a pointer means, or None if it cannot mean any."""
        return pointer

    def data_address(self, pointer: int) -> int:
        """Return the address in the ELF file of what a pointer to data means."""
        return pointer

    # The calling convention

    def enter(self, state: RegisterState) -> None:
        """Set what is known at a function's first instruction."""
        state.registers.update(self.constant_registers)
        for number, name in enumerate(self.argument_registers):
            state.registers[name] = Origin(ARGUMENT, number)
        for number in range(self.stack_arguments):
            argument = Origin(ARGUMENT, len(self.argument_registers) + number)
            state.slots[StackAddress(number * self.register_size)] = argument
        if self.link_register:
            state.registers[self.link_register] = RETURN_ADDRESS

    def arguments(self, state: RegisterState, window: int, *, is_call: bool) -> tuple[Value, ...]:
        """Return what a function that is called now would find in each register or word of its arguments."""
        values = list(map(state.registers.get, self.argument_registers))
        offset, kind = state.stack_pointer
        slots: dict[Any, Value] = state.slots  # a plain tuple finds the same slot, and is quicker to make
        for number in range(self.stack_arguments):
            values.append(slots.get((offset + number * self.register_size, kind)))
        return tuple(values)

    def result(self, state: RegisterState) -> Value:
        """Return the pointer that a function returns, if it returns one."""
        return state.registers.get(self.result_register or self.argument_registers[0])

    def scratch_registers(self, window: int) -> Collection[str]:
        """Return the registers that a call may overwrite."""
        return self.caller_saved_registers
