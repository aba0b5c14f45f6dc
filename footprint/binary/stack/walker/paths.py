"""The `PathWalker` class: every path through one function, with what its registers hold.

Conditions are never evaluated: every branch is taken both ways. A jump to another function is a call. A jump to
anywhere else is followed, which takes in cold parts, the helpers that save and restore registers, and assembly that
shares its tail.
"""

from footprint.binary.stack.effects import (
    BRANCH,
    CALL,
    INDIRECT_CALL,
    INDIRECT_JUMP,
    INVALID,
    JUMP,
    NEXT,
    RETURN_FLOW,
    TRAP_FLOW,
    InstructionStep,
)
from footprint.binary.stack.function import FunctionCode, Transfer
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import Program, is_cold_part
from footprint.binary.stack.result import UnknownCause
from footprint.binary.stack.state import SP, TARGET, RegisterState
from footprint.binary.stack.values import (
    DYNAMIC,
    RETURN_ADDRESS,
    StackAddress,
    Value,
    alternatives,
    is_unknown,
)
from footprint.binary.stack.walker.exits import Exits
from footprint.binary.stack.walker.indirect_jumps import IndirectJumps, Jump
from footprint.binary.stack.walker.labels import Labels
from footprint.binary.stack.walker.stack_pointer import StackPointerTracker
from footprint.binary.stack.walker.unreached import UnreachedCode

_MOST_ASSUMED_CONDITIONS = 2  # a long run of conditional instructions would double the paths again and again
_SMALLEST_ROM_ADDRESS = 0x100
_LONGEST_SUBROUTINE = 256  # instructions
_LONGEST_EPILOGUE = 6


def _is_epilogue(listing: Listing, address: int) -> bool:
    """Return whether the code at an address leads straight to a return."""
    first = listing.index_of[address]
    for index in range(first, first + _LONGEST_EPILOGUE):
        if not listing.instructions[index][1]:
            break
        step = listing.step(index)
        if step.flow is not NEXT:
            return step.flow is RETURN_FLOW and not step.condition
    return False


class PathWalker:
    """The walk of the function that starts at an address of a listing."""

    def __init__(self, program: Program, listing: Listing, start: int) -> None:
        self._program = program
        self._processor = program.processor
        self._own = listing
        self._code = FunctionCode(start, has_registers=True)
        self._tracker = StackPointerTracker(program, listing.piece, self._code)
        self._labels = Labels(self._tracker)
        self._exits = Exits(program, self._code, self._tracker)
        self._unreached = UnreachedCode(program, listing)
        self._is_in_unreached_code = False
        self._indirect = IndirectJumps(program, self._tracker)

    def run(self) -> FunctionCode:
        """Return the function's frame and calls."""
        code = self._code
        state = RegisterState(self._program, code.stores)
        self._processor.enter(state)
        self._walk_from(code.address, state)
        self._walk_unreached_code()
        for jump in self._indirect.tail_calls(has_unreached_code=self._is_in_unreached_code):
            self._exits.jump(jump.address, jump.target, jump.state, is_indirect=True)
        self._exits.drop_reads_outside_tables()
        self._tracker.finish(returns=self._exits.returns, has_guessed=self._is_in_unreached_code)
        below = self._processor.bytes_below_stack_pointer(self._own, code)
        code.below_frame = max(self._tracker.peak - code.frame, below)
        return code

    # Paths

    def _walk_from(self, start: int, state: RegisterState) -> None:
        self._labels.reach(start, state, source=start - 1)
        while True:
            address = self._labels.take_next(is_balanced=self._is_balanced())
            if address is not None:
                self._walk_from_label(address)
            elif jump := self._indirect.take_jump_to_constant():
                assert isinstance(jump.target, int)
                self._jump_to_constant(jump.listing, jump.address, jump.target, jump.state, is_return=False)
            else:
                return

    def _walk_from_label(self, address: int) -> None:
        if listing := self._listing_with(address):
            self._walk(listing, listing.index_of[address], self._labels.states[address].copy(), assumed={})
        elif self._program.code_piece_at(address):
            self._not_understood(address)

    def _is_balanced(self) -> bool:
        is_irregular = self._tracker.is_computed or self._tracker.is_uneven or self._code.pops_callers_frame
        return self._exits.returns and not is_irregular

    def _listing_with(self, address: int) -> Listing | None:
        if self._own.has_instruction_at(address):
            return self._own
        listing = self._program.listing_at(address)
        return listing if listing and listing.has_instruction_at(address) else None

    def _not_understood(self, address: int) -> None:
        if not self._is_in_unreached_code or self._processor.marks_data(self._own):
            self._code.problems.setdefault(UnknownCause.NOT_UNDERSTOOD, address)

    def _walk(self, listing: Listing, index: int, state: RegisterState, assumed: dict[str, bool]) -> None:
        """Walk up to the next label, or until the path ends. `assumed` has the conditions that are known to hold."""
        # This loop runs for every instruction, hence the local names.
        instructions, steps, first = listing.instructions, listing.steps, index
        labels, states = listing.labels, self._labels.states
        while True:
            instruction = instructions[index]
            address = instruction[0]
            if not instruction[1]:
                self._leave_code(listing, address, state, Transfer.JUMP)
                break
            step = steps[index] or listing.step(index)
            is_label = (address in labels or address in states) and index != first
            if (is_label and not assumed) or (assumed and not step.condition):  # where paths meet
                self._labels.reach(address, state, source=address - 1)
                break
            index += 1
            if step.condition and not self._is_executed(listing, index - 1, state, assumed):
                continue
            if step.flow is NEXT and step.stack_change == 0:
                pointer = state.registers[SP]
                for effect in step.effects:
                    effect(state)
                if (
                    state.registers[SP] is not pointer
                ):  # an unpredictable form, such as STREX with SP for its status
                    self._not_understood(address)
                    break
            elif not self._execute(listing, index - 1, step, state):
                break
        self._unreached.cover(listing, first, index)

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
        if step.stack_change == 0 or step.flow is not NEXT or len(assumed) > _MOST_ASSUMED_CONDITIONS:
            self._reach_next(listing, index, state)
            return True
        opposite = self._processor.opposite_condition(step.condition)
        self._walk(listing, index + 1, state.copy(), assumed | {step.condition: False, opposite: True})
        assumed.update({step.condition: True, opposite: False})
        return True

    def _reach_next(self, listing: Listing, index: int, state: RegisterState) -> None:
        following, size = listing.instructions[index + 1][:2]
        if size:
            self._labels.reach(following, state, source=following - 1)
        else:
            self._leave_code(listing, following, state, Transfer.JUMP)

    def _apply(self, listing: Listing, index: int, step: InstructionStep, state: RegisterState) -> None:
        before = state.stack_pointer
        for effect in step.effects:
            effect(state)
        if step.stack_change is None and step.flow is NEXT:
            self._tracker.is_computed = True
        if state.registers[SP] is not before:
            address = listing.instructions[index][0]
            self._tracker.note_change(address, listing.instructions[index + 1][0], state, before)

    def _execute(self, listing: Listing, index: int, step: InstructionStep, state: RegisterState) -> bool:
        """Apply an instruction that changes the stack pointer or the flow. Return whether the next one runs."""
        if step.effects:
            self._apply(listing, index, step, state)
        flow, address = step.flow, listing.instructions[index][0]
        if flow is NEXT:
            return True
        if flow is BRANCH or flow is JUMP:
            assert step.target is not None
            if step.is_subroutine:
                return self._run_subroutine(listing, index, step.target, state)
            self._jump(listing, address, step.target, state)
            return flow is BRANCH
        if flow is CALL or flow is INDIRECT_CALL:
            return self._call(listing, index, step, state)
        if flow is INVALID:
            self._not_understood(address)
        elif flow is not TRAP_FLOW:
            if step.window:
                state.registers[SP] = StackAddress(0)
            if step.target is not None:
                self._exits.call(address, step.target, state)
            for target in self._take_targets(state):
                self._jump_through(listing, index, target, state)
        return False

    # Calls and jumps

    def _take_targets(self, state: RegisterState) -> list[Value]:
        """Return where an indirect call or jump may go.

        Conditions are not evaluated, so its register may also seem to hold a small number from another path.
        """
        options = list(alternatives(state.registers.pop(TARGET, None)))
        plausible = [
            option
            for option in options
            if not isinstance(option, int)
            or option >= _SMALLEST_ROM_ADDRESS
            or self._program.code_piece_at(self._processor.label_at(option))
        ]
        return plausible or options

    def _call(self, listing: Listing, index: int, step: InstructionStep, state: RegisterState) -> bool:
        """Record a call, and return whether to go straight on with the next instruction."""
        program, address = self._program, listing.instructions[index][0]
        callees: list[int | None] = [step.target]
        if step.flow is INDIRECT_CALL:
            callees = []
            for pointer in self._take_targets(state):
                self._exits.call(address, pointer, state, is_indirect=True, window=step.window)
                callees.append(self._processor.function_at(pointer) if isinstance(pointer, int) else None)
        elif step.target is not None:
            self._exits.call(address, step.target, state, window=step.window)
        state.return_from_call(self._processor.scratch_registers(step.window))
        if step.flow is CALL and step.target in program.functions:
            state.name_result(step.target)

        returns = any(callee is None or program.may_return(callee) for callee in callees)
        following, size = listing.instructions[listing.skip_padding(index + 1)][:2]
        if (
            program.has_landing_pads
            or not size
            or (not returns and program.is_named_as_never_returning(callees))
        ):
            self._unreached.may_be_reached_from(state)
        if not returns:
            return False
        if size and following in listing.labels:
            self._labels.reach_after_call(following, state)
            return False
        if not size and following >= listing.piece.end:
            self._leave_code(listing, following, state, Transfer.AFTER_LAST_CALL)
        return bool(size)

    def _run_subroutine(self, listing: Listing, index: int, target: int, state: RegisterState) -> bool:
        """Follow a jump that has set a return address. Return whether it came straight back to the next instruction.

        A helper elsewhere is run on the spot, so that the return addresses of its callers are never merged.
        """
        address, following = listing.instructions[index][0], listing.instructions[index + 1][0]
        for _ in range(_LONGEST_SUBROUTINE):
            helper = self._listing_with(target)
            if helper is None or helper is listing:
                break
            position = helper.index_of[target]
            step = helper.step(position)
            if step.condition or step.flow not in (NEXT, JUMP, INDIRECT_JUMP, RETURN_FLOW):
                break
            self._apply(helper, position, step, state)
            if step.flow is NEXT or step.flow is JUMP:
                target = helper.instructions[position + 1][0] if step.target is None else step.target
                continue
            pointer = state.registers.pop(TARGET, None)
            if pointer == following:
                self._tracker.count(address, state.stack_pointer)
                return True
            self._unreached.may_be_reached_from(state)
            for option in alternatives(pointer):
                self._jump_through(helper, position, option, state)
            return False
        self._unreached.may_be_reached_from(state)
        if listing.has_instruction_at(target):
            self._labels.reach(target, state, source=target - 1)  # it closes no loop, wherever it lies
        else:
            self._jump(listing, address, target, state)
        return False

    def _jump(self, listing: Listing, source: int, target: int, state: RegisterState) -> None:
        program = self._program
        if target in program.function_starts and target != self._code.address:
            self._jump_to_function(listing, source, target, state, is_indirect=False)
        elif listing.has_instruction_at(target):
            closes_no_loop = target <= source and _is_epilogue(listing, target)
            self._labels.reach(target, state, target - 1 if closes_no_loop else source)
        elif program.code_piece_at(target):
            self._tracker.count(target, state.stack_pointer)  # what a helper leaves is part of the frame
            self._labels.reach(target, state, source)
        elif not listing.piece.start <= target <= listing.piece.end:
            self._jump_to_function(listing, source, target, state, is_indirect=False)
        # Otherwise it is a branch that is never taken, which may lead to the function's end or to its literals.

    def _jump_to_function(
        self, listing: Listing, source: int, target: Value, state: RegisterState, *, is_indirect: bool
    ) -> None:
        """Record a tail call; or a call, if the code has set the return address itself, as on Armv4T."""
        label = self._constant_return_address(state)
        if label is None:
            self._exits.jump(source, target, state, is_indirect=is_indirect)
            return
        self._exits.call(source, target, state, is_indirect=is_indirect)
        state = state.copy()
        state.return_from_call(self._processor.scratch_registers(0))
        self._jump(listing, source, label, state)

    def _constant_return_address(self, state: RegisterState) -> int | None:
        link = state.registers.get(self._processor.link_register)
        if not link or not isinstance(link, int):
            return None
        label = self._processor.label_at(link)
        return label if self._program.code_piece_at(label) else None

    def _leave_code(self, listing: Listing, address: int, state: RegisterState, transfer: Transfer) -> None:
        """Go on where a stretch of code ends without a jump."""
        program, piece = self._program, listing.piece
        if address < piece.end:
            if (
                program.code_piece_at(address) and not self._is_in_unreached_code
            ):  # for another listing to read
                self._labels.reach(address, state, source=address - 1)
            # Data at the very end is a literal pool, after code that the compiler knew to be unreachable.
            elif address < listing.instructions[-1][0] and not self._is_in_unreached_code:
                self._not_understood(address)
            return
        following = program.after_padding(address)
        next_piece = program.code_piece_at(following)
        if self._is_in_unreached_code or next_piece is None:
            return
        if following in program.function_starts:
            if (
                piece.symbol and not piece.symbol.size
            ):  # only assembly leaves that out, and it may mean to run on
                transfer = Transfer.JUMP
            elif state.stack_pointer.offset < 0 and self._tracker.stated_at(address - 1):
                transfer = Transfer.AFTER_LAST_CALL  # or after whatever else the compiler knew to be the end
            self._exits.jump(address - 1, following, state, transfer=transfer)
        elif transfer is Transfer.JUMP or not is_cold_part(next_piece):
            self._labels.reach(following, state, source=address - 1)

    def _jump_through(self, listing: Listing, index: int, target: Value, state: RegisterState) -> None:
        """Follow a return or an indirect jump to one of the values that its register may have."""
        address, step = listing.instructions[index][0], listing.step(index)
        is_return = step.flow is RETURN_FLOW
        if isinstance(target, int):
            if is_return or self._own.has_instruction_at(self._processor.label_at(target)):
                self._jump_to_constant(listing, address, target, state, is_return=is_return)
            else:
                self._indirect.to_constants.append(Jump(listing, address, target, state.copy()))
        elif target == RETURN_ADDRESS:
            self._return(listing, address, state)
        elif is_return:
            pops_own_pointer = step.stack_change and not is_unknown(target) and not self._tracker.is_uneven
            if pops_own_pointer:
                self._jump_to_function(listing, address, target, state, is_indirect=True)
            else:
                self._return(listing, address, state)
        else:
            self._jump_to_unknown(Jump(listing, address, target, state.copy()))

    def _jump_to_unknown(self, jump: Jump) -> None:
        self._unreached.may_be_reached_from(jump.state)
        if cases := self._indirect.cases(jump):
            for case in cases:
                self._labels.reach(case, jump.state, source=jump.address)
        elif self._constant_return_address(jump.state) is None:
            self._indirect.unresolved.append(jump)
        else:
            self._jump_to_function(*jump, is_indirect=True)

    def _jump_to_constant(
        self, listing: Listing, address: int, pointer: int, state: RegisterState, *, is_return: bool
    ) -> None:
        program, label = self._program, self._processor.label_at(pointer)
        if label == self._code.address or (
            label not in program.function_starts and program.code_piece_at(label)
        ):
            self._jump(listing, address, label, state)
        elif not is_return:
            self._jump_to_function(listing, address, pointer, state, is_indirect=True)
        elif label in program.function_starts:
            self._exits.jump(address, pointer, state, is_indirect=True)
        else:  # such as Cortex-M's EXC_RETURN
            self._exits.return_to_caller(state)

    def _return(self, listing: Listing, address: int, state: RegisterState) -> None:
        pointer, pushed = state.stack_pointer, self._processor.return_address_size
        is_explained = self._tracker.is_uneven or self._is_in_unreached_code or pointer.kind == DYNAMIC
        if pointer.offset >= 0 or is_explained:
            self._exits.return_to_caller(state)
        elif pushed:  # it returns to an address that it has pushed itself
            target = state.load(pointer, pushed)
            state.registers[SP] = StackAddress(pointer.offset + pushed, pointer.kind)
            for option in alternatives(target):
                if isinstance(option, int):
                    self._jump_to_constant(listing, address, option, state, is_return=False)
                else:
                    self._exits.jump(address, option, state, is_indirect=True)
        else:
            self._code.problems.setdefault(UnknownCause.LOST_STACK_POINTER, address)

    # After the known paths

    def _walk_unreached_code(self) -> None:
        piece = self._own.piece
        is_whole_function = piece.start == self._code.address and not piece.owner.is_label
        is_surely_code = bool(self._indirect.unresolved) or self._processor.marks_data(self._own)
        if self._unreached.state is None or not is_whole_function or not is_surely_code:
            return
        for address in self._unreached.starts():
            if address in self._labels.states:
                continue
            if not self._is_in_unreached_code:
                self._is_in_unreached_code = True
                self._labels.settle_stack_pointers()
            state = self._unreached.state.copy()
            state.registers[SP] = self._tracker.stated_at(address) or state.stack_pointer
            self._walk_from(address, state)
