"""Finding where the instructions start in a stretch of Xtensa code.

Instructions have two or three bytes. After a jump or a return the assembler may leave zeros, to align the next
block, or a literal pool. Reading straight on would lose step there, so `walk` follows the branches and the tables
of `switch` statements. Only what none of them reaches, such as an exception's landing pad, is found by trial.
"""

from collections.abc import Callable, Container

from footprint.binary.references.machines.operation import ENDS_OF_BLOCKS, Flow, Operation
from footprint.binary.references.machines.xtensa.instructions import decode

LITERAL_SIZE = 4
_LONGEST_TRIAL = 64  # instructions; a reading that is out of step fails or finds its step well before that


def walk(
    start: int, content: bytes, *, word_at: Callable[[int], int | None], literals: Container[int] = ()
) -> list[Operation]:
    """Return the instructions of some code, in address order.

    `word_at` reads the program's memory. `literals` has the addresses that later code is known to load from.
    """
    walker = _Walker(start, content, word_at, literals)
    operations = walker.run()
    if walker.took_literal_for_code:  # it shows only once the code after the pool has been read
        operations = walker.run()
    return operations


class _Walker:
    def __init__(
        self, start: int, content: bytes, word_at: Callable[[int], int | None], literals: Container[int]
    ) -> None:
        self._start, self._end, self._content = start, start + len(content), content
        self._word_at = word_at
        self._outer_literals = literals
        self._own_literals: set[int] = set()
        self._operations: dict[int, Operation] = {}
        self._is_taken = bytearray()  # for each byte, whether it is part of an instruction
        self.took_literal_for_code = False

    def run(self) -> list[Operation]:
        self._operations, self._is_taken = {}, bytearray(len(self._content))
        self._follow(self._start)
        offset = self._is_taken.find(0)
        while offset >= 0:
            offset = self._is_taken.find(0, self._read_gap(offset))
        return sorted(self._operations.values())

    def _is_free(self, address: int) -> bool:
        """Return whether a byte is in the code, and is not yet known as an instruction or a literal."""
        word = address - address % LITERAL_SIZE
        return (
            self._start <= address < self._end
            and not self._is_taken[address - self._start]
            and word not in self._own_literals
            and word not in self._outer_literals
        )

    def _follow(self, entry: int) -> None:
        """Read every instruction that control can reach from an address."""
        pending = [entry]
        loaded: list[int] = []  # the literals since the last jump through a register
        while pending:
            address = pending.pop()
            while self._is_free(address):
                offset = address - self._start
                operation = decode(self._content, offset, address)
                if operation.flow is Flow.INVALID:
                    break
                self._operations[address] = operation
                self._is_taken[offset : offset + operation.size] = b"\1" * operation.size
                if operation.target is not None and operation.flow is Flow.NEXT:
                    self._note_literal(operation.target)
                    loaded.append(operation.target)
                elif operation.target is not None:
                    pending.append(operation.target)
                elif operation.flow is Flow.INDIRECT_JUMP:
                    while loaded:
                        pending += self._cases(loaded.pop())
                if operation.flow in ENDS_OF_BLOCKS:
                    break
                address += operation.size

    def _note_literal(self, literal: int) -> None:
        if self._start <= literal < self._end:
            self._own_literals.add(literal)
            self.took_literal_for_code |= bool(self._is_taken[literal - self._start])

    def _cases(self, literal: int) -> list[int]:
        """Return the entries of the jump table that a literal points to, if it does."""
        table = self._word_at(literal) or 0
        cases: list[int] = []
        while self._start < (case := self._word_at(table + len(cases) * LITERAL_SIZE) or 0) < self._end:
            cases.append(case)
        return cases

    def _read_gap(self, offset: int) -> int:
        """Read a block that nothing is known to lead to. Return the offset from which to look for the next."""
        first = offset
        while self._is_free(self._start + first) and self._content[first] == 0:
            first += 1
        if not self._is_free(self._start + first):
            return max(first, offset + 1)
        # The last zero may be the first byte of an instruction.
        for candidate in (first, first - 1):
            if candidate >= offset and self._reads_as_code(self._start + candidate):
                self._follow(self._start + candidate)
                break
        return first + 1

    def _reads_as_code(self, address: int) -> bool:
        """Return whether a block here has only valid instructions, and keeps step with those that are known."""
        for _ in range(_LONGEST_TRIAL):
            if not self._is_free(address):
                return address in self._operations or address == self._end
            operation = decode(self._content, address - self._start, address)
            if operation.flow is Flow.INVALID or not self._is_free(operation.end - 1):
                return False
            if operation.flow in ENDS_OF_BLOCKS:
                return operation.flow is not Flow.TRAP
            address = operation.end
        return True
