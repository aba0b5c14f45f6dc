"""Forecasting when a metric reaches a limit, if it keeps growing as it has.

The metric is treated as a random walk with drift. `headroom` passes a metric's dated values to `fit_growth`, and
asks the resulting `Growth` when each limit is reached. docs/report.md has the method and its measured accuracy.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from math import sqrt
from statistics import stdev
from typing import Literal

# A shorter log than this gets no forecast.
MIN_ROWS = 10
MIN_DAYS = 14
# The forecast's basis is this much of the end of the log, or its last MIN_ROWS rows if they reach further back.
BASIS_DAYS = 180

# Commits come in bursts, so the samples are periods, not rows. With eight, one or two steps are never a trend.
_PERIODS = 8
_STUDENT_T = 1.895  # two-sided 90%, at seven degrees of freedom

# No date is named that is further away than this multiple of the basis, or than this many days.
_HORIZON_IN_BASES = 10
_MAX_HORIZON_DAYS = 5 * 365

# A rise and a fall count as a reverted jump if both are over this multiple of any other change, ...
_JUMP_FACTOR = 3
# ... and the smaller of the two is over this share of the larger.
_REVERTED_SHARE = 0.8

_DAY = timedelta(days=1)

GrowthVerdict = Literal["growing", "too_short", "not_growing", "irregular"]


@dataclass(frozen=True)
class RunOut:
    """The range of dates in which a limit is expected to be reached. A date beyond the horizon is None."""

    earliest: datetime | None
    latest: datetime | None
    horizon: datetime  # how far ahead the forecast looks


@dataclass(frozen=True)
class Growth:
    """How fast a metric has grown, and the rows that this is based on. Only "growing" gives a forecast."""

    verdict: GrowthVerdict
    row_count: int
    since: datetime
    until: datetime
    per_day: float = 0
    scatter: float = 0  # half the width of the 90% band after one day, if `per_day` were exact

    @property
    def days(self) -> float:
        """The length of the basis, in days."""
        return (self.until - self.since) / _DAY

    @property
    def per_month(self) -> int:
        """The growth in thirty days, rounded."""
        return round(self.per_day * 30)

    def run_out(self, headroom: int) -> RunOut | None:
        """Return when the upper and the lower edge of the 90% band use up `headroom`.

        Returns None if there is no trend, or if the limit is already exceeded.
        """
        if self.verdict != "growing" or headroom < 0:
            return None
        # After t days the edges are per_day·t ± scatter·√(t + t²/days). Setting that equal to the headroom and
        # squaring gives a·t² − b·t + headroom² = 0. The verdict "growing" means that `a` is positive.
        a = self.per_day**2 - self.scatter**2 / self.days
        b = 2 * self.per_day * headroom + self.scatter**2
        root = sqrt(max(b**2 - 4 * a * headroom**2, 0))
        horizon_days = min(_HORIZON_IN_BASES * self.days, _MAX_HORIZON_DAYS, (datetime.max - self.until).days)

        def date_after(days: float) -> datetime | None:
            return self.until + days * _DAY if days <= horizon_days else None

        return RunOut(
            earliest=date_after((b - root) / (2 * a)),
            latest=date_after((b + root) / (2 * a)),
            horizon=self.until + horizon_days * _DAY,
        )


def fit_growth(dates: Sequence[datetime], values: Sequence[int]) -> Growth:
    """Estimate a metric's growth from its value at each date. There must be at least one date, oldest first.

    The changes within the basis are summed in equal periods. Their mean gives the rate and their deviation the
    scatter. The verdict is "irregular" if the 90% confidence interval of the rate includes zero.
    """
    offsets = [(date - dates[-1]) / _DAY for date in dates]  # in days from the newest row, so never positive
    last_before_basis = bisect_right(offsets, -BASIS_DAYS) - 1
    start = max(min(last_before_basis, len(dates) - MIN_ROWS), 0)
    row_count = len(dates) - start
    days = -offsets[start]
    if len(dates) < MIN_ROWS or days < MIN_DAYS:
        return Growth("too_short", row_count=row_count, since=dates[start], until=dates[-1])

    changes = _cancel_reverted_jump([new - old for old, new in pairwise(values[start:])])
    periods = [0] * _PERIODS
    for offset, change in zip(offsets[start + 1 :], changes, strict=True):
        period = min(int((1 + offset / days) * _PERIODS), _PERIODS - 1)
        periods[period] += change
    per_day = sum(periods) / days
    scatter = _STUDENT_T * stdev(periods) / sqrt(days / _PERIODS)

    verdict: GrowthVerdict
    if per_day <= 0:
        verdict = "not_growing"
    elif per_day**2 > scatter**2 / days:
        verdict = "growing"
    else:
        verdict = "irregular"
    return Growth(
        verdict, row_count=row_count, since=dates[start], until=dates[-1], per_day=per_day, scatter=scatter
    )


def _cancel_reverted_jump(changes: list[int]) -> list[int]:
    """Replace one large jump and its revert by their net change, because the pair would hide the trend."""
    rise, fall = max(changes), -min(changes)
    rise_at, fall_at = changes.index(rise), changes.index(-fall)
    largest_other = max(
        abs(change) for index, change in enumerate(changes) if index not in (rise_at, fall_at)
    )
    smaller, larger = sorted((rise, fall))
    if smaller <= _JUMP_FACTOR * largest_other or smaller <= _REVERTED_SHARE * larger:
        return changes
    netted = list(changes)
    netted[rise_at] = rise - fall
    netted[fall_at] = 0
    return netted
