"""NVIDIA's units as factors to microseconds, bytes and bytes per second."""

import re

_MICROSECONDS = {"ns": 1e-3, "us": 1.0, "µs": 1.0, "μs": 1.0, "ms": 1e3, "s": 1e6}
_SIZE = re.compile(r"([kmgt]?)(i?)b(?:yte)?s?")
_RATE = re.compile(r"(.+?)(?:ps|/s|/second)")

# nvprof's KB is 1,024 bytes; the Nsight tools write KiB for that.
NVPROF_KILO, NSIGHT_KILO = 1024, 1000


def time_factor(unit: str) -> float | None:
    return _MICROSECONDS.get(re.sub(r"ec(?:ond)?s?$", "", unit.lower()))


def size_factor(unit: str, kilo: int) -> float | None:
    size = _SIZE.fullmatch(unit.lower())
    return float((1024 if size[2] else kilo) ** " kmgt".index(size[1] or " ")) if size else None


def rate_factor(unit: str, kilo: int) -> float | None:
    rate = _RATE.fullmatch(unit.lower())
    return size_factor(rate[1], kilo) if rate else None


def metric_factor(unit: str, kilo: int) -> float:
    """Percentages become fractions. Counts of sectors, instructions and the like stay as they are."""
    if unit == "%":
        return 0.01
    return time_factor(unit) or rate_factor(unit, kilo) or size_factor(unit.partition("/")[0], kilo) or 1.0
