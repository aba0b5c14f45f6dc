"""`footprint report`: review a release from the size logs.

The command line, the Python API and the demo all call `report`. It reads the logs and git, finds the release's
rows with `logs`, has the package's other modules work out each binary's figures, and returns a `Review`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from footprint import progress
from footprint.config.rules import Component
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.git.web_links import WebLinks, find_web_links
from footprint.history.code_timeline import CodeTimeline
from footprint.history.steps import Thresholds, find_steps_and_creep
from footprint.history.timeline import BinaryHistory
from footprint.history.trend import tags_by_row
from footprint.measure.project import Project
from footprint.review.advice import newest_advice
from footprint.review.authorship import Authorship
from footprint.review.budgets import BinaryBudgets, ProjectBudgets
from footprint.review.comparable import read_like_the_newest, regroup_components, with_newest_region_names
from footprint.review.components import component_changes, first_with_components
from footprint.review.gaps import gaps_in_regions, gaps_in_sources
from footprint.review.headroom import summarise_metrics
from footprint.review.logs import LoggedRelease, read_release
from footprint.review.missing_ends import measure_missing_ends
from footprint.review.notes import ComponentsRegrouped, notes_on_log, notes_on_sources
from footprint.review.options import ReviewOptions
from footprint.review.ranking import rank_steps
from footprint.review.release import ReleaseLog
from footprint.review.review import BinaryReview, Review
from footprint.review.stack import notes_on_stack, read_stack
from footprint.review.symbols import read_snapshots
from footprint.store import metrics
from footprint.store.records import LogEntry

__all__ = ["ReviewOptions", "report"]


def report(project: Project, options: ReviewOptions) -> Review:
    """Review a release: what grew, which commits did it, and when each limit will be reached.

    Nothing is built or written, unless `options.measure` is set. Without that, the project need not have a
    repository; commits then have no subject or author.
    """
    if options.measure:
        measure_missing_ends(project, options)
    repository = project.repository_if_any
    logged = read_release(project, options)
    release, timeline = logged.release, logged.timeline
    links = find_web_links(repository) if repository else None
    authorship = Authorship(timeline, links, _logged_shas([log.history for log in release.logs]))
    budgets = ProjectBudgets(project.settings, logged)

    reviewer = _BinaryReviewer(
        settings=project.settings,
        logged=logged,
        budgets=budgets,
        authorship=authorship,
        threshold=options.threshold,
    )
    binaries = []
    with progress.task("reviewing", len(release.logs)) as task:
        for log in release.logs:
            binaries.append(reviewer.review(log))
            task.advance()

    commit_count = None
    if release.start and release.end:
        commit_count = len(timeline.code_commits_between(release.start.sha, release.end.sha))
    return Review(
        name=_repository_name(project, links),
        start=release.start,
        end=release.end,
        commit_count=commit_count,
        threshold=options.threshold,
        binaries=binaries,
        commits=authorship.commits,
        links=links,
        gaps=list(budgets.unmatched()),
    )


@dataclass(frozen=True)
class _BinaryReviewer:
    """Reviews one binary at a time, and holds what all of a release's binaries share."""

    settings: Settings
    logged: LoggedRelease
    budgets: ProjectBudgets
    authorship: Authorship
    threshold: int

    def review(self, whole_log: ReleaseLog) -> BinaryReview:
        """Work out one binary's figures, ranking, symbols and notes."""
        log = read_like_the_newest(whole_log)
        release, timeline = self.logged.release, self.logged.timeline
        read_snapshot = partial(self.logged.joined.snapshot, log.history.series)
        start = log.start
        components = _component_rules(self.settings, log.history)
        regrouped = regroup_components(
            log.history.rows,
            components,
            start=start,
            read_snapshot=read_snapshot,
            binary_count=len(release.logs),
        )
        rows = with_newest_region_names(regrouped.rows)
        history = replace(log.history, rows=rows)
        log = replace(log, history=history)

        # Only the steps are wanted: a window of one row finds no creep, and no row is judged for an alarm.
        trend = find_steps_and_creep(history, Thresholds(self.threshold, window=1), judged_from=len(rows))
        budgets = BinaryBudgets(
            self.budgets, history, start=start, has_todays_components=regrouped.has_todays_patterns
        )
        summaries = summarise_metrics(history, start=start, budgets=budgets, timeline=timeline)
        ranking = rank_steps(
            trend, start=start, summaries=summaries, budgets=budgets, authorship=self.authorship
        )
        details = read_snapshots(
            read_snapshot,
            history,
            start=start,
            ranked_rows=[step.index for step in ranking.steps],
            components=components,
            binary_count=len(release.logs),
        )
        commit_counts = [timeline.count_commits_between(old.sha, new.sha) for old, new in pairwise(rows)]
        end_gaps = self.logged.gap_finder.at_ends(whole_log) + gaps_in_sources(whole_log, log)
        notes = [
            *notes_on_log(
                log, release, timeline=timeline, gaps=end_gaps, has_row_at_start=whole_log.rows_before > 0
            ),
            *notes_on_sources(whole_log, log),
            *notes_on_stack(rows[start:]),
            *budgets.notes,
        ]
        if regrouped.patterns_differed and (first := first_with_components(rows[start:])):
            since = None if first is rows[start] else first.sha
            notes.append(ComponentsRegrouped(regrouped.has_todays_patterns, since))
        return BinaryReview(
            trend=replace(trend, tags=tags_by_row(history, timeline, self.logged.tags)),
            start=start,
            has_row_at_start=log.rows_before > 0,
            summaries=summaries,
            ranking=ranking,
            components=component_changes(rows[start:]),
            details=details,
            failures=[entry for rows_before, entry in history.failures if rows_before >= log.rows_before],
            new_environments=[
                index
                for index in range(1, len(rows))
                if _is_new_environment(rows[index - 1], rows[index], timeline)
            ],
            commit_counts=[None, *commit_counts],
            notes=notes,
            gaps=[*end_gaps, *gaps_in_regions(log), *budgets.gaps],
            stack=read_stack(read_snapshot, rows[start:]),
            lost_bounds=budgets.lost_bounds,
            advice=newest_advice(rows, self.settings.file.advise.ignore),
        )


def _logged_shas(histories: Sequence[BinaryHistory]) -> set[str]:
    shas: set[str] = set()
    for history in histories:
        shas.update(row.sha for row in history.rows)
        shas.update(entry.sha for _, entry in history.failures)
    return shas


def _repository_name(project: Project, links: WebLinks | None) -> str:
    if links:
        return links.name
    if project.repository_if_any:
        return project.settings.root.name
    return ""


def _is_new_environment(old: LogEntry, new: LogEntry, timeline: CodeTimeline) -> bool:
    """Return whether `new` was built with another toolchain or recipe than `old`.

    `timeline.cause` blames the environment whenever two rows have the same commit. But a night with no new commits
    logs the same one again, and that is no change unless the environment's id or a size differs.
    """
    if timeline.cause(old, new) == "code":
        return False
    if old.sha != new.sha:
        return True
    if old.record and new.record and old.record.environment.id != new.record.environment.id:
        return True
    return any(metric != "ticks" for metric in metrics.changes(old, new))


def _component_rules(settings: Settings, history: BinaryHistory) -> Sequence[Component]:
    """Return today's components for the log's target. A log with no records has no snapshots, and needs none."""
    if history.series_parts is None:
        return ()
    try:
        return settings.target(history.series_parts.target).rules.components
    except InputError:  # a target that can no longer be built still has its log
        return settings.components(None)
