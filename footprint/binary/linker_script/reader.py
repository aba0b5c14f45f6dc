"""The regions of a linker script, with the expression language of the ld manual."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from footprint import limits
from footprint.binary.linker_script.sections import Script, Statement, read_statements
from footprint.binary.linker_script.tokens import Token, Words, read_tokens
from footprint.config.rules import Memory
from footprint.errors import InputError

_NUMBER = re.compile(r"(0x|\$)?([0-9a-f]{1,64}?)([hxobd]|[km])?", re.IGNORECASE)
_BASES = {"h": 16, "x": 16, "o": 8, "b": 2, "d": 10}
_HEX_WITH_SUFFIX = re.compile(r"[0-9a-f]+[hx]", re.IGNORECASE)
_COMPOUND = ("+=", "-=", "*=", "/=", "&=", "|=", "^=", "<<=", ">>=")
_MASK = (1 << 64) - 1
_BINARY: list[dict[str, Callable[[int, int], int]]] = [  # loosest first
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << b % 64, ">>": lambda a, b: a >> b % 64},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": operator.floordiv, "%": operator.mod},
]
_PRECEDENCE = {sign: level for level, signs in enumerate(_BINARY) for sign in signs}
_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": operator.not_,
}
_FUNCTIONS: dict[tuple[str, int], Callable[..., int]] = {
    ("ABSOLUTE", 1): int,
    ("ALIGN", 2): lambda value, step: -(-value // step) * step if step else value,
    ("LOG2CEIL", 1): lambda value: max(value - 1, 0).bit_length(),
    ("MAX", 2): max,
    ("MIN", 2): min,
}


class _Unknown(NamedTuple):
    """A value that only the link could give. It is an error only if a region needs it."""

    cause: str


_Value = int | _Unknown


def read_script(path: Path, linked: Mapping[str, int], lld: bool = False, with_table: bool = True) -> Script:
    """`linked` holds the binary's symbols, which supply what --defsym and the objects defined."""
    script = _Reader(read_tokens(path), linked, lld)
    script.read(strict=False)
    if with_table:
        # Symbols and regions may refer to each other, and a region takes a symbol's last value.
        script.read(strict=False)
        script.read(strict=True)
        if not script.memories:
            raise InputError(f"{path}: has no MEMORY block, so it gives no regions")
    statements = [
        each._replace(region=script.real_name(each.region), load_region=script.real_name(each.load_region))
        for each in script.statements
    ]
    completed = statements if lld else _with_implied_regions(statements)
    return Script(tuple(script.memories.values()), tuple(completed), script.attributes)


def _with_implied_regions(statements: list[Statement]) -> Iterator[Statement]:
    """GNU ld runs a section in its load region if it has no other, and hands a load region on."""
    before = Statement("")
    for each in statements:
        if not each.has_address:
            each = each._replace(region=each.region or each.load_region)
            if not each.load_region and not each.has_load_address and each.region == before.region:
                each = each._replace(load_region=before.load_region)
        yield (before := each)


class _Reader(Words):
    def __init__(self, tokens: list[Token], linked: Mapping[str, int], lld: bool) -> None:
        super().__init__(tokens)
        self.linked, self.lld = linked, lld
        self.symbols: dict[str, _Value] = dict(linked)
        self.defined = set(linked)
        self.memories: dict[str, Memory] = {}
        self.attributes: dict[str, str] = {}
        self.aliases: dict[str, str] = {}
        self.statements: list[Statement] = []

    def read(self, strict: bool) -> None:
        self.position, self.statements, self.defined = 0, [], set(self.linked)
        while self.peek():
            if self.peek() == "{":
                self.skip("{", "}")
                continue
            word = self.next()
            if word == "MEMORY" and self.accept("{"):
                assigned_so_far, self.defined = self.defined, set(self.symbols)
                while not self.accept("}"):
                    self._region(strict)
                self.defined = assigned_so_far
            elif word == "SECTIONS" and self.accept("{"):
                self.statements += read_statements(self)
            elif word == "REGION_ALIAS" and self.accept("("):
                alias, _, name = self.name(), self.next(), self.name()
                self.aliases[alias] = self.aliases.get(name, name)
            elif not strict and (self.peek() == "=" or self.peek() in _COMPOUND):
                self._assign(word, self.next().removesuffix("="))

    def real_name(self, region: str | None) -> str | None:
        return region and self.aliases.get(region, region)

    def _assign(self, name: str, sign: str) -> None:
        provided = self.position > 3 and self.tokens[self.position - 4].text.startswith("PROVIDE")
        start = self.position
        try:
            value = self._expression(0)
        except InputError as error:
            # Only the token at fault is read again; it may be a brace.
            value, self.position = _Unknown(str(error).rpartition(": ")[2]), max(start, self.position - 1)
        used = {token.text for token in self.tokens[start : self.position]}
        if name in self.linked and (sign or used & {name, "DEFINED"}):
            value = self.linked[name]  # what the command line and the objects gave it is not known
        elif sign:
            value = _apply(_BINARY[_PRECEDENCE[sign]][sign], self._symbol(name), value)
        known = isinstance(self.symbols.get(name), int)
        if not known or (isinstance(value, int) and not (provided and name in self.defined)):
            self.symbols[name] = value
        self.defined.add(name)

    def _region(self, strict: bool) -> None:
        name = self.name()
        if name == "INCLUDE":
            missing = self.next()
            if strict:
                raise self.error(f"MEMORY includes {missing[:80]}, which is not beside the script")
            return
        attributes = []
        if self.accept("("):
            while (word := self.next()) != ")":
                attributes.append(word)
        self.attributes[name] = "".join(attributes)
        self.expect(":")
        values = []
        for spellings in (("ORIGIN", "org", "o"), ("LENGTH", "len", "l")):
            self.expect(*spellings)
            self.expect("=")
            value = self._expression(0)
            if isinstance(value, int):
                values.append(value)
            elif strict:
                raise self.error(f"region {name}: {value.cause}")
            self.accept(",")
        if len(values) == 2:
            self.memories[name] = Memory(name, *values)

    def _expression(self, depth: int) -> _Value:
        condition = self._binary(0, depth)
        if not self.accept("?"):
            return condition
        chosen = self._expression(depth + 1)
        self.expect(":")
        other = self._expression(depth + 1)
        return condition if isinstance(condition, _Unknown) else chosen if condition else other

    def _binary(self, lowest: int, depth: int) -> _Value:
        value = self._operand(depth)
        while (level := _PRECEDENCE.get(self.peek(), -1)) >= lowest:
            sign = self.next()
            function = _BINARY[level][sign]
            if sign in ("/", "%") and not self.lld:
                function = _signed(function, sign)
            value = _apply(function, value, self._binary(level + 1, depth + 1))
        return value

    def _operand(self, depth: int) -> _Value:
        if depth > limits.NESTING:
            raise self.error(f"an expression is nested more than {limits.NESTING} deep")
        word = self.next()
        if word in _UNARY:
            return _apply(_UNARY[word], self._operand(depth + 1))
        if word == "(":
            value = self._expression(depth + 1)
            self.expect(")")
            return value
        if word[0] in "0123456789$" or (_HEX_WITH_SUFFIX.fullmatch(word) and word not in self.symbols):
            return self._number(word)
        if not self.accept("("):
            return self._symbol(word)
        return self._call(word, depth)

    def _symbol(self, name: str) -> _Value:
        return self.symbols.get(name, _Unknown(f"{name} is not defined"))

    def _call(self, function: str, depth: int) -> _Value:
        if function in ("ORIGIN", "LENGTH", "DEFINED"):
            name = self.name()
            self.expect(")")
            if function == "DEFINED":
                return int(name in self.defined)
            if memory := self.memories.get(self.aliases.get(name, name)):
                return memory.origin if function == "ORIGIN" else memory.length
            return _Unknown(f"there is no region {name}")
        arguments = [self._expression(depth + 1)]
        while self.accept(","):
            arguments.append(self._expression(depth + 1))
        self.expect(")")
        if known := _FUNCTIONS.get((function, len(arguments))):
            return _apply(known, *arguments)
        return _Unknown(f"{function}() is known only to the linker")

    def _number(self, word: str) -> int:
        try:
            if not (found := _NUMBER.fullmatch(word)):
                raise ValueError
            prefix, digits, suffix = found[1], found[2], (found[3] or "").lower()
            if prefix and suffix in ("b", "d"):
                digits, suffix = digits + suffix, ""
            base = 16 if prefix else _BASES.get(suffix, 8 if digits[0] == "0" and not self.lld else 10)
            return (int(digits, base) << {"k": 10, "m": 20}.get(suffix, 0)) & _MASK
        except ValueError:
            raise self.error(f"{word[:40]} is not a number") from None


def _signed(function: Callable[[int, int], int], sign: str) -> Callable[[int, int], int]:
    """GNU ld divides as C divides signed numbers."""

    def divide(a: int, b: int) -> int:
        negative = (a >> 63) ^ (b >> 63 if sign == "/" else 0)
        result = function(min(a, -a & _MASK), min(b, -b & _MASK))
        return -result if negative else result

    return divide


def _apply(function: Callable[..., int], *values: _Value) -> _Value:
    if unknown := next((value for value in values if isinstance(value, _Unknown)), None):
        return unknown
    try:
        return int(function(*values)) & _MASK
    except ZeroDivisionError:
        return _Unknown("division by zero")
