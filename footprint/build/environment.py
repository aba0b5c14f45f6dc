"""What besides the sources decides a binary's bytes: the compiler, the linker and the recipe."""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from footprint.build.cache import fingerprint
from footprint.build.git import REDIRECTING_VARIABLES
from footprint.build.privacy import scrub
from footprint.build.process import execute
from footprint.config.target import Target, expand_text

_VERSION_SECONDS = 60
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


def probe(target: Target, root: Path) -> Environment:
    env = command_environment(target, {"source_dir": str(root)})
    path = os.pathsep.join(
        [*(str(root / each) for each in target.toolchain_dirs), env.get("PATH", os.defpath)]
    )

    def answer(program: str, option: str) -> str | None:
        found = shutil.which(root / program if "/" in program else program, path=path)
        finished = execute([str(found), option], root, env, _VERSION_SECONDS) if found else None
        return finished.output.strip().partition("\n")[0][:300] if finished and finished.ok else None

    def version(program: str) -> str | None:
        line = answer(program, "--version")
        return line and scrub(line, {root: "."})

    compilers = {os.path.basename(program): version(program) for program in target.toolchain}
    linker_path = answer(target.toolchain[0], "-print-prog-name=ld") if target.toolchain else None
    linker = version(linker_path) if linker_path else None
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


def _scrubbed(recipe: Mapping[str, object]) -> dict[str, object]:
    def clean(value: object) -> object:
        if isinstance(value, list):
            return [clean(item) for item in value]
        if isinstance(value, dict):
            return _scrubbed(value)
        return scrub(value, {}) if isinstance(value, str) else value

    return {key: clean(value) for key, value in recipe.items() if value is not None}
