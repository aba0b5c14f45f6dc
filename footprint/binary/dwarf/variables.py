"""Finding the DIEs of the variables at given addresses, for `DebugInfo`.

DWARF has no index of variables, and parsing every DIE is slow. So the raw bytes of .debug_info are searched for
location expressions with a wanted address, and only the DIE around each of those is parsed.
"""

import re
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

from elftools.dwarf.die import DIE

from footprint.binary.elf import Elf

_DW_OP_ADDR = 0x03
_DW_OP_ADDRX = 0xA1
_CONSTANT_OPERATORS = rb"[\x0c\x0e]"  # DW_OP_const4u, DW_OP_const8u
_THREAD_LOCAL_OPERATORS = rb"[\x9b\xe0]"  # DW_OP_form_tls_address, DW_OP_GNU_push_tls_address
# The longest run of attributes that compilers put before a variable's location.
_BYTES_BEFORE_LOCATION = 48
_LONGEST_ABBREVIATION_CODE = 3


def find_variables(
    dwarf: Any, cus: Sequence[Any], *, elf: Elf, wanted: Container[int]
) -> Iterator[tuple[int, Any]]:
    """Yield the address and the DIE of each variable that is at a wanted address."""
    debug_info = dwarf.debug_info_sec.stream.getvalue()
    byte_order: Literal["little", "big"] = "little" if elf.byte_order == "<" else "big"
    for cu in cus:
        if "DW_AT_addr_base" in cu.get_top_DIE().attributes:
            yield from _walk_for_variables(dwarf, cu, wanted)
            continue
        pattern = _location_pattern(cu["address_size"])
        for found in pattern.finditer(debug_info, cu.cu_offset, cu.cu_offset + cu.size):
            if found["tls_offset"]:
                address = elf.tls_address + int.from_bytes(found["tls_offset"], byte_order)
            else:
                address = int.from_bytes(found["address"], byte_order)
            if address in wanted and (die := _find_variable_around(cu, debug_info, found.start())):
                yield address, die


def _walk_for_variables(dwarf: Any, cu: Any, wanted: Container[int]) -> Iterator[tuple[int, Any]]:
    """Parse every DIE. clang's DWARF 5 keeps addresses in a table of their own, so there is nothing to search for."""
    for die in cu.iter_DIEs():
        if die.tag != "DW_TAG_variable":
            continue
        location = die.attributes.get("DW_AT_location")
        if location and isinstance(location.value, list) and location.value[:1] == [_DW_OP_ADDRX]:
            address = dwarf.get_addr(cu, _decode_uleb128(bytes(location.value[1:])))
            if address in wanted:
                yield address, die


def _location_pattern(address_size: int) -> re.Pattern[bytes]:
    """Match a location expression with its length byte: DW_OP_addr, or a constant and a thread-local operator."""
    operand = rb".{%d}" % address_size
    plain = re.escape(bytes([address_size + 1, _DW_OP_ADDR])) + rb"(?P<address>%b)" % operand
    thread_local = (
        re.escape(bytes([address_size + 2]))
        + _CONSTANT_OPERATORS
        + rb"(?P<tls_offset>%b)" % operand
        + _THREAD_LOCAL_OPERATORS
    )
    # A lookahead, so that a chance match does not hide a real one that overlaps it.
    return re.compile(rb"(?=%b|%b)" % (plain, thread_local), re.DOTALL)


def _find_variable_around(cu: Any, debug_info: bytes, location: int) -> Any:
    """Return the variable whose DW_AT_location is at this offset, or None. A call site's argument looks the same."""
    abbreviations = cu.get_abbrev_table()
    for start in range(location - 1, max(location - _BYTES_BEFORE_LOCATION, cu.cu_die_offset), -1):
        with suppress(Exception):  # most offsets are not the start of an entry, and parse as nonsense
            code = _decode_uleb128(debug_info[start : start + _LONGEST_ABBREVIATION_CODE])
            if abbreviations.get_abbrev(code)["tag"] == "DW_TAG_variable":
                die = DIE(cu, cu.dwarfinfo.debug_info_sec.stream, start)
                if die.attributes["DW_AT_location"].offset == location:
                    return die
    return None


def _decode_uleb128(data: bytes) -> int:
    """Decode DWARF's variable-length number: seven bits a byte, lowest first, until a byte's top bit is clear."""
    value = 0
    for index, byte in enumerate(data):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            break
    return value
