"""Reading the SECTIONS block of a linker script, for the regions that it names for each output section.

reader.py calls this when it meets the block. Only what surrounds a section's braces is read:

    .data 0x20000000 (NOLOAD) : AT(_etext) ALIGN_WITH_INPUT { ... } > RAM AT> FLASH :segment =0xff

Addresses are not evaluated, since the binary has them; it only matters whether the script gives one.
"""

from collections.abc import Iterator

from footprint.binary.linker_script.contents import SectionStatement
from footprint.binary.linker_script.tokens import TokenCursor

# After an opening bracket these start a section's type, which may be empty. Anything else starts its address.
_SECTION_TYPES = ("NOLOAD", "DSECT", "COPY", "INFO", "OVERLAY", "READONLY", "TYPE", ")")
_COMMANDS = ("ENTRY", "ASSERT", "PROVIDE", "PROVIDE_HIDDEN", "HIDDEN")
_OPERATORS = ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")


def read_section_statements(cursor: TokenCursor) -> Iterator[SectionStatement]:
    """Yield the block's output sections, moving the cursor from after its opening brace to after its closing one."""
    while not cursor.accept("}"):
        if cursor.accept(";") or cursor.accept(","):
            continue
        name = cursor.next_name()
        if name == "INCLUDE":  # of a file that was not found
            cursor.next()
        elif name in _COMMANDS:
            cursor.skip_brackets("(", ")")
        elif "=" in name or cursor.peek().endswith("="):
            _skip_assignment(cursor)
        elif name == "OVERLAY":
            yield from _read_overlay(cursor)
        else:
            statement = _read_before_braces(name, cursor)
            cursor.skip_brackets("{", "}")
            yield _read_after_braces(statement, cursor)


def _skip_assignment(cursor: TokenCursor) -> None:
    while cursor.peek() not in (";", ",", "}"):
        _skip_term(cursor)


def _skip_term(cursor: TokenCursor) -> None:
    """Skip one token, or a whole pair of round brackets."""
    if cursor.peek() == "(":
        cursor.skip_brackets("(", ")")
    else:
        cursor.next()


def _read_before_braces(name: str, cursor: TokenCursor) -> SectionStatement:
    statement = SectionStatement(name)
    is_before_colon = True
    while (word := cursor.peek()) != "{":
        if word == "AT":
            statement = statement._replace(has_load_address=True)
        elif word == "ALIGN_WITH_INPUT":
            statement = statement._replace(aligns_with_input=True)
        elif word == "(" and cursor.peek(1) in _SECTION_TYPES:
            statement = statement._replace(no_load=cursor.peek(1) == "NOLOAD")
        elif word == ":":
            is_before_colon = False
        elif is_before_colon:
            statement = statement._replace(has_address=True)
        _skip_term(cursor)
    return statement


def _read_after_braces(statement: SectionStatement, cursor: TokenCursor) -> SectionStatement:
    if cursor.accept(">"):
        statement = statement._replace(region=cursor.next_name())
    if cursor.accept("AT"):
        cursor.expect(">")
        statement = statement._replace(load_region=cursor.next_name())
    while cursor.accept(":"):  # a segment
        cursor.next_name()
    if cursor.accept("="):  # a fill pattern
        _skip_term(cursor)
        while cursor.peek() in _OPERATORS:
            cursor.next()
            _skip_term(cursor)
    return statement


def _read_overlay(cursor: TokenCursor) -> Iterator[SectionStatement]:
    """Yield each section of an OVERLAY with the overlay's regions. All but the first run at the first one's address."""
    overlay = _read_before_braces("", cursor)
    cursor.expect("{")
    names = []
    while not cursor.accept("}"):
        names.append(cursor.next_name())
        cursor.skip_brackets("{", "}")
        _read_after_braces(overlay, cursor)  # only to skip its segments and fill pattern
        cursor.accept(",")
    overlay = _read_after_braces(overlay, cursor)
    for index, name in enumerate(names):
        if index == 0:
            yield overlay._replace(name=name)
        else:
            yield overlay._replace(name=name, overlaid=True, has_address=True)
