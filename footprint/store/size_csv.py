"""TFLM's six-column size log, in whichever form a spreadsheet has saved it.

`parse` turns a file's bytes into rows, and notes the file's `Dialect` so that `log` can append rows of the same
form. `text.csv_dialect` splits the lines into cells, and `spreadsheet` reads each cell. This module knows the
columns, the comments, and how to recognise a torn last line: the start of a row whose writer was killed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from footprint.binary.figures import Sizes
from footprint.errors import InputError
from footprint.progress import logger
from footprint.store import spreadsheet
from footprint.store.dates import format_date
from footprint.store.spreadsheet import MOST_SIZE_DIGITS
from footprint.text.csv_dialect import detect_line_ending, header_candidates, read_rows
from footprint.text.read import decode, encoding_of, read_bytes, refuse_conflict_markers

COLUMNS = ("date", "sha", "text", "data", "bss", "total")
HEADER = ",".join(COLUMNS) + "\n"
_HEADER_SEARCH_LINES = 30  # title rows may come before the header
_LONGEST_HEADER = 10_000
_WRITTEN_DATE = "0000-00-00 00:00:00.000000"  # as `format_date` writes it, with 0 for any digit
_PLAIN_SIZE = f"[0-9]{{1,{MOST_SIZE_DIGITS}}}"
_FOUR_PLAIN_SIZES = re.compile(f"{_PLAIN_SIZE},{_PLAIN_SIZE},{_PLAIN_SIZE},{_PLAIN_SIZE}")
# What a spreadsheet shows in place of a value. It starts like a comment, but is not one.
_CELL_ERROR = re.compile(r"#{3,}|#N/A|#[A-Z]+(?:/0)?[!?]")


class SizeRow(NamedTuple):
    """The values of one row. Its total is the sum of the sizes."""

    date: datetime
    sha: str
    sizes: Sizes


@dataclass(frozen=True)
class LogLayout:
    """The form of one CSV file. The defaults are the form that footprint and TFLM write."""

    delimiter: str = ","
    positions: tuple[int, ...] = (0, 1, 2, 3, 4, 5)  # where each of COLUMNS is in a row
    width: int = 6  # the number of columns, including any that the user added
    newline: str = "\n"
    encoding: str = "utf-8"

    @property
    def size_positions(self) -> tuple[int, ...]:
        """Return the positions of text, data, bss and total."""
        return self.positions[COLUMNS.index("text") :]

    def encode(self, row: SizeRow) -> bytes:
        """Return a row's line in this form. The user's own columns are left empty."""
        cells = [""] * self.width
        values = (format_date(row.date), row.sha, *row.sizes, row.sizes.total)
        for position, value in zip(self.positions, values, strict=True):
            cells[position] = str(value)
        return (self.delimiter.join(cells) + self.newline).encode(self.encoding)


@dataclass(frozen=True)
class SizeTable:
    """The rows of a CSV file, and what a writer needs to know to add one."""

    rows: list[SizeRow]
    dialect: LogLayout | None  # None while the file has no header
    torn: bool  # its unterminated last line is only the start of a row, or of the header


def read(path: Path) -> SizeTable:
    """Read a size log, with a warning if its last line is torn. A missing file is an empty log."""
    content = read_bytes(path) if path.exists() else b""
    table = parse(content, path)
    if table.torn:
        logger.warning("%s: its last line is unfinished, and is left out", path)
    return table


def parse(content: bytes, path: Path) -> SizeTable:
    """Return the rows in a file's content, or raise an error that names the first line that cannot be read."""
    text = decode(content)
    refuse_conflict_markers(text, path)
    if _ends_before_header(text):
        return SizeTable([], dialect=None, torn=bool(content))
    lines = text.split("\n")
    header_line, dialect = _detect_dialect(lines, content, path)
    numbered_rows = list(_data_rows(lines, dialect, header_line=header_line, path=path))
    day_first = spreadsheet.day_comes_first(_non_iso_dates(numbered_rows, dialect))

    rows = []
    torn = False
    for number, cells in numbered_rows:
        try:
            rows.append(parse_row(cells, dialect, day_first))
        except ValueError as error:
            if _column_positions(cells):
                continue  # a merge of two new logs repeats the header
            is_unterminated = number == len(lines)
            if not (is_unterminated and _could_be_torn(cells, dialect)):
                raise InputError(f"{path}, line {number}: {error}") from None
            torn = True
    return SizeTable(rows, dialect, torn)


def parse_row(cells: Sequence[str], dialect: LogLayout, day_first: bool | None = None) -> SizeRow:
    """Return the values in a row's cells. Raises ValueError, with a message for the user, if it is no valid row."""
    try:
        date, sha, *size_cells = itemgetter(*dialect.positions)(cells)
    except IndexError:
        raise ValueError(f"has {len(cells)} of the columns {', '.join(COLUMNS)}; fix or delete it") from None
    if _FOUR_PLAIN_SIZES.fullmatch(",".join(size_cells)):  # nearly every row, and much faster
        text, data, bss, total = map(int, size_cells)
    else:
        text, data, bss, total = map(spreadsheet.parse_size, size_cells)
    if text + data + bss != total:
        raise ValueError(
            f"text + data + bss is {text + data + bss}, but total is {total}; fix or delete the row"
        )
    return SizeRow(
        spreadsheet.parse_date(date, day_first), spreadsheet.parse_sha(sha), Sizes(text, data, bss)
    )


def _ends_before_header(text: str) -> bool:
    """Return whether the file is blank, or was cut off while its header was being written."""
    is_partial_header = HEADER.startswith(text) and len(text) < len(HEADER.rstrip())
    return is_partial_header or not text.strip("\0 \n")


def _detect_dialect(lines: Sequence[str], content: bytes, path: Path) -> tuple[int, LogLayout]:
    """Return the header's line number and the file's form."""
    first_lines = [line[:_LONGEST_HEADER] for line in lines[:_HEADER_SEARCH_LINES]]
    for header in header_candidates(enumerate(first_lines, 1), try_every_delimiter=True):
        if positions := _column_positions(header.titles):
            encoding = encoding_of(content)
            return header.line, LogLayout(
                delimiter=header.delimiter,
                positions=positions,
                width=len(header.titles),
                newline=detect_line_ending(content, encoding),
                encoding=encoding,
            )
    raise InputError(
        f"{path}, line 1: a size log needs a header with the columns {', '.join(COLUMNS)}, once each"
    )


def _column_positions(cells: Sequence[str]) -> tuple[int, ...] | None:
    """Return where each of COLUMNS is, if these cells are a header that names each of them once."""
    names = [cell.strip().strip("\ufeff\"'").lower() for cell in cells]
    if any(names.count(column) != 1 for column in COLUMNS):
        return None
    return tuple(names.index(column) for column in COLUMNS)


def _data_rows(
    lines: Sequence[str], dialect: LogLayout, *, header_line: int, path: Path
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of the last line, and the cells, of each row that is not a comment."""
    rows = read_rows(
        lines[header_line:], dialect.delimiter, first_line=header_line + 1, multiline_cells=True, source=path
    )
    for line, last_line, cells in rows:
        # An unclosed quotation mark would swallow the rows after it as part of a note.
        if last_line > line and any(_is_row(inner, dialect) for inner in lines[line:last_line]):
            raise InputError(f"{path}, line {line}: a quotation mark is not closed")
        if not cells[0].startswith("#") or _is_row_despite_hash(cells, dialect):
            yield last_line, cells


def _is_row(line: str, dialect: LogLayout) -> bool:
    try:
        parse_row(line.split(dialect.delimiter), dialect, day_first=True)
    except ValueError:
        return False
    return True


def _is_row_despite_hash(cells: Sequence[str], dialect: LogLayout) -> bool:
    """Return whether a line that starts with # is a row, not a comment.

    It is one where a spreadsheet shows an error such as #VALUE! in the first cell, and where the first column is
    the user's own (with a pull request's number, say) and the sizes are there.
    """
    if len(cells) <= max(dialect.positions):
        return False
    if 0 in dialect.positions:
        return bool(_CELL_ERROR.fullmatch(cells[0].strip()))
    return all(re.search("[0-9]", cells[position]) for position in dialect.size_positions)


def _non_iso_dates(numbered_rows: Sequence[tuple[int, list[str]]], dialect: LogLayout) -> Iterator[str]:
    """Yield the date cells that do not start with YYYY-."""
    position = dialect.positions[COLUMNS.index("date")]
    for _, cells in numbered_rows:
        if position < len(cells) and cells[position][4:5] != "-":
            yield cells[position]


def _could_be_torn(cells: Sequence[str], dialect: LogLayout) -> bool:
    """Return whether these cells could be the start of a line that `Dialect.encode` wrote.

    The next writer cuts a torn line off. Any other fault is someone's edit, which must be reported and kept.
    """
    *complete, last = cells
    if "\0" in last:  # a crash can leave the file's last block unwritten
        return True
    last = last.removesuffix("\ufffd")  # half of a UTF-16 character
    column_at = dict(zip(dialect.positions, COLUMNS, strict=True))
    for position, cell in enumerate([*complete, last]):
        if not _could_start_cell(cell, column_at.get(position)):
            return False
    return _sizes_could_add_up(complete, last, dialect)


def _could_start_cell(text: str, column: str | None) -> bool:
    """Return whether a cell that footprint writes in this column could start with the text."""
    if column is None:  # one of the user's own
        return not text
    if column == "date":
        return _WRITTEN_DATE.startswith(re.sub("[0-9]", "0", text))
    if column == "sha":
        return bool(re.fullmatch("[0-9a-f]{0,64}", text))
    return len(text) <= MOST_SIZE_DIGITS and bool(re.fullmatch("[0-9]*", text))


def _sizes_could_add_up(complete: Sequence[str], last: str, dialect: LogLayout) -> bool:
    """Return whether text + data + bss could equal the total, once the rest of the line was written."""
    cut_position = len(complete)
    last_size_position = max(dialect.size_positions)
    if cut_position < last_size_position:
        return True  # a size that is yet to come could make up any difference
    sizes = []
    for position in dialect.size_positions:
        if position == cut_position:
            sizes.append(0)
        elif complete[position]:
            sizes.append(int(complete[position]))
        else:
            return False
    *parts, total = sizes
    difference = abs(total - sum(parts))
    if cut_position == last_size_position:
        return str(difference).startswith(last)  # the size that was cut must be this difference
    return difference == 0
