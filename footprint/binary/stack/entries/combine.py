"""The depth of each stack: an entry point's deepest path, with what lies below it and what can come on top."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from footprint.binary.stack.depth import DepthFinder
from footprint.binary.stack.entries.entry_point import ALIGNMENT_LABEL, EntryPoint, EntryPoints, labelled
from footprint.binary.stack.result import EntryKind, PathStep, StackEntry, StackUnknown


def combine_entries(
    points: EntryPoints, nodes: Mapping[int, int], depths: DepthFinder, levels: int
) -> tuple[StackEntry, tuple[StackEntry, ...]]:
    """Return the main stack and each entry. `nodes` has the call graph's node for each function that is started."""
    pairs = [(point, _alone(point, nodes, depths)) for point in points.entries]
    handlers = [
        entry
        for point, entry in pairs
        if point.kind is EntryKind.INTERRUPT
        for _ in range(min(point.vectors, levels))
    ]
    nested = [entry.path for entry in sorted(handlers, key=lambda entry: -entry.depth)[:levels]]
    in_handlers = _unknowns(handlers)

    def interrupted(entry: StackEntry, paths: Sequence[Sequence[PathStep]], misalignment: int) -> StackEntry:
        path = list(entry.path)
        for more in filter(None, paths):
            depth = misalignment + sum(step.frame for step in path)
            path += (*labelled(ALIGNMENT_LABEL, -depth % points.interrupt_alignment), *more)
        return replace(entry, path=tuple(path))

    def with_handlers(entry: StackEntry, misalignment: int) -> StackEntry:
        unknowns = tuple(dict.fromkeys((*entry.unknowns, *in_handlers)))
        return replace(interrupted(entry, nested, misalignment), unknowns=unknowns)

    entries, on_main_stack = [], []
    for point, entry in pairs:
        if point.kind is EntryKind.TASK:
            is_whole = point.takes_interrupts
            entries.append(with_handlers(entry, 0) if is_whole else interrupted(entry, [point.above], 0))
            continue
        entries.append(entry)
        if point.takes_interrupts:
            on_main_stack.append(with_handlers(entry, points.misalignment))
        elif point.kind is not EntryKind.INTERRUPT:
            # It is done with the stack before the first interrupt.
            on_main_stack += [entry, with_handlers(replace(entry, path=()), points.misalignment)]
    deepest = max(on_main_stack, key=lambda entry: entry.depth)
    return replace(deepest, unknowns=_unknowns(on_main_stack)), tuple(entries)


def _alone(point: EntryPoint, nodes: Mapping[int, int], depths: DepthFinder) -> StackEntry:
    started = [nodes[address] for address in point.functions]
    first, *rest = max(map(depths.path, started), key=lambda path: sum(step.frame for step in path))
    path = [*point.below, *([point.wrapper.step] if point.wrapper else []), first, *rest]
    if point.unpushed:
        path[0] = replace(first, frame=max(first.frame - point.unpushed, 0))
    unknowns = dict.fromkeys(unknown for node in started for unknown in depths.unknowns(node))
    return StackEntry(point.name, point.kind, tuple(path), point.available, tuple(unknowns))


def _unknowns(entries: Iterable[StackEntry]) -> tuple[StackUnknown, ...]:
    return tuple(dict.fromkeys(unknown for entry in entries for unknown in entry.unknowns))
