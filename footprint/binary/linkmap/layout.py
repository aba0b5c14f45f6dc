"""The sections of a link that left a map and no ELF file."""

import re

from footprint.binary.elf import SHF_ALLOC, SHF_TLS, SHF_WRITE, SHT_NOBITS, SHT_PROGBITS, Section
from footprint.binary.linkmap.contents import LinkMap, OutputSection

_NOT_LOADED = re.compile(
    r"\.(?:z?debug|comment|stab|line|(?:sh)?strtab|symtab|xt\.|xtensa\.info|gnu_debug|pdr|mdebug|note\.gnu\.avr)"
    r"|.*\.attributes$"
)
_EMPTY = re.compile(r"bss|noinit|uninit|noload|heap|stack|^COMMON$|^\.scommon", re.IGNORECASE)
_WRITABLE = re.compile(r"(?<!ro)data|\.got|_array", re.IGNORECASE)


def sections_of(link_map: LinkMap) -> list[Section]:
    """A map gives no flags, so they are inferred from names and from how the load address advances."""
    loaded = [
        each for each in link_map.sections if each.size and (each.address or not _NOT_LOADED.match(each.name))
    ]
    last_at = {each.load_address: each for each in link_map.sections if each.address}
    sections = []
    for number, each in enumerate(loaded, 1):
        displaced = each.load_address != each.address and last_at.get(each.load_address, each) is not each
        empty = displaced or _holds_nothing(each)
        flags = SHF_ALLOC | (SHF_WRITE if empty or _WRITABLE.search(each.name) else 0)
        flags |= SHF_TLS if each.name.startswith((".tbss", ".tdata")) else 0
        kind = SHT_NOBITS if empty else SHT_PROGBITS
        sections.append(Section(number, each.name, kind, flags, each.address, each.size, each.load_address))
    return sections


def _holds_nothing(section: OutputSection) -> bool:
    # Only the kind counts: .text.stack_init is code.
    kinds = [".".join(part.name.split(".")[:2]) for part in section.inputs if part.size]
    return bool(_EMPTY.search(section.name)) or all(_EMPTY.search(kind) for kind in kinds)
