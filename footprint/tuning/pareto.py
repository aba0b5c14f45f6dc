"""The trade-off between size and one limited metric, which the chart of `tune` draws."""

import math
from collections.abc import Iterable, Sequence

from footprint.tuning.objective import Objective
from footprint.tuning.search import SearchResult
from footprint.tuning.trial import Trial

SizeAndValue = tuple[int, float]


def sizes_and_values(objective: Objective, trials: Iterable[Trial], metric: str) -> list[SizeAndValue]:
    """Return each trial's size with its value of a metric, leaving out trials that failed or lack either."""
    points = []
    for trial in trials:
        if trial.failure:
            continue
        size, value = objective.size(trial), objective.value(trial, metric)
        if size is not None and value is not None:
            points.append((size, value))
    return points


def best_trade_offs(search: SearchResult, metric: str) -> list[SizeAndValue]:
    """Return the Pareto front of a search's trials. A metric with only a `max` counts as better when lower."""
    objective = search.objective
    lower_is_better = all(bound.is_upper for bound in objective.bounds if bound.metric == metric)
    return pareto_front(sizes_and_values(objective, search.trials, metric), lower_is_better)


def pareto_front(points: Sequence[SizeAndValue], lower_is_better: bool) -> list[SizeAndValue]:
    """Return the points that no other point beats in size or value without losing in the other, smallest first."""
    sign = 1 if lower_is_better else -1
    front = []
    lowest_cost = math.inf
    for size, cost in sorted((size, sign * value) for size, value in points):
        if cost < lowest_cost:
            front.append((size, sign * cost))
            lowest_cost = cost
    return front
