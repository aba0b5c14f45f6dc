"""The depth of each stack: an entry point's deepest path, with what lies below it and what can come on top."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from footprint.binary.stack.call_graph import CallGraph, CallNode
from footprint.binary.stack.depth import DepthFinder
from footprint.binary.stack.entries.entry_point import ALIGNMENT_LABEL, EntryPoint, EntryPoints, labelled
from footprint.binary.stack.result import (
    CallRule,
    EntryKind,
    PathStep,
    StackEntry,
    StackUnknown,
    UnboundedReason,
    UnknownCause,
)


class Stacks:
    """The main stack and each entry. Making it adds the entry points to the call graph."""

    def __init__(self, points: EntryPoints, calls: CallGraph, *, levels: int, below_frame_label: str) -> None:
        self._points = points
        self._calls = calls
        self._nodes = {address: calls.add(address) for point in points.entries for address in point.functions}
        self._stop_at_other_stacks()
        self._depths = DepthFinder(calls.nodes, below_frame_label)

        alone = [(point, self._alone(point)) for point in points.entries]
        handlers = [
            entry
            for point, entry in alone
            if point.kind is EntryKind.INTERRUPT
            for _ in range(min(point.vectors, levels))
        ]
        self._nested = sorted(handlers, key=lambda entry: -entry.depth)[:levels]
        self._unknowns_of_handlers = _unknowns(handlers)
        self.entries = tuple(
            self._task(point, entry) if point.kind is EntryKind.TASK else entry for point, entry in alone
        )
        cases = [case for point, entry in alone for case in self._on_main_stack(point, entry)]
        self.main = replace(max(cases, key=lambda case: case.depth), unknowns=_unknowns(cases))

    def reached(self, functions: Iterable[int] | None = None) -> list[CallNode]:
        """Return the nodes that some started functions can reach, or else any of them."""
        reached = {self._nodes[address] for address in functions or self._nodes}
        pending = list(reached)
        while pending:
            callees = {edge.callee for edge in self._calls.nodes[pending.pop()].edges} - reached
            reached |= callees
            pending += callees
        return [self._calls.nodes[number] for number in sorted(reached)]

    def _stop_at_other_stacks(self) -> None:
        """What a kernel starts on another stack is a task of its own, and its switches lose no stack pointer."""
        calls = self._calls
        for address in self._points.context_switches:
            calls.nodes[calls.add(address)].problems.pop(UnknownCause.LOST_STACK_POINTER, None)
        for address in self._points.returns_by_jump:
            node = calls.nodes[calls.add(address)]
            node.edges = [edge for edge in node.edges if edge.rule in (CallRule.DIRECT, CallRule.CONFIGURED)]
            node.problems = {
                cause: place
                for cause, place in node.problems.items()
                if cause.reason is not UnboundedReason.INDIRECT_CALL
            }
        for address in self._points.scheduler_starts:
            node = calls.nodes[calls.add(address)]
            node.edges, node.problems = [], {}

    def _alone(self, point: EntryPoint) -> StackEntry:
        started = [self._nodes[address] for address in point.functions]
        own = _without_return_address(max(map(self._depths.path, started), key=_depth), point.unpushed)
        path = (*point.below, *([point.wrapper.step] if point.wrapper else []), *own)
        unknowns = dict.fromkeys(unknown for node in started for unknown in self._depths.unknowns(node))
        entry = StackEntry(point.name, point.kind, path, point.available, tuple(unknowns))
        return _against_room(entry, point.room)

    def _on_main_stack(self, point: EntryPoint, entry: StackEntry) -> Iterator[StackEntry]:
        if point.kind in (EntryKind.TASK, EntryKind.INTERRUPT):
            return
        if not point.takes_interrupts:  # it is done with the stack before the first one
            yield entry
            entry = replace(entry, path=())
        yield _against_room(self._interrupted(entry, self._points.misalignment), point.room)

    def _task(self, point: EntryPoint, entry: StackEntry) -> StackEntry:
        if point.takes_interrupts:
            return self._interrupted(entry, misalignment=0)
        above, less, without_fpu = point.above, point.above_without_fpu, self._points.without_fpu
        if less is not None and less != above:
            reached = self.reached(point.functions)
            if all(node.owner.name in without_fpu for node in reached if node.owner):
                above = less
        return replace(entry, path=self._joined(entry.path, above, misalignment=0))

    def _interrupted(self, entry: StackEntry, misalignment: int) -> StackEntry:
        path = entry.path
        for handler in self._nested:
            path = self._joined(path, handler.path, misalignment)
        unknowns = dict.fromkeys((*entry.unknowns, *self._unknowns_of_handlers))
        return replace(entry, path=path, unknowns=tuple(unknowns))

    def _joined(
        self, path: Sequence[PathStep], above: Sequence[PathStep], misalignment: int
    ) -> tuple[PathStep, ...]:
        padding = -(misalignment + _depth(path)) % self._points.interrupt_alignment if above else 0
        return (*path, *labelled(ALIGNMENT_LABEL, padding), *above)


def _against_room(entry: StackEntry, room: int | None) -> StackEntry:
    """A depth that fits the free RAM may still meet a heap, so that room counts as its size only if it is too small."""
    return replace(entry, available=room) if room is not None and entry.depth > room else entry


def _depth(path: Iterable[PathStep]) -> int:
    return sum(step.frame for step in path)


def _without_return_address(path: Sequence[PathStep], size: int) -> Iterator[PathStep]:
    """A function that jumps to the next hands it over, so it is in the first frame that is not empty."""
    for step in path:
        taken = min(size, step.frame)
        size -= taken
        yield replace(step, frame=step.frame - taken) if taken else step


def _unknowns(entries: Iterable[StackEntry]) -> tuple[StackUnknown, ...]:
    return tuple(dict.fromkeys(unknown for entry in entries for unknown in entry.unknowns))
