"""The sections that a link map implies, where there is no ELF file to ask.

`Image` needs these in two cases: there is only a map, and some empty sections are in the map but not in the ELF
file. The maps of GNU ld, lld, gold and mold give no section types or flags, so they are inferred from names and
addresses: here which sections take memory, and in section_flags.py what they hold. docs/linkers.md says where
that can go wrong.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence

from footprint.binary.elf import SHF_ALLOC, SHT_NOBITS, SHT_PROGBITS, Section
from footprint.binary.linkmap.contents import LinkMap, OutputSection
from footprint.binary.linkmap.section_flags import LARGEST_ALIGNMENT, Flags, infer_flags, is_named_like_bss

_ONLY_FOR_TOOLS = re.compile(
    r"\.(?:z?debug|comment|stab|line|(?:sh)?strtab|symtab|xt\.|xtensa\.info|gnu_debug|gdb_index|pdr|mdebug|reginfo"
    r"|gptab|note\.(?:gnu\.(?:avr|gold)|stapsdt|GNU-stack)|gnu\.warning|llvm|stack_sizes|defmt|rela?\.)"
    r"|.*\.attributes$"
)
_START_OF_PROGRAM = re.compile(r"text|vector|reset|boot|tcm", re.IGNORECASE)
_HEAP_OR_STACK = re.compile(r"heap|stack", re.IGNORECASE)
# CMSIS's scripts and the Pico SDK's give these no memory. They only check that there is room for them.
_MAY_BE_ONLY_MEASURED = re.compile(r"\.(?:heap|stack\d?_dummy)$")
_STACK_ALIGNMENT = 32


def infer_sections(link_map: LinkMap, no_load: Container[str]) -> list[Section]:
    """Return the sections that take memory, as the ELF file would have had them.

    `no_load` has the names of the sections that the linker script marks NOLOAD, if the script is known.
    """
    allocated = list(_allocated_sections(link_map))
    inferred = zip(allocated, infer_flags(allocated, link_map, no_load), strict=True)
    return [_as_elf_section(section, flags, number) for number, (section, flags) in enumerate(inferred, 1)]


def guess_notes(link_map: LinkMap, no_load: Container[str]) -> tuple[str, ...]:
    """Return a note for each section of which the map alone cannot tell whether it also takes flash."""
    allocated = list(_allocated_sections(link_map))
    return tuple(
        f"the map does not say whether flash holds {section.size:,} B of initial values for {section.name}; "
        f"they are {'counted' if flags.has_content else 'not counted'}, and the ELF file would tell"
        for section, flags in zip(allocated, infer_flags(allocated, link_map, no_load), strict=True)
        if flags.is_guess
    )


def is_partial_link(link_map: LinkMap) -> bool:
    """Return whether this is the map of `ld -r`, in which every section starts at zero."""
    standard = [
        section
        for section in link_map.sections
        if section.size and section.name.startswith((".text", ".rodata", ".data", ".bss"))
    ]
    return len(standard) > 1 and not any(section.address or section.load_address for section in standard)


def with_empty_sections(sections: Sequence[Section], link_map: LinkMap) -> list[Section]:
    """Return the sections together with the empty ones that only the map lists, each in its place.

    An empty section that sets a symbol is left out of the ELF file, but its alignment still takes room.
    """
    present = {section.name for section in sections}
    empty_after: dict[str | None, list[Section]] = {}  # by the name of the section that they follow
    previous_name = None
    for listed in link_map.sections:
        if listed.name in present:
            previous_name = listed.name
        elif listed.has_assignment and listed.address and not listed.size:
            empty_after.setdefault(previous_name, []).append(_as_empty_section(listed))
    merged = empty_after.pop(None, [])
    for section in sections:
        merged.append(section)
        merged += empty_after.pop(section.name, [])
    return merged


def _as_elf_section(section: OutputSection, inferred: Flags, number: int) -> Section:
    alignment_of_address = section.address & -section.address  # its lowest set bit
    return Section(
        number=number,
        name=section.name,
        type=SHT_PROGBITS if inferred.has_content else SHT_NOBITS,
        flags=inferred.flags,
        address=section.address,
        size=section.size,
        load_address=section.load_address,
        alignment=section.alignment or min(alignment_of_address, LARGEST_ALIGNMENT),
    )


def _as_empty_section(section: OutputSection) -> Section:
    return Section(
        number=0,
        name=section.name,
        type=SHT_NOBITS if is_named_like_bss(section) else SHT_PROGBITS,
        flags=SHF_ALLOC,
        address=section.address,
        size=0,
        load_address=section.load_address,
        alignment=LARGEST_ALIGNMENT,
    )


def _allocated_sections(link_map: LinkMap) -> Iterator[OutputSection]:
    """Yield the sections that take memory.

    Debug, INFO and COPY sections take none. They show by their names, or by where they lie: at address zero
    although a section is there already or debug data came first, or as a heap and a stack with one address.
    """
    heaps_and_stacks_at = Counter(
        section.address
        for section in link_map.sections
        if section.size and _HEAP_OR_STACK.search(section.name)
    )
    zero_is_taken = follows_debug_data = False
    previous = None  # the last section at an address that a program may have, even an empty one
    for section in link_map.sections:
        if not section.size:
            previous = section if section.address else previous
            continue
        if _HEAP_OR_STACK.search(section.name) and (
            heaps_and_stacks_at[section.address] > 1 or _is_only_measured(section, previous, link_map)
        ):
            continue
        if section.address == 0:
            if _ONLY_FOR_TOOLS.match(section.name):
                follows_debug_data = True
                continue
            is_stray = follows_debug_data and not _START_OF_PROGRAM.search(section.name)
            if section.load_address == 0 and (zero_is_taken or is_stray):
                continue
            zero_is_taken = True
        elif section.name == ".defmt":  # its strings are numbered from 1
            continue
        previous = section
        yield section


def _is_only_measured(section: OutputSection, previous: OutputSection | None, link_map: LinkMap) -> bool:
    """Return whether a heap or a stack has an address but no memory.

    XC32 makes such sections itself, from a file named like them. Otherwise it shows in the load address: GNU ld
    passes that on from one section in RAM to the next, unless the next takes no memory.
    """
    if [part.object for part in section.inputs] == [section.name.removeprefix(".")]:
        return True
    return (
        link_map.linker == "gnu"
        and previous is not None
        and bool(_MAY_BE_ONLY_MEASURED.match(section.name))
        and section.load_address == section.address
        and previous.load_address != previous.address
        and 0 <= section.address - (previous.address + previous.size) < _STACK_ALIGNMENT
    )
