"""Bytes, shares and durations as people write them."""

import re
from dataclasses import dataclass
from fractions import Fraction

_NUMBER = r"(\d+(?:\.\d+)?)"
_BYTE_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_SECOND_UNITS = {"s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class BytesOrPercent:
    """A number of bytes, or a percentage of something that is known later."""

    value: Fraction
    is_share: bool = False

    def of(self, whole: int) -> int:
        return int(self.value * whole / 100 if self.is_share else self.value)

    def __str__(self) -> str:
        return f"{float(self.value):g}%" if self.is_share else f"{int(self.value):,}"


def parse_bytes(value: object) -> int:
    if isinstance(value, int) and not isinstance(value, bool) and value >= 0:
        return value
    if isinstance(value, str):
        text = value.strip().upper().replace("_", "")
        if re.fullmatch("0X[0-9A-F]+", text):
            return int(text, 16)
        if found := re.fullmatch(_NUMBER + r"\s*([KMG]?)(?:I?B)?", text):
            return int(Fraction(found[1]) * _BYTE_UNITS[found[2]])
    raise ValueError(f'{value!r} is not a number of bytes, such as 512 or "480K"')


def parse_amount(value: object) -> BytesOrPercent:
    if isinstance(value, str) and (found := re.fullmatch(_NUMBER + r"\s*%", value.strip())):
        return BytesOrPercent(Fraction(found[1]), is_share=True)
    try:
        return BytesOrPercent(Fraction(parse_bytes(value)))
    except ValueError:
        raise ValueError(f'{value!r} is neither bytes nor a share, such as 512, "480K" or "90%"') from None


def parse_seconds(value: object) -> float:
    text = str(value).lower().replace(" ", "")
    seconds = 0.0
    if re.fullmatch(_NUMBER, text):
        seconds = float(text)
    elif re.fullmatch(f"(?:{_NUMBER}[smh])+", text):
        seconds = sum(float(n) * _SECOND_UNITS[unit] for n, unit in re.findall(_NUMBER + "([smh])", text))
    if not seconds:
        raise ValueError(f'{value!r} is not a duration, such as "90s", "30m" or "2h"')
    return seconds
