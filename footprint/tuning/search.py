"""The staged search. It decides what to try; a `Lab` does the building."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from footprint.tuning.judge import Judge
from footprint.tuning.space import Config, Knob, Space, config_of
from footprint.tuning.trial import Trial


class Lab(Protocol):
    def measure(self, configs: Sequence[Config], stage: str) -> list[Trial]:
        """Their trials, in this order. Once the budget is spent, only those that are known already."""

    def measure_reference(self, config: Config) -> Trial:
        """Whatever the budget."""


@dataclass(frozen=True)
class Turn:
    """A trial that differs from some starting point in one knob."""

    knob: Knob
    trial: Trial

    @property
    def setting(self) -> Config:
        return self.knob.setting_in(self.trial.config)


@dataclass(frozen=True)
class SearchResult:
    judge: Judge
    baseline: Trial
    trials: Sequence[Trial]  # in the order of the search, less a reference that it did not come to by itself
    sweep: Sequence[Trial] = ()  # one for each value of the scale
    alone: Sequence[Turn] = ()  # each knob turned from the baseline
    searched: bool = True  # False where the baseline or the reference gave nothing to start from

    @property
    def candidates(self) -> list[Trial]:
        """Those within the limits, best first."""
        return sorted(filter(self.judge.accepts, self.trials), key=self.judge.rank) if self.searched else []


def search(space: Space, judge: Judge, lab: Lab) -> SearchResult:
    # Building every value finds both ends of the range, and leaves nothing more to build inside it.
    starts = lab.measure(space.starts, f"scale {space.scale.name}" if space.scale else "baseline")
    if sample := min(filter(lambda each: each.was_built, starts), key=_has_fault, default=None):
        judge = judge.fitted_to(sample)
    baseline = reference = min(starts, key=lambda each: (judge.scale_rank(each), not each.was_built))
    findings = SearchResult(judge, baseline, starts, starts if space.scale else (), searched=False)
    if baseline.fault and not baseline.overflow:
        return findings
    if space.reference is not None:
        reference = lab.measure_reference(config_of(dict(baseline.config + space.reference)))
    judge = replace(judge, reference=reference)
    if reference.fault and judge.losses:
        return replace(findings, judge=judge)
    if judge.losses:
        judge.fitted_to(reference)
    descent = _Descent(judge, lab, starts)
    dials = space.knobs
    if space.scale:
        usable = (each for each in starts if each.was_built or each.overflow)
        dials += (replace(space.scale, values=tuple(space.scale.setting_in(each.config) for each in usable)),)
    alone = descent.run(baseline, dials)
    trials = list(descent.trials.values())
    # After a baseline that overflowed, this is the first chance to check the names.
    if sample := next((each for each in trials if not each.fault), None):
        judge = judge.fitted_to(sample)
    return replace(findings, judge=judge, trials=trials, alone=alone, searched=True)


def _has_fault(trial: Trial) -> bool:
    return trial.fault is not None


@dataclass
class _Descent:
    judge: Judge
    lab: Lab
    starts: Sequence[Trial]
    trials: dict[Config, Trial] = field(default_factory=dict)

    def run(self, baseline: Trial, dials: Sequence[Knob]) -> list[Turn]:
        """Rounds until nothing changes. Each ends strictly better than the last, so they do end."""
        self.trials = {each.config: each for each in (baseline, *self.starts)}
        current = baseline
        rounds: list[list[Turn]] = []
        for number in itertools.count(1):
            stage = f"round {number}, one knob at a time"
            turns = (self._revisit if rounds else self._one_at_a_time)(current, dials, stage)
            rounds.append(turns)
            result = self._together(current, turns, f"round {number}, together")
            if result is current:
                result = self._exchange(current, turns, f"round {number}, exchanges")
            if result is current:
                break
            current = result
        return rounds[0]

    def _measure(self, configs: Sequence[Config], stage: str) -> dict[Config, Trial]:
        found = {trial.config: trial for trial in self.lab.measure(configs, stage)}
        self.trials |= found
        return found

    def _one_at_a_time(self, current: Trial, dials: Sequence[Knob], stage: str) -> list[Turn]:
        wanted = {dial.turned(current.config, setting): dial for dial in dials for setting in dial.settings}
        return self._turns(current, wanted, stage)

    def _revisit(self, current: Trial, dials: Sequence[Knob], stage: str) -> list[Turn]:
        """Later rounds spare the companion's other values where a value makes a good build larger."""
        probes = [
            replace(dial, retunes=tuple(each for each in dial.retunes if set(each) <= set(current.config)))
            for dial in dials
        ]
        ceiling = self.judge.size(current) if self.judge.accepts(current) else None
        larger = {
            turn.trial.config
            for turn in self._one_at_a_time(current, probes, stage)
            if ceiling is not None and (self.judge.size(turn.trial) or 0) > ceiling
        }
        wanted = {
            dial.turned(current.config, value + retune): dial
            for dial, probe in zip(dials, probes, strict=True)
            for value in dial.values
            for retune in (
                probe if dial.turned(current.config, value + probe.retunes[0]) in larger else dial
            ).retunes
        }
        return self._turns(current, wanted, f"{stage}, retuned")

    def _turns(self, current: Trial, wanted: Mapping[Config, Knob], stage: str) -> list[Turn]:
        found = self._measure([config for config in wanted if config != current.config], stage)
        return [Turn(wanted[config], trial) for config, trial in found.items()]

    def _together(self, start: Trial, turns: Sequence[Turn], stage: str) -> Trial:
        """Each knob's best, largest saving first. One that breaks a limit or saves nothing is skipped."""
        rank = self.judge.rank
        best: dict[Knob, Turn] = {}
        for turn in sorted(turns, key=lambda each: rank(each.trial)):
            if rank(turn.trial) < rank(start):
                best.setdefault(turn.knob, turn)
        current = start
        for turn in best.values():
            config = turn.knob.turned(current.config, turn.setting)
            tried = self._measure([config], f"{stage} with {turn.knob.name}")
            current = min([current, *tried.values()], key=rank)
        return current

    def _exchange(self, current: Trial, turns: Sequence[Turn], stage: str) -> Trial:
        """Give one knob back to afford a larger one: the pairs whose separate effects add up to a gain."""
        rank = self.judge.rank
        guesses = [
            guess
            for first, second in itertools.combinations((each for each in turns if not each.trial.fault), 2)
            if first.knob != second.knob
            and rank(guess := _sum_of(current, first, second))[:3] < rank(current)[:3]
            and guess.config not in self.trials
        ]
        wanted = sorted(guesses, key=rank)[: len({turn.knob for turn in turns})]
        return min([current, *self._measure([each.config for each in wanted], stage).values()], key=rank)


def _sum_of(start: Trial, first: Turn, second: Turn) -> Trial:
    one, other = first.trial, second.trial
    sizes = {
        name: one.sizes.get(name, 0) + other.sizes.get(name, 0) - size for name, size in start.sizes.items()
    }
    numbers = {
        name: one.numbers[name] + other.numbers[name] - number
        for name, number in start.numbers.items()
        if name in one.numbers and name in other.numbers
    }
    return Trial(second.knob.turned(one.config, second.setting), sizes, numbers)
