"""All that is kept of a binary once its build is gone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from footprint.binary.figures import Owner, Region, Row, Sizes
from footprint.binary.image import Image, ReadOptions, open_images
from footprint.binary.paths import Roots, object_file_name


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
    kept_by: Mapping[Owner, Owner] = field(
        default_factory=dict
    )  # the next symbol on a shortest way to a root
    ml: MachineLearning = field(default_factory=MachineLearning)

    def chain(self, owner: Owner) -> list[Owner]:
        """From a root to this symbol, or nothing where no way is known."""
        chain = [owner]
        while chain[-1] in self.kept_by and len(chain) <= len(self.kept_by):
            chain.append(self.kept_by[chain[-1]])
        return chain[::-1] if len(chain) > 1 else []


def take_snapshot(path: Path, options: ReadOptions) -> Snapshot:
    images = open_images(path, options)
    if len(images) == 1 and images[0].name == str(path):
        return snapshot_of(images[0])
    return _of_archive(images, path)


def snapshot_of(image: Image) -> Snapshot:
    roots = Roots(image.options.roots)
    inputs = image.link_map.objects if image.link_map else ()
    objects = {object_file_name(name) for each in inputs if (name := roots.linker_input(each))}
    comment = image.elf.comment if image.elf else ()
    return Snapshot(image.sizes, image.regions, tuple(image.rows), comment, tuple(sorted(objects)))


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
