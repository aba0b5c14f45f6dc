"""Works out the numbers for all of a profile's charts.

`runtime.profile` calls `prepare_charts` before anything is drawn, so an option that does not fit the data is
reported before any image is written.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from footprint.runtime.chart_data.bars import BarChart, make_bar_charts
from footprint.runtime.chart_data.histograms import Histogram, make_histograms
from footprint.runtime.chart_data.roofline import Roofline, make_roofline
from footprint.runtime.chart_data.sweep import Sweep, make_sweep
from footprint.runtime.statistics import GroupStatistics


@dataclass(frozen=True)
class ProfileChartOptions:
    """The options of `footprint profile` that affect only its charts."""

    bin_width: float | None = None  # of the histograms, in microseconds or ticks
    sweep_labels: Sequence[str] = ()
    peak_gflops: float | None = None
    peak_bandwidth: float | None = None  # GB/s


@dataclass(frozen=True)
class ProfileCharts:
    """The numbers for each kind of chart. A kind is empty if the profile lacks what it needs."""

    bars: Sequence[BarChart]
    histograms: Sequence[Histogram]
    sweeps: Sequence[Sweep]
    roofline: Roofline | None


def prepare_charts(
    groups: Sequence[GroupStatistics], options: ProfileChartOptions, *, include_totals: bool
) -> ProfileCharts:
    """Return every chart that the groups have data for. `include_totals` adds a histogram of their total times."""
    return ProfileCharts(
        bars=make_bar_charts(groups),
        histograms=make_histograms(groups, options.bin_width, include_totals=include_totals),
        sweeps=[make_sweep(groups, label) for label in dict.fromkeys(options.sweep_labels)],
        roofline=make_roofline(groups, options.peak_gflops, options.peak_bandwidth),
    )
