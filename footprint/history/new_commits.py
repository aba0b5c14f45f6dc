"""The measuring half of `nightly`: measure the commits since its last run, and find what grew or broke in them.

`nightly` passes in a project whose store is a scratch copy of the remote's log. The commits are measured as by
`backfill` and their rows are judged as by `trend`. Fetching, raising the alarm and pushing are left to `nightly`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from footprint.builder.diagnosis import Failure
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.config.settings import Settings
from footprint.errors import BuildError, InputError
from footprint.git.repository import Commit
from footprint.history.backfill import measure_range
from footprint.history.code_timeline import CodeTimeline
from footprint.history.steps import Thresholds, Trend, find_steps_and_creep
from footprint.history.timeline import BinaryHistory
from footprint.history.trend import add_commits_and_symbols, watched_stacks
from footprint.judgement.predecessors import binaries_of
from footprint.measure import reuse
from footprint.measure.measurement import Measurement
from footprint.measure.measurer import Measurer, open_measurer
from footprint.measure.project import Project, settings_at
from footprint.measure.remeasure import remeasure_previous
from footprint.store.judged import Judged, row_key
from footprint.store.records import LogEntry, LogName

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


@dataclass(frozen=True)
class NightlyFindings:
    """What one run found, and the state from which the next one carries on."""

    trends: Sequence[Trend]  # of every log
    breakages: Sequence[Breakage]
    judged: Judged


class NewCommits:
    """The commits of a branch's line, up to `tip`, that no earlier run has judged.

    The attribute `newest` is the last of them: `tip`, unless the branch ends with commits that only update the log.
    """

    def __init__(self, project: Project, tip: str, *, branch: str, judged: Judged) -> None:
        self._project = project
        self._judged = judged
        # Rows that developers logged must not decide which commits the job measures.
        self._timeline = CodeTimeline(project, tip, branch=branch, heed_rows=False)
        self._newest_position = self._timeline.newest_code_position
        self.newest = self._timeline.line[self._newest_position]
        # What the log holds before this run adds to it.
        self._old_entries = {
            LogName(series, binary): self._timeline.entries_on_line(
                project.store.log(series, binary).entries()
            )
            for series in project.store.series()
            for binary in project.store.binaries(series)
        }
        self._first_new_position = self._find_first_new_position()

    def measure_and_judge(self, thresholds: Thresholds, jobs: int | None) -> NightlyFindings:
        """Measure and log the new commits, and judge them.

        Only rows that are new since the last run can be flagged. Raises `BuildError` if the newest commit fails in
        a way that may be this machine's fault, such as a missing compiler.
        """
        with open_measurer(self._project, reuse.FOR_BACKFILL, BuildOptions(jobs), write_log=True) as measurer:
            own_entries = self._measure_starting_point(measurer)
            measurements = self._measure_new_commits(measurer)
        self._raise_if_machine_failed(measurements)
        new_entries = _entries_by_log(measurements)
        for name, entries in new_entries.items():
            own_entries.setdefault(name, []).extend(entries)

        trends = self._judge(own_entries, thresholds)
        return NightlyFindings(trends, list(self._find_breakages(new_entries)), self._state_after(trends))

    # Which commits are new

    def _find_first_new_position(self) -> int:
        """Return the position of the oldest new commit. It is past `newest` if none is new.

        After a force-push, the new commits start after the last one that the old and new history share.
        """
        timeline, repository = self._timeline, self._project.repository
        for sha in reversed(self._judged.commits):
            if sha in timeline.position:
                return timeline.position[sha] + 1
        for sha in repository.known(self._judged.commits[-1:]):
            if repository.merge_base(sha, self.newest):
                return len(timeline.line) - len(timeline.commits_after(sha))

        # With no last run to go by, continue the log if it is recent, and otherwise take only the newest commit.
        logged = [timeline.position[entries[-1].sha] for entries in self._old_entries.values() if entries]
        if logged and self._newest_position - max(logged) <= FIRST_RUN_COMMITS:
            return max(logged) + 1
        return self._newest_position

    def _is_new(self, sha: str) -> bool:
        return self._timeline.position.get(sha, -1) >= self._first_new_position

    def _state_after(self, trends: Sequence[Trend]) -> Judged:
        """Return what is judged once this run is pushed.

        The list of commits reaches back before the first run, so that a force-push to there is understood too.
        """
        position = self._timeline.position
        listed = [position[sha] for sha in self._judged.commits if sha in position]
        first = min(listed) if len(listed) > 1 else max(self._first_new_position - FIRST_RUN_COMMITS, 0)
        rows = {
            str(trend.history.name): row_key(trend.history.rows[-1]) for trend in trends if trend.history.rows
        }
        return Judged(
            self._timeline.line[min(first, self._newest_position) : self._newest_position + 1], rows
        )

    # Measuring them

    def _measure_starting_point(self, measurer: Measurer) -> dict[LogName, list[LogEntry]]:
        """Make sure that the new commits have a row to be compared with, from today's toolchain.

        Returns those rows, by log. Nothing is built unless the toolchain changed and nobody has measured the commit
        since, or a force-push took away every commit that was measured.
        """
        earlier = {
            name: [entry for entry in entries if not self._is_new(entry.sha)]
            for name, entries in self._old_entries.items()
        }
        judged_commits = self._timeline.code_commits(0, self._first_new_position)
        if not judged_commits:
            return {}
        start = judged_commits[-1]
        at_start = measurer.with_settings(self._settings_for(start))
        targets = at_start.project.settings.targets(Selection())
        # After a rename that did not build, the row to compare with is still in the log of the old name.
        names = {binary.name for binary in binaries_of(targets)}
        without_rows = [name for name in names if not any(entry.succeeded for entry in earlier.get(name, ()))]
        names.update(self._timeline.rows_leading_to(name, start).name for name in without_rows)
        entries = remeasure_previous(
            at_start,
            {name: earlier.get(name, []) for name in sorted(names)},
            next_commit=self.newest,
            selection=Selection(),
            unattended=True,
        )
        for name in names - entries.keys():
            entries[name] = [entry for entry in earlier.get(name, ()) if entry.succeeded][-1:]
        if self._judged.commits and not any(earlier.values()):
            entries |= _entries_by_log(measure_range(at_start, targets, [start]).measurements)
        return entries

    def _measure_new_commits(self, measurer: Measurer) -> list[Measurement]:
        # With no new commit, the newest is looked up all the same: it may have failed because of the machine.
        shas = self._timeline.code_commits(self._first_new_position) or [self.newest]
        measurements: list[Measurement] = []
        for settings, same_settings in groupby(shas, self._settings_for):
            targets = settings.targets(Selection())
            measurements += measure_range(
                measurer.with_settings(settings), targets, list(same_settings)
            ).measurements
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

    def _judge(
        self, own_entries: Mapping[LogName, Sequence[LogEntry]], thresholds: Thresholds
    ) -> list[Trend]:
        """Judge what each log has gained since its last judged row.

        In a log that the job builds, only the job's own rows count. Developers' rows of the same commits may be
        from other toolchains, and would turn a commit's growth into a step of the environment.
        """
        store = self._project.store
        trends = []
        for series in store.series():
            for binary in store.binaries(series):
                name, entries = LogName(series, binary), store.log(series, binary).entries()
                history = self._timeline.history(series, binary, entries)
                judged_count = self._count_judged_rows(history)
                if name in own_entries:
                    foreign = {row_key(row) for row in history.rows[judged_count:]}
                    foreign -= {row_key(entry) for entry in own_entries[name]}
                    if foreign:
                        entries = [entry for entry in entries if row_key(entry) not in foreign]
                        history = self._timeline.history(series, binary, entries)
                watched = watched_stacks(self._project.settings, history)
                trends.append(find_steps_and_creep(history, thresholds, judged_count, watched_stacks=watched))
        return add_commits_and_symbols(trends, self._timeline, store)

    def _count_judged_rows(self, history: BinaryHistory) -> int:
        """Return how many of a history's rows, from the first, earlier runs have dealt with.

        They end with the row that the last run noted. So a row that something else logs late, for a commit that is
        judged already, is still judged. Without that row, they are those that older commits had before this run.
        """
        keys = [row_key(row) for row in history.rows]
        noted = self._judged.rows.get(str(history.name))
        for index, row in enumerate(history.rows):
            if keys[index] == noted and row.sha in self._timeline.position and not self._is_new(row.sha):
                return len(keys) - keys[::-1].index(keys[index])

        old_keys = {row_key(entry) for entry in self._old_entries.get(history.name, ())}
        older = [index for index, row in enumerate(history.rows) if not self._is_new(row.sha)]
        # If this run added all of the older commits' rows, they are only a starting point.
        judged = [index for index in older if keys[index] in old_keys] or older
        return judged[-1] + 1 if judged else 0

    def _find_breakages(self, new_entries: Mapping[LogName, Sequence[LogEntry]]) -> Iterator[Breakage]:
        """Yield the first of each sequence of failing commits, so that a broken build is reported only once."""
        for (series, binary), entries in new_entries.items():
            was_broken = self._was_broken_before(LogName(series, binary))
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

    def _was_broken_before(self, name: LogName) -> bool:
        """Return whether a binary's last entry before the new commits, as this run found it, has a failure."""
        for entry in reversed(self._old_entries.get(name, [])):
            if not self._is_new(entry.sha):
                return entry.failure is not None
        return False


def _entries_by_log(measurements: Sequence[Measurement]) -> dict[LogName, list[LogEntry]]:
    entries: dict[LogName, list[LogEntry]] = {}
    for measurement in measurements:
        for binary, entry in measurement.entries.items():
            entries.setdefault(LogName(measurement.target.series, binary), []).append(entry)
    return entries


def _first_without_failure(entries: Sequence[LogEntry]) -> str | None:
    for entry in entries:
        if not entry.failure:
            return entry.sha
    return None
