"""What is known about the content of a register, and arithmetic on it.

A value is None if nothing is known, an `int` for a constant, a frozenset for one of a few values, or else one of the
classes here. They say where a pointer came from, which is what tells the targets of an indirect call. Their shapes
all differ, because named tuples of one shape compare as equal.
"""

from collections.abc import Callable, Iterable
from math import gcd
from typing import NamedTuple, TypeAlias

_MOST_ALTERNATIVES = 8
_MOST_LOADS = 5
# A smaller number that is added to an unknown one is a field's offset, even where flash starts at 0.
_SMALLEST_TABLE_ADDRESS = 64
_SMALLEST_SURE_ADDRESS = 0x10000

EXACT, REALIGNED, DYNAMIC = "exact", "realigned", "dynamic"
ARGUMENT, RESULT, UNNAMED = "argument", "result", "unnamed"


class StackAddress(NamedTuple):
    """An address `offset` bytes from the stack pointer at the function's first instruction.

    After it was REALIGNED, the offset is the lowest that is possible. A DYNAMIC one may be anywhere.
    """

    offset: int
    kind: str = EXACT


class Origin(NamedTuple):
    """An ARGUMENT, counted in registers and then in words on the stack; the RESULT of the function at an address;
    or an UNNAMED value, by where it was met."""

    kind: str
    number: int


class Loaded(NamedTuple):
    """What was read from memory that may change, or from an address that is not exactly known."""

    address: "Value"
    size: int
    is_signed: bool = False


class Sum(NamedTuple):
    """base * scale + offset + any multiple of stride. With no base, the first term is left out."""

    base: Origin | Loaded | None
    scale: int
    offset: int
    stride: int


class ByteOf(NamedTuple):
    """One half of a 16-bit value, on a processor whose registers hold 8 bits."""

    value: "Value"
    is_high: bool


Value: TypeAlias = "int | StackAddress | Origin | Loaded | Sum | ByteOf | frozenset[Value] | None"

RETURN_ADDRESS = Origin("return address", 0)


def result_of(function: int) -> Origin:
    """Return what stands for the result of any call of a function."""
    return Origin(RESULT, function)


def is_unknown(value: Value) -> bool:
    """Return whether nothing tells where a value came from."""
    if isinstance(value, Sum):
        value = value.base
    return value is None or (isinstance(value, Origin) and value.kind == UNNAMED)


def alternatives(value: Value) -> Iterable[Value]:
    """Return the values of which this is one."""
    return value if isinstance(value, frozenset) else (value,)


def one_of(values: Iterable[Value]) -> Value:
    """Return the value that stands for any of these."""
    options: set[Value] = set()
    for value in values:
        if isinstance(value, frozenset):
            options |= value
        else:
            options.add(value)
    if len(options) == 1:
        return options.pop()
    on_stack = [option.offset for option in options if isinstance(option, StackAddress)]
    if on_stack:  # never forget that it may point into the stack
        return StackAddress(min(on_stack), DYNAMIC)
    return None if None in options or len(options) > _MOST_ALTERNATIVES else frozenset(options)


def for_each(value: Value, operation: Callable[[Value], Value]) -> Value:
    """Apply an operation to each alternative of a value."""
    return one_of(map(operation, value)) if isinstance(value, frozenset) else operation(value)


def as_sum(value: Value) -> Sum:
    """Return any value as a `Sum`. One that cannot be written so becomes any multiple of 1."""
    if isinstance(value, Sum):
        return value
    if isinstance(value, int):
        return Sum(None, 1, value, 0)
    if isinstance(value, (Origin, Loaded)):
        return Sum(value, 1, 0, 0)
    return Sum(None, 1, 0, 1)


def indexed_address(value: Value, *, allow_bytes: bool = False) -> tuple[int, int] | None:
    """Return the address and the stride of a value such as `table + index * 4`.

    An unscaled number plus a small constant is more likely a pointer plus a field's offset. It counts only with
    `allow_bytes`.
    """
    if not isinstance(value, Sum):
        return None
    stride = gcd(value.scale if value.base else 0, value.stride)
    smallest = _SMALLEST_TABLE_ADDRESS if stride > 1 or allow_bytes else _SMALLEST_SURE_ADDRESS
    return (value.offset, stride) if value.offset >= smallest else None


def loaded_from(address: Value, size: int, is_signed: bool) -> Loaded:
    """Return what is read at an address. A long chain of loads, as in a linked list, forgets how it began."""
    inner, loads = address, 1
    while isinstance(inner, (Sum, Loaded)):
        loads += isinstance(inner, Loaded)
        inner = inner.base if isinstance(inner, Sum) else inner.address
    return Loaded(address if loads <= _MOST_LOADS else None, size, is_signed)


class Arithmetic:
    """Operations on values of one width. Constants are kept unsigned."""

    def __init__(self, bits: int) -> None:
        self.mask = (1 << bits) - 1
        self._sign = 1 << (bits - 1)

    def signed(self, number: int) -> int:
        """Return a number as two's complement reads it."""
        return ((number & self.mask) ^ self._sign) - self._sign

    def add_constant(self, value: Value, number: int) -> Value:
        """Return a value plus a constant."""
        if value is None or not number:
            return value
        if isinstance(value, (Origin, Loaded)):
            return Sum(value, 1, number & self.mask, 0)
        if isinstance(value, StackAddress):
            return StackAddress(value.offset + self.signed(number), value.kind)
        if isinstance(value, int):
            return (value + number) & self.mask
        if isinstance(value, frozenset):
            return one_of(self.add_constant(option, number) for option in value)
        base, scale, offset, stride = as_sum(value)
        return self._sum(base, scale, offset + number, stride)

    def add(self, left: Value, right: Value) -> Value:
        """Return the sum of two values, of which one may be an index."""
        if isinstance(right, StackAddress):
            left, right = right, left
        if isinstance(left, StackAddress):
            if isinstance(right, int):
                return self.add_constant(left, right)
            return StackAddress(left.offset, DYNAMIC)
        if isinstance(left, frozenset) or isinstance(right, frozenset):
            return self._add_alternatives(left, right)
        first, second = as_sum(left), as_sum(right)
        offset, stride = first.offset + second.offset, gcd(first.stride, second.stride)
        if first.base is None or second.base is None:
            kept = second if first.base is None else first
            return self._sum(kept.base, kept.scale, offset, stride)
        if first.base == second.base:
            return self._sum(first.base, first.scale + second.scale, offset, stride)
        # What is scaled is an index. If neither is, there is no telling which is the pointer.
        pointer, index = (first, second) if first.scale == 1 else (second, first)
        if pointer.scale == 1 and index.scale != 1:
            return self._sum(pointer.base, 1, offset, gcd(stride, index.scale))
        total = self._sum(None, 1, offset, gcd(stride, first.scale, second.scale))
        if total is None and any(isinstance(term.base, Loaded) for term in (first, second)):
            # A pointer to a member adds any slot to a vtable. With a name, the sum would pass for the vtable itself.
            return as_sum(None)
        return total

    def _add_alternatives(self, left: Value, right: Value) -> Value:
        """Alternative pointers stay apart, but small alternatives are the values of one index."""
        left, right = self._as_index(left), self._as_index(right)
        return one_of(
            self.add(first, second) for first in alternatives(left) for second in alternatives(right)
        )

    def _as_index(self, value: Value) -> Value:
        if not isinstance(value, frozenset):
            return value
        terms = [as_sum(option) for option in value]
        if all(term.offset < _SMALLEST_TABLE_ADDRESS and (not term.base or term.scale > 1) for term in terms):
            steps = [gcd(term.scale if term.base else 0, term.offset, term.stride) for term in terms]
            return Sum(None, 1, 0, gcd(*steps))
        return value

    def subtract(self, left: Value, right: Value) -> Value:
        """Return the difference of two values."""
        if isinstance(right, int):
            return self.add_constant(left, -right)
        if isinstance(right, StackAddress):
            return None
        if isinstance(left, StackAddress):
            return StackAddress(left.offset, DYNAMIC)
        first, second = as_sum(left), as_sum(right)
        if first.base and first.base == second.base:  # x * 8 - x
            stride = gcd(first.stride, second.stride)
            return self._sum(first.base, first.scale - second.scale, first.offset - second.offset, stride)
        return None

    def multiply(self, value: Value, factor: int) -> Value:
        """Return a value times a constant."""
        if factor == 1:
            return value
        if isinstance(value, int):
            return (value * factor) & self.mask
        if isinstance(value, StackAddress):
            return StackAddress(value.offset, DYNAMIC)
        if isinstance(value, frozenset):
            return one_of(self.multiply(option, factor) for option in value)
        base, scale, offset, stride = as_sum(value)
        return self._sum(base, scale * factor, offset * factor, stride * abs(factor))

    def _sum(self, base: Origin | Loaded | None, scale: int, offset: int, stride: int) -> Value:
        offset &= self.mask
        if abs(scale) > self.mask or stride > self.mask:
            return None
        if base is None or not scale:
            if not stride:
                return offset
            return Sum(None, 1, offset, stride) if offset or stride > 1 else None
        return Sum(base, scale, offset, stride) if (scale, offset, stride) != (1, 0, 0) else base
