"""The result of `size`."""

from collections.abc import Sequence

from footprint.binary.figures import Region, Sizes
from footprint.binary.grouping import Group, GroupBy
from footprint.binary.size import MeasuredBinary
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Figure,
    Heading,
    Line,
    Table,
    Toned,
    View,
    more,
    record_table,
    split_top,
)

BERKELEY = ("text", "data", "bss", "total")
_REGION_KEYS = ("name", "origin", "length", "used", "occupied", "reserved", "elastic", "free")
_BAR_WIDTH = 20


def size_view(binaries: Sequence[MeasuredBinary], by: GroupBy | None, top: int) -> View:
    def csv() -> Table:
        if by is None:
            return Table(("path", *BERKELEY), [(each.path, *_figures(each.sizes)) for each in binaries])
        rows = [{"path": each.path, **_group_json(row)} for each in binaries for row in each.groups or ()]
        return record_table(("path", "name", "file", "region", "size"), rows)

    return View(
        lambda: {"binaries": [_json(each) for each in binaries]}, lambda: _blocks(binaries, by, top), csv
    )


def region_json(region: Region) -> dict[str, object]:
    return {key: getattr(region, key) for key in _REGION_KEYS}


def overflow_lines(regions: Sequence[Region]) -> list[Line]:
    return [
        Line(f"{region.name} overflows by {-free:,} bytes: {region.used:,} used of {region.length:,}.", "bad")
        for region in regions
        if (free := region.free or 0) < 0
    ]


def _figures(sizes: Sizes | None) -> tuple[int | None, ...]:
    return (*sizes, sizes.total) if sizes else (None,) * 4


def _group_json(group: Group) -> dict[str, object]:
    return {"name": group.name, "file": group.file, "region": group.region, "size": group.size}


def _json(binary: MeasuredBinary) -> dict[str, object]:
    result: dict[str, object] = {
        "path": binary.path,
        **dict(zip(BERKELEY, _figures(binary.sizes), strict=True)),
    }
    result["regions"] = [region_json(region) for region in binary.regions]
    if binary.groups is not None:
        result["rows"] = [_group_json(group) for group in binary.groups]
    return result


def _blocks(binaries: Sequence[MeasuredBinary], by: GroupBy | None, top: int) -> list[Block]:
    totals: list[Sequence[Cell]] = [
        (*_figures(each.sizes), Code(each.path)) for each in binaries if each.sizes
    ]
    blocks: list[Block] = [Table((*BERKELEY, "file"), totals)] if totals else []
    for binary in binaries:
        if binary.regions and (len(binaries) > 1 or not totals):
            blocks.append(Heading(binary.path))
        if binary.regions:
            blocks += [_region_table(binary.regions), *overflow_lines(binary.regions)]
        for region in binary.regions if by else ():
            if groups := [group for group in binary.groups or () if group.region == region.name]:
                blocks += [Heading(f"{region.name} by {by}"), _group_table(groups, region, str(by), top)]
    return blocks


def _region_table(regions: Sequence[Region]) -> Table:
    if all(region.length is None for region in regions):
        return Table(
            ("region", "used", "reserved"), [(each.name, each.used, each.reserved) for each in regions]
        )
    rows = [
        (each.name, each.used, each.occupied, each.reserved, each.elastic, each.length, each.free, _bar(each))
        for each in regions
    ]
    return Table(("region", "used", "occupied", "reserved", "elastic", "length", "free", ""), rows)


def _bar(region: Region) -> Cell:
    if not region.length:
        return None
    needed, used = (
        min(-(-size * _BAR_WIDTH // region.length), _BAR_WIDTH)
        for size in (region.value_for_max, region.used)
    )
    share = region.value_for_max / region.length
    text = "█" * needed + "▒" * (used - needed) + "·" * (_BAR_WIDTH - used) + f" {share:6.1%}"
    return Toned(text + (" + elastic" if region.elastic else ""), "bad" if share > 1 else "plain")


def _group_table(groups: Sequence[Group], region: Region, by: str, top: int) -> Table:
    def share(size: int) -> Figure:
        return Figure(f"{size / region.occupied:.1%}")

    shown, rest = split_top(groups, top)
    rows: list[list[Cell]] = [[each.size, share(each.size), Code(each.name), each.file] for each in shown]
    if rest:
        size = sum(each.size for each in rest)
        rows.append([size, share(size), more(rest), None])
    columns = ("bytes", "share", by, "file") if by == GroupBy.symbol else ("bytes", "share", by)
    return Table(columns, [row[: len(columns)] for row in rows])
