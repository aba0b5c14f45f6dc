"""The CSVs of nvprof, Nsight Systems and Nsight Compute."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from footprint.errors import InputError
from footprint.progress import logger
from footprint.runtime.measurements import Kind, NoMeasurement, Reading, Sample
from footprint.runtime.readers.csv_table import CsvRow, CsvTable, Header, find_headers, may_have_header
from footprint.runtime.readers.lines import plain_lines
from footprint.runtime.readers.nvidia import metrics as gpu_metrics
from footprint.runtime.readers.nvidia import units

_KERNEL = ("kernelname", "kernel")
_FAILURE = re.compile(
    r"^(?:==(?:\d+==|======) Error: |==ERROR== |(?:==WARNING== )?(?=No kernels were ))(.+)", re.MULTILINE
)
_PROFILER_LINE = re.compile(r"^==(?:\d+== (?:NVPROF|Profiling) |PROF== )", re.MULTILINE)
_HOST_CALL = re.compile(r"cu(?:da)?[A-Z]\w*")
_GLUED_UNIT = re.compile(r"(.*\d) ?(%|[KMGT]?B(?:/s)?|[num]?s)")
_LEVEL = re.compile(r"(?:Idle|Low|Mid|High|Max) \((\d\d?)\)")
_ABOUT_THE_SETUP = ("device__", "launch__", "nvlink__", "profiler__", "numa__", "c2clink__")

Layout = Callable[[CsvTable], Iterator[Sample]]


def read_gpu_csv(text: str, source: str) -> Reading | NoMeasurement | None:
    """None if this is not the output of one of these profilers."""
    lines = plain_lines(text) if may_have_header(text) else []
    failure = _FAILURE.search(text)
    message = failure[1].strip(" ,;")[:200] if failure else ""
    headers = list(find_headers(lines, _layout))
    if failure and (not headers or "received signal" in message):
        return NoMeasurement(source, f'the profiler says "{message}"')
    if not headers:
        advice = "no table has columns for a kernel's name and its time or metrics; export it with --csv"
        return NoMeasurement(source, advice) if _PROFILER_LINE.search(text) else None
    if failure:
        logger.warning('%s: the profiler says "%s"', source, message)
    # `nsys stats` prints several reports of one run; a trace says the most.
    header = next((header for header in headers if _layout(header) is _trace), headers[0])
    for other in headers:
        if other is not header and other.columns == header.columns:
            raise InputError(
                f"{source}, line {other.line}: a second table; keep each run in a file of its own"
            )
    layout = _layout(header)
    assert layout
    rows = tuple(layout(CsvTable(lines, header, source)))
    kernels = [row.operator for row in rows if row.kind is Kind.operator]
    if not kernels:
        return NoMeasurement(source, "its table has no kernel")
    if not header.has("gridx", "grdx", *_KERNEL) and all(map(_HOST_CALL.fullmatch, kernels)):
        return NoMeasurement(source, "it lists API calls, not kernels; export the GPU trace")
    return Reading(source, "us", (rows,), counted=layout in (_metric_rows, _metric_columns))


def _layout(header: Header) -> Layout | None:
    if header.has(*_KERNEL):
        if header.has("metricname"):
            return _metric_rows if header.has("avg", "average", "metricvalue") else None
        return _metric_columns if header.has("context") and header.has("stream") else None
    if header.has("duration") and header.has("name") and header.has("start", "gridx", "grdx"):
        return _trace
    if (
        header.has("time", "totaltime")
        and header.has("calls", "instances")
        and header.has("name", "operation")
    ):
        return _summary
    return None


class _Quantities:
    """Columns in base units. nvprof gives the units in a row of their own, Nsight Systems in the header."""

    def __init__(self, table: CsvTable) -> None:
        self.table = table
        first = table.rows[0] if table.rows else None
        self.unit_row = first if first and not any(cell[:1].isdigit() for cell in first.cells) else None
        in_header = any(map(table.header.unit, range(len(table.header.titles))))
        self.kilo = units.NSIGHT_KILO if in_header else units.NVPROF_KILO
        self.rows = table.rows[1:] if self.unit_row else table.rows

    def time(self, row: CsvRow, *keys: str) -> float | None:
        return self._value(row, keys, units.time_factor)

    def size(self, row: CsvRow, *keys: str) -> int | None:
        size = self._value(row, keys, partial(units.size_factor, kilo=self.kilo))
        return None if size is None else round(size)

    def rate(self, row: CsvRow, *keys: str) -> float | None:
        return self._value(row, keys, partial(units.rate_factor, kilo=self.kilo))

    def _value(
        self, row: CsvRow, keys: Sequence[str], factor_of: Callable[[str], float | None]
    ) -> float | None:
        table, header = self.table, self.table.header
        if (column := header.find(*keys)) is None:
            return None
        title = header.titles[column]
        if (value := table.number(row, row.cells[column], title)) is None:
            return None
        unit = header.unit(column) or (self.unit_row.cells[column] if self.unit_row else "")
        if (factor := factor_of(unit)) is None:
            problem = (
                f"the unknown unit {unit[:20]!r}"
                if unit
                else "no unit; keep the row of units under the header"
            )
            raise table.error((self.unit_row or header).line, f"{title} has {problem}")
        return value * factor


def _kind(name: str) -> Kind:
    if not (name.startswith("[") and name.endswith("]")):
        return Kind.operator
    if re.match(r"\[CUDA memcpy (?:Hto[DA]|Host-to-(?:Device|Array))", name):
        return Kind.to_device
    if re.match(r"\[CUDA memcpy (?:[DA]toH|(?:Device|Array)-to-Host)", name):
        return Kind.to_host
    return Kind.memory


def _named(table: CsvTable, rows: Sequence[CsvRow], *keys: str) -> Iterator[tuple[CsvRow, str]]:
    for row in rows:
        if name := table.text(row, *keys):
            yield row, name
        elif not any(cell.lower().startswith(("total", "sum")) for cell in row.cells):
            raise table.error(row.line, "this row names no kernel; remove it, or export the profile again")


def _count(table: CsvTable, row: CsvRow, *keys: str) -> int:
    if not table.header.has(*keys):
        return 1
    count = table.number(row, table.text(row, *keys), "the number of launches")
    if not count or not count.is_integer():
        raise table.error(row.line, "the number of launches must be a whole number above 0")
    return int(count)


def _trace(table: CsvTable) -> Iterator[Sample]:
    quantities = _Quantities(table)
    for row, name in _named(table, quantities.rows, "name"):
        kind, time = _kind(name), quantities.time(row, "duration")
        if kind is Kind.operator:
            if time is None:
                raise table.error(row.line, "a kernel with no duration; export the profile again")
            # nvprof appends the launch's correlation id where it has no column for it.
            yield Sample(re.sub(r" \[\d+\]$", "", name), time=time)
        else:
            migrated = name.startswith("[Unified Memory Memcpy")
            size = quantities.size(row, *(["unifiedmemory"] if migrated else []), "size", "bytes")
            yield Sample(name, kind, time=time, bytes=size, throughput=quantities.rate(row, "throughput"))


def _summary(table: CsvTable) -> Iterator[Sample]:
    quantities = _Quantities(table)
    for row, name in _named(table, quantities.rows, "name", "operation"):
        if table.text(row, "type").lower() not in ("", "gpu activities"):
            continue
        if (time := quantities.time(row, "time", "totaltime")) is None:
            raise table.error(row.line, "a row with no time; export the profile again")
        yield Sample(name, _kind(name), _count(table, row, "calls", "instances"), time)


def _metric_rows(table: CsvTable) -> Iterator[Sample]:
    """One row for each metric of a kernel or of a launch."""
    kilo = units.NSIGHT_KILO if table.header.has("metricunit") else units.NVPROF_KILO
    launches: dict[tuple[str, ...], tuple[int, dict[str, float | None]]] = {}
    for row, kernel in _named(table, table.rows, *_KERNEL):
        if not (name := table.text(row, "metricname")):
            continue  # Nsight Compute's advice
        which = (table.text(row, key) for key in ("id", "processid", "device", "blocksize", "gridsize"))
        _, metrics = launches.setdefault((kernel, *which), (_count(table, row, "invocations"), {}))
        text, unit = table.text(row, "avg", "average", "metricvalue"), table.text(row, "metricunit")
        metrics.setdefault(name, _metric(table, row, name, text, unit, kilo))
    for (kernel, *_), (count, metrics) in launches.items():
        yield _counted(kernel, count, metrics)


def _metric_columns(table: CsvTable) -> Iterator[Sample]:
    """One row for each launch, under a row of units."""
    if not table.rows:
        return
    unit_row, *rows = table.rows
    if table.text(unit_row, *_KERNEL):
        raise table.error(unit_row.line, "the metrics have no units; keep the row of units under the header")
    kilo = units.NSIGHT_KILO if table.header.has("kernelname") else units.NVPROF_KILO
    names = {index: title.lower() for index, title in enumerate(table.header.titles)}
    described = {table.header.find(key) for key in (*_KERNEL, "correlationid", "processid", "processname")}
    wanted = {
        index: name
        for index, name in names.items()
        if "_" in name and index not in described and not name.startswith(_ABOUT_THE_SETUP)
    }
    for row, kernel in _named(table, rows, *_KERNEL):
        metrics = {
            name: _metric(table, row, name, row.cells[index], unit_row.cells[index], kilo)
            for index, name in wanted.items()
        }
        yield _counted(kernel, 1, metrics)


def _metric(table: CsvTable, row: CsvRow, name: str, text: str, unit: str, kilo: int) -> float | None:
    if level := _LEVEL.fullmatch(text):
        return float(level[1])
    if glued := _GLUED_UNIT.fullmatch(text):
        text, unit = glued.groups()
    if name in gpu_metrics.DURATIONS and units.time_factor(unit) is None:
        raise table.error(row.line, f"{name} has the unknown unit {unit[:20]!r}")
    # Some metrics are words or lists; only one that a figure rests on has to be a number.
    value = table.number(row, text, name) if name in gpu_metrics.USED else table.try_number(row, text)
    return None if value is None else value * units.metric_factor(unit, kilo)


def _counted(kernel: str, launches: int, metrics: gpu_metrics.Metrics) -> Sample:
    duration = gpu_metrics.duration(metrics)
    time = None if duration is None else duration * launches
    return Sample(kernel, launches=launches, time=time, metrics=metrics)
