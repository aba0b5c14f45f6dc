"""The charts of `trend`: one for each binary, and an overview."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from matplotlib.lines import Line2D

from footprint.history.trend import Trend
from footprint.render.charts.panels import (
    Drawn,
    draw_components,
    draw_metric,
    format_sizes,
    mark_limit,
    step_colour,
)
from footprint.render.charts.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, chart
from footprint.render.document import clipped, plural, short_sha, signed
from footprint.render.terminal import printable
from footprint.render.views.size import BERKELEY
from footprint.store import metrics

_PANEL_HEIGHT = 2.15


@dataclass(frozen=True)
class Window:
    """Which rows to draw."""

    rows: int | None = None
    since: datetime | None = None

    def of(self, trend: Trend) -> Drawn:
        return Drawn(trend, self._start(trend.history.dates()))

    def _start(self, dates: Sequence[datetime]) -> int:
        if self.since:
            return next((index for index, date in enumerate(dates) if date >= self.since), len(dates))
        return max(len(dates) - self.rows, 0) if self.rows else 0


def draw_trends(
    trends: Sequence[Trend], window: Window, folder: Path, image: str, flat: bool = False
) -> list[Path]:
    """The paths of the charts, the overview last."""
    drawn = [each for trend in trends if (each := window.of(trend)).rows]
    paths = []
    for each in drawn:
        history = each.trend.history
        paths.append((folder if flat else folder / history.series) / f"{history.binary}.{image}")
        _draw_binary(each, folder, paths[-1], {})
    if drawn:
        overview = folder / f"overview.{image}"
        paths.append(overview.with_stem("overview-of-all") if overview in paths else overview)
        _draw_overview(drawn, paths[-1])
    return paths


def draw_binary(trend: Trend, window: Window, folder: Path, path: Path, limits: Mapping[str, int]) -> None:
    """One binary's chart, with a limit marked for some of its metrics."""
    _draw_binary(window.of(trend), folder, path, limits)


def _draw_binary(drawn: Drawn, folder: Path, path: Path, limits: Mapping[str, int]) -> None:
    newest = drawn.metrics[-1]
    stand_ins = metrics.default_region_metrics(drawn.rows[-1])
    stepped = {
        metric for step in drawn.steps for metric in step.deltas if not set(BERKELEY) & step.deltas.keys()
    }
    plain = [
        name
        for name in newest
        if not name.startswith(metrics.COMPONENT)
        and (name not in stand_ins or name in stepped)
        and (name in BERKELEY or np.nanmax(drawn.values(name)) > 0)
    ]
    stacked = list(
        dict.fromkeys(metrics.region_of(name) for name in newest if name.startswith(metrics.COMPONENT))
    )
    panel_rows = -(-(len(plain) + len(stacked)) // 2)
    height = 0.95 + panel_rows * (_PANEL_HEIGHT + 1.05)
    with chart(folder, path, 13, height) as figure:
        grid = figure.add_gridspec(
            panel_rows,
            2,
            left=0.07,
            right=0.985,
            top=1 - 1.2 / height,
            bottom=0.5 / height,
            hspace=0.33,
            wspace=0.17,
        )
        for number, metric in enumerate(plain):
            cell = grid[number // 2, number % 2].subgridspec(2, 1, height_ratios=(3, 1), hspace=0.08)
            level = figure.add_subplot(cell[0])
            draw_metric(level, figure.add_subplot(cell[1], sharex=level), drawn, metric)
            if metric in limits:
                mark_limit(level, limits[metric])
        for number, region in enumerate(stacked, len(plain)):
            draw_components(figure.add_subplot(grid[number // 2, number % 2]), drawn, str(region))
        history = drawn.trend.history
        title = clipped(printable(history.binary), 60) + ("  —  flagged" if drawn.trend.flagged else "")
        figure.text(
            0.07,
            1 - 0.38 / height,
            title,
            size=15,
            weight="bold",
            color=RED if drawn.trend.flagged else "black",
        )
        span = f"{drawn.dates[0]:%Y-%m-%d} to {drawn.dates[-1]:%Y-%m-%d}"
        facts = f"{plural(len(drawn.rows), 'row')}, {span}, newest {short_sha(drawn.rows[-1].sha)}"
        figure.text(
            0.07, 1 - 0.65 / height, f"{clipped(printable(history.series), 70)}  ·  {facts}", color=GREY
        )
        figure.legend(
            handles=_legend(drawn), loc="upper right", ncols=5, bbox_to_anchor=(0.99, 1 - 0.12 / height)
        )


def _legend(drawn: Drawn) -> list[Line2D]:
    causes = {step_colour(step, delta) for step in drawn.steps for delta in step.deltas.values()}
    names = {RED: "step up", GREEN: "step down", ORANGE: "environment"}
    handles = [
        Line2D([], [], color=colour, marker="o", ls="", label=names[colour])
        for colour in names
        if colour in causes
    ]
    if drawn.failures.size:
        handles.append(Line2D([], [], color=RED, marker="x", ls="", label="failed build"))
    if any(index >= drawn.start for index in drawn.trend.tags):
        handles.append(Line2D([], [], color=PURPLE, ls=":", label="tag"))
    return handles


def _draw_overview(drawn: Sequence[Drawn], path: Path) -> None:
    columns = min(len(drawn), 2 if len(drawn) == 4 else 3)
    rows = -(-len(drawn) // columns)
    height = 0.9 + rows * 2.5
    with chart(path.parent, path, max(4.4 * columns, 8), height) as figure:
        spacing = {"left": 0.2 / max(columns, 2), "right": 0.98, "hspace": 0.6, "wspace": 0.27}
        grid = figure.add_gridspec(rows, columns, top=1 - 1.15 / height, bottom=0.5 / height, **spacing)
        figure.text(spacing["left"], 1 - 0.4 / height, "Total size of every binary", size=15, weight="bold")
        for number, each in enumerate(drawn):
            axes = figure.add_subplot(grid[number // columns, number % columns])
            history, values = each.trend.history, each.values("total")
            colour = RED if each.trend.flagged else BLUE
            axes.plot(each.x, values, color=colour, drawstyle="steps-post", marker="o", markevery=[-1], ms=4)
            facts = f"{int(values[-1]):,} B ({signed(int(values[-1] - values[0]))})" + (
                ", flagged" * each.trend.flagged
            )
            name = (
                f"{clipped(printable(history.series), 44)}\n{clipped(printable(history.binary), 30)}: {facts}"
            )
            axes.set_title(name, size=8.5, color=RED if each.trend.flagged else "black")
            span = max(float(np.ptp(values)), 16)
            axes.set_ylim(values.min() - 0.15 * span, values.max() + 0.15 * span)
            format_sizes(axes, "B", span)
            each.axis.draw(axes, most_ticks=6)
            each.axis.shade_pause(axes)
