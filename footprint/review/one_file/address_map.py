"""What lies where in each region: its sections by address, with the gaps between them and the free space."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise

from footprint.binary.attribution import Piece
from footprint.binary.elf import ET_REL, SHF_EXECINSTR, SHF_WRITE, Section
from footprint.binary.figures import Owner, Region
from footprint.binary.image import Image, vendor_elf
from footprint.binary.regions.layout import Charge

NOT_LINKED = "is an object file, in which nothing is placed, kept or dropped yet; give a linked one"
_OWNERS_NAMED = 3


class StretchKind(StrEnum):
    """What a stretch of addresses holds. The values appear in JSON."""

    CODE = "code"
    CONSTANTS = "constants"
    DATA = "data"
    INITIAL_VALUES = "initial_values"  # what start-up code copies to RAM
    ZEROED = "zeroed"
    RESERVED = "reserved"  # a heap or a stack
    ELASTIC = "elastic"  # one that only takes up what is left of its region
    GAP = "gap"
    FREE = "free"


@dataclass(frozen=True)
class RegionStretch:
    """Adjacent addresses of one region that hold one section, a part of one, or nothing."""

    kind: StretchKind
    address: int  # as the processor counts, which is in words on some
    size: int  # in bytes
    section: str | None = None
    largest: tuple[tuple[Owner, int], ...] = ()  # its largest symbols, with their sizes


def find_obstacle(image: Image) -> str | None:
    """Return why a binary has no layout, as the rest of a sentence about it, or None if it has one."""
    if image.elf and image.elf.type == ET_REL:
        return NOT_LINKED
    if image.link_map and not image.link_map.has_addresses:
        return "has a map that lists sizes, but no addresses"
    return None


def map_regions(image: Image) -> dict[str, list[RegionStretch]]:
    """Return the stretches of each region that holds something, from its lowest address up."""
    pieces: dict[int, list[Piece]] = {}
    for piece in image.pieces:
        pieces.setdefault(piece.section.number, []).append(piece)
    unit = _bytes_per_address(image)
    layout = {}
    for region in image.regions:
        origin = None if region.origin is None else region.origin * unit
        stretches: list[RegionStretch] = []
        seen: set[int] = set()
        for charge in image.layout.charges:
            if charge.region == region.name:
                section = charge.section
                # A section that is copied within one region is charged to it twice.
                is_stored = section.number in seen or _holds_stored_copy(region, origin, section)
                seen.add(section.number)
                stretches += _divide(
                    charge,
                    kind=StretchKind.INITIAL_VALUES if is_stored else _kind_of(charge, region),
                    reservations=image.layout.reservations.get(section.number, ()),
                    pieces=pieces.get(section.number, []),
                )
        if stretches:
            stretches.sort(key=lambda stretch: stretch.address)
            whole = _with_empty_space(stretches, region, origin)
            layout[region.name] = [replace(each, address=each.address // unit) for each in whole]
    return layout


def _bytes_per_address(image: Image) -> int:
    if image.elf:
        return vendor_elf.bytes_per_address(image.elf)
    return image.link_map.bytes_per_address if image.link_map else 1


def _holds_stored_copy(region: Region, origin: int | None, section: Section) -> bool:
    """Return whether a region has a section's initial content, and not the place where it runs."""
    if not section.is_copied:
        return False
    if origin is None:
        return region.kind == "flash"
    window = range(origin, origin + max(region.length or 0, region.used))
    return section.load_address in window and section.address not in window


def _divide(
    charge: Charge, *, kind: StretchKind, reservations: Sequence[range], pieces: Sequence[Piece]
) -> Iterator[RegionStretch]:
    """Yield a charge as one stretch, or as several if a heap or a stack lies inside its section."""
    section = charge.section
    first, last = section.address + charge.start, section.address + charge.end
    inner_edges = {edge for area in reservations for edge in (area.start, area.stop) if first < edge < last}
    for start, end in pairwise([first, *sorted(inner_edges), last]):
        largest = _largest_symbols(pieces, start, end)
        if kind is StretchKind.INITIAL_VALUES:
            yield RegionStretch(
                kind, start - section.address + section.load_address, end - start, section.name, largest
            )
        else:
            is_reserved = not charge.elastic and any(start in area for area in reservations)
            yield RegionStretch(
                StretchKind.RESERVED if is_reserved else kind, start, end - start, section.name, largest
            )


def _kind_of(charge: Charge, region: Region) -> StretchKind:
    section = charge.section
    if charge.elastic:
        return StretchKind.ELASTIC
    if not section.has_contents:
        return StretchKind.ZEROED
    if section.name == ".data":  # one function that runs from RAM gives all of it the flags of code
        return StretchKind.DATA
    if section.flags & SHF_EXECINSTR:
        return StretchKind.CODE
    is_written = section.flags & SHF_WRITE and (region.kind != "flash" or region.length is None)
    return StretchKind.DATA if is_written else StretchKind.CONSTANTS


def _largest_symbols(pieces: Sequence[Piece], start: int, end: int) -> tuple[tuple[Owner, int], ...]:
    """`pieces` are those of one section, by address."""
    first = bisect_right(pieces, start, key=lambda piece: piece.end)
    last = bisect_right(pieces, end - 1, key=lambda piece: piece.start)
    sizes: Counter[Owner] = Counter()
    for piece in pieces[first:last]:
        if not piece.owner.is_label:
            sizes[piece.owner] += piece.end - piece.start
    return tuple(sizes.most_common(_OWNERS_NAMED))


def _with_empty_space(
    stretches: Sequence[RegionStretch], region: Region, origin: int | None
) -> Iterator[RegionStretch]:
    """Add the gaps, and what is free at the end.

    A processor with several views of one memory can have sections outside the addresses of their region. The
    free space is then the linker's figure.
    """
    length = region.length or 0
    position = stretches[0].address
    is_inside = origin is not None and origin <= position < origin + max(length, region.used)
    if origin is not None and is_inside:
        position = origin
    for stretch in stretches:
        if stretch.address > position:
            yield RegionStretch(StretchKind.GAP, position, stretch.address - position)
        yield stretch
        position = max(position, stretch.address + stretch.size)
    free = origin + length - position if origin is not None and is_inside else region.free or 0
    if free > 0:
        yield RegionStretch(StretchKind.FREE, position, free)
