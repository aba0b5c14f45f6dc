"""One binary's CSV and JSONL files. Finding a recent commit and appending cost the same at any length."""

import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path

from footprint import limits
from footprint.errors import InputError
from footprint.files import OwnFolder
from footprint.progress import logger
from footprint.store import records, size_csv
from footprint.store.records import LogEntry, Record
from footprint.store.size_csv import Dialect, SizeRow
from footprint.text.read import read_bytes, refuse_conflict_markers

Content = bytes | mmap.mmap
_PLAIN_ROW = re.compile(rb"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?,[0-9a-f]{40,64}(?:,\d+){4}\n")
# How far back a commit with the same sources is looked for; a miss only costs a build.
_RECENT_BYTES = 4 << 20


class Log:
    def __init__(self, folder: Path, binary: str) -> None:
        self.csv, self.jsonl = folder / f"{binary}.csv", folder / f"{binary}.jsonl"
        self._by_sha: dict[str, list[LogEntry]] | None = None

    def entries(self) -> list[LogEntry]:
        """Every row in file order, then every failed build. A record whose row is gone does not count."""
        rows = self._table().rows  # first, because a writer adds the row last
        waiting: dict[object, list[Record]] = {}
        failures = []
        for record in self._records():
            if record.sizes is None:
                failures.append(LogEntry.of(record))
            else:
                waiting.setdefault((record.sha, record.sizes), []).append(record)
        found = [_take(waiting.get((row.sha, row.sizes)), row, exact=True) for row in reversed(rows)][::-1]
        found = [
            record or _take(waiting.get((row.sha, row.sizes)), row, exact=False)
            for row, record in zip(rows, found, strict=True)
        ]
        return [LogEntry(*row, record) for row, record in zip(rows, found, strict=True)] + failures

    def index(self) -> None:
        """Read everything once, before many look-ups."""
        if self._by_sha is None:
            self._by_sha = {}
            for entry in self.entries():
                self._by_sha.setdefault(entry.sha, []).append(entry)

    def rows_of(self, sha: str) -> Iterator[LogEntry]:
        """The rows of a commit, newest first."""
        content = _mapped(self.csv)
        if self._by_sha is None and not _is_plain(content):
            self.index()
        if self._by_sha is not None:
            yield from (entry for entry in reversed(self._by_sha.get(sha, [])) if entry.succeeded)
            return
        unused = self._records_with(sha)
        for line in _lines_with(content, sha):
            try:
                row = size_csv.parse_row(line.decode("utf-8", "replace").split(","), Dialect())
            except ValueError:
                self.index()  # names the line, or reads its other spelling
                yield from self.rows_of(sha)
                return
            record = next((each for each in unused if (each.date, each.sha, each.sizes) == row), None)
            if record is None:
                unused = self._records_with(sha)
            yield LogEntry(*row, record)

    def last_row(self) -> LogEntry | None:
        content = _mapped(self.csv)
        if _is_plain(content):
            return next(self.rows_of(next(_lines_with(content, ",")).split(b",")[1].decode()))
        return next((entry for entry in reversed(self.entries()) if entry.succeeded), None)

    def failures_of(self, sha: str) -> Iterator[LogEntry]:
        """The failed builds of a commit, newest first."""
        if self._by_sha is not None:
            return (entry for entry in reversed(self._by_sha.get(sha, [])) if not entry.succeeded)
        return (
            LogEntry.of(each) for each in self._records_with(sha) if each.sha == sha and not each.succeeded
        )

    def recent_with_sources(self, sources_id: str) -> Iterator[Record]:
        """Yield the recent records that have this sources id, newest first."""
        found = self._records_with(sources_id, _RECENT_BYTES)
        return (record for record in found if record.sources_id == sources_id)

    def recent_full_builds(self) -> Iterator[Record]:
        """Yield the recent records of successful builds that were not lean, newest first."""
        found = self._records_with(records.NOT_LEAN, _RECENT_BYTES)
        return (record for record in found if record.succeeded and not record.lean)

    def row_like(self, record: Record) -> LogEntry | None:
        """A row that already says all that this record does, be it from another process."""
        for entry in Log(self.csv.parent, self.csv.stem).rows_of(record.sha) if record.sizes else ():
            if (old := entry.record) and _substance(old) == _substance(record) and old.lean <= record.lean:
                if self._by_sha is not None and entry not in self._by_sha.setdefault(record.sha, []):
                    self._by_sha[record.sha].append(entry)
                return entry
        return None

    def check(self) -> None:
        """Raise now what `append` would raise."""
        self._csv_ending()
        self._jsonl_ending()

    def append(self, record: Record, data_folder: OwnFolder) -> None:
        """The caller holds the store's lock."""
        csv_length, csv_prefix, dialect = self._csv_ending()
        jsonl_length, jsonl_prefix = self._jsonl_ending()
        data_folder.append_durably(self.jsonl, jsonl_prefix + records.encode(record), keep=jsonl_length)
        if record.sizes:
            row = dialect.encode(SizeRow(record.date, record.sha, record.sizes))
            data_folder.append_durably(self.csv, csv_prefix + row, keep=csv_length)
        if self._by_sha is not None:
            self._by_sha.setdefault(record.sha, []).append(LogEntry.of(record))

    def _table(self) -> size_csv.SizeTable:
        table = size_csv.parse(read_bytes(self.csv) if self.csv.exists() else b"", self.csv)
        if table.torn:
            logger.warning("%s: its last line is unfinished, and is left out", self.csv)
        return table

    def _records(self) -> Iterator[Record]:
        if not self.jsonl.exists():
            return
        with self.jsonl.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(limits.RECORD_BYTES + 1), b""), 1):
                where = f"{self.jsonl}, line {number}"
                limits.require(len(line), limits.RECORD_BYTES, where, "bytes in one record")
                try:
                    yield records.decode(line, where)
                except ValueError:
                    if line.startswith((b"<<<<<<<", b">>>>>>>")):
                        refuse_conflict_markers("\n" * (number - 1) + line[:7].decode(), self.jsonl)
                    if line.strip() and line.endswith(b"\n"):
                        logger.warning("%s: is not a record, and is left out", where)

    def _records_with(self, text: str, within: int | None = None) -> Iterator[Record]:
        for line in _lines_with(_mapped(self.jsonl), text, within):
            try:
                yield records.decode(line, self.jsonl)
            except ValueError:
                continue

    def _csv_ending(self) -> tuple[int, bytes, Dialect]:
        """How much of the file to keep, and what must come before a new row."""
        content = _mapped(self.csv)
        if _is_plain(content):
            return len(content), b"", Dialect()
        table = self._table()
        if table.dialect is None:
            return 0, size_csv.HEADER.encode(), Dialect()
        dialect = table.dialect
        breaks = [character.encode(dialect.encoding) for character in "\r\n"]
        unit = len(breaks[0])
        last_line = max(content.rfind(each) for each in breaks) + unit
        if table.torn or content[last_line:] == b"\x1a":
            return last_line, b"", dialect
        return len(content), dialect.newline.encode(dialect.encoding) * (last_line < len(content)), dialect

    def _jsonl_ending(self) -> tuple[int, bytes]:
        content = _mapped(self.jsonl)
        start = content.rfind(b"\n", 0, max(len(content) - 1, 0)) + 1
        line = content[start:]
        try:
            records.decode(line, self.jsonl)
        except ValueError:
            if line.startswith(b">>>>>>>"):
                raise InputError(
                    f"{self.jsonl}: ends in a merge-conflict marker; resolve the conflict first"
                ) from None
            return (len(content) if line.endswith(b"\n") else start), b""
        return len(content), b"" if line.endswith(b"\n") else b"\n"


def _substance(record: Record) -> tuple[object, ...]:
    ids = (record.environment.id, record.sources_id, record.components_id)
    return (record.sizes, record.snapshot, record.failure, record.traces, *ids)


def _take(candidates: list[Record] | None, row: SizeRow, exact: bool) -> Record | None:
    """The record of this row. A spreadsheet rounds dates, so the second pass does without them."""
    for index in reversed(range(len(candidates))) if candidates and exact else ():
        if candidates and candidates[index].date == row.date:
            return candidates.pop(index)
    return candidates.pop(0) if candidates and not exact and not row.date.microsecond % 1000 else None


def _mapped(path: Path) -> Content:
    if not path.exists():
        return b""
    with path.open("rb") as file:
        return (
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if os.fstat(file.fileno()).st_size else b""
        )


def _is_plain(content: Content) -> bool:
    """As footprint and TFLM write it, so that it can be searched and appended to without being parsed."""
    header = size_csv.HEADER.encode()
    last_line = content[content.rfind(b"\n", 0, max(len(content) - 1, 0)) + 1 :]
    return (
        content[: len(header)] == header and bool(_PLAIN_ROW.fullmatch(last_line)) and content.find(b"<") < 0
    )


def _lines_with(content: Content, text: str, within: int | None = None) -> Iterator[bytes]:
    """From the last to the first."""
    end = len(content)
    floor = max(end - within, 0) if within else 0
    while (found := content.rfind(text.encode(), floor, end)) >= 0:
        end = content.rfind(b"\n", 0, found) + 1
        stop = content.find(b"\n", found)
        yield content[end : stop if stop >= 0 else len(content)]
