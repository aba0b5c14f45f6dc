"""What each knob saved and cost, and which trials no other beats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from footprint.tuning.judge import Judge
from footprint.tuning.search import SearchResult, Turn
from footprint.tuning.space import Config, Knob
from footprint.tuning.trial import Trial

Verdict = Literal[
    "kept", "skipped", "not combined", "breaks a limit", "no saving", "no effect", "fails", "not tried"
]


@dataclass(frozen=True)
class Effect:
    """A knob turned alone from the baseline: to its setting in the answer, or else to its most promising."""

    knob: str
    verdict: Verdict
    setting: Config | None = None
    saved: int | None = None
    changes: Mapping[str, float | None] | None = None  # in each limited metric


def effect_of(knob: Knob, findings: SearchResult, best: Trial | None, stopped: bool) -> Effect:
    judge, baseline = findings.judge, findings.baseline
    turns = [turn for turn in findings.alone if turn.knob.variables == knob.variables]
    is_kept = best is not None and knob.setting_in(best.config) != knob.setting_in(baseline.config)
    if best and is_kept:
        turns = [turn for turn in turns if turn.setting == knob.setting_in(best.config)]
        if not turns:
            return Effect(knob.name, "kept", knob.setting_in(best.config))
    if not turns:
        return Effect(knob.name, "not tried")

    def saved(turn: Turn) -> int | None:
        before, after = judge.size(baseline), judge.size(turn.trial)
        return None if before is None or after is None else before - after

    savers = [turn for turn in turns if (saved(turn) or 0) > 0 and not turn.trial.fault]
    turn = min(savers or turns, key=lambda each: judge.rank(each.trial))
    verdict: Verdict = "no saving"
    if is_kept:
        verdict = "kept"
    elif turn.trial.fault:
        verdict = "fails"
    elif savers and judge.accepts(turn.trial):
        verdict = "not combined" if stopped else "skipped"
    elif savers:
        verdict = "breaks a limit"
    elif all(
        (each.trial.digest, each.trial.numbers) == (baseline.digest, baseline.numbers) for each in turns
    ):
        verdict = "no effect"
    changes = {name: _change(judge, baseline, turn.trial, name) for name in judge.limits}
    return Effect(knob.name, verdict, turn.setting, saved(turn), changes)


def _change(judge: Judge, old: Trial, new: Trial, name: str) -> float | None:
    before, after = judge.value(old, name), judge.value(new, name)
    return None if before is None or after is None else after - before


def pareto_front(points: Sequence[tuple[int, float]], lower_is_better: bool) -> list[tuple[int, float]]:
    """Of sizes with values, those that no other point matches in one and beats in the other, smallest first."""
    sign = 1 if lower_is_better else -1
    front: list[tuple[int, float]] = []
    for size, value in sorted(points, key=lambda point: (point[0], sign * point[1])):
        if not front or sign * value < sign * front[-1][1]:
            front.append((size, value))
    return front
