"""What a RISC-V instruction does, read from its bits, since capstone lacks the newer extensions.

Names follow the RISC-V Instruction Set Manual. A vendor's own opcodes are not understood.
"""

from functools import lru_cache
from typing import NamedTuple

from footprint.binary.references.bits import sign_extend
from footprint.binary.references.machines.operation import Flow
from footprint.binary.stack import effects
from footprint.binary.stack.effects import NOT_UNDERSTOOD, NOTHING, Effect, InstructionStep, adding, writing
from footprint.binary.stack.state import EXCEPTION_ADDRESS, SP, TARGET, Operand

_NAMES = (
    *("zero", "ra", SP, "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"a{number}" for number in range(8)),
    *(f"s{number}" for number in range(2, 12)),
    *("t3", "t4", "t5", "t6"),
)
_ZERO, _RA, _SP = 0, 1, 2
_SAVED = ("ra", *(f"s{number}" for number in range(12)))  # in the order of Zcmp's lists

# The major opcodes
_LOAD, _LOAD_FP, _MISC_MEM, _OP_IMM, _AUIPC, _OP_IMM_32 = 0x03, 0x07, 0x0F, 0x13, 0x17, 0x1B
_STORE, _STORE_FP, _AMO, _OP, _LUI, _OP_32 = 0x23, 0x27, 0x2F, 0x33, 0x37, 0x3B
_OP_FP, _OP_V, _BRANCH, _JALR, _JAL, _SYSTEM = 0x53, 0x57, 0x63, 0x67, 0x6F, 0x73
_FUSED_MULTIPLY = (0x43, 0x47, 0x4B, 0x4F)
_FP_TO_INTEGER = (0x14, 0x18, 0x1C)  # by funct5: comparisons, conversions and moves
_ECALL, _EBREAK, _UNIMP = 0x00000073, 0x00100073, 0xC0001073
_TRAP_RETURNS = (0x30200073, 0x10200073, 0x00200073, 0x70200073)
_COMPRESSED_ADDITIONS_TO_SP = (0x0101, 0x6101)  # C.ADDI and C.ADDI16SP, without their numbers
_BNE = _CSRRW = 1  # funct3
_EXCEPTION_ADDRESS_CSRS = (0x341, 0x141)  # mepc and sepc
_SHIFT_AND_ADD = 0x10  # funct7 of Zba's SH1ADD, SH2ADD and SH3ADD


class RiscvVariant(NamedTuple):
    """What decides the meaning of some compressed encodings."""

    register_size: int
    has_push_and_pop: bool  # the extension Zcmp


def translate(word: int, address: int, variant: RiscvVariant) -> InstructionStep:
    """Return what the instruction `word` does at an address."""
    if word & 0x7F == _AUIPC:
        return _set(word >> 7 & 0x1F, address + sign_extend(word & 0xFFFFF000, 32))
    step = _translate_at_zero(word, variant)
    if step.target is not None:
        return _placed(step, word, address, target=address + step.target)
    if step.stack_change is None and step.flow is Flow.INDIRECT_CALL:  # it links through another register
        return InstructionStep([*step.effects, _link(word, address)], None, Flow.INDIRECT_JUMP)
    return step


def far_jump(auipc: int, jalr: int, address: int) -> InstructionStep | None:
    """Return the call or jump of a JALR at an address, if the word before is its AUIPC. Linkers may shorten these."""
    if auipc & 0x7F != _AUIPC or auipc >> 7 & 0x1F != jalr >> 15 & 0x1F:
        return None
    target = address - 4 + sign_extend(auipc & 0xFFFFF000, 32) + sign_extend(jalr >> 20, 12)
    # An address that wraps around is left to the walker, which knows the width of the registers.
    return (
        _placed(_jump(jalr >> 7 & 0x1F, 0), jalr, address, target=target) if 0 <= target < 1 << 32 else None
    )


def sets_stack_address(first: int, second: int) -> bool:
    """Return whether two instructions are the halves of `la sp, ADDRESS`. The second then makes no frame."""
    if first & 0xFFF not in (_SP << 7 | _AUIPC, _SP << 7 | _LUI):
        return False
    is_addi = second & 0xFFFFF in (_SP << 15 | _SP << 7 | opcode for opcode in (_OP_IMM, _OP_IMM_32))
    return is_addi or second & 0xEF83 in _COMPRESSED_ADDITIONS_TO_SP


def _placed(step: InstructionStep, word: int, address: int, *, target: int) -> InstructionStep:
    """A helper that saves registers gets its return address in t0, and is followed like a part of its caller."""
    if step.flow is Flow.CALL and step.stack_change is None:
        return effects.subroutine(target, _link(word, address))
    return InstructionStep(step.effects, step.stack_change, step.flow, target)


def _link(word: int, address: int) -> Effect:
    return effects.move(_NAMES[word >> 7 & 0x1F], address + 4)


@lru_cache(maxsize=1 << 16)
def _translate_at_zero(word: int, variant: RiscvVariant) -> InstructionStep:
    quadrant = word & 0b11
    if quadrant == 3:
        return _uncompressed(word)
    return (_quadrant_0, _quadrant_1, _quadrant_2)[quadrant](word, variant)


def _bits(word: int, *fields: tuple[int, int, int]) -> int:
    """Gather an immediate. Each field has its lowest bit in the word, its width, and its lowest bit in the result."""
    result = 0
    for source, width, destination in fields:
        result |= (word >> source & ((1 << width) - 1)) << destination
    return result


def _source(number: int) -> Operand:
    return _NAMES[number] if number else 0


def _to(rd: int, *steps: Effect) -> InstructionStep:
    return writing(_NAMES[rd], *steps) if rd else NOTHING


def _set(rd: int, value: Operand) -> InstructionStep:
    return _to(rd, effects.move(_NAMES[rd], value))


def _add_immediate(rd: int, rs1: int, number: int) -> InstructionStep:
    if rd == _RA:  # a return may now be a jump
        return InstructionStep([effects.add_constant("ra", _source(rs1), number)], None)
    return adding(_NAMES[rd], _source(rs1), number) if rd else NOTHING


def _unknown(rd: int, *sources: int) -> InstructionStep:
    return _to(rd, effects.overwrite(_NAMES[rd], *(_NAMES[number] for number in sources)))


def _load(rd: int, rs1: int, offset: int, size: int, is_signed: bool = True) -> InstructionStep:
    return _to(rd, effects.load(_NAMES[rd], _source(rs1), offset, size, is_signed))


def _store(rs2: int | None, rs1: int, offset: int, size: int) -> InstructionStep:
    return InstructionStep([effects.store(None if rs2 is None else _source(rs2), _source(rs1), offset, size)])


def _jump(rd: int, offset: int) -> InstructionStep:
    return InstructionStep((), 0 if rd in (_ZERO, _RA) else None, Flow.CALL if rd else Flow.JUMP, offset)


def _jump_to_register(rd: int, rs1: int, offset: int) -> InstructionStep:
    steps = [effects.add_constant(TARGET, _source(rs1), offset)]
    if rd:
        return InstructionStep(steps, 0 if rd == _RA else None, Flow.INDIRECT_CALL)
    return InstructionStep(steps, flow=Flow.RETURN if rs1 == _RA and not offset else Flow.INDIRECT_JUMP)


def _uncompressed(word: int) -> InstructionStep:
    opcode, rd, funct3 = word & 0x7F, word >> 7 & 0x1F, word >> 12 & 0b111
    rs1, rs2, immediate = word >> 15 & 0x1F, word >> 20 & 0x1F, sign_extend(word >> 20, 12)
    if opcode in (_OP_IMM, _OP_IMM_32):
        return _with_immediate(word, rd, rs1, immediate)
    if opcode in (_OP, _OP_32):
        return _with_registers(rd, rs1, rs2, funct3=funct3, funct7=word >> 25)
    if opcode == _LOAD:
        return _load(rd, rs1, immediate, 1 << (funct3 & 0b11), is_signed=funct3 < 4)
    if opcode in (_STORE, _STORE_FP):
        return _store(rs2 if opcode == _STORE else None, rs1, immediate & ~0x1F | rd, 1 << (funct3 & 0b11))
    if opcode == _LUI:
        return _set(rd, sign_extend(word & 0xFFFFF000, 32))
    if opcode == _BRANCH:
        offset = sign_extend(_bits(word, (8, 4, 1), (25, 6, 5), (7, 1, 11), (31, 1, 12)), 13)
        if funct3 == _BNE and rs1 == _SP and -effects.LONGEST_PROBING_LOOP <= offset < 0:
            return effects.end_of_probing(_NAMES[rs2])
        return InstructionStep(flow=Flow.BRANCH, target=offset)
    if opcode == _JAL:
        return _jump(rd, sign_extend(_bits(word, (21, 10, 1), (20, 1, 11), (12, 8, 12), (31, 1, 20)), 21))
    if opcode == _JALR:
        return _jump_to_register(rd, rs1, immediate)
    if opcode == _SYSTEM:
        return _system(word, rd, rs1, funct3=funct3)
    if opcode == _AMO or (opcode == _OP_FP and word >> 27 in _FP_TO_INTEGER):
        return _unknown(rd)
    if opcode == _OP_V:
        return InstructionStep([effects.may_overwrite([_NAMES[rd]])])
    if opcode in (_LOAD_FP, _MISC_MEM, _OP_FP, *_FUSED_MULTIPLY):
        return NOTHING
    return NOT_UNDERSTOOD


def _system(word: int, rd: int, rs1: int, *, funct3: int) -> InstructionStep:
    if word in (_ECALL, _EBREAK):
        return effects.SYSTEM_CALL
    if word == _UNIMP:
        return effects.TRAP
    if word in _TRAP_RETURNS:
        return effects.RETURN_FROM_EXCEPTION
    if funct3 == _CSRRW and word >> 20 in _EXCEPTION_ADDRESS_CSRS and not rd:
        return InstructionStep([effects.move(EXCEPTION_ADDRESS, _source(rs1))])
    # What a control register holds is a variable's value. That is how a trap handler finds its stack.
    return _to(rd, effects.load_unknown(_NAMES[rd]))


def _with_immediate(word: int, rd: int, rs1: int, immediate: int) -> InstructionStep:
    funct3, destination = word >> 12 & 0b111, _NAMES[rd]
    if funct3 == 0:
        return _add_immediate(rd, rs1, immediate)
    if funct3 == 1 and immediate & 0xF40 == 0:  # SLLI, or Zba's SLLI.UW
        return _to(rd, effects.multiply(destination, _source(rs1), 1 << (immediate & 0x3F)))
    if funct3 == 6:
        return _to(rd, effects.compute(destination, _source(rs1), lambda value: value | immediate))
    if funct3 == 7:
        return _to(rd, effects.mask(destination, _source(rs1), immediate))
    return _unknown(rd, rs1)


def _with_registers(rd: int, rs1: int, rs2: int, *, funct3: int, funct7: int) -> InstructionStep:
    destination, left, right = _NAMES[rd], _source(rs1), _source(rs2)
    if (funct7, funct3) == (0, 0):
        return _to(rd, effects.add(destination, left, right))
    if (funct7, funct3) == (0x20, 0):
        return _to(rd, effects.subtract(destination, left, right))
    if (funct7, funct3) == (1, 0):
        return _to(rd, effects.multiply(destination, left, right))
    if (funct7, funct3) == (0, 7):
        return _to(rd, effects.mask(destination, left, right))
    if funct7 == _SHIFT_AND_ADD and funct3 in (2, 4, 6):
        return _to(rd, effects.add(destination, right, left, 1 << (funct3 // 2)))
    return _unknown(rd, rs1, rs2)


def _quadrant_0(word: int, variant: RiscvVariant) -> InstructionStep:
    funct3, base, register = word >> 13, 8 + (word >> 7 & 0b111), 8 + (word >> 2 & 0b111)
    if funct3 == 0:
        offset = _bits(word, (6, 1, 2), (5, 1, 3), (11, 2, 4), (7, 4, 6))
        return _add_immediate(register, _SP, offset) if offset else effects.TRAP
    if funct3 == 4:  # Zcb's bytes and halfwords
        size = 2 if word & 0x400 else 1
        offset = _bits(word, (5, 1, 1), (6, 2 - size, 0))
        if word & 0x800:
            return _store(None, base, offset, size)
        return _load(register, base, offset, size, is_signed=size == 2 and bool(word & 0x40))
    size, is_integer = _compressed_access(funct3, variant)
    offset = _bits(word, (10, 3, 3), *([(6, 1, 2), (5, 1, 6)] if size == 4 else [(5, 2, 6)]))
    if funct3 > 4:
        return _store(register if is_integer else None, base, offset, size)
    return _load(register, base, offset, size) if is_integer else NOTHING


def _compressed_access(funct3: int, variant: RiscvVariant) -> tuple[int, bool]:
    """Return the size of a compressed load or store, and whether its register is an integer's."""
    if funct3 & 0b11 == 3:
        return variant.register_size, variant.register_size == 8
    return (4, True) if funct3 & 0b11 == 2 else (8, False)


def _quadrant_1(word: int, variant: RiscvVariant) -> InstructionStep:
    funct3, rd = word >> 13, word >> 7 & 0x1F
    immediate = sign_extend(_bits(word, (2, 5, 0), (12, 1, 5)), 6)
    if funct3 == 0 or (funct3 == 1 and variant.register_size == 8):
        return _add_immediate(rd, rd, immediate)
    if funct3 in (1, 5):
        fields = (3, 3, 1), (11, 1, 4), (2, 1, 5), (7, 1, 6), (6, 1, 7), (9, 2, 8), (8, 1, 10), (12, 1, 11)
        return _jump(_RA if funct3 == 1 else _ZERO, sign_extend(_bits(word, *fields), 12))
    if funct3 == 2:
        return _set(rd, immediate)
    if funct3 == 3 and rd == _SP:
        offset = _bits(word, (6, 1, 4), (2, 1, 5), (5, 1, 6), (3, 2, 7), (12, 1, 9))
        return _add_immediate(_SP, _SP, sign_extend(offset, 10))
    if funct3 == 3:
        return _set(rd, immediate << 12)
    if funct3 > 5:
        offset = _bits(word, (3, 2, 1), (10, 2, 3), (2, 1, 5), (5, 2, 6), (12, 1, 8))
        return InstructionStep(flow=Flow.BRANCH, target=sign_extend(offset, 9))
    rd, rs2, operation = 8 + (rd & 0b111), 8 + (word >> 2 & 0b111), _bits(word, (5, 2, 0), (12, 1, 2))
    if word >> 10 & 0b11 == 2:
        return _to(rd, effects.mask(_NAMES[rd], _NAMES[rd], immediate))
    if word >> 10 & 0b11 == 3 and operation in (0, 3, 6):  # C.SUB, C.AND and Zcb's C.MUL
        funct7, funct3 = {0: (0x20, 0), 3: (0, 7), 6: (1, 0)}[operation]
        return _with_registers(rd, rd, rs2, funct3=funct3, funct7=funct7)
    return _unknown(rd, rd)


def _quadrant_2(word: int, variant: RiscvVariant) -> InstructionStep:
    funct3, rd, rs2, is_second_form = word >> 13, word >> 7 & 0x1F, word >> 2 & 0x1F, word >> 12 & 1
    if funct3 == 0:
        return _to(rd, effects.multiply(_NAMES[rd], _NAMES[rd], 1 << (rs2 | is_second_form << 5)))
    if funct3 == 4 and rs2:
        if is_second_form:
            return _with_registers(rd, rd, rs2, funct3=0, funct7=0)
        return _add_immediate(rd, rs2, 0) if rd == _RA else _set(rd, _NAMES[rs2])
    if funct3 == 4:
        return _jump_to_register(is_second_form, rd, 0) if rd else effects.SYSTEM_CALL
    if funct3 == 5 and variant.has_push_and_pop:
        return _push_or_pop(word, variant.register_size)
    size, is_integer = _compressed_access(funct3, variant)
    if funct3 > 4:
        offset = _bits(word, *([(9, 4, 2), (7, 2, 6)] if size == 4 else [(10, 3, 3), (7, 3, 6)]))
        return _store(rs2 if is_integer else None, _SP, offset, size)
    offset = _bits(word, (12, 1, 5), *([(4, 3, 2), (2, 2, 6)] if size == 4 else [(5, 2, 3), (2, 3, 6)]))
    return _load(rd, _SP, offset, size) if is_integer else NOTHING


def _push_or_pop(word: int, size: int) -> InstructionStep:
    """The instructions of Zcmp: CM.PUSH, CM.POP, CM.POPRETZ and CM.POPRET, and two that move a pair of registers."""
    operation, listed = word >> 8 & 0x1F, word >> 4 & 0xF
    if word >> 10 & 0b111 == 0b011:
        saved = _SAVED[1 + (word >> 7 & 0b111)], _SAVED[1 + (word >> 2 & 0b111)]
        destinations, sources = (("a0", "a1"), saved) if word & 0x40 else (saved, ("a0", "a1"))
        return InstructionStep(list(map(effects.move, destinations, sources)))
    if operation not in (0x18, 0x1A, 0x1C, 0x1E) or listed < 4:
        return NOT_UNDERSTOOD
    registers = _SAVED if listed == 15 else _SAVED[: listed - 3]
    total = -(-len(registers) * size // 16) * 16 + 16 * (word >> 2 & 0b11)
    lowest = -size * len(registers)
    if operation == 0x18:
        return InstructionStep(
            [effects.store_several(registers, SP, lowest, size), effects.add_constant(SP, SP, -total)], -total
        )
    steps = [effects.add_constant(SP, SP, total), effects.load_several(registers, SP, lowest, size)]
    if operation == 0x1C:
        steps.append(effects.move("a0", 0))
    return InstructionStep(steps, total, Flow.NEXT if operation == 0x1A else Flow.RETURN)
