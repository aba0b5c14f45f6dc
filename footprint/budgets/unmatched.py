"""Finding budgets that match nothing. Such a budget guards nothing, so `check` refuses it.

`budgets.check` has the names tested before it builds, and the metrics afterwards. One run may cover only some of
the project's binaries, so the others, from the configuration and the log, are taken into account too.
"""

from collections.abc import Collection, Sequence

from footprint.budgets import rules
from footprint.budgets.rules import BinaryFigures
from footprint.errors import InputError, did_you_mean
from footprint.measure.project import Project
from footprint.progress import logger

TargetAndBinary = tuple[str, str]


class UnmatchedBudgets:
    """Tests the configured budgets for one run of `check`, which judges the binaries in `checked`."""

    def __init__(self, project: Project, checked: Collection[TargetAndBinary]) -> None:
        self._settings = project.settings
        self._checked = set(checked)
        self._not_checked = {
            names: logged for names, logged in _known_binaries(project).items() if names not in self._checked
        }

    def require_names(self) -> None:
        """Raise `InputError` if a budget's `target` and `binary` match no binary of the project."""
        known = {*self._checked, *self._not_checked}
        for number, budget in enumerate(self._settings.file.budgets, start=1):
            if not any(rules.applies(budget, target, binary) for target, binary in known):
                names = ", ".join(sorted(f"{target}/{binary}" for target, binary in known))
                raise InputError(
                    f"{self._settings.path}: budget {number} matches nothing: "
                    f"no target and binary {budget.target}/{budget.binary} among {names}"
                )

    def require_metrics(self, matched: Collection[int], measured: Sequence[BinaryFigures]) -> None:
        """Raise `InputError` if no binary can have a budget's metric, and warn if none is known to have it.

        `matched` has the index of each budget that this run applied, and `measured` the figures of its binaries.

        If the budget also covers binaries outside this run, one of them may have the metric. Where CI checks each
        target in a job of its own, no run can be certain of a misspelt metric. So that case gets only a warning,
        and none if the log shows the metric or the budget is for none of this run's binaries.
        """
        measured_metrics = sorted({name for figures in measured for name in figures.names})
        for index, budget in enumerate(self._settings.file.budgets):
            if index in matched:
                self._warn_if_it_cannot_grow(index, measured)
                continue
            problem = f"{self._settings.path}: budget {index + 1} matches nothing"
            suggestion = did_you_mean(budget.metric, measured_metrics)
            outside_this_run = [
                logged
                for (target, binary), logged in self._not_checked.items()
                if rules.applies(budget, target, binary)
            ]
            if not outside_this_run:
                raise InputError(f"{problem}: no binary has the metric {budget.metric!r}{suggestion}")

            is_logged = any(rules.resolve_metric(budget, [logged]) for logged in outside_this_run if logged)
            is_for_this_run = any(rules.applies(budget, target, binary) for target, binary in self._checked)
            if is_for_this_run and not is_logged:
                logger.warning(
                    "%s so far: no binary of this run or of the log has the metric %r%s",
                    problem,
                    budget.metric,
                    suggestion,
                )

    def _warn_if_it_cannot_grow(self, index: int, measured: Sequence[BinaryFigures]) -> None:
        """Keil's ER_IROM1 is in use, but its bytes are counted in the load region around it."""
        budget = self._settings.file.budgets[index]
        for figures in measured if budget.max_growth else ():
            metric = rules.resolve_metric(budget, [figures])
            region = figures.region(metric) if metric else None
            if region and region.used and not region.occupied:
                logger.warning(
                    "%s: budget %s guards no growth, since %s holds no bytes of its own; name the region around it",
                    self._settings.path,
                    index + 1,
                    region.name,
                )
                return


def _known_binaries(project: Project) -> dict[TargetAndBinary, BinaryFigures | None]:
    """Return the configured binaries and those that `footprint log` recorded, each with its newest logged figures."""
    settings, store = project.settings, project.store
    targets = [settings.target(name) for name in settings.target_names]
    known: dict[TargetAndBinary, BinaryFigures | None] = {
        (target.name, binary): None for target in targets for binary in target.binaries
    }
    for series in store.series():
        for binary in store.binaries(series):
            row = store.log(series, binary).last_row()
            if row is None or row.record is None:
                continue
            names = (row.record.series.target, binary)
            if names in known or row.record.method == "external":
                known[names] = BinaryFigures.from_entry(row)
    return known
