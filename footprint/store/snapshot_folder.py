"""The snapshots of one series: finding one, and storing a new one whole or as a difference.

`Store` reads and writes snapshots through `SnapshotFolder`. A difference's base is always a whole file in the same
folder, so reading takes two files at most. Files are never removed, and there is no index: all that a writer needs
to know is in the files' names and sizes, so the union of two branches' folders is a sound folder.
"""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from footprint import limits
from footprint.binary.snapshot import Snapshot
from footprint.errors import InputError
from footprint.files import OwnFolder
from footprint.store import snapshot_files, snapshots
from footprint.store.json_format import NewerFormat
from footprint.store.snapshot_files import (
    BASE_DIGITS,
    SMALL_BYTES,
    Base,
    SnapshotFile,
    base_in,
    is_whole,
)
from footprint.text.read import read_bytes

_DRAFT = ".incoming"  # a snapshot is written under this name, and then renamed
_RECORDS_SEARCHED = 20  # for bases, which may alternate in a log that two branches add to
_BASES_TRIED = 3
_LARGEST_DIFFERENCE = 1 / 8  # of its base's file
_LARGE_FILE_BYTES = 64 * 1024  # about 10,000 symbols; few of these are kept in memory


class SnapshotFolder:
    """A series' `snapshots` folder, which need not exist. It is listed once, so make one for each read or write."""

    def __init__(self, folder: Path, data_folder: OwnFolder) -> None:
        self._folder = folder
        self._data_folder = data_folder

    def read(self, name: str) -> Snapshot | None:
        """Return the snapshot that a record names, or None if no intact file holds it.

        Another file with the same id will do: a commit that was built again may have been stored in another way.
        """
        if not (is_whole(name) or base_in(name)):  # any other name could lead out of the folder
            return None
        if snapshot := self._read_file(name):
            return snapshot
        others = (other for other in self._names_starting(name[: snapshots.ID_DIGITS]) if other != name)
        return next(filter(None, map(self._read_file, others)), None)

    def file_at_fault(self, name: str) -> Path:
        """Return the file that is missing or damaged, for a snapshot that cannot be read. It may be the base."""
        path, base_id = self._folder / name, base_in(name)
        if base_id and path.exists() and self._read_base(base_id) is None:
            return self._folder / next(self._whole_names(base_id), f"{base_id}*")
        return path

    def write(self, snapshot: Snapshot, recent_names: Iterable[str]) -> str:
        """Store a snapshot unless an intact file has it, and return the file's name. The caller holds the lock.

        `recent_names` are the snapshots of the binary's latest records, newest first. They suggest the base.
        """
        text = snapshots.encode(snapshot)
        snapshot_id = snapshots.id_for(text)
        is_base = bool(self._differences_from(snapshot_id[:BASE_DIGITS]))  # if so, they need it whole
        for name in self._names_starting(snapshot_id):
            if (is_whole(name) or not is_base) and self._read_file(name):
                return name
        file = None if is_base else self._as_difference(snapshot, snapshot_id, recent_names)
        file = file or snapshot_files.encode_whole(text)
        self._data_folder.write_atomically(
            self._folder / file.name, file.content, draft=self._folder / _DRAFT
        )
        return file.name

    def remove_draft(self) -> None:
        """Remove what a killed writer left. The caller holds the lock."""
        self._data_folder.remove(self._folder / _DRAFT)

    def _as_difference(
        self, snapshot: Snapshot, snapshot_id: str, recent_names: Iterable[str]
    ) -> SnapshotFile | None:
        """Return the snapshot as a difference from a recent base, or None if it is time for a whole one.

        Each difference repeats the changes since its base, so they grow. The average cost of a commit is lowest
        if a base is given up once its differences together are as large as itself. It is also given up after one
        large change, which all later differences would have to repeat.
        """
        for base_id in islice(self._recent_base_ids(recent_names), _BASES_TRIED):
            whole_size = max(map(self._size, self._whole_names(base_id)), default=0)
            left = whole_size - sum(map(self._size, self._differences_from(base_id)))
            if whole_size <= SMALL_BYTES or left <= 0:
                continue
            if base := self._read_base(base_id):
                file = snapshot_files.encode_difference(snapshot, snapshot_id, base)
                if len(file.content) <= min(left, max(whole_size * _LARGEST_DIFFERENCE, SMALL_BYTES)):
                    return file
        return None

    def _recent_base_ids(self, recent_names: Iterable[str]) -> Iterator[str]:
        seen = set()
        for recent in islice(recent_names, _RECORDS_SEARCHED):
            for name in self._names_starting(recent[: snapshots.ID_DIGITS]):
                base_id = base_in(name) or name[:BASE_DIGITS]
                if base_id not in seen:
                    seen.add(base_id)
                    yield base_id

    def _read_file(self, name: str) -> Snapshot | None:
        """Return the snapshot in a file, or None if it or its base is missing or damaged."""
        path, base_id = self._folder / name, base_in(name)
        try:
            if is_whole(name):
                return _decode_base(_load(path), path).snapshot
            if base_id and (base := self._read_base(base_id)):
                return snapshot_files.decode_difference(_load(path), base, path)
        except NewerFormat:
            raise
        except (ValueError, InputError):
            pass
        return None

    def _read_base(self, base_id: str) -> Base | None:
        for name in self._whole_names(base_id):
            try:
                return _decode_base(_load(self._folder / name), self._folder / name)
            except NewerFormat:
                raise
            except (ValueError, InputError):
                continue
        return None

    @cached_property
    def _names(self) -> list[str]:
        return os.listdir(self._folder) if self._folder.is_dir() else []

    def _names_starting(self, start: str) -> list[str]:
        return sorted(name for name in self._names if name.startswith(start))

    def _whole_names(self, base_id: str) -> Iterator[str]:
        return filter(is_whole, self._names_starting(base_id))

    def _differences_from(self, base_id: str) -> list[str]:
        return [name for name in self._names if base_id in name and base_in(name) == base_id]

    def _size(self, name: str) -> int:
        return (self._folder / name).lstat().st_size


def _load(path: Path) -> SnapshotFile:
    return SnapshotFile(path.name, read_bytes(path, limits.SNAPSHOT_BYTES))


def _decode_base(file: SnapshotFile, path: Path) -> Base:
    """Decode a whole file, unless that was done lately. The key is its content, so a changed file is noticed.

    Neighbouring commits share a base, and a review goes back and forth among a log's bases.
    """
    return (_decode_large if len(file.content) > _LARGE_FILE_BYTES else _decode_small)(file, path)


def _decode(file: SnapshotFile, path: Path) -> Base:
    return Base(id=file.name[: snapshots.ID_DIGITS], snapshot=snapshot_files.decode_whole(file, path))


_decode_small = lru_cache(maxsize=8)(_decode)
_decode_large = lru_cache(maxsize=2)(_decode)
