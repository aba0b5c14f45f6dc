"""Private checkouts. They borrow the user's objects and leave no trace in the user's repository."""

import os
from pathlib import Path

from footprint.build.git import Repository
from footprint.files import OwnFolder

_GITLINK = "160000"
# The clone's own settings that decide a file's bytes or `git describe`, or that LFS and submodule URLs start from.
_CARRIED_SETTINGS = (
    r"^(core\.(abbrev|autocrlf|eol|usereplacerefs)|filter\.lfs\..*|lfs\.url|remote\.origin\.url)$"
)
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}", "-c", "hook.post-checkout.enabled=false")


def check_out(source: Repository, sha: str, checkout: OwnFolder) -> None:
    """A whole checkout of a commit, with its submodules at that commit's pins and the tags `git describe` reads."""
    folder = checkout.root
    checkout.make_folder(folder)
    private = Repository(folder)
    private.text("init", "--quiet", "--template=", *(["--object-format=sha256"] if len(sha) == 64 else []))
    git_dir = folder / ".git"
    checkout.write(git_dir / "objects/info/alternates", os.fsencode(source.common_dir / "objects") + b"\n")
    if source.is_shallow:
        checkout.write(git_dir / "shallow", (source.common_dir / "shallow").read_bytes())
    checkout.write(git_dir / "HEAD", f"{sha}\n".encode())
    checkout.write(git_dir / "packed-refs", carried_refs(source))
    for name, value in carried_settings(source).items():
        private.text("config", "--", name, value)
    _fetch_missing_files(source, sha)
    # `git checkout` can leave out a file that it cannot read and still succeed.
    lfs = ("-c", f"lfs.storage={source.common_dir / 'lfs'}")
    private.text(*_NO_HOOKS, *lfs, "read-tree", "-u", "--reset", "--no-recurse-submodules", sha)
    for path, pin in submodules(private, sha).items():
        if local := local_submodule(source, sha, path, pin):
            check_out(local, pin, checkout.subfolder(folder / path))
            # Or --recurse-submodules passes over it.
            private.text("config", f"submodule.{module_names(source, sha)[path]}.active", "true")
        else:
            update = ("submodule", "update", "--quiet", "--init", "--recursive")
            private.text(*_NO_HOOKS, "--literal-pathspecs", *update, "--", path)


def carried_refs(source: Repository) -> bytes:
    """Tags and replacements, in the form of packed-refs."""
    return source.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags", "refs/replace")


def carried_settings(source: Repository) -> dict[str, str]:
    return source.settings(_CARRIED_SETTINGS)


def _fetch_missing_files(source: Repository, sha: str) -> None:
    """Only a partial clone itself has the way to its remote. Counting lines makes it fetch in one request."""
    if source.settings(r"^(remote\..*\.promisor|extensions\.partialclone)$"):
        empty = source.text("hash-object", "-t", "tree", os.devnull)
        source.text("diff-tree", "-r", "--shortstat", empty, sha)


def copy_working_tree(source: Repository, checkout: OwnFolder) -> None:
    """Check out HEAD and apply the uncommitted changes and untracked files, but nothing that git ignores."""
    if head := source.find("HEAD"):
        check_out(source, head, checkout)
    changes = source.working_changes()
    paths = dict.fromkeys([*changes.modified, *changes.untracked, *source.unwatched()])
    # All removals come first: a path may have changed between a folder, a file and a link.
    for path in paths:
        checkout.remove(checkout.root / path)
    for path in paths:
        original, copy = source.root / path, checkout.root / path
        if any((source.root / parent).is_symlink() for parent in Path(path).parents[:-1]):
            continue  # its folder has become a link, so to git this file is deleted
        if (original / ".git").exists() and not original.is_symlink():
            copy_working_tree(Repository(original), checkout.subfolder(copy))
        elif original.is_symlink() or original.is_file():
            checkout.copy_file(original, copy)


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
