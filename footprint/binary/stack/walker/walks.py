"""The `FunctionWalks` class, which walks each function once and in the cheapest way that will do."""

from collections.abc import Callable

from footprint.binary.elf import EM_ARM
from footprint.binary.stack.function import FunctionCode
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import UnknownCause
from footprint.binary.stack.walker.paths import PathWalker
from footprint.binary.stack.walker.plain import walk_plain_function


class FunctionWalks:
    """The `FunctionCode` of each function of a program, worked out when it is first asked for."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._walked: dict[int, FunctionCode] = {}
        self._walk_thumb: Callable[[int], FunctionCode | None] = lambda address: None
        if program.elf.machine == EM_ARM:
            from footprint.binary.stack.walker.thumb import ThumbWalker  # it loads capstone

            self._walk_thumb = ThumbWalker(program).walk

    def of(self, address: int) -> FunctionCode:
        """Return the frame and the calls of the function that starts at an address."""
        code = self._walked.get(address)
        if code is None:
            code = self._walk_thumb(address) or walk_plain_function(self._program, address)
            code = code or self.with_registers(address)
            self._walked[address] = code
        return code

    def with_registers(self, address: int) -> FunctionCode:
        """Return the same with the arguments of its calls, its stores and its results."""
        code = self._walked.get(address)
        if code is None or not code.has_registers:
            if listing := self._program.listing_at(address):
                code = PathWalker(self._program, listing, address).run()
            else:
                code = FunctionCode(
                    address, has_registers=True, problems={UnknownCause.OUTSIDE_IMAGE: address}
                )
            self._walked[address] = code
        return code
