"""The view of `footprint size`: each file's totals, its regions, and with `--by` what fills them.

`binary.size` measures the files. `--top` shortens only the tables for people; JSON and CSV have every row.
"""

from collections.abc import Sequence

from footprint.binary.figures import SIZE_NAMES, PhysicalMemory, Region, Sizes, Source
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
    plural,
    rest_label,
    split_top,
    table_of_objects,
)
from footprint.render.sources import source_note
from footprint.render.views.groups import (
    LOCATION_KEYS,
    location_json,
    place_text,
    string_cell,
    string_json,
    symbol_names,
    tree_lines,
    users_text,
)
from footprint.text.phrases import join_names

_BAR_WIDTH = 20
_EMPTY_REGIONS_NAMED = 4
_MORE_CSV_COLUMNS = {
    GroupBy.symbol: LOCATION_KEYS,
    GroupBy.template: ("instances",),
    GroupBy.string: ("copies", "users"),
}


def size_view(binaries: Sequence[MeasuredBinary], by: GroupBy | None, top: int) -> View:
    """Return the view of measured files. Tables show the `top` largest groups of each region, or all if it is 0."""
    return View(
        json=lambda: {"binaries": [_binary_json(binary, by) for binary in binaries]},
        blocks=lambda: _blocks(binaries, by, top),
        csv=lambda: _csv(binaries, by),
    )


def _totals(sizes: Sizes | None) -> dict[str, int | None]:
    """Return the four totals by name. They are all None for a link map alone that does not state them."""
    if sizes is None:
        return dict.fromkeys(SIZE_NAMES)
    return dict(sizes.as_metrics())


def _binary_json(binary: MeasuredBinary, by: GroupBy | None) -> dict[str, object]:
    result: dict[str, object] = {
        "path": binary.path,
        **_totals(binary.sizes),
        "regions": [_region_json(region) for region in binary.regions],
        "memories": [_memory_json(memory) for memory in binary.memories],
        "linker": binary.linker,
        "read_from": binary.source.value,
        "estimated": binary.estimated.as_metrics() if binary.estimated else None,
        "notes": [*_notes(binary), *binary.group_notes],
    }
    if binary.groups is not None:
        result["rows"] = _groups_json(binary, by)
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
        "kind": region.kind,
    }


def _memory_json(memory: PhysicalMemory) -> dict[str, object]:
    return {"name": memory.name, "used": memory.used, "length": memory.length, "free": memory.free}


def _notes(binary: MeasuredBinary) -> list[str]:
    if binary.source is Source.IMAGE or not (binary.sizes or binary.estimated):
        return list(binary.notes)
    return [source_note(binary.source), *binary.notes]


def _groups_json(binary: MeasuredBinary, by: GroupBy | None) -> list[dict[str, object]]:
    """Return the four keys that every group has, and those that its grouping adds."""
    groups = binary.groups or ()
    rows: list[dict[str, object]] = [
        {"name": group.name, "file": group.file, "region": group.region, "size": group.size}
        for group in groups
    ]
    if binary.locator:
        for row, location in zip(rows, binary.locator.locate(groups), strict=True):
            row |= location_json(location)
    elif by is GroupBy.template:
        for row, group in zip(rows, groups, strict=True):
            row["instances"] = group.instances
    elif by is GroupBy.string:
        for row, group in zip(rows, groups, strict=True):
            row |= string_json(binary.strings.get(group.name))
    return rows


def _csv(binaries: Sequence[MeasuredBinary], by: GroupBy | None) -> Table:
    """Return a row for each binary, or with `--by` a row for each group."""
    if by is None:
        return Table(
            ("path", *SIZE_NAMES), [(binary.path, *_totals(binary.sizes).values()) for binary in binaries]
        )
    records = []
    for binary in binaries:
        for row in _groups_json(binary, by):
            if by is GroupBy.string:
                row["users"] = users_text(binary.strings.get(str(row["name"])), top=0)
            records.append({"path": binary.path, **row})
    return table_of_objects(
        ("path", "name", "file", "region", "size", *_MORE_CSV_COLUMNS.get(by, ())), records
    )


def _blocks(binaries: Sequence[MeasuredBinary], by: GroupBy | None, top: int) -> list[Block]:
    """Return one table of all the totals, and then each binary's regions and groups."""
    blocks: list[Block] = []
    total_rows = [_total_row(binary) for binary in binaries if binary.sizes or binary.estimated]
    if total_rows:
        blocks.append(Table((*SIZE_NAMES, "file"), total_rows))
    # A single binary needs no heading if the table of totals has just named it.
    needs_headings = len(binaries) > 1 or not total_rows
    for binary in binaries:
        notes = _notes(binary)
        if needs_headings and (binary.regions or notes):
            blocks.append(Heading(binary.path))
        blocks += [Line(note, "dim") for note in notes]
        if not binary.regions:
            continue
        blocks += _region_blocks(binary.regions)
        if binary.memories:
            blocks.append(_memory_table(binary.memories))
        blocks += [_overflow_line(region) for region in binary.regions if region.overflow]
        if by:
            blocks += _group_blocks(binary, by, top)
    return blocks


def _total_row(binary: MeasuredBinary) -> list[Cell]:
    cells: list[Cell] = list(_totals(binary.sizes).values())
    if binary.estimated:
        cells = [FormattedNumber(f"~{size:,}") for size in binary.estimated.as_metrics().values()]
    return [*cells, Code(binary.path)]


def _region_blocks(regions: Sequence[Region]) -> list[Block]:
    """Return the table of regions, with the empty ones of a region table folded into one line."""
    empty = [region for region in regions if region.is_empty and region.length is not None]
    if not empty or len(empty) == len(regions):
        return [_region_table(regions)]
    names = join_names([region.name for region in empty], _EMPTY_REGIONS_NAMED)
    return [
        _region_table([region for region in regions if region not in empty]),
        Line(f"{plural(len(empty), 'empty region')}: {names}.", "dim"),
    ]


def _memory_table(memories: Sequence[PhysicalMemory]) -> Table:
    rows = [
        (memory.name, memory.used, memory.length, memory.free, _bar(memory.used, memory.used, memory.length))
        for memory in memories
    ]
    return Table(("memory", "used", "length", "free", ""), rows)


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
            _bar(region.value_for_max, region.used, region.length, has_elastic=bool(region.elastic)),
        )
        for region in regions
    ]
    return Table(columns, rows)


def _bar(needed_bytes: int, used_bytes: int, length: int | None, *, has_elastic: bool = False) -> Cell:
    """Draw how full a memory is: solid for what a `max` budget counts, shaded for an elastic heap, then dots."""
    if not length:
        return None

    def width(size: int) -> int:
        rounded_up = (size * _BAR_WIDTH + length - 1) // length
        return min(rounded_up, _BAR_WIDTH)

    needed, used = width(needed_bytes), width(used_bytes)
    share = needed_bytes / length
    text = "█" * needed + "▒" * (used - needed) + "·" * (_BAR_WIDTH - used) + f" {share:6.1%}"
    if has_elastic:
        text += " + elastic"
    return StyledText(text, "bad" if share > 1 else "plain")


def _overflow_line(region: Region) -> Line:
    text = f"{region.name} overflows by {region.overflow:,} bytes: {region.used:,} used of {region.length:,}."
    return Line(text, "bad")


def _group_blocks(binary: MeasuredBinary, by: GroupBy, top: int) -> list[Block]:
    blocks: list[Block] = []
    for region in binary.regions:
        groups = [group for group in binary.groups or () if group.region == region.name]
        if not groups:
            continue
        blocks.append(Heading(f"{region.name} by {by}"))
        if by is GroupBy.folder:
            blocks.append(_folder_table(groups, region, top))
        else:
            blocks.append(_group_table(binary, groups, region, by=by, top=top))
    return blocks + [Line(note, "warn") for note in binary.group_notes]


def _size_cells(size: int, region: Region) -> list[Cell]:
    return [size, FormattedNumber(f"{region.share_of_occupied(size):.1%}")]


def _folder_table(groups: Sequence[Group], region: Region, top: int) -> Table:
    lines = tree_lines([(group.name, group) for group in groups], lambda group: group.size, top)
    rows = [[*_size_cells(total_size(line.contents), region), line.label] for line in lines]
    return Table(("bytes", "share", "folder"), rows)


def _group_table(
    binary: MeasuredBinary, groups: Sequence[Group], region: Region, *, by: GroupBy, top: int
) -> Table:
    """Return the largest groups of a region, and one row that sums the rest."""
    shown, rest = split_top(groups, top)
    columns = _group_columns(binary, shown, by=by, top=top)
    rows = [
        [*_size_cells(group.size, region), *cells]
        for group, *cells in zip(shown, *columns.values(), strict=True)
    ]
    if rest:
        labels = [rest_label(rest) if title == by else None for title in columns]
        rows.append([*_size_cells(total_size(rest), region), *labels])
    return Table(("bytes", "share", *columns), rows)


def _group_columns(
    binary: MeasuredBinary, groups: Sequence[Group], *, by: GroupBy, top: int
) -> dict[str, Sequence[Cell]]:
    """Return the columns that say what each group is, by their titles."""
    names = [Code(group.name) for group in groups]
    if binary.locator:
        locations = binary.locator.locate(groups)
        digits = max(len(f"{location.address or 0:x}") for location in locations)
        digits = 4 if digits <= 4 else max(digits, 8)
        return {
            "address": [
                None if address is None else f"0x{address:0{digits}x}" for address, _, _ in locations
            ],
            "symbol": symbol_names(groups, binary.groups or ()),
            "file": [
                place_text(group.file, location) for group, location in zip(groups, locations, strict=True)
            ],
        }
    if by is GroupBy.template:
        return {"instances": [group.instances for group in groups], "template": names}
    if by is GroupBy.string:
        return {
            "string": [string_cell(group.name, top) for group in groups],
            "used by": [users_text(binary.strings.get(group.name), top) for group in groups],
        }
    return {str(by): names}
