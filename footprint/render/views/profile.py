"""The output of `footprint profile`, in every format.

This module arranges the result of `runtime.profile`, and writes its groups as JSON and CSV. The tables for people
to read are in `group_statistics`, and everything about VGF records is in `vgf_records`.
"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from footprint.render.document import Block, Cell, Heading, Line, Table, View, plural
from footprint.render.views import vgf_records
from footprint.render.views.group_statistics import group_blocks, int_if_whole, overview_table
from footprint.runtime.measurements import (
    EtdumpWithoutRecords,
    NoMeasurement,
    OtherBackendRecord,
    TimeUnit,
    UnmeasuredFile,
)
from footprint.runtime.profile import ProfileResult
from footprint.runtime.statistics import GroupStatistics, OperatorStatistics, Timing


def profile_view(result: ProfileResult, top: int, chart_files: Sequence[Path] = ()) -> View:
    """Return the view of a profile. `top` limits the rows of each table, but not the JSON or CSV."""
    return View(
        json=lambda: _json(result, chart_files),
        blocks=lambda: _blocks(result, top, chart_files),
        csv=lambda: _csv(result),
    )


def _blocks(result: ProfileResult, top: int, chart_files: Sequence[Path]) -> list[Block]:
    blocks: list[Block] = []
    for group in result.groups:
        blocks += group_blocks(group, top)
    if len(result.groups) > 1:
        blocks += [Heading("All groups"), overview_table(result.groups)]
    for number, found in enumerate(result.records, 1):
        blocks += vgf_records.record_blocks(number, found, top)
    for file in result.unmeasured:
        if not isinstance(file, NoMeasurement):  # which has had a warning already
            blocks.append(Line(f"{file.source}: {_why_unmeasured(file)}."))
    if chart_files:
        blocks.append(Line(f"{plural(len(chart_files), 'chart')} in {chart_files[0].parent}", "dim"))
    return blocks


def _why_unmeasured(file: UnmeasuredFile) -> str:
    match file:
        case EtdumpWithoutRecords():
            return f"this ETDump has no VGF record in its {file.event_count:,} events"
        case OtherBackendRecord():
            return "it is another backend's record"
        case NoMeasurement():
            return file.message


def _json(result: ProfileResult, chart_files: Sequence[Path]) -> dict[str, object]:
    return {
        "groups": [_group_json(group) for group in result.groups],
        "vgf_records": [vgf_records.record_json(found) for found in result.records],
        "no_measurement": [
            {"file": file.source, "reason": _why_unmeasured(file)} for file in result.unmeasured
        ],
        "charts": [str(path) for path in chart_files],
    }


def _group_json(group: GroupStatistics) -> dict[str, object]:
    return {
        "labels": dict(group.labels),
        "files": group.sources,
        "trial_count": group.trial_count,
        "time": _time_json(group.time, group.unit),
        **asdict(group.work),
        "gflops_per_s": group.gflops,
        "bytes": group.bytes_copied,
        "bytes_to_device": group.bytes_to_device,
        "bytes_to_host": group.bytes_to_host,
        "arithmetic_intensity": group.copy_intensity,
        "dram_intensity": group.work.dram_intensity,
        "arena": group.arena.used if group.arena else None,
        "arena_parts": asdict(group.arena) if group.arena else None,
        "operators": [_operator_json(operator, group.unit) for operator in group.operators],
        "transfers": [asdict(transfer) for transfer in group.transfers],
    }


def _operator_json(operator: OperatorStatistics, unit: TimeUnit) -> dict[str, object]:
    return {
        "name": operator.name,
        "launches": int_if_whole(operator.launches),
        "time": _time_json(operator.time, unit),
        **asdict(operator.work),
        "gflops_per_s": operator.gflops,
        "dram_intensity": operator.work.dram_intensity,
        "metrics": dict(operator.metrics),
    }


def _time_json(time: Timing | None, unit: TimeUnit) -> dict[str, Cell]:
    if time is None:
        return {"mean": None, "std": None, "cv": None, "unit": unit}
    return {"mean": time.mean, "std": time.std, "cv": time.cv, "unit": unit}


_CSV_COLUMNS = (
    "operator",
    "trial_count",
    "launches",
    "mean",
    "std",
    "cv",
    "unit",
    "flops",
    "special_ops",
    "dram_bytes",
    "dram_intensity",
    "occupancy",
    "sm_efficiency",
    "gflops_per_s",
)


def _csv(result: ProfileResult) -> Table:
    """Return a row for each operator, after its group's labels. With no groups, return the VGF counter words."""
    if not result.groups:
        return vgf_records.counter_table(result.records)
    label_names = list(dict.fromkeys(name for group in result.groups for name in group.labels))
    rows: list[list[Cell]] = []
    for group in result.groups:
        label_cells = [group.labels.get(name) for name in label_names]
        for operator in group.operators:
            cells = _operator_csv_cells(operator, group)
            rows.append([*label_cells, *(cells[column] for column in _CSV_COLUMNS)])
    return Table([*label_names, *_CSV_COLUMNS], rows)


def _operator_csv_cells(operator: OperatorStatistics, group: GroupStatistics) -> dict[str, Cell]:
    return {
        "operator": operator.name,
        "trial_count": group.trial_count,
        "launches": int_if_whole(operator.launches),
        **_time_json(operator.time, group.unit),
        **vars(operator.work),
        "dram_intensity": operator.work.dram_intensity,
        "gflops_per_s": operator.gflops,
    }
