"""Blocks as aligned plain text, with optional colour: the default `--format table`.

`formats` and `cli.console` call `render`. Lines are never wrapped or cut, so that a cron mail and grep see whole
names. Other formats use `printable` from here too, for text that comes from a user's files or commits.
"""

import re
from collections.abc import Iterator, Sequence

from footprint.render.document import (
    Block,
    Cell,
    Delta,
    Heading,
    Line,
    StyledText,
    Table,
    Verbatim,
    cell_text,
    numeric_columns,
)

# By style, which is a `Tone` or "bold".
_ANSI_CODES = {"good": "32", "bad": "31", "warn": "33", "dim": "2", "bold": "1"}
# Control characters other than tab, the marks that reverse the direction of text, and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Columns are padded no wider than this, so that one long C++ name does not push every other row off the screen.
_MAX_PADDED_WIDTH = 72


def printable(text: str) -> str:
    """Replace each character that could control a terminal, line breaks included, with U+FFFD."""
    return _UNPRINTABLE.sub("\ufffd", text)


def render(blocks: Sequence[Block], colour: bool) -> str:
    """Return blocks as terminal text, with ANSI colours if `colour` is set."""
    lines: list[str] = []
    previous: Block | None = None
    for block in blocks:
        if _needs_blank_line(previous, block):
            lines.append("")
        match block:
            case Heading(text):
                lines.append(_paint(printable(text), "bold", colour))
            case Line(text, tone):
                lines.append(_paint(printable(text), tone, colour))
            case Verbatim(text):
                lines.extend("    " + printable(line) for line in text.splitlines())
            case Table():
                lines.extend(_table_lines(block, colour))
        previous = block
    return "".join(line + "\n" for line in lines)


def _needs_blank_line(previous: Block | None, block: Block) -> bool:
    """A blank line separates two blocks, except after a heading and between lines of text."""
    if previous is None or isinstance(previous, Heading):
        return False
    return not (isinstance(previous, Line | Verbatim) and isinstance(block, Line | Verbatim))


def _table_lines(table: Table, colour: bool) -> Iterator[str]:
    texts = [[printable(title) for title in table.columns]]
    texts += [[printable(cell_text(cell)) for cell in row] for row in table.rows]
    _pad_columns(texts, numeric_columns(table))
    styles = [["dim" for _ in table.columns]]
    styles += [[_style(cell) for cell in row] for row in table.rows]
    for row_texts, row_styles in zip(texts, styles, strict=True):
        painted = [_paint(text, style, colour) for text, style in zip(row_texts, row_styles, strict=True)]
        yield "  ".join(painted).rstrip()


def _pad_columns(rows: list[list[str]], is_numeric: Sequence[bool]) -> None:
    """Align numbers on the right and text on the left, in place. Text in the last column needs no padding."""
    last = len(is_numeric) - 1
    for index, numeric in enumerate(is_numeric):
        if index == last and not numeric:
            break
        width = min(max(len(row[index]) for row in rows), _MAX_PADDED_WIDTH)
        pad = str.rjust if numeric else str.ljust
        for row in rows:
            row[index] = pad(row[index], width)


def _style(cell: Cell) -> str:
    if isinstance(cell, StyledText):
        return cell.tone
    if not isinstance(cell, Delta):
        return "plain"
    if cell.value > 0:
        return "bad"
    if cell.value < 0:
        return "good"
    return "dim"


def _paint(text: str, style: str, colour: bool) -> str:
    if colour and text and style in _ANSI_CODES:
        return f"\x1b[{_ANSI_CODES[style]}m{text}\x1b[0m"
    return text
