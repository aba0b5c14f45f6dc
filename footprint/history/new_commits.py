"""One night's work: measure the commits since the last run, and find what is new in their sizes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from footprint.builder.diagnosis import Failure
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.config.settings import Settings
from footprint.config.target import Target
from footprint.errors import BuildError, InputError
from footprint.git.repository import Commit
from footprint.history.backfill import measure_range
from footprint.history.timeline import BinaryHistory, CodeTimeline
from footprint.history.trend import Thresholds, Trend, find_steps_and_creep, find_trends
from footprint.measure import reuse
from footprint.measure.measurement import Measurement
from footprint.measure.measurer import open_measurer
from footprint.measure.project import Project, settings_at
from footprint.measure.remeasure import remeasure_previous
from footprint.store.records import LogEntry

# A first run joins up with a log that ends within this many commits. A longer gap is for `backfill`.
FIRST_RUN_COMMITS = 50


@dataclass(frozen=True)
class Breakage:
    series: str
    binary: str
    commit: Commit
    failure: Failure
    fixed_by: str | None


class NewCommits:
    """`judged` is the newest commit of the last run, where there was one."""

    def __init__(self, project: Project, tip: str, judged: str | None) -> None:
        self._project, repository = project, project.repository
        whole = CodeTimeline(project, tip)
        self.newest = whole.line[whole.newest_code]
        self._timeline = CodeTimeline(project, self.newest)
        store = project.store
        self._attempts = {
            (series, binary): self._in_order(store.log(series, binary).entries())
            for series in store.series()
            for binary in store.binaries(series)
        }
        if judged and repository.known([judged]) and repository.merge_base(judged, self.newest):
            # After a force-push, this is the last commit that the old line and the new one share.
            self._first_new = len(self._timeline.line) - len(repository.first_parents(self.newest, judged))
        else:
            self._first_new = self._after_the_log()

    def measure_and_judge(
        self, thresholds: Thresholds, jobs: int | None
    ) -> tuple[list[Trend], list[Breakage]]:
        # With no new commit, the newest is looked up all the same: the toolchain may have changed.
        shas = self._timeline.code_commits(self._first_new) or [self.newest]
        measured: list[Measurement] = []
        for settings, group in groupby(shas, self._settings_of):
            commits, targets = list(group), settings.targets(Selection())
            project = replace(self._project, settings=settings)
            with open_measurer(project, reuse.FOR_BACKFILL, BuildOptions(jobs), write_log=True) as measurer:
                for target in targets:
                    earlier = self._entries_before(target, commits[0])
                    remeasure_previous(measurer, target, earlier, next_commit=commits[0], if_unknown=True)
                measured += measure_range(measurer, targets, commits).measurements
        for each in measured:
            if each.sha == self.newest and each.failure and each.failure.retry:
                raise BuildError(
                    f"{each.target.series} at {each.sha[:8]}: {each.failure.stage} failed: {each.failure.message}\n"
                    "This machine may be at fault, so nothing is logged; the next run takes the same commits."
                )
        return self._trends(thresholds), list(self._breakages(measured))

    def _in_order(self, entries: Sequence[LogEntry]) -> list[LogEntry]:
        position = self._timeline.position
        on_line = (entry for entry in entries if entry.sha in position)
        return sorted(on_line, key=lambda entry: (position[entry.sha], entry.measured_at))

    def _after_the_log(self) -> int:
        line, position = self._timeline.line, self._timeline.position
        logged = max((position[each[-1].sha] + 1 for each in self._attempts.values() if each), default=0)
        return logged if logged and len(line) - logged <= FIRST_RUN_COMMITS else len(line) - 1

    def _settings_of(self, sha: str) -> Settings:
        """Each commit's own, or a binary that today's names would be missing from the commits before it."""
        try:
            settings = settings_at(self._project.settings, self._project.repository, sha)
            settings.targets(Selection())
        except InputError:
            return self._project.settings
        return settings

    def _entries_before(self, target: Target, first: str) -> dict[str, list[LogEntry]]:
        position = self._timeline.position
        limit = max(position[first], self._first_new)
        earlier = {}
        for binary in target.binaries:
            entries = self._in_order(self._project.store.log(target.series, binary).entries())
            earlier[binary] = [entry for entry in entries if position[entry.sha] < limit]
        return earlier

    def _trends(self, thresholds: Thresholds) -> list[Trend]:
        store = self._project.store
        trends = []
        for trend in find_trends(self._timeline.histories(store), self._timeline, store, thresholds):
            judged = find_steps_and_creep(trend.history, thresholds, self._first_unjudged_row(trend.history))
            pairs = zip(trend.steps, judged.steps, strict=True)
            steps = [replace(step, flagged=verdict.flagged) for step, verdict in pairs]
            trends.append(replace(trend, steps=steps, creep=judged.creep))
        return trends

    def _first_unjudged_row(self, history: BinaryHistory) -> int:
        """As for `trend --after`, but a row that this run measured again is judged too."""
        rows, position = history.rows, self._timeline.position
        old = {
            (each.sha, each.measured_at) for each in self._attempts.get((history.series, history.binary), [])
        }
        index = next(
            (n for n, row in enumerate(rows) if position.get(row.sha, -1) >= self._first_new), len(rows)
        )
        while index and (row := rows[index - 1]).sha in position and (row.sha, row.measured_at) not in old:
            index -= 1
        return index

    def _breakages(self, measured: Sequence[Measurement]) -> Iterator[Breakage]:
        """The first of each run of failing commits."""
        results: dict[tuple[str, str], list[LogEntry]] = {}
        for each in measured:
            for binary, entry in each.entries.items():
                results.setdefault((each.target.series, binary), []).append(entry)
        position = self._timeline.position
        for name, entries in results.items():
            earlier = [each for each in self._attempts.get(name, []) if position[each.sha] < self._first_new]
            was_broken = bool(earlier and earlier[-1].failure)
            for index, entry in enumerate(entries):
                if entry.failure and not was_broken:
                    commit = self._project.repository.commits([entry.sha])[entry.sha]
                    fixed_by = next((later.sha for later in entries[index:] if not later.failure), None)
                    yield Breakage(*name, commit, entry.failure, fixed_by)
                was_broken = entry.failure is not None
