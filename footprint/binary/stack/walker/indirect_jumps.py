"""The `IndirectJumps` class: telling a `switch` from a tail call through a pointer.

That can often be done only once all other paths have been walked, so the doubtful jumps wait here.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import Program
from footprint.binary.stack.state import RegisterState
from footprint.binary.stack.switch_tables import switch_cases
from footprint.binary.stack.values import Sum, Value
from footprint.binary.stack.walker.stack_pointer import StackPointerTracker


class Jump(NamedTuple):
    """One path through an indirect jump."""

    listing: Listing
    address: int
    target: Value
    state: RegisterState


class IndirectJumps:
    """Those of one function."""

    def __init__(self, program: Program, tracker: StackPointerTracker) -> None:
        self._program = program
        self._tracker = tracker
        self._cases: dict[int, set[int]] = defaultdict(set)  # by the jump's address
        self.to_constants: list[Jump] = []  # that lead out of the function
        self.unresolved: list[Jump] = []

    def cases(self, jump: Jump) -> set[int]:
        """Return the cases of a `switch`, if a jump is one.

        A later turn of a loop may have lost sight of the table. The jump cannot be a tail call while it holds a frame.
        """
        cases = switch_cases(self._program, jump.listing, jump.target)
        self._cases[jump.address] |= cases
        return self._cases[jump.address] if self._holds_frame(jump) else cases

    def take_jump_to_constant(self) -> Jump | None:
        """Return the next that is real.

        The check of a `switch` is not evaluated, so a loop's first index may have been read from outside its table.
        """
        while self.to_constants:
            jump = self.to_constants.pop()
            may_be_tail_call = self._program.is_function_pointer(jump.target) and not self._holds_frame(jump)
            if may_be_tail_call or not self._cases[jump.address]:
                return jump
        return None

    def tail_calls(self, *, has_unreached_code: bool) -> Iterator[Jump]:
        """Yield each unresolved jump, unless it holds the frame and there is code that may be its cases."""
        for jump in self.unresolved:
            piece = jump.listing.piece
            is_into_own_code = isinstance(jump.target, Sum) and piece.start <= jump.target.offset < piece.end
            has_cases = has_unreached_code or self._cases[jump.address]
            if not is_into_own_code and not (has_cases and self._holds_frame(jump)):
                yield jump

    def _holds_frame(self, jump: Jump) -> bool:
        return jump.state.stack_pointer.offset < 0 and not self._tracker.is_uneven
