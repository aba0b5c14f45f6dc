"""The kept paths in the user's tree: may a build use them? `kept_paths` and `measure.placement` ask.

A download does not say what it is a version of. footprint knows that only of one that it saw a build make. Of any
other it can tell whether the pin files changed after it was put there, but not which variables chose it. What it
has learnt is in the cache's keep/ folder, in a file `origin-ID` for each path.
"""

import enum
import re
import stat
from pathlib import Path

from footprint.builder.cache import Cache
from footprint.builder.pins import PinnedTree
from footprint.config.target import Target
from footprint.git.repository import Repository
from footprint.ids import fingerprint

_CLOCK_SLACK_SECONDS = 60
_RECORD = re.compile(r"(\w{16}) (\w{16}|unknown)")  # the ids of the pins and of the `DownloadChoice`


class Fit(enum.Enum):
    """Whether a download in the user's tree is the one that a clean build of that tree would make."""

    FITS = enum.auto()
    OTHER_PINS = enum.auto()
    OTHER_VARIABLES = enum.auto()
    DOUBTFUL = enum.auto()  # of unknown origin, and the target sets variables that might choose another


class UsersDownloads:
    """One target's kept paths in the user's tree."""

    def __init__(self, target: Target, root: Path, cache: Cache) -> None:
        self.tree = PinnedTree(root, target)
        # A cluster worker's mirror has no working tree.
        self.paths = self.tree.kept_paths() if (root / ".git").exists() else []
        self._target = target
        self._cache = cache

    def fit(self, path: str) -> Fit:
        """Return how one of `paths` suits the pin files of the user's tree and the target's variables."""
        pins_id, choice_id = self._origin(path)
        if pins_id != self.tree.pins_id(path):
            return Fit.OTHER_PINS
        choice = self.tree.choice_of_build(path)
        if choice_id != "unknown":
            return Fit.FITS if choice_id == choice.id else Fit.OTHER_VARIABLES
        if self.tree.is_named_in_scripts(path, self._target.series_vars):
            return Fit.OTHER_VARIABLES  # --var asks for something else than the usual build has
        return Fit.FITS if choice.is_plain else Fit.DOUBTFUL

    def record_new_downloads(self) -> None:
        """Record the origin of whatever a build in the user's tree has just downloaded."""
        for path in self.tree.kept_paths():
            if path not in self.paths:
                self._record(path, self.tree.choice_of_build(path).id)

    def _origin(self, path: str) -> tuple[str | None, str]:
        """Return the ids of the pins and the choice that a path was downloaded under. The pins may be unknown."""
        record = self._record_file(path)
        if record.is_file() and (ids := _RECORD.fullmatch(record.read_text("latin-1"))):
            return ids[1], ids[2]
        if self._have_pins_changed_since_placed(path):
            return None, "unknown"
        self._record(path, "unknown")
        return self.tree.pins_id(path), "unknown"

    def _record(self, path: str, choice_id: str) -> None:
        ids = f"{self.tree.pins_id(path)} {choice_id}"
        self._cache.folder("keep").write(self._record_file(path), ids.encode())

    def _record_file(self, path: str) -> Path:
        changed = (self.tree.root / path).lstat().st_ctime_ns
        name = fingerprint(str(self.tree.root), path, changed, self._target.pins)
        return self._cache.folder("keep").root / f"origin-{name}"

    def _have_pins_changed_since_placed(self, path: str) -> bool:
        """Whether a pin file was written, as by `git pull` or an edit, or committed after a path got there."""
        root, pins = self.tree.root, self.tree.pin_files(path)
        repository, placed_at = Repository(root), self._time_placed(path)
        # Files that were there before the first commit have only ever had one version.
        reflogs = repository.common_dir / "logs"
        since = max(placed_at, reflogs.stat().st_mtime_ns if reflogs.exists() else 0)
        if any((root / pin).is_file() and (root / pin).stat().st_mtime_ns > since for pin in pins):
            return True
        committed_at = repository.last_change_time(pins)
        # The only commit of a shallow clone seems to add every file, so its date says nothing.
        if not committed_at or not repository.find("HEAD^"):
            return False
        return committed_at > placed_at / 1e9 + _CLOCK_SLACK_SECONDS

    def _time_placed(self, path: str) -> int:
        """Return when a path got into the tree, which may have been with a folder that was moved or linked there."""
        times = [(self.tree.root / path).lstat().st_ctime_ns]
        for parent in Path(path).parents[:-1]:
            status = (self.tree.root / parent).lstat()
            # A new entry in a folder sets both of its times, and a move only this one.
            if stat.S_ISLNK(status.st_mode) or status.st_ctime_ns != status.st_mtime_ns:
                times.append(status.st_ctime_ns)
        return max(times)
