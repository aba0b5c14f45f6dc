"""Which record of the JSONL file belongs to which row of the CSV.

The two files cannot be paired line by line: people delete rows, spreadsheets sort them and round their dates, and
a killed writer can leave a record without a row. `Log.entries` calls `pair_rows_with_records` with all of both.
"""

from collections.abc import Iterable, Sequence

from footprint.binary.figures import Sizes
from footprint.store.records import LogEntry, Record
from footprint.store.size_csv import SizeRow

_MICROSECONDS_PER_MILLISECOND = 1000


def pair_rows_with_records(rows: Sequence[SizeRow], records: Iterable[Record]) -> list[LogEntry]:
    """Return an entry for every row, in order, followed by one for every build that did not succeed.

    A record belongs to a row with the same SHA and sizes, and to one row at most. Those that also have the same
    date are paired first, from the last row back. Then a row whose date may have been rounded takes the earliest
    record that is left. A successful record that no row takes is left out.
    """
    unpaired: dict[tuple[str, Sizes | None], list[Record]] = {}
    failures = []
    for record in records:
        if record.succeeded:
            unpaired.setdefault((record.sha, record.sizes), []).append(record)
        else:
            failures.append(LogEntry.from_record(record))

    same_date_records = [_take_same_date(unpaired.get((row.sha, row.sizes)), row) for row in reversed(rows)]
    same_date_records.reverse()

    entries = []
    for row, paired in zip(rows, same_date_records, strict=True):
        if paired is None and _may_have_rounded_date(row):
            candidates = unpaired.get((row.sha, row.sizes))
            if candidates:
                paired = candidates.pop(0)
        entries.append(LogEntry(date=row.date, sha=row.sha, sizes=row.sizes, record=paired))
    return entries + failures


def _take_same_date(candidates: list[Record] | None, row: SizeRow) -> Record | None:
    """Remove and return the last of the candidates that has exactly the row's date."""
    if candidates:
        for index in reversed(range(len(candidates))):
            if candidates[index].date == row.date:
                return candidates.pop(index)
    return None


def _may_have_rounded_date(row: SizeRow) -> bool:
    """Return whether a spreadsheet could have saved this date: they keep nothing finer than milliseconds."""
    return row.date.microsecond % _MICROSECONDS_PER_MILLISECOND == 0
