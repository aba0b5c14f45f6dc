"""`footprint bisect`: find the commits that changed a size.

This module chooses the range of commits, has `interval_search` measure as few of them as it can, and turns those
measurements into findings, each with its commits and symbols. `render.views.bisect` shows the result.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from footprint.binary.diff import Diff, diff_snapshots
from footprint.binary.stack_summary import is_stack_metric
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.errors import BuildError, InputError, did_you_mean
from footprint.git.repository import Commit
from footprint.history.interval_search import IntervalSearch
from footprint.history.steps import Step, Thresholds, find_steps_and_creep
from footprint.history.timeline import BinaryHistory, Timeline
from footprint.measure import reuse
from footprint.measure.measurement import announce
from footprint.measure.measurer import Measurer, open_measurer
from footprint.measure.project import Project
from footprint.progress import logger
from footprint.store import metrics
from footprint.store.records import LogEntry
from footprint.store.stack_figures import are_comparable


def bisect(
    project: Project,
    old: str | None,
    new: str,
    *,
    selection: Selection,
    threshold: int,
    options: BuildOptions,
    metric_names: Sequence[str] = (),
) -> "BisectResult":
    """Find every commit after `old`, up to `new`, that changed a metric by more than `threshold`, up or down.

    The search follows the first parents of `new`. It uses logged rows where it can, builds other commits in
    private checkouts and logs them, and steps around commits that do not build.

    `metric_names` are the metrics to watch, as the user wrote them; by default text, total and every region.
    If `old` is None, the log's newest step up supplies both ends of the range, the target and the default metrics.

    Raises `InputError` for an empty range or an unknown metric, and `BuildError` if no commit that it tried builds.
    """
    if old is None:
        step, selection = _newest_step_up(project, selection, threshold)
        old, new = step.previous.sha, step.row.sha
        metric_names = metric_names or list(step.deltas)
        logger.info("taking the newest step up: %s..%s", old[:8], new[:8])
    targets = project.settings.targets(selection)
    old, new = project.repository.resolve(old), project.repository.resolve(new)
    with open_measurer(project, reuse.FOR_BISECT, options, write_log=True) as measurer:
        if any(map(is_stack_metric, metric_names)):
            measurer = measurer.requiring_stack()
        return _bisect_range(
            measurer, targets, old=old, new=new, threshold=threshold, metric_names=metric_names
        )


@dataclass(frozen=True)
class SizeChange:
    """A change in one binary between two measured commits."""

    series: str
    binary: str
    old: LogEntry
    new: LogEntry
    deltas: dict[str, int]  # only of the watched metrics that changed by more than the threshold
    commits: Sequence[Commit]  # those after `old`, up to and including `new`
    diff: Diff | None  # by symbol; None if either commit has no snapshot
    changed_bounds: Sequence[str] = ()  # the watched stack depths that have a bound at only one of the two

    @property
    def grew(self) -> bool:
        """Whether any of the metrics went up, or lost its bound."""
        has_lost_a_bound = any(metric not in self.new.metrics for metric in self.changed_bounds)
        return has_lost_a_bound or any(delta > 0 for delta in self.deltas.values())

    @property
    def only_commit(self) -> Commit | None:
        """The commit that made the change, or None if it may be any of several."""
        return self.commits[0] if len(self.commits) == 1 else None


@dataclass(frozen=True)
class StartMoved:
    """A note that OLD is not in the first-parent history of NEW, so the search started at another commit."""

    requested: str  # the SHA of OLD; the result's `old` is where the search started


@dataclass(frozen=True)
class BuildsInPartOfRange:
    """A note that a binary does not build at an end of the range, so only part of it was searched."""

    series: str
    binary: str
    first: str  # the oldest and the newest commit at which it was found to build
    last: str


@dataclass(frozen=True)
class NeverBuilds:
    """A note that a binary builds at none of the commits that were tried."""

    series: str
    binary: str


@dataclass(frozen=True)
class StackNotCompared:
    """A note that a watched stack depth may have changed unseen between two commits.

    It has no bound at either, or is missing at one, or a setting fits only one of them.
    """

    series: str
    binary: str
    metric: str
    first: str
    last: str


BisectNote = StartMoved | BuildsInPartOfRange | NeverBuilds | StackNotCompared


@dataclass(frozen=True)
class BisectResult:
    """What `bisect` found between the commits `old` and `new`.

    A *culprit* is a change that the search narrowed down as far as it can go. It has one commit, or several if all
    but the last of them fail to build. A *spread* change exceeds the threshold over a run of commits, although the
    search found no single commit there that does.
    """

    old: str
    new: str
    build_count: int
    culprits: Sequence[SizeChange]
    spread: Sequence[SizeChange]
    notes: Sequence[BisectNote]

    @property
    def culprit_count(self) -> int:
        """The number of commits to blame. One that changed several binaries counts once."""
        return len({culprit.new.sha for culprit in self.culprits})


# Searching a range


def _bisect_range(
    measurer: Measurer,
    targets: Sequence[Target],
    *,
    old: str,
    new: str,
    threshold: int,
    metric_names: Sequence[str],
) -> BisectResult:
    repository = measurer.project.repository
    shas = _commits_to_search(measurer.project, old, new)
    start = shas[0]
    notes: list[BisectNote] = []
    if start != old:
        notes.append(StartMoved(requested=old))
    commits = repository.commits(shas[1:])
    measurer.prepare(targets, many_commits=True)

    searches = []
    culprits: list[SizeChange] = []
    spread: list[SizeChange] = []
    watched = partial(_watched_metrics, metric_names)
    for target in targets:
        search = IntervalSearch(measurer, target, shas, threshold=threshold, choose_metrics=watched)
        search.run(on_measured=announce)
        searches.append(search)
        for binary in target.binaries:
            if note := _note_on_failed_builds(search, binary):
                notes.append(note)
            notes += _notes_on_stack(search, binary, metric_names)
            findings = _BinaryFindings(measurer=measurer, search=search, binary=binary, commits=commits)
            culprits += findings.culprits()
            spread += findings.spread()

    _require_figures(searches, metric_names)
    return BisectResult(
        old=start, new=new, build_count=measurer.build_count, culprits=culprits, spread=spread, notes=notes
    )


def _commits_to_search(project: Project, old: str, new: str) -> list[str]:
    """Return the first-parent commits from `old` to `new`, both included, oldest first.

    If `old` is on another branch, the list starts at the newest first parent of `new` that `old` contains.
    """
    timeline = Timeline(project.repository, new, store=project.store)
    later = timeline.commits_after(old)
    if not later:
        raise InputError(f"{new[:8]} has no commit that {old[:8]} lacks; put the older commit first")
    earlier = timeline.line[: -len(later)]
    return [earlier[-1] if earlier else old, *later]


def _watched_metrics(metric_names: Sequence[str], available: Collection[str]) -> set[str]:
    """Return the stored names of the metrics that the user asked for, or of the default ones."""
    if not metric_names:
        regions = [name for name in available if name.startswith(metrics.REGION_PREFIX)]
        return {"text", "total", *regions}
    resolved = [metrics.resolve(written, available) for written in metric_names]
    return {name for name in resolved if name}


def _note_on_failed_builds(search: IntervalSearch, binary: str) -> BisectNote | None:
    """Return a note if failed builds kept the search from covering the whole range for a binary."""
    series, shas = search.target.series, search.shas
    successes = search.successful_builds(binary)
    if not successes:
        return NeverBuilds(series, binary)
    first, last = successes[0], successes[-1]
    if first > 0 or last < len(shas) - 1:
        return BuildsInPartOfRange(series=series, binary=binary, first=shas[first], last=shas[last])
    return None


def _notes_on_stack(search: IntervalSearch, binary: str, metric_names: Sequence[str]) -> Iterator[BisectNote]:
    """Yield a note for each watched stack depth that could not be compared somewhere, with the span of those places."""
    neighbours = list(pairwise(search.entry(binary, index) for index in search.successful_builds(binary)))
    for metric in filter(is_stack_metric, metric_names):
        blind = [
            (old, new)
            for old, new in neighbours
            if metric in (*metrics.names_in(old), *metrics.names_in(new))
            and metric not in metrics.changed_bounds(old, new)
            and not (metric in old.metrics and metric in new.metrics and are_comparable(old.stack, new.stack))
        ]
        if blind:
            yield StackNotCompared(
                search.target.series, binary, metric, first=blind[0][0].sha, last=blind[-1][1].sha
            )


def _require_figures(searches: Sequence[IntervalSearch], metric_names: Sequence[str]) -> None:
    """Raise an error if nothing built or a metric is misspelled. Either would otherwise read as "no change"."""
    available: set[str] = set()
    for search in searches:
        for measurement in search.measured.values():
            for entry in measurement.entries.values():
                available.update(metrics.names_in(entry))
    if not available:
        search = searches[-1]
        failure = search.measured[len(search.shas) - 1].failure
        reason = failure.message if failure else ""
        raise BuildError(f"none of the commits that were tried builds: {reason}")
    for written in metric_names:
        if metrics.resolve(written, available) is None:
            hint = did_you_mean(written, sorted(available))
            raise InputError(f"no binary has the metric {written!r}{hint}")


@dataclass(frozen=True)
class _BinaryFindings:
    """Reads one binary's changes from a search that has finished."""

    measurer: Measurer
    search: IntervalSearch
    binary: str
    commits: Mapping[str, Commit]

    def culprits(self) -> Iterator[SizeChange]:
        """Yield each change between two successful builds that follow one another."""
        for low, high in self._culprit_intervals():
            yield self._change(low, high)

    def spread(self) -> Iterator[SizeChange]:
        """Yield each run of commits before, between or after the culprits whose ends differ all the same."""
        successes = self.search.successful_builds(self.binary)
        if not successes:
            return
        start = successes[0]
        runs = []
        for low, high in self._culprit_intervals():
            runs.append((start, low))
            start = high
        runs.append((start, successes[-1]))
        for low, high in runs:
            if self.search.differ(self.binary, low, high):
                yield self._change(low, high)

    def _culprit_intervals(self) -> list[tuple[int, int]]:
        neighbours = pairwise(self.search.successful_builds(self.binary))
        return [(low, high) for low, high in neighbours if self.search.differ(self.binary, low, high)]

    def _change(self, low: int, high: int) -> SizeChange:
        search, binary = self.search, self.binary
        before = self.measurer.snapshot(search.measured[low], binary)
        after = self.measurer.snapshot(search.measured[high], binary)
        return SizeChange(
            series=search.target.series,
            binary=binary,
            old=search.entry(binary, low),
            new=search.entry(binary, high),
            deltas=search.differences(binary, low, high),
            commits=[self.commits[sha] for sha in search.shas[low + 1 : high + 1]],
            diff=diff_snapshots(before, after) if before and after else None,
            changed_bounds=search.changed_bounds(binary, low, high),
        )


# Choosing the range when the user names none


def _newest_step_up(project: Project, selection: Selection, threshold: int) -> tuple[Step, Selection]:
    """Return the log's newest step up that can be bisected, and the selection that builds its series.

    That excludes a step that the environment caused, one whose commits are not in HEAD's first-parent history, and
    one of a series that today's configuration cannot build. Of several steps at one commit, the largest wins.
    """
    timeline = Timeline(project.repository, store=project.store)
    candidates = []
    for history in timeline.histories(project.store, selection.targets, selection.binaries):
        builds_series = _selection_that_builds(project, history, selection)
        if builds_series is None:
            continue
        for step in find_steps_and_creep(history, Thresholds(step=threshold)).steps:
            if (
                timeline.cause(step.previous, step.row) == "code"
                and step.grew
                and timeline.count_commits_between(step.previous.sha, step.row.sha)
            ):
                candidates.append((step, builds_series))
    if not candidates:
        raise InputError("the log has no step up between commits that can be built; pass OLD and NEW")

    def newest_then_largest(candidate: tuple[Step, Selection]) -> tuple[int, int]:
        step, _ = candidate
        return timeline.position[step.row.sha], max(step.deltas.values())

    return max(candidates, key=newest_then_largest)


def _selection_that_builds(
    project: Project, history: BinaryHistory, selection: Selection
) -> Selection | None:
    """Return the options under which a build adds to this history, or None if there are none.

    The user's own options are tried with each target. Then, unless the user passed --var, so are the options that
    the history's records say it was built with.
    """
    settings = project.settings
    candidates = [replace(selection, targets=[name]) for name in selection.targets or settings.target_names]
    recorded = history.series_parts
    if recorded and not selection.vars:
        candidates.append(
            Selection(
                targets=[recorded.target],
                binaries=selection.binaries,
                vars=recorded.vars,
                arch=recorded.arch,
                build_type=recorded.build_type,
            )
        )
    for candidate in candidates:
        (name,) = candidate.targets
        target = settings.target(name, candidate)
        if target.build and target.series == history.series:
            if history.binary in target.binaries:
                return candidate
            return replace(candidate, binaries=[history.binary])
    return None
