"""The regions that the SECTIONS block of a linker script names for each output section."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from footprint.config.rules import Memory

if TYPE_CHECKING:
    from footprint.binary.linker_script.tokens import Words

_TYPES = ("NOLOAD", "DSECT", "COPY", "INFO", "OVERLAY", "READONLY", "TYPE", ")")
_CALLS = ("ENTRY", "ASSERT", "PROVIDE", "PROVIDE_HIDDEN", "HIDDEN")
_OPERATORS = ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")


class Statement(NamedTuple):
    """An output section as the script describes it."""

    name: str
    region: str | None = None
    load_region: str | None = None
    has_address: bool = False
    has_load_address: bool = False
    aligns_with_input: bool = False
    no_load: bool = False
    overlaid: bool = False  # shares its address with the one before it


@dataclass(frozen=True)
class Script:
    memories: tuple[Memory, ...] = ()
    statements: tuple[Statement, ...] = ()  # their regions go by their own names, not by aliases
    attributes: Mapping[str, str] = field(default_factory=dict)  # of each region, such as rx


def read_statements(words: "Words") -> Iterator[Statement]:
    """From after the opening brace to after the closing one."""
    while not words.accept("}"):
        if words.accept(";") or words.accept(","):
            continue
        name = words.name()
        if name == "INCLUDE":
            words.next()
        elif name in _CALLS:
            words.skip("(", ")")
        elif "=" in name or words.peek().endswith("="):
            _skip_assignment(words)
        elif name == "OVERLAY":
            yield from _overlay(words)
        else:
            statement = _head(name, words)
            words.skip("{", "}")
            yield _tail(statement, words)


def _skip_assignment(words: "Words") -> None:
    while words.peek() not in (";", ",", "}"):
        _skip_term(words)


def _skip_term(words: "Words") -> None:
    if words.peek() == "(":
        words.skip("(", ")")
    else:
        words.next()


def _head(name: str, words: "Words") -> Statement:
    statement = Statement(name)
    colon = False
    while (word := words.peek()) != "{":
        if word == "AT":
            statement = statement._replace(has_load_address=True)
        elif word == "ALIGN_WITH_INPUT":
            statement = statement._replace(aligns_with_input=True)
        elif word == "(" and words.peek(1) in _TYPES:
            statement = statement._replace(no_load=words.peek(1) == "NOLOAD")
        elif word == ":":
            colon = True
        elif not colon:
            statement = statement._replace(has_address=True)
        _skip_term(words)
    return statement


def _tail(statement: Statement, words: "Words") -> Statement:
    if words.accept(">"):
        statement = statement._replace(region=words.name())
    if words.accept("AT"):
        words.expect(">")
        statement = statement._replace(load_region=words.name())
    while words.accept(":"):  # a segment
        words.name()
    if words.accept("="):  # a fill
        _skip_term(words)
        while words.peek() in _OPERATORS:
            words.next()
            _skip_term(words)
    return statement


def _overlay(words: "Words") -> Iterator[Statement]:
    whole = _head("", words)
    words.expect("{")
    names = []
    while not words.accept("}"):
        names.append(words.name())
        words.skip("{", "}")
        _tail(whole, words)
        words.accept(",")
    whole = _tail(whole, words)
    for index, name in enumerate(names):
        yield whole._replace(name=name, overlaid=index > 0, has_address=whole.has_address or index > 0)
