"""A CMake project's one target, with its toolchain file."""

import os
import re
from dataclasses import replace
from pathlib import Path

from footprint.init.draft import TargetDraft
from footprint.init.request import InitRequest
from footprint.init.source_files import source_files_containing
from footprint.progress import logger
from footprint.text.phrases import join_names
from footprint.text.read import read_text

_VARIABLE = "CMAKE_TOOLCHAIN_FILE"


def find(root: Path, target: TargetDraft, _request: InitRequest) -> list[TargetDraft]:
    """Add the project's toolchain file, if it has exactly one and nothing else chooses one."""
    if _VARIABLE in target.vars:
        return [target]
    files = source_files_containing(root, "*.cmake", r"(?i)set\s*\(\s*CMAKE_SYSTEM_NAME")
    cmake_lists = read_text(root / target.folder / "CMakeLists.txt")
    if not files or re.search(rf"(?i)set\s*\(\s*{_VARIABLE}", cmake_lists):
        return [target]
    if any(os.path.basename(file) in cmake_lists for file in files):
        return [target]
    if len(files) > 1:
        logger.info("to cross-compile, pass --var %s=FILE with one of %s", _VARIABLE, join_names(files))
        return [target]
    return [replace(target, vars={_VARIABLE: f"{{source_dir}}/{files[0]}", **target.vars})]
