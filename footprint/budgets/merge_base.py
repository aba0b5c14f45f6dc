"""What a branch is judged against: its merge base, with that commit's own configuration."""

import os
import re
from collections.abc import Iterable

from footprint.errors import InputError
from footprint.git.errors import SHALLOW_CLONE_ADVICE
from footprint.git.repository import Commit, Repository

_BASE_COMMITS = (
    "CI_MERGE_REQUEST_TARGET_BRANCH_SHA",
    "CI_MERGE_REQUEST_DIFF_BASE_SHA",
    "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_SHA",
)
_BASE_BRANCHES = (
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME",
)
_FOOTER = re.compile(r"^Binary-Size:[ \t]*(\S.*(?:\n[ \t]+\S.*)*)", re.IGNORECASE | re.MULTILINE)


def accepted_reason(commits: Iterable[Commit]) -> str | None:
    """What the commits' `Binary-Size:` footers say."""
    bodies = (commit.message.partition("\n")[2] for commit in commits)
    reasons = (" ".join(reason.split()) for body in bodies for reason in _FOOTER.findall(body))
    return "; ".join(dict.fromkeys(reasons)) or None


def merge_base(repository: Repository, head: str, chosen: str | None) -> str:
    base = repository.resolve(chosen) if chosen else _default_base(repository)
    if found := repository.merge_base(base, head):
        return found
    cause = SHALLOW_CLONE_ADVICE if repository.is_shallow else "give another --base"
    raise InputError(f"HEAD and {chosen or base[:8]} have no commit in common; {cause}")


def _default_base(repository: Repository) -> str:
    env = os.environ
    remotes = repository.remotes()
    if sha := next(filter(None, (repository.find(env.get(name, "")) for name in _BASE_COMMITS)), None):
        return sha
    named = next(filter(None, map(env.get, _BASE_BRANCHES)), None)
    branches = [named] if named else ["HEAD", *filter(None, [env.get("CI_DEFAULT_BRANCH")]), "main", "master"]
    candidates = [f"refs/remotes/{remote}/{branch}" for remote in remotes for branch in branches]
    # In a shallow clone, a local branch is the one that was cloned, not a base.
    candidates += [f"refs/heads/{branch}" for branch in branches if named or not repository.is_shallow]
    if found := next(filter(None, map(repository.find, candidates)), None):
        return found
    what = (
        f"the base branch {named} is not in this clone"
        if named
        else "no default branch was found to compare with"
    )
    raise InputError(
        f"{what}; "
        + (f"{SHALLOW_CLONE_ADVICE}, fetch that branch, or " if repository.is_shallow else "")
        + "give --base"
    )
