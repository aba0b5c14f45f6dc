"""Sharing downloads between private checkouts, so that not every build fetches them again.

A target's `keep` lists paths that git ignores and the build fills, such as downloaded libraries. A build skips a
download that exists, whatever its version. So a kept path is reused only by a checkout that would have downloaded
the same: see `pins` for what decides that.

`builder.checkout` restores kept paths before a private build, and `builder.driver` saves them after it. Only what
a private build downloaded itself is saved. It lives in the cache's keep/ folder:

    ID-ID/content      one version of a kept file or folder
    ID-ID/path         where in a checkout it belongs
    ID-ID/inventory    a hash of its files' names, sizes and dates, which shows quickly that it is intact
    ID-ID/digest       a hash of their contents, which decides when the dates have changed, as in a CI cache

A copy in the user's tree is only borrowed, where `users_downloads` finds that it fits. So that not every build has
to copy it, a duplicate waits among the checkouts. That serves only while the original is there and unchanged.
"""

import contextlib
import hashlib
import os
import stat
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

from footprint.builder import run_memory
from footprint.builder.cache import SIZE_FILE, Cache, files_under, tree_size
from footprint.builder.diagnosis import Failure, shows_broken_code
from footprint.builder.inputs.paths import is_within
from footprint.builder.pins import DownloadChoice, PinnedTree
from footprint.builder.users_downloads import Fit, UsersDownloads
from footprint.config.target import Target
from footprint.files import OwnFolder
from footprint.ids import fingerprint
from footprint.progress import logger


class KeptPaths:
    """The kept paths of one build, in the cache and in the user's tree. Make it before the build."""

    def __init__(self, target: Target, user_root: Path, cache: Cache) -> None:
        self._target = target
        self._cache = cache
        self._users = UsersDownloads(target, user_root, cache)
        self._entry_prefix = fingerprint(str(user_root))  # entries are shared only within one clone
        self._tree: PinnedTree | None = None  # the private checkout
        self._restored: set[str] = set()  # the paths that this build did not download
        self._doubtful: list[str] = []  # the user's doubtful copies that were borrowed
        self._withheld: list[str] = []  # the copies that the build gets only if it fails without them
        self._after_setup: dict[str, str] = {}  # the state of each path that `setup` made

    def record_pins_in_user_tree(self) -> None:
        """Record the origin of whatever a build in the user's tree has just downloaded."""
        self._users.record_new_downloads()

    def restore(self, checkout: OwnFolder, *, borrow_doubtful: bool, from_scratch: bool) -> None:
        """Copy into a clean checkout every kept path that is available in the version that it would download.

        A build `from_scratch` is to test the cache, so it gets the cache's copies only once a download has failed.
        """
        if not self._target.keep:
            return
        tree = self._tree = PinnedTree(checkout.root, self._target)
        tree.read_now()
        self._restored = set(tree.kept_paths())  # committed, or untracked files from the user's tree
        for path in sorted({*self._users.paths, *self._cached_paths()}):
            destination = checkout.root / path
            if os.path.lexists(destination) or not checkout.contains(destination):
                continue
            entry = self._cached_entry(path, tree)
            if entry and from_scratch and not borrow_doubtful:
                self._withheld.append(path)
                continue
            if entry is None and self._may_borrow(path, tree, borrow_doubtful):
                entry = self._duplicate_of_users(path)
            if entry is None:
                continue
            try:
                OwnFolder(entry.parent).touch(entry)  # marks it as recently used, for `Cache.trim`
                # Hard links cost nothing, but a setup command may rewrite files that another build is reading.
                checkout.copy_tree(entry / "content", destination, hard_link=not self._target.setup)
                self._restored.add(path)
            except OSError:  # another run has evicted it meanwhile
                checkout.remove(destination)

    def note_what_setup_made(self) -> None:
        """Call this between `setup` and the build, whose variables cannot have chosen what is there by now."""
        if self._tree and self._target.setup:
            new = set(self._tree.kept_paths()) - self._restored
            self._after_setup = {path: _state(self._tree.root / path) for path in new}

    def needs_doubtful_copies(self, failure: Failure | None) -> bool:
        """Whether a build may have failed to download something of which a copy was withheld."""
        withheld = self._withheld
        if not (failure and withheld and self._tree):
            return False
        root = self._tree.root
        return not shows_broken_code(failure) or any(not tree_size(root / path) for path in withheld)

    def save(self, checkout: OwnFolder, compiled: Collection[str]) -> None:
        """Add what a build downloaded to the cache, unless it has these versions already.

        Call this only after a build that succeeded, so that half a download is never kept. A path that holds
        one of the `compiled` files is not kept either: those depend on sources and flags that no pin covers.
        """
        if (tree := self._tree) is None:
            return
        for path in self._restored.intersection(self._doubtful):
            run_memory.not_downloadable.add((self._users.tree.root, self._target.series, path))
            logger.warning(
                "%s could not be downloaded, so your copy is used; footprint cannot tell whether it is the one "
                "that the variables of %s choose",
                path,
                self._target.series,
            )
        for path in set(tree.kept_paths()) - self._restored:
            original = checkout.root / path
            if not checkout.contains(original):
                continue  # what lies behind a link to the outside is the user's, and must not be hard-linked
            if any(other.startswith(f"{path}/") or path.startswith(f"{other}/") for other in self._restored):
                continue  # it may hold a borrowed copy
            choice = tree.choice_of_build(path)
            if path in self._after_setup and self._after_setup[path] == _state(original):
                choice = tree.choice_of_setup(path)
            elif any(is_within(file, path) for file in compiled):
                logger.warning(
                    "%s is not kept, because the build compiles into it; `keep` only the download", path
                )
                continue
            entry = self._entry(path, tree, choice)
            if not entry.exists():
                _store(entry, path, original=original, is_users=False)

    def _entry(self, path: str, tree: PinnedTree, choice: DownloadChoice) -> Path:
        """Return the cache's folder for one version of a kept path. It may not exist."""
        name = f"{self._entry_prefix}-{fingerprint(path, tree.pins_id(path), choice.id)}"
        return self._cache.folder("keep").root / name

    def _cached_entry(self, path: str, tree: PinnedTree) -> Path | None:
        choices = [tree.choice_of_build(path)]
        if self._target.setup:
            choices.append(tree.choice_of_setup(path))
        keep_folder = self._cache.folder("keep")
        for choice in choices:
            entry = self._entry(path, tree, choice)
            if _is_intact(entry, keep_folder):
                return entry
            keep_folder.remove(entry)
        return None

    def _cached_paths(self) -> list[str]:
        """Return the target's kept paths of which the cache has any version."""
        paths = []
        for path_file in self._cache.folder("keep").root.glob(f"{self._entry_prefix}-*/path"):
            with contextlib.suppress(OSError):
                paths.append(os.fsdecode(path_file.read_bytes()))
        return [path for path in paths if any(fnmatchcase(path, pattern) for pattern in self._target.keep)]

    def _may_borrow(self, path: str, tree: PinnedTree, borrow_doubtful: bool) -> bool:
        if path not in self._users.paths or self._users.tree.pins_id(path) != tree.pins_id(path):
            return False
        fit = self._users.fit(path)
        if fit is Fit.OTHER_PINS:
            logger.info(
                "%s was downloaded before its pins last changed; `touch` it if it is the right version", path
            )
        if fit is Fit.DOUBTFUL:
            if (
                borrow_doubtful
                or (self._users.tree.root, self._target.series, path) in run_memory.not_downloadable
            ):
                self._doubtful.append(path)
                return True
            self._withheld.append(path)
        return fit is Fit.FITS

    def _duplicate_of_users(self, path: str) -> Path:
        """Return an entry with the user's copy as it is now. A build must not get hard links to the original."""
        original, folder = self._users.tree.root / path, self._cache.checkouts()
        prefix = f"borrowed-{fingerprint(str(original))}"
        entry = folder.root / f"{prefix}-{_state(original.resolve())}"
        if not _is_intact(entry, folder):
            for outdated in folder.root.glob(f"{prefix}-*"):
                self._cache.throw_away(outdated)
            _store(entry, path, original=original, is_users=True)
        return entry


def _store(entry: Path, path: str, *, original: Path, is_users: bool) -> None:
    """Create an entry. It is renamed into place, so that no other build sees half of it."""
    folder = OwnFolder(entry.parent)
    staging = folder.make_unique_folder()
    try:
        folder.copy_tree(original, staging / "content", hard_link=not is_users)
        folder.write(staging / "path", os.fsencode(path))
        folder.write(staging / "inventory", _inventory(staging).encode())
        if is_users:
            folder.write(staging / SIZE_FILE, str(tree_size(staging)).encode())
        else:
            folder.write(staging / "digest", _digest(staging).encode())
        with contextlib.suppress(OSError):  # another build stored it first
            folder.rename(staging, entry)
    finally:
        folder.remove(staging)


def _state(path: Path) -> str:
    """Return an id that changes whenever a file at or below a path does."""
    return fingerprint(
        sorted((name, status.st_size, status.st_ctime_ns) for name, status in files_under(path))
    )


def _inventory(entry: Path) -> str:
    files = files_under(entry / "content")
    return fingerprint(sorted((name, status.st_size, status.st_mtime_ns) for name, status in files))


def _digest(entry: Path) -> str:
    """Return an id of an entry's files that does not depend on their dates."""
    files = []
    for name, status in files_under(entry / "content"):
        path = f"{entry / 'content'}{name}"
        if stat.S_ISLNK(status.st_mode):
            files.append((name, "link", os.readlink(path)))
        elif stat.S_ISREG(status.st_mode):
            kind = "program" if status.st_mode & stat.S_IXUSR else "file"
            with open(path, "rb") as file:
                files.append((name, kind, hashlib.file_digest(file, "sha256").hexdigest()))
    return fingerprint(sorted(files))


def _is_intact(entry: Path, keep_folder: OwnFolder) -> bool:
    """Return whether a cache entry exists and is as it was stored. A build can change it through a hard link.

    A CI service's archive rounds the files' dates, and drops those of links. The contents are then read once, and
    the new dates are recorded.
    """
    try:
        inventory = _inventory(entry).encode()
        if (entry / "inventory").read_bytes() == inventory:
            return True
        if (entry / "digest").read_bytes() != _digest(entry).encode():
            return False
        keep_folder.write(entry / "inventory", inventory)
    except OSError:
        return False
    return True
