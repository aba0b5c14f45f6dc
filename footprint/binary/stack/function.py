"""What the code of one function says about its frame and its calls."""

from dataclasses import dataclass, field
from enum import IntEnum, auto

from footprint.binary.stack.result import UnknownCause
from footprint.binary.stack.values import Value


class Transfer(IntEnum):
    """How control gets to another function. It is a number only because those are quick to hash."""

    CALL = auto()
    JUMP = auto()  # a tail call, or assembly that runs on into the next function
    AFTER_LAST_CALL = auto()  # it would run on, if the call or the trap that ends the function came back


@dataclass(slots=True)
class CallSite:
    """One instruction that passes control to another function."""

    address: int
    transfer: Transfer
    depth: int  # the bytes that stay on the stack while the other function runs
    is_indirect: bool
    # Those of every path to it. For a direct call the one target is the function's address, and otherwise each is
    # the value of a pointer.
    targets: set[Value] = field(default_factory=set)
    # Only where the registers were followed: for each path, the target and the arguments.
    arguments: set[tuple[Value, tuple[Value, ...]]] = field(default_factory=set)


@dataclass(slots=True)
class FunctionCode:
    """The result of following every path through a function, including its cold part and the helpers of its frame."""

    address: int
    has_registers: bool  # whether they were followed; most functions need only the stack pointer
    frame: int = 0  # as -fstack-usage counts it
    below_frame: int = 0  # what it uses beyond that when it calls nothing, such as x86-64's red zone
    calls: dict[tuple[int, Transfer], CallSite] = field(default_factory=dict)
    problems: dict[UnknownCause, int] = field(default_factory=dict)  # with the first instruction to blame
    pops_callers_frame: bool = False  # so it is only the second half of a function
    stores: set[tuple[Value, Value]] = field(default_factory=set)  # as in `RegisterState`
    results: set[Value] = field(default_factory=set)  # what it returns, where the registers were followed
