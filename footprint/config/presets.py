"""Presets: the build systems that footprint knows, each described by a TOML file in targets/.

A preset supplies the keys that a target leaves out. `settings` merges the two, and `init` asks which preset fits a
project. `schema.PresetFile` lists a preset's keys.
"""

import re
from functools import cache
from pathlib import Path

from footprint.config.locate import is_implicit_preset
from footprint.config.reader import parse
from footprint.config.schema import PresetFile
from footprint.errors import InputError, did_you_mean
from footprint.resources import packaged_path
from footprint.text.read import read_text


def names() -> list[str]:
    """Return the names of all presets, sorted."""
    return sorted(path.stem for path in packaged_path("targets").glob("*.toml"))


@cache
def load(name: str) -> PresetFile:
    """Return the preset of this name, or raise an error that suggests a similar name."""
    if name not in names():
        raise InputError(f"no preset {name!r}{did_you_mean(name, names())}")
    return parse(read_text(_path(name)), PresetFile, _path(name))


def detect(folder: Path) -> str | None:
    """Return the name of the preset that fits the project in a folder, or None if none does.

    If several fit, the highest `priority` wins: a Zephyr application is also a CMake project, and any project may
    have a Makefile that only calls its real build system.
    """
    fitting = [name for name in names() if fits(name, folder)]
    return max(fitting, key=lambda name: load(name).priority, default=None)


def detect_implicit(folder: Path) -> str | None:
    """Return the preset that builds the project in a folder with no configuration, if there is one.

    Nearly every command asks, so no other preset is parsed.
    """
    for name in names():
        if is_implicit_preset(read_text(_path(name))) and fits(name, folder):
            return name
    return None


def fits(name: str, folder: Path) -> bool:
    """Return whether a folder has one of the files that mark a preset's projects, with the text that it asks for."""
    preset = load(name)
    files = [folder / file for file in preset.detect if (folder / file).is_file()]
    if preset.detect_text is None:
        return bool(files)
    return any(re.search(preset.detect_text, read_text(file)) for file in files)


def _path(name: str) -> Path:
    return packaged_path("targets") / f"{name}.toml"
