"""Notes on a binary's review: what the reader must know to trust its figures.

Each kind of note is a small class that holds only the facts; `render.report.sentences.note` words it.
`notes_on_log` finds the notes about the log, and `budgets.BinaryBudgets` adds those about budgets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from footprint.binary.figures import Source
from footprint.history.code_timeline import CodeTimeline
from footprint.judgement.not_judged import Obstacle
from footprint.review.gaps import Gap
from footprint.review.release import Release, ReleaseLog


@dataclass(frozen=True)
class NoRowsYet:
    """The log has no row at or before the end of the release."""


@dataclass(frozen=True)
class LogEndsBeforeRelease:
    """The log has no row after the start of the release, so the figures are those of its last row."""

    start_name: str
    last_sha: str


@dataclass(frozen=True)
class LogBeginsAfterStart:
    """The log has no row at or before the start of the release, so changes count from its first row."""

    start_name: str
    first_sha: str


@dataclass(frozen=True)
class StartReadAnotherWay:
    """The release's first row is left out for not being read like the newest, so changes count from another."""

    start_name: str
    first_sha: str


@dataclass(frozen=True)
class StartNotLogged:
    """The commit at the start of the release has no row, so changes count from the row before it."""

    start_name: str
    first_sha: str


@dataclass(frozen=True)
class EndNotLogged:
    """The release has code commits after the newest row."""

    end_name: str
    last_sha: str
    commit_count: int


@dataclass(frozen=True)
class CommitsMissingFromClone:
    """The clone is shallow and lacks the commit of the first row, so some commits have no subject or author."""


@dataclass(frozen=True)
class NewestRunFailed:
    """The newest row's binary was built, but running it failed."""

    message: str  # as stored in the log


@dataclass(frozen=True)
class HasLeanRows:
    """Some of the release's rows are from `--lean` builds, which may differ from a clean build."""


@dataclass(frozen=True)
class RowsOffTheLine:
    """Some rows were left out, because their commits are not on the first-parent line."""

    count: int


@dataclass(frozen=True)
class FromMapsAlone:
    """The figures are from link maps, with no image."""

    source: Source


@dataclass(frozen=True)
class RowsReadAnotherWay:
    """Some rows were left out, because only they or only the newest are from a map alone."""

    count: int
    shown: Source


@dataclass(frozen=True)
class BudgetWithoutMetric:
    """A budget is not judged, because the newest row lacks its metric."""

    metric: str  # as the budget spells it


@dataclass(frozen=True)
class BudgetNotApplicable:
    """A budget is not judged, because applying it raised an error: its metric is ambiguous, for example."""

    error: str


@dataclass(frozen=True)
class BudgetForOtherBinaries:
    """A budget matches this binary, but is on a metric that only others have."""

    metric: str  # as the budget spells it


@dataclass(frozen=True)
class ComponentsRegrouped:
    """Some of the release's rows were logged under other `[components]` patterns than the review shows."""

    has_todays_patterns: bool  # otherwise it shows those of the newest row
    since: (
        str | None
    )  # the commit that their changes count from, if the release's first row cannot follow them


@dataclass(frozen=True)
class StackLostItsBound:
    """A stack depth had a bound during the release, and has none at its end."""

    metric: str
    last_bound: int
    sha: str  # of the row after the last that had one


@dataclass(frozen=True)
class StackSettingsChanged:
    """Some rows were analysed under another `[stack]` table than the row before, so no commit gets that change."""

    shas: Sequence[str]


@dataclass(frozen=True)
class StaleStackSetting:
    """A stack setting matches nothing in the newest row's binary."""

    problem: str


@dataclass(frozen=True)
class BudgetWithoutBound:
    """A budget cannot be met, because the newest row's stack depth has no bound."""

    metric: str


ReviewNote = (
    NoRowsYet
    | LogEndsBeforeRelease
    | LogBeginsAfterStart
    | StartReadAnotherWay
    | StartNotLogged
    | EndNotLogged
    | CommitsMissingFromClone
    | NewestRunFailed
    | HasLeanRows
    | RowsOffTheLine
    | FromMapsAlone
    | RowsReadAnotherWay
    | BudgetWithoutMetric
    | BudgetNotApplicable
    | BudgetForOtherBinaries
    | ComponentsRegrouped
    | StackLostItsBound
    | StackSettingsChanged
    | StaleStackSetting
    | BudgetWithoutBound
)


def notes_on_log(
    log: ReleaseLog, release: Release, *, timeline: CodeTimeline, gaps: Sequence[Gap], has_row_at_start: bool
) -> Iterator[ReviewNote]:
    """Yield a note for each way in which a binary's log covers the release less than exactly.

    `has_row_at_start` is about the whole log, with the rows that the review leaves out.
    """
    rows = log.history.rows
    if not rows:
        yield NoRowsYet()
        return
    first, last = rows[log.start], rows[-1]
    has_rows_in_release = log.rows_before < len(rows)
    missing_ends = {gap.place for gap in gaps}

    if release.start:
        if not has_rows_in_release and "end" in missing_ends:
            yield LogEndsBeforeRelease(release.start.name, last.sha)
        elif has_row_at_start and any(gap.reason.obstacle is Obstacle.MAP_AND_IMAGE for gap in gaps):
            yield StartReadAnotherWay(release.start.name, first.sha)
        elif not has_row_at_start:
            yield LogBeginsAfterStart(release.start.name, first.sha)
        elif "start" in missing_ends:
            yield StartNotLogged(release.start.name, first.sha)
    if release.end and has_rows_in_release and "end" in missing_ends:
        not_logged = timeline.code_commits_between(last.sha, release.end.sha)
        if not_logged:
            yield EndNotLogged(release.end.name, last.sha, len(not_logged))

    if timeline.repository and timeline.repository.is_shallow and first.sha not in timeline.position:
        yield CommitsMissingFromClone()
    if last.failure:
        yield NewestRunFailed(last.failure.message)
    if any(row.record and row.record.lean for row in rows[log.start :]):
        yield HasLeanRows()
    if log.history.off_line_count:
        yield RowsOffTheLine(log.history.off_line_count)


def notes_on_sources(whole: ReleaseLog, shown: ReleaseLog) -> Iterator[ReviewNote]:
    """Yield the notes on figures from link maps. `shown` has the rows of `whole` that were read like its newest."""
    rows = shown.history.rows
    if rows and rows[-1].source is not Source.IMAGE:
        yield FromMapsAlone(rows[-1].source)
    if left_out := len(whole.history.rows) - len(rows):
        yield RowsReadAnotherWay(left_out, rows[-1].source)
