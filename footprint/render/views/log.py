"""The results of `build-and-log`, `log` and `backfill`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from footprint.builder.diagnosis import Failure
from footprint.history.new_row import NewRow
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Delta,
    Heading,
    Line,
    Table,
    Toned,
    Verbatim,
    View,
    record_table,
    short_sha,
    signed,
)
from footprint.render.views.diff import change_blocks
from footprint.render.views.size import BERKELEY
from footprint.store.metrics import COMPONENT, default_region_metrics
from footprint.store.records import LogEntry

ENTRY_COLUMNS = ("series", "binary", "sha", "outcome", "method", *BERKELEY, "stage", "message")
_GROWN_SYMBOLS = 10


def failure_json(failure: Failure) -> dict[str, object]:
    return {"stage": failure.stage, "message": failure.message}


def entries_csv(columns: Sequence[str], records: Sequence[dict[str, Any]]) -> Table:
    return record_table(columns, [each | (each["failure"] or {}) for each in records])


def entry_json(series: str, binary: str, entry: LogEntry) -> dict[str, object]:
    return {
        "series": series,
        "binary": binary,
        "sha": entry.sha,
        "outcome": "ok" if entry.succeeded else "failed",
        "method": entry.record.method if entry.record else None,
        **{name: entry.metrics.get(name) for name in BERKELEY},
        "metrics": dict(entry.metrics),
        "failure": entry.failure and failure_json(entry.failure),
    }


def failure_blocks(
    name: str, failure: Failure, build_log: Path | None, with_tail: bool = True
) -> list[Block]:
    blocks: list[Block] = [Line(f"{name}: {failure.stage} failed: {failure.message}", "bad")]
    if with_tail and failure.tail:
        blocks.append(Verbatim(failure.tail))
    return [*blocks, Line(f"The whole log: {build_log}", "dim")] if with_tail and build_log else blocks


def log_view(results: Sequence[NewRow]) -> View:
    def records() -> list[dict[str, object]]:
        return [
            {
                **entry_json(each.series, each.binary, each.entry),
                "previous_sha": each.previous.sha if each.previous else None,
                "delta": {
                    name: each.deltas.get(name, 0)
                    for name in each.entry.metrics
                    if name in each.previous.metrics
                }
                if each.previous
                else None,
                "build_log": str(each.build_log) if each.build_log else None,
            }
            for each in results
        ]

    return View(
        lambda: {"results": records()},
        lambda: _logged_blocks(results),
        lambda: entries_csv(ENTRY_COLUMNS, records()),
    )


def _logged_blocks(results: Sequence[NewRow]) -> list[Block]:
    blocks: list[Block] = []
    for series in dict.fromkeys(each.series for each in results):
        own = [each for each in results if each.series == series]
        blocks.append(Heading(f"{series} at {short_sha(own[0].entry.sha)}"))
        if built := [each for each in own if each.entry.succeeded]:
            blocks.append(_size_table(built))
            blocks += [Line(f"{each.binary}: {text}") for each in built if (text := _other_metrics(each))]
        tails = set()
        for each in own:
            if failure := each.entry.failure:
                blocks += failure_blocks(each.binary, failure, each.build_log, failure.tail not in tails)
                tails.add(failure.tail)
            if each.growth and each.previous:
                blocks.append(
                    Heading(f"{each.binary} since its last good build, {short_sha(each.previous.sha)}")
                )
                blocks += change_blocks(each.growth, _GROWN_SYMBOLS)
        if logs := {each.build_log for each in own if each.build_log and not tails}:
            blocks.append(Line(f"Build log: {logs.pop()}", "dim"))
    return blocks


def _size_table(results: Sequence[NewRow]) -> Table:
    rows = []
    for each in results:
        cells: list[Cell] = [Code(each.binary)]
        for name in BERKELEY:
            cells += [each.entry.metrics[name], Delta(each.deltas.get(name, 0)) if each.previous else None]
        notes = [f"since {short_sha(each.previous.sha)}" if each.previous else "first row"]
        if (record := each.entry.record) and record.method in ("lean", "inherited"):
            notes.append(
                f"inherited from {short_sha(record.inherited_from)}" if record.inherited_from else "lean"
            )
        rows.append([*cells, Toned(", ".join(notes), "dim")])
    return Table(("binary", *(word for name in BERKELEY for word in (name, "change")), ""), rows)


def _other_metrics(result: NewRow) -> str:
    return ", ".join(
        f"{name} {value:,}" + (f" ({signed(result.deltas[name])})" if name in result.deltas else "")
        for name, value in result.entry.metrics.items()
        if name not in (*BERKELEY, *default_region_metrics(result.entry)) and not name.startswith(COMPONENT)
    )
