"""Plain aligned text. Lines are never wrapped or cut, so that a cron mail and grep see whole names."""

import re
from collections.abc import Sequence

from footprint.render.document import (
    Block,
    Cell,
    Delta,
    Heading,
    Line,
    Table,
    Toned,
    Verbatim,
    cell_text,
    numeric_columns,
)

_COLOURS = {"good": "32", "bad": "31", "warn": "33", "dim": "2", "bold": "1"}
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# One long C++ name should not push every other row off the screen.
_WIDEST_PADDING = 72


def printable(text: str) -> str:
    """Users' text without the characters that would steer a terminal."""
    return _CONTROL.sub("\ufffd", text)


def render(blocks: Sequence[Block], colour: bool) -> str:
    def paint(text: str, style: str) -> str:
        return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if colour and style in _COLOURS and text else text

    lines: list[str] = []
    previous: Block | None = None
    for block in blocks:
        runs_on = isinstance(block, Line | Verbatim) and isinstance(previous, Line | Verbatim)
        if previous is not None and not isinstance(previous, Heading) and not runs_on:
            lines.append("")
        match block:
            case Heading(text):
                lines.append(paint(printable(text), "bold"))
            case Line(text, tone):
                lines.append(paint(printable(text), tone))
            case Verbatim(text):
                lines.extend("    " + printable(line) for line in text.splitlines())
            case Table():
                for row in _aligned(block):
                    lines.append("  ".join(paint(text, style) for text, style in row).rstrip())
        previous = block
    return "".join(line + "\n" for line in lines)


def _aligned(table: Table) -> list[list[tuple[str, str]]]:
    rows = [[(printable(column), "dim") for column in table.columns]]
    rows += [[(printable(cell_text(cell)), _style(cell)) for cell in row] for row in table.rows]
    last = len(table.columns) - 1
    for index, numeric in enumerate(numeric_columns(table)):
        if index == last and not numeric:
            break
        width = min(max(len(row[index][0]) for row in rows), _WIDEST_PADDING)
        for row in rows:
            text, style = row[index]
            row[index] = (text.rjust(width) if numeric else text.ljust(width), style)
    return rows


def _style(cell: Cell) -> str:
    if isinstance(cell, Delta):
        return "bad" if cell.value > 0 else "good" if cell.value else "dim"
    return cell.tone if isinstance(cell, Toned) else "plain"
