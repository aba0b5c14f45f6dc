"""Doing half of a long piece of work on a second core, where that is safe.

The work needs the program that this process has read, so only a fork can share it: a new process would spend what it
saves on reading the file again. Where there is no safe fork, the caller simply does all of the work itself.
"""

import marshal
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any


def is_available() -> bool:
    """Return whether there is a second core, and this process has no other thread whose locks a fork would copy."""
    if sys.platform != "linux" or signal.getsignal(signal.SIGCHLD) != signal.SIG_DFL:
        return False
    if not hasattr(os, "sched_getaffinity"):
        return False
    try:
        return len(os.sched_getaffinity(0)) > 1 and len(os.listdir("/proc/self/task")) == 1
    except OSError:
        return False


@contextmanager
def meanwhile(work: Callable[[], Any]) -> Iterator[Callable[[], Any]]:
    """Run `work` in a copy of this process during the block, which gets a function that waits for the result.

    The result must be of built-in types. It is None if anything went wrong, and the caller then does the work.
    """
    reading_end, writing_end = os.pipe()
    with os.fdopen(reading_end, "rb") as pipe:
        try:
            child = os.fork()
        except OSError:
            child = None
        if child == 0:
            try:
                pipe.close()
                with os.fdopen(writing_end, "wb") as answer:
                    answer.write(marshal.dumps(work()))
            finally:
                os._exit(0)  # nothing of the parent's may run twice, such as flushing its output

        def result() -> Any:
            with suppress(EOFError, ValueError):
                return marshal.loads(pipe.read())
            return None

        try:
            os.close(writing_end)
            yield result
        finally:
            if child:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
