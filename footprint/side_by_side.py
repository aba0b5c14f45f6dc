"""Doing two pieces of work at once, on two cores, with the same outcome as one after the other.

The first is done by a fork of this process, because a new Python would take as long to start as the work takes.
Where forking is not safe or not possible, as on Windows or in a program with threads, they take turns.
"""

import logging
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from footprint.progress import logger

_First = TypeVar("_First")
_Second = TypeVar("_Second")
_Messages = list[tuple[int, str]]  # each with its level


def run_both(first: Callable[[], _First], second: Callable[[], _Second]) -> tuple[_First, _Second]:
    """Return the results of two functions. The first must change nothing, and its result must suit `pickle`.

    Their warnings come in order, and an error of the first is raised in preference to one of the second.
    """
    if sys.platform != "linux" or not _is_worth_forking():
        return first(), second()
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as answer:
        try:
            child = _start_child(first, write_end)
        except OSError:  # no more processes are allowed
            return first(), second()
        finally:
            os.close(write_end)
        error = None
        try:
            with _holding_messages() as second_messages:
                try:
                    second_result = second()
                except Exception as raised:
                    error = raised
            packed = answer.read()
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
        finally:
            has_succeeded = _wait_for(child)

    # If the child failed, doing its work again here raises the error as it should be raised.
    first_result, first_messages = pickle.loads(packed) if has_succeeded else (first(), [])
    for level, message in [*first_messages, *second_messages]:
        logger.log(level, "%s", message)
    if error:
        raise error
    return first_result, second_result


if sys.platform == "linux":

    def _is_worth_forking() -> bool:
        if not (hasattr(os, "fork") and hasattr(os, "sched_getaffinity")):
            return False
        try:
            has_one_thread = len(os.listdir("/proc/self/task")) == 1  # this counts a C library's threads too
        except OSError:
            return False
        can_wait = signal.getsignal(signal.SIGCHLD) == signal.SIG_DFL
        return has_one_thread and can_wait and len(os.sched_getaffinity(0)) > 1

    def _start_child(work: Callable[[], object], write_end: int) -> int:
        """Return the id of a process that writes the work's result and messages, and exits with 0 if it could."""
        if child := os.fork():
            return child
        status = 1
        try:
            with _holding_messages() as messages:
                result = work()
            with open(write_end, "wb") as answer:
                pickle.dump((result, messages), answer)
            status = 0
        finally:
            os._exit(status)  # without the parent's handlers at exit, and without flushing its buffers again


def _wait_for(child: int) -> bool:
    _, status = os.waitpid(child, 0)
    return status == 0


@contextmanager
def _holding_messages() -> Iterator[_Messages]:
    """Collect what is logged inside the block, and show none of it."""
    messages: _Messages = []

    def hold(record: logging.LogRecord) -> bool:
        messages.append((record.levelno, record.getMessage()))
        return False

    logger.addFilter(hold)
    try:
        yield messages
    finally:
        logger.removeFilter(hold)
