"""The budgets of today's configuration, as a review applies them.

Budgets are judged by `budgets.rules`, as they are for `check`. But a review does not stop at a budget that cannot
be judged: that becomes a `Gap`, of one binary or, if the budget matches none, of the review as a whole.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from footprint.binary.stack_summary import is_stack_metric
from footprint.budgets import rules
from footprint.budgets.rules import BinaryFigures, BudgetResult
from footprint.config.schema import Budget
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.history.timeline import BinaryHistory
from footprint.judgement.not_judged import NotJudged, Obstacle
from footprint.review.gaps import Gap
from footprint.review.logs import LoggedRelease
from footprint.review.notes import (
    BudgetForOtherBinaries,
    BudgetNotApplicable,
    BudgetWithoutBound,
    BudgetWithoutMetric,
    ReviewNote,
)
from footprint.store import metrics
from footprint.store.records import LogEntry, SeriesParts
from footprint.store.stack_figures import are_comparable


class ProjectBudgets:
    """Says which binaries each budget is for. It looks at every log, also those that are not reviewed."""

    def __init__(self, settings: Settings, logged: LoggedRelease) -> None:
        self.components = list(settings.file.components)
        self._budgets = settings.file.budgets
        self._logged = logged

    def for_binary(self, history: BinaryHistory) -> list[Budget]:
        """Return the budgets that match a binary, by its log's name or by the name that it has today."""
        names = [(target, history.binary) for target in _target_names(history.series, history.series_parts)]
        if history.rows and (today := self._logged.configured.successor(history, history.rows[-1].sha)):
            names.append((today.target.name, today.binary))
        return [budget for budget in self._budgets if any(rules.applies(budget, *name) for name in names)]

    def unmatched(self) -> Iterator[Gap]:
        """Yield a gap for each budget whose `target` and `binary` match no binary of the project."""
        names = [(binary.target.name, binary.binary) for binary in self._logged.configured.all]
        for budget in self._budgets:
            if not any(rules.applies(budget, *name) for name in [*names, *self._newest_rows]):
                patterns = f"{budget.target}/{budget.binary}"
                yield Gap("budget", NotJudged(Obstacle.UNMATCHED_BUDGET, detail=patterns))

    def is_for_other_binaries(self, budget: Budget, history: BinaryHistory) -> bool:
        """Return whether a budget whose metric a binary lacks is meant for the others that its patterns match.

        A budget on `ticks` for all targets, for example, is for those that are run. As in `check`, that holds only
        if another binary has the metric, and this one was measured in full and has never had it.
        """
        newest = history.rows[-1]
        if newest.record is None or newest.failure:
            return False
        if _has_metric(budget, history.rows):
            return False
        return any(
            rules.applies(budget, *name) and _has_metric(budget, rows)
            for name, rows in self._newest_rows.items()
        )

    @cached_property
    def _newest_rows(self) -> dict[tuple[str, str], list[LogEntry]]:
        """The last row of each log, by the names of its target and binary.

        The log of a binary that footprint built and no longer configures is left out: no budget guards it now.
        """
        store, configured = self._logged.store, self._logged.configured.all
        configured_names = {(binary.target.name, binary.binary) for binary in configured}
        newest: dict[tuple[str, str], list[LogEntry]] = {}
        for series in store.series():
            for binary in store.binaries(series):
                row = store.log(series, binary).last_row()
                record = row.record if row else None
                was_built = bool(configured and record and record.method != "external")
                for target in _target_names(series, record.series if record else None):
                    if not was_built or (target, binary) in configured_names:
                        newest.setdefault((target, binary), []).extend([row] if row else [])
        return newest


class BinaryBudgets:
    """The budgets that apply to one binary. Each that cannot be judged has one of `gaps`, and one of `notes`."""

    def __init__(
        self, budgets: ProjectBudgets, history: BinaryHistory, *, start: int, has_todays_components: bool
    ) -> None:
        self.notes: list[ReviewNote] = []
        self.gaps: list[Gap] = []
        self.lost_bounds: list[str] = []  # the stack depths that breach a budget by having no bound
        self._start = start
        self.maxima: dict[str, int] = {}  # the tightest `max` of each metric
        self._growth_budgets: list[tuple[str, Budget]] = []  # each with its metric, and without its `max`
        self._project_budgets = budgets
        self._history = history
        self._has_todays_components = has_todays_components
        if not history.rows:
            return
        for budget in budgets.for_binary(history):
            try:
                self._add(budget)
            except InputError as error:
                self.notes.append(BudgetNotApplicable(str(error)))
                self.gaps.append(Gap("budget", NotJudged(Obstacle.UNUSABLE_BUDGET, detail=str(error))))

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
        if not are_comparable(old.stack, new.stack):
            before = before.with_stack_of(None)
        exceeded = []
        for metric, budget in self._growth_budgets:
            with suppress(InputError):  # a percentage of a stack whose size this row does not know
                results = rules.judge(budget, metric, old=before, new=after, accepted=reason)
                exceeded += [result for result in results if result.verdict in ("breach", "accepted")]
        return exceeded

    def _add(self, budget: Budget) -> None:
        row = self._history.rows[-1]
        newest = BinaryFigures.from_entry(row)
        metric = rules.resolve_metric(budget, [newest], self._project_budgets.components)
        if metric is None and self._project_budgets.is_for_other_binaries(budget, self._history):
            self.notes.append(BudgetForOtherBinaries(budget.metric))
            return
        if metric is None or (
            metric.startswith(metrics.COMPONENT_PREFIX) and not self._has_todays_components
        ):
            self.notes.append(BudgetWithoutMetric(budget.metric))
            self.gaps.append(
                Gap("budget", NotJudged(Obstacle.METRIC_MISSING, sha=row.sha, detail=budget.metric))
            )
            return
        if newest.lower_bound(metric) is not None:
            self._add_unbounded(budget, metric, newest)
            return
        if budget.max_growth and is_stack_metric(metric):
            rules.max_limit(budget.max_growth, metric, newest)  # raises an error if it cannot be applied
        if budget.max_growth:
            self._growth_budgets.append((metric, budget.model_copy(update={"max": None})))
        if budget.max:
            limit = rules.max_limit(budget.max, metric, newest)
            self.maxima[metric] = min(limit, self.maxima.get(metric, limit))

    def _add_unbounded(self, budget: Budget, metric: str, newest: BinaryFigures) -> None:
        """As in `check`, with the release's last row that had a bound for the base."""
        bounded = [row for row in self._history.rows[self._start :] if metric in row.metrics]
        old = BinaryFigures.from_entry(bounded[-1]) if bounded else None
        results = list(rules.judge(budget, metric, old=old, new=newest, accepted=None))
        self.notes.append(BudgetWithoutBound(metric))
        if any(result.verdict == "breach" for result in results):
            self.lost_bounds.append(metric)
        else:
            self.gaps.append(Gap("budget", NotJudged(Obstacle.UNBOUNDED, detail=metric)))


def _has_metric(budget: Budget, rows: Sequence[LogEntry]) -> bool:
    try:
        return (
            metrics.resolve(budget.metric, {name for row in rows for name in metrics.names_in(row)})
            is not None
        )
    except InputError:  # it fits several
        return True


def _target_names(series: str, parts: SeriesParts | None) -> list[str]:
    """Return the name of a log's target, or every name that it could have.

    A log with no records has only its folder's name, which does not say where the target's name ends:
    `cortex_m_release` may belong to `cortex`, `cortex_m` or `cortex_m_release`.
    """
    if parts:
        return [parts.target]
    words = series.split("_")
    return ["_".join(words[:count]) for count in range(1, len(words) + 1)]
