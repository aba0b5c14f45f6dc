"""A budget that matches nothing guards nothing, so `check` refuses it."""

from collections.abc import Collection, Sequence

from footprint.budgets import rules
from footprint.budgets.rules import BinaryFigures
from footprint.errors import InputError, did_you_mean
from footprint.measure.project import Project
from footprint.progress import logger


class UnmatchedBudgets:
    """`checked` holds the target and the name of each binary that this run judges."""

    def __init__(self, project: Project, checked: Collection[tuple[str, str]]) -> None:
        self._settings, self._checked = project.settings, set(checked)
        self._others = {pair: logged for pair, logged in _known(project).items() if pair not in checked}

    def require_names(self) -> None:
        known = {*self._checked, *self._others}
        for number, budget in enumerate(self._settings.file.budgets, 1):
            if not any(rules.applies(budget, *pair) for pair in known):
                names = ", ".join(sorted(f"{target}/{binary}" for target, binary in known))
                raise InputError(
                    f"{self._settings.path}: budget {number} matches nothing: "
                    f"no target and binary {budget.target}/{budget.binary} among {names}"
                )

    def require_metrics(self, matched: Collection[int], measured: Sequence[BinaryFigures]) -> None:
        """`matched` holds the index of each budget that was applied."""
        for index, budget in enumerate(self._settings.file.budgets):
            if index in matched:
                continue
            others = [logged for pair, logged in self._others.items() if rules.applies(budget, *pair)]
            near = did_you_mean(budget.metric, sorted({name for each in measured for name in each.metrics}))
            lead = f"{self._settings.path}: budget {index + 1} matches nothing"
            if not others:
                raise InputError(f"{lead}: no binary has the metric {budget.metric!r}{near}")
            # Where CI checks each target in a job of its own, no run could tell a misspelt metric for certain.
            is_logged = any(logged and rules.metric_of(budget, [logged]) for logged in others)
            if not is_logged and any(rules.applies(budget, *pair) for pair in self._checked):
                logger.warning(
                    "%s so far: no binary of this run or of the log has the metric %r%s",
                    lead,
                    budget.metric,
                    near,
                )


def _known(project: Project) -> dict[tuple[str, str], BinaryFigures | None]:
    """Configured binaries, and those that only `log` records, with their newest logged figures."""
    settings, store = project.settings, project.store
    targets = [settings.target(name) for name in settings.target_names]
    known: dict[tuple[str, str], BinaryFigures | None] = {
        (target.name, binary): None for target in targets for binary in target.binaries
    }
    for series in store.series():
        for binary in store.binaries(series):
            if (row := store.log(series, binary).last_row()) and row.record:
                pair = (row.record.series.target, binary)
                if pair in known or row.record.method == "external":
                    known[pair] = BinaryFigures.of(row)
    return known
