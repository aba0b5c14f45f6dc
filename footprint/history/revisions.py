"""Diffing two revisions, or a revision and the working tree, for `history.diff`.

Logged snapshots are used where `measure.reuse` allows it, and the rest is built. Nothing is added to the log.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from footprint.binary.diff import Diff, diff_snapshots
from footprint.binary.figures import SIZE_NAMES
from footprint.binary.grouping import GroupBy
from footprint.builder.diagnosis import Failure
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.errors import InputError
from footprint.git.errors import SHALLOW_CLONE_ADVICE
from footprint.git.repository import WHOLE_SHA
from footprint.measure import reuse
from footprint.measure.measurement import Measurement
from footprint.measure.measurer import Measurer, open_measurer
from footprint.measure.placement import build_working_tree
from footprint.measure.project import Project


@dataclass(frozen=True)
class BinaryDiff:
    """The diff of one binary between two revisions."""

    series: str
    binary: str
    diff: Diff | None  # None when one of the two left nothing to compare
    failures: Sequence[tuple[str | None, Failure]]  # each with its SHA, or None for the working tree


@dataclass(frozen=True)
class RevisionDiffs:
    """The diffs of all selected binaries."""

    old: str
    new: str | None  # None for the working tree
    binaries: Sequence[BinaryDiff]
    by: GroupBy = GroupBy.symbol

    @property
    def total_delta(self) -> dict[str, int] | None:
        """The change in text, data, bss and total over all binaries, or None unless each has sizes on both sides."""
        totals = dict.fromkeys(SIZE_NAMES, 0)
        for binary in self.binaries:
            if not (binary.diff and binary.diff.old_sizes and binary.diff.new_sizes):
                return None
            before, after = binary.diff.old_sizes.as_metrics(), binary.diff.new_sizes.as_metrics()
            for name in totals:
                totals[name] += after[name] - before[name]
        return totals


def resolve_revision(project: Project, revision: str) -> str:
    """Return the SHA of a commit of the repository. A whole SHA is accepted as it is: the log may know it."""
    repository = project.repository_if_any
    if repository and (sha := repository.find(revision)):
        return sha
    if WHOLE_SHA.fullmatch(revision):
        return revision
    if os.path.isfile(revision):
        raise InputError(f"{revision}: a file needs a second file to be compared with")
    message = f"{revision!r} is neither a file nor a commit"
    if repository and repository.is_shallow:
        message += f"; {SHALLOW_CLONE_ADVICE}"
    raise InputError(message)


def diff_revisions(
    project: Project,
    old: str,
    new: str | None,
    *,
    by: GroupBy,
    selection: Selection,
    jobs: int | None,
    depth: int | None = None,
) -> RevisionDiffs:
    """Diff every selected binary between two SHAs, or between one and the working tree."""
    binaries: list[BinaryDiff] = []
    with open_measurer(project, reuse.FOR_DIFF, BuildOptions(jobs), write_log=False) as measurer:
        for target in _targets_to_diff(project, selection):
            before, after = _measure_both(measurer, target, old=old, new=new)
            binaries += _diff_binaries(
                measurer, before, after, by=by, depth=depth, is_working_tree=new is None
            )
    return RevisionDiffs(old, new, binaries, by)


def _targets_to_diff(project: Project, selection: Selection) -> list[Target]:
    """Return the selected targets. One that only `log` records has no build command, and its log's binaries."""
    settings, store = project.settings, project.store
    names = selection.targets or settings.target_names or store.series()
    log_only, to_build = [], []
    for name in names:
        target = settings.target(name, selection)
        logged = store.binaries(target.series)
        if selection.binaries:
            logged = [binary for binary in logged if binary in selection.binaries]
        if logged and not target.build:
            log_only.append(replace(target, binaries=dict.fromkeys(logged, "")))
        else:
            to_build.append(name)
    if log_only and not to_build:
        return log_only
    return log_only + settings.targets(replace(selection, targets=to_build))


def _measure_both(
    measurer: Measurer, target: Target, *, old: str, new: str | None
) -> tuple[Measurement, Measurement]:
    if new is not None:
        if logged := measurer.reuse.logged_pair(target, old, new):
            return logged
        return measurer.measure_commit(target, old), measurer.measure_commit(target, new)
    if not target.build:
        raise InputError(f"{target.name} has no build command for the working tree; pass two revisions")
    before = measurer.measure_commit(target, old)
    return before, measurer.record_working_tree(build_working_tree(measurer, target))


def _diff_binaries(
    measurer: Measurer,
    before: Measurement,
    after: Measurement,
    *,
    by: GroupBy,
    depth: int | None,
    is_working_tree: bool,
) -> Iterator[BinaryDiff]:
    target = before.target
    new_sha = None if is_working_tree else after.sha
    for binary in target.binaries:
        entries = ((before.sha, before.entries[binary]), (new_sha, after.entries[binary]))
        failures = [(sha, entry.failure) for sha, entry in entries if entry.failure and not entry.succeeded]
        old, new = measurer.snapshot(before, binary), measurer.snapshot(after, binary)
        diff = diff_snapshots(old, new, by, target.rules.components, depth=depth) if old and new else None
        yield BinaryDiff(series=target.series, binary=binary, diff=diff, failures=failures)
