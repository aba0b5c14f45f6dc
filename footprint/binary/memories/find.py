"""Choosing how a binary's physical memories are counted. docs/memories.md describes both ways."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from footprint.binary.elf import Elf
from footprint.binary.figures import PhysicalMemory
from footprint.binary.memories.overlapping import join_windows
from footprint.binary.regions.layout import Layout
from footprint.binary.regions.sdks import is_esp_idf
from footprint.config.rules import Memory

if TYPE_CHECKING:
    from footprint.binary.linkmap.contents import LinkMap

_ESP_IDF_SECTIONS = (".flash.appdesc", ".iram_loader.text")  # of an application, and of a bootloader


class FoundMemories(NamedTuple):
    """A binary's physical memories, and what a reader of their figures must know."""

    memories: tuple[PhysicalMemory, ...] = ()
    notes: tuple[str, ...] = ()


def is_esp_elf(elf: Elf | None) -> bool:
    """Return whether a file has the sections of an ESP-IDF program."""
    return elf is not None and any(map(elf.section, _ESP_IDF_SECTIONS))


def find_memories(
    layout: Layout, table: Sequence[Memory], *, elf: Elf | None, link_map: "LinkMap | None"
) -> FoundMemories:
    """Return the memories of an ESP32 by Espressif's names, and otherwise those that regions share.

    If an ESP32's tables cannot be had, there are no memories and a note. Figures under other names would make a
    step in the history of a project that installs the tables later.
    """
    is_esp_elf_alone = not table and is_esp_elf(elf)
    if not is_esp_idf(table) and not is_esp_elf_alone:
        return FoundMemories(join_windows(layout.windows))

    from footprint.binary.memories import esp_chips, esp_idf

    chip = esp_chips.find_chip(elf, link_map)
    if chip is None:
        return FoundMemories(join_windows(layout.windows))
    try:
        chip_memories = esp_chips.read_chip_table(chip)
    except esp_chips.NoChipTable as error:
        return FoundMemories(notes=(f"the memories of the {chip} are not given: {error}",))
    memories, notes = esp_idf.count_memories(chip_memories, table, elf=elf, link_map=link_map)
    return FoundMemories(memories, notes)
