"""An entry point, and what the processor or a kernel puts on the stack besides its frames."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from footprint.binary.stack.result import EntryKind, PathStep

ALIGNMENT_LABEL = "[alignment]"
EXCEPTION_FRAME_LABEL = "[exception frame]"
SAVED_CONTEXT_LABEL = "[saved context]"
KERNEL_LABEL = "[kept by the kernel]"


def labelled(label: str, size: int) -> tuple[PathStep, ...]:
    """Return the step for bytes that are no function's, or no step if there are none."""
    return (PathStep(label, None, size),) if size else ()


class Wrapper(NamedTuple):
    """A kernel's function that calls an entry point through a pointer, such as Zephyr's z_thread_entry."""

    step: PathStep
    callees: tuple[int, ...]  # what it calls before and after


@dataclass(frozen=True)
class EntryPoint:
    """A function that something other than a call starts."""

    name: str
    kind: EntryKind
    address: int
    available: int | None  # the size of its stack
    room: int | None = None  # where that is not known, the most that it can be
    below: tuple[PathStep, ...] = ()  # what is on the stack when it starts, such as an exception frame
    above: tuple[PathStep, ...] = ()  # what can come on top of its deepest frame, such as a saved context
    above_without_fpu: tuple[PathStep, ...] | None = None  # if that is less for a task that never uses it
    wrapper: Wrapper | None = None
    vectors: int = 1  # how many interrupts it serves, and so how often it can interrupt itself
    takes_interrupts: bool = False  # whether handlers run on its stack
    unpushed: int = 0  # the bytes of a return address that its frame counts, but that a reset does not push

    @property
    def functions(self) -> tuple[int, ...]:
        """Its own function, and those that its wrapper calls on the same stack."""
        return (self.address, *self.wrapper.callees) if self.wrapper else (self.address,)


@dataclass(frozen=True)
class EntryPoints:
    """All entry points of a program."""

    entries: tuple[EntryPoint, ...]
    outside_callers: frozenset[int]  # the functions that are started, even if --entry leaves them out
    only_started: frozenset[int]  # those of them that no pointer in the program's own code leads to
    # A kernel's functions that leave the stack for good, and those that swap it for another task's and back.
    scheduler_starts: frozenset[int]
    context_switches: frozenset[int]
    returns_by_jump: frozenset[int]  # their jump through a register only ends an exception, or is longjmp's
    without_fpu: frozenset[str]  # as in `Hardware`
    interrupt_alignment: int  # the processor rounds the stack pointer down to this for an interrupt
    misalignment: int  # how far the top of the main stack is below such an address
    notes: tuple[str, ...]


@dataclass
class Hardware:
    """Where a processor starts a program and its interrupts, and what it pushes for them."""

    resets: dict[int, int | None]  # each with the stack pointer that it starts with, if that is known
    handlers: Counter[int] = field(default_factory=Counter)  # each with the number of its vectors
    interruptible: list[int] = field(default_factory=list)  # the handlers that are seen to let others in
    runtime_hooks: list[int] = field(default_factory=list)  # that only a hosted C library calls
    exception_frame: int = 0
    without_fpu: frozenset[str] = frozenset()  # the names of the functions that are known not to use it
    alignment: int = 1
    unpushed: int = 0  # as in `EntryPoint`
    is_cortex_m: bool = False
    has_one_stack: bool = True  # false if a section called .stack may hold several, or none that matters
    notes: list[str] = field(default_factory=list)
