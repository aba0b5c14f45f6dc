"""Picks TFLM's operator times and arena use out of a console log.

`readers.detect` and `runtime.arena_and_ticks` call `read_console_log`. It first removes what serial monitors and
loggers add to each line, and then looks for the three forms that MicroProfiler prints:

    Log()                 CONV_2D took 500 ticks (0 ms).
    LogCsv()              a table headed "Event","Tag","Ticks", which `event_tables` reads
    LogTicksPerTagCsv()   a table headed "Unique Tag", which ends with "total number of ticks"
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from footprint.progress import logger
from footprint.runtime.readers.lines import NumberedLine, plain_lines
from footprint.runtime.readers.tflm.arena import ArenaUse, read_arena
from footprint.runtime.readers.tflm.event_tables import read_event_tables
from footprint.runtime.readers.tflm.events import Event, EventBlock, TagTable
from footprint.runtime.readers.tflm.inferences import Inference, find_inferences

_MAX_LINE_LENGTH = 1000  # only the end of a longer line is read
_PADDING = re.compile("  +")
_LOGGER_PREFIX = re.compile(
    r"""(?:\s*(?:
        \[(?!\[)[^\]]*\]:?                                                # [00:00:01.234,567], [app]
      | (?:\d{4}-\d\d-\d\d[T\ ])?\d+:\d\d:\d\d(?:[.,:]\d+)?(?:Z|[+-]\d\d:?\d\d)?:?      # a date and time
      | \d+\.\d+:?\s                                                      # seconds since boot
      | [EWIDV]\ \([\d:.]+\)                                              # ESP-IDF
      | <\w+>                                                             # Zephyr
      | (?:\d+|-)?>                                                       # RTT, Arduino, PlatformIO
      | [\w./-]+(?::\d+)?:\s                                              # a module's name
    ))*\s*""",
    re.VERBOSE,
)

_TICKS = r"(?P<ticks>-?\d{1,20})"
_TOOK_LINE = re.compile(rf"(?P<tag>.+?) +took +{_TICKS} +ticks\b")
_DAMAGED_TOOK_LINE = re.compile(r" took .* ticks \(|^[A-Z][A-Z0-9_]+ took(?: -?\d*(?: t\w*)?)?$")

# Quotes and separators vary, because the per-tag table gets saved from spreadsheets.
_SEPARATOR = r'"?\s*[,;\t]\s*"?'
_ROW_END = r'[",;\s]*'
_TAG_TABLE_HEADER = re.compile(rf'"?Unique Tag{_SEPARATOR}', re.IGNORECASE)
_TAG_TABLE_ROW = re.compile(rf'"?(?P<tag>[^"]+?){_SEPARATOR}{_TICKS}{_ROW_END}')


@dataclass(frozen=True)
class ConsoleLog:
    """Everything that TFLM printed in one log."""

    inferences: tuple[Inference, ...]
    other_events: tuple[Event, ...]  # not operators: setup, totals over many inferences, and nested events
    tag_tables: tuple[TagTable, ...]  # as printed, right or wrong
    arena: ArenaUse | None

    @property
    def has_timer(self) -> bool:
        """Whether any inference took time. On a board with no timer, TFLM prints 0 for every event."""
        return any(inference.ticks for inference in self.inferences)


@dataclass
class _OpenEventBlock:
    """An `EventBlock` that is still being read."""

    line: int
    starts_inference: bool
    events: list[Event] = field(default_factory=list)


def read_console_log(text: str, source: str) -> ConsoleLog:
    """Return what TFLM printed in this text. Damaged parts are left out, with warnings that name `source`."""
    lowered = text.lower()
    lines = []
    if "tick" in lowered or "arena" in lowered:
        lines = _clean_lines(text)
    took_blocks = _read_took_lines(lines, source)
    table_blocks = read_event_tables(lines, source)
    tag_tables = _read_tag_tables(lines, source)

    # A log that prints both forms gives each inference twice, so only the more complete form is used.
    blocks = max(took_blocks, table_blocks, key=_count_operators)
    return ConsoleLog(
        inferences=find_inferences(blocks, tag_tables, source),
        other_events=tuple(event for block in blocks for event in block.events if not event.is_operator),
        tag_tables=tuple(tag_tables),
        arena=read_arena(line for _, line in lines),
    )


def _count_operators(blocks: Sequence[EventBlock]) -> int:
    return sum(len(block.operators) for block in blocks)


def _clean_lines(text: str) -> list[NumberedLine]:
    """Return what the program printed on each line, without what monitors and loggers add."""
    lines = []
    for line in plain_lines(text):
        unpadded = _PADDING.sub(" ", line[-_MAX_LINE_LENGTH:].strip())
        lines.append(_LOGGER_PREFIX.sub("", unpadded, count=1))
    numbered = list(enumerate(lines, 1))
    if not _is_double_spaced(lines):
        return numbered
    # Drop the one empty line that follows each line of text.
    return numbered[:1] + [
        (number, line) for (_, previous), (number, line) in pairwise(numbered) if line or not previous
    ]


def _is_double_spaced(lines: Sequence[str]) -> bool:
    """Return whether each line was ended twice, as by some devices and monitors.

    It matters because an empty line usually separates two inferences, but in such a log it separates nothing.
    """
    matches = [_match_took_line(line) for line in lines]
    if any(first and second for first, second in pairwise(matches)):
        return False
    operator_tags = {match["tag"] for match in matches if match and _to_event(match).is_operator}
    if len(operator_tags) > 1:
        return True
    # With one kind of operator, these could be a model's identical layers or repeated inferences of one layer.
    # Only the spacing of the other output can tell.
    has_other_output = any(line and not match for line, match in zip(lines, matches, strict=True))
    has_adjacent_lines = any(first and second for first, second in pairwise(lines))
    return has_other_output and not has_adjacent_lines


def _match_took_line(line: str) -> re.Match[str] | None:
    if " took " not in line:  # much faster than the pattern
        return None
    return _TOOK_LINE.match(line)


def _to_event(match: re.Match[str]) -> Event:
    return Event.from_printed(match["tag"], int(match["ticks"]))


def _read_took_lines(lines: Sequence[NumberedLine], source: str) -> list[EventBlock]:
    """Return the blocks of consecutive "took" lines.

    A setup event, a total or a per-tag table shows that the next event begins an inference. Any other output only
    ends the block, because it may have been printed in the middle of an inference.
    """
    blocks: list[_OpenEventBlock] = []
    follows_event = False
    starts_inference = True
    for number, line in lines:
        match = _match_took_line(line)
        if not match:
            follows_event = False
            if _TAG_TABLE_HEADER.match(line):
                starts_inference = True
            if _DAMAGED_TOOK_LINE.search(line):
                logger.warning("%s, line %d: a damaged timing line is left out", source, number)
            continue
        if starts_inference or not follows_event:
            blocks.append(_OpenEventBlock(number, starts_inference))
        event = _to_event(match)
        blocks[-1].events.append(event)
        follows_event = True
        starts_inference = event.is_between_inferences
    return [EventBlock(block.line, tuple(block.events), block.starts_inference) for block in blocks]


def _read_tag_tables(lines: Sequence[NumberedLine], source: str) -> list[TagTable]:
    """Return the per-tag tables that are complete, from their header to their total."""
    tables = []
    header_line = None  # of the table that is being read
    rows: list[Event] = []
    for number, line in lines:
        if _TAG_TABLE_HEADER.match(line):
            header_line, rows = number, []
        elif header_line and (match := _TAG_TABLE_ROW.fullmatch(line)):
            row = _to_event(match)
            if row.tag.lower() == "total number of ticks":
                tables.append(TagTable(header_line, tuple(rows), total=row.ticks))
                header_line = None
            else:
                rows.append(row)
    if header_line:
        logger.warning("%s, line %d: this table ends before its total, and is left out", source, header_line)
    return tables
