"""Which folder holds the project that `init` is to track, and which preset builds it."""

import re
from collections.abc import Iterable
from pathlib import Path

from footprint.config import presets
from footprint.errors import InputError
from footprint.git.repository import Repository
from footprint.init.source_files import contains, is_side_project, source_files
from footprint.text.phrases import join_names

# Their applications often lie below a root whose own CMakeLists.txt is only a module's.
_SDK_PRESETS = ("esp-idf", "platformio", "zephyr")
_COMPILES = r"\$[({](?:CC|CXX|LD)[)}]|(?:\b|-)(?:gcc|g\+\+|cc|clang)\s|%\.o\b"
_CMAKE_PROJECT = r"(?im)^\s*project\s*\("


def find_project(root: Path, start: Path, preset: str | None) -> tuple[Path, str] | None:
    """Return the project's folder and its preset. `preset` is the user's choice, if there is one.

    The folder is `start`, or else `root`, or else the only project below `root`. A folder that only leads to a
    project further down gives way to that.
    """
    for folder in (start, root) if start.is_relative_to(root) else (root,):
        if found := _preset_of(folder, preset):
            inner = [] if preset else _projects_behind(root, folder, found)
            return _only_project(root, inner, preset) if inner else (folder, found)
    projects = [folder for folder in _folders(root) if _preset_of(folder, preset)]
    applications = _topmost(
        root, (folder for folder in projects if _preset_of(folder, preset) in _SDK_PRESETS)
    )
    if applications and not is_side_project(applications[0].relative_to(root).as_posix()):
        return _only_project(root, applications, preset)
    return _only_project(root, _topmost(root, projects), preset)


def _preset_of(folder: Path, chosen: str | None) -> str | None:
    if chosen is None:
        return presets.detect(folder)
    # A project may reach its SDK in a way that `detect_text` does not know, and that is what --preset is for.
    return chosen if any((folder / file).is_file() for file in presets.load(chosen).detect) else None


def _projects_behind(root: Path, folder: Path, preset: str) -> list[Path]:
    """Return the projects further down, if a folder's own build file builds nothing.

    That is a CMakeLists.txt with no project(), as a module's or a component's, or a Makefile that compiles nothing
    itself and calls the other project's tool.
    """
    files = [folder / file for file in presets.load(preset).detect]
    if preset == "cmake" and not any(contains(file, _CMAKE_PROJECT) for file in files):
        wanted = list(_SDK_PRESETS)
    elif preset == "make" and not any(contains(file, _COMPILES) for file in files):
        wanted = [name for name in presets.names() if any(_calls(file, name) for file in files)]
    else:
        return []
    inner = (each for each in _folders(root) if folder in each.parents and presets.detect(each) in wanted)
    return _topmost(root, inner) if wanted else []


def _calls(makefile: Path, preset: str) -> bool:
    """Return whether a Makefile names the preset's main tool, or the preset itself."""
    tools = presets.load(preset).tools
    return bool(tools) and contains(makefile, rf"(?m)^[^#\n]*\b(?:{re.escape(tools[0])}|{preset})\b")


def _folders(root: Path) -> set[Path]:
    """Return the folders that hold a source file. Outside git, only those directly below `root` are looked at."""
    if Repository.at(root) is None:
        return {path for path in root.iterdir() if path.is_dir()}
    return {(root / path).parent for path in source_files(root, "*")}


def _topmost(root: Path, folders: Iterable[Path]) -> list[Path]:
    """Return the folders that are not inside another of them. Tests and examples count only if that is all."""
    projects = set(folders)
    topmost = sorted(folder for folder in projects if projects.isdisjoint(folder.parents))
    return [
        folder for folder in topmost if not is_side_project(folder.relative_to(root).as_posix())
    ] or topmost


def _only_project(root: Path, folders: list[Path], chosen: str | None) -> tuple[Path, str] | None:
    if len(folders) > 1:
        names = [folder.relative_to(root).as_posix() for folder in folders]
        raise InputError(
            f"{root} holds several projects: {join_names(names)}; "
            "run `footprint init` in the folder of the one to track"
        )
    preset = _preset_of(folders[0], chosen) if folders else None
    return (folders[0], preset) if preset else None
