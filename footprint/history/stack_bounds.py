"""Where a stack depth in the log lost its bound or got one back, and where it could not be compared.

A depth with no bound has no value, so the steps of `trend` pass over it. `trend` lists these beside them.
`stacks_to_show` keeps a binary's dozens of entry points out of charts and tables.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from footprint.binary.stack_summary import STACK_DEPTH
from footprint.git.repository import Commit
from footprint.judgement.not_judged import NotJudged, Obstacle
from footprint.store import metrics
from footprint.store.records import LogEntry
from footprint.store.stack_figures import are_comparable

_MOST_TASKS = 6  # in a chart or a review


@dataclass(frozen=True)
class BoundChange:
    """A depth that has a bound in one row and none in the next, or the reverse."""

    metric: str
    previous: LogEntry
    row: LogEntry
    # If it has a bound again: the growth since the last row that had one, where the two can be compared.
    delta: int | None = None
    flagged: bool = False
    commit: Commit | None = None  # `trend` fills this in, if that commit alone can be the cause

    @property
    def is_lost(self) -> bool:
        """Whether it is the later row that has no bound."""
        return self.metric not in self.row.metrics

    @property
    def has_same_settings(self) -> bool:
        """Whether both rows were analysed under the same `[stack]` table."""
        return are_comparable(self.previous.stack, self.row.stack)


def find_bound_changes(
    rows: Sequence[LogEntry], *, watched: Collection[str], judged_from: int, threshold: int
) -> Iterator[tuple[int, BoundChange]]:
    """Yield each change with its row's index. One in a judged row is flagged if it is `watched`, and for the worse."""
    last_bounded: dict[str, LogEntry] = {}
    for index in range(1, len(rows)):
        previous, row = rows[index - 1], rows[index]
        for metric in metrics.changed_bounds(previous, row):
            delta = None
            if is_lost := metric in previous.metrics:
                last_bounded[metric] = previous
            elif (earlier := last_bounded.get(metric)) and are_comparable(earlier.stack, row.stack):
                delta = row.metrics[metric] - earlier.metrics[metric]
            is_worse = is_lost or (delta or 0) > threshold
            flagged = is_worse and index >= judged_from and metric in watched
            yield index, BoundChange(metric, previous, row, delta=delta, flagged=flagged)


def stacks_to_show(row: LogEntry) -> list[str]:
    """Return the metrics of the main stack and the fullest tasks. No task that overflows is left out."""
    stack = row.stack
    if stack is None or not stack.sizes:
        return []

    def share(metric: str) -> float:
        size = stack.sizes[metric]
        return row.metrics.get(metric, stack.unbounded.get(metric, 0)) / size if size else 0

    tasks = sorted((metric for metric in stack.sizes if metric != STACK_DEPTH), key=share, reverse=True)
    return [
        STACK_DEPTH,
        *tasks[:_MOST_TASKS],
        *(metric for metric in tasks[_MOST_TASKS:] if share(metric) > 1),
    ]


def has_new_stack_settings(old: LogEntry, new: LogEntry) -> bool:
    """Return whether two rows were both analysed, but under different settings."""
    return bool(old.stack and new.stack and old.stack.sizes and new.stack.sizes) and not are_comparable(
        old.stack, new.stack
    )


def stack_gaps(
    rows: Sequence[LogEntry], *, watched: Collection[str], judged_from: int, threshold: int
) -> Iterator[NotJudged]:
    """Yield why a `watched` depth was not judged. A row from a release without the analysis is no exception."""
    judged = range(max(judged_from, 0), len(rows))
    if not (watched and judged):
        return
    for index in judged:
        old, new = rows[index - 1], rows[index]
        is_measured = any(metric in new.metrics for metric in watched)
        if index > 0 and is_measured and old.sha != new.sha and not are_comparable(old.stack, new.stack):
            grew = [name for name in watched if _may_have_grown(name, old, new, threshold=threshold)]
            yield NotJudged(Obstacle.STACK_SETTINGS, sha=new.sha, grew=grew)
    newest = rows[-1]
    for metric in watched:
        if newest.stack and metric in newest.stack.unbounded:
            yield NotJudged(Obstacle.UNBOUNDED, sha=newest.sha, detail=metric)
        elif metric not in newest.metrics and any(metric in row.metrics for row in rows):
            yield NotJudged(Obstacle.METRIC_MISSING, sha=newest.sha, detail=metric)


def _may_have_grown(metric: str, old: LogEntry, new: LogEntry, *, threshold: int) -> bool:
    """Return whether a depth looks a step larger under new settings, and the sources may have changed too."""
    if old.record and new.record and old.record.sources_id and old.record.sources_id == new.record.sources_id:
        return False
    return metric in old.metrics and new.metrics.get(metric, 0) - old.metrics[metric] > threshold
