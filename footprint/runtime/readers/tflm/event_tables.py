"""The tables that MicroProfiler::LogCsv prints, in a console log or saved again by a spreadsheet."""

import csv
import re
from collections.abc import Iterator, Sequence

from footprint.progress import logger
from footprint.runtime.readers.tflm.inferences import Burst, Event, printed_event

_COLUMNS = ("event", "tag", "ticks")
# 12.000 could be twelve or twelve thousand, so neither form takes it.
_GROUPED = re.compile(r"(?!\d+[.,]000$)[1-9]\d{0,2}(?:[,. ']\d{3}){1,5}")
_NUMBER = re.compile(r"(?![1-9]\d{0,2}\.000$)-?\d{1,15}(?:\.\d+)?(?:[eE]\+?0?\d)?")

_Rows = dict[int, Event | None]  # by index; None where the row is damaged


def event_tables(lines: Sequence[tuple[int, str]], source: str) -> Iterator[Burst]:
    for line, rows in _tables(lines):
        events = [rows.get(index) for index in range(len(rows))]
        if None in events:
            problem = f"event {events.index(None)} of this table is missing or has no whole number of ticks"
            logger.warning("%s, line %d: %s; the table is left out", source, line, problem)
        else:
            yield Burst(line, tuple(filter(None, events)), fresh=True)


def _tables(lines: Sequence[tuple[int, str]]) -> list[tuple[int, _Rows]]:
    tables: list[tuple[int, _Rows]] = []
    delimiter, columns = "", list[int]()
    for number, line in lines:
        if "ticks" in line.lower():
            found = max(",;\t|", key=line.count)
            titles = _cells(line.lower(), found)
            if all(name in titles for name in _COLUMNS):
                delimiter, columns = found, [titles.index(name) for name in _COLUMNS]
                tables.append((number, {}))
                continue
        if not tables or delimiter not in line:
            continue
        cells = _cells(line, delimiter) + [""] * max(columns)
        index, tag, ticks = (cells[column] for column in columns)
        # Rows of numbers alone are the application's own output.
        if (place := _whole(index)) is not None and any(map(str.isalpha, tag)):
            if place == 0 and tables[-1][1]:
                tables.append((number, {}))
            count = _whole(ticks)
            tables[-1][1].setdefault(place, None if count is None else printed_event(tag, count))
    return tables


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _whole(text: str) -> int | None:
    if _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    return int(float(text)) if _NUMBER.fullmatch(text) and float(text).is_integer() else None
