"""The inputs outside the repository that are part of a build's environment: compilers, SDKs, headers and libraries.

They are stored with each size, so that any machine can tell later whether the size still holds there. The store
must hold no path, so each name in a path is replaced by its hash. To find the file again, `Outside.holds` lists each
folder on the way and hashes its names.

A file below a folder that a variable names, or below a compiler's own folder, is looked for from there. So it is
found on a machine that keeps the SDK elsewhere, and pointing the variable at another SDK counts as a change.
So does any other change to a variable that `variables` finds in the build's scripts.
"""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from footprint.builder.inputs.paths import is_within
from footprint.builder.inputs.variables import TOOLCHAIN_VARIABLES

ABSENT = "absent"
_UNSET = ""
_ANCHOR = "anchor"  # in place of the hash of a variable that names a folder: its files are compared instead
_NAME_DIGITS, _CONTENT_DIGITS = 6, 12

# The operating system's folders. Of these, only what belongs to a toolchain counts.
_SYSTEM_FOLDER = re.compile(
    r"/(?:etc|var|s?bin|lib\w*|usr/(?:s?bin|lib\w*|share|include|[\w-]+-[\w-]+))(?:/|$)"
)
_TOOLCHAIN_FILE = re.compile(
    r".*/include/.*|.*\.(?:h|hpp|inc|c|cc|cpp|[sS]|a|o|obj|lib|rlib|lds?|x\w{0,3}|specs|mk)"
    r"|.*/(?:[^/]*-)?(?:cc|c\+\+|gcc|g\+\+|clang|clang\+\+|cc1|cc1plus|lto1|as|ld|lld|mold|rustc|rust-lld|sdcc)"
    r"(?:\.bfd|\.gold|\.lld)?(?:-[\d.]+)?"
)
# What any program or any Python loads in order to run, wherever it is installed.
_RUNTIME_FILE = re.compile(
    r".*(?:\.so(?:\.\d+)*|\.pyc|\.pth|/pyvenv\.cfg|/locale/.*|/lib/python[\d.]+(?:/(?!site-packages/).*)?)"
    r"|.*/site-packages(?:/[^/]*\.(?:dist|egg)-info.*|/_.*)?"
)
# What a tool keeps for itself and rewrites in any project's build: indexes, locks, dates and answers to probes.
_TOOL_STATE = re.compile(
    r".*/(?:registry/index|\.global-cache|\.package-cache[\w-]*|\.platformio/\.cache|appstate\.json"
    r"|ToolchainCapabilityDatabase|\.cache/Espressif)(?:[/.-].*)?"
)
# The presets replace these.
_OUTPUT_FOLDERS = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_JOBS", "PLATFORMIO_BUILD_DIR")
_NOT_ANCHORS = ("PWD", "OLDPWD", "_")


class OutsideFile(NamedTuple):
    """A file or folder outside the repository, or a path at which the build found nothing."""

    names: str  # the hashes of the names in its path, joined by slashes
    anchor: str  # "$NAME" for a variable, a program's name for the folder that holds its bin/, or empty
    depth: int  # how many of the names the anchor stands for
    state: str  # as `state_of` gives it

    @property
    def below_anchor(self) -> str:
        """The hashes of the names that follow the anchor."""
        return "/".join(self.names.split("/")[self.depth :])


@dataclass(frozen=True)
class Outside:
    """A build's environment outside the repository, with no path in it."""

    files: tuple[OutsideFile, ...]
    programs: Mapping[str, str]  # the state of each program that the build found on PATH, by its name
    variables: Mapping[str, str]  # a hash of each variable that can steer the build; empty if it was not set

    @classmethod
    def describe(
        cls,
        paths: Collection[str],
        *,
        programs: Collection[str],
        variables: Collection[str],
        env: Mapping[str, str],
    ) -> "Outside":
        """Return the description of these files, programs and variables as they are now.

        `env` has the build's variables.
        """
        found = {name: path for name in programs if (path := _find_program(name, env)) and path in paths}
        anchors = {_anchor_folder(name, env): name for name in sorted(found, reverse=True)}
        anchors |= {_anchor_folder(f"${name}", env): f"${name}" for name in sorted(env, reverse=True)}
        folders = sorted((folder for folder in anchors if folder), key=len, reverse=True)

        files = []
        for path in set(paths) - set(found.values()):
            if os.path.islink(path) and os.path.realpath(path) in anchors:
                continue  # the anchor is followed anew each time, and another machine may have no such link
            folder = next((folder for folder in folders if is_within(path, folder)), None)
            names = "/".join(map(_hash_name, path.split("/")[1:]))
            anchor, depth = (anchors[folder], folder.count("/")) if folder else ("", 0)
            files.append(OutsideFile(names, anchor, depth, state_of(path)))
        states = {name: _variable_state(name) for name in sorted({*variables, *TOOLCHAIN_VARIABLES})}
        used_anchors = {file.anchor for file in files}
        states |= {name: _ANCHOR for name in variables if states[name] and f"${name}" in used_anchors}
        return cls(
            files=tuple(sorted(files)),
            programs={name: state_of(found[name]) for name in sorted(found)},
            variables=states,
        )

    def holds(self, env: Mapping[str, str]) -> bool:
        """Return whether a build with these variables would find everything as it was."""
        for name, state in self.variables.items():
            if state == _ANCHOR:
                if _anchor_folder(f"${name}", env) is None:
                    return False
            elif state != _variable_state(name):
                return False
        for name, state in self.programs.items():
            if state_of(_find_program(name, env)) != state:
                return False
        finder = _FileFinder(env)
        return all(state_of(finder.find(file)) == file.state for file in self.files)

    def conflicts_with(self, other: "Outside") -> bool:
        """Return whether something that both builds used differs. What only one of them used is its commit's."""
        own, others = self._states(), other._states()
        for name in self.variables.keys() & other.variables.keys():
            states = {self.variables[name], other.variables[name]}
            # Whether a variable is an anchor depends on what the commit reads. Whether it is set does not.
            if len(states) > 1 and (_UNSET in states or _ANCHOR not in states):
                return True
        return any(others.get(key, own[key]) != own[key] for key in own)

    def _states(self) -> dict[str, str]:
        states = {f"program {name}": state for name, state in self.programs.items()}
        for file in self.files:
            states[file.names] = states[f"{file.anchor} {file.below_anchor}"] = file.state
        return states


class _FileFinder:
    """Finds files by the hashes of their names, and lists each folder only once."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._anchors: dict[str, str | None] = {"": None}
        self._listings: dict[str, dict[str, str]] = {}

    def find(self, file: OutsideFile) -> str | None:
        """Return a file's path on this machine, or None. Where its anchor is not set, its whole path is tried."""
        if file.anchor not in self._anchors:
            self._anchors[file.anchor] = _anchor_folder(file.anchor, self._env)
        path = self._anchors[file.anchor] or ""
        for hashed in filter(None, (file.below_anchor if path else file.names).split("/")):
            if path not in self._listings:
                self._listings[path] = {_hash_name(name): name for name in _names_in(path or "/")}
            if hashed not in self._listings[path]:
                return None
            path = f"{path}/{self._listings[path][hashed]}"
        return path


def is_environment(path: str) -> bool:
    """Return whether a file that a build read outside the repository is part of its environment.

    The shell, make, Python and the like are not, or every update of the system would outdate every size.
    """
    if _RUNTIME_FILE.fullmatch(path) or _TOOL_STATE.fullmatch(path):
        return False
    return not _SYSTEM_FOLDER.match(path) or bool(_TOOLCHAIN_FILE.fullmatch(path))


def could_shadow(path: str) -> bool:
    """Return whether it would matter if a file appeared at this path, where the build looked in vain."""
    return bool(_TOOLCHAIN_FILE.fullmatch(path)) and could_be_in_an_sdk(path)


def could_be_in_an_sdk(path: str) -> bool:
    """Return whether a path belongs neither to the operating system nor to a program's runtime."""
    return not _SYSTEM_FOLDER.match(path) and is_environment(path)


def is_sdk_folder(path: str) -> bool:
    """Return whether the names in a folder that the build listed are part of its environment."""
    is_general = path in (os.path.expanduser("~"), "/tmp") or "/site-packages/" in path or path.count("/") < 2
    return not is_general and not _SYSTEM_FOLDER.match(path) and is_environment(path)


def state_of(path: str | None) -> str:
    """Return a hash of a file's content, of a folder's names or of where a link leads, or `ABSENT`."""
    if path is None:
        return ABSENT
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            end = os.path.relpath(os.path.realpath(path), os.path.dirname(path))
            return hashlib.sha256(os.fsencode(f"/{end}")).hexdigest()[:_CONTENT_DIGITS]
        if stat.S_ISDIR(status.st_mode):
            names = "/".join(sorted(name for name in _names_in(path) if name != "__pycache__"))
            return hashlib.sha256(os.fsencode(names)).hexdigest()[:_CONTENT_DIGITS]
        if stat.S_ISREG(status.st_mode):
            return _hash_file(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except OSError:
        pass
    return ABSENT


@lru_cache(maxsize=1 << 16)
def _hash_file(path: str, _version: tuple[int, ...]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_CONTENT_DIGITS]


def _hash_name(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:_NAME_DIGITS]


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _find_program(name: str, env: Mapping[str, str]) -> str | None:
    """Return the file that PATH gives for a name. The user's own links to ccache are passed over, as ccache does."""
    for folder in filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep)):
        if found := shutil.which(name, path=folder):
            real = os.path.realpath(found)
            if name == "ccache" or os.path.basename(real) != "ccache":
                return real
    return None


def _anchor_folder(anchor: str, env: Mapping[str, str]) -> str | None:
    if anchor.startswith("$"):
        value = env.get(anchor[1:], "")
        if anchor[1:] in _NOT_ANCHORS or not value.startswith("/") or not os.path.exists(value):
            return None
        folder = os.path.realpath(value)
    elif program := _find_program(anchor, env):
        folder = os.path.dirname(os.path.dirname(program))
    else:
        return None
    return None if folder in ("/", "/usr") else folder


def _variable_state(name: str) -> str:
    """A target's own `env` and `vars` are in its recipe, so only footprint's own variables are looked at.

    A name that ends in * stands for all that start like it.
    """
    value = os.environ.get(name)
    if name.endswith("*"):
        family = sorted(
            each for each in os.environ if each.startswith(name[:-1]) and each not in _OUTPUT_FOLDERS
        )
        value = "\0".join(f"{each}={os.environ[each]}" for each in family)
    return _hash_name(value) if value else _UNSET
