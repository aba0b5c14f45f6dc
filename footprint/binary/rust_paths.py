"""Spelling the paths of a Rust build without its hashes. paths.py calls this.

rustc and Cargo put a hash in the name of nearly everything that they make. It changes with a crate's version,
features or dependencies, and with the compiler, although the code may stay the same.
"""

import re

_HASH = r"[0-9a-f]{16}"
# Where code from outside the project is unpacked. The groups are what is kept.
_FOREIGN_SOURCES = [
    re.compile(r"^/rustc/[^/]+/()(.+)"),
    re.compile(r"/lib/rustlib/src/rust/()(.+)"),
    re.compile(r"^/rust/deps/()(.+)"),
    re.compile(rf"/registry/src/[^/]+-{_HASH}/()(.+)"),
    re.compile(rf"/git/checkouts/([^/]+)-{_HASH}/[0-9a-f]+(/.+)"),
]
_BUILD_SCRIPT_OUTPUT = re.compile(rf"-{_HASH}(?=/out/)")
_LIBRARY_HASH = re.compile(rf"-{_HASH}(?=\.(?:rlib|a)\Z)")
# One part of a crate, such as app-1a2b.app.3c4d-cgu.0.rcgu.o. An incremental build has app-1a2b.9xk2.0fq.rcgu.o.
_CODEGEN_OBJECT = re.compile(rf"(?P<crate>[^./]{{1,255}}?)(?:-{_HASH})?\.[^/]*\.rcgu\.o")
_CODEGEN_UNIT = re.compile(r"(?P<crate>\w+)\.[0-9a-f]+-cgu\.\d+")  # the same, as the symbol table names it
_C_OBJECT_HASH = re.compile(rf"\A{_HASH}-")  # the cc crate starts an object's name with a hash of its folder


def foreign_source(path: str) -> str | None:
    """Return library/core/src/lib.rs or heapless-0.8.0/src/vec.rs for the standard library or a dependency."""
    if "/rust" in path or "/registry/src/" in path or "/git/checkouts/" in path:
        for pattern in _FOREIGN_SOURCES:
            if found := pattern.search(path):
                return found[1] + found[2]
    return None


def without_hashes(path: str) -> str:
    """Return the path of an object, a library or a generated source: deps/app.o for any part of the crate app."""
    folder, slash, name = _BUILD_SCRIPT_OUTPUT.sub("", path).rpartition("/")
    if found := (_CODEGEN_OBJECT if name.endswith(".rcgu.o") else _CODEGEN_UNIT).fullmatch(name):
        name = found["crate"] + ".o"
    elif name.endswith(".o"):
        name = _C_OBJECT_HASH.sub("", name)
    return folder + slash + _LIBRARY_HASH.sub("", name)
