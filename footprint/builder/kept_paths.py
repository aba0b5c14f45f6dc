"""Ignored paths, such as downloads, that checkouts share as long as their pins are the same."""

import contextlib
import glob
import os
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from footprint.builder.cache import Cache, files_under
from footprint.config.globs import path_matcher
from footprint.config.target import Target
from footprint.files import OwnFolder
from footprint.git.repository import Repository
from footprint.ids import fingerprint

_CLOCK_SLACK_SECONDS = 60


class _Tree:
    """The kept paths and the pins of one checkout."""

    def __init__(self, root: Path, target: Target) -> None:
        self.root, self._target = root, target

    def kept_paths(self) -> list[str]:
        return [path for pattern in self._target.keep for path in glob.glob(pattern, root_dir=self.root)]

    def pin_files(self, path: str) -> list[str]:
        name = glob.escape(os.path.basename(path))
        matches = path_matcher(tuple(pattern.replace("{name}", name) for pattern in self._target.pins))
        return [file for file in self._all_pins if matches(file)]

    def pins(self, path: str) -> str:
        return fingerprint([(file, self._all_pins[file]) for file in self.pin_files(path)])

    @cached_property
    def _all_pins(self) -> dict[str, str]:
        matches = path_matcher(tuple(pattern.replace("{name}", "*") for pattern in self._target.pins))
        return {
            file: fingerprint((self.root / file).read_bytes()) if (self.root / file).is_file() else info
            for file, info in Repository(self.root).working_tree.index_entries().items()
            if matches(file)
        }


class KeptPaths:
    def __init__(self, target: Target, user_root: Path, cache: Cache) -> None:
        self._target, self._cache = target, cache
        self._user = _Tree(user_root, target)
        self._prefix = fingerprint(str(user_root), target.setup)

    def stale_in_user_tree(self) -> list[str]:
        """Paths that were fetched under other pins than the working tree's, so that a build there is not clean."""
        paths = self._user.kept_paths() if self._target.pins else []
        return [path for path in paths if self._is_stale(path)]

    def pin_files(self, path: str) -> list[str]:
        """Return the files in the user's tree that choose which version of a kept path is downloaded."""
        return self._user.pin_files(path)

    def restore(self, checkout: OwnFolder) -> None:
        if not self._target.keep:
            return
        tree, kept = _Tree(checkout.root, self._target), self._cache.folder("keep")
        in_user_tree = self._user.kept_paths() if (self._user.root / ".git").exists() else []
        for path in sorted({*in_user_tree, *self._stored_paths()}):
            entry, destination = self._entry(path, tree), checkout.root / path
            if os.path.lexists(destination) or not checkout.contains(destination):
                continue
            if not _is_intact(entry):
                kept.remove(entry)
                if (
                    path not in in_user_tree
                    or self._user.pins(path) != tree.pins(path)
                    or self._is_stale(path)
                ):
                    continue
                self._store(entry, path, self._user.root / path, link=False)
            try:
                kept.touch(entry)
                # Links cost nothing, but a setup command may rewrite files that another build is reading.
                checkout.copy_tree(entry / "content", destination, hard_link=not self._target.setup)
            except OSError:  # evicted meanwhile
                checkout.remove(destination)

    def save(self, checkout: OwnFolder) -> None:
        """Only after a build that succeeded, so that half a download is never kept."""
        tree = _Tree(checkout.root, self._target)
        for path in tree.kept_paths():
            # What lies behind a link to the outside is the user's, and must not be hard-linked into builds.
            if checkout.contains(checkout.root / path) and not (entry := self._entry(path, tree)).exists():
                self._store(entry, path, checkout.root / path, link=True)

    def _entry(self, path: str, tree: _Tree) -> Path:
        return self._cache.folder("keep").root / f"{self._prefix}-{fingerprint(path, tree.pins(path))}"

    def _stored_paths(self) -> list[str]:
        paths = []
        for note in self._cache.folder("keep").root.glob(f"{self._prefix}-*/path"):
            with contextlib.suppress(OSError):
                paths.append(os.fsdecode(note.read_bytes()))
        return [path for path in paths if any(fnmatchcase(path, pattern) for pattern in self._target.keep)]

    def _store(self, entry: Path, path: str, original: Path, link: bool) -> None:
        kept = self._cache.folder("keep")
        staging = kept.make_unique_folder()
        try:
            kept.copy_tree(original, staging / "content", hard_link=link)
            kept.write(staging / "path", os.fsencode(path))
            kept.write(staging / "inventory", _inventory(staging).encode())
            with contextlib.suppress(OSError):  # another build stored it first
                kept.rename(staging, entry)
        finally:
            kept.remove(staging)

    def _is_stale(self, path: str) -> bool:
        """A path has the pins under which footprint first saw it, unless it is older than they are."""
        status = (self._user.root / path).lstat()
        kept = self._cache.folder("keep")
        seen = kept.root / f"seen-{fingerprint(self._prefix, path, status.st_ctime_ns)}"
        pins = self._user.pins(path)
        if seen.is_file() and len(first := seen.read_bytes()) == len(pins):
            return first != pins.encode()
        files = self._user.pin_files(path)
        repository = Repository(self._user.root)
        changed = repository.last_change_time(files)
        has_parent = repository.find("HEAD^")  # a shallow tip adds every file
        if has_parent and changed and changed > status.st_ctime + _CLOCK_SLACK_SECONDS:
            return True
        kept.write(seen, pins.encode())
        return False


def _inventory(entry: Path) -> str:
    files = files_under(entry / "content")
    return fingerprint(sorted((name, status.st_size, status.st_mtime_ns) for name, status in files))


def _is_intact(entry: Path) -> bool:
    try:
        return (entry / "inventory").read_bytes() == _inventory(entry).encode()
    except OSError:
        return False
