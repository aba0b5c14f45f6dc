"""The sections of a map that states where each one is, and how they pair with an ELF file's.

These linkers write ELF files that do not show memory as it is: armlink's has a compressed section at the address to
which it is unpacked, and the C2000's has addresses in words. So the sections come from the map even where there
is an ELF file, which adds their content and their symbols. The regions are then the same with and without it.
"""

from bisect import bisect_right
from collections.abc import Sequence

from footprint.binary.elf import SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE, SHT_NOBITS, SHT_PROGBITS, Elf, Section
from footprint.binary.linkmap.contents import Content, LinkMap, OutputSection

_FLAGS: dict[Content, int] = {
    "code": SHF_ALLOC | SHF_EXECINSTR,
    "constants": SHF_ALLOC,
    "variables": SHF_ALLOC | SHF_WRITE,
    "uninitialised": SHF_ALLOC | SHF_WRITE,
}


def stated_sections(link_map: LinkMap, elf: Elf | None) -> list[Section]:
    """Return a section for each of the map's, in order. One that the ELF file has too gets its number there."""
    partners = _Partners(elf.sections if elf else (), link_map.bytes_per_address)
    spare_number = len(elf.sections) if elf else 1
    taken = set()
    sections = []
    for listed in link_map.sections:
        assert listed.placement
        content = listed.placement.content
        number, offset = spare_number, 0
        if partner := partners.find(listed):
            is_at_own_address = listed.address in _addresses_in_elf(listed)
            offset = partner.offset + (listed.address - partner.address if is_at_own_address else 0)
            if partner.number not in taken:
                number = partner.number
        taken.add(number)
        spare_number += 1
        sections.append(
            Section(
                number=number,
                name=listed.name,
                type=SHT_NOBITS if content == "uninitialised" else SHT_PROGBITS,
                flags=_FLAGS[content],
                address=listed.address,
                size=listed.size,
                load_address=listed.load_address,
                offset=offset,
            )
        )
    return sections


def find_section_difference(link_map: LinkMap, elf: Elf) -> str | None:
    """Look for a section of the map that starts or ends where none of the file's does.

    The file may have more sections, since tools add a checksum or fill after the link.
    """
    unit = link_map.bytes_per_address
    partners = _Partners(elf.sections, unit)
    starts = {section.address for section in partners.sections}
    ends = {section.end for section in partners.sections}
    if not link_map.sections:
        return "it lists no sections"
    for listed in link_map.sections:
        addresses = _addresses_in_elf(listed)
        if addresses.start not in starts or addresses.stop not in ends or not partners.find(listed):
            return f"{listed.name} has another size or address"
    return None


def unlisted_bytes(link_map: LinkMap, elf: Elf) -> int:
    """Return the size of the ELF file's sections that the map does not have."""
    listed = sorted(
        (_addresses_in_elf(section) for section in link_map.sections), key=lambda part: part.start
    )
    starts = [part.start for part in listed]
    total = 0
    for section in _Partners(elf.sections, link_map.bytes_per_address).sections:
        index = bisect_right(starts, section.address) - 1
        if index < 0 or (section.address != starts[index] and section.address not in listed[index]):
            total += section.size
    return total


def _addresses_in_elf(listed: OutputSection) -> range:
    assert listed.placement
    return listed.placement.in_elf or range(listed.address, listed.address + listed.size)


class _Partners:
    """The ELF file's sections that take memory, with their addresses in bytes."""

    def __init__(self, sections: Sequence[Section], bytes_per_address: int) -> None:
        self.sections = sorted(
            (
                section._replace(address=section.address * bytes_per_address)
                for section in sections
                if section.takes_memory and section.size
            ),
            key=lambda section: section.address,
        )
        self._starts = [section.address for section in self.sections]
        self._by_name = {(section.name, section.address): section for section in self.sections}

    def find(self, listed: OutputSection) -> Section | None:
        """Return the section in which one of the map's starts. Of overlays, it is the one with the same name."""
        addresses = _addresses_in_elf(listed)
        start = listed.address if listed.address in addresses else addresses.start
        if named := self._by_name.get((listed.name, start)):
            return named
        index = bisect_right(self._starts, start) - 1
        if index >= 0 and start < self.sections[index].end:
            return self.sections[index]
        return None
