"""Searching the project's files, for `detect` and `trial_build`. Untracked files count, unless git ignores them."""

import re
from pathlib import Path

from footprint.git.repository import Repository


def source_files(root: Path, pathspec: str) -> list[str]:
    """Return the paths that match a git pathspec, relative to `root`. Outside a git repository there are none."""
    repository = Repository.at(root)
    if repository is None:
        return []
    return repository.working_tree.files_matching(pathspec)


def source_files_containing(root: Path, pathspec: str, regex: str) -> list[str]:
    """Return the paths that match a git pathspec and whose text matches a regular expression."""
    return [
        path
        for path in source_files(root, pathspec)
        if (root / path).is_file() and re.search(regex, (root / path).read_text(errors="replace"))
    ]
