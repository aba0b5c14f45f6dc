"""The text, data and bss totals of an ELF file, counted exactly as GNU `size` counts them.

The rule is that of size.c in binutils. It sees a file through the BFD library, which hides a few sections from
it, so they are left out here too. `Elf` calls this module when it opens a file.
"""

from collections.abc import Sequence

from footprint.binary.elf.abi import (
    ET_DYN,
    ET_REL,
    SHF_ALLOC,
    SHF_EXECINSTR,
    SHF_WRITE,
    SHT_NOBITS,
    SHT_NULL,
    SHT_REL,
    SHT_RELA,
    SHT_SHLIB,
    SHT_STRTAB,
    SHT_SYMTAB,
    SHT_SYMTAB_SHNDX,
    FileHeader,
    SectionHeader,
)
from footprint.binary.figures import Sizes

_RELOCATION_TYPES = (SHT_REL, SHT_RELA)
_TYPES_THAT_BFD_READS = frozenset((SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_REL, SHT_SHLIB, SHT_SYMTAB_SHNDX))


def count_totals(file_header: FileHeader, sections: Sequence[SectionHeader]) -> Sizes:
    """Sum the allocated sections: text is code or read-only, data is writable with content, bss is the rest."""
    text = data = bss = 0
    symbol_table = _symbol_table_number(sections)
    for number, section in enumerate(sections):
        flags = section.flags
        if not flags & SHF_ALLOC or section.type == SHT_NULL:
            continue
        if section.type in _TYPES_THAT_BFD_READS and _is_hidden_by_bfd(
            number, sections=sections, file_header=file_header, symbol_table=symbol_table
        ):
            continue
        if flags & SHF_EXECINSTR or not flags & SHF_WRITE:
            text += section.size
        elif section.type != SHT_NOBITS:
            data += section.size
        else:
            bss += section.size
    return Sizes(text, data, bss)


def _symbol_table_number(sections: Sequence[SectionHeader]) -> int:
    """Return the section number of the first symbol table, or 0 if there is none."""
    for number, section in enumerate(sections):
        if section.type == SHT_SYMTAB:
            return number
    return 0


def _is_hidden_by_bfd(
    number: int, *, sections: Sequence[SectionHeader], file_header: FileHeader, symbol_table: int
) -> bool:
    """BFD makes no section of the tables that it reads itself, even where they are allocated."""
    section = sections[number]
    if section.type == SHT_SYMTAB:
        return file_header.type != ET_DYN or number != symbol_table
    if section.type == SHT_STRTAB:
        holds_symbol_names = symbol_table > 0 and number == sections[symbol_table].link
        return number == file_header.shstrndx or holds_symbol_names
    if section.type in _RELOCATION_TYPES:
        uses_symbol_table = symbol_table > 0 and section.link == symbol_table
        has_target = 0 < section.info < len(sections) and sections[section.info].type not in _RELOCATION_TYPES
        return file_header.type == ET_REL and uses_symbol_table and has_target
    return True
