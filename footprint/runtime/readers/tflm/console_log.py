"""What TFLM's MicroProfiler and allocators print, picked out of a console log."""

import re
from dataclasses import dataclass
from itertools import pairwise

from footprint.progress import logger
from footprint.runtime.readers.lines import plain_lines
from footprint.runtime.readers.tflm.arena import ArenaUse, read_arena
from footprint.runtime.readers.tflm.event_tables import event_tables
from footprint.runtime.readers.tflm.inferences import (
    Burst,
    Event,
    Inference,
    TagTable,
    find_inferences,
    is_operator,
    printed_event,
)

_LONGEST_LINE = 1000
_PADDING = re.compile("  +")
_PREFIX = re.compile(
    r"""(?:\s*(?:
        \[(?!\[)[^\]]*\]:?                                                # [00:00:01.234,567], [app]
      | (?:\d{4}-\d\d-\d\d[T\ ])?\d+:\d\d:\d\d(?:[.,:]\d+)?(?:Z|[+-]\d\d:?\d\d)?:?
      | \d+\.\d+:?\s                                                      # seconds since boot
      | [EWIDV]\ \([\d:.]+\)                                              # ESP-IDF
      | <\w+>                                                             # Zephyr
      | (?:\d+|-)?>                                                       # RTT, Arduino, PlatformIO
      | [\w./-]+(?::\d+)?:\s                                              # a module's name
    ))*\s*""",
    re.VERBOSE,
)
_TICKS = r"(-?\d{1,20})"
# Quotes and separators vary, because the per-tag table gets saved from spreadsheets.
_NEXT = r'"?\s*[,;\t]\s*"?'
_END = r'[",;\s]*'
_TOOK = re.compile(rf"(.+?) +took +{_TICKS} +ticks\b")
_DAMAGED_TOOK = re.compile(r" took .* ticks \(|^[A-Z][A-Z0-9_]+ took(?: -?\d*(?: t\w*)?)?$")
_TAG_HEADER = re.compile(rf'"?Unique Tag{_NEXT}', re.IGNORECASE)
_TAG_ROW = re.compile(rf'"?([^"]+?){_NEXT}{_TICKS}{_END}')


@dataclass(frozen=True)
class ConsoleLog:
    inferences: tuple[Inference, ...]
    other_events: tuple[Event, ...]  # setup, and totals over many inferences
    tag_tables: tuple[TagTable, ...]  # as printed, right or wrong
    arena: ArenaUse | None

    @property
    def has_timer(self) -> bool:
        return any(inference.ticks for inference in self.inferences)


def read_console_log(text: str, source: str) -> ConsoleLog:
    lower = text.lower()
    lines = _messages(text) if "tick" in lower or "arena" in lower else []
    took, listed = _took_bursts(lines, source), list(event_tables(lines, source))
    tables = _tag_tables(lines, source)
    # A log that prints both forms gives each inference twice.
    bursts = max(took, listed, key=lambda form: sum(len(burst.operators) for burst in form))
    return ConsoleLog(
        inferences=find_inferences(bursts, tables, source),
        other_events=tuple(
            event for burst in bursts or took for event in burst.events if not is_operator(event)
        ),
        tag_tables=tuple(tables),
        arena=read_arena(line for _, line in lines),
    )


def _messages(text: str) -> list[tuple[int, str]]:
    """Each line's number, and what the program printed on it without what monitors and loggers add."""
    lines = []
    for number, line in enumerate(plain_lines(text), 1):
        line = _PADDING.sub(" ", line[-_LONGEST_LINE:].strip())
        lines.append((number, _PREFIX.sub("", line, count=1)))
    if _is_double_spaced([line for _, line in lines]):
        return lines[:1] + [this for before, this in pairwise(lines) if this[1] or not before[1]]
    return lines


def _is_double_spaced(lines: list[str]) -> bool:
    """Some devices and monitors end each line twice, and then one empty line separates nothing."""
    timed = [_TOOK.match(line) if " took " in line else None for line in lines]
    if any(first and second for first, second in pairwise(timed)):
        return False
    if (
        len({found[1] for found in timed if found and is_operator(printed_event(found[1], int(found[2])))})
        > 1
    ):
        return True
    # With one kind of operator, only the other output tells like layers from repeated inferences.
    others = any(line and not found for line, found in zip(lines, timed, strict=True))
    return others and not any(first and second for first, second in pairwise(lines))


def _took_bursts(lines: list[tuple[int, str]], source: str) -> list[Burst]:
    bursts: list[tuple[int, bool, list[Event]]] = []
    adjacent, fresh = False, True
    for number, line in lines:
        found = _TOOK.match(line) if " took " in line else None
        if not found:
            adjacent = False
            fresh = fresh or bool(_TAG_HEADER.match(line))
            if _DAMAGED_TOOK.search(line):
                logger.warning("%s, line %d: a damaged timing line is left out", source, number)
            continue
        event = printed_event(found[1], int(found[2]))
        if not adjacent or fresh:
            bursts.append((number, fresh, []))
        bursts[-1][2].append(event)
        adjacent, fresh = True, event.is_between_inferences
    return [Burst(number, tuple(events), fresh) for number, fresh, events in bursts]


def _tag_tables(lines: list[tuple[int, str]], source: str) -> list[TagTable]:
    tables: list[TagTable] = []
    start, rows = 0, list[Event]()
    for number, line in lines:
        if _TAG_HEADER.match(line):
            start, rows = number, []
        elif start and (row := _TAG_ROW.fullmatch(line)):
            event = printed_event(row[1], int(row[2]))
            if event.tag.lower() == "total number of ticks":
                tables.append(TagTable(start, tuple(rows), event.ticks))
                start = 0
            else:
                rows.append(event)
    if start:
        logger.warning("%s, line %d: this table ends before its total, and is left out", source, start)
    return tables
