"""footprint's cache folder. All of it can be deleted at any time; only speed is lost.

The cache holds ccache's objects, kept downloads, build logs, `tune`'s saved trials and a cluster worker's mirrors.
It also lends each build a workspace: an empty folder for its private checkout and its output. Between builds, a
checkout waits in checkouts/. What is no longer needed is moved to trash/, and removed there while work goes on.
`footprint cache` calls `cache_usage`.
"""

import contextlib
import itertools
import os
import re
import stat
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from footprint.config.quantities import parse_bytes
from footprint.errors import FootprintError, InputError
from footprint.files import OwnFolder, create_folder
from footprint.ids import fingerprint
from footprint.progress import logger
from footprint.system import IS_POSIX, require_posix

# The top-level folders that count towards the limit, and what each holds.
PARTS = {
    "ccache": "compiled objects",
    "keep": "kept paths, such as downloads",
    "logs": "build logs",
    "tune": "trials of tune",
    "mirrors": "repositories that a cluster's client sent",
    "checkouts": "private checkouts that wait for their next build",
    "inputs": "what earlier builds read",
}
SIZE_FILE = "size"  # in a waiting checkout's folder, so that no start has to add its files up
DEFAULT_LIMIT = "10G"
_PATH_THAT_MAKE_ACCEPTS = re.compile(r"[\w/.+-]+", re.ASCII)  # make cannot build into a path with a space
_CI_VARIABLES = ("CI", "GITHUB_ACTIONS", "GITLAB_CI")
_REMOVAL_THREAD = "footprint-removal"


class _EvictionCandidate(NamedTuple):
    """A file or folder that `Cache.trim` may remove. These sort in the order in which it does."""

    is_slow_to_replace: bool  # all but a checkout
    last_used: float
    size: int
    path: Path


@dataclass(frozen=True)
class Cache:
    """The cache folder, and the number of bytes that it may hold."""

    root: Path
    limit: int

    @classmethod
    def default(cls) -> "Cache":
        """Return the cache that FOOTPRINT_CACHE_DIR and FOOTPRINT_CACHE_SIZE choose.

        Without FOOTPRINT_CACHE_DIR it lies in the user's cache folder, or in a temporary folder if that one
        is not writable.
        """
        try:
            limit = parse_bytes(os.environ.get("FOOTPRINT_CACHE_SIZE") or DEFAULT_LIMIT)
        except ValueError as error:
            raise InputError(f"FOOTPRINT_CACHE_SIZE: {error}") from None
        if chosen := os.environ.get("FOOTPRINT_CACHE_DIR"):
            return cls(Path(chosen).resolve(), limit)

        cache_home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        root = Path(cache_home, "footprint").resolve()
        with contextlib.suppress(OSError):
            create_folder(root)
        if IS_POSIX and not os.access(root, os.W_OK):
            root = _users_temporary_folder().root / "cache"
        return cls(root, limit)

    @property
    def ccache_limit(self) -> int:
        """ccache's half of the limit. ccache evicts by itself; `trim` holds the rest to the other half."""
        return self.limit // 2

    def folder(self, part: str) -> OwnFolder:
        """Return one of the cache's top-level folders, after creating it if it is missing."""
        cache = create_folder(self.root)
        path = self.root / part
        if not cache.contains(path):
            logger.warning(
                "%s: removed this link out of the cache; FOOTPRINT_CACHE_DIR moves the whole cache", path
            )
            cache.remove(path)
        elif path.is_file():
            cache.remove(path)
        folder = cache.subfolder(path)
        # CI services want their cache inside the checkout, where it must not look like untracked sources.
        gitignore = path / ".gitignore"
        if not gitignore.exists() or not gitignore.stat().st_size:
            folder.write(gitignore, b"*\n")
        return folder

    @contextlib.contextmanager
    def workspace(self) -> Iterator[OwnFolder]:
        """Lend an empty folder to one build, and remove it afterwards.

        Workspaces are numbered, and the lowest free number is taken. So builds get the same paths in every run,
        which ccache needs in order to hit.
        """
        require_posix()
        self.sweep()
        workspaces = self._workspaces_folder()
        for number in itertools.count():
            path = _workspace_path(workspaces, number)
            with workspaces.lock(path.with_suffix(".lock"), wait=False) as is_free:
                if not is_free:
                    continue
                workspaces.remove(path)
                if path.exists():  # an earlier build left something that cannot be removed
                    continue
                try:
                    yield workspaces.subfolder(path)
                finally:
                    self.throw_away(path)
                return

    def workspace_paths(self, count: int) -> list[Path]:
        """Return the paths of the first `count` workspaces, whether they exist or not."""
        workspaces = self._workspaces_folder()
        return [_workspace_path(workspaces, number) for number in range(count)]

    def sweep(self) -> None:
        """Remove the workspaces of runs that were killed."""
        workspaces = self._workspaces_folder()
        for path in workspaces.root.glob("[0-9][0-9][0-9]"):
            with workspaces.lock(path.with_suffix(".lock"), wait=False) as is_free:
                if is_free:
                    self.throw_away(path)

    def checkouts(self) -> OwnFolder:
        """Return the folder in which checkouts wait for their next build."""
        return self._folder_beside_workspaces("checkouts")

    def move(self, old: Path, new: Path) -> None:
        """Move a folder between a workspace and `checkouts`, at once or not at all."""
        OwnFolder(self._working_root()).rename(old, new)

    def throw_away(self, path: Path) -> None:
        """Free the path of a workspace or a waiting checkout at once, and remove its files in the background."""
        if not os.path.lexists(path):
            return
        try:
            trash = self._folder_beside_workspaces("trash")
            place = trash.make_unique_folder()
            try:
                self.move(path, place / "content")
            finally:
                _remove_in_background(trash, place)
        except OSError:
            OwnFolder(self._working_root()).remove(path)

    def finish(self) -> None:
        """End a command's builds: wait for the removals, and in a CI job remove the checkouts too.

        A job saves its whole cache, and a checkout that was restored from an archive could not be trusted.
        """
        if any(os.environ.get(name, "") not in ("", "false", "0") for name in _CI_VARIABLES):
            for path in self.checkouts().root.glob("[!.]*"):
                self.throw_away(path)
        _wait_for_removals()

    def clear(self) -> None:
        """Remove everything that footprint put in the cache, except the workspaces of running builds."""
        self.sweep()
        _wait_for_removals()
        for part in PARTS:
            self._owner_of(part).remove(self.path_of(part))
        self._owner_of("trash").remove(self.path_of("trash"))

    def trim(self) -> None:
        """Remove checkouts, and then what was used longest ago, until the cache is within its limit."""
        trash = self._folder_beside_workspaces("trash")
        for path in trash.root.glob("[!.]*"):  # left by a run that was killed
            _remove_in_background(trash, path)
        candidates = self._eviction_candidates()
        excess = sum(candidate.size for candidate in candidates) - (self.limit - self.ccache_limit)
        for candidate in sorted(candidates):
            if excess <= 0:
                break
            if candidate.is_slow_to_replace:
                OwnFolder(self.root).remove(candidate.path)
            else:
                self.throw_away(candidate.path)
            excess -= candidate.size

    def _eviction_candidates(self) -> list[_EvictionCandidate]:
        candidates = []
        for part in PARTS:
            if part == "ccache":
                continue
            for path in self.path_of(part).glob("[!.]*"):
                with contextlib.suppress(OSError):  # another run may have just removed it
                    is_checkout = part == "checkouts"
                    size = _checkout_size(path) if is_checkout else tree_size(path)
                    candidates.append(_EvictionCandidate(not is_checkout, path.stat().st_mtime, size, path))
        return candidates

    def path_of(self, part: str) -> Path:
        """Return where one of the cache's top-level folders is, without creating it."""
        return self._owner_of(part).root / part

    def _owner_of(self, part: str) -> OwnFolder:
        return OwnFolder(self._working_root() if part in ("checkouts", "trash") else self.root)

    def _working_root(self) -> Path:
        """Return the folder that holds the workspaces, and all that is moved to and from them."""
        if not IS_POSIX or _PATH_THAT_MAKE_ACCEPTS.fullmatch(str(self.root)):
            return self.root
        return _users_temporary_folder().root / fingerprint(str(self.root))[:8]

    def _folder_beside_workspaces(self, part: str) -> OwnFolder:
        return Cache(self._working_root(), self.limit).folder(part)

    def _workspaces_folder(self) -> OwnFolder:
        root = self._working_root()
        if root == self.root:
            return self.folder("work")
        return OwnFolder(root.parent).subfolder(root)


def _remove_in_background(trash: OwnFolder, path: Path) -> None:
    threading.Thread(target=trash.remove, args=(path,), name=_REMOVAL_THREAD).start()


def _wait_for_removals() -> None:
    for thread in threading.enumerate():
        if thread.name == _REMOVAL_THREAD and thread.is_alive():
            thread.join()


def _checkout_size(folder: Path) -> int:
    try:
        return int((folder / SIZE_FILE).read_bytes())
    except (OSError, ValueError):
        return tree_size(folder)


def _workspace_path(workspaces: OwnFolder, number: int) -> Path:
    """All workspaces have paths of the same length, because a path in a binary adds to its size."""
    return workspaces.root / f"{number:03}"


@dataclass(frozen=True)
class CacheUsage:
    """The result of `footprint cache`, in bytes."""

    path: Path
    limit: int
    parts: dict[str, int]

    @property
    def total(self) -> int:
        """The size of all parts together."""
        return sum(self.parts.values())


def cache_usage(clear_first: bool) -> CacheUsage:
    """`footprint cache`: return the size of each part of the cache, after emptying it if asked to."""
    cache = Cache.default()
    if clear_first:
        cache.clear()
    return CacheUsage(cache.root, cache.limit, {part: tree_size(cache.path_of(part)) for part in PARTS})


def files_under(path: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the name and status of every file below a folder. Links are not followed.

    A name is what follows `path`, such as "/src/main.c". If `path` is itself a file or a link, it is the only
    result, and its name is empty.
    """
    if path.is_symlink() or not path.is_dir():
        names = [""]
    else:
        start = len(str(path))
        names = [os.path.join(folder, file)[start:] for folder, _, files in os.walk(path) for file in files]
    for name in names:
        with contextlib.suppress(OSError):
            yield name, os.lstat(f"{path}{name}")


def tree_size(path: Path) -> int:
    """Return the bytes in a file, or in all files below a folder. A missing path has none."""
    return sum(status.st_size for _, status in files_under(path))


def _users_temporary_folder() -> OwnFolder:
    """Return a temporary folder that belongs to this user, and that make can build into."""
    parent = tempfile.gettempdir()
    if not _PATH_THAT_MAKE_ACCEPTS.fullmatch(parent):
        parent = "/tmp"
    folder = Path(parent).resolve() / f"footprint-{os.getuid()}"
    create_folder(folder, mode=stat.S_IRWXU)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
        raise FootprintError(
            f"{folder} belongs to someone else; set FOOTPRINT_CACHE_DIR to a path with no spaces"
        )
    return OwnFolder(folder)
