"""The variables that make a build use footprint's ccache, or none.

`builder.driver` passes a build's variables through `with_ccache`. ccache is configured by variables alone, and the
user's own settings are left out.
"""

import os
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from footprint.builder.cache import Cache
from footprint.files import OwnFolder
from footprint.progress import logger

C_COMPILER = re.compile(r"(?P<cross_prefix>.*-)?(?:cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(?:-[\d.]+)?")
_LONGEST_PLAIN_COMPILER_NAME = len("clang++")
_LAUNCHER_VARIABLES = ("FOOTPRINT_CCACHE", "CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER")
_DISABLED = {"CCACHE_DISABLE": "1"}


def without_ccache(env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment variables with ccache turned off and the user's ccache settings removed.

    Those settings could change a binary: `base_dir` rewrites __FILE__, and `sloppiness` allows stale hits.
    """
    return {name: value for name, value in env.items() if not name.startswith("CCACHE_")} | _DISABLED


def find_ccache(env: Mapping[str, str]) -> Path | None:
    """Return the ccache program that a build with these variables would find. Warns if there is none."""
    if found := shutil.which("ccache", path=env.get("PATH")):
        return Path(found).resolve()
    logger.warning("ccache is not installed, so every build compiles everything (Debian: apt install ccache)")
    return None


def with_ccache(
    env: Mapping[str, str], *, ccache: Path, as_launcher: bool, cache: Cache, workspace: OwnFolder, salt: str
) -> dict[str, str]:
    """Return the environment variables with ccache set up for one build. Only results with this `salt` are used.

    Compilers reach ccache through variables that the build system reads, or through links at the front of PATH.
    """
    # The `namespace` setting would do the same as this extra file, but needs ccache 4.5.
    salt_file = workspace.root / "ccache-salt"
    workspace.write(salt_file, salt.encode())
    result = without_ccache(env)
    del result["CCACHE_DISABLE"]
    result |= {
        "CCACHE_DIR": str(cache.folder("ccache").root),
        "CCACHE_CONFIGPATH": os.devnull,
        "CCACHE_MAXSIZE": f"{max(cache.ccache_limit // 1024, 1)}Ki",
        "CCACHE_COMPILERCHECK": "content",
        "CCACHE_EXTRAFILES": str(salt_file),
        # The working folder appears only in debug data, which does not count towards any size. Hashing it would
        # prevent hits across checkouts.
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_TEMPDIR": str(workspace.root / "ccache-tmp"),
    }
    if as_launcher:
        return result | dict.fromkeys(_LAUNCHER_VARIABLES, "ccache")

    search_path = env.get("PATH", os.defpath)
    links = workspace.subfolder(workspace.root / "bin")
    stand_in_for_compilers(search_path, links, lambda link, _: links.make_link(link, ccache))
    return result | {"PATH": f"{links.root}{os.pathsep}{search_path}"}


def stand_in_for_compilers(
    search_path: str,
    links: OwnFolder,
    make: Callable[[Path, Path], None],
    names: re.Pattern[str] = C_COMPILER,
) -> None:
    """Fill a folder with a stand-in for each compiler on PATH. `make` gets its path, and the compiler's."""
    programs = _possible_toolchain_programs(search_path)
    compilers = set()
    cross_prefixes = set()
    for name, program in programs.items():
        match = names.fullmatch(name)
        if match and program.is_file():
            compilers.add(name)
            if match["cross_prefix"]:
                cross_prefixes.add(match["cross_prefix"])

    prefixes = tuple(cross_prefixes)
    for name, program in programs.items():
        if name in compilers:
            make(links.root / name, program)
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
