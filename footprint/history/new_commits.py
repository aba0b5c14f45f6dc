"""The measuring half of `nightly`: measure the commits since its last run, and find what grew or broke in them.

`nightly` passes in a project whose store is a scratch copy of the remote's log. The commits are measured as by
`backfill` and their rows are judged as by `trend`. Fetching, raising the alarm and pushing are left to `nightly`.
"""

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
from footprint.history.trend import Thresholds, Trend, add_commits_and_symbols, find_steps_and_creep
from footprint.measure import reuse
from footprint.measure.measurement import Measurement
from footprint.measure.measurer import open_measurer
from footprint.measure.project import Project, settings_at
from footprint.measure.remeasure import remeasure_previous
from footprint.store.records import LogEntry

# A first run continues a log that ends within this many commits of the newest. A longer gap is for `backfill`.
FIRST_RUN_COMMITS = 50


@dataclass(frozen=True)
class Breakage:
    """The commit at which a binary began to fail."""

    series: str
    binary: str
    commit: Commit
    failure: Failure
    fixed_by: str | None  # the first later commit without a failure, or None if it is still broken


class NewCommits:
    """The first-parent commits up to `tip` that no earlier run has judged.

    `judged` is the newest commit of the last run, or None if there was no run. The attribute `newest` is that of
    this run: `tip`, unless the branch ends with commits that only update the log.
    """

    def __init__(self, project: Project, tip: str, judged: str | None) -> None:
        self._project = project
        up_to_tip = CodeTimeline(project, tip)
        self.newest = up_to_tip.line[up_to_tip.newest_code_position]
        self._timeline = CodeTimeline(project, self.newest)
        # What the log holds before this run adds to it, by series and binary.
        self._old_entries = {
            (series, binary): self._logged_entries(series, binary)
            for series in project.store.series()
            for binary in project.store.binaries(series)
        }
        self._first_new_position = self._find_first_new_position(judged)

    def measure_and_judge(
        self, thresholds: Thresholds, jobs: int | None
    ) -> tuple[list[Trend], list[Breakage]]:
        """Measure and log the new commits. Return every binary's trend, and the builds that broke.

        Only rows that are new since the last run can be flagged. Raises `BuildError` if the newest commit fails in
        a way that may be this machine's fault, such as a missing compiler.
        """
        measurements = self._measure(jobs)
        self._raise_if_machine_failed(measurements)
        return self._judge(thresholds), list(self._find_breakages(measurements))

    # Which commits are new

    def _logged_entries(self, series: str, binary: str) -> list[LogEntry]:
        """Return a binary's rows and failed builds as the log has them now, oldest commit first."""
        return self._timeline.entries_on_line(self._project.store.log(series, binary).entries())

    def _find_first_new_position(self, judged: str | None) -> int:
        """Return the position in the timeline of the oldest new commit. It is past the end if none is new."""
        repository, line = self._project.repository, self._timeline.line
        if judged and repository.known([judged]) and repository.merge_base(judged, self.newest):
            # After a force-push, the new commits start after the last one that the old and new history share.
            return len(line) - len(repository.first_parents(self.newest, after=judged))

        # With no last run to go by, continue the log if it is recent, and otherwise take only the newest commit.
        logged = [
            self._timeline.position[entries[-1].sha] for entries in self._old_entries.values() if entries
        ]
        if logged:
            after_log = max(logged) + 1
            if len(line) - after_log <= FIRST_RUN_COMMITS:
                return after_log
        return len(line) - 1

    # Measuring them

    def _measure(self, jobs: int | None) -> list[Measurement]:
        # With no new commit, the newest is looked up all the same: the toolchain may have changed.
        shas = self._timeline.code_commits(self._first_new_position) or [self.newest]
        measurements: list[Measurement] = []
        for settings, same_settings in groupby(shas, self._settings_for):
            commits = list(same_settings)
            targets = settings.targets(Selection())
            project = replace(self._project, settings=settings)
            with open_measurer(project, reuse.FOR_BACKFILL, BuildOptions(jobs), write_log=True) as measurer:
                for target in targets:
                    earlier = self._entries_before(target, commits[0])
                    remeasure_previous(measurer, target, earlier, next_commit=commits[0], if_unknown=True)
                measurements += measure_range(measurer, targets, commits).measurements
        return measurements

    def _settings_for(self, sha: str) -> Settings:
        """Return a commit's own configuration, or today's if the commit's is unusable.

        Under today's configuration, a binary that was added since would count as missing from the older commits.
        """
        try:
            settings = settings_at(self._project.settings, self._project.repository, sha)
            settings.targets(Selection())  # raises an error for a target that cannot be built
        except InputError:
            return self._project.settings
        return settings

    def _entries_before(self, target: Target, sha: str) -> dict[str, list[LogEntry]]:
        """Return each binary's entries before a commit. If that commit is not new, its own are included."""
        position = self._timeline.position
        limit = max(position[sha], self._first_new_position)
        earlier = {}
        for binary in target.binaries:
            entries = self._logged_entries(target.series, binary)
            earlier[binary] = [entry for entry in entries if position[entry.sha] < limit]
        return earlier

    def _raise_if_machine_failed(self, measurements: Sequence[Measurement]) -> None:
        for measurement in measurements:
            failure = measurement.failure
            if measurement.sha == self.newest and failure and failure.retry:
                raise BuildError(
                    f"{measurement.target.series} at {measurement.sha[:8]}: "
                    f"{failure.stage} failed: {failure.message}\n"
                    "This machine may be at fault, so nothing is logged; the next run takes the same commits."
                )

    # Judging them

    def _judge(self, thresholds: Thresholds) -> list[Trend]:
        store = self._project.store
        trends = [
            find_steps_and_creep(history, thresholds, judged_from=self._first_unjudged_row(history))
            for history in self._timeline.histories(store)
        ]
        return add_commits_and_symbols(trends, self._timeline, store)

    def _first_unjudged_row(self, history: BinaryHistory) -> int:
        """Return the index of the first row that no earlier run has judged.

        That is the first row of a new commit, as for `trend --after`. But the rows just before it are included if
        this run added them, by measuring an old commit again after a change of toolchain.
        """
        rows, position = history.rows, self._timeline.position
        first = len(rows)
        for index, row in enumerate(rows):
            if row.sha in position and position[row.sha] >= self._first_new_position:
                first = index
                break

        old_entries = self._old_entries.get((history.series, history.binary), [])
        old_measurements = {(entry.sha, entry.measured_at) for entry in old_entries}

        def is_from_this_run(row: LogEntry) -> bool:
            return row.sha in position and (row.sha, row.measured_at) not in old_measurements

        while first > 0 and is_from_this_run(rows[first - 1]):
            first -= 1
        return first

    def _find_breakages(self, measurements: Sequence[Measurement]) -> Iterator[Breakage]:
        """Yield the first of each sequence of failing commits, so that a broken build is reported only once."""
        new_entries: dict[tuple[str, str], list[LogEntry]] = {}
        for measurement in measurements:
            for binary, entry in measurement.entries.items():
                new_entries.setdefault((measurement.target.series, binary), []).append(entry)

        for (series, binary), entries in new_entries.items():
            was_broken = self._was_broken_before(series, binary)
            for index, entry in enumerate(entries):
                if entry.failure and not was_broken:
                    yield Breakage(
                        series=series,
                        binary=binary,
                        commit=self._project.repository.commits([entry.sha])[entry.sha],
                        failure=entry.failure,
                        fixed_by=_first_without_failure(entries[index:]),
                    )
                was_broken = entry.failure is not None

    def _was_broken_before(self, series: str, binary: str) -> bool:
        """Return whether a binary's last entry before the new commits, as this run found it, has a failure."""
        for entry in reversed(self._old_entries.get((series, binary), [])):
            if self._timeline.position[entry.sha] < self._first_new_position:
                return entry.failure is not None
        return False


def _first_without_failure(entries: Sequence[LogEntry]) -> str | None:
    for entry in entries:
        if not entry.failure:
            return entry.sha
    return None
