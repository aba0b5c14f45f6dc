"""An entry point, and what the processor or a kernel puts on the stack besides its frames."""

from collections import Counter
from dataclasses import dataclass, field

from footprint.binary.stack.result import EntryKind, PathStep

ALIGNMENT_LABEL = "[alignment]"
EXCEPTION_FRAME_LABEL = "[exception frame]"
SAVED_CONTEXT_LABEL = "[saved context]"


@dataclass(frozen=True)
class EntryPoint:
    """A function that something other than a call starts."""

    name: str
    kind: EntryKind
    address: int
    available: int | None  # the size of its stack
    below: tuple[PathStep, ...] = ()  # what is on the stack when it starts, such as an exception frame
    above: tuple[PathStep, ...] = ()  # what can come on top of its deepest frame, such as a saved context
    vectors: int = 1  # how many interrupts it serves, and so how often it can interrupt itself


@dataclass(frozen=True)
class EntryPoints:
    """All entry points of a program."""

    entries: tuple[EntryPoint, ...]
    interrupt_alignment: int = 1  # the processor rounds the stack pointer down to this for an interrupt
    misalignment: int = 0  # how far the top of the main stack is below such an address
    notes: tuple[str, ...] = ()


@dataclass
class Hardware:
    """Where a processor starts a program and its interrupts, and what it pushes for them."""

    resets: dict[int, int | None]  # each with the stack pointer that it starts with, if that is known
    handlers: Counter[int] = field(default_factory=Counter)  # each with the number of its vectors
    exception_frame: int = 0
    alignment: int = 1
    notes: list[str] = field(default_factory=list)
