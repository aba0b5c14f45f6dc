"""Derives FLOPs, DRAM traffic and other figures from the metrics of nvprof and Nsight Compute.

The tools name their metrics differently and the user chooses which to collect, so most figures have several sources,
listed here in order of preference. `runtime.statistics` is the main caller. Each function takes the metrics of one
launch, and returns None if they do not give the figure.
"""

from collections.abc import Mapping, Sequence

from footprint.runtime.measurements import Metrics

DURATIONS = ("gpu__time_duration.sum", "gpu__time_duration.avg", "Duration", "gpu__time_active.avg")

# The dictionaries below are weighted sums: they give a factor for each metric.
# Each of nvprof's three already holds its adds, multiplies and twice its fused multiply-adds.
_NVPROF_FLOPS = {f"flop_count_{precision}": 1 for precision in ("sp", "dp", "hp")}
# Nsight Compute counts instructions, in single (f), double (d) and half (h) precision.
_NSIGHT_FLOPS = [
    {
        f"{unit}__sass_thread_inst_executed_op_{precision}{operation}_pred_on.sum": weight
        for precision in "fdh"
        for operation, weight in (("add", 1), ("mul", 1), ("fma", 2))
    }
    for unit in ("smsp", "sm")
]
_SECTOR_BYTES = 32
_DRAM_TRAFFIC = [
    {"dram__bytes.sum": 1},
    {"dram__bytes_read.sum": 1, "dram__bytes_write.sum": 1},
    {"dram__sectors_read.sum": _SECTOR_BYTES, "dram__sectors_write.sum": _SECTOR_BYTES},
    {"dram_read_bytes": 1, "dram_write_bytes": 1},
    {"dram_read_transactions": _SECTOR_BYTES, "dram_write_transactions": _SECTOR_BYTES},
]
_SPECIAL_OPS = "flop_count_sp_special"
_OCCUPANCY = ("achieved_occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active", "Achieved Occupancy")
_SM_EFFICIENCY = ("sm_efficiency", "smsp__cycles_active.avg.pct_of_peak_sustained_elapsed")

# Every metric that some figure is derived from.
USED_IN_FIGURES = {_SPECIAL_OPS}.union(
    DURATIONS, _NVPROF_FLOPS, *_NSIGHT_FLOPS, *_DRAM_TRAFFIC, _OCCUPANCY, _SM_EFFICIENCY
)


def duration(metrics: Metrics) -> float | None:
    """Return the launch's time in microseconds."""
    return _first_known(metrics, DURATIONS)


def flops(metrics: Metrics) -> float | None:
    """Return the floating-point operations, in whichever precisions were collected. A fused multiply-add is two."""
    for weights in (_NVPROF_FLOPS, *_NSIGHT_FLOPS):
        collected = {name: weight for name, weight in weights.items() if name in metrics}
        if collected:
            return _weighted_sum(metrics, collected)
    return None


def special_ops(metrics: Metrics) -> float | None:
    """Return nvprof's count of single-precision special-function operations, which `flops` leaves out."""
    return metrics.get(_SPECIAL_OPS)


def dram_bytes(metrics: Metrics) -> float | None:
    """Return the bytes read from and written to DRAM. One direction alone gives no figure."""
    for weights in _DRAM_TRAFFIC:
        traffic = _weighted_sum(metrics, weights)
        if traffic is not None:
            return traffic
    return None


def occupancy(metrics: Metrics) -> float | None:
    """Return the active warps as a fraction of the most that a multiprocessor can hold."""
    return _first_known(metrics, _OCCUPANCY)


def sm_efficiency(metrics: Metrics) -> float | None:
    """Return the fraction of the time in which the streaming multiprocessors (SMs) had work."""
    return _first_known(metrics, _SM_EFFICIENCY)


def _first_known(metrics: Metrics, names: Sequence[str]) -> float | None:
    for name in names:
        value = metrics.get(name)
        if value is not None:
            return value
    return None


def _weighted_sum(metrics: Metrics, weights: Mapping[str, int]) -> float | None:
    total = 0.0
    for name, weight in weights.items():
        value = metrics.get(name)
        if value is None:
            return None
        total += weight * value
    return total
