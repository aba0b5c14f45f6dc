"""The `DebugSections` class: the bytes of a file's DWARF sections, decompressed and relocated."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field

from footprint.binary.dwarf.codes import DwarfError
from footprint.binary.dwarf.cursor import ByteOrder, Cursor
from footprint.binary.elf import ET_REL, SHF_ALLOC, SHT_REL, SHT_RELA, Elf, Section
from footprint.binary.elf.compression import check_decompressed_size, decompressed_contents

_NAMES = (
    *("info", "abbrev", "str", "str_offsets", "line", "line_str"),
    *("addr", "aranges", "ranges", "rnglists", "cu_index"),
)
_RELOCATED = ("info", "str_offsets")  # all that an object file's name and folder need
_RELOCATION = {(SHT_REL, 32): "II", (SHT_RELA, 32): "IIi", (SHT_REL, 64): "QQ", (SHT_RELA, 64): "QQq"}
_SYMBOL_SHIFT = {32: 8, 64: 32}
_EM_XTENSA = 94
_REREADS_ALLOWED = 16
_FREE_BYTES = 4 << 20


@dataclass
class DebugSections:
    """Each section's bytes by its short name: "info" for .debug_info, .zdebug_info or .debug_info.dwo."""

    contents: dict[str, bytes]
    byte_order: ByteOrder
    has_mode_bit: bool = False  # as in `Elf`
    _bytes_read: int = field(default=0, init=False)

    def __getitem__(self, name: str) -> bytes:
        return self.contents.get(name, b"")

    def cursor(self, name: str, position: int = 0) -> Cursor:
        """Return a cursor in one section."""
        return Cursor(self[name], position, self.byte_order)

    def count_shared_bytes(self, size: int) -> None:
        """Count bytes that were read from a string, a table or a list, to which any number of entries can point.

        Damaged data could otherwise make the work grow with the square of the file's size.
        """
        self._bytes_read += size
        if self._bytes_read > _FREE_BYTES:
            total = sum(map(len, self.contents.values()))
            if self._bytes_read > _FREE_BYTES + _REREADS_ALLOWED * total:
                raise DwarfError("its entries point at the same data over and over")


def read_sections(elf: Elf, *, split: bool = False) -> DebugSections:
    """Read a file's debug sections, or with `split` those of a .dwo or .dwp file."""
    check_decompressed_size(elf)
    parts: dict[str, list[bytes]] = {}
    for section in elf.sections:
        prefix, _, name = section.name.partition("_")
        if split:
            name = name.removesuffix(".dwo") if name.endswith((".dwo", "cu_index")) else ""
        if prefix not in (".debug", ".zdebug") or name not in _NAMES:
            continue
        # Before the link, each type unit has a section of its own.
        if name == "info" or name not in parts:
            content = decompressed_contents(elf, section)
            if elf.type == ET_REL and name in _RELOCATED and not split:
                content = _relocate(content, elf, section)
            parts.setdefault(name, []).append(content)
            elf.release_pages()
    contents = {name: b"".join(pieces) for name, pieces in parts.items()}
    return DebugSections(contents, "little" if elf.byte_order == "<" else "big", elf.has_mode_bit)


def _relocate(content: bytes, elf: Elf, section: Section) -> bytes:
    """Fill in an object file's offsets into other debug sections. On every processor they are plain sums."""
    result = bytearray(content)
    is_64_bit_dwarf = content.startswith(b"\xff\xff\xff\xff")
    word = struct.Struct(elf.byte_order + ("Q" if is_64_bit_dwarf and section.name.endswith("info") else "I"))
    for place, number, addend in _read_relocations(elf, section):
        if number >= len(elf.symbols) or place + word.size > len(result):
            continue
        symbol = elf.symbols[number]
        if symbol.section > 0 and not elf.sections[symbol.section].flags & SHF_ALLOC:
            if addend is None or elf.machine == _EM_XTENSA:  # Xtensa's has an addend in both places
                addend = (addend or 0) + word.unpack_from(result, place)[0]
            word.pack_into(result, place, (symbol.address + addend) % (1 << 8 * word.size))
    return bytes(result)


def _read_relocations(elf: Elf, section: Section) -> Iterator[tuple[int, int, int | None]]:
    """Yield each relocation's place, symbol number and addend, which is None if it is stored at the place."""
    table = elf.relocation_tables.get(section.number)
    if table is None:
        return
    record = struct.Struct(elf.byte_order + _RELOCATION[table.type, elf.bits])
    data = elf.contents(table)
    for place, info, *addend in record.iter_unpack(data[: len(data) - len(data) % record.size]):
        yield place, info >> _SYMBOL_SHIFT[elf.bits], addend[0] if addend else None
