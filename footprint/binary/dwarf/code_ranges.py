"""The address ranges of each compilation unit's code.

The quickest source is the index in .debug_aranges. A unit that is not in the index has its ranges in its top DIE.
A unit made by link-time optimisation mixes many sources, so it is read function by function. `DebugInfo` sorts
the ranges and looks addresses up in them.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from elftools.dwarf.ranges import BaseAddressEntry

from footprint.binary.dwarf.entries import CompilationUnit, find_origin

# Each set in .debug_aranges starts with its length, version, unit offset, address size and segment size.
_ARANGES_HEADER = "IHIBB"
_ARANGES_HEADER_BYTES = 16  # twelve, padded to the size of a pair
_LENGTH_FIELD_BYTES = 4
_START_AND_LENGTH = {4: "II", 8: "QQ"}  # by address size


class CodeRange(NamedTuple):
    """Addresses that hold code from one unit."""

    start: int
    end: int
    unit: CompilationUnit


def read_code_ranges(
    dwarf: Any, cus: Sequence[Any], *, units: Mapping[int, CompilationUnit], byte_order: str
) -> Iterator[CodeRange]:
    """Yield the code ranges of all units, in no particular order. `units` is keyed by each unit's offset."""
    indexed = set()
    for offset, pairs in _read_aranges(dwarf, byte_order):
        unit = units.get(offset)
        if unit and not unit.is_lto:
            indexed.add(offset)
            for start, length in pairs:
                if length:
                    yield CodeRange(start, start + length, unit)

    for cu in cus:
        unit = units[cu.cu_offset]
        if unit.is_lto:
            # Each function points back to the unit that it was written in.
            for die in cu.get_top_DIE().iter_children():
                if die.tag == "DW_TAG_subprogram":
                    yield from _read_die_ranges(dwarf, die, units[find_origin(die).cu.cu_offset])
        elif cu.cu_offset not in indexed:
            yield from _read_die_ranges(dwarf, cu.get_top_DIE(), unit)


def _read_aranges(dwarf: Any, byte_order: str) -> Iterator[tuple[int, Iterator[tuple[int, ...]]]]:
    """Yield the unit offset and the (start, length) pairs of each set in .debug_aranges, read in bulk.

    A set in a rare form is skipped, which leaves that unit's ranges to its top DIE.
    """
    if not dwarf.debug_aranges_sec:
        return
    data = dwarf.debug_aranges_sec.stream.getvalue()
    position = 0
    while position + _ARANGES_HEADER_BYTES <= len(data):
        header = struct.unpack_from(byte_order + _ARANGES_HEADER, data, position)
        length, _, unit_offset, address_size, segment_size = header
        end = position + _LENGTH_FIELD_BYTES + length
        if end > len(data):  # also the mark of 64-bit DWARF
            return
        if address_size in _START_AND_LENGTH and not segment_size:
            pairs = data[position + _ARANGES_HEADER_BYTES : end]
            whole_pairs = pairs[: len(pairs) - len(pairs) % (2 * address_size)]
            yield unit_offset, struct.iter_unpack(byte_order + _START_AND_LENGTH[address_size], whole_pairs)
        position = end


def _read_die_ranges(dwarf: Any, die: Any, unit: CompilationUnit) -> Iterator[CodeRange]:
    """Yield the ranges of a unit's or a function's DIE, which has either one range or a list."""
    attributes = die.attributes
    if "DW_AT_high_pc" in attributes and "DW_AT_low_pc" in attributes:
        start = attributes["DW_AT_low_pc"].value & ~1  # without the Thumb bit
        high = attributes["DW_AT_high_pc"]
        is_address = "addr" in high.form  # otherwise it is a length
        yield CodeRange(start, high.value if is_address else start + high.value, unit)
    elif "DW_AT_ranges" in attributes and (range_lists := dwarf.range_lists()):
        unit_start = die.cu.get_top_DIE().attributes.get("DW_AT_low_pc")
        base = unit_start.value if unit_start else 0
        for entry in range_lists.get_range_list_at_offset(attributes["DW_AT_ranges"].value, die.cu):
            if isinstance(entry, BaseAddressEntry):
                base = entry.base_address
            elif entry.is_absolute:
                yield CodeRange(entry.begin_offset, entry.end_offset, unit)
            else:
                yield CodeRange(base + entry.begin_offset, base + entry.end_offset, unit)
