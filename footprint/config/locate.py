"""Finding the project's root folder, where its configuration file is.

This neither runs git nor imports the schema, so it is cheap enough for every command.
"""

from pathlib import Path

from footprint.errors import InputError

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
