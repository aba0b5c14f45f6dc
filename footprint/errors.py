"""Exit statuses, the errors that footprint raises on purpose, and helpers for their messages.

Library code raises a `FootprintError`. `cli.dispatch` prints its message and exits with its status.
"""

from collections.abc import Mapping
from enum import IntEnum


class Status(IntEnum):
    """The exit statuses. They are public; docs/commands.md lists them."""

    OK = 0
    FLAGGED = 1
    BAD_INPUT = 2
    BUILD_FAILED = 3
    INTERNAL = 4
    INTERRUPTED = 130


class FootprintError(Exception):
    """A problem that one or two lines can explain: what is wrong, where, and what to do."""

    status = Status.INTERNAL


class InputError(FootprintError):
    """Bad usage, or a file that cannot be read as what it should be."""

    status = Status.BAD_INPUT


class BuildError(FootprintError):
    """A build failed, and the command has no result without it."""

    status = Status.BUILD_FAILED


def exit_status(error: Exception) -> Status:
    """Return the status to exit with. A crash gets 4, because Python's own 1 would read as growth."""
    return error.status if isinstance(error, FootprintError) else Status.INTERNAL


def error_message(error: Exception) -> str:
    """Return what to tell the user about any exception, without a traceback."""
    if isinstance(error, FootprintError):
        return str(error)
    if isinstance(error, OSError):
        if error.filename:
            return f"{error.filename}: {error.strerror}"
        return error.strerror or str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return (
        f"internal error: {type(error).__name__}: {error}\n"
        "This is a bug in footprint; FOOTPRINT_DEBUG=1 shows where."
    )


def did_you_mean(word: str, known: list[str]) -> str:
    """Return the end of a message about an unknown name: the nearest known name, or else all of them."""
    from difflib import get_close_matches

    by_lower_case = {name.lower(): name for name in known}
    if nearest := get_close_matches(word.lower(), by_lower_case, n=1):
        return f"; did you mean {by_lower_case[nearest[0]]!r}?"
    if known:
        return f"; known: {', '.join(sorted(set(known)))}"
    return ""


def refuse_options(given: Mapping[str, object], purpose: str) -> None:
    """Raise an error for the first of these options that has a value. Ignoring it would suggest that it worked."""
    for name, value in given.items():
        if value:
            raise InputError(f"{name} is for {purpose}; leave it out")
