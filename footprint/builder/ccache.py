"""ccache, set up so that it cannot change a byte."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from footprint.builder.cache import Cache
from footprint.config.globs import path_matcher
from footprint.config.target import Target
from footprint.files import OwnFolder
from footprint.git.errors import GitError
from footprint.git.repository import Repository
from footprint.ids import fingerprint
from footprint.progress import logger

_COMPILER = re.compile(r"(.*-)?(?:cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(?:-[\d.]+)?")
_DISABLED = {"CCACHE_DISABLE": "1"}
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tcc", ".tpp", ".def")
_SOURCES = (*_HEADERS, ".c", ".cc", ".cpp", ".cxx", ".c++", ".s", ".sx", ".asm")
_UNSEEN_DIRECTIVES = (
    r"\.(include|INCLUDE)[[:space:]]+[\"]",
    # ccache finds .incbin only in lower case, and with one space and a quote after it.
    r'\.incbin([[:cntrl:]]| [^"\]| \\[^"])|\.INCBIN',
    r'^[[:space:]]*#[[:space:]]*embed([[:space:]]|[<"])',  # unknown to ccache up to 4.13
)


def without_ccache(env: Mapping[str, str]) -> dict[str, str]:
    # The user's own settings stay out: base_dir rewrites __FILE__, and sloppiness allows stale hits.
    return {name: value for name, value in env.items() if not name.startswith("CCACHE_")} | _DISABLED


def with_ccache(
    env: Mapping[str, str],
    target: Target,
    cache: Cache,
    workspace: OwnFolder,
    source_dir: Path,
    toolchain_id: str,
) -> dict[str, str]:
    """The environment of a build, whose sources must be in place."""
    result = without_ccache(env)
    ccache = shutil.which("ccache", path=env.get("PATH"))
    if target.ccache == "off":
        return result
    if ccache is None:
        logger.warning(
            "ccache is not installed, so every build compiles everything (Debian: apt install ccache)"
        )
        return result
    # ccache hashes the compiler's driver, but not its assembler. `namespace` would need ccache 4.5.
    workspace.write(workspace.root / "toolchain", toolchain_id.encode())
    del result["CCACHE_DISABLE"]
    result |= _against_stale_hits(env, source_dir, target.ignore)
    result |= {
        "CCACHE_DIR": str(cache.folder("ccache").root),
        "CCACHE_CONFIGPATH": os.devnull,
        "CCACHE_MAXSIZE": f"{max(cache.ccache_limit >> 10, 1)}Ki",
        "CCACHE_COMPILERCHECK": "content",
        "CCACHE_EXTRAFILES": str(workspace.root / "toolchain"),
        # The working folder reaches only debug data, which has no size; hashing it would stop hits across checkouts.
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_TEMPDIR": str(workspace.root / "ccache-tmp"),
    }
    if target.ccache == "launcher":
        launchers = ("FOOTPRINT_CCACHE", "CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER")
        return result | dict.fromkeys(launchers, "ccache")
    path, links = env.get("PATH", os.defpath), workspace.subfolder(workspace.root / "bin")
    _link_compilers(path, Path(ccache).resolve(), links)
    return result | {"PATH": f"{links.root}{os.pathsep}{path}"}


def _against_stale_hits(env: Mapping[str, str], source_dir: Path, ignore: tuple[str, ...]) -> dict[str, str]:
    """Variables that guard what a compilation reads and ccache does not hash."""
    if (repository := Repository.at(source_dir)) is None:
        return _DISABLED
    is_ignored = path_matcher(ignore)
    try:
        found = repository.working_tree.files_containing(
            "|".join(_UNSEEN_DIRECTIVES), [f":(icase)*{end}" for end in _SOURCES]
        )
    except GitError as error:
        logger.warning("ccache is off, because the sources cannot be searched: %s", error)
        return _DISABLED
    if unseen := [path for path in found if not is_ignored(path)]:
        logger.warning("ccache is off, because it cannot see the files that %s pulls in", unseen[0])
        return _DISABLED
    # Direct mode hashes the headers that were read last time, so it misses a new one that shadows them or that
    # __has_include finds. This variable is hashed in that mode alone, and no C or C++ compilation reads it.
    paths = repository.working_tree.tracked_files(in_submodules=True)
    paths += repository.working_tree.untracked_files()
    headers = sorted(path for path in paths if path.lower().endswith(_HEADERS) and not is_ignored(path))
    folders = (env.get("OBJCPLUS_INCLUDE_PATH"), f"/nonexistent/{fingerprint(headers)}")
    return {"OBJCPLUS_INCLUDE_PATH": os.pathsep.join(filter(None, folders))}


def _link_compilers(path: str, ccache: Path, links: OwnFolder) -> None:
    """Fill a folder with stand-ins that put ccache before each compiler."""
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
    for name, program in programs.items():
        if name in compilers:
            links.make_link(links.root / name, ccache)
        elif name.startswith(prefixes):
            # Builds look for objcopy and ar in the folder where they found the cross compiler.
            links.make_link(links.root / name, program)
