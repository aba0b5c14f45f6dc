"""Taking apart the value of a pointer, to see from where it was read."""

from collections.abc import Iterator
from math import gcd
from typing import NamedTuple

from footprint.binary.attribution import Piece
from footprint.binary.references.roots import RootKind
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import ByteOf, Loaded, Origin, Sum, Value, alternatives, indexed_address

_LARGEST_OFFSET = 0x10000


class MemoryPlace(NamedTuple):
    """The address base + offset + any multiple of stride. With no base, the offset is an address."""

    base: Origin | Loaded | None
    offset: int
    stride: int

    def may_be(self, other: "MemoryPlace") -> bool:
        """Return whether two places may be the same."""
        distance, stride = self.offset - other.offset, gcd(self.stride, other.stride)
        return self.base == other.base and not (distance % stride if stride else distance)


def table_address(program: Program, address: Value) -> tuple[int, int] | None:
    """Return the address and the stride of `table + index * size`. A small negative number is no address."""
    table = indexed_address(address)
    return None if table and 0 <= program.arithmetic.mask - table[0] < _LARGEST_OFFSET < table[0] else table


def place_of(program: Program, address: Value, *, is_pointer: bool = False) -> MemoryPlace | None:
    """Return an address as a `MemoryPlace`, if enough is known. With `is_pointer`, it is as a register holds it."""
    to_address = program.processor.data_address if is_pointer else int
    if isinstance(address, int):
        return MemoryPlace(None, to_address(address), 0)
    if isinstance(address, Origin | Loaded):
        return MemoryPlace(address, 0, 0)
    if table := table_address(program, address):
        return MemoryPlace(None, to_address(table[0]), table[1])
    if isinstance(address, Sum) and address.base and address.scale == 1:
        return MemoryPlace(address.base, program.arithmetic.signed(address.offset), address.stride)
    return None


def users_of(program: Program, address: int) -> list[int]:
    """Return where each function or variable starts that refers to the variable around an address."""
    graph, number = program.graph, program.space.piece_at(address)
    return (
        []
        if number is None
        else [graph.nodes[node].start for node in graph.referrers[graph.node_at(number, address)]]
    )


def is_vtable(piece: Piece | None) -> bool:
    """Return whether a piece is a C++ class's table of virtual functions."""
    return piece is not None and piece.symbol is not None and piece.symbol.name.startswith(("_ZTV", "_ZTC"))


def is_in_init_array(program: Program, address: int) -> bool:
    """Return whether an address is in a table of constructors or destructors."""
    number = program.space.piece_at(address)
    return number is not None and program.graph.root_pieces.get(number) is RootKind.INIT_ARRAY


def wholes(value: Value) -> Iterator[Value]:
    """Yield the alternatives of a value. On an 8-bit processor, the low byte of a pointer stands for all of it."""
    for option in alternatives(value):
        if not isinstance(option, ByteOf):
            yield option
        elif not option.is_high:
            yield from alternatives(option.value)
