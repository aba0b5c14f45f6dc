"""Reads the tables that `MicroProfiler::LogCsv` prints, in a console log or saved again by a spreadsheet.

`console_log` passes in its cleaned lines. Each row has an event's index, tag and ticks. Other output may come
between the rows, so a table has no clear end; the indexes show where the next begins and whether a row was lost.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from footprint.progress import logger
from footprint.runtime.readers.lines import NumberedLine
from footprint.runtime.readers.tflm.events import Event, EventBlock
from footprint.text.csv_dialect import header_candidates, split_line
from footprint.text.numbers import parse_decimal

_COLUMN_TITLES = ("event", "tag", "ticks")
_TWELVE_OR_TWELVE_THOUSAND = re.compile(r"[1-9]\d{0,2}[.,]000")
_LARGEST_INTEGER = 10**15
_LARGEST_WITH_EXPONENT = 10**10  # a spreadsheet has rounded anything larger


@dataclass(frozen=True)
class _EventTableHeader:
    delimiter: str
    columns: tuple[int, ...]  # the positions of `_COLUMN_TITLES`


@dataclass
class _EventTable:
    line: int
    # By index; None where the ticks are damaged.
    events: dict[int, Event | None] = field(default_factory=dict)


def read_event_tables(lines: Sequence[NumberedLine], source: str) -> list[EventBlock]:
    """Return a block for each table. One with a missing or damaged row is left out, since its total would be low."""
    blocks = []
    for table in _find_tables(lines):
        events = [table.events.get(index) for index in range(len(table.events))]
        if None in events:
            problem = f"event {events.index(None)} of this table is missing or has no whole number of ticks"
            logger.warning("%s, line %d: %s; the table is left out", source, table.line, problem)
        else:
            blocks.append(EventBlock(table.line, tuple(filter(None, events)), starts_inference=True))
    return blocks


def _find_tables(lines: Sequence[NumberedLine]) -> list[_EventTable]:
    """Collect the rows under each header. An index of 0 starts a new table even if its header was lost."""
    tables: list[_EventTable] = []
    header = None
    for number, line in lines:
        if new_header := _parse_header(number, line):
            header = new_header
            tables.append(_EventTable(number))
        elif header and (row := _parse_row(line, header)):
            index, event = row
            if index == 0 and tables[-1].events:
                tables.append(_EventTable(number))
            tables[-1].events.setdefault(index, event)
    return tables


def _parse_header(number: int, line: str) -> _EventTableHeader | None:
    lowered = line.lower()
    if "ticks" not in lowered:
        return None
    for candidate in header_candidates([(number, lowered)], try_every_delimiter=False):
        if all(title in candidate.titles for title in _COLUMN_TITLES):
            return _EventTableHeader(candidate.delimiter, tuple(map(candidate.titles.index, _COLUMN_TITLES)))
    return None


def _parse_row(line: str, header: _EventTableHeader) -> tuple[int, Event | None] | None:
    """Return a row's index and event, or None if the line is not a row. The event is None if its ticks are damaged."""
    if header.delimiter not in line:
        return None
    padded_cells = split_line(line, header.delimiter) + [""] * max(header.columns)
    index_text, tag, ticks_text = (padded_cells[column] for column in header.columns)
    index = _parse_integer(index_text)
    # Rows of numbers alone are the application's own output.
    if index is None or not any(map(str.isalpha, tag)):
        return None
    ticks = _parse_integer(ticks_text)
    if ticks is None:
        return index, None
    return index, Event.from_printed(tag, ticks)


def _parse_integer(text: str) -> int | None:
    """Return a whole number as a spreadsheet may write it (11,703 or 7.0 or 1E+00), or None for anything else."""
    if _TWELVE_OR_TWELVE_THOUSAND.fullmatch(text):
        return None
    value = parse_decimal(text, _mark_for_whole_number)
    limit = _LARGEST_WITH_EXPONENT if "e" in text.lower() else _LARGEST_INTEGER
    if value is None or not value.is_integer() or abs(value) >= limit:
        return None
    return int(value)


def _mark_for_whole_number(text: str) -> str:
    """In a whole number such as 11,703 the mark separates thousands, so the decimal mark is the other one."""
    return "." if "," in text else ","
