"""Reads the tables that `MicroProfiler::LogCsv` prints, in a console log or saved again by a spreadsheet.

`console_log` passes in its cleaned lines. Each row has an event's index, tag and ticks. Other output may come
between the rows, so a table has no clear end; the indexes show where the next begins and whether a row was lost.
"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from footprint.progress import logger
from footprint.runtime.readers.lines import NumberedLine
from footprint.runtime.readers.tflm.events import Event, EventBlock

_COLUMN_TITLES = ("event", "tag", "ticks")
_DELIMITERS = ",;\t|"
# 12.000 could be twelve or twelve thousand, so neither pattern accepts it.
_NUMBER_WITH_SEPARATORS = re.compile(r"(?!\d+[.,]000$)[1-9]\d{0,2}(?:[,. ']\d{3}){1,5}")
_PLAIN_NUMBER = re.compile(r"(?![1-9]\d{0,2}\.000$)-?\d{1,15}(?:\.\d+)?(?:[eE]\+?0?\d)?")


@dataclass(frozen=True)
class _EventTableHeader:
    delimiter: str
    columns: tuple[int, ...]  # the positions of `_COLUMN_TITLES`


@dataclass
class _EventTable:
    line: int
    events: dict[int, Event | None] = field(
        default_factory=dict
    )  # by index; None where the ticks are damaged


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
        if new_header := _parse_header(line):
            header = new_header
            tables.append(_EventTable(number))
        elif header and (row := _parse_row(line, header)):
            index, event = row
            if index == 0 and tables[-1].events:
                tables.append(_EventTable(number))
            tables[-1].events.setdefault(index, event)
    return tables


def _parse_header(line: str) -> _EventTableHeader | None:
    lowered = line.lower()
    if "ticks" not in lowered:
        return None
    delimiter = max(_DELIMITERS, key=line.count)
    titles = _split_cells(lowered, delimiter)
    if not all(title in titles for title in _COLUMN_TITLES):
        return None
    return _EventTableHeader(delimiter, tuple(titles.index(title) for title in _COLUMN_TITLES))


def _parse_row(line: str, header: _EventTableHeader) -> tuple[int, Event | None] | None:
    """Return a row's index and event, or None if the line is not a row. The event is None if its ticks are damaged."""
    if header.delimiter not in line:
        return None
    padded_cells = _split_cells(line, header.delimiter) + [""] * max(header.columns)
    index_text, tag, ticks_text = (padded_cells[column] for column in header.columns)
    index = _parse_integer(index_text)
    # Rows of numbers alone are the application's own output.
    if index is None or not any(map(str.isalpha, tag)):
        return None
    ticks = _parse_integer(ticks_text)
    if ticks is None:
        return index, None
    return index, Event.from_printed(tag, ticks)


def _split_cells(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _parse_integer(text: str) -> int | None:
    """Return a whole number as a spreadsheet may write it (11,703 or 7.0 or 1E+00), or None for anything else."""
    if _NUMBER_WITH_SEPARATORS.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    if _PLAIN_NUMBER.fullmatch(text) and float(text).is_integer():
        return int(float(text))
    return None
