"""A table inside a profiler's output, as the profiler wrote it or a spreadsheet saved it again."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from footprint.errors import InputError

_LONGEST_HEADER = 1 << 20
_LARGEST_NUMBER = 1e30
_UNIT_IN_HEADER = re.compile(r"(.*?)\s*\(([^()%]+)\)")
_NEXT_SECTION = re.compile(r"==\d+== .*result:|Err:\d+|#NAME\?|\*\* |Processing \[")
_ABSENT = {"", "none", "n/a", "na", "nan", "null", "-", "no data", "<overflow>", "<invalid>"}
_SPACING = re.compile("(?<=\\d)[ '\u2019](?=\\d{3})")
_EXPONENT = r"(?:[eE][-+]?\d{1,3})?"
_PLAIN = re.compile(rf"[-+]?(?:\d+(?:\.\d*)?|\.\d+){_EXPONENT}")
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_MARK = {
    ".": re.compile(rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:,\d\d\d?)*,\d{{3}})(?:\.\d+)?{_EXPONENT}"),
    ",": re.compile(rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d+)?{_EXPONENT}"),
}


@dataclass(frozen=True)
class CsvRow:
    line: int
    cells: Sequence[str]


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    titles: Sequence[str]

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each column's position by its key: lower case, with no unit, spaces or underscores."""
        columns: dict[str, int] = {}
        for index, title in enumerate(self.titles):
            with_unit = _UNIT_IN_HEADER.fullmatch(title[:200])
            columns.setdefault(re.sub(r"[\s_-]", "", (with_unit[1] if with_unit else title).lower()), index)
        return columns

    def find(self, *keys: str) -> int | None:
        return next((self.columns[key] for key in keys if key in self.columns), None)

    def has(self, *keys: str) -> bool:
        return self.find(*keys) is not None

    def unit(self, column: int) -> str:
        with_unit = _UNIT_IN_HEADER.fullmatch(self.titles[column][:200])
        return with_unit[2] if with_unit else ""


def may_have_header(text: str) -> bool:
    """Every table has a column of names."""
    lower = text.lower()
    return "name" in lower or "kernel" in lower or "operation" in lower


def find_headers(lines: Sequence[str], wanted: Callable[[Header], object]) -> Iterator[Header]:
    for number, line in enumerate(lines, 1):
        if len(line) > _LONGEST_HEADER or not may_have_header(line):
            continue
        delimiter = max(",;\t|", key=line.count)
        try:
            titles = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            continue
        if not any(title.isdigit() for title in titles):
            header = Header(number, delimiter, [title.strip() for title in titles])
            if wanted(header):
                yield header


class CsvTable:
    def __init__(self, lines: Sequence[str], header: Header, source: str) -> None:
        self.header, self.source = header, source
        self.rows = list(self._read_rows(lines))

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.source}, line {line}: {problem}")

    def text(self, row: CsvRow, *keys: str) -> str:
        column = self.header.find(*keys)
        return "" if column is None else row.cells[column]

    def number(self, row: CsvRow, text: str, what: str) -> float | None:
        """The value of a cell, or None if it is empty."""
        if text.lower() in _ABSENT:
            return None
        value = self.try_number(row, text)
        if value is None or value < 0:
            raise self.error(row.line, f"{what} is {text[:40]!r}, not a number of 0 or more; export it again")
        return value

    def try_number(self, row: CsvRow, text: str) -> float | None:
        text = _SPACING.sub("", text)
        if _EITHER_MARK.fullmatch(text):
            mark = self._decimal_mark
            if mark is None:
                problem = (
                    f"is the mark in {text!r} decimal or for thousands? Save without thousands separators"
                )
                raise self.error(row.line, problem + ", with commas between columns")
        elif (mark := "." if _PLAIN.fullmatch(text) else _mark_of(text)) is None:
            return None
        value = float(text.replace("," if mark == "." else ".", "").replace(",", "."))
        return value if not value or 1 / _LARGEST_NUMBER <= abs(value) <= _LARGEST_NUMBER else None

    @cached_property
    def _decimal_mark(self) -> str | None:
        """Settles numbers such as 1,234 by those in the table that can be read one way only."""
        version = self.header.find("cc")  # 8.0 in every locale
        cells = {cell for row in self.rows for index, cell in enumerate(row.cells) if index != version}
        marked = (_SPACING.sub("", cell).rstrip("%") for cell in cells if "." in cell or "," in cell)
        marks = {_mark_of(cell) for cell in marked if not _EITHER_MARK.fullmatch(cell)} - {None}
        if not marks:
            return "." if self.header.delimiter == "," else None
        return marks.pop() if len(marks) == 1 else None

    def _read_rows(self, lines: Sequence[str]) -> Iterator[CsvRow]:
        width = max(index for index, title in enumerate(self.header.titles) if title) + 1
        for number in range(self.header.line + 1, len(lines) + 1):
            line = lines[number - 1]
            if _NEXT_SECTION.match(line.lstrip('" ')):
                return
            if line.startswith(("==", "#")):
                continue
            try:
                # One line at a time, so that a stray quote cannot swallow the rows after it.
                reader = csv.reader([line, ""], delimiter=self.header.delimiter, skipinitialspace=True)
                cells = [cell.strip() for cell in next(reader)]
            except csv.Error as error:
                raise self.error(number, f"cannot be read as CSV: {error}") from None
            filled = [cell for cell in cells if cell]
            if not filled or (filled == cells[:1] and not filled[0][0].isdigit()):
                continue  # an empty row, or a line of text
            if reader.line_num > 1 or len(cells) < width - 1:
                raise self.error(number, "this row is cut short or broken in two; export the profile again")
            if any(cells[len(self.header.titles) :]):
                raise self.error(number, "more cells than the header has; put names with commas in quotes")
            yield CsvRow(number, cells + [""] * (len(self.header.titles) - len(cells)))


def _mark_of(text: str) -> str | None:
    if not text[-1:].isdecimal() or text.lstrip("+-")[:1] in "eE":
        return None
    return next((mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(text)), None)
