"""The search: which configurations to try, and in which order.

It builds nothing itself, but asks a `TrialRunner`: `trial_builder.TrialBuilder`, or a lookup table in the tests.
`tune` calls `search` and then confirms the best of its trials. The stages, also described in docs/tune.md, are:

1. Build the starting points, one for each value of the scale, and take the best as the baseline.
2. Build the reference, if it is not the baseline.
3. Improve on the baseline in rounds. A round changes each knob alone and then combines the changes that helped.
   If none did, it tries pairs of changes. The search ends with the first round that gains nothing.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from footprint.tuning.objective import Objective
from footprint.tuning.space import Knob, SearchSpace, Variables, sorted_variables
from footprint.tuning.trial import Trial


class TrialRunner(Protocol):
    """What the search needs in order to turn configurations into trials."""

    def measure(self, configurations: Sequence[Variables], stage: str) -> list[Trial]:
        """Return the trials of these configurations, in this order. `stage` is shown as progress.

        Once the budget of builds or time is spent, only the trials that are already known are returned.
        """

    def measure_reference(self, configuration: Variables) -> Trial:
        """Return the trial of the reference, even if the budget is spent."""


@dataclass(frozen=True)
class KnobChange:
    """A trial that differs in one knob from the trial that its round started with."""

    knob: Knob
    trial: Trial

    @property
    def setting(self) -> Variables:
        """What the knob was changed to."""
        return self.knob.setting_in(self.trial.variables)


@dataclass(frozen=True)
class SearchResult:
    """The trials that a search made."""

    objective: Objective  # with the reference, once that is known
    baseline: Trial
    trials: Sequence[Trial]  # in the order of the search; the reference only if the search came to it too
    scale_trials: Sequence[Trial] = ()  # one for each value of the scale that was tried
    first_round: Sequence[KnobChange] = ()  # each knob changed alone, from the baseline
    searched: bool = True  # False if the baseline or the reference failed, which leaves nothing to start from

    @property
    def candidates(self) -> list[Trial]:
        """The trials that are within the limits, best first."""
        if not self.searched:
            return []
        return sorted(filter(self.objective.accepts, self.trials), key=self.objective.rank)


def search(space: SearchSpace, objective: Objective, runner: TrialRunner) -> SearchResult:
    """Search the space for the best trials.

    It gives up at once if the baseline fails, unless that is an overflow, which the knobs may cure. It also
    gives up if `max_loss` needs the reference's numbers and the reference fails.
    """
    # Building every value of the scale finds both ends of its range, and leaves nothing more to build inside it.
    stage = f"scale {space.scale.name}" if space.scale else "baseline"
    starts = runner.measure(space.starting_points, stage)
    built = [trial for trial in starts if trial.was_built]
    if built:
        succeeded = [trial for trial in built if not trial.failure]
        objective = objective.checked_against((succeeded or built)[0])
    baseline = min(starts, key=objective.baseline_rank)
    scale_trials = starts if space.scale else []
    given_up = SearchResult(objective, baseline, trials=starts, scale_trials=scale_trials, searched=False)
    if baseline.failure and not baseline.overflow:
        return given_up

    reference = baseline
    if space.reference is not None:
        reference = runner.measure_reference(sorted_variables(dict(baseline.variables + space.reference)))
    objective = replace(objective, reference=reference)
    if objective.max_loss_metrics:
        if reference.failure:
            return replace(given_up, objective=objective)
        objective.checked_against(reference)

    rounds = _SearchRounds(objective, runner, _knobs_to_change(space, starts), known=[baseline, *starts])
    first_round = rounds.improve(baseline)
    trials = list(rounds.trials.values())
    # After a baseline that overflowed, this is the first chance to check the names of the metrics.
    succeeded = [trial for trial in trials if not trial.failure]
    if succeeded:
        objective = objective.checked_against(succeeded[0])
    return SearchResult(
        objective, baseline, trials=trials, scale_trials=scale_trials, first_round=first_round
    )


def _knobs_to_change(space: SearchSpace, starts: Sequence[Trial]) -> tuple[Knob, ...]:
    """Return the knobs, and the scale as one more knob with only the values that built or overflowed."""
    if space.scale is None:
        return space.knobs
    usable = [trial for trial in starts if trial.was_built or trial.overflow]
    values = tuple(space.scale.setting_in(trial.variables) for trial in usable)
    return (*space.knobs, replace(space.scale, values=values))


class _SearchRounds:
    """The rounds that lead from the baseline to a trial that no single change improves."""

    def __init__(
        self, objective: Objective, runner: TrialRunner, knobs: Sequence[Knob], known: Sequence[Trial]
    ) -> None:
        self._objective = objective
        self._runner = runner
        self._knobs = knobs
        self.trials = {trial.variables: trial for trial in known}  # every trial so far, in order

    def improve(self, baseline: Trial) -> list[KnobChange]:
        """Run rounds until one gains nothing, and return the changes that the first round tried.

        Every other round ends strictly better than it began, so the search cannot go in circles.
        """
        current = baseline
        first_round: list[KnobChange] = []
        for number in itertools.count(1):
            stage = f"round {number}, one knob at a time"
            if number == 1:
                changes = first_round = self._try_each_setting(current, self._knobs, stage)
            else:
                changes = self._try_promising_settings(current, stage)
            best = self._combine(current, changes, f"round {number}, together")
            if best is current:
                best = self._try_pairs(current, changes, f"round {number}, exchanges")
            if best is current:
                break
            current = best
        return first_round

    def _try_each_setting(self, current: Trial, knobs: Sequence[Knob], stage: str) -> list[KnobChange]:
        """Try every other setting of each knob, with the remaining knobs as they are in `current`."""
        wanted = {}
        for knob in knobs:
            for setting in knob.settings:
                wanted[knob.apply(setting, to=current.variables)] = knob
        return self._measure_changes(current, wanted, stage)

    def _try_promising_settings(self, current: Trial, stage: str) -> list[KnobChange]:
        """Do the same with fewer builds, for the rounds after the first.

        Each value is first tried with the companion left as it is. If that makes a build which is within the
        limits larger, the value is not tried with the companion's other values.
        """
        fixed_knobs = [_with_companion_fixed(knob, current) for knob in self._knobs]
        probes = self._try_each_setting(current, fixed_knobs, stage)
        larger = set()
        current_size = self._objective.size(current)
        if self._objective.accepts(current) and current_size is not None:
            for probe in probes:
                if (self._objective.size(probe.trial) or 0) > current_size:
                    larger.add(probe.trial.variables)

        wanted = {}
        for knob, fixed_knob in zip(self._knobs, fixed_knobs, strict=True):
            (current_companion,) = fixed_knob.companion_values
            for value in knob.values:
                probed = knob.apply(value + current_companion, to=current.variables)
                companion_values = [current_companion] if probed in larger else knob.companion_values
                for companion_value in companion_values:
                    wanted[knob.apply(value + companion_value, to=current.variables)] = knob
        return self._measure_changes(current, wanted, f"{stage}, retuned")

    def _combine(self, start: Trial, changes: Sequence[KnobChange], stage: str) -> Trial:
        """Apply each knob's best change on top of the others, largest saving first, and return the result.

        A change that breaks a limit or gains nothing beside the earlier ones is skipped.
        """
        rank = self._objective.rank
        best_changes: dict[Knob, KnobChange] = {}
        for change in sorted(changes, key=lambda change: rank(change.trial)):
            if rank(change.trial) < rank(start):
                best_changes.setdefault(change.knob, change)
        current = start
        for knob, change in best_changes.items():
            combined = knob.apply(change.setting, to=current.variables)
            tried = self._measure([combined], f"{stage} with {knob.name}")
            current = min([current, *tried], key=rank)
        return current

    def _try_pairs(self, current: Trial, changes: Sequence[KnobChange], stage: str) -> Trial:
        """Try the pairs of changes whose separate effects add up to a gain, and return the best trial.

        This finds exchanges, such as giving back a small saving to afford a larger one. Only the most promising
        pairs are built, as many as there are knobs, so that a round's builds stay linear in the knobs.
        """
        rank = self._objective.rank
        to_beat = rank(current).without_tie_breakers()
        succeeded = [change for change in changes if not change.trial.failure]
        estimates = []
        for first, second in itertools.combinations(succeeded, 2):
            if first.knob == second.knob:
                continue
            estimate = _estimate_pair(current, first, second)
            if rank(estimate).without_tie_breakers() < to_beat and estimate.variables not in self.trials:
                estimates.append(estimate)
        knob_count = len({change.knob for change in changes})
        most_promising = sorted(estimates, key=rank)[:knob_count]
        tried = self._measure([estimate.variables for estimate in most_promising], stage)
        return min([current, *tried], key=rank)

    def _measure_changes(
        self, current: Trial, wanted: Mapping[Variables, Knob], stage: str
    ) -> list[KnobChange]:
        """Measure configurations that differ from `current` in one knob. `wanted` says in which."""
        configurations = [variables for variables in wanted if variables != current.variables]
        return [KnobChange(wanted[trial.variables], trial) for trial in self._measure(configurations, stage)]

    def _measure(self, configurations: Sequence[Variables], stage: str) -> list[Trial]:
        measured = {trial.variables: trial for trial in self._runner.measure(configurations, stage)}
        self.trials |= measured
        return list(measured.values())


def _with_companion_fixed(knob: Knob, trial: Trial) -> Knob:
    """Return a copy of the knob whose companion has only the value that it has in this trial."""
    in_trial = set(trial.variables)
    kept = tuple(value for value in knob.companion_values if in_trial.issuperset(value))
    return replace(knob, companion_values=kept)


def _estimate_pair(start: Trial, first: KnobChange, second: KnobChange) -> Trial:
    """Return the trial that both changes would give if their effects simply added up. It is not built."""
    sizes = {}
    for name, size in start.sizes.items():
        sizes[name] = first.trial.sizes.get(name, 0) + second.trial.sizes.get(name, 0) - size
    numbers = {}
    for name, number in start.numbers.items():
        if name in first.trial.numbers and name in second.trial.numbers:
            numbers[name] = first.trial.numbers[name] + second.trial.numbers[name] - number
    return Trial(second.knob.apply(second.setting, to=first.trial.variables), sizes, numbers)
