"""Finds the table in the CSV output of nvprof, Nsight Systems or Nsight Compute, and recognises its layout.

`readers.detect` offers each text file to `read_gpu_csv`. The table may be surrounded by the profiler's messages and
the application's own output. Its header decides which reader gets it: one of the two in `nsys_and_nvprof_times`,
or of the two in `ncu_and_nvprof_metrics`.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from footprint.errors import InputError
from footprint.progress import logger
from footprint.runtime.measurements import FileMeasurements, NoMeasurement, Sample, SampleKind
from footprint.runtime.readers.csv_table import CsvTable, Header, find_headers, may_have_header
from footprint.runtime.readers.lines import plain_lines
from footprint.runtime.readers.nvidia.kernel_names import KERNEL_KEYS
from footprint.runtime.readers.nvidia.ncu_and_nvprof_metrics import (
    VALUE_KEYS,
    read_metric_columns,
    read_metric_rows,
)
from footprint.runtime.readers.nvidia.nsys_and_nvprof_times import read_summary, read_trace

_PROFILER_ERROR = re.compile(
    r"^(?:==(?:\d+==|======) Error: |==ERROR== |(?:==WARNING== )?(?=No kernels were ))(.+)", re.MULTILINE
)
_PROFILER_MESSAGE = re.compile(r"^==(?:\d+== (?:NVPROF|Profiling) |PROF== )", re.MULTILINE)
_CUDA_API_CALL = re.compile(r"cu(?:da)?[A-Z]\w*")
_MAX_ERROR_LENGTH = 200

_TableReader = Callable[[CsvTable], Iterator[Sample]]


def read_gpu_csv(text: str, source: str) -> FileMeasurements | NoMeasurement | None:
    """Return the file's table as one trial, or None if the text is not the output of one of these profilers.

    An error from the profiler is only a warning if there is a table all the same. The exception is an application
    that was killed by a signal, whose table may cover only part of its run.
    """
    lines = plain_lines(text) if may_have_header(text) else []
    headers = list(find_headers(lines, _choose_reader))

    if error := _PROFILER_ERROR.search(text):
        message = error[1].strip(" ,;")[:_MAX_ERROR_LENGTH]
        if not headers or "received signal" in message:
            return NoMeasurement(source, f'the profiler says "{message}"')
        logger.warning('%s: the profiler says "%s"', source, message)
    if headers:
        return _read_table(CsvTable(lines, _choose_table(headers, source), source), source)
    if _PROFILER_MESSAGE.search(text):
        advice = "no table has columns for a kernel's name and its time or metrics; export it with --csv"
        return NoMeasurement(source, advice)
    return None


def _choose_reader(header: Header) -> _TableReader | None:
    """Return the function that reads tables with this header, or None if it is not a known layout."""
    if header.has(*KERNEL_KEYS):
        if header.has("metricname") and header.has(*VALUE_KEYS):
            return read_metric_rows
        if not header.has("metricname") and header.has("context") and header.has("stream"):
            return read_metric_columns
        return None
    if header.has("duration") and header.has("name") and header.has("start", "gridx", "grdx"):
        return read_trace
    has_totals = header.has("time", "totaltime") and header.has("calls", "instances")
    if has_totals and header.has("name", "operation"):
        return read_summary
    return None


def _choose_table(headers: Sequence[Header], source: str) -> Header:
    """Return the header of the table to read.

    `nsys stats` prints several reports of one run, and a trace says the most. A second table with the same columns
    is another run, which is an error.
    """
    traces = [header for header in headers if _choose_reader(header) is read_trace]
    chosen = traces[0] if traces else headers[0]
    for other in headers:
        if other is not chosen and other.columns == chosen.columns:
            raise InputError(
                f"{source}, line {other.line}: a second table; keep each run in a file of its own"
            )
    return chosen


def _read_table(table: CsvTable, source: str) -> FileMeasurements | NoMeasurement:
    reader = _choose_reader(table.header)
    assert reader
    samples = tuple(reader(table))
    kernels = [sample.operator for sample in samples if sample.kind is SampleKind.OPERATOR]
    if not kernels:
        return NoMeasurement(source, "its table has no kernel")
    # A table of API calls can have the same columns as one of kernels, so only its names give it away.
    has_kernel_columns = table.header.has("gridx", "grdx", *KERNEL_KEYS)
    if not has_kernel_columns and all(map(_CUDA_API_CALL.fullmatch, kernels)):
        return NoMeasurement(source, "it lists API calls, not kernels; export the GPU trace")
    has_metrics = reader in (read_metric_rows, read_metric_columns)
    return FileMeasurements(source=source, unit="us", trials=(samples,), has_metrics=has_metrics)
