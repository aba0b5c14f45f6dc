"""A stack that is far larger than the most that can ever be on it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from footprint.advice.finding import Finding
from footprint.advice.subject import Subject
from footprint.binary.figures import RESERVED
from footprint.binary.stack.result import EntryKind, StackEntry, StackReport

NAME = "stack-size"

_SMALLEST_STACK = 2048  # the analysis takes too long to be worth less
_MARGIN, _SMALLEST_MARGIN = 0.25, 128
_ROUNDING = 256
_ALIGNMENT = 8  # of the stack, when an interrupt starts
_FAR_LARGER = 2
_LARGEST_GUARD = 128  # what a kernel adds to a task's array
_STACK = re.compile(r"stack|stk", re.IGNORECASE)
_SIZE_SYMBOL = re.compile(r"_*(?:min_)?stack_?size_*", re.IGNORECASE)


def find(subject: Subject) -> Iterator[Finding]:
    """Each note of the analysis says that it left something out, such as the interrupts. Then there is no bound."""
    areas = [node for node in range(len(subject.nodes)) if _may_be_stack(subject, node)]
    report = _analyse(subject) if areas else None
    if report is None:
        return
    handlers = [entry for entry in report.entries if entry.kind is EntryKind.INTERRUPT]
    if report.notes or not all(handler.is_bounded for handler in handlers):
        return
    # Priorities are not known, so allow for every handler at once. A depth has only the deepest.
    nesting = sum(
        sorted((handler.depth + -handler.depth % _ALIGNMENT for handler in handlers), reverse=True)[1:]
    )
    by_size: dict[int, list[StackEntry]] = defaultdict(list)
    for stack in (report.main, *(entry for entry in report.entries if entry.kind is EntryKind.TASK)):
        by_size[stack.available or 0].append(stack)
    for size, stacks in by_size.items():
        nodes = [
            node for node in areas if _has_room_for(subject, node, size, is_main=stacks[0] is report.main)
        ]
        is_ignored = any(subject.is_ignored(NAME, node) for node in nodes)
        if len(nodes) == len(stacks) and all(stack.is_bounded for stack in stacks) and not is_ignored:
            names = [
                "the main stack" if stack is report.main else f"the stack of {stack.name}" for stack in stacks
            ]
            depth = max(stack.depth for stack in stacks) + nesting
            yield from _shrink(subject, nodes, whose=" or ".join(names), size=size, depth=depth)


def _shrink(
    subject: Subject, nodes: Sequence[int], *, whose: str, size: int, depth: int
) -> Iterator[Finding]:
    """Stacks of one size cannot be told apart, so each gets what the deepest of them needs."""
    enough = depth + max(int(depth * _MARGIN), _SMALLEST_MARGIN)
    enough += -enough % _ROUNDING
    if size >= _FAR_LARGER * enough:
        yield Finding(
            rule=NAME,
            summary=f"At most {depth:,} of {size:,} B can be on {whose}.",
            fix="\n".join(_fix(subject, node, size, enough) for node in nodes),
            to_check="that `footprint stack` lists every interrupt and task, and that no boot loader or "
            "debugger needs the room",
            saving=subject.shrinking(dict.fromkeys(nodes, size - enough)),
            places=tuple(subject.place(node, size - enough) for node in nodes),
        )


def _analyse(subject: Subject) -> StackReport | None:
    """The analysis is imported only here, because even that takes a tenth of the time of `why`."""
    from footprint.binary.stack.analysis import analyse_stack, find_obstacle
    from footprint.binary.stack.settings import StaleSettingError

    try:
        return None if find_obstacle(subject.image) else analyse_stack(subject.image, subject.graph)
    except StaleSettingError:
        return None


def _may_be_stack(subject: Subject, node: int) -> bool:
    """One that takes whatever RAM is left has no bytes to give back."""
    piece = subject.nodes[node]
    if subject.size(node) < _SMALLEST_STACK or (piece.owner.is_label and piece.owner.name != RESERVED):
        return False
    is_stack = any(_STACK.search(name) for name in (_name(subject, node), piece.section.name))
    return is_stack and any(subject.region_kind(each.region) == "ram" for each in subject.stretches(node))


def _name(subject: Subject, node: int) -> str:
    piece = subject.nodes[node]
    return piece.symbol.name if piece.symbol else subject.space.input_sections.at(piece.start) or ""


def _has_room_for(subject: Subject, node: int, size: int, *, is_main: bool) -> bool:
    """STM32's scripts keep one room for the main stack and the heap."""
    spare = subject.size(node) - size
    has_heap = is_main and "heap_stack" in subject.nodes[node].section.name
    return spare >= 0 and (spare <= _LARGEST_GUARD or has_heap)


def _fix(subject: Subject, node: int, available: int, enough: int) -> str:
    piece = subject.nodes[node]
    if piece.symbol:
        return f"Make {piece.owner.name} {enough} bytes long, and change any size that is passed with it."
    for symbol in subject.elf.symbols:
        if symbol.address == available and _SIZE_SYMBOL.fullmatch(symbol.name):
            return f"Set {symbol.name} to {enough:#x}, in the linker script or the start-up code."
    return f"Make the stack in {piece.section.name} {enough:#x} bytes long, in the linker script or the start-up code."
