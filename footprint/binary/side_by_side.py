"""Doing two pieces of work at once, on two cores, with the same outcome as one after the other.

`references.second_core` does the first in a fork of this process. Where that is not safe or not possible, as on
Windows or in a program with threads, the two take turns.
"""

import logging
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from footprint.binary.references import second_core
from footprint.progress import logger

_First = TypeVar("_First")
_Second = TypeVar("_Second")
_Messages = list[tuple[int, str]]  # each with its level


def run_both(first: Callable[[], _First], second: Callable[[], _Second]) -> tuple[_First, _Second]:
    """Return the results of two functions. The first must change nothing, and its result must suit `pickle`.

    Their warnings come in order, and an error of the first is raised in preference to one of the second.
    """
    if not second_core.is_available():
        return first(), second()

    def pack_first() -> bytes:
        with _holding_messages() as messages:
            return pickle.dumps((first(), messages))

    error = None
    with second_core.meanwhile(pack_first) as wait, _holding_messages() as second_messages:
        try:
            second_result = second()
        except Exception as raised:
            error = raised
        packed = wait()

    # If the other process failed, doing its work again here raises the error as it should be raised.
    first_result, first_messages = pickle.loads(packed) if packed else (first(), [])
    for level, message in [*first_messages, *second_messages]:
        logger.log(level, "%s", message)
    if error:
        raise error
    return first_result, second_result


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
