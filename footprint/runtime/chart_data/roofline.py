"""The roofline chart: GFLOP/s against arithmetic intensity, which is FLOPs per byte moved.

The roof is the fastest that the hardware allows: a slope set by its memory bandwidth, then a ceiling set by its peak
GFLOP/s. The two meet at the ridge. Work to the left of the ridge is limited by memory, and to the right by compute.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from footprint.errors import InputError
from footprint.runtime.chart_data.common import ALL_OPERATORS
from footprint.runtime.labels import format_labels
from footprint.runtime.statistics import GroupStatistics

_MARGIN_FACTOR = 4  # how far the intensity axis extends beyond the outermost points


@dataclass(frozen=True)
class RooflinePoint:
    """One group or kernel on the chart."""

    name: str
    intensity: float
    gflops: float


@dataclass(frozen=True)
class Roofline:
    """The measured points, and the roof if the user gave a peak."""

    points: tuple[RooflinePoint, ...]
    uses_dram_traffic: bool  # otherwise the bytes are those copied between host and device
    peak_gflops: float | None
    peak_bandwidth: float | None  # GB/s
    intensity_range: tuple[float, float]  # holds the points and the ridge
    roof: tuple[tuple[float, float], ...]  # its ends and its ridge, each as (intensity, GFLOP/s)


def make_roofline(
    groups: Sequence[GroupStatistics], peak_gflops: float | None, peak_bandwidth: float | None
) -> Roofline | None:
    """Return the roofline, or None if no group has times, FLOPs and bytes. That is an error if a peak was given.

    The bytes are DRAM traffic if every group with GFLOP/s has it, and host-device copies otherwise. A single group
    with DRAM traffic is shown kernel by kernel.
    """
    with_gflops = [group for group in groups if group.gflops]
    uses_dram_traffic = all(group.work.dram_intensity for group in with_gflops)
    if uses_dram_traffic and len(with_gflops) == 1:
        points = _kernel_points(with_gflops[0])
    else:
        points = _group_points(with_gflops, uses_dram_traffic)
    has_peak = bool(peak_gflops or peak_bandwidth)
    if not points:
        if has_peak:
            raise InputError(f"a roofline needs times, FLOPs and bytes; {_how_to_complete(groups)}")
        return None

    ridge = []
    if peak_gflops and peak_bandwidth:
        ridge.append(peak_gflops / peak_bandwidth)
    intensities = [point.intensity for point in points] + ridge
    low, high = min(intensities) / _MARGIN_FACTOR, max(intensities) * _MARGIN_FACTOR
    roof = []
    if has_peak:
        ceiling, slope = peak_gflops or math.inf, peak_bandwidth or math.inf
        roof = [(intensity, min(ceiling, intensity * slope)) for intensity in (low, *ridge, high)]
    return Roofline(
        points=tuple(points),
        uses_dram_traffic=uses_dram_traffic,
        peak_gflops=peak_gflops,
        peak_bandwidth=peak_bandwidth,
        intensity_range=(low, high),
        roof=tuple(roof),
    )


def _kernel_points(group: GroupStatistics) -> list[RooflinePoint]:
    return [
        RooflinePoint(kernel.name, kernel.work.dram_intensity, kernel.gflops)
        for kernel in group.operators
        if kernel.work.dram_intensity and kernel.gflops
    ]


def _group_points(groups: Sequence[GroupStatistics], uses_dram_traffic: bool) -> list[RooflinePoint]:
    points = []
    for group in groups:
        intensity = group.work.dram_intensity if uses_dram_traffic else group.copy_intensity
        if intensity and group.gflops:
            points.append(
                RooflinePoint(format_labels(group.labels) or ALL_OPERATORS, intensity, group.gflops)
            )
    return points


def _how_to_complete(groups: Sequence[GroupStatistics]) -> str:
    if not any(group.work.flops for group in groups):
        return "add a file of metrics that counts each kernel's FLOPs"
    if not any(group.gflops for group in groups):
        return "add the traces for these metrics, under the same labels"
    return "add metrics of DRAM traffic, or traces that hold the copies"
