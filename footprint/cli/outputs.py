"""A guard for the files and folders that commands write when the user names none, such as footprint-report.html."""

from pathlib import Path

from footprint.config.locate import enclosing_repository
from footprint.errors import InputError


def refuse_committed_links(*defaults: Path) -> None:
    """Raise an error if one of these default outputs is a symbolic link that git tracks.

    A link that the user made on this machine says where the output should go, and is followed. One that came with
    a commit may point at any of the user's files without the user knowing.
    """
    for path in defaults:
        if path.is_symlink() and (root := enclosing_repository(path.parent)):
            from footprint.git.repository import Repository

            relative = (path.parent.resolve() / path.name).relative_to(root).as_posix()
            if relative in Repository(root).working_tree.tracked_files():
                raise InputError(
                    f"{path}: is a symbolic link that git tracks, so footprint does not write through it; "
                    "remove it, or name another output"
                )
