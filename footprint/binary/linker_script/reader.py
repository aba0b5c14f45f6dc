"""Reading a linker script: its region table, and the regions of its output sections.

`Image` calls `read_script`. This module reads the script's top level: MEMORY, REGION_ALIAS and the assignments that
a region's origin or length may depend on. It leaves SECTIONS to sections.py and arithmetic to expressions.py, and
skips all other commands.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from footprint.binary.linker_script.contents import LinkerScript, SectionStatement
from footprint.binary.linker_script.expressions import (
    ExpressionReader,
    ScriptScope,
    ScriptValue,
    UnknownValue,
    apply_operator,
)
from footprint.binary.linker_script.sections import read_section_statements
from footprint.binary.linker_script.tokens import Token, TokenCursor, read_tokens
from footprint.config.rules import Memory
from footprint.errors import InputError

_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "&=", "|=", "^=", "<<=", ">>=")


def read_script(
    path: Path, linked: Mapping[str, int], lld: bool = False, with_table: bool = True
) -> LinkerScript:
    """Read a script and the files that it includes. Raises `InputError` if it cannot be understood.

    `linked` holds the binary's symbols, which supply what --defsym and the objects defined. `lld` selects lld's
    reading over GNU ld's. Pass `with_table=False` if the region table is known already: it is then no error for
    the script to lack one, or to have a region that cannot be evaluated.
    """
    parser = _ScriptParser(read_tokens(path), linked, lld)
    parser.read_through(final=False)
    if with_table:
        # Symbols and regions may refer to each other, and a region takes a symbol's last value.
        parser.read_through(final=False)
        parser.read_through(final=True)
        if not parser.scope.memories:
            raise InputError(f"{path}: has no MEMORY block, so it gives no regions")
    statements = [_resolve_aliases(statement, parser.scope) for statement in parser.statements]
    if not lld:
        statements = list(_with_implied_regions(statements))
    return LinkerScript(tuple(parser.scope.memories.values()), tuple(statements), parser.attributes)


def _resolve_aliases(statement: SectionStatement, scope: ScriptScope) -> SectionStatement:
    if statement.region:
        statement = statement._replace(region=scope.resolve_alias(statement.region))
    if statement.load_region:
        statement = statement._replace(load_region=scope.resolve_alias(statement.load_region))
    return statement


def _with_implied_regions(statements: Sequence[SectionStatement]) -> Iterator[SectionStatement]:
    """Fill in the regions that GNU ld assumes for a section without an address.

    It runs in its load region if it names no other. If it does not say where it is loaded, it inherits the load
    region of the section before it, provided that both run in the same region.
    """
    previous = SectionStatement("")
    for statement in statements:
        if not statement.has_address:
            statement = statement._replace(region=statement.region or statement.load_region)
            says_where_it_loads = statement.load_region or statement.has_load_address
            if not says_where_it_loads and statement.region == previous.region:
                statement = statement._replace(load_region=previous.load_region)
        yield statement
        previous = statement


class _ScriptParser:
    """Reads a script from top to bottom, several times if need be. Symbols and regions carry over between passes."""

    def __init__(self, tokens: list[Token], linked: Mapping[str, int], lld: bool) -> None:
        self.scope = ScriptScope(symbols=dict(linked), defined=set(linked))
        self.attributes: dict[str, str] = {}
        self.statements: list[SectionStatement] = []
        self._linked = linked
        self._cursor = TokenCursor(tokens)
        self._expressions = ExpressionReader(self._cursor, self.scope, lld)

    def read_through(self, final: bool) -> None:
        """Make one pass. In the final one the symbols keep their values, and an unknown region is an error."""
        cursor = self._cursor
        cursor.position = 0
        self.statements = []
        self.scope.defined = set(self._linked)
        while cursor.peek():
            if cursor.peek() == "{":  # a block of no interest, such as PHDRS
                cursor.skip_brackets("{", "}")
                continue
            word = cursor.next()
            if word == "MEMORY" and cursor.accept("{"):
                self._read_memory_block(final)
            elif word == "SECTIONS" and cursor.accept("{"):
                self.statements += read_section_statements(cursor)
            elif word == "REGION_ALIAS" and cursor.accept("("):
                alias = cursor.next_name()
                cursor.next()  # the comma
                self.scope.region_aliases[alias] = self.scope.resolve_alias(cursor.next_name())
            elif not final and cursor.peek() in _ASSIGNMENTS:
                self._read_assignment(word)

    def _read_assignment(self, name: str) -> None:
        """Read what follows the name in `name = value`, `name += value` or `PROVIDE(name = value)`."""
        cursor, scope = self._cursor, self.scope
        # The name has been consumed, so PROVIDE or PROVIDE_HIDDEN would be three tokens back.
        is_provide = cursor.position >= 3 and cursor.tokens[cursor.position - 3].text.startswith("PROVIDE")
        sign = cursor.next().removesuffix("=")  # empty for a plain assignment
        start = cursor.position
        value = self._read_value_leniently()

        words = {token.text for token in cursor.tokens[start : cursor.position]}
        may_use_earlier_value = bool(sign) or name in words or "DEFINED" in words
        if name in self._linked and may_use_earlier_value:
            # What the command line and the objects gave it is not known, but the binary has the outcome.
            value = self._linked[name]
        elif sign:
            value = apply_operator(sign, scope.symbol(name), value)

        # A known value is not replaced by an unknown one, nor by a PROVIDE of a symbol that is defined.
        is_overridden = is_provide and name in scope.defined
        had_value = isinstance(scope.symbols.get(name), int)
        if not had_value or (isinstance(value, int) and not is_overridden):
            scope.symbols[name] = value
        scope.defined.add(name)

    def _read_value_leniently(self) -> ScriptValue:
        """Read an expression. One that cannot be parsed is merely unknown, because no region may need it."""
        start = self._cursor.position
        try:
            return self._expressions.read()
        except InputError as error:
            # Only the token at fault is read again; it may be a brace.
            self._cursor.position = max(start, self._cursor.position - 1)
            _, _, cause = str(error).rpartition(": ")
            return UnknownValue(cause)

    def _read_memory_block(self, final: bool) -> None:
        # Inside MEMORY, a symbol counts as DEFINED wherever in the script it is assigned.
        defined_so_far = self.scope.defined
        self.scope.defined = set(self.scope.symbols)
        while not self._cursor.accept("}"):
            self._read_region(final)
        self.scope.defined = defined_so_far

    def _read_region(self, final: bool) -> None:
        """Read `NAME (ATTRIBUTES) : ORIGIN = value, LENGTH = value`."""
        cursor = self._cursor
        name = cursor.next_name()
        if name == "INCLUDE":
            missing_file = cursor.next()
            if final:
                raise cursor.error(f"MEMORY includes {missing_file[:80]}, which is not beside the script")
            return
        attributes = []
        if cursor.accept("("):
            while not cursor.accept(")"):
                attributes.append(cursor.next())
        self.attributes[name] = "".join(attributes)
        cursor.expect(":")
        origin = self._read_region_value(name, ("ORIGIN", "org", "o"), final)
        length = self._read_region_value(name, ("LENGTH", "len", "l"), final)
        if isinstance(origin, int) and isinstance(length, int):
            self.scope.memories[name] = Memory(name, origin, length, self.attributes[name])

    def _read_region_value(self, region: str, spellings: Sequence[str], final: bool) -> ScriptValue:
        self._cursor.expect(*spellings)
        self._cursor.expect("=")
        value = self._expressions.read()
        if final and isinstance(value, UnknownValue):
            raise self._cursor.error(f"region {region}: {value.cause}")
        self._cursor.accept(",")
        return value
