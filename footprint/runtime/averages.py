"""Sums, ratios and means of figures that may be unknown, for `grouping` and `statistics`.

None stands for an unknown figure, and makes the result unknown too: a total that lacks one kernel's FLOPs would
otherwise look like a smaller total.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from footprint.runtime.measurements import Metrics, Sample


def total(counts: Iterable[int | None]) -> int | None:
    """Return the sum, or None if there are no counts or one of them is unknown."""
    counts = list(counts)
    if not counts or None in counts:
        return None
    return sum(count or 0 for count in counts)


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    """Return the quotient, or None if either number is unknown or the denominator is 0."""
    if numerator is None or not denominator:
        return None
    return numerator / denominator


def weighted_mean(pairs: Sequence[tuple[float | None, float | None]]) -> float | None:
    """Return the mean of (value, weight) pairs, or None if any of them is unknown or the weights add up to 0."""
    known = [(value, weight) for value, weight in pairs if value is not None and weight is not None]
    total_weight = sum(weight for _, weight in known)
    if len(known) < len(pairs) or not total_weight:
        return None
    values = [value for value, _ in known]
    if len(set(values)) == 1:
        return values[0]  # exactly, without the rounding error of a division
    return sum(value * weight for value, weight in known) / total_weight


def mean_metrics(samples: Iterable[Sample]) -> Metrics:
    """Return each metric's mean for one launch. A metric is unknown if it overflowed in any launch."""
    weighted_values: dict[str, list[tuple[float | None, int]]] = defaultdict(list)
    for sample in samples:
        for name, value in sample.metrics.items():
            weighted_values[name].append((value, sample.launches or 1))
    return {name: weighted_mean(pairs) for name, pairs in weighted_values.items()}
