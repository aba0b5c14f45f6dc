"""Measuring past commits."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from footprint import progress
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.errors import InputError
from footprint.git.errors import SHALLOW_CLONE_ADVICE
from footprint.git.repository import Repository
from footprint.history.bisect import Search
from footprint.measure import reuse
from footprint.measure.measurement import Measurement, announce
from footprint.measure.measurer import Measurer, open_measurer
from footprint.measure.project import Project


@dataclass(frozen=True)
class CommitChoice:
    range: str | None = None  # OLD..NEW without OLD, as in git; or a revision with all that is before it
    last: int | None = None
    since: datetime | None = None
    tags: bool = False
    every: int = 1


@dataclass(frozen=True)
class BackfillResult:
    commits: Sequence[str]
    measurements: Sequence[Measurement]  # in the order of the commits
    build_count: int

    @property
    def nothing_builds(self) -> bool:
        """Whether commits were tried and every binary failed at every one."""
        entries = [entry for measurement in self.measurements for entry in measurement.entries.values()]
        return bool(entries) and not any(entry.succeeded for entry in entries)


def choose_commits(repository: Repository, choice: CommitChoice) -> list[str]:
    """Oldest first."""
    if choice == CommitChoice():
        raise InputError("say which commits: a range such as v1.0..HEAD, --last N, --since DATE or --tags")
    old, dots, new = (choice.range or "HEAD").rpartition("..")
    if old.endswith("."):
        raise InputError(f"{choice.range}: write a range with two dots, as OLD..NEW")
    after = repository.resolve(old or "HEAD") if dots else None
    shas = repository.first_parents(repository.resolve(new or "HEAD"), after)
    if repository.is_shallow and not dots and len(shas) < (choice.last or len(shas) + 1):
        progress.logger.warning("older commits are missing, because %s", SHALLOW_CLONE_ADVICE)
    if choice.since:
        commits = repository.commits(shas)
        shas = [sha for sha in shas if commits[sha].date >= choice.since]
    if choice.tags:
        tagged = repository.tags()
        shas = [sha for sha in shas if sha in tagged]
    if choice.last:
        shas = shas[-choice.last :]
    return shas[::-1][:: choice.every][::-1]  # counted from the newest, so that it is always measured


def backfill(
    project: Project,
    choice: CommitChoice,
    *,
    selection: Selection,
    options: BuildOptions,
    adaptive: bool = False,
    retry_failed: bool = False,
    announcing: bool = True,
) -> BackfillResult:
    targets = project.settings.targets(selection)
    shas = choose_commits(project.repository, choice)
    policy = reuse.FOR_BACKFILL_WITH_RETRY if retry_failed else reuse.FOR_BACKFILL
    with open_measurer(project, policy, options, write_log=True) as measurer:
        return measure_range(measurer, targets, shas, adaptive=adaptive, announcing=announcing)


def measure_range(
    measurer: Measurer,
    targets: Sequence[Target],
    shas: Sequence[str],
    adaptive: bool = False,
    announcing: bool = True,
) -> BackfillResult:
    measurer.prepare(targets, many_commits=True)
    done: list[Measurement] = []
    wanted = [(target, sha) for target in targets for sha in shas]
    if not adaptive:
        # What is logged takes no time, and would spoil the estimate of the time left.
        found = [(pair, measurer.reuse.logged(*pair)) for pair in wanted]
        done = [measurement for _, measurement in found if measurement]
        wanted = [pair for pair, measurement in found if not measurement]
    with progress.task("measuring commits", None if adaptive else len(wanted)) as task:

        def note(measurement: Measurement) -> None:
            done.append(measurement)
            if announcing:
                announce(measurement)
            task.advance()

        if adaptive:
            for target in targets if shas else ():
                Search(measurer, target, shas, threshold=0, wanted=None).run(note)
        else:
            for measurement in measurer.measure_commits(wanted):
                note(measurement)
    position = {sha: index for index, sha in enumerate(shas)}
    done.sort(key=lambda each: (each.target.series, position[each.sha]))
    return BackfillResult(shas, done, measurer.build_count)
