"""`init`: a footprint.toml for the project here, from its build system."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from footprint.config import presets
from footprint.config.target import validate_name, validate_variables
from footprint.errors import InputError
from footprint.git.repository import Repository
from footprint.init.draft import Draft, draft_text
from footprint.init.trial_build import after_trial_build, source_files, sources_with
from footprint.progress import logger
from footprint.text.phrases import join_names


def draft_configuration(
    root: Path, start: Path, name: str | None, variables: Mapping[str, str], jobs: int | None
) -> str:
    """The text of a footprint.toml. `start` is where to look for a build system first."""
    draft = Draft(None, validate_name(name or Draft.name, "target"), vars=validate_variables(variables))
    if (found := _build_system(root, start)) is None:
        return draft_text(draft)
    preset, folder = found
    draft = replace(draft, preset=preset, folder=folder.relative_to(root).as_posix())
    if default_target := presets.load(preset).default_target:
        return draft_text(replace(draft, name=name or default_target))
    if (
        preset == "cmake"
        and "CMAKE_TOOLCHAIN_FILE" not in variables
        and (file := _toolchain_file(root, folder))
    ):
        draft = replace(draft, vars={"CMAKE_TOOLCHAIN_FILE": f"{{source_dir}}/{file}", **variables})
    return draft_text(after_trial_build(root, draft, jobs))


def _build_system(root: Path, start: Path) -> tuple[str, Path] | None:
    for folder in dict.fromkeys([start, root] if start.is_relative_to(root) else [root]):
        if preset := presets.detect(folder):
            return preset, folder
    folders = _topmost_projects(root)
    if len(folders) == 1:
        return str(presets.detect(folders[0])), folders[0]
    if not folders:
        logger.warning("found no Makefile or CMakeLists.txt; fill in `build` and `binaries`")
        return None
    names = [folder.relative_to(root).as_posix() for folder in folders]
    raise InputError(
        f"{root} holds several projects: {join_names(names)}; "
        "run `footprint init` in the folder of the one to track"
    )


def _topmost_projects(root: Path) -> list[Path]:
    """The folders with a build system that lie in no other such folder."""
    if Repository.at(root):
        folders = {(root / path).parent for path in source_files(root, "*")}
    else:
        folders = {each for each in root.iterdir() if each.is_dir()}
    found = {folder for folder in folders if presets.detect(folder)}
    return sorted(folder for folder in found if found.isdisjoint(folder.parents))


def _toolchain_file(root: Path, folder: Path) -> str | None:
    """The project's only one, unless CMakeLists.txt already chooses."""
    files = sources_with(root, "*.cmake", r"(?i)set\s*\(\s*CMAKE_SYSTEM_NAME")
    lists = (folder / "CMakeLists.txt").read_text(errors="replace")
    if re.search(r"(?i)set\s*\(\s*CMAKE_TOOLCHAIN_FILE", lists) or any(
        os.path.basename(file) in lists for file in files
    ):
        return None
    if len(files) > 1:
        logger.info(
            "to cross-compile, give --var CMAKE_TOOLCHAIN_FILE=FILE with one of %s", join_names(files)
        )
    return files[0] if len(files) == 1 else None
