"""The `Snapshot`: all that is kept of a binary once its build is gone.

A snapshot is made from an `Image`, after a build or from a file that the user names. The store saves it, and every
diff compares two of them. Besides the figures it can say what keeps each symbol in the program (from references/),
which machine-learning models it holds (from ml/), and how deep its stack goes (from stack/).
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from footprint import limits
from footprint.binary.elf import SHF_EXECINSTR, Elf
from footprint.binary.figures import Owner, PhysicalMemory, Region, Row, Sizes, Source
from footprint.binary.image import Image, ReadOptions, is_archive, open_images
from footprint.binary.map_totals import estimate_totals, source_of
from footprint.binary.paths import Roots, object_file_name
from footprint.binary.stack_summary import OwnFrame, StackSummary
from footprint.progress import logger

if TYPE_CHECKING:
    from footprint.binary.references.graph import ReferenceGraph

# Beyond these sizes, following references would take longer than a measurement should.
_MOST_CODE_BYTES = 3 * limits.MIB
_MOST_CONTENT_BYTES = 32 * limits.MIB


@dataclass(frozen=True)
class ModelSummary:
    """A TFLite model that is embedded in the binary."""

    symbol: str | None
    size: int
    operators: Mapping[str, int]  # how many times the model uses each


@dataclass(frozen=True)
class KernelSummary:
    """The code that is linked in for one TFLite operator."""

    operator: str
    size: int
    used: bool | None  # whether a model uses the operator; None where that is not known


@dataclass(frozen=True)
class MachineLearningSummary:
    """The outline of `footprint model`, for the release review."""

    models: tuple[ModelSummary, ...] = ()
    kernels: tuple[KernelSummary, ...] = ()
    arenas: Mapping[str, int] = field(default_factory=dict)  # the size of each tensor arena, by symbol


@dataclass(frozen=True)
class Snapshot:
    """One binary's figures and rows, with no reference to the file that they came from."""

    sizes: Sizes | None  # None if the link overflowed
    regions: tuple[Region, ...]
    rows: tuple[Row, ...]
    comment: tuple[str, ...] = ()  # the lines of .comment, which name the toolchain
    objects: tuple[str, ...] = ()  # the file names of all that the linker read, for a lean build
    # For each symbol, the next one on a shortest path of references to a root, such as the entry point.
    kept_by: Mapping[Owner, Owner] = field(default_factory=dict)
    ml: MachineLearningSummary = field(default_factory=MachineLearningSummary)
    source: Source = Source.IMAGE
    memories: tuple[PhysicalMemory, ...] = ()
    notes: tuple[str, ...] = ()  # what a reader of the figures must know
    stack: StackSummary | None = None  # None if it was not analysed
    frames: Mapping[Owner, OwnFrame] = field(default_factory=dict)  # of the functions that use the stack

    @property
    def has_overflowed(self) -> bool:
        """Whether the link failed for lack of room, and left only its map."""
        return self.sizes is None

    def chain(self, owner: Owner) -> list[Owner]:
        """Return the references that keep a symbol, from a root to the symbol. It is empty if none are known."""
        if owner not in self.kept_by:
            return []
        chain = [owner]
        # The length is limited because a damaged snapshot could hold a cycle.
        while chain[-1] in self.kept_by and len(chain) <= len(self.kept_by):
            chain.append(self.kept_by[chain[-1]])
        return chain[::-1]


def take_snapshot(path: Path, options: ReadOptions, explain: bool = True) -> Snapshot:
    """Open a file and return its snapshot. That of an archive is the sum of its members.

    Without `explain`, `kept_by`, `ml`, `stack` and `frames` stay empty, which saves most of the time.
    """
    return snapshot_file(open_images(path, options), path, explain)


def snapshot_file(images: Sequence[Image], path: Path, explain: bool = True) -> Snapshot:
    """Return the snapshot of a file that `open_images` has opened. `explain` is as for `take_snapshot`."""
    if is_archive(images):
        return _snapshot_archive(images, path)
    return snapshot_image(images[0], explain)


def snapshot_image(image: Image, explain: bool = True) -> Snapshot:
    """Return the snapshot of a binary that is open already. `explain` is as for `take_snapshot`.

    If the references, the models or the stack cannot be worked out, that is only a warning, and they stay empty.
    """
    has_overflowed = image.is_from_map_alone and bool(image.overflowed)
    snapshot = Snapshot(
        comment=image.elf.comment if image.elf else (),
        sizes=None if has_overflowed else image.sizes or estimate_totals(image),
        source=source_of(image),
        memories=image.physical_memories,
        notes=image.notes,
        regions=image.regions,
        rows=tuple(image.rows),
        objects=_linked_object_names(image),
    )
    if explain and image.elf:
        with _warning_of_failure(image, without="its references and models"):
            explained, graph = _follow_references(snapshot, image, image.elf, stack=True)
            return replace(explained, ml=_summarise_models(image, graph))
    return snapshot


def with_references(snapshot: Snapshot, image: Image, *, stack: bool) -> Snapshot:
    """Add `kept_by` to a snapshot that was made without `explain`, and with `stack` also `stack` and `frames`."""
    if image.elf:
        with _warning_of_failure(image, without="its references"):
            snapshot, _ = _follow_references(snapshot, image, image.elf, stack=stack)
    return snapshot


@contextmanager
def _warning_of_failure(image: Image, *, without: str) -> Iterator[None]:
    """Turn any error into a warning. The sizes are right all the same, and they are what was asked for."""
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        logger.warning("%s: measured, but without %s (%s)", image.name, without, cause)


def _linked_object_names(image: Image) -> tuple[str, ...]:
    if image.link_map is None:
        return ()
    roots = Roots(image.options.roots)
    linker_inputs = [roots.linker_input(name) for name in image.link_map.objects]
    return tuple(sorted({object_file_name(name) for name in linker_inputs if name}))


def _follow_references(
    snapshot: Snapshot, image: Image, elf: Elf, *, stack: bool
) -> "tuple[Snapshot, ReferenceGraph | None]":
    from footprint.binary.references.graph import ReferenceGraph, can_build_graph

    owners = {row.owner for row in snapshot.rows}
    has_symbols = not all(owner.is_label for owner in owners)
    graph = None
    kept_by = {}
    if is_small_enough_to_explain(elf) and has_symbols and can_build_graph(elf):
        can_analyse_stack = stack and _has_stack_to_analyse(image)
        graph = ReferenceGraph(image, keep_instructions=can_analyse_stack)
        if can_analyse_stack:
            image.graph = graph
            snapshot = _with_stack(snapshot, image, graph)
        kept_by = {
            owner: keeper for owner, keeper in graph.kept_by().items() if owner in owners and keeper in owners
        }
    return replace(snapshot, kept_by=kept_by), graph


def _has_stack_to_analyse(image: Image) -> bool:
    """The analysis is slow to import, so a diff that needs only the chains does not come here."""
    from footprint.binary.stack.analysis import find_obstacle

    return find_obstacle(image) is None


def _with_stack(snapshot: Snapshot, image: Image, graph: "ReferenceGraph") -> Snapshot:
    from footprint.binary.stack_measurement import measure_stack

    with _warning_of_failure(image, without="its stack depth"):
        stack, frames = measure_stack(image, graph)
        return replace(snapshot, stack=stack, frames=frames)
    return snapshot


def is_small_enough_to_explain(elf: Elf) -> bool:
    """Return whether a measurement has time to follow a binary's references."""
    content_bytes = sum(
        section.size for section in elf.sections if section.takes_memory and section.has_contents
    )
    return code_bytes(elf) <= _MOST_CODE_BYTES and content_bytes <= _MOST_CONTENT_BYTES


def code_bytes(elf: Elf) -> int:
    """Return the size of the sections that may hold instructions."""
    loaded = [section for section in elf.sections if section.takes_memory and section.has_contents]
    return sum(section.size for section in loaded if section.flags & SHF_EXECINSTR)


def _summarise_models(image: Image, graph: "ReferenceGraph | None") -> MachineLearningSummary:
    from footprint.binary.ml.report import inspect_image

    report = inspect_image(image, lambda: graph)
    models = [ModelSummary(model.symbol, model.size, model.operators) for model in report.models]
    kernels = [
        KernelSummary(kernel.operator, kernel.size, kernel.used)
        for kernel in report.kernels
        if kernel.size is not None
    ]
    arenas: Counter[str] = Counter()
    for arena in report.arenas:
        arenas[arena.symbol] += arena.size
    return MachineLearningSummary(tuple(models), tuple(kernels), dict(arenas))


def _snapshot_archive(members: Sequence[Image], path: Path) -> Snapshot:
    """Add up an archive's members. Each row's file is its member, such as libm.a(sin.o)."""
    occupied: Counter[str] = Counter()
    reserved: Counter[str] = Counter()
    rows = []
    for member in members:
        for region in member.regions:
            occupied[region.name] += region.occupied
            reserved[region.name] += region.reserved
        file = path.name + member.name.removeprefix(str(path))
        rows += [row._replace(owner=row.owner._replace(file=file, object=file)) for row in member.rows]
    regions = [
        Region(name, origin=None, length=None, used=size, occupied=size, reserved=reserved[name], elastic=0)
        for name, size in occupied.items()
    ]
    objects = [member.elf for member in members if member.elf]  # bitcode has no sizes
    sizes = Sizes(
        text=sum(elf.sizes.text for elf in objects),
        data=sum(elf.sizes.data for elf in objects),
        bss=sum(elf.sizes.bss for elf in objects),
    )
    comment = sorted({line for elf in objects for line in elf.comment})
    return Snapshot(sizes=sizes, regions=tuple(regions), rows=tuple(rows), comment=tuple(comment))
