"""Files that differ only in their trial form a group, and metrics join the traces of their group."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from footprint.errors import InputError
from footprint.progress import logger
from footprint.runtime.labels import TRIAL, LabelPatterns, natural_key
from footprint.runtime.measurements import Kind, Reading, Sample, Unit
from footprint.runtime.readers.nvidia.metrics import Metrics
from footprint.runtime.readers.tflm.arena import ArenaUse

FILE_LABEL = "file"
_Key = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class ProfileTrial:
    source: str
    rows: tuple[Sample, ...]


@dataclass(frozen=True)
class ProfileGroup:
    labels: Mapping[str, str]
    unit: Unit
    trials: tuple[ProfileTrial, ...]
    arena: ArenaUse | None
    sources: tuple[str, ...]


def describe(labels: Mapping[str, str]) -> str:
    return " ".join(value if name == FILE_LABEL else f"{name}={value}" for name, value in labels.items())


def group_readings(readings: Sequence[Reading], patterns: LabelPatterns) -> list[ProfileGroup]:
    readings = sorted(readings, key=lambda reading: natural_key(reading.source))
    labels = (
        {reading.source: patterns.labels(reading.source) for reading in readings}
        if patterns.patterns
        else _labels_by_file(readings)
    )
    _warn_of_repeats(readings, labels)
    order = list(dict.fromkeys(name for found in labels.values() for name in found if name != TRIAL))
    by_key: dict[_Key, list[Reading]] = defaultdict(list)
    for reading in readings:
        found = labels[reading.source]
        by_key[tuple((name, found[name]) for name in order if name in found)].append(reading)
    _share_metrics(by_key)
    keys = sorted(by_key, key=lambda key: [(name, natural_key(value)) for name, value in key])
    return [_group(dict(key), by_key[key]) for key in keys]


def mean_metrics(rows: Iterable[Sample]) -> Metrics:
    """Each metric's mean for one launch. It is unknown if any launch overflowed it."""
    values: dict[str, list[tuple[float | None, int]]] = defaultdict(list)
    for row in rows:
        for name, value in row.metrics.items():
            values[name].append((value, row.launches or 1))
    return {name: weighted_mean(pairs) for name, pairs in values.items()}


def weighted_mean(pairs: Sequence[tuple[float | None, float | None]]) -> float | None:
    known = [(value, weight) for value, weight in pairs if value is not None and weight is not None]
    total = sum(weight for _, weight in known)
    if len(known) < len(pairs) or not total:
        return None
    return known[0][0] if len({value for value, _ in known}) == 1 else sum(v * w for v, w in known) / total


def _only_metrics(reading: Reading) -> bool:
    return reading.counted and not reading.timed


def _labels_by_file(readings: Sequence[Reading]) -> dict[str, dict[str, str]]:
    """Without patterns nothing says that two files are trials of one thing, so each stands alone."""
    metrics = [reading for reading in readings if _only_metrics(reading)]
    alone = [reading for reading in readings if len(metrics) > 1 or not _only_metrics(reading)]
    labels: dict[str, dict[str, str]] = {reading.source: {} for reading in readings}
    if len(alone) > 1:
        logger.info("each file is a group of its own; --labels '*_{trial}.csv' and the like join them")
        names = Counter(Path(reading.source).name for reading in alone)
        for reading in alone:
            name = Path(reading.source).name
            labels[reading.source] = {FILE_LABEL: name if names[name] == 1 else reading.source}
    return labels


def _warn_of_repeats(readings: Sequence[Reading], labels: Mapping[str, Mapping[str, str]]) -> None:
    first: dict[object, str] = {}
    for reading in readings:
        found = labels[reading.source]
        earlier = first.setdefault((reading.counted, frozenset(found.items())), reading.source)
        if earlier != reading.source and TRIAL in found and not reading.counted:
            logger.warning("%s and %s have the same labels; each counts as a trial", earlier, reading.source)


def _share_metrics(by_key: dict[_Key, list[Reading]]) -> None:
    """Metrics with fewer labels, such as only a layer, serve every GPU group that agrees with them."""
    spare = {key: members for key, members in by_key.items() if all(map(_only_metrics, members))}
    shapes = {tuple(name for name, _ in key) for key in spare}
    used = set()
    for key, members in by_key.items():
        if key in spare or members[0].unit != "us":
            continue
        for shape in sorted(shapes):
            if (part := tuple(pair for pair in key if pair[0] in shape)) in spare and len(part) == len(shape):
                members.extend(spare[part])
                used.add(part)
    for key in used:
        del by_key[key]


def _group(labels: Mapping[str, str], readings: Sequence[Reading]) -> ProfileGroup:
    first = readings[0]
    if other := next((reading for reading in readings if reading.unit != first.unit), None):
        raise InputError(
            f"{first.source} is in {first.unit} and {other.source} in {other.unit}; "
            "read them apart, or give them different labels"
        )
    timed = [reading for reading in readings if reading.timed]
    traces = [reading for reading in timed if not reading.counted]
    runs = traces or timed or [reading for reading in readings if reading.trials][:1]
    run_sources = {reading.source for reading in runs}
    others = [reading for reading in readings if reading.source not in run_sources]
    for reading in others:
        if timed and reading.trials and not reading.counted:
            logger.warning("%s: every tick count is 0, so it had no timer; left out", reading.source)
    trials = [ProfileTrial(reading.source, rows) for reading in runs for rows in reading.trials]
    if counted := [reading for reading in others if reading.counted]:
        trials = _with_metrics(trials, counted)
    arenas = [reading.arena for reading in readings if reading.arena]
    largest = max(arenas, key=lambda arena: arena.used, default=None)
    return ProfileGroup(
        labels, first.unit, tuple(trials), largest, tuple(reading.source for reading in readings)
    )


def _with_metrics(trials: Sequence[ProfileTrial], counted: Sequence[Reading]) -> list[ProfileTrial]:
    by_kernel: dict[str, list[Sample]] = defaultdict(list)
    for reading in counted:
        _warn_of_mismatch(trials[0], reading)
        for row in reading.trials[0]:
            by_kernel[row.operator].append(row)
    metrics = {kernel: mean_metrics(rows) for kernel, rows in by_kernel.items()}

    def joined(row: Sample) -> Sample:
        return replace(row, metrics={**metrics.get(row.operator, {}), **row.metrics})

    return [ProfileTrial(trial.source, tuple(map(joined, trial.rows))) for trial in trials]


def _warn_of_mismatch(trial: ProfileTrial, counted: Reading) -> None:
    traced, measured = _launches(trial.rows), _launches(counted.trials[0])
    if differing := [kernel for kernel in traced | measured if traced[kernel] != measured[kernel]]:
        kernel = differing[0]
        logger.warning(
            "%s launches %.60s %d times, and %s %d times; metrics count once for each launch in the first",
            trial.source,
            kernel,
            traced[kernel],
            counted.source,
            measured[kernel],
        )


def _launches(rows: Iterable[Sample]) -> Counter[str]:
    launches: Counter[str] = Counter()
    for row in rows:
        if row.kind is Kind.operator:
            launches[row.operator] += row.launches or 1
    return launches
