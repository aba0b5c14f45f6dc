"""The constants and records of the ELF format. Names follow the System V ABI.

The three header records hold a file's fields as they are. `Section` and `Symbol` are what `Elf` makes of them
for the rest of footprint, with names looked up and addresses resolved.
"""

from typing import NamedTuple

MAGIC = b"\x7fELF"

# Word sizes and byte orders
ELFCLASS32, ELFCLASS64 = 1, 2
ELFDATA2LSB, ELFDATA2MSB = 1, 2

# File types
ET_REL = 1  # an object file
ET_EXEC = 2
ET_DYN = 3  # a shared library or a position-independent program
ET_CORE = 4

# Machines
EM_MIPS = 8
EM_ARM = 40
EM_X86_64 = 62
EM_AVR = 83
EM_XTENSA = 94
EM_AARCH64 = 183
EM_RISCV = 243

# Section types
SHT_NULL = 0
SHT_PROGBITS = 1
SHT_SYMTAB = 2
SHT_STRTAB = 3
SHT_RELA = 4
SHT_NOTE = 7
SHT_NOBITS = 8  # has a size but no content in the file, like .bss
SHT_REL = 9
SHT_SHLIB = 10
SHT_DYNSYM = 11
SHT_SYMTAB_SHNDX = 18

# Section flags
SHF_WRITE = 0x1
SHF_ALLOC = 0x2
SHF_EXECINSTR = 0x4
SHF_STRINGS = 0x20
SHF_TLS = 0x400
SHF_COMPRESSED = 0x800

# Special section numbers
SHN_LORESERVE = 0xFF00
SHN_ABS = 0xFFF1
SHN_XINDEX = 0xFFFF  # the real number does not fit in 16 bits, and is stored elsewhere
ABSOLUTE = -1  # footprint's Symbol.section for SHN_ABS, which is a real number under extended numbering

# Program headers
PT_LOAD = 1
PN_XNUM = 0xFFFF  # the real count does not fit in 16 bits, and is stored elsewhere

# Symbol types
STT_NOTYPE = 0
STT_OBJECT = 1
STT_FUNC = 2
STT_SECTION = 3
STT_FILE = 4
STT_TLS = 6
STT_GNU_IFUNC = 10

# Symbol bindings
STB_LOCAL = 0
STB_GLOBAL = 1


class FileHeader(NamedTuple):
    """The ELF header after its 16 identification bytes. The ABI prefixes these names with e_."""

    type: int
    machine: int
    version: int
    entry: int
    phoff: int  # ph is the program header table
    shoff: int  # sh is the section header table
    flags: int
    ehsize: int
    phentsize: int
    phnum: int
    shentsize: int
    shnum: int
    shstrndx: int  # the number of the section that holds the sections' names


class SectionHeader(NamedTuple):
    """One entry of the section header table."""

    name: int  # an offset into the table of section names
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class ProgramHeader(NamedTuple):
    """One entry of the program header table, which describes a segment. Flags and alignment are left out."""

    type: int
    offset: int
    virtual_address: int
    physical_address: int
    file_size: int
    memory_size: int


class Section(NamedTuple):
    """An output section of a program, or a section of an object file."""

    number: int
    name: str
    type: int
    flags: int
    address: int  # where it is at run time: the VMA
    size: int
    load_address: int  # where its content is stored: the LMA
    offset: int = 0  # in the file
    link: int = 0
    info: int = 0
    alignment: int = 1

    @property
    def has_contents(self) -> bool:
        """Whether the file stores bytes for this section, as it does for .data but not for .bss."""
        return self.type != SHT_NOBITS

    @property
    def takes_memory(self) -> bool:
        """Whether the section occupies addresses on the target.

        .tbss is allocated, but it only describes each thread's copy and has no addresses of its own.
        """
        return bool(self.flags & SHF_ALLOC) and not (self.flags & SHF_TLS and self.type == SHT_NOBITS)

    @property
    def is_copied(self) -> bool:
        """Whether its content is stored at one address and used at another, like .data in flash and RAM."""
        return self.has_contents and self.load_address != self.address

    @property
    def end(self) -> int:
        """The run-time address just after its last byte."""
        return self.address + self.size


class Symbol(NamedTuple):
    """One entry of the symbol table."""

    name: str  # as linked: mangled, with suffixes
    address: int  # of its first byte: without the Thumb bit, and never an offset into thread-local storage
    size: int
    type: int
    binding: int
    section: int  # a Section.number, or ABSOLUTE; 0 when undefined or common
    file: str | None = None  # for a local symbol, the name of the STT_FILE entry above it
