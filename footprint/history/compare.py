"""`footprint compare`: stage and time regressions between two runs.

This module tells files from revisions. `runtime.read_runs` reads files, `logged_runs` reads revisions from the
log, and `runtime.comparison` judges either pair.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from footprint.binary.read_options import FileOptions
from footprint.config.locate import enclosing_repository
from footprint.config.selection import Selection
from footprint.errors import InputError, refuse_options
from footprint.progress import logger
from footprint.runtime.comparison import Comparison, Tolerances, compare_runs
from footprint.runtime.read_runs import read_runs
from footprint.text.read import PathLike


def compare(
    old: PathLike,
    new: PathLike,
    tolerances: Tolerances,
    *,
    given: FileOptions,
    selection: Selection,
    stages: Sequence[str] | None = None,
    labels: Sequence[str] = (),
) -> Comparison:
    """Compare two status files, two profiles or folders of profiles, or two revisions in the log.

    `stages` and `labels` are for files and `selection` is for revisions; giving the wrong kind is an error.
    """
    for tolerance in (tolerances.regression, tolerances.progression):
        if 1 < tolerance <= 100:
            logger.warning("tolerances are fractions: %g means %g%%", tolerance, 100 * tolerance)
    for option, value in (("--old", old), ("--new", new)):
        if not value:
            raise InputError(f"{option} needs a value")

    if isinstance(old, str) and isinstance(new, str) and _are_revisions(old, new, given):
        refuse_options({"--stages": stages, "--labels": labels}, "files, not revisions")
        # Comparing files needs neither of these, and they are slow to import.
        from footprint.history.logged_runs import logged_runs
        from footprint.measure.project import Project

        runs = logged_runs(
            Project.open(given.repo, given.config, given.data_dir), old, new, selection=selection
        )
    else:
        refuse_options(
            {"--target": selection.targets, "--binary": selection.binaries}, "revisions, not files"
        )
        runs = read_runs(Path(old), Path(new), stages=stages, labels=labels)

    comparison = compare_runs(runs, tolerances)
    if runs.old.keys().isdisjoint(runs.new):
        logger.warning("%s and %s have no name in common, so nothing was compared", old, new)
    return comparison


def _are_revisions(old: str, new: str, given: FileOptions) -> bool:
    """They are revisions if neither exists as a path, and there is a repository or a log to look them up in.

    A folder often has a branch's name, such as main. So they are revisions too if only one of them is a path,
    that path is a folder, and git knows both names.
    """
    root = enclosing_repository(given.repo or Path())
    existing = [name for name in (old, new) if os.path.exists(name)]
    if not existing:
        return bool(root or given.data_dir)
    if not root or len(existing) == 2 or not os.path.isdir(existing[0]):
        return False

    from footprint.git.repository import Repository

    return all(Repository(root).find(name) for name in (old, new))
