"""The bar charts of time per operator, one for each group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from footprint.progress import logger
from footprint.runtime.chart_data.common import MAX_PANELS
from footprint.runtime.labels import format_labels
from footprint.runtime.measurements import TimeUnit
from footprint.runtime.statistics import GroupStatistics, Timing


@dataclass(frozen=True)
class BarChart:
    """The times of one group's operators."""

    group_name: str  # empty if the group has no labels
    unit: TimeUnit
    times: Mapping[str, Timing]  # by operator, the slowest first


def make_bar_charts(groups: Sequence[GroupStatistics]) -> list[BarChart]:
    """Return a chart for each group that has times, up to the number that fit in one image."""
    charts = []
    for group in groups:
        times = {operator.name: operator.time for operator in group.operators if operator.time}
        if times:
            charts.append(BarChart(format_labels(group.labels), group.unit, times))
    if len(charts) > MAX_PANELS:
        logger.info("the chart of operators shows the first %d of %d groups", MAX_PANELS, len(charts))
    return charts[:MAX_PANELS]
