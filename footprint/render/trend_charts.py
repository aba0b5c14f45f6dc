"""The charts of `trend`: one for each binary, and an overview."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from footprint.history import metrics
from footprint.history.trend import Step, Trend
from footprint.render.date_axis import DateAxis, Floats
from footprint.render.document import clipped, plural, short, signed
from footprint.render.figures import BLUE, GREEN, GREY, ORANGE, PALETTE, PURPLE, RED, chart
from footprint.render.sizes import BERKELEY
from footprint.render.terminal import printable

_LABELLED_STEPS = 8
_MARKED_ROWS = 150
_PANEL_HEIGHT = 2.15


@dataclass(frozen=True)
class Window:
    """Which rows to draw."""

    rows: int | None = None
    since: datetime | None = None

    def start(self, dates: Sequence[datetime]) -> int:
        if self.since:
            return next((index for index, date in enumerate(dates) if date >= self.since), len(dates))
        return max(len(dates) - self.rows, 0) if self.rows else 0


class _Drawn:
    """The part of a trend that is in the window."""

    def __init__(self, trend: Trend, window: Window) -> None:
        dates = trend.history.dates()
        self.trend, self.start = trend, window.start(dates)
        self.rows, self.dates = trend.history.rows[self.start :], dates[self.start :]
        failed = self._failure_dates()
        self.axis = DateAxis([*self.dates, *failed])
        self.x, self.failures = self.axis.places(self.dates), self.axis.places(failed)
        self.metrics = [row.metrics for row in self.rows]
        self.steps = [step for step in trend.steps if step.index >= self.start]

    def values(self, metric: str) -> Floats:
        region = f"{metrics.REGION}{metrics.region_of(metric)}"
        return np.array(
            [each.get(metric, 0 if region in each else np.nan) for each in self.metrics], dtype=float
        )

    def _failure_dates(self) -> list[datetime]:
        """Each failed build, between the rows around it."""
        dates = []
        for after, entry in self.trend.history.failures:
            if (index := after - self.start) >= 1 or (index == 0 and not self.start):
                low = self.dates[index - 1] if index else datetime.min
                high = self.dates[index] if index < len(self.dates) else datetime.max
                dates.append(min(max(entry.date, low), high))
        return dates


def draw_trends(
    trends: Sequence[Trend], window: Window, folder: Path, image: str, flat: bool = False
) -> list[Path]:
    """The paths of the charts, the overview last."""
    drawn = [each for trend in trends if (each := _Drawn(trend, window)).rows]
    paths = []
    for each in drawn:
        history = each.trend.history
        paths.append((folder if flat else folder / history.series) / f"{history.binary}.{image}")
        _draw_binary(each, paths[-1], {})
    if drawn:
        overview = folder / f"overview.{image}"
        paths.append(overview.with_stem("overview-of-all") if overview in paths else overview)
        _draw_overview(drawn, paths[-1])
    return paths


def draw_binary(trend: Trend, window: Window, path: Path, limits: Mapping[str, int]) -> None:
    """One binary's chart, with a limit marked for some of its metrics."""
    _draw_binary(_Drawn(trend, window), path, limits)


def _draw_binary(drawn: _Drawn, path: Path, limits: Mapping[str, int]) -> None:
    newest = drawn.metrics[-1]
    record = drawn.rows[-1].record
    stand_ins = {
        metrics.REGION + each.name for each in (record.regions if record else ()) if each.length is None
    }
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
    with chart(path, 13, height) as figure:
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
            _draw_metric(level, figure.add_subplot(cell[1], sharex=level), drawn, metric)
            if metric in limits:
                _mark_limit(level, limits[metric])
        for number, region in enumerate(stacked, len(plain)):
            _draw_components(figure.add_subplot(grid[number // 2, number % 2]), drawn, str(region))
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
        facts = f"{plural(len(drawn.rows), 'row')}, {span}, newest {short(drawn.rows[-1].sha)}"
        figure.text(
            0.07, 1 - 0.65 / height, f"{clipped(printable(history.series), 70)}  ·  {facts}", color=GREY
        )
        figure.legend(
            handles=_legend(drawn), loc="upper right", ncols=5, bbox_to_anchor=(0.99, 1 - 0.12 / height)
        )


def _legend(drawn: _Drawn) -> list[Line2D]:
    causes = {_step_colour(step, delta) for step in drawn.steps for delta in step.deltas.values()}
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


def _step_colour(step: Step, delta: int) -> str:
    return ORANGE if step.cause == "environment" else RED if delta > 0 else GREEN


def _draw_metric(level: Axes, change: Axes, drawn: _Drawn, metric: str) -> None:
    x, values = drawn.x, drawn.values(metric)
    known = values[~np.isnan(values)]
    unit = "ticks" if metric == "ticks" else "B"
    level.set_title(f"{printable(metric)}   {int(known[-1]):,} {unit}")
    notes = [f"{signed(int(known[-1] - known[0]))} {unit} in this window"]
    notes += [f"creep {signed(each.delta)}" for each in drawn.trend.creep if each.metric == metric]
    level.set_title(", ".join(notes), loc="right", weight="normal", size=9, color=GREY)
    level.plot(
        x,
        values,
        color=BLUE,
        drawstyle="steps-post",
        marker="o" if len(x) <= _MARKED_ROWS else "",
        ms=2.5,
        lw=1.4,
    )
    span = max(float(np.ptp(known)), 16)
    level.set_ylim(max(known.min() - 0.22 * span, -0.05 * span), known.max() + 0.42 * span)
    _format_sizes(level, unit, span)
    drawn.axis.draw(change)
    drawn.axis.shade_pause(level)
    level.tick_params(labelbottom=False, bottom=False)
    _mark_events(level, drawn)
    _label_steps(level, drawn, metric, values)

    before = drawn.trend.history.rows[drawn.start - 1].metrics.get(metric, np.nan) if drawn.start else np.nan
    deltas = np.nan_to_num(np.diff(values, prepend=before))
    for chosen, colour in ((deltas > 0, RED), (deltas < 0, GREEN)):
        # One broken line draws far faster than a bar for each row.
        heights = np.stack(
            [np.zeros(chosen.sum()), deltas[chosen], np.full(chosen.sum(), np.nan)], axis=1
        ).ravel()
        change.plot(
            np.repeat(x[chosen], 3),
            heights,
            color=colour,
            lw=2.5 if len(x) <= _MARKED_ROWS else 1,
            solid_capstyle="butt",
        )
    change.axhline(0, color=GREY, lw=0.6)
    reach = max(float(np.abs(deltas).max()), 4)
    change.set_ylim(
        min(deltas.min(), 0) - 0.12 * reach, (max(deltas.max(), 0) if deltas.any() else reach) + 0.12 * reach
    )
    change.yaxis.set_major_locator(MaxNLocator(2, integer=True))
    change.yaxis.set_major_formatter(FuncFormatter(lambda value, _: signed(int(value))))
    change.set_ylabel("change", color=GREY, size=8)


def _mark_limit(axes: Axes, limit: int) -> None:
    """One that is off the scale is only named: reaching it would flatten the curve."""
    axes.set_title(f"{axes.get_title('left')} of {limit:,}")
    if axes.get_ylim()[0] <= limit <= axes.get_ylim()[1]:
        axes.axhline(limit, color=RED, ls="--", lw=0.9)


def _mark_events(axes: Axes, drawn: _Drawn) -> None:
    edge = axes.get_xaxis_transform()
    axes.plot(drawn.failures, [0.05] * len(drawn.failures), "x", color=RED, transform=edge, ms=6, mew=1.6)
    tags = [(index - drawn.start, names) for index, names in drawn.trend.tags.items() if index >= drawn.start]
    left, right = axes.get_xlim()
    free_until = np.inf
    # Every tag has a notch. Only those with room for a name have a line, so that each name has one line.
    notches = [drawn.x[index] for index, _ in tags]
    axes.plot(notches, [0] * len(notches), "|", color=PURPLE, transform=edge, ms=8)
    for index, names in tags[::-1]:
        if drawn.x[index] < free_until:
            axes.axvline(drawn.x[index], color=PURPLE, ls=":", lw=0.9)
            label = clipped(printable(names[-1]), 14)
            axes.text(
                drawn.x[index],
                0.99,
                label + " ",
                transform=edge,
                ha="right",
                va="top",
                size=7.5,
                color=PURPLE,
            )
            free_until = drawn.x[index] - 0.013 * (len(label) + 1) * (right - left)


def _label_steps(axes: Axes, drawn: _Drawn, metric: str, values: Floats) -> None:
    steps = sorted(
        (step for step in drawn.steps if metric in step.deltas),
        key=lambda step: (not step.flagged, -abs(step.deltas[metric])),
    )
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    width, height = 0.215, 0.085  # of a label, as a share of the axes
    curve_x, curve_y = (drawn.x - left) / (right - left), (values - bottom) / (top - bottom)
    taken: list[tuple[float, float]] = []

    def is_free(x: float, y: float) -> bool:
        inside = 0 <= x <= 1 - width and 0.08 < y < 0.88
        return inside and all(abs(x - u) > width or abs(y - v) > height for u, v in taken)

    def crosses_curve(x: float, y: float) -> bool:
        under = curve_y[max(np.searchsorted(curve_x, x) - 1, 0) : np.searchsorted(curve_x, x + width)]
        return bool(under.size) and bool(under.min() - height / 2 < y < under.max() + height / 2)

    for number, step in enumerate(steps[:_MARKED_ROWS]):
        index, delta = step.index - drawn.start, step.deltas[metric]
        point, colour = (drawn.x[index], values[index]), _step_colour(step, delta)
        axes.plot(*point, "o", color=colour, ms=5)
        if number >= _LABELLED_STEPS:
            continue
        rises = (0.07, 0.17, -0.09, 0.27, -0.19, 0.37, -0.29, -0.39, 0.47, -0.49)
        places = [
            (curve_x[index] + shift, curve_y[index] + rise)
            for rise in rises
            for shift in (-width - 0.01, 0.015)
        ]
        if free := [place for place in places if is_free(*place)]:
            taken.append(min(free, key=lambda place: crosses_curve(*place)))
            on_left = taken[-1][0] < curve_x[index]
            axes.annotate(
                f"{short(step.row.sha)} {signed(delta)}",
                point,
                (taken[-1][0] + width * on_left, taken[-1][1]),
                textcoords="axes fraction",
                ha="right" if on_left else "left",
                va="center",
                size=8,
                color=colour,
                bbox={"fc": "white", "ec": "none", "pad": 0.6, "alpha": 0.85},
                arrowprops={
                    "arrowstyle": "-",
                    "color": colour,
                    "lw": 0.6,
                    "relpos": (float(on_left), 0.5),
                    "shrinkA": 0,
                },
            )


def _draw_components(axes: Axes, drawn: _Drawn, region: str) -> None:
    found = dict.fromkeys(
        name for each in reversed(drawn.metrics) for name in each if name.startswith(metrics.COMPONENT)
    )
    labels = {name: name.removeprefix(metrics.COMPONENT).rpartition("@")[0] for name in found}
    colours = {
        label: PALETTE[index % len(PALETTE)]
        for index, label in enumerate(sorted(set(labels.values()), key=lambda each: (each[0] == "[", each)))
    }
    names = sorted(
        (name for name in found if metrics.region_of(name) == region),
        key=lambda name: -drawn.metrics[-1].get(name, 0),
    )
    layers = np.nan_to_num([drawn.values(name) for name in names])
    drawn.axis.draw(axes)
    # Each row lasts until the next, and the newest to the edge.
    axes.stackplot(
        [*drawn.x, axes.get_xlim()[1]],
        np.hstack([layers, layers[:, -1:]]),
        labels=[
            f"{clipped(printable(labels[name]), 20).lstrip('_')} {int(layer[-1]):,}"
            for name, layer in zip(names, layers, strict=True)
        ],
        colors=[colours[labels[name]] for name in names],
        step="post",
        alpha=0.85,
    )
    highest = max(float(layers.sum(axis=0).max()), 1)
    axes.set_ylim(0, highest * (1.1 + 0.13 * -(-len(names) // 3)))
    axes.set_title(f"{printable(region)} by component")
    axes.legend(loc="upper left", ncols=3, fontsize=8, handlelength=1, columnspacing=1.2)
    _format_sizes(axes, "B", highest)


def _draw_overview(drawn: Sequence[_Drawn], path: Path) -> None:
    columns = min(len(drawn), 2 if len(drawn) == 4 else 3)
    rows = -(-len(drawn) // columns)
    height = 0.9 + rows * 2.5
    with chart(path, max(4.4 * columns, 8), height) as figure:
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
            _format_sizes(axes, "B", span)
            each.axis.draw(axes, most_ticks=6)
            each.axis.shade_pause(axes)


def _format_sizes(axes: Axes, unit: str, span: float) -> None:
    """KiB or MiB where whole ticks of it fit the range, and plain bytes where the range is too narrow for that."""
    scale, name = 1, unit
    if unit == "B" and span >= 2048:
        scale, name = (1 << 20, "MiB") if span >= 1 << 21 else (1 << 10, "KiB")
    low, high = axes.get_ylim()
    ticks = MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]).tick_values(low / scale, high / scale)
    axes.set_yticks([tick * scale for tick in ticks if max(low, 0) <= tick * scale <= high])
    axes.yaxis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{value / scale:,.0f} {name}".removesuffix(" ticks"))
    )
