"""An ESP-IDF project's targets: one for each chip."""

import os
import re
from dataclasses import replace
from pathlib import Path

from footprint.init.draft import TargetDraft
from footprint.init.request import InitRequest
from footprint.init.source_files import source_files
from footprint.init.targets.boards import board_variable, target_for_each
from footprint.progress import logger
from footprint.text.phrases import join_names
from footprint.text.read import read_text

_USUAL_CHIPS = ("esp32", "esp32s3", "esp32c3", "esp32c6")
_CHIP = r'(?m)^CONFIG_IDF_TARGET="(\w+)"'


def find(root: Path, target: TargetDraft, request: InitRequest) -> list[TargetDraft]:
    """Take the chip from the command line, sdkconfig, its defaults or the shell, or else ask."""
    folder, variable = root / target.folder, board_variable(target)
    if (folder / "sdkconfig").is_file() and not source_files(root, f"{target.folder}/sdkconfig"):
        logger.warning(
            "git ignores sdkconfig, so builds go without it; `idf.py save-defconfig` puts its choices in "
            "sdkconfig.defaults"
        )
    configured = _search(folder / "sdkconfig", _CHIP)
    chip = (
        target.vars.get(variable)
        or configured
        or _search(folder / "sdkconfig.defaults", _CHIP)
        or os.environ.get(variable)
    )
    chips = request.boards or ([chip] if chip else [])
    if not chips:
        with_defaults = sorted(path.suffix[1:] for path in folder.glob("sdkconfig.defaults.esp32*"))
        chips = request.ask_for_boards("an ESP-IDF project needs a chip", with_defaults or _USUAL_CHIPS)
    if configured and (others := [each for each in chips if each != configured]):
        logger.warning("sdkconfig is for %s, so builds for %s go without it", configured, join_names(others))
    if name := _search(folder / "CMakeLists.txt", r'(?m)^\s*(?i:project)\s*\(\s*"?(\w[\w.+-]*)"?[\s)]'):
        target = replace(target, expected_binaries=(name,))
    return target_for_each(chips, target)


def _search(path: Path, regex: str) -> str | None:
    match = re.search(regex, read_text(path)) if path.is_file() else None
    return match[1] if match else None
