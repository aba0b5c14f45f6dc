"""The view of `footprint size`: each file's totals, its regions, and with `--by` what fills them.

`binary.size` measures the files. `--top` shortens only the tables for people; JSON and CSV have every row.
"""

from collections.abc import Sequence

from footprint.binary.figures import SIZE_NAMES, Region, Sizes
from footprint.binary.grouping import Group, GroupBy, total_size
from footprint.binary.size import MeasuredBinary
from footprint.render.document import (
    Block,
    Cell,
    Code,
    FormattedNumber,
    Heading,
    Line,
    StyledText,
    Table,
    View,
    rest_label,
    split_top,
    table_of_objects,
)

# The totals of GNU `size`, whose default format is called Berkeley.
_BAR_WIDTH = 20


def size_view(binaries: Sequence[MeasuredBinary], by: GroupBy | None, top: int) -> View:
    """Return the view of measured files. Tables show the `top` largest groups of each region, or all if it is 0."""
    return View(
        json=lambda: {"binaries": [_binary_json(binary) for binary in binaries]},
        blocks=lambda: _blocks(binaries, by, top),
        csv=lambda: _csv(binaries, by),
    )


def _totals(sizes: Sizes | None) -> dict[str, int | None]:
    """Return the four totals by name. They are all None for a link map alone."""
    if sizes is None:
        return dict.fromkeys(SIZE_NAMES)
    return dict(sizes.as_metrics())


def _binary_json(binary: MeasuredBinary) -> dict[str, object]:
    result: dict[str, object] = {
        "path": binary.path,
        **_totals(binary.sizes),
        "regions": [_region_json(region) for region in binary.regions],
    }
    if binary.groups is not None:
        result["rows"] = [_group_json(group) for group in binary.groups]
    return result


def _region_json(region: Region) -> dict[str, object]:
    return {
        "name": region.name,
        "origin": region.origin,
        "length": region.length,
        "used": region.used,
        "occupied": region.occupied,
        "reserved": region.reserved,
        "elastic": region.elastic,
        "free": region.free,
    }


def _group_json(group: Group) -> dict[str, object]:
    return {"name": group.name, "file": group.file, "region": group.region, "size": group.size}


def _csv(binaries: Sequence[MeasuredBinary], by: GroupBy | None) -> Table:
    """Return a row for each binary, or with `--by` a row for each group."""
    if by is None:
        return Table(
            ("path", *SIZE_NAMES), [(binary.path, *_totals(binary.sizes).values()) for binary in binaries]
        )
    records = []
    for binary in binaries:
        records += [{"path": binary.path, **_group_json(group)} for group in binary.groups or ()]
    return table_of_objects(("path", "name", "file", "region", "size"), records)


def _blocks(binaries: Sequence[MeasuredBinary], by: GroupBy | None, top: int) -> list[Block]:
    """Return one table of all the totals, and then each binary's regions and groups."""
    blocks: list[Block] = []
    total_rows = [(*_totals(binary.sizes).values(), Code(binary.path)) for binary in binaries if binary.sizes]
    if total_rows:
        blocks.append(Table((*SIZE_NAMES, "file"), total_rows))
    # A single binary needs no heading if the table of totals has just named it.
    needs_headings = len(binaries) > 1 or not total_rows
    for binary in binaries:
        if not binary.regions:
            continue
        if needs_headings:
            blocks.append(Heading(binary.path))
        blocks.append(_region_table(binary.regions))
        blocks += [_overflow_line(region) for region in binary.regions if region.overflow]
        if by:
            blocks += _group_blocks(binary, by, top)
    return blocks


def _region_table(regions: Sequence[Region]) -> Table:
    if all(region.length is None for region in regions):  # the default regions
        return Table(
            ("region", "used", "reserved"),
            [(region.name, region.used, region.reserved) for region in regions],
        )
    columns = ("region", "used", "occupied", "reserved", "elastic", "length", "free", "")
    rows = [
        (
            region.name,
            region.used,
            region.occupied,
            region.reserved,
            region.elastic,
            region.length,
            region.free,
            _usage_bar(region),
        )
        for region in regions
    ]
    return Table(columns, rows)


def _usage_bar(region: Region) -> Cell:
    """Draw how full a region is: solid for what a `max` budget counts, shaded for an elastic heap, then dots."""
    length = region.length
    if not length:
        return None

    def width(size: int) -> int:
        rounded_up = (size * _BAR_WIDTH + length - 1) // length
        return min(rounded_up, _BAR_WIDTH)

    needed, used = width(region.value_for_max), width(region.used)
    share = region.share_of_length(region.value_for_max)
    text = "█" * needed + "▒" * (used - needed) + "·" * (_BAR_WIDTH - used) + f" {share:6.1%}"
    if region.elastic:
        text += " + elastic"
    return StyledText(text, "bad" if share > 1 else "plain")


def _overflow_line(region: Region) -> Line:
    text = f"{region.name} overflows by {region.overflow:,} bytes: {region.used:,} used of {region.length:,}."
    return Line(text, "bad")


def _group_blocks(binary: MeasuredBinary, by: GroupBy, top: int) -> list[Block]:
    blocks: list[Block] = []
    for region in binary.regions:
        groups = [group for group in binary.groups or () if group.region == region.name]
        if groups:
            blocks.append(Heading(f"{region.name} by {by}"))
            blocks.append(_group_table(groups, region, by=by, top=top))
    return blocks


def _group_table(groups: Sequence[Group], region: Region, *, by: GroupBy, top: int) -> Table:
    """Return the largest groups of a region, and one row that sums the rest."""
    shows_file = by is GroupBy.symbol

    def row(size: int, name: Cell, file: str | None) -> list[Cell]:
        cells: list[Cell] = [size, FormattedNumber(f"{region.share_of_occupied(size):.1%}"), name]
        if shows_file:
            cells.append(file)
        return cells

    shown, rest = split_top(groups, top)
    rows = [row(group.size, Code(group.name), group.file) for group in shown]
    if rest:
        rows.append(row(total_size(rest), rest_label(rest), file=None))
    columns = ["bytes", "share", str(by)]
    if shows_file:
        columns.append("file")
    return Table(columns, rows)
