"""Two runs compared entry by entry: how far each got, and how long it took."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from footprint.errors import InputError, did_you_mean

PASS = "PASS"
DEFAULT_TOLERANCE = 0.05


@dataclass(frozen=True)
class RunResult:
    stage: str  # the one that failed, or PASS
    time: float | None = None
    spread: float | None = None  # the longest trial less the shortest
    failure: str = ""  # what stood in place of a time, such as ERROR


@dataclass(frozen=True)
class RunPair:
    old: Mapping[str, RunResult]
    new: Mapping[str, RunResult]
    stages: Sequence[str]  # from worst to best
    unit: str = "ms"


@dataclass(frozen=True)
class Tolerances:
    """Fractions of the old time."""

    regression: float = DEFAULT_TOLERANCE
    progression: float = DEFAULT_TOLERANCE


class Analysis(StrEnum):
    regression = "regression"
    progression = "progression"
    within = "within tol"


@dataclass(frozen=True)
class StageChange:
    old: str
    new: str


@dataclass(frozen=True)
class TimeChange:
    stage: str
    old: float
    new: float
    spread: float | None
    analysis: Analysis

    @property
    def change(self) -> float:
        return self.new - self.old

    @property
    def fraction(self) -> float:
        return self.change / self.old


@dataclass(frozen=True)
class NotComparable:
    old: RunResult
    new: RunResult
    reason: str


@dataclass(frozen=True)
class Comparison:
    """Everything is by name, in the order of the new run."""

    regressions: Mapping[str, StageChange]
    progressions: Mapping[str, StageChange]
    times: Mapping[str, TimeChange]
    not_comparable: Mapping[str, NotComparable]
    added: Mapping[str, RunResult]
    removed: Mapping[str, RunResult]
    tolerances: Tolerances
    unit: str

    def times_with(self, analysis: Analysis) -> dict[str, TimeChange]:
        return {name: change for name, change in self.times.items() if change.analysis is analysis}

    @property
    def regressed(self) -> bool:
        return bool(self.regressions or self.times_with(Analysis.regression))


class StageOrder:
    """Ignores case, and a hyphen for an underscore: the test runner writes results-summary."""

    def __init__(self, stages: Sequence[str]) -> None:
        self._stages = list(stages)
        self._ranks = {self._key(stage): rank for rank, stage in enumerate(stages)}
        if len(self._ranks) < len(stages) or "" in self._ranks:
            raise InputError(f"--stages {','.join(stages)}: name each stage once, from worst to best")

    def rank(self, stage: str, where: str) -> int:
        if (rank := self._ranks.get(self._key(stage))) is None:
            raise InputError(
                f"{where}: unknown stage {stage[:80]!r}{did_you_mean(stage[:80], self._stages)}\n"
                "--stages a,b,c gives another pipeline's stages, from worst to best."
            )
        return rank

    @staticmethod
    def _key(stage: str) -> str:
        return stage.strip().lower().replace("-", "_")


def compare_runs(sides: RunPair, tolerances: Tolerances) -> Comparison:
    if not (math.isfinite(tolerances.regression) and math.isfinite(tolerances.progression)):
        raise InputError("a tolerance must be a fraction of the old time, such as 0.05")
    tolerances = Tolerances(abs(tolerances.regression), abs(tolerances.progression))
    order = StageOrder(sides.stages)
    regressions, progressions, times, not_comparable = {}, {}, {}, {}
    for name, new in sides.new.items():
        if (old := sides.old.get(name)) is None:
            continue
        step = order.rank(new.stage, name) - order.rank(old.stage, name)
        if step < 0:
            regressions[name] = StageChange(old.stage, new.stage)
        elif step > 0:
            progressions[name] = StageChange(old.stage, new.stage)
        if reason := _obstacle(old, new):
            not_comparable[name] = NotComparable(old, new, reason)
        elif old.time is not None and new.time is not None:
            spread = max(old.spread or 0, new.spread or 0) or None
            analysis = _analysis(old.time, new.time, spread or 0, tolerances)
            times[name] = TimeChange(new.stage, old.time, new.time, spread, analysis)
    added = {name: entry for name, entry in sides.new.items() if name not in sides.old}
    removed = {name: entry for name, entry in sides.old.items() if name not in sides.new}
    return Comparison(
        regressions, progressions, times, not_comparable, added, removed, tolerances, sides.unit
    )


def _obstacle(old: RunResult, new: RunResult) -> str:
    """Why the times cannot be compared. An entry that never had one is no news."""
    if old.failure and new.failure:
        return "the benchmark failed in both runs"
    for side, entry in (("new", new), ("old", old)):
        if entry.failure:
            return f"the benchmark failed in the {side} run"
        if entry.time is not None and not 0 <= entry.time < math.inf:
            return f"the {side} time is {entry.time}"
    if old.time is None:
        return "" if new.time is None else "the old run has no time"
    if new.time is None:
        return "the time was lost: the new run has none"
    return "" if old.time and math.isfinite(100 * new.time / old.time) else "the old time is 0"


def _analysis(old: float, new: float, spread: float, tolerances: Tolerances) -> Analysis:
    fraction = (new - old) / old
    if abs(new - old) <= spread or -tolerances.progression <= fraction <= tolerances.regression:
        return Analysis.within
    return Analysis.regression if fraction > 0 else Analysis.progression
