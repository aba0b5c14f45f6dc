"""The addresses that Xtensa code uses.

No instruction holds an address. L32R loads each one from a literal, which lies before the function, often far from
it, and which the linker shares between functions. A long call is an L32R and a CALLX, unless the linker has relaxed
the two to a CALL.
"""

from collections.abc import Sequence

from footprint.binary.references.address_space import DATA, Span
from footprint.binary.references.machines.operation import ENDS_OF_BLOCKS, Flow, Operation
from footprint.binary.references.machines.tracker import AddressTracker, UseKind
from footprint.binary.references.machines.xtensa.instructions import MEMORY_ACCESSES
from footprint.binary.references.machines.xtensa.walk import walk

_REGISTERS = [f"a{number}" for number in range(16)]
_CALL0_SCRATCH_REGISTERS = _REGISTERS[:12]


class XtensaTracker(AddressTracker):
    """Follows addresses through Xtensa code."""

    has_shared_literals = True
    trusts_unnamed_code = True

    def decode_span(self, span: Span) -> list[Operation]:
        """Return the instructions of some code, without the padding and the literals between them."""
        return walk(span.start, span.content, word_at=self.space.word_at, literals=self.literals)

    def decode_function(self, spans: Sequence[Span]) -> None:
        """Decode the function that these spans make up, and set `uses`, `compared` and `falls_through`."""
        self._start_function(range(spans[0].start, spans[-1].end))
        self._accessed: set[int] = set()
        self._computed_with: set[int] = set()
        for span in spans:
            for operation in self.instructions(span):
                if operation.mnemonic != "nop":
                    self.start_block(operation.address)
                    self.falls_through = True
                    self._apply(operation)
        self.variables = self._accessed - self._computed_with - self.compared

    def _known_numbers(self, registers: Sequence[int]) -> list[int]:
        return [value.number for number in registers if (value := self.registers.get(_REGISTERS[number]))]

    def _apply(self, operation: Operation) -> None:
        if operation.mnemonic in MEMORY_ACCESSES:
            self._accessed.update(self._known_numbers(operation.sources[:1]))
        elif operation.mnemonic in ("add", "addi", "sub"):
            self._computed_with.update(self._known_numbers(operation.sources))

        if operation.flow is not Flow.NEXT:
            self._transfer_control(operation)
        elif operation.destination is not None:
            destination = _REGISTERS[operation.destination]
            if operation.target is not None:
                self._load_literal(operation, destination, operation.target)
            elif operation.mnemonic == "mov":
                self.set_register(destination, self.registers.get(_REGISTERS[operation.sources[0]]))
            else:
                self.registers.pop(destination, None)

    def _load_literal(self, operation: Operation, destination: str, literal: int) -> None:
        """The function refers to what the literal points to, and to the literal itself, which would go with it."""
        value = self.space.word_at(literal)
        if value is None:
            self.set_register(destination, None)
            return
        self.literals.add(literal)
        self.literal_loads.setdefault(literal, []).append(operation.address)
        self.set_register(destination, self.record(operation, value, UseKind.ABSOLUTE))
        if self._is_own_or_unnamed(literal, operation.address):
            self.record(operation, literal, UseKind.PC_RELATIVE)

    def _is_own_or_unnamed(self, literal: int, place: int) -> bool:
        """A pool may count as part of another function, which sharing one of its literals does not keep."""
        pool, user = self.space.piece_at(literal), self.space.piece_at(place)
        if pool is None or user is None:
            return False
        piece = self.space.pieces[pool]
        if piece.owner.is_label:
            return self.space.mode_at(piece, literal) == DATA
        return piece.owner == self.space.pieces[user].owner

    def _is_function(self, address: int) -> bool:
        number = self.space.piece_at(address)
        if number is None or self.space.mode_at(self.space.pieces[number], address) == DATA:
            return False
        return self.space.is_symbol_start(address) or self.space.pieces[number].owner.is_label

    def _transfer_control(self, operation: Operation) -> None:
        flow = operation.flow
        values = self._known_numbers(operation.sources)
        if flow is Flow.BRANCH:
            self.compared.update(values)
        elif values and self._is_function(values[0]):
            self.record(operation, values[0], UseKind.BRANCH)
        if operation.target is not None:
            self.record_branch(operation, operation.target)

        if flow in (Flow.CALL, Flow.INDIRECT_CALL):
            self.return_from_call()
            # A windowed call hands the registers from its increment upwards to the function.
            window = operation.immediate
            for name in _REGISTERS[window:] if window else _CALL0_SCRATCH_REGISTERS:
                self.registers.pop(name, None)
        elif flow is Flow.INDIRECT_JUMP and not values:
            self.indirect_jump(operation)
        elif flow in ENDS_OF_BLOCKS:
            self.end_block(operation)
