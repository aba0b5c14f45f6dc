"""Walking the functions of a test program, without the rest of the analysis."""

from footprint.binary.image import ReadOptions, open_program
from footprint.binary.references.graph import ReferenceGraph
from footprint.binary.stack.function import Transfer
from footprint.binary.stack.program import Program
from footprint.binary.stack.walker import FunctionWalks

UNKNOWN_TARGET = "?"


class Walked:
    """Each function's frame, calls and problems, by name."""

    def __init__(self, elf):
        image = open_program(elf, ReadOptions())
        self.program = Program(image, ReferenceGraph(image, keep_instructions=True))
        self.walks = FunctionWalks(self.program)
        self.addresses = {name: address for address, names in self.program.names_at.items() for name in names}

    def code(self, name):
        return self.walks.of(self.addresses[name])

    def frame(self, name):
        assert not self.problems(name), name
        return self.code(name).frame

    def problems(self, name):
        return {cause.value for cause in self.code(name).problems}

    def calls(self, name):
        """Return the greatest depth at which a function passes control to each other one."""
        depths = {}
        for site in self.code(name).calls.values():
            for target in site.targets if site.transfer is not Transfer.AFTER_LAST_CALL else ():
                callee = UNKNOWN_TARGET
                if isinstance(target, int):
                    address = self.program.processor.function_at(target) if site.is_indirect else target
                    callee = self.program.owner_at(address).name
                depths[callee] = max(site.depth, depths.get(callee, 0))
        return depths
