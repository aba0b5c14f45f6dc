"""Budgets applied to one binary."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from footprint.binary.figures import Region
from footprint.config.quantities import BytesOrPercent
from footprint.config.schema import Budget
from footprint.errors import InputError
from footprint.store import metrics
from footprint.store.records import LogEntry

Verdict = Literal["ok", "breach", "accepted", "new", "removed", "failed"]
DEFAULT_BUDGETS = [
    Budget.model_validate({"metric": metric, "max_growth": metrics.DEFAULT_THRESHOLD})
    for metric in ("text", "total")
]


@dataclass(frozen=True)
class BinaryFigures:
    metrics: Mapping[str, int]
    regions: Sequence[Region] = ()
    ticks_spread: int = 0

    @classmethod
    def of(cls, row: LogEntry) -> "BinaryFigures":
        record = row.record
        return cls(row.metrics, record.regions, record.ticks_spread) if record else cls(row.metrics)

    def region(self, metric: str) -> Region | None:
        return next((region for region in self.regions if region.name == metrics.region_of(metric)), None)

    def value_for_growth(self, metric: str) -> int | None:
        """The value that growth is measured on. A component with no bytes in a region is at zero."""
        return self.metrics.get(metric, 0 if self.region(metric) else None)

    def value_for_max(self, metric: str) -> int | None:
        """The value that `max` is measured on: for a region, gaps count."""
        region = self.region(metric)
        return (
            region.value_for_max
            if region and metric.startswith(metrics.REGION)
            else self.value_for_growth(metric)
        )


@dataclass(frozen=True)
class BudgetResult:
    metric: str | None
    old: int | None
    new: int | None
    verdict: Verdict
    rule: Literal["max", "max_growth"] | None = None
    limit: int | None = None
    reason: str | None = None


def applies(budget: Budget, target: str, binary: str) -> bool:
    return fnmatchcase(target, budget.target) and fnmatchcase(binary, budget.binary)


def metric_of(budget: Budget, sides: Sequence[BinaryFigures], components: Collection[str] = ()) -> str | None:
    """The stored name of the budget's metric in a binary that has it."""
    available = {name for side in sides for name in side.metrics}
    if "@" in budget.metric:
        available |= {
            f"{metrics.COMPONENT}{name}@{region.name}" for name in components for region in sides[0].regions
        }
    return metrics.resolve(budget.metric, available)


def max_limit(amount: BytesOrPercent, metric: str, figures: BinaryFigures) -> int:
    if not amount.is_share:
        return amount.of(0)
    region = figures.region(metric)
    if region is None or region.length is None:
        raise InputError(
            f'the budget max = "{amount}" on {metric} needs a region with a length; '
            "give bytes, or a link map, `linker_script` or `regions`"
        )
    return amount.of(region.length)


def judge(
    budget: Budget, metric: str, old: BinaryFigures | None, new: BinaryFigures, accepted: str | None
) -> Iterator[BudgetResult]:
    """`accepted` is the reason that a commit of the branch gives for growth."""
    rule: Literal["max", "max_growth"] = "max" if budget.max else "max_growth"
    if (value := new.value_for_max(metric)) is None:
        yield BudgetResult(
            metric,
            old.value_for_growth(metric) if old else None,
            None,
            "failed",
            rule,
            reason=f"{metric} is no longer measured",
        )
        return
    if budget.max:
        limit = max_limit(budget.max, metric, new)
        verdict: Verdict = "breach" if value > limit else "ok" if old else "new"
        yield BudgetResult(metric, old.value_for_max(metric) if old else None, value, verdict, "max", limit)
    if budget.max_growth:
        before, after = old.value_for_growth(metric) if old else None, new.value_for_growth(metric) or 0
        if old is None or before is None:
            yield BudgetResult(metric, None, after, "new", "max_growth")
            return
        limit = budget.max_growth.of(before)
        spread = max(old.ticks_spread, new.ticks_spread) if metric == "ticks" else 0
        verdict = "ok" if after - before <= max(limit, spread) else "accepted" if accepted else "breach"
        yield BudgetResult(
            metric, before, after, verdict, "max_growth", limit, accepted if verdict == "accepted" else None
        )
