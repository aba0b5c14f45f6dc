"""Sizes, percentages and durations as people type them: 512, "480K", "90%", "1h 30m".

`schema` uses these parsers for footprint.toml, and the command line for its options. Each takes a value of any
type, as TOML may give one, and raises ValueError with examples of what is accepted.
"""

import re
from dataclasses import dataclass
from fractions import Fraction

_NUMBER = r"(?P<number>\d+(?:\.\d+)?)"
_BYTES = _NUMBER + r"\s*(?P<unit>[KMG]?)(?:I?B)?"
_DURATION_PART = _NUMBER + "(?P<unit>[smh])"
_BYTES_PER_UNIT = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class BytesOrPercent:
    """A number of bytes, or a percentage of something that is known later, such as a region's length."""

    value: Fraction
    is_percent: bool = False  # true for a percentage

    def of(self, whole: int) -> int:
        """Return the amount in bytes, rounded down. `whole` is what a percentage is taken of."""
        if self.is_percent:
            return int(self.value * whole / 100)
        return int(self.value)

    def __str__(self) -> str:
        if self.is_percent:
            return f"{float(self.value):g}%"
        return f"{int(self.value):,}"


def parse_bytes(value: object) -> int:
    """Return the bytes in a value such as 512, "0x200", "480K" or "1.5 MiB". Units are powers of 1,024."""
    if isinstance(value, int) and not isinstance(value, bool) and value >= 0:
        return value
    if isinstance(value, str):
        text = value.strip().upper().replace("_", "")
        if re.fullmatch("0X[0-9A-F]+", text):
            return int(text, 16)
        if found := re.fullmatch(_BYTES, text):
            return int(Fraction(found["number"]) * _BYTES_PER_UNIT[found["unit"]])
    raise ValueError(f'{value!r} is not a number of bytes, such as 512 or "480K"')


def parse_amount(value: object) -> BytesOrPercent:
    """Return a percentage such as "90%", or any number of bytes that `parse_bytes` accepts."""
    if isinstance(value, str) and (found := re.fullmatch(_NUMBER + r"\s*%", value.strip())):
        return BytesOrPercent(Fraction(found["number"]), is_percent=True)
    try:
        return BytesOrPercent(Fraction(parse_bytes(value)))
    except ValueError:
        raise ValueError(f'{value!r} is neither bytes nor a share, such as 512, "480K" or "90%"') from None


def parse_seconds(value: object) -> float:
    """Return the seconds in a duration such as 90, "90s" or "1h 30m". Zero is refused."""
    text = str(value).lower().replace(" ", "")
    seconds = 0.0
    if re.fullmatch(_NUMBER, text):
        seconds = float(text)
    elif re.fullmatch(f"(?:{_DURATION_PART})+", text):
        for part in re.finditer(_DURATION_PART, text):
            seconds += float(part["number"]) * _SECONDS_PER_UNIT[part["unit"]]
    if not seconds:
        raise ValueError(f'{value!r} is not a duration, such as "90s", "30m" or "2h"')
    return seconds
