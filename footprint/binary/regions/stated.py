"""The regions of a link whose map says how full each one is, as those of Keil, IAR and TI do.

Nothing about the linker's counting has to be imitated then: `used` is the map's figure, and the map says which
regions each section is in. `Image` calls this in place of `layout.lay_out`.
"""

from collections.abc import Sequence

from footprint.binary.elf import Elf, Section
from footprint.binary.figures import Region, RegionKind
from footprint.binary.linkmap.contents import LinkMap, StatedRegion
from footprint.binary.regions.kinds import find_kinds
from footprint.binary.regions.layout import NO_REGION, Charge, Layout, reserved_bytes
from footprint.binary.regions.reserved import find_reservations
from footprint.config.rules import Memory


def lay_out_as_stated(
    sections: Sequence[Section], link_map: LinkMap, *, elf: Elf | None, reserved: Sequence[str]
) -> Layout:
    """Charge the sections to the map's regions. There is one of `sections` for each of the map's, in its order."""
    running: dict[str, list[Section]] = {}
    stored: dict[str, list[Section]] = {}
    elastic = set()
    for section, listed in zip(sections, link_map.sections, strict=True):
        assert listed.placement
        running.setdefault(listed.placement.region, []).append(section)
        if listed.placement.load_region:
            stored.setdefault(listed.placement.load_region, []).append(section)
        if listed.placement.is_elastic:
            elastic.add(section.number)

    reservations = find_reservations(sections, elf=elf, link_map=link_map, patterns=reserved)
    table = {region.name: region for region in link_map.stated_regions}
    if NO_REGION in running or NO_REGION in stored:
        table[NO_REGION] = StatedRegion(NO_REGION, origin=None, length=None, used=0, kind="other")
    kinds = _find_kinds(list(table.values()), link_map.bytes_per_address, running=running, stored=stored)

    regions, all_charges = [], []
    for name, stated in table.items():
        charges = _charge_overlays_once(name, running.get(name, []))
        charges += [Charge(section, name, start=0, end=section.size) for section in stored.get(name, [])]
        for index, charge in enumerate(charges):
            if charge.section.number in elastic and reserved_bytes(charge, reservations) == charge.size:
                charges[index] = charge._replace(elastic=True)
        occupied = sum(charge.size for charge in charges)
        regions.append(
            Region(
                name=name,
                origin=stated.origin,
                length=stated.length,
                used=occupied if name == NO_REGION else stated.used,
                occupied=occupied,
                reserved=sum(reserved_bytes(charge, reservations) for charge in charges),
                elastic=sum(charge.size for charge in charges if charge.elastic),
                kind=kinds[stated.inside or name],
            )
        )
        all_charges += charges
    return Layout(
        regions=tuple(regions),
        charges=tuple(all_charges),
        has_default_regions=not link_map.has_addresses,
        unreported_overflows={},
        reservations=reservations,
    )


def as_memory(region: StatedRegion, bytes_per_address: int) -> Memory:
    """Return a region as a line of a region table, with its origin in bytes. What the map leaves open is 0."""
    origin = (region.origin or 0) * bytes_per_address
    return Memory(region.name, origin, region.length or 0, kind=region.kind)


def _find_kinds(
    regions: Sequence[StatedRegion],
    bytes_per_address: int,
    *,
    running: dict[str, list[Section]],
    stored: dict[str, list[Section]],
) -> dict[str, RegionKind]:
    memories = [as_memory(region, bytes_per_address) for region in regions]
    return find_kinds(memories, running=running, stored=stored)


def _charge_overlays_once(region: str, sections: Sequence[Section]) -> list[Charge]:
    """Of sections that run at one address, the largest comes first and takes the bytes."""
    charges = []
    charged_up_to = 0
    for section in sorted(sections, key=lambda section: (section.address, -section.size)):
        already_charged = max(charged_up_to - section.address, 0)
        if already_charged < section.size:
            charges.append(Charge(section, region, start=already_charged, end=section.size))
        charged_up_to = max(charged_up_to, section.end)
    return charges
