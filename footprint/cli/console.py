"""Where the command line's output goes: results to standard output; progress, warnings and errors to standard error.

`dispatch` calls `start` once, which connects `footprint.progress` to the terminal. Commands then call `show`.
"""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from footprint import progress
from footprint.errors import Status
from footprint.files import write_named
from footprint.progress import logger
from footprint.render import formats, terminal
from footprint.render.document import Block, View
from footprint.render.terminal import printable
from footprint.system import IS_POSIX

if TYPE_CHECKING:
    from footprint.advice.verification import BuildFault
    from footprint.builder.diagnosis import Failure


def start() -> None:
    """Send the library's warnings and progress to standard error."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write to a pipe or a file in its local code page, which lacks bars and arrows.
            stream.reconfigure(encoding=None if IS_POSIX else "utf-8", errors="replace")
    logger.handlers = [_MessagePrinter()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    progress.install(_LazyDisplay())


def show(view: View, format: formats.Format, output: Path | None = None) -> None:
    """Print a result, or write it to the file `output`."""
    if output is None:
        # In pieces, because one large write to a pipe can end short without an error.
        text = formats.render(view, format, _wants_colour(sys.stdout))
        sys.stdout.writelines(text.splitlines(keepends=True))
    else:
        write_named(output, formats.render(view, format))


def leave_in_memory(result: object) -> None:
    """Spare the time of freeing a large result piece by piece, just before the process ends.

    Only the garbage collector frees what a cycle holds, and `main` keeps that from running at exit.
    """
    cycle = [result]
    cycle.append(cycle)


def show_blocks(blocks: Sequence[Block]) -> None:
    """Print the result of a command that has no --format."""
    sys.stdout.write(terminal.render(blocks, _wants_colour(sys.stdout)))


def error(message: str) -> None:
    """Print an error. It does not end the command."""
    _print_message("error: " + message)


def report_failures(
    failures: "Sequence[tuple[str, Failure | BuildFault | None]]", format: formats.Format, output: Path | None
) -> Status:
    """Name each failed binary on standard error, unless this terminal has just shown it; return the exit status."""
    failed = [(name, failure) for name, failure in failures if failure]
    was_shown = output is None and format is formats.Format.table and sys.stdout.isatty()
    if not was_shown:
        for name, failure in failed:
            error(f"{name}: {failure.stage} failed: {failure.message}")
    return Status.BUILD_FAILED if failed else Status.OK


def abandon_output() -> None:
    """Keep Python from failing again, with a traceback, when it flushes a broken standard output at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class HeldWarnings(logging.Handler):
    """Collects warnings, to be printed later or never."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._messages.append(record.getMessage())

    def print(self) -> None:
        """Print each warning so far, once."""
        for message in dict.fromkeys(self._messages):
            _print_message("warning: " + message)
        self.discard()

    def discard(self) -> None:
        """Forget the warnings so far."""
        self._messages.clear()


@contextlib.contextmanager
def warnings_held_back() -> Iterator[HeldWarnings]:
    """Print no progress, and print warnings only at the end of the block, unless they were discarded.

    cron mails whatever a job prints, so this covers other libraries' warnings too. On a terminal it does nothing.
    """
    held = HeldWarnings()
    if sys.stderr.isatty():
        yield held
        return
    handlers, logger.handlers = logger.handlers, [held]
    logging.root.addHandler(held)
    logging.captureWarnings(True)
    try:
        yield held
    finally:
        logging.captureWarnings(False)
        logging.root.removeHandler(held)
        logger.handlers = handlers
        held.print()


def _wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _print_message(message: str) -> None:
    with contextlib.suppress(OSError):
        print("\n".join(map(printable, message.splitlines())), file=sys.stderr, flush=True)


class _MessagePrinter(logging.Handler):
    """Prints progress lines, and each warning once however many builds or files cause it."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno < logging.WARNING:
            _print_message(message)
        elif message not in self._printed:
            self._printed.add(message)
            _print_message("warning: " + message)


class _LazyDisplay(progress.Display):
    """Chooses bars or lines at the first task, so that a command with no progress never imports rich."""

    _display: progress.Display | None = None

    def start(self, description: str, total: int | None) -> progress.Task:
        if self._display is None:
            from footprint.cli.progress import ProgressBars, ProgressLines

            self._display = ProgressBars() if sys.stderr.isatty() else ProgressLines()
        return self._display.start(description, total)
