"""Setting up ccache so that it speeds builds up but cannot change a byte of them.

`builder.driver` passes a build's environment variables through `with_ccache`. ccache is configured by variables
alone, and the user's own settings are left out. Where ccache could return a stale object because it does not hash
one of the inputs, that input is added to the hash; if it cannot be, ccache is turned off for the build.
"""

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

_COMPILER = re.compile(r"(?P<cross_prefix>.*-)?(?:cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(?:-[\d.]+)?")
_LONGEST_PLAIN_COMPILER_NAME = len("clang++")
_LAUNCHER_VARIABLES = ("FOOTPRINT_CCACHE", "CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER")
_DISABLED = {"CCACHE_DISABLE": "1"}
_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tcc", ".tpp", ".def")
_SOURCE_SUFFIXES = (*_HEADER_SUFFIXES, ".c", ".cc", ".cpp", ".cxx", ".c++", ".s", ".sx", ".asm")
# Directives that pull in a file without ccache noticing, as patterns for `git grep`.
_UNSEEN_DIRECTIVES = (
    r"\.(include|INCLUDE)[[:space:]]+[\"]",
    # ccache finds .incbin only in lower case, and with one space and a quote after it.
    r'\.incbin([[:cntrl:]]| [^"\]| \\[^"])|\.INCBIN',
    r'^[[:space:]]*#[[:space:]]*embed([[:space:]]|[<"])',  # unknown to ccache up to 4.13
)


def without_ccache(env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment variables with ccache turned off and the user's ccache settings removed.

    Those settings could change a binary: `base_dir` rewrites __FILE__, and `sloppiness` allows stale hits.
    """
    return {name: value for name, value in env.items() if not name.startswith("CCACHE_")} | _DISABLED


def with_ccache(
    env: Mapping[str, str],
    target: Target,
    cache: Cache,
    workspace: OwnFolder,
    source_dir: Path,
    toolchain_id: str,
) -> dict[str, str]:
    """Return the environment variables with ccache set up for one build.

    The sources must already be in `source_dir`, because they are searched for what ccache cannot see. The
    target's `ccache` setting says how compilers reach ccache: through variables that the build system reads
    ("launcher"), through links at the front of PATH ("path"), or not at all ("off").
    """
    result = without_ccache(env)
    if target.ccache == "off":
        return result
    ccache = shutil.which("ccache", path=env.get("PATH"))
    if ccache is None:
        logger.warning(
            "ccache is not installed, so every build compiles everything (Debian: apt install ccache)"
        )
        return result

    # ccache hashes the compiler's driver, but not its assembler, so the toolchain's id is hashed as an extra
    # file. The `namespace` setting would do the same, but needs ccache 4.5.
    toolchain_file = workspace.root / "toolchain"
    workspace.write(toolchain_file, toolchain_id.encode())
    del result["CCACHE_DISABLE"]
    result |= _guards_against_stale_hits(env, source_dir, target.ignore)
    result |= {
        "CCACHE_DIR": str(cache.folder("ccache").root),
        "CCACHE_CONFIGPATH": os.devnull,
        "CCACHE_MAXSIZE": f"{max(cache.ccache_limit // 1024, 1)}Ki",
        "CCACHE_COMPILERCHECK": "content",
        "CCACHE_EXTRAFILES": str(toolchain_file),
        # The working folder appears only in debug data, which does not count towards any size. Hashing it would
        # prevent hits across checkouts.
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_TEMPDIR": str(workspace.root / "ccache-tmp"),
    }
    if target.ccache == "launcher":
        return result | dict.fromkeys(_LAUNCHER_VARIABLES, "ccache")

    search_path = env.get("PATH", os.defpath)
    links = workspace.subfolder(workspace.root / "bin")
    _link_compilers(search_path, Path(ccache).resolve(), links)
    return result | {"PATH": f"{links.root}{os.pathsep}{search_path}"}


def _guards_against_stale_hits(
    env: Mapping[str, str], source_dir: Path, ignore: tuple[str, ...]
) -> dict[str, str]:
    """Return variables that cover what a compilation reads and ccache does not hash, or that turn ccache off."""
    repository = Repository.at(source_dir)
    if repository is None:
        return _DISABLED
    tree, is_ignored = repository.working_tree, path_matcher(ignore)

    pathspecs = [f":(icase)*{suffix}" for suffix in _SOURCE_SUFFIXES]
    try:
        with_directives = tree.files_containing("|".join(_UNSEEN_DIRECTIVES), pathspecs)
    except GitError as error:
        logger.warning("ccache is off, because the sources cannot be searched: %s", error)
        return _DISABLED
    for path in with_directives:
        if not is_ignored(path):
            logger.warning("ccache is off, because it cannot see the files that %s pulls in", path)
            return _DISABLED

    # ccache's direct mode hashes the headers that were read last time, so it misses a new header that shadows one
    # of them or that __has_include finds. So the list of all headers goes into the hash, by way of
    # OBJCPLUS_INCLUDE_PATH: that variable is hashed in direct mode alone, and no C or C++ compilation reads it.
    paths = [*tree.tracked_files(in_submodules=True), *tree.untracked_files()]
    headers = sorted(
        path for path in paths if path.lower().endswith(_HEADER_SUFFIXES) and not is_ignored(path)
    )
    include_path = f"/nonexistent/{fingerprint(headers)}"
    if users_path := env.get("OBJCPLUS_INCLUDE_PATH"):
        include_path = f"{users_path}{os.pathsep}{include_path}"
    return {"OBJCPLUS_INCLUDE_PATH": include_path}


def _link_compilers(search_path: str, ccache: Path, links: OwnFolder) -> None:
    """Fill a folder with links to ccache, one under the name of each compiler on PATH."""
    programs = _possible_toolchain_programs(search_path)
    compilers = set()
    cross_prefixes = set()
    for name, program in programs.items():
        match = _COMPILER.fullmatch(name)
        if match and program.is_file():
            compilers.add(name)
            if match["cross_prefix"]:
                cross_prefixes.add(match["cross_prefix"])

    prefixes = tuple(cross_prefixes)
    for name, program in programs.items():
        if name in compilers:
            links.make_link(links.root / name, ccache)
        elif name.startswith(prefixes):
            # Builds look for objcopy and ar in the folder where they found the cross compiler.
            links.make_link(links.root / name, program)


def _possible_toolchain_programs(search_path: str) -> dict[str, Path]:
    """Return the programs on PATH, by name, except those whose name cannot be a compiler's or a cross tool's."""
    programs = {}
    for folder in reversed(search_path.split(os.pathsep)):  # so that the first folder on PATH wins
        if os.path.isabs(folder) and os.access(folder, os.R_OK) and os.path.isdir(folder):
            for name in os.listdir(folder):
                if "-" in name or len(name) <= _LONGEST_PLAIN_COMPILER_NAME:
                    programs[name] = Path(folder, name)
    return programs
