"""Decoding one Xtensa instruction. Names of fields and opcode groups follow the Xtensa ISA Reference Manual.

    bits   23:20  19:16  15:12  11:8  7:4  3:0
    field  op2    op1    r      s     t    op0          t is also m (7:6) and n (5:4)

A narrow instruction has only the lower 16 bits, and is named here like its wide form: `addi.n` is `addi`.
"""

from footprint.binary.references.bits import sign_extend
from footprint.binary.references.machines.operation import Flow, Operation

# By op0. Each core defines 14 and 15 for itself; these are the lengths of the ESP32-S3's vector instructions.
_LENGTHS = (3, 3, 3, 3, 3, 3, 3, 3, 2, 2, 2, 2, 2, 2, 4, 4)
_WORD_MASK = ~0b11
_NOP = 0x0020F0
_LOADS = {0: "l8ui", 1: "l16ui", 2: "l32i", 9: "l16si", 11: "l32ai", 14: "s32c1i"}  # by r, in the group LSAI
_STORES = {4: "s8i", 5: "s16i", 6: "s32i", 15: "s32ri"}
_TWO_SOURCES = {2: "or", 8: "add", 12: "sub"}  # by op2, in the group RST0
# The first source of these is the address.
MEMORY_ACCESSES = frozenset([*_LOADS.values(), *_STORES.values()])


def decode(content: bytes, offset: int, address: int) -> Operation:
    """Return the instruction at an offset into `content`, which runs at `address`.

    The `immediate` of a call is the number of registers by which it moves the window, and that of `entry` is the
    size of the frame.
    """
    op0 = content[offset] & 0xF
    size = _LENGTHS[op0]
    if offset + size > len(content):
        return Operation(address, len(content) - offset, "", Flow.INVALID)
    word = int.from_bytes(content[offset : offset + size], "little")
    t, s, r = word >> 4 & 0xF, word >> 8 & 0xF, word >> 12 & 0xF
    if size == 2:
        return _narrow(address, op0=op0, r=r, s=s, t=t)
    if op0 == 0:
        return _qrst(address, word)
    if op0 == 1:  # the offset is always negative
        literal = ((address + 3) & _WORD_MASK) + (((word >> 8) - 0x10000) << 2)
        return Operation(address, size, "l32r", target=literal, destination=t)
    if op0 == 2:
        return _lsai(address, word)
    if op0 == 5:
        target = (address & _WORD_MASK) + 4 + (sign_extend(word >> 6, 18) << 2)
        return Operation(address, size, "call", Flow.CALL, target, immediate=(t & 3) * 4)
    if op0 == 6:
        return _si(address, word)
    if op0 == 7:
        sources = (s,) if r & 0b0110 == 0b0110 else (s, t)  # BBCI and BBSI have a bit's number in t
        return _branch(address, size, sign_extend(word >> 16, 8), sources)
    return Operation(address, size, "")  # for a coprocessor


def _branch(address: int, size: int, offset: int, sources: tuple[int, ...]) -> Operation:
    return Operation(address, size, "b", Flow.BRANCH, address + 4 + offset, sources=sources)


def _narrow(address: int, *, op0: int, r: int, s: int, t: int) -> Operation:
    if op0 == 8:
        return Operation(address, 2, "l32i", destination=t, sources=(s,))
    if op0 == 9:
        return Operation(address, 2, "s32i", sources=(s, t))
    if op0 == 10:
        return Operation(address, 2, "add", destination=r, sources=(s, t))
    if op0 == 11:
        return Operation(address, 2, "addi", destination=r, sources=(s,), immediate=t or -1)
    if op0 == 12:
        if t & 0b1000:
            return _branch(address, 2, (t & 3) << 4 | r, (s,))
        value = t << 4 | r  # from -32 to 95
        return Operation(address, 2, "movi", destination=s, immediate=value - 128 if value >= 96 else value)
    if r == 0:
        return Operation(address, 2, "mov", destination=t, sources=(s,))
    if r == 15 and t == 2:
        return Operation(address, 2, "break")
    if r == 15 and s == 0:
        if t < 2:
            return Operation(address, 2, "retw" if t else "ret", Flow.RETURN)
        if t == 3:
            return Operation(address, 2, "nop")
        if t == 6:
            return Operation(address, 2, "ill", Flow.TRAP)
    return Operation(address, 2, "", Flow.INVALID)


def _qrst(address: int, word: int) -> Operation:
    """Arithmetic, special registers, and jumps through a register."""
    t, s, r, op1, op2 = word >> 4 & 0xF, word >> 8 & 0xF, word >> 12 & 0xF, word >> 16 & 0xF, word >> 20
    if op1 == 0 and op2 == 0:
        return _st0(address, word)
    if op1 == 0 and op2 == 2 and s == t:
        return Operation(address, 3, "mov", destination=r, sources=(s,))
    if op1 == 0 and op2 in _TWO_SOURCES:
        return Operation(address, 3, _TWO_SOURCES[op2], destination=r, sources=(s, t))
    return Operation(address, 3, "", destination=_qrst_destination(op1=op1, op2=op2, r=r, t=t))


def _qrst_destination(*, op1: int, op2: int, r: int, t: int) -> int | None:
    if (op1, op2) == (0, 4):  # of the group ST1, only RER, NSA and NSAU write a register
        return t if r in (6, 14, 15) else None
    if (op1, op2) in ((0, 5), (1, 6), (3, 0), (9, 0)):  # the TLB, XSR, RSR and L32E
        return t
    if (op1, op2) in ((3, 1), (3, 15)) or (op1 == 2 and op2 <= 4):  # WSR, WUR and the Boolean registers
        return None
    if op1 == 10:  # conversions to an integer, and RFR
        return r if op2 in (8, 9, 10, 11, 14) or (op2, t) == (15, 4) else None
    return r if op1 <= 5 else None


def _st0(address: int, word: int) -> Operation:
    t, s, r = word >> 4 & 0xF, word >> 8 & 0xF, word >> 12 & 0xF
    if word == 0:
        return Operation(address, 3, "ill", Flow.TRAP)
    if r == 0:
        if t >> 2 == 3:
            return Operation(address, 3, "callx", Flow.INDIRECT_CALL, sources=(s,), immediate=(t & 3) * 4)
        if t in (8, 9):
            return Operation(address, 3, "ret" if t == 8 else "retw", Flow.RETURN)
        if t == 10:
            return Operation(address, 3, "jx", Flow.INDIRECT_JUMP, sources=(s,))
        return Operation(address, 3, "", Flow.INVALID)
    if r == 1:
        return Operation(address, 3, "movsp", destination=t, sources=(s,))
    if r == 3:
        return Operation(address, 3, "rfe", Flow.RETURN)  # from any exception or interrupt
    if word == _NOP:
        return Operation(address, 3, "nop")
    return Operation(address, 3, "", destination=t if r == 6 else None)  # 6 is RSIL


def _lsai(address: int, word: int) -> Operation:
    """Loads, stores, and arithmetic with an immediate."""
    t, s, r, imm8 = word >> 4 & 0xF, word >> 8 & 0xF, word >> 12 & 0xF, word >> 16
    if r in _LOADS:
        return Operation(address, 3, _LOADS[r], destination=t, sources=(s,))
    if r in _STORES:
        return Operation(address, 3, _STORES[r], sources=(s, t))
    if r == 10:
        return Operation(address, 3, "movi", destination=t, immediate=sign_extend(s << 8 | imm8, 12))
    if r in (12, 13):  # ADDMI is an ADDI of a multiple of 256
        value = sign_extend(imm8, 8) << (8 if r == 13 else 0)
        return Operation(address, 3, "addi", destination=t, sources=(s,), immediate=value)
    return Operation(address, 3, "", Flow.INVALID if r in (3, 8) else Flow.NEXT)


def _si(address: int, word: int) -> Operation:
    """J, ENTRY, loops, and branches on one register."""
    n, m, s, r = word >> 4 & 3, word >> 6 & 3, word >> 8 & 0xF, word >> 12 & 0xF
    if n == 0:
        return Operation(address, 3, "j", Flow.JUMP, address + 4 + sign_extend(word >> 6, 18))
    if n == 1:
        return _branch(address, 3, sign_extend(word >> 12, 12), (s,))
    if n == 2 or m >= 2:
        return _branch(address, 3, sign_extend(word >> 16, 8), (s,))
    if m == 0:
        return Operation(address, 3, "entry", destination=s, immediate=word >> 12 << 3)
    if r < 2:  # on a Boolean register
        return _branch(address, 3, sign_extend(word >> 16, 8), ())
    if r in (8, 9, 10):  # the target is the end of the loop
        return Operation(address, 3, "loop", Flow.BRANCH, address + 4 + (word >> 16), sources=(s,))
    return Operation(address, 3, "", Flow.INVALID)
