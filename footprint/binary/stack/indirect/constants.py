"""The constants that a pointer can be, where it comes from constant tables or from what callers pass."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import cached_property, partial
from math import gcd

from footprint.binary.attribution import Piece
from footprint.binary.elf import EM_AVR
from footprint.binary.figures import STRINGS
from footprint.binary.references.address_space import DATA
from footprint.binary.references.pointers import TINY_NUMBER_LIMIT
from footprint.binary.stack.function import Transfer
from footprint.binary.stack.indirect.address_taken import AddressTakers
from footprint.binary.stack.indirect.declared_types import DeclaredTypes
from footprint.binary.stack.indirect.pointers import table_address
from footprint.binary.stack.indirect.tables import TableFinder
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import ARGUMENT, Loaded, Origin, Sum, Value, alternatives, as_sum
from footprint.binary.stack.walker import FunctionWalks

_LARGEST_CHARACTER = 0xFF
_MOST_CALLERS_UP = 12
# Following the registers of more callers than this costs more than the answer is likely to be worth.
_MOST_CALLERS = 64


class ConstantFinder:
    """Works out every constant that a value can be. `outside_callers` are functions that are also entry points."""

    def __init__(
        self,
        program: Program,
        walks: FunctionWalks,
        takers: AddressTakers,
        types: DeclaredTypes,
        *,
        outside_callers: Container[int],
    ) -> None:
        self._program = program
        self._walks = walks
        self._takers = takers
        self._types = types
        self._tables = TableFinder(program, walks, takers)
        self.doubtful_reads = 0  # counts those that may have meant any of several tables
        self._outside_callers = outside_callers
        self._arguments: dict[tuple[int, int], frozenset[int] | None] = {}
        self._returning: set[int] = set()  # the functions whose results are being worked out
        self._being_asked: list[tuple[int, int]] = []

    def possible(self, value: Value, function: int) -> frozenset[int] | None:
        """Return all that a value in a function can be, or None if that is not known."""
        if isinstance(value, int):
            return frozenset([value])
        if isinstance(value, frozenset):
            return _union(self.possible(option, function) for option in value)
        if isinstance(value, Origin) and value.kind == ARGUMENT:
            return self._passed_to(function, value.number)
        if value in self._program.returned_by:
            return self._through_results(value, self.possible)
        if isinstance(value, Loaded) and value.size == self._program.processor.pointer_size:
            return self._read(value.address, function)
        if isinstance(value, Sum) and value.base and value.scale == 1 and not value.stride:
            bases = self.possible(value.base, function)
            mask = self._program.arithmetic.mask
            return None if bases is None else frozenset((base + value.offset) & mask for base in bases)
        return None

    # Tables

    def is_constant(self, address: int) -> bool:
        """Return whether nothing writes to an address. An AVR has its constants among its variables."""
        program = self._program
        piece = program.piece_at(address)
        if piece is None or not piece.section.has_contents:
            return False
        return program.is_constant(piece) or (
            program.elf.machine == EM_AVR and bool(self._types.is_const(address))
        )

    def _read(self, address: Value, function: int) -> frozenset[int] | None:
        program = self._program
        if isinstance(address, int):
            if address in program.empty_tables:
                return frozenset()
            return self._words([address])
        if table := table_address(program, address):
            return self._column(*table, function)
        base, scale, offset, stride = as_sum(address)
        if base in program.returned_by and scale == 1 and not stride:
            return self._through_results(base, partial(self._read_field, offset))
        pointers = self.possible(base, function) if scale == 1 else None
        if pointers is None:
            return None
        offset = program.arithmetic.signed(offset)
        places = [
            program.processor.data_address(pointer + offset)
            for pointer in pointers
            if self._may_point_to_struct(pointer)
        ]
        return (
            _union(self._column(place, stride, function) for place in places)
            if stride
            else self._words(places)
        )

    def _may_point_to_struct(self, pointer: int) -> bool:
        """A table's other columns, with their functions and names, may have been read as well."""
        program = self._program
        piece = program.piece_at(program.processor.data_address(pointer))
        if piece is None:
            return bool(pointer)
        return (
            bool(pointer)
            and piece.owner.name != STRINGS
            and program.space.mode_at(piece, piece.start) == DATA
        )

    def _words(self, places: list[int]) -> frozenset[int] | None:
        program = self._program
        if not all(self.is_constant(place) and place not in program.empty_tables for place in places):
            return None
        words = [program.read(place, program.processor.pointer_size) for place in places]
        return None if None in words else frozenset(word for word in words if word is not None)

    def _column(self, address: int, stride: int, function: int) -> frozenset[int] | None:
        """Return the pointers at an address plus any multiple of a stride, within the table that is meant.

        The stride that the code shows may be only a divisor of the true one. So a word counts if it points to
        anything in the program, and the caller drops those that are of no use.
        """
        program, size = self._program, self._program.processor.pointer_size
        if address in program.empty_tables:
            return frozenset()
        stride = stride if stride % size == 0 else gcd(stride, size) if size == 2 else size
        table = self._tables.find(address, stride, function)
        if not table.pieces or not all(self.is_constant(piece.start) for piece in table.pieces):
            return None

        def words(pieces: list[Piece]) -> frozenset[int] | None:
            starts = [(piece.start + (address - piece.start) % stride, piece.end) for piece in pieces]
            return self._words(
                [place for start, end in starts for place in range(start, end - size + 1, stride)]
            )

        own = words(table.pieces)
        others = words([piece for piece in table.rivals if self.is_constant(piece.start)])
        # Nothing says that a rival is a table, so what points to nothing there is no pointer.
        others = frozenset(filter(self._is_pointer, others or ()))
        if own is None or any(
            not self.is_constant(piece.start) and self._tables.holds_function(piece) for piece in table.rivals
        ):
            return None
        if others and all(piece.owner.is_label for piece in table.pieces):
            own = frozenset(filter(self._is_pointer, own))  # it may be the strings that come before the table
        self.doubtful_reads += any(map(self._is_pointer, own)) and not others <= own
        return own | others

    def _is_pointer(self, word: int) -> bool:
        program = self._program
        piece = program.piece_at(program.processor.data_address(word))
        if program.is_function_pointer(word):
            return True
        if piece is None:
            return program.processor.function_at(word) in program.names_at and word >= TINY_NUMBER_LIMIT
        return not piece.owner.is_label and program.space.mode_at(piece, piece.start) == DATA

    # Results

    def _through_results(
        self, result: Value, constants_of: Callable[[Value, int], frozenset[int] | None]
    ) -> frozenset[int] | None:
        """Return the constants for all that a call can return, as with a function that looks up a command."""
        callee = self._program.returned_by[result]
        code = self._walks.with_registers(callee)
        has_tail_call = any(site.transfer is not Transfer.CALL for site in code.calls.values())
        if has_tail_call or code.problems or not code.results or callee in self._returning:
            return None
        self._returning.add(callee)
        options = [option for value in code.results for option in alternatives(value)]
        found = _union(constants_of(option, callee) for option in options)
        self._returning.remove(callee)
        return found

    def _read_field(self, offset: int, pointer: Value, function: int) -> frozenset[int] | None:
        """For null, code may return a character that it has just found to be 0."""
        program = self._program
        if isinstance(pointer, Loaded) and pointer.size < program.processor.pointer_size:
            return frozenset()
        if isinstance(pointer, int) and pointer <= _LARGEST_CHARACTER:
            piece = program.piece_at(pointer)
            if not pointer or piece is None or program.space.mode_at(piece, piece.start) != DATA:
                return frozenset()
        return self._read(program.arithmetic.add_constant(pointer, offset), function)

    # Arguments

    @cached_property
    def _callers(self) -> dict[int, set[int]]:
        callers: dict[int, set[int]] = defaultdict(set)
        for function in self._program.functions:
            for site in self._walks.of(function).calls.values():
                for callee in self._takers.callees(site.targets) if site.is_indirect else site.targets:
                    if isinstance(callee, int):
                        callers[callee].add(function)
        return callers

    def has_unknown_callers(self, function: int) -> bool:
        """Return whether a function may have other callers than those of `calls_to`."""
        return (
            function in self._takers.functions
            or function in self._outside_callers
            or function in self._called_by_unnamed_code
        )

    @cached_property
    def _called_by_unnamed_code(self) -> set[int]:
        pieces = self._program.space.pieces
        return {
            reference.address
            for reference in self._program.graph.references
            if reference.is_branch and pieces[reference.source].owner.is_label
        }

    def calls_to(self, function: int) -> Iterator[tuple[int, tuple[Value, ...]]]:
        """Yield the caller and the arguments of each call that names a function."""
        for caller in sorted(self._callers.get(function, ())):
            for site in self._walks.with_registers(caller).calls.values():
                for target, arguments in site.arguments:
                    if function in (self._takers.callees([target]) if site.is_indirect else [target]):
                        yield caller, arguments

    def _passed_to(self, function: int, number: int) -> frozenset[int] | None:
        """Return all that callers pass as one argument. That takes knowing every caller."""
        key = function, number
        if key in self._arguments:
            return self._arguments[key]
        if key in self._being_asked:
            # Handing an argument on unchanged adds nothing, but there is no telling whether it is unchanged.
            return None
        callers = self._callers.get(function, ())
        if self.has_unknown_callers(function) or not 0 < len(callers) <= _MOST_CALLERS:
            return None
        if len(self._being_asked) > _MOST_CALLERS_UP:
            return None
        self._being_asked.append(key)
        passed = _union(
            self.possible(arguments[number], caller)
            for caller, arguments in self.calls_to(function)
            if (caller, arguments[number]) != (function, Origin(ARGUMENT, number))
        )
        self._being_asked.pop()
        self._arguments[key] = passed
        return passed


def _union(sets: Iterator[frozenset[int] | None]) -> frozenset[int] | None:
    """Return the union, or None as soon as one is None."""
    result: set[int] = set()
    for members in sets:
        if members is None:
            return None
        result |= members
    return frozenset(result)
