"""Private checkouts. They borrow the user's objects and leave no trace in the user's repository."""

import os
import shutil
from pathlib import Path

from footprint.build.cache import remove_tree
from footprint.build.git import Repository

_GITLINK = "160000"


def check_out(source: Repository, sha: str, folder: Path) -> None:
    """A whole checkout of a commit, with its submodules at that commit's pins and the tags `git describe` reads."""
    folder.mkdir(parents=True, exist_ok=True)
    private = Repository(folder)
    private.text("init", "--quiet", "--template=", *(["--object-format=sha256"] if len(sha) == 64 else []))
    git_dir = folder / ".git"
    (git_dir / "objects/info/alternates").write_bytes(os.fsencode(source.common_dir / "objects") + b"\n")
    if source.is_shallow:
        shutil.copyfile(source.common_dir / "shallow", git_dir / "shallow")
    tags = source.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (git_dir / "packed-refs").write_bytes(tags)
    if origin := source.maybe("config", "remote.origin.url"):
        private.text("config", "--", "remote.origin.url", origin)  # submodule URLs may be relative to it
        if source.maybe("config", "remote.origin.promisor"):
            private.text("config", "remote.origin.promisor", "true")
    if length := source.maybe("config", "core.abbrev"):
        private.text("config", "--", "core.abbrev", length)  # of the SHA in `git describe`
    settings = ("-c", f"core.hooksPath={os.devnull}", "-c", f"lfs.storage={source.common_dir / 'lfs'}")
    private.text(*settings, "checkout", "--quiet", "--no-recurse-submodules", "--detach", sha)
    for path, pin in submodules(private, sha).items():
        if local := local_submodule(source, sha, path, pin):
            check_out(local, pin, folder / path)
        else:
            private.text(
                "--literal-pathspecs", "submodule", "update", "--quiet", "--init", "--recursive", "--", path
            )


def copy_working_tree(source: Repository, folder: Path) -> None:
    """HEAD with the uncommitted changes and untracked files, but nothing that git ignores."""
    if head := source.find("HEAD"):
        check_out(source, head, folder)
    folder.mkdir(parents=True, exist_ok=True)
    changes = source.working_changes()
    for path in (*changes.modified, *changes.untracked, *source.unwatched()):
        original, copy = source.root / path, folder / path
        remove_tree(copy)
        if (original / ".git").exists() and not original.is_symlink():
            copy_working_tree(Repository(original), copy)
        elif original.is_symlink() or original.is_file():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original, copy, follow_symlinks=False)


def submodules(repository: Repository, sha: str) -> dict[str, str]:
    """The pinned commit of each submodule, by path."""
    if repository.file_at(sha, ".gitmodules") is None:
        return {}
    entries = (entry.split("\t", 1) for entry in repository.paths("ls-tree", "-r", sha))
    names = module_names(repository, sha)
    return {path: info.split()[2] for info, path in entries if info.startswith(_GITLINK) and path in names}


def local_submodule(source: Repository, sha: str, path: str, pin: str) -> Repository | None:
    """A copy on this machine that has the pinned commit, so that no network is needed."""
    name = module_names(source, sha)[path]
    places = [source.root / path] if (source.root / path / ".git").exists() else []
    places += [place for place in [source.common_dir / "modules" / name] if (place / "HEAD").exists()]
    return next((Repository(place) for place in places if Repository(place).find(pin)), None)


def module_names(repository: Repository, sha: str) -> dict[str, str]:
    listing = (
        repository.maybe("config", "-z", "--blob", f"{sha}:.gitmodules", "--get-regexp", r"\.path$") or ""
    )
    entries = (entry.partition("\n") for entry in listing.split("\0") if entry)
    return {
        path.rstrip("/"): key.removeprefix("submodule.").removesuffix(".path") for key, _, path in entries
    }
