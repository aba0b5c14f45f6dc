"""How far GNU ld and lld advance in each region, which is what `--print-memory-usage` prints.

A linker counts what the script assigns to a region, which is not always what lies there. The two public functions
replay one linker's counting each, over the sections from assignment.py. A section that no statement names is
counted where it lies. layout.py subtracts the origin to get `used`. The cases are tabulated in docs/figures.md.
"""

from collections.abc import Sequence

from footprint.binary.elf import SHF_EXECINSTR, SHF_WRITE, Section
from footprint.binary.linker_script.contents import LinkerScript, SectionStatement
from footprint.binary.regions.assignment import AssignedSection
from footprint.config.rules import Memory


def ends_under_gnu_ld(
    assigned: Sequence[AssignedSection], memories: Sequence[Memory], script: LinkerScript
) -> dict[str, int]:
    """Return the address at which GNU ld finishes in each region.

    It moves to the end of each section in the order of the script, even if that is a move backwards.
    """
    counter = _RegionCounter(memories)
    ends = counter.ends
    for entry in _in_script_order(assigned, script):
        section, statement, region = entry.section, entry.statement, entry.runs_in
        size = section.size if section.takes_memory else 0
        if statement is None:
            counter.count_where_it_lies(entry, size)
            continue
        counter.note_how_it_is_loaded(statement, region)

        padding = 0
        if region and not statement.has_address:
            padding = section.address - ends[region]
        if statement.has_address and not statement.region:
            region = None  # placed by address alone, so no region counts it
        if region and statement.overlaid:
            ends[region] = max(ends[region], section.address + size)
        elif region:
            ends[region] = section.address + size

        load_region = statement.load_region
        if not load_region or load_region == region:
            continue
        if section.has_contents and size:
            ends[load_region] = section.load_address + size
        elif statement.aligns_with_input:
            ends[load_region] += padding + size
        elif section.has_contents and 0 < section.load_address - ends[load_region] < section.alignment:
            ends[load_region] = section.load_address  # an empty section still takes its alignment
    return ends


def _in_script_order(assigned: Sequence[AssignedSection], script: LinkerScript) -> list[AssignedSection]:
    """-Tdata and --section-start move a section to the front of the file's table, but not of the script."""
    positions = {statement: position for position, statement in enumerate(script.statements)}
    by_position: dict[int, list[AssignedSection]] = {}
    position = -1
    for entry in assigned:
        if entry.statement:  # a section that the script does not name stays after the one before it
            position = positions[entry.statement]
        by_position.setdefault(position, []).append(entry)
    return [entry for position in sorted(by_position) for entry in by_position[position]]


def ends_under_lld(
    assigned: Sequence[AssignedSection], memories: Sequence[Memory], script: LinkerScript
) -> dict[str, int]:
    """Return the address at which lld finishes in each region.

    It only ever adds to a region, and it adds sections without content too.
    """
    counter = _RegionCounter(memories)
    previous: Section | None = None
    for entry in assigned:
        section, statement = entry.section, entry.statement
        if statement:
            counter.note_how_it_is_loaded(statement, entry.runs_in)
            region = statement.region or _first_suitable_region(section, memories, script) or entry.runs_in
            _add_as_lld(counter.ends, section, statement=statement, region=region, previous=previous)
        else:
            # .tbss follows the section before it, whatever its own region is.
            follows_writable = previous is not None and bool(previous.flags & SHF_WRITE)
            size = section.size if section.takes_memory or follows_writable else 0
            if not section.size:
                entry = entry._replace(loads_in=None)
            counter.count_where_it_lies(entry, size)
        previous = section
    return counter.ends


def _add_as_lld(
    ends: dict[str, int],
    section: Section,
    *,
    statement: SectionStatement,
    region: str | None,
    previous: Section | None,
) -> None:
    """Add a section that the script names to the end of its region, and to the end of its load region."""
    start = 0
    if region and section.takes_memory:
        start = ends[region]
    elif previous:
        start = previous.end
    padding = 0 if statement.has_address else _padding(start, section.alignment)

    if region:
        if statement.overlaid and statement.region:
            ends[region] = max(ends[region], section.end)
        elif section.takes_memory:
            ends[region] = max(start, section.address) + section.size
        else:
            ends[region] += padding + section.size

    if statement.load_region and statement.load_region != region:
        load_start = ends[statement.load_region] + padding
        ends[statement.load_region] = load_start + _padding(load_start, section.alignment) + section.size


def _padding(address: int, alignment: int) -> int:
    """Return the number of bytes from an address up to the next multiple of the alignment."""
    return -address % max(alignment, 1)


def _first_suitable_region(section: Section, memories: Sequence[Memory], script: LinkerScript) -> str | None:
    """Return the first region whose attributes, such as rx or rw!x, let lld put this section there."""
    traits = {"a"}  # allocated
    traits.add("w" if section.flags & SHF_WRITE else "r")
    if section.flags & SHF_EXECINSTR:
        traits.add("x")
    for memory in memories:
        # Each ! reverses the sense of the letters after it.
        groups = script.attributes.get(memory.name, "").lower().split("!")
        accepted, refused = "".join(groups[::2]), "".join(groups[1::2])
        if traits.intersection(accepted) and traits.isdisjoint(refused):
            return memory.name
    return None


class _RegionCounter:
    """The end of each region so far, and the rule for a section that the script does not name (an orphan).

    An orphan is loaded in the same way as the section before it in its region. After one with `AT(address)`,
    its load image is counted only if it directly follows what has been counted.
    """

    def __init__(self, memories: Sequence[Memory]) -> None:
        self.ends = {memory.name: memory.origin for memory in memories}
        self._is_loaded_by_address: dict[str | None, bool] = {}  # by the region that the sections run in

    def note_how_it_is_loaded(self, statement: SectionStatement, runs_in: str | None) -> None:
        """Remember whether a statement has `AT(address)` or `AT> REGION`, for the orphans that follow it."""
        if statement.load_region or statement.has_load_address:
            self._is_loaded_by_address[runs_in] = statement.has_load_address

    def count_where_it_lies(self, orphan: AssignedSection, size: int) -> None:
        """Extend the orphan's regions to cover `size` bytes of it."""
        section, _, runs_in, loads_in = orphan
        if runs_in:
            self.ends[runs_in] = max(self.ends[runs_in], section.address + size)
        if loads_in:
            end = self.ends[loads_in]
            if section.load_address == end or not self._is_loaded_by_address.get(runs_in):
                self.ends[loads_in] = max(end, section.load_address + size)
