"""The user's mistakes, each with its exit status."""

from collections.abc import Mapping
from enum import IntEnum


class Status(IntEnum):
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


def status_of(error: Exception) -> Status:
    """Python's own status for a crash, 1, would read as growth."""
    return error.status if isinstance(error, FootprintError) else Status.INTERNAL


def error_message(error: Exception) -> str:
    if isinstance(error, FootprintError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return (
        f"internal error: {type(error).__name__}: {error}\n"
        "This is a bug in footprint; FOOTPRINT_DEBUG=1 shows where."
    )


def did_you_mean(word: str, known: list[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or all of them."""
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in known}
    if near := get_close_matches(word.lower(), by_lower, n=1):
        return f"; did you mean {by_lower[near[0]]!r}?"
    return f"; known: {', '.join(sorted(set(known)))}" if known else ""


def refuse_options(given: Mapping[str, object], purpose: str) -> None:
    """Raise an error for the first of these options that has a value. Ignoring it would suggest that it worked."""
    for name, value in given.items():
        if value:
            raise InputError(f"{name} is for {purpose}; leave it out")
