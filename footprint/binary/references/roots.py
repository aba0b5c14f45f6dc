"""The roots of a program: the pieces that the linker keeps although nothing refers to them.

An ELF file does not record the linker script's KEEP, so most roots are inferred from names and contents. `graph`
starts its chains at them, and `collect` trusts the words of vector tables and init arrays to be pointers.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from enum import StrEnum

from footprint.binary.elf import EM_ARM, EM_AVR, SHF_EXECINSTR, STT_FUNC
from footprint.binary.references.address_space import DATA, AddressSpace
from footprint.binary.references.input_sections import AddressRange, RangeLookup
from footprint.binary.references.machines.avr.layout import start_up_code
from footprint.binary.references.pointers import PointerFit, find_pointee
from footprint.binary.references.relocations import exported_addresses
from footprint.binary.references.section_names import (
    is_compilers_section,
    is_ordinary_marker,
    is_ordinary_section,
)

_VECTOR_SECTION = re.compile(
    r"(?:^|[._])(?:vectors?|vectortable|intvecs?|ivt)(?:$|[._])|(?-i:[a-z]Vectors?\.text$)", re.I
)
_VECTOR_SYMBOL = re.compile(r"_*(?:g_pfn|isr_|irq_|interrupt_)?(?:vectors|vector_?table)|_*isr_vector", re.I)
_INIT_SECTION = re.compile(r"\.(?:(?:preinit|init|fini)_array|[cd]tors)(?:\.\d+)?|\.init\d?|\.fini\d?")
_INIT_ARRAY_MARKER = re.compile("(?:init|fini)_array|_[cd]tors_")
_START_MARKER = re.compile(r"start|begin")
_STACK_POINTER_ALIGNMENT = 4


class RootKind(StrEnum):
    """Why a piece is a root. Of two equally good chains, the one from the kind that is listed first wins."""

    ENTRY_POINT = "entry point"
    VECTOR_TABLE = "vector table"
    INIT_ARRAY = "init array"
    EXPORTED_SYMBOL = "exported symbol"
    KEPT_SECTION = "kept section"


def tables_between_markers(space: AddressSpace) -> dict[AddressRange, RootKind]:
    """Return ranges such as __start_commands to __stop_commands, which code walks without naming an entry."""
    functions: list[int] | None = None
    tables = {}
    for name, start in space.markers.items():
        if not _START_MARKER.search(name) or is_ordinary_marker(name):
            continue
        if functions is None:
            symbols = space.elf.symbols
            functions = sorted(each.address for each in symbols if each.type == STT_FUNC and each.section > 0)
        kind = RootKind.INIT_ARRAY if _INIT_ARRAY_MARKER.search(name) else RootKind.KEPT_SECTION
        for ending in ("end", "stop"):
            end = space.markers.get(_START_MARKER.sub(ending, name), 0)
            # Markers around functions, such as ESP-IDF's _instruction_reserved_start, are not those of a table.
            if end > start and bisect_left(functions, start) == bisect_left(functions, end):
                tables[AddressRange(start, end)] = kind
    return tables


def find_roots(space: AddressSpace) -> dict[int, RootKind]:
    """Return the kind of each root, by piece number.

    A `KEPT_SECTION` is only a candidate: `graph` counts it as a root if nothing refers to it.
    """
    roots: dict[int, RootKind] = {}
    for address, kind in _roots_by_address(space):
        number = space.piece_at(address)
        if number is not None:
            roots.setdefault(number, kind)

    tables = RangeLookup(list(tables_between_markers(space).items()))
    avr_start_up = start_up_code(space.elf) if space.elf.machine == EM_AVR else range(0)
    has_special_ranges = bool(tables or avr_start_up)
    plain_outputs = {section.name for section in space.sections if is_compilers_section(section.name)}
    for number, piece in enumerate(space.pieces):
        input_section = space.input_sections.at(piece.start)
        is_plain = piece.section.name in plain_outputs and is_compilers_section(input_section or ".text")
        if is_plain and not (has_special_ranges or _VECTOR_SYMBOL.fullmatch(piece.owner.name)):
            continue  # as nearly all are
        if number in roots or not space.can_hold_references(piece):
            continue
        section_names = [piece.section.name]
        if input_section is not None:
            section_names.append(input_section)
        special_names = [name for name in section_names if not is_ordinary_section(name)]

        if _is_named_as_vector_table(space, number, special_names):
            roots[number] = RootKind.VECTOR_TABLE
        elif piece.start in avr_start_up:
            roots[number] = RootKind.ENTRY_POINT
        elif any(map(_INIT_SECTION.fullmatch, section_names)):
            roots[number] = RootKind.INIT_ARRAY
        elif table_kind := tables.at(piece.start):
            roots[number] = table_kind
        elif special_names:
            roots[number] = RootKind.KEPT_SECTION
    return roots


def _roots_by_address(space: AddressSpace) -> Iterator[tuple[int, RootKind]]:
    """Yield the roots that need no name to be recognised. For one piece, the first kind counts."""
    elf = space.elf
    if elf.machine == EM_ARM:
        for address in _cortex_m_vector_tables(space):
            yield address, RootKind.VECTOR_TABLE
    if elf.machine == EM_AVR:
        for name, kind in (("__vectors", RootKind.VECTOR_TABLE), ("__ctors_start", RootKind.INIT_ARRAY)):
            if (table := space.symbol_address(name)) is not None and table != space.symbol_address(
                "__dtors_end"
            ):
                yield table, kind
    # A shared library's entry of 0 means that it has none, but firmware may really start at 0.
    if elf.entry or space.has_fixed_addresses:
        yield space.without_thumb_bit(elf.entry), RootKind.ENTRY_POINT
    for address in exported_addresses(elf).values():
        yield address, RootKind.EXPORTED_SYMBOL


def _cortex_m_vector_tables(space: AddressSpace) -> Iterator[int]:
    """Yield the start of the image, and of its code, if a stack pointer and a reset handler are found there."""
    sections = [section for section in space.elf.sections if section.size]
    code = [section for section in sections if section.flags & SHF_EXECINSTR]
    loaded = [section for section in sections if section.takes_memory and section.has_contents]
    first_sections = {
        min(group, key=lambda section: section.load_address) for group in (code, loaded) if group
    }
    for section in first_sections:
        number, stack_pointer = space.piece_at(section.address), space.word_at(section.address)
        if number is None or stack_pointer is None:
            continue
        if stack_pointer % _STACK_POINTER_ALIGNMENT == 0 and _second_word_is_handler(space, number):
            yield section.address


def _is_named_as_vector_table(space: AddressSpace, number: int, section_names: list[str]) -> bool:
    """A section's name is evidence enough. A symbol called `vectors` may be anything, so its contents must agree."""
    if any(map(_VECTOR_SECTION.search, section_names)):
        return True
    if not _VECTOR_SYMBOL.fullmatch(space.pieces[number].owner.name):
        return False
    return _second_word_is_handler(space, number)


def _second_word_is_handler(space: AddressSpace, number: int) -> bool:
    """Return whether a piece is data whose second word points to a function, as the reset vector does."""
    piece = space.pieces[number]
    if space.mode_at(piece, piece.start) != DATA:
        return False
    pointee = find_pointee(space, space.word_at(piece.start + space.word_size) or 0, number)
    if pointee is None or pointee.fit is not PointerFit.START:
        return False
    return space.mode_at(space.pieces[pointee.piece], pointee.address) != DATA
