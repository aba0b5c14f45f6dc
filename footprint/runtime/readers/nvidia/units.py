"""Conversion factors from the units in NVIDIA's tables to microseconds, bytes and bytes per second.

The tools disagree on the size of a KB, so the table readers pass it in as `kilo`.
"""

import re

# nvprof's KB is 1,024 bytes; the Nsight tools write KiB for that.
NVPROF_KILO = 1024
NSIGHT_KILO = 1000

_MICROSECONDS = {"ns": 1e-3, "us": 1.0, "µs": 1.0, "μs": 1.0, "ms": 1e3, "s": 1e6}  # micro sign and Greek mu
_REST_OF_SECONDS = re.compile(r"ec(?:ond)?s?$")  # what follows the s in "msec" or "nseconds"
_SIZE = re.compile(r"(?P<prefix>[kmgt]?)(?P<binary>i?)b(?:yte)?s?")
_PREFIX_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_RATE = re.compile(r"(?P<size>.+?)(?:ps|/s|/second)")


def time_factor(unit: str) -> float | None:
    """Return the microseconds in a unit such as "ms" or "nsecond", or None if it is not a time."""
    return _MICROSECONDS.get(_REST_OF_SECONDS.sub("", unit.lower()))


def size_factor(unit: str, kilo: int) -> float | None:
    """Return the bytes in a unit such as "KB", "MiB" or "Gbyte", or None if it is not a size."""
    size = _SIZE.fullmatch(unit.lower())
    if not size:
        return None
    base = 1024 if size["binary"] else kilo
    return float(base ** _PREFIX_POWERS[size["prefix"]])


def rate_factor(unit: str, kilo: int) -> float | None:
    """Return the bytes per second in a unit such as "GB/s" or "MBps", or None if it is not a data rate."""
    rate = _RATE.fullmatch(unit.lower())
    if not rate:
        return None
    return size_factor(rate["size"], kilo)


def metric_factor(unit: str, kilo: int) -> float:
    """Return the factor for a metric in any unit.

    Percentages become fractions. Counts of sectors, instructions and the like stay as they are.
    """
    if unit == "%":
        return 0.01
    numerator, _, _ = unit.partition("/")  # as in Kbyte/block
    return time_factor(unit) or rate_factor(unit, kilo) or size_factor(numerator, kilo) or 1.0
