"""Following every path through one function, to find its frame and the depth at each of its calls.

Most functions move the stack pointer only by constants and call only by name, so a first walk looks at nothing
else. If that is not enough, a second one follows the registers too. Conditions are never evaluated: every branch is
taken both ways, and where paths meet, only what holds on all of them is kept.

A jump to another function is a call. A jump to anywhere else is followed, which takes in cold parts, the helpers
that save and restore registers, and assembly that shares its tail. Call-frame information settles the stack pointer
where the code leaves it open, and a frame is never taken to be smaller than it says.
"""

from collections import Counter
from heapq import heappop, heappush

from footprint.binary.dwarf.call_frames import rule_at
from footprint.binary.references.machines.operation import Flow
from footprint.binary.stack.effects import Step
from footprint.binary.stack.function import CallSite, FunctionCode, Transfer
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import UnknownCause
from footprint.binary.stack.state import SP, TARGET, RegisterState
from footprint.binary.stack.switch_tables import switch_cases
from footprint.binary.stack.values import (
    DYNAMIC,
    REALIGNED,
    RETURN_ADDRESS,
    StackAddress,
    Sum,
    Value,
    alternatives,
)

# If the stack is deeper at one label this many times, a loop is growing it.
_MOST_DEEPENINGS = 4
# A label that is reached again more often than this is treated as a loop's, so that the walk ends.
_MOST_FORWARD_MERGES = 16


class _NeedsRegistersError(Exception):
    """The stack pointer alone does not tell what a function does."""


class FunctionWalks:
    """The `FunctionCode` of each function of a program, worked out when it is first asked for."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._walked: dict[int, FunctionCode] = {}

    def of(self, address: int) -> FunctionCode:
        """Return the frame and the calls of the function that starts at an address."""
        if address not in self._walked:
            try:
                self._walked[address] = _FunctionWalker(self._program, address, follows_registers=False).run()
            except _NeedsRegistersError:
                return self.with_registers(address)
        return self._walked[address]

    def with_registers(self, address: int) -> FunctionCode:
        """Return the same with the arguments of its calls, its stores and its results."""
        if address not in self._walked or not self._walked[address].has_registers:
            self._walked[address] = _FunctionWalker(self._program, address, follows_registers=True).run()
        return self._walked[address]


class _FunctionWalker:
    def __init__(self, program: Program, start: int, *, follows_registers: bool) -> None:
        self._program = program
        self._processor = program.processor
        self._start = start
        self._follows_registers = follows_registers
        self._code = FunctionCode(start, follows_registers, frame=self._processor.return_address_size)
        self._own = program.listing_at(start)
        self._rules = program.call_frames.rules(start, self._own.piece.end) if self._own else []

        self._states: dict[int, RegisterState] = {}  # at each label
        self._pending: list[int] = []  # a heap, so that paths meet before the walk goes on
        self._merges: Counter[int] = Counter()
        self._deepenings: Counter[int] = Counter()
        self._covered: list[tuple[int, int]] = []  # the stretches of its own listing that were walked
        self._peak = 0  # the greatest depth, which is more than the frame while a helper runs
        self._is_in_unreached_code = False
        self._has_uneven_paths = False
        self._state_for_unreached_code: RegisterState | None = None
        self._open_jumps: list[tuple[int, Value, RegisterState]] = []  # indirect ones that may stay inside
        self._stack_switched_at: int | None = None
        self._is_used_after_switch = False
        self._returns = False

    def run(self) -> FunctionCode:
        if self._own is None:
            self._code.problems[UnknownCause.OUTSIDE_IMAGE] = self._start
            self._code.frame = 0
            return self._code
        state = RegisterState(self._program, self._code.stores)
        if self._follows_registers:
            self._processor.enter(state)
        self._reach(self._start, state, source=self._start - 1)
        self._walk_pending()
        self._walk_unreached_code(self._own)
        if self._stack_switched_at is not None and self._is_used_after_switch and self._returns:
            self._code.problems.setdefault(UnknownCause.LOST_STACK_POINTER, self._stack_switched_at)
        self._apply_call_frame_information()
        below = self._processor.bytes_below_stack_pointer(self._own, self._code)
        self._code.below_frame = max(self._peak - self._code.frame, below)
        return self._code

    # Paths

    def _walk_pending(self) -> None:
        while self._pending:
            address = heappop(self._pending)
            if self._pending and self._pending[0] == address:
                continue
            listing = self._own if self._own and self._own.has_instruction_at(address) else None
            listing = listing or self._program.listing_at(address)
            if listing and listing.has_instruction_at(address):
                self._walk(listing, listing.index_of[address], self._states[address].copy(), assumed={})
            elif listing:
                self._code.problems.setdefault(UnknownCause.NOT_UNDERSTOOD, address)

    def _reach(self, address: int, state: RegisterState, source: int) -> None:
        """Note that control gets to a label, and walk on from there later if that tells anything new."""
        known = self._states.get(address)
        if known is None:
            self._states[address] = state.copy()
            heappush(self._pending, address)
            return
        changed = False
        if known.registers[SP] != state.registers[SP]:
            state = state.copy()
            agreed = self._agree_on_stack_pointer(address, _stack_pointer(known), _stack_pointer(state))
            changed = agreed != known.registers[SP]
            known.registers[SP] = state.registers[SP] = agreed
        if self._follows_registers:
            closes_loop = address <= source or self._merges[address] > _MOST_FORWARD_MERGES
            if known.merge(state, closes_loop=closes_loop):
                self._merges[address] += 1
                changed = True
        if changed:
            heappush(self._pending, address)

    def _agree_on_stack_pointer(self, address: int, known: StackAddress, new: StackAddress) -> StackAddress:
        """Choose the stack pointer where paths meet with different ones."""
        if self._is_in_unreached_code or known.kind == DYNAMIC:
            return known
        if stated := self._stated_stack_pointer(address):
            return stated
        self._has_uneven_paths = True
        if new.kind != DYNAMIC and new.offset >= known.offset:
            return known
        self._deepenings[address] += 1
        if self._deepenings[address] > _MOST_DEEPENINGS:
            self._code.problems.setdefault(UnknownCause.DYNAMIC_FRAME, address)
            return StackAddress(known.offset, DYNAMIC)
        return new

    def _walk(self, listing: Listing, index: int, state: RegisterState, assumed: dict[str, bool]) -> None:
        """Walk up to the next label, or until the path ends. `assumed` has the conditions that are known to hold."""
        instructions, first = listing.instructions, index
        follows_registers, labels = self._follows_registers, listing.labels
        while True:
            if not follows_registers:
                index = listing.next_landmark(index)
            address, size = instructions[index][:2]
            if index != first and (address in labels or address in self._states) and not assumed:
                self._reach(address, state, source=address - 1)
                break
            if not size:
                self._leave_code(listing, address, state, Transfer.JUMP)
                break
            step = listing.step(index)
            if step.condition:
                if not self._is_executed(listing, index, state, assumed):
                    index += 1
                    continue
            elif assumed:
                assumed = {}
            if step.stack_change == 0 and step.flow is Flow.NEXT:
                if follows_registers:
                    for effect in step.effects:
                        effect(state)
            elif not self._execute(listing, index, step, state):
                index += 1
                break
            index += 1
        if listing is self._own:
            self._covered.append((first, index))

    def _is_executed(
        self, listing: Listing, index: int, state: RegisterState, assumed: dict[str, bool]
    ) -> bool:
        """Decide whether this path runs a conditional instruction, and see to it that the other case is walked.

        A conditional change of the stack pointer goes with the instructions of the same condition that follow it,
        as in `addeq sp, #8` and `popeq {pc}`. So both cases are walked on with the condition known.
        """
        step = listing.step(index)
        if step.condition in assumed:
            return assumed[step.condition]
        address, size = listing.instructions[index][:2]
        if step.stack_change == 0 or step.flow is not Flow.NEXT:
            if step.flow is not Flow.NEXT or self._follows_registers:
                self._reach_next(listing, index, state)
            return True
        if not self._follows_registers:
            raise _NeedsRegistersError
        opposite = self._processor.opposite_condition(step.condition)
        if len(assumed) > 2:  # a long run of them would double the paths again and again
            self._reach(address + size, state, source=address)
        else:
            self._walk(listing, index + 1, state.copy(), assumed | {step.condition: False, opposite: True})
        assumed.update({step.condition: True, opposite: False})
        return True

    def _reach_next(self, listing: Listing, index: int, state: RegisterState) -> None:
        address, size = listing.instructions[index][:2]
        if listing.instructions[index + 1][1]:
            self._reach(address + size, state, source=address)
        else:
            self._leave_code(listing, address + size, state, Transfer.JUMP)

    def _execute(self, listing: Listing, index: int, step: Step, state: RegisterState) -> bool:
        """Apply an instruction that changes the stack pointer or the flow. Return whether the next one runs."""
        address, size = listing.instructions[index][:2]
        before = _stack_pointer(state)
        if self._follows_registers:
            state.registers[TARGET] = None
            for effect in step.effects:
                effect(state)
        elif step.stack_change is None or step.flow in (Flow.INDIRECT_CALL, Flow.INDIRECT_JUMP):
            raise _NeedsRegistersError
        elif step.stack_change:
            state.registers[SP] = StackAddress(before.offset + step.stack_change, before.kind)
        if step.stack_change != 0:
            self._note_stack_pointer(address, address + size, state, before)

        flow = step.flow
        if flow is Flow.NEXT:
            return True
        if flow is Flow.BRANCH or flow is Flow.JUMP:
            assert step.target is not None
            self._jump(listing, address, step.target, state)
            return flow is Flow.BRANCH
        if flow is Flow.CALL or flow is Flow.INDIRECT_CALL:
            return self._call(listing, index, step, state)
        if flow is Flow.INVALID:
            if not self._is_in_unreached_code:
                self._code.problems.setdefault(UnknownCause.NOT_UNDERSTOOD, address)
        elif flow is not Flow.TRAP:
            if step.window:
                state.registers[SP] = StackAddress(0)
            if step.target is not None:
                self._record(address, Transfer.CALL, step.target, state)
            for target in alternatives(state.registers.pop(TARGET, None)):
                self._jump_through(listing, index, target, state, is_return=flow is Flow.RETURN)
        return False

    # The stack pointer

    def _note_stack_pointer(
        self, address: int, following: int, state: RegisterState, before: StackAddress
    ) -> None:
        """Count a new stack pointer towards the frame, and replace it by the best that is known if it is unknown."""
        pointer = state.registers[SP]
        if not isinstance(pointer, StackAddress) or pointer.kind == DYNAMIC:
            stated = self._stated_stack_pointer(following)
            if isinstance(pointer, StackAddress):
                if not stated and before.kind != DYNAMIC:
                    self._code.problems.setdefault(UnknownCause.DYNAMIC_FRAME, address)
                pointer = stated or pointer
            else:
                # This is another stack, or the top of this one. Counting on from here can only count too much.
                # But a function that then uses the stack and returns may have computed a frame in a way we missed.
                if not isinstance(pointer, int) and not stated and before.kind != DYNAMIC:
                    self._stack_switched_at = self._stack_switched_at or address
                self._has_uneven_paths = True
                pointer = stated or StackAddress(before.offset, REALIGNED)
                state.slots.clear()
            state.registers[SP] = pointer
        elif pointer.offset < before.offset and self._stack_switched_at is not None:
            self._is_used_after_switch = True
        depth = self._processor.return_address_size - pointer.offset
        if pointer.offset > 0:
            self._code.pops_callers_frame = True
        if depth > self._code.frame:
            self._peak = max(self._peak, depth)
            if not self._program.is_frame_helper(address):
                self._code.frame = depth

    def _stated_stack_pointer(self, address: int) -> StackAddress | None:
        if not self._own or not self._own.piece.start <= address < self._own.piece.end:
            return None
        rule = rule_at(self._rules, address)
        # Hand-written code often has an FDE that says nothing beyond its first rule.
        if rule is None or rule.register != self._processor.dwarf_stack_pointer or len(self._rules) == 1:
            return None
        return StackAddress(self._processor.return_address_size - rule.offset)

    def _apply_call_frame_information(self) -> None:
        stack_pointer = self._processor.dwarf_stack_pointer
        stated = max((rule.offset for rule in self._rules if rule.register == stack_pointer), default=0)
        if self._code.frame < stated < self._program.arithmetic.mask // 2:
            self._code.frame = stated
            for site in self._code.calls.values():
                pointer = self._stated_stack_pointer(site.address)
                if pointer and site.transfer is Transfer.CALL:
                    site.depth = max(site.depth, self._processor.return_address_size - pointer.offset)

    # Calls and jumps

    def _call(self, listing: Listing, index: int, step: Step, state: RegisterState) -> bool:
        address = listing.instructions[index][0]
        is_indirect = step.flow is Flow.INDIRECT_CALL
        targets = alternatives(state.registers.pop(TARGET, None)) if is_indirect else (step.target,)
        returns = step.target is None and not is_indirect
        for target in () if returns else targets:
            self._record(address, Transfer.CALL, target, state, is_indirect=is_indirect, window=step.window)
            callee = (
                self._processor.function_at(target) if is_indirect and isinstance(target, int) else target
            )
            returns |= not isinstance(callee, int) or self._program.may_return(callee)
        if self._follows_registers:
            state.return_from_call(self._processor.scratch_registers(step.window))
        if self._program.has_landing_pads:
            self._keep_for_unreached_code(state)
        if not returns:
            return False
        following = listing.instructions[listing.skip_padding(index + 1)]
        if following[1]:
            return True
        if following[0] >= listing.piece.end:
            self._leave_code(listing, following[0], state, Transfer.AFTER_LAST_CALL)
        return False

    def _record(
        self,
        address: int,
        transfer: Transfer,
        target: Value,
        state: RegisterState,
        *,
        is_indirect: bool = False,
        window: int = 0,
    ) -> None:
        # A function that is jumped to takes over the return address, and counts it in its own frame.
        pushed = self._processor.return_address_size if transfer is Transfer.CALL else 0
        depth = max(pushed - _stack_pointer(state).offset, 0)
        site = self._code.calls.get((address, transfer))
        if site is None:
            site = self._code.calls[address, transfer] = CallSite(address, transfer, depth, is_indirect)
        site.depth = max(site.depth, depth)
        site.targets.add(target)
        self._is_used_after_switch |= self._stack_switched_at is not None and transfer is Transfer.CALL
        if self._follows_registers:
            arguments = self._processor.arguments(state, window, is_call=transfer is Transfer.CALL)
            site.arguments.add((target, arguments))
            for argument in arguments:
                state.expose(argument)

    def _jump(self, listing: Listing, source: int, target: int, state: RegisterState) -> None:
        program, piece = self._program, listing.piece
        if target != self._start and program.starts_function(target):
            self._record(source, Transfer.JUMP, target, state)
            self._returns = True
        elif listing.has_instruction_at(target):
            self._reach(target, state, source)
        elif program.code_piece_at(target):
            self._leave_helper(source, target, state)
            self._reach(target, state, source)
        elif (
            not piece.start <= target <= piece.end
        ):  # a branch that is never taken may lead to the function's end
            self._record(source, Transfer.JUMP, target, state)

    def _leave_helper(self, source: int, target: int, state: RegisterState) -> None:
        """What a helper leaves on the stack when it comes back is part of the frame."""
        if self._program.is_frame_helper(source) and not self._program.is_frame_helper(target):
            depth = self._processor.return_address_size - _stack_pointer(state).offset
            self._code.frame = max(self._code.frame, depth)

    def _leave_code(self, listing: Listing, address: int, state: RegisterState, transfer: Transfer) -> None:
        """Go on where a stretch of code ends without a jump."""
        program = self._program
        if address < listing.piece.end and not program.code_piece_at(address):
            # Data at the very end is a literal pool, after code that the compiler knew to be unreachable.
            if address < listing.instructions[-1][0] and not self._is_in_unreached_code:
                self._code.problems.setdefault(UnknownCause.NOT_UNDERSTOOD, address)
            return
        following = program.after_padding(address)
        if self._is_in_unreached_code or not program.code_piece_at(following):
            return
        if program.starts_function(following):
            self._record(address - 1, transfer, following, state)
        elif transfer is Transfer.JUMP or not self._is_cold_part(following):
            self._reach(following, state, source=address - 1)

    def _is_cold_part(self, address: int) -> bool:
        piece = self._program.piece_at(address)
        return piece is not None and ".cold" in piece.owner.suffix

    def _jump_through(
        self, listing: Listing, index: int, target: Value, state: RegisterState, *, is_return: bool
    ) -> None:
        """Follow a return or an indirect jump to one of the values that its register may have."""
        program, processor = self._program, self._processor
        address, size = listing.instructions[index][:2]
        link = state.registers.get(processor.link_register)
        if not is_return and isinstance(link, int) and processor.label_at(link) == address + size:
            # Armv4T has no BLX, so its code sets the return address itself.
            self._record(address, Transfer.CALL, target, state, is_indirect=True)
            state = state.copy()
            state.return_from_call(processor.scratch_registers(0))
            self._reach_next(listing, index, state)
        elif isinstance(target, int):
            label = processor.label_at(target)
            if label != self._start and (program.starts_function(label) or not program.code_piece_at(label)):
                if not is_return or program.starts_function(label):
                    self._record(address, Transfer.JUMP, target, state, is_indirect=True)
                self._returns = True
            else:
                self._jump(listing, address, label, state)
        elif is_return or target == RETURN_ADDRESS:
            self._return(address, state)
        elif cases := switch_cases(program, listing, target):
            for case in cases:
                self._reach(case, state, source=address)
            self._keep_for_unreached_code(state)
        else:
            self._open_jumps.append((address, target, state.copy()))
            self._keep_for_unreached_code(state)

    def _return(self, address: int, state: RegisterState) -> None:
        self._returns = True
        if self._follows_registers:
            self._code.results.add(self._processor.result(state))
        pointer = _stack_pointer(state)
        is_explained = self._has_uneven_paths or self._is_in_unreached_code or pointer.kind == DYNAMIC
        if pointer.offset >= 0 or is_explained:
            return
        if not self._follows_registers:
            raise _NeedsRegistersError
        if self._processor.return_address_size:  # it returns to an address that it pushed itself
            self._record(address, Transfer.JUMP, None, state, is_indirect=True)
        else:
            self._code.problems.setdefault(UnknownCause.LOST_STACK_POINTER, address)

    # Code that no known path leads to

    def _keep_for_unreached_code(self, state: RegisterState) -> None:
        kept = self._state_for_unreached_code
        if kept is None or _stack_pointer(state).offset < _stack_pointer(kept).offset:
            kept = self._state_for_unreached_code = state.copy()
            kept.registers = {
                name: value
                for name, value in state.registers.items()
                if isinstance(value, StackAddress) or value == RETURN_ADDRESS
            } | self._processor.constant_registers
            kept.slots = {place: value for place, value in state.slots.items() if value == RETURN_ADDRESS}

    def _walk_unreached_code(self, listing: Listing) -> None:
        """Walk an exception's landing pads, and the cases of a `switch` whose table was not found.

        They run with the function's frame in place. An indirect jump is a call unless such code explains it.
        """
        kept, has_unreached_code = self._state_for_unreached_code, False
        is_whole_function = listing.piece.start == self._start and not listing.piece.owner.is_label
        if kept and is_whole_function and (self._open_jumps or self._processor.marks_data(listing)):
            self._is_in_unreached_code = True
            is_covered = bytearray(len(listing.instructions))
            index = 0
            while True:
                for first, last in self._covered:
                    is_covered[first:last] = b"\1" * (last - first)
                self._covered.clear()
                index = is_covered.find(0, index)
                if index < 0:
                    break
                address, size = listing.instructions[index][:2]
                is_code = size and not self._processor.is_padding(listing, index)
                if is_code and address not in self._states and address not in self._program.functions:
                    has_unreached_code = True
                    state = kept.copy()
                    state.registers[SP] = self._stated_stack_pointer(address) or kept.registers[SP]
                    self._reach(address, state, source=address - 1)
                    self._walk_pending()
                index += 1
        for address, target, state in self._open_jumps:
            is_into_own_code = (
                isinstance(target, Sum) and listing.piece.start <= target.offset < listing.piece.end
            )
            holds_frame = _stack_pointer(state).offset < 0
            if not is_into_own_code and not (has_unreached_code and holds_frame):
                self._record(address, Transfer.JUMP, target, state, is_indirect=True)
                self._returns = True


def _stack_pointer(state: RegisterState) -> StackAddress:
    pointer = state.registers[SP]
    assert isinstance(pointer, StackAddress)
    return pointer
