"""Each metric of one binary over a release: its change, and the room left under its budget and in its region.

`report` first picks the binary's budgets with `budgets.BinaryBudgets`, and then calls `summarise_metrics`. The
dates at which the room runs out come from `forecast`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Literal

from footprint.binary.figures import Region
from footprint.binary.stack_summary import STACK_DEPTH, is_stack_metric
from footprint.budgets.rules import BinaryFigures
from footprint.history.code_timeline import CodeTimeline
from footprint.history.stack_bounds import stacks_to_show
from footprint.history.timeline import BinaryHistory
from footprint.review.budgets import BinaryBudgets
from footprint.review.forecast import Growth, RunOut, fit_growth
from footprint.store import metrics
from footprint.store.metrics import values_in_rows
from footprint.store.stack_figures import are_comparable

LimitKind = Literal["budget", "region", "stack"]

# Regions and metrics with a budget are key metrics too.
_ALWAYS_KEY_METRICS = ("total", "arena", "ticks", STACK_DEPTH)
_NEARLY_FULL_SHARE = 0.9
_LARGEST_FIXED_FIELD = 32  # bytes


@dataclass(frozen=True)
class Limit:
    """An upper limit on a metric: the `max` of a budget, or the length of a region or a stack."""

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
    is_key: bool  # a region, a metric with a budget, or total, arena, ticks or stack_depth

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


def summarise_metrics(
    history: BinaryHistory, *, start: int, budgets: BinaryBudgets, timeline: CodeTimeline
) -> list[MetricSummary]:
    """Summarise a binary's metrics from the row `start` to the newest row.

    Regions with a length and physical memories come first, if they were in use during the release. Then come other
    metrics that have a budget, which is the only way for a component to be listed here, then the built-in ones, and
    last the fullest tasks.
    """
    rows = history.rows
    if not rows:
        return []
    newest = BinaryFigures.from_entry(rows[-1])
    names = [metrics.REGION_PREFIX + region.name for region in newest.regions if _has_headroom(region)]
    names += [metrics.MEMORY_PREFIX + memory.name for memory in newest.memories]
    lengths = {metric: newest.length(metric) or None for metric in names}
    regions = [metric for metric in lengths if any(values_in_rows(rows[start:], metric))]
    built_in = [metric for metric in metrics.BUILT_IN if metric in newest.metrics]
    budgeted = [metric for metric in budgets.metrics if metric not in built_in]
    stacks = [metric for metric in stacks_to_show(rows[-1]) if metric in newest.metrics]
    lengths |= {metric: newest.length(metric) for metric in [*stacks, *filter(is_stack_metric, budgeted)]}
    key_metrics = {*regions, *newest.overflowing_stacks, *budgets.metrics, *_ALWAYS_KEY_METRICS}

    dates = history.dates()
    is_code_change = [True] + [timeline.cause(old, new) == "code" for old, new in pairwise(rows)]
    summaries = []
    for metric in dict.fromkeys([*regions, *budgeted, *built_in, *stacks]):
        values = {
            index: value for index, value in enumerate(values_in_rows(rows, metric)) if value is not None
        }
        first = min(index for index in values if index >= start)
        counts = list(is_code_change)
        for previous, index in pairwise(values) if is_stack_metric(metric) else ():
            counts[index] &= are_comparable(rows[previous].stack, rows[index].stack)
        growth = _fit_growth_of_code(values, dates, counts)
        limits = _limits(
            used=newest.value_for_max(metric) or 0,
            budget_max=budgets.maxima.get(metric),
            length=lengths.get(metric),
            length_kind="stack" if is_stack_metric(metric) else "region",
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


def _has_headroom(region: Region) -> bool:
    """A configuration word or a reset vector has a region of its own size, and is always full."""
    return bool(region.length) and not (region.free == 0 and region.used <= _LARGEST_FIXED_FIELD)


def _limits(
    *, used: int, budget_max: int | None, length: int | None, length_kind: LimitKind, growth: Growth
) -> list[Limit]:
    sizes: dict[LimitKind, int | None] = {"budget": budget_max, length_kind: length}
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
