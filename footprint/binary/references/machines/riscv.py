"""RISC-V, with and without compressed instructions."""

from typing import Any, ClassVar

import capstone

from footprint.binary.references.machines.reader import Handler, Instruction, Reader, Use, Value, immediate
from footprint.binary.references.space import AddressSpace


class RiscvReader(Reader):
    results = ("a0", "a1")

    def __init__(self, space: AddressSpace) -> None:
        super().__init__(space)
        # The linker relaxes a pair to one instruction where the target is near zero or near gp.
        self._fixed = {"zero": Value(0, Use.NUMBER, None)}
        if (pointer := space.address_of("__global_pointer$")) is not None:
            self._fixed["gp"] = Value(pointer, Use.ADDRESS, None)

    def engine(self) -> Any:
        mode = capstone.CS_MODE_RISCV64 if self.space.elf.bits == 64 else capstone.CS_MODE_RISCV32
        return capstone.Cs(capstone.CS_ARCH_RISCV, mode | capstone.CS_MODE_RISCVC)

    def unknown_length(self, code: bytes) -> int:
        return 4 if code[0] & 3 == 3 else 2

    def _base(self, register: str) -> Value | None:
        return self.registers.get(register) or self._fixed.get(register)

    def _branch(self, instruction: Instruction) -> None:
        self.compare(instruction)
        self.branch(instruction, instruction.address + (immediate(instruction.operands[-1]) or 0))
        if instruction.mnemonic in ("j", "c.j"):
            self.stop(instruction)

    def _call(self, instruction: Instruction) -> None:
        self.mention(
            instruction, instruction.address + (immediate(instruction.operands[-1]) or 0), Use.BRANCH
        )
        self.called()

    def _through_register(self, instruction: Instruction) -> None:
        operands = instruction.operands
        offset = immediate(operands[-1])
        register = operands[-1 if offset is None else -2]
        if (value := self._base(register)) and value.base is None:
            self.mention(instruction, value.number + (offset or 0), Use.BRANCH)
            self.assign(register, None)
        if instruction.mnemonic.endswith("jalr") and operands[0] != "zero":
            self.called()
        else:
            (self.stop if value or register == "ra" else self.switch)(instruction)

    def _upper(self, instruction: Instruction) -> None:
        register, text = instruction.operands
        upper = (((immediate(text) or 0) & 0xFFFFF ^ 0x80000) - 0x80000) << 12
        if instruction.mnemonic == "auipc":
            self.assign(register, Value(instruction.address + upper, Use.ADDRESS, None))
        else:
            self.assign(register, Value(upper, Use.NUMBER, None))

    def _add_immediate(self, instruction: Instruction) -> None:
        operands = [*instruction.operands, "0"] if instruction.mnemonic == "mv" else instruction.operands
        if operands[0] != "gp":
            value = self._base(operands[-2])
            # A compressed addi is never relocated, so with a lui it makes a constant.
            if value and value.base is None and instruction.size == 2:
                value = None
            result = self.plus(instruction, value, immediate(operands[-1]) or 0)
            self.assign(operands[0], result)

    def _add(self, instruction: Instruction) -> None:
        self.assign(instruction.operands[0], self.indexed(*instruction.operands[-2:]))

    def _move(self, instruction: Instruction) -> None:
        self.assign(instruction.operands[0], self.value(instruction.operands[1]))

    def _store(self, instruction: Instruction) -> None:
        offset, _, base = instruction.operands[-1].partition("(")
        self.access(instruction, self._base(base.rstrip(")")), immediate(offset) or 0)

    def _load(self, instruction: Instruction) -> None:
        self._store(instruction)
        self.overwrite(instruction)

    handlers: ClassVar[list[tuple[str, Handler]]] = [
        (r"(?:c\.)?nop", Reader.no_operation),
        (r"(?:c\.)?(?:j|b(?:eq|ne|lt|ge|gt|le)[uz]?)", _branch),
        (r"(?:c\.)?jal", _call),
        (r"(?:c\.)?(?:jalr|jr)", _through_register),
        (r"[msu]?ret|(?:c\.)?(?:ebreak|unimp)", Reader.stop),
        (r"auipc|(?:c\.)?lui", _upper),
        (r"(?:c\.)?addi|mv", _add_immediate),
        (r"(?:c\.)?add", _add),
        (r"c\.mv", _move),
        (r"(?:c\.)?f?s[bhwd](?:sp)?", _store),
        (r"(?:c\.)?f?l[bhwd]u?(?:sp)?", _load),
    ]
