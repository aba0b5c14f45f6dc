"""Each metric of one binary over a release: its change, and the room left under its budget and in its region.

`report` first picks the binary's budgets with `BinaryBudgets`, and then calls `summarise_metrics`. Budgets are
judged by `budgets.rules`, as they are for `check`. The dates at which the room runs out come from `forecast`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Literal

from footprint.budgets import rules
from footprint.budgets.rules import BinaryFigures, BudgetResult
from footprint.config.schema import Budget
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.history.timeline import BinaryHistory
from footprint.review.forecast import Growth, RunOut, fit_growth
from footprint.review.notes import BudgetNotApplicable, BudgetWithoutMetric, ReviewNote
from footprint.store import metrics
from footprint.store.metrics import values_in_rows
from footprint.store.records import LogEntry

LimitKind = Literal["budget", "region"]

# Regions and metrics with a budget are key metrics too.
_ALWAYS_KEY_METRICS = ("total", "arena", "ticks")
_NEARLY_FULL_SHARE = 0.9


@dataclass(frozen=True)
class Limit:
    """An upper limit on a metric: the `max` of a budget, or the length of a region."""

    kind: LimitKind
    size: int
    headroom: int  # negative when the limit is exceeded
    run_out: RunOut | None  # None with no trend, or when the limit is exceeded

    @property
    def is_exceeded(self) -> bool:
        """Whether the newest row is over the limit. Meeting it exactly is allowed."""
        return self.headroom < 0

    @property
    def used_share(self) -> float:
        """The share of the limit that is in use: 1 when it is full, and more when it is exceeded."""
        return 1 - self.headroom / max(self.size, 1)

    @property
    def is_nearly_full(self) -> bool:
        """Whether over 90% of the limit is in use."""
        return self.used_share > _NEARLY_FULL_SHARE


@dataclass(frozen=True)
class MetricSummary:
    """One metric at the start and the end of the release, with its limits and its rate of growth."""

    metric: str
    old: int
    new: int
    since: str | None  # the commit that `old` is from, if the release's first row lacks the metric
    limits: Sequence[Limit]  # the tightest first
    growth: Growth
    is_key: bool  # a region, a metric with a budget, or total, arena or ticks

    @property
    def delta(self) -> int:
        """The change over the release."""
        return self.new - self.old

    @property
    def relative_change(self) -> float | None:
        """The change as a share of the old value, or None if that was zero."""
        return self.delta / self.old if self.old else None

    @property
    def tightest_limit(self) -> Limit | None:
        """The limit with the least headroom, or None if the metric has no limit."""
        return self.limits[0] if self.limits else None

    def ceiling(self, limit: Limit) -> int:
        """Return the value of this metric at which a limit is reached, which is where a chart draws the limit.

        It can be less than `limit.size`, because gaps in a region count towards a limit but not towards `new`.
        """
        return self.new + limit.headroom


class BinaryBudgets:
    """The budgets of today's configuration that apply to one binary.

    Unlike `check`, a review does not stop at a budget that cannot be judged. Such a budget is listed in `notes`.
    """

    def __init__(self, settings: Settings, history: BinaryHistory) -> None:
        self.notes: list[ReviewNote] = []
        self.maxima: dict[str, int] = {}  # the tightest `max` of each metric
        self._growth_budgets: list[tuple[str, Budget]] = []  # each with its metric, and without its `max`
        if not history.rows:
            return
        targets = _possible_target_names(history)
        newest = BinaryFigures.from_entry(history.rows[-1])
        for budget in settings.file.budgets:
            if any(rules.applies(budget, target, history.binary) for target in targets):
                try:
                    self._add(budget, newest, list(settings.file.components))
                except InputError as error:
                    self.notes.append(BudgetNotApplicable(str(error)))

    @property
    def metrics(self) -> list[str]:
        """The metrics that have a `max` or a `max_growth`, each once."""
        with_max_growth = [metric for metric, _ in self._growth_budgets]
        return list(dict.fromkeys([*self.maxima, *with_max_growth]))

    def exceeded_growth_limits(self, old: LogEntry, new: LogEntry, reason: str | None) -> list[BudgetResult]:
        """Return a result for each `max_growth` that the change between two rows exceeds.

        If the commit gave a `reason` for its growth, the verdicts are "accepted"; otherwise they are "breach".
        """
        before, after = BinaryFigures.from_entry(old), BinaryFigures.from_entry(new)
        exceeded = []
        for metric, budget in self._growth_budgets:
            for result in rules.judge(budget, metric, old=before, new=after, accepted=reason):
                if result.verdict in ("breach", "accepted"):
                    exceeded.append(result)
        return exceeded

    def _add(self, budget: Budget, newest: BinaryFigures, components: Sequence[str]) -> None:
        metric = rules.resolve_metric(budget, [newest], components)
        if metric is None:
            self.notes.append(BudgetWithoutMetric(budget.metric))
            return
        if budget.max_growth:
            self._growth_budgets.append((metric, budget.model_copy(update={"max": None})))
        if budget.max:
            limit = rules.max_limit(budget.max, metric, newest)
            self.maxima[metric] = min(limit, self.maxima.get(metric, limit))


def _possible_target_names(history: BinaryHistory) -> list[str]:
    """Return the name of the log's target, or every name that it could have.

    A log with no records has only its folder's name, which does not say where the target's name ends:
    `cortex_m_release` may belong to `cortex`, `cortex_m` or `cortex_m_release`.
    """
    if history.series_parts:
        return [history.series_parts.target]
    words = history.series.split("_")
    return ["_".join(words[:count]) for count in range(1, len(words) + 1)]


def summarise_metrics(history: BinaryHistory, start: int, budgets: BinaryBudgets) -> list[MetricSummary]:
    """Summarise a binary's metrics from the row `start` to the newest row.

    Regions come first, if they have a length and were in use during the release. Then come other metrics that
    have a budget, which is the only way for a component to be listed here, and last the built-in metrics.
    """
    rows = history.rows
    if not rows:
        return []
    newest = BinaryFigures.from_entry(rows[-1])
    lengths = {
        metrics.REGION_PREFIX + region.name: region.length for region in newest.regions if region.length
    }
    regions = [metric for metric in lengths if any(values_in_rows(rows[start:], metric))]
    built_in = [metric for metric in metrics.BUILT_IN if metric in newest.metrics]
    budgeted = [metric for metric in budgets.metrics if metric not in built_in]
    key_metrics = {*regions, *budgets.metrics, *_ALWAYS_KEY_METRICS}

    dates = history.dates()
    is_code_change = [True] + [metrics.cause(old, new) == "code" for old, new in pairwise(rows)]
    summaries = []
    for metric in dict.fromkeys([*regions, *budgeted, *built_in]):
        values = {
            index: value for index, value in enumerate(values_in_rows(rows, metric)) if value is not None
        }
        first = min(index for index in values if index >= start)
        growth = _fit_growth_of_code(values, dates, is_code_change)
        limits = _limits(
            used=newest.value_for_max(metric) or 0,
            budget_max=budgets.maxima.get(metric),
            region_length=lengths.get(metric),
            growth=growth,
        )
        summary = MetricSummary(
            metric=metric,
            old=values[first],
            new=values[max(values)],
            since=rows[first].sha if first > start else None,
            limits=limits,
            growth=growth,
            is_key=metric in key_metrics,
        )
        summaries.append(summary)
    return summaries


def _limits(*, used: int, budget_max: int | None, region_length: int | None, growth: Growth) -> list[Limit]:
    sizes: dict[LimitKind, int | None] = {"budget": budget_max, "region": region_length}
    limits = [
        Limit(kind=kind, size=size, headroom=size - used, run_out=growth.run_out(size - used))
        for kind, size in sizes.items()
        if size is not None
    ]
    return sorted(limits, key=lambda limit: limit.size)


def _fit_growth_of_code(
    values: dict[int, int], dates: Sequence[datetime], is_code_change: Sequence[bool]
) -> Growth:
    """Fit the growth that is due to code. All three arguments are indexed by row.

    A new toolchain uses up headroom once, but says nothing about the rate of growth, so its change is left out.
    """
    grown = [0]
    for previous, index in pairwise(values):
        change = values[index] - values[previous] if is_code_change[index] else 0
        grown.append(grown[-1] + change)
    return fit_growth([dates[index] for index in values], grown)
