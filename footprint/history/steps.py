"""Finding the growth in one binary's history, from its logged figures alone.

There are two kinds of finding. A *step* is a large change from one row to the next. *Creep* is the sum of many
changes that are each too small to be a step. The whole history is searched for steps, but only the *judged* rows,
by default those of the newest measurement, can be *flagged*. Old growth is thus listed without raising the alarm
again. What could not be compared is listed as not judged.

`trend`, `bisect`, `new_commits` and `review` all call `find_steps_and_creep`.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from footprint.binary.diff import Change
from footprint.binary.stack_diff import FrameChange
from footprint.binary.stack_summary import is_stack_metric
from footprint.git.repository import Commit
from footprint.history.creep import Creep, CreepFinder
from footprint.history.stack_bounds import BoundChange, find_bound_changes, stack_gaps
from footprint.history.timeline import BinaryHistory
from footprint.judgement.not_judged import NotJudged, Obstacle
from footprint.judgement.outcome import Judgement
from footprint.judgement.predecessors import unpaired_regions
from footprint.store import metrics
from footprint.store.records import LogEntry, LogName


@dataclass(frozen=True)
class Thresholds:
    """How much change counts as a step or as creep, in each metric's own unit (bytes or ticks)."""

    step: int = metrics.DEFAULT_THRESHOLD
    creep: int = 2048
    window: int = 60  # the number of rows that creep is summed over


@dataclass(frozen=True)
class Step:
    """A change, up or down, from one row to the next that is larger than the threshold."""

    index: int  # of `row` in the history's rows
    previous: LogEntry
    row: LogEntry
    deltas: Mapping[str, int]  # only of the metrics that changed by more than the threshold
    cause: metrics.Cause
    flagged: bool  # the row is judged, and a metric grew
    renamed_from: LogName | None = None  # the log that holds `previous`, if it is another
    unwatched: Collection[str] = ()  # the stack depths in `deltas` that raise no alarm
    # `trend.add_commits_and_symbols` fills in the rest.
    commit: Commit | None = None
    author: str | None = None  # None unless one person's commits are the only possible cause
    commit_count: int | None = None  # more than 1 where the log skipped commits
    symbols: Sequence[Change] = ()
    frames: Sequence[FrameChange] = ()  # only if a stack depth is among `deltas`

    @property
    def grew(self) -> bool:
        """Whether any of the step's metrics went up."""
        return max(self.deltas.values()) > 0

    @property
    def spans_several_commits(self) -> bool:
        """Whether unmeasured commits lie between the two rows, so that the row's own may not be to blame."""
        return self.commit_count is not None and self.commit_count > 1

    def is_flagged_for(self, metric: str) -> bool:
        """Return whether the step is flagged and this is one of the metrics that grew."""
        return self.flagged and self.deltas.get(metric, 0) > 0 and metric not in self.unwatched


@dataclass(frozen=True)
class Trend:
    """One binary's history, with what was found in it."""

    history: BinaryHistory
    steps: Sequence[Step]
    creep: Sequence[Creep]
    tags: Mapping[int, Sequence[str]] = field(
        default_factory=dict
    )  # git tags, by row; see `trend.tags_by_row`
    not_judged: Sequence[NotJudged] = ()  # what the judged rows, or the commits after them, leave open
    bound_changes: Sequence[BoundChange] = ()
    watched_stacks: Collection[str] = ()

    @property
    def judgement(self) -> Judgement:
        """The outcome for the judged rows. No footer accepts growth here: the alarm reports all of it."""
        if any(step.flagged for step in self.steps) or any(creep.flagged for creep in self.creep):
            return Judgement.BREACHED
        if any(change.flagged for change in self.bound_changes):
            return Judgement.BREACHED
        return Judgement.NOT_JUDGED if self.not_judged else Judgement.PASSED

    @property
    def alarming_gaps(self) -> list[NotJudged]:
        """What was not judged and may hide growth for good, such as a new name."""
        return [reason for reason in self.not_judged if reason.raises_the_alarm]

    @property
    def flagged(self) -> bool:
        """Whether this deserves an alarm."""
        return self.judgement is Judgement.BREACHED or bool(self.alarming_gaps)

    @property
    def needs_bisect(self) -> bool:
        """Whether a flagged step spans several commits, so that the one to blame is still to be found."""
        return any(step.flagged and step.spans_several_commits for step in self.steps)


def find_steps_and_creep(
    history: BinaryHistory,
    thresholds: Thresholds,
    judged_from: int | None = None,
    *,
    watched_stacks: Collection[str] = (),
) -> Trend:
    """Return a history's steps and creep, from its figures alone.

    The rows from the index `judged_from` on are judged; by default only the newest is. One run over several new
    rows raises the same alarms as a run after each of them would. A row that follows a rename is compared with
    the rows under the old name. Of the stack depths, only the `watched_stacks` are flagged.
    """
    rows = history.rows
    if judged_from is None:
        judged_from = len(rows) - 1
    steps: list[Step] = []
    creep: list[Creep] = []
    bound_changes: list[BoundChange] = []
    # The rows are cut into stretches at each rename. Nearly always there is one stretch, with nothing before it.
    for start, stop in pairwise(sorted({0, *history.predecessors, len(rows)})):
        predecessor = history.predecessors.get(start)
        earlier = predecessor.rows if predecessor else ()
        stretch = [*earlier, *rows[start:stop]]
        shift = start - len(earlier)  # from an index in the stretch to one in the history
        first_judged = max(judged_from, start) - shift
        # changes[i] leads from row i - 1 to row i, so the first row has none.
        changes = [{}, *(metrics.changes(previous, row) for previous, row in pairwise(stretch))]
        found = _find_steps(
            stretch,
            changes,
            threshold=thresholds.step,
            judged_from=first_judged,
            watched_stacks=watched_stacks,
        )
        bounds = find_bound_changes(
            stretch, watched=watched_stacks, judged_from=first_judged, threshold=thresholds.step
        )
        bound_changes += [change for index, change in bounds if index >= len(earlier)]

        for index, step in found.items():
            if predecessor and index == len(earlier):
                steps.append(replace(step, index=start, renamed_from=predecessor.name))
            elif index >= len(earlier):
                steps.append(replace(step, index=index + shift))
        finder = CreepFinder(
            rows=stretch,
            changes=changes,
            steps={index: step.deltas for index, step in found.items()},
            threshold=thresholds.creep,
            window=thresholds.window,
        )
        creep = [earlier_creep for earlier_creep in creep if earlier_creep.flagged] + finder.find(
            first_judged
        )
    creep = [
        replace(each, flagged=False) if _is_unwatched(each.metric, watched_stacks) else each for each in creep
    ]
    gaps = [
        *_gaps_among_rows(history, judged_from=judged_from, threshold=thresholds.step),
        *stack_gaps(rows, watched=watched_stacks, judged_from=judged_from, threshold=thresholds.step),
    ]
    return Trend(
        history, steps, creep, not_judged=gaps, bound_changes=bound_changes, watched_stacks=watched_stacks
    )


def _gaps_among_rows(history: BinaryHistory, *, judged_from: int, threshold: int) -> Iterator[NotJudged]:
    """Yield why some of the judged rows could not be compared with what came before them."""
    rows = history.rows
    for index in range(max(judged_from, 0), len(rows)):
        row = rows[index]
        if index in history.unpaired:
            yield history.unpaired[index]
        elif index == history.first_after_gap:
            yield NotJudged(Obstacle.UNKNOWN_ORDER, sha=row.sha)
        elif index in history.predecessors:
            yield from _why_not_compared(history.predecessors[index].rows[-1], row, threshold)
        elif index > 0:
            yield from _why_not_compared(rows[index - 1], row, threshold)
        elif len(rows) == 1:
            yield NotJudged(Obstacle.NEW, sha=row.sha, detail="its first row has nothing to be compared with")


def _why_not_compared(old: LogEntry, new: LogEntry, threshold: int) -> Iterator[NotJudged]:
    if old.source is not new.source:
        if old.sha != new.sha:  # one commit that is logged in both ways carries the history across
            grew = [
                name
                for name, value in new.metrics.items()
                if name not in metrics.FROM_RUNNING and value - old.metrics.get(name, value) > threshold
            ]
            yield NotJudged(Obstacle.MAP_AND_IMAGE, sha=new.sha, grew=grew)
    elif old.record and new.record and (reason := unpaired_regions(old.record.regions, new.record.regions)):
        yield replace(reason, sha=new.sha)


def _find_steps(
    rows: Sequence[LogEntry],
    changes: Sequence[Mapping[str, int]],
    *,
    threshold: int,
    judged_from: int,
    watched_stacks: Collection[str],
) -> dict[int, Step]:
    """Return the steps by the index of their row. A change within the noise between runs is never a step."""
    steps = {}
    for index in range(1, len(rows)):
        previous, row = rows[index - 1], rows[index]
        large = {
            metric: delta
            for metric, delta in changes[index].items()
            if abs(delta) > threshold and abs(delta) > metrics.noise(metric, previous, row)
        }
        if large:
            unwatched = [metric for metric in large if _is_unwatched(metric, watched_stacks)]
            has_grown = any(delta > 0 for metric, delta in large.items() if metric not in unwatched)
            steps[index] = Step(
                index=index,
                previous=previous,
                row=row,
                deltas=large,
                cause=metrics.cause(previous, row),
                flagged=index >= judged_from and has_grown,
                unwatched=unwatched,
            )
    return steps


def _is_unwatched(metric: str, watched_stacks: Collection[str]) -> bool:
    return is_stack_metric(metric) and metric not in watched_stacks
