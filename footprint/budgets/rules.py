"""Applying one budget to one binary: which metric it means, what its limit is, and the verdict.

`budgets.judge` uses these rules for a branch, and `review.headroom` for the commits of a release. They work on
figures alone, and neither build nor read anything.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

from footprint.binary.figures import PhysicalMemory, Region, Source
from footprint.binary.stack_summary import is_stack_metric
from footprint.budgets.reasons import AcceptedGrowth, MetricNotMeasured, NoBound, Reason
from footprint.config.quantities import BytesOrPercent
from footprint.config.schema import Budget
from footprint.errors import InputError
from footprint.judgement.not_judged import NotJudged, Obstacle
from footprint.judgement.outcome import Judgement
from footprint.store import metrics
from footprint.store.records import LogEntry
from footprint.store.stack_figures import StackFigures

Rule = Literal["max", "max_growth", "stack_size"]  # the last needs no budget: a stack must hold its depth
Verdict = Literal[
    "ok",  # within the limit
    "breach",  # over the limit
    "accepted",  # over a max_growth, but a commit message accepts the growth
    "new",  # there is no value at the base to compare with
    "not_judged",  # likewise, but for a reason that could hide growth
    "removed",  # only the base has the binary
    "failed",  # the binary did not build or run, or the metric is no longer measured
]


@dataclass(frozen=True)
class BinaryFigures:
    """The figures of one build of a binary that budgets can refer to."""

    metrics: Mapping[str, int]
    regions: Sequence[Region] = ()
    ticks_spread: int = 0  # how much the ticks varied between trials
    memories: Sequence[PhysicalMemory] = ()
    source: Source = Source.IMAGE
    stack: StackFigures | None = None

    @classmethod
    def from_entry(cls, row: LogEntry) -> "BinaryFigures":
        """Return a log entry's figures. A row with no record has only text, data, bss and total."""
        if row.record is None:
            return cls(row.metrics)
        record = row.record
        return cls(
            row.metrics,
            record.regions,
            record.ticks_spread,
            memories=record.memories,
            source=record.source,
            stack=record.stack,
        )

    @property
    def has_stack(self) -> bool:
        """Whether the stack was analysed."""
        return bool(self.stack and self.stack.sizes)

    @property
    def names(self) -> list[str]:
        """The metrics that a budget can name. A stack depth with no bound is one, although it has no value."""
        return [*self.metrics, *(self.stack.unbounded if self.stack else ())]

    @property
    def overflowing_stacks(self) -> list[str]:
        """The metrics of the stacks whose bound is more than they hold."""
        sizes = self.stack.sizes if self.stack else {}
        return [name for name, size in sizes.items() if size is not None and self.metrics.get(name, 0) > size]

    def lower_bound(self, metric: str) -> int | None:
        """Return the deepest known path of a stack depth that has no bound, or None for any other metric."""
        return self.stack.unbounded.get(metric) if self.stack else None

    def with_stack_of(self, other: "BinaryFigures | None") -> "BinaryFigures":
        """Return the figures with the stack depths of other ones, or with none."""
        values = {name: value for name, value in self.metrics.items() if not is_stack_metric(name)}
        if other:
            values |= {name: value for name, value in other.metrics.items() if is_stack_metric(name)}
        return replace(self, metrics=values, stack=other.stack if other else None)

    def length(self, metric: str) -> int | None:
        """Return the length of the region, the memory or the stack that a metric is about, if that is known."""
        if is_stack_metric(metric):
            return self.stack.size(metric) if self.stack else None
        for memory in self.memories:
            if metric == metrics.MEMORY_PREFIX + memory.name:
                return memory.length
        region = self.region(metric)
        return region.length if region else None

    def region(self, metric: str) -> Region | None:
        """Return the region that a region's or a component's metric is about, if the binary has it."""
        name = metrics.region_of(metric)
        for region in self.regions:
            if region.name == name:
                return region
        return None

    def with_regions_renamed(self, renamed: Mapping[str, str]) -> "BinaryFigures":
        """Return the figures with some regions under their new names, which `renamed` has by the old ones."""
        return replace(
            self,
            metrics={
                metrics.with_region_renamed(name, renamed): value for name, value in self.metrics.items()
            },
            regions=[replace(region, name=renamed.get(region.name, region.name)) for region in self.regions],
        )

    def value_for_growth(self, metric: str) -> int | None:
        """Return the value that growth is measured on, or None if the binary does not have the metric.

        A component with no bytes in one of the binary's regions has the value 0 there.
        """
        if metric in self.metrics:
            return self.metrics[metric]
        return 0 if self.region(metric) else None

    def value_for_max(self, metric: str) -> int | None:
        """Return the value that `max` is measured on. It differs only for a region, where gaps count too."""
        region = self.region(metric)
        if region and metric.startswith(metrics.REGION_PREFIX):
            return region.value_for_max
        return self.value_for_growth(metric)


@dataclass(frozen=True)
class BudgetResult:
    """The verdict of one rule on one metric. Without a rule, it is about the binary as a whole."""

    metric: str | None
    old: int | None
    new: int | None
    verdict: Verdict
    rule: Rule | None = None
    limit: int | None = None  # in bytes or ticks, even if the budget gives a percentage
    reason: Reason | None = None
    not_judged: NotJudged | None = None  # why the growth is unknown, even where the verdict lets it pass

    @property
    def judgement(self) -> Judgement:
        """The outcome, in the terms that all commands share. A binary that failed was not judged."""
        if self.verdict == "breach":
            return Judgement.BREACHED
        if self.not_judged or self.verdict == "failed":
            return Judgement.NOT_JUDGED
        return Judgement.ACCEPTED if self.verdict == "accepted" else Judgement.PASSED

    @property
    def growth(self) -> int:
        """The change from the old value to the new one. A missing value counts as 0."""
        return (self.new or 0) - (self.old or 0)

    @property
    def headroom(self) -> int | None:
        """How far the new value is under a `max`: negative if it is over, and None if no `max` was judged."""
        if self.rule == "max_growth" or self.limit is None or self.new is None:
            return None
        return self.limit - self.new


def applies(budget: Budget, target: str, binary: str) -> bool:
    """Return whether a budget's `target` and `binary` patterns match these names."""
    return fnmatchcase(target, budget.target) and fnmatchcase(binary, budget.binary)


def resolve_metric(
    budget: Budget, builds: Sequence[BinaryFigures], components: Collection[str] = ()
) -> str | None:
    """Return the stored name of a budget's metric, such as region:FLASH for FLASH, or None if there is none.

    `builds` has the figures of the builds to look in, the newest first. A metric written COMPONENT@REGION is
    found even if that component has no bytes there, provided that it is among the configured `components`.
    """
    available = {name for figures in builds for name in figures.names}
    if "@" in budget.metric:
        for component in components:
            available.update(
                f"{metrics.COMPONENT_PREFIX}{component}@{region.name}" for region in builds[0].regions
            )
    return metrics.resolve(budget.metric, available)


def max_limit(amount: BytesOrPercent, metric: str, figures: BinaryFigures) -> int:
    """Return a budget's `max` as a number. A percentage is of the length of the metric's region, memory or stack."""
    if not amount.is_percent:
        return amount.of(0)
    length = figures.length(metric)
    if length is None and is_stack_metric(metric):
        raise InputError(
            f'the budget "{amount}" on {metric} needs the size of that stack; '
            "give bytes, or the size in the target's stack table"
        )
    if length is None and metric.startswith(metrics.MEMORY_PREFIX):
        raise InputError(
            f'the budget max = "{amount}" on {metric} needs a length, which the link does not know; give bytes'
        )
    if length is None:
        raise InputError(
            f'the budget max = "{amount}" on {metric} needs a region with a length; '
            "give bytes, or a link map, `linker_script` or `regions`"
        )
    return amount.of(length)


def judge(
    budget: Budget, metric: str, old: BinaryFigures | None, new: BinaryFigures, accepted: str | None
) -> Iterator[BudgetResult]:
    """Yield a result for each rule that the budget has: `max`, then `max_growth`.

    `old` is None if the binary has no base. `accepted` is the reason for growth that a commit message gives; it
    lifts a `max_growth`, but never a `max`. If the new binary lacks the metric, the only result is a failure,
    because a budget that cannot be judged must not pass.
    """
    if (at_least := new.lower_bound(metric)) is not None:
        yield from _judge_unbounded(budget, metric, old=old, new=new, at_least=at_least)
        return
    value = new.value_for_max(metric)
    if value is None:
        yield BudgetResult(
            metric,
            old=old.value_for_growth(metric) if old else None,
            new=None,
            verdict="failed",
            rule="max" if budget.max else "max_growth",
            reason=MetricNotMeasured(metric),
        )
        return
    if budget.max:
        yield _judge_max(metric, old=old, value=value, limit=max_limit(budget.max, metric, new))
    if budget.max_growth:
        yield _judge_growth(metric, old=old, new=new, allowed=budget.max_growth, accepted=accepted)


def _judge_unbounded(
    budget: Budget, metric: str, *, old: BinaryFigures | None, new: BinaryFigures, at_least: int
) -> Iterator[BudgetResult]:
    """A depth with no bound never passes. It is a breach if it had a bound, or if what is known is over a `max`."""
    before = old.metrics.get(metric) if old else None
    amounts: dict[Rule, BytesOrPercent | None] = {"max": budget.max, "max_growth": budget.max_growth}
    for rule, amount in amounts.items():
        if amount:
            limit = max_limit(amount, metric, new)
            result = BudgetResult(metric, old=before, new=None, verdict="new", rule=rule, limit=limit)
            if before is not None or (rule == "max" and at_least > limit):
                yield replace(result, verdict="breach", reason=NoBound(metric, at_least))
            else:
                yield replace(result, not_judged=NotJudged(Obstacle.UNBOUNDED, detail=metric))


def _judge_max(metric: str, *, old: BinaryFigures | None, value: int, limit: int) -> BudgetResult:
    verdict: Verdict
    if value > limit:
        verdict = "breach"
    elif old is None:
        verdict = "new"
    else:
        verdict = "ok"
    old_value = old.value_for_max(metric) if old else None
    return BudgetResult(metric, old=old_value, new=value, verdict=verdict, rule="max", limit=limit)


def _judge_growth(
    metric: str,
    *,
    old: BinaryFigures | None,
    new: BinaryFigures,
    allowed: BytesOrPercent,
    accepted: str | None,
) -> BudgetResult:
    before = old.value_for_growth(metric) if old else None
    after = new.value_for_growth(metric) or 0
    if old is None or before is None:
        return BudgetResult(metric, old=None, new=after, verdict="new", rule="max_growth")

    limit = max_limit(allowed, metric, new) if is_stack_metric(metric) else allowed.of(before)
    # Only ticks vary between runs. A change within that variation may be chance, so it is no breach.
    noise = max(old.ticks_spread, new.ticks_spread) if metric == "ticks" else 0
    result = BudgetResult(metric, old=before, new=after, verdict="ok", rule="max_growth", limit=limit)
    if result.growth <= max(limit, noise):
        return result
    if accepted:
        return replace(result, verdict="accepted", reason=AcceptedGrowth(accepted))
    return replace(result, verdict="breach")
