"""The table of measurements as a pandas DataFrame."""

import os
from collections.abc import Iterable, Sequence

import pandas

from footprint.errors import InputError
from footprint.runtime.grouping import ProfileGroup
from footprint.runtime.profile import load_profile
from footprint.runtime.statistics import work_of
from footprint.text.read import PathLike

_COLUMNS = {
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
    """One row for each operator call, kernel launch, memory operation and arena in these files.

    `labels` are patterns such as "*_l{layer}_{trial}.csv"; each label becomes a column of text.
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    groups = load_profile(paths, [labels] if isinstance(labels, str) else labels).groups
    names = list(dict.fromkeys(name for group in groups for name in group.labels))
    if taken := [name for name in names if name in _COLUMNS]:
        raise InputError(f"the label {taken[0]!r} is also a column of the table; give it another name")
    rows = [{**group.labels, **row} for group in groups for row in _rows(group)]
    types = dict.fromkeys(names, "string") | _COLUMNS
    return pandas.DataFrame(rows, columns=list(types)).astype(types)


def _rows(group: ProfileGroup) -> Iterable[dict[str, object]]:
    for number, trial in enumerate(group.trials, 1):
        for row in trial.rows:
            yield {
                "source": trial.source,
                "trial": number,
                "kind": row.kind.value,
                "operator": row.operator,
                "launches": row.launches,
                "time": row.time,
                "unit": group.unit,
                **vars(work_of(row.metrics, row.launches or 1)),
                "bytes": row.bytes,
                "throughput": row.throughput,
            }
    if group.arena:
        yield {"kind": "arena", "bytes": group.arena.used}
