"""The cache folder. All of it can be deleted at any time; only speed is lost."""

import contextlib
import itertools
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from footprint.config.quantities import parse_bytes
from footprint.errors import FootprintError, InputError
from footprint.files import OwnFolder, create_folder
from footprint.ids import fingerprint

PARTS = ("ccache", "keep", "logs", "tune", "mirrors")
DEFAULT_LIMIT = "10G"
_IGNORE = ".gitignore"
_PLAIN_PATH = re.compile(r"[\w/.+-]+", re.ASCII)


@dataclass(frozen=True)
class Cache:
    root: Path
    limit: int

    @classmethod
    def default(cls) -> "Cache":
        try:
            limit = parse_bytes(os.environ.get("FOOTPRINT_CACHE_SIZE") or DEFAULT_LIMIT)
        except ValueError as error:
            raise InputError(f"FOOTPRINT_CACHE_SIZE: {error}") from None
        if chosen := os.environ.get("FOOTPRINT_CACHE_DIR"):
            return cls(Path(chosen).resolve(), limit)
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        root = Path(home, "footprint").resolve()
        with contextlib.suppress(OSError):
            create_folder(root)
        return cls(root if os.access(root, os.W_OK) else _own_temporary_folder().root / "cache", limit)

    @property
    def ccache_limit(self) -> int:
        """ccache evicts by itself, so it gets a fixed half; `trim` holds the rest to the other."""
        return self.limit // 2

    def folder(self, part: str) -> OwnFolder:
        """One of the cache's top-level folders, created if it is missing."""
        cache, path = create_folder(self.root), self.root / part
        if path.is_file() or not cache.contains(path):
            cache.remove(path)
        folder = cache.subfolder(path)
        # CI services want their cache inside the checkout, where it must not pass for untracked sources.
        if not (ignore := path / _IGNORE).exists() or not ignore.stat().st_size:
            folder.write(ignore, b"*\n")
        return folder

    @contextlib.contextmanager
    def workspace(self) -> Iterator[OwnFolder]:
        """An empty folder for one build. It has the same path in every run, so that ccache hits."""
        self.sweep()
        work = self._work_folder()
        for number in itertools.count():
            path = self.workspace_path(number)
            with work.lock(path.with_suffix(".lock"), wait=False) as is_free:
                if not is_free:
                    continue
                work.remove(path)
                if path.exists():
                    continue
                try:
                    yield work.subfolder(path)
                finally:
                    work.remove(path)
                return

    def workspace_path(self, number: int) -> Path:
        """All have one length, because a path that gets into a binary has a size."""
        return self._work_folder().root / f"{number:03}"

    def sweep(self) -> None:
        """Remove the workspaces of runs that were killed."""
        work = self._work_folder()
        for path in work.root.glob("[0-9][0-9][0-9]"):
            with work.lock(path.with_suffix(".lock"), wait=False) as is_free:
                if is_free:
                    work.remove(path)

    def clear(self) -> None:
        self.sweep()
        for part in PARTS:
            OwnFolder(self.root).remove(self.root / part)

    def trim(self) -> None:
        """Drop what was used longest ago until the cache is within its limit."""
        entries = []
        for path in (path for part in PARTS if part != "ccache" for path in (self.root / part).glob("[!.]*")):
            with contextlib.suppress(OSError):
                entries.append((path.stat().st_mtime, tree_size(path), path))
        excess = sum(size for _, size, _ in entries) - (self.limit - self.ccache_limit)
        for _, size, path in sorted(entries):
            if excess <= 0:
                break
            OwnFolder(self.root).remove(path)
            excess -= size

    def _work_folder(self) -> OwnFolder:
        if _PLAIN_PATH.fullmatch(str(self.root)):
            return self.folder("work")
        # make cannot build into a path with a space in it.
        temporary = _own_temporary_folder()
        return temporary.subfolder(temporary.root / fingerprint(str(self.root))[:8])


@dataclass(frozen=True)
class CacheUsage:
    """The result of `footprint cache`, in bytes."""

    path: Path
    limit: int
    parts: dict[str, int]

    @property
    def total(self) -> int:
        return sum(self.parts.values())


def cache_usage(clear_first: bool) -> CacheUsage:
    """`footprint cache`: return the size of each part of the cache, after emptying it if asked to."""
    cache = Cache.default()
    if clear_first:
        cache.clear()
    return CacheUsage(cache.root, cache.limit, {part: tree_size(cache.root / part) for part in PARTS})


def files_under(path: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Every file and link below a path, or the path itself, by relative name."""
    names = [""] if path.is_symlink() or not path.is_dir() else []
    for folder, _, files in os.walk(path) if not names else ():
        names += [os.path.join(folder, name)[len(str(path)) :] for name in files]
    for name in names:
        with contextlib.suppress(OSError):
            yield name, os.lstat(f"{path}{name}")


def tree_size(path: Path) -> int:
    return sum(status.st_size for _, status in files_under(path))


def _own_temporary_folder() -> OwnFolder:
    base = tempfile.gettempdir()
    folder = Path(base if _PLAIN_PATH.fullmatch(base) else "/tmp").resolve() / f"footprint-{os.getuid()}"
    create_folder(folder, mode=stat.S_IRWXU)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
        raise FootprintError(
            f"{folder} belongs to someone else; set FOOTPRINT_CACHE_DIR to a path with no spaces"
        )
    return OwnFolder(folder)
