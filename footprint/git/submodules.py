"""The submodules of a commit, and copies of them on this machine. Used by `private_clone` and `transfer`."""

from dataclasses import dataclass

from footprint.git.command import Git
from footprint.git.repository import Repository

_SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Submodule:
    """A submodule as one commit has it."""

    name: str  # in .gitmodules
    path: str
    sha: str  # the commit that it is pinned to


def submodules_at(repository: Repository, sha: str) -> list[Submodule]:
    """Return the submodules that a commit both pins and lists in .gitmodules."""
    if repository.file_at(sha, ".gitmodules") is None:
        return []
    names = _names_by_path(repository, sha)
    return [
        Submodule(name=names[path], path=path, sha=details.split()[2])
        for path, details in repository.tree_entries(sha).items()
        if details.startswith(_SUBMODULE_MODE) and path in names
    ]


def local_copy(parent: Repository, submodule: Submodule) -> Repository | None:
    """Return a repository on this machine that has the pinned commit, so that no network is needed."""
    checked_out = parent.root / submodule.path
    git_folder = parent.common_dir / "modules" / submodule.name
    for folder, marker in ((checked_out, ".git"), (git_folder, "HEAD")):
        if (folder / marker).exists() and Repository(folder).find(submodule.sha):
            return Repository(folder)
    return None


def _names_by_path(repository: Repository, sha: str) -> dict[str, str]:
    query = ("config", "-z", "--blob", f"{sha}:.gitmodules", "--get-regexp", r"\.path$")
    listing = Git(repository.root).text_or_none(*query) or ""
    entries = (entry.partition("\n") for entry in listing.split("\0") if entry)
    return {
        path.rstrip("/"): key.removeprefix("submodule.").removesuffix(".path") for key, _, path in entries
    }
