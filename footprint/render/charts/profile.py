"""Draws the charts of `footprint profile`: time per operator, histograms, sweeps and the roofline.

`runtime.chart_data` has worked out the numbers, and `draw_charts` writes an image for each chart that has any.
Importing this module loads matplotlib, so `cli.profile` does that only when charts are wanted. Sizes are in inches.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from footprint.progress import logger
from footprint.render.charts.style import BLUE, GREY, PALETTE, chart
from footprint.render.document import clipped, plural
from footprint.render.terminal import printable
from footprint.runtime.chart_data.bars import BarChart
from footprint.runtime.chart_data.charts import ProfileCharts
from footprint.runtime.chart_data.common import needs_log_scale
from footprint.runtime.chart_data.histograms import Histogram
from footprint.runtime.chart_data.roofline import Roofline, RooflinePoint
from footprint.runtime.chart_data.sweep import Sweep

_WIDTH = 10
_BAR_HEIGHT = 0.27
_BAR_PANEL_MARGIN = 0.85  # for the title and the axis
_HISTOGRAM_HEIGHT = 2.3
_HISTOGRAM_LEGEND_HEIGHT = 0.9
_HISTOGRAM_ALPHA = 0.55

_MAX_BARS = 15
_MAX_LEGEND_ENTRIES = 30
_MAX_SWEEP_TICKS = 10  # up to this many swept values each get a tick
_NARROW_LOG_RANGE = 300  # a log axis that spans less than this factor also gets ticks at 2 and 5
_MARKERS = "osD^vP"
_PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:,.10g}")


def draw_charts(charts: ProfileCharts, folder: Path, extension: str) -> list[Path]:
    """Draw each chart that has data in the folder, as "png" or "svg", and return the files in the order drawn."""
    files = []

    def add_file(name: str) -> Path:
        path = folder / f"{name}.{extension}"
        files.append(path)
        return path

    if charts.bars:
        _draw_operators(charts.bars, add_file("operators"))
    else:
        logger.warning("no operator has a time, so there is nothing to chart")
    if charts.histograms:
        _draw_histograms(charts.histograms, add_file("histograms"))
    elif charts.bars:
        logger.info("histograms need a group with several trials")
    for sweep in charts.sweeps:
        _draw_sweep(sweep, add_file(f"sweep-{sweep.label}"))
    if charts.roofline:
        _draw_roofline(charts.roofline, add_file("roofline"))
    return files


def _draw_operators(panels: Sequence[BarChart], path: Path) -> None:
    heights_in_bars = [min(len(panel.times), _MAX_BARS) + 0.5 for panel in panels]
    height = _BAR_HEIGHT * sum(heights_in_bars) + _BAR_PANEL_MARGIN * len(panels)
    with _new_figure(path, height) as figure:
        grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights_in_bars)
        for axes, panel in zip(grid.flat, panels, strict=True):
            _draw_bars(axes, panel)


def _draw_bars(axes: Axes, panel: BarChart) -> None:
    names = list(panel.times)[:_MAX_BARS]
    times = [panel.times[name] for name in names]
    x_label = f"time ({panel.unit})"
    deviations = None
    if times[0].std is not None:  # all of a group's operators have the same number of trials
        deviations = [time.std or 0 for time in times]
        x_label += f", mean ± deviation of {plural(len(times[0].samples), 'trial')}"
    title = _short_name(panel.group_name or "Time per operator", width=60)
    if len(names) < len(panel.times):
        title += f" (slowest {len(names)} of {len(panel.times)})"

    positions = range(len(names))
    bars = axes.barh(positions, [time.mean for time in times], xerr=deviations, color=BLUE, ecolor=GREY)
    axes.bar_label(bars, [_bar_label(time.mean) for time in times], padding=4, fontsize=8)
    axes.set_yticks(positions, [_short_name(name, width=52) for name in names])
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlim(left=0)
    axes.grid(axis="y", visible=False)
    axes.xaxis.set_major_formatter(_PLAIN_NUMBERS)
    axes.set_xlabel(x_label)
    axes.set_title(title)


def _bar_label(time: float) -> str:
    return f"{time:,.0f}" if time >= 100 else f"{time:.3g}"


def _draw_histograms(histograms: Sequence[Histogram], path: Path) -> None:
    group_names = list(dict.fromkeys(name for histogram in histograms for name in histogram.counts))
    colours = dict(zip(group_names, cycle(PALETTE)))
    columns = min(len(histograms), 2)
    rows = math.ceil(len(histograms) / columns)
    with _new_figure(path, height=_HISTOGRAM_HEIGHT * rows + _HISTOGRAM_LEGEND_HEIGHT) as figure:
        for position, histogram in enumerate(histograms, 1):
            axes = figure.add_subplot(rows, columns, position)
            for name, counts in histogram.counts.items():
                axes.stairs(counts, histogram.edges, fill=True, color=colours[name], alpha=_HISTOGRAM_ALPHA)
            axes.set_title(_short_name(histogram.operator, width=96 // columns))
            _set_histogram_axes(axes, histogram)
        if any(group_names):  # a single group with no labels has no name, and needs no legend
            shown = group_names[:_MAX_LEGEND_ENTRIES]
            patches = [Patch(color=colours[name], alpha=_HISTOGRAM_ALPHA) for name in shown]
            labels = [_short_name(name, width=34) for name in shown]
            figure.legend(patches, labels, loc="outside upper left", ncols=4)


def _set_histogram_axes(axes: Axes, histogram: Histogram) -> None:
    axes.set_xlabel(f"time in a trial ({histogram.unit})")
    axes.set_ylabel("trials")
    if histogram.logarithmic:
        axes.set_xscale("log")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5))
    _use_plain_ticks(axes)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _draw_sweep(sweep: Sweep, path: Path) -> None:
    with _new_figure(path, height=4.2) as figure:
        time_axes = figure.add_subplot(1, 2, 1)
        throughput_axes = figure.add_subplot(1, 2, 2)
        handles = []
        for index, points in enumerate(sweep.lines.values()):
            colour, marker = _colour_and_marker(index)
            values = [point.value for point in points]
            means = [point.time.mean for point in points]
            deviations = [point.time.std or 0 for point in points]
            throughputs = [point.throughput for point in points]
            time_axes.errorbar(values, means, yerr=deviations, color=colour, marker=marker, capsize=2)
            handles += throughput_axes.plot(values, throughputs, color=colour, marker=marker)

        all_points = [point for points in sweep.lines.values() for point in points]
        x_values = sorted({point.value for point in all_points})
        label = sweep.label
        time_axes.set(title=f"Time by {label}", xlabel=label, ylabel=f"{sweep.unit}, mean ± deviation")
        _scale_sweep_axes(time_axes, x_values, y_values=[point.time.mean for point in all_points])
        throughput_axes.set(title=f"Throughput by {label}", xlabel=label, ylabel=_throughput_unit(sweep))
        _scale_sweep_axes(throughput_axes, x_values, y_values=[point.throughput for point in all_points])

        if any(sweep.lines):  # with no other labels there is one line, which has no name
            labels = [_short_name(name, width=34) for name in sweep.lines]
            figure.legend(
                handles[:_MAX_LEGEND_ENTRIES], labels[:_MAX_LEGEND_ENTRIES], loc="outside upper left", ncols=4
            )


def _throughput_unit(sweep: Sweep) -> str:
    if sweep.throughput_is_gflops:
        return "GFLOP/s"
    if sweep.unit == "us":
        return "runs per second"
    return "runs per million ticks"


def _scale_sweep_axes(axes: Axes, x_values: Sequence[float], y_values: Sequence[float]) -> None:
    axes.set_xscale("log" if needs_log_scale(x_values) else "linear")
    if needs_log_scale(y_values):
        axes.set_yscale("log")
    else:
        axes.set_ylim(bottom=0)
    _use_plain_ticks(axes)
    if len(x_values) <= _MAX_SWEEP_TICKS:
        axes.set_xticks(x_values)


def _draw_roofline(roofline: Roofline, path: Path) -> None:
    with _new_figure(path, height=5.5) as figure:
        axes = figure.add_subplot(xscale="log", yscale="log", xlim=roofline.intensity_range)
        handles, labels = [], []
        roof_intensities = [intensity for intensity, _ in roofline.roof]
        roof_gflops = [gflops for _, gflops in roofline.roof]
        if roofline.roof:
            handles += axes.plot(roof_intensities, roof_gflops, color="black", linewidth=1.5)
            labels.append(_roof_label(roofline))
        for index, point in enumerate(roofline.points):
            colour, marker = _colour_and_marker(index)
            drawn = axes.plot(point.intensity, point.gflops, color=colour, marker=marker, linestyle="")
            if index < _MAX_LEGEND_ENTRIES:
                _number_point(axes, point, number=index + 1, colour=colour)
                handles += drawn
                labels.append(f"{index + 1}  {_short_name(point.name, width=40)}")

        all_gflops = [point.gflops for point in roofline.points] + roof_gflops
        axes.set_ylim(min(all_gflops) / 2, max(all_gflops) * 2)
        axes.set(title="Roofline", ylabel="GFLOP/s")
        traffic = "DRAM traffic" if roofline.uses_dram_traffic else "host-device copies, not DRAM traffic"
        axes.set_xlabel(f"arithmetic intensity (FLOP per byte of {traffic})")
        _use_plain_ticks(axes)
        figure.legend(handles, labels, loc="outside right upper", fontsize=8)


def _roof_label(roofline: Roofline) -> str:
    peaks = {"GFLOP/s": roofline.peak_gflops, "GB/s": roofline.peak_bandwidth}
    return "peak: " + ", ".join(f"{peak:,g} {unit}" for unit, peak in peaks.items() if peak)


def _number_point(axes: Axes, point: RooflinePoint, *, number: int, colour: str) -> None:
    """Write a point's number beside it, on alternate sides. Long names would run into each other."""
    if number % 2:
        offset, alignment = (-5, 3), "right"
    else:
        offset, alignment = (5, 3), "left"
    axes.annotate(
        str(number),
        xy=(point.intensity, point.gflops),
        xytext=offset,
        textcoords="offset points",
        ha=alignment,
        color=colour,
    )


@contextmanager
def _new_figure(path: Path, height: float) -> Iterator[Figure]:
    """Yield a figure in the shared style, which is saved to the path when the block ends."""
    with chart(path.parent, path, width=_WIDTH, height=height) as figure:
        figure.set_layout_engine("constrained")
        yield figure


def _use_plain_ticks(axes: Axes) -> None:
    """Label ticks with plain numbers. Log axes would use math text, which is turned off so that names may hold $."""
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        if axis.get_scale() == "log" and high < _NARROW_LOG_RANGE * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(_PLAIN_NUMBERS)
        axis.set_minor_formatter(NullFormatter())


def _colour_and_marker(index: int) -> tuple[str, str]:
    """Return a series' style. The marker changes each time that the colours run out."""
    marker_index, colour_index = divmod(index, len(PALETTE))
    return PALETTE[colour_index], _MARKERS[marker_index % len(_MARKERS)]


def _short_name(name: str, width: int) -> str:
    """Return a name cut to this many characters, without the "void " that starts many kernels' names."""
    return clipped(printable(name.removeprefix("void ")), width)
