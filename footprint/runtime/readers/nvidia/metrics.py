"""The figures that footprint derives from nvprof's and Nsight Compute's metrics, each for one launch."""

from collections.abc import Mapping

Metrics = Mapping[str, float | None]

DURATIONS = ("gpu__time_duration.sum", "gpu__time_duration.avg", "Duration", "gpu__time_active.avg")
_SECTOR_BYTES = 32
# Each of nvprof's three already holds its adds, multiplies and twice its fused multiply-adds.
_NVPROF_FLOPS = {f"flop_count_{precision}": 1 for precision in ("sp", "dp", "hp")}
_NSIGHT_FLOPS = [
    {
        f"{unit}__sass_thread_inst_executed_op_{precision}{operation}_pred_on.sum": weight
        for precision in "fdh"
        for operation, weight in (("add", 1), ("mul", 1), ("fma", 2))
    }
    for unit in ("smsp", "sm")
]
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

USED = {_SPECIAL_OPS}.union(
    DURATIONS, _NVPROF_FLOPS, *_NSIGHT_FLOPS, *_DRAM_TRAFFIC, _OCCUPANCY, _SM_EFFICIENCY
)


def duration(metrics: Metrics) -> float | None:
    return _first(metrics, *DURATIONS)


def flops(metrics: Metrics) -> float | None:
    for weights in (_NVPROF_FLOPS, *_NSIGHT_FLOPS):
        if collected := {name: weight for name, weight in weights.items() if name in metrics}:
            return _weighted_sum(metrics, collected)
    return None


def special_ops(metrics: Metrics) -> float | None:
    return metrics.get(_SPECIAL_OPS)


def dram_bytes(metrics: Metrics) -> float | None:
    sums = (_weighted_sum(metrics, weights) for weights in _DRAM_TRAFFIC)
    return next((total for total in sums if total is not None), None)


def occupancy(metrics: Metrics) -> float | None:
    return _first(metrics, *_OCCUPANCY)


def sm_efficiency(metrics: Metrics) -> float | None:
    return _first(metrics, *_SM_EFFICIENCY)


def _first(metrics: Metrics, *names: str) -> float | None:
    return next((metrics[name] for name in names if metrics.get(name) is not None), None)


def _weighted_sum(metrics: Metrics, weights: Mapping[str, int]) -> float | None:
    total = 0.0
    for name, weight in weights.items():
        if (value := metrics.get(name)) is None:
            return None
        total += weight * value
    return total
