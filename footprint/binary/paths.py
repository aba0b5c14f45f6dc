"""Spelling the paths of sources and object files so that they are the same on every machine and in every checkout.

Debug data and link maps hold whatever paths the build used. Two builds of one commit must still give the same
rows, or a diff would show every symbol as moved. sources.py passes each path through `Roots`.

A path is read by its own spelling, never by the rules of the system that footprint runs on. One from Windows
loses its backslashes and its drive, and is compared without regard to case.

A linker input is an object file or an archive member as a map names it: main.o or /usr/lib/libc.a(memcpy.o).
"""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path, PurePath, PurePosixPath

from footprint.binary import rust_paths

LINKER_STUBS = "linker stubs"  # what GNU ld's map gives as the object of a veneer
LINKER_INPUT_ENDINGS = (".o", ".obj", ")")  # of an object file, or an archive member such as libc.a(memcpy.o)
_ARCHIVE_MEMBER = re.compile(r"(?P<archive>.*\.(?:a|l|lib|rlib))\((?P<member>.*)\)", re.IGNORECASE)
# The compiler driver's own objects have a new name in every build.
_TEMPORARY_OBJECT = re.compile(
    r"(?:^|/)cc\w{6}\.(?:[\w.]{0,255}\.)?o$|\.ltrans\d*(?:\.ltrans)?\.o$|\.lto\.[^/]{0,255}o$|^lto\.tmp$"
    r"|(?:^|/)rustc\w{6}/symbols\.o$"
)
# clang's start with the name of the source, as in /tmp/main-1a2b3c.o.
_CLANG_TEMPORARY_OBJECT = re.compile(r"^/.*/([^/]+)-[0-9a-f]{6}\.o$")
_RUSTC_TEMPORARY_LIBRARY = re.compile(r"(?:^|(?<=/))rustc\w{6}/(?=[^/]+\.rlib$)")
_ROOT_OR_HOME_FOLDER = re.compile(r"^/(?:(?:home|[Uu]sers)/[^/]+/|root/)?")
# With forward slashes: C:/, //?/C:/ for a long path, Cygwin's /cygdrive/c/, and //?/UNC/ before a server's name.
_DRIVE = re.compile(r"(?://[?.]/)?[A-Za-z]:/|/cygdrive/[A-Za-z]/|//\?/UNC/")
# How MSYS and WSL spell a drive. It could be a plain folder too, so it is dropped only to match a root on Windows.
_MOUNTED_DRIVE = re.compile(r"/(?:mnt/)?[a-z](?=/)")
_MOST_SOURCES_LOOKED_FOR = 500
_MOST_PARTS_LOOKED_FOR = 16
_PARTS_KEPT = 3  # of a path that is relative to nothing known


def split_member(linker_input: str) -> tuple[str, str | None]:
    """Split a linker input into an archive and its member. For an object file, return it and None."""
    if linker_input.endswith(")") and (found := _ARCHIVE_MEMBER.fullmatch(linker_input)):
        return found["archive"], found["member"]
    return linker_input, None


@lru_cache(maxsize=4096)
def object_file_name(linker_input: str) -> str:
    """Return the object's name without its folder or archive: memcpy.o for /usr/lib/libc.a(memcpy.o)."""
    file, member = split_member(linker_input)
    return file_name(member or file)


def file_name(path: str) -> str:
    """Return the last part of a path, with either kind of slash."""
    return posixpath.basename(path.replace("\\", "/"))


def join_path(folder: str, name: str) -> str:
    """Return the path of `name` as seen from `folder`. Both may be from Windows, and keep their spelling."""
    if not folder or name.startswith(("/", "\\")) or _DRIVE.match(name.replace("\\", "/")):
        return name
    return f"{folder}/{name}"


class Roots:
    """The folders that paths are shown relative to: the repository, private checkouts and build folders."""

    def __init__(self, folders: Sequence[PurePath] = ()) -> None:
        self._folders = folders
        names = {folder.as_posix() for folder in folders}
        names |= {folder.resolve().as_posix() for folder in folders if isinstance(folder, Path)}
        self._is_on_windows = any(map(_is_from_windows, names))
        # Longest first, so that the innermost root wins.
        self._prefixes = sorted({_normalise(name) + "/" for name in names} - {"//"}, key=len, reverse=True)
        self._home = _normalise(os.path.expanduser("~")) + "/"

    def with_windows_checkout(self, sources: Iterable[tuple[str, str]]) -> "Roots":
        """Add the folder in which a Windows machine had this repository, given each source's name and working folder.

        Firmware is often built on Windows and measured elsewhere, and IAR records only absolute paths. The folder
        is the one below which the most sources are files of a root here, if that is at least two.
        """
        paths = {
            _full_path(_normalise(name), _normalise(compiled_in))
            for name, compiled_in in sources
            if _is_from_windows(name) or _is_from_windows(compiled_in)
        }
        absolute = sorted(path for path in paths if path.startswith("/"))
        if any(self._relative_to_root(path, is_from_windows=True) for path in absolute):
            return self
        step = len(absolute) // _MOST_SOURCES_LOOKED_FOR + 1
        votes: Counter[str] = Counter()
        for path in absolute[::step]:
            parts = path.split("/")
            for split in range(max(2, len(parts) - _MOST_PARTS_LOOKED_FOR), len(parts)):
                if any(os.path.isfile(os.path.join(root, *parts[split:])) for root in self._folders):
                    votes["/".join(parts[:split])] += 1
        best = max(votes, key=lambda folder: (votes[folder], -len(folder)), default="")
        return Roots([*self._folders, PurePosixPath(best)]) if votes[best] >= 2 else self

    def source(self, name: str, compiled_in: str) -> str:
        """Return the path to show for a source file, given its name and the compiler's working folder.

        It is relative to a root if the file is inside one. For a binary that was built elsewhere, the path is
        shortened so that it depends as little as possible on where that was.
        """
        is_from_windows = _is_from_windows(name) or _is_from_windows(compiled_in)
        name, compiled_in = _normalise(name), _normalise(compiled_in)
        path = _full_path(name, compiled_in)
        shown = (
            rust_paths.foreign_source(path)
            or self._relative_to_root(path, is_from_windows)
            or self._shorten(path, name=name, compiled_in=compiled_in, is_from_windows=is_from_windows)
        )
        return rust_paths.without_hashes(shown)

    def linker_input(self, name: str) -> str | None:
        """Return the name to show for a linker input, or None if the linker or the compiler driver made it.

        An absolute path becomes relative to a root. Outside all roots, only its file name is kept.
        """
        if not name or name == LINKER_STUBS or _is_temporary_object(name):
            return None
        file, member = split_member(name)
        path = _RUSTC_TEMPORARY_LIBRARY.sub("", _CLANG_TEMPORARY_OBJECT.sub(r"\1.o", _normalise(file)))
        if path.startswith("/"):
            path = self._relative_to_root(path, _is_from_windows(file)) or posixpath.basename(path)
        # Some builds repeat the build folder inside an object's own path.
        for prefix in self._prefixes:
            path = path.replace(prefix, "/")
        path = rust_paths.without_hashes(path)
        if member:
            return f"{path}({rust_paths.without_hashes(file_name(member))})"
        return path

    def is_from_system_library(self, linker_input: str) -> bool:
        """Return whether this is a member of an archive from outside the project, such as the toolchain's libc."""
        file, member = split_member(linker_input)
        if member is None:
            return False
        path, is_from_windows = _normalise(file), _is_from_windows(file)
        if not path.startswith("/") or self._relative_to_root(path, is_from_windows):
            return False
        return "/lib/" in (path.lower() if is_from_windows else path)

    def _relative_to_root(self, path: str, is_from_windows: bool) -> str | None:
        relative = self._after_prefix(path, ignore_case=is_from_windows or self._is_on_windows)
        if relative is None and self._is_on_windows and (drive := _MOUNTED_DRIVE.match(path)):
            return self._after_prefix(path[drive.end() :], ignore_case=True)
        return relative

    def _after_prefix(self, path: str, *, ignore_case: bool) -> str | None:
        for prefix in self._prefixes:
            start = path[: len(prefix)]
            if start == prefix or (ignore_case and start.lower() == prefix.lower()):
                return path[len(prefix) :]
        return None

    def _shorten(self, path: str, *, name: str, compiled_in: str, is_from_windows: bool) -> str:
        """Return what to show of a path that is in no root."""
        if not path.startswith("/"):
            return path
        if compiled_in.startswith("/"):
            # The folder that the compiler shares with the file is taken for the root, unless it is one like /home.
            # On Windows a project often lies at the top of a drive.
            parts = path.split("/")
            depth = _shared_depth(compiled_in.split("/"), parts[:-1], ignore_case=is_from_windows)
            shared = "/".join(parts[: depth + 1])
            would_name_the_user = path.startswith(self._home) and not f"{shared}/".startswith(self._home)
            is_project = depth > 1 or (depth == 1 and is_from_windows and shared.lower() != "/users")
            if is_project and not would_name_the_user:
                return "/".join(parts[depth + 1 :])
        if not name.startswith(("/", "..")):
            return name
        parts = _ROOT_OR_HOME_FOLDER.sub("", path.removeprefix(self._home)).split("/")
        return "/".join(parts[-_PARTS_KEPT:])


def _is_temporary_object(name: str) -> bool:
    path = name.replace("\\", "/")
    may_be = any(word in f"/{path}" for word in ("/cc", "ltrans", "lto.", "rustc"))  # the pattern is slow
    return may_be and _TEMPORARY_OBJECT.search(path) is not None


def _shared_depth(first: Sequence[str], second: Sequence[str], *, ignore_case: bool) -> int:
    """Return how many folders two absolute paths have in common. Each is given as its parts."""
    depth = 0
    for one, other in zip(first[1:], second[1:], strict=False):
        if one != other and not (ignore_case and one.lower() == other.lower()):
            break
        depth += 1
    return depth


def _full_path(name: str, compiled_in: str) -> str:
    return posixpath.normpath(posixpath.join(compiled_in, name))


def _is_from_windows(path: str) -> bool:
    return "\\" in path or _DRIVE.match(path) is not None


def _normalise(path: str) -> str:
    """Return a path with forward slashes and no drive letter, and with . and .. resolved where possible."""
    if not path:
        return ""
    path = path.replace("\\", "/")
    if drive := _DRIVE.match(path):
        path = "/" + path[drive.end() :]
    if path.startswith("//"):
        path = "/" + path.lstrip("/")
    return posixpath.normpath(path)
