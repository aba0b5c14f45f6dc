"""The `Exits` class: the calls, tail calls and returns of one function, as the walk meets them."""

from footprint.binary.stack.function import CallSite, FunctionCode, Transfer
from footprint.binary.stack.program import Program
from footprint.binary.stack.state import RegisterState
from footprint.binary.stack.values import Loaded, Value, indexed_address
from footprint.binary.stack.walker.stack_pointer import StackPointerTracker


def _is_table_entry(value: Value) -> bool:
    return isinstance(value, Loaded) and indexed_address(value.address) is not None


class Exits:
    """Fills in the calls and the results of a `FunctionCode`."""

    def __init__(self, program: Program, code: FunctionCode, tracker: StackPointerTracker) -> None:
        self._program = program
        self._processor = program.processor
        self._code = code
        self._tracker = tracker
        self.returns = False  # by a tail call or otherwise

    def call(
        self, address: int, target: Value, state: RegisterState, *, is_indirect: bool = False, window: int = 0
    ) -> None:
        """Record a call. `target` is an address, or a pointer if the call `is_indirect`."""
        self._tracker.note_use()
        depth = self._processor.return_address_size - state.stack_pointer.offset
        site = self._site(address, Transfer.CALL, depth, is_indirect=is_indirect)
        self._add_path(site, target, state, window)

    def jump(
        self,
        address: int,
        target: Value,
        state: RegisterState,
        *,
        is_indirect: bool = False,
        transfer: Transfer = Transfer.JUMP,
    ) -> None:
        """Record a jump to a function, which takes over the return address and counts it in its own frame."""
        self.returns |= transfer is Transfer.JUMP
        site = self._site(address, transfer, -state.stack_pointer.offset, is_indirect=is_indirect)
        self._add_path(site, target, state, 0)

    def return_to_caller(self, state: RegisterState) -> None:
        """Record a return."""
        self.returns = True
        self._code.results.add(self._processor.result(state))

    def drop_reads_outside_tables(self) -> None:
        """Forget what a call through a table seemed to read with an index that a check keeps out, such as -1."""
        for site in self._code.calls.values():
            if site.is_indirect and any(_is_table_entry(target) for target in site.targets):
                numbers = {target for target in site.targets if isinstance(target, int)}
                site.targets -= {number for number in numbers if not self._may_be_code(number)}
                site.arguments = {path for path in site.arguments if path[0] in site.targets}

    def _may_be_code(self, pointer: int) -> bool:
        """It is if it leads to a function, to code with no name, or to a name outside the image."""
        program, address = self._program, self._processor.function_at(pointer)
        piece = None if address is None else program.code_piece_at(address)
        if piece:
            return address in program.functions or piece.owner.is_label
        return address in program.names_at and program.piece_at(pointer) is None

    def _site(self, address: int, transfer: Transfer, depth: int, *, is_indirect: bool) -> CallSite:
        site = self._code.calls.get((address, transfer))
        if site is None:
            site = self._code.calls[address, transfer] = CallSite(address, transfer, 0, is_indirect)
        site.depth = max(site.depth, depth)
        return site

    def _add_path(self, site: CallSite, target: Value, state: RegisterState, window: int) -> None:
        arguments = self._processor.arguments(state, window, is_call=site.transfer is Transfer.CALL)
        site.targets.add(target)
        site.arguments.add((target, arguments))
        for argument in filter(None, arguments):
            state.expose(argument)
