"""The `Labels` class: what is known at each place where paths meet, and which to walk on from."""

from collections import Counter
from heapq import heappop, heappush

from footprint.binary.stack.state import SP, RegisterState
from footprint.binary.stack.walker.stack_pointer import StackPointerTracker

# A label that is reached again more often than this is treated as a loop's, so that the walk ends.
_MOST_FORWARD_MERGES = 16


class Labels:
    """The states of one function's walk. Where paths meet, only what holds on all of them is kept."""

    def __init__(self, tracker: StackPointerTracker) -> None:
        self.states: dict[int, RegisterState] = {}
        self._tracker = tracker
        self._pending: list[int] = []  # a heap, so that paths meet before the walk goes on
        self._after_calls: list[tuple[int, RegisterState]] = []
        self._merges: Counter[int] = Counter()
        self._settled: set[int] = set()

    def reach(self, address: int, state: RegisterState, source: int) -> None:
        """Note that control gets to a label, and walk on from there later if that tells anything new."""
        known = self.states.get(address)
        if known is None:
            self.states[address] = state.copy()
            heappush(self._pending, address)
            return
        changed = False
        if known.registers[SP] != state.registers[SP]:
            state, agreed = state.copy(), known.stack_pointer
            if address not in self._settled:
                agreed = self._tracker.agree(address, agreed, state.stack_pointer)
            changed = agreed != known.registers[SP]
            known.registers[SP] = state.registers[SP] = agreed
        if known.merge(state, closes_loop=address <= source or self._merges[address] > _MOST_FORWARD_MERGES):
            self._merges[address] += 1
            changed = True
        if changed:
            heappush(self._pending, address)

    def reach_after_call(self, address: int, state: RegisterState) -> None:
        """Note that a label follows a call. That path waits for the others, since the call may never come back."""
        if address in self.states and self._fits(address, state):
            self.reach(address, state, source=address - 1)
        else:
            self._after_calls.append((address, state))

    def _fits(self, address: int, state: RegisterState) -> bool:
        return address not in self.states or self.states[address].registers[SP] == state.registers[SP]

    def take_next(self, *, is_balanced: bool) -> int | None:
        """Return the label to walk on from, or None when all is done.

        A function `is_balanced` if it undoes each change of the stack pointer by another, and then returns. It has
        one depth at each label, so a call that would come back with a different one never comes back.
        """
        pending, after_calls = self._pending, self._after_calls
        while after_calls and not pending:
            fitting = (number for number, entry in enumerate(after_calls) if self._fits(*entry))
            number = next(fitting, None)
            if number is None and is_balanced:
                after_calls.clear()
            else:
                address, state = after_calls.pop(number or 0)
                self.reach(address, state, source=address - 1)
        if not pending:
            return None
        address = heappop(pending)
        while pending and pending[0] == address:
            heappop(pending)
        return address

    def settle_stack_pointers(self) -> None:
        """Keep the stack pointer at each label so far as it is, because that of later paths is only assumed."""
        self._settled.update(self.states)
