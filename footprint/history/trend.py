"""Steps and creep in a history, and whether its judged rows raise the flag."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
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

_TOP_SYMBOLS = 5
# Each costs two snapshots, and a log may have thousands of steps.
_STEPS_EXPLAINED = 100


@dataclass(frozen=True)
class Thresholds:
    step: int = metrics.DEFAULT_THRESHOLD
    creep: int = 2048
    window: int = 60


@dataclass(frozen=True)
class Step:
    """One row's changes that are beyond the threshold."""

    index: int
    previous: LogEntry
    row: LogEntry
    deltas: Mapping[str, int]
    cause: metrics.Cause
    flagged: bool
    commit: Commit | None = None
    commit_count: int | None = None  # more than 1 where the log skipped commits
    symbols: Sequence[Change] = ()


@dataclass(frozen=True)
class Creep:
    metric: str
    delta: int
    from_sha: str
    to_sha: str
    flagged: bool


@dataclass(frozen=True)
class Trend:
    history: BinaryHistory
    steps: Sequence[Step]
    creep: Sequence[Creep]
    tags: Mapping[int, Sequence[str]] = field(
        default_factory=dict
    )  # by the first row that has the tagged commit

    @property
    def flagged(self) -> bool:
        return any(step.flagged for step in self.steps) or any(each.flagged for each in self.creep)


@dataclass(frozen=True)
class TrendOptions:
    targets: Sequence[str] = ()
    binaries: Sequence[str] = ()
    thresholds: Thresholds = field(default_factory=Thresholds)
    after: str | None = None
    rev: str | None = None
    input_dir: Path | None = None
    is_repo_given: bool = False  # otherwise the repository around `input_dir` serves, if there is no other


def trend(project: Project, options: TrendOptions) -> list[Trend]:
    store, only_series, around = project.store, None, None
    if input_dir := options.input_dir:
        if not input_dir.is_dir():
            raise InputError(f"--input-dir {input_dir}: no such folder")
        store, only_series = Store(input_dir.resolve().parent), input_dir.resolve().name
        if not options.is_repo_given and project.repository_if_any is None:
            around = enclosing_repository(input_dir)
    timeline = Timeline(Repository.at(around), options.rev) if around else CodeTimeline(project, options.rev)
    histories = timeline.histories(store, options.targets, options.binaries, only_series)
    return find_trends(histories, timeline, store, options.thresholds, options.after)


def find_steps_and_creep(
    history: BinaryHistory, thresholds: Thresholds, judged_from: int | None = None
) -> Trend:
    """Rows from the index `judged_from` on are judged; by default the newest alone."""
    rows = history.rows
    first_judged = len(rows) - 1 if judged_from is None else judged_from
    changes = [{}, *map(metrics.changes, rows, rows[1:])]
    steps = {}
    for index, changed in enumerate(changes):
        beyond = {
            metric: delta
            for metric, delta in changed.items()
            if abs(delta) > thresholds.step
            and abs(delta) > metrics.noise(metric, rows[index - 1], rows[index])
        }
        if beyond:
            flagged = index >= first_judged and max(beyond.values()) > 0
            cause = metrics.cause(rows[index - 1], rows[index])
            steps[index] = Step(index, rows[index - 1], rows[index], beyond, cause, flagged)

    def creep_at(end: int) -> dict[str, Creep]:
        start = max(end - thresholds.window + 1, 0)
        small: Counter[str] = Counter()
        net: Counter[str] = Counter()
        for index in range(start + 1, end + 1):
            for metric, delta in changes[index].items():
                net[metric] += delta
                small[metric] += 0 if index in steps and metric in steps[index].deltas else delta
        return {
            metric: Creep(metric, delta, rows[start].sha, rows[end].sha, flagged=False)
            for metric in net
            if (delta := min(small[metric], net[metric])) > thresholds.creep
            and delta > metrics.noise(metric, rows[start], rows[end])
        }

    crossed: dict[str, Creep] = {}
    current = creep_at(min(first_judged, len(rows)) - 1)
    for index in range(max(first_judged, 0), len(rows)):
        before, current = current, creep_at(index)
        crossed |= {
            metric: replace(each, flagged=True) for metric, each in current.items() if metric not in before
        }
    creep = crossed | {metric: replace(each, flagged=metric in crossed) for metric, each in current.items()}
    return Trend(history, list(steps.values()), list(creep.values()))


def find_trends(
    histories: Sequence[BinaryHistory],
    timeline: Timeline,
    store: Store,
    thresholds: Thresholds,
    after: str | None = None,
) -> list[Trend]:
    """Each history's findings, with what the repository and the snapshots say about them."""
    trends = [
        find_steps_and_creep(each, thresholds, timeline.rows_up_to(each, after) if after else None)
        for each in histories
    ]
    repository = timeline.repository
    commits = repository.commits(step.row.sha for each in trends for step in each.steps) if repository else {}
    tags = repository.tags() if repository else {}

    def explained(step: Step, series: str, with_symbols: bool) -> Step:
        return replace(
            step,
            commit=commits.get(step.row.sha),
            commit_count=timeline.commits_between(step.previous.sha, step.row.sha),
            symbols=top_symbols(store, series, step.previous, step.row) if with_symbols else (),
        )

    return [
        replace(
            trend,
            steps=[
                explained(step, trend.history.series, len(trend.steps) - number <= _STEPS_EXPLAINED)
                for number, step in enumerate(trend.steps)
            ],
            tags=tags_by_row(trend.history, timeline, tags),
        )
        for trend in trends
    ]


def top_symbols(
    store: Store, series: str, old: LogEntry, new: LogEntry, count: int = _TOP_SYMBOLS
) -> list[Change]:
    before, after = store.snapshot(series, old), store.snapshot(series, new)
    return diff_snapshots(before, after).top(count) if before and after else []


def tags_by_row(
    history: BinaryHistory, timeline: Timeline, tags: Mapping[str, Sequence[str]]
) -> dict[int, list[str]]:
    """A tag on a commit that was not measured goes to the next row that was."""
    waiting = sorted((timeline.position[sha], sha) for sha in tags if sha in timeline.position)[::-1]
    placed: dict[int, list[str]] = {}
    for index, row in enumerate(history.rows):
        while waiting and waiting[-1][0] <= timeline.position.get(row.sha, -1):
            _, sha = waiting.pop()
            if index or sha == row.sha:
                placed.setdefault(index, []).extend(tags[sha])
    return placed
