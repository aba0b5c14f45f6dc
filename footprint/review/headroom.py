"""One binary's metrics at the two ends of a release, against its regions and budgets."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, pairwise
from typing import Literal

from footprint.budgets import rules
from footprint.budgets.rules import BinaryFigures, BudgetResult
from footprint.config.schema import Budget
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.history.timeline import BinaryHistory
from footprint.review.forecast import Growth, RunOut, growth_of
from footprint.store import metrics
from footprint.store.metrics import values_of
from footprint.store.records import LogEntry


@dataclass(frozen=True)
class Limit:
    kind: Literal["budget", "region"]
    size: int
    headroom: int  # negative when it is exceeded
    run_out: RunOut | None


@dataclass(frozen=True)
class MetricSummary:
    metric: str
    old: int
    new: int
    since: str | None  # the SHA that `old` is of, where the release's first row lacks the metric
    limits: Sequence[Limit]  # the tightest first
    growth: Growth
    is_key: bool  # shown in the summary

    @property
    def delta(self) -> int:
        return self.new - self.old

    @property
    def ceiling(self) -> int | None:
        """The value at which the tightest limit is met. Gaps in a region count towards it, but not towards `new`."""
        return self.new + self.limits[0].headroom if self.limits else None


@dataclass(frozen=True)
class ComponentChange:
    metric: str
    old: int
    new: int

    @property
    def delta(self) -> int:
        return self.new - self.old


class BinaryBudgets:
    """Today's budgets for one binary. One that cannot be judged from the log gets a note."""

    def __init__(self, settings: Settings, history: BinaryHistory) -> None:
        self.notes: list[str] = []
        self.maxima: dict[str, int] = {}
        self._growth: list[tuple[str, Budget]] = []
        # A log with no records does not say where in its folder's name the target's name ends.
        words = accumulate(history.series.split("_"), "{}_{}".format)
        targets = [history.parts.target] if history.parts else list(words)
        for budget in settings.file.budgets if history.rows else ():
            if any(rules.applies(budget, target, history.binary) for target in targets):
                try:
                    self._adopt(budget, BinaryFigures.of(history.rows[-1]), list(settings.file.components))
                except InputError as error:
                    self.notes.append(f"A budget is not judged: {error}.")

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys([*self.maxima, *(metric for metric, _ in self._growth)]))

    def excesses(self, old: LogEntry, new: LogEntry, accepted: str | None) -> list[BudgetResult]:
        return [
            ruling
            for metric, budget in self._growth
            for ruling in rules.judge(budget, metric, BinaryFigures.of(old), BinaryFigures.of(new), accepted)
            if ruling.verdict in ("breach", "accepted")
        ]

    def _adopt(self, budget: Budget, newest: BinaryFigures, components: Sequence[str]) -> None:
        if (metric := rules.metric_of(budget, [newest], components)) is None:
            raise InputError(f"the newest row has no {budget.metric}")
        if budget.max_growth:
            self._growth.append((metric, budget.model_copy(update={"max": None})))
        if budget.max:
            limit = rules.max_limit(budget.max, metric, newest)
            self.maxima[metric] = min(limit, self.maxima.get(metric, limit))


def measures_of(history: BinaryHistory, start: int, budgeted: BinaryBudgets) -> list[MetricSummary]:
    """Regions first. Components are here only where a budget names them."""
    rows, dates = history.rows, history.dates()
    if not rows:
        return []
    newest = BinaryFigures.of(rows[-1])
    lengths = {metrics.REGION + each.name: each.length for each in newest.regions if each.length}
    regions = [name for name in lengths if any(values_of(rows[start:], name))]
    key = [*regions, *budgeted.metrics, "total", "arena", "ticks"]
    built_in = [name for name in metrics.BUILT_IN if name in newest.metrics]
    is_code = [True, *(metrics.cause(*pair) == "code" for pair in pairwise(rows))]
    measures = []
    for name in dict.fromkeys(
        [*regions, *(name for name in budgeted.metrics if name not in built_in), *built_in]
    ):
        values = values_of(rows, name)
        known = [(index, value) for index, value in enumerate(values) if value is not None]
        first, old = next(each for each in known if each[0] >= start)
        growth = _growth_of_code(known, dates, is_code)
        sizes: dict[Literal["budget", "region"], int | None] = {
            "budget": budgeted.maxima.get(name),
            "region": lengths.get(name),
        }
        needed = newest.value_for_max(name) or 0
        limits = [
            Limit(kind, size, size - needed, growth.run_out(size - needed))
            for kind, size in sizes.items()
            if size is not None
        ]
        limits.sort(key=lambda limit: limit.size)
        since = rows[first].sha if first > start else None
        measures.append(MetricSummary(name, old, known[-1][1], since, limits, growth, name in key))
    return measures


def component_changes(rows: Sequence[LogEntry]) -> list[ComponentChange]:
    """From the first row that was divided as the newest is, to the newest; the largest first."""
    newest = rows[-1]
    if newest.record is None:
        return []
    first = next(
        row for row in rows if row.record and row.record.components_id == newest.record.components_id
    )
    names = dict.fromkeys(
        name for row in reversed(rows) for name in row.metrics if name.startswith(metrics.COMPONENT)
    )
    changes = [
        ComponentChange(name, first.metrics.get(name, 0), newest.metrics.get(name, 0)) for name in names
    ]
    return sorted(changes, key=lambda each: -each.new)


def _growth_of_code(
    known: Sequence[tuple[int, int]], dates: Sequence[datetime], is_code: Sequence[bool]
) -> Growth:
    """A new toolchain uses headroom up once, but says nothing of the pace."""
    changes = ((new - old) * is_code[index] for (_, old), (index, new) in pairwise(known))
    return growth_of([dates[index] for index, _ in known], list(accumulate(changes, initial=0)))
