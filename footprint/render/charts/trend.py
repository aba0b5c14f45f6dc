"""The charts of `trend`: one for each binary, and an overview of every binary's total size.

`trend`, `nightly` and `demo` call `draw_trends` with the results of `history.trend`, and the Markdown report calls
`draw_binaries`. This module chooses the rows and metrics, lays out the page and names the files; `panels` draws
each panel.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from footprint.binary.figures import SIZE_NAMES
from footprint.binary.stack_summary import is_stack_metric
from footprint.history.stack_bounds import stacks_to_show
from footprint.history.steps import Trend
from footprint.render.charts.panels import (
    FAILURE_PEN,
    NO_BOUND_PEN,
    TAG_PEN,
    draw_components,
    draw_metric,
    draw_value_axis,
    value_span,
)
from footprint.render.charts.plotted_trend import PlottedTrend
from footprint.render.charts.saving import save_charts
from footprint.render.charts.sketch import (
    POINTS_PER_INCH,
    Caption,
    Lettering,
    MarkLegend,
    Panel,
    Pen,
    Rectangle,
    Sketch,
)
from footprint.render.charts.step_markers import step_colour
from footprint.render.charts.style import BLUE, GREEN, GREY, ORANGE, RED, own_style
from footprint.render.document import clipped, plural, short_sha, signed
from footprint.render.terminal import printable
from footprint.store import metrics

# A binary's chart. Lengths are in inches.
_COLUMNS = 2
_WIDTH = 13
_HEADER_HEIGHT = 0.95
_PANEL_HEIGHT = 3.2  # with its title and dates
_LEFT_MARGIN = 0.07  # as a share of the width

# The overview, likewise.
_OVERVIEW_MOST_COLUMNS = 3
_OVERVIEW_SMALLEST_WIDTH = 8
_OVERVIEW_HEADER_HEIGHT = 0.9
_OVERVIEW_PANEL_WIDTH = 4.4
_OVERVIEW_PANEL_HEIGHT = 2.5

_HEADING = Lettering(size=15, is_bold=True)
_STEP_LEGEND = {RED: "step up", GREEN: "step down", ORANGE: "environment"}


@dataclass(frozen=True)
class Window:
    """Which rows to draw: those from the date `since` on, or else the newest `rows`, or else all."""

    rows: int | None = None
    since: datetime | None = None

    def select(self, trend: Trend) -> PlottedTrend:
        """Return the part of a trend that is in the window. It may have no rows."""
        start = 0
        if self.since:
            start = sum(date < self.since for date in trend.history.dates())  # the dates are in order
        elif self.rows:
            start = max(len(trend.history.rows) - self.rows, 0)
        return PlottedTrend(trend, start)


@dataclass(frozen=True)
class BinaryChart:
    """What one binary's chart shows. `limits` has a limit to mark, by metric."""

    trend: Trend
    window: Window
    limits: Mapping[str, int]


def draw_trends(
    trends: Sequence[Trend], window: Window, folder: Path, image: str, flat: bool = False
) -> list[Path]:
    """Draw each binary that has a row in the window, and the overview. Return the paths, the overview last.

    `image` is "png" or "svg". A binary's chart is `folder/SERIES/BINARY.png`, or with `flat`, `folder/BINARY.png`.
    A file that already shows the same is left as it is.
    """
    in_window = [window.select(trend) for trend in trends]
    with_rows = [plotted for plotted in in_window if plotted.rows]
    if not with_rows:
        return []

    sketches = {}
    with own_style():
        for plotted in with_rows:
            history = plotted.trend.history
            parent = folder if flat else folder / history.series
            sketches[parent / f"{history.binary}.{image}"] = _sketch_binary(plotted, limits={})

        overview = folder / f"overview.{image}"
        if overview in sketches:  # a binary is called "overview"
            overview = overview.with_stem("overview-of-all")
        sketches[overview] = _sketch_overview(with_rows)
    save_charts(sketches, folder)
    return list(sketches)


def draw_binaries(charts: Mapping[Path, BinaryChart], folder: Path) -> None:
    """Draw each chart to its path, which lies in `folder`."""
    with own_style():
        sketches = {
            path: _sketch_binary(chart.window.select(chart.trend), chart.limits)
            for path, chart in charts.items()
        }
    save_charts(sketches, folder)


def _page(width: float, height: float) -> Sketch:
    """Return an empty page of this size in inches."""
    return Sketch.blank(width * POINTS_PER_INCH, height * POINTS_PER_INCH)


def _below_top(sketch: Sketch, inches: float) -> float:
    return sketch.height - inches * POINTS_PER_INCH


def _room_for_panels(sketch: Sketch, *, left: float, right: float, header: float) -> Rectangle:
    """Return the page within its margins. `left` and `right` are shares of its width, and `header` is in inches."""
    bottom = 0.5 * POINTS_PER_INCH
    width, height = (right - left) * sketch.width, _below_top(sketch, header) - bottom
    return Rectangle(left * sketch.width, bottom, width, height)


# One binary's chart


def _sketch_binary(plotted: PlottedTrend, limits: Mapping[str, int]) -> Sketch:
    curves = _metrics_to_draw(plotted) + _stacks_to_draw(plotted, limits)
    stack = plotted.rows[-1].stack
    stack_sizes = stack.sizes if stack else {}
    regions = _regions_with_components(plotted)
    grid_rows = math.ceil((len(curves) + len(regions)) / _COLUMNS)
    sketch = _page(_WIDTH, _HEADER_HEIGHT + grid_rows * _PANEL_HEIGHT)
    room = _room_for_panels(sketch, left=_LEFT_MARGIN, right=0.985, header=1.2)
    cells = iter(room.grid(grid_rows, _COLUMNS, row_gap=0.33, column_gap=0.17))
    for metric in curves:
        draw_metric(
            sketch, next(cells), plotted, metric, limit=limits.get(metric, stack_sizes.get(metric) or None)
        )
    for region in regions:
        draw_components(sketch, next(cells), plotted, region)
    _draw_header(sketch, plotted, curves)
    return sketch


def _metrics_to_draw(plotted: PlottedTrend) -> list[str]:
    """Return the metrics of the newest row that get a panel of their own.

    text, data, bss and total always do, and components never. Any other metric does unless it is zero throughout.
    But a default region mostly repeats the first four, so it is drawn only if it has a step that they lack.
    """
    with_own_step: set[str] = set()
    for step in plotted.steps:
        if not any(name in step.deltas for name in SIZE_NAMES):
            with_own_step.update(step.deltas)
    newest = plotted.rows[-1]
    redundant = metrics.default_region_metrics(newest) - with_own_step

    chosen = []
    for metric in newest.metrics:
        if metric.startswith(metrics.COMPONENT_PREFIX) or metric in redundant or is_stack_metric(metric):
            continue
        if metric in SIZE_NAMES or np.nanmax(plotted.values(metric)) > 0:
            chosen.append(metric)
    return chosen


def _stacks_to_draw(plotted: PlottedTrend, limits: Mapping[str, int]) -> list[str]:
    """Return the main stack, the fullest tasks and the depths with a budget, unless no row shown has a bound."""
    newest = plotted.rows[-1]
    wanted = dict.fromkeys(
        [*stacks_to_show(newest), *plotted.trend.watched_stacks, *filter(is_stack_metric, limits)]
    )
    return [
        metric
        for metric in wanted
        if metric in metrics.names_in(newest) and any(row.metrics.get(metric) for row in plotted.rows)
    ]


def _regions_with_components(plotted: PlottedTrend) -> list[str]:
    components = [
        metric for metric in plotted.rows[-1].metrics if metric.startswith(metrics.COMPONENT_PREFIX)
    ]
    return list(dict.fromkeys(str(metrics.region_of(metric)) for metric in components))


def _draw_header(sketch: Sketch, plotted: PlottedTrend, curves: Sequence[str]) -> None:
    """Draw the binary's name, a line about the rows that are shown, and the legend."""
    history = plotted.trend.history
    title, colour = clipped(printable(history.binary), 60), "black"
    if plotted.trend.flagged:
        title, colour = f"{title}  —  flagged", RED
    left = _LEFT_MARGIN * sketch.width
    sketch.captions.append(Caption(left, _below_top(sketch, 0.38), title, _HEADING._replace(colour=colour)))

    series = clipped(printable(history.series), 70)
    period = f"{plotted.dates[0]:%Y-%m-%d} to {plotted.dates[-1]:%Y-%m-%d}"
    facts = f"{plural(len(plotted.rows), 'row')}, {period}, newest {short_sha(plotted.rows[-1].sha)}"
    sketch.captions.append(
        Caption(left, _below_top(sketch, 0.65), f"{series}  ·  {facts}", Lettering(colour=GREY))
    )

    if pens := _legend_entries(plotted, curves):
        sketch.legends.append(MarkLegend(0.99 * sketch.width, _below_top(sketch, 0.12), pens))


def _legend_entries(plotted: PlottedTrend, curves: Sequence[str]) -> dict[str, Pen]:
    """Return an entry for each kind of mark that occurs in the rows shown."""
    step_colours = {step_colour(step, delta) for step in plotted.steps for delta in step.deltas.values()}
    entries = {
        label: Pen(colour, style="", marker="o")
        for colour, label in _STEP_LEGEND.items()
        if colour in step_colours
    }
    if plotted.failures_x.size:
        entries["failed build"] = FAILURE_PEN
    if any(not np.isnan(plotted.lower_bounds(metric)).all() for metric in curves):
        entries["no bound"] = NO_BOUND_PEN
    if plotted.tags:
        entries["tag"] = TAG_PEN
    return entries


# The overview


def _sketch_overview(binaries: Sequence[PlottedTrend]) -> Sketch:
    columns = min(len(binaries), _OVERVIEW_MOST_COLUMNS)
    if len(binaries) == 4:
        columns = 2  # two by two, and not three and one
    grid_rows = math.ceil(len(binaries) / columns)
    width = max(_OVERVIEW_PANEL_WIDTH * columns, _OVERVIEW_SMALLEST_WIDTH)
    height = _OVERVIEW_HEADER_HEIGHT + grid_rows * _OVERVIEW_PANEL_HEIGHT
    left_margin = 0.2 / max(columns, 2)  # a smaller share of a wider figure
    sketch = _page(width, height)
    heading = "Total size of every binary"
    sketch.captions.append(Caption(left_margin * sketch.width, _below_top(sketch, 0.4), heading, _HEADING))
    room = _room_for_panels(sketch, left=left_margin, right=0.98, header=1.15)
    for cell, plotted in zip(
        room.grid(grid_rows, columns, row_gap=0.6, column_gap=0.27), binaries, strict=False
    ):
        _draw_total(sketch, cell, plotted)
    return sketch


def _draw_total(sketch: Sketch, place: Rectangle, plotted: PlottedTrend) -> None:
    """Draw one binary's total size, in red if the binary is flagged."""
    history, totals = plotted.trend.history, plotted.values("total")
    series, binary = clipped(printable(history.series), 44), clipped(printable(history.binary), 30)
    title = f"{series}\n{binary}: {int(totals[-1]):,} B ({signed(int(totals[-1] - totals[0]))})"
    curve_colour, title_colour = BLUE, "black"
    if plotted.trend.flagged:
        title += ", flagged"
        curve_colour, title_colour = RED, RED

    span = value_span(totals)
    margin = 0.15 * span
    panel = Panel(sketch, place, plotted.axis.limits, (totals.min() - margin, totals.max() + margin))
    panel.title(title, size=8.5, colour=title_colour)
    panel.plot(plotted.x, totals, Pen(curve_colour, is_stepped=True))
    panel.plot(plotted.x[-1:], totals[-1:], Pen(curve_colour, style="", marker="o", marker_size=4))
    draw_value_axis(panel, "B", span)
    plotted.axis.draw(panel, most_ticks=6)
    plotted.axis.shade_pause(panel)
