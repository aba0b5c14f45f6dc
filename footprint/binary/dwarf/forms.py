"""Forms: the ways in which an attribute's value can be stored."""

from functools import cache

from footprint.binary.dwarf import codes
from footprint.binary.dwarf.cursor import Cursor

Value = int | bytes

STRING_INDEXES = frozenset(
    (codes.DW_FORM_strx, codes.DW_FORM_GNU_str_index, *range(codes.DW_FORM_strx1, codes.DW_FORM_strx4 + 1))
)
ADDRESS_INDEXES = frozenset(
    (
        codes.DW_FORM_addrx,
        codes.DW_FORM_GNU_addr_index,
        *range(codes.DW_FORM_addrx1, codes.DW_FORM_addrx4 + 1),
    )
)
REFERENCES_WITHIN_UNIT = frozenset(range(codes.DW_FORM_ref1, codes.DW_FORM_ref_udata + 1))

# No signed value is ever used, so DW_FORM_sdata need only be stepped over.
_LEB128_FORMS = frozenset(
    (
        *(codes.DW_FORM_sdata, codes.DW_FORM_udata, codes.DW_FORM_ref_udata),
        *(codes.DW_FORM_strx, codes.DW_FORM_addrx, codes.DW_FORM_loclistx, codes.DW_FORM_rnglistx),
        *(codes.DW_FORM_GNU_addr_index, codes.DW_FORM_GNU_str_index),
    )
)
_BLOCK_LENGTH_BYTES = {codes.DW_FORM_block1: 1, codes.DW_FORM_block2: 2, codes.DW_FORM_block4: 4}
_FORMS_BY_SIZE = {
    0: (codes.DW_FORM_flag_present, codes.DW_FORM_implicit_const),
    1: (
        codes.DW_FORM_data1,
        codes.DW_FORM_ref1,
        codes.DW_FORM_strx1,
        codes.DW_FORM_addrx1,
        codes.DW_FORM_flag,
    ),
    2: (codes.DW_FORM_data2, codes.DW_FORM_ref2, codes.DW_FORM_strx2, codes.DW_FORM_addrx2),
    3: (codes.DW_FORM_strx3, codes.DW_FORM_addrx3),
    4: (
        codes.DW_FORM_data4,
        codes.DW_FORM_ref4,
        codes.DW_FORM_strx4,
        codes.DW_FORM_addrx4,
        codes.DW_FORM_ref_sup4,
    ),
    8: (codes.DW_FORM_data8, codes.DW_FORM_ref8, codes.DW_FORM_ref_sig8, codes.DW_FORM_ref_sup8),
    16: (codes.DW_FORM_data16,),
}
_OFFSET_FORMS = (
    *(codes.DW_FORM_strp, codes.DW_FORM_line_strp, codes.DW_FORM_strp_sup, codes.DW_FORM_sec_offset),
    *(codes.DW_FORM_GNU_ref_alt, codes.DW_FORM_GNU_strp_alt),
)


@cache
def fixed_sizes(version: int, address_size: int, offset_size: int) -> dict[int, int]:
    """Return the size of each form that has a fixed one, in a unit with this header."""
    sizes = {form: size for size, forms in _FORMS_BY_SIZE.items() for form in forms}
    sizes |= dict.fromkeys(_OFFSET_FORMS, offset_size)
    sizes[codes.DW_FORM_addr] = address_size
    sizes[codes.DW_FORM_ref_addr] = address_size if version == 2 else offset_size
    return sizes


def read_value(cursor: Cursor, form: int, sizes: dict[int, int]) -> tuple[int, Value]:
    """Read one value, and return it after its form, which DW_FORM_indirect stores with the value."""
    while form == codes.DW_FORM_indirect:
        form = cursor.uleb128()
    if form in sizes:
        return form, cursor.number(sizes[form])
    if form in (codes.DW_FORM_exprloc, codes.DW_FORM_block):
        return form, cursor.take(cursor.uleb128())
    if form in _LEB128_FORMS:
        return form, cursor.uleb128()
    if form == codes.DW_FORM_string:
        return form, cursor.string()
    if form in _BLOCK_LENGTH_BYTES:
        return form, cursor.take(cursor.number(_BLOCK_LENGTH_BYTES[form]))
    raise codes.DwarfError(f"unknown form {form:#x}")
