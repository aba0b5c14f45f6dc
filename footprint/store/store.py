"""The data folder. Only this module and its helpers touch it."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from footprint import limits
from footprint.binary.snapshot import Snapshot
from footprint.config.target import validate_name
from footprint.errors import InputError
from footprint.files import OwnFolder
from footprint.progress import logger
from footprint.store import snapshots
from footprint.store.log import Log
from footprint.store.records import LogEntry, NewerFormat, Record
from footprint.text.read import read_bytes

_ATTRIBUTES = ("*.csv merge=union", "*.jsonl merge=union", "*.gz binary")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._own = OwnFolder(folder)
        self._logs: dict[tuple[str, str], Log] = {}
        self._unstored: dict[str, Snapshot] = {}

    def series(self) -> list[str]:
        children = self.folder.iterdir() if self.folder.is_dir() else ()
        return sorted(each.name for each in children if each.is_dir() and self.binaries(each.name))

    def binaries(self, series: str) -> list[str]:
        folder = self.folder / series
        files = (each for each in folder.iterdir() if each.is_file()) if folder.is_dir() else ()
        # Editors and spreadsheets leave lock files that start with these.
        names = {each.stem for each in files if each.suffix in (".csv", ".jsonl")}
        return sorted(name for name in names if not name.startswith((".", "~$")))

    def log(self, series: str, binary: str) -> Log:
        if (series, binary) not in self._logs:
            self._logs[series, binary] = Log(self.folder / series, binary)
        return self._logs[series, binary]

    def snapshot(self, series: str, entry: LogEntry) -> Snapshot | None:
        """None where there is none; one that is missing or damaged also gets a warning."""
        name = entry.record.snapshot if entry.record else None
        if name is None or name in self._unstored:
            return self._unstored.get(name or "")
        path = self.folder / series / "snapshots" / name
        if (snapshot := _read_snapshot(path) if snapshots.NAME.fullmatch(name) else None) is None:
            state = "damaged" if path.exists() else "missing"
            logger.warning(
                "%s: this snapshot is %s; its symbols return when its commit is built again", path, state
            )
        return snapshot

    def check_writable(self, series: str, binaries: list[str]) -> None:
        """Fail before a long build, not after it."""
        logs = [self.log(series, binary) for binary in binaries]
        for path in (self.folder / series, *(file for log in logs for file in (log.csv, log.jsonl))):
            self._own.require(path)
            existing = next(each for each in (path, *path.parents) if each.exists())
            if existing != path and not existing.is_dir():
                raise NotADirectoryError(
                    errno.ENOTDIR, "is a file, so the log cannot be kept in it", str(existing)
                )
            if not os.access(existing, os.W_OK):
                raise PermissionError(errno.EACCES, "is read-only, so nothing can be logged", str(existing))
        self._own.require(self.folder / series / "snapshots")
        self._own.require(self.folder / ".gitattributes")
        for log in logs:
            log.check()

    def append(
        self, series: str, binary: str, record: Record, snapshot: Snapshot | None = None, once: bool = False
    ) -> LogEntry:
        """Snapshot first and CSV row last, so that a run killed at any moment leaves a store that reads.

        With `once`, a row that the log already has is not added again.
        """
        folder = self.folder / validate_name(series, "series")
        log = self.log(series, validate_name(binary, "binary"))
        self._own.make_folder(folder)
        with self._locked():
            self._ask_for_union_merges()
            self._own.remove(folder / "snapshots" / ".incoming")
            if snapshot:
                record = replace(record, snapshot=self._write_snapshot(folder / "snapshots", snapshot))
            if once and (existing := log.row_like(record)):
                return existing
            log.append(record, self._own)
        return LogEntry.of(record)

    def hold_in_memory(self, record: Record, snapshot: Snapshot | None) -> LogEntry:
        """An entry that is not stored, but whose snapshot `snapshot` finds for as long as this object lives."""
        if snapshot:
            record = replace(record, snapshot=f"unstored-{len(self._unstored)}")
            self._unstored[str(record.snapshot)] = snapshot
        return LogEntry.of(record)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # The lock is on the folder itself. It leaves no file, and writers with different caches still meet at it.
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _ask_for_union_merges(self) -> None:
        path = self.folder / ".gitattributes"
        text = path.read_text(errors="replace") if path.exists() else ""
        if missing := [line for line in _ATTRIBUTES if line not in text]:
            if text and not text.endswith("\n"):
                missing.insert(0, "")
            self._own.append(path, "".join(line + "\n" for line in missing).encode())

    def _write_snapshot(self, folder: Path, snapshot: Snapshot) -> str:
        name, content = snapshots.encode(snapshot)
        if _read_snapshot(folder / name) is None:
            self._own.write_atomically(folder / name, content, draft=folder / ".incoming")
        return name


def _read_snapshot(path: Path) -> Snapshot | None:
    try:
        return snapshots.decode(path.name, read_bytes(path, limits.SNAPSHOT_BYTES), path)
    except NewerFormat:
        raise
    except (ValueError, InputError):
        return None
