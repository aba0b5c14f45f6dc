"""Thumb and 32-bit Arm."""

import re
from typing import Any, ClassVar

import capstone

from footprint.binary.references.machines.reader import Handler, Instruction, Reader, Use, Value, immediate
from footprint.binary.references.space import THUMB

_CONDITION = "eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le"
_ANY = rf"(?:{_CONDITION})?(?:\.w)?"
_CONDITIONAL = re.compile(rf"(?:b|bx|pop|ldr|mov|add|ldm\w*?)(?:{_CONDITION})(?:\.w)?")
_LOAD_WORD = re.compile("ldr" + _ANY)
_EF_ARM_BE8 = 0x00800000
_FLAGS_OFFSET = 36


class ArmReader(Reader):
    results = ("r0", "r1")

    def engine(self) -> Any:
        elf = self.space.elf
        flags = int.from_bytes(elf.data[_FLAGS_OFFSET : _FLAGS_OFFSET + 4], "big")
        self._big_endian = elf.byte_order == ">" and not flags & _EF_ARM_BE8
        mode = capstone.CS_MODE_THUMB if self.mode == THUMB else capstone.CS_MODE_ARM
        return capstone.Cs(capstone.CS_ARCH_ARM, mode | capstone.CS_MODE_BIG_ENDIAN * self._big_endian)

    def unknown_length(self, code: bytes) -> int:
        return 2 if self.mode == THUMB and code[0 if self._big_endian else 1] < 0xE8 else 4

    def _pc(self, instruction: Instruction) -> int:
        return instruction.address + (4 if self.mode == THUMB else 8)

    def _leave(self, instruction: Instruction) -> None:
        if not _CONDITIONAL.fullmatch(instruction.mnemonic):
            is_return = instruction.operands[-1] in ("lr", "pc}", "{pc}") or "[sp]" in instruction.operands
            (self.stop if is_return else self.switch)(instruction)

    def _branch(self, instruction: Instruction) -> None:
        self.branch(instruction, immediate(instruction.operands[-1]) or 0)
        if instruction.mnemonic in ("b", "b.w"):
            self.stop(instruction)

    def _call(self, instruction: Instruction) -> None:
        if (target := immediate(instruction.operands[0])) is not None:
            self.branch(instruction, target)
        self.called()

    def _transfer(self, instruction: Instruction) -> None:
        operands, loaded = instruction.operands, None
        index = 1 if operands[1].startswith("[") else 2
        if not operands[index].startswith("["):
            return
        base = operands[index].strip("[]!")
        second = "0" if operands[index].endswith("]") else operands[index + 1]
        offset = immediate(second)
        if base == "pc" and offset is not None:
            loaded = self._literal(instruction, (self._pc(instruction) & ~3) + offset)
        elif offset is not None:
            self.access(instruction, self.value(base), offset)
        elif other := self.value(second.strip("]!")):
            # Position-independent code adds a literal to the program counter, or to the GOT's address.
            first = Value(self._pc(instruction), Use.ADDRESS, None) if base == "pc" else self.value(base)
            if first and first.use is Use.ADDRESS:
                self._retract(other)
                self.mention(instruction, first.number + other.number, Use.ACCESS)
        else:
            self.access(instruction, self.value(base), 0)
        if operands[-1].endswith("!") or not operands[-1].endswith("]"):
            self.assign(base, None)
        if instruction.mnemonic.startswith("ld"):
            for register in operands[:index]:
                self.assign(register, loaded)
            if operands[0] == "pc":
                self._leave(instruction)

    def _literal(self, instruction: Instruction, place: int) -> Value | None:
        self.mention(instruction, place, Use.ACCESS)
        self.literals.add(place)
        if not _LOAD_WORD.fullmatch(instruction.mnemonic):
            return None
        word = self.space.word(place)
        return None if word is None else self.mention(instruction, word, Use.NUMBER)

    def _retract(self, value: Value) -> None:
        """This number was a distance, not an address."""
        recent = self.mentions[-32:]
        self.mentions[-32:] = [each for each in recent if (each.target, each.use) != value[:2]]

    def _multiple(self, instruction: Instruction) -> None:
        first = instruction.operands[0]
        self.access(instruction, self.value(first.rstrip("!")), 0)
        if first.endswith("!"):
            self.assign(first[:-1], None)
        if instruction.mnemonic.startswith(("pop", "ldm")):
            for operand in instruction.operands[0 if first.startswith("{") else 1 :]:
                self.assign(operand.strip("{}"), None)
            if instruction.operands[-1].endswith("pc}"):
                self._leave(instruction)

    def _low_half(self, instruction: Instruction) -> None:
        register, number = instruction.operands
        self.assign(register, Value(immediate(number) or 0, Use.NUMBER, None))

    def _high_half(self, instruction: Instruction) -> None:
        register, number = instruction.operands
        if low := self.value(register):
            whole = (immediate(number) or 0) << 16 | low.number & 0xFFFF
            self.assign(register, self.mention(instruction, whole, Use.NUMBER))

    def _move(self, instruction: Instruction) -> None:
        target, *sources = instruction.operands
        self.assign(target, self.value(sources[0]) if len(sources) == 1 else None)
        if target == "pc":
            self._leave(instruction)
        elif sources == [target]:
            self.runs_on = False  # padding

    def _address(self, instruction: Instruction) -> None:
        register, offset = instruction.operands
        target = (self._pc(instruction) & ~3) + (immediate(offset) or 0)
        self.assign(register, self.mention(instruction, target, Use.ADDRESS))

    def _add(self, instruction: Instruction) -> None:
        operands = instruction.operands
        target, (first, second) = operands[0], operands[1:3] if len(operands) > 2 else operands
        sign = -1 if instruction.mnemonic.startswith("sub") else 1
        offset, result = immediate(second), None
        if offset is not None and len(operands) <= 3:
            value = self.value(first)
            if first == "pc":
                result = self.mention(instruction, (self._pc(instruction) & ~3) + sign * offset, Use.ADDRESS)
            elif value and value.base is not None:
                result = self.plus(instruction, value, sign * offset)
        elif "pc" in (first, second):
            if distance := self.indexed(first, second):
                self._retract(distance)
                result = self.mention(instruction, self._pc(instruction) + distance.number, Use.ADDRESS)
        elif sign > 0:
            result = self.indexed(first, second)
        self.assign(target, result if result and result.base is not None else None)
        if target == "pc":
            self._leave(instruction)

    def _multiply_add(self, instruction: Instruction) -> None:
        self.assign(instruction.operands[0], self.value(instruction.operands[-1]))

    def _overwrite_two(self, instruction: Instruction) -> None:
        for register in instruction.operands[:2]:
            self.assign(register, None)

    handlers: ClassVar[list[tuple[str, Handler]]] = [
        (r"nop(?:\.w)?", Reader.no_operation),
        (rf"b{_ANY}|cbn?z", _branch),
        (rf"blx?{_ANY}", _call),
        (rf"bx{_ANY}|tb[bh]", _leave),
        (r"udf(?:\.w)?|trap|bkpt", Reader.stop),
        (r"v?(?:ldr|str).*|lda.*|stl.*", _transfer),
        (r"pop.*|ldm.*|stm.*", _multiple),
        (rf"movw{_ANY}", _low_half),
        (rf"movt{_ANY}", _high_half),
        (rf"movs?{_ANY}", _move),
        (rf"adr{_ANY}", _address),
        (rf"(?:add|sub)[sw]?{_ANY}", _add),
        (rf"mla{_ANY}", _multiply_add),
        (r"[su]m(?:ull|lal).*|vmov", _overwrite_two),
        (rf"cmp{_ANY}", Reader.compare),
        (r"(?:tst|teq|cmn).*", Reader.no_result),
    ]
