"""The sentences that say what the entry points leave out."""

from collections.abc import Iterable

from footprint.binary.stack.names import short_name
from footprint.binary.stack.program import Program

_MOST_NAMES = 6

NO_INTERRUPTS = "Interrupts are not counted: no handler was found. Name any in `interrupts`."
NOT_WITH_GIVEN = "Interrupts are not counted with --entry."
OWN_STACKS = "Interrupts are not counted: this processor runs them on stacks of their own."
HOSTED = "The C library's start-up code, signal handlers and other threads are not counted."
LIBRARY = "This is a shared library, so each function that it exports is an entry point."
RAM_VECTORS = (
    "A handler that is installed at run time counts only if it is a constant, or `interrupts` names it."
)
NO_TASKS = "Tasks are not counted: the program has a kernel, but none was found. Name them in `tasks`."


def unknown_handlers(program: Program, installers: Iterable[int]) -> str:
    """Say which functions install a handler that is not known."""
    names = _names(program, installers)
    return f"Not counted unless `interrupts` names them: the handlers that are installed from a variable in {names}."


def nesting(program: Program, handlers: Iterable[int]) -> str:
    """Say which handlers enable interrupts again."""
    return f"Interrupts can nest in {_names(program, handlers)}, but only one is counted. Set `interrupt_levels`."


def unknown_tasks(program: Program, creators: Iterable[int]) -> str:
    """Say which functions create a task that is not known."""
    names = _names(program, creators)
    return f"Not counted unless `tasks` names them: the tasks that are created from a variable in {names}."


def unknown_sizes(program: Program, tasks: Iterable[int]) -> str:
    """Say which tasks have a stack of a size that is not known."""
    return f"The stack size of {_names(program, tasks)} is not known; give it in `tasks`."


def _names(program: Program, functions: Iterable[int]) -> str:
    names = sorted({short_name(program.owner_at(function).name) for function in functions})
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")
