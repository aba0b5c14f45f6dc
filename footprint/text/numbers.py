"""Numbers as spreadsheets write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, 1'234.5 or 1.2345E+03.

`split_number` holds the one grammar. Some texts fit it in two ways: 1,234 is above a thousand in London and below
two in Berlin. `store.spreadsheet` reads sizes, which are whole numbers, so there the comma separates thousands.
`runtime.readers.csv_table` reads measurements, which need not be whole, so it calls `parse_decimal` with the
decimal mark that `decimal_marks_in` finds in the rest of the table.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

_DECIMAL_MARKS = (".", ",")
_OTHER_MARK = {".": ",", ",": "."}
_SPACES_AND_APOSTROPHES = " '’\u00a0\u202f"  # these separate thousands with either decimal mark
_SPACING = re.compile(rf"(?<=\d)[{_SPACES_AND_APOSTROPHES}](?=\d{{3}})")
_EXPONENT = r"(?:[eE][-+]?\d{1,3})?"
_AS_PROGRAMS_WRITE = re.compile(rf"[-+]?(?:\d+(?:\.\d*)?|\.\d+){_EXPONENT}")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def _grammar(decimal_mark: str) -> re.Pattern[str]:
    separator = f"[{_OTHER_MARK[decimal_mark]}{_SPACES_AND_APOSTROPHES}]"
    # Indian locales put commas between pairs of digits, up to the last three: 12,34,567.
    middle_group = r"(?:\d{3}|(?<=,)\d\d)" if decimal_mark == "." else r"\d{3}"
    grouped = rf"\d{{1,3}}(?P<separator>{separator})(?:{middle_group}(?P=separator))*\d{{3}}"
    return re.compile(
        rf"(?P<sign>[-+]?)(?P<whole>{grouped}|\d*)"
        rf"(?:[{decimal_mark}](?P<fraction>\d+))?(?P<exponent>{_EXPONENT})"
    )


_GRAMMARS = {mark: _grammar(mark) for mark in _DECIMAL_MARKS}


@dataclass(slots=True)
class WrittenNumber:
    """The parts of a number as it was written. A part that is absent is empty."""

    sign: str
    whole: str  # the digits before the decimal mark, without separators
    separator: str  # what stood between the thousands
    fraction: str  # the digits after the decimal mark
    exponent: str  # such as E+03


def split_number(text: str, decimal_mark: str) -> WrittenNumber | None:
    """Return the parts of a number written with this decimal mark, or None if the text is not one."""
    found = _GRAMMARS[decimal_mark].fullmatch(text)
    if not found:
        return None
    sign, whole, separator, fraction, exponent = found.groups("")
    if not whole and not fraction:
        return None
    if separator:
        whole = whole.replace(separator, "")
    return WrittenNumber(sign, whole, separator, fraction, exponent)


def parse_decimal(text: str, choose_mark: Callable[[str], str]) -> float | None:
    """Return the value of a number that may have a fraction, or None if the text is not a number.

    For a text such as 1,234 or 1.234, and only then, `choose_mark` is called with that text. It returns the
    decimal mark, or raises the caller's error if that is not known.
    """
    text = _SPACING.sub("", text)
    if _AMBIGUOUS.fullmatch(text):
        return _to_float(text, choose_mark(text))
    if _AS_PROGRAMS_WRITE.fullmatch(text):
        return float(text)
    mark = _decimal_mark_of(text)
    return _to_float(text, mark) if mark else None


def decimal_marks_in(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks shown by the numbers and percentages that can be read in only one way.

    Thousands separators show one too: in 1.234.567 the decimal mark must be the comma.
    """
    marks = set()
    for cell in cells:
        if "." in cell or "," in cell:
            text = _SPACING.sub("", cell).rstrip("%")
            if not _AMBIGUOUS.fullmatch(text) and (mark := _decimal_mark_of(text)):
                marks.add(mark)
    return marks


def _decimal_mark_of(text: str) -> str | None:
    """Return the decimal mark with which the text is a number, preferring the point."""
    for mark in _DECIMAL_MARKS:
        number = split_number(text, mark)
        # A leading zero rules out thousands: 0,125 is a fraction.
        if number and (not number.separator or number.whole[0] in "123456789"):
            return mark
    return None


def _to_float(text: str, decimal_mark: str) -> float:
    return float(text.replace(_OTHER_MARK[decimal_mark], "").replace(decimal_mark, "."))
