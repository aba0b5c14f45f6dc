"""Finding the project's root folder, where its configuration file is.

This neither runs git nor imports the schema, so it is cheap enough for every command.
"""

import re
import tomllib
from pathlib import Path

from footprint.errors import InputError
from footprint.resources import packaged_path

CONFIG_NAME = "footprint.toml"


def enclosing_repository(folder: Path) -> Path | None:
    """Return the root of the nearest git repository that holds the folder, or None if there is none."""
    folder = folder.resolve()
    for candidate in (folder, *folder.parents):
        if (candidate / ".git").exists():
            return candidate
    return None


def project_root(repo: Path | None) -> Path:
    """Return the root of the repository that holds `repo` (the option --repo), or else the current folder.

    Outside any repository, that folder itself is the root.
    """
    if repo is not None and not repo.is_dir():
        raise InputError(f"--repo {repo}: no such folder")
    start = repo or Path.cwd()
    return enclosing_repository(start) or start.resolve()


def may_have_settings(root: Path) -> bool:
    """Return False if a project has no configuration file, and no preset builds it without one, as TFLM's does."""
    if (root / CONFIG_NAME).exists():
        return True
    for preset in packaged_path("targets").glob("*.toml"):
        text = preset.read_text(encoding="utf-8")
        if is_implicit_preset(text) and any(
            (root / file).is_file() for file in tomllib.loads(text)["detect"]
        ):
            return True
    return False


def is_implicit_preset(text: str) -> bool:
    """Return whether a preset with this text builds a project that has no configuration."""
    return re.search(r"(?m)^default_target\b", text) is not None
