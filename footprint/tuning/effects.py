"""What each knob saved and cost when it was changed alone, and why the answer does or does not use it.

`tune` calls `knob_effect` for each knob once the answer is known. The figures come from the first round of the
search, so nothing more is built. They fill the table "Each knob alone, from the baseline".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from footprint.tuning.search import KnobChange, SearchResult
from footprint.tuning.space import Knob, Variables
from footprint.tuning.trial import Trial


class KnobOutcome(Enum):
    """What became of a knob in the search."""

    KEPT = auto()  # the answer has another setting than the baseline
    SKIPPED = auto()  # it saves bytes alone, but breaks a limit or gains nothing beside the other knobs
    NOT_COMBINED = auto()  # it saves bytes alone, but the budget ended the search
    BREAKS_A_LIMIT = auto()  # it saves bytes, but breaks a limit even alone
    NO_SAVING = auto()
    NO_EFFECT = auto()  # every setting gives the baseline's binary and numbers
    FAILS = auto()
    NOT_TRIED = auto()


@dataclass(frozen=True)
class KnobEffect:
    """The effect of changing one knob alone, from the baseline to `setting`."""

    knob: str
    outcome: KnobOutcome
    setting: Variables | None = None  # the answer's if the knob was kept, or else its most promising
    saved: int | None = None
    changes: Mapping[str, float | None] = field(default_factory=dict)  # in each metric that has a limit


def knob_effect(knob: Knob, search: SearchResult, best: Trial | None, *, stopped_early: bool) -> KnobEffect:
    """Return the effect of one knob. `best` is the answer, if there is one."""
    changes = [change for change in search.first_round if change.knob.variable_names == knob.variable_names]
    if best and knob.setting_in(best.variables) != knob.setting_in(search.baseline.variables):
        kept_setting = knob.setting_in(best.variables)
        for change in changes:
            if change.setting == kept_setting:
                return _measured_effect(knob, KnobOutcome.KEPT, change, search)
        return KnobEffect(knob.name, KnobOutcome.KEPT, kept_setting)
    if not changes:
        return KnobEffect(knob.name, KnobOutcome.NOT_TRIED)

    objective = search.objective
    saving_changes = [change for change in changes if _saves(change.trial, search)]
    most_promising = min(saving_changes or changes, key=lambda change: objective.rank(change.trial))
    if most_promising.trial.failure:
        outcome = KnobOutcome.FAILS
    elif saving_changes and objective.accepts(most_promising.trial):
        outcome = KnobOutcome.NOT_COMBINED if stopped_early else KnobOutcome.SKIPPED
    elif saving_changes:
        outcome = KnobOutcome.BREAKS_A_LIMIT
    elif _all_equal_baseline(changes, search.baseline):
        outcome = KnobOutcome.NO_EFFECT
    else:
        outcome = KnobOutcome.NO_SAVING
    return _measured_effect(knob, outcome, most_promising, search)


def _saves(trial: Trial, search: SearchResult) -> bool:
    saved = search.objective.saving(search.baseline, trial)
    return saved is not None and saved > 0 and not trial.failure


def _all_equal_baseline(changes: Sequence[KnobChange], baseline: Trial) -> bool:
    return all(
        change.trial.digest == baseline.digest and change.trial.numbers == baseline.numbers
        for change in changes
    )


def _measured_effect(
    knob: Knob, outcome: KnobOutcome, change: KnobChange, search: SearchResult
) -> KnobEffect:
    objective = search.objective
    metric_changes: dict[str, float | None] = {}
    for name in objective.limits:
        before, after = objective.value(search.baseline, name), objective.value(change.trial, name)
        if before is None or after is None:
            metric_changes[name] = None
        else:
            metric_changes[name] = after - before
    return KnobEffect(
        knob=knob.name,
        outcome=outcome,
        setting=change.setting,
        saved=objective.saving(search.baseline, change.trial),
        changes=metric_changes,
    )
