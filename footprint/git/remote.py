"""Fetching from and pushing to a clone's remote, for the nightly job.

It uses the clone's remote and credentials but none of its branches or files, so a developer can keep working in
the same clone. What is fetched goes under refs/footprint/.
"""

import re
from dataclasses import dataclass

from footprint.errors import InputError, did_you_mean
from footprint.git.command import run_with_timeout
from footprint.git.errors import SHALLOW_CLONE_ADVICE
from footprint.git.repository import Repository

_SOURCE_REF, _DATA_REF = "refs/footprint/source", "refs/footprint/data"


def validate_data_branch(name: str) -> str:
    """Return the name if it is allowed. The rule is narrower than git's, so that a job file needs no quoting."""
    if not re.fullmatch(r"\w[\w-]*(?:[./]\w[\w-]*)*", name, re.ASCII) or re.search(r"\.lock\b|^HEAD$", name):
        raise InputError(f"--data-branch {name}: use a branch name of letters, digits and _ - . /")
    return name


@dataclass(frozen=True)
class BranchHeads:
    """The newest commits of the remote's branches, as of one fetch."""

    source: str  # of the branch that is measured
    log: str | None  # of the branch that holds the log; None before a data branch exists


class Remote:
    """The branch to measure on a remote, and the data branch if the log has a branch of its own."""

    def __init__(self, repository: Repository, branch: str | None, data_branch: str | None) -> None:
        self.repository = repository
        if repository.is_shallow:
            raise InputError(f"the job needs the whole history, but {SHALLOW_CLONE_ADVICE}")
        names = repository.remotes()
        if "origin" not in names and len(names) != 1:
            raise InputError(f"{repository.root} has no remote named origin to take commits from; add one")
        self._name = names[0]
        self.branch = branch or self._default_branch()
        self.data_branch = validate_data_branch(data_branch) if data_branch else None

    def fetch(self) -> BranchHeads:
        """Fetch both branches and return their newest commits."""
        branches = re.findall(r"\trefs/heads/(.+)", self._git("ls-remote", "--heads", self._name))
        if self.branch not in branches:
            raise InputError(
                f"{self._name} has no branch {self.branch!r}{did_you_mean(self.branch, branches)}"
            )
        has_data_branch = self.data_branch in branches
        refspecs = [f"+refs/heads/{self.branch}:{_SOURCE_REF}"]
        if has_data_branch:
            refspecs.append(f"+refs/heads/{self.data_branch}:{_DATA_REF}")
        options = ("--quiet", "--refmap=", "--no-write-fetch-head", "--no-prune", "--no-recurse-submodules")
        self._git("fetch", *options, self._name, *refspecs)

        source = self.repository.resolve(_SOURCE_REF)
        if not self.data_branch:
            return BranchHeads(source, log=source)
        if not has_data_branch:
            return BranchHeads(source, log=None)
        log = self.repository.resolve(_DATA_REF)
        if self.repository.merge_base(source, log):
            raise InputError(
                f"--data-branch {self.data_branch}: shares history with {self.branch}; "
                "name a branch that does not exist yet, and the job starts it"
            )
        return BranchHeads(source, log)

    def push(self, commit: str) -> None:
        """Push a commit to the branch that holds the log. Raises `GitError` if the remote rejects it."""
        # A developer's pre-push hook may stash or test the working tree, which is no part of this commit.
        options = ("--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        self._git("push", *options, self._name, f"{commit}:refs/heads/{self.data_branch or self.branch}")

    def _default_branch(self) -> str:
        listing = self._git("ls-remote", "--symref", self._name, "HEAD")
        if found := re.search(r"^ref: refs/heads/(.+)\tHEAD$", listing, re.MULTILINE):
            return found[1]
        raise InputError(f"{self._name} names no default branch; push one, or pass --branch")

    def _git(self, *arguments: str) -> str:
        return run_with_timeout(self.repository.root, *arguments)
