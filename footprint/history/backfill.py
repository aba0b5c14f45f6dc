"""`footprint backfill`: measure past commits and add them to the log.

This module chooses the commits. A `Measurer` finds each in the log or builds it, and with --adaptive
`interval_search` decides which can be skipped. `verify` checks some afterwards.
`render.views.backfill` shows the result. `new_commits` uses
`measure_range` for the nightly job.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from footprint import progress
from footprint.builder.diagnosis import Failure
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.errors import InputError
from footprint.git.errors import SHALLOW_CLONE_ADVICE
from footprint.history.interval_search import IntervalSearch
from footprint.history.new_row import previous_row
from footprint.history.timeline import Timeline
from footprint.history.verify import LogVerification, verify
from footprint.measure import reuse
from footprint.measure.measurement import Measurement, announce
from footprint.measure.measurer import Measurer, open_measurer
from footprint.measure.project import Project
from footprint.measure.remeasure import remeasure_previous
from footprint.measure.stack_settings import warn_of_stale_settings
from footprint.store.records import LogName


@dataclass(frozen=True)
class CommitChoice:
    """Which first-parent commits to measure: a range, narrowed by `since`, `tags`, `last` and `every` in turn."""

    range: str | None = None  # OLD..NEW, which leaves OLD out as in git; or one revision and all before it
    last: int | None = None  # only this many of the newest
    since: datetime | None = None
    tags: bool = False  # only tagged commits
    every: int = 1  # only every Nth, counted from the newest


def backfill(
    project: Project,
    choice: CommitChoice,
    *,
    selection: Selection,
    options: BuildOptions,
    adaptive: bool = False,
    retry_failed: bool = False,
    verify_count: int | None = None,
    print_progress: bool = True,
) -> "BackfillResult":
    """Measure the chosen commits of every selected target in private checkouts, and log them.

    Commits that are already logged are not built again, so a second run resumes the first. A failed build is
    logged and the run goes on; `retry_failed` builds such commits again. Today's configuration applies to all.

    `adaptive` skips the commits between two that have equal sizes. `print_progress` prints a line of progress for each
    commit that is built. `verify_count` commits of each target are then built from scratch and compared.
    """
    if verify_count is not None and verify_count < 1:
        raise InputError(f"verify is {verify_count}, but must be at least 1")
    targets = project.settings.targets(selection)
    shas = _choose_commits(project, choice)
    policy = reuse.FOR_BACKFILL_WITH_RETRY if retry_failed else reuse.FOR_BACKFILL
    with open_measurer(project, policy, options, write_log=True) as measurer:
        measurer.prepare(targets)
        if shas:
            _remeasure_before(measurer, targets, shas[0], selection=selection)
        result = measure_range(measurer, targets, shas, adaptive=adaptive, print_progress=print_progress)
        for target in targets:
            newest = [each for each in result.measurements if each.target == target][-1:]
            if newest and newest[0].sha == project.repository.find("HEAD"):
                warn_of_stale_settings(project.settings, target, newest[0].entries)
        if verify_count is None:
            return result
        return replace(
            result, verification=verify(measurer, targets, result.measurements, count=verify_count)
        )


@dataclass(frozen=True)
class BackfilledSeries:
    """How many commits of one series got their figures in each way. A failed commit counts in one of them too."""

    series: str
    built: int
    inherited: int  # from a commit with the same sources
    already_logged: int
    failures: dict[str, Failure]  # by SHA, oldest commit first


@dataclass(frozen=True)
class UnmeasuredCommit:
    """A commit that --adaptive left without figures."""

    series: str
    sha: str
    between: tuple[str, str] | None  # the commits of equal size around it; None if those on one side all fail


@dataclass(frozen=True)
class BackfillResult:
    """The commits that were chosen and their measurements, of which --adaptive may have skipped some."""

    commits: Sequence[str]
    measurements: Sequence[Measurement]  # ordered by series, and then oldest commit first
    build_count: int  # without the rebuilds of --verify
    verification: LogVerification | None = None

    def every_commit(self) -> list[Measurement | UnmeasuredCommit]:
        """Return what became of each chosen commit, by series and then oldest first."""
        by_series: dict[str, dict[str, Measurement]] = {}
        for measurement in self.measurements:
            by_series.setdefault(measurement.target.series, {})[measurement.sha] = measurement
        position = {sha: index for index, sha in enumerate(self.commits)}
        commits: list[Measurement | UnmeasuredCommit] = []
        for series, measured in by_series.items():
            sized = [
                sha
                for sha, each in measured.items()
                if any(entry.succeeded for entry in each.entries.values())
            ]
            around = {
                sha: (old, new)
                for old, new in pairwise(sized)
                for sha in self.commits[position[old] : position[new]]
            }
            commits += [
                measured.get(sha) or UnmeasuredCommit(series, sha, around.get(sha)) for sha in self.commits
            ]
        return commits

    @property
    def nothing_builds(self) -> bool:
        """Whether commits were tried and every binary failed at every one."""
        entries = [entry for measurement in self.measurements for entry in measurement.entries.values()]
        return bool(entries) and not any(entry.succeeded for entry in entries)

    @property
    def skipped_logged_failures(self) -> bool:
        """Whether a commit was not built because the log already has it as failed."""
        return any(
            measurement.failure and measurement.source == "logged" for measurement in self.measurements
        )

    def by_series(self) -> list[BackfilledSeries]:
        """Return the counts and failures of each series that has a measurement."""
        sources: dict[str, Counter[str]] = {}
        failures: dict[str, dict[str, Failure]] = {}
        for measurement in self.measurements:
            series = measurement.target.series
            sources.setdefault(series, Counter())[measurement.source] += 1
            if measurement.failure:
                failures.setdefault(series, {})[measurement.sha] = measurement.failure
        return [
            BackfilledSeries(
                series=series,
                built=counts["built"],
                inherited=counts["inherited"],
                already_logged=counts["logged"],
                failures=failures.get(series, {}),
            )
            for series, counts in sources.items()
        ]


def measure_range(
    measurer: Measurer,
    targets: Sequence[Target],
    shas: Sequence[str],
    *,
    adaptive: bool = False,
    print_progress: bool = True,
) -> BackfillResult:
    """Measure these commits, given oldest first, with a measurer that is already open. See `backfill`."""
    measurer.prepare(targets, many_commits=True)
    measurements: list[Measurement] = []
    to_measure = []
    if not adaptive:
        # Logged commits take no time, and would spoil the progress bar's estimate of the time left.
        for target in targets:
            for sha in shas:
                if logged := measurer.reuse.logged(target, sha):
                    measurements.append(logged)
                else:
                    to_measure.append((target, sha))

    total = None if adaptive else len(to_measure)  # a search cannot tell how many commits it will need
    with progress.task("measuring commits", total) as task:

        def on_measured(measurement: Measurement) -> None:
            measurements.append(measurement)
            if print_progress:
                announce(measurement)
            task.advance()

        if adaptive:
            _measure_where_sizes_change(measurer, targets, shas, on_measured=on_measured)
        else:
            for measurement in measurer.measure_commits(to_measure):
                on_measured(measurement)

    position = {sha: index for index, sha in enumerate(shas)}
    measurements.sort(key=lambda measurement: (measurement.target.series, position[measurement.sha]))
    return BackfillResult(shas, measurements, measurer.build_count)


def _remeasure_before(
    measurer: Measurer, targets: Sequence[Target], first: str, *, selection: Selection
) -> None:
    """Measure the row before a range again if its SDK has changed, so that the range's growth stays its own."""
    project = measurer.project
    parents = project.repository.first_parents(first, limit=2)[:-1]
    if not parents:
        return
    earlier = {}
    for target in targets:
        if measurer.reuse.logged(target, first):
            continue
        for binary in target.binaries:
            found = previous_row(project, LogName(target.series, binary), sha=parents[0])
            record = found.row.record if found else None
            if found and record and record.environment.id == measurer.reuse.environment(target).id:
                earlier[found.log] = [found.row]
    remeasure_previous(measurer, earlier, next_commit=first, selection=selection, unattended=False)


def _measure_where_sizes_change(
    measurer: Measurer,
    targets: Sequence[Target],
    shas: Sequence[str],
    *,
    on_measured: Callable[[Measurement], None],
) -> None:
    """Run the search of `bisect` with a threshold of zero, so that it finds a change of a single byte."""
    if not shas:
        return
    for target in targets:
        IntervalSearch(measurer, target, shas, threshold=0, choose_metrics=_all_but_ticks).run(on_measured)


def _all_but_ticks(available: Collection[str]) -> set[str]:
    """Ticks differ in every run, so watching them would have every commit built."""
    return set(available) - {"ticks"}


def _choose_commits(project: Project, choice: CommitChoice) -> list[str]:
    """Return the SHAs of the chosen commits, oldest first."""
    if choice == CommitChoice():
        raise InputError("say which commits: a range such as v1.0..HEAD, --last N, --since DATE or --tags")
    repository = project.repository
    shas = _commits_in_range(project, choice)
    if choice.since:
        commits = repository.commits(shas)
        shas = [sha for sha in shas if commits[sha].date >= choice.since]
    if choice.tags:
        tagged = repository.tags()
        shas = [sha for sha in shas if sha in tagged]
    if choice.last:
        shas = shas[-choice.last :]
    # Count from the newest commit, so that it is always measured.
    newest_first = list(reversed(shas))
    return list(reversed(newest_first[:: choice.every]))


def _commits_in_range(project: Project, choice: CommitChoice) -> list[str]:
    """Return the line's commits in the range, oldest first. As in git, an end that is left out is HEAD."""
    old, dots, new = (choice.range or "HEAD").rpartition("..")
    if old.endswith("."):
        raise InputError(f"{choice.range}: write a range with two dots, as OLD..NEW")
    repository = project.repository
    after = repository.resolve(old or "HEAD") if dots else None
    timeline = Timeline(repository, new or "HEAD", store=project.store)
    if after:
        return timeline.commits_after(after)

    shas = list(timeline.line)
    wants_older_commits = not choice.last or len(shas) < choice.last
    if repository.is_shallow and wants_older_commits:
        progress.logger.warning("older commits are missing, because %s", SHALLOW_CLONE_ADVICE)
    return shas
