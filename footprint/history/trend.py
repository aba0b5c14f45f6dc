"""`footprint trend`: find where the logged sizes grew, and say whether that deserves an alarm.

There are two kinds of finding. A *step* is a large change from one row to the next. *Creep* is the sum of many
changes that are each too small to be a step. The whole history is searched for steps, but only the *judged* rows,
by default those of the newest measurement, can be *flagged*. Old growth is thus listed without raising the alarm
again. What could not be compared is listed as not judged.

Each binary of each series (one target, built one way) is analysed for every metric: sizes in bytes, and run time in
ticks where that is logged. A stack depth's steps are listed too, but flagged only if it has a budget.
`timeline` supplies the rows in order, and nothing is built.
`render.views.trend` and `render.charts.trend` show the result. `bisect`, `new_commits` and `review` use
`find_steps_and_creep` too.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from pathlib import Path

from footprint.binary.diff import Change, diff_snapshots
from footprint.binary.stack_diff import FrameChange
from footprint.binary.stack_summary import is_stack_metric
from footprint.config.locate import enclosing_repository
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.git.repository import Commit, Repository
from footprint.history.code_timeline import CodeTimeline
from footprint.history.creep import Creep, CreepFinder
from footprint.history.stack_bounds import BoundChange, find_bound_changes, stack_gaps
from footprint.history.timeline import BinaryHistory, Timeline
from footprint.judgement.not_judged import NotJudged, Obstacle
from footprint.judgement.outcome import Judgement
from footprint.judgement.predecessors import unpaired_regions
from footprint.measure.project import Project
from footprint.measure.stack_settings import stack_budgets
from footprint.store import metrics
from footprint.store.records import LogEntry, LogName
from footprint.store.store import Store

_SYMBOLS_PER_STEP = 5
# Only the newest steps get their symbols: each costs two snapshots, and a log may have thousands of steps.
_STEPS_WITH_SYMBOLS = 100


@dataclass(frozen=True)
class Thresholds:
    """How much change counts as a step or as creep, in each metric's own unit (bytes or ticks)."""

    step: int = metrics.DEFAULT_THRESHOLD
    creep: int = 2048
    window: int = 60  # the number of rows that creep is summed over


@dataclass(frozen=True)
class TrendOptions:
    """The options of `footprint trend`, apart from those for its charts."""

    targets: Sequence[str] = ()
    binaries: Sequence[str] = ()
    thresholds: Thresholds = field(default_factory=Thresholds)
    after: str | None = None  # judge every row after this revision, and not only the newest row
    rev: str | None = None  # follow this revision's first parents; None for HEAD
    input_dir: Path | None = None  # one folder of CSV files to read in place of the data folder
    is_repo_given: bool = False  # whether the user passed --repo


def trend(project: Project, options: TrendOptions) -> list["Trend"]:
    """Return the steps and creep of each selected binary's log.

    Rows are taken in the order of the line of `options.rev`, or by date if there is no
    repository. Each step comes with its commit and the symbols that changed most, where git and the stored
    snapshots have them. Nothing is built or written.

    Raises `InputError` if there is no log, or if a target, binary or revision of the options is unknown.
    """
    store, only_series = project.store, None
    if options.input_dir:
        if not options.input_dir.is_dir():
            raise InputError(f"--input-dir {options.input_dir}: no such folder")
        # A store has one folder for each series, so the folder is read as a series of its parent.
        folder = options.input_dir.resolve()
        store, only_series = Store(folder.parent), folder.name

    timeline = _choose_timeline(project, options, store)
    histories = timeline.histories(
        store, targets=options.targets, binaries=options.binaries, only_series=only_series
    )
    starts = _first_judged_rows(histories, timeline, options.after)
    trends = [
        find_steps_and_creep(
            history,
            options.thresholds,
            starts[history.name],
            watched_stacks=watched_stacks(project.settings, history),
        )
        for history in histories
    ]
    return add_commits_and_symbols(trends, timeline, store)


def watched_stacks(settings: Settings, history: BinaryHistory) -> list[str]:
    """Return the stack depths that can raise the alarm for a log, which are those that have a budget."""
    if history.series_parts is None:
        return []
    budgets = stack_budgets(settings, history.series_parts.target, history.binary)
    return list(dict.fromkeys(budget.metric for budget in budgets))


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
    # `add_commits_and_symbols` fills in the rest.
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
    tags: Mapping[int, Sequence[str]] = field(default_factory=dict)  # git tags, by row; see `tags_by_row`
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


def add_commits_and_symbols(trends: Sequence[Trend], timeline: Timeline, store: Store) -> list[Trend]:
    """Return the trends with what git and the snapshots add.

    That is their tags, each step's commit, cause, author and most changed symbols, and whether the log reaches
    the end of the line.
    """
    commits: Mapping[str, Commit] = {}
    tags: Mapping[str, Sequence[str]] = {}
    if repository := timeline.repository:
        commits = repository.commits(
            {
                *(step.row.sha for trend in trends for step in trend.steps),
                *(change.row.sha for trend in trends for change in trend.bound_changes),
            }
        )
        tags = repository.tags()
    author_of = cache(timeline.sole_author)  # several binaries often grow at one commit

    completed = []
    for trend in trends:
        first_with_symbols = len(trend.steps) - _STEPS_WITH_SYMBOLS
        steps = []
        for number, step in enumerate(trend.steps):
            step = replace(
                step,
                commit=commits.get(step.row.sha),
                commit_count=timeline.count_commits_between(step.previous.sha, step.row.sha),
                cause=timeline.cause(step.previous, step.row),
            )
            if step.commit and step.commit_count == 1 and step.cause == "code":
                step = replace(step, author=author_of(step.commit))
            if number >= first_with_symbols:
                step = _with_symbols_and_frames(store, trend.history.series, step)
            steps.append(step)
        bound_changes = []
        for change in trend.bound_changes:
            old, new = change.previous, change.row
            is_one_commit = timeline.count_commits_between(old.sha, new.sha) == 1
            if is_one_commit and change.has_same_settings and timeline.cause(old, new) == "code":
                change = replace(change, commit=commits.get(new.sha))
            bound_changes.append(change)
        not_judged = list(trend.not_judged)
        if at_end := timeline.not_judged_at_end(trend.history):
            not_judged.append(at_end)
        placed_tags = tags_by_row(trend.history, timeline, tags)
        completed.append(
            replace(trend, steps=steps, tags=placed_tags, not_judged=not_judged, bound_changes=bound_changes)
        )
    return completed


def tags_by_row(
    history: BinaryHistory, timeline: Timeline, tags: Mapping[str, Sequence[str]]
) -> dict[int, list[str]]:
    """Return the names of git tags by the index of the first row that includes the tagged commit.

    `tags` has the names by SHA. A tag on a commit that was not measured goes to the next row. Tags from before the
    first row, after the last row or off the first-parent history are left out.
    """
    position = timeline.position
    # The tagged commits still to be placed. The oldest is last, where it can be popped.
    unplaced = sorted((sha for sha in tags if sha in position), key=lambda sha: position[sha], reverse=True)
    placed: dict[int, list[str]] = {}
    for index, row in enumerate(history.rows):
        if row.sha not in position:
            continue
        while unplaced and position[unplaced[-1]] <= position[row.sha]:
            sha = unplaced.pop()
            if index > 0 or sha == row.sha:
                placed.setdefault(index, []).extend(tags[sha])
    return placed


def _choose_timeline(project: Project, options: TrendOptions, store: Store) -> Timeline:
    """Return the project's timeline. With no --repo and no repository here, try the one around --input-dir."""
    if options.input_dir and not options.is_repo_given and project.repository_if_any is None:
        root = enclosing_repository(options.input_dir)
        if root:
            return Timeline(Repository.at(root), options.rev)
    if options.input_dir:
        project = replace(project, store=store)
    return CodeTimeline(project, options.rev)


def _first_judged_rows(
    histories: Sequence[BinaryHistory], timeline: Timeline, after: str | None
) -> dict[LogName, int]:
    """Return the index of each history's first judged row.

    The judged rows are those after `after`, or else the newest, unless the log has ended. A run may have added
    rows before them to compare them with, such as the previous commit under a new toolchain. Those count too, and
    so does the other row of a commit that is logged both from its map and from its image.
    """
    starts = {}
    for history in histories:
        if after:
            starts[history.name] = timeline.rows_up_to(history, after)
        elif history.is_retired:
            starts[history.name] = len(history.rows)
        else:
            starts[history.name] = max(len(history.rows) - 1, 0)

    judged_shas = {row.sha for history in histories for row in history.rows[starts[history.name] :]}
    for history in histories:
        for row in reversed(history.rows[: starts[history.name]]):
            is_for_comparison = row.record is not None and row.record.measured_for in judged_shas
            is_read_in_both_ways = any(
                row.sha == judged.sha and row.source is not judged.source
                for judged in history.rows[starts[history.name] :]
            )
            if not (is_for_comparison or is_read_in_both_ways):
                break
            starts[history.name] -= 1
    return starts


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


def _with_symbols_and_frames(store: Store, series: str, step: Step) -> Step:
    before = store.snapshot(step.renamed_from.series if step.renamed_from else series, step.previous)
    after = store.snapshot(series, step.row)
    if not (before and after):
        return step
    diff = diff_snapshots(before, after)
    frames = diff.stack.frames if diff.stack and any(map(is_stack_metric, step.deltas)) else ()
    return replace(step, symbols=diff.top(_SYMBOLS_PER_STEP), frames=frames[:_SYMBOLS_PER_STEP])
