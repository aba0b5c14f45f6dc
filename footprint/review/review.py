"""The result of a release review: a `Review`, with a `BinaryReview` for each binary.

`report.report` returns it, and `render.report` and `render.views.report` show it. The verdicts and the "worst of"
answers that head the page are properties here, so that every format gives the same ones.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from footprint.advice.outline import FindingOutline
from footprint.builder.outcome import BuildOutcome
from footprint.git.repository import Commit
from footprint.git.web_links import WebLinks
from footprint.history.steps import Trend
from footprint.history.timeline import BinaryHistory
from footprint.judgement.not_judged import Obstacle
from footprint.judgement.outcome import Judgement, worst
from footprint.review.components import ComponentChange, ComponentStack, stack_components
from footprint.review.gaps import Gap
from footprint.review.headroom import Limit, MetricSummary
from footprint.review.notes import ReviewNote
from footprint.review.ranking import RankedStep, StepRanking
from footprint.review.release import ReleaseEnd
from footprint.review.stack import StackDetails
from footprint.review.symbols import SnapshotDetails
from footprint.store import metrics
from footprint.store.records import LogEntry

BudgetState = Literal["failed", "breach", "not_judged", "ok", "none"]


@dataclass(frozen=True)
class BinaryReview:
    """The review of one binary of one series. Rows are given by their index in `history.rows`."""

    trend: Trend  # of the log up to the end of the release
    start: int  # the row that the release is measured from
    has_row_at_start: bool  # otherwise the log begins within the release
    summaries: Sequence[MetricSummary]  # empty if the log has no row
    ranking: StepRanking
    components: Sequence[ComponentChange]
    details: SnapshotDetails
    failures: Sequence[LogEntry]  # the release's commits that failed, through their code or the machine
    new_environments: Sequence[
        int
    ]  # the rows that were built with another toolchain or recipe than the row before
    commit_counts: Sequence[int | None]  # for each row, the commits since the row before, if git knows both
    notes: Sequence[ReviewNote]
    gaps: Sequence[Gap]  # why the binary is not judged, or not in full
    stack: StackDetails | None = None
    lost_bounds: Sequence[str] = ()  # the stack depths that breach a budget by having no bound
    advice: Sequence[FindingOutline] | None = None  # None if the newest build was not advised on

    @property
    def history(self) -> BinaryHistory:
        """The binary's log from its first row, which may be before the release, to the end of the release."""
        return self.trend.history

    @property
    def lacks_an_end(self) -> bool:
        """Whether the start or the end of the release has no figures."""
        return any(gap.place in ("start", "end") for gap in self.gaps)

    @property
    def is_change_known(self) -> bool:
        """Whether there is a change to show. One row gives none, unless it stands for both ends of the release."""
        return self.start < len(self.history.rows) - 1 or (self.has_row_at_start and not self.lacks_an_end)

    @property
    def main_summaries(self) -> Sequence[MetricSummary]:
        """The metrics that the summary and the ranking show.

        If a region was measured from the start of the release, these are the key metrics alone, because the regions
        then say all that text, data and bss do. Otherwise they are all the metrics.
        """
        for summary in self.summaries:
            if summary.metric.startswith(metrics.REGION_PREFIX) and not summary.since:
                return [summary for summary in self.summaries if summary.is_key]
        return self.summaries

    @property
    def judgement(self) -> Judgement:
        """Whether the release ends within every `max`, region and stack. Limits on growth play no part in it.

        A breach in the newest row is one even if later commits are not measured, and so is a link that overflowed.
        """
        overflows = self._end_is_broken and self.history.failures[-1][1].outcome is BuildOutcome.OVERFLOWED
        if overflows or self.lost_bounds or any(limit.is_exceeded for limit in self._limits):
            return Judgement.BREACHED
        return Judgement.NOT_JUDGED if self.gaps else Judgement.PASSED

    @property
    def state(self) -> BudgetState:
        """The judgement as the binary's badge tells it.

        It is "failed" if the code at the end of the release does not build, and "none" for a binary that passed
        with no `max` to judge it by.
        """
        if self._end_is_broken:
            return "failed"
        if self.judgement is Judgement.BREACHED:
            return "breach"
        if self.gaps:
            return "not_judged"
        return "ok" if any(limit.kind == "budget" for limit in self._limits) else "none"

    @property
    def _limits(self) -> list[Limit]:
        return [limit for summary in self.summaries for limit in summary.limits]

    @property
    def _end_is_broken(self) -> bool:
        return any(gap.place == "end" and gap.reason.obstacle is Obstacle.BROKEN_CODE for gap in self.gaps)

    @property
    def over_growth_limit_count(self) -> int:
        """How many commits exceeded a `max_growth`, with or without a reason."""
        return sum(1 for step in self.ranking.steps if step.exceeded_limits)

    @property
    def accepted_growth_count(self) -> int:
        """How many commits exceeded a `max_growth` and gave a reason."""
        return sum(1 for step in self.ranking.steps if step.exceeded_limits and step.reason)

    def component_stacks(self, max_layers: int) -> list[ComponentStack]:
        """Return each region's components at every row, summed into at most `max_layers` layers for a chart."""
        return stack_components(self.history.rows, self.components, max_layers)


@dataclass(frozen=True)
class LimitForecast:
    """A limit that is expected to be reached, with the binary and the metric that it belongs to."""

    binary: BinaryReview
    summary: MetricSummary
    limit: Limit


@dataclass(frozen=True)
class Review:
    """The review of a release, over all the binaries that were selected."""

    name: str  # of the repository; empty if there is none
    start: ReleaseEnd | None  # None when the whole log is reviewed
    end: ReleaseEnd | None  # None when each log is reviewed up to its last row
    commit_count: int | None  # without commits that change only the log; None unless both ends are known
    threshold: int  # a larger change than this is a step
    binaries: Sequence[BinaryReview]
    commits: Mapping[str, Commit]  # by SHA
    links: WebLinks | None
    gaps: Sequence[Gap]  # those that belong to no binary: the budgets that match none

    @property
    def judgement(self) -> Judgement:
        """The worst of the binaries' judgements. A budget that matches no binary keeps it from being passed."""
        judgements = [binary.judgement for binary in self.binaries]
        if self.gaps:
            judgements.append(Judgement.NOT_JUDGED)
        return worst(judgements)

    @property
    def all_gaps(self) -> list[tuple[BinaryReview | None, Gap]]:
        """Every gap in the evidence, each with its binary if it has one."""
        gaps: list[tuple[BinaryReview | None, Gap]] = []
        for binary in self.binaries:
            gaps += [(binary, gap) for gap in binary.gaps]
        return gaps + [(None, gap) for gap in self.gaps]

    @property
    def date_range(self) -> tuple[datetime, datetime] | None:
        """The dates of the oldest and the newest row that the review compares, or None if there is no row."""
        dates = [row.date for binary in self.binaries for row in binary.history.rows[binary.start :]]
        return (min(dates), max(dates)) if dates else None

    @property
    def has_limits(self) -> bool:
        """Whether any binary has a `max`, or a region with a length."""
        return any(summary.limits for binary in self.binaries for summary in binary.summaries)

    @property
    def growth_breach_count(self) -> int:
        """How many commits exceeded a `max_growth` and gave no reason. Each counts once, however many binaries grew."""
        shas = {step.row.sha for binary in self.binaries for step in binary.ranking.steps if step.is_breach}
        return len(shas)

    @property
    def growth_range_count(self) -> int:
        """How many ranges of commits grew by more than a `max_growth`, which is a limit on each of them alone."""
        steps = [step for binary in self.binaries for step in binary.ranking.steps]
        return len({step.row.sha for step in steps if step.may_exceed_limits})

    @property
    def may_hide_growth(self) -> bool:
        """Whether part of the release is not covered by any comparison of two rows."""
        if any(binary.lacks_an_end for binary in self.binaries):
            return True
        return not any(binary.is_change_known for binary in self.binaries)

    @property
    def largest_growth(self) -> tuple[BinaryReview, RankedStep] | None:
        """The step that added the most bytes to any binary, or None if no ranked step is an increase."""
        largest = None
        most_bytes = 0
        for binary in self.binaries:
            for step in binary.ranking.steps:
                if step.largest_delta > most_bytes:
                    largest, most_bytes = (binary, step), step.largest_delta
        return largest

    @property
    def first_to_run_out(self) -> LimitForecast | None:
        """The limit that may be reached soonest, or None if no limit has a forecast.

        If none is reached before its forecast's horizon, it is the limit with the nearest horizon.
        """
        by_earliest_date: dict[datetime, LimitForecast] = {}
        by_horizon: dict[datetime, LimitForecast] = {}
        for binary in self.binaries:
            for summary in binary.summaries:
                for limit in summary.limits:
                    if limit.run_out is None:
                        continue
                    forecast = LimitForecast(binary, summary, limit)
                    if limit.run_out.earliest:
                        by_earliest_date.setdefault(limit.run_out.earliest, forecast)
                    else:
                        by_horizon.setdefault(limit.run_out.horizon, forecast)
        by_date = by_earliest_date or by_horizon
        return by_date[min(by_date)] if by_date else None

    def binaries_in_state(self, state: BudgetState) -> list[BinaryReview]:
        """Return the binaries that are in this state; see `BinaryReview.state`."""
        return [binary for binary in self.binaries if binary.state == state]
