"""What besides the sources decides a binary's bytes: the compiler, the linker and the recipe."""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from footprint.builder.privacy import remove_private_paths
from footprint.builder.process import execute
from footprint.config.target import Target, expand_text
from footprint.git.environment import REDIRECTING_VARIABLES
from footprint.ids import fingerprint

_VERSION_SECONDS = 60
_DOWNLOADED = "the compiler that each commit downloads"
_OUTER_MAKE = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "GNUMAKEFLAGS")


@dataclass(frozen=True)
class Environment:
    id: str | None = None  # None when something else built the binary
    compilers: Mapping[str, str | None] = field(default_factory=dict)  # None for one that is not installed
    linker: str | None = None
    recipe: Mapping[str, object] = field(default_factory=dict)

    @property
    def toolchain_id(self) -> str:
        return fingerprint(sorted(self.compilers.items()), self.linker)

    @property
    def toolchain(self) -> str:
        return "; ".join(version or f"no {name}" for name, version in self.compilers.items())


def command_environment(target: Target, places: Mapping[str, str | None]) -> dict[str, str]:
    """The variables that a target's commands see."""
    dropped = (*REDIRECTING_VARIABLES, *_OUTER_MAKE, "FOOTPRINT_LEAN", "FOOTPRINT_CCACHE")
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    # English messages can be diagnosed. LC_ALL is left alone: it decides sort order, and so link order.
    env |= {"LANGUAGE": "en", "GIT_TERMINAL_PROMPT": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    return env | {name: expand_text(value, places) for name, value in {**target.env, **target.vars}.items()}


def detect_environment(target: Target, root: Path) -> Environment:
    """A compiler that the build downloads counts among the sources: each commit pins its own."""
    downloaded = [program for program in target.toolchain if _is_downloaded(target, program, root)]
    compilers, linker = _versions(target, root, unasked=downloaded)
    parts = {"build": target.build, "setup": target.setup, "vars": target.vars, "env": target.env}
    chosen = {
        "folder": target.folder,
        "arch": target.arch,
        "build_type": target.build_type,
        "run": target.run or None,
    }
    text = json.dumps({**parts, **chosen}, sort_keys=True, ensure_ascii=False).replace(
        f"{root}/", "{source_dir}/"
    )
    identity = fingerprint(sorted(compilers.items()), linker, text)
    return Environment(identity, compilers, linker, _scrubbed(json.loads(text)))


def as_built(environment: Environment, target: Target, source_dir: Path) -> Environment:
    """The same id, with the versions of what the build has downloaded."""
    if _DOWNLOADED not in environment.compilers.values():
        return environment
    compilers, linker = _versions(target, source_dir, unasked=[])
    return replace(environment, compilers=compilers, linker=linker)


def _download_path(target: Target, program: str, root: Path) -> Path | None:
    return next(
        (root / path for path in target.downloaded_compilers if os.path.basename(path) == program), None
    )


def _is_downloaded(target: Target, program: str, root: Path) -> bool:
    """False where the user has put an empty folder, or a link to another compiler, in the download's place."""
    if (path := _download_path(target, program, root.resolve())) is None:
        return False
    return path.resolve() == path and (path.exists() or not path.parent.parent.exists())


def _versions(target: Target, root: Path, unasked: list[str]) -> tuple[dict[str, str | None], str | None]:
    """Of the compilers, and of the first one's linker."""
    env = command_environment(target, {"source_dir": str(root)})

    def answer(program: str, option: str) -> str | None:
        places = (_download_path(target, program, root), root / program if "/" in program else program)
        paths = (shutil.which(place, path=env.get("PATH", os.defpath)) for place in places if place)
        found = next(filter(None, paths), None)
        finished = execute([str(found), option], root, env, _VERSION_SECONDS) if found else None
        return finished.output.strip().partition("\n")[0][:300] if finished and finished.ok else None

    def version(program: str) -> str | None:
        line = _DOWNLOADED if program in unasked else answer(program, "--version")
        return line and remove_private_paths(line, {root: "."})

    compilers = {os.path.basename(program): version(program) for program in target.toolchain}
    has_first = target.toolchain and target.toolchain[0] not in unasked
    linker = answer(target.toolchain[0], "-print-prog-name=ld") if has_first else None
    return compilers, version(linker) if linker else None


def _scrubbed(recipe: Mapping[str, object]) -> dict[str, object]:
    def clean(value: object) -> object:
        if isinstance(value, list):
            return [clean(item) for item in value]
        if isinstance(value, dict):
            return _scrubbed(value)
        return remove_private_paths(value, {}) if isinstance(value, str) else value

    return {key: clean(value) for key, value in recipe.items() if value is not None}
