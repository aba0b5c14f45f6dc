"""The data folder, through which the rest of footprint reads and writes logged sizes.

The folder has a subfolder for each series (a target with its architecture, build type and variables). That holds
a `Log` for each binary, and the snapshots that their records name. `measure.project` opens the `Store`. Every
write goes through `Store.append`, which takes the lock and keeps the order that makes a crash harmless.
"""

import contextlib
import errno
import os
from dataclasses import replace
from pathlib import Path

from footprint import limits
from footprint.binary.snapshot import Snapshot
from footprint.builder.inputs.outside import Outside
from footprint.config.target import validate_name
from footprint.errors import InputError
from footprint.files import OwnFolder
from footprint.progress import logger
from footprint.store import outside as outside_file
from footprint.store import refuted
from footprint.store.log import Log
from footprint.store.records import LogEntry, Record
from footprint.store.snapshot_folder import SnapshotFolder
from footprint.text.read import read_bytes

_SNAPSHOT_FOLDER = "snapshots"
_GIT_ATTRIBUTES = ("*.csv merge=union", "*.jsonl merge=union", "*.gz binary", "*.bz2 binary", "*.zst binary")
_LOCK_FILE_PREFIXES = (".", "~$")  # of the files that editors and spreadsheets leave beside an open log


class Store:
    """The logs and snapshots in one data folder, which need not exist until something is appended."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._own_folder = OwnFolder(folder)
        self._outsides: dict[str, Outside] = {}  # by the file's name
        self._refuted: dict[str, dict[str, set[str]]] = {}  # by series
        self._logs: dict[tuple[str, str], Log] = {}
        self._snapshots_in_memory: dict[str, Snapshot] = {}

    def series(self) -> list[str]:
        """Return the names of the series that have a log, sorted."""
        if not self.folder.is_dir():
            return []
        return sorted(path.name for path in self.folder.iterdir() if self.binaries(path.name))

    def binaries(self, series: str) -> list[str]:
        """Return the names of the binaries that have a log in a series, sorted."""
        folder = self.folder / series
        if not folder.is_dir():
            return []
        names = {
            path.stem for path in folder.iterdir() if path.is_file() and path.suffix in (".csv", ".jsonl")
        }
        return sorted(name for name in names if not name.startswith(_LOCK_FILE_PREFIXES))

    def log(self, series: str, binary: str) -> Log:
        """Return a binary's log. It is the same object each time, so that its index is kept."""
        if (series, binary) not in self._logs:
            self._logs[series, binary] = Log(self.folder / series, binary)
        return self._logs[series, binary]

    def snapshot(self, series: str, entry: LogEntry) -> Snapshot | None:
        """Return an entry's snapshot, or None if it has none. A missing or damaged file also gets a warning."""
        if entry.record is None or entry.record.snapshot is None:
            return None
        name = entry.record.snapshot
        if name in self._snapshots_in_memory:
            return self._snapshots_in_memory[name]
        folder = self._snapshot_folder(series)
        snapshot = folder.read(name)
        if snapshot is None:
            path = folder.file_at_fault(name)
            state = "damaged" if path.exists() else "missing"
            logger.warning(
                "%s: this snapshot is %s; its symbols return when its commit is built again", path, state
            )
        return snapshot

    def outside(self, record: Record) -> Outside | None:
        """Return what a record's build read outside the repository, or None if its file is missing or damaged."""
        name = record.outside or ""
        if name not in self._outsides and outside_file.FILE_NAME.fullmatch(name):
            with contextlib.suppress(ValueError, InputError):
                content = read_bytes(self.folder / outside_file.FOLDER / name, limits.SNAPSHOT_BYTES)
                self._outsides[name] = outside_file.decode(name, content)
        return self._outsides.get(name)

    def add_outside(self, record: Record, outside: Outside) -> Record:
        """Store what a build read outside the repository, and return its record with that file's name."""
        name, content = outside_file.encode(outside)
        record = replace(record, outside=name)
        if self.outside(record) is None:
            folder = self.folder / outside_file.FOLDER
            self._own_folder.make_folder(folder)
            with self._own_folder.lock_all():
                self._own_folder.write_atomically(folder / name, content, draft=folder / ".incoming")
        return record

    def environments_differ(self, old: LogEntry, new: LogEntry) -> bool:
        """Return whether something outside the repository that two rows' builds both used was different."""
        if old.record is None or new.record is None or old.record.outside == new.record.outside:
            return False
        before, after = self.outside(old.record), self.outside(new.record)
        return before is not None and after is not None and before.conflicts_with(after)

    def refute(self, series: str, binary: str, record: Record) -> None:
        """Mark a record's figures as wrong for its commit."""
        folder = self.folder / series / refuted.FOLDER
        self._own_folder.make_folder(folder)
        self._own_folder.write(folder / refuted.file_name(binary, record), f"{binary}\n".encode())
        self._refuted.pop(series, None)

    def refuted_at(self, series: str, binary: str, record: Record) -> set[str]:
        """Return the commits for which figures like this record's have been found wrong."""
        if series not in self._refuted:
            self._refuted[series] = refuted.read(self.folder / series / refuted.FOLDER)
        commits = self._refuted[series]
        return commits.get(refuted.figures_id(binary, record), set()) if commits else set()

    def check_writable(self, series: str, binaries: list[str]) -> None:
        """Raise an error now if these binaries could not be logged, rather than after a long build."""
        logs = [self.log(series, binary) for binary in binaries]
        paths = [self.folder / series]
        for log in logs:
            paths += (log.csv, log.jsonl)
        for path in paths:
            self._own_folder.require(path)
            _require_writable(path)
        self._own_folder.require(self.folder / series / _SNAPSHOT_FOLDER)
        self._own_folder.require(self.folder / ".gitattributes")
        for log in logs:
            log.check_appendable()

    def append(
        self, series: str, binary: str, record: Record, snapshot: Snapshot | None = None, once: bool = False
    ) -> LogEntry:
        """Store a record with its snapshot and its row, and return its entry.

        The snapshot is written first and the row last, so that a run killed at any moment leaves a store that can
        be read. With `once`, an equivalent row that the log already has is returned, and no second one is added.
        """
        folder = self.folder / validate_name(series, "series")
        log = self.log(series, validate_name(binary, "binary"))
        self._own_folder.make_folder(folder)
        with self._own_folder.lock_all():
            self._write_git_attributes()
            snapshot_folder = self._snapshot_folder(series)
            snapshot_folder.remove_draft()
            if snapshot:
                name = snapshot_folder.write(snapshot, recent_names=log.recent_snapshots())
                record = replace(record, snapshot=name)
            if once and (existing := log.find_equivalent_row(record)):
                return existing
            log.append(record, self._own_folder)
        return LogEntry.from_record(record)

    def hold_in_memory(self, record: Record, snapshot: Snapshot | None) -> LogEntry:
        """Return an entry without storing it. `Store.snapshot` finds its snapshot as long as this object lives."""
        if snapshot:
            name = f"unstored-{len(self._snapshots_in_memory)}"
            self._snapshots_in_memory[name] = snapshot
            record = replace(record, snapshot=name)
        return LogEntry.from_record(record)

    def _write_git_attributes(self) -> None:
        """Ask git to merge two branches' logs by keeping the lines of both. The user's own attributes are kept."""
        path = self.folder / ".gitattributes"
        text = path.read_text("utf-8", errors="replace") if path.exists() else ""
        addition = "".join(line + "\n" for line in _GIT_ATTRIBUTES if line not in text)
        if not addition:
            return
        if text and not text.endswith("\n"):
            addition = "\n" + addition
        self._own_folder.append(path, addition.encode())

    def _snapshot_folder(self, series: str) -> SnapshotFolder:
        return SnapshotFolder(self.folder / series / _SNAPSHOT_FOLDER, self._own_folder)


def _require_writable(path: Path) -> None:
    """Raise an OSError unless the path can be written to, or created in the nearest folder that exists."""
    existing = next(candidate for candidate in (path, *path.parents) if candidate.exists())
    if existing != path and not existing.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, "is a file, so the log cannot be kept in it", str(existing))
    if not os.access(existing, os.W_OK):
        raise PermissionError(errno.EACCES, "is read-only, so nothing can be logged", str(existing))
