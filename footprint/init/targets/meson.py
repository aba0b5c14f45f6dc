"""A Meson project's targets: one for each cross file, or else one for this machine."""

import posixpath
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from footprint.errors import InputError, did_you_mean
from footprint.init.draft import TargetDraft
from footprint.init.request import InitRequest
from footprint.init.source_files import source_files_containing
from footprint.text.read import read_text

_OPTION = "--cross-file"
_HOST_NAME = "host"
# A cross file may have any name. These are the usual ones.
_PATHSPECS = ("*.ini", "*.txt", "*.build", "*.meson", "*.conf", "*.cfg", "*cross*")
_MACHINE = r"(?m)^\[host_machine\]"
_SYSTEMS_WITHOUT_ELF = ("windows", "cygwin", "darwin", "ios", "emscripten")


@dataclass(frozen=True)
class _CrossFile:
    path: str  # from the repository's root
    name: str
    system: str | None
    compiler: str | None  # None in a file that is to be laid over another

    @property
    def is_for_a_port(self) -> bool:
        """Whether it only ports a program that also builds for this machine."""
        return self.system == "android" or "linux" in (self.compiler or "")


def find(root: Path, target: TargetDraft, request: InitRequest) -> list[TargetDraft]:
    """Return a target for each cross file, or for those that --board names.

    A file that names no compiler is laid over the one that does. Where several do, only the user can pair them.
    """
    if any(option.startswith((_OPTION, "--native-file")) for option in target.options):
        return [target]
    files = _cross_files(root)
    bases = [file for file in files if file.compiler]
    layers = [file for file in files if not file.compiler]
    chosen = (
        [_named(board, files) for board in request.boards] or (layers if len(bases) == 1 else []) or files
    )

    targets = []
    for file in chosen:
        if not file.compiler and len(bases) > 1:
            raise InputError(
                f"{file.path} names no compiler, and several other cross files do; "
                f"pass --option={_OPTION}=FILE for each file of the build, in order"
            )
        stack = [file] if file.compiler else [*bases, file]
        options = [f"{_OPTION}={posixpath.relpath(each.path, target.folder)}" for each in stack]
        name = file.name if len(chosen) > 1 or request.boards else target.name
        targets.append(replace(target, name=name, options=(*options, *target.options)))
    if not request.boards and all(file.is_for_a_port for file in bases or files):
        ports = [replace(each, name=file.name) for each, file in zip(targets, chosen, strict=True)]
        return [replace(target, name=_HOST_NAME), *ports] if ports else [target]
    return targets


def _cross_files(root: Path) -> list[_CrossFile]:
    paths = {path for pathspec in _PATHSPECS for path in source_files_containing(root, pathspec, _MACHINE)}
    files = []
    for path in sorted(paths):
        text = read_text(root / path)
        file = _CrossFile(
            path, name=_stem(path), system=_setting(text, "system"), compiler=_setting(text, "c|cpp")
        )
        is_foreign = "subprojects" in path.split("/") or path.endswith((".md", ".rst", ".sh", ".py", ".in"))
        if not is_foreign and file.system not in _SYSTEMS_WITHOUT_ELF:
            files.append(file)
    names = [file.name for file in files]
    return [file if names.count(file.name) == 1 else _named_by_folder(file) for file in files]


def _stem(path: str) -> str:
    return PurePosixPath(path).stem.lstrip(".-")


def _named_by_folder(file: _CrossFile) -> _CrossFile:
    """boards/nucleo/cross.ini is called nucleo, if other boards have a cross.ini too."""
    return replace(file, name=PurePosixPath(file.path).parent.name.lstrip(".-") or file.name)


def _setting(text: str, key: str) -> str | None:
    match = re.search(rf"(?m)^(?:{key})\s*=(.*)", text)
    return match[1].strip(" \t\r'") if match else None


def _named(board: str, files: list[_CrossFile]) -> _CrossFile:
    for file in files:
        if board in (file.name, file.path):
            return file
    hint = did_you_mean(board, [file.name for file in files]) or f"; pass --option={_OPTION}=FILE"
    raise InputError(f"no cross file {board!r}{hint}")
