"""Creating a repository with a given history, for the demo.

It uses `git fast-import`, which needs no user identity and runs no hook.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from footprint.files import create_folder
from footprint.git.command import Git


@dataclass(frozen=True)
class NewCommit:
    """One commit to create. Its parent is the commit before it in the list, whatever their branches."""

    branch: str
    author: str  # as "Name <address>"
    date: datetime
    subject: str
    files: Mapping[str, str]  # the text of every file, by path
    tag: str | None = None


def create_repository(folder: Path, commits: Sequence[NewCommit]) -> None:
    """Create a repository with these commits, and check out the last one's branch."""
    create_folder(folder)
    git = Git(folder)
    git.text("init", "--quiet", "--template=")
    stream = "".join(_import_commands(commit, number) for number, commit in enumerate(commits, 1))
    git.raw("fast-import", "--quiet", stdin=stream.encode())
    git.text("-c", f"core.hooksPath={os.devnull}", "checkout", "--quiet", commits[-1].branch)


def _import_commands(commit: NewCommit, number: int) -> str:
    lines = [
        f"commit refs/heads/{commit.branch}",
        f"mark :{number}",
        f"committer {commit.author} {int(commit.date.timestamp())} +0000",
        _data(commit.subject + "\n"),
    ]
    if number > 1:
        lines.append(f"from :{number - 1}")
    lines.append("deleteall")
    for path, text in commit.files.items():
        lines += [f"M 644 inline {path}", _data(text)]
    if commit.tag:
        lines += [f"reset refs/tags/{commit.tag}", f"from :{number}", ""]
    return "".join(line + "\n" for line in lines)


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}"
