"""The part of a trend that a chart shows, with the x coordinate of each row and failed build.

`charts.trend` makes one for each binary, and `panels` and `step_markers` draw from it.
"""

from datetime import datetime

import numpy as np

from footprint.binary.stack_summary import is_stack_metric
from footprint.history.stack_bounds import has_new_stack_settings
from footprint.history.steps import Trend
from footprint.render.charts.date_axis import DateAxis
from footprint.render.charts.sketch import Floats
from footprint.store import metrics


class PlottedTrend:
    """A trend's rows from the index `start` on, and the steps, tags and failed builds among them.

    `rows`, `dates` and `x` run in parallel, and `tags` is by index into them. A step's `index` still counts from
    the start of the whole history.
    """

    def __init__(self, trend: Trend, start: int) -> None:
        self.trend = trend
        self.start = start
        self.rows = trend.history.rows[start:]
        self.dates = trend.history.dates()[start:]
        self.steps = [step for step in trend.steps if step.index >= start]
        self.tags = {index - start: names for index, names in trend.tags.items() if index >= start}

        failure_dates = self._failure_dates()
        self.axis = DateAxis([*self.dates, *failure_dates])
        self.x = self.axis.x_coordinates(self.dates)
        self.failures_x = self.axis.x_coordinates(failure_dates)

    def values(self, metric: str) -> Floats:
        """Return a metric's value in each row, with NaN where a row lacks it."""
        return np.array(metrics.values_in_rows(self.rows, metric), dtype=float)

    def lower_bounds(self, metric: str) -> Floats:
        """Return a stack depth's deepest known path in each row where it has no bound, with NaN in the others."""
        return np.array(metrics.lower_bounds_in_rows(self.rows, metric), dtype=float)

    def changes(self, metric: str) -> Floats:
        """Return each row's change since the row before, which may not be shown. It is 0 where there is none."""
        before = np.nan
        if self.start > 0:
            before = self.trend.history.rows[self.start - 1].metrics.get(metric, np.nan)
        changes: Floats = np.nan_to_num(np.diff(self.values(metric), prepend=before))
        changes[self.breaks(metric)] = 0
        return changes

    def breaks(self, metric: str) -> list[int]:
        """Return the rows whose value does not continue the curve.

        That is a map alone after an image or the reverse, and for a stack depth, a row under new settings.
        """
        if metric in metrics.FROM_RUNNING:
            return []
        rows = self.trend.history.rows
        indexes = range(max(self.start, 1), len(rows))
        if is_stack_metric(metric):
            return [
                index - self.start
                for index in indexes
                if has_new_stack_settings(rows[index - 1], rows[index])
            ]
        return [index - self.start for index in indexes if rows[index].source is not rows[index - 1].source]

    def _failure_dates(self) -> list[datetime]:
        """Return the date of each failed build to show, moved if need be to lie between the rows around it.

        A failure before the first row shown is included only if the chart starts with the history's first row.
        """
        dates = []
        for rows_before, entry in self.trend.history.failures:
            if self.start > 0 and rows_before <= self.start:
                continue
            next_row = rows_before - self.start
            date = entry.date
            if next_row > 0:
                date = max(date, self.dates[next_row - 1])
            if next_row < len(self.dates):
                date = min(date, self.dates[next_row])
            dates.append(date)
        return dates
