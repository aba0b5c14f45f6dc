"""Compares two runs entry by entry: how far each entry got, and how long it took.

An entry is a model in a status file, an operator in a profile, or a binary in the log. `read_runs` and
`history.logged_runs` produce the `RunPair`, `history.compare` calls `compare_runs` on it, and
`render.views.compare` shows the result. "Regression" (worse) and "progression" (better) are the words of
check_regressions.py in AMD's SHARK test suite, whose report footprint reproduces.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from footprint.errors import InputError, did_you_mean

PASS = "PASS"
DEFAULT_TOLERANCE = 0.05


@dataclass(frozen=True)
class RunResult:
    """What happened to one entry in one run."""

    stage: str  # the one that failed, or PASS
    time: float | None = None
    spread: float | None = None  # the longest trial minus the shortest
    failure: str = ""  # what stood in place of a time, such as ERROR

    @property
    def finite_time(self) -> float | None:
        """The time, or None if it is missing, infinite or NaN."""
        if self.time is None or not math.isfinite(self.time):
            return None
        return self.time

    @property
    def has_invalid_time(self) -> bool:
        """Whether the time is negative, infinite or NaN."""
        return self.time is not None and not 0 <= self.time < math.inf


@dataclass(frozen=True)
class RunPair:
    """The two runs to compare, each with its results by entry name."""

    old: Mapping[str, RunResult]
    new: Mapping[str, RunResult]
    stages: Sequence[str]  # from worst to best
    unit: str = "ms"


@dataclass(frozen=True)
class Tolerances:
    """How far a time may rise (regression) or fall (progression) unreported, as fractions of the old time."""

    regression: float = DEFAULT_TOLERANCE
    progression: float = DEFAULT_TOLERANCE


class TimeVerdict(StrEnum):
    """How a time changed. The values appear in the reports, under "analysis"."""

    REGRESSION = "regression"
    PROGRESSION = "progression"
    WITHIN_TOLERANCE = "within tol"


class NotComparableReason(Enum):
    """Why an entry's two times cannot be compared."""

    BOTH_FAILED = auto()
    NEW_FAILED = auto()
    OLD_FAILED = auto()
    NEW_TIME_INVALID = auto()
    OLD_TIME_INVALID = auto()
    NEW_TIME_MISSING = auto()
    OLD_TIME_MISSING = auto()
    OLD_TIME_ZERO = auto()  # or so near 0 that the change in percent overflows


@dataclass(frozen=True)
class StageChange:
    """The stages at which an entry stopped in the old run and in the new one."""

    old: str
    new: str


@dataclass(frozen=True)
class TimeChange:
    """An entry's time in both runs, and the verdict on the difference."""

    stage: str  # in the new run
    old: float
    new: float
    spread: float | None  # the larger of the two runs' spreads; None if neither has any
    verdict: TimeVerdict

    @property
    def change(self) -> float:
        """The new time minus the old, so that slower is positive."""
        return self.new - self.old

    @property
    def fraction(self) -> float:
        """The change as a fraction of the old time."""
        return self.change / self.old


@dataclass(frozen=True)
class NotComparable:
    """An entry that was benchmarked, but does not have a usable time in both runs."""

    old: RunResult
    new: RunResult
    reason: NotComparableReason


@dataclass(frozen=True)
class Comparison:
    """The differences between two runs, by entry name. All but `removed` are in the order of the new run."""

    regressions: Mapping[str, StageChange]  # entries that stop at an earlier stage than before
    progressions: Mapping[str, StageChange]  # entries that get further
    times: Mapping[str, TimeChange]
    not_comparable: Mapping[str, NotComparable]
    added: Mapping[str, RunResult]
    removed: Mapping[str, RunResult]
    tolerances: Tolerances
    unit: str

    @property
    def slower(self) -> dict[str, TimeChange]:
        """The times that rose by more than the tolerance and the spread."""
        return self._times_with(TimeVerdict.REGRESSION)

    @property
    def faster(self) -> dict[str, TimeChange]:
        """The times that fell by more than the tolerance and the spread."""
        return self._times_with(TimeVerdict.PROGRESSION)

    @property
    def within_tolerance(self) -> dict[str, TimeChange]:
        """The times that count as unchanged."""
        return self._times_with(TimeVerdict.WITHIN_TOLERANCE)

    @property
    def regressed(self) -> bool:
        """Whether any entry stops at an earlier stage or is slower, which makes the command exit with 1."""
        return bool(self.regressions or self.slower)

    def _times_with(self, verdict: TimeVerdict) -> dict[str, TimeChange]:
        return {name: change for name, change in self.times.items() if change.verdict is verdict}


class StageOrder:
    """A pipeline's stages, from worst to best.

    Names match in any case, and a hyphen matches an underscore, because the test runner writes results-summary.
    """

    def __init__(self, stages: Sequence[str]) -> None:
        self._stages = list(stages)
        self._ranks = {self._normalise(stage): rank for rank, stage in enumerate(stages)}
        if len(self._ranks) < len(stages) or "" in self._ranks:
            raise InputError(f"--stages {','.join(stages)}: name each stage once, from worst to best")

    def rank(self, stage: str, where: str) -> int:
        """Return a stage's position, where higher is better. `where` begins the error for an unknown stage."""
        rank = self._ranks.get(self._normalise(stage))
        if rank is None:
            raise InputError(
                f"{where}: unknown stage {stage[:80]!r}{did_you_mean(stage[:80], self._stages)}\n"
                "--stages a,b,c gives another pipeline's stages, from worst to best."
            )
        return rank

    @staticmethod
    def _normalise(stage: str) -> str:
        return stage.strip().lower().replace("-", "_")


def compare_runs(runs: RunPair, tolerances: Tolerances) -> Comparison:
    """Return what changed between two runs.

    An entry's stage and its time are judged separately, so it can appear under both. An entry with no time in
    either run was never benchmarked, and is not listed as not comparable. A tolerance's sign is ignored.
    """
    if not (math.isfinite(tolerances.regression) and math.isfinite(tolerances.progression)):
        raise InputError("a tolerance must be a fraction of the old time, such as 0.05")
    tolerances = Tolerances(abs(tolerances.regression), abs(tolerances.progression))
    order = StageOrder(runs.stages)

    regressions, progressions, times, not_comparable = {}, {}, {}, {}
    for name, new in runs.new.items():
        old = runs.old.get(name)
        if old is None:
            continue
        stages_gained = order.rank(new.stage, name) - order.rank(old.stage, name)
        if stages_gained < 0:
            regressions[name] = StageChange(old.stage, new.stage)
        elif stages_gained > 0:
            progressions[name] = StageChange(old.stage, new.stage)

        if reason := _why_not_comparable(old, new):
            not_comparable[name] = NotComparable(old, new, reason)
        elif change := _compare_times(old, new, tolerances):
            times[name] = change

    return Comparison(
        regressions=regressions,
        progressions=progressions,
        times=times,
        not_comparable=not_comparable,
        added={name: result for name, result in runs.new.items() if name not in runs.old},
        removed={name: result for name, result in runs.old.items() if name not in runs.new},
        tolerances=tolerances,
        unit=runs.unit,
    )


def _why_not_comparable(old: RunResult, new: RunResult) -> NotComparableReason | None:
    """Return why the times cannot be compared, or None if they can or if neither run has one."""
    if old.failure and new.failure:
        return NotComparableReason.BOTH_FAILED
    if new.failure:
        return NotComparableReason.NEW_FAILED
    if new.has_invalid_time:
        return NotComparableReason.NEW_TIME_INVALID
    if old.failure:
        return NotComparableReason.OLD_FAILED
    if old.has_invalid_time:
        return NotComparableReason.OLD_TIME_INVALID
    if old.time is None and new.time is None:
        return None
    if old.time is None:
        return NotComparableReason.OLD_TIME_MISSING
    if new.time is None:
        return NotComparableReason.NEW_TIME_MISSING
    if old.time == 0 or not math.isfinite(100 * new.time / old.time):
        return NotComparableReason.OLD_TIME_ZERO
    return None


def _compare_times(old: RunResult, new: RunResult, tolerances: Tolerances) -> TimeChange | None:
    """Judge the change in time, if there are two times. A change no larger than either run's spread is noise."""
    if old.time is None or new.time is None:
        return None
    spread = max(old.spread or 0, new.spread or 0)
    change = new.time - old.time
    fraction = change / old.time
    if abs(change) <= spread or -tolerances.progression <= fraction <= tolerances.regression:
        verdict = TimeVerdict.WITHIN_TOLERANCE
    elif fraction > 0:
        verdict = TimeVerdict.REGRESSION
    else:
        verdict = TimeVerdict.PROGRESSION
    return TimeChange(stage=new.stage, old=old.time, new=new.time, spread=spread or None, verdict=verdict)
