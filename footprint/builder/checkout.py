"""Private checkouts. They borrow the user's objects and leave no trace in the user's repository."""

from pathlib import Path

from footprint.files import OwnFolder
from footprint.git.private_clone import check_out
from footprint.git.repository import Repository


def copy_working_tree(source: Repository, checkout: OwnFolder) -> None:
    """Check out HEAD and apply the uncommitted changes and untracked files, but nothing that git ignores."""
    if head := source.find("HEAD"):
        check_out(source, head, checkout)
    changes = source.working_tree.changes()
    paths = dict.fromkeys([*changes.modified, *changes.untracked, *source.working_tree.hidden_from_status()])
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
