"""`footprint.read_profiles`: the raw measurements of a profile as a pandas DataFrame.

The files are read and grouped by `profile.load_profile`, as for the command, but nothing is averaged. This is the
only module in the package that imports pandas.
"""

import os
from collections.abc import Iterable, Iterator, Sequence

import pandas

from footprint.errors import InputError
from footprint.runtime.grouping import ProfileGroup
from footprint.runtime.profile import load_profile
from footprint.runtime.statistics import Work
from footprint.text.read import PathLike

_COLUMN_TYPES = {
    "source": "string",
    "trial": "Int64",
    "kind": "string",
    "operator": "string",
    "launches": "Int64",
    "time": "float64",
    "unit": "string",
    "flops": "float64",
    "special_ops": "float64",
    "dram_bytes": "float64",
    "occupancy": "float64",
    "sm_efficiency": "float64",
    "bytes": "float64",
    "throughput": "float64",
}


def read_profiles(paths: PathLike | Iterable[PathLike], labels: str | Sequence[str] = ()) -> pandas.DataFrame:
    """Return a table with a row for each operator call, kernel launch, memory operation and arena in these files.

    `labels` are patterns such as "*_l{layer}_{trial}.csv"; each label becomes a column of text.
    """
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    if isinstance(labels, str):
        labels = [labels]
    groups = load_profile(paths, labels).groups

    label_types = {name: "string" for group in groups for name in group.labels}
    for name in label_types:
        if name in _COLUMN_TYPES:
            raise InputError(f"the label {name!r} is also a column of the table; give it another name")
    types = label_types | _COLUMN_TYPES
    rows = [{**group.labels, **row} for group in groups for row in _rows(group)]
    return pandas.DataFrame(rows, columns=list(types)).astype(types)


def _rows(group: ProfileGroup) -> Iterator[dict[str, object]]:
    for number, trial in enumerate(group.trials, 1):
        for sample in trial.samples:
            yield {
                "source": trial.source,
                "trial": number,
                "kind": sample.kind.value,
                "operator": sample.operator,
                "launches": sample.launches,
                "time": sample.time,
                "unit": group.unit,
                **vars(Work.from_metrics(sample.metrics, sample.launches or 1)),
                "bytes": sample.bytes,
                "throughput": sample.throughput,
            }
    if group.arena:
        yield {"kind": "arena", "bytes": group.arena.used}
