"""The build systems described in targets/."""

from functools import cache
from pathlib import Path

from footprint.config.reader import parse
from footprint.config.schema import PresetFile
from footprint.errors import InputError, did_you_mean
from footprint.resources import packaged_path


def names() -> list[str]:
    return sorted(path.stem for path in packaged_path("targets").glob("*.toml"))


@cache
def load(name: str) -> PresetFile:
    if name not in names():
        raise InputError(f"no preset {name!r}{did_you_mean(name, names())}")
    path = packaged_path("targets") / f"{name}.toml"
    return parse(path.read_text(encoding="utf-8"), PresetFile, path)


def detect(folder: Path) -> str | None:
    """The preset for this folder. One that needs no configuration knows the project itself, so it wins."""
    found = [name for name in names() if any((folder / file).is_file() for file in load(name).detect)]
    return min(found, key=lambda name: load(name).default_target is None, default=None)
