"""The sweep chart: time and throughput against a numeric label, such as the batch size."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from footprint.errors import InputError, did_you_mean
from footprint.runtime.labels import as_number, format_labels
from footprint.runtime.measurements import TimeUnit
from footprint.runtime.statistics import GroupStatistics, Timing


@dataclass(frozen=True)
class SweepPoint:
    """One group's place in a sweep."""

    value: float  # of the swept label
    time: Timing
    throughput: float


@dataclass(frozen=True)
class Sweep:
    """A line for each combination of the other labels, with its points in order of the swept label's value."""

    label: str
    unit: TimeUnit
    throughput_is_gflops: bool  # otherwise it is runs per million time units, which for "us" is per second
    lines: Mapping[str, Sequence[SweepPoint]]


def make_sweep(groups: Sequence[GroupStatistics], label: str) -> Sweep:
    """Return the sweep over the groups that have this label and a time. Throughput is GFLOP/s if all have FLOPs."""
    timed = [(group, group.time) for group in groups if label in group.labels and group.time]
    if not timed:
        known = sorted({name for group in groups if group.time for name in group.labels})
        hint = did_you_mean(label, known) or "; --labels takes labels from file names"
        raise InputError(f"--sweep {label}: no timed group has this label{hint}")
    units = {group.unit for group, _ in timed}
    if len(units) > 1:
        raise InputError(f"--sweep {label}: some times are in ticks and some in us; chart them separately")
    all_have_gflops = all(group.gflops is not None for group, _ in timed)

    lines: dict[str, list[SweepPoint]] = defaultdict(list)
    for group, time in timed:
        throughput = _runs_per_million(time)
        if all_have_gflops:
            throughput = group.gflops or 0
        other_labels = {name: value for name, value in group.labels.items() if name != label}
        lines[format_labels(other_labels)].append(SweepPoint(_label_value(group, label), time, throughput))
    for points in lines.values():
        points.sort(key=lambda point: point.value)
    return Sweep(label=label, unit=units.pop(), throughput_is_gflops=all_have_gflops, lines=dict(lines))


def _label_value(group: GroupStatistics, label: str) -> float:
    value = as_number(group.labels[label])
    if value is None:
        raise InputError(f"--sweep {label}: {group.labels[label]!r} in {group.sources[0]} is not a number")
    return value


def _runs_per_million(time: Timing) -> float:
    return 1e6 / time.mean if time.mean else math.nan
