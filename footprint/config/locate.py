"""Where the repository and its configuration are. Cheap enough for every command."""

from pathlib import Path

from footprint.errors import InputError

CONFIG_NAME = "footprint.toml"


def enclosing_repository(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def project_root(repo: Path | None) -> Path:
    """The repository around `repo` or the current folder; with none, that folder itself."""
    if repo is not None and not repo.is_dir():
        raise InputError(f"--repo {repo}: no such folder")
    start = repo or Path.cwd()
    return enclosing_repository(start) or start.resolve()
