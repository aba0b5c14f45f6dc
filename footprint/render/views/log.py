"""What `footprint build-and-log` and `footprint log` print: each new row, and its change since the row before.

The input is a `history.new_row.NewRow` for each binary. Other views use this module's functions for a log entry
and for a failed build, so that every command shows those alike.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from footprint.binary.figures import SIZE_NAMES, Source
from footprint.binary.stack_summary import STACK_DEPTH, is_stack_metric
from footprint.builder.diagnosis import Failure
from footprint.history.new_row import NewRow
from footprint.history.stack_bounds import has_new_stack_settings
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Delta,
    Heading,
    Line,
    StyledText,
    Table,
    Verbatim,
    View,
    short_sha,
    signed,
    table_of_objects,
)
from footprint.render.views.diff import change_blocks
from footprint.store.metrics import (
    COMPONENT_PREFIX,
    MEMORY_PREFIX,
    REGION_PREFIX,
    changed_bounds,
    changes,
    default_region_metrics,
)
from footprint.store.records import LogEntry
from footprint.store.stack_figures import are_comparable
from footprint.text.phrases import join_names

ENTRY_COLUMNS = ("series", "binary", "sha", "outcome", "method", *SIZE_NAMES, "stage", "message")
_SYMBOLS_SHOWN_FOR_OVERFLOW = 10


def log_view(results: Sequence[NewRow]) -> View:
    """Return the newly logged rows and failed builds in every output format."""
    return View(
        json=lambda: {"results": [_new_row_json(row) for row in results]},
        blocks=lambda: _blocks(results),
        csv=lambda: entries_csv(ENTRY_COLUMNS, [_new_row_json(row) for row in results]),
    )


def entry_json(series: str, binary: str, entry: LogEntry) -> dict[str, object]:
    """Return a log entry as a JSON object. The sizes of a failed build are null."""
    return {
        "series": series,
        "binary": binary,
        "sha": entry.sha,
        "outcome": "ok" if entry.succeeded else "failed",
        "method": entry.record.method if entry.record else None,
        "read_from": entry.source.value,
        **{name: entry.metrics.get(name) for name in SIZE_NAMES},
        "metrics": dict(entry.metrics),
        "lower_bounds": dict(entry.stack.unbounded) if entry.stack else {},
        "failure": failure_json(entry.failure) if entry.failure else None,
    }


def entries_csv(columns: Sequence[str], records: Sequence[dict[str, Any]]) -> Table:
    """Return objects from `entry_json` as a table. A failure's stage and message become columns of their own."""
    flattened = [record | (record["failure"] or {}) for record in records]
    return table_of_objects(columns, flattened)


def failure_json(failure: Failure) -> dict[str, object]:
    """Return a failure as a JSON object, without the excerpt of the build's output."""
    return {"stage": failure.stage, "message": failure.message}


def failure_blocks(
    name: str, failure: Failure, build_log: Path | None, with_tail: bool = True
) -> list[Block]:
    """Return a line that says what failed; `with_tail`, also the excerpt of the build log and that log's path."""
    blocks: list[Block] = [Line(f"{name}: {failure.stage} failed: {failure.message}", "bad")]
    if with_tail and failure.tail:
        blocks.append(Verbatim(failure.tail))
    if with_tail and build_log:
        blocks.append(Line(f"The whole log: {build_log}", "dim"))
    return blocks


def stack_line(entry: LogEntry, previous: LogEntry | None = None) -> Line | None:
    """Return the depth of the main stack, and of the tasks that changed or do not hold, or None if it has none."""
    stack = entry.stack
    if stack is None or not stack.sizes:
        return None
    deltas = changes(previous, entry) if previous else {}
    flipped = changed_bounds(previous, entry) if previous else []
    over = [
        name for name, size in stack.sizes.items() if size is not None and entry.metrics.get(name, 0) > size
    ]
    parts = []
    for name in dict.fromkeys([STACK_DEPTH, *over, *flipped, *deltas]):
        if name not in stack.sizes:
            continue
        is_bounded = name in entry.metrics
        text = (
            f"{name} {entry.metrics[name]:,}"
            if is_bounded
            else f"{name} unbounded, at least {stack.unbounded[name]:,}"
        )
        if (size := stack.sizes[name]) is not None:
            text += f" of {size:,}"
        if name in over:
            text += ", over"
        if name in deltas:
            text += f" ({signed(deltas[name])})"
        elif previous and name in flipped:
            text += " (was unbounded)" if is_bounded else f" (was {previous.metrics[name]:,})"
        parts.append(text)
    text = join_names(parts)
    if previous and has_new_stack_settings(previous, entry):
        text += "; not compared, as the stack settings changed"
    if over:
        return Line(text, "bad")
    return Line(text, "warn" if any(name in stack.unbounded for name in flipped) else "plain")


def _new_row_json(row: NewRow) -> dict[str, object]:
    previous_sha, deltas = None, None
    if row.previous:
        previous_sha = row.previous.sha
    if row.previous and (_is_compared(row) or not row.entry.succeeded):
        names = [name for name in row.entry.metrics if name in row.previous.metrics]
        if not are_comparable(row.previous.stack, row.entry.stack):
            names = [name for name in names if not is_stack_metric(name)]
        deltas = {name: row.deltas.get(name, 0) for name in names}
    return {
        **entry_json(row.series, row.binary, row.entry),
        "previous_sha": previous_sha,
        "delta": deltas,
        "build_log": str(row.build_log) if row.build_log else None,
    }


def _blocks(results: Sequence[NewRow]) -> list[Block]:
    by_series: dict[str, list[NewRow]] = {}
    for row in results:
        by_series.setdefault(row.series, []).append(row)

    blocks: list[Block] = []
    for series, rows in by_series.items():
        blocks.append(Heading(f"{series} at {short_sha(rows[0].entry.sha)}"))
        blocks += _size_blocks([row for row in rows if row.entry.succeeded])
        blocks += _failure_and_overflow_blocks(rows)
        # One build makes all of a series' binaries. After a failure, its log has been named already.
        build_logs = [row.build_log for row in rows if row.build_log]
        if build_logs and not any(row.entry.failure for row in rows):
            blocks.append(Line(f"Build log: {build_logs[0]}", "dim"))
    return blocks


def _size_blocks(rows: Sequence[NewRow]) -> Iterator[Block]:
    if rows:
        yield _size_table(rows)
    for row in rows:
        if text := _other_metrics_text(row):
            yield Line(f"{row.binary}: {text}")
        if line := stack_line(row.entry, row.previous):
            yield Line(f"{row.binary}: {line.text}", line.tone)


def _size_table(rows: Sequence[NewRow]) -> Table:
    columns = ["binary"]
    for name in SIZE_NAMES:
        columns += [name, "change"]

    table_rows = []
    for row in rows:
        cells: list[Cell] = [Code(row.binary)]
        for name in SIZE_NAMES:
            change = Delta(row.deltas.get(name, 0)) if _is_compared(row) else None
            cells += [row.entry.metrics[name], change]
        table_rows.append([*cells, StyledText(_remarks(row), "dim")])
    return Table((*columns, ""), table_rows)


def _is_compared(row: NewRow) -> bool:
    return row.previous is not None and row.previous.source is row.entry.source


def _remarks(row: NewRow) -> str:
    """Say which commit a row is compared with, and how it was measured unless by a full build."""
    remarks = [f"since {short_sha(row.previous.sha)}" if row.previous else "first row"]
    if row.previous and not _is_compared(row):
        remarks = [f"not compared with {short_sha(row.previous.sha)}, which was read in another way"]
    if row.entry.source is not Source.IMAGE:
        remarks.append("from the map" if row.entry.source is Source.MAP else "estimated from the map")
    record = row.entry.record
    if record and record.method in ("lean", "inherited"):
        if record.inherited_from:
            remarks.append(f"inherited from {short_sha(record.inherited_from)}")
        else:
            remarks.append("lean")
    return ", ".join(remarks)


def _other_metrics_text(row: NewRow) -> str:
    """List the regions, arena and ticks. Components are left out, as are default regions, which repeat the table."""
    left_out = {*SIZE_NAMES, *default_region_metrics(row.entry)}
    parts = []
    for name, value in row.entry.metrics.items():
        is_empty = name.startswith((REGION_PREFIX, MEMORY_PREFIX)) and not value and name not in row.deltas
        if name in left_out or name.startswith(COMPONENT_PREFIX) or is_empty or is_stack_metric(name):
            continue
        text = f"{name} {value:,}"
        if name in row.deltas:
            text += f" ({signed(row.deltas[name])})"
        parts.append(text)
    return ", ".join(parts)


def _failure_and_overflow_blocks(rows: Sequence[NewRow]) -> Iterator[Block]:
    """Yield each binary's failure and, if its link overflowed, the symbols that changed since it last fitted."""
    tails_shown = set()  # the binaries of one build usually fail with the same output, which is shown once
    for row in rows:
        if failure := row.entry.failure:
            is_new_tail = failure.tail not in tails_shown
            yield from failure_blocks(row.binary, failure, build_log=row.build_log, with_tail=is_new_tail)
            tails_shown.add(failure.tail)
        if row.growth and row.previous:
            yield Heading(f"{row.binary} since its last good build, {short_sha(row.previous.sha)}")
            yield from change_blocks(row.growth, _SYMBOLS_SHOWN_FOR_OVERFLOW)
