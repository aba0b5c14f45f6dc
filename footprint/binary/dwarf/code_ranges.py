"""The address ranges of code: those in the index .debug_aranges, and those that an entry gives."""

import struct
from collections.abc import Iterator

from footprint.binary.dwarf import codes
from footprint.binary.dwarf.abbreviations import Abbreviation
from footprint.binary.dwarf.entries import DwarfUnit, Entry
from footprint.binary.dwarf.sections import DebugSections

AddressRange = tuple[int, int]  # from the first address up to the second

_PAIR = {2: "HH", 4: "II", 8: "QQ"}  # by address size


def read_index(sections: DebugSections) -> dict[int, list[AddressRange]]:
    """Return the ranges in .debug_aranges by their unit's offset.

    A set that is damaged or in a rare form is left out, and that unit's ranges then come from its own entry.
    """
    index: dict[int, list[AddressRange]] = {}
    cursor = sections.cursor("aranges")
    try:
        while cursor.position < len(cursor.data):
            start = cursor.position
            end, offset_size = cursor.initial_length()
            if end == cursor.position:
                continue
            cursor.number(2)  # the version
            unit_offset = cursor.number(offset_size)
            address_size, segment_size = cursor.take(2)
            if address_size in _PAIR and not segment_size:
                pair = struct.Struct(("<" if sections.byte_order == "little" else ">") + _PAIR[address_size])
                body = _without_padding(
                    cursor.data[cursor.position : end], cursor.position - start, pair.size
                )
                ranges = [(address, address + length) for address, length in pair.iter_unpack(body) if length]
                if ranges:
                    index.setdefault(unit_offset, []).extend(ranges)
            cursor.position = end
    except codes.DwarfError:
        pass  # the sets after a damaged length cannot be found
    return index


def _without_padding(body: bytes, header_size: int, pair_size: int) -> bytes:
    """The standard pads a set's header with zeros to the size of a pair. Some of IAR's tools do not."""
    padding = -header_size % pair_size
    if len(body) % pair_size == padding and len(set(body[:padding])) <= 1:
        return body[padding:]
    return body[: len(body) - len(body) % pair_size]


def is_function_with_code(abbreviation: Abbreviation) -> bool:
    """Return whether entries of this kind are functions that have addresses, unlike declarations."""
    if abbreviation.tag != codes.DW_TAG_subprogram:
        return False
    return abbreviation.has(codes.DW_AT_low_pc) or abbreviation.has(codes.DW_AT_ranges)


def read_ranges(entry: Entry) -> list[AddressRange]:
    """Return the ranges of a unit's or a function's entry, which has either one range or a list."""
    low, high = entry.address(codes.DW_AT_low_pc), entry.number(codes.DW_AT_high_pc)
    if low is not None and high is not None:
        start = low & ~1 if entry.unit.skeleton.sections.has_mode_bit else low
        end = entry.address(codes.DW_AT_high_pc)
        return [(start, start + high if end is None else end)]  # a plain number is a length
    offset = entry.number(codes.DW_AT_ranges)
    unit = entry.unit
    if offset is None or unit.skeleton is not unit:  # a split unit's skeleton has all its ranges
        return []
    base = unit.top.address(codes.DW_AT_low_pc) or 0
    if unit.version < 5:
        return list(_read_pairs(unit, offset, base))
    form, _ = entry.attributes[codes.DW_AT_ranges]
    if form == codes.DW_FORM_rnglistx:
        table = unit.top.number(codes.DW_AT_rnglists_base) or 0
        offset = table + unit.sections.cursor("rnglists", table + offset * unit.offset_size).number(
            unit.offset_size
        )
    return list(_read_range_list(unit, offset, base))


def _read_pairs(unit: DwarfUnit, offset: int, base: int) -> Iterator[AddressRange]:
    """Read a list in .debug_ranges, which versions before 5 use."""
    size = unit.address_size
    cursor = unit.sections.cursor("ranges", offset)
    while True:
        start, end = cursor.number(size), cursor.number(size)
        unit.sections.count_shared_bytes(2 * size)
        if not start and not end:
            return
        if start == (1 << 8 * size) - 1:
            base = end
        else:
            yield base + start, base + end


def _read_range_list(unit: DwarfUnit, offset: int, base: int) -> Iterator[AddressRange]:
    """Read a list in .debug_rnglists."""
    cursor = unit.sections.cursor("rnglists", offset)

    def read_address(is_indexed: bool) -> int:
        return unit.indexed_address(cursor.uleb128()) if is_indexed else cursor.number(unit.address_size)

    while (kind := cursor.number(1)) != codes.DW_RLE_end_of_list:
        unit.sections.count_shared_bytes(unit.address_size)
        is_indexed = kind < codes.DW_RLE_offset_pair
        if kind in (codes.DW_RLE_base_address, codes.DW_RLE_base_addressx):
            base = read_address(is_indexed)
        elif kind in (codes.DW_RLE_start_end, codes.DW_RLE_startx_endx):
            yield read_address(is_indexed), read_address(is_indexed)
        elif kind in (codes.DW_RLE_start_length, codes.DW_RLE_startx_length):
            start = read_address(is_indexed)
            yield start, start + cursor.uleb128()
        elif kind == codes.DW_RLE_offset_pair:
            start, end = cursor.uleb128(), cursor.uleb128()
            yield base + start, base + end
        else:
            raise codes.DwarfError(f"unknown kind of range {kind}")
