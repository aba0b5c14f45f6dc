"""The log of one binary: its CSV of rows and its JSONL file of records, read as one list of entries.

`Store.log` returns a `Log`, and only `Store` appends to one. There are two ways to read it. `entries` parses both
files and joins them through `match_rows`. The look-ups of one commit instead search the files from their ends with
`line_search`, so that finding a recent commit, like appending, does not parse a long log. They fall back to
parsing everything when a spreadsheet has changed the CSV's form.
"""

from collections.abc import Iterator
from pathlib import Path

from footprint import limits
from footprint.files import OwnFolder
from footprint.progress import logger
from footprint.store import append_points, record_json, size_csv
from footprint.store.line_search import FileBytes, is_plain_csv, last_line, lines_containing, map_file
from footprint.store.match_rows import pair_rows_with_records
from footprint.store.records import LogEntry, Record
from footprint.store.size_csv import LogLayout, SizeRow
from footprint.store.snapshot_files import id_in
from footprint.text.read import refuse_conflict_markers

# How much of the JSONL file's end the `recent_*` methods search. Missing an older record only costs build time.
_RECENT_BYTES = 4 * limits.MIB
_CONFLICT_MARKERS = ("<<<<<<<", ">>>>>>>")


class Log:
    """The files `<binary>.csv` and `<binary>.jsonl` in the folder of a series. Neither has to exist yet."""

    def __init__(self, folder: Path, binary: str) -> None:
        self.csv = folder / f"{binary}.csv"
        self.jsonl = folder / f"{binary}.jsonl"
        self._entries_by_sha: dict[str, list[LogEntry]] | None = None  # set by `index`

    def entries(self) -> list[LogEntry]:
        """Return every row in file order, then every failed build. A record whose row is gone does not count."""
        # The rows are read first. A writer adds the row last, so each row that is seen has its record on disk.
        rows = size_csv.read(self.csv).rows
        return pair_rows_with_records(rows, self._all_records())

    def build_index(self) -> None:
        """Read the whole log once, so that later look-ups by commit need not search it. Call it before many."""
        if self._entries_by_sha is None:
            self._entries_by_sha = {}
            for entry in self.entries():
                self._entries_by_sha.setdefault(entry.sha, []).append(entry)

    def rows_for_commit(self, sha: str) -> Iterator[LogEntry]:
        """Yield the rows of a commit, newest first."""
        content = map_file(self.csv)
        if self._entries_by_sha is None and not is_plain_csv(content):
            self.build_index()
        if self._entries_by_sha is None:
            yield from self._search_rows(content, sha)
        else:
            yield from (entry for entry in reversed(self._entries_by_sha.get(sha, [])) if entry.succeeded)

    def last_row(self) -> LogEntry | None:
        """Return the last row of the CSV, or None if it has no rows."""
        content = map_file(self.csv)
        if is_plain_csv(content):
            _date, sha, *_sizes = last_line(content).decode().split(",")
            return next(self.rows_for_commit(sha))
        for entry in reversed(self.entries()):
            if entry.succeeded:
                return entry
        return None

    def failures_for_commit(self, sha: str) -> Iterator[LogEntry]:
        """Yield the builds of a commit that failed or overflowed, newest first."""
        if self._entries_by_sha is not None:
            return (entry for entry in reversed(self._entries_by_sha.get(sha, [])) if not entry.succeeded)
        found = self._records_containing(sha)
        return (
            LogEntry.from_record(record) for record in found if record.sha == sha and not record.succeeded
        )

    def recent_with_sources(self, sources_id: str) -> Iterator[Record]:
        """Yield the recent records that have this sources id, newest first."""
        found = self._records_containing(sources_id, within=_RECENT_BYTES)
        return (record for record in found if record.sources_id == sources_id)

    def recent_full_builds(self) -> Iterator[Record]:
        """Yield the recent records of successful builds that were not lean, newest first."""
        found = self._records_containing(record_json.NOT_LEAN, within=_RECENT_BYTES)
        return (record for record in found if record.succeeded and not record.lean)

    def recent_snapshots(self) -> Iterator[str]:
        """Yield the names of the recent records' snapshots, newest first."""
        found = self._records_containing(record_json.HAS_SNAPSHOT, within=_RECENT_BYTES)
        return (record.snapshot for record in found if record.snapshot)

    def find_equivalent_row(self, record: Record) -> LogEntry | None:
        """Return a row that already says all that this record does, if there is one.

        The files are read afresh, because another process may have added the row since this log was indexed.
        """
        if not record.succeeded:
            return None
        on_disk = Log(self.csv.parent, self.csv.stem)
        for entry in on_disk.rows_for_commit(record.sha):
            if entry.record and _makes_redundant(entry.record, record):
                if self._entries_by_sha is not None:
                    indexed = self._entries_by_sha.setdefault(record.sha, [])
                    if entry not in indexed:
                        indexed.append(entry)
                return entry
        return None

    def check_appendable(self) -> None:
        """Raise the error that `append` would raise about the files' content, without writing anything."""
        append_points.find_in_csv(self.csv)
        append_points.find_in_jsonl(self.jsonl)

    def append(self, record: Record, data_folder: OwnFolder) -> None:
        """Add a record and then, if its build succeeded, its row. The caller must hold the store's lock."""
        csv_end, dialect = append_points.find_in_csv(self.csv)
        jsonl_end = append_points.find_in_jsonl(self.jsonl)
        data_folder.append_durably(
            self.jsonl, jsonl_end.prefix + record_json.encode(record), keep=jsonl_end.keep
        )
        if record.succeeded:
            assert record.sizes
            row = dialect.encode(SizeRow(record.date, record.sha, record.sizes))
            data_folder.append_durably(self.csv, csv_end.prefix + row, keep=csv_end.keep)
        if self._entries_by_sha is not None:
            self._entries_by_sha.setdefault(record.sha, []).append(LogEntry.from_record(record))

    def _search_rows(self, content: FileBytes, sha: str) -> Iterator[LogEntry]:
        """Yield the rows of a commit in a plain CSV, walking back through both files in step."""
        older_records = self._records_containing(sha)
        for line in lines_containing(content, sha):
            try:
                row = size_csv.parse_row(line.decode("utf-8", "replace").split(","), LogLayout())
            except ValueError:
                # Someone edited this line. Parsing the whole file either reads it, or names it in an error.
                self.build_index()
                yield from self.rows_for_commit(sha)
                return
            record = _advance_to_record_of(row, older_records)
            if record is None:
                older_records = self._records_containing(sha)  # the search used them up
            yield LogEntry(date=row.date, sha=row.sha, sizes=row.sizes, record=record)

    def _all_records(self) -> Iterator[Record]:
        """Yield the records in file order. A damaged line gets a warning, and a torn last one is just skipped."""
        if not self.jsonl.exists():
            return
        with self.jsonl.open("rb") as file:
            number = 0
            while line := file.readline(limits.RECORD_BYTES + 1):
                number += 1
                where = f"{self.jsonl}, line {number}"
                limits.require(len(line), limits.RECORD_BYTES, where=where, what="bytes in one record")
                try:
                    yield record_json.decode(line, where)
                except ValueError:
                    self._refuse_conflict_marker(line, number)
                    if line.strip() and line.endswith(b"\n"):
                        logger.warning("%s: is not a record, and is left out", where)

    def _refuse_conflict_marker(self, line: bytes, number: int) -> None:
        for marker in _CONFLICT_MARKERS:
            if line.startswith(marker.encode()):
                earlier_lines = "\n" * (number - 1)  # so that the error names the right line
                refuse_conflict_markers(earlier_lines + marker, self.jsonl)

    def _records_containing(self, text: str, within: int | None = None) -> Iterator[Record]:
        """Yield the records whose line contains the text, in any field, newest first."""
        for line in lines_containing(map_file(self.jsonl), text, within):
            try:
                yield record_json.decode(line, self.jsonl)
            except ValueError:
                continue


def _advance_to_record_of(row: SizeRow, candidates: Iterator[Record]) -> Record | None:
    for record in candidates:
        if record.date == row.date and record.sha == row.sha and record.sizes == row.sizes:
            return record
    return None


def _makes_redundant(logged: Record, new: Record) -> bool:
    """Return whether two records of a commit hold the same result. A lean one never stands for a full one."""
    if logged.lean and not new.lean:
        return False
    return (
        logged.sizes == new.sizes
        and id_in(logged.snapshot) == id_in(new.snapshot)
        and logged.failure == new.failure
        and logged.traces == new.traces
        and logged.outside == new.outside
        and logged.environment.id == new.environment.id
        and logged.sources_id == new.sources_id
        and logged.components_id == new.components_id
        and logged.stack == new.stack
    )
