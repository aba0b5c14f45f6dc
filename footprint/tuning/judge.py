"""Whether a trial is good enough, and which of two is better."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from footprint.config.schema import TuneLimit
from footprint.errors import InputError, did_you_mean
from footprint.store.metrics import BUILT_IN, COMPONENT, REGION, resolve
from footprint.tuning.trial import Trial

# 97.2 − 95.2 is a little more than 2 in floating point.
_TOLERANCE = 1e-9
_WITHIN, _OUTSIDE, _OVERFLOWED, _FAILED = range(4)
Rank = tuple[float, ...]


@dataclass(frozen=True)
class Bound:
    metric: str
    value: float
    is_upper: bool

    def slack(self, value: float) -> float:
        """As a share of the bound, so that different metrics can be summed. Negative when it is broken."""
        room = (self.value - value if self.is_upper else value - self.value) / (abs(self.value) or 1)
        return 0 if abs(room) < _TOLERANCE else room


@dataclass(frozen=True)
class Breach:
    bound: Bound
    value: float | None  # None where the trial has no such metric


@dataclass(frozen=True)
class Judge:
    minimize: str
    limits: Mapping[str, TuneLimit]
    maximize: tuple[str, ...] = ()
    reference: Trial | None = None  # until there is one, max_loss does not bind
    source: str = "footprint.toml"

    def fitted_to(self, trial: Trial) -> "Judge":
        """With the metrics' names checked against a real trial, and `minimize` spelled in full."""
        known = [name.removeprefix(REGION) for name in trial.sizes]
        if (minimize := resolve(self.minimize, trial.sizes)) is None:
            hint = did_you_mean(self.minimize, known)
            raise InputError(
                f"{self.source}: tune.minimize: the binary has no metric {self.minimize!r}{hint}"
            )
        for name in () if trial.fault else (*self.limits, *self.maximize):
            if name not in trial.numbers and resolve(name, trial.sizes) is None:
                raise InputError(
                    f"{self.source}: tune: neither `evaluate` nor the binary gives a metric {name!r}"
                    + did_you_mean(name, [*trial.numbers, *known])
                )
        for name in self.losses:
            if name not in trial.numbers and resolve(name, trial.sizes):
                raise InputError(
                    f"{self.source}: tune.limits.{name}: max_loss limits a fall, and here less is better; use max"
                )
        return replace(self, minimize=minimize)

    @property
    def losses(self) -> tuple[str, ...]:
        """The metrics that are measured against the reference."""
        return tuple(name for name, limit in self.limits.items() if limit.max_loss is not None)

    @property
    def bounds(self) -> list[Bound]:
        bounds = []
        for name, limit in self.limits.items():
            floors = [] if limit.min is None else [limit.min]
            start = self.value(self.reference, name) if self.reference else None
            if limit.max_loss is not None and start is not None:
                floors.append(start - limit.max_loss)
            bounds += [Bound(name, max(floors), False)] if floors else []
            bounds += [] if limit.max is None else [Bound(name, limit.max, True)]
        return bounds

    def value(self, trial: Trial, name: str) -> float | None:
        if name in trial.numbers and not (name in BUILT_IN and name in trial.sizes):
            return trial.numbers[name]
        return _figure(trial, name)

    def size(self, trial: Trial) -> int | None:
        return _figure(trial, self.minimize)

    def breaches(self, trial: Trial) -> list[Breach]:
        values = ((bound, self.value(trial, bound.metric)) for bound in self.bounds)
        return [Breach(bound, value) for bound, value in values if value is None or bound.slack(value) < 0]

    def accepts(self, trial: Trial) -> bool:
        return self.rank(trial)[0] == _WITHIN

    def rank(self, trial: Trial) -> Rank:
        """Lower is better: within the limits, then smaller, then with more room to spare."""
        if trial.overflow:
            return (_OVERFLOWED, trial.overflow)
        values = [(bound, self.value(trial, bound.metric)) for bound in self.bounds]
        slacks = [bound.slack(value) for bound, value in values if value is not None]
        if trial.fault or (size := self.size(trial)) is None or len(slacks) < len(values):
            return (_FAILED,)
        excess = -sum(slack for slack in slacks if slack < 0)
        return (
            _OUTSIDE if excess else _WITHIN,
            excess,
            size,
            *self._merit(trial, self.maximize),
            -sum(slacks),
        )

    def scale_rank(self, trial: Trial) -> Rank:
        """A scale is chosen for quality, which the knobs then spend."""
        rank = self.rank(trial)
        return (rank[0], *self._merit(trial, self.maximize or self.losses), *rank[1:])

    def _merit(self, trial: Trial, names: Sequence[str]) -> list[float]:
        values = (self.value(trial, name) for name in names)
        return [float("inf") if value is None else -value for value in values]


def _figure(trial: Trial, name: str) -> int | None:
    if found := resolve(name, trial.sizes):
        return trial.sizes[found]
    # A knob can remove a component altogether.
    return 0 if name.startswith(COMPONENT) and trial.was_built else None
