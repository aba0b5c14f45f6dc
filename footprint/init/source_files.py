"""Searching the project's files, for the rest of `init`. Untracked files count, unless git ignores them."""

import re
from pathlib import Path

from footprint.errors import InputError
from footprint.git.repository import Repository
from footprint.text.read import read_text

_SIDE_FOLDERS = {"test", "tests", "test_apps", "example", "examples", "sample", "samples", "doc", "docs"}


def source_files(root: Path, pathspec: str) -> list[str]:
    """Return the paths that match a git pathspec, relative to `root`. Outside a git repository there are none."""
    repository = Repository.at(root)
    if repository is None:
        return []
    return repository.working_tree.files_matching(pathspec)


def source_files_containing(root: Path, pathspec: str, regex: str) -> list[str]:
    """Return the paths that match a git pathspec and whose text matches a regular expression."""
    return [path for path in source_files(root, pathspec) if contains(root / path, regex)]


def contains(path: Path, regex: str) -> bool:
    """Return whether a path is a text file that matches a regular expression."""
    try:
        return path.is_file() and bool(re.search(regex, read_text(path)))
    except InputError:
        return False


def is_side_project(path: str) -> bool:
    """Return whether a relative path lies among tests, examples or documentation."""
    return not _SIDE_FOLDERS.isdisjoint(path.lower().split("/"))
