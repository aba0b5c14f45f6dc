"""Which bytes of which sections lie in each memory region."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from footprint.binary.elf import SHF_ALLOC, SHF_WRITE, Section
from footprint.binary.figures import Region
from footprint.binary.linker_script.sections import Script, Statement
from footprint.binary.usage import Located, ends_under_gnu_ld, ends_under_lld
from footprint.config.rules import Memory

OUTSIDE = "[no region]"
# How far alignment may push a section past the one before it.
_ALIGNMENT_SLACK = 256


class Charge(NamedTuple):
    """Bytes `start` to `end` of a section, counted from its start, occupy this region."""

    section: Section
    region: str
    start: int
    end: int
    elastic: bool


@dataclass(frozen=True)
class Layout:
    regions: tuple[Region, ...]
    charges: tuple[Charge, ...]
    unnoticed: tuple[tuple[str, int], ...] = ()  # regions that overflow, and by how much, though they link


class _Placement(NamedTuple):
    section: Section
    address: int  # where it runs, or where its initial content is kept


def is_reserved(section: Section, patterns: Sequence[str]) -> bool:
    name = section.name.lower()
    return not section.has_contents and any(fnmatchcase(name, pattern.lower()) for pattern in patterns)


def lay_out(
    sections: Sequence[Section],
    memories: Sequence[Memory],
    reserved: Sequence[str],
    script: Script,
    lld: bool,
) -> Layout:
    located = _locate([section for section in sections if section.flags & SHF_ALLOC], memories, script)
    placed = _by_table(located, memories)
    ends = (ends_under_lld if lld else ends_under_gnu_ld)(located, memories, script)
    if not any(placed[memory.name] for memory in memories):
        placed, memories = _by_kind([section for section in sections if section.takes_memory]), ()
    table = {memory.name: memory for memory in memories}
    summed = [_sum(name, table.get(name), ends.get(name, 0), placed[name], reserved) for name in placed]
    summed = [(region, charges) for region, charges in summed if region.name != OUTSIDE or region.occupied]
    excess = {
        memory.name: max((each.address + each.section.size for each in placed[memory.name]), default=0)
        - memory.end
        for memory in memories
        if ends[memory.name] <= memory.end
    }
    return Layout(
        tuple(region for region, _ in summed),
        tuple(charge for _, charges in summed for charge in charges),
        tuple((name, size) for name, size in excess.items() if size > 0),
    )


def _locate(sections: Sequence[Section], memories: Sequence[Memory], script: Script) -> list[Located]:
    table = {memory.name: memory for memory in memories}
    statements: dict[str, list[Statement]] = {}
    for each in script.statements:
        # ONLY_IF_RO and ONLY_IF_RW describe one section twice.
        statements[each.name] = [each, *statements.get(each.name, [])[:1]]
    reached = {memory: memory.origin for memory in _without_aliases(memories)}

    def place(section: Section, address: int, named: str | None) -> str | None:
        memory = table[named] if named else _memory_of(section, address, reached)
        if memory:
            reached[memory] = max(reached.get(memory, 0), address + section.size)
        return memory.name if memory else None

    located = []
    for section in sections if memories else ():
        # .tbss takes no memory, but the linker still moves up to its alignment.
        sized = section if section.takes_memory else section._replace(size=0)
        fitting = (each for each in statements.get(section.name, ()) if _fits(each, sized, table, reached))
        statement = next(fitting, None)
        runs_in = place(sized, section.address, statement and statement.region)
        loads_in = None
        if section.has_contents and section.load_address != section.address:
            loads_in = place(sized, section.load_address, statement and statement.load_region)
        located.append(Located(section, statement, runs_in, loads_in))
    return located


def _fits(
    statement: Statement, section: Section, table: dict[str, Memory], reached: dict[Memory, int]
) -> bool:
    """A statement that cannot have put the section where it is belongs to some other link."""

    def holds(name: str | None, address: int | None) -> bool:
        if not name or not (memory := table.get(name)):
            return not name
        limit = max(memory.end, reached.get(memory, 0)) + max(_ALIGNMENT_SLACK, section.alignment)
        return address is None or memory.origin <= address <= limit

    return holds(statement.region, section.address if section.size else None) and holds(
        statement.load_region, section.load_address if section.size and section.has_contents else None
    )


def _by_table(located: Sequence[Located], memories: Sequence[Memory]) -> dict[str, list[_Placement]]:
    placed: dict[str, list[_Placement]] = {
        name: [] for name in (*(memory.name for memory in memories), OUTSIDE)
    }
    for section, _, runs_in, loads_in in located:
        if section.takes_memory and section.size:
            placed[runs_in or OUTSIDE].append(_Placement(section, section.address))
            if section.has_contents and section.load_address != section.address:
                placed[loads_in or OUTSIDE].append(_Placement(section, section.load_address))
    return placed


def _without_aliases(memories: Sequence[Memory]) -> Iterator[Memory]:
    """Scripts often fill RAM and go on to describe SRAM1, its first and larger part."""
    first: dict[int, Memory] = {}
    for memory in memories:
        earlier = first.setdefault(memory.origin, memory)
        if earlier is memory or not memory.length <= earlier.length <= 2 * memory.length:
            yield memory


def _memory_of(section: Section, address: int, reached: dict[Memory, int]) -> Memory | None:
    """Only the script says which region it named, so without it go by address."""
    size, slack = section.size, _ALIGNMENT_SLACK
    if all(address != memory.origin for memory in reached):
        slack = max(slack, section.alignment)
    following = [memory for memory, mark in reached.items() if 0 <= address - mark < slack]
    # What follows an overflowing section belongs to its region, even where another region begins.
    if overflowing := [memory for memory in following if reached[memory] > memory.end]:
        return overflowing[0]
    starts_in = [memory for memory in reached if memory.origin <= address < memory.end]
    if not starts_in:
        return next((memory for memory in following if size or address <= memory.end), None)
    # Of regions that overlap, one that holds the section whole; then the one being filled; then the smallest.
    return min(starts_in, key=lambda each: (address + size > each.end, each not in following, each.length))


def _by_kind(sections: Sequence[Section]) -> dict[str, list[_Placement]]:
    """With no region table: flash is what has content, and ram is what is written or copied."""
    sections = [section for section in sections if section.size]
    copied = [each for each in sections if each.has_contents and each.load_address != each.address]
    fixed = [each for each in sections if not each.flags & SHF_WRITE and each.load_address == each.address]

    def in_ram(section: Section) -> bool:
        if section.has_contents and section.load_address != section.address:
            return True
        if not section.flags & SHF_WRITE:
            return False
        if not copied or not fixed:
            return True
        # Where start-up code copies data, a writable section that sits among the code is in flash.
        to_flash = min(abs(section.address - each.address) for each in (fixed[0], fixed[-1]))
        return min(abs(section.address - each.address) for each in (copied[0], copied[-1])) < to_flash

    return {
        "flash": [
            _Placement(each, each.load_address) for each in sections if each.has_contents or not in_ram(each)
        ],
        "ram": [_Placement(each, each.address) for each in sections if in_ram(each)],
    }


def _sum(
    name: str, memory: Memory | None, end: int, placements: list[_Placement], reserved: Sequence[str]
) -> tuple[Region, list[Charge]]:
    charges = []
    mark = 0
    # Of overlays that share an address, the largest comes first and takes the bytes.
    for section, address in sorted(placements, key=lambda each: (each.address, -each.section.size)):
        if (start := max(mark - address, 0)) < section.size:
            charges.append(Charge(section, name, start, section.size, False))
        mark = max(mark, address + section.size)
    occupied = sum(charge.end - charge.start for charge in charges)
    used = max(end - memory.origin, 0) if memory else occupied
    set_aside = {
        index: charge.end - charge.start
        for index, charge in enumerate(charges)
        if is_reserved(charge.section, reserved)
    }
    elastic = 0
    if memory and used == memory.length and set_aside:
        largest = max(set_aside, key=set_aside.__getitem__)
        elastic, charges[largest] = set_aside[largest], charges[largest]._replace(elastic=True)
    origin, length = (memory.origin, memory.length) if memory else (None, None)
    return Region(name, origin, length, used, occupied, sum(set_aside.values()), elastic), charges
