"""ExecuTorch's VGF neural statistics records as tables, JSON and CSV, for `views.profile`.

Records are numbered from 1 and segments from 0, as in the names of the files that `--extract` writes. What the
counter words count is not public, so their columns are just called w0, w1 and so on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from footprint.render.document import Block, Cell, Heading, Line, Table, plural, split_top
from footprint.runtime.readers.vgf.records import FoundRecord
from footprint.runtime.readers.vgf.schema import (
    CounterLayout,
    CounterWords,
    Mode,
    Segment,
    VgfRecord,
    VgfTarget,
)

_NO_REASON = "no reason is given"


def record_json(found: FoundRecord) -> dict[str, object]:
    """Return a record's entry under "vgf_records". It has each blob's size, but not its data."""
    record = found.record
    return {
        "source": found.source,
        "schema_version": record.schema_version,
        "data_available": record.data_available,
        "reason": record.reason,
        "target": _optional_json(record.target),
        "statistics_mode": _optional_json(record.statistics_mode),
        "counter_layout": _optional_json(record.counter_layout),
        "segments": [_segment_json(record, segment) for segment in record.segments],
    }


def record_blocks(number: int, found: FoundRecord, top: int) -> Iterator[Block]:
    """Yield a record's summary, its blobs, and the first `top` rows of each segment's counter words."""
    record = found.record
    yield Heading(f"VGF record {number}: {found.source}")
    yield Line(_summary(record))
    if record.data_available is False or record.reason:
        prefix = "Note" if record.data_available else "No data"
        yield Line(f"{prefix}: {record.reason or _NO_REASON}", "warn")
    layout = record.counter_layout
    if layout and layout.obstacle:
        yield Line(f"No counter words: {layout.obstacle}", "warn")

    blob_table = _blob_table(record)
    if blob_table.rows:
        yield blob_table
    for index, segment in enumerate(record.segments):
        if segment.statistics_bind_point_reason:
            yield Line(f"Segment {index}: {segment.statistics_bind_point_reason}", "warn")
        words = record.counter_words(segment)
        if layout and words:
            yield from _counter_blocks(words, layout, segment_index=index, top=top)


def counter_table(records: Sequence[FoundRecord]) -> Table:
    """Return the CSV: a row of counter words for each task of every record, padded to the longest row."""
    rows: list[list[Cell]] = []
    most_words = 0
    for number, found in enumerate(records, 1):
        for index, segment in enumerate(found.record.segments):
            words = found.record.counter_words(segment)
            if words is None:
                continue
            for task, task_words in enumerate(words.tasks):
                rows.append([number, index, task, *task_words])
                most_words = max(most_words, len(task_words))
    columns = ["record", "segment", "task", *_word_titles(most_words)]
    return Table(columns, [row + [None] * (len(columns) - len(row)) for row in rows])


def _optional_json(part: VgfTarget | Mode | CounterLayout | None) -> dict[str, object] | None:
    if part is None:
        return None
    return asdict(part)


def _segment_json(record: VgfRecord, segment: Segment) -> dict[str, object]:
    blobs = {
        name: {"available": blob.available, "size": len(blob.data), "reason": blob.reason}
        for name, blob in segment.blobs.items()
    }
    words = record.counter_words(segment)
    return {"segment_id": segment.segment_id, **blobs, "counter_words": words.tasks if words else None}


def _summary(record: VgfRecord) -> str:
    device = mode = "not given"
    if record.target and record.target.available:
        device = record.target.device_name
    if record.statistics_mode:
        mode = str(record.statistics_mode.executorch_index)
    segments = plural(len(record.segments), "segment")
    return f"Version {record.schema_version}; device {device}; mode {mode}; {segments}"


def _blob_table(record: VgfRecord) -> Table:
    rows: list[list[Cell]] = []
    for index, segment in enumerate(record.segments):
        for name, blob in segment.blobs.items():
            if blob.available:
                size, note = len(blob.data), None
            else:
                size, note = None, f"not available: {blob.reason or _NO_REASON}"
            rows.append([index, segment.segment_id, name, size, note])
    return Table(["segment", "id", "blob", "bytes", ""], rows)


def _counter_blocks(
    words: CounterWords, layout: CounterLayout, *, segment_index: int, top: int
) -> Iterator[Block]:
    yield Line(
        f"Segment {segment_index}: raw {layout.word_type} counter words; footprint does not know what they count."
    )
    if layout.leading_block_count:
        leading = plural(layout.leading_block_count, "leading block")
        yield Line(f"The layout gives {leading} but no length, so the first rows may not be tasks.")
    shown, rest = split_top(words.tasks, top)
    if shown:
        rows = [[task, *task_words] for task, task_words in enumerate(shown)]
        yield Table(["task", *_word_titles(layout.words_per_task)], rows)
    if rest:
        yield Line(f"{len(rest):,} more; --top 0 shows them.")
    if words.spare_bytes:
        yield Line(f"The last {plural(words.spare_bytes, 'byte')} of the memory fill no whole task.", "warn")


def _word_titles(count: int) -> list[str]:
    return [f"w{index}" for index in range(count)]
