"""The histograms that show how an operator's time varies from trial to trial."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from footprint.errors import InputError
from footprint.progress import logger
from footprint.runtime.chart_data.common import ALL_OPERATORS, MAX_PANELS, needs_log_scale
from footprint.runtime.labels import format_labels
from footprint.runtime.measurements import TimeUnit
from footprint.runtime.statistics import GroupStatistics, Timing

_MAX_BINS = 10_000
_DEFAULT_BINS = 30
_BINS_PER_DECADE = 20
_NARROWEST_BIN = {"ticks": 1, "us": 1e-3}


@dataclass(frozen=True)
class Histogram:
    """How many trials of each group fall in each range of one operator's time."""

    operator: str
    unit: TimeUnit
    edges: tuple[float, ...]  # one more than there are bins
    logarithmic: bool
    counts: Mapping[str, tuple[int, ...]]  # by group name


def make_histograms(
    groups: Sequence[GroupStatistics], bin_width: float | None, *, include_totals: bool
) -> list[Histogram]:
    """Return a histogram for each of the slowest operators, overlaying every group that has several trials.

    With `include_totals`, the groups' total time is treated as one more operator.
    """
    timings: dict[tuple[str, TimeUnit], dict[str, Timing]] = defaultdict(dict)  # then by group name
    for group in groups:
        if group.trial_count < 2:
            continue
        group_name = format_labels(group.labels)
        if include_totals and group.time:
            timings[ALL_OPERATORS, group.unit][group_name] = group.time
        for operator in group.operators:
            if operator.time:
                timings[operator.name, group.unit][group_name] = operator.time

    slowest = sorted(timings, key=lambda key: sum(time.mean for time in timings[key].values()), reverse=True)
    if len(slowest) > MAX_PANELS:
        logger.info("the histograms show the %d slowest; --operator picks others", MAX_PANELS)
    return [
        _make_histogram(name, unit, timings=timings[name, unit], bin_width=bin_width)
        for name, unit in slowest[:MAX_PANELS]
    ]


def _make_histogram(
    operator: str, unit: TimeUnit, *, timings: Mapping[str, Timing], bin_width: float | None
) -> Histogram:
    times = [time for timing in timings.values() for time in timing.samples]
    low, high = min(times), max(times)
    # Equal bins would put every trial of the faster groups in the first one.
    logarithmic = bin_width is None and needs_log_scale(times)
    width = bin_width or _default_bin_width(low, high, unit)
    # The second term also refuses a width that is absurdly small for times that are all the same.
    if max(high - low, high / 1e9) / width > _MAX_BINS:
        raise InputError(
            f"--bin-width {width:g} gives over {_MAX_BINS:,} bins from {low:g} to {high:g} {unit}; "
            "widen it, or pick an --operator"
        )

    def bin_index(time: float) -> int:
        if logarithmic:
            return _floor(math.log10(time) * _BINS_PER_DECADE)
        return _floor(time / width)

    def lower_edge(index: int) -> float:
        if logarithmic:
            return 10 ** (index / _BINS_PER_DECADE)
        return index * width

    bins = range(bin_index(low), bin_index(high) + 1)
    counts = {}
    for group_name, timing in timings.items():
        trials_in_bin = Counter(map(bin_index, timing.samples))
        counts[group_name] = tuple(trials_in_bin[index] for index in bins)
    return Histogram(
        operator=operator,
        unit=unit,
        edges=tuple(lower_edge(index) for index in range(bins.start, bins.stop + 1)),
        logarithmic=logarithmic,
        counts=counts,
    )


def _floor(position: float) -> int:
    """Round down, ignoring floating-point error, so that 0.3 / 0.1 gives 3."""
    return math.floor(round(position, 9))


def _default_bin_width(low: float, high: float, unit: TimeUnit) -> float:
    """Return 1, 2 or 5 times a power of ten: the smallest that covers the range in the default number of bins."""
    if high > low:
        exact = (high - low) / _DEFAULT_BINS
    elif high > 0:
        exact = high / 100
    else:
        exact = 1
    power = 10.0 ** math.floor(math.log10(exact))
    round_widths = [power * factor for factor in (1, 2, 5, 10)]
    width = min(width for width in round_widths if width >= exact)
    return max(width, _NARROWEST_BIN[unit])
