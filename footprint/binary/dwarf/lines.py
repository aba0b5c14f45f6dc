"""A unit's line table in .debug_line, versions 2 to 5: which line of which file each instruction came from.

The table is stored as a program for a small state machine. Running it gives sequences of rows, one for each
section of code that the compiler wrote. file_names.py has the paths that the rows' file numbers stand for.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from footprint.binary.dwarf import codes
from footprint.binary.dwarf.cursor import Cursor
from footprint.binary.dwarf.entries import DwarfUnit

DW_LNS_copy, DW_LNS_advance_pc, DW_LNS_advance_line, DW_LNS_set_file = 1, 2, 3, 4
DW_LNS_const_add_pc, DW_LNS_fixed_advance_pc = 8, 9
DW_LNE_end_sequence, DW_LNE_set_address = 1, 2
_LAST_OPCODE = 255


class LineSequence(NamedTuple):
    """The rows for one unbroken stretch of code, as parallel lists.

    A row holds up to the next one's address. So of several at one address the last counts, as in addr2line.
    """

    addresses: list[int]
    files: list[int]
    lines: list[int]
    end: int

    @property
    def start(self) -> int:
        """The address of the first instruction."""
        return self.addresses[0]

    def rows_at(self, address: int) -> range:
        """Return the numbers of the rows that start at an address, or else of the one that covers it."""
        after = bisect_right(self.addresses, address)
        return range(min(bisect_left(self.addresses, address), after - 1), after)

    def files_between(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        """Yield the start, end and file number of each run of rows from one file, cut to these addresses."""
        position, end = max(start, self.start), min(end, self.end)
        row = bisect_right(self.addresses, position) - 1
        while position < end:
            file = self.files[row]
            while row < len(self.files) and self.files[row] == file and self.addresses[row] < end:
                row += 1
            run_end = min(self.addresses[row], end) if row < len(self.files) else end
            if run_end > position:
                yield position, run_end, file
            position = run_end


class _LineEncoding(NamedTuple):
    """The header's fields that say what the opcodes mean."""

    instruction_bytes: int  # addresses advance in multiples of this
    line_base: int
    line_range: int
    operand_counts: bytes  # of the standard opcodes, from 1 up; the opcodes after them are special ones


def read_sequences(unit: DwarfUnit) -> Iterator[LineSequence]:
    """Yield the sequences of a unit's line table, also those of code that the linker discarded."""
    offset = unit.top.number(codes.DW_AT_stmt_list)
    if offset is None:
        return
    cursor = unit.sections.cursor("line", offset)
    end, offset_size = cursor.initial_length()
    unit.sections.count_shared_bytes(end - offset)
    encoding = _read_header(cursor, offset_size)
    while cursor.position < end:
        if sequence := _read_sequence(cursor, end, encoding):
            yield sequence


def _read_header(cursor: Cursor, offset_size: int) -> _LineEncoding:
    """Read the header from its version on, and leave the cursor at the program."""
    version = cursor.number(2)
    if not 2 <= version <= 5:
        raise codes.DwarfError(f"a line table has version {version}")
    cursor.take(2 if version >= 5 else 0)  # the sizes of an address and a segment
    header_length = cursor.number(offset_size)
    program = cursor.position + header_length
    instruction_bytes = cursor.number(1)
    cursor.take(2 if version >= 4 else 1)  # the operations in an instruction, and whether rows are statements
    line_base = int.from_bytes(cursor.take(1), signed=True)
    line_range, first_special = cursor.take(2)
    if not line_range or not first_special:
        raise codes.DwarfError("a line table has no opcodes")
    encoding = _LineEncoding(instruction_bytes, line_base, line_range, cursor.take(first_special - 1))
    cursor.position = program
    return encoding


def _read_sequence(cursor: Cursor, end: int, encoding: _LineEncoding) -> LineSequence | None:
    """Run the program up to the end of a sequence. Return None for one that covers no code."""
    instruction_bytes, line_base, line_range, operand_counts = encoding
    first_special = len(operand_counts) + 1
    addresses: list[int] = []
    files: list[int] = []
    lines: list[int] = []
    address, file, line = 0, 1, 1
    data = cursor.data
    while cursor.position < end:
        opcode = data[cursor.position]
        cursor.position += 1
        if opcode >= first_special or opcode == DW_LNS_copy:
            if opcode >= first_special:
                instructions, line_step = divmod(opcode - first_special, line_range)
                address += instructions * instruction_bytes
                line += line_base + line_step
            if not addresses or address >= addresses[-1]:
                addresses.append(address)
                files.append(file)
                lines.append(line)
        elif opcode == 0:  # an extended opcode, with its length
            length = cursor.uleb128()
            after = cursor.position + length
            extended = cursor.number(1) if length else 0
            if extended == DW_LNE_set_address:
                address = cursor.number(length - 1)
            cursor.position = after
            if extended == DW_LNE_end_sequence:
                return (
                    LineSequence(addresses, files, lines, address)
                    if addresses and address > addresses[0]
                    else None
                )
        elif opcode == DW_LNS_advance_pc:
            address += cursor.uleb128() * instruction_bytes
        elif opcode == DW_LNS_advance_line:
            line += cursor.sleb128()
        elif opcode == DW_LNS_set_file:
            file = cursor.uleb128()
        elif opcode == DW_LNS_const_add_pc:
            address += (_LAST_OPCODE - first_special) // line_range * instruction_bytes
        elif opcode == DW_LNS_fixed_advance_pc:
            address += cursor.number(2)
        else:  # it sets the column or a flag
            for _ in range(operand_counts[opcode - 1]):
                cursor.uleb128()
    return None
