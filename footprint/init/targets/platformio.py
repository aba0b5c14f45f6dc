"""A PlatformIO project's targets: one for each environment of platformio.ini, and named after it."""

import configparser
import re
from dataclasses import replace
from pathlib import Path

from footprint.errors import InputError, did_you_mean
from footprint.init.draft import TargetDraft
from footprint.init.request import InitRequest
from footprint.text.read import read_text

# Each target is a build of every commit, and some projects have hundreds of environments.
_MOST_ENVIRONMENTS = 12
_PREFIX = "env:"


def find(root: Path, target: TargetDraft, request: InitRequest) -> list[TargetDraft]:
    """Return a target for each environment, the default ones first, or for those that the user chose."""
    path = root / target.folder / "platformio.ini"
    project = _read_project(path)
    known = [name.removeprefix(_PREFIX) for name in project.sections() if name.startswith(_PREFIX)]
    if not known:
        raise InputError(f"{path}: has no [env:NAME] section, so there is nothing to build")
    defaults = [name for name in _values(project, "default_envs") if name in known]

    chosen = request.boards or ([request.name] if request.name else [])
    if not chosen and len(known) <= _MOST_ENVIRONMENTS:
        chosen = [*defaults, *known]
    chosen = chosen or defaults or request.ask_for_boards(f"choose among {len(known)} environments", known)
    for name in (*chosen, *filter(None, [request.name])):
        if name not in known:
            raise InputError(f"{path}: has no environment {name!r}{did_you_mean(name, known)}")
    if request.name and request.name not in chosen:
        raise InputError(
            "a PlatformIO target is named after its environment; pass --board or --target, not both"
        )
    # Every environment's program has the same path, so only the first is built now: each may download a compiler.
    return [
        replace(target, name=name, needs_trial_build=number == 0)
        for number, name in enumerate(dict.fromkeys(chosen))
    ]


def _read_project(path: Path) -> configparser.ConfigParser:
    """Read platformio.ini, and then the files that `extra_configs` names. Those may name further ones."""
    project = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    files = [path]
    for file in files:
        try:
            project.read_string(read_text(file), source=file.name)
        except configparser.Error as error:
            raise InputError(f"{file}: cannot be read: {' '.join(error.message.split())}") from None
        for pattern in _values(project, "extra_configs"):
            if not Path(pattern).is_absolute() and "$" not in pattern:
                files += [
                    each for each in sorted(path.parent.glob(pattern)) if each not in files and each.is_file()
                ]
    return project


def _values(project: configparser.ConfigParser, option: str) -> list[str]:
    text = project.get("platformio", option, fallback="")
    return [value.strip() for value in re.split(r"[\n,]", text) if value.strip()]
