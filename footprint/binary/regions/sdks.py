"""Where ESP-IDF and Microchip's XC32 depart from plain GNU ld, although their maps look the same.

layout.py applies these rules. docs/memories.md explains the figures that result.
"""

import re
from collections.abc import Iterable, Sequence

from footprint.binary.elf import Section
from footprint.config.rules import Memory

# The instruction RAM of an application, or of a bootloader. Newer chips have one region for code and data.
_ESP_IDF_REGIONS = {"iram0_0_seg", "iram_seg", "iram_loader_seg", "sram_seg", "sram_low"}
_ZEPHYR_REGION = "IDT_LIST"  # Zephyr has ESP-IDF's names on those chips, but reports the linker's figures
_ESP_IDF_CACHE_WINDOW = re.compile(r"[id]rom\w*_seg|iram0_2_seg|flash_\w+_seg|ext(?:ern)?_ram\w*_seg")

_XC32_DEBUG_VECTOR = "._debug_exception"
# XC32 lists these in its map, but does not allocate them.
_XC32_NOT_ALLOCATED = (".stack", ".heap", ".reginfo", ".MIPS.abiflags")


def is_esp_idf(memories: Iterable[Memory]) -> bool:
    """Return whether a region table is that of an ESP-IDF application or bootloader."""
    names = {memory.name for memory in memories}
    return not names.isdisjoint(_ESP_IDF_REGIONS) and _ZEPHYR_REGION not in names


def is_cache_window(memory: Memory) -> bool:
    """Return whether a region of ESP-IDF is only a range of addresses, which the cache maps to flash or PSRAM.

    What a spacer steps over there is in no memory at all, so it does not count as used.
    """
    return bool(_ESP_IDF_CACHE_WINDOW.fullmatch(memory.name))


def is_xc32(sections: Iterable[Section]) -> bool:
    """Return whether XC32's linker placed these sections. It alone makes .dinit, the table that fills RAM.

    It puts each section into whichever gap fits best, so its `used` is a sum and not the highest address.
    """
    return any(section.name == ".dinit" for section in sections)


def without_unallocated(sections: Sequence[Section], *, is_from_map_alone: bool) -> list[Section]:
    """Leave out the sections that seem to take memory, but that these SDKs put in none."""
    absent = [".flash.rodata_noload"]  # ESP-IDF keeps it for the debugger, and out of the image
    if is_from_map_alone and is_xc32(sections):
        absent += _XC32_NOT_ALLOCATED
    return [section for section in sections if section.name not in absent]


def is_outside_regions(section: Section) -> bool:
    """Return whether this is XC32's debug vector, whose fixed address is at or across the end of the boot region."""
    return section.name == _XC32_DEBUG_VECTOR
