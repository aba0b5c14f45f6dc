"""The chart of `footprint tune`: size against each limited metric, with the Pareto front.

`cli.tune` calls `draw_tuning` with the result of the search. Each limited metric gets one panel. With no limits
there is nothing to trade size against, so a single panel shows the sizes in the order of the search.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from footprint.render.charts.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, chart
from footprint.render.document import plural
from footprint.render.terminal import printable
from footprint.tuning.pareto import SizeAndValue, best_trade_offs, sizes_and_values
from footprint.tuning.result import TuneResult
from footprint.tuning.sources import CHART_SUFFIX
from footprint.tuning.trial import Trial

_WIDTH_INCHES = 8.5
_PANEL_INCHES = 3.4
_TITLE_AND_LEGEND_INCHES = 0.9
_MAX_SIZE_INTERVALS = 8  # between the ticks of the size axis
_ZOOM_MARGIN = 0.08  # above and below the points, as a share of their range


@dataclass(frozen=True)
class _TrialMarker:
    shape: str
    colour: str
    area: int
    layer: int  # a higher layer is drawn on top


_WITHIN_LIMITS = _TrialMarker(shape="o", colour=BLUE, area=16, layer=3)
_OUTSIDE_LIMITS = _TrialMarker(shape="x", colour=GREY, area=16, layer=2)
_REFERENCE = _TrialMarker(shape="D", colour=PURPLE, area=55, layer=4)
_BASELINE = _TrialMarker(shape="s", colour=ORANGE, area=55, layer=4)
_BEST = _TrialMarker(shape="*", colour=GREEN, area=220, layer=4)


def draw_tuning(result: TuneResult, folder: Path, kind: str) -> Path | None:
    """Draw the chart into `folder` as "png" or "svg" and return its path, or None if there is nothing to draw."""
    if not result.search.searched or all(trial.failure for trial in result.trials):
        return None
    series, binary = result.plan.target.series, result.plan.binary
    path = folder / series / f"{binary}{CHART_SUFFIX}.{kind}"
    metrics = list(result.objective.limits)
    panel_count = max(len(metrics), 1)
    height = _TITLE_AND_LEGEND_INCHES + _PANEL_INCHES * panel_count
    with chart(folder, path, width=_WIDTH_INCHES, height=height) as figure:
        figure.set_layout_engine("constrained")
        panels = figure.subplots(panel_count, squeeze=False)[:, 0]
        if metrics:
            for axes, metric in zip(panels, metrics, strict=True):
                _draw_trade_off(axes, result, metric)
        else:
            _draw_search_order(panels[0], result)
        panels[0].set_title(printable(f"{series}/{binary}"))

        legend: dict[str, Artist] = {}  # one entry for each label, however many panels have it
        for axes in panels:
            handles, labels = axes.get_legend_handles_labels()
            legend.update(zip(labels, handles, strict=True))
        figure.legend(
            legend.values(), legend, loc="outside lower center", ncols=len(legend), columnspacing=1.2
        )
    return path


def _draw_trade_off(axes: Axes, result: TuneResult, metric: str) -> None:
    """Draw size against one metric, with the Pareto front and the metric's limits."""
    objective = result.objective
    _mark_trials(axes, result, metric)
    front = best_trade_offs(result.search, metric)
    if front:
        sizes, values = zip(*front, strict=True)
        axes.step(sizes, values, where="post", color=BLUE, linewidth=1.2, label="Pareto front")
    limits = [bound.value for bound in objective.bounds if bound.metric == metric]
    for limit in limits:
        axes.axhline(limit, color=RED, linestyle="--", linewidth=1, label="limit")

    key_trials = [*result.search.candidates, result.baseline]
    if result.separate_reference:
        key_trials.append(result.separate_reference)
    key_values = [value for _, value in (*front, *_points(result, key_trials, metric))]
    all_values = [value for _, value in _points(result, result.search.trials, metric)]
    _zoom(axes, must_show=[*key_values, *limits], values=all_values)
    _label_axes(axes, result, metric)


def _draw_search_order(axes: Axes, result: TuneResult) -> None:
    """Draw size against the number of the trial, with the first trial at the top."""
    _mark_trials(axes, result, metric=None)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.invert_yaxis()
    _label_axes(axes, result, "trial")


def _mark_trials(axes: Axes, result: TuneResult, metric: str | None) -> None:
    def mark(trials: Sequence[Trial], label: str, marker: _TrialMarker) -> None:
        if points := _points(result, trials, metric):
            sizes, values = zip(*points, strict=True)
            axes.scatter(
                sizes,
                values,
                s=marker.area,
                c=marker.colour,
                marker=marker.shape,
                label=label,
                alpha=0.8,
                zorder=marker.layer,
            )

    trials, accepts = result.search.trials, result.objective.accepts
    mark(
        [trial for trial in trials if accepts(trial)],
        "within the limits" if metric else "trial",
        _WITHIN_LIMITS,
    )
    mark([trial for trial in trials if not accepts(trial)], "outside", _OUTSIDE_LIMITS)
    if result.separate_reference:
        mark([result.separate_reference], "reference", _REFERENCE)
    mark([result.baseline], "baseline", _BASELINE)
    if result.best:
        mark([result.best], "best", _BEST)


def _points(result: TuneResult, trials: Sequence[Trial], metric: str | None) -> list[SizeAndValue]:
    """Return where to draw the trials that succeeded. With no metric, y is the trial's number in the search."""
    if metric:
        return sizes_and_values(result.objective, trials, metric)
    numbers = {trial.variables: number for number, trial in enumerate(result.trials, 1)}
    points: list[SizeAndValue] = []
    for trial in trials:
        size = result.objective.size(trial)
        if size is not None and not trial.failure:
            points.append((size, numbers[trial.variables]))
    return points


def _label_axes(axes: Axes, result: TuneResult, y_label: str) -> None:
    x_label = printable(result.objective.minimize)
    if result.objective.minimize != "ticks":
        x_label += " (bytes)"
    axes.set_xlabel(x_label)
    axes.set_ylabel(printable(y_label))
    axes.xaxis.set_major_locator(MaxNLocator(_MAX_SIZE_INTERVALS, integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _zoom(axes: Axes, must_show: Sequence[float], values: Sequence[float]) -> None:
    """Narrow the y axis, so that a few hopeless trials do not flatten those near the limit.

    A value is left out if it is further from the range of `must_show` than that range is tall. A note in the
    panel says how many were.
    """
    low, high = min(must_show, default=0), max(must_show, default=0)
    near = [value for value in values if 2 * low - high <= value <= 2 * high - low]
    hidden_count = len(values) - len(near)
    if low == high or not hidden_count:
        return
    bottom, top = min([low, *near]), max([high, *near])
    margin = (top - bottom) * _ZOOM_MARGIN
    axes.set_ylim(bottom - margin, top + margin)
    note = f"{plural(hidden_count, 'trial')} far outside the limit not shown"
    axes.annotate(note, (0.99, 0.02), xycoords="axes fraction", ha="right", color=GREY, fontsize=8)
