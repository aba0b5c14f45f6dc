"""Keeping Python's garbage collector out of the analysis of a large program."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause it for a block, or as a decorator for a function.

    An analysis makes millions of small objects that all live until it ends. Scanning them again and again frees
    nothing, and takes a fifth of the time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
