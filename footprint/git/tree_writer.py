"""Making commits from a scratch folder, without using the repository's own index or working tree.

`history.remote_log` uses this to commit the log while a developer may be working in the same clone.
"""

import os
from pathlib import Path

from footprint.git.command import Git, run_with_timeout
from footprint.git.repository import Repository

# Overrides the clone's settings that would change the files' bytes, leave files out, or act on its own index.
_PLAIN_SETTINGS = (
    "core.autocrlf=false",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    f"core.hooksPath={os.devnull}",
)
_FALLBACK_IDENTITY = ("-c", "user.name=footprint", "-c", "user.email=cron@footprint.invalid")


class TreeWriter:
    """Moves files between `folder` and the repository's objects, through the temporary index file `index`."""

    def __init__(self, repository: Repository, folder: Path, index: Path) -> None:
        self._repository = repository
        self._folder = folder
        self._index = index

    def export(self, tree: str) -> None:
        """Write a tree's files into the folder, which must be empty."""
        self._git("read-tree", tree)
        self._git("checkout-index", "--all")

    def tree_of_folder(self) -> str:
        """Store the folder's files and return the hash of their tree."""
        self._git("read-tree", "--empty")
        self._git("add", "--all", "--force")
        return self._git("write-tree")

    def replace_subtree(self, commit: str, path: str, subtree: str) -> str:
        """Return the hash of a commit's tree with the folder at `path` replaced."""
        self._git("read-tree", commit)
        self._git("--literal-pathspecs", "rm", "-rfq", "--cached", "--ignore-unmatch", "--", path)
        self._git("read-tree", f"--prefix={path}/", subtree)
        return self._git("write-tree")

    def commit(self, tree: str, parent: str | None, message: str) -> str:
        """Create a commit that is on no branch and return its SHA. It works where git has no user identity."""
        root = self._repository.root
        has_identity = all(Git(root).text_or_none("config", key) for key in ("user.name", "user.email"))
        identity = () if has_identity else _FALLBACK_IDENTITY
        parents = ("-p", parent) if parent else ()
        return run_with_timeout(root, *identity, "commit-tree", *parents, "-m", message, tree)

    def _git(self, *arguments: str) -> str:
        variables = {
            "GIT_DIR": str(self._repository.common_dir),
            "GIT_WORK_TREE": str(self._folder),
            "GIT_INDEX_FILE": str(self._index),
        }
        settings = (word for setting in _PLAIN_SETTINGS for word in ("-c", setting))
        return run_with_timeout(self._folder, *settings, *arguments, variables=variables)
