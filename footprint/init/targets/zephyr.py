"""A Zephyr application's targets: one for each board."""

import configparser
import os
import re
from pathlib import Path

from footprint.init.draft import TargetDraft
from footprint.init.request import InitRequest
from footprint.init.targets.boards import board_variable, target_for_each
from footprint.text.read import read_text


def find(root: Path, target: TargetDraft, request: InitRequest) -> list[TargetDraft]:
    """Take the board from the command line, the application, the shell or west's settings, or else ask."""
    folder, variable = root / target.folder, board_variable(target)
    if request.boards:
        return target_for_each(request.boards, target)
    if variable not in target.vars and _sets_its_own_board(folder):
        return [target]
    if board := target.vars.get(variable) or os.environ.get(variable) or _default_of_workspace(folder):
        return target_for_each([board], target)
    overlays = {path.stem for path in folder.glob("boards/*") if path.suffix in (".overlay", ".conf")}
    return target_for_each(
        request.ask_for_boards("a Zephyr application needs a board", sorted(overlays)), target
    )


def _sets_its_own_board(folder: Path) -> bool:
    lists = folder / "CMakeLists.txt"
    return lists.is_file() and bool(re.search(r"(?m)^\s*(?i:set)\s*\(\s*BOARD\s", read_text(lists)))


def _default_of_workspace(folder: Path) -> str | None:
    """Return what `west config build.board` has set for the workspace around a folder."""
    for top in (folder, *folder.parents):
        if (top / ".west/config").is_file():
            settings = configparser.ConfigParser(interpolation=None, strict=False)
            try:
                settings.read_string(read_text(top / ".west/config"))
            except configparser.Error:  # west will say what is wrong with it
                return None
            return settings.get("build", "board", fallback=None)
    return None
