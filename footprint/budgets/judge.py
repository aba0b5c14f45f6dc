"""Comparing one binary with its base, and judging it against every budget that applies to it.

`budgets.check` passes in the two versions of the binary, and gets a `CheckedBinary`. The verdict of each single
budget comes from `budgets.rules`.
"""

from dataclasses import replace

from footprint.binary.diff import diff_snapshots
from footprint.binary.snapshot import Snapshot
from footprint.budgets import rules
from footprint.budgets.base_builds import BinaryVersion
from footprint.budgets.reasons import NoBase, Reason
from footprint.budgets.results import CheckedBinary
from footprint.budgets.rules import BinaryFigures, BudgetResult, Verdict
from footprint.config.target import Target
from footprint.measure.project import Project
from footprint.store.metrics import COMPONENT_PREFIX, collect_metrics


class BinaryJudge:
    """Judges the binaries of one run of `check`, and remembers which budgets it has used."""

    def __init__(self, project: Project, accepted: str | None) -> None:
        self._project = project
        self._budgets = project.settings.file.budgets or rules.DEFAULT_BUDGETS
        self._accepted = accepted
        self.matched_budgets: set[int] = set()  # their indexes in the configuration

    def judge(
        self, target: Target, binary: str, *, base: BinaryVersion, head: BinaryVersion
    ) -> CheckedBinary:
        """Judge a binary of the branch.

        A failed build or run is a result of its own, before those of the budgets. A binary to which no budget
        applies gets one result for its total size, so that it is still listed.
        """
        old, new = self._figures(base, target), self._figures(head, target)
        old_snapshot, new_snapshot = self._snapshot(base), self._snapshot(head)
        failure = head.entry.failure if head.entry else None

        results = []
        if failure:
            results.append(_whole_binary_result("failed", old=old, new=new, reason=failure))
        results += self._apply_budgets(target, binary, old=old, new=new, has_failed=failure is not None)
        if new and not results:
            results.append(_whole_binary_result("ok" if old else "new", old=old, new=new))

        diff = None
        if old_snapshot and new_snapshot:
            diff = diff_snapshots(old_snapshot, new_snapshot)
        return CheckedBinary(
            target=target.name,
            series=target.series,
            binary=binary,
            budget_results=[_explain_if_new(result, base.no_base) for result in results],
            old=old,
            new=new,
            diff=diff,
            failure=failure,
            no_base=base.no_base,
        )

    def removed(self, target: Target, binary: str, base: BinaryVersion) -> CheckedBinary:
        """Return the result for a binary that the base has and the branch does not."""
        old = self._figures(base, target)
        return CheckedBinary(
            target=target.name,
            series=target.series,
            binary=binary,
            budget_results=[_whole_binary_result("removed", old=old, new=None)],
            old=old,
        )

    def _apply_budgets(
        self,
        target: Target,
        binary: str,
        *,
        old: BinaryFigures | None,
        new: BinaryFigures | None,
        has_failed: bool,
    ) -> list[BudgetResult]:
        components = [component.name for component in target.rules.components]
        results: list[BudgetResult] = []
        for index, budget in enumerate(self._budgets):
            if not rules.applies(budget, target.name, binary):
                continue
            if has_failed:  # the failure may be why the metric is missing, so the budget is not to blame
                self.matched_budgets.add(index)
            if new is None:
                continue
            versions = [new, old] if old else [new]
            if metric := rules.resolve_metric(budget, versions, components):
                self.matched_budgets.add(index)
                results += rules.judge(budget, metric, old=old, new=new, accepted=self._accepted)
        return results

    def _figures(self, version: BinaryVersion, target: Target) -> BinaryFigures | None:
        """Return a version's figures, or None if it is missing or was not linked."""
        if version.entry is None or not version.entry.succeeded:
            return None
        values = dict(version.entry.metrics)
        # Both versions are divided into today's components, or a changed pattern would look like growth.
        if snapshot := self._snapshot(version):
            values = {name: value for name, value in values.items() if not name.startswith(COMPONENT_PREFIX)}
            values |= collect_metrics(snapshot, target.rules.components)
        return replace(BinaryFigures.from_entry(version.entry), metrics=values)

    def _snapshot(self, version: BinaryVersion) -> Snapshot | None:
        if version.entry is None:
            return None
        return self._project.store.snapshot(version.series, version.entry)


def _whole_binary_result(
    verdict: Verdict, *, old: BinaryFigures | None, new: BinaryFigures | None, reason: Reason | None = None
) -> BudgetResult:
    """Return a result that comes from no budget. Its values are the binary's total size."""
    return BudgetResult("total", old=_total(old), new=_total(new), verdict=verdict, reason=reason)


def _total(figures: BinaryFigures | None) -> int | None:
    return figures.metrics["total"] if figures else None


def _explain_if_new(result: BudgetResult, no_base: NoBase | None) -> BudgetResult:
    if result.verdict == "new":
        return replace(result, reason=no_base)
    return result
