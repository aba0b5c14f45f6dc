"""`analyse_stack`: from a linked program to its `StackReport`."""

from collections.abc import Iterable, Iterator, Sequence

from footprint.binary.elf import ET_REL
from footprint.binary.image import Image
from footprint.binary.references.graph import ReferenceGraph
from footprint.binary.references.machines.registry import has_decoder
from footprint.binary.stack.call_graph import CallGraph, CallNode
from footprint.binary.stack.entries.combine import Stacks
from footprint.binary.stack.entries.find import find_entry_points
from footprint.binary.stack.indirect.resolver import IndirectCallResolver
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import CallRule, FunctionFrame, ResolvedCall, StackReport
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
    levels = settings.rules.interrupt_levels
    stacks = Stacks(points, calls, levels=levels, below_frame_label=program.processor.below_frame_label)
    return StackReport(
        main=stacks.main,
        entries=stacks.entries,
        functions=tuple(sorted(_frames(program, walks, settings), key=lambda each: (-each.frame, each.name))),
        indirect_calls=tuple(_indirect_calls(calls, stacks.reached())),
        interrupt_levels=levels,
        notes=points.notes,
    )


def _frames(program: Program, walks: FunctionWalks, settings: StackSettings) -> Iterator[FunctionFrame]:
    for address, owner in program.functions.items():
        if not program.is_frame_helper(address):
            code = walks.of(address)
            frame = max(code.frame, settings.frames.get(address, 0))
            is_known = not code.problems or address in settings.frames
            yield FunctionFrame(owner.name, owner.file, frame, owner.suffix, is_known)


def _indirect_calls(calls: CallGraph, reached: Iterable[CallNode]) -> Iterator[ResolvedCall]:
    names: dict[int, tuple[str, ...]] = {}  # by the node of a set of targets
    for node in reached:
        for edge in node.edges if node.owner else ():
            if node.owner and edge.rule is not CallRule.DIRECT:
                if edge.callee not in names:
                    owners = (calls.nodes[target.callee].owner for target in calls.nodes[edge.callee].edges)
                    names[edge.callee] = tuple(sorted(owner.name for owner in owners if owner))
                yield ResolvedCall(node.owner.name, node.owner.file, edge.rule, names[edge.callee])
