"""Following addresses through registers, in one pass over a function.

Most processors need several instructions to form an address: `movw` and `movt`, `adrp` and `add`, `lui` and `lw`.
So `AddressTracker` keeps the registers whose values it knows, and records an `AddressUse` whenever an instruction
completes an address, branches to one, or accesses memory through one. `references.code` then decides which of
these are references.

Instructions are visited once, in address order: known values follow forward branches, but not backward ones.
"""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import Any, ClassVar, NamedTuple, Protocol

from footprint.binary.records import new_record
from footprint.binary.references.address_space import AddressSpace, Span


class UseKind(IntEnum):
    """How an instruction uses an address, which says how sure it is to be one. Numbers are quick to hash."""

    BRANCH = auto()  # a call or a jump
    PC_RELATIVE = auto()  # relative to the program counter (or to RISC-V's gp), so surely an address
    ABSOLUTE = auto()  # a plain number, so perhaps only a constant
    MEMORY_ACCESS = auto()  # loaded from or stored to
    OFFSET = auto()  # another address plus a constant
    # A 16-bit number fits so many things that only the decoder can weigh it. It gives one of these two verdicts.
    LIKELY = auto()
    LAST_RESORT = auto()  # it counts only if nothing else refers to what lies there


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


class Located(Protocol):
    """An instruction in any form."""

    @property
    def address(self) -> int:
        """Where the instruction starts."""


class AddressTracker:
    """Finds the addresses that the functions of one program use, one function after another."""

    # The registers in which a called function returns its result.
    result_registers: ClassVar[tuple[str, ...]] = ()
    # Whether a literal pool lies outside the functions that use it, and always before them.
    has_shared_literals: ClassVar[bool] = False
    # Whether code that has no symbol is known to be code. Elsewhere it may be data that only decodes.
    trusts_unnamed_code: ClassVar[bool] = False
    # Whether `literals` is all that decoding one function leaves for the next.
    can_decode_in_parts: ClassVar[bool] = False

    def __init__(self, space: AddressSpace) -> None:
        self.space = space
        self.literals: set[int] = set()  # the addresses of literal pool entries, in all functions so far
        self.literal_loads: dict[int, list[int]] = {}  # for each shared literal, the places that load it
        self._address_mask = (1 << space.elf.bits) - 1
        self._start_function(range(0))

    def _start_function(self, extent: range) -> None:
        # The results for the function.
        self.uses: list[AddressUse] = []
        self.compared: set[int] = set()  # the known values that it compares with something
        self.variables: set[int] = set()  # addresses that it only loads from or stores to, if that is tracked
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

    def decode_function(self, spans: Sequence[Span]) -> None:
        """Decode the function that these spans make up, and set `uses`, `compared` and `falls_through`."""
        raise NotImplementedError

    def decode_span(self, span: Span) -> list[Any]:
        """Return the instructions of some code. Each is a tuple that starts with its address and its size."""
        raise NotImplementedError

    def instructions(self, span: Span) -> list[Any]:
        """Return what `decode_span` does, decoding only once if the address space keeps instructions."""
        kept = self.space.decoded_spans
        if kept is None:
            return self.decode_span(span)
        if span not in kept:
            kept[span] = self.decode_span(span)
        return kept[span]

    def canonical_register(self, name: str) -> str:
        """Return the one name under which a register is tracked, if it has several for its different widths."""
        return name

    # Following control

    def start_block(self, address: int) -> None:
        """Take over the registers of the jumps that lead to an instruction. Call it before applying each one."""
        at_label = self._registers_at_label
        if self._block_has_ended:
            # Only a jump leads here: a branch that was seen, or else the last jump through a table.
            self.registers = dict(at_label.get(address, self._registers_at_indirect_jump))
            self._block_has_ended = False
        elif address in at_label:
            self.registers = at_label[address] | self.registers

    def formed_addresses(self) -> set[int]:
        """Return every address that the last function used other than by a branch, even if nothing lies there."""
        branch = UseKind.BRANCH
        return {use.address for use in self.uses if use.kind is not branch}

    def end_block(self, instruction: Located) -> None:
        """Handle a return, a trap or an unconditional jump: control does not reach the next instruction."""
        self._block_has_ended = True
        self.falls_through = False

    def indirect_jump(self, instruction: Located) -> None:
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
        self, instruction: Located, address: int, kind: UseKind, base: int | None = None
    ) -> RegisterValue:
        """Record that an instruction uses an address, and return the address as a value for a register."""
        address &= self._address_mask
        if base is None:
            base = address
        self.uses.append(new_record(AddressUse, (instruction.address, address, kind, base)))
        return new_record(RegisterValue, (address, kind, base))

    def record_branch(self, instruction: Located, target: int) -> None:
        """Record a branch out of the function. For a forward branch within it, pass the registers to the target."""
        if target not in self._extent:
            self.record(instruction, target, UseKind.BRANCH)
        elif target > instruction.address:
            self._registers_at_label[target] = self.registers | self._registers_at_label.get(target, {})

    def record_access(self, instruction: Located, base: RegisterValue | None, offset: int) -> None:
        """Record a load or a store at a base register plus an offset, if the register's value is known."""
        if base:
            self.record(instruction, base.number + offset, UseKind.MEMORY_ACCESS, base=base.base)

    def add_offset(
        self, instruction: Located, value: RegisterValue | None, offset: int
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
