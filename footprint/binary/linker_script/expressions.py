"""Evaluating the expressions of a linker script, as the ld manual describes them.

reader.py calls this for each assignment, and for each region's origin and length. Values are unsigned 64-bit
numbers. What only the link itself could know, such as SIZEOF(.text), evaluates to an `UnknownValue`. GNU ld and lld
differ in two ways: only GNU ld reads a leading zero as octal, and only GNU ld divides signed numbers.
"""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from footprint import limits
from footprint.binary.linker_script.tokens import TokenCursor
from footprint.config.rules import Memory

_BITS = 64
_MASK = (1 << _BITS) - 1

_NUMBER = re.compile(r"(0x|\$)?([0-9a-f]{1,64}?)([hxobd]|[km])?", re.IGNORECASE)  # prefix, digits, suffix
_HEX_WITH_SUFFIX = re.compile(r"[0-9a-f]+[hx]", re.IGNORECASE)
_BASE_SUFFIXES = {"h": 16, "x": 16, "o": 8, "b": 2, "d": 10}
_SCALE_SUFFIXES = {"k": 1024, "m": 1024 * 1024}

_BinaryOperator = Callable[[int, int], int]
_OPERATORS_LOOSEST_FIRST: list[dict[str, _BinaryOperator]] = [
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << (b % _BITS), ">>": lambda a, b: a >> (b % _BITS)},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": operator.floordiv, "%": operator.mod},
]
_PRECEDENCE = {sign: level for level, signs in enumerate(_OPERATORS_LOOSEST_FIRST) for sign in signs}
_UNARY_OPERATORS: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": operator.not_,
}


def _align(value: int, alignment: int) -> int:
    return value + (-value % alignment) if alignment else value


# By name and number of arguments. ALIGN with one argument needs the location counter, so it is unknown.
_FUNCTIONS: dict[tuple[str, int], Callable[..., int]] = {
    ("ABSOLUTE", 1): int,
    ("ALIGN", 2): _align,
    ("LOG2CEIL", 1): lambda value: max(value - 1, 0).bit_length(),
    ("MAX", 2): max,
    ("MIN", 2): min,
}


@dataclass(frozen=True)
class UnknownValue:
    """A value that only the link could give. It is an error only if a region needs it."""

    cause: str


ScriptValue = int | UnknownValue


@dataclass
class ScriptScope:
    """The names that an expression can use. reader.py adds to them as it goes through the script."""

    symbols: dict[str, ScriptValue]
    defined: set[str]  # the symbols for which DEFINED() is true at this point
    memories: dict[str, Memory] = field(default_factory=dict)
    region_aliases: dict[str, str] = field(default_factory=dict)

    def symbol(self, name: str) -> ScriptValue:
        """Return a symbol's value, which is unknown if nothing has defined it."""
        return self.symbols.get(name, UnknownValue(f"{name} is not defined"))

    def resolve_alias(self, region: str) -> str:
        """Return the name of the region that a REGION_ALIAS stands for. Any other name is returned as it is."""
        return self.region_aliases.get(region, region)


def apply_operator(sign: str, left: ScriptValue, right: ScriptValue) -> ScriptValue:
    """Apply a binary operator, such as + or <<, to two unsigned values."""
    return _apply(_OPERATORS_LOOSEST_FIRST[_PRECEDENCE[sign]][sign], left, right)


class ExpressionReader:
    """A recursive-descent parser that evaluates as it reads. `depth` counts the nesting, which is limited."""

    def __init__(self, cursor: TokenCursor, scope: ScriptScope, lld: bool) -> None:
        self._cursor = cursor
        self._scope = scope
        self._lld = lld

    def read(self, depth: int = 0) -> ScriptValue:
        """Consume the expression at the cursor and return its value. Raises `InputError` for a syntax error."""
        value = self._read_operations(lowest_precedence=0, depth=depth)
        if not self._cursor.accept("?"):
            return value
        if_true = self.read(depth + 1)
        self._cursor.expect(":")
        if_false = self.read(depth + 1)
        if isinstance(value, UnknownValue):
            return value
        return if_true if value else if_false

    def _read_operations(self, lowest_precedence: int, depth: int) -> ScriptValue:
        """Read operands for as long as the operators between them bind at least this tightly."""
        value = self._read_operand(depth)
        while _PRECEDENCE.get(self._cursor.peek(), -1) >= lowest_precedence:
            sign = self._cursor.next()
            right = self._read_operations(_PRECEDENCE[sign] + 1, depth + 1)
            if sign == "/" and not self._lld:
                value = _apply(_signed_quotient, value, right)
            elif sign == "%" and not self._lld:
                value = _apply(_signed_remainder, value, right)
            else:
                value = apply_operator(sign, value, right)
        return value

    def _read_operand(self, depth: int) -> ScriptValue:
        cursor = self._cursor
        if depth > limits.NESTING:
            raise cursor.error(f"an expression is nested more than {limits.NESTING} deep")
        word = cursor.next()
        if word in _UNARY_OPERATORS:
            return _apply(_UNARY_OPERATORS[word], self._read_operand(depth + 1))
        if word == "(":
            value = self.read(depth + 1)
            cursor.expect(")")
            return value
        if self._is_number(word):
            try:
                return _parse_number(word, lld=self._lld)
            except ValueError:
                raise cursor.error(f"{word[:40]} is not a number") from None
        if not cursor.accept("("):
            return self._scope.symbol(word)
        if word in ("ORIGIN", "LENGTH", "DEFINED"):
            return self._read_call_on_name(word)
        return self._read_call_on_values(word, depth)

    def _is_number(self, word: str) -> bool:
        if word[0] in "0123456789$":
            return True
        # A0h is a number, unless a symbol has that name.
        return bool(_HEX_WITH_SUFFIX.fullmatch(word)) and word not in self._scope.symbols

    def _read_call_on_name(self, function: str) -> ScriptValue:
        name = self._cursor.next_name()
        self._cursor.expect(")")
        if function == "DEFINED":
            return int(name in self._scope.defined)
        memory = self._scope.memories.get(self._scope.resolve_alias(name))
        if memory is None:
            return UnknownValue(f"there is no region {name}")
        return memory.origin if function == "ORIGIN" else memory.length

    def _read_call_on_values(self, function: str, depth: int) -> ScriptValue:
        arguments = [self.read(depth + 1)]
        while self._cursor.accept(","):
            arguments.append(self.read(depth + 1))
        self._cursor.expect(")")
        implementation = _FUNCTIONS.get((function, len(arguments)))
        if implementation is None:
            return UnknownValue(f"{function}() is known only to the linker")
        return _apply(implementation, *arguments)


def _parse_number(word: str, lld: bool) -> int:
    """Parse a number such as 0x100, $100, 100h, 0400 or 64K. Raises `ValueError` for anything else."""
    found = _NUMBER.fullmatch(word.lower())
    if found is None:
        raise ValueError(word)
    hex_prefix, digits, suffix = found.groups(default="")
    if hex_prefix:
        base = 16
        if suffix in ("b", "d"):  # here these are digits
            digits += suffix
    elif suffix in _BASE_SUFFIXES:
        base = _BASE_SUFFIXES[suffix]
    elif digits.startswith("0") and not lld:
        base = 8
    else:
        base = 10
    return (int(digits, base) * _SCALE_SUFFIXES.get(suffix, 1)) & _MASK


def _as_signed(value: int) -> int:
    return value - (1 << _BITS) if value >> (_BITS - 1) else value


def _signed_quotient(dividend: int, divisor: int) -> int:
    """Divide as C divides signed numbers, rounding towards zero."""
    dividend, divisor = _as_signed(dividend), _as_signed(divisor)
    quotient = abs(dividend) // abs(divisor)
    return quotient if (dividend < 0) == (divisor < 0) else -quotient


def _signed_remainder(dividend: int, divisor: int) -> int:
    return _as_signed(dividend) - _signed_quotient(dividend, divisor) * _as_signed(divisor)


def _apply(function: Callable[..., int], *values: ScriptValue) -> ScriptValue:
    """Call a function and wrap its result to 64 bits. If any argument is unknown, so is the result."""
    for value in values:
        if isinstance(value, UnknownValue):
            return value
    try:
        return int(function(*values)) & _MASK
    except ZeroDivisionError:
        return UnknownValue("division by zero")
