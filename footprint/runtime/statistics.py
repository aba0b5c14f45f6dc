"""What the trials of a group say about the group, each operator and each transfer."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from footprint.progress import logger
from footprint.runtime.grouping import ProfileGroup, mean_metrics, weighted_mean
from footprint.runtime.measurements import Kind, Sample, Unit
from footprint.runtime.readers.nvidia import metrics as gpu_metrics
from footprint.runtime.readers.tflm.arena import ArenaUse


@dataclass(frozen=True)
class Timing:
    samples: tuple[float, ...]  # one for each trial

    @property
    def mean(self) -> float:
        return math.fsum(self.samples) / len(self.samples)

    @property
    def std(self) -> float | None:
        """The sample deviation, which one trial does not have."""
        if len(self.samples) < 2:
            return None
        return math.dist(self.samples, [self.mean] * len(self.samples)) / math.sqrt(len(self.samples) - 1)

    @property
    def cv(self) -> float | None:
        return _ratio(self.std, self.mean)

    @property
    def spread(self) -> float:
        return max(self.samples) - min(self.samples)


@dataclass(frozen=True)
class Work:
    """Counts are for one trial; the last two are fractions."""

    flops: int | None
    special_ops: int | None
    dram_bytes: int | None
    occupancy: float | None
    sm_efficiency: float | None

    @property
    def dram_intensity(self) -> float | None:
        return _ratio(self.flops, self.dram_bytes)


@dataclass(frozen=True)
class OperatorStatistics:
    name: str
    launches: float | None  # in one trial
    time: Timing | None
    share: float | None  # of the group's time
    work: Work
    gflops: float | None
    metrics: gpu_metrics.Metrics


@dataclass(frozen=True)
class Transfer:
    """Means over the trials of the first, second, ... memory operation of one name."""

    name: str
    bytes: int
    time: float | None
    throughput: float | None  # bytes per second


@dataclass(frozen=True)
class GroupStatistics:
    labels: Mapping[str, str]
    sources: tuple[str, ...]
    unit: Unit
    trial_count: int
    time: Timing | None
    work: Work
    gflops: float | None
    bytes_to_device: int | None
    bytes_to_host: int | None
    arena: ArenaUse | None
    operators: tuple[OperatorStatistics, ...]  # the slowest first
    transfers: tuple[Transfer, ...]

    @property
    def bytes(self) -> int | None:
        return _total([self.bytes_to_device, self.bytes_to_host])

    @property
    def intensity(self) -> float | None:
        """FLOPs for each byte copied between host and device."""
        return _ratio(self.work.flops, self.bytes)


def summarise(group: ProfileGroup) -> GroupStatistics:
    by_operator: dict[str, list[list[Sample]]] = defaultdict(lambda: [[] for _ in group.trials])
    for index, trial in enumerate(group.trials):
        for row in trial.rows:
            if row.kind is Kind.operator:
                by_operator[row.operator][index].append(row)
    _warn_of_gaps(group, by_operator)
    time = _timing([[row for row in trial.rows if row.kind is Kind.operator] for trial in group.trials])
    operators = [_operator(name, trials, time) for name, trials in by_operator.items()]
    operators.sort(key=lambda operator: -(operator.share or 0))
    work = _total_work(operators)
    return GroupStatistics(
        labels=group.labels,
        sources=group.sources,
        unit=group.unit,
        trial_count=len(group.trials),
        time=time,
        work=work,
        gflops=_gflops(work, time),
        bytes_to_device=_copied(group, Kind.to_device),
        bytes_to_host=_copied(group, Kind.to_host),
        arena=group.arena,
        operators=tuple(operators),
        transfers=tuple(_transfers(group)),
    )


def work_of(metrics: gpu_metrics.Metrics, launches: float) -> Work:
    def of_all(each: float | None) -> int | None:
        return None if each is None else round(each * launches)

    return Work(
        flops=of_all(gpu_metrics.flops(metrics)),
        special_ops=of_all(gpu_metrics.special_ops(metrics)),
        dram_bytes=of_all(gpu_metrics.dram_bytes(metrics)),
        occupancy=gpu_metrics.occupancy(metrics),
        sm_efficiency=gpu_metrics.sm_efficiency(metrics),
    )


def _warn_of_gaps(group: ProfileGroup, by_operator: Mapping[str, Sequence[Sequence[Sample]]]) -> None:
    for name, trials in by_operator.items():
        if lacking := [trial for trial, rows in zip(group.trials, trials, strict=True) if not rows]:
            logger.warning(
                "%s: a trial does not run %.60s as others do; it counts as 0", lacking[0].source, name
            )
            return


def _timing(trials: Sequence[Sequence[Sample]]) -> Timing | None:
    if not trials or any(row.time is None for rows in trials for row in rows):
        return None
    return Timing(tuple(math.fsum(row.time or 0 for row in rows) for rows in trials))


def _operator(name: str, trials: Sequence[Sequence[Sample]], whole: Timing | None) -> OperatorStatistics:
    rows = [row for rows in trials for row in rows]
    launches = _ratio(_total(row.launches for row in rows), len(trials))
    time, metrics = _timing(trials), mean_metrics(rows)
    work = work_of(metrics, launches or 1)
    if metrics and time and time.mean:
        work = replace(
            work,
            occupancy=weighted_mean([(gpu_metrics.occupancy(row.metrics), row.time) for row in rows]),
            sm_efficiency=weighted_mean([(gpu_metrics.sm_efficiency(row.metrics), row.time) for row in rows]),
        )
    share = _ratio(time.mean, whole.mean) if time and whole else None
    return OperatorStatistics(name, launches, time, share, work, _gflops(work, time), metrics)


def _total_work(operators: Sequence[OperatorStatistics]) -> Work:
    """A figure that some operator lacks is unknown, not smaller."""
    works = [operator.work for operator in operators]
    shares = [1.0] if len(operators) == 1 else [operator.share for operator in operators]
    return Work(
        flops=_total(work.flops for work in works),
        special_ops=_total(work.special_ops for work in works),
        dram_bytes=_total(work.dram_bytes for work in works),
        occupancy=weighted_mean(list(zip((work.occupancy for work in works), shares, strict=True))),
        sm_efficiency=weighted_mean(list(zip((work.sm_efficiency for work in works), shares, strict=True))),
    )


def _copied(group: ProfileGroup, kind: Kind) -> int | None:
    copies = [
        row for trial in group.trials for row in trial.rows if row.kind in (Kind.to_device, Kind.to_host)
    ]
    total = _total(row.bytes if row.kind is kind or row.bytes is None else 0 for row in copies)
    return None if total is None else round(total / len(group.trials))


def _transfers(group: ProfileGroup) -> Iterable[Transfer]:
    alike: dict[tuple[str, int], list[Sample]] = defaultdict(list)
    for trial in group.trials:
        seen: Counter[str] = Counter()
        for row in trial.rows:
            if row.bytes is not None:
                seen[row.operator] += 1
                alike[row.operator, seen[row.operator]].append(row)
    for (name, _), rows in alike.items():
        # The printed throughput has more digits than the printed size and duration give.
        rates = [row.throughput or _ratio(row.bytes, (row.time or 0) / 1e6) for row in rows]
        yield Transfer(
            name,
            bytes=round(sum(row.bytes or 0 for row in rows) / len(rows)),
            time=weighted_mean([(row.time, 1) for row in rows]),
            throughput=weighted_mean([(rate, 1) for rate in rates]),
        )


def _gflops(work: Work, time: Timing | None) -> float | None:
    return _ratio(work.flops, time.mean * 1e3) if time else None


def _total(counts: Iterable[int | None]) -> int | None:
    known = list(counts)
    return sum(count or 0 for count in known) if known and None not in known else None


def _ratio(amount: float | None, base: float | None) -> float | None:
    return amount / base if amount is not None and base else None
