"""The decoder for 32-bit Arm: Thumb (T32) and Arm (A32) code.

An address comes from a literal pool (LDR Rt, [PC, #imm]), from a MOVW and MOVT pair, or from an offset to the PC.
Names follow the Arm Architecture Reference Manual: Rd is the destination register, Rn and Rm are sources, Ra is an
addend, and Rt is loaded or stored.
"""

import re
from functools import cached_property
from typing import Any, ClassVar

import capstone

from footprint.binary.references.address_space import THUMB, AddressSpace
from footprint.binary.references.machines.decoder import (
    DecodedText,
    Handler,
    Instruction,
    InstructionDecoder,
    parse_immediate,
)
from footprint.binary.references.machines.tracker import RegisterValue, UseKind

# The <c> and <q> fields of a mnemonic: a condition code, and the qualifier for a wide encoding.
_CONDITION = "eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le"
_C_Q = rf"(?:{_CONDITION})?(?:\.w)?"
_CONDITIONAL_PC_WRITE = re.compile(rf"(?:b|bx|pop|ldr|mov|add|ldm\w*?)(?:{_CONDITION})(?:\.w)?")
_LDR_WORD = re.compile("ldr" + _C_Q)

# Reading the PC gives the instruction's address plus this.
_THUMB_PC_OFFSET, _ARM_PC_OFFSET = 4, 8
_WORD_ALIGNMENT_MASK = ~0b11
_IMM16_WIDTH, _IMM16_MASK = 16, 0xFFFF  # of MOVW and MOVT

# A Thumb instruction is 32 bits long if bits [15:11] of its first halfword are one of these.
_THUMB32_PREFIXES = (0b11101, 0b11110, 0b11111)
_THUMB32_PREFIX_SHIFT = 11

_E_FLAGS_OFFSET = 36  # in Elf32_Ehdr
_EF_ARM_BE8 = 0x00800000  # data is big-endian, but instructions are little-endian

# How many of the latest uses are searched for a literal that turns out to be an offset.
_RECENT_USES = 32


class ArmDecoder(InstructionDecoder):
    """Follows addresses through Thumb and Arm code. The mode of each span says which it is."""

    result_registers = ("r0", "r1")

    def __init__(self, space: AddressSpace) -> None:
        super().__init__(space)
        e_flags = int.from_bytes(space.elf.data[_E_FLAGS_OFFSET : _E_FLAGS_OFFSET + 4], space.byte_order)
        self.has_big_endian_code = space.byte_order == "big" and not e_flags & _EF_ARM_BE8

    def create_disassembler(self) -> Any:
        """Return a disassembler for Thumb or for Arm, in the byte order of the program's instructions."""
        return self._disassembler(capstone.CS_MODE_THUMB if self.mode == THUMB else capstone.CS_MODE_ARM)

    def _disassembler(self, mode: int) -> Any:
        if self.has_big_endian_code:
            mode |= capstone.CS_MODE_BIG_ENDIAN
        return capstone.Cs(capstone.CS_ARCH_ARM, mode)

    def decode_rare_instruction(self, content: bytes, address: int) -> list[DecodedText]:
        """Capstone knows the instructions of the M profile and of Armv8 only in modes that lack some others."""
        if self.mode != THUMB:
            return list(self._armv8_a32.disasm_lite(content, address, 1))
        return list(self._armv8_m.disasm_lite(content, address, 1))

    @cached_property
    def _armv8_m(self) -> Any:
        return self._disassembler(capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS | capstone.CS_MODE_V8)

    @cached_property
    def _armv8_a32(self) -> Any:
        return self._disassembler(capstone.CS_MODE_ARM | capstone.CS_MODE_V8)

    def unknown_instruction_length(self, first_bytes: bytes) -> int:
        """Return 2 for a 16-bit Thumb encoding, and otherwise 4."""
        if self.mode != THUMB:
            return 4
        halfword = int.from_bytes(first_bytes, "big" if self.has_big_endian_code else "little")
        return 4 if halfword >> _THUMB32_PREFIX_SHIFT in _THUMB32_PREFIXES else 2

    def _pc(self, instruction: Instruction) -> int:
        """Return the value that an instruction sees in the PC."""
        return instruction.address + (_THUMB_PC_OFFSET if self.mode == THUMB else _ARM_PC_OFFSET)

    def _aligned_pc(self, instruction: Instruction) -> int:
        """Return Align(PC, 4), the base of literal loads and of ADR."""
        return self._pc(instruction) & _WORD_ALIGNMENT_MASK

    def _write_pc(self, instruction: Instruction) -> None:
        """BX, TBB, TBH, or any instruction whose destination is the PC: a return or an indirect jump."""
        if _CONDITIONAL_PC_WRITE.fullmatch(instruction.mnemonic):
            return  # control may still reach the next instruction
        is_return = instruction.operands[-1] in ("lr", "pc}", "{pc}") or "[sp]" in instruction.operands
        if is_return:
            self.end_block(instruction)
        else:
            self.indirect_jump(instruction)

    def branch(self, instruction: Instruction) -> None:
        """B, CBZ and CBNZ, whose last operand is the target."""
        self.record_branch(instruction, parse_immediate(instruction.operands[-1]) or 0)
        if instruction.mnemonic in ("b", "b.w"):
            self.end_block(instruction)

    def branch_with_link(self, instruction: Instruction) -> None:
        """BL or BLX, to a label or to Rm. Thumb code also uses BL for a long jump within a function."""
        target = parse_immediate(instruction.operands[0])
        if target is not None:
            self.record_branch(instruction, target)
        self.return_from_call()

    def _breakpoint(self, instruction: Instruction) -> None:
        """BKPT is also how semihosting calls the debugger, which then lets the program go on."""
        self.return_from_call()

    def load_or_store(self, instruction: Instruction) -> None:
        """One or two Rt, and then [Rn], [Rn, offset], [Rn, offset]! or [Rn], offset. The offset is #imm or Rm."""
        operands = instruction.operands
        memory = 1 if operands[1].startswith("[") else 2
        if not operands[memory].startswith("["):
            return
        rn = operands[memory].strip("[]!")
        offset_operand = "0" if operands[memory].endswith("]") else operands[memory + 1]
        offset = parse_immediate(offset_operand)

        loaded = None
        if offset is None:
            self._access_with_register_offset(instruction, rn, rm=offset_operand.strip("]!"))
        elif rn == "pc":
            loaded = self._load_literal(instruction, self._aligned_pc(instruction) + offset)
        else:
            self.record_access(instruction, self.get_register(rn), offset)

        has_writeback = not operands[-1].endswith("]")  # pre-indexed or post-indexed
        if has_writeback:
            self.set_register(rn, None)
        if instruction.mnemonic.startswith("ld"):
            for rt in operands[:memory]:
                self.set_register(rt, loaded)
            if operands[0] == "pc":
                self._write_pc(instruction)

    def _access_with_register_offset(self, instruction: Instruction, rn: str, rm: str) -> None:
        """Record an access to [Rn, Rm]. An unknown Rm is taken to be an index into the variable at Rn."""
        base, offset = self.get_register(rn), self.get_register(rm)
        if offset is None:
            self.record_access(instruction, base, offset=0)
            return
        # Position-independent code adds a literal to the PC, or to the GOT's address.
        if rn == "pc":
            base = RegisterValue(self._pc(instruction), UseKind.PC_RELATIVE, base=None)
        if base and base.kind is UseKind.PC_RELATIVE:
            self._withdraw_use(offset)
            self.record(instruction, base.number + offset.number, UseKind.MEMORY_ACCESS)

    def _load_literal(self, instruction: Instruction, address: int) -> RegisterValue | None:
        """Record a load from a literal pool, and return the value loaded if it is a word."""
        self.record(instruction, address, UseKind.MEMORY_ACCESS)
        self.literals.add(address)
        if not _LDR_WORD.fullmatch(instruction.mnemonic):
            return None
        word = self.space.word_at(address)
        if word is None:
            return None
        return self.record(instruction, word, UseKind.ABSOLUTE)

    def _withdraw_use(self, value: RegisterValue) -> None:
        """Remove the record of a number that has turned out to be an offset, not an address."""
        self.uses[-_RECENT_USES:] = [
            use
            for use in self.uses[-_RECENT_USES:]
            if use.address != value.number or use.kind is not value.kind
        ]

    def _load_or_store_multiple(self, instruction: Instruction) -> None:
        """LDM or STM Rn, {registers}, with Rn! for writeback; or POP {registers}."""
        operands = instruction.operands
        rn = operands[0].rstrip("!")
        self.record_access(instruction, self.get_register(rn), offset=0)
        if operands[0].endswith("!"):
            self.set_register(rn, None)
        if instruction.mnemonic.startswith(("pop", "ldm")):
            register_list = operands if operands[0].startswith("{") else operands[1:]
            for register in register_list:
                self.set_register(register.strip("{}"), None)
            if operands[-1].endswith("pc}"):
                self._write_pc(instruction)

    def _movw(self, instruction: Instruction) -> None:
        """MOVW sets the low half of a register. It is not an address until a MOVT follows."""
        rd, imm16 = instruction.operands
        self.set_register(rd, RegisterValue(parse_immediate(imm16) or 0, UseKind.ABSOLUTE, base=None))

    def _movt(self, instruction: Instruction) -> None:
        """MOVT sets the high half of a register and keeps the low half."""
        rd, imm16 = instruction.operands
        if low := self.get_register(rd):
            high = parse_immediate(imm16) or 0
            address = (high << _IMM16_WIDTH) | (low.number & _IMM16_MASK)
            self.set_register(rd, self.record(instruction, address, UseKind.ABSOLUTE))

    def mov(self, instruction: Instruction) -> None:
        rd, *sources = instruction.operands
        is_plain_copy = len(sources) == 1  # a second source is a shift
        self.set_register(rd, self.get_register(sources[0]) if is_plain_copy else None)
        if rd == "pc":
            self._write_pc(instruction)
        elif sources == [rd]:
            self.falls_through = False  # MOV r8, r8 and the like are padding

    def _adr(self, instruction: Instruction) -> None:
        rd, offset = instruction.operands
        address = self._aligned_pc(instruction) + (parse_immediate(offset) or 0)
        self.set_register(rd, self.record(instruction, address, UseKind.PC_RELATIVE))

    def add_or_sub(self, instruction: Instruction) -> None:
        """ADD or SUB Rd, Rn, and then #imm or Rm with an optional shift. Rn is left out if it is Rd."""
        operands = instruction.operands
        rd = operands[0]
        rn, operand2 = operands[1:3] if len(operands) > 2 else operands
        is_sub, is_shifted = instruction.mnemonic.startswith("sub"), len(operands) > 3
        imm = parse_immediate(operand2)

        result = None
        if imm is not None and not is_shifted:
            result = self._add_immediate(instruction, rn, -imm if is_sub else imm)
        elif "pc" in (rn, operand2):
            # Position-independent code adds a literal to the PC.
            if offset := self.add_index(rn, operand2):
                self._withdraw_use(offset)
                result = self.record(instruction, self._pc(instruction) + offset.number, UseKind.PC_RELATIVE)
        elif not is_sub:
            result = self.add_index(rn, operand2)
        if result and result.base is None:
            result = None  # a MOVW with no MOVT is a plain number
        self.set_register(rd, result)
        if rd == "pc":
            self._write_pc(instruction)

    def _add_immediate(self, instruction: Instruction, rn: str, imm: int) -> RegisterValue | None:
        """Record and return Rn plus a constant, if Rn is the PC or holds a whole address."""
        if rn == "pc":
            return self.record(instruction, self._aligned_pc(instruction) + imm, UseKind.PC_RELATIVE)
        value = self.get_register(rn)
        if value is None or value.base is None:
            return None
        return self.add_offset(instruction, value, imm)

    def _multiply_accumulate(self, instruction: Instruction) -> None:
        """MLA Rd, Rn, Rm, Ra indexes the array at Ra, so Rd points into the same variable."""
        rd, ra = instruction.operands[0], instruction.operands[-1]
        self.set_register(rd, self.get_register(ra))

    def _overwrite_two_destinations(self, instruction: Instruction) -> None:
        """A long multiply writes RdLo and RdHi, and VMOV may write two registers as well."""
        for register in instruction.operands[:2]:
            self.set_register(register, None)

    handlers: ClassVar[list[tuple[str, Handler]]] = [
        (r"nop(?:\.w)?", InstructionDecoder.nop),
        (rf"b{_C_Q}|cbn?z", branch),
        (rf"blx?{_C_Q}", branch_with_link),
        (rf"bx{_C_Q}|tb[bh]", _write_pc),
        (r"udf(?:\.w)?|trap", InstructionDecoder.end_block),
        (r"bkpt", _breakpoint),
        (r"v?(?:ldr|str).*|lda.*|stl.*", load_or_store),
        (r"pop.*|ldm.*|stm.*", _load_or_store_multiple),
        (rf"movw{_C_Q}", _movw),
        (rf"movt{_C_Q}", _movt),
        (rf"movs?{_C_Q}", mov),
        (rf"adr{_C_Q}", _adr),
        (rf"(?:add|sub)[sw]?{_C_Q}", add_or_sub),
        (rf"mla{_C_Q}", _multiply_accumulate),
        (r"[su]m(?:ull|lal).*|vmov", _overwrite_two_destinations),
        (rf"cmp{_C_Q}", InstructionDecoder.compare),
        (r"(?:tst|teq|cmn).*", InstructionDecoder.no_destination),
    ]
