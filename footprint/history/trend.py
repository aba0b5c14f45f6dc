"""`footprint trend`: find where the logged sizes grew, and say whether that deserves an alarm.

Each binary of each series (one target, built one way) is analysed for every metric: sizes in bytes, and run time in
ticks where that is logged. A stack depth's steps are listed too, but flagged only if it has a budget.
`timeline` supplies the rows in order, and `steps` finds the growth in them. This module chooses the rows to judge,
and adds what git and the snapshots know. Nothing is built. `render.views.trend` and `render.charts.trend` show
the result.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from footprint.binary.diff import diff_snapshots
from footprint.binary.stack_summary import is_stack_metric
from footprint.config.locate import enclosing_repository
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.git.repository import Commit, Repository
from footprint.history.code_timeline import CodeTimeline
from footprint.history.steps import Step, Thresholds, Trend, find_steps_and_creep
from footprint.history.timeline import BinaryHistory, Timeline
from footprint.measure.project import Project
from footprint.measure.stack_settings import stack_budgets
from footprint.store.records import LogName
from footprint.store.store import Store

_SYMBOLS_PER_STEP = 5
# Only the newest steps get their symbols: each costs two snapshots, and a log may have thousands of steps.
_STEPS_WITH_SYMBOLS = 100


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


def trend(project: Project, options: TrendOptions) -> list[Trend]:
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


def _with_symbols_and_frames(store: Store, series: str, step: Step) -> Step:
    before = store.snapshot(step.renamed_from.series if step.renamed_from else series, step.previous)
    after = store.snapshot(series, step.row)
    if not (before and after):
        return step
    diff = diff_snapshots(before, after)
    frames = diff.stack.frames if diff.stack and any(map(is_stack_metric, step.deltas)) else ()
    return replace(step, symbols=diff.top(_SYMBOLS_PER_STEP), frames=frames[:_SYMBOLS_PER_STEP])
