"""Comparing one binary with its base, and judging it against every budget that applies to it.

`budgets.check` passes in the two versions of the binary, and gets a `CheckedBinary`. The verdict of each single
budget comes from `budgets.rules`. This module decides what follows where growth could not be judged.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from footprint.binary.diff import diff_snapshots
from footprint.binary.figures import pair_regions
from footprint.binary.snapshot import Snapshot
from footprint.binary.stack_summary import is_stack_metric
from footprint.budgets import rules
from footprint.budgets.base_builds import BinaryVersion
from footprint.budgets.defaults import judge_defaults
from footprint.budgets.loosened import find_loosened
from footprint.budgets.new_regions import growth_in_unknown_region, share_a_region, with_new_regions_empty
from footprint.budgets.reasons import AcceptedGrowth, Reason
from footprint.budgets.results import CheckedBinary
from footprint.budgets.rules import BinaryFigures, BudgetResult, Verdict
from footprint.budgets.stack import NO_COMPARABLE_BASE, judge_overflows, needs_comparable_base
from footprint.config.quantities import BytesOrPercent
from footprint.config.rules import Component
from footprint.config.schema import Budget
from footprint.config.target import Target
from footprint.errors import InputError
from footprint.judgement.not_judged import NotJudged, Obstacle
from footprint.judgement.predecessors import unpaired_regions
from footprint.measure.project import Project
from footprint.measure.stack_settings import stack_budgets
from footprint.store.metrics import COMPONENT_PREFIX, collect_metrics, region_of, with_region_renamed
from footprint.store.stack_figures import are_comparable


class BinaryJudge:
    """Judges the binaries of one run of `check`, and remembers which budgets it has used."""

    def __init__(self, project: Project, accepted: str | None, base_budgets: Sequence[Budget] | None) -> None:
        """`accepted` is the text of the branch's footers. `base_budgets` is None if they are not known."""
        self._project = project
        self._budgets = project.settings.file.budgets
        self._base_budgets = base_budgets
        self._accepted = accepted
        self.matched_budgets: set[int] = set()  # their indexes in the configuration

    def judge(
        self,
        target: Target,
        *,
        base: BinaryVersion,
        head: BinaryVersion,
        measure_stack: Callable[[], BinaryVersion | None] | None = None,
    ) -> CheckedBinary:
        """Judge a binary of the branch.

        A failed build or run is a result of its own, before those of the budgets. A binary to which no budget
        applies gets one result for its total size, so that it is still listed. `measure_stack` gets the base
        again, with its stack analysed like the branch's. It is called only if a verdict needs that.
        """
        components = target.rules.components
        if _are_map_and_image(base, head):
            base = replace(base, entry=None, no_base=NotJudged(Obstacle.MAP_AND_IMAGE))
        old_as_named, new = self._figures(base, components), self._figures(head, components)
        old, renamed_regions = old_as_named, {}
        old_snapshot, new_snapshot = self._snapshot(base), self._snapshot(head)
        if old_as_named and new:
            renamed_regions = dict(pair_regions(old_as_named.regions, new.regions).renamed)
            old = old_as_named.with_regions_renamed(renamed_regions)
        if old and new and new.has_stack and not are_comparable(old.stack, new.stack):
            budgets = stack_budgets(self._project.settings, head.target, head.name.binary)
            again = None
            if measure_stack and needs_comparable_base(budgets, old=old, new=new):
                again = measure_stack()
            old = old.with_stack_of(self._figures(again, components) if again else None)
            if again:
                old_snapshot = _with_stack_of(self._snapshot(again), old=old_snapshot, new=new_snapshot)
        failure = head.entry.failure if head.entry else None

        gap, compared_with = base.no_base, old
        if old and new:
            gap = unpaired_regions(old.regions, new.regions, any_loss=True)
            if not gap and share_a_region(old, new):
                compared_with = with_new_regions_empty(old, new)

        results = []
        if failure:
            results.append(_whole_binary_result("failed", old=old, new=new, reason=failure))
        results += self._apply_budgets(
            head, components, old=compared_with, new=new, has_failed=failure is not None
        )
        loosened = []
        if new:
            # Both sets of budgets are applied to the same figures, so that only their limits can differ.
            at_base = _figures_for_limits(base, old=old_as_named, new=new)
            under_base = self._apply_base_budgets(
                base, components, old=at_base, new=new, renamed_regions=renamed_regions
            )
            own = self._apply_budgets(
                head, components, old=at_base.with_regions_renamed(renamed_regions), new=new, has_failed=False
            )
            loosened = list(find_loosened(under_base, own))
            if base.no_base is None or base.no_base.obstacle is Obstacle.NEW:
                results += judge_overflows(new, as_configured=old_as_named, comparable=old)
            results = self._account_for_gaps(results, base, gap=gap, old=old, new=new)

        return CheckedBinary(
            target=target.name,
            series=head.name.series,
            binary=head.name.binary,
            budget_results=results,
            old=old,
            new=new,
            diff=diff_snapshots(old_snapshot, new_snapshot) if old_snapshot and new_snapshot else None,
            failure=failure,
            renamed_from=base.name if base.name != head.name else None,
            renamed_regions=renamed_regions,
            loosened=loosened,
        )

    def removed(self, base: BinaryVersion) -> CheckedBinary:
        """Return the result for a binary that the base has and the branch does not."""
        old = self._figures(base, components=())
        return CheckedBinary(
            target=base.target,
            series=base.name.series,
            binary=base.name.binary,
            budget_results=[_whole_binary_result("removed", old=old, new=None)],
            old=old,
        )

    def _apply_budgets(
        self,
        head: BinaryVersion,
        components: Sequence[Component],
        *,
        old: BinaryFigures | None,
        new: BinaryFigures | None,
        has_failed: bool,
    ) -> list[BudgetResult]:
        if new and not self._budgets:
            return list(judge_defaults(old, new, self._accepted))
        results: list[BudgetResult] = []
        for index, budget in enumerate(self._budgets):
            if not rules.applies(budget, head.target, head.name.binary):
                continue
            if has_failed:  # the failure may be why the metric is missing, so the budget is not to blame
                self.matched_budgets.add(index)
            if new is None:
                continue
            versions = [new, old] if old else [new]
            if metric := rules.resolve_metric(budget, versions, [component.name for component in components]):
                self.matched_budgets.add(index)
                results += rules.judge(budget, metric, old=old, new=new, accepted=self._accepted)
        return results

    def _apply_base_budgets(
        self,
        base: BinaryVersion,
        components: Sequence[Component],
        *,
        old: BinaryFigures,
        new: BinaryFigures,
        renamed_regions: Mapping[str, str],
    ) -> Iterator[BudgetResult]:
        """Yield what the base's budgets would say of the branch's binary. `old` has the base's names of regions.

        A `max` that is a share of a region is of the base's region, so a longer region counts as a looser budget.
        """
        if self._base_budgets is None or (base.no_base and base.no_base.obstacle is Obstacle.NEW):
            return
        renamed = old.with_regions_renamed(renamed_regions)
        if not self._base_budgets and self._budgets:
            yield from judge_defaults(renamed, new, accepted=None)
        for budget in self._base_budgets:
            if not rules.applies(budget, base.target, base.name.binary):
                continue
            with suppress(InputError):  # a budget that could not be applied limited nothing
                written = rules.resolve_metric(budget, [old], [component.name for component in components])
                if written is None:
                    continue
                metric = with_region_renamed(written, renamed_regions)
                if budget.max:
                    limit = rules.max_limit(budget.max, metric, renamed)
                    budget = budget.model_copy(update={"max": BytesOrPercent(Fraction(limit))})
                judged = new if new.value_for_max(metric) is not None else renamed
                yield from rules.judge(budget, metric, old=renamed, new=judged, accepted=None)

    def _account_for_gaps(
        self,
        results: Sequence[BudgetResult],
        base: BinaryVersion,
        *,
        gap: NotJudged | None,
        old: BinaryFigures | None,
        new: BinaryFigures,
    ) -> list[BudgetResult]:
        """Return the results with a reason for all growth that was not judged, and the verdict that follows."""
        explained = []
        for result in results:
            if result.not_judged:
                result = self._not_judged(result, result.not_judged)
            elif result.verdict == "new" and result.rule == "max_growth":
                why = gap or _why_base_lacks(str(result.metric), base, old=old, new=new)
                result = self._not_judged(result, why)
            elif result.verdict == "new":
                result = replace(result, reason=gap)
            explained.append(result)
        if gap and not any(result.not_judged for result in explained):
            explained.append(self._not_judged(_whole_binary_result("new", old=old, new=new), gap))
        return explained or [_whole_binary_result("ok", old=old, new=new)]

    def _not_judged(self, result: BudgetResult, why: NotJudged) -> BudgetResult:
        result = replace(result, not_judged=why, reason=why)
        if not why.stops_a_merge:
            return result
        if self._accepted:
            return replace(result, verdict="accepted", reason=AcceptedGrowth(self._accepted))
        return replace(result, verdict="not_judged")

    def _figures(self, version: BinaryVersion, components: Sequence[Component]) -> BinaryFigures | None:
        """Return a version's figures, or None if it is missing or was not linked."""
        if version.entry is None or not version.entry.succeeded:
            return None
        values = dict(version.entry.metrics)
        # Both versions are divided into today's components, or a changed pattern would look like growth.
        if snapshot := self._snapshot(version):
            values = {name: value for name, value in values.items() if not name.startswith(COMPONENT_PREFIX)}
            values |= collect_metrics(snapshot, components)
        return replace(BinaryFigures.from_entry(version.entry), metrics=values)

    def _snapshot(self, version: BinaryVersion) -> Snapshot | None:
        if version.entry is None:
            return None
        return self._project.store.snapshot(version.name.series, version.entry)


def _are_map_and_image(base: BinaryVersion, head: BinaryVersion) -> bool:
    """A link that overflowed leaves only its map, and is still compared: that shows what made it overflow."""
    if base.entry is None or head.entry is None or not head.entry.succeeded:
        return False
    return base.entry.source is not head.entry.source


def _with_stack_of(again: Snapshot | None, *, old: Snapshot | None, new: Snapshot | None) -> Snapshot | None:
    """Return the base's snapshot with the stack that was analysed `again`, to be compared with the branch's."""
    if not (old and again and again.stack and new and new.stack):
        return old
    return replace(old, stack=replace(again.stack, basis=new.stack.basis), frames=again.frames)


def _figures_for_limits(
    base: BinaryVersion, *, old: BinaryFigures | None, new: BinaryFigures
) -> BinaryFigures:
    """Return the base's figures, with the branch's in place of those that a failed build or run has left out."""
    if old is None:
        return new
    if not old.has_stack:
        old = old.with_stack_of(new)
    if base.entry and base.entry.failure:
        return replace(old, metrics={**new.metrics, **old.metrics})
    return old


def _why_base_lacks(
    metric: str, base: BinaryVersion, *, old: BinaryFigures | None, new: BinaryFigures
) -> NotJudged:
    """Return why a measured base has no value of a metric: its run failed, its regions differ, or the metric is new."""
    if old and region_of(metric) and (reason := growth_in_unknown_region(old, new)):
        return reason
    if old and is_stack_metric(metric) and not old.has_stack:
        return NO_COMPARABLE_BASE
    if old and old.lower_bound(metric) is not None:
        return NotJudged(Obstacle.NEW, detail=f"the base's {metric} has no bound")
    entry = base.entry
    if entry and entry.failure and metric in ("arena", "ticks"):
        return NotJudged.from_failure(entry.failure, entry.sha)
    return NotJudged(Obstacle.NEW, detail=f"the base has no {metric}")


def _whole_binary_result(
    verdict: Verdict, *, old: BinaryFigures | None, new: BinaryFigures | None, reason: Reason | None = None
) -> BudgetResult:
    """Return a result that comes from no budget. Its values are the binary's total size."""
    return BudgetResult("total", old=_total(old), new=_total(new), verdict=verdict, reason=reason)


def _total(figures: BinaryFigures | None) -> int | None:
    return figures.metrics["total"] if figures else None
