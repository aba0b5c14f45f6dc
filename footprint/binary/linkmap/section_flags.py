"""Whether a section in a GNU-style map has content, and whether it is code or writable. sections.py asks.

Content matters most, because a section that is copied to RAM takes flash too. The evidence, strongest first:

1. The script marks it NOLOAD, or a later section has its load address, or its name is like .bss: no content.
2. Its input sections have the compiler's own names, such as .bss.* or .data.*.
3. The linker left room for it before the next load address: content.
4. It is named like a heap or a stack, or lies in RAM with nowhere to be copied from: no content.
5. It follows .bss and only inherits a load address. Nothing tells, so that is a guess, and is reported as one.
"""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from footprint.binary.elf import SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_WRITE
from footprint.binary.linkmap.contents import LinkMap, OutputSection

LARGEST_ALIGNMENT = 8192  # a page of flash

_NAMED_LIKE_BSS = re.compile(
    r"bss|no_?init|uninit|no_?load|common$|dummy$|_reserved$|^\.relro_padding$", re.I
)
_HEAP_OR_STACK = re.compile(r"heap|stack", re.IGNORECASE)
_SUGGESTS_CONTENT = re.compile(r"text|data|code|func|fast|tcm|table", re.IGNORECASE)
# Zephyr's kernel objects, such as ._k_heap.static.pool, have initial values whatever their names suggest.
_KERNEL_OBJECT = r"\._\w+\.static\."
_INPUT_WITH_CONTENT = re.compile(rf"\.(?:text|literal|s?(?:ro)?data)\b|\*data\*|{_KERNEL_OBJECT}")
_CODE = re.compile(
    r"\.(?:text|literal|init|fini|i?plt|iram1|ram_?(?:func|code)|time_critical)\b|\.\w+Vector\.text", re.I
)
_WRITABLE = re.compile(
    r"(?<![a-z])[st]?datas?(?![a-z])|\.(?:got|dynamic|dram1|[cd]tors|jcr|eeprom|tm_clone_table)\b|init_array"
    r"|fini_array|sw_isr_table",
    re.IGNORECASE,
)
_READ_ONLY = re.compile(r"rodata|const|vector|(?<![a-z])text|code|func", re.IGNORECASE)
_THREAD_LOCAL = (".tbss", ".tdata", ".tcommon", ".tls_common")
_NEVER_WRITABLE = ("_", "._", "*", ".rel", ".plt")  # whatever the rest of the name suggests
_LARGEST_GAP = 64  # between neighbours


class Flags(NamedTuple):
    """What is inferred about one section."""

    has_content: bool
    flags: int  # as in an ELF file
    is_guess: bool  # nothing tells whether flash holds initial values for it


def infer_flags(sections: Sequence[OutputSection], link_map: LinkMap, no_load: Container[str]) -> list[Flags]:
    """Return the flags of the map's sections that take memory, in order. `no_load` has the NOLOAD sections' names."""
    last_loaded_at = {section.load_address: section for section in link_map.sections if section.address}
    has_room = _sections_with_room(link_map.sections)
    copied = [section for section in sections if _is_moved(section) and _has_known_content(section)]

    inferred: list[Flags] = []
    for previous, section in zip([None, *sections], sections, strict=False):
        is_guess = is_writable = False
        load_address_is_reused = (
            _is_moved(section) and last_loaded_at.get(section.load_address, section) is not section
        )
        if section.name in no_load or load_address_is_reused or is_named_like_bss(section):
            has_content = False
        elif _has_known_content(section) or id(section) in has_room:
            has_content = True
        elif _HEAP_OR_STACK.search(section.name) or (copied and _lies_beside(section, copied[0], link_map)):
            has_content = False
        elif previous and not inferred[-1].has_content and _inherits_load_address(section, previous):
            is_guess = True
            has_content = any(_SUGGESTS_CONTENT.search(name) for name in [section.name, *_kinds(section)])
        elif previous and not link_map.memories and _continues_variables(section, previous, inferred[-1]):
            has_content = inferred[-1].has_content or bool(inferred[-1].flags & SHF_TLS)
            is_writable = True
        else:
            has_content = True
        flags = _elf_flags(section, has_content) | (SHF_WRITE if is_writable else 0)
        inferred.append(Flags(has_content, flags, is_guess))
    return inferred


def is_named_like_bss(section: OutputSection) -> bool:
    """Return whether its name, or those of all its inputs, say that it has no content. So does having no input."""
    # XC32 gives each function an output section, which is named after it.
    if _NAMED_LIKE_BSS.search(section.name) and not section.name.startswith((".text.", ".rodata.")):
        return True
    return not _has_known_content(section) and all(
        _NAMED_LIKE_BSS.search(kind) or _HEAP_OR_STACK.search(kind) or kind == ".copyrel"
        for kind in _kinds(section)
    )


def _has_known_content(section: OutputSection) -> bool:
    if section.name == ".eh_frame":  # lld may list nothing in it
        return True
    return any(_INPUT_WITH_CONTENT.match(part.name) for part in section.inputs if part.size)


def _kinds(section: OutputSection) -> Iterator[str]:
    """Yield the first part of each input section's name. The rest would mislead: .text.stack_init is code."""
    parts = (part for part in section.inputs if part.size or not section.size)
    return (".".join(part.name.split(".", 2)[:2]) for part in parts)


def _is_moved(section: OutputSection) -> bool:
    return section.load_address != section.address


def _offset(section: OutputSection) -> int:
    return section.load_address - section.address


def _sections_with_room(sections: Sequence[OutputSection]) -> set[int]:
    """Return the `id` of each section for whose content the linker left room at its load address.

    A section that is loaded at the same offset as the one before it proves nothing, since it may only inherit that.
    """
    with_room = set()
    for section, following in pairwise(sections):
        room = following.load_address - section.load_address
        fits = section.size <= room < section.size + LARGEST_ALIGNMENT
        if fits and _is_moved(section) and _offset(following) != _offset(section):
            with_room.add(id(section))
    return with_room


def _inherits_load_address(section: OutputSection, previous: OutputSection) -> bool:
    """GNU ld gives a NOLOAD section after .bss a load address too, though nothing is stored there."""
    return _is_moved(section) and (
        section.load_address == previous.load_address or _offset(section) == _offset(previous)
    )


def _lies_beside(section: OutputSection, copied: OutputSection, link_map: LinkMap) -> bool:
    """Return whether a section with no load address of its own lies in the RAM that another one is copied to."""
    return not _is_moved(section) and any(
        memory.origin <= section.address < memory.end
        and memory.origin <= copied.address < memory.end
        and not memory.origin <= copied.load_address < memory.end
        for memory in link_map.memories
    )


def _continues_variables(section: OutputSection, previous: OutputSection, previous_flags: Flags) -> bool:
    """Return whether a section that nothing is known about lies directly after writable memory, in place.

    Linkers keep writable sections together, with those that have no content last.
    """
    if _is_moved(section) or previous.name == ".relro_padding" or _WRITABLE.search(section.name):
        return False
    gap = section.address - (previous.address + previous.size)
    return bool(previous_flags.flags & SHF_WRITE) and 0 <= gap < _LARGEST_GAP


def _elf_flags(section: OutputSection, has_content: bool) -> int:
    flags = SHF_ALLOC
    kinds = set(_kinds(section))
    if section.name.startswith(_THREAD_LOCAL) or (kinds and kinds.issubset(_THREAD_LOCAL)):
        flags |= SHF_TLS
    if not has_content:
        return flags | SHF_WRITE
    if any(_CODE.match(kind) for kind in kinds):
        flags |= SHF_EXECINSTR
    elif _is_moved(section) and not _READ_ONLY.search(section.name):
        flags |= SHF_WRITE
    if any(_WRITABLE.search(name) for name in [section.name, *kinds] if not name.startswith(_NEVER_WRITABLE)):
        flags |= SHF_WRITE
    return flags
