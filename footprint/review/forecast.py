"""When a limit is reached, if a metric goes on as it has: a random walk with drift. docs/report.md has the method."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from math import sqrt
from statistics import stdev
from typing import Literal

MIN_ROWS, MIN_DAYS, BASIS_DAYS = 10, 14, 180
# Commits come in bursts, so the samples are periods, not rows. With eight, one or two steps are never a trend.
_PERIODS = 8
_STUDENT_T = 1.895  # two-sided 90%, at seven degrees of freedom
_MOST_BASES, _MOST_DAYS = 10, 5 * 365
_DAY = timedelta(days=1)

Verdict = Literal["growing", "too_short", "not_growing", "irregular"]


@dataclass(frozen=True)
class RunOut:
    """A date that lies beyond the horizon is None."""

    earliest: datetime | None
    latest: datetime | None
    horizon: datetime


@dataclass(frozen=True)
class Growth:
    verdict: Verdict
    row_count: int
    since: datetime
    until: datetime
    per_day: float = 0
    scatter: float = 0  # half the width of the 90% band after one day, were `per_day` exact

    @property
    def days(self) -> float:
        return (self.until - self.since) / _DAY

    def run_out(self, headroom: int) -> RunOut | None:
        """When the 90% band's two edges use the headroom up. None with no trend, or no headroom."""
        if self.verdict != "growing" or headroom < 0:
            return None
        # After t days the edges are per_day·t ± scatter·√(t + t²/days). Squaring gives a quadratic in t,
        # and that there is a trend makes its `a` positive.
        a = self.per_day**2 - self.scatter**2 / self.days
        b = 2 * self.per_day * headroom + self.scatter**2
        root = sqrt(max(b**2 - 4 * a * headroom**2, 0))
        reach = min(_MOST_BASES * self.days, _MOST_DAYS, (datetime.max - self.until).days)
        earliest, latest = (
            self.until + days * _DAY if days <= reach else None
            for days in ((b - root) / (2 * a), (b + root) / (2 * a))
        )
        return RunOut(earliest, latest, self.until + reach * _DAY)


def growth_of(dates: Sequence[datetime], values: Sequence[int]) -> Growth:
    """The dates are in order, and there is at least one."""
    ages = [(date - dates[-1]) / _DAY for date in dates]
    start = max(min(bisect_right(ages, -BASIS_DAYS) - 1, len(dates) - MIN_ROWS), 0)
    basis = (len(dates) - start, dates[start], dates[-1])
    days = -ages[start]
    if len(dates) < MIN_ROWS or days < MIN_DAYS:
        return Growth("too_short", *basis)
    periods = [0] * _PERIODS
    changes = _without_revert([new - old for old, new in pairwise(values[start:])])
    for age, change in zip(ages[start + 1 :], changes, strict=True):
        periods[min(int((1 + age / days) * _PERIODS), _PERIODS - 1)] += change
    per_day = sum(periods) / days
    scatter = _STUDENT_T * stdev(periods) / sqrt(days / _PERIODS)
    if per_day <= 0:
        return Growth("not_growing", *basis, per_day, scatter)
    return Growth("growing" if per_day**2 > scatter**2 / days else "irregular", *basis, per_day, scatter)


def _without_revert(changes: list[int]) -> list[int]:
    """A jump that dwarfs all else and was taken back would hide the trend under it. Only what it left counts."""
    up, down = changes.index(max(changes)), changes.index(min(changes))
    rise, fall = changes[up], -changes[down]
    others = max(abs(change) for index, change in enumerate(changes) if index not in (up, down))
    if min(rise, fall) <= max(3 * others, 0.8 * max(rise, fall)):
        return changes
    return [{up: rise - fall, down: 0}.get(index, change) for index, change in enumerate(changes)]
