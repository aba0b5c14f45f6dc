"""Whether a trial is within the limits, and which of two trials is better.

`plan` makes the `Objective` from `minimize`, `limits` and the scale's `maximize`. `search` adds the reference to
it and orders trials by `Objective.rank`. Metrics are looked up by the names that the user wrote.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from footprint.config.schema import TuneLimit
from footprint.errors import InputError, did_you_mean
from footprint.store.metrics import BUILT_IN, COMPONENT_PREFIX, REGION_PREFIX, resolve
from footprint.tuning.trial import Trial

# 97.2 − 95.2 is a little more than 2 in floating point.
_TOLERANCE = 1e-9


class TrialStanding(IntEnum):
    """How usable a trial is, from best to worst."""

    WITHIN_LIMITS = 0
    OUTSIDE_LIMITS = 1
    OVERFLOWED = 2
    FAILED = 3


class TrialRank(NamedTuple):
    """A sort key for trials. Lower is better, and the fields count in this order."""

    standing: TrialStanding
    excess: float = 0  # the summed shares by which limits are broken, or the bytes of an overflow
    size: int = 0
    tie_breakers: tuple[float, ...] = ()

    def without_tie_breakers(self) -> "TrialRank":
        """Return the rank by limits and size alone."""
        return self._replace(tie_breakers=())


@dataclass(frozen=True)
class MetricBound:
    """The highest or the lowest value that a limit allows for a metric."""

    metric: str
    value: float
    is_upper: bool

    def slack(self, measured: float) -> float:
        """Return how far a measured value is inside the bound; negative if it is outside.

        The distance is a share of the bound, so that those of different metrics can be summed.
        """
        distance = self.value - measured if self.is_upper else measured - self.value
        share = distance / (abs(self.value) or 1)
        if abs(share) < _TOLERANCE:
            return 0
        return share


@dataclass(frozen=True)
class BrokenLimit:
    """A bound that a trial does not meet."""

    bound: MetricBound
    value: float | None  # None if the trial has no such metric


@dataclass(frozen=True)
class Objective:
    """What the search wants: the lowest value of one metric, among the trials that are within the limits."""

    minimize: str
    limits: Mapping[str, TuneLimit]
    maximize: tuple[str, ...] = ()  # these choose the scale's value, and break ties between equal sizes
    reference: Trial | None = None  # until there is one, `max_loss` limits nothing
    config_path: str = "footprint.toml"  # for error messages

    def checked_against(self, trial: Trial) -> "Objective":
        """Check the metric names against a real trial, and return a copy with `minimize` spelled in full.

        This cannot be done earlier, because only a build shows which regions, components and numbers exist.
        """
        size_names = [name.removeprefix(REGION_PREFIX) for name in trial.sizes]
        minimize = resolve(self.minimize, trial.sizes)
        if minimize is None:
            raise InputError(
                f"{self.config_path}: tune.minimize: the binary has no metric {self.minimize!r}"
                + did_you_mean(self.minimize, size_names)
            )
        if not trial.failure:  # a trial that failed lacks the numbers of `evaluate`
            for name in (*self.limits, *self.maximize):
                if name not in trial.numbers and resolve(name, trial.sizes) is None:
                    raise InputError(
                        f"{self.config_path}: tune: neither `evaluate` nor the binary gives a metric {name!r}"
                        + did_you_mean(name, [*trial.numbers, *size_names])
                    )
        for name in self.max_loss_metrics:
            if name not in trial.numbers and resolve(name, trial.sizes):
                raise InputError(
                    f"{self.config_path}: tune.limits.{name}: "
                    "max_loss limits a fall, and here less is better; use max"
                )
        return replace(self, minimize=minimize)

    @property
    def max_loss_metrics(self) -> tuple[str, ...]:
        """The metrics that have a `max_loss`, and so are compared with the reference."""
        return tuple(name for name, limit in self.limits.items() if limit.max_loss is not None)

    @property
    def bounds(self) -> list[MetricBound]:
        """The limits as absolute values. If a metric has both `min` and `max_loss`, the stricter one counts."""
        bounds = []
        for name, limit in self.limits.items():
            lowest_values = []
            if limit.min is not None:
                lowest_values.append(limit.min)
            reference_value = self.value(self.reference, name) if self.reference else None
            if limit.max_loss is not None and reference_value is not None:
                lowest_values.append(reference_value - limit.max_loss)
            if lowest_values:
                bounds.append(MetricBound(name, max(lowest_values), is_upper=False))
            if limit.max is not None:
                bounds.append(MetricBound(name, limit.max, is_upper=True))
        return bounds

    def value(self, trial: Trial, name: str) -> float | None:
        """Return a trial's value of any metric, or None if it has none.

        A number from `evaluate` hides a region or component of the same name, but not a built-in such as `text`.
        """
        is_built_in = name in BUILT_IN and name in trial.sizes
        if name in trial.numbers and not is_built_in:
            return trial.numbers[name]
        return _binary_metric(trial, name)

    def size(self, trial: Trial) -> int | None:
        """Return a trial's value of the metric that is minimised, or None if it has none."""
        return _binary_metric(trial, self.minimize)

    def saving(self, before: Trial, after: Trial) -> int | None:
        """Return how much smaller `after` is than `before`, or None if either has no size."""
        old_size, new_size = self.size(before), self.size(after)
        if old_size is None or new_size is None:
            return None
        return old_size - new_size

    def broken_limits(self, trial: Trial) -> list[BrokenLimit]:
        """Return the bounds that a trial is outside of, or has no value for."""
        broken = []
        for bound in self.bounds:
            value = self.value(trial, bound.metric)
            if value is None or bound.slack(value) < 0:
                broken.append(BrokenLimit(bound, value))
        return broken

    def accepts(self, trial: Trial) -> bool:
        """Return whether a trial succeeded and is within every limit."""
        return self.rank(trial).standing is TrialStanding.WITHIN_LIMITS

    def rank(self, trial: Trial) -> TrialRank:
        """Return the key that sorts trials from best to worst.

        Among trials within the limits, the smaller wins, then the one with higher `maximize` metrics, then the
        one with more room to spare. A trial that breaks a limit or overflows is ranked first by how far it
        misses, so that a search which starts from one can work its way to a good build.
        """
        if trial.overflow:
            return TrialRank(TrialStanding.OVERFLOWED, excess=trial.overflow)
        slacks = []
        for bound in self.bounds:
            value = self.value(trial, bound.metric)
            if value is None:
                return TrialRank(TrialStanding.FAILED)
            slacks.append(bound.slack(value))
        size = None if trial.failure else self.size(trial)
        if size is None:
            return TrialRank(TrialStanding.FAILED)
        excess = -sum(slack for slack in slacks if slack < 0)
        return TrialRank(
            standing=TrialStanding.OUTSIDE_LIMITS if excess else TrialStanding.WITHIN_LIMITS,
            excess=excess,
            size=size,
            tie_breakers=(*self._highest_first(trial, self.maximize), -sum(slacks)),
        )

    def baseline_rank(self, trial: Trial) -> tuple[object, ...]:
        """Return the key that picks the baseline among the values of the scale. Lower is better.

        Quality counts before size here, because the knobs will then trade that quality for bytes. Quality means
        the `maximize` metrics, or else those with a `max_loss`. If all else is equal, a trial that was built wins.
        """
        rank = self.rank(trial)
        quality = self._highest_first(trial, self.maximize or self.max_loss_metrics)
        return (rank.standing, quality, rank, not trial.was_built)

    def _highest_first(self, trial: Trial, names: Sequence[str]) -> list[float]:
        """Return a sort key that puts high values of these metrics first, and missing ones last."""
        values = [self.value(trial, name) for name in names]
        return [math.inf if value is None else -value for value in values]


def _binary_metric(trial: Trial, name: str) -> int | None:
    if stored_name := resolve(name, trial.sizes):
        return trial.sizes[stored_name]
    if name.startswith(COMPONENT_PREFIX) and trial.was_built:
        return 0  # a knob can remove a component altogether
    return None
