"""A project's targets, as far as its build system's own files tell them: one file for each build system.

Each has a function `find`, which takes the repository's root, a target with the preset, the folder and the command
line's choices, and the request. It returns the targets to write. A preset with no file here gets that one target.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from footprint.config.target import validate_name
from footprint.errors import InputError
from footprint.init.draft import TargetDraft
from footprint.init.request import InitRequest
from footprint.init.targets import cargo, cmake, esp_idf, meson, platformio, zephyr
from footprint.text.phrases import join_names

_FINDERS: dict[str | None, Callable[[Path, TargetDraft, InitRequest], list[TargetDraft]]] = {
    "cargo": cargo.find,
    "cmake": cmake.find,
    "esp-idf": esp_idf.find,
    "meson": meson.find,
    "platformio": platformio.find,
    "zephyr": zephyr.find,
}
_WITH_BOARDS = ("esp-idf", "meson", "platformio", "zephyr")


def find_targets(root: Path, target: TargetDraft, request: InitRequest) -> list[TargetDraft]:
    """Return the targets of the project that `target` describes, each with a name of its own."""
    if request.boards and target.preset not in _WITH_BOARDS:
        raise InputError(
            f"--board is for the presets {join_names(_WITH_BOARDS)}; here, use --var or --option"
        )
    find = _FINDERS.get(target.preset)
    targets = find(root, target, request) if find else [target]
    names = [each.name for each in targets]
    if request.name and len(targets) > 1:
        raise InputError(f"--target names one target, but there are several: {join_names(names)}")
    for name in names:
        if names.count(validate_name(name, "target")) > 1:
            raise InputError(f"two targets would be called {name}; run `footprint init` for one of them")
    return [replace(each, name=request.name or each.name) for each in targets]
