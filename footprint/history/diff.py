"""`footprint diff`: what changed between two files, two revisions, or a revision and the working tree.

This module tells files from revisions. `revisions` gets the snapshots of revisions, and `binary.symbol_diff` and
`binary.grouping.file_diff` compare two files. The code for revisions is imported only when it is needed, because
loading it takes longer than diffing two small files does.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from footprint.binary.diff import Diff
from footprint.binary.grouping import GroupBy, check_depth
from footprint.binary.grouping.file_diff import diff_files, read_file_to_diff
from footprint.binary.linkmap.locate import maps_beside
from footprint.binary.read_options import FileOptions, ReadOptionsFinder
from footprint.binary.symbol_diff import ComparedFile, DiffDetails, diff_by_symbol
from footprint.config.selection import Selection
from footprint.errors import InputError, refuse_options
from footprint.text.read import PathLike

if TYPE_CHECKING:
    from footprint.history.revisions import RevisionDiffs

_LONGEST_PATH = 4096
_ALL_DETAILS = DiffDetails()


@dataclass(frozen=True)
class FileDiff:
    """The diff of two files, with their names as the user wrote them."""

    old: str
    new: str
    diff: Diff


def diff(
    old: PathLike,
    new: PathLike | None,
    *,
    by: GroupBy,
    given: FileOptions,
    selection: Selection,
    maps: Sequence[Path] = (),
    debug_files: Sequence[Path] = (),
    jobs: int | None = None,
    depth: int | None = None,
    details: DiffDetails = _ALL_DETAILS,
) -> "FileDiff | RevisionDiffs":
    """Compare `old` with `new`, or with the working tree if `new` is None.

    Both are taken as files if either is one, and otherwise as revisions. An option that belongs to the other
    kind is an error. `maps` holds the link maps of the two files, or nothing. So does `debug_files`, which may
    also be one folder for both. `depth` is for `--by folder`. `details` can save time on files; the snapshots of
    revisions have them all.
    """
    check_depth(by, depth)
    if new is not None and (_is_file(old) or _is_file(new)):
        return _diff_files(
            os.fspath(old),
            os.fspath(new),
            by=by,
            given=given,
            selection=selection,
            maps=maps,
            debug_files=debug_files,
            depth=depth,
            details=details,
        )
    if not isinstance(old, str):
        raise InputError(f"{old}: a file needs a second file to be compared with")

    from footprint.history.revisions import diff_revisions, resolve_revision
    from footprint.measure.project import Project

    project = Project.open(given.repo, given.config, given.data_dir)
    old_sha = resolve_revision(project, old)
    new_sha = None if new is None else resolve_revision(project, os.fspath(new))
    refuse_options({"--map": maps, "--linker-script": given.linker_script}, "files, not revisions")
    refuse_options({"--debug-file": debug_files}, "files, not revisions")
    if by.needs_binary:
        needed = "line tables" if by is GroupBy.source else "text of strings"
        raise InputError(
            f"--by {by} needs the {needed}, which the log does not keep of a revision; build both revisions "
            f"and pass the two files, as in `footprint diff old.elf new.elf --by {by}`, or use --by file"
        )
    return diff_revisions(project, old_sha, new_sha, by=by, selection=selection, jobs=jobs, depth=depth)


def _is_file(name: PathLike) -> bool:
    """A file whose link overflowed is gone, but its map is still there. A Path is never a revision."""
    if not isinstance(name, str):
        return True
    return len(name) < _LONGEST_PATH and (Path(name).is_file() or bool(maps_beside(Path(name))))


def _diff_files(
    old: str,
    new: str,
    *,
    by: GroupBy,
    given: FileOptions,
    selection: Selection,
    maps: Sequence[Path],
    debug_files: Sequence[Path],
    depth: int | None,
    details: DiffDetails,
) -> FileDiff:
    if maps and len(maps) != 2:
        raise InputError("pass --map twice, for the old file and then the new one, or not at all")
    if len(debug_files) == 1 and debug_files[0].is_dir():
        debug_files = [debug_files[0], debug_files[0]]
    if debug_files and len(debug_files) != 2:
        raise InputError("pass --debug-file twice, for the old file and then the new one, or name one folder")
    build_options = {
        "--binary": selection.binaries,
        "--var": selection.vars,
        "--build-type": selection.build_type,
        "--target-arch": selection.arch,
    }
    refuse_options(build_options, "revisions, not files")
    if len(selection.targets) > 1:
        raise InputError("two files belong to one --target")

    finder = ReadOptionsFinder(replace(given, target=next(iter(selection.targets), None)))
    old_options, new_options = finder.for_file(Path(old)), finder.for_file(Path(new))
    if maps:
        old_options, new_options = replace(old_options, map=maps[0]), replace(new_options, map=maps[1])
    if debug_files:
        old_options = replace(old_options, debug_file=debug_files[0])
        new_options = replace(new_options, debug_file=debug_files[1])
    if by is GroupBy.symbol:
        files = ComparedFile(Path(old), old_options), ComparedFile(Path(new), new_options)
        return FileDiff(old, new, diff_by_symbol(*files, details))
    before = read_file_to_diff(Path(old), old_options, by)
    after = read_file_to_diff(Path(new), new_options, by)
    return FileDiff(
        old, new, diff_files(before, after, by, components=new_options.rules.components, depth=depth)
    )
