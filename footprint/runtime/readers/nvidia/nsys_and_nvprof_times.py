"""Reads the tables of times that nvprof and Nsight Systems export: GPU traces and GPU summaries.

`find_table` chooses the function by the table's header. Both yield samples for kernels and for memory operations,
whose names are in square brackets.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from footprint.runtime.measurements import Sample, SampleKind
from footprint.runtime.readers.csv_table import CsvRow, CsvTable
from footprint.runtime.readers.nvidia import units
from footprint.runtime.readers.nvidia.kernel_names import launch_count, named_rows

# Nsight Systems has named a copy of unified memory in both ways.
_COPY = r"\[CUDA (?:memcpy (?:Unified )?|Unified Memory memcpy )"
_COPY_TO_DEVICE = re.compile(_COPY + r"(?:Hto[DA]|Host-to-(?:Device|Array))")
_COPY_TO_HOST = re.compile(_COPY + r"(?:[DA]toH|(?:Device|Array)-to-Host)")
# What runs on the GPU, in nvprof's column Type and in Nsight Systems' Category. The rest are calls on the host.
_GPU_CATEGORIES = ("", "gpu activities", "cuda_kernel", "memory_oper")
# nvprof appends the launch's correlation id to a kernel's name where it has no column for it.
_CORRELATION_ID = re.compile(r" \[\d+\]$")


def read_trace(table: CsvTable) -> Iterator[Sample]:
    """Read a table with a row for each kernel launch and each memory operation."""
    columns = _ColumnsWithUnits(table)
    for row, name in named_rows(table, columns.data_rows, "name"):
        kind = _sample_kind(name)
        time = columns.time(row, "duration")
        if kind is SampleKind.OPERATOR:
            if time is None:
                raise table.error(row.line, "a kernel with no duration; export the profile again")
            yield Sample(_CORRELATION_ID.sub("", name), time=time)
            continue
        if name.startswith("[Unified Memory Memcpy"):
            size = columns.size(row, "unifiedmemory", "size", "bytes")
        else:
            size = columns.size(row, "size", "bytes")
        yield Sample(name, kind=kind, time=time, bytes=size, throughput=columns.rate(row, "throughput"))


def read_summary(table: CsvTable) -> Iterator[Sample]:
    """Read a table with each kernel's total time and number of launches. Rows of API calls are skipped."""
    columns = _ColumnsWithUnits(table)
    for row, name in named_rows(table, columns.data_rows, "name", "operation"):
        if table.text(row, "type", "category").lower() not in _GPU_CATEGORIES:
            continue
        time = columns.time(row, "time", "totaltime")
        if time is None:
            raise table.error(row.line, "a row with no time; export the profile again")
        launches = launch_count(table, row, "calls", "instances")
        yield Sample(name, kind=_sample_kind(name), launches=launches, time=time)


def _sample_kind(name: str) -> SampleKind:
    if not (name.startswith("[") and name.endswith("]")):
        return SampleKind.OPERATOR
    if _COPY_TO_DEVICE.match(name):
        return SampleKind.TO_DEVICE
    if _COPY_TO_HOST.match(name):
        return SampleKind.TO_HOST
    return SampleKind.MEMORY


class _ColumnsWithUnits:
    """Reads cells in microseconds, bytes and bytes per second. An empty cell or a missing column gives None.

    nvprof puts the units in a row of their own under the header, and Nsight Systems puts them in the header, as in
    "Duration (ns)". Where they are therefore also says which tool's KB is meant.
    """

    def __init__(self, table: CsvTable) -> None:
        self._table = table
        self._unit_row: CsvRow | None = None
        self.data_rows = table.rows
        if table.rows and not any(cell[:1].isdigit() for cell in table.rows[0].cells):
            self._unit_row, *self.data_rows = table.rows
        header = table.header
        has_units_in_header = any(header.unit(column) for column in range(len(header.titles)))
        self._kilo = units.NSIGHT_KILO if has_units_in_header else units.NVPROF_KILO

    def time(self, row: CsvRow, *keys: str) -> float | None:
        """Return the cell in microseconds."""
        return self._convert(row, keys, units.time_factor)

    def size(self, row: CsvRow, *keys: str) -> int | None:
        """Return the cell in whole bytes."""
        size = self._convert(row, keys, partial(units.size_factor, kilo=self._kilo))
        return None if size is None else round(size)

    def rate(self, row: CsvRow, *keys: str) -> float | None:
        """Return the cell in bytes per second."""
        return self._convert(row, keys, partial(units.rate_factor, kilo=self._kilo))

    def _convert(
        self, row: CsvRow, keys: Sequence[str], unit_factor: Callable[[str], float | None]
    ) -> float | None:
        table, header = self._table, self._table.header
        column = header.find(*keys)
        if column is None:
            return None
        title = header.titles[column]
        value = table.number(row, row.cells[column], title)
        if value is None:
            return None

        unit = header.unit(column)
        if not unit and self._unit_row:
            unit = self._unit_row.cells[column]
        factor = unit_factor(unit)
        if factor is not None:
            return value * factor
        line = (self._unit_row or header).line
        if unit:
            raise table.error(line, f"{title} has the unknown unit {unit[:20]!r}")
        raise table.error(line, f"{title} has no unit; keep the row of units under the header")
