"""The `StackPointerTracker` class: one function's frame, from the values that its stack pointer takes.

Call-frame information settles the stack pointer where the code leaves it open. A frame that is in any doubt is never
taken to be smaller than that information says.
"""

from collections import Counter

from footprint.binary.attribution import Piece
from footprint.binary.dwarf.call_frames import FrameRule, rule_at
from footprint.binary.stack.function import FunctionCode, Transfer
from footprint.binary.stack.program import Program, is_cold_part
from footprint.binary.stack.result import UnknownCause
from footprint.binary.stack.state import IS_NEW_STACK, SP, RegisterState
from footprint.binary.stack.values import DYNAMIC, REALIGNED, StackAddress, Value, is_unknown

# If the stack is deeper at one label this many times, a loop is growing it.
_MOST_DEEPENINGS = 4


class StackPointerTracker:
    """Sets the frame of a `FunctionCode`, and the problems that concern it."""

    def __init__(self, program: Program, piece: Piece, code: FunctionCode) -> None:
        self._program = program
        self._piece = piece
        self._code = code
        self._pushed = code.frame = program.processor.return_address_size
        self._rules: dict[int, list[FrameRule]] = {}  # by the start of the function or of its cold part
        self._deepenings: Counter[int] = Counter()
        self._lost_at: int | None = None  # where it was set to a value that we could not follow
        self._is_used_after_loss = False
        self.peak = 0  # the greatest depth, which is more than the frame while a helper runs
        self.is_computed = False  # whether it is ever set from another register
        self.is_uneven = False  # whether the depth anywhere is only the most that it can be

    def note_change(self, address: int, following: int, state: RegisterState, before: StackAddress) -> None:
        """Count the new stack pointer towards the frame. If it is unknown, put the best that is known in its place."""
        pointer = state.registers[SP]
        if not isinstance(pointer, StackAddress):
            state.slots.clear()
            state.registers[IS_NEW_STACK] = None if is_unknown(pointer) else 1
            pointer = state.registers[SP] = self._after_switch(address, following, pointer, before)
        elif pointer.kind == DYNAMIC:
            if stated := self.stated_at(following):
                pointer = state.registers[SP] = stated
            elif state.registers.get(IS_NEW_STACK):  # start-up code picks the stack of its core
                pointer = state.registers[SP] = before
            elif before.kind != DYNAMIC:
                self._code.problems.setdefault(UnknownCause.DYNAMIC_FRAME, address)
        elif pointer.offset < before.offset:
            state.registers.pop(IS_NEW_STACK, None)
            self.note_use()
        if pointer.offset > 0:
            self._code.pops_callers_frame = True
        self.count(address, pointer)

    def _after_switch(self, address: int, following: int, value: Value, before: StackAddress) -> StackAddress:
        """Return the stack pointer to go on with after a move to another stack, or to the top of this one.

        Counting on from the present depth can then only count too much. But a value that is neither a constant, an
        argument nor a variable's may be a frame that was computed in a way that we missed.
        """
        self.is_uneven = True
        if stated := self.stated_at(following):
            return stated
        if is_unknown(value) and before.kind != DYNAMIC and self._lost_at is None:
            self._lost_at = address
        return StackAddress(before.offset, REALIGNED)

    def note_use(self) -> None:
        """Note a push or a call."""
        if self._lost_at is not None:
            self._is_used_after_loss = True

    def count(self, address: int, pointer: StackAddress) -> None:
        """Count the stack pointer at an instruction towards the frame, unless a helper is still building that."""
        depth = self._pushed - pointer.offset
        if depth > self._code.frame:
            self.peak = max(self.peak, depth)
            if not self._program.is_frame_helper(address):
                self._code.frame = depth

    def agree(self, address: int, known: StackAddress, new: StackAddress) -> StackAddress:
        """Choose the stack pointer where paths meet with different ones: the stated one, or else the deeper."""
        if known.kind == DYNAMIC:
            return known
        if stated := self.stated_at(address):
            return stated
        self.is_uneven = True
        if new.kind != DYNAMIC and new.offset >= known.offset:
            return known
        self._deepenings[address] += 1
        if self._deepenings[address] > _MOST_DEEPENINGS:
            self._code.problems.setdefault(UnknownCause.DYNAMIC_FRAME, address)
            return StackAddress(known.offset, DYNAMIC)
        return new

    def stated_at(self, address: int) -> StackAddress | None:
        """Return the stack pointer that the call-frame information gives for an instruction, if it does."""
        rules = self._rules_around(address)
        rule = rule_at(rules, address)
        if rule is None or rule.register != self._program.processor.dwarf_stack_pointer:
            return None
        return StackAddress(self._pushed - rule.offset)

    def _rules_around(self, address: int) -> list[FrameRule]:
        piece = self._program.piece_at(address)
        if piece is None or not (piece == self._piece or is_cold_part(piece)):
            return []
        start = self._code.address if piece == self._piece else piece.start
        if start not in self._rules:
            rules = self._program.call_frames.rules(start, piece.end)
            # Hand-written code often has an FDE that says nothing beyond how any function starts.
            says_something = any(rule.offset != self._pushed for rule in rules)
            is_sane = all(abs(rule.offset) < self._program.arithmetic.mask // 2 for rule in rules)
            self._rules[start] = rules if says_something and is_sane else []
        return self._rules[start]

    def finish(self, *, returns: bool, has_guessed: bool) -> None:
        """Complete the frame. `has_guessed` says that the stack pointer was assumed for some of the code."""
        code = self._code
        if self._lost_at is not None and self._is_used_after_loss and returns:
            code.problems.setdefault(UnknownCause.LOST_STACK_POINTER, self._lost_at)
        if not (has_guessed or self.is_uneven or code.problems):
            return
        number = self._program.processor.dwarf_stack_pointer
        for rule in self._rules_around(code.address):
            if rule.register == number:
                code.frame = max(code.frame, rule.offset)
        for site in code.calls.values():
            if site.transfer is Transfer.CALL and (pointer := self.stated_at(site.address)):
                site.depth = max(site.depth, self._pushed - pointer.offset)
