"""`report`: what grew in a release, who did it, and when the room runs out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from footprint import progress
from footprint.config.rules import Component
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.git.errors import SHALLOW_CLONE_ADVICE
from footprint.git.repository import Commit
from footprint.git.web_links import WebLinks, web_links_of
from footprint.history.timeline import BinaryHistory, CodeTimeline
from footprint.history.trend import Thresholds, Trend, find_steps_and_creep, tags_by_row
from footprint.measure.project import Project
from footprint.review.headroom import (
    BinaryBudgets,
    ComponentChange,
    Limit,
    MetricSummary,
    component_changes,
    measures_of,
)
from footprint.review.ranking import Authorship, ChangeBreakdown, RankedStep, rank
from footprint.review.release import ReleaseEnd, release_of
from footprint.review.symbols import Contents, contents_of
from footprint.store import metrics
from footprint.store.records import LogEntry
from footprint.store.store import Store

State = Literal["failed", "breach", "ok", "none"]


@dataclass(frozen=True)
class ReviewOptions:
    start: str | None = None
    end: str | None = None
    targets: Sequence[str] = ()
    binaries: Sequence[str] = ()
    threshold: int = metrics.DEFAULT_THRESHOLD


@dataclass(frozen=True)
class BinaryReview:
    trend: Trend  # of the log up to the release's end
    start: int  # the row that the release is measured from
    measures: Sequence[MetricSummary]
    ranked: Sequence[RankedStep]
    accounts: Mapping[str, ChangeBreakdown]
    components: Sequence[ComponentChange]
    contents: Contents
    failures: Sequence[LogEntry]  # in the release
    new_environments: Sequence[int]  # the rows that were built with another toolchain or recipe
    commit_counts: Sequence[int | None]  # for each row, since the one before
    notes: Sequence[str]

    @property
    def history(self) -> BinaryHistory:
        return self.trend.history

    @property
    def columns(self) -> Sequence[MetricSummary]:
        """The measures to rank by. Regions that cover the whole release say all that text, data and bss do."""
        has_regions = any(each.metric.startswith(metrics.REGION) and not each.since for each in self.measures)
        return [each for each in self.measures if each.is_key or not has_regions]

    @property
    def state(self) -> State:
        """Of the newest attempt, against the budgets' `max`."""
        if any(after == len(self.history.rows) for after, _ in self.history.failures):
            return "failed"
        limits = [limit for measure in self.measures for limit in measure.limits]
        if any(limit.headroom < 0 for limit in limits):
            return "breach"
        return "ok" if any(limit.kind == "budget" for limit in limits) else "none"

    def excess_count(self, verdict: Literal["breach", "accepted"]) -> int:
        """How many commits grew beyond a `max_growth`."""
        return sum(any(ruling.verdict == verdict for ruling in each.excesses) for each in self.ranked)


@dataclass(frozen=True)
class Review:
    name: str
    start: ReleaseEnd | None
    end: ReleaseEnd | None
    commit_count: int | None
    threshold: int
    binaries: Sequence[BinaryReview]
    commits: Mapping[str, Commit]
    forge: WebLinks | None

    @property
    def has_limits(self) -> bool:
        return any(measure.limits for binary in self.binaries for measure in binary.measures)

    @property
    def unaccepted_count(self) -> int:
        """How many commits grew beyond a `max_growth` and gave no reason."""
        steps = (each for binary in self.binaries for each in binary.ranked)
        return len({each.row.sha for each in steps if each.excesses and not each.accepted})

    @property
    def largest_growth(self) -> tuple[BinaryReview, RankedStep] | None:
        steps = ((binary, each) for binary in self.binaries for each in binary.ranked if each.largest[1] > 0)
        return max(steps, key=lambda pair: pair[1].largest[1], default=None)

    @property
    def first_to_run_out(self) -> tuple[BinaryReview, MetricSummary, Limit] | None:
        dated = [
            (
                limit.run_out.earliest or limit.run_out.horizon,
                not limit.run_out.earliest,
                binary,
                measure,
                limit,
            )
            for binary in self.binaries
            for measure in binary.measures
            for limit in measure.limits
            if limit.run_out
        ]
        return min(dated, key=lambda each: (each[1], each[0]))[2:] if dated else None


def report(project: Project, question: ReviewOptions) -> Review:
    repository, store, only_series = project.repository_if_any, project.store, None
    if not store.series() and store.binaries(""):
        store, only_series = Store(store.folder.parent), store.folder.name
    known_end = question.end if question.end and repository and repository.find(question.end) else None
    timeline = CodeTimeline(project, known_end)
    tags = repository.tags() if repository else {}
    logs = timeline.histories(store, question.targets, question.binaries, only_series)
    release = release_of(timeline, logs, tags, question.start, question.end)
    forge = web_links_of(repository) if repository else None
    entries = (entry for each in logs for entry in (*each.rows, *(entry for _, entry in each.failures)))
    authorship = Authorship(timeline, forge, {entry.sha for entry in entries})
    binaries = []
    with progress.task("reviewing", len(logs)) as task:
        for history, rows_before in zip(release.histories, release.rows_before, strict=True):
            rows, start = history.rows, max(rows_before - 1, 0)
            pairs = list(pairwise(rows))
            trend = find_steps_and_creep(
                history, Thresholds(question.threshold, window=1), judged_from=len(rows)
            )
            budgeted = BinaryBudgets(project.settings, history)
            measures = measures_of(history, start, budgeted)
            ranked, accounts = rank(trend, start, measures, budgeted, authorship)
            components = _components(project.settings, history)
            binaries.append(
                BinaryReview(
                    replace(trend, tags=tags_by_row(history, timeline, tags)),
                    start,
                    measures,
                    ranked,
                    accounts,
                    component_changes(rows[start:]) if rows else [],
                    contents_of(
                        store, history, start, (each.index for each in ranked), components, len(logs)
                    ),
                    [entry for after, entry in history.failures if after >= rows_before],
                    [index for index, pair in enumerate(pairs, 1) if _is_new_environment(*pair)],
                    [None, *(timeline.commits_between(old.sha, new.sha) for old, new in pairs)],
                    [*_notes(timeline, history, rows_before, release.start, release.end), *budgeted.notes],
                )
            )
            task.advance()
    first, last = release.start, release.end
    count = len(timeline.code_after(first.sha, last.sha)) if first and last else None
    name = forge.name if forge else project.settings.root.name if repository else ""
    return Review(name, first, last, count, question.threshold, binaries, authorship.commits, forge)


def _is_new_environment(old: LogEntry, new: LogEntry) -> bool:
    """A quiet night repeats its commit, and that alone is no change."""
    if metrics.cause(old, new) == "code":
        return False
    ids = {row.record.environment.id for row in (old, new) if row.record}
    return old.sha != new.sha or len(ids) > 1 or bool(metrics.changes(old, new).keys() - {"ticks"})


def _components(settings: Settings, history: BinaryHistory) -> Sequence[Component]:
    try:
        return settings.target(history.parts.target).rules.components if history.parts else ()
    except InputError:  # a target that can no longer be built still has its log
        return settings.components(None)


def _notes(
    timeline: CodeTimeline,
    history: BinaryHistory,
    rows_before: int,
    start: ReleaseEnd | None,
    end: ReleaseEnd | None,
) -> Iterator[str]:
    rows = history.rows
    if not rows:
        yield "The log has no row up to here."
        return
    first, last = rows[max(rows_before - 1, 0)], rows[-1]
    if start and rows_before == len(rows):
        yield f"Nothing was logged after {start.name}; the figures are those of {last.sha[:8]}."
    elif start and not rows_before:
        yield f"The log begins after {start.name}, so changes count from its first row, {first.sha[:8]}."
    elif start and first.sha != start.sha:
        yield f"{start.name} is not in the log, so changes count from the row before it, {first.sha[:8]}."
    if end and rows_before < len(rows) and (behind := len(timeline.code_after(last.sha, end.sha))):
        commits = f"{behind:,} commit{'s' * (behind > 1)}"
        yield f"The newest row is {last.sha[:8]}, {commits} before {end.name}."
    if timeline.repository and timeline.repository.is_shallow and first.sha not in timeline.position:
        yield f"Some commits are not named, because {SHALLOW_CLONE_ADVICE}."
    if last.failure:
        yield f"The newest build did not run: {last.failure.message}"
    if any(row.record and row.record.lean for row in rows[max(rows_before - 1, 0) :]):
        yield "Some rows are from lean builds, which may differ from a clean one."
    if history.left_out:
        yield f"Rows left out because their commits are off the first-parent line: {history.left_out:,}."
