"""Sizes, SHAs and dates as a spreadsheet may have rewritten them.

`size_csv` calls these functions for the cells of a row, and `dates` for a date on the command line. The parsers
raise ValueError with a message for the user, to which the caller adds the place. A value that could be read in two
ways, or that the spreadsheet may have rounded, is refused.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from footprint.text.numbers import WrittenNumber, split_number

MOST_SIZE_DIGITS = 20  # enough for any 64-bit number

_SHA = re.compile(r"[0-9a-f]{4,64}")
# A SHA that looked like a number comes back as 1.23457e+39, or as about 15 digits followed by zeros.
_ROUNDED_SHA = re.compile(r"\d[.,]?\d*e\+\d+|\d[.,]\d+e\d+|[1-9]\d{9,15}[1-9]0{20,}")

_LONGEST_DATE = 60
_MONTHS = 12
_YEAR_LAST = re.compile(
    r"(?P<first>\d{1,2})(?P<separator>[/.-])(?P<second>\d{1,2})(?P=separator)(?:\d{4}|\d{2})(?!\d)"
)
_YEAR_FIRST_OR_MONTH_NAME = re.compile(r"\d{4}([/.-])\d{1,2}\1\d{1,2}|(?=.*[A-Za-z]{3})(?=.*\d\D+\d)")
# A date cell formatted as a number shows the days since this epoch. The pattern covers 1982 to 2091.
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_DAY_NUMBER = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")


@lru_cache(maxsize=256)  # most sizes in a log are the same as in the row before
def parse_size(text: str) -> int:
    """Return a whole number of bytes, such as 81657, 81,657, 81.657 or 81 657,00.

    A size has no fraction, so a mark that could separate thousands does: 1.000 is a thousand, not one.
    """
    text = text.strip()
    point_may_separate_thousands = text[-4:-3] == "."
    decimal_marks = (",", ".") if point_may_separate_thousands else (".", ",")
    for decimal_mark in decimal_marks:
        number = split_number(text, decimal_mark)
        if number is None:
            continue
        if _is_size(number):
            return int(number.whole)
        if number.exponent and "-" not in text:
            raise ValueError(f"{text[:40]} may be rounded; save the column as plain whole numbers")
    raise ValueError(f"{text[:40]!r} is not a whole number of bytes")


def parse_sha(text: str) -> str:
    """Return a whole or abbreviated SHA in lower case, without the apostrophe that marks a cell as text."""
    sha = text.strip().lstrip("'").lower()
    if _ROUNDED_SHA.fullmatch(sha):
        raise ValueError(
            f"the SHA {text.strip()} was turned into a number; restore it from git's copy of the file"
        )
    if not _SHA.fullmatch(sha):
        raise ValueError(f"{text[:70]!r} is not a commit's SHA")
    return sha


def day_comes_first(dates: Iterable[str]) -> bool | None:
    """Return whether a column's dates such as 01/02/2024 start with the day.

    A number above 12 must be the day, and dates with points (01.02.2024) start with the day. Returns None if no
    date settles the question, or if the dates disagree.
    """
    answers = set()
    for text in dates:
        if found := _YEAR_LAST.match(text.strip()):
            if int(found["first"]) > _MONTHS or found["separator"] == ".":
                answers.add(True)
            if int(found["second"]) > _MONTHS:
                answers.add(False)
    return answers.pop() if len(answers) == 1 else None


def parse_date(text: str, day_first: bool | None = None) -> datetime:
    """Return a date in UTC, with no time zone attached. `day_first` is the answer of `day_comes_first`."""
    try:
        try:
            date = datetime.fromisoformat(text)
        except ValueError:
            date = _parse_non_iso_date(text.strip(), day_first)
        if date.tzinfo:
            return date.astimezone(UTC).replace(tzinfo=None)
        return date
    except OverflowError:
        raise ValueError(f"{text[:40]!r} is out of range for a date") from None


def _is_size(number: WrittenNumber) -> bool:
    if number.exponent or number.fraction.strip("0") or not number.whole or not number.whole.isascii():
        return False
    if number.separator:
        return not number.sign
    return number.sign != "-" and len(number.whole) <= MOST_SIZE_DIGITS


def _parse_non_iso_date(text: str, day_first: bool | None) -> datetime:
    if _DAY_NUMBER.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(days=float(text.replace(",", ".")))
    year_last = _YEAR_LAST.match(text)
    if year_last and day_first is None and int(year_last["first"]) != int(year_last["second"]):
        raise ValueError(
            f"in {text[:40]!r} day and month could be either way round; write dates as YYYY-MM-DD"
        )
    if len(text) <= _LONGEST_DATE and (year_last or _YEAR_FIRST_OR_MONTH_NAME.match(text)):
        date = _parse_complete_date(text, day_first=bool(year_last and day_first))
        if date is not None:
            return date
    raise ValueError(f"{text[:40]!r} is not a whole date; write it as YYYY-MM-DD HH:MM:SS")


def _parse_complete_date(text: str, day_first: bool) -> datetime | None:
    """Return the date as dateutil reads it, or None unless the text has a year, a month and a day.

    dateutil fills in a missing part from a default date. Two defaults that differ in every part show whether it did.
    """
    from dateutil import parser

    try:
        first = parser.parse(text, dayfirst=day_first, default=datetime(2000, 1, 1), tzinfos=_zone_offset)
        second = parser.parse(text, dayfirst=day_first, default=datetime(2004, 3, 3), tzinfos=_zone_offset)
        if isinstance(first, datetime) and first == second:
            return first
    except (ValueError, ArithmeticError):
        pass
    return None


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    """Refuse a time zone that has a name but no offset, such as CST, which is the name of several."""
    if name and offset is None:
        raise ValueError(name)
    return offset
