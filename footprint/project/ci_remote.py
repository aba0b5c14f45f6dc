"""The nightly job's git work. It uses the clone's remote and credentials, but none of its files or branches."""

import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from footprint.build.git import DEEPEN, REDIRECTING_VARIABLES, GitError, Repository
from footprint.errors import InputError, suggestion
from footprint.files import OwnFolder

_GIT_SECONDS = 1800
_OWN_REFS = "refs/footprint/"
# Settings of the clone that would change the log's bytes, leave files out, or act on its own index.
_PLAIN_INDEX = (
    "core.autocrlf=false",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    f"core.hooksPath={os.devnull}",
)


def checked_branch(name: str) -> str:
    """Narrower than git's rule, so that the name needs no quoting in a job file."""
    if not re.fullmatch(r"\w[\w-]*(?:[./]\w[\w-]*)*", name, re.ASCII) or re.search(r"\.lock\b|^HEAD$", name):
        raise InputError(f"--data-branch {name}: give a branch name of letters, digits and _ - . /")
    return name


@dataclass(frozen=True)
class Tips:
    source: str
    log: str | None  # of the branch that holds the log; None before a data branch exists


class Remote:
    def __init__(self, repository: Repository, branch: str | None, data_branch: str | None) -> None:
        self.repository = repository
        if repository.is_shallow:
            raise InputError(f"the job needs the whole history, but {DEEPEN}")
        names = repository.remotes()
        if "origin" not in names and len(names) != 1:
            raise InputError(f"{repository.root} has no remote named origin to take commits from; add one")
        self._name = names[0]
        self.branch = branch or self._default_branch()
        self.data_branch = data_branch and checked_branch(data_branch)

    def fetch(self) -> Tips:
        listing = _git(self.repository, "ls-remote", "--heads", self._name)
        branches = re.findall(r"\trefs/heads/(.+)", listing)
        if self.branch not in branches:
            raise InputError(f"{self._name} has no branch {self.branch!r}{suggestion(self.branch, branches)}")
        wanted = {"source": self.branch}
        if self.data_branch and self.data_branch in branches:
            wanted["data"] = self.data_branch
        refspecs = [f"+refs/heads/{branch}:{_OWN_REFS}{role}" for role, branch in wanted.items()]
        options = ("--quiet", "--refmap=", "--no-write-fetch-head", "--no-prune", "--no-recurse-submodules")
        _git(self.repository, "fetch", *options, self._name, *refspecs)
        tips = {role: self.repository.resolve(_OWN_REFS + role) for role in wanted}
        if "data" in tips and self.repository.maybe("merge-base", *tips.values()):
            raise InputError(
                f"--data-branch {self.data_branch}: shares history with {self.branch}; "
                "name a branch that does not exist yet, and the job starts it"
            )
        return Tips(tips["source"], tips.get("data") if self.data_branch else tips["source"])

    def push(self, commit: str) -> None:
        # A developer's pre-push hook may stash or test the working tree, which is no part of this commit.
        options = ("--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        refspec = f"{commit}:refs/heads/{self.data_branch or self.branch}"
        _git(self.repository, "push", *options, self._name, refspec)

    def _default_branch(self) -> str:
        listing = _git(self.repository, "ls-remote", "--symref", self._name, "HEAD")
        if found := re.search(r"^ref: refs/heads/(.+)\tHEAD$", listing, re.MULTILINE):
            return found[1]
        raise InputError(f"{self._name} names no default branch; push one, or give --branch")


class LogCopy:
    """The log as the remote has it, in a folder of its own."""

    def __init__(self, remote: Remote, tips: Tips, data_dir: str | None, scratch: OwnFolder) -> None:
        self._repository, self._scratch = remote.repository, scratch
        self.folder = scratch.root / "log"
        if data_dir is None and not remote.data_branch:
            raise InputError("data_dir is outside the repository, so it cannot be pushed; give --data-branch")
        self._path = "" if remote.data_branch else str(data_dir)
        if tips.log:
            self._start = self._tree_at(tips.log, self._path)
        else:  # a new data branch takes over what the source branch has logged so far
            self._start = self._tree_at(tips.source, data_dir) if data_dir else None
        self._export(self._start)

    def file_at(self, commit: str | None, file: Path) -> bytes | None:
        """What a commit holds in place of a file of this copy."""
        path = Path(self._path, file.relative_to(self.folder)).as_posix()
        return self._repository.file_at(commit, path) if commit else None

    def is_changed(self) -> bool:
        return self._tree() != self._start

    def commit(self, parent: str | None, message: str) -> str:
        """A commit that adds this run's lines and files to the log of `parent`."""
        if parent and (theirs := self._tree_at(parent, self._path)) != self._start:
            self._move_onto(theirs)
        tree = self._tree()
        if parent and self._path:
            self._indexed("read-tree", parent)
            self._indexed(
                "--literal-pathspecs", "rm", "-rfq", "--cached", "--ignore-unmatch", "--", self._path
            )
            self._indexed("read-tree", f"--prefix={self._path}/", tree)
            tree = self._indexed("write-tree")
        has_identity = all(self._repository.maybe("config", key) for key in ("user.name", "user.email"))
        identity = (
            () if has_identity else ("-c", "user.name=footprint", "-c", "user.email=cron@footprint.invalid")
        )
        parents = ("-p", parent) if parent else ()
        return _git(self._repository, *identity, "commit-tree", *parents, "-m", message, tree)

    def _move_onto(self, theirs: str | None) -> None:
        ours, start = self._tree(), self._start
        paths = (
            self._repository.changed_paths(start, ours)
            if start
            else self._repository.paths("ls-tree", "-r", "--name-only", ours)
        )
        self._export(theirs)
        for path in paths:
            before, own, other = (
                (self._repository.file_at(tree, path) if tree else None) or b""
                for tree in (start, ours, theirs)
            )
            is_whole = other == before or path.endswith(".gz")  # a snapshot is named by its content
            self._scratch.write(
                self.folder / path, own if is_whole else _with_added_lines(other, before, own)
            )
        self._start = theirs

    def _tree_at(self, commit: str, path: str) -> str | None:
        return self._repository.maybe("rev-parse", "--verify", "--quiet", f"{commit}:{path}")

    def _export(self, tree: str | None) -> None:
        self._scratch.remove(self.folder)
        self._scratch.make_folder(self.folder)
        if tree:
            self._indexed("read-tree", tree)
            self._indexed("checkout-index", "--all")

    def _tree(self) -> str:
        self._indexed("read-tree", "--empty")
        self._indexed("add", "--all", "--force")
        return self._indexed("write-tree")

    def _indexed(self, *arguments: str) -> str:
        places = {
            "GIT_DIR": str(self._repository.common_dir),
            "GIT_WORK_TREE": str(self.folder),
            "GIT_INDEX_FILE": str(self._scratch.root / "index"),
        }
        settings = (word for setting in _PLAIN_INDEX for word in ("-c", setting))
        return _git(Repository(self.folder), *settings, *arguments, places=places)


def _with_added_lines(theirs: bytes, before: bytes, ours: bytes) -> bytes:
    known = {*theirs.splitlines(), *before.splitlines()}
    added = (line for line in ours.splitlines(keepends=True) if line.rstrip(b"\r\n") not in known)
    return theirs + b"\n" * (theirs[-1:] not in b"\r\n") + b"".join(added)


def _git(repository: Repository, *arguments: str, places: Mapping[str, str] | None = None) -> str:
    """Unlike Repository, this writes, waits for a network, and keeps all of git's complaint."""
    env = {name: value for name, value in os.environ.items() if name not in REDIRECTING_VARIABLES}
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=repository.root,
            env={**env, "GIT_TERMINAL_PROMPT": "0", **(places or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} did not end within {_GIT_SECONDS // 60} minutes") from None
    if done.returncode:
        lines = (" ".join(line.split()) for line in os.fsdecode(done.stderr).splitlines())
        said = [line for line in lines if line and not line.startswith(("hint:", "To "))]
        raise GitError(f"git failed in {repository.root}: {'; '.join(said[:4]) or done.returncode}")
    return os.fsdecode(done.stdout).strip()
