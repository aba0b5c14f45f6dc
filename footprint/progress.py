"""How long work tells of itself. The command line installs a display; the library shows nothing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

# warning() is for what the user should know; info() for what is going on.
logger = logging.getLogger("footprint")


class Task:
    def advance(self, amount: int = 1) -> None:
        """Count finished items."""

    def detail(self, text: str) -> None:
        """Say what is happening just now."""

    def close(self) -> None:
        pass


class Display:
    def start(self, description: str, total: int | None) -> Task:
        return Task()


_display = Display()


def install(display: Display) -> None:
    global _display
    _display = display


@contextmanager
def task(description: str, total: int | None = None) -> Iterator[Task]:
    started = _display.start(description, total)
    try:
        yield started
    finally:
        started.close()
