"""Which of the shell's variables can steer a build? `summary` asks, and `outside` records their values.

A trace does not show a program reading a variable. But a variable that chooses an SDK, a compiler or a flag is
named in a makefile or a script that the build read, or else is one that the tools know by themselves.
"""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

# make, CMake, pkg-config and compilers read these without being told to.
TOOLCHAIN_VARIABLES = (
    *("CC", "CXX", "AS", "LD", "CROSS_COMPILE"),
    *("CFLAGS", "CXXFLAGS", "CPPFLAGS", "ASFLAGS", "LDFLAGS", "LDLIBS", "RUSTFLAGS"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX"),
    *("CMAKE_TOOLCHAIN_FILE", "CMAKE_PREFIX_PATH", "CMAKE_BUILD_TYPE", "PKG_CONFIG_PATH"),
)
SET_BY_THE_SHELL = ("_", "PWD", "OLDPWD", "SHLVL")
# These tell one terminal or one CI run from the next.
VARIABLE_OF_A_RUN = re.compile(
    "|".join(SET_BY_THE_SHELL)
    + r"|COLUMNS|LINES|DISPLAY|HOSTNAME|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|WINDOWID|STY"
    r"|(?:CI|GITHUB|GITLAB|RUNNER|ACTIONS|SSH|XDG_SESSION|DBUS|TMUX|TERM|VSCODE|FOOTPRINT)(?:_.*)?"
)
# These tell one machine or user from the next. What they lead to, such as a compiler on PATH, is seen as a file.
_VARIABLE_OF_A_MACHINE = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|LANG|LANGUAGE|LC_\w+|MAKE\w+|CCACHE_\w+|XDG_\w+|(?i:\w+_proxy)"
)
# What comes before a variable's name in Python and C.
LOOKUP_BY_NAME = r"""(?:environb?|getenvb?)\s*(?:\[|\(|\.get\()\s*["']"""
_BEFORE_A_NAME = (
    r"\$[({]?",  # the shell and make
    r"^[ \t]*(?:else[ \t]+)?ifn?def\s+|origin\s+",  # make, but not a header's #ifdef
    r"ENV\{",  # CMake
    LOOKUP_BY_NAME,
    r'env(?:!|::var(?:_os)?)\(\s*"',  # Rust
    r"sysenv\.",  # PlatformIO
)
_REFERENCE = re.compile(rf"(?m)(?:{'|'.join(_BEFORE_A_NAME)})([A-Z][A-Z0-9_]*)\b".encode())
# A file named *.inc, or one in an include folder, may be part of a makefile.
_SOURCE_OR_OUTPUT = re.compile(r".*\.(?:[chsS]|cc|[ch]pp|[ch]xx|hh|tcc|[ao]|ld|pyc|so[.\d]*)")
_LONGEST_SCRIPT_BYTES = 1 << 20


def named_variables(files: Iterable[str], command_lines: str) -> set[str]:
    """Return the variables that the scripts among some files refer to, or that command lines do."""
    names = set(_references(os.fsencode(command_lines)))
    for path in files:
        if not _SOURCE_OR_OUTPUT.fullmatch(path):
            names |= _named_in_file(path)
    return {
        name
        for name in names
        if not (VARIABLE_OF_A_RUN.fullmatch(name) or _VARIABLE_OF_A_MACHINE.fullmatch(name))
    }


def _named_in_file(path: str) -> frozenset[str]:
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _LONGEST_SCRIPT_BYTES:
            return frozenset()
        with open(path, "rb") as file:
            content = file.read()
    except OSError:
        return frozenset()
    return frozenset() if b"\0" in content else _references(content)


@lru_cache(maxsize=2048)  # the next commit has nearly the same makefiles
def _references(text: bytes) -> frozenset[str]:
    return frozenset(name.decode() for name in _REFERENCE.findall(text))
