"""The entry point. It prepares the process before anything that is slow to import."""

import gc
import os
import signal
import sys
from types import FrameType
from typing import NoReturn

from footprint.errors import Status


def main() -> NoReturn:
    """Run the command in `sys.argv` and exit. SIGTERM and SIGHUP act like Ctrl-C, so that builds are cleaned up."""
    # Symbols and rows are many small objects with no cycles, which the collector would scan again and again.
    gc.set_threshold(1_000_000)
    try:
        for number in signal.Signals:  # Windows has no SIGHUP
            if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _interrupt)
        _replace_closed_streams()
        from footprint.cli.dispatch import run

        status = run(sys.argv[1:])
    except KeyboardInterrupt:  # before `run` can report it, or a second one while it does
        status = Status.INTERRUPTED
    gc.freeze()  # spares the collection at exit
    sys.exit(status)


def _replace_closed_streams() -> None:
    """After `>&-` Python's stream is None, and the next file that is opened would take its descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode))


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    raise KeyboardInterrupt
