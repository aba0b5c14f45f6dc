"""What the stack analysis finds. All sizes are in bytes."""

from dataclasses import dataclass
from enum import StrEnum


class EntryKind(StrEnum):
    """How an entry point comes to run."""

    RESET = "reset"
    INTERRUPT = "interrupt"
    TASK = "task"
    GIVEN = "given"  # named with --entry


class UnboundedReason(StrEnum):
    """Why a depth has no bound."""

    RECURSION = "recursion"
    DYNAMIC_FRAME = "dynamic_frame"  # alloca, or an array of variable length
    INDIRECT_CALL = "indirect_call"
    UNKNOWN_FRAME = "unknown_frame"  # code outside the image, or an instruction that was not understood


class UnknownCause(StrEnum):
    """An `UnboundedReason` in more detail."""

    RECURSION = "recursion"
    DYNAMIC_FRAME = "dynamic_frame"
    NO_TARGET = "no_target"  # nothing in the image fits an indirect call
    OUTSIDE_POINTER = (
        "outside_pointer"  # the pointer is read from outside the image, such as from a ROM's table
    )
    GUESSED_CYCLE = "guessed_cycle"  # a cycle that exists only if an indirect call goes where it might
    OUTSIDE_IMAGE = "outside_image"
    NOT_UNDERSTOOD = "not_understood"
    LOST_STACK_POINTER = "lost_stack_pointer"  # it is set to an unknown value, or differs after a return

    @property
    def reason(self) -> UnboundedReason:
        """The reason that this is a case of."""
        if self in (UnknownCause.NO_TARGET, UnknownCause.OUTSIDE_POINTER, UnknownCause.GUESSED_CYCLE):
            return UnboundedReason.INDIRECT_CALL
        if self in (UnknownCause.RECURSION, UnknownCause.DYNAMIC_FRAME):
            return UnboundedReason(self.value)
        return UnboundedReason.UNKNOWN_FRAME


class CallRule(StrEnum):
    """How the target of a call was found. They are listed from the surest to the loosest."""

    DIRECT = "direct"
    CONFIGURED = "configured"
    TABLE = "table"  # the entries of a constant table
    ARGUMENT = "argument"  # what the function's callers pass
    LIBRARY = "library"  # what this function of a C library is known to call
    VTABLE = "vtable"  # one slot of the vtables
    TYPE = "type"  # the functions whose address is taken and whose type fits
    ADDRESS_TAKEN = "address_taken"  # all whose address is taken

    @property
    def is_guess(self) -> bool:
        """Whether the rule may give targets that the call can never reach."""
        return self in (CallRule.ARGUMENT, CallRule.VTABLE, CallRule.TYPE, CallRule.ADDRESS_TAKEN)


@dataclass(frozen=True)
class PathStep:
    """A function on a path, or a label such as [exception frame] for bytes that are no function's."""

    name: str
    file: str | None
    frame: int  # what it holds while it calls the next; for the last, its whole frame
    rule: CallRule | None = None  # how it is reached from the step before


@dataclass(frozen=True)
class StackUnknown:
    """Something that leaves a depth without a bound."""

    name: str  # of the function, as a setting would name it
    file: str | None
    cause: UnknownCause
    address: int | None = None  # of the instruction, where one is to blame
    cycle: tuple[str, ...] = ()  # the functions that lead back to this one
    candidates: tuple[str, ...] = ()  # the targets of its indirect calls that do not lead back
    known_frame: int = 0  # the part of its frame that is known


@dataclass(frozen=True)
class StackEntry:
    """The deepest path from one entry point."""

    name: str
    kind: EntryKind
    path: tuple[PathStep, ...]
    available: int | None  # the size of the stack that it runs on
    unknowns: tuple[StackUnknown, ...] = ()

    @property
    def depth(self) -> int:
        """The sum of the path. It is only a lower bound unless `is_bounded`."""
        return sum(step.frame for step in self.path)

    @property
    def is_bounded(self) -> bool:
        """Whether the stack can never be deeper than `depth`."""
        return not self.unknowns

    @property
    def is_over(self) -> bool:
        """Whether it has a bound, and that is more than its stack holds."""
        return self.is_bounded and self.available is not None and self.depth > self.available


@dataclass(frozen=True)
class FunctionFrame:
    """The most that one function holds on the stack, without what it calls."""

    name: str
    file: str | None
    frame: int
    suffix: str = ""  # as in `Owner`
    is_known: bool = True  # false if it is dynamic or not understood, and so may be larger


@dataclass(frozen=True)
class ResolvedCall:
    """The targets of a function's indirect calls under one rule."""

    name: str
    file: str | None
    rule: CallRule
    targets: tuple[str, ...]


@dataclass(frozen=True)
class StackReport:
    """The stack depth of one program."""

    main: StackEntry  # the main stack: its entry point, and the interrupts that can nest on top of it
    entries: tuple[StackEntry, ...]
    functions: tuple[FunctionFrame, ...]  # largest first
    indirect_calls: tuple[ResolvedCall, ...] = ()  # those that an entry can reach
    interrupt_levels: int = 1
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class FileStack:
    """The report on one file."""

    report: StackReport
    target: str | None  # whose table in footprint.toml would hold its settings
