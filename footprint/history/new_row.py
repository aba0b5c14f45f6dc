"""An entry that was just added to the log, with its change since the row before it.

This is the result of both `build_and_log` and `log_files`; `render.views.log` shows it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from footprint.binary.diff import Diff, diff_snapshots
from footprint.builder.outcome import BuildOutcome
from footprint.history.timeline import Timeline
from footprint.measure.project import Project
from footprint.store import metrics
from footprint.store.records import LogEntry

# The previous row is nearly always this close, and finding it there avoids reading the whole log.
_ANCESTORS_SEARCHED = 32


@dataclass(frozen=True)
class NewRow:
    """One binary's new entry, which may be a failed build."""

    series: str
    binary: str
    entry: LogEntry
    build_log: Path | None = None
    previous: LogEntry | None = None
    deltas: Mapping[str, int] = field(default_factory=dict)  # of the metrics that changed
    growth: Diff | None = None  # for a link that overflowed: the symbols that changed since `previous`


def previous_row(project: Project, series: str, binary: str, *, sha: str) -> LogEntry | None:
    """Return the newest row at or before a commit. For a commit that git does not know, it is the last row."""
    log, repository = project.store.log(series, binary), project.repository_if_any
    if repository is None or repository.find(sha) is None:
        return log.last_row()
    for ancestor in reversed(repository.first_parents(sha, limit=_ANCESTORS_SEARCHED)):
        if row := next(log.rows_for_commit(ancestor), None):
            return row
    rows = Timeline(repository, sha).history(series, binary, log.entries()).rows
    return rows[-1] if rows else None


def compare_with_previous(project: Project, row: NewRow, previous: LogEntry | None) -> NewRow:
    """Return the row with `previous`, `deltas` and `growth` filled in."""
    if previous is None:
        return row
    growth = None
    if row.entry.outcome is BuildOutcome.OVERFLOWED:
        before = project.store.snapshot(row.series, previous)
        after = project.store.snapshot(row.series, row.entry)
        if before and after:
            growth = diff_snapshots(before, after)
    return replace(row, previous=previous, deltas=metrics.changes(previous, row.entry), growth=growth)
