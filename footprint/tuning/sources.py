"""The sources that a search builds, and a name for them that changes when they do."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from footprint.errors import InputError
from footprint.git.repository import Repository
from footprint.ids import fingerprint
from footprint.measure.project import Project
from footprint.progress import logger
from footprint.tuning.inputs import file_digest

CHART_MARK = ".tune"


@dataclass(frozen=True)
class Sources:
    sha: str | None  # None for the working tree
    id: str
    changed: tuple[str, ...] = ()  # what sets the working tree apart from HEAD


def sources_of(project: Project, committed_only: bool) -> Sources:
    """HEAD where the working tree differs from it only in footprint's own files."""
    repository = project.repository
    changes = repository.working_tree.changes()
    modified, untracked = (
        [path for path in paths if not _is_own(project, path)]
        for paths in (changes.modified, changes.untracked)
    )
    if committed_only and modified:
        raise InputError(
            f"a cluster gets its sources through git, so commit {modified[0]} and any other changes"
        )
    if committed_only and untracked:
        logger.warning("a cluster builds HEAD, without untracked files such as %s", untracked[0])
    if committed_only or not (modified or untracked):
        head = repository.resolve("HEAD")
        return Sources(head, head)
    return Sources(None, _tree_id(repository, modified + untracked), (*modified, *untracked))


def _is_own(project: Project, path: str) -> bool:
    return (
        project.is_own(path)
        or path.endswith((f"{CHART_MARK}.png", f"{CHART_MARK}.svg"))
        or _takes_our_output(project.repository.root / path)
    )


def _takes_our_output(path: Path) -> bool:
    """As nohup.out does, or a file after `>`."""
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return True
    return False


def _tree_id(repository: Repository, changed: list[str]) -> str:
    return fingerprint(
        repository.find("HEAD"), [(path, _content_id(repository.root / path)) for path in changed]
    )


def _content_id(path: Path) -> object:
    if path.is_symlink():
        return os.readlink(path)
    if (path / ".git").exists():
        changes = Repository(path).working_tree.changes()
        return _tree_id(Repository(path), [*changes.modified, *changes.untracked])
    return (file_digest(path), os.access(path, os.X_OK)) if path.is_file() else None
