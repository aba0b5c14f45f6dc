"""Does a link map belong to an ELF file?

A map left over from another build would give wrong files and regions without any sign of it. So locate.py uses a
map only if its sections and its symbols agree with the ELF file's.
"""

from collections.abc import Sequence
from dataclasses import replace

from footprint.binary.elf import ET_REL, STB_LOCAL, Elf, Symbol
from footprint.binary.linkmap.contents import InputSection, LinkMap, MapSymbol, OutputSection
from footprint.binary.linkmap.stated_sections import find_section_difference, unlisted_bytes

_MANGLED = ("_Z", "__Z")


class MapMismatch(Exception):
    """The map is from another link. The message names the first difference, for use in a warning."""


def match_to_elf(link_map: LinkMap, elf: Elf) -> LinkMap:
    """Return the map with the ELF file's addresses and spelling of names, or raise `MapMismatch`."""
    if link_map.stated_regions:
        return _match_stated(link_map, elf)
    if elf.type == ET_REL:
        link_map = _move_to_object_addresses(link_map, elf)
    difference = _find_difference(link_map, elf)
    if difference is None:
        return link_map
    with_underscores = _restore_underscores(link_map, elf)
    if _find_difference(with_underscores, elf) is None:
        return with_underscores
    raise MapMismatch(difference)


def _match_stated(link_map: LinkMap, elf: Elf) -> LinkMap:
    """Match a map that states its own layout. It names and divides its sections otherwise than the file does."""
    if not link_map.has_addresses:
        raise MapMismatch("it has no memory map to compare")
    difference = find_section_difference(link_map, elf) or _find_moved_symbol(link_map, elf)
    if difference:
        raise MapMismatch(difference)
    notes = list(link_map.notes)
    if added := unlisted_bytes(link_map, elf):
        notes.append(f"The image has {added:,} B that were added after the link, which no region counts.")
    elif link_map.sizes and link_map.sizes != elf.sizes:
        text, data, bss = link_map.sizes
        notes.append(
            f"The totals are the image's. The map's own are text {text:,}, data {data:,}, bss {bss:,}."
        )
    return replace(link_map, notes=tuple(notes))


def _find_moved_symbol(link_map: LinkMap, elf: Elf) -> str | None:
    """Look for a global symbol that the map has at another address, or with another size."""
    listed: dict[str, set[tuple[int, int]]] = {}
    for section in link_map.sections:
        for part in section.inputs:
            for entry in part.symbols:
                listed.setdefault(entry.name, set()).add((entry.address, entry.size))
    unit = link_map.bytes_per_address
    for symbol in elf.symbols:
        if symbol.section > 0 and symbol.binding != STB_LOCAL and symbol.size and symbol.name in listed:
            address = symbol.address * unit
            if listed[symbol.name].isdisjoint([(address, symbol.size), (address, 0)]):
                return f"{symbol.name} has another size or address"
    return None


def _move_to_object_addresses(link_map: LinkMap, elf: Elf) -> LinkMap:
    """Move each section in the map of `ld -r` to the address that `Elf.sections` gives it in the object file."""
    unused_addresses: dict[tuple[str, int], list[int]] = {}  # by name and size, with the first one last
    for elf_section in reversed(elf.sections):
        unused_addresses.setdefault((elf_section.name, elf_section.size), []).append(elf_section.address)

    sections = []
    for section in link_map.sections:
        if addresses := unused_addresses.get((section.name, section.size)):
            section = _move_section(section, addresses.pop())
        sections.append(section)
    return replace(link_map, sections=sections)


def _move_section(section: OutputSection, address: int) -> OutputSection:
    shift = address - section.address
    inputs = []
    for part in section.inputs:
        symbols = [symbol._replace(address=symbol.address + shift) for symbol in part.symbols]
        inputs.append(part._replace(address=part.address + shift, symbols=symbols))
    return replace(section, address=address, load_address=address, inputs=inputs)


def _restore_underscores(link_map: LinkMap, elf: Elf) -> LinkMap:
    """Where C names begin with an underscore, as on RL78, RX and H8, GNU ld prints them without it."""
    defined = {(symbol.name, symbol.address) for symbol in elf.named_symbols}

    def restore_symbol(symbol: MapSymbol) -> MapSymbol:
        if ("_" + symbol.name, symbol.address) in defined:
            return symbol._replace(name="_" + symbol.name)
        return symbol

    def restore_input(part: InputSection) -> InputSection:
        return part._replace(symbols=[restore_symbol(symbol) for symbol in part.symbols])

    sections = [
        replace(section, inputs=[restore_input(part) for part in section.inputs])
        for section in link_map.sections
    ]
    return replace(link_map, sections=sections)


def _find_difference(link_map: LinkMap, elf: Elf) -> str | None:
    # Two builds can have sections of equal size and still differ inside.
    return _find_section_difference(link_map, elf) or _find_symbol_difference(link_map, elf)


def _find_section_difference(link_map: LinkMap, elf: Elf) -> str | None:
    """Sections may be added or removed after the link, so the map need list only more than half of the bytes."""
    listed = {(section.name, section.address, section.size) for section in link_map.sections}
    listed_names = {section.name for section in link_map.sections}
    total_bytes = listed_bytes = 0
    for section in elf.sections:
        if not section.takes_memory or not section.size:
            continue
        total_bytes += section.size
        if section.name in listed_names:
            if (section.name, section.address, section.size) not in listed:
                return f"{section.name} has another size or address"
            listed_bytes += section.size
    if 2 * listed_bytes <= total_bytes:
        return "it lists other sections"
    return None


def _find_symbol_difference(link_map: LinkMap, elf: Elf) -> str | None:
    """Look for a global symbol that the map has at another address, or under a name that the file lacks."""
    if _lists_each_where_it_is(link_map, elf.named_symbols):
        return None
    listed = _addresses_by_name(link_map)
    if not listed:
        return None
    defined = [symbol for symbol in elf.symbols if symbol.section > 0]
    defined_names = {symbol.name for symbol in defined}
    addresses_of_unknown_names: set[int] = set()
    for name, addresses in listed.items():
        if name.isidentifier() and name not in defined_names:
            addresses_of_unknown_names |= addresses

    for symbol in filter(_can_be_compared, defined):
        if symbol.name in listed:
            if symbol.address & ~1 not in listed[symbol.name]:
                return f"{symbol.name} is at another address"
        elif symbol.address in addresses_of_unknown_names:
            # The map may have demangled the name, and a stripped file has lost most of its names.
            is_mangled = symbol.name.startswith(_MANGLED)
            if not is_mangled and not elf.is_stripped:
                return f"it does not list {symbol.name}"
    return None


def _lists_each_where_it_is(link_map: LinkMap, symbols: Sequence[Symbol]) -> bool:
    """The quick test that the right map nearly always passes. It leaves names that are listed twice undecided."""
    listed = {
        symbol.name: symbol.address
        for section in link_map.sections
        for part in section.inputs
        for symbol in part.symbols
    }
    others = [symbol for symbol in symbols if listed.get(symbol.name) != symbol.address]
    unlisted_addresses = set()
    for symbol in filter(_can_be_compared, others):
        if symbol.name in listed:
            return False
        if not symbol.name.startswith(_MANGLED):
            unlisted_addresses.add(symbol.address)
    if not unlisted_addresses:
        return True
    return not any(
        symbol.address & ~1 in unlisted_addresses
        for section in link_map.sections
        for part in section.inputs
        for symbol in part.symbols
    )


def _can_be_compared(symbol: Symbol) -> bool:
    return (
        symbol.section > 0 and symbol.binding != STB_LOCAL and symbol.size > 0 and symbol.name.isidentifier()
    )


def _addresses_by_name(link_map: LinkMap) -> dict[str, set[int]]:
    """Return the addresses at which the map lists each name, without the Thumb bit."""
    addresses: dict[str, set[int]] = {}
    for section in link_map.sections:
        for part in section.inputs:
            for symbol in part.symbols:
                addresses.setdefault(symbol.name, set()).add(symbol.address & ~1)
    return addresses
