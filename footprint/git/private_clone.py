"""Checking a commit out into a new repository that borrows the user's objects.

Unlike `git worktree`, this leaves no trace in the user's repository and runs no hook. The one exception is a
partial clone, which fetches the files that it lacks. `builder.checkout` uses this for every private build.
"""

import os

from footprint.files import OwnFolder
from footprint.git.command import Git
from footprint.git.repository import Repository
from footprint.git.submodules import local_copy, submodules_at

# The clone's own settings that decide a file's bytes or `git describe`, or that LFS and submodule URLs start from.
_SETTINGS_TO_COPY = (
    r"^(core\.(abbrev|autocrlf|eol|usereplacerefs)|filter\.lfs\..*|lfs\.url|remote\.origin\.url)$"
)
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}", "-c", "hook.post-checkout.enabled=false")
SHA256_DIGITS = 64


def check_out(source: Repository, sha: str, checkout: OwnFolder) -> None:
    """Fill an empty folder with a commit, its submodules at their pinned commits, and the repository's tags."""
    folder = checkout.root
    checkout.make_folder(folder)
    git = Git(folder)
    hash_option = ["--object-format=sha256"] if len(sha) == SHA256_DIGITS else []
    git.text("init", "--quiet", "--template=", *hash_option)

    git_dir = folder / ".git"
    checkout.write(git_dir / "objects/info/alternates", os.fsencode(source.common_dir / "objects") + b"\n")
    if source.is_shallow:
        checkout.write(git_dir / "shallow", (source.common_dir / "shallow").read_bytes())
    checkout.write(git_dir / "HEAD", f"{sha}\n".encode())
    checkout.write(git_dir / "packed-refs", refs_to_copy(source))
    for name, value in settings_to_copy(source).items():
        git.text("config", "--", name, value)

    _fetch_missing_files(source, sha)
    # Not `git checkout`, which can leave out a file that it cannot read and still succeed.
    lfs = ("-c", f"lfs.storage={source.common_dir / 'lfs'}")
    git.text(*_NO_HOOKS, *lfs, "read-tree", "-u", "--reset", "--no-recurse-submodules", sha)

    for submodule in submodules_at(Repository(folder), sha):
        if local := local_copy(source, submodule):
            check_out(local, submodule.sha, checkout.subfolder(folder / submodule.path))
            # Otherwise commands with --recurse-submodules skip it.
            git.text("config", f"submodule.{submodule.name}.active", "true")
        else:
            update = ("submodule", "update", "--quiet", "--init", "--recursive")
            git.text(*_NO_HOOKS, "--literal-pathspecs", *update, "--", submodule.path)


def refs_to_copy(source: Repository) -> bytes:
    """Return the tags and replacements, in the format of a packed-refs file."""
    return Git(source.root).raw(
        "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags", "refs/replace"
    )


def settings_to_copy(source: Repository) -> dict[str, str]:
    """Return the git settings that a private clone needs in order to give the same files as the user's."""
    return source.settings(_SETTINGS_TO_COPY)


def _fetch_missing_files(source: Repository, sha: str) -> None:
    """Have a partial clone fetch a commit's files, since only it can reach its remote.

    Asking for the commit's line counts makes git fetch them all in one request.
    """
    if source.settings(r"^(remote\..*\.promisor|extensions\.partialclone)$"):
        git = Git(source.root)
        empty_tree = git.text("hash-object", "-t", "tree", os.devnull)
        git.text("diff-tree", "-r", "--shortstat", empty_tree, sha)
