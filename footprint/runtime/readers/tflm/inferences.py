"""Which timed events are operators, and where one inference ends and the next begins."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from footprint.progress import logger

_COUNTER_RANGE = 1 << 32
UNATTRIBUTED = "[unattributed]"

# MicroProfiler sets an event's end one tick before its start until EndEvent is called.
_NEVER_ENDED = _COUNTER_RANGE - 1
# Setup, and totals such as KeywordRunNIerations(10).
_OUTSIDE = re.compile(
    r"tflite::|Tflite|Initialize|(?i:setup|init|allocate_?tensors|invoke|inference|total)\b|.*\(\d+\)$"
)


@dataclass(frozen=True)
class Event:
    tag: str
    ticks: int

    @property
    def is_between_inferences(self) -> bool:
        return bool(_OUTSIDE.match(self.tag))


@dataclass(frozen=True)
class Burst:
    """Events printed with no other line between them."""

    line: int
    events: tuple[Event, ...]
    fresh: bool  # known not to continue the burst before it

    @cached_property
    def operators(self) -> tuple[Event, ...]:
        return tuple(filter(is_operator, self.events))


@dataclass(frozen=True)
class TagTable:
    line: int
    rows: tuple[Event, ...]
    total: int


@dataclass(frozen=True)
class Inference:
    line: int
    events: tuple[Event, ...]
    itemised: bool = True  # one event for each call, not one for each kind of operator

    @property
    def ticks(self) -> int:
        return _ticks(self.events)


def printed_event(tag: str, ticks: int) -> Event:
    """Some versions print the unsigned counter with %d."""
    return Event(tag.strip(), ticks % _COUNTER_RANGE if ticks < 0 else ticks)


def is_operator(event: Event) -> bool:
    nested = event.tag.startswith("Decompress")  # its operator's ticks include it
    return not (event.is_between_inferences or nested or event.ticks == _NEVER_ENDED)


def find_inferences(
    bursts: Sequence[Burst], tables: Sequence[TagTable], source: str
) -> tuple[Inference, ...]:
    """From event lines if there are any, because per-tag tables repeat them, sometimes wrongly."""
    inferences = _joined(bursts, source)
    if not inferences:
        return _from_tables(tables, source)
    totals = {part.ticks for part in inferences} | {_ticks(burst.events) for burst in bursts}
    for table in tables:
        if any(map(is_operator, table.rows)) and table.total not in totals:
            logger.warning(
                "%s, line %d: this table's total matches no inference; the event lines are used",
                source,
                table.line,
            )
    return _whole(_unrolled(inferences[0], source) if len(inferences) == 1 else inferences, source)


def _ticks(events: Sequence[Event]) -> int:
    return sum(event.ticks for event in events)


def _tags(events: Sequence[Event]) -> list[str]:
    return [event.tag for event in events]


def _joined(bursts: Sequence[Burst], source: str) -> list[Inference]:
    """Other output separates inferences, but can also land in the middle of one."""
    starts: list[tuple[int, list[Event]]] = []
    printed: tuple[Event, ...] = ()
    fresh = True
    for burst in bursts:
        fresh = fresh or burst.fresh
        if not (events := burst.operators):
            continue
        # Without ClearEvents(), each Log() prints the earlier inferences again.
        if 0 < len(printed) < len(events) and events[: len(printed)] == printed:
            events, fresh = events[len(printed) :], True
        before = starts[-2][1] if len(starts) > 1 else []
        if fresh or not _continues(starts[-1][1], events, before):
            starts.append((burst.line, list(events)))
        else:
            logger.warning(
                "%s, line %d: read as the rest of the inference at line %d", source, burst.line, starts[-1][0]
            )
            starts[-1][1].extend(events)
        printed, fresh = burst.operators, False
    return [Inference(line, tuple(events)) for line, events in starts]


def _continues(so_far: Sequence[Event], events: Sequence[Event], before: Sequence[Event]) -> bool:
    new = _tags(events)
    if new == _tags(before[len(so_far) : len(so_far) + len(new)]):
        return True
    starts_alike = all(old.tag == tag for old, tag in zip(so_far, new, strict=False))
    same_ends = (so_far[0].tag, so_far[-1].tag) == (new[0], new[-1])
    began_late = len(so_far) < len(new) and _tags(so_far) == new[-len(so_far) :]
    return not (starts_alike or same_ends or began_late)


def _unrolled(inference: Inference, source: str) -> list[Inference]:
    """Inferences printed back to back. One operator repeated is a model of like layers, not a loop."""
    tags, count = _tags(inference.events), len(inference.events)
    lengths = (length for length in range(1, count // 2 + 1) if count % length == 0)
    period = next((length for length in lengths if tags[length:] == tags[:-length]), 1)
    if period == 1:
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


def _whole(inferences: Sequence[Inference], source: str) -> tuple[Inference, ...]:
    """Without those that the start or the end of the capture, or a reset, cut short."""
    shapes = [tuple(_tags(inference.events)) for inference in inferences]
    counts = Counter(shapes)
    usual = max(counts, key=lambda shape: (counts[shape], len(shape)))
    kept = []
    for inference, shape in zip(inferences, shapes, strict=True):
        if len(shape) < len(usual) and shape in (usual[: len(shape)], usual[-len(shape) :]):
            problem = f"has only {len(shape)} of {len(usual)} operators, and is left out"
        else:
            problem = "" if shape == usual else "runs other operators than the rest"
            kept.append(inference)
        if problem:
            logger.warning("%s, line %d: this inference %s", source, inference.line, problem)
    return tuple(kept)


def _from_tables(tables: Sequence[TagTable], source: str) -> tuple[Inference, ...]:
    inferences = []
    for index, table in enumerate(tables):
        if not any(map(is_operator, table.rows)):
            continue
        rows = table.rows
        if not _adds_up(rows, table) and index:
            # Some versions of ClearEvents() keep the last table's sums, each in its old position.
            stale = [row.ticks for row in tables[index - 1].rows] + [0] * len(rows)
            rows = tuple(Event(row.tag, row.ticks - old) for row, old in zip(rows, stale, strict=False))
        if not _adds_up(rows, table):
            logger.warning(
                "%s, line %d: the rows do not add up to the table's total; only the total is used",
                source,
                table.line,
            )
            rows = (Event(UNATTRIBUTED, table.total),)
        inferences.append(Inference(table.line, tuple(filter(is_operator, rows)), itemised=False))
    return tuple(inferences)


def _adds_up(rows: Sequence[Event], table: TagTable) -> bool:
    return all(row.ticks >= 0 for row in rows) and (_ticks(rows) - table.total) % _COUNTER_RANGE == 0
