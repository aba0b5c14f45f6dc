"""Padding in large arrays of structs, which another order of the members would remove."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from footprint.advice.evidence.declarations import declarations
from footprint.advice.evidence.struct_layout import BetterOrder, StructLayouts
from footprint.advice.evidence.variables import user_variables
from footprint.advice.finding import Finding
from footprint.advice.subject import Subject
from footprint.binary.dwarf import codes
from footprint.binary.elf import EM_AVR
from footprint.binary.paths import file_name

NAME = "struct-padding"

_SMALLEST_VARIABLE = 256
_MOST_VARIABLES = 24  # each may cost the reading of a unit
_FEWEST_ELEMENTS = 4
_OTHERS_HEADER = re.compile(
    r"^/(?:usr|opt)/(?:.*/)?include/|(?:^|/)(?:third[_-]?party|vendor|external|_deps|libdeps|cmsis|[\w-]+-eabi)/",
    re.IGNORECASE,
)
_FORMAT = re.compile(
    r"packet|pkt|wire|hdr|header|descriptor|eeprom|(?:^|_)(?:pdu|dma|regs)(?:_|$)", re.IGNORECASE
)


class _Struct(NamedTuple):
    name: str
    file: str
    line: int
    order: BetterOrder


def find(subject: Subject) -> Iterator[Finding]:
    """Yield a finding for each struct. AVR aligns nothing."""
    if subject.elf.machine == EM_AVR:
        return
    counts: dict[_Struct, Counter[int]] = defaultdict(Counter)
    for node in user_variables(subject)[:_MOST_VARIABLES]:
        if subject.size(node) >= _SMALLEST_VARIABLE and not subject.is_ignored(NAME, node):
            with suppress(codes.DwarfError):
                for struct, count in _padded_structs(subject, node):
                    counts[struct][node] += count
    for struct, by_node in counts.items():
        names, old_size, new_size = struct.order
        sizes = {node: count * (old_size - new_size) for node, count in by_node.most_common()}
        yield Finding(
            rule=NAME,
            summary=f"{struct.name} takes {old_size:,} B where {new_size:,} B would do, {by_node.total():,} times.",
            fix=f"In {file_name(struct.file)}:{struct.line}, put its members in this order: {', '.join(names)}. "
            "Any initialiser that does not name its members must follow.",
            to_check="that its layout is not sent, stored, or shared with hardware or with code built elsewhere",
            saving=subject.shrinking(sizes),
            places=tuple(subject.place(node, size) for node, size in sizes.items()),
        )


def _padded_structs(subject: Subject, node: int) -> Iterator[tuple[_Struct, int]]:
    known = declarations(subject)
    layouts, variable = StructLayouts(known.types), known.entry(node)
    if variable is None or node in subject.graph.roots:
        return
    for entry, count in layouts.structs_in(variable):
        order = layouts.better_order(entry) if count >= _FEWEST_ELEMENTS else None
        position = known.position(entry) if order else None
        name = entry.text(codes.DW_AT_name)
        if order and position and not _OTHERS_HEADER.search(position[0]) and not _FORMAT.search(name):
            yield _Struct(f"The struct {name}" if name else "A struct", *position, order), count
