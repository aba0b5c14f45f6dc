"""Which linker made an ELF file, by the marks that some of them leave in it. `Image` asks where there is no map."""

from footprint.binary.elf import Elf


def find_linker(elf: Elf) -> str | None:
    """Return the linker's name, or None. GNU ld leaves no mark, and `strip` can remove those of the others."""
    if elf.section(".note.gnu.gold-version"):
        return "gold"
    if elf.section(".TI.section.flags") or elf.section("__TI_build_attributes"):
        return "ti"
    for line in elf.comment:
        if line.startswith("IAR ELF Linker"):
            return "iar"
        if line.startswith("ARM Linker, ") or "Tool: armlink" in line:
            return "armlink"
        if line.startswith("mold "):
            return "mold"
        if " LLD " in line:
            return "lld"
    return None
