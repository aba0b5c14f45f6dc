"""`analyse_stack`: from a linked program to its `StackReport`."""

from collections.abc import Iterator, Sequence

from footprint.binary.elf import ET_REL
from footprint.binary.image import Image
from footprint.binary.references.graph import ReferenceGraph
from footprint.binary.references.machines.registry import has_decoder
from footprint.binary.stack.call_graph import CallGraph
from footprint.binary.stack.depth import DepthFinder
from footprint.binary.stack.entries.entry_point import ALIGNMENT_LABEL, EntryPoints
from footprint.binary.stack.entries.find import find_entry_points
from footprint.binary.stack.indirect.resolver import IndirectCallResolver
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import (
    CallRule,
    EntryKind,
    FunctionFrame,
    PathStep,
    ResolvedCall,
    StackEntry,
    StackReport,
)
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

    points = find_entry_points(program, resolver, settings, given)
    resolver.set_entry_points(
        {point.address for point in points.entries},
        only_started={
            point.address for point in points.entries if point.kind in (EntryKind.RESET, EntryKind.TASK)
        },
    )
    calls = CallGraph(program, walks, resolver, settings)
    nodes = [calls.add(point.address) for point in points.entries]
    depths = DepthFinder(calls.nodes, program.processor.below_frame_label)
    entries = [
        StackEntry(
            name=point.name,
            kind=point.kind,
            path=(*point.below, *depths.path(node), *point.above),
            available=point.available,
            unknowns=depths.unknowns(node),
        )
        for point, node in zip(points.entries, nodes, strict=True)
    ]
    levels = settings.rules.interrupt_levels
    return StackReport(
        main=_main_stack(entries, points, levels),
        entries=tuple(entries),
        functions=tuple(sorted(_frames(program, walks, settings), key=lambda each: (-each.frame, each.name))),
        indirect_calls=tuple(_indirect_calls(calls)),
        interrupt_levels=levels,
        notes=points.notes,
    )


def _main_stack(entries: Sequence[StackEntry], points: EntryPoints, levels: int) -> StackEntry:
    """Put the deepest interrupts that can nest on top of the deepest entry that is none."""
    starts = [entry for entry in entries if entry.kind in (EntryKind.RESET, EntryKind.GIVEN)]
    interrupts = [entry for entry in entries if entry.kind is EntryKind.INTERRUPT] if levels else []
    start = max(starts, key=lambda entry: entry.depth)
    path = list(start.path)
    nested = [
        entry
        for entry, point in zip(entries, points.entries, strict=True)
        if entry.kind is EntryKind.INTERRUPT
        for _ in range(min(point.vectors, levels))
    ]
    for interrupt in sorted(nested, key=lambda entry: -entry.depth)[:levels]:
        if padding := -(points.misalignment + sum(step.frame for step in path)) % points.interrupt_alignment:
            path.append(PathStep(ALIGNMENT_LABEL, None, padding))
        path += interrupt.path
    unknowns = dict.fromkeys(unknown for entry in (*starts, *interrupts) for unknown in entry.unknowns)
    return StackEntry(start.name, start.kind, tuple(path), start.available, tuple(unknowns))


def _frames(program: Program, walks: FunctionWalks, settings: StackSettings) -> Iterator[FunctionFrame]:
    for address, owner in program.functions.items():
        if not program.is_frame_helper(address):
            code = walks.of(address)
            frame = max(code.frame, settings.frames.get(address, 0))
            is_known = not code.problems or address in settings.frames
            yield FunctionFrame(owner.name, owner.file, frame, owner.suffix, is_known)


def _indirect_calls(calls: CallGraph) -> Iterator[ResolvedCall]:
    names: dict[int, tuple[str, ...]] = {}  # by the node of a set of targets
    for node in calls.nodes:
        for edge in node.edges if node.owner else ():
            if node.owner and edge.rule is not CallRule.DIRECT:
                if edge.callee not in names:
                    owners = (calls.nodes[target.callee].owner for target in calls.nodes[edge.callee].edges)
                    names[edge.callee] = tuple(sorted(owner.name for owner in owners if owner))
                yield ResolvedCall(node.owner.name, node.owner.file, edge.rule, names[edge.callee])
