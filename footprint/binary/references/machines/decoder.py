"""The base of the instruction decoders: following addresses through registers, in one pass over a function.

Most processors need several instructions to form an address: `movw` and `movt`, `adrp` and `add`, `lui` and `lw`.
So the decoder keeps track of the registers whose values it knows, and records an `AddressUse` whenever an
instruction completes an address, branches to one, or accesses memory through one. `references.code` then decides
which of these are references.

Capstone turns the bytes into a mnemonic and operands as text, and each architecture's subclass has a handler for
the mnemonics that matter. Instructions are visited once, in address order: known values follow forward branches,
but not backward ones.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from footprint.binary.references.address_space import AddressSpace, Span

# Capstone stops at an instruction that it does not know, and copies its input each time that it is restarted.
# So it is given this many bytes at a time.
_WINDOW_SIZE = 4096
_MAX_INSTRUCTION_LENGTH = 15  # on x86
_LITERAL_ALIGNMENT_MASK = ~0b11
_NUMBER = re.compile(r"-?(?:0x[0-9a-f]+|0|[1-9]\d*)")


class UseKind(Enum):
    """How an instruction uses an address, which says how sure it is to be one."""

    BRANCH = auto()  # a call or a jump
    PC_RELATIVE = auto()  # relative to the program counter (or to RISC-V's gp), so surely an address
    ABSOLUTE = auto()  # a plain number, so perhaps only a constant
    MEMORY_ACCESS = auto()  # loaded from or stored to
    OFFSET = auto()  # another address plus a constant


class AddressUse(NamedTuple):
    """The instruction at `place` uses `address`."""

    place: int
    address: int
    kind: UseKind
    base: int  # the address that an offset was added to; otherwise the same as `address`


class RegisterValue(NamedTuple):
    """The known content of a register."""

    number: int
    kind: UseKind
    base: int | None  # as in `AddressUse`; None while the register holds only one half of an address


class Instruction(NamedTuple):
    """One instruction, as capstone prints it."""

    address: int
    size: int
    mnemonic: str
    operands: list[str]  # split at every comma, even within brackets: ["r0", "[r1", "#4]"]


# A method of a decoder that applies the effect of one instruction.
Handler = Callable[[Any, Instruction], None]


class InstructionDecoder:
    """Decodes the functions of one program, one after another.

    A subclass supplies `create_disassembler`, `result_registers` and `handlers`.
    """

    # A regular expression for mnemonics, and their handler. The first match counts. An instruction with none is
    # taken to overwrite its first operand.
    handlers: ClassVar[list[tuple[str, Handler]]]
    # The registers in which a called function returns its result.
    result_registers: ClassVar[tuple[str, ...]]

    def __init__(self, space: AddressSpace) -> None:
        self.space = space
        self.literals: set[int] = set()  # the addresses of literal pool entries, in all functions so far
        self._address_mask = (1 << space.elf.bits) - 1
        self._disassemblers: dict[str, Any] = {}  # by mode
        self._handler_cache: dict[str, Handler] = {}  # by mnemonic
        self._start_function(range(0))

    def _start_function(self, extent: range) -> None:
        # The results for the function.
        self.uses: list[AddressUse] = []
        self.compared: set[int] = set()  # the known values that it compares with something
        self.falls_through = False  # whether control can pass its last instruction

        # The state while it is decoded.
        self.mode = ""
        self.registers: dict[str, RegisterValue] = {}
        self._extent = extent
        self._registers_at_label: dict[
            int, dict[str, RegisterValue]
        ] = {}  # by the target of a forward branch
        self._registers_at_indirect_jump: dict[str, RegisterValue] = {}
        self._block_has_ended = False

    # What differs between architectures

    def create_disassembler(self) -> Any:
        """Return a `capstone.Cs` for the instruction set in `self.mode`."""
        raise NotImplementedError

    def unknown_instruction_length(self, first_bytes: bytes) -> int:
        """Return how many bytes to skip at an instruction that capstone does not know, given its first two."""
        return 4

    def canonical_register(self, name: str) -> str:
        """Return the one name under which a register is tracked, if it has several for its different widths."""
        return name

    # Decoding a function

    def decode_function(self, spans: Sequence[Span]) -> None:
        """Decode the function that these spans make up, and set `uses`, `compared` and `falls_through`."""
        self._start_function(range(spans[0].start, spans[-1].end))
        # The loop runs for every instruction of the program, hence the local names and positional arguments.
        handler_cache, literals, at_label = self._handler_cache, self.literals, self._registers_at_label
        nop, overwrite_destination = InstructionDecoder.nop, InstructionDecoder.overwrite_destination
        for span in spans:
            self.mode = span.mode
            for address, size, mnemonic, operands in self._disassemble(span):
                handler = handler_cache.get(mnemonic) or self._find_handler(mnemonic)
                # Without mapping symbols, a literal pool is disassembled as if it were code.
                if handler is nop or (address & _LITERAL_ALIGNMENT_MASK) in literals:
                    continue
                if self._block_has_ended:
                    # Only a jump leads here: a branch that was seen, or else the last jump through a table.
                    self.registers = dict(at_label.get(address, self._registers_at_indirect_jump))
                    self._block_has_ended = False
                elif address in at_label:
                    self.registers = at_label[address] | self.registers
                self.falls_through = True
                if not self.registers and handler is overwrite_destination:
                    continue
                try:
                    handler(self, Instruction(address, size, mnemonic, operands.split(", ")))
                except (IndexError, ValueError):
                    # Vector extensions reuse mnemonics with other operands, and form no addresses.
                    continue

    def formed_addresses(self) -> set[int]:
        """Return every address that the last function used other than by a branch, even if nothing lies there."""
        return {use.address for use in self.uses if use.kind is not UseKind.BRANCH}

    def _find_handler(self, mnemonic: str) -> Handler:
        found: Handler = InstructionDecoder.overwrite_destination
        for pattern, handler in self.handlers:
            if re.fullmatch(pattern, mnemonic):
                found = handler
                break
        self._handler_cache[mnemonic] = found
        return found

    def _disassemble(self, span: Span) -> Iterator[tuple[int, int, str, str]]:
        """Yield capstone's address, size, mnemonic and operands for each instruction that it knows."""
        if span.mode not in self._disassemblers:
            self._disassemblers[span.mode] = self.create_disassembler()
        disassembler = self._disassemblers[span.mode]
        position = 0
        while position < len(span.content):
            window = span.content[position : position + _WINDOW_SIZE]
            instructions = list(disassembler.disasm_lite(window, span.start + position))
            yield from instructions
            consumed = sum(size for _, size, _, _ in instructions)
            # An instruction that the window's end cut in two is read again with the next window.
            may_be_cut = len(window) == _WINDOW_SIZE and consumed >= _WINDOW_SIZE - _MAX_INSTRUCTION_LENGTH
            if consumed < len(window) and not may_be_cut:
                consumed += self.unknown_instruction_length(window[consumed : consumed + 2].ljust(2, b"\0"))
            position += consumed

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

    def end_block(self, instruction: Instruction) -> None:
        """Handle a return, a trap or an unconditional jump: control does not reach the next instruction."""
        self._block_has_ended = True
        self.falls_through = False

    def indirect_jump(self, instruction: Instruction) -> None:
        """Handle a jump through a table. No branch leads to its cases, so they start with the present registers."""
        self._registers_at_indirect_jump = self.registers
        self.end_block(instruction)

    # Building blocks for handlers

    def get_register(self, name: str) -> RegisterValue | None:
        """Return a register's value, or None if it is unknown or the operand is not a register."""
        return self.registers.get(self.canonical_register(name))

    def set_register(self, name: str, value: RegisterValue | None) -> None:
        """Set a register's value. None makes it unknown."""
        if value is None:
            self.registers.pop(self.canonical_register(name), None)
        else:
            self.registers[self.canonical_register(name)] = value

    def record(
        self, instruction: Instruction, address: int, kind: UseKind, base: int | None = None
    ) -> RegisterValue:
        """Record that an instruction uses an address, and return the address as a value for a register."""
        address &= self._address_mask
        if base is None:
            base = address
        self.uses.append(AddressUse(instruction.address, address, kind, base))
        return RegisterValue(address, kind, base)

    def record_branch(self, instruction: Instruction, target: int) -> None:
        """Record a branch out of the function. For a forward branch within it, pass the registers to the target."""
        if target not in self._extent:
            self.record(instruction, target, UseKind.BRANCH)
        elif target > instruction.address:
            self._registers_at_label[target] = self.registers | self._registers_at_label.get(target, {})

    def record_access(self, instruction: Instruction, base: RegisterValue | None, offset: int) -> None:
        """Record a load or a store at a base register plus an offset, if the register's value is known."""
        if base:
            self.record(instruction, base.number + offset, UseKind.MEMORY_ACCESS, base=base.base)

    def add_offset(
        self, instruction: Instruction, value: RegisterValue | None, offset: int
    ) -> RegisterValue | None:
        """Record and return a value plus a constant. Added to half an address, the constant completes it."""
        if value is None:
            return None
        kind = value.kind if value.base is None else UseKind.OFFSET
        return self.record(instruction, value.number + offset, kind, base=value.base)

    def add_index(self, first: str, second: str) -> RegisterValue | None:
        """Return the value to track for the sum of two registers, if exactly one of them is known.

        The other is taken to be an index, and an address plus an index still points into the same variable.
        """
        first_value, second_value = self.get_register(first), self.get_register(second)
        if first_value and second_value:
            return None
        return first_value or second_value

    def return_from_call(self) -> None:
        """Apply the effect of a call, which overwrites the result registers."""
        self.falls_through = False  # a call at the very end of a function is one that never returns
        for name in self.result_registers:
            self.registers.pop(name, None)


@lru_cache(maxsize=1 << 14)
def parse_immediate(operand: str) -> int | None:
    """Return the number in an operand such as `#-0x10`, `#4]!` or `12`, or None if it is not a number."""
    text = operand.strip("#]!")
    return int(text, 0) if _NUMBER.fullmatch(text) else None
