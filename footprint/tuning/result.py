"""The result of `footprint tune`, and what follows from it.

`tune` returns a `TuneResult`. The views and the chart in `render` only word and draw its fields and properties.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from footprint.tuning.effects import KnobEffect
from footprint.tuning.objective import Objective
from footprint.tuning.options import StopReason
from footprint.tuning.plan import TunePlan
from footprint.tuning.search import SearchResult
from footprint.tuning.trial import Trial
from footprint.tuning.validation import Validation


class NoAnswerReason(Enum):
    """Why `tune` ended without an answer."""

    # There was nothing to start from:
    BASELINE_FAILS = auto()
    NO_SCALE_VALUE_WORKS = auto()
    REFERENCE_FAILS = auto()
    MAX_LOSS_NEEDS_REFERENCE = auto()  # the baseline overflows, so it cannot serve as the reference
    # The search ran:
    EVERY_TRIAL_FAILS = auto()
    LIMITS_NOT_MET = auto()  # some configurations work, but none is good enough
    NOT_CONFIRMED = auto()  # the best candidates did not hold in a clean build


@dataclass(frozen=True)
class ScaleSweep:
    """Which values of the scale could be built."""

    name: str
    built_values: Sequence[int]  # in the order of the sweep
    untried_count: int  # values that the budget left out
    baseline_value: int

    @property
    def is_range(self) -> bool:
        """Whether several values were built, with no gap between them."""
        count = len(self.built_values)
        return count > 1 and count == max(self.built_values) - min(self.built_values) + 1


@dataclass(frozen=True)
class TuneResult:
    """A search, and its answer if it found one."""

    plan: TunePlan
    search: SearchResult
    best: Trial | None  # the answer, as its clean build measured it
    best_in_search: Trial | None  # the same configuration, as the search measured it
    unconfirmed: Sequence[Trial]  # the clean builds of better candidates that did not hold
    validation: Validation | None
    effects: Sequence[KnobEffect]
    build_count: int  # of this run; trials from an earlier run cost none
    stopped: StopReason | None

    @property
    def objective(self) -> Objective:
        """The objective as the search completed it: with the reference, and `minimize` spelled in full."""
        return self.search.objective

    @property
    def baseline(self) -> Trial:
        """The trial that the search started from."""
        return self.search.baseline

    @property
    def trials(self) -> list[Trial]:
        """The trials of the search, preceded by the reference if that is not one of them."""
        reference = self.objective.reference
        if reference and reference not in self.search.trials:
            return [reference, *self.search.trials]
        return list(self.search.trials)

    @property
    def separate_reference(self) -> Trial | None:
        """The reference, or None if it is the baseline or was never built."""
        reference = self.objective.reference
        if reference and reference.variables != self.baseline.variables:
            return reference
        return None

    @property
    def scale_sweep(self) -> ScaleSweep | None:
        """The values of the scale that build, or None if there is no scale or none of them does."""
        scale = self.plan.space.scale
        built = [trial for trial in self.search.scale_trials if trial.was_built]
        if scale is None or not built:
            return None
        return ScaleSweep(
            name=scale.name,
            built_values=[int(dict(trial.variables)[scale.name]) for trial in built],
            untried_count=len(scale.values) - len(self.search.scale_trials),
            baseline_value=int(dict(self.baseline.variables)[scale.name]),
        )

    @property
    def variables_assumed_unread(self) -> list[str]:
        """The variables that differ between trials which shared an evaluation.

        The sharing was right only if `evaluate` reads none of them, so the user is told which they are.
        """
        first_with_key: dict[str, Trial] = {}
        names: set[str] = set()
        for trial in self.trials:
            if trial.score_key:
                first = first_with_key.setdefault(trial.score_key, trial)
                names.update(name for name, _ in set(trial.variables) ^ set(first.variables))
        return sorted(names)

    @property
    def no_answer_reason(self) -> NoAnswerReason | None:
        """Why there is no answer, or None if there is one."""
        if self.best:
            return None
        if self.search.searched:
            if self.unconfirmed:
                return NoAnswerReason.NOT_CONFIRMED
            if all(trial.failure for trial in self.search.trials):
                return NoAnswerReason.EVERY_TRIAL_FAILS
            return NoAnswerReason.LIMITS_NOT_MET
        if self.separate_reference:
            return NoAnswerReason.REFERENCE_FAILS
        if self.objective.reference:
            return NoAnswerReason.MAX_LOSS_NEEDS_REFERENCE
        if self.plan.space.scale:
            return NoAnswerReason.NO_SCALE_VALUE_WORKS
        return NoAnswerReason.BASELINE_FAILS

    @property
    def best_is_baseline(self) -> bool:
        """Whether the answer is to change nothing."""
        return self.best is not None and self.best.variables == self.baseline.variables

    @property
    def saved(self) -> int | None:
        """How much smaller the answer is than the baseline, or None if either has no size."""
        if self.best is None:
            return None
        return self.objective.saving(self.baseline, self.best)

    @property
    def saved_share(self) -> float | None:
        """The saving as a share of the baseline's size, or None if the answer is no smaller."""
        saved, baseline_size = self.saved, self.objective.size(self.baseline)
        if saved is None or saved <= 0 or not baseline_size:
            return None
        return saved / baseline_size

    @property
    def clean_build_changed_size(self) -> bool:
        """Whether the answer's clean build has another size than the search had measured for it."""
        if self.best is None or self.best_in_search is None:
            return False
        return self.objective.size(self.best) != self.objective.size(self.best_in_search)
