"""What decides a binary's bytes besides its sources: the compilers, the linker and the recipe.

The recipe is the part of a target's configuration that says how to build and run it. `detect_environment` runs
before a build, and its result is stored with every size. `measure.reuse` compares the ids to decide whether a
logged size still holds, and `builder.cluster` compares toolchains to refuse a worker.

This module also makes the environment variables that a target's commands get.
"""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from footprint.builder.process import execute
from footprint.builder.redact_paths import remove_private_paths
from footprint.config.target import Target, expand_text
from footprint.git.environment import REDIRECTING_VARIABLES
from footprint.ids import fingerprint
from footprint.text.read import read_text

_VERSION_TIMEOUT_SECONDS = 60
_LONGEST_VERSION = 300
_TOOLS_FILE = "footprint-tools"  # in {build_dir}: a line for the compiler, and one for the linker
# Takes the place of a version in `Environment.compilers`. It is part of stored ids, so it must not be reworded.
_DOWNLOADED = "the compiler that each commit downloads"
# Set when footprint itself is run by make.
_OUTER_MAKE_VARIABLES = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "GNUMAKEFLAGS")


@dataclass(frozen=True)
class Environment:
    """The toolchain and the recipe of a build. Two builds have the same environment if their ids are equal."""

    id: str | None = None  # None when something else built the binary
    # Each compiler's version line, by its name; None for a compiler that is not installed.
    compilers: Mapping[str, str | None] = field(default_factory=dict)
    linker: str | None = None  # the version line of the first compiler's linker
    recipe: Mapping[str, object] = field(default_factory=dict)

    @property
    def toolchain_id(self) -> str:
        """An id of the compilers and the linker alone, without the recipe."""
        return fingerprint(sorted(self.compilers.items()), self.linker)

    @property
    def toolchain(self) -> str:
        """The compilers' versions on one line, for messages."""
        return "; ".join(version or f"no {name}" for name, version in self.compilers.items())


def command_environment(target: Target, placeholders: Mapping[str, str | None]) -> dict[str, str]:
    """Return the environment variables for a target's commands. `places` has the values of placeholders.

    They are footprint's own variables plus the target's `env` and `vars`. Left out are variables that would point
    git at another repository, or that come from a make or a footprint that started this one.
    """
    dropped = (*REDIRECTING_VARIABLES, *_OUTER_MAKE_VARIABLES, "FOOTPRINT_LEAN", "FOOTPRINT_CCACHE")
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    # `diagnosis` reads English messages. LC_ALL is left alone: it decides sort order, and so link order.
    env |= {"LANGUAGE": "en", "GIT_TERMINAL_PROMPT": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    return env | {
        name: expand_text(value, placeholders) for name, value in {**target.env, **target.vars}.items()
    }


def detect_environment(target: Target, root: Path) -> Environment:
    """Return the environment in which this machine would build a target today.

    A compiler that the build downloads is not asked for its version. Each commit pins its own, so it counts as
    part of the sources, and the id must be the same before and after the download.
    """
    downloaded = [program for program in target.toolchain if _is_downloaded(target, program, root)]
    compilers, linker = _toolchain_versions(target, root, downloaded=downloaded)
    recipe = _recipe_json(target, root)
    return Environment(
        id=fingerprint(sorted(compilers.items()), linker, recipe),
        compilers=compilers,
        linker=linker,
        recipe=stored_recipe(target, root),
    )


def with_downloaded_versions(environment: Environment, target: Target, source_dir: Path) -> Environment:
    """Return the environment with the real versions of compilers that the build downloaded. Its id is kept."""
    if _DOWNLOADED not in environment.compilers.values():
        return environment
    compilers, linker = _toolchain_versions(target, source_dir, downloaded=[])
    return replace(environment, compilers=compilers, linker=linker)


def with_tools_of_build(
    environment: Environment, target: Target, *, source_dir: Path, build_dir: Path
) -> Environment:
    """Return the environment with the versions of the compiler and linker that a build chose. Its id is kept.

    An SDK finds its own compiler, and a commit may pin one. A preset's script names them in a file.
    """
    compiler, linker = tools_of_build(target, build_dir)
    if compiler is None:
        return environment
    versions, usual_linker = _toolchain_versions(
        replace(target, toolchain=(compiler,)), source_dir, downloaded=[]
    )
    if linker:
        linker = _ask(target, source_dir, program=linker, option="--version")
    return replace(
        environment,
        compilers={**environment.compilers, **versions},
        linker=remove_private_paths(linker, {}) if linker else usual_linker,
    )


def tools_of_build(target: Target, build_dir: Path) -> tuple[str | None, str | None]:
    """Return the compiler that a preset's script noted, and the linker unless that is the compiler's usual one."""
    path = build_dir / _TOOLS_FILE
    lines = read_text(path).splitlines() if target.preset and path.is_file() else []
    compiler, linker, *_ = (*lines, "", "")
    return compiler or None, linker or None


def stored_recipe(target: Target, root: Path) -> dict[str, object]:
    """Return the `recipe` that a record of this target would have. It runs no compiler."""
    return _recipe_to_store(json.loads(_recipe_json(target, root)))


def _recipe_json(target: Target, root: Path) -> str:
    """Return the recipe as the text that goes into the id. It does not depend on where the clone lies."""
    recipe = {
        "build": target.build,
        "setup": target.setup,
        "vars": target.vars,
        "env": target.env,
        "folder": target.folder,
        "arch": target.arch,
        "build_type": target.build_type,
        "run": target.run or None,
    }
    if target.submodules is not None:  # ids from before this key existed stay as they are
        recipe["submodules"] = target.submodules
    if target.options:
        recipe["options"] = target.options
    return json.dumps(recipe, sort_keys=True, ensure_ascii=False).replace(f"{root}/", "{source_dir}/")


def _recipe_to_store(recipe: Mapping[str, object]) -> dict[str, object]:
    """Return the recipe without this machine's paths, and without the keys that are not set."""

    def clean(value: object) -> object:
        if isinstance(value, list):
            return [clean(item) for item in value]
        if isinstance(value, dict):
            return _recipe_to_store(value)
        if isinstance(value, str):
            return remove_private_paths(value, {})
        return value

    return {key: clean(value) for key, value in recipe.items() if value is not None}


def _download_path(target: Target, program: str, root: Path) -> Path | None:
    """Return where the build would download a compiler to, or None if it is not one that gets downloaded."""
    for path in target.downloaded_compilers:
        if os.path.basename(path) == program:
            return root / path
    return None


def _is_downloaded(target: Target, program: str, root: Path) -> bool:
    """Return whether the build uses its own download of a compiler, now or once it has fetched it.

    It does not if the user has put an empty folder, or a link to another compiler, in the download's place.
    """
    path = _download_path(target, program, root.resolve())
    if path is None or path.resolve() != path:
        return False
    toolchain_folder = path.parent.parent  # the one that holds bin/
    return path.exists() or not toolchain_folder.exists()


def _toolchain_versions(
    target: Target, root: Path, downloaded: list[str]
) -> tuple[dict[str, str | None], str | None]:
    """Return each compiler's version, and that of the first one's linker. Those in `downloaded` are not run."""

    def version(program: str) -> str | None:
        if program in downloaded:
            return _DOWNLOADED
        line = _ask(target, root, program=program, option="--version")
        return None if line is None else remove_private_paths(line, {root: "."})

    compilers = {os.path.basename(program): version(program) for program in target.toolchain}
    if not target.toolchain or target.toolchain[0] in downloaded:
        return compilers, None
    linker = _ask(target, root, program=target.toolchain[0], option="-print-prog-name=ld")
    return compilers, version(linker) if linker else None


def _ask(target: Target, root: Path, *, program: str, option: str) -> str | None:
    """Run a program with one option and return its first line, or None if it is missing or fails."""
    env = command_environment(target, {"source_dir": str(root)})
    path = _find_program(target, root, program=program, search_path=env.get("PATH", os.defpath))
    if path is None:
        return None
    folder = target.working_folder(root)  # rustup chooses its compiler by the folder
    finished = execute(
        [path, option], cwd=folder if folder.is_dir() else root, env=env, timeout=_VERSION_TIMEOUT_SECONDS
    )
    if not finished.ok:
        return None
    first_line, _, _ = finished.output.strip().partition("\n")
    return first_line[:_LONGEST_VERSION]


def _find_program(target: Target, root: Path, *, program: str, search_path: str) -> str | None:
    """Look among the build's downloads first, then in the sources for a name with a slash, or else on PATH."""
    download = _download_path(target, program, root)
    if download and shutil.which(download):
        return str(download)
    found = shutil.which(root / program if "/" in program else program, path=search_path)
    return str(found) if found else None
