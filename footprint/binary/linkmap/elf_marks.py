"""Which linker made an ELF file, by the marks that some of them leave in it. `Image` asks where there is no map."""

from footprint.binary.elf import Elf


def find_linker(elf: Elf) -> str | None:
    """Return lld, gold or mold, or None. GNU ld leaves no mark, and `strip` can remove those of the others."""
    if elf.section(".note.gnu.gold-version"):
        return "gold"
    for line in elf.comment:
        if line.startswith("mold "):
            return "mold"
        if " LLD " in line:
            return "lld"
    return None
