"""Diffing two files under any grouping but symbol, with what only the files themselves can tell.

A snapshot has no line tables and no text of strings. So each file's snapshot gets the finer rows of breakdown.py
before `binary.diff` compares them, and the result gets the users of strings. `binary.symbol_diff` is for symbols.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from footprint.binary.diff import Diff, diff_snapshots
from footprint.binary.figures import Row
from footprint.binary.grouping.breakdown import break_down
from footprint.binary.grouping.build_folder import find_build_folder, with_build_folder_replaced
from footprint.binary.grouping.groups import GroupBy
from footprint.binary.image import ReadOptions, is_archive, open_images
from footprint.binary.snapshot import Snapshot, snapshot_file
from footprint.config.rules import Component
from footprint.errors import InputError

if TYPE_CHECKING:
    from footprint.binary.grouping.strings import StringUse

_BY_PATH = (GroupBy.library, GroupBy.folder)


@dataclass(frozen=True)
class FileToDiff:
    """One of the two files, read for one grouping. Most fields are those of a `Breakdown`."""

    path: Path
    snapshot: Snapshot
    is_archive: bool
    notes: Sequence[str]
    strings: "Mapping[str, StringUse]"
    is_complete: bool
    build_folder: str | None  # only by library and by folder


def read_file_to_diff(path: Path, options: ReadOptions, by: GroupBy) -> FileToDiff:
    """Open a file and divide its rows for a grouping."""
    images = open_images(path, options)
    snapshot = snapshot_file(images, path, explain=False)
    archive = is_archive(images)
    # An archive's snapshot has named each row after its member, which is all that the other groupings need.
    parts = [break_down(image, by) for image in images] if by.needs_binary or not archive else []
    if by.needs_binary:
        snapshot = replace(snapshot, rows=tuple(row for part in parts for row in part.rows))
    return FileToDiff(
        path=path,
        snapshot=snapshot,
        is_archive=archive,
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        strings={name: use for part in parts for name, use in part.strings.items()},
        is_complete=not parts or any(part.is_complete and part.rows for part in parts),
        build_folder=find_build_folder(images[0]) if by in _BY_PATH and not archive else None,
    )


def diff_files(
    old: FileToDiff, new: FileToDiff, by: GroupBy, *, components: Sequence[Component], depth: int | None
) -> Diff:
    """Compare two files. Raise `InputError` if only one has what the grouping needs: all would seem to have moved."""
    if old.is_complete != new.is_complete:
        lacking = new if old.is_complete else old
        if lacking.notes:
            raise InputError(
                f"{lacking.path}: cannot be compared by {by} with the other file. {lacking.notes[0]}"
            )
    before, after = old.snapshot, new.snapshot
    if old.build_folder and new.build_folder:
        before = _moved(before, old.build_folder, new.build_folder)
    if by is GroupBy.library and (folder := new.build_folder or old.build_folder):
        # A file that was copied elsewhere no longer shows its build folder, so assume that of the other file.
        before, after = _moved(before, folder, ""), _moved(after, folder, "")
    if old.is_archive and new.is_archive and by in _BY_PATH:
        before = replace(before, rows=tuple(_in_archive(row, old.path, new.path) for row in before.rows))
    diff = diff_snapshots(before, after, by, components, depth=depth)
    if not diff.changes:
        return diff  # with no rows, advice such as "compile with -g" would not help
    notes = [note for note in new.notes if note in old.notes]
    for one, other in ((old, new), (new, old)):
        notes += [f"{one.path}: {note}" for note in one.notes if note not in other.notes]
    return replace(diff, notes=(*diff.notes, *notes), strings={**old.strings, **new.strings})


def _moved(snapshot: Snapshot, old_folder: str, new_folder: str) -> Snapshot:
    return replace(snapshot, rows=with_build_folder_replaced(snapshot.rows, old_folder, new_folder))


def _in_archive(row: Row, old: Path, new: Path) -> Row:
    """Two versions of an archive are one library, whatever their files are called."""
    member = new.name + (row.owner.file or "").removeprefix(old.name)
    return row._replace(owner=row.owner._replace(file=member, object=member))
