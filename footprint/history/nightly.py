"""`footprint nightly`: measure the commits that reached the remote since the last run, and push their sizes.

One run goes through these steps:

1. Fetch the branch, and export the remote's log into a scratch folder (`remote_log`).
2. Measure the new commits and judge their rows (`new_commits`).
3. Draw the charts and raise the alarm, if there is one.
4. Push the log. The push is what marks the commits as judged. It comes after the alarm so that a run which dies
   in between repeats its alarm, and never loses it.

It uses nothing of the clone's working tree, so it can run in a clone that someone works in.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from footprint.config.locate import CONFIG_NAME, project_root
from footprint.config.schema import ConfigFile
from footprint.config.selection import Selection
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.files import OwnFolder
from footprint.git.errors import GitError
from footprint.git.remote import BranchHeads, Remote
from footprint.git.repository import Repository
from footprint.history.moved_log import find_log_left_behind
from footprint.history.new_commits import Breakage, NewCommits
from footprint.history.remote_log import RemoteLog
from footprint.history.steps import Thresholds, Trend
from footprint.judgement.not_judged import NotJudged
from footprint.judgement.outcome import Judgement
from footprint.measure.project import Project, settings_at
from footprint.progress import logger
from footprint.store.records import LogName
from footprint.store.store import Store
from footprint.system import require_posix

_PUSH_ATTEMPTS = 5


@dataclass(frozen=True)
class NightlyOptions:
    """The options of `footprint nightly`."""

    repo: Path | None = None
    branch: str | None = None  # None for the remote's default branch
    data_branch: str | None = None
    charts: Path | None = None  # None for .git/footprint-cron/charts
    thresholds: Thresholds = field(default_factory=Thresholds)
    jobs: int | None = None


@dataclass(frozen=True)
class NightlyResult:
    """What is new since the last run. All of it is empty if another run did the work."""

    branch: str | None = None
    sha: str | None = None  # the newest commit that is judged
    charts: Path | None = None
    breakages: Sequence[Breakage] = ()
    growth: Sequence[Trend] = ()  # of the flagged binaries, with only their flagged steps and creep
    # What this run could not compare, whether or not an alarm has been raised for it.
    not_judged: Mapping[LogName, Sequence[NotJudged]] = field(default_factory=dict)

    @property
    def judgement(self) -> Judgement:
        """The outcome of this run. A run that left the work to another has judged nothing."""
        if any(trend.judgement is Judgement.BREACHED for trend in self.growth):
            return Judgement.BREACHED
        if self.not_judged or self.sha is None:
            return Judgement.NOT_JUDGED
        return Judgement.PASSED

    @property
    def has_alarm(self) -> bool:
        """Whether a binary grew or a build broke."""
        return bool(self.breakages or self.growth)


@dataclass(frozen=True)
class NightlyOutput:
    """What the caller wants done before the log is pushed. If either raises an error, nothing is pushed."""

    draw_charts: Callable[[Sequence[Trend], Path], object] | None = None
    raise_alarm: Callable[[NightlyResult], object] | None = None


def nightly(options: NightlyOptions, output: NightlyOutput) -> NightlyResult:
    """Do one run, unless another is at work in the same clone."""
    require_posix()
    repository = Repository.require(project_root(options.repo))
    home = OwnFolder(repository.common_dir).subfolder(repository.common_dir / "footprint-cron")
    options = replace(options, charts=options.charts or home.root / "charts")
    with home.lock(home.root / "lock", wait=False) as is_free:
        if not is_free:
            logger.info("another run is at work in this clone")
            return NightlyResult()
        scratch = home.root / "scratch"
        home.remove(scratch)
        try:
            remote = Remote(repository, options.branch, options.data_branch)
            return _run(remote, home.subfolder(scratch), options=options, output=output)
        finally:
            home.remove(scratch)


def _run(
    remote: Remote, scratch: OwnFolder, *, options: NightlyOptions, output: NightlyOutput
) -> NightlyResult:
    heads = remote.fetch()
    settings = _remote_settings(remote, heads)
    log = RemoteLog(remote, heads, data_dir=settings.relative_path(settings.data_dir), scratch=scratch)
    if not (remote.data_branch and heads.log):  # a data branch's log does not depend on data_dir
        left_behind = find_log_left_behind(
            remote.repository, settings, tip=heads.source, branch=remote.branch
        )
        if left_behind:
            log.carry_over(left_behind)

    project, judged = Project(settings, Store(log.folder)), log.judged()
    commits = NewCommits(project, heads.source, branch=remote.branch, judged=judged)
    found = commits.measure_and_judge(options.thresholds, options.jobs)
    trends = found.trends
    # An earlier release's state has no rows. Adding them is not worth a push of its own.
    has_new_rows = bool(judged.rows) and found.judged.rows != judged.rows
    if log.is_changed() or has_new_rows or judged.commits[-1:] != found.judged.commits[-1:]:
        log.mark_judged(found.judged)
    has_news = heads.log is None or log.is_changed()

    charts = options.charts
    if output.draw_charts and charts and (has_news or not any(charts.glob("overview*"))):
        output.draw_charts(trends, charts)
    result = NightlyResult(
        branch=remote.branch, sha=commits.newest, charts=charts, not_judged=_not_judged(trends)
    )
    if not has_news:
        return result

    heads = remote.fetch()
    if log.was_judged_elsewhere(heads):  # and that run has raised the alarm
        return NightlyResult()
    result = replace(
        result, breakages=found.breakages, growth=[_flagged_part(trend) for trend in trends if trend.flagged]
    )
    if output.raise_alarm and result.has_alarm:
        output.raise_alarm(result)
    _push(remote, log, heads=heads, message=f"Log sizes of {remote.branch} up to {commits.newest[:8]}")
    return result


def _remote_settings(remote: Remote, heads: BranchHeads) -> Settings:
    """Return the configuration that the remote's branch holds. The working tree's may be half edited."""
    root = remote.repository.root
    empty = Settings(root=root, path=None, file=ConfigFile(), data_dir=root)
    settings = settings_at(empty, remote.repository, heads.source)
    if not settings.target_names:
        raise InputError(
            f"the remote's {remote.branch} has no footprint.toml with a target; commit and push one"
        )
    settings.targets(Selection())  # raises an error for a target that cannot be built
    return replace(settings, path=root / CONFIG_NAME, data_dir=(root / settings.file.data_dir).resolve())


def _not_judged(trends: Sequence[Trend]) -> dict[LogName, Sequence[NotJudged]]:
    return {trend.history.name: trend.not_judged for trend in trends if trend.not_judged}


def _flagged_part(trend: Trend) -> Trend:
    return replace(
        trend,
        history=replace(trend.history, failures=(), off_line_count=0),
        steps=[step for step in trend.steps if step.flagged],
        creep=[creep for creep in trend.creep if creep.flagged],
        not_judged=trend.alarming_gaps,
        bound_changes=[change for change in trend.bound_changes if change.flagged],
    )


def _push(remote: Remote, log: RemoteLog, *, heads: BranchHeads, message: str) -> None:
    """Push the log, and try again on top of whatever someone else pushed meanwhile."""
    for attempt in range(1, _PUSH_ATTEMPTS + 1):
        try:
            remote.push(log.commit(heads.log, message))
            return
        except GitError as error:
            before, heads = heads, remote.fetch()
            if log.was_judged_elsewhere(heads):
                return
            if heads.log == before.log or attempt == _PUSH_ATTEMPTS:
                problem = f"{error}\nThe log is not pushed, so the next run repeats this one."
                if not remote.data_branch:
                    problem += f" If {remote.branch} is protected, use --data-branch."
                raise GitError(problem) from None
