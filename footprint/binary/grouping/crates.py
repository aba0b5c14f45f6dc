"""Telling Rust symbols from C++ ones, and finding their crates, from names and paths alone.

A symbol belongs to the crate in which it was written. So a generic function of `core` counts for `core`, whichever
crate instantiated it, and link-time optimisation changes nothing.
"""

import re
from collections import Counter
from collections.abc import Collection

from footprint.binary.figures import Owner
from footprint.binary.paths import file_name, object_file_name, split_member

_RUST_RUNTIME = (
    "core::panicking::",
    "core::fmt::",
    "core::ptr::",
    "<core::",
    "__rustc::",
    "rust_begin_unwind",
)
_C_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".C", ".ino", ".S", ".s")
_RUST_PATH = re.compile(r"<|\w+::")
_CXX_PARAMETERS = re.compile(r"\)(?: const| volatile| &&?)*(?:\Z|::)")
_FIRST_CRATE = re.compile(r"(?<![\w:])(\w+)::")
_SLICE_OR_POINTER = ("<[", "<*")
# As rust_paths.py spells the sources of the standard library and of a dependency.
_FOREIGN_SOURCE = re.compile(r"library/(core|alloc|std|panic_\w+)/|([\w-]+?)-\d+\.\d+\.\d+[^/]*/")


class CrateFinder:
    """The crates of one program's owners."""

    def __init__(self, owners: Collection[Owner]) -> None:
        self._has_rust = any(map(_is_surely_rust, owners))
        self._rust_objects: set[str] = set()
        votes: dict[str, Counter[str]] = {}
        for owner in filter(self.is_rust_path, owners if self._has_rust else ()):
            if owner.file and owner.file.endswith(".rs"):
                if found := _FIRST_CRATE.match(owner.name):
                    votes.setdefault(_crate_folder(owner.file), Counter())[found[1]] += 1
            elif owner.file:
                self._rust_objects.add(owner.file)
            if owner.object:
                self._rust_objects.add(owner.object)
        self._by_folder = {
            folder: max(sorted(count), key=count.__getitem__) for folder, count in votes.items()
        }

    def is_rust_path(self, owner: Owner) -> bool:
        """Return whether an owner is a symbol with a Rust path, such as app::radio::send."""
        if not self._has_rust or not _RUST_PATH.match(owner.name):
            return False
        if owner.name.startswith("<") or _is_from_rust_file(owner):
            return True
        return not (owner.file or "").endswith(_C_SOURCES) and not _CXX_PARAMETERS.search(owner.name)

    def crate_of(self, owner: Owner) -> str | None:
        """Return an owner's crate, or None if it is not from Rust.

        `<Type as Trait>::method` may be from either's crate, so there the source file is asked first.
        """
        if not self._has_rust:
            return None
        in_name = _crate_in_name(owner.name) if self.is_rust_path(owner) else None
        if in_name and not _is_trait_method(owner.name):
            return in_name
        return (
            self._crate_of_source(owner.file or "")
            or in_name
            or self._crate_of_object(owner.object or owner.file or "")
        )

    def _crate_of_source(self, file: str) -> str | None:
        if not file.endswith(".rs"):
            return None
        if found := _FOREIGN_SOURCE.match(file):
            return (found[1] or found[2]).replace("-", "_")
        return self._by_folder.get(_crate_folder(file))

    def _crate_of_object(self, linker_input: str) -> str | None:
        archive, member = split_member(linker_input)
        if member is not None and archive.endswith(".rlib"):
            return file_name(archive).removeprefix("lib").removesuffix(".rlib")
        if linker_input in self._rust_objects and object_file_name(linker_input).endswith(".o"):
            return object_file_name(linker_input).partition(".")[0]
        return None


def _is_trait_method(name: str) -> bool:
    return " as " in name.partition(">::")[0]


def _crate_in_name(name: str) -> str | None:
    """Return the crate that a path starts with. A built-in type's method, such as <[app::Key]>::sort, names none."""
    if name.startswith(_SLICE_OR_POINTER) and not _is_trait_method(name):
        return None
    without_arguments = name.partition("::<")[0] + "::"
    found = _FIRST_CRATE.search(without_arguments)
    return found[1] if found and found[1] != "__rustc" else None


def _is_from_rust_file(owner: Owner) -> bool:
    return (owner.file or "").endswith(".rs") or ".rlib(" in (owner.object or "")


def _is_surely_rust(owner: Owner) -> bool:
    return _is_from_rust_file(owner) or (
        owner.name.startswith(_RUST_RUNTIME) and not owner.name.endswith(")")
    )


def _crate_folder(file: str) -> str:
    """Return the folder that has a crate's src, as Cargo lays it out, or else the file's own folder."""
    folder, src, _ = f"/{file}".rpartition("/src/")
    return folder if src else f"/{file}".rpartition("/")[0]
