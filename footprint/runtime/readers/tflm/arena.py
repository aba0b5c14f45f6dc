"""Reads how much of the tensor arena is used, from lines that `console_log` has cleaned.

There are two forms. RecordingMicroAllocator prints sentences such as "Arena allocation total 9000 bytes". TFLM's
generic benchmark prints tables titled "Arena" and "Allocations", with | or commas between the cells. The arena's
head holds the non-persistent buffers, and its tail the persistent ones.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_NUMBER = r"(\d{1,18})"
_SEPARATOR = r'"?\s*[|,]\s*'

# These two capture a part's name and its size.
_RECORDED_PART = re.compile(rf"Arena allocation (total|head|tail) {_NUMBER} bytes")
_TABLE_PART = re.compile(rf'"?(Total|NonPersistent|Persistent){_SEPARATOR}{_NUMBER}{_SEPARATOR}')
_TABLE_PART_NAMES = {"Total": "total", "NonPersistent": "head", "Persistent": "tail"}

# These two capture the fields of an `Allocation`, in order.
_RECORDED_ALLOCATION = re.compile(
    rf"'([^']+)' used {_NUMBER} bytes with alignment overhead \(requested {_NUMBER} bytes for {_NUMBER} "
)
_TABLE_ALLOCATION = re.compile(
    rf'"?([^|,"]+?){_SEPARATOR}\d+{_SEPARATOR}{_NUMBER}{_SEPARATOR}{_NUMBER}{_SEPARATOR}{_NUMBER}{_SEPARATOR}'
)

_TABLE_TITLE = re.compile(r"\[\[ (?:Table|CSV) \]\]: (\w+)")
_CONFIGURED_SIZE = re.compile(rf"Configured arena size = {_NUMBER}")


@dataclass(frozen=True)
class Allocation:
    """All allocations of one kind in the arena. The field names are JSON keys."""

    name: str
    used: int  # bytes, with alignment
    requested: int  # bytes
    count: int


@dataclass(frozen=True)
class ArenaUse:
    """One report on the arena, in bytes. The field names are JSON keys."""

    used: int
    non_persistent: int | None
    persistent: int | None
    configured: int | None  # capacity, not use
    allocations: tuple[Allocation, ...]


@dataclass
class _ArenaReport:
    """A report that is still being read. Each begins at its total."""

    total: int
    parts: dict[str, int] = field(default_factory=dict)  # "head" and "tail"
    allocations: list[Allocation] = field(default_factory=list)


def read_arena(lines: Iterable[str]) -> ArenaUse | None:
    """Return the largest of the reports in these lines, since the arena has to hold that one."""
    reports: list[_ArenaReport] = []
    table_title = ""
    configured = None
    for line in lines:
        if title := _TABLE_TITLE.match(line):
            table_title = title[1]
        elif size := _CONFIGURED_SIZE.match(line):
            configured = int(size[1])
        elif part := _match_part(line, table_title):
            name, used = part
            if name == "total":
                reports.append(_ArenaReport(used))
            elif reports:
                reports[-1].parts.setdefault(name, used)
        elif reports and (allocation := _match_allocation(line, table_title)):
            reports[-1].allocations.append(allocation)
    if not reports:
        return None
    largest = max(reports, key=lambda report: report.total)
    return ArenaUse(
        used=largest.total,
        non_persistent=largest.parts.get("head"),
        persistent=largest.parts.get("tail"),
        configured=configured,
        allocations=tuple(largest.allocations),
    )


def _match_part(line: str, table_title: str) -> tuple[str, int] | None:
    """Return "total", "head" or "tail" and its size, if the line gives one."""
    match = _RECORDED_PART.search(line)
    if not match and table_title == "Arena":
        match = _TABLE_PART.match(line)
    if not match:
        return None
    name, used = match.groups()
    return _TABLE_PART_NAMES.get(name, name), int(used)


def _match_allocation(line: str, table_title: str) -> Allocation | None:
    match = _RECORDED_ALLOCATION.match(line)
    if not match and table_title == "Allocations":
        match = _TABLE_ALLOCATION.match(line)
    if not match:
        return None
    name, used, requested, count = match.groups()
    return Allocation(name=name, used=int(used), requested=int(requested), count=int(count))
