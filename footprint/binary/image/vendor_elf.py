"""The ELF files whose sections do not show memory as it is: the C2000's, and those that armlink compressed.

`Image` asks here where there is no map. With one, the map's reader has settled both.
"""

from collections.abc import Sequence

from footprint.binary.elf import SHF_WRITE, SHT_NOBITS, STT_OBJECT, Elf, Section
from footprint.binary.linkmap.elf_marks import find_linker

_EM_TI_C2000 = 141


def bytes_per_address(elf: Elf) -> int:
    """Return 2 for the C2000. Its addresses and its symbols' sizes count words, but its sections' sizes are bytes."""
    return 2 if elf.machine == _EM_TI_C2000 else 1


def sections_in_memory(elf: Elf) -> list[Section]:
    """Return the file's sections as they lie in memory, with addresses in bytes."""
    if bytes_per_address(elf) > 1:
        return _with_byte_addresses(elf.sections, bytes_per_address(elf))
    if any(section.is_copied for section in elf.sections) and find_linker(elf) == "armlink":
        return _with_data_unpacked(elf)
    return elf.sections


def _with_byte_addresses(sections: Sequence[Section], unit: int) -> list[Section]:
    """A load address was worked out from the segment's address, in words, and a distance in the file, in bytes."""
    first_of_segment: dict[int, Section] = {}
    converted = {}
    for section in sorted(sections, key=lambda section: section.offset):
        load_address = section.address * unit
        if section.takes_memory and section.has_contents and section.size:
            first = first_of_segment.setdefault(section.load_address - section.offset, section)
            load_address = first.load_address * unit + section.offset - first.offset
        converted[section.number] = section._replace(
            address=section.address * unit, load_address=load_address
        )
    return [converted[section.number] for section in sections]


def _with_data_unpacked(elf: Elf) -> list[Section]:
    """Split each section that armlink compressed into its bytes in flash and its variables in RAM.

    The file gives only the compressed size. It shows by variables that end beyond the section.
    """
    ends: dict[int, int] = {}
    for symbol in elf.named_symbols:
        if symbol.type == STT_OBJECT:
            ends[symbol.section] = max(ends.get(symbol.section, 0), symbol.address + symbol.size)
    zeros_start = {section.name: section.address for section in elf.sections if not section.has_contents}
    sections = []
    images: list[Section] = []
    for section in elf.sections:
        end = ends.get(section.number, 0)
        if section.flags & SHF_WRITE and section.is_copied and end > section.end:
            number = len(elf.sections) + len(images)
            images.append(section._replace(number=number))  # in RAM, the larger section covers it
            size = max(end, zeros_start.get(section.name, 0)) - section.address
            section = section._replace(type=SHT_NOBITS, size=size, load_address=section.address)
        sections.append(section)
    return sections + images
