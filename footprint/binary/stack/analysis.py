"""`analyse_stack`: from a linked program to its `StackReport`."""

from collections.abc import Iterable, Iterator, Sequence

from footprint.binary.elf import ET_REL
from footprint.binary.image import Image
from footprint.binary.references.graph import ReferenceGraph
from footprint.binary.references.machines.registry import has_decoder
from footprint.binary.stack.call_graph import CallGraph, CallNode
from footprint.binary.stack.depth import DepthFinder
from footprint.binary.stack.entries.combine import combine_entries
from footprint.binary.stack.entries.entry_point import EntryPoints
from footprint.binary.stack.entries.find import find_entry_points
from footprint.binary.stack.indirect.resolver import IndirectCallResolver
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import CallRule, FunctionFrame, ResolvedCall, StackReport, UnknownCause
from footprint.binary.stack.settings import StackSettings
from footprint.binary.stack.walker import FunctionWalks
from footprint.errors import InputError


def find_obstacle(image: Image) -> str | None:
    """Return why a binary's stack cannot be analysed, as the rest of a sentence about it, or None if it can."""
    if image.elf is None:
        return "has no code; give the linked ELF file"
    if image.elf.type == ET_REL:
        return "is an object file, whose calls lead nowhere yet; give a linked one"
    if not has_decoder(image.elf):
        return "is for a processor whose code footprint cannot read"
    if all(piece.owner.is_label for piece in image.pieces):
        return "has no symbols; give the unstripped file, or --debug-file"
    return None


def analyse_stack(
    image: Image, graph: ReferenceGraph | None = None, given: Sequence[str] = ()
) -> StackReport:
    """Return the depth from each entry point, or from the functions that are `given` in their place.

    A `graph` that exists already should have been made with `keep_instructions`. This raises `StaleSettingError`
    for a setting that matches nothing.
    """
    if obstacle := find_obstacle(image):
        raise InputError(f"{image.name}: {obstacle}")
    program = Program(image, graph or ReferenceGraph(image, keep_instructions=True))
    walks = FunctionWalks(program)
    settings = StackSettings(program, image.options.rules.stack)
    resolver = IndirectCallResolver(program, walks)

    points = find_entry_points(program, walks=walks, resolver=resolver, settings=settings, given=given)
    resolver.set_entry_points(points.outside_callers, only_started=points.only_started)
    calls = CallGraph(program, walks, resolver, settings)
    nodes = {address: calls.add(address) for point in points.entries for address in point.functions}
    _stop_at_other_stacks(calls, points)
    depths = DepthFinder(calls.nodes, program.processor.below_frame_label)
    levels = settings.rules.interrupt_levels
    main, entries = combine_entries(points, nodes, depths, levels)
    return StackReport(
        main=main,
        entries=entries,
        functions=tuple(sorted(_frames(program, walks, settings), key=lambda each: (-each.frame, each.name))),
        indirect_calls=tuple(_indirect_calls(calls, nodes.values())),
        interrupt_levels=levels,
        notes=points.notes,
    )


def _stop_at_other_stacks(calls: CallGraph, points: EntryPoints) -> None:
    """What a kernel starts on another stack is a task of its own, and its switches lose no stack pointer."""
    for address in points.context_switches:
        calls.nodes[calls.add(address)].problems.pop(UnknownCause.LOST_STACK_POINTER, None)
    for address in points.scheduler_starts:
        node = calls.nodes[calls.add(address)]
        node.edges, node.problems = [], {}


def _frames(program: Program, walks: FunctionWalks, settings: StackSettings) -> Iterator[FunctionFrame]:
    for address, owner in program.functions.items():
        if not program.is_frame_helper(address):
            code = walks.of(address)
            frame = max(code.frame, settings.frames.get(address, 0))
            is_known = not code.problems or address in settings.frames
            yield FunctionFrame(owner.name, owner.file, frame, owner.suffix, is_known)


def _reached(calls: CallGraph, starts: Iterable[int]) -> list[CallNode]:
    reached = set(starts)
    pending = list(reached)
    while pending:
        callees = {edge.callee for edge in calls.nodes[pending.pop()].edges} - reached
        reached |= callees
        pending += callees
    return [calls.nodes[number] for number in sorted(reached)]


def _indirect_calls(calls: CallGraph, starts: Iterable[int]) -> Iterator[ResolvedCall]:
    names: dict[int, tuple[str, ...]] = {}  # by the node of a set of targets
    for node in _reached(calls, starts):
        for edge in node.edges if node.owner else ():
            if node.owner and edge.rule is not CallRule.DIRECT:
                if edge.callee not in names:
                    owners = (calls.nodes[target.callee].owner for target in calls.nodes[edge.callee].edges)
                    names[edge.callee] = tuple(sorted(owner.name for owner in owners if owner))
                yield ResolvedCall(node.owner.name, node.owner.file, edge.rule, names[edge.callee])
