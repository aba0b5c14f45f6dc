"""The statistics of a profile's groups as lines and tables, for the terminal and Markdown.

`views.profile` calls `group_blocks` for each group, and `overview_table` if there are several. A console log and a
GPU profile give different figures, so every line and column is left out when it would be empty.
"""

from collections.abc import Callable, Iterator, Sequence

from footprint.render.document import (
    Block,
    Cell,
    Code,
    FormattedNumber,
    Heading,
    Item,
    Line,
    Table,
    plural,
    rest_label,
    split_top,
)
from footprint.runtime.labels import format_labels
from footprint.runtime.readers.tflm.arena import ArenaUse
from footprint.runtime.statistics import (
    GroupStatistics,
    MemoryTransfer,
    OperatorStatistics,
    Timing,
    sum_operators,
    sum_transfer_bytes,
)
from footprint.text.phrases import join_names

# Each column's title, and the function that gives an item's cell in it.
_Columns = dict[str, Callable[[Item], Cell]]

_MIB = 1 << 20


def group_blocks(group: GroupStatistics, top: int) -> Iterator[Block]:
    """Yield a group's heading and totals, then its operators, transfers and arena.

    Raw GPU metrics are listed only if the group has no times, when they are all that there is to show.
    """
    yield Heading(format_labels(group.labels) or join_names(group.sources, shown=2))
    yield from map(Line, _summary_lines(group))
    if group.operators:
        yield _operator_table(group, top)
    if not group.time and any(operator.metrics for operator in group.operators):
        yield _metric_table(group.operators)
    if group.transfers:
        yield _transfer_table(group.transfers, top)
    if group.arena:
        yield from _arena_blocks(group.arena)


def overview_table(groups: Sequence[GroupStatistics]) -> Table:
    """Return a table with one row of totals for each group."""
    columns: _Columns[GroupStatistics] = {
        "group": lambda group: format_labels(group.labels),
        "trials": lambda group: group.trial_count,
        "unit": lambda group: group.unit if group.time else None,
        **_timing_columns(mean_title="mean"),
        **_work_columns(),
        "bytes copied": lambda group: group.bytes_copied,
        "FLOP/byte": lambda group: _number_cell(group.copy_intensity),
        "arena": lambda group: group.arena.used if group.arena else None,
    }
    return _table_without_empty_columns(columns, groups)


def int_if_whole(value: float | None) -> float | None:
    """Return a mean count as an integer if it is one, so that it prints as 2 and not as 2.0."""
    if value is not None and value == int(value):
        return int(value)
    return value


def _summary_lines(group: GroupStatistics) -> Iterator[str]:
    if group.time:
        yield _time_line(group, group.time)
    elif group.operators and group.unit == "ticks":
        yield "Time: not measured; every tick count is 0, so there was no timer"
    elif group.operators:
        yield "Time: not measured"

    work = group.work
    if work.flops is not None:
        line = f"Work: {work.flops:,} FLOPs"
        if group.gflops:
            line += f", {_format_number(group.gflops)} GFLOP/s"
        yield line
    if group.bytes_copied is not None:
        directions = f"{group.bytes_to_device:,} to the device, {group.bytes_to_host:,} to the host"
        yield f"Copies: {group.bytes_copied:,} bytes ({directions}){_intensity_suffix(group.copy_intensity)}"
    if work.dram_bytes is not None:
        yield f"DRAM traffic: {work.dram_bytes:,} bytes{_intensity_suffix(work.dram_intensity)}"

    fractions = {"occupancy": work.occupancy, "SM efficiency": work.sm_efficiency}
    known = [f"{name} {fraction:.1%}" for name, fraction in fractions.items() if fraction is not None]
    if known:
        yield "Weighted by time: " + ", ".join(known)


def _time_line(group: GroupStatistics, time: Timing) -> str:
    line = f"Time: {_format_number(time.mean)}"
    if time.std is not None:
        line += f" ± {_format_number(time.std)}"
    line += f" {group.unit} in {plural(group.trial_count, 'trial')}"
    if time.cv is not None:
        line += f", CV {time.cv:.1%}"
    return line


def _intensity_suffix(intensity: float | None) -> str:
    if intensity is None:
        return ""
    return f", {_format_number(intensity)} FLOP/byte"


def _timing_columns(mean_title: str) -> _Columns[OperatorStatistics | GroupStatistics]:
    return {
        mean_title: lambda item: _number_cell(item.time.mean) if item.time else None,
        "std": lambda item: _number_cell(item.time.std) if item.time else None,
        "CV": lambda item: _percent_cell(item.time.cv) if item.time else None,
    }


def _work_columns() -> _Columns[OperatorStatistics | GroupStatistics]:
    return {
        "FLOPs": lambda item: item.work.flops,
        "GFLOP/s": lambda item: _number_cell(item.gflops),
        "occupancy": lambda item: _percent_cell(item.work.occupancy),
        "SM eff.": lambda item: _percent_cell(item.work.sm_efficiency),
    }


def _operator_table(group: GroupStatistics, top: int) -> Table:
    """Return the slowest operators, and a last row for all the others so that the columns add up."""
    mean_title = f"mean {group.unit}"
    columns: _Columns[OperatorStatistics] = {
        **_timing_columns(mean_title),
        "share": lambda operator: _percent_cell(operator.share),
        "calls": lambda operator: int_if_whole(operator.launches),
        **_work_columns(),
        "FLOP/DRAM byte": lambda operator: _number_cell(operator.work.dram_intensity),
        "operator": lambda operator: Code(operator.name),
    }
    shown, rest = split_top(group.operators, top)
    table = _table_without_empty_columns(columns, shown)
    if not rest:
        return table
    totals = sum_operators(rest)
    last_row: dict[str, Cell] = {
        mean_title: _number_cell(totals.mean_time),
        "share": _percent_cell(totals.share),
        "calls": int_if_whole(totals.launches),
        "FLOPs": totals.flops,
        "operator": rest_label(rest),
    }
    return Table(table.columns, [*table.rows, [last_row.get(title) for title in table.columns]])


def _metric_table(operators: Sequence[OperatorStatistics]) -> Table:
    rows: list[list[Cell]] = [
        [name, _number_cell(value) or "unknown", Code(operator.name)]
        for operator in operators
        for name, value in operator.metrics.items()
    ]
    return Table(["metric", "per launch", "operator"], rows)


def _transfer_table(transfers: Sequence[MemoryTransfer], top: int) -> Table:
    """Return the largest memory operations, and a last row with the bytes of all the others."""
    columns: _Columns[MemoryTransfer] = {
        "bytes": lambda transfer: transfer.bytes,
        "mean us": lambda transfer: _number_cell(transfer.time),
        "MiB/s": _throughput_cell,
        "transfer": lambda transfer: transfer.name,
    }
    largest_first = sorted(transfers, key=lambda transfer: transfer.bytes, reverse=True)
    shown, rest = split_top(largest_first, top)
    if rest:
        others = MemoryTransfer(
            name=rest_label(rest).text, bytes=sum_transfer_bytes(rest), time=None, throughput=None
        )
        shown = [*shown, others]
    return _table_without_empty_columns(columns, shown)


def _throughput_cell(transfer: MemoryTransfer) -> FormattedNumber | None:
    if transfer.throughput is None:
        return None
    return _number_cell(transfer.throughput / _MIB)


def _arena_blocks(arena: ArenaUse) -> Iterator[Block]:
    line = f"Arena: {arena.used:,} bytes used"
    if arena.configured:
        line += f" of {arena.configured:,} configured"
    parts = {"non-persistent": arena.non_persistent, "persistent": arena.persistent}
    known = [f"{size:,} {name}" for name, size in parts.items() if size is not None]
    if known:
        line += f" ({', '.join(known)})"
    yield Line(line)
    if arena.allocations:
        rows: list[list[Cell]] = [
            [allocation.used, allocation.requested, allocation.count, allocation.name]
            for allocation in arena.allocations
        ]
        yield Table(["used", "requested", "count", "allocation"], rows)


def _table_without_empty_columns(columns: _Columns[Item], items: Sequence[Item]) -> Table:
    kept = {}
    for title, make_cell in columns.items():
        cells = [make_cell(item) for item in items]
        if any(cell is not None for cell in cells):
            kept[title] = cells
    rows = list(zip(*kept.values(), strict=True))
    return Table(list(kept), rows)


def _format_number(value: float) -> str:
    """Return a large or whole number without decimals, and any other with four significant digits."""
    if abs(value) >= 1000 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.4g}"


def _number_cell(value: float | None) -> FormattedNumber | None:
    if value is None:
        return None
    return FormattedNumber(_format_number(value))


def _percent_cell(fraction: float | None) -> FormattedNumber | None:
    if fraction is None:
        return None
    return FormattedNumber(f"{fraction:.1%}")
