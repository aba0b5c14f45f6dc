"""ccache, set up so that it cannot change a byte."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from footprint.build.cache import Cache, fingerprint
from footprint.build.git import Repository
from footprint.config.globs import path_matcher
from footprint.progress import notices

_COMPILER = re.compile(r"(.*-)?(?:cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(?:-[\d.]+)?")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".def")
_SOURCES = (*_HEADERS, ".c", ".cc", ".cpp", ".cxx", ".s", ".asm")
# ccache knows nothing of the assembler's .include, and of .incbin only with one space and a quote after it.
_UNSEEN_DIRECTIVE = r'\.include[[:space:]]+[\"]|\.incbin([[:cntrl:]]| [^"\]| \\[^"])'


def with_ccache(
    env: Mapping[str, str], mode: str, cache: Cache, links: Path, toolchain_id: str
) -> dict[str, str]:
    """The environment of a build. `links` is a folder for stand-ins that put ccache before each compiler."""
    # The user's own settings stay out: base_dir rewrites __FILE__, and sloppiness allows stale hits.
    result = {name: value for name, value in env.items() if not name.startswith("CCACHE_")}
    ccache = shutil.which("ccache", path=env.get("PATH"))
    if mode == "off":
        return result | {"CCACHE_DISABLE": "1"}
    if ccache is None:
        notices.warning(
            "ccache is not installed, so every build compiles everything (Debian: apt install ccache)"
        )
        return result
    result |= {
        "CCACHE_DIR": str(cache.folder("ccache")),
        "CCACHE_CONFIGPATH": os.devnull,
        "CCACHE_MAXSIZE": f"{max(cache.ccache_limit >> 10, 1)}Ki",
        "CCACHE_COMPILERCHECK": "content",
        "CCACHE_NAMESPACE": toolchain_id,
        # The working folder reaches only debug data, which has no size; hashing it would stop hits across checkouts.
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_TEMPDIR": str(links.parent / "ccache-tmp"),
    }
    if mode == "launcher":
        launchers = ("FOOTPRINT_CCACHE", "CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER")
        return result | dict.fromkeys(launchers, "ccache")
    path = env.get("PATH", os.defpath)
    _link_compilers(path, Path(ccache).resolve(), links)
    return result | {"PATH": f"{links}{os.pathsep}{path}"}


def against_stale_hits(env: Mapping[str, str], source_dir: Path, ignore: tuple[str, ...]) -> dict[str, str]:
    """The environment with guards for what a compilation reads and ccache does not hash."""
    if "CCACHE_DIR" not in env:
        return dict(env)
    if (repository := Repository.at(source_dir)) is None:
        return {**env, "CCACHE_DISABLE": "1"}
    is_ignored = path_matcher(ignore)
    search = ("grep", "-lzIE", "--recurse-submodules", "-e", _UNSEEN_DIRECTIVE, "--")
    found = repository.maybe(*search, *(f":(icase)*{suffix}" for suffix in _SOURCES)) or ""
    if unseen := [path for path in found.split("\0") if path and not is_ignored(path)]:
        notices.warning("ccache is off, because it cannot see what the assembler reads for %s", unseen[0])
        return {**env, "CCACHE_DISABLE": "1"}
    # Direct mode hashes the headers that were read last time, so it misses a new one that shadows them or that
    # __has_include finds. This variable is hashed in that mode alone, and no C or C++ compilation reads it.
    paths = repository.paths("ls-files", "--recurse-submodules")
    paths += repository.paths("ls-files", "--others", "--exclude-standard")
    headers = sorted(path for path in paths if path.lower().endswith(_HEADERS) and not is_ignored(path))
    folders = (env.get("OBJCPLUS_INCLUDE_PATH"), f"/nonexistent/{fingerprint(headers)}")
    return {**env, "OBJCPLUS_INCLUDE_PATH": os.pathsep.join(filter(None, folders))}


def _link_compilers(path: str, ccache: Path, links: Path) -> None:
    programs: dict[str, Path] = {}
    for folder in reversed([folder for folder in path.split(os.pathsep) if os.path.isabs(folder)]):
        if os.access(folder, os.R_OK) and os.path.isdir(folder):
            programs |= {
                name: Path(folder, name) for name in os.listdir(folder) if "-" in name or len(name) < 8
            }
    compilers = {
        name: found[1]
        for name in programs
        if (found := _COMPILER.fullmatch(name)) and programs[name].is_file()
    }
    prefixes = tuple({prefix for prefix in compilers.values() if prefix})
    links.mkdir()
    for name, program in programs.items():
        if name in compilers:
            (links / name).symlink_to(ccache)
        elif name.startswith(prefixes):
            # Builds look for objcopy and ar in the folder where they found the cross compiler.
            (links / name).symlink_to(program)
