"""A stack that is far larger than the most that can ever be on it."""

import re
from collections.abc import Iterator, Sequence

from footprint.advice.finding import Finding
from footprint.advice.subject import Subject
from footprint.binary.figures import RESERVED
from footprint.binary.stack.analysis import analyse_stack, find_obstacle
from footprint.binary.stack.result import EntryKind, StackEntry, StackReport
from footprint.binary.stack.settings import StaleSettingError

NAME = "stack-size"

_SMALLEST_STACK = 2048  # the analysis takes too long to be worth less
_MARGIN, _SMALLEST_MARGIN = 0.25, 128
_ROUNDING = 256
_FAR_LARGER = 2
_LARGEST_GUARD = 128  # what a kernel adds to a task's array
_STACK = re.compile(r"stack|stk", re.IGNORECASE)
_SIZE_SYMBOL = re.compile(r"_*(?:min_)?stack_?size_*", re.IGNORECASE)


def find(subject: Subject) -> Iterator[Finding]:
    """Each note of the analysis says that it left something out, such as the interrupts. Then there is no bound."""
    areas = [node for node in range(len(subject.nodes)) if _may_be_stack(subject, node)]
    if not areas or find_obstacle(subject.image):
        return
    try:
        report = analyse_stack(subject.image, subject.graph)
    except StaleSettingError:
        return
    handlers = [entry for entry in report.entries if entry.kind is EntryKind.INTERRUPT]
    if report.notes or not all(handler.is_bounded for handler in handlers):
        return
    stacks = [report.main, *(entry for entry in report.entries if entry.kind is EntryKind.TASK)]
    for stack in stacks:
        depth = stack.depth + _more_nesting(report, handlers, is_main=stack is report.main)
        enough = depth + max(int(depth * _MARGIN), _SMALLEST_MARGIN)
        enough += -enough % _ROUNDING
        if not stack.is_bounded or not stack.available or stack.available < _FAR_LARGER * enough:
            continue
        node = _area_of(subject, stack, stacks, areas)
        if node is not None and not subject.is_ignored(NAME, node):
            whose = "The main stack" if stack is report.main else f"The stack of {stack.name}"
            yield Finding(
                rule=NAME,
                summary=f"{whose} has {stack.available:,} B, and at most {depth:,} B can be on it.",
                fix=_fix(subject, node, stack.available, enough),
                to_check="that `footprint stack` lists every interrupt and task, and that no boot loader or "
                "debugger needs the room",
                saving=subject.shrinking({node: stack.available - enough}),
                places=(subject.place(node, stack.available - enough),),
            )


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


def _more_nesting(report: StackReport, handlers: Sequence[StackEntry], *, is_main: bool) -> int:
    """Priorities are not known, so allow for every handler at once, and not only for those that the depth counts."""
    depths = sorted((handler.depth + -handler.depth % 8 for handler in handlers), reverse=True)
    return sum(depths[1:]) if is_main or len(handlers) > report.interrupt_levels else 0


def _area_of(
    subject: Subject, stack: StackEntry, stacks: Sequence[StackEntry], areas: Sequence[int]
) -> int | None:
    """Return the node that is a stack, if sizes leave no doubt. STM32's scripts keep one room for it and the heap."""
    size = stack.available or 0
    if sum(other.available == size for other in stacks) > 1:
        return None
    fitting = [
        node
        for node in areas
        if 0 <= subject.size(node) - size <= _LARGEST_GUARD
        or (
            stack is stacks[0]
            and "heap_stack" in subject.nodes[node].section.name
            and subject.size(node) > size
        )
    ]
    return fitting[0] if len(fitting) == 1 else None


def _fix(subject: Subject, node: int, available: int, enough: int) -> str:
    piece = subject.nodes[node]
    if piece.symbol:
        return f"Make {piece.owner.name} {enough} bytes long, and change any size that is passed with it."
    for symbol in subject.elf.symbols:
        if symbol.address == available and _SIZE_SYMBOL.fullmatch(symbol.name):
            return f"Set {symbol.name} to {enough:#x}, in the linker script or the start-up code."
    return f"Make the stack in {piece.section.name} {enough:#x} bytes long, in the linker script or the start-up code."
