"""Finding the commits that changed a size, by splitting every interval whose ends differ."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from footprint.binary.diff import Diff, diff_snapshots
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.errors import BuildError, InputError, did_you_mean
from footprint.git.repository import Commit
from footprint.history.timeline import BinaryHistory, Timeline
from footprint.history.trend import Step, Thresholds, find_steps_and_creep
from footprint.measure import reuse
from footprint.measure.measurement import Measurement, announce
from footprint.measure.measurer import Measurer, open_measurer
from footprint.measure.project import Project
from footprint.progress import logger
from footprint.store import metrics
from footprint.store.records import LogEntry

# A binary that has failed this many builds, and passed none, is given up.
_TRIES_WITHOUT_SUCCESS = 8


@dataclass(frozen=True)
class SizeChange:
    """A change between two measured commits."""

    series: str
    binary: str
    old: LogEntry
    new: LogEntry
    deltas: dict[str, int]
    commits: Sequence[Commit]  # those after `old`, up to `new`
    diff: Diff | None


@dataclass(frozen=True)
class BisectResult:
    old: str
    new: str
    build_count: int
    culprits: Sequence[SizeChange]  # one of several commits is a range: those before its last do not build
    spread: Sequence[SizeChange]  # beyond the threshold in all, but not in any one commit
    notes: Sequence[str]


class Search:
    def __init__(
        self,
        measurer: Measurer,
        target: Target,
        line: Sequence[str],
        threshold: int,
        wanted: Sequence[str] | None,
    ) -> None:
        """`wanted` holds metrics as the user wrote them: none for the default ones, None for all."""
        self._measurer, self._target, self._line = measurer, target, line
        self._threshold, self._wanted = threshold, wanted
        self._position = {sha: index for index, sha in enumerate(line)}
        self.measured: dict[int, Measurement] = {}

    def run(self, on_measured: Callable[[Measurement], None]) -> None:
        for index, sha in enumerate(self._line):
            if found := self._measurer.reuse.logged(self._target, sha):
                self.measured[index] = found
                on_measured(found)
        probes = {0, len(self._line) - 1} - self.measured.keys() or self._probes()
        while probes:
            for measurement in self._measurer.measure_commits(
                [(self._target, self._line[index]) for index in sorted(probes)]
            ):
                self.measured[self._position[measurement.sha]] = measurement
                on_measured(measurement)
            probes = self._probes()

    def good(self, binary: str) -> list[int]:
        return sorted(index for index, each in self.measured.items() if each.entries[binary].succeeded)

    def entry(self, binary: str, index: int) -> LogEntry:
        return self.measured[index].entries[binary]

    def differences(self, binary: str, low: int, high: int) -> dict[str, int]:
        old, new = self.entry(binary, low), self.entry(binary, high)
        available = {**old.metrics, **new.metrics}
        if self._wanted is None:
            watched = set(available) - {"ticks"}  # time differs in every run
        elif self._wanted:
            watched = {name for written in self._wanted if (name := metrics.resolve(written, available))}
        else:
            watched = {"text", "total", *(name for name in available if name.startswith(metrics.REGION))}
        return {
            metric: delta
            for metric, delta in metrics.changes(old, new).items()
            if metric in watched and abs(delta) > max(self._threshold, metrics.noise(metric, old, new))
        }

    def _probes(self) -> set[int]:
        return {
            probe
            for binary in self._target.binaries
            for low, high in self._open_intervals(binary)
            if (probe := self._middle(low, high)) is not None
        }

    def _open_intervals(self, binary: str) -> Iterator[tuple[int, int]]:
        good = self.good(binary)
        if not good:
            others_build = any(self.good(other) for other in self._target.binaries)
            if not others_build and len(self.measured) < _TRIES_WITHOUT_SUCCESS:
                yield 0, len(self._line) - 1
            return
        # Where an end does not build, look for the nearest commit that does.
        yield max((index for index in self.measured if index < good[0]), default=0), good[0]
        yield good[-1], min((index for index in self.measured if index > good[-1]), default=good[-1])
        for low, high in pairwise(good):
            if high - low > 1 and self.differences(binary, low, high):
                yield low, high

    def _middle(self, low: int, high: int) -> int | None:
        """The middle of the longest untried stretch, which steps around commits that do not build."""
        tried = [index for index in range(low, high + 1) if index in self.measured]
        start, end = max(pairwise(tried), key=lambda pair: pair[1] - pair[0], default=(low, low))
        return (start + end) // 2 if end - start > 1 else None


def bisect(
    project: Project,
    old: str | None,
    new: str,
    *,
    selection: Selection,
    threshold: int,
    options: BuildOptions,
    metric_names: Sequence[str] = (),
) -> BisectResult:
    if old is None:
        step, selection = newest_step(project, selection, threshold)
        old, new, metric_names = step.previous.sha, step.row.sha, metric_names or list(step.deltas)
        logger.info("taking the newest step up: %s..%s", old[:8], new[:8])
    targets = project.settings.targets(selection)
    old, new = project.repository.resolve(old), project.repository.resolve(new)
    with open_measurer(project, reuse.FOR_BISECT, options, write_log=True) as measurer:
        return _bisect_range(measurer, targets, old, new, threshold, metric_names)


def _bisect_range(
    measurer: Measurer,
    targets: Sequence[Target],
    old: str,
    new: str,
    threshold: int,
    wanted: Sequence[str],
) -> BisectResult:
    repository = measurer.project.repository
    later = repository.first_parents(new, after=old)
    if not later:
        raise InputError(f"{new[:8]} has no commit that {old[:8]} lacks; give the older commit first")
    notes = []
    start = repository.find(f"{later[0]}^") or old
    if start != old:
        notes.append(
            f"{old[:8]} is off the first-parent line of {new[:8]}, so the search starts at {start[:8]}."
        )
    line = [start, *later]
    commits = repository.commits(later)
    measurer.prepare(targets, many_commits=True)
    culprits: list[SizeChange] = []
    spread: list[SizeChange] = []
    available: set[str] = set()
    for target in targets:
        search = Search(measurer, target, line, threshold, wanted)
        search.run(announce)
        available |= {
            name
            for each in search.measured.values()
            for entry in each.entries.values()
            for name in entry.metrics
        }
        for binary in target.binaries:
            good = search.good(binary)
            if not good or (good[0], good[-1]) != (0, len(line) - 1):
                reach = (
                    f"only from {line[good[0]][:8]} to {line[good[-1]][:8]}"
                    if good
                    else "at no commit that was tried"
                )
                notes.append(f"{target.series}/{binary} builds {reach}.")
            for low, high, deltas, is_single in _stretches(search, binary):
                before, after = (measurer.snapshot(search.measured[index], binary) for index in (low, high))
                between = [commits[sha] for sha in line[low + 1 : high + 1]]
                entries = search.entry(binary, low), search.entry(binary, high)
                finding = SizeChange(target.series, binary, *entries, deltas, between, None)
                finding = (
                    replace(finding, diff=diff_snapshots(before, after)) if before and after else finding
                )
                (culprits if is_single else spread).append(finding)
    if not available:
        failure = search.measured[len(line) - 1].failure
        raise BuildError(f"none of the commits that were tried builds: {failure.message if failure else ''}")
    for written in wanted:
        if metrics.resolve(written, available) is None:
            raise InputError(
                f"no binary has the metric {written!r}{did_you_mean(written, sorted(available))}"
            )
    return BisectResult(start, new, measurer.build_count, culprits, spread, notes)


def _stretches(search: Search, binary: str) -> Iterator[tuple[int, int, dict[str, int], bool]]:
    """Each culprit, and each stretch between culprits that changed by more than the threshold."""
    good = search.good(binary)
    steps = [
        (low, high, deltas)
        for low, high in pairwise(good)
        if (deltas := search.differences(binary, low, high))
    ]
    start = good[0] if good else 0
    for low, high, deltas in [*steps, (good[-1], good[-1], {})] if good else []:
        if creep := search.differences(binary, start, low):
            yield start, low, creep, False
        if deltas:
            yield low, high, deltas, True
        start = high


def newest_step(project: Project, selection: Selection, threshold: int) -> tuple[Step, Selection]:
    """The newest step up that code caused, and the selection that builds its series."""
    timeline = Timeline(project.repository)
    steps = [
        (step, chosen)
        for history in timeline.histories(project.store, selection.targets, selection.binaries)
        if (chosen := _selection_of(project, history, selection))
        for step in find_steps_and_creep(history, Thresholds(step=threshold)).steps
        if step.cause == "code"
        and max(step.deltas.values()) > 0
        and timeline.commits_between(step.previous.sha, step.row.sha)
    ]
    if not steps:
        raise InputError("the log has no step up between commits that can be built; give OLD and NEW")
    return max(steps, key=lambda each: (timeline.position[each[0].row.sha], max(each[0].deltas.values())))


def _selection_of(project: Project, history: BinaryHistory, selection: Selection) -> Selection | None:
    settings, parts = project.settings, history.parts
    candidates = [replace(selection, targets=[name]) for name in selection.targets or settings.target_names]
    if parts and not selection.vars:
        candidates.append(
            Selection([parts.target], selection.binaries, parts.vars, parts.arch, parts.build_type)
        )
    for candidate in candidates:
        target = settings.target(candidate.targets[0], candidate)
        if target.build and target.series == history.series:
            return (
                candidate
                if history.binary in target.binaries
                else replace(candidate, binaries=[history.binary])
            )
    return None
