"""The figures of each memory region, and the bytes of each section that make them up.

`Image` passes in its sections, its region table and its linker script. assignment.py finds each section's regions,
and usage.py the linker's `used` figure. `binary.attribution` then turns the resulting charges into rows.
docs/figures.md defines used, occupied, reserved and elastic.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from footprint.binary.elf import SHF_ALLOC, SHF_WRITE, Elf, Section
from footprint.binary.figures import Region, RegionKind
from footprint.binary.linker_script.contents import LinkerScript
from footprint.binary.regions import sdks
from footprint.binary.regions.assignment import AssignedSection, assign_regions
from footprint.binary.regions.kinds import find_kinds
from footprint.binary.regions.ranges import common, covered, without
from footprint.binary.regions.reserved import (
    Reservations,
    find_reservations,
    is_reserved,
    notes_on_unnamed_arrays,
)
from footprint.binary.regions.spacers import find_spacers
from footprint.binary.regions.usage import ends_under_gnu_ld, ends_under_lld
from footprint.binary.regions.windows import (
    MemoryWindow,
    find_windows,
    has_kernel_segments,
    seen_through_its_region,
)
from footprint.config.rules import Memory

if TYPE_CHECKING:
    from footprint.binary.linkmap.contents import LinkMap

NO_REGION = "[no region]"
_DEFAULT_KINDS: Mapping[str, RegionKind] = {"flash": "flash", "ram": "ram"}


class Charge(NamedTuple):
    """A range of a section's bytes that occupies a region.

    A section that is copied to RAM is charged twice, once in flash and once in RAM.
    """

    section: Section
    region: str
    start: int  # an offset into the section; above 0 where another section covers the first bytes
    end: int
    elastic: bool = False  # a heap or stack that only takes up what is left of the region

    @property
    def size(self) -> int:
        """The number of bytes charged."""
        return self.end - self.start


@dataclass(frozen=True)
class Layout:
    """How a binary's sections fill its regions."""

    regions: tuple[Region, ...]
    charges: tuple[Charge, ...]
    has_default_regions: bool  # the regions are flash and ram, for want of a table that fits
    unreported_overflows: Mapping[str, int]  # by region: bytes past its end that the linker did not notice
    reservations: Reservations  # the heaps and stacks
    spacers: frozenset[Section] = frozenset()  # the sections that only step over others
    windows: tuple[MemoryWindow, ...] = ()  # the regions, in physical addresses
    notes: tuple[str, ...] = ()  # what a reader of the figures must know


class _PlacedSection(NamedTuple):
    section: Section
    address: int  # within one region: where the section runs, or where its initial content is stored
    is_load_image: bool = False


def lay_out(
    sections: Sequence[Section],
    memories: Sequence[Memory],
    *,
    reserved: Sequence[str],
    script: LinkerScript,
    lld: bool,
    elf: Elf | None = None,
    link_map: "LinkMap | None" = None,
) -> Layout:
    """Charge the sections to the regions of the table `memories`, and sum each region.

    If no section lies in any of those regions, or there are none, the default regions flash and ram are used.
    `reserved` has the name patterns of heaps and stacks. `lld` selects lld's way of counting over GNU ld's.
    `elf` and `link_map` tell what is inside the sections.
    """
    sections = sdks.without_placeholders(sections, memories)
    is_xc32 = sdks.is_xc32(sections)
    reservations = find_reservations(sections, elf=elf, link_map=link_map, patterns=reserved)
    spacers = frozenset(
        find_spacers(sections, memories, elf=elf, link_map=link_map, script=script, reserved=reserved)
    )
    allocated = [section for section in sections if section.flags & SHF_ALLOC]
    is_mips = has_kernel_segments(memories, elf)
    assigned = assign_regions(
        [seen_through_its_region(section, memories) for section in allocated] if is_mips else allocated,
        memories,
        script,
        spacers=spacers,
        is_known_to_fit=is_xc32 or bool(elf and link_map and link_map.memories),
    )
    placed = _place_in_table(allocated, assigned, memories, spacers)
    find_ends = ends_under_lld if lld else ends_under_gnu_ld
    linker_ends = find_ends(assigned, memories, script)

    has_default_regions = not any(placed[memory.name] for memory in memories)
    if has_default_regions:
        placed = _place_in_default_regions([section for section in sections if section not in spacers])
        memories = ()

    spacers_in: dict[str, list[Section]] = {}
    for entry in assigned:
        if entry.section in spacers and entry.runs_in:
            spacers_in.setdefault(entry.runs_in, []).append(entry.section)
    taken = _find_taken(placed, memories, linker_ends, spacers_in, is_xc32=is_xc32)
    table = {memory.name: memory for memory in memories}
    kinds = _DEFAULT_KINDS if has_default_regions else _find_kinds(placed, memories)
    regions, all_charges = [], []
    for name, placements in placed.items():
        region, charges = _sum_region(
            name,
            placements,
            memory=table.get(name),
            used=covered(taken.get(name, ())),
            reserved=reserved,
            reservations=reservations,
            kind=kinds.get(name, "other"),
        )
        if name != NO_REGION or region.occupied:
            regions.append(region)
            all_charges += charges
    return Layout(
        regions=tuple(regions),
        charges=tuple(all_charges),
        has_default_regions=has_default_regions,
        unreported_overflows=_find_unreported_overflows(placed, memories, linker_ends),
        reservations=reservations,
        spacers=spacers,
        notes=notes_on_unnamed_arrays(elf, link_map),
        windows=find_windows(
            regions,
            taken=_taken_in_windows(taken, placed, all_charges),
            spacers=spacers_in,
            is_mips=is_mips,
        ),
    )


def _place_in_table(
    sections: Sequence[Section],
    assigned: Sequence[AssignedSection],
    memories: Sequence[Memory],
    spacers: frozenset[Section],
) -> dict[str, list[_PlacedSection]]:
    """`assigned` has the same sections as `sections`, each at the address by which its region knows it."""
    placed: dict[str, list[_PlacedSection]] = {memory.name: [] for memory in memories}
    placed[NO_REGION] = []
    for section, (seen, _, runs_in, loads_in) in zip(sections, assigned, strict=False):
        if section.takes_memory and section.size and section not in spacers:
            placed[runs_in or NO_REGION].append(_PlacedSection(section, seen.address))
            if section.is_copied:
                image = _PlacedSection(section, section.load_address, is_load_image=True)
                placed[loads_in or NO_REGION].append(image)
    return placed


def _find_taken(
    placed: Mapping[str, Sequence[_PlacedSection]],
    memories: Sequence[Memory],
    linker_ends: Mapping[str, int],
    spacers_in: Mapping[str, Sequence[Section]],
    *,
    is_xc32: bool,
) -> dict[str, list[range]]:
    """Return the addresses that count as used in each region. They run from its origin up, but see sdks.py."""
    is_esp_idf = sdks.is_esp_idf(memories)
    taken = {}
    for memory in memories:
        start, end = memory.origin, linker_ends[memory.name]
        fits = end <= memory.end  # an overflow is always given as the linker gives it
        if fits and is_esp_idf and sdks.is_cache_window(memory):
            start = max([start, *(spacer.end for spacer in spacers_in.get(memory.name, ()))])
            start = min([start, *(address for _, address, _ in placed[memory.name])])
        taken[memory.name] = _addresses(placed[memory.name]) if fits and is_xc32 else [range(start, end)]
    return taken


def _taken_in_windows(
    taken: Mapping[str, Sequence[range]],
    placed: Mapping[str, Sequence[_PlacedSection]],
    charges: Sequence[Charge],
) -> dict[str, list[range]]:
    """Return what each region takes of its physical memory. An elastic heap is free: it would hide all growth."""
    addresses = {name: [*ranges, *_addresses(placed[name])] for name, ranges in taken.items()}
    for section, region, start, end, elastic in charges:
        if elastic:
            heap = range(section.address + start, section.address + end)
            addresses[region] = without(addresses[region], heap)
    return addresses


def _addresses(placements: Sequence[_PlacedSection]) -> list[range]:
    return [range(address, address + section.size) for section, address, _ in placements]


def _find_kinds(
    placed: Mapping[str, Sequence[_PlacedSection]], memories: Sequence[Memory]
) -> dict[str, RegionKind]:
    running, stored = {}, {}
    for name, placements in placed.items():
        running[name] = [section for section, _, is_load_image in placements if not is_load_image]
        stored[name] = [section for section, _, is_load_image in placements if is_load_image]
    return find_kinds(memories, running=running, stored=stored)


def _place_in_default_regions(sections: Sequence[Section]) -> dict[str, list[_PlacedSection]]:
    """Without a region table, flash is what has content, and ram is what is written or copied."""
    sections = [section for section in sections if section.takes_memory and section.size]
    copied = [section for section in sections if section.is_copied]
    read_only_in_place = [
        section
        for section in sections
        if not section.flags & SHF_WRITE and section.load_address == section.address
    ]

    def runs_in_ram(section: Section) -> bool:
        if section.is_copied:
            return True
        if not section.flags & SHF_WRITE:
            return False
        if not copied or not read_only_in_place:
            return True
        # Where start-up code copies data, a writable section that sits among the code is in flash.
        return _distance_to_ends(section, copied) < _distance_to_ends(section, read_only_in_place)

    flash, ram = [], []
    for section in sections:
        is_in_ram = runs_in_ram(section)
        if is_in_ram:
            ram.append(_PlacedSection(section, section.address))
        if section.has_contents or not is_in_ram:
            flash.append(_PlacedSection(section, section.load_address))
    return {"flash": flash, "ram": ram}


def _distance_to_ends(section: Section, others: Sequence[Section]) -> int:
    """Return how far a section's address is from the first or the last of the others, whichever is nearer."""
    first, last = others[0], others[-1]
    return min(abs(section.address - first.address), abs(section.address - last.address))


def _sum_region(
    name: str,
    placements: Sequence[_PlacedSection],
    *,
    memory: Memory | None,
    used: int,
    reserved: Sequence[str],
    reservations: Reservations,
    kind: RegionKind,
) -> tuple[Region, list[Charge]]:
    """Return a region's figures and its charges. `memory` is None for a region that is not in the table."""
    charges = _charge_each_byte_once(name, placements)
    occupied = sum(charge.size for charge in charges)
    reserved_sizes = {
        index: charge.size for index, charge in enumerate(charges) if is_reserved(charge.section, reserved)
    }
    origin = length = None
    if memory:
        origin, length = memory.origin, memory.length
    else:
        used = occupied

    # A region that ends exactly full does so because its largest heap or stack stretches to fit.
    elastic = 0
    if used == length and reserved_sizes:
        largest = max(reserved_sizes, key=lambda index: reserved_sizes[index])
        elastic = reserved_sizes[largest]
        charges[largest] = charges[largest]._replace(elastic=True)

    region = Region(
        name=name,
        origin=origin,
        length=length,
        used=used,
        occupied=occupied,
        reserved=sum(reserved_bytes(charge, reservations) for charge in charges),
        elastic=elastic,
        kind=kind,
    )
    return region, charges


def reserved_bytes(charge: Charge, reservations: Reservations) -> int:
    """Return how many of a charge's bytes are set aside for heaps and stacks."""
    charged = range(charge.section.address + charge.start, charge.section.address + charge.end)
    return covered(common(part, charged) for part in reservations.get(charge.section.number, ()))


def _charge_each_byte_once(region: str, placements: Sequence[_PlacedSection]) -> list[Charge]:
    """Of overlays that share an address, the largest comes first and takes the bytes."""
    charges = []
    charged_up_to = 0
    for section, address, _ in sorted(placements, key=lambda placed: (placed.address, -placed.section.size)):
        already_charged = max(charged_up_to - address, 0)
        if already_charged < section.size:
            charges.append(Charge(section, region, start=already_charged, end=section.size))
        charged_up_to = max(charged_up_to, address + section.size)
    return charges


def _find_unreported_overflows(
    placed: Mapping[str, Sequence[_PlacedSection]], memories: Sequence[Memory], linker_ends: Mapping[str, int]
) -> dict[str, int]:
    """Return how far content goes past the end of each region that, by the linker's count, did not overflow."""
    excess = {}
    for memory in memories:
        if linker_ends[memory.name] <= memory.end:
            content_end = max((part.stop for part in _addresses(placed[memory.name])), default=0)
            excess[memory.name] = content_end - memory.end
    return {name: size for name, size in excess.items() if size > 0}
