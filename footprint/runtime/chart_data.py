"""The figures behind the charts of a profile: bars, histograms, sweeps and the roofline."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from footprint.errors import InputError, did_you_mean
from footprint.progress import logger
from footprint.runtime.grouping import describe
from footprint.runtime.labels import as_number
from footprint.runtime.measurements import Unit
from footprint.runtime.statistics import GroupStatistics, Timing

ALL_OPERATORS = "all operators"
_MOST_PANELS = 12
_MOST_BINS = 10_000
_USUAL_BINS = 30
_BINS_PER_DECADE = 20


@dataclass(frozen=True)
class BarChart:
    name: str
    unit: Unit
    times: Mapping[str, Timing]  # by operator, the slowest first


@dataclass(frozen=True)
class Histogram:
    operator: str
    unit: Unit
    edges: tuple[float, ...]
    logarithmic: bool
    counts: Mapping[str, tuple[int, ...]]  # by group


@dataclass(frozen=True)
class SweepPoint:
    value: float
    time: Timing
    throughput: float


@dataclass(frozen=True)
class Sweep:
    label: str
    unit: Unit
    throughput_unit: str
    lines: Mapping[str, Sequence[SweepPoint]]  # by the other labels


@dataclass(frozen=True)
class RooflinePoint:
    name: str
    intensity: float
    gflops: float


@dataclass(frozen=True)
class Roofline:
    points: tuple[RooflinePoint, ...]
    bytes_meant: str
    peak_gflops: float | None
    peak_bandwidth: float | None  # GB/s
    span: tuple[float, float]  # of intensity, to hold the points and the ridge
    roof: tuple[tuple[float, float], ...]


def only_operators(groups: Sequence[GroupStatistics], globs: Sequence[str]) -> list[GroupStatistics]:
    """The same groups and totals, listing only the operators that match."""

    def matches(name: str, glob: str) -> bool:
        return name == glob or fnmatchcase(name, glob)

    names = {operator.name for group in groups for operator in group.operators}
    for glob in globs:
        if not any(matches(name, glob) for name in names):
            raise InputError(
                f"--operator {glob}: no operator matches; a glob covers the whole name, as '*conv*' does"
            )
    kept = {name for name in names if not globs or any(matches(name, glob) for glob in globs)}
    return [
        replace(group, operators=tuple(op for op in group.operators if op.name in kept)) for group in groups
    ]


def bars(groups: Sequence[GroupStatistics]) -> list[BarChart]:
    panels = [
        BarChart(describe(group.labels), group.unit, times)
        for group in groups
        if (times := {operator.name: operator.time for operator in group.operators if operator.time})
    ]
    if len(panels) > _MOST_PANELS:
        logger.info("the chart of operators shows the first %d of %d groups", _MOST_PANELS, len(panels))
    return panels[:_MOST_PANELS]


def histograms(groups: Sequence[GroupStatistics], bin_width: float | None, totals: bool) -> list[Histogram]:
    """One for each of the slowest operators, with every group of several trials overlaid."""
    samples: dict[tuple[str, Unit], dict[str, Timing]] = defaultdict(dict)
    for group in groups:
        timings = [(ALL_OPERATORS, group.time)] if totals else []
        for name, time in timings + [(operator.name, operator.time) for operator in group.operators]:
            if time and group.trial_count > 1:
                samples[name, group.unit][describe(group.labels)] = time
    slowest = sorted(samples, key=lambda key: -sum(time.mean for time in samples[key].values()))
    if len(slowest) > _MOST_PANELS:
        logger.info("the histograms show the %d slowest; --operator picks others", _MOST_PANELS)
    return [_histogram(*key, samples[key], bin_width) for key in slowest[:_MOST_PANELS]]


def _histogram(operator: str, unit: Unit, timings: Mapping[str, Timing], width: float | None) -> Histogram:
    values = [value for timing in timings.values() for value in timing.samples]
    low, high = min(values), max(values)
    # Equal bins would put every trial of the faster groups in the first one.
    logarithmic = width is None and spans_decades(values)
    width = width or _round_step((high - low) / _USUAL_BINS or high / 100 or 1, unit)
    if max(high - low, high / 1e9) / width > _MOST_BINS:
        raise InputError(
            f"--bin-width {width:g} gives over {_MOST_BINS:,} bins from {low:g} to {high:g} {unit}; "
            "widen it, or pick an --operator"
        )

    def bin_of(value: float) -> int:
        return math.floor(round(math.log10(value) * _BINS_PER_DECADE if logarithmic else value / width, 9))

    def edge(index: int) -> float:
        return 10 ** (index / _BINS_PER_DECADE) if logarithmic else index * width

    bins = range(bin_of(low), bin_of(high) + 1)
    filled = {name: Counter(map(bin_of, timing.samples)) for name, timing in timings.items()}
    return Histogram(
        operator,
        unit,
        edges=tuple(map(edge, range(bins.start, bins.stop + 1))),
        logarithmic=logarithmic,
        counts={name: tuple(counts[index] for index in bins) for name, counts in filled.items()},
    )


def spans_decades(values: Sequence[float]) -> bool:
    return 0 < min(values) < max(values) / 50


def _round_step(least: float, unit: Unit) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least)
    return max(step, 1 if unit == "ticks" else 1e-3)


def sweep(groups: Sequence[GroupStatistics], label: str) -> Sweep:
    timed = [(group, group.time) for group in groups if label in group.labels and group.time]
    if not timed:
        known = sorted({name for group in groups for name in group.labels if group.time})
        hint = did_you_mean(label, known) or "; --labels takes labels from file names"
        raise InputError(f"--sweep {label}: no timed group has this label{hint}")
    unit = timed[0][0].unit
    if any(group.unit != unit for group, _ in timed):
        raise InputError(f"--sweep {label}: some times are in ticks and some in us; chart them apart")
    with_flops = all(group.gflops is not None for group, _ in timed)
    lines: dict[str, list[SweepPoint]] = defaultdict(list)
    for group, time in timed:
        if (value := as_number(group.labels[label])) is None:
            raise InputError(
                f"--sweep {label}: {group.labels[label]!r} in {group.sources[0]} is not a number"
            )
        throughput = group.gflops or 0 if with_flops else 1e6 / time.mean if time.mean else math.nan
        others = {name: text for name, text in group.labels.items() if name != label}
        lines[describe(others)].append(SweepPoint(value, time, throughput))
    runs = "runs per second" if unit == "us" else "runs per million ticks"
    ordered = {name: sorted(points, key=lambda point: point.value) for name, points in lines.items()}
    return Sweep(label, unit, "GFLOP/s" if with_flops else runs, ordered)


def roofline(
    groups: Sequence[GroupStatistics], peak_gflops: float | None, peak_bandwidth: float | None
) -> Roofline | None:
    """By DRAM traffic where all have it, else by copies. A lone group shows its kernels if it can."""
    working = [group for group in groups if group.gflops]
    by_dram = all(group.work.dram_intensity for group in working)
    if by_dram and len(working) == 1:
        figures = [(op.name, op.work.dram_intensity, op.gflops) for op in working[0].operators]
    else:
        figures = [
            (
                describe(group.labels) or ALL_OPERATORS,
                group.work.dram_intensity if by_dram else group.intensity,
                group.gflops,
            )
            for group in working
        ]
    points = tuple(
        RooflinePoint(name, intensity, gflops) for name, intensity, gflops in figures if intensity and gflops
    )
    if not points:
        if peak_gflops or peak_bandwidth:
            raise InputError(f"a roofline needs times, FLOPs and bytes; {_what_is_missing(groups)}")
        return None
    ridge = [peak_gflops / peak_bandwidth] if peak_gflops and peak_bandwidth else []
    across = [point.intensity for point in points] + ridge
    low, high = min(across) / 4, max(across) * 4
    roof = tuple(
        (intensity, min(peak_gflops or math.inf, intensity * (peak_bandwidth or math.inf)))
        for intensity in (low, *ridge, high)
        if peak_gflops or peak_bandwidth
    )
    meant = "DRAM traffic" if by_dram else "host-device copies, not DRAM traffic"
    return Roofline(points, meant, peak_gflops, peak_bandwidth, (low, high), roof)


def _what_is_missing(groups: Sequence[GroupStatistics]) -> str:
    if not any(group.work.flops for group in groups):
        return "add a file of metrics that counts each kernel's FLOPs"
    if not any(group.gflops for group in groups):
        return "add the traces for these metrics, under the same labels"
    return "add metrics of DRAM traffic, or traces that hold the copies"
