"""Works out where one inference ends and the next begins in a console log.

TFLM prints no marker between inferences, so the evidence is the other output between events, and the fact that a
model runs the same operators in the same order each time. `console_log` passes in the events that it found, and
each inference becomes one trial of a profile.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from footprint.progress import logger
from footprint.runtime.readers.tflm.events import COUNTER_RANGE, Event, EventBlock, TagTable, total_ticks

_UNATTRIBUTED_TAG = "[unattributed]"  # for a total whose operators are not known


@dataclass(frozen=True)
class Inference:
    """The operators of one run of the model."""

    line: int
    events: tuple[Event, ...]
    itemised: bool = True  # one event for each call, not one for each kind of operator

    @property
    def ticks(self) -> int:
        """The time of the inference: the sum of its operators."""
        return total_ticks(self.events)


@dataclass
class _OpenInference:
    """An inference that a later block may still add to."""

    line: int
    events: list[Event]


def find_inferences(
    blocks: Sequence[EventBlock], tag_tables: Sequence[TagTable], source: str
) -> tuple[Inference, ...]:
    """Return the complete inferences in a log. `source` names the log in warnings.

    They come from the single events if there are any, because per-tag tables repeat those, sometimes wrongly.
    """
    inferences = _join_blocks(blocks, source)
    if not inferences:
        return _read_from_tag_tables(tag_tables, source)

    totals = {inference.ticks for inference in inferences} | {total_ticks(block.events) for block in blocks}
    for table in tag_tables:
        if table.has_operators and table.total not in totals:
            logger.warning(
                "%s, line %d: this table's total matches no inference; the event lines are used",
                source,
                table.line,
            )
    if len(inferences) == 1:
        inferences = _split_repeats(inferences[0], source)
    return _drop_incomplete(inferences, source)


def _tags(events: Sequence[Event]) -> list[str]:
    return [event.tag for event in events]


def _join_blocks(blocks: Sequence[EventBlock], source: str) -> list[Inference]:
    """Make each block an inference, unless it is the rest of one that other output interrupted."""
    inferences: list[_OpenInference] = []
    last_printed: tuple[Event, ...] = ()
    starts_inference = True
    for block in blocks:
        if block.starts_inference:
            starts_inference = True  # carries over a block that has no operators
        events = block.operators
        if not events:
            continue
        # Without ClearEvents(), each Log() prints the earlier inferences again.
        if 0 < len(last_printed) < len(events) and events[: len(last_printed)] == last_printed:
            events = events[len(last_printed) :]
            starts_inference = True

        if starts_inference or not _continues_last(inferences, events):
            inferences.append(_OpenInference(block.line, list(events)))
        else:
            last = inferences[-1]
            logger.warning(
                "%s, line %d: read as the rest of the inference at line %d", source, block.line, last.line
            )
            last.events.extend(events)
        last_printed = block.operators
        starts_inference = False
    return [Inference(inference.line, tuple(inference.events)) for inference in inferences]


def _continues_last(inferences: Sequence[_OpenInference], events: Sequence[Event]) -> bool:
    """Return whether the events are the rest of the last inference, rather than a new one.

    They are if the inference before it ran just these operators at this point. Otherwise they are unless they look
    like another run of the same model.
    """
    so_far = inferences[-1].events
    new_tags = _tags(events)
    if len(inferences) > 1:
        expected = inferences[-2].events[len(so_far) : len(so_far) + len(events)]
        if new_tags == _tags(expected):
            return True
    same_start = all(event.tag == tag for event, tag in zip(so_far, new_tags, strict=False))
    same_first_and_last = so_far[0].tag == new_tags[0] and so_far[-1].tag == new_tags[-1]
    # If the capture began in the middle of an inference, what it caught is the end of the next one too.
    capture_began_late = len(so_far) < len(events) and _tags(so_far) == new_tags[-len(so_far) :]
    return not (same_start or same_first_and_last or capture_began_late)


def _split_repeats(inference: Inference, source: str) -> list[Inference]:
    """Split inferences that were printed with no line between them.

    A single operator that repeats is taken to be a model of identical layers, and is not split.
    """
    count = len(inference.events)
    period = _shortest_period(_tags(inference.events))
    if period in (1, count):
        return [inference]
    logger.warning(
        "%s, line %d: the same %d operators repeat with no line between; read as %d inferences",
        source,
        inference.line,
        period,
        count // period,
    )
    return [
        Inference(inference.line + start, inference.events[start : start + period])
        for start in range(0, count, period)
    ]


def _shortest_period(tags: Sequence[str]) -> int:
    """Return the length of the shortest sequence that, repeated a whole number of times, gives these tags."""
    for length in range(1, len(tags) // 2 + 1):
        if len(tags) % length == 0 and tags[length:] == tags[:-length]:
            return length
    return len(tags)


def _drop_incomplete(inferences: Sequence[Inference], source: str) -> tuple[Inference, ...]:
    """Leave out inferences that were cut short by a reset, or by the start or end of the capture.

    These have only the beginning or the end of the most common sequence of operators. An inference that differs in
    any other way is kept, with a warning.
    """
    sequences = [tuple(_tags(inference.events)) for inference in inferences]
    counts = Counter(sequences)
    usual = max(counts, key=lambda tags: (counts[tags], len(tags)))
    kept = []
    for inference, tags in zip(inferences, sequences, strict=True):
        length = len(tags)
        if length < len(usual) and tags in (usual[:length], usual[-length:]):
            logger.warning(
                "%s, line %d: this inference has only %d of %d operators, and is left out",
                source,
                inference.line,
                length,
                len(usual),
            )
            continue
        if tags != usual:
            logger.warning(
                "%s, line %d: this inference runs other operators than the rest", source, inference.line
            )
        kept.append(inference)
    return tuple(kept)


def _read_from_tag_tables(tables: Sequence[TagTable], source: str) -> tuple[Inference, ...]:
    """Make each per-tag table an inference. If its rows cannot be made to match its total, use the total alone."""
    inferences = []
    for index, table in enumerate(tables):
        if not table.has_operators:
            continue
        rows = table.rows
        if index > 0 and not _adds_up(rows, table.total):
            rows = _subtract_previous_table(rows, tables[index - 1])
        if not _adds_up(rows, table.total):
            logger.warning(
                "%s, line %d: the rows do not add up to the table's total; only the total is used",
                source,
                table.line,
            )
            rows = (Event(_UNATTRIBUTED_TAG, table.total),)
        operators = tuple(row for row in rows if row.is_operator)
        inferences.append(Inference(table.line, operators, itemised=False))
    return tuple(inferences)


def _subtract_previous_table(rows: Sequence[Event], previous: TagTable) -> tuple[Event, ...]:
    """Undo a TFLM bug: some versions of ClearEvents() keep the last table's sums, each in its old position."""
    corrected = [
        Event(row.tag, row.ticks - stale.ticks) for row, stale in zip(rows, previous.rows, strict=False)
    ]
    return (*corrected, *rows[len(corrected) :])


def _adds_up(rows: Sequence[Event], total: int) -> bool:
    """Return whether the rows give this total, which may have wrapped around, and none is negative."""
    return all(row.ticks >= 0 for row in rows) and (total_ticks(rows) - total) % COUNTER_RANGE == 0
