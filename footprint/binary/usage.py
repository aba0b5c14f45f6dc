"""How far each linker advances in a region, which is what --print-memory-usage prints.

A linker counts what the script assigns to a region. Where no statement names a section, it counts where it lies.
"""

from collections.abc import Sequence
from typing import NamedTuple

from footprint.binary.elf import SHF_EXECINSTR, SHF_WRITE, Section
from footprint.binary.linker_script.sections import Script, Statement
from footprint.config.rules import Memory


class Located(NamedTuple):
    section: Section
    statement: Statement | None
    runs_in: str | None
    loads_in: str | None  # where its content is kept, if that is elsewhere


def ends_under_gnu_ld(
    located: Sequence[Located], memories: Sequence[Memory], script: Script
) -> dict[str, int]:
    ends = _Ends(memories)
    for each in _in_script_order(located, script):
        section, statement, region, _ = each
        size = section.size if section.takes_memory else 0
        if not statement:
            ends.cover(each, size)
            continue
        padding = 0 if statement.has_address or not region else section.address - ends.of[region]
        if not statement.region and statement.has_address:
            region = None
        if region:
            ends.of[region] = max(section.address + size, ends.of[region] if statement.overlaid else 0)
        if not (load_region := ends.load_region(each)) or load_region == region:
            continue
        if section.has_contents and size:
            ends.of[load_region] = section.load_address + size
        elif statement.aligns_with_input:
            ends.of[load_region] += padding + size
        elif section.has_contents and 0 < section.load_address - ends.of[load_region] < section.alignment:
            ends.of[load_region] = section.load_address
    return ends.of


def _in_script_order(located: Sequence[Located], script: Script) -> list[Located]:
    """-Tdata and --section-start move a section to the front of the file's table, but not of the script."""
    places = {statement: place for place, statement in enumerate(script.statements)}
    keyed, place = [], -1
    for each in located:
        place = places[each.statement] if each.statement else place
        keyed.append((place, each))
    return [each for _, each in sorted(keyed, key=lambda pair: pair[0])]


def ends_under_lld(located: Sequence[Located], memories: Sequence[Memory], script: Script) -> dict[str, int]:
    """lld only ever adds to a region, and it adds sections without content too."""
    ends = _Ends(memories)
    before: Section | None = None
    for each in located:
        section, statement, region, _ = each
        if not statement:
            # .tbss follows the section before it, whatever its own region is.
            counts = section.takes_memory or (before and before.flags & SHF_WRITE)
            ends.cover(each if section.size else each._replace(loads_in=None), section.size if counts else 0)
        else:
            fitting = (name for name in ends.of if _suits(section, script.attributes.get(name, "")))
            region = statement.region or next(fitting, region)
            start = ends.of[region] if region and section.takes_memory else before.end if before else 0
            padding = 0 if statement.has_address else -start % max(section.alignment, 1)
            if region and statement.overlaid and statement.region:
                ends.of[region] = max(ends.of[region], section.end)
            elif region and section.takes_memory:
                ends.of[region] = max(start, section.address) + section.size
            elif region:
                ends.of[region] += padding + section.size
            if (load_region := ends.load_region(each)) and load_region != region:
                end = ends.of[load_region] + padding
                ends.of[load_region] = end + -end % max(section.alignment, 1) + section.size
        before = section
    return ends.of


def _suits(section: Section, attributes: str) -> bool:
    """Whether a region's attributes, such as rx or rw!x, let lld put this section there."""
    own = {"a", "w" if section.flags & SHF_WRITE else "r", "x" if section.flags & SHF_EXECINSTR else "a"}
    parts = attributes.lower().split("!")
    return not own.isdisjoint("".join(parts[::2])) and own.isdisjoint("".join(parts[1::2]))


class _Ends:
    def __init__(self, memories: Sequence[Memory]) -> None:
        self.of = {memory.name: memory.origin for memory in memories}
        self._loaded_by_address: dict[str | None, bool] = {}

    def load_region(self, each: Located) -> str | None:
        statement = each.statement
        # A section that the script does not name is loaded as the one before it in its region is.
        if statement and (statement.load_region or statement.has_load_address):
            self._loaded_by_address[each.runs_in] = statement.has_load_address
        return statement.load_region if statement else None

    def cover(self, each: Located, size: int) -> None:
        if each.runs_in:
            self.of[each.runs_in] = max(self.of[each.runs_in], each.section.address + size)
        if not each.loads_in:
            return
        end, address = self.of[each.loads_in], each.section.load_address
        if address == end or not self._loaded_by_address.get(each.runs_in):
            self.of[each.loads_in] = max(end, address + size)
