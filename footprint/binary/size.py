"""`footprint size`: the totals and regions of files, and what fills them. `render.views.size` shows the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from footprint.binary.figures import PhysicalMemory, Region, Sizes, Source
from footprint.binary.grouping import Group, GroupBy, check_depth, group_rows
from footprint.binary.image import Image, open_images
from footprint.binary.map_totals import estimate_totals, source_of
from footprint.binary.read_options import FileOptions, ReadOptionsFinder
from footprint.errors import InputError
from footprint.progress import logger

if TYPE_CHECKING:
    from footprint.binary.grouping.locations import SymbolLocator
    from footprint.binary.grouping.strings import StringUse


@dataclass(frozen=True)
class MeasuredBinary:
    """A program, an object, one member of an archive, or a link map."""

    path: str
    sizes: Sizes | None  # None for a link map alone that does not state them
    regions: Sequence[Region]
    groups: Sequence[Group] | None  # only with --by
    source: Source = Source.IMAGE
    estimated: Sizes | None = None  # in place of `sizes`, unless the link overflowed
    linker: str | None = None
    memories: Sequence[PhysicalMemory] = ()
    notes: Sequence[str] = ()
    group_notes: Sequence[str] = ()  # what the groups lack, and how to get it
    locator: "SymbolLocator | None" = None  # only by symbol; it looks up addresses and lines when it is asked
    strings: "Mapping[str, StringUse]" = field(default_factory=dict)  # only by string, by the group's name


@dataclass
class SizeResult:
    """What could be measured, and what could not."""

    by: GroupBy | None
    binaries: list[MeasuredBinary] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)  # one for each file that could not be read
    overflowed: list[Path] = field(default_factory=list)  # files whose link failed, leaving only a map


def size(
    paths: Sequence[Path],
    given: FileOptions,
    *,
    by: GroupBy | None,
    all_regions: bool,
    depth: int | None = None,
) -> SizeResult:
    """Measure files. One that cannot be read does not stop the others.

    A file with no region table gets the default regions flash and ram, which only repeat its totals. In a
    list of several files these are left out, unless `by` or `all_regions` is given. `depth` is for `--by folder`.
    """
    check_depth(by, depth)
    if given.link_map and len(paths) > 1:
        raise InputError("--map belongs to one file; without it, each file's map is looked for beside it")
    options = ReadOptionsFinder(given, paths=by is not None, components=by is GroupBy.component)
    result = SizeResult(by)
    for path in paths:
        try:
            images = open_images(
                path, replace(options.for_file(path), is_for_sizes_only=by is GroupBy.symbol)
            )
            is_alone = len(paths) == len(images) == 1
            for image in images:
                binary = _measure(image, default_regions=bool(by) or all_regions or is_alone)
                result.binaries.append(_with_groups(binary, image, by, depth) if by else binary)
        except InputError as error:
            result.errors.append(error)
            continue
        if images and not path.exists():
            logger.warning("%s: was not linked; these figures come from its map", path)
            result.overflowed.append(path)
    return result


def _with_groups(binary: MeasuredBinary, image: Image, by: GroupBy, depth: int | None) -> MeasuredBinary:
    from footprint.binary.grouping.breakdown import break_down  # a plain `size` does without these
    from footprint.binary.grouping.locations import SymbolLocator

    breakdown = break_down(image, by)
    return replace(
        binary,
        groups=group_rows(breakdown.rows, by, image.options.rules.components, depth=depth),
        group_notes=breakdown.notes,
        locator=SymbolLocator(image) if by is GroupBy.symbol else None,
        strings=breakdown.strings,
    )


def _measure(image: Image, default_regions: bool) -> MeasuredBinary:
    memories = image.physical_memories if image.memories else ()
    regions = image.regions if default_regions or image.memories else ()
    return MeasuredBinary(
        path=image.name,
        sizes=image.sizes,
        regions=regions,
        groups=None,
        source=source_of(image),
        estimated=estimate_totals(image),
        linker=image.linker,
        memories=tuple(memory for memory in memories if memory.used),
        notes=image.notes,
    )
