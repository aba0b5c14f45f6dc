"""The MEMORY block of a linker script, with the expression language of the ld manual."""

import operator
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from footprint import limits
from footprint.config.rules import Memory
from footprint.errors import InputError
from footprint.textfile import read_text

_TOKEN = re.compile(
    r'(/\*.*?(?:\*/|\Z)|\#[^\n]*|\s+)|"[^"\n]*"|(?<=INCLUDE )[^\s;"]+|[\w.$]+|<<|>>|[<>=!]=|&&|\|\||.',
    re.DOTALL,
)
_NUMBER = re.compile(r"(0x|\$)?([0-9a-f]{1,64}?)([hobd]|[km])?", re.IGNORECASE)
_MASK = (1 << 64) - 1
_BINARY: list[dict[str, Callable[[int, int], int]]] = [  # loosest first
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << min(b, 64), ">>": lambda a, b: a >> min(b, 64)},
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


class _Token(NamedTuple):
    text: str
    path: Path
    line: int


class _Unknown(NamedTuple):
    """A value that only the link could give. It is an error only if a region needs it."""

    cause: str


_Value = int | _Unknown


def read_memories(path: Path, linked: Mapping[str, int]) -> tuple[Memory, ...]:
    """`linked` holds the binary's absolute symbols, which supply what --defsym defined."""
    tokens = _tokens(path, [])
    # ld lets MEMORY use a symbol that is assigned below it, so the first pass only gathers symbols.
    script = _Script(tokens, dict(linked))
    script.read(strict=False)
    script.read(strict=True)
    if not script.memories:
        raise InputError(f"{path}: has no MEMORY block, so it gives no regions")
    return tuple(script.memories.values())


def _tokens(path: Path, included: list[Path]) -> list[_Token]:
    included.append(path)
    limits.require(len(included), limits.NESTING, path, "INCLUDE files")
    tokens: list[_Token] = []
    line = 1
    for found in _TOKEN.finditer(re.sub(r"INCLUDE[ \t]+", "INCLUDE ", read_text(path, limits.CONFIG_BYTES))):
        if found[1]:
            line += found[1].count("\n")
        elif tokens and tokens[-1].text == "INCLUDE":
            tokens.pop()
            name = found[0].strip('"')
            places = [folder / name for folder in (path.parent, included[0].parent, Path())]
            # A file on the linker's search path is out of reach, and matters only if a region needs it.
            if place := next((place for place in places if len(name) < 256 and place.is_file()), None):
                tokens += _tokens(place, included)
        else:
            tokens.append(_Token(found[0].strip('"') or '""', path, line))
    return tokens


class _Script:
    def __init__(self, tokens: list[_Token], symbols: dict[str, _Value]) -> None:
        self.tokens, self.symbols = tokens, symbols
        self.memories: dict[str, Memory] = {}
        self.aliases: dict[str, str] = {}
        self.position = 0

    def read(self, strict: bool) -> None:
        self.position = depth = 0
        while self.position < len(self.tokens):
            word = self._next()
            depth += (word == "{") - (word == "}")
            if depth:
                continue
            if word == "MEMORY" and self._accept("{"):
                while not self._accept("}"):
                    self._region(strict)
            elif word == "REGION_ALIAS" and self._accept("("):
                alias, _, self.aliases[alias] = self._next(), self._next(), self._next()
            elif self._accept("="):
                self._assign(word)

    def _assign(self, name: str) -> None:
        provided = self.position > 3 and self.tokens[self.position - 4].text.startswith("PROVIDE")
        start = self.position
        try:
            value = self._expression(0)
        except InputError as error:
            # Only the token at fault is read again; it may be a brace.
            value, self.position = _Unknown(str(error).rpartition(": ")[2]), max(start, self.position - 1)
        if not isinstance(self.symbols.get(name), int) or (isinstance(value, int) and not provided):
            self.symbols[name] = value

    def _region(self, strict: bool) -> None:
        name = self._next()
        while self._peek() not in ("(", ":", "}", ""):
            name += self._next()  # a name may hold a dash
        if self._accept("("):
            while self._next() != ")":
                pass
        self._expect(":")
        values = []
        for spellings in (("ORIGIN", "org", "o"), ("LENGTH", "len", "l")):
            self._expect(*spellings)
            self._expect("=")
            value = self._expression(0)
            if isinstance(value, int):
                values.append(value)
            elif strict:
                raise self._error(f"region {name}: {value.cause}")
            self._accept(",")
        if len(values) == 2:
            self.memories[name] = Memory(name, *values)

    def _expression(self, depth: int) -> _Value:
        condition = self._binary(0, depth)
        if not self._accept("?"):
            return condition
        chosen = self._expression(depth + 1)
        self._expect(":")
        other = self._expression(depth + 1)
        return condition if isinstance(condition, _Unknown) else chosen if condition else other

    def _binary(self, lowest: int, depth: int) -> _Value:
        value = self._operand(depth)
        while (level := _PRECEDENCE.get(self._peek(), -1)) >= lowest:
            function = _BINARY[level][self._next()]
            value = _apply(function, value, self._binary(level + 1, depth + 1))
        return value

    def _operand(self, depth: int) -> _Value:
        if depth > limits.NESTING:
            raise self._error(f"an expression is nested more than {limits.NESTING} deep")
        word = self._next()
        if word in _UNARY:
            return _apply(_UNARY[word], self._operand(depth + 1))
        if word == "(":
            value = self._expression(depth + 1)
            self._expect(")")
            return value
        if word[0] in "0123456789$":
            return self._number(word)
        if not self._accept("("):
            return self.symbols.get(word, _Unknown(f"{word} is not defined"))
        return self._call(word, depth)

    def _call(self, function: str, depth: int) -> _Value:
        if function in ("ORIGIN", "LENGTH", "DEFINED"):
            name = self._next()
            self._expect(")")
            if function == "DEFINED":
                return int(name in self.symbols)
            if memory := self.memories.get(self.aliases.get(name, name)):
                return memory.origin if function == "ORIGIN" else memory.length
            return _Unknown(f"there is no region {name}")
        arguments = [self._expression(depth + 1)]
        while self._accept(","):
            arguments.append(self._expression(depth + 1))
        self._expect(")")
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
            base = (
                16
                if prefix
                else {"h": 16, "o": 8, "b": 2, "d": 10}.get(suffix, 8 if digits[0] == "0" else 10)
            )
            return (int(digits, base) << {"k": 10, "m": 20}.get(suffix, 0)) & _MASK
        except ValueError:
            raise self._error(f"{word[:40]} is not a number") from None

    def _peek(self) -> str:
        return self.tokens[self.position].text if self.position < len(self.tokens) else ""

    def _next(self) -> str:
        if not (word := self._peek()):
            raise self._error("the script ends in the middle of a statement")
        self.position += 1
        return word

    def _accept(self, word: str) -> bool:
        found = self._peek() == word
        self.position += found
        return found

    def _expect(self, *words: str) -> None:
        if (word := self._next()) not in words:
            raise self._error(f"expected {words[0]}, not {word[:40]}")

    def _error(self, cause: str) -> InputError:
        token = self.tokens[self.position - 1]
        return InputError(f"{token.path}, line {token.line}: {cause}")


def _apply(function: Callable[..., int], *values: _Value) -> _Value:
    if unknown := next((value for value in values if isinstance(value, _Unknown)), None):
        return unknown
    try:
        return int(function(*values)) & _MASK
    except ZeroDivisionError:
        return _Unknown("division by zero")
