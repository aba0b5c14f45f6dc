"""Dates, sizes and SHAs as a spreadsheet may have respelled them. What could be read two ways is refused."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

_GROUPED = re.compile(r"\d{1,3}([,. '’\u00a0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]0+)?", re.ASCII)
_WHOLE = re.compile(r"\+?(\d{1,20})(?:[.,]0+)?", re.ASCII)
_EXPONENT = re.compile(r"\d(?:[.,]\d+)?[Ee]\+?\d+", re.ASCII)
_SHA = re.compile(r"[0-9a-f]{4,64}")
_ROUNDED_SHA = re.compile(r"\d[.,]?\d*e\+\d+|\d[.,]\d+e\d+|[1-9]\d{9,15}[1-9]0{20,}")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")
_HAS_DAY = re.compile(r"\d{4}([/.-])\d{1,2}\1\d{1,2}|(?=.*[A-Za-z]{3})(?=.*\d\D+\d)")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def parse_size(text: str) -> int:
    text = text.strip()
    if found := _GROUPED.fullmatch(text):
        return int(re.sub(r"\D.*", "", text.replace(found[1], "")))
    if found := _WHOLE.fullmatch(text):
        return int(found[1])
    if _EXPONENT.fullmatch(text):
        raise ValueError(f"{text[:40]} may be rounded; save the column as plain whole numbers")
    raise ValueError(f"{text[:40]!r} is not a whole number of bytes")


def parse_sha(text: str) -> str:
    sha = text.strip().lstrip("'").lower()
    if _ROUNDED_SHA.fullmatch(sha):
        raise ValueError(
            f"the SHA {text.strip()} was turned into a number; restore it from git's copy of the file"
        )
    if not _SHA.fullmatch(sha):
        raise ValueError(f"{text[:70]!r} is not a commit's SHA")
    return sha


def day_comes_first(dates: Iterable[str]) -> bool | None:
    """What a whole column says about dates such as 01/02/2024; None where it does not, or says both."""
    votes = set()
    for text in dates:
        if found := _DAY_AND_MONTH.match(text.strip()):
            if int(found[1]) > 12 or found[2] == ".":
                votes.add(True)
            if int(found[3]) > 12:
                votes.add(False)
    return votes.pop() if len(votes) == 1 else None


def parse_date(text: str, day_first: bool | None = None) -> datetime:
    """In UTC, with no zone."""
    try:
        try:
            date = datetime.fromisoformat(text)
        except ValueError:
            date = _respelled(text.strip(), day_first)
        return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    except OverflowError:
        raise ValueError(f"{text[:40]!r} is out of range for a date") from None


def _respelled(text: str, day_first: bool | None) -> datetime:
    from dateutil import parser

    if re.fullmatch(r"[3-6]\d{4}(?:[.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(days=float(text.replace(",", ".")))
    numeric = _DAY_AND_MONTH.match(text)
    if numeric and day_first is None and int(numeric[1]) != int(numeric[3]):
        raise ValueError(
            f"in {text[:40]!r} day and month could be either way round; write dates as YYYY-MM-DD"
        )
    try:
        if len(text) > 60 or not (numeric or _HAS_DAY.match(text)):
            raise ValueError
        # Two defaults that differ show whether any part of the date is missing from the text.
        first, second = (
            parser.parse(text, dayfirst=bool(numeric and day_first), default=default, tzinfos=_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        if first == second and isinstance(first, datetime):
            return first
    except (ValueError, ArithmeticError):
        pass
    raise ValueError(f"{text[:40]!r} is not a whole date; write it as YYYY-MM-DD HH:MM:SS")


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError(name)  # such as CST, which is several zones
    return offset
