"""The decoder for x86-64.

One operand holds a whole address, as an immediate or as a displacement, so registers are followed only to
recognise a comparison with the end of an array. Capstone prints Intel syntax, with the destination first, and names
follow Intel's Software Developer's Manual.
"""

import re
from typing import Any, ClassVar

import capstone

from footprint.binary.references.machines.decoder import (
    Handler,
    Instruction,
    InstructionDecoder,
    parse_immediate,
)
from footprint.binary.references.machines.tracker import RegisterValue, UseKind

_RIP_RELATIVE = re.compile(r"\[rip(?: (?P<sign>[-+]) (?P<displacement>\w+))?\]")
# A displacement of four or more hex digits. After a segment override, such as fs:, it is not an address.
_ABSOLUTE_DISPLACEMENT = re.compile(r"(?<!:)\[(?:.* \+ )?(?P<displacement>0x[0-9a-f]{4,})\]")
# Capstone puts a prefix such as notrack, bnd or rep into the mnemonic.
_PREFIX = r"(?:\w+ )?"


class X86Decoder(InstructionDecoder):
    """Finds the addresses in x86-64 code."""

    result_registers = ("rax", "rdx")

    def create_disassembler(self) -> Any:
        """Return a disassembler for 64-bit mode."""
        return capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)

    def unknown_instruction_length(self, first_bytes: bytes) -> int:
        """Return 1, since the next instruction may start at any byte."""
        return 1

    def canonical_register(self, name: str) -> str:
        """Return the 64-bit register for a 32-bit one: rax for eax, and r8 for r8d."""
        if name.startswith("e"):
            return "r" + name[1:]
        if name.startswith("r") and name.endswith("d"):
            return name[:-1]
        return name

    def _evaluate(self, instruction: Instruction, operand: str) -> RegisterValue | None:
        """Record any address in an operand, and return the operand's value if it is known.

        The value of a memory operand is what memory holds, which is unknown. Only LEA yields the address itself.
        """
        if operand.startswith("0x"):
            return self.record(instruction, int(operand, 16), UseKind.ABSOLUTE)
        if not operand.endswith("]"):
            return self.get_register(operand)

        if match := _RIP_RELATIVE.search(operand):
            rip = instruction.address + instruction.size
            displacement = int(match["displacement"] or "0", 0)
            address = rip - displacement if match["sign"] == "-" else rip + displacement
            kind = UseKind.PC_RELATIVE
        elif self.space.has_fixed_addresses and (match := _ABSOLUTE_DISPLACEMENT.search(operand)):
            address = int(match["displacement"], 16)
            kind = UseKind.ABSOLUTE
        else:
            return None

        if instruction.mnemonic == "lea":
            return self.record(instruction, address, kind)
        self.record(instruction, address, UseKind.MEMORY_ACCESS)
        return None

    def _jump(self, instruction: Instruction) -> None:
        """JMP or Jcc, direct or through a register or memory."""
        is_unconditional = instruction.mnemonic.endswith("jmp")
        target = parse_immediate(instruction.operands[0])
        if target is None:
            self._evaluate(instruction, instruction.operands[0])
            if is_unconditional:
                self.indirect_jump(instruction)
        else:
            self.record_branch(instruction, target)
            if is_unconditional:
                self.end_block(instruction)

    def _call(self, instruction: Instruction) -> None:
        target = parse_immediate(instruction.operands[0])
        if target is None:
            self._evaluate(instruction, instruction.operands[0])
        else:
            self.record(instruction, target, UseKind.BRANCH)
        self.return_from_call()

    def _move(self, instruction: Instruction) -> None:
        """MOV, LEA, PUSH and ADD, whose source may be an address. A destination register takes its value."""
        values = [self._evaluate(instruction, operand) for operand in instruction.operands]
        destination = instruction.operands[0]
        if not destination.endswith("]"):
            self.set_register(destination, values[-1])

    def _cmp(self, instruction: Instruction) -> None:
        for operand in instruction.operands:
            if value := self._evaluate(instruction, operand):
                self.compared.add(value.number)

    def _other(self, instruction: Instruction) -> None:
        """Any other instruction may have a memory operand, but its immediate is not taken for an address."""
        for operand in instruction.operands:
            if operand.endswith("]"):
                self._evaluate(instruction, operand)
        self.overwrite_destination(instruction)

    handlers: ClassVar[list[tuple[str, Handler]]] = [
        (r"nop|int3", InstructionDecoder.nop),
        (rf"{_PREFIX}j\w+", _jump),
        (rf"{_PREFIX}call", _call),
        (rf"{_PREFIX}i?ret\w?|hlt|ud2", InstructionDecoder.end_block),
        (r"mov|movabs|lea|push|add", _move),
        (r"cmp", _cmp),
        (r".*", _other),
    ]
