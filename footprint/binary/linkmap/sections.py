"""The sections that a link map implies, where there is no ELF file to ask.

`Image` needs these in two cases: a link that overflowed leaves only its map, and some empty sections are in the
map but not in the ELF file. A map gives no section types or flags, so they are inferred from names and addresses.
docs/figures.md says where that can go wrong.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import zip_longest

from footprint.binary.elf import SHF_ALLOC, SHF_TLS, SHF_WRITE, SHT_NOBITS, SHT_PROGBITS, Section
from footprint.binary.linkmap.contents import LinkMap, OutputSection

# What the name of a section suggests about it.
_NOT_ALLOCATED = re.compile(
    r"\.(?:z?debug|comment|stab|line|(?:sh)?strtab|symtab|xt\.|xtensa\.info|gnu_debug|pdr|mdebug|note\.gnu\.avr)"
    r"|.*\.attributes$"
)
_WITHOUT_CONTENT = re.compile(r"bss|noinit|uninit|noload|heap|stack|^COMMON$|^\.scommon", re.IGNORECASE)
_WITH_CONTENT = re.compile(r"text|data|code|func|fast|tcm|table", re.IGNORECASE)
_WRITABLE = re.compile(r"(?<!ro)data|\.got|_array|\.dynamic", re.IGNORECASE)
_HEAP_OR_STACK = re.compile(r"heap|stack", re.IGNORECASE)

_LARGEST_ALIGNMENT = 8192  # a page of flash


def infer_sections(link_map: LinkMap, no_load: Container[str]) -> list[Section]:
    """Return the sections that take memory, as the ELF file would have had them.

    `no_load` has the names of the sections that the linker script marks NOLOAD, if the script is known.
    """
    last_loaded_at = {section.load_address: section for section in link_map.sections if section.address}
    allocated = list(_allocated_sections(link_map))
    sections: list[Section] = []
    previous = None
    for section, following in zip_longest(allocated, allocated[1:]):
        # If a later section has the same load address, this one stored nothing there.
        load_address_is_reused = (
            section.load_address != section.address
            and last_loaded_at.get(section.load_address, section) is not section
        )
        is_nobits = (
            load_address_is_reused
            or section.name in no_load
            or _is_named_like_bss(section)
            or (previous is not None and _continues_bss(section, previous, following))
        )
        previous = _as_elf_section(section, number=len(sections) + 1, is_nobits=is_nobits)
        sections.append(previous)
    return sections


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


def _as_elf_section(section: OutputSection, number: int, is_nobits: bool) -> Section:
    flags = SHF_ALLOC
    if is_nobits or _WRITABLE.search(section.name):
        flags |= SHF_WRITE
    if section.name.startswith((".tbss", ".tdata")):
        flags |= SHF_TLS
    alignment_of_address = section.address & -section.address  # its lowest set bit
    return Section(
        number=number,
        name=section.name,
        type=SHT_NOBITS if is_nobits else SHT_PROGBITS,
        flags=flags,
        address=section.address,
        size=section.size,
        load_address=section.load_address,
        alignment=section.alignment or min(alignment_of_address, _LARGEST_ALIGNMENT),
    )


def _as_empty_section(section: OutputSection) -> Section:
    is_nobits = all(_WITHOUT_CONTENT.search(part.name) for part in section.inputs)
    return Section(
        number=0,
        name=section.name,
        type=SHT_NOBITS if is_nobits else SHT_PROGBITS,
        flags=SHF_ALLOC,
        address=section.address,
        size=0,
        load_address=section.load_address,
        alignment=_LARGEST_ALIGNMENT,
    )


def _allocated_sections(link_map: LinkMap) -> Iterator[OutputSection]:
    """Yield the sections that take memory.

    Debug, INFO and COPY sections take none. They show by their names, or by lying on top of others: at address
    zero when a section is already there, or as a heap and a stack with one address.
    """
    sized = [section for section in link_map.sections if section.size]
    heaps_and_stacks_at = Counter(section.address for section in sized if _HEAP_OR_STACK.search(section.name))
    zero_is_taken = False
    for section in sized:
        if heaps_and_stacks_at[section.address] > 1 and _HEAP_OR_STACK.search(section.name):
            continue
        if section.address == 0:
            if _NOT_ALLOCATED.match(section.name) or (zero_is_taken and section.load_address == 0):
                continue
            zero_is_taken = True
        yield section


def _continues_bss(section: OutputSection, previous: Section, following: OutputSection | None) -> bool:
    """Return whether a section after one like .bss has no content either, although it has a load address.

    GNU ld gives a NOLOAD section after .bss a load address too, though nothing is stored there.
    """
    load_offset = section.load_address - section.address
    if previous.has_contents or not load_offset:
        return False
    inherits_load_address = (
        section.load_address == previous.load_address
        or load_offset == previous.load_address - previous.address
    )
    if not inherits_load_address:
        return False
    if following and following.load_address - following.address != load_offset:
        room = following.load_address - section.load_address
        if section.size <= room < section.size + _LARGEST_ALIGNMENT:
            return False  # the linker left room for its content
    return not any(_WITH_CONTENT.search(name) for name in [section.name, *_input_kinds(section)])


def _is_named_like_bss(section: OutputSection) -> bool:
    if _WITHOUT_CONTENT.search(section.name):
        return True
    return all(_WITHOUT_CONTENT.search(kind) for kind in _input_kinds(section))


def _input_kinds(section: OutputSection) -> list[str]:
    """Return the first part of each input section's name. The rest would mislead: .text.stack_init is code."""
    return [".".join(part.name.split(".")[:2]) for part in section.inputs if part.size]
