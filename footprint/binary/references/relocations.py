"""The references that a file states as relocations, so that nothing has to be guessed.

There are two kinds, and `collect` uses both. Dynamic relocations are for the loader, and are the only record of the
pointers in position-independent data. Emitted relocations are the linker's own, which stay in the file only if it
was linked with --emit-relocs. Names follow the System V ABI and its processor supplements.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from footprint.binary import elf as abi
from footprint.binary.elf import Elf, Section, Symbol
from footprint.binary.references.address_space import DATA, FUNCTION_OR_VARIABLE, AddressSpace
from footprint.binary.references.reference import Reference

_SHT_RELR = 19
_RELR_BITMAP_FLAG = 1
_ELF32_R_SYM_SHIFT, _ELF64_R_SYM_SHIFT = 8, 32  # r_info holds the symbol's index above the type
_ST_TYPE_MASK = 0xF  # of st_info
_LOCAL_LABEL_PREFIX = ".L"

_R_ARM_ABS32, _R_ARM_TARGET1 = 2, 38
_R_RISCV_GPREL_I, _R_RISCV_GPREL_S = 47, 48
_R_X86_64_64, _R_X86_64_32, _R_X86_64_32S = 1, 10, 11
_R_XTENSA_32, _R_XTENSA_SLOT0_OP = 1, 20
_IRELATIVE = {abi.EM_X86_64: 37, abi.EM_AARCH64: 1032, abi.EM_ARM: 160, abi.EM_RISCV: 58}
_ELF32_SYM_SIZE, _ELF64_SYM_SIZE = 16, 24
_LONGEST_IMPORT = 4096
_ARM_ABSOLUTE = (_R_ARM_ABS32, _R_ARM_TARGET1)
_RISCV_GP_RELATIVE = (_R_RISCV_GPREL_I, _R_RISCV_GPREL_S)
_X86_64_ABSOLUTE = (_R_X86_64_64, _R_X86_64_32, _R_X86_64_32S)


class _RelocationEntry(NamedTuple):
    place: int  # r_offset, which is an address in a linked file
    symbol_index: int
    type: int
    addend: int | None  # None in an SHT_REL table


def emitted_relocation_tables(elf: Elf) -> list[Section]:
    """Return the relocation sections that --emit-relocs left for loaded sections. They need the symbol table."""
    return [
        section
        for section in elf.sections
        if section.type in (abi.SHT_REL, abi.SHT_RELA)
        and not section.flags & abi.SHF_ALLOC
        and section.info < len(elf.sections)
        and elf.sections[section.info].flags & abi.SHF_ALLOC
        and not elf.is_stripped
    ]


def emitted_places(elf: Elf) -> set[int]:
    """Return the places that --emit-relocs has a relocation for, whether or not it leads anywhere."""
    return {
        entry.place for table in emitted_relocation_tables(elf) for entry in _read_relocations(elf, table)
    }


def emitted_references(
    space: AddressSpace, literal_loads: Mapping[int, Sequence[int]]
) -> Iterator[Reference]:
    """Yield the references that --emit-relocs recorded.

    One that names a section or a local label, rather than a symbol, is uncertain: it may be a section anchor.
    A shared literal has the relocation, but each of its `literal_loads` makes the reference.
    """
    elf = space.elf
    for table in emitted_relocation_tables(elf):
        for relocation in _read_relocations(elf, table):
            if not 0 < relocation.symbol_index < len(elf.symbols):
                continue
            symbol = elf.symbols[relocation.symbol_index]
            if symbol.section <= 0 or not elf.sections[symbol.section].takes_memory:
                continue
            address = _emitted_target(space, relocation, symbol)
            for place in literal_loads.get(relocation.place, (relocation.place,)):
                reference = _make_reference(
                    space,
                    place=place,
                    address=address,
                    place_section=elf.sections[table.info],
                    target_section=elf.sections[symbol.section],
                    is_uncertain=symbol.type == abi.STT_SECTION
                    or symbol.name.startswith(_LOCAL_LABEL_PREFIX),
                )
                if reference:
                    yield reference


def _emitted_target(space: AddressSpace, relocation: _RelocationEntry, symbol: Symbol) -> int | None:
    """Return the address that a relocation refers to, or None if that is unknown or only a marker."""
    machine, addend = space.elf.machine, relocation.addend
    if machine == abi.EM_RISCV and relocation.type in _RISCV_GP_RELATIVE:
        addend = None  # after relaxation it no longer leads to the target
    if machine == abi.EM_XTENSA:
        if relocation.type not in (_R_XTENSA_32, _R_XTENSA_SLOT0_OP):
            return None  # a hint for relaxation, or a difference
        if symbol.type == abi.STT_SECTION or symbol.name.startswith(_LOCAL_LABEL_PREFIX):
            # The addend still counts from the input section, which the file no longer shows. But the linker has
            # written the address into a word, and the decoder reads it from an instruction.
            return space.word_at(relocation.place) if relocation.type == _R_XTENSA_32 else None

    if symbol.name.startswith(_LOCAL_LABEL_PREFIX) and machine != abi.EM_X86_64:
        return symbol.address + (addend or 0)
    if symbol.type != abi.STT_SECTION:
        return None if symbol.name in space.markers else symbol.address

    # The symbol is a whole section, so only the addend says where in it the target is.
    if addend is None:
        if machine == abi.EM_ARM and relocation.type in _ARM_ABSOLUTE:
            return space.word_at(relocation.place)  # the linker has written the address there
        return None
    if machine == abi.EM_X86_64 and relocation.type not in _X86_64_ABSOLUTE:
        return None  # the addend depends on the instruction's length, so this is left to the decoder
    return symbol.address + addend


def dynamic_references(space: AddressSpace) -> Iterator[Reference]:
    """Yield the references that the loader will fill in, where their target is in this file."""
    for place, address in _dynamic_targets(space):
        reference = _make_reference(space, place=place, address=address)
        if reference:
            yield reference


def _dynamic_targets(space: AddressSpace) -> Iterator[tuple[int, int | None]]:
    """Yield the place of each dynamic relocation, and the address that it refers to if that is known."""
    elf = space.elf
    exported = exported_addresses(elf)
    for table in elf.sections:
        if table.flags & abi.SHF_ALLOC and table.type in (abi.SHT_REL, abi.SHT_RELA):
            for relocation in _read_relocations(elf, table):
                if relocation.symbol_index:
                    yield relocation.place, exported.get(relocation.symbol_index)
                elif relocation.addend is None:
                    yield relocation.place, space.word_at(relocation.place)
                else:
                    yield relocation.place, relocation.addend
        elif table.type == _SHT_RELR:
            for place in _read_relr_places(elf, table):
                yield place, space.word_at(place)


class LoaderSlots(NamedTuple):
    """The words that the loader fills in, by their address."""

    addresses: dict[int, int]  # with an address in this file
    imports: dict[int, str]  # with the address of this symbol of another file
    resolvers: dict[int, int]  # with what the function at this address returns: an ifunc


def loader_slots(space: AddressSpace) -> LoaderSlots:
    """Return what the dynamic relocations put into each word."""
    elf = space.elf
    slots = LoaderSlots({place: to for place, to in _dynamic_targets(space) if to is not None}, {}, {})
    for table in elf.sections:
        if not table.flags & abi.SHF_ALLOC or table.type not in (abi.SHT_REL, abi.SHT_RELA):
            continue
        for relocation in _read_relocations(elf, table):
            if relocation.type == _IRELATIVE.get(elf.machine) and relocation.place in slots.addresses:
                slots.resolvers[relocation.place] = slots.addresses.pop(relocation.place)
            elif relocation.symbol_index and relocation.place not in slots.addresses:
                slots.imports[relocation.place] = _dynamic_symbol_name(elf, table, relocation.symbol_index)
    return slots


def _dynamic_symbol_name(elf: Elf, table: Section, index: int) -> str:
    if table.link >= len(elf.sections) or elf.sections[table.link].link >= len(elf.sections):
        return ""
    symbols = elf.sections[table.link]
    strings = elf.sections[symbols.link]
    entry = symbols.offset + index * (_ELF32_SYM_SIZE if elf.bits == 32 else _ELF64_SYM_SIZE)
    start = strings.offset + int.from_bytes(
        elf.data[entry : entry + 4], "little" if elf.byte_order == "<" else "big"
    )
    return bytes(elf.data[start : start + _LONGEST_IMPORT]).partition(b"\0")[0].decode(errors="replace")


def exported_addresses(elf: Elf) -> dict[int, int]:
    """Return the address of each function and variable that the file exports, by its index in .dynsym."""
    tables = [section for section in elf.sections if section.type == abi.SHT_DYNSYM]
    if not tables:
        return {}
    is_32_bit = elf.bits == 32
    layout = "4xI4xBxH" if is_32_bit else "4xBxHQ8x"  # Elf32_Sym and Elf64_Sym order their fields differently
    addresses = {}
    for index, fields in enumerate(_read_records(elf, tables[0], layout)):
        if is_32_bit:
            st_value, st_info, st_shndx = fields
        else:
            st_info, st_shndx, st_value = fields
        if 0 < st_shndx < abi.SHN_LORESERVE and (st_info & _ST_TYPE_MASK) in FUNCTION_OR_VARIABLE:
            addresses[index] = st_value
    return addresses


def _make_reference(
    space: AddressSpace,
    *,
    place: int,
    address: int | None,
    place_section: Section | None = None,
    target_section: Section | None = None,
    is_uncertain: bool = False,
) -> Reference | None:
    """Return the reference from a place to an address, if it keeps anything. The sections tell overlays apart."""
    if address is None:
        return None
    source, target = space.piece_at(place, place_section), space.piece_at(address, target_section)
    if source is None or target is None or not space.can_hold_references(space.pieces[source]):
        return None
    # Only a jump table points from data into the middle of a function, and it serves that function alone.
    target_piece = space.pieces[target]
    is_jump_table_entry = (
        target_piece.symbol is not None
        and space.mode_at(target_piece, address) != DATA
        and not space.is_symbol_start(space.without_thumb_bit(address))
        and space.mode_at(space.pieces[source], place) == DATA
    )
    if is_jump_table_entry:
        return None
    return Reference(source=source, place=place, target=target, address=address, is_uncertain=is_uncertain)


def _read_relocations(elf: Elf, table: Section) -> Iterator[_RelocationEntry]:
    if elf.bits == 32:
        layout, addend_layout, symbol_shift = "II", "i", _ELF32_R_SYM_SHIFT
    else:
        layout, addend_layout, symbol_shift = "QQ", "q", _ELF64_R_SYM_SHIFT
    if table.type == abi.SHT_RELA:
        layout += addend_layout
    type_mask = (1 << symbol_shift) - 1
    for r_offset, r_info, *r_addend in _read_records(elf, table, layout):
        yield _RelocationEntry(
            place=r_offset,
            symbol_index=r_info >> symbol_shift,
            type=r_info & type_mask,
            addend=r_addend[0] if r_addend else None,
        )


def _read_relr_places(elf: Elf, table: Section) -> Iterator[int]:
    """Yield the places in an SHT_RELR table: an even entry is a place, an odd one a bitmap of the next words."""
    word_size, bitmap_width = elf.bits // 8, elf.bits - 1
    next_place = 0
    for (entry,) in _read_records(elf, table, "I" if elf.bits == 32 else "Q"):
        if entry & _RELR_BITMAP_FLAG:
            bitmap = entry >> 1
            for bit in range(bitmap_width):
                if bitmap & (1 << bit):
                    yield next_place + bit * word_size
            next_place += bitmap_width * word_size
        else:
            yield entry
            next_place = entry + word_size


def _read_records(elf: Elf, table: Section, layout: str) -> Iterator[tuple[int, ...]]:
    """Unpack a table with a `struct` layout. An incomplete last record is ignored."""
    record, content = struct.Struct(elf.byte_order + layout), elf.contents(table)
    return record.iter_unpack(content[: len(content) - len(content) % record.size])
