"""Sorts profile files into groups of trials, and joins GPU metrics to the traces that they belong to.

`profile` passes in what the readers found, and `statistics` summarises each group that comes out. Files whose labels
differ only in `trial` form a group. Collecting GPU metrics disturbs a run's times, so users record times (a trace)
and metrics in separate runs; here the two are matched again, kernel by kernel.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from footprint.errors import InputError
from footprint.progress import logger
from footprint.runtime.averages import mean_metrics
from footprint.runtime.labels import FILE_LABEL, TRIAL_LABEL, LabelPatterns, Labels, natural_key
from footprint.runtime.measurements import FileMeasurements, Sample, SampleKind, TimeUnit
from footprint.runtime.readers.tflm.arena import ArenaUse

# A group's labels as (name, value) pairs, without `trial`. The names are in the same order in every key.
_GroupKey = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class ProfileTrial:
    """One GPU run or one inference, and the file that it came from."""

    source: str
    samples: tuple[Sample, ...]


@dataclass(frozen=True)
class ProfileGroup:
    """Repeated trials of the same workload."""

    labels: Labels
    unit: TimeUnit
    trials: tuple[ProfileTrial, ...]
    arena: ArenaUse | None  # the largest that any of its files reports
    sources: tuple[str, ...]


def group_files(files: Sequence[FileMeasurements], patterns: LabelPatterns) -> list[ProfileGroup]:
    """Return the groups that these files form, sorted by their labels."""
    files = sorted(files, key=lambda file: natural_key(file.source))
    labels: Mapping[str, Labels]
    if patterns.patterns:
        labels = {file.source: patterns.labels(file.source) for file in files}
    else:
        labels = _label_by_file_name(files)
    _warn_about_duplicate_labels(files, labels)

    groups = _collect_by_labels(files, labels)
    _share_metrics(groups)
    keys = sorted(groups, key=lambda key: [(name, natural_key(value)) for name, value in key])
    return [_make_group(dict(key), groups[key]) for key in keys]


def _label_by_file_name(files: Sequence[FileMeasurements]) -> dict[str, Labels]:
    """Return labels that make each file its own group, since without patterns nothing says that two are trials.

    A single file of metrics gets no label, so that `_share_metrics` adds it to every GPU group.
    """
    separate = list(files)
    if sum(file.has_only_metrics for file in files) == 1:
        separate = [file for file in files if not file.has_only_metrics]

    labels: dict[str, Labels] = {file.source: {} for file in files}
    if len(separate) > 1:
        logger.info("each file is a group of its own; --labels '*_{trial}.csv' and the like join them")
        name_counts = Counter(Path(file.source).name for file in separate)
        for file in separate:
            name = Path(file.source).name
            labels[file.source] = {FILE_LABEL: name if name_counts[name] == 1 else file.source}
    return labels


def _warn_about_duplicate_labels(files: Sequence[FileMeasurements], labels: Mapping[str, Labels]) -> None:
    """Warn if two traces or logs claim to be the same trial of the same group."""
    first_source: dict[frozenset[tuple[str, str]], str] = {}
    for file in files:
        file_labels = labels[file.source]
        if file.has_metrics or TRIAL_LABEL not in file_labels:
            continue
        earlier = first_source.setdefault(frozenset(file_labels.items()), file.source)
        if earlier != file.source:
            logger.warning("%s and %s have the same labels; each counts as a trial", earlier, file.source)


def _collect_by_labels(
    files: Sequence[FileMeasurements], labels: Mapping[str, Labels]
) -> dict[_GroupKey, list[FileMeasurements]]:
    names = dict.fromkeys(name for file_labels in labels.values() for name in file_labels)
    names.pop(TRIAL_LABEL, None)
    groups: dict[_GroupKey, list[FileMeasurements]] = defaultdict(list)
    for file in files:
        file_labels = labels[file.source]
        key = tuple((name, file_labels[name]) for name in names if name in file_labels)
        groups[key].append(file)
    return groups


def _share_metrics(groups: dict[_GroupKey, list[FileMeasurements]]) -> None:
    """Move files of metrics that have fewer labels into every GPU group that agrees with those labels.

    For example, metrics labelled layer=1 serve both layer=1 batch=2 and layer=1 batch=10. Metrics that match no
    group remain a group of their own.
    """
    metrics_only = {
        key: files for key, files in groups.items() if all(file.has_only_metrics for file in files)
    }
    label_name_sets = sorted({tuple(name for name, _ in key) for key in metrics_only})
    shared = set()
    for key, files in groups.items():
        is_from_gpu = files[0].unit == "us"
        if key in metrics_only or not is_from_gpu:
            continue
        for names in label_name_sets:
            shorter_key = tuple((name, value) for name, value in key if name in names)
            if len(shorter_key) == len(names) and shorter_key in metrics_only:
                files.extend(metrics_only[shorter_key])
                shared.add(shorter_key)
    for key in shared:
        del groups[key]


def _make_group(labels: Labels, files: Sequence[FileMeasurements]) -> ProfileGroup:
    unit = _common_unit(files)
    trial_files = _choose_trial_files(files)
    trials = [ProfileTrial(file.source, samples) for file in trial_files for samples in file.trials]

    trial_sources = {file.source for file in trial_files}
    other_files = [file for file in files if file.source not in trial_sources]
    if any(file.has_times for file in trial_files):
        for file in other_files:
            if file.trials and not file.has_metrics:
                logger.warning("%s: every tick count is 0, so it had no timer; left out", file.source)
    metrics_files = [file for file in other_files if file.has_metrics]
    if metrics_files:
        trials = _add_metrics(trials, metrics_files)

    arenas = [file.arena for file in files if file.arena]
    return ProfileGroup(
        labels=labels,
        unit=unit,
        trials=tuple(trials),
        arena=max(arenas, key=lambda arena: arena.used, default=None),
        sources=tuple(file.source for file in files),
    )


def _common_unit(files: Sequence[FileMeasurements]) -> TimeUnit:
    first = files[0]
    for file in files:
        if file.unit != first.unit:
            raise InputError(
                f"{first.source} is in {first.unit} and {file.source} in {file.unit}; "
                "read them separately, or give them different labels"
            )
    return first.unit


def _choose_trial_files(files: Sequence[FileMeasurements]) -> list[FileMeasurements]:
    """Return the files whose runs count as the group's trials.

    Traces and console logs come first. Times from runs that collected metrics are disturbed, so they are used only
    if there are no others. If no file has times, the first with any samples says which operators ran.
    """
    timed = [file for file in files if file.has_times]
    undisturbed = [file for file in timed if not file.has_metrics]
    if undisturbed:
        return undisturbed
    if timed:
        return timed
    with_samples = [file for file in files if file.trials]
    return with_samples[:1]


def _add_metrics(
    trials: Sequence[ProfileTrial], metrics_files: Sequence[FileMeasurements]
) -> list[ProfileTrial]:
    """Return the trials with each kernel's mean metrics on every launch. A launch keeps any metrics of its own."""
    samples_by_kernel: dict[str, list[Sample]] = defaultdict(list)
    for file in metrics_files:
        _warn_about_different_launches(trials[0], file)
        for sample in file.trials[0]:
            samples_by_kernel[sample.operator].append(sample)
    metrics = {kernel: mean_metrics(samples) for kernel, samples in samples_by_kernel.items()}

    def with_metrics(sample: Sample) -> Sample:
        return replace(sample, metrics={**metrics.get(sample.operator, {}), **sample.metrics})

    return [ProfileTrial(trial.source, tuple(map(with_metrics, trial.samples))) for trial in trials]


def _warn_about_different_launches(trial: ProfileTrial, metrics_file: FileMeasurements) -> None:
    """Warn about the first kernel that the trace and the metrics run launched a different number of times."""
    in_trace = _count_launches(trial.samples)
    in_metrics = _count_launches(metrics_file.trials[0])
    for kernel in in_trace | in_metrics:
        if in_trace[kernel] != in_metrics[kernel]:
            logger.warning(
                "%s launches %.60s %d times, and %s %d times; metrics count once for each launch in the first",
                trial.source,
                kernel,
                in_trace[kernel],
                metrics_file.source,
                in_metrics[kernel],
            )
            return


def _count_launches(samples: Iterable[Sample]) -> Counter[str]:
    launches: Counter[str] = Counter()
    for sample in samples:
        if sample.kind is SampleKind.OPERATOR:
            launches[sample.operator] += sample.launches or 1
    return launches
