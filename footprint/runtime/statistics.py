"""Statistics over the trials of a group: for the whole group, each operator and each memory transfer.

`summarise` takes a group from `grouping`. The result is what `footprint profile` prints, what `chart_data` charts
and what `read_runs` compares. "Operator" covers GPU kernels too, and None always means unknown.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from footprint.progress import logger
from footprint.runtime.averages import mean_metrics, ratio, total, weighted_mean
from footprint.runtime.grouping import ProfileGroup
from footprint.runtime.labels import Labels
from footprint.runtime.measurements import Metrics, Sample, SampleKind, TimeUnit
from footprint.runtime.readers.nvidia import metrics as gpu_metrics
from footprint.runtime.readers.tflm.arena import ArenaUse

_MICROSECONDS_PER_SECOND = 1e6
_NANOSECONDS_PER_MICROSECOND = 1e3

_SamplesByTrial = Sequence[Sequence[Sample]]


@dataclass(frozen=True)
class Timing:
    """How long something took in each trial."""

    samples: tuple[float, ...]  # one for each trial

    @property
    def mean(self) -> float:
        """The mean time of a trial."""
        return math.fsum(self.samples) / len(self.samples)

    @property
    def std(self) -> float | None:
        """The sample standard deviation, or None if there is only one trial."""
        count = len(self.samples)
        if count < 2:
            return None
        return math.dist(self.samples, [self.mean] * count) / math.sqrt(count - 1)

    @property
    def cv(self) -> float | None:
        """The coefficient of variation: the standard deviation as a fraction of the mean."""
        return ratio(self.std, self.mean)

    @property
    def spread(self) -> float:
        """The longest time minus the shortest."""
        return max(self.samples) - min(self.samples)


@dataclass(frozen=True)
class Work:
    """What GPU metrics say about the work done in one trial. The field names are JSON keys and DataFrame columns."""

    flops: int | None
    special_ops: int | None  # special-function operations, which `flops` leaves out
    dram_bytes: int | None
    occupancy: float | None  # a fraction
    sm_efficiency: float | None  # a fraction

    @classmethod
    def from_metrics(cls, metrics: Metrics, launches: float) -> "Work":
        """Return the work of this many launches, from the metrics of one."""

        def for_all_launches(per_launch: float | None) -> int | None:
            if per_launch is None:
                return None
            return round(per_launch * launches)

        return cls(
            flops=for_all_launches(gpu_metrics.flops(metrics)),
            special_ops=for_all_launches(gpu_metrics.special_ops(metrics)),
            dram_bytes=for_all_launches(gpu_metrics.dram_bytes(metrics)),
            occupancy=gpu_metrics.occupancy(metrics),
            sm_efficiency=gpu_metrics.sm_efficiency(metrics),
        )

    @property
    def dram_intensity(self) -> float | None:
        """FLOPs for each byte of DRAM traffic."""
        return ratio(self.flops, self.dram_bytes)


@dataclass(frozen=True)
class OperatorStatistics:
    """All calls of one operator, or launches of one kernel, averaged over a group's trials."""

    name: str
    launches: float | None  # in one trial
    time: Timing | None
    share: float | None  # of the group's time
    work: Work
    gflops: float | None  # GFLOP/s
    metrics: Metrics


@dataclass(frozen=True)
class OperatorTotals:
    """The sum of several operators, for a table's last row when it does not list them all."""

    mean_time: float
    share: float
    launches: float
    flops: int | None


@dataclass(frozen=True)
class MemoryTransfer:
    """One memory operation, averaged over a group's trials. The field names are JSON keys."""

    name: str
    bytes: int
    time: float | None  # microseconds
    throughput: float | None  # bytes per second


@dataclass(frozen=True)
class GroupStatistics:
    """A group's totals for one trial, and the operators and transfers behind them."""

    labels: Labels
    sources: tuple[str, ...]
    unit: TimeUnit
    trial_count: int
    time: Timing | None  # of the operators, without copies and memsets
    work: Work
    gflops: float | None  # GFLOP/s
    bytes_to_device: int | None
    bytes_to_host: int | None
    arena: ArenaUse | None
    operators: tuple[OperatorStatistics, ...]  # the slowest first
    transfers: tuple[MemoryTransfer, ...]

    @property
    def bytes_copied(self) -> int | None:
        """The bytes copied between host and device in one trial, in both directions."""
        return total([self.bytes_to_device, self.bytes_to_host])

    @property
    def copy_intensity(self) -> float | None:
        """FLOPs for each byte copied between host and device."""
        return ratio(self.work.flops, self.bytes_copied)


def summarise(group: ProfileGroup) -> GroupStatistics:
    """Return a group's statistics. An operator that is missing from a trial counts as 0 there, with a warning."""
    operator_samples = [
        [sample for sample in trial.samples if sample.kind is SampleKind.OPERATOR] for trial in group.trials
    ]
    by_operator = _split_by_operator(operator_samples)
    _warn_about_missing_operator(group, by_operator)

    time = _timing(operator_samples)
    operators = [_summarise_operator(name, trials, time) for name, trials in by_operator.items()]
    operators.sort(key=lambda operator: operator.share or 0, reverse=True)
    work = _total_work(operators)
    return GroupStatistics(
        labels=group.labels,
        sources=group.sources,
        unit=group.unit,
        trial_count=len(group.trials),
        time=time,
        work=work,
        gflops=_gflops(work, time),
        bytes_to_device=_mean_bytes_copied(group, SampleKind.TO_DEVICE),
        bytes_to_host=_mean_bytes_copied(group, SampleKind.TO_HOST),
        arena=group.arena,
        operators=tuple(operators),
        transfers=_summarise_transfers(group),
    )


def sum_operators(operators: Sequence[OperatorStatistics]) -> OperatorTotals:
    """Return the operators' totals. An unknown time or launch count adds 0; unknown FLOPs make their sum unknown."""
    return OperatorTotals(
        mean_time=sum(operator.time.mean for operator in operators if operator.time),
        share=sum(operator.share or 0 for operator in operators),
        launches=sum(operator.launches or 0 for operator in operators),
        flops=total(operator.work.flops for operator in operators),
    )


def sum_transfer_bytes(transfers: Sequence[MemoryTransfer]) -> int:
    """Return the bytes that these memory operations move in one trial."""
    return sum(transfer.bytes for transfer in transfers)


def _split_by_operator(trials: _SamplesByTrial) -> Mapping[str, _SamplesByTrial]:
    by_operator: dict[str, list[list[Sample]]] = defaultdict(lambda: [[] for _ in trials])
    for index, samples in enumerate(trials):
        for sample in samples:
            by_operator[sample.operator][index].append(sample)
    return by_operator


def _warn_about_missing_operator(group: ProfileGroup, by_operator: Mapping[str, _SamplesByTrial]) -> None:
    """Warn about the first operator that only some of the trials run."""
    for name, samples_by_trial in by_operator.items():
        for trial, samples in zip(group.trials, samples_by_trial, strict=True):
            if not samples:
                logger.warning(
                    "%s: a trial does not run %.60s as others do; it counts as 0", trial.source, name
                )
                return


def _timing(trials: _SamplesByTrial) -> Timing | None:
    """Return the total time of each trial, or None unless every sample has a time."""
    if not trials or any(sample.time is None for samples in trials for sample in samples):
        return None
    totals = [math.fsum(sample.time or 0 for sample in samples) for samples in trials]
    return Timing(tuple(totals))


def _summarise_operator(name: str, trials: _SamplesByTrial, group_time: Timing | None) -> OperatorStatistics:
    samples = [sample for trial in trials for sample in trial]
    launches = ratio(total(sample.launches for sample in samples), len(trials))
    time = _timing(trials)
    metrics = mean_metrics(samples)
    work = Work.from_metrics(metrics, launches or 1)
    if metrics and time and time.mean:
        # `metrics` weighs every launch the same, but for these two a long launch matters more than a short one.
        occupancies = [(gpu_metrics.occupancy(sample.metrics), sample.time) for sample in samples]
        efficiencies = [(gpu_metrics.sm_efficiency(sample.metrics), sample.time) for sample in samples]
        work = replace(work, occupancy=weighted_mean(occupancies), sm_efficiency=weighted_mean(efficiencies))
    share = None
    if time and group_time:
        share = ratio(time.mean, group_time.mean)
    return OperatorStatistics(
        name=name,
        launches=launches,
        time=time,
        share=share,
        work=work,
        gflops=_gflops(work, time),
        metrics=metrics,
    )


def _total_work(operators: Sequence[OperatorStatistics]) -> Work:
    """Add up the counts, and weigh the fractions by time. A figure that some operator lacks is unknown."""
    weights = [operator.share for operator in operators]
    if len(operators) == 1:
        weights = [1.0]  # even if its time is unknown
    weighted = [(operator.work, weight) for operator, weight in zip(operators, weights, strict=True)]
    return Work(
        flops=total(operator.work.flops for operator in operators),
        special_ops=total(operator.work.special_ops for operator in operators),
        dram_bytes=total(operator.work.dram_bytes for operator in operators),
        occupancy=weighted_mean([(work.occupancy, weight) for work, weight in weighted]),
        sm_efficiency=weighted_mean([(work.sm_efficiency, weight) for work, weight in weighted]),
    )


def _gflops(work: Work, time: Timing | None) -> float | None:
    """Return GFLOP/s, which is FLOPs per nanosecond."""
    if time is None:
        return None
    return ratio(work.flops, time.mean * _NANOSECONDS_PER_MICROSECOND)


def _mean_bytes_copied(group: ProfileGroup, direction: SampleKind) -> int | None:
    """Return the bytes that a trial copies one way, or None if there is no copy either way or one has no size."""
    copies = [
        sample
        for trial in group.trials
        for sample in trial.samples
        if sample.kind in (SampleKind.TO_DEVICE, SampleKind.TO_HOST)
    ]
    if not copies or any(copy.bytes is None for copy in copies):
        return None
    return round(sum(copy.bytes or 0 for copy in copies if copy.kind is direction) / len(group.trials))


def _summarise_transfers(group: ProfileGroup) -> tuple[MemoryTransfer, ...]:
    """Average each memory operation over the trials, matching the first, second, ... operation of each name."""
    by_occurrence: dict[tuple[str, int], list[Sample]] = defaultdict(list)
    for trial in group.trials:
        seen: Counter[str] = Counter()
        for sample in trial.samples:
            if sample.bytes is not None:
                seen[sample.operator] += 1
                by_occurrence[sample.operator, seen[sample.operator]].append(sample)
    return tuple(
        MemoryTransfer(
            name=name,
            bytes=round(sum(sample.bytes or 0 for sample in samples) / len(samples)),
            time=weighted_mean([(sample.time, 1) for sample in samples]),
            throughput=weighted_mean([(_throughput(sample), 1) for sample in samples]),
        )
        for (name, _), samples in by_occurrence.items()
    )


def _throughput(sample: Sample) -> float | None:
    # The printed throughput has more digits than the printed size and duration give.
    if sample.throughput:
        return sample.throughput
    return ratio(sample.bytes, (sample.time or 0) / _MICROSECONDS_PER_SECOND)
