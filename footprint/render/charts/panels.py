"""The panels that a binary's trend chart is made of.

A metric's panel is its curve over time, with steps, tags and failed builds, above a strip with a bar for each
row's change. A region's panel stacks its components. `charts.trend` lays the panels out and passes in the
place of each; the data come from a `PlottedTrend`.
"""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.ticker import MaxNLocator

from footprint.binary.figures import SIZE_NAMES, Source
from footprint.binary.stack_summary import is_stack_metric
from footprint.render.charts.plotted_trend import PlottedTrend
from footprint.render.charts.sketch import (
    Alignment,
    AreaLegend,
    Floats,
    Lettering,
    Panel,
    Pen,
    Rectangle,
    Sketch,
)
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
_LAYER_OPACITY = 0.85

# The marks that the chart's legend explains.
FAILURE_PEN = Pen(RED, style="", marker="x", marker_edge_width=1.6)
NO_BOUND_PEN = Pen(ORANGE, style="", marker="^", marker_size=5, is_hollow=True)
TAG_PEN = Pen(PURPLE, width=0.9, style=":")


def draw_metric(
    sketch: Sketch, place: Rectangle, plotted: PlottedTrend, metric: str, *, limit: int | None
) -> None:
    """Draw a metric's curve and its strip of changes. They share their x axis, and the strip shows the dates.

    A `limit` is named in the title, and drawn as a line if it is within the y axis. The axis is not stretched to
    reach a distant limit, because that would flatten the curve.
    """
    curve_place, change_place = place.split((3, 1), gap=0.08, downwards=True)
    values, lower_bounds = plotted.values(metric), plotted.lower_bounds(metric)
    drawn = np.fmax(values, lower_bounds)
    known = drawn[~np.isnan(drawn)]
    # Leave room for labels above and below the curve, but go barely below zero.
    span = value_span(known)
    bottom, top = max(known.min() - 0.22 * span, -0.05 * span), known.max() + 0.42 * span
    panel = Panel(sketch, curve_place, plotted.axis.limits, (bottom, top))

    title = _curve_title(plotted, metric, newest=int(known[-1]), is_bounded=np.isnan(lower_bounds[-1]))
    panel.title(title if limit is None else f"{title} of {limit:,}")
    _draw_curve(panel, plotted, metric, values=values)
    if not np.isnan(lower_bounds).all():
        panel.plot(plotted.x, lower_bounds, NO_BOUND_PEN)
    plotted.axis.shade_pause(panel)
    panel.plot(plotted.failures_x, np.full(len(plotted.failures_x), panel.y_at(0.05)), FAILURE_PEN)
    _mark_tags(panel, plotted)
    mark_steps(panel, plotted, metric, values=values)
    if limit is not None and bottom <= limit <= top:
        panel.rule_at_y(limit, Pen(RED, width=0.9, style="--"))
    plotted.axis.draw(panel, is_labelled=False)
    draw_value_axis(panel, metrics.unit_of(metric), span)
    _draw_change_bars(sketch, change_place, plotted, plotted.changes(metric))


def draw_components(sketch: Sketch, place: Rectangle, plotted: PlottedTrend, region: str) -> None:
    """Draw a region's components as stacked layers, with the one that is now largest at the bottom."""
    all_metrics = _component_metrics(plotted)
    colours = _component_colours(metrics.component_of(metric) for metric in all_metrics)
    newest = plotted.rows[-1].metrics
    in_region = [metric for metric in all_metrics if metrics.region_of(metric) == region]
    in_region.sort(key=lambda metric: -newest.get(metric, 0))
    components = [metrics.component_of(metric) for metric in in_region]
    layers = np.nan_to_num([plotted.values(metric) for metric in in_region])

    highest = max(float(layers.sum(axis=0).max()), 1)
    legend_rows = math.ceil(len(components) / _LEGEND_COLUMNS)
    panel = Panel(sketch, place, plotted.axis.limits, (0, highest * (1.1 + _LEGEND_ROW_HEIGHT * legend_rows)))
    panel.title(f"{printable(region)} by component")

    # Each row lasts until the next, and the newest until the right edge.
    x = np.repeat([*plotted.x, panel.x_at(1)], 2)[1:-1]
    below = np.zeros(len(x))
    entries = []
    for component, layer in zip(components, layers, strict=True):
        above = below + np.repeat(layer, 2)
        panel.shade(np.append(x, x[::-1]), np.append(above, below[::-1]), colours[component], _LAYER_OPACITY)
        below = above
        # matplotlib leaves a label that starts with an underscore out of the legend.
        name = clipped(printable(component), _COMPONENT_NAME_LENGTH).lstrip("_")
        entries.append((f"{name} {int(layer[-1]):,}", colours[component]))
    sketch.legends.append(AreaLegend(place, entries, _LAYER_OPACITY, _LEGEND_COLUMNS))
    plotted.axis.draw(panel)
    draw_value_axis(panel, "B", highest)


def value_span(values: Floats) -> float:
    """Return the range that a y axis must cover for these values, before any margins."""
    return max(float(np.ptp(values)), _SMALLEST_VALUE_SPAN)


def draw_value_axis(panel: Panel, unit: str, span: float) -> None:
    """Draw a y axis with round ticks, for values that cover `span`.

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
    bottom, top = panel.y_limits
    ticks = MaxNLocator(nbins=7, integer=True, steps=[1, 2, 5, 10]).tick_values(bottom / scale, top / scale)
    shown = [tick for tick in ticks if max(bottom, 0) <= tick * scale <= top]
    panel.y_axis({tick * scale: f"{tick:,.0f}{suffix}" for tick in shown})


def _curve_title(plotted: PlottedTrend, metric: str, *, newest: int, is_bounded: bool) -> str:
    is_estimate = metric in SIZE_NAMES and plotted.rows[-1].source is Source.MAP_ESTIMATE
    qualifier = "about " if is_estimate else ""
    if not is_bounded:
        qualifier = "unbounded, at least "
    name = clipped(printable(metric), _METRIC_NAME_LENGTH)
    return f"{name}   {qualifier}{newest:,} {metrics.unit_of(metric)}"


def _draw_curve(panel: Panel, plotted: PlottedTrend, metric: str, *, values: Floats) -> None:
    """Draw a metric's values, with the change over the chart at the top right."""
    breaks = [index for index in plotted.breaks(metric) if index > 0]
    stretches = list(zip(np.split(plotted.x, breaks), np.split(values, breaks), strict=True))
    change = sum(np.diff(stretch[~np.isnan(stretch)]).sum() for _, stretch in stretches)
    notes = [f"{signed(int(change))} {metrics.unit_of(metric)} in this window"]
    notes += [f"creep {signed(creep.delta)}" for creep in plotted.trend.creep if creep.metric == metric]
    panel.subtitle(", ".join(notes))

    marker = "o" if len(values) <= _MOST_ROWS_WITH_DOTS else ""
    for x, stretch in stretches:
        panel.plot(x, stretch, Pen(BLUE, width=1.4, marker=marker, marker_size=2.5, is_stepped=True))
    if breaks:
        label = (
            " new settings"
            if is_stack_metric(metric)
            else f" from the {source_name(plotted.rows[-1].source)}"
        )
        x = plotted.x[breaks[-1]]
        panel.rule_at_x(x, Pen(GREY, width=0.8, style="--"))
        side: Alignment = "right" if x > panel.x_at(0.5) else "left"
        panel.write(x, panel.y_at(0.02), f"{label} ", Lettering(size=7.5, colour=GREY, horizontal=side))


def _draw_change_bars(sketch: Sketch, place: Rectangle, plotted: PlottedTrend, changes: Floats) -> None:
    span = max(float(np.abs(changes).max()), _SMALLEST_CHANGE_SPAN)
    margin = 0.12 * span
    bottom = min(changes.min(), 0) - margin
    top = (max(changes.max(), 0) if changes.any() else span) + margin
    panel = Panel(sketch, place, plotted.axis.limits, (bottom, top))

    width = 2.5 if len(changes) <= _MOST_ROWS_WITH_DOTS else 1
    for is_chosen, colour in ((changes > 0, RED), (changes < 0, GREEN)):
        # One broken line draws far faster than a bar for each row. Each bar is three points: 0, the change, and
        # a NaN that lifts the pen.
        count = is_chosen.sum()
        bars = np.stack([np.zeros(count), changes[is_chosen], np.full(count, np.nan)], axis=1)
        panel.plot(np.repeat(plotted.x[is_chosen], 3), bars.ravel(), Pen(colour, width, has_flat_ends=True))
    panel.rule_at_y(0, Pen(GREY, width=0.6))

    plotted.axis.draw(panel)
    ticks = MaxNLocator(nbins=2, integer=True).tick_values(bottom, top)
    panel.y_axis({tick: signed(int(tick)) for tick in ticks if bottom <= tick <= top}, name="change")


def _mark_tags(panel: Panel, plotted: PlottedTrend) -> None:
    """Draw a notch on the x axis for every git tag, and name as many as fit, starting with the newest.

    Only a named tag gets a vertical line, so that it is clear which line a name belongs to.
    """
    notches = [plotted.x[index] for index in plotted.tags]
    panel.plot(notches, [panel.y_at(0)] * len(notches), Pen(PURPLE, style="", marker="|", marker_size=8))

    left, right = panel.x_limits
    free_until = np.inf  # the left end of the last name that was drawn
    for index, names in reversed(plotted.tags.items()):
        x = plotted.x[index]
        if x >= free_until:
            continue
        panel.rule_at_x(x, TAG_PEN)
        label = clipped(printable(names[-1]), _TAG_NAME_LENGTH) + " "
        lettering = Lettering(size=7.5, colour=PURPLE, horizontal="right", vertical="top")
        panel.write(x, panel.y_at(0.99), label, lettering)
        free_until = x - _TAG_CHARACTER_WIDTH * len(label) * (right - left)


def _component_metrics(plotted: PlottedTrend) -> list[str]:
    """Return the component metrics of all regions that any row has, those of the newest row first."""
    names = dict.fromkeys(name for row in reversed(plotted.rows) for name in row.metrics)
    return [name for name in names if name.startswith(metrics.COMPONENT_PREFIX)]


def _component_colours(components: Iterable[str]) -> dict[str, str]:
    """Give each component one colour for all regions. Names in brackets, such as [other], choose last."""
    ordered = sorted(set(components), key=lambda name: (name.startswith("["), name))
    return {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(ordered)}
