"""An entry point, and what the processor puts on the stack besides its frames."""

from dataclasses import dataclass

from footprint.binary.stack.result import EntryKind, PathStep


@dataclass(frozen=True)
class EntryPoint:
    """A function that something other than a call starts."""

    name: str
    kind: EntryKind
    address: int
    available: int | None  # the size of its stack
    below: tuple[PathStep, ...] = ()  # what is on the stack when it starts, such as an exception frame
    above: tuple[
        PathStep, ...
    ] = ()  # what can come on top of its deepest frame, such as a task's saved context


@dataclass(frozen=True)
class EntryPoints:
    """All entry points of a program."""

    entries: tuple[EntryPoint, ...]
    main_stack_size: int | None
    interrupt_alignment: int = 1  # the processor rounds the depth up to a multiple of this for an interrupt
    notes: tuple[str, ...] = ()
