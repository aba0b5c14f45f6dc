"""Presets: the build systems that footprint knows, each described by a TOML file in targets/.

A preset supplies the keys that a target leaves out. `settings` merges the two, and `init` asks which preset fits a
project. `schema.PresetFile` lists a preset's keys.
"""

from functools import cache
from pathlib import Path

from footprint.config.reader import parse
from footprint.config.schema import PresetFile
from footprint.errors import InputError, did_you_mean
from footprint.resources import packaged_path


def names() -> list[str]:
    """Return the names of all presets, sorted."""
    return sorted(path.stem for path in packaged_path("targets").glob("*.toml"))


@cache
def load(name: str) -> PresetFile:
    """Return the preset of this name, or raise an error that suggests a similar name."""
    if name not in names():
        raise InputError(f"no preset {name!r}{did_you_mean(name, names())}")
    path = packaged_path("targets") / f"{name}.toml"
    return parse(path.read_text(encoding="utf-8"), PresetFile, path)


def detect(folder: Path) -> str | None:
    """Return the name of the preset that fits the project in a folder, or None if none does.

    If several fit, one that needs no configuration wins, because it knows the project itself and not just its
    build system. Otherwise the first by name does.
    """
    fitting = [name for name in names() if _fits(load(name), folder)]
    for name in fitting:
        if load(name).default_target is not None:
            return name
    return fitting[0] if fitting else None


def _fits(preset: PresetFile, folder: Path) -> bool:
    return any((folder / file).is_file() for file in preset.detect)
