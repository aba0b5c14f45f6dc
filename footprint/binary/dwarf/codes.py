"""The numbers of DWARF 2 to 5 that footprint uses, under the standard's names, and the error for damaged data."""

DW_UT_compile, DW_UT_type, DW_UT_skeleton, DW_UT_split_compile, DW_UT_split_type = 1, 2, 4, 5, 6

DW_TAG_array_type, DW_TAG_class_type, DW_TAG_enumeration_type = 0x01, 0x02, 0x04
DW_TAG_formal_parameter, DW_TAG_unspecified_parameters, DW_TAG_GNU_parameter_pack = 0x05, 0x18, 0x4108
DW_TAG_member, DW_TAG_inheritance = 0x0D, 0x1C
DW_TAG_pointer_type, DW_TAG_reference_type, DW_TAG_rvalue_reference_type = 0x0F, 0x10, 0x42
DW_TAG_structure_type, DW_TAG_subroutine_type, DW_TAG_typedef, DW_TAG_union_type = 0x13, 0x15, 0x16, 0x17
DW_TAG_base_type = 0x24
DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type, DW_TAG_atomic_type = 0x26, 0x35, 0x37, 0x47
DW_TAG_subprogram = 0x2E
DW_TAG_variable = 0x34

DW_AT_sibling = 0x01
DW_AT_location = 0x02
DW_AT_name = 0x03
DW_AT_byte_size = 0x0B
DW_AT_bit_size = 0x0D
DW_AT_stmt_list = 0x10
DW_AT_low_pc = 0x11
DW_AT_high_pc = 0x12
DW_AT_producer = 0x25
DW_AT_comp_dir = 0x1B
DW_AT_upper_bound = 0x2F
DW_AT_abstract_origin = 0x31
DW_AT_artificial = 0x34
DW_AT_calling_convention = 0x36
DW_AT_count = 0x37
DW_AT_data_member_location = 0x38
DW_AT_decl_file = 0x3A
DW_AT_decl_line = 0x3B
DW_AT_declaration = 0x3C
DW_AT_encoding = 0x3E
DW_AT_specification = 0x47
DW_AT_type = 0x49
DW_AT_vtable_elem_location = 0x4D
DW_AT_ranges = 0x55
DW_AT_str_offsets_base = 0x72
DW_AT_addr_base = 0x73
DW_AT_rnglists_base = 0x74
DW_AT_dwo_name = 0x76
DW_AT_alignment = 0x88
# Split DWARF as an extension of version 4
DW_AT_GNU_dwo_name = 0x2130
DW_AT_GNU_dwo_id = 0x2131
DW_AT_GNU_addr_base = 0x2133

DW_FORM_addr = 0x01
DW_FORM_block2, DW_FORM_block4, DW_FORM_block, DW_FORM_block1 = 0x03, 0x04, 0x09, 0x0A
DW_FORM_data2, DW_FORM_data4, DW_FORM_data8, DW_FORM_data1, DW_FORM_data16 = 0x05, 0x06, 0x07, 0x0B, 0x1E
DW_FORM_string, DW_FORM_strp, DW_FORM_strp_sup, DW_FORM_line_strp = 0x08, 0x0E, 0x1D, 0x1F
DW_FORM_flag, DW_FORM_flag_present = 0x0C, 0x19
DW_FORM_sdata, DW_FORM_udata = 0x0D, 0x0F
DW_FORM_ref_addr, DW_FORM_ref_udata, DW_FORM_ref_sig8 = 0x10, 0x15, 0x20
DW_FORM_ref1, DW_FORM_ref2, DW_FORM_ref4, DW_FORM_ref8 = 0x11, 0x12, 0x13, 0x14
DW_FORM_ref_sup4, DW_FORM_ref_sup8 = 0x1C, 0x24
DW_FORM_indirect = 0x16
DW_FORM_sec_offset = 0x17
DW_FORM_exprloc = 0x18
DW_FORM_implicit_const = 0x21
DW_FORM_loclistx, DW_FORM_rnglistx = 0x22, 0x23
DW_FORM_strx, DW_FORM_strx1, DW_FORM_strx2, DW_FORM_strx3, DW_FORM_strx4 = 0x1A, 0x25, 0x26, 0x27, 0x28
DW_FORM_addrx, DW_FORM_addrx1, DW_FORM_addrx2, DW_FORM_addrx3, DW_FORM_addrx4 = 0x1B, 0x29, 0x2A, 0x2B, 0x2C
DW_FORM_GNU_addr_index, DW_FORM_GNU_str_index = 0x1F01, 0x1F02
DW_FORM_GNU_ref_alt, DW_FORM_GNU_strp_alt = 0x1F20, 0x1F21

DW_OP_addr, DW_OP_addrx, DW_OP_GNU_addr_index = 0x03, 0xA1, 0xFB
DW_OP_const4u, DW_OP_const8u, DW_OP_constx, DW_OP_GNU_const_index = 0x0C, 0x0E, 0xA2, 0xFC
DW_OP_constu, DW_OP_plus_uconst = 0x10, 0x23
DW_OP_form_tls_address, DW_OP_GNU_push_tls_address = 0x9B, 0xE0

DW_ATE_complex_float, DW_ATE_float = 3, 4

DW_RLE_end_of_list, DW_RLE_base_addressx, DW_RLE_startx_endx, DW_RLE_startx_length = 0, 1, 2, 3
DW_RLE_offset_pair, DW_RLE_base_address, DW_RLE_start_end, DW_RLE_start_length = 4, 5, 6, 7

DW_LNCT_path, DW_LNCT_directory_index = 1, 2

DW_SECT_INFO, DW_SECT_ABBREV, DW_SECT_STR_OFFSETS = 1, 3, 6


class DwarfError(Exception):
    """Debug data that cannot be read. It costs only the names of files, so it ends as a warning."""
