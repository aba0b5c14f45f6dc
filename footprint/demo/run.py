"""`footprint demo` from start to end.

`cli.demo` calls `demo`, and shows its result in the words of `summary`. The steps are the functions behind
`backfill`, `check`, `trend`, `report` and `advise`, so the demo shows what those commands really do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from footprint.advice.command import AdvisedBinary
from footprint.budgets.check import check
from footprint.budgets.results import CheckResult
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.demo.sample import MAIN_BRANCH, create_sample
from footprint.errors import BuildError, InputError
from footprint.files import OwnFolder, write_named
from footprint.history.backfill import BackfillResult, CommitChoice, backfill
from footprint.history.steps import Trend
from footprint.history.timeline import Timeline
from footprint.history.trend import TrendOptions, trend
from footprint.measure.project import CHARTS_FOLDER, REPORT_FILE, Project
from footprint.progress import logger
from footprint.render.charts.trend import Window, draw_trends
from footprint.render.report.html import review_page
from footprint.review.report import ReviewOptions, report
from footprint.review.review import Review
from footprint.store.store import Store
from footprint.tuning.advise import advise_targets

_FIRST_RELEASE = "v0.1"
_LOG_COPY = "log-with-branch"


@dataclass(frozen=True)
class DemoResult:
    """What footprint found in the sample firmware."""

    folder: Path
    backfill: BackfillResult
    trends: Sequence[Trend]
    check: CheckResult  # of the branch that is checked out, which breaks a budget
    review: Review  # from the first release up to that branch
    advised: AdvisedBinary  # the branch's firmware, with its findings verified
    files: Sequence[Path]  # the release review, then the charts


def demo(folder: Path, jobs: int | None) -> DemoResult:
    """Create the sample in a new or empty folder, measure its history, check its branch, and write its review."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: exists and is not empty; remove it, or name another folder")
    create_sample(folder)
    project = Project.open(folder)
    measured = _measure_history(project, jobs)
    checked = check(project, Selection(), base=MAIN_BRANCH, jobs=jobs)
    trends = trend(project, TrendOptions(rev=MAIN_BRANCH))
    charts = draw_trends(trends, Window(), folder=folder / CHARTS_FOLDER, image="png")
    page = folder / REPORT_FILE
    review = _review_branch(project, jobs)
    write_named(page, review_page(review))
    target = project.settings.targets(Selection())[-1]  # the board, if this machine can build for it
    (advised,) = advise_targets(project, Selection(targets=[target.name]), with_verify=True, jobs=jobs)
    return DemoResult(
        folder,
        backfill=measured,
        trends=trends,
        check=checked,
        review=review,
        advised=advised,
        files=[page, *charts],
    )


def _review_branch(project: Project, jobs: int | None) -> Review:
    """Review the sample up to the commit that is checked out, as `report --measure` would.

    The branch's row goes into a copy of the log. The sample's own log stays that of its main branch, as a team's is.
    """
    sample = OwnFolder(project.settings.root)
    copy = sample.root / _LOG_COPY
    sample.copy_tree(project.store.folder, copy, hard_link=False)
    try:
        options = ReviewOptions(start=_FIRST_RELEASE, measure=True, jobs=jobs)
        return report(Project(project.settings, Store(copy)), options)
    finally:
        sample.remove(copy)


def _measure_history(project: Project, jobs: int | None) -> BackfillResult:
    """Measure every commit of the main branch.

    The history has a broken commit on purpose. But if the newest does not build, this machine is at fault.
    """
    commits = Timeline(project.repository, MAIN_BRANCH).line
    series = [target.series for target in project.settings.targets(Selection())]
    logger.info("building %d commits for %s", len(commits), " and ".join(series))
    result = backfill(
        project,
        CommitChoice(MAIN_BRANCH),
        selection=Selection(),
        options=BuildOptions(jobs),
        print_progress=False,
    )
    for measurement in result.measurements:
        if measurement.sha == commits[-1] and (failure := measurement.failure):
            raise BuildError(
                f"the sample does not build for {measurement.target.name} here: {failure.message}"
            )
    return result
