"""Which environment variables an evaluation may have read.

No system call shows that, so `inputs` has the scripts and programs that were really read or run searched for the
variables' names. In doubt a variable counts as read, which only costs an evaluation.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from footprint import limits
from footprint.binary.elf import MAGIC
from footprint.builder.inputs.outside import is_environment
from footprint.builder.inputs.variables import LOOKUP_BY_NAME, SET_BY_THE_SHELL
from footprint.ids import fingerprint

_MAX_SCRIPT_BYTES = 16 * limits.MIB
_HEAD_BYTES = 256
# Code that reads the environment as a whole, or a variable whose name is computed.
_READS_ANY_VARIABLE = re.compile(
    r"""\b(?:environb?|getenvb?)\b(?!\s*(?:\[|\(|\.get\()\s*["']\w+["']\s*[\]),])
      | \b(?:env|set|export)\s*[|)>] | \b(?:export|declare|typeset)\s+-[px] | \$\{! | \beval\s
      | \b(?:ENV|ENVIRON|expandvars|process\.env)\b""",
    re.VERBOSE,
)
_USE_OF_A_VARIABLE = re.compile(rf"(?:\$\{{?|\b{LOOKUP_BY_NAME})([A-Za-z_]\w*)")
# These take every variable, or run code that cannot be searched.
_PROGRAMS_THAT_READ_ANY = {"make", "gmake", "printenv", "envsubst", "java", "dotnet", "mono"}
_INTERPRETER = re.compile(r"python[\d.]*|(?:ba|da)?sh")
# The loader, the C library and Python put these names together from parts.
_ALWAYS_READ = re.compile(r"(?:LD_|LC_|PYTHON|MALLOC_|GLIBC_).*|PATH|LANG")


def reads_any(scripts: Sequence[str], programs: Collection[str], opened: Collection[str]) -> bool:
    """Return whether an evaluation may have read a variable without spelling its name."""
    if _PROGRAMS_THAT_READ_ANY.intersection(programs):
        return True
    if any(path.startswith("/proc/") and path.endswith("/environ") for path in opened):
        return True
    return any(map(_READS_ANY_VARIABLE.search, scripts))


def is_any_in_text(names: Iterable[str], text: str) -> bool:
    """Return whether a script may read one of these variables by its name."""
    return any(_ALWAYS_READ.fullmatch(name) or re.search(rf"\b{re.escape(name)}\b", text) for name in names)


def is_any_in_file(names: Collection[str], path: str, *, is_in_trial: bool) -> bool:
    """Return whether a file, if it is a script or a program, may read one of these variables."""
    if not names:
        return False
    is_users = _is_users(path, is_in_trial)
    if not is_users:
        names = [name for name in names if len(name) > 1]  # the system's files hold every single letter
    if not _head(path).startswith(MAGIC):
        return is_any_in_text(names, _text(path))
    program = Path(path).read_bytes()
    if is_users and b"environ\0" in program:
        return True
    ending = b"\0" if b"getenv" in program else b""  # a program in Go, say, has no C strings
    can_read = b"getenv" in program or b"Getenv" in program
    return can_read and any(os.fsencode(name) + ending in program for name in names)


def users_text(path: str, *, is_in_trial: bool) -> str:
    """Return the text of a file, or nothing if it is binary or is part of the system or of Python itself."""
    return _text(path) if _is_users(path, is_in_trial) else ""


def used_in(scripts: Iterable[str]) -> set[str]:
    """Return the names that scripts use as variables, and PATH, which chooses their programs."""
    names = {name for script in scripts for name in _USE_OF_A_VARIABLE.findall(script)}
    return (names | {"PATH", "PYTHONPATH"}).difference(SET_BY_THE_SHELL)


def shell_values(names: Iterable[str]) -> dict[str, str]:
    """Return a hash of each of these variables as footprint itself has it. The value may be a secret."""
    return {name: fingerprint(os.environ.get(name)) for name in sorted(names)}


def _is_users(path: str, is_in_trial: bool) -> bool:
    if is_in_trial or "/dist-packages/" in path:
        return True
    if _INTERPRETER.fullmatch(os.path.basename(path)):
        return False
    return is_environment(path) or (_head(path).startswith(b"#!") and "/lib/python" not in path)


def _head(path: str) -> bytes:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return b""
    with open(path, "rb") as file:
        return file.read(_HEAD_BYTES)


def _text(path: str) -> str:
    head = _head(path)
    if not head or b"\0" in head:
        return ""
    if os.path.getsize(path) > _MAX_SCRIPT_BYTES and not head.startswith(b"#!"):
        return ""  # a data set
    return Path(path).read_text(encoding="utf-8", errors="replace")
