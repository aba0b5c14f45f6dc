"""A chart's axis of dates. One pause that would squeeze all rows into the margins is drawn short."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
from matplotlib import dates as mdates
from matplotlib.axes import Axes
from numpy.typing import NDArray

from footprint.render.charts.style import GREY

Floats = NDArray[np.float64]
_SHORTEST_PAUSE_DAYS = 60
_PAUSE_WIDTH = 0.2  # as a share of the time with rows


class DateAxis:
    def __init__(self, dates: Sequence[datetime]) -> None:
        self._days = np.sort(_days(dates))
        self._pause: tuple[float, float] | None = None
        self._cut = 0.0
        gaps = np.diff(self._days)
        if len(gaps) >= 4:
            index = int(gaps.argmax())
            rest = float(gaps.sum() - gaps[index])
            if rest > 0 and gaps[index] > max(2 * rest, _SHORTEST_PAUSE_DAYS):
                self._pause = (self._days[index], self._days[index + 1])
                self._cut = gaps[index] - _PAUSE_WIDTH * rest

    def places(self, dates: Sequence[datetime]) -> Floats:
        return self._placed(_days(dates))

    def draw(self, axes: Axes, most_ticks: int = 8) -> None:
        first, last = self._placed(self._days[[0, -1]])
        least = timedelta(seconds=30) if len(self._days) > 1 else timedelta(days=2)
        margin = max((last - first) * (0.06 if self._pause else 0.03), least / timedelta(days=1))
        axes.set_xlim(first - margin, last + margin)
        if self._pause:
            self._draw_around_pause(axes, *self._pause, most_ticks // 2)
            return
        locator = mdates.AutoDateLocator(minticks=3, maxticks=most_ticks)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(mdates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        axes.xaxis.get_offset_text().set(color=GREY, size=8)

    def shade_pause(self, axes: Axes) -> None:
        if self._pause:
            start, end = self._placed(np.array(self._pause))
            axes.axvspan(start, end, color=GREY, alpha=0.12, lw=0)
            label = f"{self._pause[1] - self._pause[0]:,.0f} days"
            edge = axes.get_xaxis_transform()
            axes.text((start + end) / 2, 0.03, label, transform=edge, ha="center", size=7, color=GREY)

    def _placed(self, days: Floats) -> Floats:
        return days - np.interp(days, self._pause, (0, self._cut)) if self._pause else days

    def _draw_around_pause(self, axes: Axes, start: float, end: float, count: int) -> None:
        sides = ((self._days[0], start), (end, self._days[-1]))
        rest = sum(high - low for low, high in sides)
        ticks = {}
        for low, high in sides:
            parts = max(round(count * (high - low) / rest), 1)
            for day in low + (np.arange(parts) + 0.5) * (high - low) / parts:
                ticks[f"{mdates.num2date(day):%Y-%m-%d}"] = day  # type: ignore[no-untyped-call]
        axes.set_xticks(self._placed(np.array(list(ticks.values()))), list(ticks), size=8)


def _days(dates: Sequence[datetime]) -> Floats:
    return np.asarray(mdates.date2num(dates), dtype=np.float64)  # type: ignore[no-untyped-call]
