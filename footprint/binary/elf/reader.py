"""The `Elf` class: an ELF file's headers, sections and symbols.

`binary.image` gives it the bytes of a file or of an archive member. The constructor reads only the headers, which
is all that the totals need. Each table is unpacked in bulk on first use, with its offsets and counts checked, so
a damaged file gives an `InputError` and cannot exhaust memory.
"""

import mmap
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from footprint import limits
from footprint.binary.elf import abi
from footprint.binary.elf.abi import FileHeader, ProgramHeader, Section, SectionHeader, Symbol
from footprint.binary.elf.string_table import StringTable
from footprint.binary.elf.symbol_table import ENTRY_BYTES, SymbolColumns, files_of_symbols, pick, read_columns
from footprint.binary.elf.totals import count_totals
from footprint.binary.records import records_from_columns
from footprint.errors import InputError

Bytes = bytes | mmap.mmap

_IDENTIFICATION_BYTES = 16
_EI_CLASS, _EI_DATA = 4, 5
_BITS = {abi.ELFCLASS32: 32, abi.ELFCLASS64: 64}
_BYTE_ORDERS = {abi.ELFDATA2LSB: "<", abi.ELFDATA2MSB: ">"}
_COMMENT_BYTES_READ = 65536
_MAPPING_SYMBOL = rb"\$[adtx]"
_TYPES_WITHOUT_CONTENT = (abi.SHT_NOBITS, abi.SHT_NULL)

# The `struct` format of each record, by word size.
_FILE_HEADER = {32: "HHI3II6H", 64: "HHI3QI6H"}
_SECTION_HEADER = {32: "II4III2I", 64: "II4QII2Q"}
_PROGRAM_HEADER = {32: "6I8x", 64: "I4x5Q8x"}


class Elf:
    """An ELF file of either word size and byte order. `name` is what messages call it."""

    def __init__(self, data: Bytes, name: str) -> None:
        self.data = data
        self.name = name
        # debug_file.py sets these two for a file on disk. An archive's member has neither.
        self.path: Path | None = None
        self.find_debug_file: Callable[[Elf], Elf | None] | None = None
        identification = self._slice(0, _IDENTIFICATION_BYTES, "its header")
        if identification[_EI_CLASS] not in _BITS or identification[_EI_DATA] not in _BYTE_ORDERS:
            raise self.damaged("its header names no known word size or byte order")
        self.bits = _BITS[identification[_EI_CLASS]]
        self.byte_order = _BYTE_ORDERS[identification[_EI_DATA]]  # as `struct` spells it

        (fields,) = self._unpack(_FILE_HEADER[self.bits], _IDENTIFICATION_BYTES, count=1, what="its header")
        header = FileHeader._make(fields)
        self.type = header.type
        self.machine = header.machine
        self.entry = header.entry
        if self.type == abi.ET_CORE:
            raise InputError(f"{name}: is a core dump, not a program")

        self._header = header
        self._section_headers = self._read_section_headers()
        self._check_section_bounds()
        self.sizes = count_totals(self._header, self._section_headers)

    def damaged(self, cause: str) -> InputError:
        """Return the error to raise when part of this file cannot be read."""
        return InputError(f"{self.name}: is cut short or damaged: {cause}")

    def contents(self, section: Section) -> bytes:
        """Return the bytes that the file stores for a section, which are none for one like .bss."""
        if section.type in _TYPES_WITHOUT_CONTENT:
            return b""
        return self._slice(section.offset, section.size, f"section {section.name}")

    def view(self, section: Section) -> memoryview:
        """Return `contents` without a copy. Only the parts that are looked at are then read from the disk."""
        if section.type in _TYPES_WITHOUT_CONTENT or not section.size:
            return memoryview(b"")
        self._require_within_file(section.offset + section.size, f"section {section.name}")
        return memoryview(self.data)[section.offset : section.offset + section.size]

    def release_pages(self) -> None:
        """Give back the memory of what has been read so far. Call this after copying a large table."""
        if sys.platform != "win32" and isinstance(self.data, mmap.mmap):
            self.data.madvise(mmap.MADV_DONTNEED)

    def section(self, name: str) -> Section | None:
        """Return the first section with this name, if there is one."""
        return next((section for section in self.sections if section.name == name), None)

    @cached_property
    def sections(self) -> list[Section]:
        """All sections, indexed by their number.

        In an object file every section starts at zero, so the allocated ones are laid end to end here, as a
        plain link would lay them. That gives each of their bytes an address of its own.
        """
        names = self._string_table(self._header.shstrndx)
        segments = self._load_segments()
        pairs = len(self._section_headers) * len(segments)
        limits.require(pairs, limits.COMPARISONS, where=self.name, what="pairs of a section and a segment")
        sections = []
        next_address = 0
        for number, header in enumerate(self._section_headers):
            name, kind, flags, address, offset, size, link, info, align, _ = header
            if self.type == abi.ET_REL and flags & abi.SHF_ALLOC:
                address = next_address
                next_address += size
            load_address = address
            if flags & abi.SHF_ALLOC and kind != abi.SHT_NOBITS:
                load_address = _find_load_address(header, address, segments)
            # The arguments are in the order of Section's fields. Keywords would slow this loop down.
            sections.append(
                Section(
                    number, names[name], kind, flags, address, size, load_address, offset, link, info, align
                )
            )
        return sections

    @cached_property
    def symbol_table(self) -> Section | None:
        """The section of the full symbol table, or else that of the dynamic one."""
        for wanted in (abi.SHT_SYMTAB, abi.SHT_DYNSYM):
            for section in self.sections:
                if section.type == wanted:
                    return section
        return None

    @property
    def is_stripped(self) -> bool:
        """Whether `symbols` lacks the full symbol table. There may still be dynamic symbols."""
        return not self.own_symbol_count and not self._debug_file_with_symbols

    @property
    def own_symbol_count(self) -> int:
        """The number of entries in this file's own full symbol table, which is 0 if it has none."""
        table = self.symbol_table
        if table is None or table.type != abi.SHT_SYMTAB:
            return 0
        return table.size // ENTRY_BYTES[self.bits]

    @property
    def has_mode_bit(self) -> bool:
        """Whether the lowest bit of a function's address selects Thumb or a compressed MIPS instruction set."""
        return self.machine in (abi.EM_ARM, abi.EM_MIPS)

    @property
    def has_dwarf(self) -> bool:
        """Whether this file itself holds DWARF debug data."""
        return bool(self.section(".debug_info") or self.section(".zdebug_info"))

    @cached_property
    def debug_file(self) -> "Elf | None":
        """The separate file with this one's symbols and DWARF, if it has one. It is looked for on first use."""
        return self.find_debug_file(self) if self.find_debug_file else None

    @cached_property
    def relocation_tables(self) -> dict[int, Section]:
        """The relocation sections, by the number of the section that each applies to."""
        return {
            section.info: section for section in self.sections if section.type in (abi.SHT_REL, abi.SHT_RELA)
        }

    @cached_property
    def tls_address(self) -> int:
        """Where thread-local storage starts. Its variables are listed by their offset from here."""
        return min((section.address for section in self.sections if section.flags & abi.SHF_TLS), default=0)

    @cached_property
    def symbols(self) -> list[Symbol]:
        """The entries of `symbol_table` in their own order, each with the address of its first byte.

        If the debug file has symbols that were stripped from this file, they are that file's entries.
        """
        return self._read_symbols(only_named=False)

    @cached_property
    def named_symbols(self) -> list[Symbol]:
        """`symbols` without $t, $d and the like, which only mark where code and data start, and can be most of them.

        They are in the order of their values. Sizes are attributed by address, which is quicker if the symbols lie
        in memory in that order too.
        """
        return self._read_symbols(only_named=True)

    @cached_property
    def comment(self) -> tuple[str, ...]:
        """The distinct lines of the .comment section, sorted. They name the compilers and the linker."""
        section = self.section(".comment")
        if section is None:
            return ()
        text = self.contents(section)[:_COMMENT_BYTES_READ].decode("utf-8", "replace")
        return tuple(sorted({line.strip() for line in text.split("\0") if line.strip()}))

    def size_warning(self) -> str | None:
        """Return a warning if this file's sizes do not describe a program, and otherwise None."""
        if not self._section_headers:
            return "has no section headers, so its sizes read as zero"
        if not self.sizes.text and any(section.name.startswith(".gnu.lto_") for section in self.sections):
            return "holds only LTO bytecode, which has no size until it is linked"
        for header in self._section_headers:
            if header.flags & abi.SHF_ALLOC and header.type not in (abi.SHT_NOBITS, abi.SHT_NOTE):
                return None
        # `objcopy --only-keep-debug` keeps the sizes of the sections, but drops their content.
        has_debug_data = any(section.name.startswith((".debug", ".zdebug")) for section in self.sections)
        if has_debug_data or self.sizes.text:
            return "holds only debug data, so its sizes are not those of the program"
        return None

    @cached_property
    def _debug_file_with_symbols(self) -> "Elf | None":
        """The debug file, if it has more symbols. Relocations that were kept refer to this file's own by number."""
        debug = self.debug_file
        if debug is None or debug.own_symbol_count <= self.own_symbol_count:
            return None
        for section in self.sections:
            if section.type in (abi.SHT_REL, abi.SHT_RELA) and not section.flags & abi.SHF_ALLOC:
                return None
        return debug

    def _read_symbols(self, *, only_named: bool) -> list[Symbol]:
        if debug := self._debug_file_with_symbols:
            return self._adopt_symbols(debug, debug.named_symbols if only_named else debug.symbols)
        table = self.symbol_table
        if table is None:
            return []
        count = table.size // ENTRY_BYTES[self.bits]
        limits.require(count, limits.SYMBOLS, where=self.name, what="symbols")
        columns = read_columns(
            self._slice(table.offset, count * ENTRY_BYTES[self.bits], "its symbol table"),
            bits=self.bits,
            byte_order=self.byte_order,
        )
        strings = self._string_table(table.link)
        extended_numbers = self._extended_section_numbers(table, count)
        self.release_pages()
        files = files_of_symbols(columns, strings)
        if only_named:
            unwanted = strings.offsets_of(_MAPPING_SYMBOL)
            numbers = [number for number, offset in enumerate(columns.name_offsets) if offset not in unwanted]
            numbers.sort(key=columns.values.__getitem__)
            columns, files = columns.select(numbers), pick(files, numbers)
            extended_numbers = extended_numbers and pick(extended_numbers, numbers)

        names = strings.names_at(columns.name_offsets)
        types, bindings = columns.types, columns.bindings
        sections = self._sections_of_symbols(columns, extended_numbers)
        addresses = self._addresses_of_symbols(columns.values, types, sections)
        return records_from_columns(Symbol, names, addresses, columns.sizes, types, bindings, sections, files)

    def _sections_of_symbols(self, columns: SymbolColumns, extended_numbers: Sequence[int]) -> list[int]:
        def existing(number: int) -> int:
            """As binutils does, take a symbol whose section was stripped for an absolute one."""
            return number if number < len(self._section_headers) else abi.ABSOLUTE

        by_index = {}
        for index in set(columns.section_indexes):
            if index < abi.SHN_LORESERVE:
                by_index[index] = existing(index)
            else:
                by_index[index] = abi.ABSOLUTE if index == abi.SHN_ABS else 0
        if not extended_numbers:
            return [by_index[index] for index in columns.section_indexes]
        return [
            existing(extended) if index == abi.SHN_XINDEX else by_index[index]
            for index, extended in zip(columns.section_indexes, extended_numbers, strict=True)
        ]

    def _addresses_of_symbols(
        self, values: Sequence[int], types: bytes, sections: Sequence[int]
    ) -> list[int]:
        code_types = (abi.STT_FUNC, abi.STT_GNU_IFUNC) if self.has_mode_bit else ()
        addresses = [
            value & ~1 if kind in code_types else value for value, kind in zip(values, types, strict=True)
        ]
        is_object_file = self.type == abi.ET_REL
        if is_object_file or abi.STT_TLS in types:
            for number, section in enumerate(sections):
                if is_object_file and section > 0:
                    addresses[number] += self.sections[section].address
                elif types[number] == abi.STT_TLS:
                    addresses[number] += self.tls_address
        return addresses

    def _adopt_symbols(self, debug: "Elf", symbols: Sequence[Symbol]) -> list[Symbol]:
        """Return the debug file's symbols with this file's section numbers, which stripping may have changed."""
        by_start = {(section.name, section.address): section.number for section in self.sections}
        by_range = {(section.name, section.address, section.end): section.number for section in self.sections}
        numbers = {0: 0, abi.ABSOLUTE: abi.ABSOLUTE}
        for section in debug.sections[1:]:
            number = by_range.get((section.name, section.address, section.end))
            numbers[section.number] = number or by_start.get((section.name, section.address), abi.ABSOLUTE)
        return [symbol._replace(section=numbers[symbol.section]) for symbol in symbols]

    def _read_section_headers(self) -> list[SectionHeader]:
        header, layout = self._header, _SECTION_HEADER[self.bits]
        if not header.shoff:
            return []
        if header.shentsize != _record_size(layout):
            raise self.damaged(f"its section headers are {header.shentsize} bytes each")
        if not header.shnum or header.shstrndx == abi.SHN_XINDEX or header.phnum == abi.PN_XNUM:
            (first,) = self._unpack(layout, header.shoff, count=1, what="its section table")
            header = self._header = _with_extended_numbering(header, SectionHeader._make(first))
        limits.require(header.shnum, limits.SECTIONS, where=self.name, what="sections")
        records = self._unpack(layout, header.shoff, count=header.shnum, what="its section table")
        return list(map(SectionHeader._make, records))

    def _check_section_bounds(self) -> None:
        length = len(self.data)
        total = 0
        for header in self._section_headers:
            if header.size and header.type not in _TYPES_WITHOUT_CONTENT:
                end = header.offset + header.size
                if end > length:
                    raise self.damaged(f"a section ends at byte {end:,}, but the file has {length:,}")
                total += header.size
        # Sections may overlap, so a small file can describe far more content than it holds.
        limits.require(total, limits.BINARY_BYTES, where=self.name, what="bytes in sections")

    def _load_segments(self) -> list[ProgramHeader]:
        """Return the PT_LOAD segments, or none if their physical addresses mean nothing."""
        header, layout = self._header, _PROGRAM_HEADER[self.bits]
        if not header.phoff or not header.phnum:
            return []
        if header.phentsize != _record_size(layout):
            raise self.damaged(f"its program headers are {header.phentsize} bytes each")
        limits.require(header.phnum, limits.SEGMENTS, where=self.name, what="segments")
        records = self._unpack(layout, header.phoff, count=header.phnum, what="its program header table")
        segments = list(map(ProgramHeader._make, records))
        loaded = [segment for segment in segments if segment.type == abi.PT_LOAD]
        # Some linkers leave every physical address zero; binutils then takes the virtual ones.
        all_at_zero = not any(segment.physical_address for segment in segments)
        if all_at_zero and len([segment for segment in loaded if segment.memory_size]) > 1:
            return []
        return loaded

    def _extended_section_numbers(self, table: Section, count: int) -> Sequence[int]:
        """Return each symbol's section number from the table that a file with very many sections has for it."""
        for section in self.sections:
            if section.type == abi.SHT_SYMTAB_SHNDX and section.link == table.number:
                return [
                    number for (number,) in self._unpack("I", section.offset, count=count, what=section.name)
                ]
        return []

    def _string_table(self, number: int) -> StringTable:
        table = b""
        if number and self._section_headers:
            if number >= len(self._section_headers):
                raise self.damaged(f"it has no section {number} to take names from")
            header = self._section_headers[number]
            table = self._slice(header.offset, header.size, "a string table")
        return StringTable(table, where=self.name, damaged=self.damaged)

    def _unpack(self, layout: str, offset: int, *, count: int, what: str) -> Iterator[tuple[Any, ...]]:
        layout = self.byte_order + layout
        return struct.iter_unpack(layout, self._slice(offset, count * struct.calcsize(layout), what))

    def _slice(self, offset: int, size: int, what: str) -> bytes:
        if not size:
            return b""
        self._require_within_file(offset + size, what)
        return self.data[offset : offset + size]

    def _require_within_file(self, end: int, what: str) -> None:
        if end > len(self.data):
            raise self.damaged(f"{what} ends at byte {end:,}, but the file has {len(self.data):,}")


def _record_size(layout: str) -> int:
    return struct.calcsize("<" + layout)  # with a byte order, `struct` adds no padding


def _with_extended_numbering(header: FileHeader, first: SectionHeader) -> FileHeader:
    """Fill in the numbers that do not fit in the ELF header's 16 bits. The first section header holds them."""
    if not header.shnum:
        header = header._replace(shnum=first.size)
    if header.shstrndx == abi.SHN_XINDEX:
        header = header._replace(shstrndx=first.link)
    if header.phnum == abi.PN_XNUM:
        header = header._replace(phnum=first.info)
    return header


def _find_load_address(section: SectionHeader, address: int, segments: Sequence[ProgramHeader]) -> int:
    """Return where a section's content is stored, given the address at which it runs.

    A PHDRS block can pack sections that run far apart into one segment, so the file offset decides which segment
    holds a section. One that also agrees with the section's address is preferred.
    """
    load_address = address
    for segment in segments:
        distance = section.offset - segment.offset
        if 0 <= distance <= segment.file_size - section.size:
            if address - segment.virtual_address == distance:
                return segment.physical_address + distance
            if section.size:
                load_address = segment.physical_address + distance
    return load_address
