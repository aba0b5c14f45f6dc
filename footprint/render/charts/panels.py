"""The panels that a binary's trend chart is made of.

A metric's panel is its curve over time, with steps, tags and failed builds, above a strip with a bar for each
row's change. A region's panel stacks its components. `charts.trend` lays the panels out and passes in the
matplotlib axes to draw on; the data come from a `PlottedTrend`.
"""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from footprint.binary.figures import SIZE_NAMES, Source
from footprint.binary.stack_summary import is_stack_metric
from footprint.render.charts.date_axis import Floats
from footprint.render.charts.plotted_trend import PlottedTrend
from footprint.render.charts.step_markers import mark_steps
from footprint.render.charts.style import BLUE, GREEN, GREY, ORANGE, PALETTE, PURPLE, RED
from footprint.render.document import clipped, signed
from footprint.render.sources import source_name
from footprint.render.terminal import printable
from footprint.store import metrics

_KIB = 1024
_MIB = 1024 * 1024

# With more rows than this, the curve has no dots and the bars are thin.
_MOST_ROWS_WITH_DOTS = 150
# The least that a y axis covers, so that a flat curve has a scale and one byte does not fill the panel.
_SMALLEST_VALUE_SPAN = 16
_SMALLEST_CHANGE_SPAN = 4

_TAG_NAME_LENGTH = 14
_TAG_CHARACTER_WIDTH = 0.013  # as a share of the panel's width
_METRIC_NAME_LENGTH = 40
_COMPONENT_NAME_LENGTH = 20
_LEGEND_COLUMNS = 3
_LEGEND_ROW_HEIGHT = 0.13  # as a share of the highest stack


def draw_metric(plotted: PlottedTrend, metric: str, *, curve_axes: Axes, change_axes: Axes) -> None:
    """Draw a metric's panel. The two axes share their x axis, and the lower, `change_axes`, shows the dates."""
    values = plotted.values(metric)
    _draw_curve(curve_axes, plotted, metric, values=values)
    plotted.axis.draw(change_axes)
    plotted.axis.shade_pause(curve_axes)
    curve_axes.tick_params(labelbottom=False, bottom=False)
    _mark_failures(curve_axes, plotted)
    _mark_tags(curve_axes, plotted)
    mark_steps(curve_axes, plotted, metric, values=values)
    _draw_change_bars(change_axes, plotted.x, plotted.changes(metric))


def mark_limit(axes: Axes, limit: int) -> None:
    """Add a limit to a metric's title, and draw it as a line if it is within the y axis.

    The axis is not stretched to reach a distant limit, because that would flatten the curve.
    """
    axes.set_title(f"{axes.get_title('left')} of {limit:,}")
    bottom, top = axes.get_ylim()
    if bottom <= limit <= top:
        axes.axhline(limit, color=RED, linestyle="--", linewidth=0.9)


def draw_components(axes: Axes, plotted: PlottedTrend, region: str) -> None:
    """Draw a region's components as stacked layers, with the one that is now largest at the bottom."""
    all_metrics = _component_metrics(plotted)
    colours = _component_colours(metrics.component_of(metric) for metric in all_metrics)
    newest = plotted.rows[-1].metrics
    in_region = [metric for metric in all_metrics if metrics.region_of(metric) == region]
    in_region.sort(key=lambda metric: -newest.get(metric, 0))
    components = [metrics.component_of(metric) for metric in in_region]
    layers = np.nan_to_num([plotted.values(metric) for metric in in_region])

    labels = []
    for component, layer in zip(components, layers, strict=True):
        # matplotlib leaves a label that starts with an underscore out of the legend.
        name = clipped(printable(component), _COMPONENT_NAME_LENGTH).lstrip("_")
        labels.append(f"{name} {int(layer[-1]):,}")

    plotted.axis.draw(axes)
    # Each row lasts until the next. The newest is repeated so that it lasts until the right edge.
    _, right_edge = axes.get_xlim()
    axes.stackplot(
        [*plotted.x, right_edge],
        np.hstack([layers, layers[:, -1:]]),
        labels=labels,
        colors=[colours[component] for component in components],
        step="post",
        alpha=0.85,
    )
    highest = max(float(layers.sum(axis=0).max()), 1)
    legend_rows = math.ceil(len(components) / _LEGEND_COLUMNS)
    axes.set_ylim(0, highest * (1.1 + _LEGEND_ROW_HEIGHT * legend_rows))
    axes.set_title(f"{printable(region)} by component")
    axes.legend(loc="upper left", ncols=_LEGEND_COLUMNS, fontsize=8, handlelength=1, columnspacing=1.2)
    set_value_ticks(axes, "B", highest)


def value_span(values: Floats) -> float:
    """Return the range that a y axis must cover for these values, before any margins."""
    return max(float(np.ptp(values)), _SMALLEST_VALUE_SPAN)


def set_value_ticks(axes: Axes, unit: str, span: float) -> None:
    """Put round ticks on a y axis whose limits are set, and whose values cover `span`.

    Bytes are shown as KiB or MiB if the span is at least two of them, so that every tick can be a whole number.
    Times are shown as bare numbers.
    """
    scale, suffix = 1, f" {unit}"
    if unit == "ticks":
        suffix = ""
    elif unit == "B" and span >= 2 * _MIB:
        scale, suffix = _MIB, " MiB"
    elif unit == "B" and span >= 2 * _KIB:
        scale, suffix = _KIB, " KiB"
    bottom, top = axes.get_ylim()
    ticks = MaxNLocator(nbins=7, integer=True, steps=[1, 2, 5, 10]).tick_values(bottom / scale, top / scale)
    axes.set_yticks([tick * scale for tick in ticks if max(bottom, 0) <= tick * scale <= top])
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value / scale:,.0f}{suffix}"))


def _draw_curve(axes: Axes, plotted: PlottedTrend, metric: str, *, values: Floats) -> None:
    """Draw a metric's values, with the newest in the title and the change over the chart at the top right."""
    lower_bounds = plotted.lower_bounds(metric)
    drawn = np.fmax(values, lower_bounds)
    known = drawn[~np.isnan(drawn)]
    unit = metrics.unit_of(metric)
    is_estimate = metric in SIZE_NAMES and plotted.rows[-1].source is Source.MAP_ESTIMATE
    qualifier = "about " if is_estimate else ""
    if not np.isnan(lower_bounds[-1]):
        qualifier = "unbounded, at least "
    axes.set_title(
        f"{clipped(printable(metric), _METRIC_NAME_LENGTH)}   {qualifier}{int(known[-1]):,} {unit}"
    )
    breaks = [index for index in plotted.breaks(metric) if index > 0]
    stretches = list(zip(np.split(plotted.x, breaks), np.split(values, breaks), strict=True))
    change = sum(np.diff(stretch[~np.isnan(stretch)]).sum() for _, stretch in stretches)
    notes = [f"{signed(int(change))} {unit} in this window"]
    notes += [f"creep {signed(creep.delta)}" for creep in plotted.trend.creep if creep.metric == metric]
    axes.set_title(", ".join(notes), loc="right", weight="normal", size=9, color=GREY)

    marker = "o" if len(values) <= _MOST_ROWS_WITH_DOTS else ""
    for x, stretch in stretches:
        axes.plot(
            x, stretch, color=BLUE, drawstyle="steps-post", marker=marker, markersize=2.5, linewidth=1.4
        )
    if not np.isnan(lower_bounds).all():
        axes.plot(plotted.x, lower_bounds, "^", color=ORANGE, markerfacecolor="none", markersize=5)
    if breaks:
        label = (
            " new settings"
            if is_stack_metric(metric)
            else f" from the {source_name(plotted.rows[-1].source)}"
        )
        x = plotted.x[breaks[-1]]
        axes.axvline(x, color=GREY, linestyle="--", linewidth=0.8)
        side = "right" if x > np.mean(axes.get_xlim()) else "left"
        axes.text(
            x=x, y=0.02, s=f"{label} ", ha=side, transform=axes.get_xaxis_transform(), size=7.5, color=GREY
        )
    # Leave room for labels above and below the curve, but go barely below zero.
    span = value_span(known)
    axes.set_ylim(max(known.min() - 0.22 * span, -0.05 * span), known.max() + 0.42 * span)
    set_value_ticks(axes, unit, span)


def _draw_change_bars(axes: Axes, x: Floats, changes: Floats) -> None:
    width = 2.5 if len(x) <= _MOST_ROWS_WITH_DOTS else 1
    for is_chosen, colour in ((changes > 0, RED), (changes < 0, GREEN)):
        # One broken line draws far faster than a bar for each row. Each bar is three points: 0, the change, and
        # a NaN that lifts the pen.
        count = is_chosen.sum()
        bars = np.stack([np.zeros(count), changes[is_chosen], np.full(count, np.nan)], axis=1)
        axes.plot(
            np.repeat(x[is_chosen], 3), bars.ravel(), color=colour, linewidth=width, solid_capstyle="butt"
        )
    axes.axhline(0, color=GREY, linewidth=0.6)

    span = max(float(np.abs(changes).max()), _SMALLEST_CHANGE_SPAN)
    bottom = min(changes.min(), 0)
    top = max(changes.max(), 0) if changes.any() else span
    margin = 0.12 * span
    axes.set_ylim(bottom - margin, top + margin)
    axes.yaxis.set_major_locator(MaxNLocator(nbins=2, integer=True))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: signed(int(value))))
    axes.set_ylabel("change", color=GREY, size=8)


def _mark_failures(axes: Axes, plotted: PlottedTrend) -> None:
    """Draw a cross just above the x axis for each failed build."""
    axes.plot(
        plotted.failures_x,
        np.full(len(plotted.failures_x), 0.05),
        "x",
        color=RED,
        transform=axes.get_xaxis_transform(),  # y is a share of the panel's height
        markersize=6,
        markeredgewidth=1.6,
    )


def _mark_tags(axes: Axes, plotted: PlottedTrend) -> None:
    """Draw a notch on the x axis for every git tag, and name as many as fit, starting with the newest.

    Only a named tag gets a vertical line, so that it is clear which line a name belongs to.
    """
    y_as_share = axes.get_xaxis_transform()
    notches = [plotted.x[index] for index in plotted.tags]
    axes.plot(notches, np.zeros(len(notches)), "|", color=PURPLE, transform=y_as_share, markersize=8)

    left, right = axes.get_xlim()
    free_until = np.inf  # the left end of the last name that was drawn
    for index, names in reversed(plotted.tags.items()):
        x = plotted.x[index]
        if x >= free_until:
            continue
        axes.axvline(x, color=PURPLE, linestyle=":", linewidth=0.9)
        label = clipped(printable(names[-1]), _TAG_NAME_LENGTH) + " "
        axes.text(x=x, y=0.99, s=label, transform=y_as_share, ha="right", va="top", size=7.5, color=PURPLE)
        free_until = x - _TAG_CHARACTER_WIDTH * len(label) * (right - left)


def _component_metrics(plotted: PlottedTrend) -> list[str]:
    """Return the component metrics of all regions that any row has, those of the newest row first."""
    names = dict.fromkeys(name for row in reversed(plotted.rows) for name in row.metrics)
    return [name for name in names if name.startswith(metrics.COMPONENT_PREFIX)]


def _component_colours(components: Iterable[str]) -> dict[str, str]:
    """Give each component one colour for all regions. Names in brackets, such as [other], choose last."""
    ordered = sorted(set(components), key=lambda name: (name.startswith("["), name))
    return {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(ordered)}
