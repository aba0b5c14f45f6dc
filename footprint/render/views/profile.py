"""A profile's statistics as tables, JSON and CSV."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from footprint.render.document import (
    Block,
    Cell,
    Code,
    Figure,
    Heading,
    Item,
    Line,
    Table,
    View,
    more,
    plural,
    split_top,
)
from footprint.render.views import vgf_records
from footprint.runtime.grouping import describe
from footprint.runtime.profile import Profile
from footprint.runtime.readers.tflm.arena import ArenaUse
from footprint.runtime.statistics import GroupStatistics, OperatorStatistics, Timing, Transfer
from footprint.text.phrases import join_names

Columns = dict[str, Callable[[Item], Cell]]

_CSV_FIGURES = ("flops", "special_ops", "dram_bytes", "dram_intensity", "occupancy", "sm_efficiency")


def profile_view(
    profile: Profile, groups: Sequence[GroupStatistics], top: int, charts: Sequence[Path] = ()
) -> View:
    def json() -> dict[str, object]:
        return {
            "groups": [_group_json(group) for group in groups],
            "vgf_records": [vgf_records.record_json(found) for found in profile.records],
            "no_measurement": [{"file": file.source, "reason": file.reason} for file in profile.unmeasured],
            "charts": [str(path) for path in charts],
        }

    def blocks() -> list[Block]:
        shown = [block for group in groups for block in _group_blocks(group, top)]
        if len(groups) > 1:
            shown += [Heading("All groups"), _overview(groups)]
        for number, found in enumerate(profile.records, 1):
            shown += vgf_records.record_blocks(number, found, top)
        shown += [Line(f"{file.source}: {file.reason}.") for file in profile.unmeasured if not file.failed]
        if charts:
            shown.append(Line(f"{plural(len(charts), 'chart')} in {charts[0].parent}", "dim"))
        return shown

    return View(json, blocks, lambda: _csv(groups) if groups else vgf_records.counter_table(profile.records))


def _time_json(time: Timing | None) -> dict[str, object]:
    return {"mean": time and time.mean, "std": time and time.std, "cv": time and time.cv}


def _group_json(group: GroupStatistics) -> dict[str, object]:
    return {
        "labels": dict(group.labels),
        "files": group.sources,
        "trial_count": group.trial_count,
        "time": {**_time_json(group.time), "unit": group.unit},
        **asdict(group.work),
        "gflops_per_s": group.gflops,
        "bytes": group.bytes,
        "bytes_to_device": group.bytes_to_device,
        "bytes_to_host": group.bytes_to_host,
        "arithmetic_intensity": group.intensity,
        "dram_intensity": group.work.dram_intensity,
        "arena": group.arena and group.arena.used,
        "arena_parts": group.arena and asdict(group.arena),
        "operators": [
            {
                "name": operator.name,
                "launches": _whole(operator.launches),
                "time": {**_time_json(operator.time), "unit": group.unit},
                **asdict(operator.work),
                "gflops_per_s": operator.gflops,
                "dram_intensity": operator.work.dram_intensity,
                "metrics": dict(operator.metrics),
            }
            for operator in group.operators
        ],
        "transfers": [asdict(transfer) for transfer in group.transfers],
    }


def _csv(groups: Sequence[GroupStatistics]) -> Table:
    names = list(dict.fromkeys(name for group in groups for name in group.labels))
    rows: list[list[Cell]] = [
        [
            *(group.labels.get(name) for name in names),
            operator.name,
            group.trial_count,
            _whole(operator.launches),
            *((operator.time.mean, operator.time.std, operator.time.cv) if operator.time else [None] * 3),
            group.unit,
            *(getattr(operator.work, figure) for figure in _CSV_FIGURES),
            operator.gflops,
        ]
        for group in groups
        for operator in group.operators
    ]
    columns = [
        "operator",
        "trial_count",
        "launches",
        "mean",
        "std",
        "cv",
        "unit",
        *_CSV_FIGURES,
        "gflops_per_s",
    ]
    return Table([*names, *columns], rows)


def _group_blocks(group: GroupStatistics, top: int) -> Iterator[Block]:
    yield Heading(describe(group.labels) or join_names(group.sources, 2))
    yield from map(Line, _headline(group))
    if group.operators:
        yield _operator_table(group, top)
    if not group.time:
        yield from _metric_table(group.operators)
    if group.transfers:
        yield from _transfer_blocks(group.transfers, top)
    if group.arena:
        yield from _arena_blocks(group.arena)


def _headline(group: GroupStatistics) -> Iterator[str]:
    time, work = group.time, group.work
    if time:
        scatter = "" if time.std is None else f" ± {_number(time.std)}"
        cv = "" if time.cv is None else f", CV {time.cv:.1%}"
        yield f"Time: {_number(time.mean)}{scatter} {group.unit} in {plural(group.trial_count, 'trial')}{cv}"
    elif group.operators:
        yield "Time: not measured" + (
            "; every tick count is 0, so there was no timer" if group.unit == "ticks" else ""
        )
    if work.flops is not None:
        yield f"Work: {work.flops:,} FLOPs" + (f", {_number(group.gflops)} GFLOP/s" if group.gflops else "")
    if group.bytes is not None:
        parts = f"{group.bytes_to_device:,} to the device, {group.bytes_to_host:,} to the host"
        yield f"Copies: {group.bytes:,} bytes ({parts}){_per_byte(group.intensity)}"
    if work.dram_bytes is not None:
        yield f"DRAM traffic: {work.dram_bytes:,} bytes{_per_byte(work.dram_intensity)}"
    shares = {"occupancy": work.occupancy, "SM efficiency": work.sm_efficiency}
    if known := [f"{name} {share:.1%}" for name, share in shares.items() if share is not None]:
        yield "Weighted by time: " + ", ".join(known)


def _per_byte(intensity: float | None) -> str:
    return "" if intensity is None else f", {_number(intensity)} FLOP/byte"


def _timing_columns(unit: str) -> Columns[OperatorStatistics | GroupStatistics]:
    return {
        f"mean {unit}".strip(): lambda item: _figure(item.time.mean if item.time else None),
        "std": lambda item: _figure(item.time.std if item.time else None),
        "CV": lambda item: _percent(item.time.cv if item.time else None),
    }


def _work_columns() -> Columns[OperatorStatistics | GroupStatistics]:
    return {
        "FLOPs": lambda item: item.work.flops,
        "GFLOP/s": lambda item: _figure(item.gflops),
        "occupancy": lambda item: _percent(item.work.occupancy),
        "SM eff.": lambda item: _percent(item.work.sm_efficiency),
    }


def _operator_table(group: GroupStatistics, top: int) -> Table:
    columns: Columns[OperatorStatistics] = {
        **_timing_columns(group.unit),
        "share": lambda operator: _percent(operator.share),
        "calls": lambda operator: _whole(operator.launches),
        **_work_columns(),
        "FLOP/DRAM byte": lambda operator: _figure(operator.work.dram_intensity),
        "operator": lambda operator: Code(operator.name),
    }
    shown, rest = split_top(group.operators, top)
    table = _filled(columns, shown)
    if not rest:
        return table
    flops = [operator.work.flops for operator in rest if operator.work.flops is not None]
    sums: dict[str, Cell] = {
        f"mean {group.unit}": _figure(sum(operator.time.mean for operator in rest if operator.time)),
        "share": _percent(sum(operator.share or 0 for operator in rest)),
        "calls": _whole(sum(operator.launches or 0 for operator in rest)),
        "FLOPs": sum(flops) if len(flops) == len(rest) else None,
        "operator": more(rest),
    }
    return Table(table.columns, [*table.rows, [sums.get(column) for column in table.columns]])


def _overview(groups: Sequence[GroupStatistics]) -> Table:
    columns: Columns[GroupStatistics] = {
        "group": lambda group: describe(group.labels),
        "trials": lambda group: group.trial_count,
        "unit": lambda group: group.unit if group.time else None,
        **_timing_columns(""),
        **_work_columns(),
        "bytes copied": lambda group: group.bytes,
        "FLOP/byte": lambda group: _figure(group.intensity),
        "arena": lambda group: group.arena.used if group.arena else None,
    }
    return _filled(columns, groups)


def _metric_table(operators: Sequence[OperatorStatistics]) -> Iterator[Block]:
    rows: list[list[Cell]] = [
        [name, _figure(value) or "unknown", Code(operator.name)]
        for operator in operators
        for name, value in operator.metrics.items()
    ]
    if rows:
        yield Table(["metric", "per launch", "operator"], rows)


def _transfer_blocks(transfers: Sequence[Transfer], top: int) -> Iterator[Block]:
    columns: Columns[Transfer] = {
        "bytes": lambda transfer: transfer.bytes,
        "mean us": lambda transfer: _figure(transfer.time),
        "MiB/s": lambda transfer: _figure(transfer.throughput and transfer.throughput / (1 << 20)),
        "transfer": lambda transfer: transfer.name,
    }
    largest = sorted(transfers, key=lambda transfer: -transfer.bytes)
    shown, rest = split_top(largest, top)
    if rest:
        shown = [*shown, Transfer(more(rest).text, sum(transfer.bytes for transfer in rest), None, None)]
    yield _filled(columns, shown)


def _arena_blocks(arena: ArenaUse) -> Iterator[Block]:
    capacity = f" of {arena.configured:,} configured" if arena.configured else ""
    parts = {"non-persistent": arena.non_persistent, "persistent": arena.persistent}
    known = ", ".join(f"{size:,} {name}" for name, size in parts.items() if size is not None)
    yield Line(f"Arena: {arena.used:,} bytes used{capacity}" + (f" ({known})" if known else ""))
    if arena.allocations:
        rows: list[list[Cell]] = [
            [kind.used, kind.requested, kind.count, kind.name] for kind in arena.allocations
        ]
        yield Table(["used", "requested", "count", "allocation"], rows)


def _filled(columns: Columns[Item], items: Sequence[Item]) -> Table:
    """A table without the columns that would be empty."""
    cells = {title: [cell(item) for item in items] for title, cell in columns.items()}
    kept = {title: column for title, column in cells.items() if any(cell is not None for cell in column)}
    return Table(list(kept), list(zip(*kept.values(), strict=True)))


def _whole(value: float | None) -> float | None:
    return int(value) if value is not None and value == int(value) else value


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 or value == int(value) else f"{value:.4g}"


def _figure(value: float | None) -> Figure | None:
    return None if value is None else Figure(_number(value))


def _percent(fraction: float | None) -> Figure | None:
    return None if fraction is None else Figure(f"{fraction:.1%}")
