"""`check`: the working tree, or a binary that is already built, against its base and the budgets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from footprint.binary.diff import Diff, diff
from footprint.build.diagnosis import Failure
from footprint.build.jobs import Product
from footprint.config.settings import Selection
from footprint.config.target import Target
from footprint.errors import InputError, suggestion
from footprint.history import budgets
from footprint.history.base import accepted_reason, merge_base, settings_at
from footprint.history.budgets import Figures, Ruling
from footprint.history.measurer import Measurer, Policy, record_of
from footprint.history.metrics import COMPONENT, metrics_of
from footprint.history.project import Project
from footprint.history.records import EXTERNAL, Entry
from footprint.history.revisions import measure_commit, measure_working_tree
from footprint.history.spelling import now

_TWINS_SEARCHED = 50
POLICY = Policy(store=False, reuse_lean=False, reuse_failures=False, needs_snapshot=True)


@dataclass(frozen=True)
class Judged:
    target: str
    series: str
    binary: str
    rulings: Sequence[Ruling]
    old: Figures | None = None
    new: Figures | None = None
    diff: Diff | None = None
    failure: Failure | None = None
    note: str | None = None  # why there is no base
    build_log: Path | None = None


@dataclass(frozen=True)
class Gate:
    base: str | None  # None for --base-file outside a repository
    head: str | None
    uncommitted: bool
    accepted: str | None
    binaries: Sequence[Judged] = field(default_factory=list)

    def count(self, verdict: budgets.Verdict) -> int:
        return sum(ruling.verdict == verdict for each in self.binaries for ruling in each.rulings)

    @property
    def passed(self) -> bool:
        return not self.count("breach") and not self.count("failed")


@dataclass(frozen=True)
class _Side:
    series: str
    entry: Entry | None = None
    note: str | None = None


class Checker:
    def __init__(
        self, project: Project, measurer: Measurer, base: str | None, needs_base: bool = True
    ) -> None:
        self._project, self._measurer = project, measurer
        self._budgets = project.settings.file.budgets or budgets.DEFAULT_BUDGETS
        self._matched: set[int] = set()
        self._gate = Gate(None, None, False, None)
        try:
            repository = project.repository
            head = repository.resolve("HEAD")
            self._gate = Gate(None, head, bool(project.uncommitted()), None)
            sha = merge_base(repository, head, base)
            self._gate = replace(
                self._gate, base=sha, accepted=accepted_reason(repository.commits_between(sha, head))
            )
        except InputError:
            if needs_base or base:
                raise

    def working_tree(self, selection: Selection) -> Gate:
        targets = self._project.settings.targets(selection)
        pairs = [(target.name, binary) for target in targets for binary in target.binaries]
        self._require_names_match(pairs)
        base_targets, problem = self._base_targets(selection, [target.name for target in targets])
        judged = []
        for target in targets:
            head = measure_working_tree(self._measurer, target)
            base = self._base_sides(base_targets.pop(target.name, None), target, problem)
            for binary, entry in head.entries.items():
                result = self._judge(target, binary, base[binary], _Side(target.series, entry))
                judged.append(replace(result, build_log=head.build_log))
            judged += [
                self._removed(target, binary, base[binary])
                for binary in base
                if binary not in target.binaries
            ]
        for target in base_targets.values():
            judged += [self._removed(target, binary, _Side(target.series)) for binary in target.binaries]
        return self._finish(judged, pairs)

    def file(self, target: Target, binary: str, product: Product, base_product: Product | None) -> Gate:
        self._require_names_match([(target.name, binary)])
        new = self._held(target, product)
        old = self._held(target, base_product) if base_product else self._logged_base(target, binary, product)
        return self._finish([self._judge(target, binary, old, new)], [(target.name, binary)])

    def _held(self, target: Target, product: Product) -> _Side:
        record = record_of(target, product, "", now(), "external", EXTERNAL)
        return _Side(target.series, self._project.store.hold(record, product.snapshot))

    def _logged_base(self, target: Target, binary: str, product: Product) -> _Side:
        base = str(self._gate.base)
        comment = product.snapshot.comment if product.snapshot else ()
        rows = [
            row
            for sha in self._with_the_bases_sources(target)
            for row in self._project.store.log(target.series, binary).rows_of(sha)
            if not (row.record and row.record.lean)
        ]
        if row := next(
            (row for row in rows if not comment or not row.record or row.record.comment == comment), None
        ):
            return _Side(target.series, row)
        if target.build and binary in target.binaries:
            targets, problem = self._base_targets(
                Selection([target.name], [binary], target.series_vars), [target.name]
            )
            return self._base_sides(targets.get(target.name), target, problem)[binary]
        if rows:
            raise InputError(
                f"the base {base[:8]} was logged from another toolchain; log it again, or give --base-file"
            )
        if self._project.store.log(target.series, binary).last_row():
            raise InputError(
                f"the base {base[:8]} is not in the log of {target.series}/{binary}; "
                "`footprint log --sha` adds it, or give --base-file"
            )
        return _Side(target.series, note="it has no log yet")

    def _with_the_bases_sources(self, target: Target) -> list[str]:
        """The base, and the commits just before it that differ only in what no build reads, such as the log."""
        base = str(self._gate.base)
        sources = self._measurer.sources_id(target, base)
        earlier = reversed(self._project.repository.first_parents(base, limit=_TWINS_SEARCHED))
        return list(takewhile(lambda sha: self._measurer.sources_id(target, sha) == sources, earlier))

    def _base_targets(
        self, selection: Selection, names: Sequence[str]
    ) -> tuple[dict[str, Target], str | None]:
        """The base's own targets, or why its configuration cannot be used."""
        try:
            settings = settings_at(self._project.settings, self._project.repository, str(self._gate.base))
            chosen = names if selection.targets else [*names, *settings.target_names]
            targets = [settings.target(name, selection) for name in chosen]
        except InputError as error:
            return {}, f"the base's configuration is not valid ({error})"
        return {target.name: target for target in targets if target.build and target.binaries}, None

    def _base_sides(self, base: Target | None, head: Target, problem: str | None) -> dict[str, _Side]:
        lacking = problem or f"the base has no such {'binary' if base else 'target'}"
        sides = dict.fromkeys(head.binaries, _Side(head.series, note=lacking))
        if base:
            for binary, entry in measure_commit(self._measurer, base, str(self._gate.base)).entries.items():
                broken = entry.failure if not entry.sizes else None
                note = f"the base does not build ({broken.message})" if broken else None
                sides[binary] = _Side(base.series, None if broken else entry, note)
        return sides

    def _figures(self, side: _Side, target: Target) -> Figures | None:
        if side.entry is None or side.entry.sizes is None:
            return None
        record, values = side.entry.record, dict(side.entry.metrics)
        # Both sides are divided by today's components, or a changed pattern would read as growth.
        if snapshot := self._project.store.snapshot(side.series, side.entry):
            values = {name: value for name, value in values.items() if not name.startswith(COMPONENT)}
            values |= metrics_of(snapshot, target.rules.components)
        return Figures(values, record.regions, record.ticks_spread) if record else Figures(values)

    def _judge(self, target: Target, binary: str, base: _Side, head: _Side) -> Judged:
        old, new = self._figures(base, target), self._figures(head, target)
        before, after = (
            each.entry and self._project.store.snapshot(each.series, each.entry) for each in (base, head)
        )
        failure = head.entry.failure if head.entry else None
        rulings = []
        if failure:
            rulings.append(Ruling("total", _total(old), _total(new), "failed", reason=failure.message))
        components = [component.name for component in target.rules.components]
        for number, budget in enumerate(self._budgets):
            if not budgets.applies(budget, target.name, binary):
                continue
            metric = budgets.metric_of(budget, [new, old] if old else [new], components) if new else None
            if metric or failure:
                self._matched.add(number)
            if metric and new:
                rulings += budgets.judge(budget, metric, old, new, self._gate.accepted)
        if new and not rulings:
            rulings.append(Ruling("total", _total(old), _total(new), "ok" if old else "new"))
        rulings = [replace(each, reason=base.note) if each.verdict == "new" else each for each in rulings]
        changes = diff(before, after) if before and after else None
        return Judged(target.name, target.series, binary, rulings, old, new, changes, failure, base.note)

    def _removed(self, target: Target, binary: str, base: _Side) -> Judged:
        old = self._figures(base, target)
        ruling = Ruling("total", _total(old), None, "removed")
        return Judged(target.name, target.series, binary, [ruling], old)

    def _all_binaries(self) -> set[tuple[str, str]]:
        """Those that this run need not cover: configured ones, and ones that only `log` records."""
        settings, store = self._project.settings, self._project.store
        targets = [settings.target(name) for name in settings.target_names]
        pairs = {(target.name, binary) for target in targets for binary in target.binaries}
        logs = [(series, binary) for series in store.series() for binary in store.binaries(series)]
        for series, binary in logs:
            row = store.log(series, binary).last_row()
            if row and row.record and row.record.method == "external":
                pairs.add((row.record.series.target, binary))
        return pairs

    def _require_names_match(self, pairs: Sequence[tuple[str, str]]) -> None:
        known = {*pairs, *self._all_binaries()}
        for number, budget in enumerate(self._project.settings.file.budgets, 1):
            if not any(budgets.applies(budget, *pair) for pair in known):
                names = ", ".join(sorted(f"{target}/{binary}" for target, binary in known))
                raise InputError(
                    f"{self._project.settings.path}: budget {number} matches nothing: "
                    f"no target and binary {budget.target}/{budget.binary} among {names}"
                )

    def _finish(self, judged: Sequence[Judged], pairs: Sequence[tuple[str, str]]) -> Gate:
        elsewhere = self._all_binaries() - set(pairs)
        for number, budget in enumerate(self._project.settings.file.budgets):
            if number not in self._matched and not any(budgets.applies(budget, *pair) for pair in elsewhere):
                known = sorted({name for each in judged if each.new for name in each.new.metrics})
                raise InputError(
                    f"{self._project.settings.path}: budget {number + 1} matches nothing: "
                    f"no binary has the metric {budget.metric!r}{suggestion(budget.metric, known)}"
                )
        return replace(self._gate, binaries=judged)


def _total(figures: Figures | None) -> int | None:
    return figures.metrics["total"] if figures else None
