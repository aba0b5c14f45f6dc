"""Call-frame information: how far the stack pointer is below the caller's at each instruction.

It is in .debug_frame, or in .eh_frame with a few differences. Names follow the DWARF standard: an FDE describes one
function, a CIE what several share, and the CFA is the caller's stack pointer. Only the CFA's rule is read.
"""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from footprint.binary.dwarf.codes import DwarfError
from footprint.binary.dwarf.cursor import ByteOrder, Cursor
from footprint.binary.elf import Elf, Section
from footprint.binary.elf.compression import CompressionError, check_decompressed_size, decompressed_contents

# Operations whose top two bits are the code
_ADVANCE_LOC, _OFFSET = 1, 2
_ADVANCE_SIZES = {0x02: 1, 0x03: 2, 0x04: 4}
_REMEMBER_STATE, _RESTORE_STATE = 0x0A, 0x0B
_DEF_CFA, _DEF_CFA_REGISTER, _DEF_CFA_OFFSET, _DEF_CFA_EXPRESSION = 0x0C, 0x0D, 0x0E, 0x0F
_DEF_CFA_SF, _DEF_CFA_OFFSET_SF = 0x12, 0x13
_WITH_REGISTER_AND_BLOCK = (0x10, 0x16)
# The others do not concern the CFA. This is how many numbers of variable length each has.
_OPERAND_COUNTS = {0x00: 0, 0x2D: 0, 0x06: 1, 0x07: 1, 0x08: 1, 0x2E: 1} | dict.fromkeys(
    (0x05, 0x09, 0x11, 0x14, 0x15, 0x2F), 2
)
# How .eh_frame encodes an address: its size and whether it is signed, by the low four bits
_ENCODINGS = {2: (2, False), 3: (4, False), 4: (8, False), 10: (2, True), 11: (4, True), 12: (8, True)}
_PC_RELATIVE = 0x10
_NO_REGISTER = -1


class FrameRule(NamedTuple):
    """From `address` on, the CFA is a register plus an offset."""

    address: int
    register: int
    offset: int


class _Cie(NamedTuple):
    code_alignment: int
    data_alignment: int
    address_encoding: int
    has_augmentation: bool
    instructions: bytes


class _Fde(NamedTuple):
    size: int
    cie: _Cie
    instructions: bytes


class CallFrames:
    """The call-frame information of one program. What is damaged is left out, since the code tells nearly all."""

    def __init__(self, elf: Elf) -> None:
        self._byte_order: ByteOrder = "little" if elf.byte_order == "<" else "big"
        self._address_size = elf.bits // 8
        self._fdes: dict[int, _Fde] = {}
        for file in (elf, elf.debug_file):
            for section in file.sections if file else ():
                if file and section.name in (".eh_frame", ".debug_frame") and section.has_contents:
                    self._index(file, section)

    def _index(self, elf: Elf, section: Section) -> None:
        try:
            check_decompressed_size(elf)
            for address, fde in self._read_fdes(decompressed_contents(elf, section), section):
                if address:  # the linker leaves those of dropped functions at 0
                    self._fdes[address & ~1 if elf.has_mode_bit else address] = fde
        except (DwarfError, CompressionError):
            return

    def rules(self, start: int, end: int) -> list[FrameRule]:
        """Return the rules of the function at these addresses, in order. There are none unless it has its own FDE."""
        fde = self._fdes.get(start)
        if fde is None or start + fde.size > end:
            return []
        try:
            return self._run(start, fde)
        except (DwarfError, IndexError):
            return []

    def _read_fdes(self, data: bytes, section: Section) -> Iterator[tuple[int, _Fde]]:
        is_eh_frame = section.name == ".eh_frame"
        cursor = Cursor(data, 0, self._byte_order)
        cies: dict[int, _Cie] = {}
        while cursor.position + 4 <= len(data):
            end, offset_size = cursor.initial_length()
            if end > cursor.position:
                place, pointer = cursor.position, cursor.number(offset_size)
                if pointer != (0 if is_eh_frame else (1 << 8 * offset_size) - 1):
                    position = place - pointer if is_eh_frame else pointer
                    if position not in cies:
                        cies[position] = self._read_cie(data, position)
                    yield self._read_fde(cursor, end, cies[position], section)
            cursor.position = end

    def _read_cie(self, data: bytes, position: int) -> _Cie:
        if position < 0:
            raise DwarfError("an FDE has no CIE")
        cursor = Cursor(data, position, self._byte_order)
        end, offset_size = cursor.initial_length()
        cursor.take(offset_size)
        version, augmentation = cursor.number(1), cursor.string()
        if version >= 4:
            cursor.take(2)  # the sizes of an address and of a segment
        code_alignment, data_alignment = cursor.uleb128(), cursor.sleb128()
        if version == 1:  # the register of the return address
            cursor.take(1)
        else:
            cursor.uleb128()
        encoding = 0
        has_augmentation = augmentation.startswith(b"z")
        if has_augmentation:
            details = Cursor(cursor.take(cursor.uleb128()), 0, self._byte_order)
            for letter in augmentation.decode("latin-1"):
                if letter == "R":
                    encoding = details.number(1)
                elif letter == "L":
                    details.take(1)
                elif letter == "P":
                    self._encoded_number(details, details.number(1))
        return _Cie(code_alignment, data_alignment, encoding, has_augmentation, data[cursor.position : end])

    def _read_fde(self, cursor: Cursor, end: int, cie: _Cie, section: Section) -> tuple[int, _Fde]:
        place = section.address + cursor.position
        address = self._encoded_number(cursor, cie.address_encoding)
        size = self._encoded_number(cursor, cie.address_encoding)
        if cie.address_encoding & _PC_RELATIVE:
            address = (address + place) % (1 << 8 * self._address_size)
        if cie.has_augmentation:
            cursor.take(cursor.uleb128())
        return address, _Fde(size, cie, cursor.data[cursor.position : end])

    def _encoded_number(self, cursor: Cursor, encoding: int) -> int:
        size, is_signed = _ENCODINGS.get(encoding & 0xF, (self._address_size, False))
        return int.from_bytes(cursor.take(size), self._byte_order, signed=is_signed)

    def _run(self, address: int, fde: _Fde) -> list[FrameRule]:
        cie = fde.cie
        cursor = Cursor(cie.instructions + fde.instructions, 0, self._byte_order)
        register, offset = _NO_REGISTER, 0
        rules, remembered = [], []
        while cursor.position < len(cursor.data):
            code = cursor.data[cursor.position]
            cursor.position += 1
            if code >> 6 == _ADVANCE_LOC or code in _ADVANCE_SIZES:
                rules.append(FrameRule(address, register, offset))
                distance = code & 0x3F if code >> 6 else cursor.number(_ADVANCE_SIZES[code])
                address += distance * cie.code_alignment
            elif code >> 6:
                if code >> 6 == _OFFSET:
                    cursor.uleb128()
            elif code == _DEF_CFA_OFFSET:
                offset = cursor.uleb128()
            elif code in _OPERAND_COUNTS:
                for _ in range(_OPERAND_COUNTS[code]):
                    cursor.uleb128()
            elif code == _DEF_CFA:
                register, offset = cursor.uleb128(), cursor.uleb128()
            elif code == _DEF_CFA_REGISTER:
                register = cursor.uleb128()
            elif code == _DEF_CFA_SF:
                register, offset = cursor.uleb128(), cursor.sleb128() * cie.data_alignment
            elif code == _DEF_CFA_OFFSET_SF:
                offset = cursor.sleb128() * cie.data_alignment
            elif code == _REMEMBER_STATE:
                remembered.append((register, offset))
            elif code == _RESTORE_STATE:
                register, offset = remembered.pop()
            elif code == _DEF_CFA_EXPRESSION:
                register = _NO_REGISTER
                cursor.take(cursor.uleb128())
            elif code in _WITH_REGISTER_AND_BLOCK:
                cursor.uleb128()
                cursor.take(cursor.uleb128())
            else:
                raise DwarfError(f"unknown call-frame operation {code:#x}")
        return [*rules, FrameRule(address, register, offset)]


def rule_at(rules: list[FrameRule], address: int) -> FrameRule | None:
    """Return the rule that holds before the instruction at an address runs."""
    index = bisect_right(rules, address, key=lambda rule: rule.address)
    return rules[index - 1] if index else None
