"""TFLM's six-column size log, in whichever form a spreadsheet has saved it."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from footprint.binary.figures import Sizes
from footprint.errors import InputError
from footprint.store import spreadsheet
from footprint.store.dates import format_date
from footprint.text.read import decode, encoding_of, refuse_conflict_markers

COLUMNS = ("date", "sha", "text", "data", "bss", "total")
HEADER = ",".join(COLUMNS) + "\n"
_TITLE_ROWS = 30
_WRITTEN_DATE = "0000-00-00 00:00:00.000000"
# What a spreadsheet shows in place of a value. It starts like a comment, and is none.
_CELL_ERROR = re.compile(r"#{3,}|#N/A|#[A-Z]+(?:/0)?[!?]")


class SizeRow(NamedTuple):
    date: datetime
    sha: str
    sizes: Sizes


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    positions: tuple[int, ...] = (0, 1, 2, 3, 4, 5)  # of COLUMNS
    width: int = 6
    newline: str = "\n"
    encoding: str = "utf-8"

    def encode(self, row: SizeRow) -> bytes:
        cells = [""] * self.width
        values = (format_date(row.date), row.sha, *row.sizes, row.sizes.total)
        for position, value in zip(self.positions, values, strict=True):
            cells[position] = str(value)
        return (self.delimiter.join(cells) + self.newline).encode(self.encoding)


@dataclass(frozen=True)
class SizeTable:
    rows: list[SizeRow]
    dialect: Dialect | None  # None while the file has no header
    torn: bool  # its unterminated last line is the start of a row


def parse(content: bytes, path: Path) -> SizeTable:
    text = decode(content)
    refuse_conflict_markers(text, path)
    if (HEADER.startswith(text) and len(text) < len(HEADER) - 1) or not text.strip("\0 \n"):
        return SizeTable([], None, torn=bool(content))
    lines = text.split("\n")
    start, dialect = _find_header(lines, content, path)
    numbered = list(_cells(lines, start + 1, dialect, path))
    dates = (cells[dialect.positions[0]] for _, cells in numbered if len(cells) > dialect.positions[0])
    day_first = spreadsheet.day_comes_first(date for date in dates if date[4:5] != "-")
    rows = []
    torn = False
    for number, cells in numbered:
        try:
            rows.append(parse_row(cells, dialect, day_first))
        except ValueError as error:
            if _positions(cells):
                continue  # a merge of two new logs repeats the header
            if number == len(lines) and _could_be_torn(cells, dialect):
                torn = True
            else:
                raise InputError(f"{path}, line {number}: {error}") from None
    return SizeTable(rows, dialect, torn)


def parse_row(cells: Sequence[str], dialect: Dialect, day_first: bool | None = None) -> SizeRow:
    try:
        date, sha, *figures = [cells[position] for position in dialect.positions]
    except IndexError:
        raise ValueError(f"has {len(cells)} of the columns {', '.join(COLUMNS)}; mend or delete it") from None
    text, data, bss, total = [
        int(cell) if cell.isascii() and cell.isdigit() and len(cell) < 20 else spreadsheet.parse_size(cell)
        for cell in figures
    ]
    if text + data + bss != total:
        raise ValueError(
            f"text + data + bss is {text + data + bss}, but total is {total}; mend or delete the row"
        )
    return SizeRow(
        spreadsheet.parse_date(date, day_first), spreadsheet.parse_sha(sha), Sizes(text, data, bss)
    )


def _could_be_torn(cells: Sequence[str], dialect: Dialect) -> bool:
    """Whether `Dialect.encode` could have begun this line. Any other fault is someone's edit, and is kept."""
    if "\0" in cells[-1]:  # a crash can leave the file's last block unwritten
        return True
    *whole, last = cells
    last = last.removesuffix("\ufffd")  # half a UTF-16 character
    columns = dict(zip(dialect.positions, COLUMNS, strict=True))
    if not all(_begins(columns.get(position), cell) for position, cell in enumerate([*whole, last])):
        return False
    figures = dialect.positions[2:]
    if len(whole) < max(figures):
        return True
    if not all(whole[position] for position in figures if position < len(whole)):
        return False
    *parts, total = (int(whole[position]) if position < len(whole) else 0 for position in figures)
    lacking = abs(total - sum(parts))
    return str(lacking).startswith(last) if len(whole) == max(figures) else not lacking


def _begins(column: str | None, cell: str) -> bool:
    if column == "date":
        return _WRITTEN_DATE.startswith(re.sub("[0-9]", "0", cell))
    shape = "" if column is None else "[0-9a-f]{0,64}" if column == "sha" else "[0-9]{0,20}"
    return bool(re.fullmatch(shape, cell))


def _is_comment(cells: Sequence[str], dialect: Dialect) -> bool:
    """A row too may start with #: in a column of the user's own, or where a spreadsheet shows an error."""
    if not cells[0].startswith("#"):
        return False
    if len(cells) <= max(dialect.positions):
        return True
    if 0 in dialect.positions:
        return not _CELL_ERROR.fullmatch(cells[0].strip())
    return not all(re.search("[0-9]", cells[position]) for position in dialect.positions[2:])


def _positions(cells: Sequence[str]) -> tuple[int, ...] | None:
    names = [cell.strip().strip("\ufeff\"'").lower() for cell in cells]
    return tuple(map(names.index, COLUMNS)) if all(names.count(column) == 1 for column in COLUMNS) else None


def _find_header(lines: Sequence[str], content: bytes, path: Path) -> tuple[int, Dialect]:
    encoding = encoding_of(content)
    head = content[:65536].decode(encoding, "replace")
    newline = "\r\n" if "\r\n" in head else "\r" if "\r" in head and "\n" not in head else "\n"
    for number, line in enumerate(lines[:_TITLE_ROWS]):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            if positions := _positions(cells):
                return number, Dialect(delimiter, positions, len(cells), newline, encoding)
    raise InputError(
        f"{path}, line 1: a size log needs a header with the columns {', '.join(COLUMNS)}, once each"
    )


def _cells(lines: Sequence[str], start: int, dialect: Dialect, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        (line + "\n" for line in lines[start:]), delimiter=dialect.delimiter, skipinitialspace=True
    )
    previous = start
    try:
        for cells in reader:
            first, previous = previous + 1, start + reader.line_num
            # An unclosed quote would swallow the rows after it as part of a note.
            if previous > first and any(_is_row(line, dialect) for line in lines[first:previous]):
                raise InputError(f"{path}, line {first}: a quotation mark is not closed")
            if "".join(cells).strip() and not _is_comment(cells, dialect):
                yield previous, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {previous + 1}: {error}") from None


def _is_row(line: str, dialect: Dialect) -> bool:
    try:
        return bool(parse_row(line.split(dialect.delimiter), dialect, day_first=True))
    except ValueError:
        return False
