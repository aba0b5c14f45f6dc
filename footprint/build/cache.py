"""The cache folder. All of it can be deleted at any time; only speed is lost."""

import contextlib
import hashlib
import itertools
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from footprint.config.quantities import parse_bytes
from footprint.errors import FootprintError, InputError

PARTS = {
    "ccache": "compiled objects",
    "keep": "kept paths, such as downloads",
    "logs": "build logs",
    "tune": "trials of tune",
    "mirrors": "repositories that a cluster's client sent",
}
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
            root.mkdir(parents=True, exist_ok=True)
        return cls(root if os.access(root, os.W_OK) else _own_temporary_folder() / "cache", limit)

    @property
    def ccache_limit(self) -> int:
        """ccache evicts by itself, so it gets a fixed half; `trim` holds the rest to the other."""
        return self.limit // 2

    def folder(self, part: str) -> Path:
        path = self.root / part
        if path.is_file():
            path.unlink()
        path.mkdir(parents=True, exist_ok=True)
        # CI services want their cache inside the checkout, where it must not pass for untracked sources.
        if not (ignore := path / _IGNORE).exists() or not ignore.stat().st_size:
            ignore.write_text("*\n")
        return path

    @contextlib.contextmanager
    def workspace(self) -> Iterator[Path]:
        """An empty folder for one build. It has the same path in every run, so that ccache hits."""
        from filelock import FileLock, Timeout

        self.sweep()
        for number in itertools.count():
            folder = self.workspace_path(number)
            try:
                held = FileLock(f"{folder}.lock").acquire(blocking=False)
            except Timeout:
                continue
            with held:
                remove_tree(folder)
                if folder.exists():
                    continue
                try:
                    folder.mkdir()
                    yield folder
                finally:
                    remove_tree(folder)
                return

    def workspace_path(self, number: int) -> Path:
        """All have one length, because a path that gets into a binary has a size."""
        return self._work_folder() / f"{number:03}"

    def sweep(self) -> None:
        """Remove the workspaces of runs that were killed."""
        from filelock import FileLock, Timeout

        for folder in self._work_folder().glob("[0-9][0-9][0-9]"):
            with contextlib.suppress(Timeout), FileLock(f"{folder}.lock").acquire(blocking=False):
                remove_tree(folder)

    def usage(self) -> dict[str, int]:
        return {part: tree_size(self.root / part) for part in PARTS}

    def clear(self) -> None:
        self.sweep()
        for part in PARTS:
            remove_tree(self.root / part)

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
            remove_tree(path)
            excess -= size

    def _work_folder(self) -> Path:
        if _PLAIN_PATH.fullmatch(str(self.root)):
            return self.folder("work")
        # make cannot build into a path with a space in it.
        folder = _own_temporary_folder() / fingerprint(self.root)[:8]
        folder.mkdir(exist_ok=True)
        return folder


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode("utf-8", "surrogateescape")).hexdigest()[:16]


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


def remove_tree(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        with contextlib.suppress(OSError):
            path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # a build may leave read-only folders
        for folder, children, _ in os.walk(path):
            for child in (Path(folder), *(Path(folder, name) for name in children)):
                with contextlib.suppress(OSError):
                    if not child.is_symlink():
                        child.chmod(stat.S_IRWXU)
        shutil.rmtree(path, ignore_errors=True)


def _own_temporary_folder() -> Path:
    base = tempfile.gettempdir()
    folder = Path(base if _PLAIN_PATH.fullmatch(base) else "/tmp").resolve() / f"footprint-{os.getuid()}"
    folder.mkdir(mode=stat.S_IRWXU, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
        raise FootprintError(
            f"{folder} belongs to someone else; set FOOTPRINT_CACHE_DIR to a path with no spaces"
        )
    return folder
