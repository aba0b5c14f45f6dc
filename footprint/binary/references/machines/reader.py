"""Following addresses through registers, in one pass over a function."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from footprint.binary.references.space import AddressSpace, Span

# Capstone stops at an instruction that it does not know, and each new start copies its input.
_WINDOW = 4096
_LONGEST_INSTRUCTION = 15
_NUMBER = re.compile(r"-?(?:0x[0-9a-f]+|0|[1-9]\d*)")


class Use(Enum):
    BRANCH = auto()
    ADDRESS = auto()  # relative to the program counter, so surely an address
    NUMBER = auto()  # absolute, so perhaps a constant
    ACCESS = auto()  # loaded from or stored to
    OFFSET = auto()  # another address plus a constant


class Mention(NamedTuple):
    place: int
    target: int
    use: Use
    base: int  # the address that the target was reckoned from


class Value(NamedTuple):
    number: int
    use: Use
    base: int | None  # None for the upper half of an address


class Instruction(NamedTuple):
    address: int
    size: int
    mnemonic: str
    operands: list[str]


Handler = Callable[[Any, Instruction], None]


class Reader:
    """Subclasses say in `handlers` what each mnemonic does; any other overwrites its first operand."""

    handlers: ClassVar[list[tuple[str, Handler]]]
    results: ClassVar[tuple[str, ...]]  # the registers that a call returns in

    def __init__(self, space: AddressSpace) -> None:
        self.space = space
        self.literals: set[int] = set()
        self.mentions: list[Mention] = []
        self.compared: set[int] = set()
        self.runs_on = False  # whether control can pass the last instruction
        self.mode = ""
        self.registers: dict[str, Value] = {}
        self._mask = (1 << space.elf.bits) - 1
        self._engines: dict[str, Any] = {}
        self._handler_of: dict[str, Handler] = {}
        self._at_label: dict[int, dict[str, Value]] = {}
        self._at_switch: dict[str, Value] = {}
        self._extent = range(0)
        self._jumped = False

    def engine(self) -> Any:
        raise NotImplementedError

    def unknown_length(self, code: bytes) -> int:
        """The length of an instruction that capstone cannot read."""
        return 4

    def read(self, spans: list[Span]) -> None:
        """Fill `mentions`, `compared` and `runs_on` for the function that these spans make up."""
        self.mentions, self.compared, self.registers, self._at_switch = [], set(), {}, {}
        self._jumped = self.runs_on = False
        self._extent = range(spans[0].start, spans[-1].start + len(spans[-1].content))
        at_label = self._at_label = {}
        handler_of, literals = self._handler_of, self.literals
        for span in spans:
            self.mode = span.mode
            for address, size, mnemonic, operands in self._instructions(span):
                handler = handler_of.get(mnemonic) or self._find_handler(mnemonic)
                if handler is Reader.no_operation or address & ~3 in literals:
                    continue
                if self._jumped:
                    self.registers, self._jumped = dict(at_label.get(address, self._at_switch)), False
                elif address in at_label:
                    self.registers = at_label[address] | self.registers
                self.runs_on = True
                if not self.registers and handler is Reader.overwrite:
                    continue
                try:
                    handler(self, Instruction(address, size, mnemonic, operands.split(", ")))
                except (IndexError, ValueError):
                    # Vector extensions reuse mnemonics with other operands, and form no addresses.
                    continue

    def numbers(self) -> set[int]:
        """Every address that the last function formed, whether or not the program has bytes there."""
        return {mention.target for mention in self.mentions if mention.use is not Use.BRANCH}

    def no_operation(self, instruction: Instruction) -> None:
        pass

    def no_result(self, instruction: Instruction) -> None:
        pass

    def overwrite(self, instruction: Instruction) -> None:
        self.registers.pop(self.register(instruction.operands[0]), None)

    def compare(self, instruction: Instruction) -> None:
        for operand in instruction.operands:
            if value := self.value(operand):
                self.compared.add(value.number)

    def stop(self, instruction: Instruction) -> None:
        self._jumped, self.runs_on = True, False

    def switch(self, instruction: Instruction) -> None:
        """A jump through a table, whose cases follow with no branch to announce them."""
        self._at_switch = self.registers
        self.stop(instruction)

    def register(self, name: str) -> str:
        return name

    def value(self, operand: str) -> Value | None:
        return self.registers.get(self.register(operand))

    def assign(self, operand: str, value: Value | None) -> None:
        if value is None:
            self.registers.pop(self.register(operand), None)
        else:
            self.registers[self.register(operand)] = value

    def branch(self, instruction: Instruction, target: int) -> None:
        if target not in self._extent:
            self.mention(instruction, target, Use.BRANCH)
        elif target > instruction.address:
            self._at_label[target] = self.registers | self._at_label.get(target, {})

    def called(self) -> None:
        self.runs_on = False  # a call at the very end is one that never returns
        for name in self.results:
            self.registers.pop(name, None)

    def mention(self, instruction: Instruction, number: int, use: Use, base: int | None = None) -> Value:
        number &= self._mask
        base = number if base is None else base
        self.mentions.append(Mention(instruction.address, number, use, base))
        return Value(number, use, base)

    def plus(self, instruction: Instruction, value: Value | None, offset: int) -> Value | None:
        if value is None:
            return None
        use = value.use if value.base is None else Use.OFFSET
        return self.mention(instruction, value.number + offset, use, value.base)

    def access(self, instruction: Instruction, value: Value | None, offset: int) -> None:
        if value:
            self.mention(instruction, value.number + offset, Use.ACCESS, value.base)

    def indexed(self, first: str, second: str) -> Value | None:
        """An address plus an index still points into the same variable."""
        one, other = self.value(first), self.value(second)
        return None if one and other else one or other

    def _find_handler(self, mnemonic: str) -> Handler:
        matching = (handler for pattern, handler in self.handlers if re.fullmatch(pattern, mnemonic))
        return self._handler_of.setdefault(mnemonic, next(matching, Reader.overwrite))

    def _instructions(self, span: Span) -> Iterator[tuple[int, int, str, str]]:
        if span.mode not in self._engines:
            self._engines[span.mode] = self.engine()
        engine, position = self._engines[span.mode], 0
        while position < len(span.content):
            window = span.content[position : position + _WINDOW]
            decoded = list(engine.disasm_lite(window, span.start + position))
            yield from decoded
            length = sum(instruction[1] for instruction in decoded)
            if length < len(window) and (len(window) < _WINDOW or length < _WINDOW - _LONGEST_INSTRUCTION):
                length += self.unknown_length(window[length : length + 2].ljust(2, b"\0"))
            position += length


@lru_cache(maxsize=1 << 14)
def immediate(operand: str) -> int | None:
    """The number in `#-0x10`, `#4]!` or `12`."""
    text = operand.strip("#]!")
    return int(text, 0) if _NUMBER.fullmatch(text) else None
