"""VGF neural statistics records as tables and JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from footprint.render.document import Block, Cell, Heading, Line, Table, plural
from footprint.runtime.readers.vgf.records import FoundRecord
from footprint.runtime.readers.vgf.schema import CounterLayout, CounterWords, Segment, VgfRecord


def record_json(found: FoundRecord) -> dict[str, object]:
    record = found.record
    return {
        "source": found.source,
        "schema_version": record.schema_version,
        "data_available": record.data_available,
        "reason": record.reason,
        "target": record.target and asdict(record.target),
        "statistics_mode": record.statistics_mode and asdict(record.statistics_mode),
        "counter_layout": record.counter_layout and asdict(record.counter_layout),
        "segments": [_segment_json(record, segment) for segment in record.segments],
    }


def _segment_json(record: VgfRecord, segment: Segment) -> dict[str, object]:
    words = record.counter_words(segment)
    return {
        "segment_id": segment.segment_id,
        **{
            name: {"available": blob.available, "size": len(blob.data), "reason": blob.reason}
            for name, blob in segment.blobs.items()
        },
        "counter_words": words and words.tasks,
    }


def record_blocks(number: int, found: FoundRecord, top: int) -> Iterator[Block]:
    record = found.record
    yield Heading(f"VGF record {number}: {found.source}")
    device = record.target.device_name if record.target and record.target.available else "not given"
    segments = plural(len(record.segments), "segment")
    mode = record.statistics_mode.executorch_index if record.statistics_mode else "not given"
    yield Line(f"Version {record.schema_version}; device {device}; mode {mode}; {segments}")
    if record.data_available is False or record.reason:
        yield Line(
            f"{'Note' if record.data_available else 'No data'}: {record.reason or 'no reason is given'}",
            "warn",
        )
    layout = record.counter_layout
    if layout and layout.obstacle:
        yield Line(f"No counter words: {layout.obstacle}", "warn")
    rows: list[list[Cell]] = [
        [index, segment.segment_id, name, len(blob.data), None]
        if blob.available
        else [index, segment.segment_id, name, None, f"not available: {blob.reason or 'no reason is given'}"]
        for index, segment in enumerate(record.segments)
        for name, blob in segment.blobs.items()
    ]
    if rows:
        yield Table(["segment", "id", "blob", "bytes", ""], rows)
    for index, segment in enumerate(record.segments):
        if segment.statistics_bind_point_reason:
            yield Line(f"Segment {index}: {segment.statistics_bind_point_reason}", "warn")
        if layout and (words := record.counter_words(segment)):
            yield from _word_blocks(index, words, layout, top)


def _word_blocks(index: int, words: CounterWords, layout: CounterLayout, top: int) -> Iterator[Block]:
    yield Line(
        f"Segment {index}: raw {layout.word_type} counter words; footprint does not know what they count."
    )
    if layout.leading_block_count:
        leading = plural(layout.leading_block_count, "leading block")
        yield Line(f"The layout gives {leading} but no length, so the first rows may not be tasks.")
    shown = words.tasks[: top or None]
    if shown:
        columns = ["task", *(f"w{word}" for word in range(layout.words_per_task))]
        yield Table(columns, [[task, *row] for task, row in enumerate(shown)])
    if len(shown) < len(words.tasks):
        yield Line(f"{len(words.tasks) - len(shown):,} more; --top 0 shows them.")
    if words.spare_bytes:
        yield Line(f"The last {plural(words.spare_bytes, 'byte')} of the memory fill no whole task.", "warn")


def counter_table(records: Sequence[FoundRecord]) -> Table:
    rows: list[list[Cell]] = [
        [number, index, task, *row]
        for number, found in enumerate(records, 1)
        for index, segment in enumerate(found.record.segments)
        if (words := found.record.counter_words(segment))
        for task, row in enumerate(words.tasks)
    ]
    width = max(map(len, rows), default=3)
    columns = ["record", "segment", "task", *(f"w{word}" for word in range(width - 3))]
    return Table(columns, [row + [None] * (width - len(row)) for row in rows])
