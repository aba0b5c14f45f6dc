"""`check`: the working tree, or a binary that is already built, against its base and the budgets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from footprint.binary.diff import Diff, diff_snapshots
from footprint.budgets import rules
from footprint.budgets.base_builds import BaseBuilds, Side, base_of_file
from footprint.budgets.merge_base import accepted_reason, merge_base
from footprint.budgets.rules import BinaryFigures, BudgetResult
from footprint.budgets.unmatched import UnmatchedBudgets
from footprint.builder.diagnosis import Failure
from footprint.builder.jobs import BuiltBinary
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.errors import InputError
from footprint.measure import reuse
from footprint.measure.external import ExternalFile, external_record, measure_file
from footprint.measure.measurer import Measurer, open_measurer
from footprint.measure.placement import build_working_tree
from footprint.measure.project import Project
from footprint.store.dates import now
from footprint.store.metrics import COMPONENT, metrics_of


@dataclass(frozen=True)
class CheckedBinary:
    target: str
    series: str
    binary: str
    rulings: Sequence[BudgetResult]
    old: BinaryFigures | None = None
    new: BinaryFigures | None = None
    diff: Diff | None = None
    failure: Failure | None = None
    note: str | None = None  # why there is no base
    build_log: Path | None = None


@dataclass(frozen=True)
class CheckResult:
    base: str | None  # None for --base-file outside a repository
    head: str | None
    uncommitted: bool
    accepted: str | None
    binaries: Sequence[CheckedBinary] = field(default_factory=list)

    def count(self, verdict: rules.Verdict) -> int:
        return sum(ruling.verdict == verdict for each in self.binaries for ruling in each.rulings)

    @property
    def passed(self) -> bool:
        return not self.count("breach") and not self.count("failed")


def check(
    project: Project,
    selection: Selection,
    *,
    base: str | None = None,
    file: ExternalFile | None = None,
    base_file: Path | None = None,
    jobs: int | None = None,
) -> CheckResult:
    with open_measurer(project, reuse.FOR_CHECK, BuildOptions(jobs), write_log=False) as measurer:
        checker = Checker(project, measurer, base, needs_base=base_file is None)
        if file is None:
            return checker.working_tree(selection)
        target = project.settings.one_target(selection)
        head = measure_file(project, target, file)
        base_binary = None
        if base_file:
            base_binary = measure_file(
                project, target, ExternalFile(base_file, linker_script=file.linker_script)
            )
        return checker.file(target, file.binary, head, base_binary)


class Checker:
    def __init__(
        self, project: Project, measurer: Measurer, base: str | None, needs_base: bool = True
    ) -> None:
        self._project, self._measurer = project, measurer
        self._budgets = project.settings.file.budgets or rules.DEFAULT_BUDGETS
        self._matched: set[int] = set()
        self._gate = CheckResult(None, None, False, None)
        try:
            repository = project.repository
            head = repository.resolve("HEAD")
            self._gate = CheckResult(None, head, bool(project.uncommitted()), None)
            sha = merge_base(repository, head, base)
            self._gate = replace(
                self._gate, base=sha, accepted=accepted_reason(repository.commits_between(sha, head))
            )
        except InputError:
            if needs_base or base:
                raise

    def working_tree(self, selection: Selection) -> CheckResult:
        targets = self._project.settings.targets(selection)
        coverage = UnmatchedBudgets(
            self._project, [(each.name, name) for each in targets for name in each.binaries]
        )
        coverage.require_names()
        builds = BaseBuilds(self._measurer, str(self._gate.base), selection, [each.name for each in targets])
        judged = []
        for target in targets:
            head = self._measurer.record_working_tree(build_working_tree(self._measurer, target))
            base = builds.sides(target)
            for binary, entry in head.entries.items():
                result = self._judge(target, binary, base[binary], Side(target.series, entry))
                judged.append(replace(result, build_log=head.build_log))
            judged += [
                self._removed(target, binary, base[binary])
                for binary in base
                if binary not in target.binaries
            ]
        for target in builds.removed_targets:
            judged += [self._removed(target, binary, Side(target.series)) for binary in target.binaries]
        return self._finish(judged, coverage)

    def file(
        self, target: Target, binary: str, product: BuiltBinary, base_product: BuiltBinary | None
    ) -> CheckResult:
        coverage = UnmatchedBudgets(self._project, [(target.name, binary)])
        coverage.require_names()
        if base_product:
            old = self._held(target, base_product)
        else:
            old = base_of_file(self._measurer, str(self._gate.base), target, binary, product)
        return self._finish([self._judge(target, binary, old, self._held(target, product))], coverage)

    def _held(self, target: Target, product: BuiltBinary) -> Side:
        record = external_record(target, product, sha="", date=now())
        return Side(target.series, self._project.store.hold_in_memory(record, product.snapshot))

    def _figures(self, side: Side, target: Target) -> BinaryFigures | None:
        if side.entry is None or not side.entry.succeeded:
            return None
        values = dict(side.entry.metrics)
        # Both sides are divided by today's components, or a changed pattern would read as growth.
        if snapshot := self._project.store.snapshot(side.series, side.entry):
            values = {name: value for name, value in values.items() if not name.startswith(COMPONENT)}
            values |= metrics_of(snapshot, target.rules.components)
        return replace(BinaryFigures.of(side.entry), metrics=values)

    def _judge(self, target: Target, binary: str, base: Side, head: Side) -> CheckedBinary:
        old, new = self._figures(base, target), self._figures(head, target)
        before, after = (
            each.entry and self._project.store.snapshot(each.series, each.entry) for each in (base, head)
        )
        failure = head.entry.failure if head.entry else None
        rulings = []
        if failure:
            rulings.append(BudgetResult("total", _total(old), _total(new), "failed", reason=failure.message))
        components = [component.name for component in target.rules.components]
        for number, budget in enumerate(self._budgets):
            if not rules.applies(budget, target.name, binary):
                continue
            metric = rules.metric_of(budget, [new, old] if old else [new], components) if new else None
            if metric or failure:
                self._matched.add(number)
            if metric and new:
                rulings += rules.judge(budget, metric, old, new, self._gate.accepted)
        if new and not rulings:
            rulings.append(BudgetResult("total", _total(old), _total(new), "ok" if old else "new"))
        rulings = [replace(each, reason=base.note) if each.verdict == "new" else each for each in rulings]
        changes = diff_snapshots(before, after) if before and after else None
        return CheckedBinary(
            target.name, target.series, binary, rulings, old, new, changes, failure, base.note
        )

    def _removed(self, target: Target, binary: str, base: Side) -> CheckedBinary:
        old = self._figures(base, target)
        ruling = BudgetResult("total", _total(old), None, "removed")
        return CheckedBinary(target.name, target.series, binary, [ruling], old)

    def _finish(self, judged: Sequence[CheckedBinary], coverage: UnmatchedBudgets) -> CheckResult:
        coverage.require_metrics(self._matched, [each.new for each in judged if each.new])
        return replace(self._gate, binaries=judged)


def _total(figures: BinaryFigures | None) -> int | None:
    return figures.metrics["total"] if figures else None
