"""Reads the tables of metrics that nvprof and Nsight Compute export.

`find_table` chooses the function by the table's header. Both yield samples that carry every metric, converted by
`units`, and that have a time only if a duration is among the metrics.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from footprint.runtime.measurements import Metrics, Sample
from footprint.runtime.readers.csv_table import CsvRow, CsvTable, Header
from footprint.runtime.readers.nvidia import metrics as gpu_metrics
from footprint.runtime.readers.nvidia import units
from footprint.runtime.readers.nvidia.kernel_names import KERNEL_KEYS, launch_count, named_rows

VALUE_KEYS = ("avg", "average", "metricvalue")

# The columns that tell apart the launches of one kernel, where a table has them.
_LAUNCH_KEYS = ("id", "processid", "device", "blocksize", "gridsize")
# Columns that have an underscore in their titles, as metrics do, but describe the launch or the machine.
_NOT_METRIC_KEYS = (*KERNEL_KEYS, "correlationid", "processid", "processname")
_NOT_METRIC_PREFIXES = ("device__", "launch__", "nvlink__", "profiler__", "numa__", "c2clink__")

_VALUE_WITH_UNIT = re.compile(r"(.*\d) ?(%|[KMGT]?B(?:/s)?|[num]?s)")  # nvprof's "2.5GB/s"
_UTILISATION_LEVEL = re.compile(r"(?:Idle|Low|Mid|High|Max) \((\d\d?)\)")  # nvprof's "Low (3)"


@dataclass
class _KernelMetrics:
    """The metrics read so far for one launch, or for several that the profiler averaged."""

    kernel: str
    launches: int
    metrics: dict[str, float | None] = field(default_factory=dict)


def read_metric_rows(table: CsvTable) -> Iterator[Sample]:
    """Read a table with a row for each metric of a kernel, or of a launch."""
    is_from_nsight = table.header.has("metricunit")
    kilo = units.NSIGHT_KILO if is_from_nsight else units.NVPROF_KILO
    by_launch: dict[tuple[str, ...], _KernelMetrics] = {}
    for row, kernel in named_rows(table, table.rows, *KERNEL_KEYS):
        name = table.text(row, "metricname")
        if not name:
            continue  # Nsight Compute's advice
        launch = (kernel, *(table.text(row, key) for key in _LAUNCH_KEYS))
        launches = launch_count(table, row, "invocations")
        if launch not in by_launch:
            by_launch[launch] = _KernelMetrics(kernel, launches)
        text, unit = table.text(row, *VALUE_KEYS), table.text(row, "metricunit")
        value = _metric_value(table, row, name=name, text=text, unit=unit, kilo=kilo)
        by_launch[launch].metrics.setdefault(name, value)
    for collected in by_launch.values():
        yield _make_sample(collected.kernel, collected.launches, collected.metrics)


def read_metric_columns(table: CsvTable) -> Iterator[Sample]:
    """Read a table with a column for each metric, a row of units, and then a row for each launch."""
    if not table.rows:
        return
    unit_row, *rows = table.rows
    if table.text(unit_row, *KERNEL_KEYS):
        raise table.error(unit_row.line, "the metrics have no units; keep the row of units under the header")
    is_from_nsight = table.header.has("kernelname")
    kilo = units.NSIGHT_KILO if is_from_nsight else units.NVPROF_KILO
    metric_names = _find_metric_columns(table.header)
    for row, kernel in named_rows(table, rows, *KERNEL_KEYS):
        metrics = {}
        for column, name in metric_names.items():
            text, unit = row.cells[column], unit_row.cells[column]
            metrics[name] = _metric_value(table, row, name=name, text=text, unit=unit, kilo=kilo)
        yield _make_sample(kernel, launches=1, metrics=metrics)


def _find_metric_columns(header: Header) -> dict[int, str]:
    """Return each metric's name in lower case, by its column. Metrics are the titles with an underscore."""
    other_columns = {header.find(key) for key in _NOT_METRIC_KEYS}
    names = {}
    for column, title in enumerate(header.titles):
        name = title.lower()
        if "_" in name and column not in other_columns and not name.startswith(_NOT_METRIC_PREFIXES):
            names[column] = name
    return names


def _metric_value(
    table: CsvTable, row: CsvRow, *, name: str, text: str, unit: str, kilo: int
) -> float | None:
    """Return a cell's number in footprint's units, or None if it holds no number."""
    if level := _UTILISATION_LEVEL.fullmatch(text):
        return float(level[1])
    if with_unit := _VALUE_WITH_UNIT.fullmatch(text):
        text, unit = with_unit.groups()
    if name in gpu_metrics.DURATIONS and units.time_factor(unit) is None:
        raise table.error(row.line, f"{name} has the unknown unit {unit[:20]!r}")
    value = _parse_metric(table, row, name=name, text=text)
    if value is None:
        return None
    return value * units.metric_factor(unit, kilo)


def _parse_metric(table: CsvTable, row: CsvRow, *, name: str, text: str) -> float | None:
    """Some metrics are words or lists, so only those that a figure is derived from have to be numbers."""
    if name in gpu_metrics.USED_IN_FIGURES:
        return table.number(row, text, name)
    return table.try_number(row, text)


def _make_sample(kernel: str, launches: int, metrics: Metrics) -> Sample:
    duration = gpu_metrics.duration(metrics)
    time = None if duration is None else duration * launches
    return Sample(kernel, launches=launches, time=time, metrics=metrics)
