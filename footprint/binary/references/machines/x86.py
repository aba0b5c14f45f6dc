"""x86-64. An operand holds a whole address, so registers matter only to tell the end of an array."""

import re
from typing import Any, ClassVar

import capstone

from footprint.binary.references.machines.reader import Handler, Instruction, Reader, Use, Value, immediate

_RELATIVE = re.compile(r"\[rip(?: ([-+]) (\w+))?\]")
_DISPLACEMENT = re.compile(r"(?<!:)\[(?:.* \+ )?(0x[0-9a-f]{4,})\]")


class X86Reader(Reader):
    results = ("rax", "rdx")

    def engine(self) -> Any:
        return capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)

    def unknown_length(self, code: bytes) -> int:
        return 1

    def register(self, name: str) -> str:
        if name.startswith("e"):
            return "r" + name[1:]
        return name[:-1] if name.startswith("r") and name.endswith("d") else name

    def _operand(self, instruction: Instruction, operand: str) -> Value | None:
        """The address that an operand gives, as opposed to one that it reads."""
        computed = instruction.mnemonic == "lea"
        if operand.startswith("0x"):
            return self.mention(instruction, int(operand, 16), Use.NUMBER)
        if not operand.endswith("]"):
            return self.value(operand)
        value = None
        if found := _RELATIVE.search(operand):
            target = instruction.address + instruction.size + int((found[1] or "") + (found[2] or "0"), 0)
            value = self.mention(instruction, target, Use.ADDRESS if computed else Use.ACCESS)
        elif self.space.is_fixed and (found := _DISPLACEMENT.search(operand)):
            value = self.mention(instruction, int(found[1], 16), Use.NUMBER if computed else Use.ACCESS)
        return value if computed else None

    def _target(self, instruction: Instruction) -> int | None:
        target = immediate(instruction.operands[0])
        if target is None:
            self._operand(instruction, instruction.operands[0])
        return target

    def _branch(self, instruction: Instruction) -> None:
        if (target := self._target(instruction)) is not None:
            self.branch(instruction, target)
        if instruction.mnemonic.endswith("jmp"):
            (self.switch if target is None else self.stop)(instruction)

    def _call(self, instruction: Instruction) -> None:
        if (target := self._target(instruction)) is not None:
            self.mention(instruction, target, Use.BRANCH)
        self.called()

    def _move(self, instruction: Instruction) -> None:
        values = [self._operand(instruction, operand) for operand in instruction.operands]
        if not instruction.operands[0].endswith("]"):
            self.assign(instruction.operands[0], values[-1])

    def _compare(self, instruction: Instruction) -> None:
        values = [self._operand(instruction, operand) for operand in instruction.operands]
        self.compared.update(value.number for value in values if value)

    def _other(self, instruction: Instruction) -> None:
        for operand in instruction.operands:
            if operand.endswith("]"):
                self._operand(instruction, operand)
        self.overwrite(instruction)

    handlers: ClassVar[list[tuple[str, Handler]]] = [
        (r"nop|int3", Reader.no_operation),
        (r"(?:\w+ )?j\w+", _branch),
        (r"(?:\w+ )?call", _call),
        (r"(?:\w+ )?i?ret\w?|hlt|ud2", Reader.stop),
        (r"mov|movabs|lea|push|add", _move),
        (r"cmp", _compare),
        (r".*", _other),
    ]
