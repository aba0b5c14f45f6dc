"""Arithmetic on ranges of addresses."""

from collections.abc import Iterable


def merge(ranges: Iterable[range]) -> list[range]:
    """Return the same addresses as ranges that are in order, not empty, and neither overlap nor touch."""
    merged: list[range] = []
    for part in sorted((part for part in ranges if part.start < part.stop), key=lambda part: part.start):
        if merged and part.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, part.stop))
        else:
            merged.append(part)
    return merged


def covered(ranges: Iterable[range]) -> int:
    """Return how many addresses lie in at least one of the ranges."""
    return sum(part.stop - part.start for part in merge(ranges))


def common(first: range, second: range) -> range:
    """Return the addresses that two ranges share."""
    start = max(first.start, second.start)
    return range(start, max(min(first.stop, second.stop), start))


def without(ranges: Iterable[range], hole: range) -> list[range]:
    """Return the addresses of the ranges that are not in `hole`."""
    remains = []
    for part in ranges:
        remains.append(range(part.start, min(part.stop, hole.start)))
        remains.append(range(max(part.start, hole.stop), part.stop))
    return merge(remains)
