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
_XC32_FENCE = re.compile(r"reserve_\w+_kseg[01]")  # from the option -mreserve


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
    For Arm it numbers the sections, as in .dinit%40.
    """
    return any(section.name.partition("%")[0] == ".dinit" for section in sections)


def without_placeholders(sections: Sequence[Section], memories: Sequence[Memory]) -> list[Section]:
    """Leave out the sections that have addresses, but that the program puts in no memory.

    ESP-IDF keeps some constants only for the debugger. XC32 fences off the addresses of its debug executive,
    without regard to where regions end; what it sets aside within one region does count.
    """

    def is_placeholder(section: Section) -> bool:
        if section.name == ".flash.rodata_noload":
            return True
        if section.name == ".noload":  # not allocated, which a map alone does not show
            return section.address == 0 and is_esp_idf(memories)
        if not _XC32_FENCE.fullmatch(section.name):
            return False
        return not any(memory.origin <= section.address and section.end <= memory.end for memory in memories)

    return [section for section in sections if not is_placeholder(section)]


def is_outside_regions(section: Section) -> bool:
    """Return whether this is XC32's debug vector, whose fixed address is at or across the end of the boot region."""
    return section.name == _XC32_DEBUG_VECTOR
