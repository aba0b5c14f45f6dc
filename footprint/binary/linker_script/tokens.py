"""The words of a linker script and of the files that it includes."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from footprint import limits
from footprint.errors import InputError
from footprint.text.read import read_text

_TOKEN = re.compile(
    r"(/\*.*?(?:\*/|\Z)|\#[^\n]*|\s+)"
    r'|"[^"]*"|/DISCARD/'
    r"|(?:[A-Za-z_.$][\w.$]*|[*?])/(?=\*)"  # the pattern build/*.o opens no comment
    r"|[\w.$]+|(?:<<|>>)=?|[-+*/&|^<>=!]=|&&|\|\||.",
    re.DOTALL,
)
_PUNCTUATION = frozenset("(){};,:=>")


class Token(NamedTuple):
    text: str
    path: Path
    line: int
    joined: bool  # no space parts it from the one before


class Words:
    """A cursor over tokens."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.position = 0

    def peek(self, ahead: int = 0) -> str:
        position = self.position + ahead
        return self.tokens[position].text if position < len(self.tokens) else ""

    def next(self) -> str:
        if not (word := self.peek()):
            raise self.error("the script ends in the middle of a statement")
        self.position += 1
        return word

    def name(self) -> str:
        """The name of a file, region or section, which may hold what is an operator elsewhere."""
        parts = [self.next()]
        while self.peek() and self.peek() not in _PUNCTUATION and self.tokens[self.position].joined:
            parts.append(self.next())
        return "".join(parts)

    def accept(self, word: str) -> bool:
        found = self.peek() == word
        self.position += found
        return found

    def expect(self, *words: str) -> None:
        if (word := self.next()) not in words:
            raise self.error(f"expected {words[0]}, not {word[:40]}")

    def skip(self, opening: str, closing: str) -> None:
        """Pass the bracket that comes next, and all that it holds."""
        self.expect(opening)
        depth = 1
        while depth:
            word = self.next()
            depth += (word == opening) - (word == closing)

    def error(self, cause: str) -> InputError:
        token = self.tokens[self.position - 1]
        return InputError(f"{token.path}, line {token.line}: {cause}")


def read_tokens(path: Path) -> list[Token]:
    """An INCLUDE that is out of reach stays, with its file's name as the next token."""
    return _with_includes(path, path, [], [])


def _with_includes(path: Path, top: Path, looked_for: list[str], searched: list[Path]) -> list[Token]:
    words = Words(_split(path))
    tokens: list[Token] = []
    while word := words.peek():
        token = words.tokens[words.position]
        words.next()
        if word == "SEARCH_DIR" and words.accept("("):
            searched.append(Path(words.name()))
            words.accept(")")
            limits.require(len(searched), limits.NESTING, path, "SEARCH_DIR folders")
        elif word == "INCLUDE":
            name = words.name()
            looked_for.append(name)
            limits.require(len(looked_for), limits.NESTING, path, "INCLUDE files")
            bases = (path.parent, top.parent, Path())
            places = (base / folder / name for folder in (Path(), *searched) for base in bases)
            if place := next(filter(os.path.isfile, places), None):
                tokens += _with_includes(place, top, looked_for, searched)
            else:
                tokens += [token, token._replace(text=name, joined=False)]
        else:
            tokens.append(token)
    return tokens


def _split(path: Path) -> list[Token]:
    tokens = []
    line, joined, depth = 1, False, 0
    for found in _TOKEN.finditer(read_text(path, limits.CONFIG_BYTES)):
        if (depth := depth + (found[0] == "(") - (found[0] == ")")) > limits.NESTING:
            raise InputError(f"{path}, line {line}: brackets are nested more than {limits.NESTING} deep")
        if not found[1]:
            tokens.append(Token(found[0].strip('"') or '""', path, line, joined))
        line, joined = line + found[0].count("\n"), not found[1]
    return tokens
