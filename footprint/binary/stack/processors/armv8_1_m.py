"""The 32-bit Thumb instructions of the Cortex-M55 and M85, which capstone does not know, read from their bits.

They are the loops without overhead, the vector extension (MVE, or Helium), the conditional selects, the long shifts
and pointer authentication. Only their effect on the flow of control and on the general registers matters here.
"""

from footprint.binary.references.machines.operation import Flow
from footprint.binary.stack import effects
from footprint.binary.stack.effects import NOTHING, InstructionStep
from footprint.binary.stack.state import SP, TARGET

_NAMES = (*(f"r{number}" for number in range(9)), "sb", "sl", "fp", "ip", SP, "lr", "pc")
_SP, _PC = 13, 15
_VECTOR_COPROCESSORS = (14, 15)
_ELEMENT_SIZES = (1, 2, 4, 4)  # by bits 8:7 of a vector load or store
_VECTOR_SIZE = 16


def translate(address: int, first: int, second: int) -> InstructionStep | None:
    """Return what the instruction with these halfwords does, or None if it is none of the newer ones."""
    if first & 0xF800 == 0xF000 and second & 0xD001 == 0xC001:
        return _loop(address, first, second)
    if first & 0xFFF0 == 0xEA50 and (second & 0x8000 or second & 0xD == 0xD):
        return _overwriting(first & 0xE, first & 0xF, second >> 8 & 0xF)  # a select, or a long shift
    if first & 0xFFF0 == 0xFB50 and second & 0x0FF0 == 0x0F10:  # BXAUT
        return InstructionStep([effects.move(TARGET, _NAMES[first & 0xF])], flow=Flow.RETURN)
    if (first & 0xFFE0 == 0xFB60 and second & 0xF0F0 == 0xF000) or first & 0xFFF0 == 0xFB50:  # PACG and AUTG
        return _overwriting(second >> 8 & 0xF)
    if first & 0xFFFF == 0xE89F:  # CLRM
        return _overwriting(*(number for number in range(_PC) if second >> number & 1))
    if first & 0xEC00 == 0xEC00 and (first, second) != (0xFFFF, 0xFFFF):
        return _coprocessor(first, second)
    return None


def _loop(address: int, first: int, second: int) -> InstructionStep:
    """DLS, WLS and LE, their forms with a predicated tail, and the hints about branches."""
    count = [effects.overwrite("lr")]
    if first & 0x0780:
        return NOTHING
    if second & 0x2000:
        is_loop_start = not second & 0x0800 and first & 0xF != _PC
        return InstructionStep(count) if is_loop_start else NOTHING
    distance = (second & 0x07FE) << 1 | (second >> 10 & 0b10)
    if first & 0xF != _PC:
        return InstructionStep(count, flow=Flow.BRANCH, target=address + 4 + distance)
    is_endless = first & 0x0030 == 0x0020
    if is_endless:
        return InstructionStep(flow=Flow.JUMP, target=address + 4 - distance)
    return InstructionStep(count, flow=Flow.BRANCH, target=address + 4 - distance)


def _coprocessor(first: int, second: int) -> InstructionStep:
    """Anything for the FPU, the vector unit or another coprocessor. Only a load or a store can write back to SP."""
    rn, coprocessor = first & 0xF, second >> 8 & 0xF
    is_load_or_store = first & 0x0E00 == 0x0C00 and first & 0x0120
    is_to_or_from_registers = first & 0x0FE0 in (0x0C40, 0x0C00)
    if not is_load_or_store or is_to_or_from_registers:
        return _overwriting(rn, second >> 12, second >> 12 & 0xE, second & 0xF, first >> 3 & 0xE | 1)
    is_vector = coprocessor in _VECTOR_COPROCESSORS
    if is_vector and (first & 0x1000 or not second & 0x1000) and second & 0x0180 != 0x0180:
        # It widens or narrows, scatters or interleaves. Its base may have only three bits.
        return _overwriting(rn, rn & 0b111)
    offset = (second & 0x7F) * _ELEMENT_SIZES[second >> 7 & 0b11] if is_vector else (second & 0xFF) * 4
    offset = offset if first & 0x0080 else -offset
    base, is_indexed_first, has_writeback = _NAMES[rn], first & 0x0100, first & 0x0020
    steps = (
        [] if first & 0x0010 else [effects.store(None, base, offset if is_indexed_first else 0, _VECTOR_SIZE)]
    )
    if has_writeback:
        steps.append(effects.add_constant(base, base, offset))
    return InstructionStep(steps, offset if has_writeback and rn == _SP else 0)


def _overwriting(*numbers: int) -> InstructionStep:
    return InstructionStep(
        [effects.may_overwrite([_NAMES[number] for number in numbers if number not in (_SP, _PC)])]
    )
