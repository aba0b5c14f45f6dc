"""The only code that creates, changes or removes files. tests/test_architecture.py enforces that.

There are two kinds of destination:

- A folder that footprint manages: the data folder, the cache, a private checkout, a folder of charts. Such a
  folder holds symbolic links that footprint did not make, because commits and builds put them there. Every
  change goes through `OwnFolder`, which never follows a link out of the folder.
- A file that the user named, such as `--output FILE`. The `*_named` functions write exactly that path, through
  links too, so that /dev/stdout works. They never remove anything.

Reading is not restricted. Text encodings are the job of `footprint.text`.
"""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from footprint.errors import InputError
from footprint.system import IS_POSIX

_LOCK_FILE = ".lock"


class LinkLeadsOutside(InputError):
    """A write was refused because a symbolic link would have taken it out of footprint's folder."""

    def __init__(self, path: Path, folder: Path) -> None:
        super().__init__(
            f"{path}: leads out of {folder} through a symbolic link, and footprint writes only inside that "
            "folder; replace the link with the file or folder that it points to"
        )


class OwnFolder:
    """A folder in which footprint may write and remove files.

    The root itself may be a link: it is what the user configured. Below the root, a path counts as inside only
    if it still is after every link in it is resolved. Methods take whole paths, such as `folder.root / "a"`.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._real_root = Path(os.path.realpath(root))

    def contains(self, path: Path) -> bool:
        """Whether `path` is inside the folder once all its links are followed."""
        return Path(os.path.realpath(path)).is_relative_to(self._real_root)

    def require(self, path: Path) -> None:
        """Raise `LinkLeadsOutside` unless `path` is inside the folder."""
        if not self.contains(path):
            raise LinkLeadsOutside(path, self.root)

    def subfolder(self, path: Path) -> "OwnFolder":
        """Create a folder if it is missing, and return it with a boundary of its own."""
        self.make_folder(path)
        return OwnFolder(path)

    def make_folder(self, path: Path) -> None:
        """Create a folder and its parents, if they are missing."""
        self.require(path)
        path.mkdir(parents=True, exist_ok=True)

    def make_unique_folder(self) -> Path:
        """Create an empty folder with a name that no other process uses."""
        return Path(tempfile.mkdtemp(dir=self.root))

    def write(self, path: Path, content: bytes) -> None:
        """Create or overwrite a file."""
        self._prepare(path)
        path.write_bytes(content)

    def write_script(self, path: Path, content: bytes) -> None:
        """Create or overwrite a file that can be run."""
        self.write(path, content)
        path.chmod(0o755)

    def write_atomically(self, path: Path, content: bytes, draft: Path) -> None:
        """Write `draft` and rename it to `path`, so that a crash leaves the whole file or none of it."""
        self._prepare(draft)
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            self.rename(draft, path)
        except OSError as error:
            self.remove(draft)
            raise OSError(error.errno, error.strerror, str(path)) from None

    def append(self, path: Path, content: bytes) -> None:
        """Add to the end of a file, which is created if it is missing."""
        self._prepare(path)
        with path.open("ab") as file:
            file.write(content)

    def append_durably(self, path: Path, content: bytes, keep: int) -> None:
        """Cut a file down to `keep` bytes, add to it, and wait for the disk. A failed write is taken back."""
        self._prepare(path)
        with path.open("ab", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > keep:
                file.truncate(keep)
            try:
                while content:
                    content = content[os.write(file.fileno(), content) :]
                os.fsync(file.fileno())
            except OSError as error:
                file.truncate(keep)
                raise OSError(error.errno, error.strerror, str(path)) from None

    def make_link(self, path: Path, points_to: Path) -> None:
        """Create a symbolic link. It may point anywhere, since no method follows it out of the folder."""
        self.make_folder(path.parent)
        path.symlink_to(points_to)

    def copy_file(self, original: Path, copy: Path) -> None:
        """Copy a file with its permissions, or a symbolic link as a link. The copy gets today's date."""
        self._prepare(copy)
        shutil.copy(original, copy, follow_symlinks=False)

    def copy_tree(self, original: Path, copy: Path, hard_link: bool) -> None:
        """Copy a file or a whole folder, dates included, to a path that does not exist yet.

        Links below `original` are copied as links. With `hard_link`, files are shared with the original where
        the file system allows it, so pass it only for originals that are footprint's own.
        """

        def copy_one(source: str | Path, destination: str | Path) -> None:
            if hard_link:
                with contextlib.suppress(OSError):
                    os.link(source, destination)
                    return
            shutil.copy2(source, destination)

        self._prepare(copy)
        if original.is_dir():
            shutil.copytree(original, copy, symlinks=True, copy_function=copy_one)
        else:
            copy_one(original, copy)

    def rename(self, old: Path, new: Path) -> None:
        """Move a file or folder within this folder. An existing file at `new` is replaced."""
        self.require(old.parent)
        self.require(new.parent)
        old.replace(new)

    def touch(self, path: Path) -> None:
        """Set the modification time of an existing file or folder to now."""
        self.require(path)
        os.utime(path)

    def set_dates(self, path: Path, nanoseconds: int) -> None:
        """Set the access and modification times of a file, a folder or a link itself."""
        self.require(path if path == self.root else path.parent)
        os.utime(path, ns=(nanoseconds, nanoseconds), follow_symlinks=False)

    def remove(self, path: Path) -> None:
        """Remove a file, a link or a whole folder, as far as permissions allow.

        A link is removed, not what it points to. A path that lies behind a link to the outside is left alone:
        it names nothing in this folder.
        """
        if path.name == ".." or not self.contains(path.parent):
            return
        if path.is_symlink() or not path.is_dir():
            with contextlib.suppress(OSError):
                path.unlink()
            return
        shutil.rmtree(path, ignore_errors=True)
        if path.exists():  # a build may leave read-only folders
            _make_folders_writable(path)
            shutil.rmtree(path, ignore_errors=True)

    @contextlib.contextmanager
    def lock(self, path: Path, wait: bool) -> Iterator[bool]:
        """Hold an exclusive lock on a file, and yield whether it was granted. A process that dies releases it.

        Only builds take such locks, so this need not work on Windows.
        """
        import fcntl

        self._prepare(path)
        with path.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
                granted = True
            except BlockingIOError:
                granted = False
            yield granted

    @contextlib.contextmanager
    def lock_all(self) -> Iterator[None]:
        """Wait until no other process holds the whole folder, and hold it.

        The lock is on the folder itself, so it leaves no file. Windows cannot lock a folder, and gets a lock file.
        """
        if not IS_POSIX:
            from filelock import FileLock

            self.require(self.root / _LOCK_FILE)
            with FileLock(self.root / _LOCK_FILE):
                yield
            return
        import fcntl

        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _prepare(self, path: Path) -> None:
        """Check a file's path before it is written, and create its parent folders."""
        self.require(path)
        self.make_folder(path.parent)


def _make_folders_writable(top: Path) -> None:
    for parent, children, _ in os.walk(top):
        for folder in (Path(parent), *(Path(parent, name) for name in children)):
            with contextlib.suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(stat.S_IRWXU)


def create_folder(root: Path, mode: int = 0o777) -> OwnFolder:
    """Create the root of one of footprint's folders, if it is missing."""
    root.mkdir(mode=mode, parents=True, exist_ok=True)
    return OwnFolder(root)


def is_same_file(first: Path, second: Path) -> bool:
    """Return whether two paths lead to one file, by any kind of link, or will once their folders are made."""
    first, second = Path(os.path.realpath(first)), Path(os.path.realpath(second))
    return first == second or (first.exists() and second.exists() and first.samefile(second))


def write_named(path: Path, content: str | bytes) -> None:
    """Write bytes or UTF-8 text to a file that the user named."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode("utf-8", "replace") if isinstance(content, str) else content)


def append_named(path: Path, content: bytes) -> None:
    """Add to the end of a file that the user named."""
    with path.open("ab") as file:
        file.write(content)


def create_named(path: Path, text: str, executable: bool = False) -> None:
    """Create a file that the user asked for. Raises FileExistsError where anything is there already."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o777 if executable else 0o666, exist_ok=False)
    path.write_text(text, encoding="utf-8", newline="\n")
