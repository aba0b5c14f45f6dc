"""Arena use, as RecordingMicroAllocator and the generic benchmark print it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_BYTES = r"(\d{1,18})"
_CELL = r'"?\s*[|,]\s*'
_RECORDED_PART = re.compile(rf"Arena allocation (total|head|tail) {_BYTES} bytes")
_RECORDED_KIND = re.compile(
    rf"'([^']+)' used {_BYTES} bytes with alignment overhead \(requested {_BYTES} bytes for {_BYTES} "
)
_TITLE = re.compile(r"\[\[ (?:Table|CSV) \]\]: (\w+)")
_TABLE_PART = re.compile(rf'"?(Total|NonPersistent|Persistent){_CELL}{_BYTES}{_CELL}')
_TABLE_KIND = re.compile(rf'"?([^|,"]+?){_CELL}\d+{_CELL}{_BYTES}{_CELL}{_BYTES}{_CELL}{_BYTES}{_CELL}')
_CONFIGURED = re.compile(rf"Configured arena size = {_BYTES}")
_TABLE_NAMES = {"Total": "total", "NonPersistent": "head", "Persistent": "tail"}


@dataclass(frozen=True)
class Allocation:
    name: str
    used: int
    requested: int
    count: int


@dataclass(frozen=True)
class ArenaUse:
    used: int
    non_persistent: int | None
    persistent: int | None
    configured: int | None  # capacity, not use
    allocations: tuple[Allocation, ...]


@dataclass
class _Report:
    parts: dict[str, int] = field(default_factory=dict)
    allocations: list[Allocation] = field(default_factory=list)


def read_arena(lines: Iterable[str]) -> ArenaUse | None:
    """The largest of the reports in these lines, since the arena has to hold that one."""
    reports = [_Report()]
    table, configured = "", None
    for line in lines:
        if title := _TITLE.match(line):
            table = title[1]
        elif size := _CONFIGURED.match(line):
            configured = int(size[1])
        elif part := _RECORDED_PART.search(line) or (table == "Arena" and _TABLE_PART.match(line)):
            name = _TABLE_NAMES.get(part[1], part[1])
            if name == "total":
                reports.append(_Report())
            reports[-1].parts.setdefault(name, int(part[2]))
        elif kind := _RECORDED_KIND.match(line) or (table == "Allocations" and _TABLE_KIND.match(line)):
            reports[-1].allocations.append(Allocation(kind[1], int(kind[2]), int(kind[3]), int(kind[4])))
    if len(reports) == 1:
        return None
    largest = max(reports[1:], key=lambda report: report.parts["total"])
    parts = largest.parts
    return ArenaUse(
        parts["total"], parts.get("head"), parts.get("tail"), configured, tuple(largest.allocations)
    )
