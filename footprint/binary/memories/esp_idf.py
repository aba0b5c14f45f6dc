"""The memories of an ESP32, counted as `idf.py size` counts them.

The regions are cut where the chip's memories meet, which gives each memory its length. A memory's `used` is the
sum of the sections in it, without the gaps between them. Espressif's tool leaves some sections out, and more of
them when it has no ELF file. So does this module, since the two must agree; a note gives what that comes to.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from footprint.binary.elf import Elf
from footprint.binary.figures import PhysicalMemory
from footprint.binary.memories.esp_chips import ChipMemory
from footprint.binary.regions.ranges import covered
from footprint.config.rules import Memory

if TYPE_CHECKING:
    from footprint.binary.linkmap.contents import LinkMap

_EXTERNAL_RAM = ("External RAM", "SPI DRAM")
_SECTIONS_IN_EXTERNAL_RAM = (".ext_ram.bss", ".ext_ram_noinit")  # their addresses may be those of flash too
_NEVER_COUNTED = ("dummy", "reserved_for_iram", "noload")
_COUNTED_WITHOUT_ELF = (".text", ".data", ".bss", ".rodata", "noinit", ".vectors")
_SECTIONS_NAMED_IN_NOTE = 4


class _Stretch(NamedTuple):
    """The part of a region that lies in one of the chip's memories."""

    memory: ChipMemory
    addresses: range


class _LinkedSection(NamedTuple):
    """An output section."""

    name: str
    addresses: range
    first_input: int  # the address of its first byte that is not padding; its end if it has none


def count_memories(
    chip: Sequence[ChipMemory],
    table: Sequence[Memory],
    *,
    elf: Elf | None,
    link_map: "LinkMap | None",
) -> tuple[tuple[PhysicalMemory, ...], tuple[str, ...]]:
    """Return the chip's memories, also the empty ones, in the order of its table, and the notes on them."""
    stretches = list(_cut_regions(table, chip))
    if not table:
        stretches = [
            _Stretch(line, range(start, start + line.length)) for line in chip for start in line.addresses
        ]
    external_ram = next((line.name for line in chip if line.name in _EXTERNAL_RAM), None)

    seen: set[tuple[str | None, str, bool]] = set()
    used: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    for section in _linked_sections(elf, link_map):
        for memory, part, has_overflowed in _cut_section(section, stretches):
            if external_ram and section.name.startswith(_SECTIONS_IN_EXTERNAL_RAM):
                memory = external_ram
            # Of two sections with one name, as a bootloader has, Espressif's tool sees only the first.
            is_first = (memory, section.name, has_overflowed) not in seen
            seen.add((memory, section.name, has_overflowed))
            if section.first_input >= part.stop:
                continue  # it only aligns what follows
            if memory and is_first and (elf or _is_counted_without_elf(section.name)):
                used[memory] += part.stop - part.start
            else:
                left_out[section.name] += part.stop - part.start

    memories = tuple(
        PhysicalMemory(name, used[name], _length(name, stretches) if table else None)
        for name in dict.fromkeys(line.name for line in chip)
    )
    notes = [_note_on(left_out)] if left_out else []
    if unknown := [
        region.name for region in table if region.length and not any(_cut_regions([region], chip))
    ]:
        notes.append(
            f"the chip's table in esp-idf-size has no memory at {', '.join(unknown)}, so do not rely on the "
            "memories; the regions are not affected"
        )
    return memories, tuple(notes)


def _cut_regions(table: Sequence[Memory], chip: Sequence[ChipMemory]) -> Iterator[_Stretch]:
    """Yield the parts of each region, up to the first address that is in none of the chip's memories."""
    windows = [(line, range(start, start + line.length)) for line in chip for start in line.addresses]
    for region in table:
        position = region.origin
        while found := next((entry for entry in windows if position in entry[1]), None):
            line, window = found
            yield _Stretch(line, range(position, min(region.end, window.stop)))
            position = window.stop
            if position >= region.end:
                break


def _length(name: str, stretches: Sequence[_Stretch]) -> int | None:
    """Return how much of a memory the regions offer. The link does not know the size of flash or external RAM."""
    if "flash" in name.lower() or name in _EXTERNAL_RAM:
        return None
    distinct: list[range] = []
    for line, addresses in stretches:
        if line.name != name:
            continue
        distance = line.addresses[-1] - line.addresses[0]
        on_other_bus = [
            range(addresses.start + shift, addresses.stop + shift) for shift in (distance, -distance)
        ]
        if not any(other in distinct for other in on_other_bus):
            distinct.append(addresses)
    return covered(distinct)


def _linked_sections(elf: Elf | None, link_map: "LinkMap | None") -> Iterator[_LinkedSection]:
    """Yield the sections that take memory, in the order of the link."""
    if link_map is None:
        assert elf
        with_symbols = {symbol.section for symbol in elf.symbols if symbol.size}
        for section in elf.sections:
            holds_something = section.has_contents or section.number in with_symbols
            if section.takes_memory and holds_something and not section.name.endswith(_NEVER_COUNTED):
                yield _LinkedSection(section.name, range(section.address, section.end), section.address)
        return
    allocated = {section.name for section in elf.sections if section.takes_memory} if elf else None
    for output in link_map.sections:
        is_allocated = output.address if allocated is None else output.name in allocated
        if is_allocated and not output.name.endswith(_NEVER_COUNTED):
            addresses = range(output.address, output.address + output.size)
            starts = [part.address for part in output.inputs if part.size and part.object]
            first_input = min((start for start in starts if start in addresses), default=addresses.stop)
            yield _LinkedSection(output.name, addresses, first_input)


def _is_counted_without_elf(name: str) -> bool:
    return name.endswith(_COUNTED_WITHOUT_ELF) or ".flash" in name or ".eh_frame" in name


def _cut_section(
    section: _LinkedSection, stretches: Sequence[_Stretch]
) -> Iterator[tuple[str | None, range, bool]]:
    """Yield each part of a section with its memory, and whether it lies past the end of a region."""
    position, end = section.addresses.start, section.addresses.stop
    while position < end:
        inside = next((stretch for stretch in stretches if position in stretch.addresses), None)
        if inside is None:
            yield _overflowed_memory(position, stretches), range(position, end), True
            return
        stop = min(end, inside.addresses.stop)
        yield inside.memory.name, range(position, stop), False
        position = stop


def _overflowed_memory(address: int, stretches: Sequence[_Stretch]) -> str | None:
    """Return the memory of the region below an address. Espressif's tool finds none above the last region."""
    by_address = sorted(stretches, key=lambda stretch: stretch.addresses.start)
    for below, above in pairwise(by_address):
        if above.addresses.start > address:
            return below.memory.name
    return None


def _note_on(left_out: Counter[str]) -> str:
    names = [name for name, _ in left_out.most_common(_SECTIONS_NAMED_IN_NOTE)]
    if len(left_out) > len(names):
        names.append("others")
    return (
        f"the memories are those of esp-idf-size, which leaves out {left_out.total():,} bytes here "
        f"(in {', '.join(names)}); the regions count them"
    )
