"""Splitting a linker script, and the files that it includes, into tokens.

`read_tokens` drops comments and replaces each INCLUDE with the tokens of its file. The parsers in reader.py,
expressions.py and sections.py then share one `TokenCursor` over the result.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from footprint import limits
from footprint.errors import InputError
from footprint.text.read import read_text

_TOKEN = re.compile(
    r"(?P<ignored>/\*.*?(?:\*/|\Z)|\#[^\n]*|\s+)"  # comments and white space
    r'|"[^"]*"|/DISCARD/'
    r"|(?:[A-Za-z_.$][\w.$]*|[*?])/(?=\*)"  # the pattern build/*.o opens no comment
    r"|[\w.$]+"  # a name or a number
    r"|(?:<<|>>)=?|[-+*/&|^<>=!]=|&&|\|\||.",  # an operator or punctuation
    re.DOTALL,
)
_ENDS_A_NAME = frozenset("(){};,:=>")


class Token(NamedTuple):
    """A name, number, operator or bracket, and where it was written."""

    text: str
    path: Path
    line: int
    joined: bool  # no space or comment separates it from the one before


class TokenCursor:
    """A position in a list of tokens. Its methods deal in the tokens' texts."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.position = 0

    def peek(self, ahead: int = 0) -> str:
        """Return the next token without consuming it, or one further ahead. Past the end, return an empty string."""
        position = self.position + ahead
        return self.tokens[position].text if position < len(self.tokens) else ""

    def next(self) -> str:
        """Consume and return the next token. Raises `InputError` at the end of the script."""
        word = self.peek()
        if not word:
            raise self.error("the script ends in the middle of a statement")
        self.position += 1
        return word

    def next_name(self) -> str:
        """Consume the name of a file, region or section. It may span several tokens, as ROM-1 does."""
        parts = [self.next()]
        while self.peek() and self.peek() not in _ENDS_A_NAME and self.tokens[self.position].joined:
            parts.append(self.next())
        return "".join(parts)

    def accept(self, word: str) -> bool:
        """Consume the next token only if it is this one, and return whether it was."""
        if self.peek() != word:
            return False
        self.position += 1
        return True

    def expect(self, word: str, *other_spellings: str) -> None:
        """Consume the next token, and raise `InputError` unless it is this one."""
        found = self.next()
        if found != word and found not in other_spellings:
            raise self.error(f"expected {word}, not {found[:40]}")

    def skip_brackets(self, opening: str, closing: str) -> None:
        """Consume the bracket that comes next, and all up to the one that closes it."""
        self.expect(opening)
        depth = 1
        while depth:
            word = self.next()
            if word == opening:
                depth += 1
            elif word == closing:
                depth -= 1

    def error(self, cause: str) -> InputError:
        """Return an error that names the file and line of the token that was consumed last."""
        token = self.tokens[self.position - 1]
        return InputError(f"{token.path}, line {token.line}: {cause}")


def read_tokens(path: Path) -> list[Token]:
    """Return the tokens of a script with its includes expanded.

    An INCLUDE whose file cannot be found stays, with the file's name as the next token. That is an error only
    inside MEMORY, which the parser decides.
    """
    return _IncludeExpander(path).expand(path)


class _IncludeExpander:
    """Follows INCLUDE and SEARCH_DIR through a script and all the files that it includes."""

    def __init__(self, main_script: Path) -> None:
        self._main_script = main_script
        self._search_folders: list[Path] = []
        self._include_count = 0  # limited, because a file may include itself

    def expand(self, path: Path) -> list[Token]:
        """Return the tokens of one file, with those of its includes in their places."""
        cursor = TokenCursor(_split(path))
        tokens: list[Token] = []
        while cursor.peek():
            token = cursor.tokens[cursor.position]
            cursor.next()
            if token.text == "SEARCH_DIR" and cursor.accept("("):
                self._search_folders.append(Path(cursor.next_name()))
                cursor.accept(")")
                limits.require(
                    len(self._search_folders), limits.NESTING, where=path, what="SEARCH_DIR folders"
                )
            elif token.text == "INCLUDE":
                name = cursor.next_name()
                self._include_count += 1
                limits.require(self._include_count, limits.NESTING, where=path, what="INCLUDE files")
                if included := self._find(name, included_by=path):
                    tokens += self.expand(included)
                else:
                    tokens += [token, token._replace(text=name, joined=False)]
            else:
                tokens.append(token)
        return tokens

    def _find(self, name: str, included_by: Path) -> Path | None:
        """Look beside the including file, beside the main script and in the current folder; then under SEARCH_DIR."""
        for folder in (Path(), *self._search_folders):
            for base in (included_by.parent, self._main_script.parent, Path()):
                candidate = base / folder / name
                if os.path.isfile(candidate):
                    return candidate
        return None


def _split(path: Path) -> list[Token]:
    tokens = []
    line, depth, joined = 1, 0, False
    for found in _TOKEN.finditer(read_text(path, limits.CONFIG_BYTES)):
        text = found[0]
        if text == "(":
            depth += 1
        elif text == ")":
            depth -= 1
        if depth > limits.NESTING:
            raise InputError(f"{path}, line {line}: brackets are nested more than {limits.NESTING} deep")
        if found["ignored"]:
            joined = False
        else:
            # An empty string keeps its quotes, because an empty text means the end of the script.
            tokens.append(Token(text.strip('"') or '""', path, line, joined))
            joined = True
        line += text.count("\n")
    return tokens
