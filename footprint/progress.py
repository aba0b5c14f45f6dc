"""Progress reporting for long operations, and the logger for warnings.

Library code calls `task` and `logger`. By default a task shows nothing; the command line installs a `Display`
that draws bars or prints lines (`cli.progress`).
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

# warning() is for what the user should know; info() is for what is going on.
logger = logging.getLogger("footprint")


class Task:
    """One running operation. This base class shows nothing."""

    def advance(self, amount: int = 1) -> None:
        """Count finished items."""

    def detail(self, text: str) -> None:
        """Show what is happening just now, such as the last line of a build's output."""

    def close(self) -> None:
        """Stop showing the task."""


class Display:
    """Where tasks are shown. This base class shows nothing."""

    def start(self, description: str, total: int | None) -> Task:
        """Begin showing a task of `total` items, or of an unknown number."""
        return Task()


_display = Display()


def install(display: Display) -> None:
    """Show all later tasks on this display."""
    global _display
    _display = display


@contextmanager
def task(description: str, total: int | None = None) -> Iterator[Task]:
    """Show a task for as long as the block runs."""
    started = _display.start(description, total)
    try:
        yield started
    finally:
        started.close()
