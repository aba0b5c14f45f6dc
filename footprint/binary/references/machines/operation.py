"""A decoded instruction: its length, what it does to the flow of control, and its operands."""

from enum import Enum, auto
from typing import NamedTuple


class Flow(Enum):
    """Where control goes after an instruction."""

    NEXT = auto()
    BRANCH = auto()  # to the target or to the next instruction
    JUMP = auto()
    CALL = auto()
    INDIRECT_JUMP = auto()
    INDIRECT_CALL = auto()
    RETURN = auto()
    TRAP = auto()
    INVALID = auto()  # these bytes are no instruction


# After these, control does not reach the next instruction.
ENDS_OF_BLOCKS = (Flow.JUMP, Flow.INDIRECT_JUMP, Flow.RETURN, Flow.TRAP, Flow.INVALID)


class Operation(NamedTuple):
    """One instruction. Registers are given by number."""

    address: int
    size: int
    mnemonic: str  # empty for an instruction whose only effect of interest is to overwrite `destination`
    flow: Flow = Flow.NEXT
    target: int | None = None  # the byte address of a branch, a jump, a call or a literal
    destination: int | None = None
    sources: tuple[int, ...] = ()
    immediate: int = 0

    @property
    def end(self) -> int:
        """The address of the next instruction."""
        return self.address + self.size
