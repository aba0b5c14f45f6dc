"""TI's COFF images, which older projects for the C2000, C55x, C6000 and MSP430 build.

Their figures come from the map. Only the section table is read here, to see that the map is this image's.
"""

import struct
from typing import TYPE_CHECKING

from footprint.binary.elf import Bytes

if TYPE_CHECKING:
    from footprint.binary.linkmap.contents import LinkMap

_FILE_HEADER = "HH12xH2xH"  # the version, the number of sections, the optional header's size, the processor
_SECTION_HEADER_BYTES = {0xC1: 40, 0xC2: 48}  # by version
_PROCESSORS = range(0x90, 0xB0)


def is_ti_coff(head: bytes) -> bool:
    """Return whether a file starts like a TI COFF file."""
    return _byte_order(head) is not None


def find_difference(link_map: "LinkMap", data: Bytes) -> str | None:
    """Return the first of the map's sections that the image has with another size or address, if there is one."""
    if link_map.linker != "ti":
        return "it is another linker's"
    order = _byte_order(data[:32])
    assert order
    version, count, optional_size, _ = struct.unpack_from(order + _FILE_HEADER, data)
    start, step = struct.calcsize(order + _FILE_HEADER) + optional_size, _SECTION_HEADER_BYTES[version]
    if start + count * step > len(data):
        return "the image is cut short"
    unit = link_map.bytes_per_address
    extents = set()
    for offset in range(start, start + count * step, step):
        run_address, _, size = struct.unpack_from(order + "8xIII", data, offset)
        extents.add((run_address * unit, size * unit))
    for section in link_map.sections:
        if (section.address, section.size) not in extents:
            return f"{section.name} has another size or address"
    return None


def _byte_order(head: bytes) -> str | None:
    if len(head) < struct.calcsize("<" + _FILE_HEADER):
        return None
    for order in "<>":
        version, _, _, processor = struct.unpack_from(order + _FILE_HEADER, head)
        if version in _SECTION_HEADER_BYTES and processor in _PROCESSORS:
            return order
    return None
