"""64-bit Arm."""

from typing import Any, ClassVar

import capstone

from footprint.binary.references.machines.reader import Handler, Instruction, Reader, Use, Value, immediate


class Aarch64Reader(Reader):
    results = ("x0", "x1")

    def engine(self) -> Any:
        return capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)

    def register(self, name: str) -> str:
        return "x" + name[1:] if name.startswith("w") else name

    def _branch(self, instruction: Instruction) -> None:
        self.branch(instruction, immediate(instruction.operands[-1]) or 0)
        if instruction.mnemonic == "b":
            self.stop(instruction)

    def _call(self, instruction: Instruction) -> None:
        if (target := immediate(instruction.operands[0])) is not None:
            self.mention(instruction, target, Use.BRANCH)
        self.called()

    def _page(self, instruction: Instruction) -> None:
        register, page = instruction.operands
        self.assign(register, Value(immediate(page) or 0, Use.ADDRESS, None))

    def _address(self, instruction: Instruction) -> None:
        register, target = instruction.operands[0], immediate(instruction.operands[1]) or 0
        # The fix for Cortex-A53 erratum 843419 turns an adrp into an adr of the same page.
        if target & 0xFFF or self.space.is_entry(target):
            self.assign(register, self.mention(instruction, target, Use.ADDRESS))
        else:
            self._page(instruction)

    def _add(self, instruction: Instruction) -> None:
        target, first, second, *shift = instruction.operands
        offset, adding = immediate(second), instruction.mnemonic == "add"
        if offset is None:
            self.assign(target, self.indexed(first, second) if adding else None)
        else:
            offset <<= 12 if shift else 0
            self.assign(target, self.plus(instruction, self.value(first), offset if adding else -offset))

    def _move(self, instruction: Instruction) -> None:
        self.assign(instruction.operands[0], self.value(instruction.operands[1]))

    def _multiply_add(self, instruction: Instruction) -> None:
        self.assign(instruction.operands[0], self.value(instruction.operands[-1]))

    def _transfer(self, instruction: Instruction) -> None:
        operands = instruction.operands
        index = next((index for index, each in enumerate(operands) if each.startswith("[")), None)
        if index is None:
            self.mention(instruction, immediate(operands[-1]) or 0, Use.ACCESS)
            self.overwrite(instruction)
            return
        base = operands[index].strip("[]!")
        offset = 0 if operands[index].endswith("]") else immediate(operands[index + 1])
        self.access(instruction, self.value(base), offset or 0)
        if operands[-1].endswith("!") or not operands[-1].endswith("]"):
            self.assign(base, None)
        if instruction.mnemonic.startswith("ld"):
            for register in operands[:index]:
                self.assign(register, None)

    handlers: ClassVar[list[tuple[str, Handler]]] = [
        (r"nop", Reader.no_operation),
        (r"b|b\.\w+|[ct]bn?z", _branch),
        (r"bl|blr\w*", _call),
        (r"br|bra[ab]z?", Reader.switch),
        (r"e?ret\w*|brk|udf", Reader.stop),
        (r"adrp", _page),
        (r"adr", _address),
        (r"add|sub", _add),
        (r"mov", _move),
        (r"madd|[su]maddl", _multiply_add),
        (r"ld\w+|st\w+", _transfer),
        (r"c?cmp", Reader.compare),
        (r"tst|c?cmn", Reader.no_result),
    ]
