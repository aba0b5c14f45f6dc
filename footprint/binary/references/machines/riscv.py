"""The decoder for RISC-V, 32-bit and 64-bit, with or without compressed instructions.

An address is formed in two steps: LUI or AUIPC gives the upper 20 bits, and an ADDI, a load, a store or a JALR adds
the lower 12. Names follow the RISC-V Instruction Set Manual: rd is the destination register, and rs1 and rs2 are
sources. Capstone prints a compressed instruction with the prefix "c.".
"""

from typing import Any, ClassVar

import capstone

from footprint.binary.references.address_space import AddressSpace
from footprint.binary.references.bits import sign_extend
from footprint.binary.references.machines.decoder import (
    Handler,
    Instruction,
    InstructionDecoder,
    parse_immediate,
)
from footprint.binary.references.machines.tracker import RegisterValue, UseKind

# Bits [1:0] of an instruction are its quadrant. Quadrants 0 to 2 hold the compressed instructions.
_QUADRANT_MASK, _UNCOMPRESSED_QUADRANT = 0b11, 0b11
_COMPRESSED_LENGTH, _UNCOMPRESSED_LENGTH = 2, 4
# The U-type immediate of LUI and AUIPC is imm[31:12].
_U_IMMEDIATE_WIDTH, _U_IMMEDIATE_SHIFT = 20, 12


class RiscvDecoder(InstructionDecoder):
    """Follows addresses through RISC-V code."""

    result_registers = ("a0", "a1")

    def __init__(self, space: AddressSpace) -> None:
        super().__init__(space)
        # The linker relaxes a pair to one instruction if the target is near zero or near gp. These registers then
        # take the place of the upper half.
        self._constant_registers = {"zero": RegisterValue(0, UseKind.ABSOLUTE, base=None)}
        global_pointer = space.symbol_address("__global_pointer$")
        if global_pointer is not None:
            self._constant_registers["gp"] = RegisterValue(global_pointer, UseKind.PC_RELATIVE, base=None)

    def create_disassembler(self) -> Any:
        """Return a disassembler for RV32 or RV64, with the C extension."""
        mode = capstone.CS_MODE_RISCV64 if self.space.elf.bits == 64 else capstone.CS_MODE_RISCV32
        return capstone.Cs(capstone.CS_ARCH_RISCV, mode | capstone.CS_MODE_RISCVC)

    def unknown_instruction_length(self, first_bytes: bytes) -> int:
        """Return the length that the instruction's lowest two bits encode."""
        if first_bytes[0] & _QUADRANT_MASK == _UNCOMPRESSED_QUADRANT:
            return _UNCOMPRESSED_LENGTH
        return _COMPRESSED_LENGTH

    def _get_base_register(self, name: str) -> RegisterValue | None:
        """Return a register's value, where zero and gp are known too."""
        return self.registers.get(name) or self._constant_registers.get(name)

    def _branch(self, instruction: Instruction) -> None:
        """J, or a conditional branch, which does its own comparison."""
        self.compare(instruction)
        self.record_branch(instruction, _branch_target(instruction))
        if instruction.mnemonic in ("j", "c.j"):
            self.end_block(instruction)

    def _jal(self, instruction: Instruction) -> None:
        self.record(instruction, _branch_target(instruction), UseKind.BRANCH)
        self.return_from_call()

    def _jalr(self, instruction: Instruction) -> None:
        """JALR or JR: a call, a tail call, a return or a jump through a table. rd and the offset are optional."""
        operands = instruction.operands
        offset = parse_immediate(operands[-1])
        rs1 = operands[-1] if offset is None else operands[-2]
        value = self._get_base_register(rs1)
        if value and value.base is None:  # this instruction completes the address
            self.record(instruction, value.number + (offset or 0), UseKind.BRANCH)
            self.set_register(rs1, None)

        if instruction.mnemonic.endswith("jalr") and operands[0] != "zero":
            self.return_from_call()
        elif value or rs1 == "ra":
            self.end_block(instruction)
        else:
            self.indirect_jump(instruction)

    def _lui_or_auipc(self, instruction: Instruction) -> None:
        rd, imm = instruction.operands
        upper = sign_extend(parse_immediate(imm) or 0, _U_IMMEDIATE_WIDTH) << _U_IMMEDIATE_SHIFT
        if instruction.mnemonic == "auipc":
            self.set_register(rd, RegisterValue(instruction.address + upper, UseKind.PC_RELATIVE, base=None))
        else:
            self.set_register(rd, RegisterValue(upper, UseKind.ABSOLUTE, base=None))

    def _addi(self, instruction: Instruction) -> None:
        """ADDI rd, rs1, imm; C.ADDI rd, imm, where rs1 is rd; or MV rd, rs1, which is an ADDI of 0."""
        operands = instruction.operands
        rd = operands[0]
        if rd == "gp":
            return  # start-up code sets gp, whose value is known and refers to nothing
        if instruction.mnemonic == "mv":
            rs1, imm = operands[-1], 0
        else:
            rs1, imm = operands[-2], parse_immediate(operands[-1]) or 0
        value = self._get_base_register(rs1)
        # A compressed ADDI is never relocated, so with a LUI it makes a constant.
        if value and value.base is None and instruction.size == _COMPRESSED_LENGTH:
            value = None
        self.set_register(rd, self.add_offset(instruction, value, imm))

    def _add(self, instruction: Instruction) -> None:
        """ADD rd, rs1, rs2; or C.ADD rd, rs2, where rs1 is rd."""
        rs1, rs2 = instruction.operands[-2:]
        self.set_register(instruction.operands[0], self.add_index(rs1, rs2))

    def _compressed_mv(self, instruction: Instruction) -> None:
        rd, rs2 = instruction.operands[:2]
        self.set_register(rd, self.get_register(rs2))

    def _access_memory(self, instruction: Instruction) -> None:
        """Record the last operand, offset(rs1). For a store there is nothing more to do."""
        offset, _, rs1 = instruction.operands[-1].partition("(")
        self.record_access(
            instruction, self._get_base_register(rs1.rstrip(")")), parse_immediate(offset) or 0
        )

    def _load(self, instruction: Instruction) -> None:
        self._access_memory(instruction)
        self.overwrite_destination(instruction)

    handlers: ClassVar[list[tuple[str, Handler]]] = [
        (r"(?:c\.)?nop", InstructionDecoder.nop),
        (r"(?:c\.)?(?:j|b(?:eq|ne|lt|ge|gt|le)[uz]?)", _branch),
        (r"(?:c\.)?jal", _jal),
        (r"(?:c\.)?(?:jalr|jr)", _jalr),
        (r"[msu]?ret|(?:c\.)?(?:ebreak|unimp)", InstructionDecoder.end_block),
        (r"auipc|(?:c\.)?lui", _lui_or_auipc),
        (r"(?:c\.)?addi|mv", _addi),
        (r"(?:c\.)?add", _add),
        (r"c\.mv", _compressed_mv),
        (r"(?:c\.)?f?s[bhwd](?:sp)?", _access_memory),
        (r"(?:c\.)?f?l[bhwd]u?(?:sp)?", _load),
    ]


def _branch_target(instruction: Instruction) -> int:
    """Return where a branch or JAL leads. Capstone prints an offset for RISC-V, not an address."""
    return instruction.address + (parse_immediate(instruction.operands[-1]) or 0)
