"""The shapes in the two pictures of a region: a bar that is to scale, and a column of boxes by address."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from footprint.binary.figures import Owner, Region
from footprint.render.document import plural
from footprint.review.one_file.address_map import RegionStretch, StretchKind
from footprint.text.phrases import join_names

_KIND_NAMES = {
    StretchKind.CODE: "code",
    StretchKind.CONSTANTS: "constants",
    StretchKind.DATA: "variables",
    StretchKind.INITIAL_VALUES: "copied to RAM",
    StretchKind.ZEROED: "uninitialised",
    StretchKind.RESERVED: "heap or stack",
    StretchKind.ELASTIC: "takes what is left",
    StretchKind.GAP: "gap",
    StretchKind.FREE: "free",
}
_EMPTY_KINDS = (StretchKind.GAP, StretchKind.FREE)

SMALLEST_GAP = 64  # bytes; a smaller one only aligns a section, and gets no box
_MOST_BOXES = 10  # beyond this, runs of the smaller sections share a box
_SECTIONS_NAMED = 4
_VISIBLE_PERCENT = 0.2  # of a bar
_EXTRA_HEIGHT = 150  # pixels, which a region's boxes share by their size
_SMALL_REGION = 4096  # bytes; one that holds less gets that much less height
_SHARE_FOR_SYMBOLS = 0.1  # a box with this much of its region names its largest symbols


@dataclass(frozen=True)
class Box:
    """One box in a region's column."""

    kind: str  # a `StretchKind`, or "mixed"
    address: int
    size: int
    title: str
    detail: str = ""
    extra_height: int = 0
    largest: Sequence[tuple[Owner, int]] = ()


@dataclass(frozen=True)
class BarPart:
    """One coloured part of a region's bar."""

    kind: StretchKind
    percent: float
    title: str


def bar_parts(region: Region, stretches: Sequence[RegionStretch]) -> list[BarPart]:
    """Return the parts of a region's bar, from its lowest address up. With no length, it is all that is occupied."""
    if not region.length:
        stretches = [stretch for stretch in stretches if stretch.kind not in _EMPTY_KINDS]
    whole = max(region.length or 0, sum(stretch.size for stretch in stretches), 1)
    parts = []
    for kind, run in groupby(stretches, key=lambda stretch: stretch.kind):
        members = list(run)
        size = sum(stretch.size for stretch in members)
        sections = join_names([each.section for each in members if each.section], _SECTIONS_NAMED)
        parts.append(
            BarPart(kind, round(100 * size / whole, 3), f"{sections or _KIND_NAMES[kind]}: {size:,} B")
        )
    return parts


def legend(
    regions: Sequence[Region], layout: Mapping[str, Sequence[RegionStretch]]
) -> dict[StretchKind, str]:
    """Return the words for the kinds that the bars show. A gap that is too small to see gets none."""
    shown = {
        part.kind
        for region in regions
        for part in bar_parts(region, layout.get(region.name, ()))
        if part.kind is not StretchKind.GAP or part.percent >= _VISIBLE_PERCENT
    }
    return {kind: words for kind, words in _KIND_NAMES.items() if kind in shown}


def boxes(region: Region, stretches: Sequence[RegionStretch]) -> list[Box]:
    """Return the boxes of a region's column, from its lowest address on."""
    listed = [each for each in stretches if each.kind is not StretchKind.GAP or each.size >= SMALLEST_GAP]
    large = set(sorted(listed, key=lambda stretch: -stretch.size)[:_MOST_BOXES])
    # One section alone has nothing to be taller than.
    is_alone = sum(1 for stretch in listed if stretch.section) == 1
    height = 0 if is_alone else _EXTRA_HEIGHT * min(region.value_for_growth / _SMALL_REGION, 1)
    result = []
    for has_own_box, run in groupby(listed, key=lambda each: each in large or each.kind is StretchKind.FREE):
        members = list(run)
        if has_own_box or len(members) == 1:
            result += [_box(stretch, region, height) for stretch in members]
            continue
        names = [stretch.section for stretch in members if stretch.section]
        size = sum(stretch.size for stretch in members)
        title = plural(len(names), "smaller section")
        result.append(Box("mixed", members[0].address, size, title, join_names(names, _SECTIONS_NAMED)))
    return result


def _box(stretch: RegionStretch, region: Region, shared_height: float) -> Box:
    kind = stretch.kind
    if stretch.section is None:
        return Box(kind, stretch.address, stretch.size, _KIND_NAMES[kind])
    share = 0 if kind is StretchKind.ELASTIC else min(stretch.size / max(region.value_for_growth, 1), 1)
    return Box(
        kind,
        stretch.address,
        stretch.size,
        title=stretch.section,
        detail=_KIND_NAMES[kind],
        extra_height=round(shared_height * share),
        largest=stretch.largest if share >= _SHARE_FOR_SYMBOLS else (),
    )
