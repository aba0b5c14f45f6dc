"""A table inside a profiler's output, as the profiler wrote it or as a spreadsheet saved it again.

`nvidia.find_table` calls `find_headers` to locate the tables among the profiler's other lines, and reads one of
them through `CsvTable`. Delimiters and quotes are left to `text.csv_dialect`, and the spelling of numbers to
`text.numbers`. This module knows what NVIDIA's tools print around and inside a table.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from footprint.errors import InputError
from footprint.text.csv_dialect import header_candidates, read_rows
from footprint.text.numbers import decimal_marks_in, parse_decimal

_LONGEST_HEADER = 1 << 20
_LONGEST_TITLE = 200  # a unit is looked for only within this many characters
_LARGEST_NUMBER = 1e30
_UNIT_IN_HEADER = re.compile(r"(?P<name>.*?)\s*\((?P<unit>[^()%]+)\)")
# The heading of nvprof's next table, the errors that a spreadsheet shows for it because it starts with "=",
# and the headings of Nsight Systems' reports.
_NEXT_SECTION = re.compile(r"==\d+== .*result:|Err:\d+|#NAME\?|\*\* |Processing \[")
_NO_VALUE = {"", "none", "n/a", "na", "nan", "null", "-", "no data", "<overflow>", "<invalid>"}


@dataclass(frozen=True)
class CsvRow:
    """A row's line number and its trimmed cells, at least one for each column."""

    line: int
    cells: Sequence[str]


@dataclass(frozen=True)
class Header:
    """The line that names a table's columns.

    A column is looked up by its key: its title in lower case, with no unit, spaces, underscores or dashes. The
    key of "Total Time (ns)" is "totaltime".
    """

    line: int
    delimiter: str
    titles: Sequence[str]

    @cached_property
    def columns(self) -> dict[str, int]:
        """Return each column's position by its key. Of two columns with one key, the first counts."""
        columns: dict[str, int] = {}
        for index, title in enumerate(self.titles):
            with_unit = _UNIT_IN_HEADER.fullmatch(title[:_LONGEST_TITLE])
            name = with_unit["name"] if with_unit else title
            columns.setdefault(re.sub(r"[\s_-]", "", name.lower()), index)
        return columns

    def find(self, *keys: str) -> int | None:
        """Return the position of the column for the first of these keys that the table has."""
        for key in keys:
            if key in self.columns:
                return self.columns[key]
        return None

    def has(self, *keys: str) -> bool:
        """Return whether the table has a column for any of these keys."""
        return self.find(*keys) is not None

    def unit(self, column: int) -> str:
        """Return the unit in brackets at the end of a column's title, or an empty string."""
        with_unit = _UNIT_IN_HEADER.fullmatch(self.titles[column][:_LONGEST_TITLE])
        return with_unit["unit"] if with_unit else ""


def may_have_header(text: str) -> bool:
    """Return whether the text is worth searching for a header: every table has a column of names."""
    lower = text.lower()
    return "name" in lower or "kernel" in lower or "operation" in lower


def find_headers(lines: Sequence[str], wanted: Callable[[Header], object]) -> Iterator[Header]:
    """Yield every header for which `wanted` returns something true. A line with a plain integer is no header."""
    likely_lines = (
        (number, line)
        for number, line in enumerate(lines, 1)
        if len(line) <= _LONGEST_HEADER and may_have_header(line)
    )
    for candidate in header_candidates(likely_lines, try_every_delimiter=False):
        if not any(map(str.isdigit, candidate.titles)):
            header = Header(candidate.line, candidate.delimiter, candidate.titles)
            if wanted(header):
                yield header


class CsvTable:
    """The rows under a header, up to the profiler's next section. `source` names the file in errors."""

    def __init__(self, lines: Sequence[str], header: Header, source: str) -> None:
        self.header = header
        self.source = source
        self.rows = list(self._data_rows(lines))

    def error(self, line: int, problem: str) -> InputError:
        """Return an error that names the file and the line, for the caller to raise."""
        return InputError(f"{self.source}, line {line}: {problem}")

    def text(self, row: CsvRow, *keys: str) -> str:
        """Return a row's cell in the column that `Header.find` gives, or an empty string if there is none."""
        column = self.header.find(*keys)
        return "" if column is None else row.cells[column]

    def number(self, row: CsvRow, text: str, what: str) -> float | None:
        """Return the value of a cell that must be a number of 0 or more, or None if it is empty or says "n/a".

        Any other text is an error, in which `what` names the cell.
        """
        if text.lower() in _NO_VALUE:
            return None
        value = self.try_number(row, text)
        if value is None or value < 0:
            raise self.error(row.line, f"{what} is {text[:40]!r}, not a number of 0 or more; export it again")
        return value

    def try_number(self, row: CsvRow, text: str) -> float | None:
        """Return the value of a cell, or None if it is not a number of a plausible magnitude.

        A number such as 1,234 is an error unless the rest of the table shows which mark is the decimal one.
        """
        value = parse_decimal(text, lambda ambiguous: self._require_decimal_mark(row, ambiguous))
        if value and not 1 / _LARGEST_NUMBER <= abs(value) <= _LARGEST_NUMBER:
            return None
        return value

    def _require_decimal_mark(self, row: CsvRow, text: str) -> str:
        if self._decimal_mark is None:
            raise self.error(
                row.line,
                f"is the mark in {text!r} decimal or for thousands? "
                "Save without thousands separators, with commas between columns",
            )
        return self._decimal_mark

    @cached_property
    def _decimal_mark(self) -> str | None:
        """Return the decimal mark on which the table's unambiguous numbers agree, or None if it is unknown.

        If no number shows one, commas between the columns imply the decimal point.
        """
        version = self.header.find("cc")  # the compute capability is written 8.0 in every locale
        cells = {cell for row in self.rows for index, cell in enumerate(row.cells) if index != version}
        marks = decimal_marks_in(cells)
        if len(marks) == 1:
            return marks.pop()
        if not marks and self.header.delimiter == ",":
            return "."
        return None

    def _data_rows(self, lines: Sequence[str]) -> Iterator[CsvRow]:
        """Yield the table's rows, without the lines of text that the profiled program printed among them."""
        titles = self.header.titles
        last_titled_column = max(index for index, title in enumerate(titles) if title)
        rows = read_rows(
            _until_next_section(lines[self.header.line :]),
            self.header.delimiter,
            first_line=self.header.line + 1,
            multiline_cells=False,
            source=self.source,
        )
        for line, last_line, untrimmed in rows:
            cells = [cell.strip() for cell in untrimmed]
            if not cells[0][:1].isdigit() and not any(cells[1:]):
                continue  # a line of text
            # A row may lack its last cell, but no more than that.
            if last_line > line or len(cells) < last_titled_column:
                raise self.error(line, "this row is cut short or broken in two; export the profile again")
            if any(cells[len(titles) :]):
                raise self.error(line, "more cells than the header has; put names with commas in quotes")
            padding = [""] * (len(titles) - len(cells))
            yield CsvRow(line, cells + padding)


def _until_next_section(lines: Sequence[str]) -> Iterator[str]:
    """Yield a table's lines. Comments and the profiler's messages come out empty, which keeps the line numbers."""
    for line in lines:
        if _NEXT_SECTION.match(line.lstrip('" ')):
            return
        yield "" if line.startswith(("==", "#")) else line
