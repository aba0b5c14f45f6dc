"""File names that are the same on every machine and in every checkout."""

import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

_MEMBER = re.compile(r"(.*\.(?:a|lib|rlib))\((.*)\)")
# The compiler driver's own objects have a new name in every build.
_TEMPORARY = re.compile(
    r"(?:^|/)cc\w{6}\.(?:[\w.]{0,255}\.)?o$|\.ltrans\d*(?:\.ltrans)?\.o$|\.lto\.[^/]{0,255}o$|^lto\.tmp$"
)
_CLANG_TEMPORARY = re.compile(r"^/.*/([^/]+)-[0-9a-f]{6}\.o$")
_PARTS_KEPT = 3


def split_member(linker_input: str) -> tuple[str, str | None]:
    """An archive and its member, or an object and None."""
    found = _MEMBER.fullmatch(linker_input) if linker_input.endswith(")") else None
    return (found[1], found[2]) if found else (linker_input, None)


@lru_cache(maxsize=4096)
def object_file_name(linker_input: str) -> str:
    container, member = split_member(linker_input)
    return posixpath.basename(member or container)


class Roots:
    """Folders that paths are shown relative to: the repository, private checkouts, build folders."""

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        names = {name for folder in folders for name in (folder.as_posix(), folder.resolve().as_posix())}
        self._prefixes = sorted((name + "/" for name in names if name != "/"), key=len, reverse=True)

    def inside(self, path: str) -> str | None:
        return next((path[len(prefix) :] for prefix in self._prefixes if path.startswith(prefix)), None)

    def source(self, name: str, compiled_in: str) -> str:
        name, compiled_in = _portable(name), _portable(compiled_in)
        path = posixpath.normpath(posixpath.join(compiled_in, name))
        if inside := self.inside(path):
            return inside
        if not path.startswith("/") and (not compiled_in.startswith("/")):
            return path
        # Built elsewhere: the folder that the compiler shares with the file stands in for the root.
        if (
            compiled_in.startswith("/")
            and (shared := posixpath.commonpath([compiled_in, path])).count("/") > 1
        ):
            return posixpath.relpath(path, shared)
        if not name.startswith(("/", "..")):
            return name
        return "/".join(re.sub(r"^/(?:(?:home|Users)/[^/]+/|root/)?", "", path).split("/")[-_PARTS_KEPT:])

    def linker_input(self, name: str) -> str | None:
        """None for what the linker or the compiler driver made itself."""
        if not name or name == "linker stubs" or _TEMPORARY.search(name):
            return None
        container, member = split_member(_CLANG_TEMPORARY.sub(r"\1.o", name))
        path = _portable(container)
        if path.startswith("/"):
            path = self.inside(path) or posixpath.basename(path)
        # Some builds repeat the build folder inside an object's own path.
        for prefix in self._prefixes:
            path = path.replace(prefix, "/")
        return f"{path}({posixpath.basename(member)})" if member else path

    def is_foreign_library(self, name: str) -> bool:
        """A member of an archive from outside the project, such as the toolchain's libc."""
        container, member = split_member(name)
        path = _portable(container)
        return member is not None and path.startswith("/") and not self.inside(path) and "/lib/" in path


def _portable(path: str) -> str:
    path = re.sub(r"^[A-Za-z]:/|^/+", "/", path.replace("\\", "/"))
    return posixpath.normpath(path) if path else ""
