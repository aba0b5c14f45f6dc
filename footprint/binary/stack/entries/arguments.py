"""The constants with which a function is called, such as a task's function and the size of its stack.

Unlike `indirect.constants`, this keeps the values of one call together, and one unknown call does not hide the rest.
"""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from footprint.binary.stack.indirect.resolver import IndirectCallResolver
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import ARGUMENT, Loaded, Origin, Sum, Value, alternatives, indexed_address

_MOST_WRAPPERS = 4


class ConstantCall(NamedTuple):
    """One call. `caller` is the function that supplies the values, and an unknown one is None."""

    caller: int
    values: tuple[int | None, ...]
    wrappers: tuple[int, ...]  # the functions through which they go


def argument(number: int) -> Value:
    """Return the value that stands for an argument, counted from 0."""
    return Origin(ARGUMENT, number)


def member(number: int, offset: int, size: int) -> Value:
    """Return the value that stands for a member of the struct to which an argument points."""
    return Loaded(Sum(Origin(ARGUMENT, number), 1, offset, 0), size)


class ConstantCalls:
    """Follows values up through wrappers that only hand them on, and into the rows of constant tables."""

    def __init__(self, program: Program, resolver: IndirectCallResolver) -> None:
        self._program = program
        self._resolver = resolver

    def trace(
        self,
        function: int,
        values: Sequence[Value],
        *,
        skipped: Container[int] = (),
        wrappers: tuple[int, ...] = (),
    ) -> Iterator[ConstantCall]:
        """Yield what some values of a function can be, leaving out the calls that `skipped` functions make."""
        if not any(map(_needs_arguments, values)) or len(wrappers) > _MOST_WRAPPERS:
            yield from (ConstantCall(function, row, wrappers) for row in self._rows(function, values))
            return
        if function in self._resolver.takers.functions:
            # It may be called through a pointer.
            yield ConstantCall(function, tuple(map(_constant, values)), wrappers)
        passed = {
            (caller, tuple(self._substitute(value, arguments) for value in values)): None
            for caller, arguments in self._resolver.constants.calls_to(function)
            if caller not in skipped and caller != function
        }
        for caller, known in passed:
            yield from self.trace(caller, known, skipped=skipped, wrappers=(*wrappers, function))

    def takes_address(self, caller: int, function: int | None) -> bool:
        """Return whether a function's address is in the caller's own code, and not in a table that it reads."""
        return function is not None and caller in self._resolver.takers.by_code.get(function, ())

    def _substitute(self, value: Value, arguments: Sequence[Value]) -> Value:
        """Return a function's value as the caller that passes these arguments sees it."""
        program = self._program
        if not _needs_arguments(value):
            return value
        if isinstance(value, Origin):
            return arguments[value.number] if value.number < len(arguments) else None
        if isinstance(value, Sum):
            scaled = program.arithmetic.multiply(self._substitute(value.base, arguments), value.scale)
            rest = Sum(None, 1, value.offset, value.stride) if value.stride else value.offset
            return program.arithmetic.add(scaled, rest)
        assert isinstance(value, Loaded)
        address = self._substitute(value.address, arguments)
        return self._read(address, value.size) if isinstance(address, int) else Loaded(address, value.size)

    def _read(self, pointer: int, size: int) -> int | None:
        return self._program.read_constant(self._program.processor.data_address(pointer), size)

    def _rows(self, function: int, values: Sequence[Value]) -> Iterator[tuple[int | None, ...]]:
        """Yield a row for each constant that the first value can be."""
        first, *others = values
        if rows := self._table_rows(values):
            yield from rows
            return
        for option in alternatives(first):
            constants = self._resolver.constants.possible(option, function)
            for constant in [None] if constants is None else sorted(constants):
                yield constant, *map(_constant, others)

    def _table_rows(self, values: Sequence[Value]) -> list[tuple[int | None, ...]]:
        """Return the rows of the constant table from which a loop reads the first value, if it does."""
        columns = [indexed_address(value.address) if isinstance(value, Loaded) else None for value in values]
        if columns[0] is None:
            return []
        program, (address, stride) = self._program, columns[0]
        table = program.piece_at(address)
        if table is None or table.symbol is None or not program.is_constant(table):
            return []
        if stride < program.processor.pointer_size or table.end - table.start <= stride:
            return []

        def cell(value: Value, column: tuple[int, int] | None, row: int) -> int | None:
            if (
                isinstance(value, Loaded)
                and column
                and column[1] == stride
                and abs(column[0] - address) < stride
            ):
                return program.read_constant(column[0] + row, value.size)
            return _constant(value)

        first_row = -((address - table.start) // stride) * stride
        return [
            tuple(cell(value, column, row) for value, column in zip(values, columns, strict=True))
            for row in range(first_row, table.end - address, stride)
        ]


def _needs_arguments(value: Value) -> bool:
    while isinstance(value, Sum | Loaded):
        value = value.base if isinstance(value, Sum) else value.address
    return isinstance(value, Origin) and value.kind == ARGUMENT


def _constant(value: Value) -> int | None:
    return value if isinstance(value, int) else None


def function_in_image(program: Program, pointer: int | None) -> int | None:
    """Return the function of this program to which a constant points, if it points to one."""
    address = program.processor.function_at(pointer) if pointer else None
    return address if address in program.functions else None
