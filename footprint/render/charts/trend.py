"""The charts of `trend`: one for each binary, and an overview of every binary's total size.

`trend`, `nightly` and `demo` call `draw_trends` with the results of `history.trend`, and the Markdown report calls
`draw_binary`. This module chooses the rows and metrics, lays out the page and names the files; `panels` draws
each panel.

matplotlib places things by shares of the figure. A chart's height grows with its number of panels, so a distance
that must stay the same is written here as inches divided by the height.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from footprint.binary.figures import SIZE_NAMES
from footprint.binary.stack_summary import is_stack_metric
from footprint.history.stack_bounds import stacks_to_show
from footprint.history.trend import Trend
from footprint.render.charts.panels import (
    draw_components,
    draw_metric,
    mark_limit,
    set_value_ticks,
    value_span,
)
from footprint.render.charts.plotted_trend import PlottedTrend
from footprint.render.charts.step_markers import step_colour
from footprint.render.charts.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, chart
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


def draw_trends(
    trends: Sequence[Trend], window: Window, folder: Path, image: str, flat: bool = False
) -> list[Path]:
    """Draw each binary that has a row in the window, and the overview. Return the paths, the overview last.

    `image` is "png" or "svg". A binary's chart is `folder/SERIES/BINARY.png`, or with `flat`, `folder/BINARY.png`.
    """
    in_window = [window.select(trend) for trend in trends]
    with_rows = [plotted for plotted in in_window if plotted.rows]
    if not with_rows:
        return []

    paths = []
    for plotted in with_rows:
        history = plotted.trend.history
        parent = folder if flat else folder / history.series
        path = parent / f"{history.binary}.{image}"
        _draw_binary_chart(plotted, folder=folder, path=path, limits={})
        paths.append(path)

    overview = folder / f"overview.{image}"
    if overview in paths:  # a binary is called "overview"
        overview = overview.with_stem("overview-of-all")
    _draw_overview(with_rows, overview)
    return [*paths, overview]


def draw_binary(trend: Trend, window: Window, folder: Path, path: Path, limits: Mapping[str, int]) -> None:
    """Draw one binary's chart to `path`, which lies in `folder`. `limits` has a limit to mark, by metric."""
    _draw_binary_chart(window.select(trend), folder=folder, path=path, limits=limits)


# One binary's chart


def _draw_binary_chart(plotted: PlottedTrend, *, folder: Path, path: Path, limits: Mapping[str, int]) -> None:
    curves = _metrics_to_draw(plotted) + _stacks_to_draw(plotted, limits)
    stack = plotted.rows[-1].stack
    regions = _regions_with_components(plotted)
    grid_rows = math.ceil((len(curves) + len(regions)) / _COLUMNS)
    height = _HEADER_HEIGHT + grid_rows * _PANEL_HEIGHT
    with chart(folder, path, width=_WIDTH, height=height) as figure:
        grid = figure.add_gridspec(
            nrows=grid_rows,
            ncols=_COLUMNS,
            left=_LEFT_MARGIN,
            right=0.985,
            top=1 - 1.2 / height,
            bottom=0.5 / height,
            hspace=0.33,
            wspace=0.17,
        )
        for cell, metric in enumerate(curves):
            panel = grid[cell].subgridspec(nrows=2, ncols=1, height_ratios=(3, 1), hspace=0.08)
            curve_axes = figure.add_subplot(panel[0])
            change_axes = figure.add_subplot(panel[1], sharex=curve_axes)
            draw_metric(plotted, metric, curve_axes=curve_axes, change_axes=change_axes)
            if metric in limits:
                mark_limit(curve_axes, limits[metric])
            elif stack and (size := stack.sizes.get(metric)):
                mark_limit(curve_axes, size)
        for cell, region in enumerate(regions, start=len(curves)):
            draw_components(figure.add_subplot(grid[cell]), plotted, region)
        _draw_header(figure, plotted, height, curves)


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


def _draw_header(figure: Figure, plotted: PlottedTrend, height: float, curves: Sequence[str]) -> None:
    """Draw the binary's name, a line about the rows that are shown, and the legend."""
    history = plotted.trend.history
    title, colour = clipped(printable(history.binary), 60), "black"
    if plotted.trend.flagged:
        title, colour = f"{title}  —  flagged", RED
    figure.text(x=_LEFT_MARGIN, y=1 - 0.38 / height, s=title, size=15, weight="bold", color=colour)

    series = clipped(printable(history.series), 70)
    period = f"{plotted.dates[0]:%Y-%m-%d} to {plotted.dates[-1]:%Y-%m-%d}"
    facts = f"{plural(len(plotted.rows), 'row')}, {period}, newest {short_sha(plotted.rows[-1].sha)}"
    figure.text(x=_LEFT_MARGIN, y=1 - 0.65 / height, s=f"{series}  ·  {facts}", color=GREY)

    figure.legend(
        handles=_legend_entries(plotted, curves),
        loc="upper right",
        ncols=6,
        bbox_to_anchor=(0.99, 1 - 0.12 / height),
    )


def _legend_entries(plotted: PlottedTrend, curves: Sequence[str]) -> list[Line2D]:
    """Return an entry for each kind of mark that occurs in the rows shown."""
    step_colours = {step_colour(step, delta) for step in plotted.steps for delta in step.deltas.values()}
    entries = [
        Line2D([], [], color=colour, marker="o", linestyle="", label=label)
        for colour, label in _STEP_LEGEND.items()
        if colour in step_colours
    ]
    if plotted.failures_x.size:
        entries.append(Line2D([], [], color=RED, marker="x", linestyle="", label="failed build"))
    if any(not np.isnan(plotted.lower_bounds(metric)).all() for metric in curves):
        entries.append(
            Line2D([], [], color=ORANGE, marker="^", markerfacecolor="none", linestyle="", label="no bound")
        )
    if plotted.tags:
        entries.append(Line2D([], [], color=PURPLE, linestyle=":", label="tag"))
    return entries


# The overview


def _draw_overview(binaries: Sequence[PlottedTrend], path: Path) -> None:
    columns = min(len(binaries), _OVERVIEW_MOST_COLUMNS)
    if len(binaries) == 4:
        columns = 2  # two by two, and not three and one
    grid_rows = math.ceil(len(binaries) / columns)
    width = max(_OVERVIEW_PANEL_WIDTH * columns, _OVERVIEW_SMALLEST_WIDTH)
    height = _OVERVIEW_HEADER_HEIGHT + grid_rows * _OVERVIEW_PANEL_HEIGHT
    left_margin = 0.2 / max(columns, 2)  # a smaller share of a wider figure
    with chart(path.parent, path, width=width, height=height) as figure:
        grid = figure.add_gridspec(
            nrows=grid_rows,
            ncols=columns,
            left=left_margin,
            right=0.98,
            top=1 - 1.15 / height,
            bottom=0.5 / height,
            hspace=0.6,
            wspace=0.27,
        )
        figure.text(x=left_margin, y=1 - 0.4 / height, s="Total size of every binary", size=15, weight="bold")
        for cell, plotted in enumerate(binaries):
            _draw_total(figure.add_subplot(grid[cell]), plotted)


def _draw_total(axes: Axes, plotted: PlottedTrend) -> None:
    """Draw one binary's total size, in red if the binary is flagged."""
    history, totals = plotted.trend.history, plotted.values("total")
    series, binary = clipped(printable(history.series), 44), clipped(printable(history.binary), 30)
    title = f"{series}\n{binary}: {int(totals[-1]):,} B ({signed(int(totals[-1] - totals[0]))})"
    curve_colour, title_colour = BLUE, "black"
    if plotted.trend.flagged:
        title += ", flagged"
        curve_colour, title_colour = RED, RED

    axes.plot(
        plotted.x,
        totals,
        color=curve_colour,
        drawstyle="steps-post",
        marker="o",
        markevery=[-1],
        markersize=4,
    )
    axes.set_title(title, size=8.5, color=title_colour)
    span = value_span(totals)
    margin = 0.15 * span
    axes.set_ylim(totals.min() - margin, totals.max() + margin)
    set_value_ticks(axes, "B", span)
    plotted.axis.draw(axes, most_ticks=6)
    plotted.axis.shade_pause(axes)
