"""The horizontal axis of a trend chart: dates, with one very long pause drawn short.

A log that was resumed after years would otherwise have all its rows squeezed against the two edges. The pause is
drawn as a narrow shaded band, labelled with its length. `plotted_trend` makes one axis for all panels of a binary.

Inside this module a date is matplotlib's number of days. An x coordinate is the same number, less what has been
cut out of the pause before it.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np
from matplotlib import dates as mdates

from footprint.render.charts.sketch import Floats, Lettering, Panel
from footprint.render.charts.style import FONT_SIZE, GREY

# The longest gap between two dates is a pause if all three of these hold.
_FEWEST_GAPS = 4
_SHORTEST_PAUSE_DAYS = 60
_PAUSE_TO_REST_RATIO = 2  # it is more than this many times as long as all other gaps together

_PAUSE_WIDTH = 0.2  # as drawn, relative to all other gaps together

# The space at each end of the axis, relative to the distance from the first date to the last.
_MARGIN = 0.03
_MARGIN_WITH_PAUSE = 0.06
_SMALLEST_MARGIN = timedelta(seconds=30)
_MARGIN_AROUND_ONE_DATE = timedelta(days=2)


class _Period(NamedTuple):
    start: float
    end: float

    @property
    def days(self) -> float:
        """The length of the period."""
        return self.end - self.start


class _DateTicks(NamedTuple):
    labels: dict[float, str]  # by x coordinate
    size: float = FONT_SIZE
    note: str = ""  # what the labels leave out, such as the year


class DateAxis:
    """An axis that covers these dates, which may be in any order."""

    def __init__(self, dates: Sequence[datetime]) -> None:
        self._days = np.sort(_to_days(dates))
        self._pause: _Period | None = None
        self._days_cut = 0.0
        gaps = np.diff(self._days)
        if len(gaps) >= _FEWEST_GAPS:
            longest = int(gaps.argmax())
            rest = float(gaps.sum() - gaps[longest])
            if rest > 0 and gaps[longest] > max(_PAUSE_TO_REST_RATIO * rest, _SHORTEST_PAUSE_DAYS):
                self._pause = _Period(self._days[longest], self._days[longest + 1])
                self._days_cut = gaps[longest] - _PAUSE_WIDTH * rest
        self._ticks: dict[int, _DateTicks] = {}  # by the most that fit

    def x_coordinates(self, dates: Sequence[datetime]) -> Floats:
        """Return where on the axis each of these dates is drawn."""
        return self._days_to_x(_to_days(dates))

    def draw(self, panel: Panel, most_ticks: int = 8, *, is_labelled: bool = True) -> None:
        """Draw a panel's x axis."""
        if most_ticks not in self._ticks:
            self._ticks[most_ticks] = self._choose_ticks(most_ticks)
        labels, size, note = self._ticks[most_ticks]
        panel.x_axis(labels, size=size, note=note, is_labelled=is_labelled)

    def shade_pause(self, panel: Panel) -> None:
        """Draw the pause, if there is one, as a grey band with its true length."""
        if not self._pause:
            return
        left, right = self._days_to_x(np.array(self._pause))
        bottom, top = panel.y_limits
        panel.shade([left, left, right, right], [bottom, top, top, bottom], GREY, opacity=0.12)
        lettering = Lettering(size=7, colour=GREY, horizontal="center")
        panel.write((left + right) / 2, panel.y_at(0.03), f"{self._pause.days:,.0f} days", lettering)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The x coordinates of a panel's edges. An axis with no dates has none, and is never drawn."""
        first, last = self._days_to_x(self._days[[0, -1]]).tolist()
        share = _MARGIN_WITH_PAUSE if self._pause else _MARGIN
        smallest = _SMALLEST_MARGIN if len(self._days) > 1 else _MARGIN_AROUND_ONE_DATE
        margin = max((last - first) * share, smallest / timedelta(days=1))
        return first - margin, last + margin

    def _choose_ticks(self, most_ticks: int) -> _DateTicks:
        if self._pause:
            # These labels are whole dates, which are wide, so only half as many fit.
            return self._ticks_around_pause(self._pause, tick_count=most_ticks // 2)
        locator = mdates.AutoDateLocator(UTC, minticks=3, maxticks=most_ticks)  # type: ignore[no-untyped-call]
        formatter = mdates.ConciseDateFormatter(locator, UTC)  # type: ignore[no-untyped-call]
        days = locator.tick_values(*map(_to_date, self.limits))  # type: ignore[no-untyped-call]
        labels = formatter.format_ticks(days)  # type: ignore[no-untyped-call]
        left, right = self.limits
        shown = {float(day): label for day, label in zip(days, labels, strict=True) if left <= day <= right}
        return _DateTicks(shown, note=formatter.get_offset())  # type: ignore[no-untyped-call]

    def _days_to_x(self, days: Floats) -> Floats:
        if not self._pause:
            return days
        # Nothing is cut before the pause, all of the cut applies after it, and within it a share does.
        return days - np.interp(days, self._pause, (0, self._days_cut))

    def _ticks_around_pause(self, pause: _Period, tick_count: int) -> _DateTicks:
        """Share the ticks between the periods before and after the pause by length, with at least one for each.

        matplotlib's own choice of ticks would take x coordinates for dates, which after the pause they are not.
        """
        periods = (_Period(self._days[0], pause.start), _Period(pause.end, self._days[-1]))
        total_days = sum(period.days for period in periods)
        day_by_label = {}  # ticks on the same date become one
        for period in periods:
            count = max(round(tick_count * period.days / total_days), 1)
            # Each tick is in the middle of one of `count` equal parts.
            for day in period.start + (np.arange(count) + 0.5) * period.days / count:
                day_by_label[f"{_to_date(day):%Y-%m-%d}"] = day
        ticks = self._days_to_x(np.array(list(day_by_label.values())))
        return _DateTicks(dict(zip(ticks.tolist(), day_by_label, strict=True)), size=8)


def _to_date(day: float) -> datetime:
    date: datetime = mdates.num2date(day, UTC)  # type: ignore[no-untyped-call]
    return date


def _to_days(dates: Sequence[datetime]) -> Floats:
    return np.asarray(mdates.date2num(dates), dtype=np.float64)  # type: ignore[no-untyped-call]
