"""Following the addresses of the variables along every path of a function, and into the functions that it calls."""

from collections.abc import Iterator, Mapping
from heapq import heappop, heappush
from typing import TypeAlias

from footprint.advice.evidence.writes.ledger import Ledger, indexed
from footprint.advice.evidence.writes.machines import MACHINES, change_in_frame, operands_in
from footprint.advice.evidence.writes.readers import WRITTEN_ARGUMENTS
from footprint.advice.evidence.writes.state import PointerState
from footprint.binary.references.machines.operation import Flow
from footprint.binary.stack.effects import InstructionStep
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import Program
from footprint.binary.stack.state import TARGET
from footprint.binary.stack.switch_tables import switch_cases
from footprint.binary.stack.values import RETURN_ADDRESS, Loaded, StackAddress, Value

# The registers and the words on the stack in which a function is given addresses.
Inputs: TypeAlias = Mapping[str | StackAddress, Value]

_DEEPEST_CALL = 6
_ENDS_OF_PATHS = (Flow.JUMP, Flow.INDIRECT_JUMP, Flow.RETURN, Flow.TRAP, Flow.CALL)


class TooMuchWorkError(Exception):
    """The proof would take longer than advice may."""


class Walks:
    """The walks of one program. `returned` has the addresses that a function makes and leaves as its result."""

    def __init__(self, program: Program, ledger: Ledger, most_instructions: int) -> None:
        self.program = program
        self.ledger = ledger
        self.machine = MACHINES[program.elf.machine]
        self.instructions_left = most_instructions
        self.returned: dict[int, dict[str, Value]] = {}
        self._outputs: dict[tuple[int, frozenset[object]], dict[str, Value]] = {}

    def of(self, function: int, inputs: Inputs, depth: int = 0) -> dict[str, Value]:
        """Return the addresses that are in the scratch registers after a function, which may be those it was given."""
        key = function, frozenset(inputs.items())
        if key not in self._outputs or not inputs:
            self._outputs[key] = _Walk(self, function, inputs, depth).run()
        return self._outputs[key]

    def written_arguments(self, function: int) -> tuple[int, ...] | None:
        """Return which arguments a function of the C library writes through, or None for any other function."""
        names = (name.removeprefix("__wrap_") for name in self.program.names_at.get(function, ()))
        return next((WRITTEN_ARGUMENTS[name] for name in names if name in WRITTEN_ARGUMENTS), None)


class _Walk:
    """Without inputs it looks at all of a function. With them, it only goes where they still are."""

    def __init__(self, walks: Walks, function: int, inputs: Inputs, depth: int) -> None:
        self._walks, self._function, self._inputs, self._depth = walks, function, inputs, depth
        self._program, self._ledger = walks.program, walks.ledger
        self._processor = walks.program.processor
        self._own = self._program.listing_at(function)
        self._states: dict[int, PointerState] = {}
        self._pending: list[int] = []
        self._seen: set[int] = set()
        self._at_calls: PointerState | None = None  # what an exception's landing pad may find
        self._results: dict[str, Value] = {}
        # GCC keeps a value in a scratch register across a call to a function that it knows to leave it alone.
        self._kept = {name: value for name, value in inputs.items() if isinstance(name, str)}

    def run(self) -> dict[str, Value]:
        state = self._first_state()
        for place, value in self._inputs.items():
            if isinstance(place, str):
                state.registers[place] = value
            else:
                state.slots[place] = value
        self._reach(self._function, state)
        self._walk_pending()
        if self._program.has_landing_pads or not self._inputs:
            for address in self._starts_of_paths():
                if address not in self._seen:
                    self._reach(address, self._at_calls or self._first_state())
                    self._walk_pending()
        return self._kept | self._results

    def _first_state(self) -> PointerState:
        state = PointerState(self._program, self._ledger)
        state.registers.update(self._processor.constant_registers)
        if self._processor.link_register:
            state.registers[self._processor.link_register] = RETURN_ADDRESS
        return state

    def _starts_of_paths(self) -> Iterator[int]:
        """Yield each instruction into which the one before may not run."""
        listing = self._own
        for index in listing.landmarks if listing else ():
            assert listing is not None
            if index + 1 < len(listing.instructions):
                is_end = not listing.instructions[index][1] or listing.step(index).flow in _ENDS_OF_PATHS
                address, size = listing.instructions[listing.skip_padding(index + 1)][:2]
                if is_end and size:
                    yield address

    # Paths

    def _reach(self, address: int, state: PointerState) -> None:
        if self._inputs and not self._held(state):
            self._kept.clear()
        elif address not in self._states:
            self._states[address] = state.copy()
            heappush(self._pending, address)
        elif self._states[address].absorb(state) and address not in self._pending:
            heappush(self._pending, address)

    def _held(self, state: PointerState) -> list[Value]:
        constants = self._processor.constant_registers
        values = [value for name, value in state.registers.items() if name not in constants]
        return [value for value in (*values, *state.slots.values()) if value and self._ledger.pointers(value)]

    def _give_up(self, state: PointerState) -> None:
        for value in self._held(state):
            self._ledger.escape(self._ledger.pointers(value))

    def _walk_pending(self) -> None:
        while self._pending and self._ledger.unwritten:
            address = heappop(self._pending)
            state = self._states[address].copy()
            is_own = self._own and self._own.has_instruction_at(address)
            listing = self._own if is_own else self._program.listing_at(address)
            if listing and listing.has_instruction_at(address):
                self._walk(listing, listing.index_of[address], state)
            else:
                self._give_up(state)

    def _walk(self, listing: Listing, index: int, state: PointerState) -> None:
        """Walk up to the next label, or until the path ends."""
        while True:
            self._walks.instructions_left -= 1
            if self._walks.instructions_left < 0:
                raise TooMuchWorkError
            address, size, mnemonic, operands = listing.instructions[index]
            step, following = listing.step(index), address + size
            self._seen.add(address)
            if step.condition:
                self._reach(following, state)
            self._apply(step, f"{mnemonic} {operands}", state)
            if step.flow is not Flow.NEXT and not self._transfer(listing, step, state):
                return
            index += 1
            if not listing.instructions[index][1]:  # assembly may run on, but a compiler's code ends here
                if self._program.code_piece_at(following) and step.flow is Flow.NEXT:
                    self._jump(following, state)
                return
            if following in listing.labels or following in self._states:
                self._reach(following, state)
                return

    def _apply(self, step: InstructionStep, text: str, state: PointerState) -> None:
        machine, ledger = self._walks.machine, self._ledger
        if leak := machine.leaks.match(text):
            for name in operands_in(leak["operands"]):
                ledger.escape(ledger.pointers(state.read(name)))
                state.expose(state.read(name))
        if machine.reads_frame.match(text):
            ledger.escape(state.pointers_in_frame())
        mixes, derives = machine.mixes.match(text), machine.derives.match(text)
        operands = list(operands_in(text.partition(" ")[2])) if mixes or derives else []
        sources = operands if mixes else operands[1:]
        mixed = [pointer for source in sources for pointer in ledger.pointers(state.read(source))]
        for effect in change_in_frame(text) or step.effects:
            state.apply(effect)
        if mixed:
            state.registers[str(operands[0])] = ledger.either(map(indexed, mixed))

    def _transfer(self, listing: Listing, step: InstructionStep, state: PointerState) -> bool:
        """Follow a change of the flow. Return whether the next instruction may run."""
        flow, target = step.flow, state.registers.pop(TARGET, None)
        if flow is Flow.BRANCH or flow is Flow.JUMP:
            assert step.target is not None
            self._jump(step.target, state.copy())
            return flow is Flow.BRANCH
        if flow is Flow.CALL or flow is Flow.INDIRECT_CALL:
            self._call(target if step.target is None else step.target, state, is_tail_call=False)
            self._note_call(state)
            return step.target is None or self._program.may_return(step.target)
        if flow is Flow.INVALID:
            self._give_up(state)
        elif flow is not Flow.TRAP:
            self._jump_through(listing, target, state, is_return=flow is Flow.RETURN)
        return False

    def _jump(self, target: int, state: PointerState) -> None:
        if target != self._function and (self._program.starts_function(target) or self._is_stub(target)):
            self._call(target, state, is_tail_call=True)
            self._return(state)
        else:
            self._reach(target, state)

    def _is_stub(self, address: int) -> bool:
        piece = self._program.piece_at(address)
        return piece is None or ".plt" in piece.section.name

    def _jump_through(self, listing: Listing, target: Value, state: PointerState, *, is_return: bool) -> None:
        if isinstance(target, int) and self._program.code_piece_at(self._processor.label_at(target)):
            self._jump(self._processor.label_at(target), state)
        elif is_return or target == RETURN_ADDRESS:
            self._return(state)
        elif cases := switch_cases(self._program, listing, target):
            for case in sorted(cases):
                self._reach(case, state)
        else:  # a `switch` whose table was not found, a tail call or a return
            for address in self._starts_of_paths():
                self._reach(address, state)
            self._call(target, state, is_tail_call=True)
            self._return(state)

    def _return(self, state: PointerState) -> None:
        ledger = self._ledger
        self._kept = {name: value for name, value in self._kept.items() if state.read(name) == value}
        for name in self._walks.machine.results:
            if pointers := ledger.pointers(state.read(name)):
                self._results[name] = ledger.either([*ledger.pointers(self._results.get(name)), *pointers])

    # Calls

    def _note_call(self, state: PointerState) -> None:
        if self._program.has_landing_pads:
            if self._at_calls is None:
                self._at_calls = state.copy()
            self._at_calls.absorb(state)

    def _call(self, target: Value, state: PointerState, *, is_tail_call: bool) -> None:
        processor, walks = self._processor, self._walks
        for name in processor.argument_registers:
            state.expose(state.read(name))
        inputs = self._passed(state, is_tail_call=is_tail_call)
        callee = processor.label_at(target) if isinstance(target, int) else None
        written = self._written_arguments(target)
        outputs: dict[str, Value] = {}
        if written is not None:
            for number, name in enumerate(processor.argument_registers):
                note = self._ledger.escape if number in written else self._ledger.note_read
                note(self._ledger.pointers(inputs.get(name)))
        elif (
            inputs
            and callee is not None
            and callee in self._program.functions
            and self._depth < _DEEPEST_CALL
        ):
            outputs = walks.of(callee, inputs, self._depth + 1)
        else:
            for place, value in inputs.items():
                if not isinstance(place, str) or place in processor.argument_registers:
                    self._ledger.escape(self._ledger.pointers(value))
        for name in processor.caller_saved_registers:
            state.registers.pop(name, None)
        state.registers.update(outputs)
        for name, value in walks.returned.get(-1 if callee is None else callee, {}).items():
            pointers = [*self._ledger.pointers(outputs.get(name)), *self._ledger.pointers(value)]
            state.registers[name] = self._ledger.either(pointers)

    def _passed(self, state: PointerState, *, is_tail_call: bool) -> Inputs:
        """Any word of the frame may be an argument. Only a tail call passes on those of the caller's frame."""
        inputs: dict[str | StackAddress, Value] = {
            name: state.read(name) for name in self._processor.caller_saved_registers
        }
        top = state.stack_pointer.offset - (0 if is_tail_call else self._processor.return_address_size)
        for place, value in state.slots.items():
            if place.offset >= top and (is_tail_call or place.offset < 0 or place not in self._inputs):
                inputs[StackAddress(place.offset - top)] = value
        return {place: value for place, value in inputs.items() if self._ledger.pointers(value)}

    def _written_arguments(self, target: Value) -> tuple[int, ...] | None:
        """A function of a shared library is known by the slot that the call, or its stub in the PLT, jumps through."""
        program = self._program
        if isinstance(target, int) and not self._is_stub(target):
            return self._walks.written_arguments(self._processor.label_at(target))
        listing = program.listing_at(target) if isinstance(target, int) else None
        if isinstance(target, int) and listing and listing.has_instruction_at(target):
            state, index = self._first_state(), listing.index_of[target]
            while True:
                step, index = listing.step(index), index + 1
                for effect in step.effects:
                    effect(state)
                if step.flow is not Flow.NEXT:
                    break
            target = state.read(TARGET)
        if isinstance(target, Loaded) and isinstance(target.address, int):
            return WRITTEN_ARGUMENTS.get(program.loader_slots.imports.get(target.address, ""))
        return None
