"""The `UnreachedCode` class: the parts of a function to which no known path leads.

They are the landing pads of exceptions, the cases of a `switch` whose table was not found, and the code after a call
that was wrongly taken never to come back. All run with the function's frame in place.
"""

from collections.abc import Iterator

from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import Program, is_cold_part
from footprint.binary.stack.state import RegisterState
from footprint.binary.stack.values import RETURN_ADDRESS, ByteOf, StackAddress, Value


def _concerns_frame(value: Value) -> bool:
    whole = value.value if isinstance(value, ByteOf) else value
    return isinstance(whole, StackAddress) or whole == RETURN_ADDRESS


class UnreachedCode:
    """Notes what a walk covers of a function and its cold part, and then finds the rest."""

    def __init__(self, program: Program, own: Listing) -> None:
        self._program = program
        self._is_covered = {own: bytearray(len(own.instructions))}
        self.state: RegisterState | None = None  # the deepest from which control may get to such code

    def cover(self, listing: Listing, first: int, end: int) -> None:
        """Note that the instructions from one index up to another were walked."""
        if listing not in self._is_covered:
            if not is_cold_part(listing.piece) or listing.instructions[0][0] != listing.piece.start:
                return
            self._is_covered[listing] = bytearray(len(listing.instructions))
        self._is_covered[listing][first:end] = b"\1" * (end - first)

    def may_be_reached_from(self, state: RegisterState) -> None:
        """Note a call or a jump that may lead anywhere in the function. Only what concerns the frame is kept."""
        if self.state and self.state.stack_pointer.offset <= state.stack_pointer.offset:
            return
        self.state = state.copy()
        self.state.registers = {
            name: value for name, value in state.registers.items() if _concerns_frame(value)
        }
        self.state.registers |= self._program.processor.constant_registers
        self.state.slots = {place: value for place, value in state.slots.items() if value == RETURN_ADDRESS}

    def starts(self) -> Iterator[int]:
        """Yield the address of each instruction that is still not covered when the search gets to it."""
        program, searched = self._program, 0
        while searched < len(self._is_covered):  # a walk may add the cold part
            listing, is_covered = list(self._is_covered.items())[searched]
            searched += 1
            index = is_covered.find(0)
            while index >= 0:
                address, size = listing.instructions[index][:2]
                if (
                    size
                    and not program.processor.is_padding(listing, index)
                    and address not in program.functions
                ):
                    yield address
                index = is_covered.find(0, index + 1)
