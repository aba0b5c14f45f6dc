"""Blocks as Markdown, for `--format markdown` and so for comments on pull requests.

`formats` calls `render`, and views that write Markdown of their own use the other functions. Symbol names, paths
and commit subjects can hold any character, so all text is escaped: it never becomes markup, HTML or a mention.
"""

import re
from collections.abc import Sequence

from footprint.render.document import (
    Block,
    Cell,
    Code,
    Heading,
    Line,
    StyledText,
    Table,
    Verbatim,
    cell_text,
    numeric_columns,
)
from footprint.render.terminal import printable

_HTML_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_MARKUP = re.compile(
    r"[\\`*\[\]|~$]"
    # An underscore at either end of a word. One inside a word starts no emphasis, and most names have one.
    r"|(?<![^\W_])_|_(?![^\W_])"
    # The start of a heading, a list or a rule.
    r"|^[#+=-](?=[\s#=-])"
)
# GitHub and GitLab turn @name and #12 into mentions and links even when escaped; a zero-width space stops that.
_MENTION = re.compile(r"([@#])(?=\w)")
_MIN_FENCE_LENGTH = 3


def escape(text: str) -> str:
    """Return Markdown that shows a text literally."""
    text = _MARKUP.sub(r"\\\g<0>", printable(text))
    text = re.sub("[&<>]", lambda match: _HTML_ENTITIES[match.group()], text)
    return _MENTION.sub(r"\1&#8203;", text)


def code(text: str) -> str:
    """Return a text as a code span, or as escaped text where a span is not safe.

    Nothing can be escaped inside a span. A backtick would end it, a bar would end a table's cell, and a lax
    renderer could take `<` for HTML and `@` for a mention.
    """
    if not text or re.search(r"[`|<@]", text):
        return escape(text)
    return f"`{printable(text)}`"


def fenced(text: str) -> str:
    """Return a text as a code block, with a fence that is longer than any run of backticks in it."""
    longest_run = max((len(run) for run in re.findall("`+", text)), default=0)
    fence = "`" * max(_MIN_FENCE_LENGTH, longest_run + 1)
    lines = [printable(line) for line in text.splitlines()]
    return "\n".join([fence + "text", *lines, fence])


def table(content: Table) -> str:
    """Return a table in GitHub's syntax, with numbers aligned on the right."""
    titles = [escape(title) for title in content.columns]
    alignments = ["--:" if numeric else ":--" for numeric in numeric_columns(content)]
    rows = [[_cell(cell) for cell in row] for row in content.rows]
    return "\n".join("| " + " | ".join(row) + " |" for row in [titles, alignments, *rows])


def render(blocks: Sequence[Block]) -> str:
    """Return blocks as Markdown, with a blank line between each two."""
    return "\n\n".join(_block(block) for block in blocks) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return "### " + escape(text)
        case Line(text, "bad"):
            return f"**{escape(text.strip())}**"
        case Line(text):
            return escape(text.strip())
        case Verbatim(text):
            return fenced(text)
    return table(block)


def _cell(cell: Cell) -> str:
    if isinstance(cell, Code):
        if cell.link:
            return f"[{code(cell.text)}]({cell.link})"
        return code(cell.text)
    if isinstance(cell, StyledText) and cell.tone == "bad":
        return f"**{escape(cell.text)}**"
    return escape(cell_text(cell))
