"""The decoder for 64-bit Arm (A64).

An address is usually formed in two steps: ADRP gives its 4 KiB page, and an ADD, a load or a store adds the offset
within the page. Names follow the Arm Architecture Reference Manual: Rd is the destination register, Rn and Rm are
sources, Ra is an addend, and Rt is loaded or stored.
"""

from typing import Any, ClassVar

import capstone

from footprint.binary.references.machines.decoder import (
    Handler,
    Instruction,
    InstructionDecoder,
    parse_immediate,
)
from footprint.binary.references.machines.tracker import RegisterValue, UseKind

_PAGE_OFFSET_MASK = 0xFFF  # the bits that ADRP clears
_IMM12_SHIFT = 12  # ADD and SUB (immediate) allow only LSL #12


class Aarch64Decoder(InstructionDecoder):
    """Follows addresses through A64 code."""

    result_registers = ("x0", "x1")

    def create_disassembler(self) -> Any:
        """Return a disassembler for A64, whose instructions are always little-endian."""
        return capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)

    def canonical_register(self, name: str) -> str:
        """Return Xn for Wn, which is its low half."""
        return "x" + name[1:] if name.startswith("w") else name

    def _branch(self, instruction: Instruction) -> None:
        """B, B.cond, CBZ, CBNZ, TBZ and TBNZ, whose last operand is the target."""
        self.record_branch(instruction, parse_immediate(instruction.operands[-1]) or 0)
        if instruction.mnemonic == "b":
            self.end_block(instruction)

    def _branch_with_link(self, instruction: Instruction) -> None:
        """BL label, or BLR Rn."""
        target = parse_immediate(instruction.operands[0])
        if target is not None:
            self.record(instruction, target, UseKind.BRANCH)
        self.return_from_call()

    def _adrp(self, instruction: Instruction) -> None:
        rd, page = instruction.operands
        self.set_register(rd, RegisterValue(parse_immediate(page) or 0, UseKind.PC_RELATIVE, base=None))

    def _adr(self, instruction: Instruction) -> None:
        rd, address = instruction.operands[0], parse_immediate(instruction.operands[1]) or 0
        # The fix for Cortex-A53 erratum 843419 turns an ADRP into an ADR of the same page.
        if not address & _PAGE_OFFSET_MASK and not self.space.is_symbol_start(address):
            self._adrp(instruction)
        else:
            self.set_register(rd, self.record(instruction, address, UseKind.PC_RELATIVE))

    def _add_or_sub(self, instruction: Instruction) -> None:
        """ADD or SUB Rd, Rn, and then #imm12 or Rm, either with an optional shift."""
        rd, rn, operand2, *shift = instruction.operands
        is_add = instruction.mnemonic == "add"
        offset = parse_immediate(operand2)
        if offset is not None:
            if shift:
                offset <<= _IMM12_SHIFT
            if not is_add:
                offset = -offset
            self.set_register(rd, self.add_offset(instruction, self.get_register(rn), offset))
        elif is_add:
            self.set_register(rd, self.add_index(rn, operand2))
        else:
            self.set_register(rd, None)

    def _mov(self, instruction: Instruction) -> None:
        rd, source = instruction.operands[:2]
        self.set_register(rd, self.get_register(source))

    def _multiply_add(self, instruction: Instruction) -> None:
        """MADD Rd, Rn, Rm, Ra indexes the array at Ra, so Rd points into the same variable."""
        rd, ra = instruction.operands[0], instruction.operands[-1]
        self.set_register(rd, self.get_register(ra))

    def _load_or_store(self, instruction: Instruction) -> None:
        """One or more Rt, and then [Rn], [Rn, offset], [Rn, offset]! or [Rn], offset; or Rt, label."""
        operands = instruction.operands
        memory = _find_memory_operand(operands)
        if memory is None:  # LDR (literal)
            self.record(instruction, parse_immediate(operands[-1]) or 0, UseKind.MEMORY_ACCESS)
            self.overwrite_destination(instruction)
            return

        rn = operands[memory].strip("[]!")
        offset = 0
        if not operands[memory].endswith("]"):
            offset = parse_immediate(operands[memory + 1]) or 0
        self.record_access(instruction, self.get_register(rn), offset)
        has_writeback = not operands[-1].endswith("]")  # pre-indexed or post-indexed
        if has_writeback:
            self.set_register(rn, None)
        if instruction.mnemonic.startswith("ld"):
            for rt in operands[:memory]:
                self.set_register(rt, None)

    handlers: ClassVar[list[tuple[str, Handler]]] = [
        (r"nop", InstructionDecoder.nop),
        (r"b|b\.\w+|[ct]bn?z", _branch),
        (r"bl|blr\w*", _branch_with_link),
        (r"br|bra[ab]z?", InstructionDecoder.indirect_jump),
        (r"e?ret\w*|brk|udf", InstructionDecoder.end_block),
        (r"adrp", _adrp),
        (r"adr", _adr),
        (r"add|sub", _add_or_sub),
        (r"mov", _mov),
        (r"madd|[su]maddl", _multiply_add),
        (r"ld\w+|st\w+", _load_or_store),
        (r"c?cmp", InstructionDecoder.compare),
        (r"tst|c?cmn", InstructionDecoder.no_destination),
    ]


def _find_memory_operand(operands: list[str]) -> int | None:
    """Return the index of the operand that opens the square brackets, if any does."""
    for index, operand in enumerate(operands):
        if operand.startswith("["):
            return index
    return None
