"""Finding a project's build system, and from it a first configuration.

`run.init` calls `draft_configuration`. The presets say which files mark their build systems. What the files
cannot show, such as the programs that the build makes, comes from `trial_build`.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from footprint.config import presets
from footprint.config.target import validate_name, validate_variables
from footprint.errors import InputError
from footprint.git.repository import Repository
from footprint.init.draft import DEFAULT_TARGET_NAME, Draft
from footprint.init.source_files import source_files, source_files_containing
from footprint.init.trial_build import complete_from_trial_build
from footprint.progress import logger
from footprint.text.phrases import join_names


def draft_configuration(
    root: Path, start: Path, *, name: str | None, variables: Mapping[str, str], jobs: int | None
) -> Draft:
    """Return all that can be found out about the project at `root`, as one target called `name`.

    `start` is the folder in which to look for a build system first. A preset that needs no configuration, as
    TFLM's does not, is used without a trial build.
    """
    draft = Draft(
        preset=None,
        name=validate_name(name or DEFAULT_TARGET_NAME, "target"),
        vars=validate_variables(variables),
    )
    folder = _find_project_folder(root, start)
    preset = presets.detect(folder) if folder else None
    if folder is None or preset is None:
        logger.warning("found no Makefile or CMakeLists.txt; fill in `build` and `binaries`")
        return draft
    draft = replace(draft, preset=preset, folder=folder.relative_to(root).as_posix())
    if default_target := presets.load(preset).default_target:
        return replace(draft, name=name or default_target)
    if preset == "cmake" and "CMAKE_TOOLCHAIN_FILE" not in variables:
        toolchain_file = _find_cmake_toolchain_file(root, folder)
        if toolchain_file:
            draft = replace(
                draft, vars={"CMAKE_TOOLCHAIN_FILE": f"{{source_dir}}/{toolchain_file}", **variables}
            )
    return complete_from_trial_build(root, draft, jobs)


def _find_project_folder(root: Path, start: Path) -> Path | None:
    """Return the folder with the build system: `start`, or else `root`, or else the only one below `root`."""
    if start.is_relative_to(root) and presets.detect(start):
        return start
    if presets.detect(root):
        return root
    folders = _topmost_projects(root)
    if len(folders) > 1:
        names = [folder.relative_to(root).as_posix() for folder in folders]
        raise InputError(
            f"{root} holds several projects: {join_names(names)}; "
            "run `footprint init` in the folder of the one to track"
        )
    return folders[0] if folders else None


def _topmost_projects(root: Path) -> list[Path]:
    """Return the folders with a build system that are not inside another such folder.

    Outside a git repository, only the folders directly below `root` are looked at.
    """
    if Repository.at(root):
        folders = {(root / path).parent for path in source_files(root, "*")}
    else:
        folders = {path for path in root.iterdir() if path.is_dir()}
    projects = {folder for folder in folders if presets.detect(folder)}
    return sorted(folder for folder in projects if projects.isdisjoint(folder.parents))


def _find_cmake_toolchain_file(root: Path, folder: Path) -> str | None:
    """Return the project's toolchain file, if it has exactly one and CMakeLists.txt does not choose one itself."""
    files = source_files_containing(root, "*.cmake", r"(?i)set\s*\(\s*CMAKE_SYSTEM_NAME")
    cmake_lists = (folder / "CMakeLists.txt").read_text(errors="replace")
    if re.search(r"(?i)set\s*\(\s*CMAKE_TOOLCHAIN_FILE", cmake_lists):
        return None
    if any(os.path.basename(file) in cmake_lists for file in files):
        return None
    if len(files) > 1:
        logger.info(
            "to cross-compile, pass --var CMAKE_TOOLCHAIN_FILE=FILE with one of %s", join_names(files)
        )
        return None
    return files[0] if files else None
