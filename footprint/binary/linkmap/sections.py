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
# Many scripts give these no memory, and only check that there is room for them.
_MAY_BE_ONLY_MEASURED = re.compile(r"\.(?:heap|stack\d?_dummy)$")
_STARTUP_OBJECT = re.compile(r"(?:crt0|startup)[^/\\]{0,100}$")
_ZEPHYR_NOINIT = re.compile(r"\.noinit\..*\.\d+$")


def infer_sections(link_map: LinkMap, no_load: Container[str]) -> list[Section]:
    """Return the sections that take memory, as the ELF file would have had them.

    `no_load` has the names of the sections that the linker script marks NOLOAD, if the script is known.
    """
    allocated = list(_allocated_sections(link_map))
    inferred = zip(allocated, infer_flags(allocated, link_map, no_load), strict=True)
    return [_as_elf_section(section, flags, number) for number, (section, flags) in enumerate(inferred, 1)]


def guess_notes(link_map: LinkMap, no_load: Container[str]) -> tuple[str, ...]:
    """Return a note for each thing that `infer_sections` had to guess, or that the map alone leaves out."""
    allocated = list(_allocated_sections(link_map))
    notes = [
        f"The map does not say whether flash holds {section.size:,} B of initial values for {section.name}; "
        f"they are {'counted' if flags.has_content else 'not counted'}."
        for section, flags in zip(allocated, infer_flags(allocated, link_map, no_load), strict=True)
        if flags.is_guess
    ]
    notes += [
        f"The map does not say whether the linker counts the {section.size:,} B of {section.name}; "
        f"they are {'not counted' if _is_only_measured(section) else 'counted'} here."
        for section in _doubtful_heaps_and_stacks(link_map)
    ]
    unnamed = sum(
        part.size
        for section in allocated
        for part in section.inputs
        if _ZEPHYR_NOINIT.match(part.name) and not part.symbols
    )
    if unnamed:
        notes.append(
            f"Any stacks among the {unnamed:,} B of noinit that the map does not name are not in reserved."
        )
    return tuple(notes)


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
    for section in link_map.sections:
        if not section.size:
            continue
        if _HEAP_OR_STACK.search(section.name) and (
            heaps_and_stacks_at[section.address] > 1 or _is_only_measured(section)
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
        yield section


def _is_only_measured(section: OutputSection) -> bool:
    """Return whether a heap or a stack has an address but no memory.

    XC32 makes such sections itself, from a file named like them. CMSIS's start-up code and the Pico SDK's declare
    theirs in assembly with no flags, which gives them no memory unless the script adds some.
    """
    if [part.object for part in section.inputs] == [section.name.removeprefix(".")]:
        return True
    from_startup = sum(part.size for part in section.inputs if _STARTUP_OBJECT.search(part.object))
    return bool(_MAY_BE_ONLY_MEASURED.match(section.name)) and from_startup == section.size


def _doubtful_heaps_and_stacks(link_map: LinkMap) -> Iterator[OutputSection]:
    """Yield those that may or may not take memory, because no other section starts at either of their ends."""
    starts = Counter(section.address for section in link_map.sections if section.size)
    for section in link_map.sections:
        if section.size and _MAY_BE_ONLY_MEASURED.match(section.name):
            is_followed = starts[section.address + section.size] or starts[section.address] > 1
            if not is_followed and link_map.linker == "gnu":
                yield section
