"""The sections and regions that follow from armlink's load regions and execution regions.

The two kinds nest, so each byte is counted where it takes room:

| the content of an execution region | is counted in                                                       |
|------------------------------------|---------------------------------------------------------------------|
| runs where it is loaded            | the load region                                                     |
| is copied at start-up              | both                                                                |
| is compressed                      | the execution region in full, and the load region as it lies there  |
| is zero-initialised                | the execution region                                                |
"""

import re
from collections.abc import Iterator, Sequence

from footprint.binary.figures import CONSTANTS, STRINGS, Sizes
from footprint.binary.linkmap.armlink.memory_map import PAD, ZERO, InputRow, ScatterRegion
from footprint.binary.linkmap.contents import (
    INITIALISERS,
    Content,
    InputSection,
    OutputSection,
    Placement,
    StatedRegion,
)
from footprint.binary.linkmap.listing import require_few_regions

_MADE_BY_LINKER = re.compile(r"^anon\$\$obj\.o$|lto-llvm-\w+\.o$")  # LTO's has a new name in every link
_WORD = 4


def lay_out(loads: Sequence[ScatterRegion], source: object) -> tuple[list[OutputSection], list[StatedRegion]]:
    """Return the sections and the regions, each load region ahead of its execution regions."""
    count = sum(1 + len(load.children) for load in loads)
    require_few_regions(count, sections=count, source=source)
    sections: list[OutputSection] = []
    regions = []
    names = {child.name for load in loads for child in load.children}
    for load in loads:
        # A load region may have the name of an execution region.
        load_name = f"{load.name} (load)" if load.name in names else load.name
        used = load.size if load.compressed_size is None else load.compressed_size
        regions.append(_as_stated(load, load_name, used=used, inside=None))
        next_free = load.base
        for child in load.children:
            stored_at = _load_address(child, load, next_free)
            is_in_place = stored_at == child.base
            sections += _sections_of(child, load_name, stored_at)
            next_free = stored_at + (child.compressed_size or _content_size(child))
            has_content = _content_size(child) > 0 or not child.size
            inside = load_name if is_in_place and has_content else None
            regions.append(_as_stated(child, child.name, used=child.size, inside=inside))
    return sections, regions


def describe(loads: Sequence[ScatterRegion], regions: Sequence[StatedRegion]) -> list[str]:
    """Return the notes that explain nested regions and compressed data."""
    notes = []
    nested: dict[str, list[str]] = {}
    for region in regions:
        if region.inside and region.used:
            nested.setdefault(region.inside, []).append(region.name)
    for outer, names in nested.items():
        notes.append(f"What runs in {', '.join(names)} is counted in the load region {outer}.")
    for child in (child for load in loads for child in load.children):
        if child.compressed_size is not None:
            notes.append(
                f"The {_content_size(child):,} B of start values in {child.name} "
                f"are compressed to {child.compressed_size:,} B in flash."
            )
    return notes


def sum_sizes(loads: Sequence[ScatterRegion]) -> Sizes:
    """Return the totals of a map that states none. Padding counts with what it follows, as it does in armlink's."""
    text = data = bss = 0
    for child in (child for load in loads for child in load.children):
        content = _content_size(child)
        first_variable = min((row.address for row in child.rows if row.is_writable), default=None)
        read_only = content if first_variable is None else min(first_variable - child.base, content)
        text += read_only
        data += content - read_only
        bss += child.size - content
    return Sizes(text, data, bss)


def _as_stated(region: ScatterRegion, name: str, *, used: int, inside: str | None) -> StatedRegion:
    origin = None if region.maximum is None else region.base
    return StatedRegion(name, origin=origin, length=region.maximum, used=used, inside=inside)


def _load_address(child: ScatterRegion, load: ScatterRegion, next_free: int) -> int:
    """An old map gives no load address, but it lists the regions in the order in which they are stored."""
    if child.load_base is not None:
        return child.load_base
    if child.base == load.base or load.base <= child.base < load.base + load.size:
        return child.base
    return next_free


def _content_size(region: ScatterRegion) -> int:
    """Return the size of the part that the image stores, in whole words. The zero-initialised part follows it."""
    ends = [row.address + row.size for row in region.rows if row.type not in (ZERO, PAD)]
    if not ends:
        return 0
    end = max(ends)
    zeros = [row.address for row in region.rows if row.type == ZERO and row.address >= end]
    if not zeros:
        return region.size
    return max(min(end + -end % _WORD, *zeros, region.base + region.size) - region.base, 0)


def _sections_of(region: ScatterRegion, load_name: str, stored_at: int) -> Iterator[OutputSection]:
    size = _content_size(region)
    middle, end = region.base + size, region.base + region.size
    rows = [row for row in region.rows if row.type != PAD and row.size]
    stored = [row for row in rows if row.address < middle]

    def section(start: int, stop: int, rows: Sequence[InputRow], placement: Placement) -> OutputSection:
        load_address = stored_at if placement.load_region else start
        inputs = [_as_input(row) for row in rows]
        return OutputSection(region.name, start, stop - start, load_address, inputs, placement=placement)

    if size and region.compressed_size is not None:
        # The ELF file has the compressed bytes at the address to which they are unpacked.
        packed = region.compressed_size
        in_elf = range(region.base, region.base + packed)
        yield section(region.base, middle, stored, Placement("uninitialised", region.name, in_elf=in_elf))
        image = InputSection(region.name, stored_at, packed, object="", symbols=[], label=INITIALISERS)
        placement = Placement("constants", load_name, in_elf=in_elf)
        yield OutputSection(region.name, stored_at, packed, stored_at, [image], placement=placement)
    elif size and stored_at == region.base:
        yield section(region.base, middle, stored, Placement(_content(stored), load_name))
    elif size:
        yield section(region.base, middle, stored, Placement(_content(stored), region.name, load_name))
    if middle < end:
        zeros = [row for row in rows if row.address >= middle]
        in_elf = range(zeros[0].address if zeros else middle, end)  # without the padding ahead of it
        yield section(middle, end, zeros, Placement("uninitialised", region.name, in_elf=in_elf))


def _content(rows: Sequence[InputRow]) -> Content:
    if any(row.type not in ("Data", ZERO) for row in rows):
        return "code"
    return "variables" if any(row.is_writable for row in rows) else "constants"


def _as_input(row: InputRow) -> InputSection:
    label = f"[section {row.name}]"
    if row.name == ".conststring":
        label = STRINGS
    elif row.name == "Region$$Table":  # what start-up code is to copy and to clear
        label = INITIALISERS
    elif row.type == "Code" and row.name.startswith(("i.", "t.", ".text.")):
        label = CONSTANTS  # a function's size leaves out the literals after it
    object_file = "" if _MADE_BY_LINKER.search(row.object) else row.object
    return InputSection(row.name, row.address, row.size, object_file, symbols=[], label=label)
