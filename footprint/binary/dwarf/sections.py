"""The `DebugSections` class: the bytes of a file's DWARF sections, decompressed and relocated."""

from dataclasses import dataclass, field

from footprint.binary.dwarf.codes import DwarfError
from footprint.binary.dwarf.cursor import ByteOrder, Cursor
from footprint.binary.dwarf.relocation import relocate
from footprint.binary.elf import ET_REL, Elf
from footprint.binary.elf.compression import check_decompressed_size, decompressed_contents

_NAMES = (
    *("info", "abbrev", "str", "str_offsets", "line", "line_str"),
    *("addr", "aranges", "ranges", "rnglists", "cu_index"),
)
_RELOCATED = ("info", "str_offsets", "line", "addr", "ranges", "rnglists")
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
                content = relocate(content, elf, section)
            parts.setdefault(name, []).append(content)
            elf.release_pages()
    contents = {name: b"".join(pieces) for name, pieces in parts.items()}
    return DebugSections(contents, "little" if elf.byte_order == "<" else "big", elf.has_mode_bit)
