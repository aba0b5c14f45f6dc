"""Decoding AVR instructions. Names follow the AVR Instruction Set Manual.

An instruction is one 16-bit word, apart from CALL, JMP, LDS and STS, which have an address in a second word. All
forms of LD and LDD are named `ld` here, with the pointer's low register as their source; likewise `st` and `lpm`.
The destination of `movw`, `adiw` and `sbiw` is the low register of a pair.
"""

from collections.abc import Iterator

from footprint.binary.references.bits import sign_extend
from footprint.binary.references.machines.operation import Flow, Operation

X, Y, Z = 26, 28, 30

# By bits 15:10
_TWO_REGISTERS = {2: "sbc", 3: "add", 6: "sub", 7: "adc", 8: "and", 9: "eor", 10: "or", 11: "mov"}
_COMPARISONS = {1: "cpc", 5: "cp"}
# By bits 15:12
_WITH_IMMEDIATE = {4: "sbci", 5: "subi", 6: "ori", 7: "andi", 14: "ldi"}
# By bits 3:0 of a load or a store
_POINTERS = {1: Z, 2: Z, 9: Y, 10: Y, 12: X, 13: X, 14: X}
_WITHOUT_OPERANDS = {
    0x0000: ("nop", Flow.NEXT),
    0x9409: ("ijmp", Flow.INDIRECT_JUMP),
    0x9419: ("eijmp", Flow.INDIRECT_JUMP),
    0x9508: ("ret", Flow.RETURN),
    0x9509: ("icall", Flow.INDIRECT_CALL),
    0x9518: ("reti", Flow.RETURN),
    0x9519: ("eicall", Flow.INDIRECT_CALL),
}
_IMPLIED_LPM = {0x95C8: "lpm", 0x95D8: "elpm"}  # into r0


def decode_all(start: int, content: bytes, *, is_reduced_core: bool = False) -> Iterator[Operation]:
    """Yield the instructions of some code. The reduced core of the ATtiny10 family has its own LDS and STS."""
    offset = start % 2
    while offset + 2 <= len(content):
        operation = decode(content, offset, start + offset, is_reduced_core=is_reduced_core)
        yield operation
        offset += operation.size


def decode(content: bytes, offset: int, address: int, *, is_reduced_core: bool = False) -> Operation:
    """Return the instruction at an offset into `content`, which runs at `address`.

    An instruction that may skip the next one is a branch over it. A relative target may lie outside the flash,
    around whose end it then wraps.
    """
    word = int.from_bytes(content[offset : offset + 2], "little")
    following = int.from_bytes(content[offset + 2 : offset + 4], "little")
    group, rd = word >> 12, word >> 4 & 0x1F
    if _is_long(word):
        if offset + 4 > len(content):
            return Operation(address, 2, "", Flow.INVALID)
        return _long(address, word, following)
    if word in _WITHOUT_OPERANDS:
        return Operation(address, 2, *_WITHOUT_OPERANDS[word])
    if word >> 10 in (0b000100, 0b111111) or word & 0xFD00 == 0x9900:  # CPSE, SBRC, SBRS, SBIC and SBIS
        return Operation(address, 2, "skip", Flow.BRANCH, address + (6 if _is_long(following) else 4))
    if group <= 2:
        return _on_registers(address, word)
    if group == 3 or group in _WITH_IMMEDIATE:
        register, value = 16 + (rd & 0xF), (word >> 4 & 0xF0) | (word & 0xF)
        if group == 3:
            return Operation(address, 2, "cpi", sources=(register,), immediate=value)
        return Operation(address, 2, _WITH_IMMEDIATE[group], destination=register, immediate=value)
    if group == 10 and is_reduced_core:
        return _reduced_direct_access(address, word)
    if group in (8, 10):
        return _indirect_access(address, word, pointer=Y if word & 0b1000 else Z)
    if group == 9:
        return _group_9(address, word)
    if group == 11:
        port = (word >> 5 & 0x30) | (word & 0xF)
        if word & 0x800:
            return Operation(address, 2, "out", sources=(rd,), immediate=port)
        return Operation(address, 2, "in", destination=rd, immediate=port)
    if group in (12, 13):
        target = address + 2 + 2 * sign_extend(word, 12)
        if group == 12:
            return Operation(address, 2, "rjmp", Flow.JUMP, target)
        return Operation(address, 2, "rcall", Flow.CALL, target)
    if not word & 0x800:
        return Operation(address, 2, "br", Flow.BRANCH, address + 2 + 2 * sign_extend(word >> 3, 7))
    return Operation(address, 2, "", destination=None if word & 0x200 else rd)  # BST and BLD


def _is_long(word: int) -> bool:
    return word & 0xFC0F == 0x9000 or word & 0xFE0C == 0x940C


def _long(address: int, word: int, second: int) -> Operation:
    rd = word >> 4 & 0x1F
    if word & 0x400:
        target = 2 * (rd << 17 | (word & 1) << 16 | second)
        if word & 0b10:
            return Operation(address, 4, "call", Flow.CALL, target)
        return Operation(address, 4, "jmp", Flow.JUMP, target)
    if word & 0x200:
        return Operation(address, 4, "sts", sources=(rd,), immediate=second)
    return Operation(address, 4, "lds", destination=rd, immediate=second)


def _on_registers(address: int, word: int) -> Operation:
    rd, rr = word >> 4 & 0x1F, (word >> 5 & 0x10) | (word & 0xF)
    if word >> 10 in _TWO_REGISTERS:
        return Operation(address, 2, _TWO_REGISTERS[word >> 10], destination=rd, sources=(rr,))
    if word >> 10 in _COMPARISONS:
        return Operation(address, 2, _COMPARISONS[word >> 10], sources=(rd, rr))
    if word >> 8 == 1:
        return Operation(address, 2, "movw", destination=2 * (rd & 0xF), sources=(2 * (word & 0xF),))
    if word >> 8 == 0:
        return Operation(address, 2, "", Flow.INVALID)
    mask = 0xF if word >> 8 == 2 else 0b111  # MULS; or MULSU and the fractional ones
    return Operation(address, 2, "mul", destination=0, sources=(16 + (rd & mask), 16 + (word & mask)))


def _reduced_direct_access(address: int, word: int) -> Operation:
    register = 16 + (word >> 4 & 0xF)
    location = (0x40 if word & 0x100 else 0x80) | (word >> 5 & 0x30) | (word & 0xF)
    if word & 0x800:
        return Operation(address, 2, "sts", sources=(register,), immediate=location)
    return Operation(address, 2, "lds", destination=register, immediate=location)


def _indirect_access(address: int, word: int, pointer: int) -> Operation:
    rd = word >> 4 & 0x1F
    has_displacement = word >> 12 != 9
    displacement = (word >> 8 & 0x20) | (word >> 7 & 0x18) | (word & 0b111) if has_displacement else 0
    if word & 0x200:
        return Operation(address, 2, "st", sources=(pointer, rd), immediate=displacement)
    return Operation(address, 2, "ld", destination=rd, sources=(pointer,), immediate=displacement)


def _group_9(address: int, word: int) -> Operation:
    rd, low_bits = word >> 4 & 0x1F, word & 0xF
    if word in _IMPLIED_LPM:
        return Operation(address, 2, _IMPLIED_LPM[word], destination=0, sources=(Z,))
    if word < 0x9400:
        is_store = bool(word & 0x200)
        if low_bits in _POINTERS:
            return _indirect_access(address, word, _POINTERS[low_bits])
        if low_bits == 15 and is_store:
            return Operation(address, 2, "push", sources=(rd,))
        if low_bits == 15:
            return Operation(address, 2, "pop", destination=rd)
        if 4 <= low_bits <= 7:  # the store's codes are XCH, LAS, LAC and LAT, which also load
            from_flash = "elpm" if low_bits >= 6 else "lpm"
            return Operation(address, 2, "ld" if is_store else from_flash, destination=rd, sources=(Z,))
        return Operation(address, 2, "", Flow.INVALID)
    if word < 0x9600:  # one operand, or none
        return Operation(address, 2, "", destination=None if low_bits in (8, 9, 11) else rd)
    if word < 0x9800:
        mnemonic, value = "sbiw" if word & 0x100 else "adiw", (word >> 2 & 0x30) | low_bits
        return Operation(address, 2, mnemonic, destination=24 + 2 * (rd & 3), immediate=value)
    if word < 0x9C00:  # CBI and SBI
        return Operation(address, 2, "")
    return Operation(address, 2, "mul", destination=0, sources=(rd, (word >> 5 & 0x10) | low_bits))
