"""Finding the variables of a unit that have a fixed address. DWARF has no index of them."""

import re
from collections.abc import Container, Iterator

from footprint.binary.dwarf import codes
from footprint.binary.dwarf.abbreviations import Abbreviation
from footprint.binary.dwarf.cursor import Cursor
from footprint.binary.dwarf.entries import DwarfUnit, Entry

_ADDRESS_OPERATORS = (codes.DW_OP_addr, codes.DW_OP_addrx, codes.DW_OP_GNU_addr_index)
_INDEX_OPERATORS = (
    codes.DW_OP_addrx,
    codes.DW_OP_GNU_addr_index,
    codes.DW_OP_constx,
    codes.DW_OP_GNU_const_index,
)
_CONSTANT_SIZES = {codes.DW_OP_const4u: 4, codes.DW_OP_const8u: 8}
_THREAD_LOCAL_OPERATORS = (bytes([codes.DW_OP_form_tls_address]), bytes([codes.DW_OP_GNU_push_tls_address]))


def find_variables(unit: DwarfUnit, tls_address: int) -> Iterator[tuple[int, Entry]]:
    """Yield the address and the entry of each such variable. `tls_address` is where thread-local ones start."""
    for entry in unit.walk(is_variable_with_location):
        address = variable_address(entry, tls_address)
        if address is not None:
            yield address, entry


def may_have_variable_at(unit: DwarfUnit, addresses: Container[int]) -> bool:
    """Return False if the unit surely has no variable at any of these addresses, none of them thread-local.

    GCC spells such a location as its length, DW_OP_addr and the address. Searching the unit's bytes for that is a
    hundred times as quick as walking its entries. Other compilers also use offsets, or a table of addresses.
    """
    has_address_table = unit.skeleton is not unit or codes.DW_AT_addr_base in unit.top.attributes
    if has_address_table or not unit.top.text(codes.DW_AT_producer).startswith(("GNU C", "GNU GIMPLE")):
        return True
    start = re.escape(bytes([1 + unit.address_size, codes.DW_OP_addr]))
    location = re.compile(b"%s(?=(.{%d}))" % (start, unit.address_size), re.DOTALL)
    found = location.findall(unit.sections["info"], unit.offset, unit.end)
    return any(int.from_bytes(address, unit.sections.byte_order) in addresses for address in found)


def variable_address(entry: Entry, tls_address: int) -> int | None:
    """Return the address of a variable that has a location, if that is fixed."""
    _, location = entry.attributes[codes.DW_AT_location]
    return _evaluate(location, entry.unit, tls_address) if location and isinstance(location, bytes) else None


def is_variable_with_location(abbreviation: Abbreviation) -> bool:
    """Return whether entries of this kind are variables that have a place, unlike declarations."""
    return abbreviation.tag == codes.DW_TAG_variable and abbreviation.has(codes.DW_AT_location)


def _evaluate(location: bytes, unit: DwarfUnit, tls_address: int) -> int | None:
    """Return the address in a location expression, or None if it is anything else, such as a place on the stack."""
    operator = location[0]
    cursor = Cursor(location, 1, unit.sections.byte_order)
    if operator in _INDEX_OPERATORS:
        value = unit.indexed_address(cursor.uleb128())
    elif operator == codes.DW_OP_addr:
        value = cursor.number(unit.address_size)
    elif operator in _CONSTANT_SIZES:
        value = cursor.number(_CONSTANT_SIZES[operator])
    else:
        return None

    rest = location[cursor.position :]
    if rest in _THREAD_LOCAL_OPERATORS:
        # GCC's table of addresses may hold the variable's address, where the standard has its offset.
        is_from_gcc = unit.top.text(codes.DW_AT_producer).startswith("GNU")
        is_address = is_from_gcc and operator in _INDEX_OPERATORS and value >= tls_address
        return value if is_address else tls_address + value
    if operator not in _ADDRESS_OPERATORS:
        return None
    if rest and rest[0] == codes.DW_OP_plus_uconst:  # clang merges a file's variables into one block
        cursor.take(1)
        value += cursor.uleb128()
    return value if cursor.position == len(location) else None
