"""A Cargo project's targets, and its crates."""

import posixpath
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from footprint.errors import InputError
from footprint.init.draft import TargetDraft
from footprint.init.request import InitRequest
from footprint.init.source_files import is_side_project, source_files
from footprint.text.read import read_text


def find(root: Path, target: TargetDraft, _request: InitRequest) -> list[TargetDraft]:
    """Return one target, unless members of a workspace choose their own machine.

    Cargo reads such a member's .cargo/config.toml only when it runs in that folder, so each is a target.
    """
    if _chooses_machine(root / target.folder) or any(
        option.startswith("--target") for option in target.options
    ):
        return [target]
    members = [
        folder
        for folder in _package_folders(root, target.folder)
        if _chooses_machine(root / folder) and not is_side_project(posixpath.relpath(folder, target.folder))
    ]
    if len(members) == 1:
        return [replace(target, folder=members[0])]
    names = [posixpath.basename(folder) for folder in members]
    return [
        replace(target, folder=folder, name=name if names.count(name) == 1 else folder.replace("/", "-"))
        for folder, name in zip(members, names, strict=True)
    ] or [target]


def crates(root: Path) -> dict[str, list[str]]:
    """Return the crates of each package in the repository, as symbols spell them, by the package's folder.

    The package's own name comes first.
    """
    found = {}
    for folder in _package_folders(root, "."):
        manifest = _read_toml(root / folder / "Cargo.toml")
        tables = [manifest.get("package"), manifest.get("lib"), *_as_list(manifest.get("bin"))]
        names = [table.get("name") for table in tables if isinstance(table, dict)]
        programs = sorted((root / folder).glob("src/bin/*"))
        if "package" in manifest:
            names += [path.stem for path in programs]
            found[folder] = list(
                dict.fromkeys(name.replace("-", "_") for name in names if isinstance(name, str))
            )
    return {folder: names for folder, names in found.items() if names}


def _package_folders(root: Path, folder: str) -> list[str]:
    paths = source_files(root, posixpath.join(folder, "*Cargo.toml"))
    return sorted(posixpath.dirname(path) or "." for path in paths if (root / path).is_file())


def _chooses_machine(folder: Path) -> bool:
    for name in ("config", "config.toml"):
        if (folder / ".cargo" / name).is_file():
            build = _read_toml(folder / ".cargo" / name).get("build")
            return isinstance(build, dict) and "target" in build
    return False


def _read_toml(path: Path) -> dict[str, Any]:
    """Return nothing for a file that is no TOML, such as a template. If Cargo needs it, the build says why."""
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, InputError):
        return {}


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
