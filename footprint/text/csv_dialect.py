"""Finding the header of a CSV file and splitting its rows, whichever program saved it.

A spreadsheet may change the delimiter, add quotes, put title rows above the header and leave empty rows. This
module deals with that for the size log (`store.size_csv`) and for the profilers' tables
(`runtime.readers`). It takes lines without their line endings and returns cells as text. What the
columns mean, and which rows are comments, is up to the caller. `text.numbers` reads the numbers in the cells.
"""

import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from footprint.errors import InputError

DELIMITERS = ",;\t|"
_LINE_ENDING_SAMPLE_BYTES = 1 << 16


class HeaderCandidate(NamedTuple):
    """One way to read a line as a table's header."""

    line: int
    delimiter: str
    titles: list[str]


class SplitRow(NamedTuple):
    """The cells of one row. `last_line` is past `line` if a quotation mark was still open at the line's end."""

    line: int
    last_line: int
    cells: list[str]


def header_candidates(
    numbered_lines: Iterable[tuple[int, str]], *, try_every_delimiter: bool
) -> Iterator[HeaderCandidate]:
    """Yield each line split into trimmed titles, for the caller to recognise its header among them.

    The header decides the delimiter, because the rows may hold decimal commas or names full of commas. A line is
    split at the delimiter that it has most of, or with `try_every_delimiter` once at each. The second suits a
    search of a few lines for a header to which people may have added any text.
    """
    for number, line in numbered_lines:
        delimiters = DELIMITERS if try_every_delimiter else max(DELIMITERS, key=line.count)
        for delimiter in delimiters:
            try:
                titles = split_line(line, delimiter)
            except csv.Error:
                continue
            yield HeaderCandidate(number, delimiter, titles)


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the trimmed cells of a single line. Raises `csv.Error` if it cannot be read."""
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def read_rows(
    lines: Iterable[str], delimiter: str, *, first_line: int, multiline_cells: bool, source: object
) -> Iterator[SplitRow]:
    """Yield the rows that have anything in them. `first_line` is the number of the first of `lines`.

    With `multiline_cells`, a quoted cell may go on over several lines, as a note typed in a spreadsheet does.
    Without it, every line starts a new row, so that a stray quotation mark cannot swallow the rows after it.
    """
    if multiline_cells:
        terminated = (line + "\n" for line in lines)
        return _split(terminated, delimiter, first_line=first_line, source=source)
    # The csv module goes on to the empty second line only if a quotation mark is still open.
    return (
        row
        for number, line in enumerate(lines, first_line)
        for row in _split((line, ""), delimiter, first_line=number, source=source)
    )


def detect_line_ending(content: bytes, encoding: str) -> str:
    """Return the line ending that the start of a file uses, so that an appended row can use the same."""
    sample = content[:_LINE_ENDING_SAMPLE_BYTES].decode(encoding, "replace")
    if "\r\n" in sample:
        return "\r\n"
    if "\r" in sample and "\n" not in sample:
        return "\r"
    return "\n"


def _split(lines: Iterable[str], delimiter: str, *, first_line: int, source: object) -> Iterator[SplitRow]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            next_line = first_line + reader.line_num
            if "".join(cells).strip():
                yield SplitRow(line, next_line - 1, cells)
            line = next_line
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: cannot be read as CSV: {error}") from None
