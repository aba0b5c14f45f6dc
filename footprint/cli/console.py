"""Results to standard output; progress, warnings and errors to standard error."""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from footprint import progress
from footprint.errors import Status
from footprint.files import write_named
from footprint.render import formats, terminal
from footprint.render.document import Block, View
from footprint.render.terminal import printable

if TYPE_CHECKING:
    from footprint.build.diagnosis import Failure


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def show(view: View, format: formats.Format, output: Path | None = None) -> None:
    if output is None:
        # In pieces, because one large write to a pipe can end short without an error.
        text = formats.render(view, format, wants_colour(sys.stdout))
        sys.stdout.writelines(text.splitlines(keepends=True))
    else:
        write_named(output, formats.render(view, format))


def show_blocks(blocks: Sequence[Block]) -> None:
    """For a command that has no --format."""
    sys.stdout.write(terminal.render(blocks, wants_colour(sys.stdout)))


def error(message: str) -> None:
    _say("error: " + message)


def status_of_failures(
    failures: "Sequence[tuple[str, Failure | None]]", format: formats.Format, output: Path | None
) -> Status:
    """Name each failure on standard error, unless the same terminal has just shown it."""
    failed = [(name, failure) for name, failure in failures if failure]
    if output or format is not formats.Format.table or not sys.stdout.isatty():
        for name, failure in failed:
            error(f"{name}: {failure.stage} failed: {failure.message}")
    return Status.BUILD_FAILED if failed else Status.OK


def abandon_output() -> None:
    """Keep Python from failing again, with a traceback, when it flushes a broken standard output at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def start() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    progress.notices.handlers = [_Notices()]
    progress.notices.setLevel(logging.INFO)
    progress.notices.propagate = False
    progress.install(_LazyDisplay())


def _say(message: str) -> None:
    with contextlib.suppress(OSError):
        print("\n".join(map(printable, message.splitlines())), file=sys.stderr, flush=True)


class _Notices(logging.Handler):
    """Says each warning once, however many builds or files give cause for it."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno < logging.WARNING:
            _say(message)
        elif message not in self._said:
            self._said.add(message)
            _say("warning: " + message)


class _LazyDisplay(progress.Display):
    """Spares the commands that show no progress the import of rich."""

    _display: progress.Display | None = None

    def start(self, description: str, total: int | None) -> progress.Task:
        if self._display is None:
            from footprint.cli import bars

            self._display = bars.Bars() if sys.stderr.isatty() else bars.Lines()
        return self._display.start(description, total)
