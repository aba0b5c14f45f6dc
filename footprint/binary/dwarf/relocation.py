"""Completing an object file's debug sections, as the linker would.

Until the link, they have blanks for offsets into other debug sections and for addresses. The addresses that are
filled in here are those that `Elf.sections` gives an object's sections, end to end.
"""

import struct
from collections.abc import Iterator
from typing import Literal

from footprint.binary.elf import (
    EM_AARCH64,
    EM_ARM,
    EM_AVR,
    EM_RISCV,
    EM_X86_64,
    EM_XTENSA,
    SHF_ALLOC,
    SHT_REL,
    SHT_RELA,
    Elf,
    Section,
)

_EM_386 = 3
_RECORD = {(SHT_REL, 32): "II", (SHT_RELA, 32): "IIi", (SHT_REL, 64): "QQ", (SHT_RELA, 64): "QQq"}
_SYMBOL_SHIFT = {32: 8, 64: 32}
# By processor and type of relocation: the bytes at its place, and whether the address is added or subtracted.
# RISC-V gives a distance in code as such a pair, because its linker shortens instructions.
_ADDRESS_RELOCATIONS = {
    _EM_386: {1: (4, 1)},
    EM_X86_64: {1: (8, 1), 10: (4, 1)},
    EM_ARM: {2: (4, 1)},
    EM_AARCH64: {257: (8, 1), 258: (4, 1)},
    EM_AVR: {1: (4, 1)},
    EM_XTENSA: {1: (4, 1)},
    EM_RISCV: {
        1: (4, 1),
        2: (8, 1),
        34: (2, 1),
        35: (4, 1),
        36: (8, 1),
        38: (2, -1),
        39: (4, -1),
        40: (8, -1),
    },
}


def can_relocate_addresses(elf: Elf) -> bool:
    """Return whether `relocate` fills in the addresses of this processor. Offsets are plain sums on all."""
    return elf.machine in _ADDRESS_RELOCATIONS


def relocate(content: bytes, elf: Elf, section: Section) -> bytes:
    """Return the content of one of an object file's debug sections with its blanks filled in."""
    result = bytearray(content)
    byte_order: Literal["little", "big"] = "little" if elf.byte_order == "<" else "big"
    is_64_bit_dwarf = content.startswith(b"\xff\xff\xff\xff") and section.name.endswith(("info", "line"))
    address_types = _ADDRESS_RELOCATIONS.get(elf.machine, {})
    for place, number, kind, addend in _read_relocations(elf, section):
        symbol = elf.symbols[number] if number < len(elf.symbols) else None
        if symbol is None or symbol.section <= 0:
            continue
        is_address = bool(elf.sections[symbol.section].flags & SHF_ALLOC)
        if is_address and kind not in address_types:
            continue
        size, sign = address_types[kind] if is_address else (8 if is_64_bit_dwarf else 4, 1)
        if place + size > len(result):
            continue
        value = sign * (symbol.address + (addend or 0))
        # Xtensa has an addend in both places, and RISC-V adds one address to what is there and subtracts another.
        if addend is None or elf.machine == EM_XTENSA or (is_address and elf.machine == EM_RISCV):
            value += int.from_bytes(result[place : place + size], byte_order)
        result[place : place + size] = (value % (1 << 8 * size)).to_bytes(size, byte_order)
    return bytes(result)


def _read_relocations(elf: Elf, section: Section) -> Iterator[tuple[int, int, int, int | None]]:
    """Yield each relocation's place, symbol number, type and addend, which is None if it is stored at the place."""
    table = elf.relocation_tables.get(section.number)
    if table is None:
        return
    record = struct.Struct(elf.byte_order + _RECORD[table.type, elf.bits])
    data = elf.contents(table)
    for place, info, *addend in record.iter_unpack(data[: len(data) - len(data) % record.size]):
        number, kind = divmod(info, 1 << _SYMBOL_SHIFT[elf.bits])
        yield place, number, kind, addend[0] if addend else None
