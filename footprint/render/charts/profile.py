"""A profile's charts: time per operator, histograms, a sweep and the roofline."""

import math
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from footprint.render.charts.style import BLUE, GREY, PALETTE, chart
from footprint.render.document import clipped, plural
from footprint.render.terminal import printable
from footprint.runtime.chart_data import BarChart, Histogram, Roofline, Sweep, spans_decades

_MOST_BARS = 15
_MOST_NAMED = 30
_MARKERS = "osD^vP"
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.10g}")


def draw_operators(panels: Sequence[BarChart], path: Path) -> None:
    heights = [min(len(panel.times), _MOST_BARS) + 0.5 for panel in panels]
    with chart(path.parent, path, 10, 0.27 * sum(heights) + 0.85 * len(panels)) as figure:
        figure.set_layout_engine("constrained")
        grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
        for axes, panel in zip(grid.flat, panels, strict=True):
            names = list(panel.times)[:_MOST_BARS]
            times = [panel.times[name] for name in names]
            deviations = [time.std or 0 for time in times] if times[0].std is not None else None
            drawn = axes.barh(
                range(len(names)), [time.mean for time in times], xerr=deviations, color=BLUE, ecolor=GREY
            )
            axes.bar_label(drawn, [_short(time.mean) for time in times], padding=4, fontsize=8)
            axes.set_yticks(range(len(names)), [_name(name, 52) for name in names])
            axes.invert_yaxis()
            axes.margins(x=0.1)
            axes.set_xlim(left=0)
            axes.grid(axis="y", visible=False)
            axes.xaxis.set_major_formatter(_PLAIN)
            trials = f", mean ± deviation of {plural(len(times[0].samples), 'trial')}" if deviations else ""
            axes.set_xlabel(f"time ({panel.unit}){trials}")
            cut = f" (slowest {len(names)} of {len(panel.times)})" if len(names) < len(panel.times) else ""
            axes.set_title(_name(panel.name or "Time per operator", 60) + cut)


def draw_histograms(histograms: Sequence[Histogram], path: Path) -> None:
    groups = list(dict.fromkeys(name for histogram in histograms for name in histogram.counts))
    colours = dict(zip(groups, cycle(PALETTE)))
    columns = min(len(histograms), 2)
    rows = math.ceil(len(histograms) / columns)
    with chart(path.parent, path, 10, 2.3 * rows + 0.9) as figure:
        figure.set_layout_engine("constrained")
        for place, histogram in enumerate(histograms, 1):
            axes = figure.add_subplot(rows, columns, place)
            for name, counts in histogram.counts.items():
                axes.stairs(counts, histogram.edges, fill=True, color=colours[name], alpha=0.55)
            axes.set_title(_name(histogram.operator, 96 // columns))
            axes.set_xlabel(f"time in a trial ({histogram.unit})")
            axes.set_ylabel("trials")
            if histogram.logarithmic:
                axes.set_xscale("log")
            else:
                axes.xaxis.set_major_locator(MaxNLocator(5))
            _plain_ticks(axes)
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        if any(groups):
            named = groups[:_MOST_NAMED]
            patches = [Patch(color=colours[name], alpha=0.55) for name in named]
            figure.legend(patches, [_name(name, 34) for name in named], loc="outside upper left", ncols=4)


def draw_sweep(sweep: Sweep, path: Path) -> None:
    with chart(path.parent, path, 10, 4.2) as figure:
        figure.set_layout_engine("constrained")
        time_axes, rate_axes = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
        lines = []
        for index, points in enumerate(sweep.lines.values()):
            colour, marker = _style(index)
            across = [point.value for point in points]
            means, deviations = [p.time.mean for p in points], [p.time.std or 0 for p in points]
            time_axes.errorbar(across, means, deviations, color=colour, marker=marker, capsize=2)
            lines += rate_axes.plot(across, [p.throughput for p in points], color=colour, marker=marker)
        every = [point for points in sweep.lines.values() for point in points]
        values = sorted({point.value for point in every})
        for axes, title, unit, heights in (
            (time_axes, "Time", f"{sweep.unit}, mean ± deviation", [point.time.mean for point in every]),
            (rate_axes, "Throughput", sweep.throughput_unit, [point.throughput for point in every]),
        ):
            axes.set(title=f"{title} by {sweep.label}", xlabel=sweep.label, ylabel=unit)
            axes.set_xscale("log" if spans_decades(values) else "linear")
            if spans_decades(heights):
                axes.set_yscale("log")
            else:
                axes.set_ylim(bottom=0)
            _plain_ticks(axes)
            if len(values) <= 10:
                axes.set_xticks(values)
        if any(sweep.lines):
            names = [_name(name, 34) for name in sweep.lines][:_MOST_NAMED]
            figure.legend(lines[:_MOST_NAMED], names, loc="outside upper left", ncols=4)


def draw_roofline(roofline: Roofline, path: Path) -> None:
    with chart(path.parent, path, 10, 5.5) as figure:
        figure.set_layout_engine("constrained")
        axes = figure.add_subplot(xscale="log", yscale="log", xlim=roofline.span)
        handles, names = [], []
        if roofline.roof:
            peaks = {"GFLOP/s": roofline.peak_gflops, "GB/s": roofline.peak_bandwidth}
            handles += axes.plot(*zip(*roofline.roof, strict=True), color="black", linewidth=1.5)
            names.append("peak: " + ", ".join(f"{peak:,g} {unit}" for unit, peak in peaks.items() if peak))
        for index, point in enumerate(roofline.points):
            colour, marker = _style(index)
            drawn = axes.plot(point.intensity, point.gflops, color=colour, marker=marker, linestyle="")
            if index < _MOST_NAMED:
                # Numbers stay apart where long names would run into each other.
                place = (point.intensity, point.gflops)
                offset = (5, 3) if index % 2 else (-5, 3)
                side = "left" if index % 2 else "right"
                axes.annotate(
                    str(index + 1), place, xytext=offset, textcoords="offset points", ha=side, color=colour
                )
                handles += drawn
                names.append(f"{index + 1}  {_name(point.name, 40)}")
        heights = [point.gflops for point in roofline.points] + [height for _, height in roofline.roof]
        axes.set_ylim(min(heights) / 2, max(heights) * 2)
        axes.set(title="Roofline", ylabel="GFLOP/s")
        axes.set_xlabel(f"arithmetic intensity (FLOP per byte of {roofline.bytes_meant})")
        _plain_ticks(axes)
        figure.legend(handles, names, loc="outside right upper", fontsize=8)


def _plain_ticks(axes: Axes) -> None:
    """Log axes write their ticks as mathematics, which is turned off for the sake of users' names."""
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        if axis.get_scale() == "log" and high < 300 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(_PLAIN)
        axis.set_minor_formatter(NullFormatter())


def _style(index: int) -> tuple[str, str]:
    return PALETTE[index % len(PALETTE)], _MARKERS[index // len(PALETTE) % len(_MARKERS)]


def _name(text: str, width: int) -> str:
    return clipped(printable(text.removeprefix("void ")), width)


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
