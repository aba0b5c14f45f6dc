"""The panels of a chart: one metric with its steps and events, or a region by component."""

from datetime import datetime

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from footprint.history.trend import Step, Trend
from footprint.render.charts.date_axis import DateAxis, Floats
from footprint.render.charts.style import BLUE, GREEN, GREY, ORANGE, PALETTE, PURPLE, RED
from footprint.render.document import clipped, short_sha, signed
from footprint.render.terminal import printable
from footprint.store import metrics

_LABELLED_STEPS = 8
_MARKED_ROWS = 150


class Drawn:
    """The part of a trend that is in the window."""

    def __init__(self, trend: Trend, start: int) -> None:
        self.trend, self.start = trend, start
        self.rows, self.dates = trend.history.rows[start:], trend.history.dates()[start:]
        failed = self._failure_dates()
        self.axis = DateAxis([*self.dates, *failed])
        self.x, self.failures = self.axis.places(self.dates), self.axis.places(failed)
        self.metrics = [row.metrics for row in self.rows]
        self.steps = [step for step in trend.steps if step.index >= self.start]

    def values(self, metric: str) -> Floats:
        return np.array(metrics.values_of(self.rows, metric), dtype=float)

    def _failure_dates(self) -> list[datetime]:
        """Each failed build, between the rows around it."""
        dates = []
        for after, entry in self.trend.history.failures:
            if (index := after - self.start) >= 1 or (index == 0 and not self.start):
                low = self.dates[index - 1] if index else datetime.min
                high = self.dates[index] if index < len(self.dates) else datetime.max
                dates.append(min(max(entry.date, low), high))
        return dates


def step_colour(step: Step, delta: int) -> str:
    return ORANGE if step.cause == "environment" else RED if delta > 0 else GREEN


def draw_metric(level: Axes, change: Axes, drawn: Drawn, metric: str) -> None:
    x, values = drawn.x, drawn.values(metric)
    known = values[~np.isnan(values)]
    unit = metrics.unit_of(metric)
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
    format_sizes(level, unit, span)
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


def mark_limit(axes: Axes, limit: int) -> None:
    """One that is off the scale is only named: reaching it would flatten the curve."""
    axes.set_title(f"{axes.get_title('left')} of {limit:,}")
    if axes.get_ylim()[0] <= limit <= axes.get_ylim()[1]:
        axes.axhline(limit, color=RED, ls="--", lw=0.9)


def _mark_events(axes: Axes, drawn: Drawn) -> None:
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


def _label_steps(axes: Axes, drawn: Drawn, metric: str, values: Floats) -> None:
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
        point, colour = (drawn.x[index], values[index]), step_colour(step, delta)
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
                f"{short_sha(step.row.sha)} {signed(delta)}",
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


def draw_components(axes: Axes, drawn: Drawn, region: str) -> None:
    found = dict.fromkeys(
        name for each in reversed(drawn.metrics) for name in each if name.startswith(metrics.COMPONENT)
    )
    labels = {name: metrics.component_of(name) for name in found}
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
    format_sizes(axes, "B", highest)


def format_sizes(axes: Axes, unit: str, span: float) -> None:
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
