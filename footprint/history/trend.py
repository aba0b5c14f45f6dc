"""`footprint trend`: find where the logged sizes grew, and say whether that deserves an alarm.

There are two kinds of finding. A *step* is a large change from one row to the next. *Creep* is the sum of many
changes that are each too small to be a step. The whole history is searched for steps, but only the *judged* rows,
by default just the newest, can be *flagged*. Old growth is thus listed without raising the alarm again.

Each binary of each series (one target, built one way) is analysed for every metric: sizes in bytes, and run time in
ticks where that is logged. `timeline` supplies the rows in order, and nothing is built.
`render.views.trend` and `render.charts.trend` show the result. `bisect`, `new_commits` and `review` use
`find_steps_and_creep` too.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from footprint.binary.diff import Change, diff_snapshots
from footprint.config.locate import enclosing_repository
from footprint.errors import InputError
from footprint.git.repository import Commit, Repository
from footprint.history.timeline import BinaryHistory, CodeTimeline, Timeline
from footprint.measure.project import Project
from footprint.store import metrics
from footprint.store.records import LogEntry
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

    Rows are taken in the order of the first-parent history of `options.rev`, or by date if there is no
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

    timeline = _choose_timeline(project, options)
    histories = timeline.histories(
        store, targets=options.targets, binaries=options.binaries, only_series=only_series
    )
    trends = []
    for history in histories:
        judged_from = timeline.rows_up_to(history, options.after) if options.after else None
        trends.append(find_steps_and_creep(history, options.thresholds, judged_from))
    return add_commits_and_symbols(trends, timeline, store)


@dataclass(frozen=True)
class Step:
    """A change, up or down, from one row to the next that is larger than the threshold."""

    index: int  # of `row` in the history's rows
    previous: LogEntry
    row: LogEntry
    deltas: Mapping[str, int]  # only of the metrics that changed by more than the threshold
    cause: metrics.Cause
    flagged: bool  # the row is judged, and a metric grew
    # `add_commits_and_symbols` fills in the rest.
    commit: Commit | None = None
    commit_count: int | None = None  # more than 1 where the log skipped commits
    symbols: Sequence[Change] = ()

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
        return self.flagged and self.deltas.get(metric, 0) > 0


@dataclass(frozen=True)
class Creep:
    """The growth of one metric over a window of rows, in changes too small to be steps."""

    metric: str
    delta: int
    from_sha: str
    to_sha: str
    flagged: bool  # it crossed the threshold at a judged row


@dataclass(frozen=True)
class Trend:
    """One binary's history, with what was found in it."""

    history: BinaryHistory
    steps: Sequence[Step]
    creep: Sequence[Creep]
    tags: Mapping[int, Sequence[str]] = field(default_factory=dict)  # git tags, by row; see `tags_by_row`

    @property
    def flagged(self) -> bool:
        """Whether any step or creep is flagged."""
        return any(step.flagged for step in self.steps) or any(creep.flagged for creep in self.creep)

    @property
    def needs_bisect(self) -> bool:
        """Whether a flagged step spans several commits, so that the one to blame is still to be found."""
        return any(step.flagged and step.spans_several_commits for step in self.steps)


def find_steps_and_creep(
    history: BinaryHistory, thresholds: Thresholds, judged_from: int | None = None
) -> Trend:
    """Return a history's steps and creep, from its figures alone.

    The rows from the index `judged_from` on are judged; by default only the newest is. One run over several new
    rows raises the same alarms as a run after each of them would.
    """
    rows = history.rows
    if judged_from is None:
        judged_from = len(rows) - 1
    # changes[i] leads from row i - 1 to row i, so the first row has none.
    changes = [{}, *(metrics.changes(previous, row) for previous, row in pairwise(rows))]
    steps = _find_steps(rows, changes, threshold=thresholds.step, judged_from=judged_from)
    creep = _CreepFinder(rows=rows, changes=changes, steps=steps, thresholds=thresholds).find(judged_from)
    return Trend(history, list(steps.values()), creep)


def add_commits_and_symbols(trends: Sequence[Trend], timeline: Timeline, store: Store) -> list[Trend]:
    """Return the trends with their git tags, and with each step's commit and most changed symbols."""
    commits: Mapping[str, Commit] = {}
    tags: Mapping[str, Sequence[str]] = {}
    if repository := timeline.repository:
        commits = repository.commits(step.row.sha for trend in trends for step in trend.steps)
        tags = repository.tags()

    completed = []
    for trend in trends:
        first_with_symbols = len(trend.steps) - _STEPS_WITH_SYMBOLS
        steps = []
        for number, step in enumerate(trend.steps):
            symbols: Sequence[Change] = ()
            if number >= first_with_symbols:
                symbols = _most_changed_symbols(store, trend.history.series, step)
            count = timeline.count_commits_between(step.previous.sha, step.row.sha)
            steps.append(replace(step, commit=commits.get(step.row.sha), commit_count=count, symbols=symbols))
        completed.append(replace(trend, steps=steps, tags=tags_by_row(trend.history, timeline, tags)))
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


def _choose_timeline(project: Project, options: TrendOptions) -> Timeline:
    """Return the project's timeline. With no --repo and no repository here, try the one around --input-dir."""
    if options.input_dir and not options.is_repo_given and project.repository_if_any is None:
        root = enclosing_repository(options.input_dir)
        if root:
            return Timeline(Repository.at(root), options.rev)
    return CodeTimeline(project, options.rev)


def _find_steps(
    rows: Sequence[LogEntry], changes: Sequence[Mapping[str, int]], *, threshold: int, judged_from: int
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
            steps[index] = Step(
                index=index,
                previous=previous,
                row=row,
                deltas=large,
                cause=metrics.cause(previous, row),
                flagged=index >= judged_from and max(large.values()) > 0,
            )
    return steps


@dataclass(frozen=True)
class _CreepFinder:
    """Sums the small changes in a window of rows that slides along a history."""

    rows: Sequence[LogEntry]
    changes: Sequence[Mapping[str, int]]  # by the index of the row that they lead to
    steps: Mapping[int, Step]  # likewise
    thresholds: Thresholds

    def find(self, judged_from: int) -> list[Creep]:
        """Return the creep up to the newest row, and any other that crossed the threshold at a judged row.

        Creep is flagged only at the row where it crosses the threshold. While it stays above, it is listed
        unflagged, so that it does not raise the same alarm with every new row.
        """
        crossed: dict[str, Creep] = {}
        last_unjudged = min(judged_from, len(self.rows)) - 1
        current = self._in_window_ending_at(last_unjudged)
        for index in range(max(judged_from, 0), len(self.rows)):
            before, current = current, self._in_window_ending_at(index)
            for metric, creep in current.items():
                if metric not in before:
                    crossed[metric] = replace(creep, flagged=True)

        newest = {metric: replace(creep, flagged=metric in crossed) for metric, creep in current.items()}
        return list((crossed | newest).values())

    def _in_window_ending_at(self, end: int) -> dict[str, Creep]:
        """Return, by metric and unflagged, the creep that is above the threshold in the window up to a row.

        Creep is the sum of the changes that are not steps, but never more than the net growth: a step down, such
        as a clean-up, makes up for it.
        """
        start = max(end - self.thresholds.window + 1, 0)
        net: Counter[str] = Counter()
        without_steps: Counter[str] = Counter()
        for index in range(start + 1, end + 1):
            step = self.steps.get(index)
            for metric, delta in self.changes[index].items():
                net[metric] += delta
                if step is None or metric not in step.deltas:
                    without_steps[metric] += delta

        found = {}
        for metric in net:
            first, last = self.rows[start], self.rows[end]
            growth = min(without_steps[metric], net[metric])
            if growth > self.thresholds.creep and growth > metrics.noise(metric, first, last):
                found[metric] = Creep(
                    metric=metric, delta=growth, from_sha=first.sha, to_sha=last.sha, flagged=False
                )
        return found


def _most_changed_symbols(store: Store, series: str, step: Step) -> list[Change]:
    before, after = store.snapshot(series, step.previous), store.snapshot(series, step.row)
    if not (before and after):
        return []
    return diff_snapshots(before, after).top(_SYMBOLS_PER_STEP)
