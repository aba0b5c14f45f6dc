"""Which region each section runs in, and which one its content is loaded in.

Only the linker script says which region a section was assigned to (`> RAM AT> FLASH`); neither the ELF file nor
the map records it. So the script is followed where it agrees with the section's addresses, and otherwise the
region is inferred from the address. layout.py calls this module, and passes the result on to usage.py.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from footprint.binary.elf import Section
from footprint.binary.linker_script.contents import LinkerScript, SectionStatement
from footprint.binary.regions.kinds import kind_by_name
from footprint.binary.regions.sdks import is_outside_regions
from footprint.config.rules import Memory

# How far alignment may push a section past the one before it.
_ALIGNMENT_SLACK = 256
# How many sections after a spacer are searched for one that it steps over.
_LOOK_AHEAD = 64


class AssignedSection(NamedTuple):
    """A section with the names of its regions. A region is None where the address lies outside all of them."""

    section: Section
    statement: SectionStatement | None  # the statement of the script that placed it, if that is known
    runs_in: str | None
    loads_in: str | None  # None unless the section is copied


def assign_regions(
    sections: Sequence[Section],
    memories: Sequence[Memory],
    script: LinkerScript,
    *,
    spacers: Collection[Section] = (),
    is_known_to_fit: bool = False,
) -> list[AssignedSection]:
    """Return the regions of each section, in order. With no region table, the list is empty.

    `is_known_to_fit` says that a section which starts past a region is no overflow of it, as in a link that succeeded.
    """
    if not memories:
        return []
    statements = _statements_by_name(script)
    finder = _RegionFinder(memories, is_known_to_fit)
    assigned = []
    for index, section in enumerate(sections):
        if is_outside_regions(section):
            assigned.append(AssignedSection(section, None, runs_in=None, loads_in=None))
            continue
        # .tbss takes no memory, but the linker still moves up to its alignment.
        sized = section if section.takes_memory else section._replace(size=0)
        statement = finder.choose_statement(sized, statements.get(section.name, ()))
        named_region = named_load_region = None
        if statement:
            named_region, named_load_region = statement.region, statement.load_region
        loads_in = None
        if section in spacers:
            runs_in = finder.place_spacer(
                section, named_region, later=sections[index + 1 : index + _LOOK_AHEAD]
            )
        else:
            runs_in = finder.place(sized, section.address, named_region)
        if section.is_copied and section not in spacers:
            loads_in = finder.place(sized, section.load_address, named_load_region)
        assigned.append(AssignedSection(section, statement, runs_in=runs_in, loads_in=loads_in))
    return assigned


def _statements_by_name(script: LinkerScript) -> dict[str, list[SectionStatement]]:
    """Return the last two statements for each name, last first. ONLY_IF_RO and ONLY_IF_RW describe a section twice."""
    statements: dict[str, list[SectionStatement]] = {}
    for statement in reversed(script.statements):
        same_name = statements.setdefault(statement.name, [])
        if len(same_name) < 2:
            same_name.append(statement)
    return statements


class _RegionFinder:
    """Places sections one after another, and remembers how far each region has been filled."""

    def __init__(self, memories: Sequence[Memory], is_known_to_fit: bool) -> None:
        self._is_known_to_fit = is_known_to_fit
        self._stepped_over: dict[Memory, range] = {}
        self._named_kinds = {memory: kind_by_name(memory.name) for memory in memories}
        self._table = {memory.name: memory for memory in memories}
        # An alias joins these only when the script puts something in it.
        self._filled_to = {memory: memory.origin for memory in _without_aliases(memories)}
        self._latest: Memory | None = None

    def choose_statement(
        self, section: Section, statements: Sequence[SectionStatement]
    ) -> SectionStatement | None:
        """Return the first statement that can have put the section where it is. Others belong to another link."""
        address = load_address = None  # the address of nothing rules nothing out
        if section.size:
            address = section.address
            if section.has_contents:
                load_address = section.load_address
        for statement in statements:
            runs_there = self._can_hold(statement.region, section, address)
            if runs_there and self._can_hold(statement.load_region, section, load_address):
                return statement
        return None

    def place(self, section: Section, address: int, named_region: str | None) -> str | None:
        """Put a section in the region that the script named, or else in the one at its address. Return its name."""
        memory = self._table[named_region] if named_region else self._find_by_address(section, address)
        if memory is None:
            return None
        self._filled_to[memory] = max(self._filled_to.get(memory, 0), address + section.size)
        self._latest = memory
        return memory.name

    def place_spacer(self, spacer: Section, named_region: str | None, later: Sequence[Section]) -> str | None:
        """Put a spacer in a region other than that of the sections which it steps over. Return its name."""
        address = spacer.address
        sharing = [memory for memory in self._table.values() if memory.origin <= address < memory.end]
        for memory in sharing:
            self._filled_to.setdefault(memory, memory.origin)
        unfilled = [memory for memory in sharing if self._filled_to[memory] <= address]
        if not named_region and unfilled:
            # The table lists windows in the order of their contents, so leave the first to what lies under it.
            is_ahead = any(other.has_contents and address <= other.address < spacer.end for other in later)
            unfilled = unfilled[::-1] if is_ahead else unfilled
            named_region = min(unfilled, key=lambda memory: address - self._filled_to[memory]).name
        name = self.place(spacer, address, named_region)
        if name:
            self._stepped_over[self._table[name]] = range(address, spacer.end)
        return name

    def _can_hold(self, region: str | None, section: Section, address: int | None) -> bool:
        if not region:
            return True
        memory = self._table.get(region)
        if memory is None:
            return False
        if address is None:
            return True
        end = max(memory.end, self._filled_to.get(memory, 0))  # the region may have overflowed
        return memory.origin <= address <= end + max(_ALIGNMENT_SLACK, section.alignment)

    def _find_by_address(self, section: Section, address: int) -> Memory | None:
        filled_to = self._filled_to
        slack = _ALIGNMENT_SLACK
        if all(address != memory.origin for memory in filled_to):
            slack = max(slack, section.alignment)
        being_filled = [memory for memory, end in filled_to.items() if 0 <= address - end < slack]

        # What follows an overflowing section belongs to its region, even where another region begins.
        for memory in being_filled:
            if filled_to[memory] > memory.end:
                return memory

        # Of regions that overlap, take one that holds the section whole and has not stepped over it. Then RAM for
        # variables; then the one being filled, which after a spacer is the spacer's; then the smallest.
        def preference(memory: Memory) -> tuple[bool, bool, bool, bool, bool, int]:
            return (
                address + section.size > memory.end,
                address in self._stepped_over.get(memory, ()),
                bool(section.size) and not section.has_contents and self._named_kinds[memory] == "flash",
                memory not in being_filled,
                not (memory is self._latest and memory in self._stepped_over),
                memory.length,
            )

        containing = [memory for memory in filled_to if memory.origin <= address < memory.end]
        if containing:
            return min(containing, key=preference)

        # The section starts at or after the end of a region, and may be the first to overflow it.
        # It is not if the link succeeded, or if alignment cannot have put it there: then it has a fixed address.
        for memory in being_filled:
            if not section.size:
                if address <= memory.end:
                    return memory
            elif not self._is_known_to_fit and _can_follow(filled_to[memory], address):
                return memory
        return None


def _can_follow(end: int, address: int) -> bool:
    """Return whether rounding `end` up to some power of two gives the address. A script may align a section further."""
    return address - end < max(address & -address, 1)


def _without_aliases(memories: Sequence[Memory]) -> Iterator[Memory]:
    """Leave out each region that has the origin of an earlier one, and between half and all of its length.

    Scripts often fill RAM and go on to describe SRAM1, its first and larger part. Flash and RAM at the same
    addresses are not aliases.
    """
    first_at: dict[int, Memory] = {}
    for memory in memories:
        first = first_at.setdefault(memory.origin, memory)
        is_alias = first is not memory and memory.length <= first.length <= 2 * memory.length
        if not is_alias or {kind_by_name(first.name), kind_by_name(memory.name)} == {"flash", "ram"}:
            yield memory
