"""All that is kept of a binary once its build is gone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from footprint import limits
from footprint.binary.elf import SHF_EXECINSTR, Elf
from footprint.binary.figures import Owner, Region, Row, Sizes
from footprint.binary.image import Image, ReadOptions, open_images
from footprint.binary.paths import Roots, object_file_name
from footprint.progress import logger

# Beyond these, following references would take longer than a measurement should.
_MOST_CODE, _MOST_CONTENT = 3 * limits.MIB, 32 * limits.MIB


@dataclass(frozen=True)
class ModelSummary:
    symbol: str | None
    size: int
    operators: Mapping[str, int]


@dataclass(frozen=True)
class KernelSummary:
    operator: str
    size: int
    used: bool | None


@dataclass(frozen=True)
class MachineLearning:
    """The outline of `footprint model`, for the release review."""

    models: tuple[ModelSummary, ...] = ()
    kernels: tuple[KernelSummary, ...] = ()
    arenas: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Snapshot:
    sizes: Sizes | None  # unknown for a link that overflowed
    regions: tuple[Region, ...]
    rows: tuple[Row, ...]
    comment: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()  # file names of all that the linker read, for a lean build
    # The next symbol on a shortest way to a root.
    kept_by: Mapping[Owner, Owner] = field(default_factory=dict)
    ml: MachineLearning = field(default_factory=MachineLearning)

    @property
    def is_from_map_alone(self) -> bool:
        """Whether there was only a link map to read, as after an overflow. A map gives no text, data and bss."""
        return self.sizes is None

    def chain(self, owner: Owner) -> list[Owner]:
        """From a root to this symbol, or nothing where no way is known."""
        chain = [owner]
        while chain[-1] in self.kept_by and len(chain) <= len(self.kept_by):
            chain.append(self.kept_by[chain[-1]])
        return chain[::-1] if len(chain) > 1 else []


def take_snapshot(path: Path, options: ReadOptions, explain: bool = True) -> Snapshot:
    """Without `explain`, `kept_by` and `ml` stay empty, which saves most of the time."""
    images = open_images(path, options)
    if len(images) == 1 and images[0].name == str(path):
        return snapshot_of(images[0], explain)
    return _of_archive(images, path)


def snapshot_of(image: Image, explain: bool = True) -> Snapshot:
    roots = Roots(image.options.roots)
    inputs = image.link_map.objects if image.link_map else ()
    objects = {object_file_name(name) for each in inputs if (name := roots.linker_input(each))}
    comment = image.elf.comment if image.elf else ()
    snapshot = Snapshot(image.sizes, image.regions, tuple(image.rows), comment, tuple(sorted(objects)))
    if explain and image.elf:
        try:
            return _explained(snapshot, image, image.elf)
        except Exception as error:  # the sizes are right without it, and they are what was asked for
            cause = f"{type(error).__name__}: {error}"
            logger.warning("%s: measured, but without its references and models (%s)", image.name, cause)
    return snapshot


def _explained(snapshot: Snapshot, image: Image, elf: Elf) -> Snapshot:
    from footprint.binary.ml.report import report_on
    from footprint.binary.references.graph import Graph, has_graph

    loaded = [section for section in elf.sections if section.takes_memory and section.has_contents]
    is_quick = (
        sum(section.size for section in loaded if section.flags & SHF_EXECINSTR) <= _MOST_CODE
        and sum(section.size for section in loaded) <= _MOST_CONTENT
    )
    owners = {row.owner for row in snapshot.rows}
    has_names = not all(owner.is_label for owner in owners)
    graph = Graph(image) if is_quick and has_names and has_graph(elf) else None
    kept_by = {
        owner: keeper
        for owner, keeper in (graph.kept_by() if graph else {}).items()
        if owners >= {owner, keeper}
    }
    report = report_on(image, lambda: graph)
    arenas: Counter[str] = Counter()
    for arena in report.arenas:
        arenas[arena.symbol] += arena.size
    ml = MachineLearning(
        tuple(ModelSummary(each.symbol, each.size, each.operators) for each in report.models),
        tuple(
            KernelSummary(each.operator, each.size, each.used)
            for each in report.kernels
            if each.size is not None
        ),
        dict(arenas),
    )
    return replace(snapshot, kept_by=kept_by, ml=ml)


def _of_archive(members: Sequence[Image], path: Path) -> Snapshot:
    sizes = Sizes(*map(sum, zip(*(member.sizes or Sizes() for member in members), strict=True)))
    totals: Counter[str] = Counter()
    reserved: Counter[str] = Counter()
    rows = []
    for member in members:
        totals.update({region.name: region.occupied for region in member.regions})
        reserved.update({region.name: region.reserved for region in member.regions})
        name = path.name + member.name.removeprefix(str(path))
        rows += [row._replace(owner=row.owner._replace(file=name, object=name)) for row in member.rows]
    regions = tuple(Region(name, None, None, size, size, reserved[name], 0) for name, size in totals.items())
    comment = {line for member in members if member.elf for line in member.elf.comment}
    return Snapshot(sizes, regions, tuple(rows), tuple(sorted(comment)))
