"""Markdown in which users' text stays text."""

import re
from collections.abc import Sequence

from footprint.render.document import (
    Block,
    Cell,
    Code,
    Heading,
    Line,
    Table,
    Toned,
    Verbatim,
    cell_text,
    numeric_columns,
)
from footprint.render.terminal import printable

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# An underscore inside a word starts no emphasis, and most names have one.
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-](?=[\s#=-])")
# A forge turns these into mentions and links even when they are escaped; a zero-width space stops it.
_MENTION = re.compile(r"([@#])(?=\w)")


def escape(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", printable(text))
    text = re.sub("[&<>]", lambda found: _ENTITIES[found[0]], text)
    return _MENTION.sub(r"\1&#8203;", text)


def code(text: str) -> str:
    """A code span, or escaped text where a span could end a table cell or be read as HTML by a lax reader."""
    if not text or re.search(r"[`|<@]", text):
        return escape(text)
    return f"`{printable(text)}`"


def fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max((len(run) for run in re.findall("`+", text)), default=0))
    return "\n".join([fence + "text", *map(printable, text.splitlines()), fence])


def table(content: Table) -> str:
    rule = ["--:" if numeric else ":--" for numeric in numeric_columns(content)]
    rows = [[escape(column) for column in content.columns], rule]
    rows += [[_cell(cell) for cell in row] for row in content.rows]
    return "\n".join("| " + " | ".join(row) + " |" for row in rows)


def render(blocks: Sequence[Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return "### " + escape(text)
        case Line(text, tone):
            return f"**{escape(text.strip())}**" if tone == "bad" else escape(text.strip())
        case Verbatim(text):
            return fenced(text)
    return table(block)


def _cell(cell: Cell) -> str:
    if isinstance(cell, Code):
        return f"[{code(cell.text)}]({cell.link})" if cell.link else code(cell.text)
    if isinstance(cell, Toned) and cell.tone == "bad":
        return f"**{escape(cell.text)}**"
    return escape(cell_text(cell))
