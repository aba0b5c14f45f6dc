"""The ranking of a release's changes to one binary, and the sums under it that account for every byte.

`report` calls `rank_steps` with the steps that `history.steps` found. `authorship` supplies each step's
commits, and `budgets.BinaryBudgets` says whether it exceeded a `max_growth`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from footprint.binary.stack_summary import is_stack_metric
from footprint.budgets.rules import BudgetResult
from footprint.git.repository import Commit
from footprint.history.steps import Trend
from footprint.review.authorship import Authorship
from footprint.review.budgets import BinaryBudgets
from footprint.review.headroom import MetricSummary
from footprint.store import metrics
from footprint.store.records import LogEntry, Record


@dataclass(frozen=True)
class EnvironmentDifference:
    """How the build environments of two rows differ.

    The kind is "toolchain" for another compiler or linker, "recipe" for another build recipe and "other" for
    anything else. It is "unknown" if only one of the rows has a record to say what it was built with.
    """

    kind: Literal["toolchain", "recipe", "other", "unknown"]
    old_toolchain: str = ""
    new_toolchain: str = ""


@dataclass(frozen=True)
class RankedStep:
    """The change from one row of the log to the next, with the commits that may have caused it."""

    index: int  # of `row` in the log
    previous: LogEntry
    row: LogEntry
    deltas: Mapping[str, int]  # by metric; those that did not change are left out
    cause: metrics.Cause
    commit_count: (
        int | None
    )  # more than 1 where the log skipped commits; None if git lacks either row's commit
    commits: Sequence[
        Commit
    ]  # on the first-parent line, oldest first; failing that, the row's own if it is known
    reason: str | None  # from `Binary-Size:` footers
    exceeded_limits: Sequence[BudgetResult]  # a result for each `max_growth` that the step exceeded
    may_exceed_limits: bool  # it is a range of commits, and together they grew by more than a `max_growth`
    link: str | None

    @property
    def is_range(self) -> bool:
        """Whether the change is due to several commits, or to an unknown number of them."""
        return self.previous.sha != self.row.sha and self.commit_count != 1

    @property
    def largest_metric(self) -> str:
        """The metric that changed by the most bytes, up or down; "total" if only ticks changed."""
        in_bytes = [metric for metric in self.deltas if metric != "ticks"]
        return max(in_bytes, key=lambda metric: abs(self.deltas[metric]), default="total")

    @property
    def largest_delta(self) -> int:
        """The change in `largest_metric`."""
        return self.deltas.get(self.largest_metric, 0)

    @property
    def changes_the_stack(self) -> bool:
        """Whether a stack depth is among the metrics that changed."""
        return any(map(is_stack_metric, self.deltas))

    @property
    def is_breach(self) -> bool:
        """Whether the step exceeded a `max_growth` and gave no reason."""
        return bool(self.exceeded_limits) and not self.reason

    @property
    def environment_difference(self) -> EnvironmentDifference | None:
        """What changed, or may have changed, other than the code; None if the records show nothing."""
        old, new = self.previous.record, self.row.record
        if self.cause == "code":
            only_one_has_record = (old is None) != (new is None)
            return EnvironmentDifference("unknown") if only_one_has_record else None
        if old is None or new is None:
            return None
        return _compare_environments(old, new)


@dataclass(frozen=True)
class ChangeBreakdown:
    """One metric's change over the release, split into parts that add up to `total`."""

    code: int  # ranked steps that are due to commits
    environment: int  # ranked steps that are due to the toolchain or the build recipe
    small: int  # changes that are not ranked
    unmeasured: int  # the change across rows that lack the metric
    total: int


@dataclass(frozen=True)
class StepRanking:
    """A binary's ranked steps, and how they and the smaller changes add up to the release's change."""

    steps: Sequence[RankedStep]  # the largest first
    breakdowns: Mapping[str, ChangeBreakdown]  # by metric

    def sum_after(self, count: int, metric: str) -> int:
        """Return the change in a metric over the steps that remain when only the first `count` are shown."""
        return sum(step.deltas.get(metric, 0) for step in self.steps[count:])


def rank_steps(
    trend: Trend,
    *,
    start: int,
    summaries: Sequence[MetricSummary],
    budgets: BinaryBudgets,
    authorship: Authorship,
) -> StepRanking:
    """Rank the changes after the row `start` that are worth listing, and sum up the rest.

    A change is listed if it is a step, which means that it is beyond the threshold. However small it is, it is
    also listed if it exceeds a `max_growth`, or if it is a change of environment that affects more than ticks.
    """
    rows, timeline = trend.history.rows, authorship.timeline
    names = [summary.metric for summary in summaries]
    step_indexes = {
        step.index
        for step in trend.steps
        if any(metric in names or not is_stack_metric(metric) for metric in step.deltas)
    }
    ranked = []
    small_changes: Counter[str] = Counter()
    for index in range(start + 1, len(rows)):
        old, new = rows[index - 1], rows[index]
        changes = metrics.changes(old, new)
        deltas = {metric: changes[metric] for metric in names if metric in changes}
        if not deltas:
            continue
        cause = timeline.cause(old, new)
        shas = timeline.possible_causes(old.sha, new.sha)
        reason = authorship.reason_for_growth(shas)
        beyond_limits = budgets.exceeded_growth_limits(old, new, reason) if cause == "code" else []
        # A limit on growth is for one branch, so a range of commits cannot be said to have broken it.
        exceeded_limits = beyond_limits if len(shas) == 1 else []
        is_environment_step = cause == "environment" and deltas.keys() != {"ticks"}
        if not (index in step_indexes or exceeded_limits or is_environment_step):
            small_changes.update(deltas)
            continue
        step = RankedStep(
            index=index,
            previous=old,
            row=new,
            deltas=deltas,
            cause=cause,
            commit_count=timeline.count_commits_between(old.sha, new.sha),
            commits=[authorship.commits[sha] for sha in shas or [new.sha] if sha in authorship.commits],
            reason=reason,
            exceeded_limits=exceeded_limits,
            may_exceed_limits=bool(beyond_limits) and len(shas) != 1,
            link=authorship.link(old.sha, new.sha),
        )
        ranked.append(step)
    ranked.sort(key=lambda step: (-abs(step.largest_delta), -abs(step.deltas.get("ticks", 0)), step.index))
    breakdowns = {
        summary.metric: _break_down(summary, ranked, small_changes[summary.metric]) for summary in summaries
    }
    return StepRanking(ranked, breakdowns)


def _break_down(summary: MetricSummary, steps: Sequence[RankedStep], small: int) -> ChangeBreakdown:
    code = sum(step.deltas.get(summary.metric, 0) for step in steps if step.cause == "code")
    environment = sum(step.deltas.get(summary.metric, 0) for step in steps if step.cause == "environment")
    return ChangeBreakdown(
        code=code,
        environment=environment,
        small=small,
        unmeasured=summary.delta - code - environment - small,
        total=summary.delta,
    )


def _compare_environments(old: Record, new: Record) -> EnvironmentDifference:
    toolchain_names = (
        (old.environment.toolchain, new.environment.toolchain),
        (old.environment.linker, new.environment.linker),
        ("; ".join(old.comment), "; ".join(new.comment)),  # the binaries' .comment sections
    )
    for before, after in toolchain_names:
        if before and after and before != after:
            return EnvironmentDifference("toolchain", old_toolchain=before, new_toolchain=after)
    if old.environment.recipe != new.environment.recipe:
        return EnvironmentDifference("recipe")
    return EnvironmentDifference("other")
