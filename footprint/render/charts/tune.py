"""Size against each limited metric, with the Pareto front."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from footprint.render.charts.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, chart
from footprint.render.document import plural
from footprint.render.terminal import printable
from footprint.tuning.effects import pareto_front
from footprint.tuning.sources import CHART_MARK
from footprint.tuning.trial import Trial
from footprint.tuning.tune import TuneResult

_MARKS = {"reference": ("D", PURPLE, 55), "baseline": ("s", ORANGE, 55), "best": ("*", GREEN, 220)}


def draw_tuning(tuning: TuneResult, folder: Path, kind: str) -> Path | None:
    """With no limits there is nothing to trade against, so it shows the sizes in the order of the search."""
    if not tuning.findings.searched or all(trial.fault for trial in tuning.trials):
        return None
    plan = tuning.plan
    path = folder / plan.target.series / f"{plan.binary}{CHART_MARK}.{kind}"
    metrics: list[str | None] = [*tuning.judge.limits] or [None]
    with chart(folder, path, 8.5, 0.9 + 3.4 * len(metrics)) as figure:
        figure.set_layout_engine("constrained")
        panels = figure.subplots(len(metrics), squeeze=False)[:, 0]
        for axes, metric in zip(panels, metrics, strict=True):
            _draw_panel(axes, tuning, metric)
        panels[0].set_title(printable(f"{plan.target.series}/{plan.binary}"))
        handles = {
            label: handle
            for axes in panels
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        figure.legend(
            handles.values(), handles, loc="outside lower center", ncols=len(handles), columnspacing=1.2
        )
    return path


def _draw_panel(axes: Axes, tuning: TuneResult, metric: str | None) -> None:
    judge, baseline = tuning.judge, tuning.findings.baseline
    order = {trial.config: index for index, trial in enumerate(tuning.trials, 1)}

    def points(trials: Iterable[Trial | None]) -> list[tuple[int, float]]:
        pairs = (
            (judge.size(each), judge.value(each, metric) if metric else order[each.config])
            for each in trials
            if each and not each.fault
        )
        return [(size, value) for size, value in pairs if size is not None and value is not None]

    def mark(
        trials: Iterable[Trial | None], label: str, marker: str, colour: str, area: int, layer: int
    ) -> None:
        if found := points(trials):
            sizes, values = zip(*found, strict=True)
            axes.scatter(sizes, values, area, colour, marker=marker, label=label, alpha=0.8, zorder=layer)

    trials = tuning.findings.trials
    accepted = [each for each in trials if judge.accepts(each)]
    mark(accepted, "within the limits" if metric else "trial", "o", BLUE, 16, 3)
    mark((each for each in trials if not judge.accepts(each)), "outside", "x", GREY, 16, 2)
    reference = tuning.separate_reference
    for label, trial in (("reference", reference), ("baseline", baseline), ("best", tuning.best)):
        mark([trial], label, *_MARKS[label], 4)
    if metric:
        bounds = [bound for bound in judge.bounds if bound.metric == metric]
        if front := pareto_front(points(trials), all(bound.is_upper for bound in bounds)):
            sizes, values = zip(*front, strict=True)
            axes.step(sizes, values, where="post", color=BLUE, linewidth=1.2, label="Pareto front")
        for bound in bounds:
            axes.axhline(bound.value, color=RED, linestyle="--", linewidth=1, label="limit")
        essential = [value for _, value in (*front, *points([*accepted, baseline, reference]))]
        _zoom(axes, [*essential, *(each.value for each in bounds)], [value for _, value in points(trials)])
    else:
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.invert_yaxis()
    axes.set_xlabel(printable(judge.minimize) + ("" if judge.minimize == "ticks" else " (bytes)"))
    axes.set_ylabel(printable(metric or "trial"))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _zoom(axes: Axes, essential: Sequence[float], values: Sequence[float]) -> None:
    """A few hopeless trials should not flatten those near the limit."""
    low, high = min(essential, default=0), max(essential, default=0)
    shown = [*essential, *(value for value in values if 2 * low - high <= value <= 2 * high - low)]
    if low < high and (hidden := len(essential) + len(values) - len(shown)):
        margin = (max(shown) - min(shown)) * 0.08
        axes.set_ylim(min(shown) - margin, max(shown) + margin)
        note = f"{plural(hidden, 'trial')} far outside the limit not shown"
        axes.annotate(note, (0.99, 0.02), xycoords="axes fraction", ha="right", color=GREY, fontsize=8)
