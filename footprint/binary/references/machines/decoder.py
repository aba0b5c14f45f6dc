"""The base of the decoders that use capstone.

Capstone turns the bytes into a mnemonic and operands as text, and each architecture's subclass has a handler for
the mnemonics that matter. The handlers are made of the building blocks of `tracker.AddressTracker`.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, ClassVar, NamedTuple

from footprint.binary.records import new_record
from footprint.binary.references.address_space import AddressSpace, Span
from footprint.binary.references.machines.tracker import AddressTracker

# Capstone stops at an instruction that it does not know, and copies its input each time that it is restarted.
# So it is given this many bytes at a time.
_WINDOW_SIZE = 4096
_MAX_INSTRUCTION_LENGTH = 15  # on x86
_LITERAL_ALIGNMENT_MASK = ~0b11
_NUMBER = re.compile(r"-?(?:0x[0-9a-f]+|0|[1-9]\d*)")


DecodedText = tuple[int, int, str, str]  # the address, the size, the mnemonic and the operands


class Instruction(NamedTuple):
    """One instruction, as capstone prints it."""

    address: int
    size: int
    mnemonic: str
    operands: list[str]  # split at every comma, even within brackets: ["r0", "[r1", "#4]"]


# A method of a decoder that applies the effect of one instruction.
Handler = Callable[[Any, Instruction], None]


class InstructionDecoder(AddressTracker):
    """Decodes the functions of one program, one after another.

    A subclass supplies `create_disassembler`, `result_registers` and `handlers`.
    """

    can_decode_in_parts = True
    # A regular expression for mnemonics, and their handler. The first match counts. An instruction with none is
    # taken to overwrite its first operand.
    handlers: ClassVar[list[tuple[str, Handler]]]

    def __init__(self, space: AddressSpace) -> None:
        super().__init__(space)
        self._disassemblers: dict[str, Any] = {}  # by mode

    # What differs between architectures

    def create_disassembler(self) -> Any:
        """Return a `capstone.Cs` for the instruction set in `self.mode`."""
        raise NotImplementedError

    def decode_rare_instruction(self, content: bytes, address: int) -> list[DecodedText]:
        """Try again at an instruction that the disassembler does not know, and return it if that works."""
        return []

    def unknown_instruction_length(self, first_bytes: bytes) -> int:
        """Return how many bytes to skip at an instruction that capstone does not know, given its first two."""
        return 4

    # Decoding a function

    def decode_function(self, spans: Sequence[Span]) -> None:
        """Decode the function that these spans make up, and set `uses`, `compared` and `falls_through`."""
        self._start_function(range(spans[0].start, spans[-1].end))
        for span in spans:
            self.apply_span(span)

    def apply_span(self, span: Span) -> None:
        """Apply each instruction of a part of the function."""
        self.mode = span.mode
        # The loop runs for every instruction of the program, hence the local names and positional arguments.
        handler_for, literals, at_label = self.handler_for, self.literals, self._registers_at_label
        nop, overwrite_destination = InstructionDecoder.nop, InstructionDecoder.overwrite_destination
        for address, size, mnemonic, operands in self.instructions(span):
            handler = handler_for(mnemonic)
            # Without mapping symbols, a literal pool is disassembled as if it were code.
            if handler is nop or (address & _LITERAL_ALIGNMENT_MASK) in literals:
                continue
            if self._block_has_ended or address in at_label:
                self.start_block(address)
            self.falls_through = True
            if self.registers or handler is not overwrite_destination:
                self.apply(new_record(Instruction, (address, size, mnemonic, operands.split(", "))))

    def apply(self, instruction: Instruction) -> None:
        """Call an instruction's handler."""
        try:
            self.handler_for(instruction.mnemonic)(self, instruction)
        except (IndexError, ValueError):
            return  # vector extensions reuse mnemonics with other operands, and form no addresses

    @classmethod
    @cache
    def handler_for(cls, mnemonic: str) -> Handler:
        """Return the first handler whose pattern matches. An instruction that is not known is skipped."""
        if not mnemonic:
            return InstructionDecoder.nop
        matches = (handler for pattern, handler in cls.handlers if re.fullmatch(pattern, mnemonic))
        return next(matches, InstructionDecoder.overwrite_destination)

    def decode_span(self, span: Span) -> list[DecodedText]:
        """Return each instruction as capstone gives it. One that it does not know has an empty mnemonic."""
        self.mode = span.mode
        if span.mode not in self._disassemblers:
            self._disassemblers[span.mode] = self.create_disassembler()
        disassembler = self._disassemblers[span.mode]
        instructions: list[DecodedText] = []
        position = 0
        while position < len(span.content):
            window, start = span.content[position : position + _WINDOW_SIZE], span.start + position
            decoded = list(disassembler.disasm_lite(window, start))
            instructions += decoded
            consumed = decoded[-1][0] + decoded[-1][1] - start if decoded else 0
            # An instruction that the window's end cut in two is read again with the next window.
            may_be_cut = len(window) == _WINDOW_SIZE and consumed >= _WINDOW_SIZE - _MAX_INSTRUCTION_LENGTH
            if consumed < len(window) and not may_be_cut:
                size = self.unknown_instruction_length(window[consumed : consumed + 2].ljust(2, b"\0"))
                size = min(size, len(window) - consumed)
                rare = self.decode_rare_instruction(window[consumed : consumed + size], start + consumed)
                instructions += rare or [(start + consumed, size, "", "")]
                consumed += size
            position += consumed
        return instructions

    # Handlers that suit every architecture

    def nop(self, instruction: Instruction) -> None:
        """Mark an instruction as padding. It is skipped, so it does not make a function fall through."""

    def no_destination(self, instruction: Instruction) -> None:
        """Handle an instruction that only sets flags, and so leaves its first operand as it is."""

    def overwrite_destination(self, instruction: Instruction) -> None:
        """Forget the value of the first operand. This is the default handler."""
        self.registers.pop(self.canonical_register(instruction.operands[0]), None)

    def compare(self, instruction: Instruction) -> None:
        """Note the known values that are compared, since one may be the end of an array."""
        for operand in instruction.operands:
            if value := self.get_register(operand):
                self.compared.add(value.number)


@lru_cache(maxsize=1 << 14)
def parse_immediate(operand: str) -> int | None:
    """Return the number in an operand such as `#-0x10`, `#4]!` or `12`, or None if it is not a number."""
    text = operand.strip("#]!")
    return int(text, 0) if _NUMBER.fullmatch(text) else None
