"""Output in no particular format: headings, lines and tables, whose cells say what kind of value they hold.

Each module in `views/` describes a command's result with these classes and returns a `View`. `formats` then turns
it into terminal text, Markdown, CSV or JSON. The helpers at the end keep numbers and names alike in every view.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

Item = TypeVar("Item")
# How text is emphasised. A terminal shows each tone as a colour; Markdown shows "bad" in bold and ignores the rest.
Tone = Literal["plain", "good", "bad", "warn", "dim"]

_SHORT_SHA_LENGTH = 8


@dataclass(frozen=True)
class Delta:
    """A cell with a change. It is shown with its sign, and a terminal shows an increase as bad."""

    value: int


@dataclass(frozen=True)
class Code:
    """A cell with a symbol, a path or a SHA, which Markdown shows as code."""

    text: str
    link: str | None = None  # a URL with no space or bracket in it; only Markdown shows it


@dataclass(frozen=True)
class StyledText:
    """A cell with text that is emphasised, such as a verdict."""

    text: str
    tone: Tone


@dataclass(frozen=True)
class FormattedNumber:
    """A cell with a number that is already formatted, such as "12%". It is aligned on the right like any number."""

    text: str


Cell = str | int | float | Delta | Code | StyledText | FormattedNumber | None


@dataclass(frozen=True)
class Heading:
    """The title of the blocks that follow it."""

    text: str


@dataclass(frozen=True)
class Line:
    """One line of text in a terminal, and one paragraph in Markdown."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Verbatim:
    """Lines to show as they are, such as a compiler's error."""

    text: str


@dataclass(frozen=True)
class Table:
    """Column titles, and rows that have one cell for each column. A cell that is None is left empty."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


Block = Heading | Line | Verbatim | Table


@dataclass(frozen=True)
class View:
    """One result in every format. Each field is a function, so that only the format that is asked for is built."""

    json: Callable[[], Mapping[str, object]]
    blocks: Callable[[], Sequence[Block]]  # for the terminal, and by default for Markdown
    csv: Callable[[], Table]
    markdown: Callable[[], str] | None = None  # for Markdown that needs more than the blocks, such as images


def signed(value: int) -> str:
    """Return a change with its sign and thousands separators: "+1,024", "-8" or "0"."""
    return f"{value:+,}" if value else "0"


def plural(count: int, noun: str, nouns: str = "") -> str:
    """Return a count with its noun: "1 row" or "2 rows". Pass `nouns` for a plural that does not just add an s."""
    if count == 1:
        return f"{count:,} {noun}"
    return f"{count:,} {nouns or noun + 's'}"


def bytes_in_regions(saved: Mapping[str, int]) -> str:
    """Return a saving as a phrase: "3,120 B of FLASH and 96 B of RAM"."""
    largest_first = sorted(saved.items(), key=lambda item: -item[1])
    gains = " and ".join(f"{size:,} B of {region}" for region, size in largest_first if size > 0)
    costs = " and ".join(f"{-size:,} B of {region}" for region, size in largest_first if size < 0)
    return f"{gains or 'nothing'}, at a cost of {costs}" if costs else gains or "nothing"


def short_sha(sha: str) -> str:
    """Return the first eight digits of a SHA, which is how all output names a commit."""
    return sha[:_SHORT_SHA_LENGTH]


def clipped(text: str, width: int) -> str:
    """Return at most `width` characters of a text. If it was cut, the last one is an ellipsis."""
    if len(text) <= width:
        return text
    return text[: width - 1] + "…"


def split_top(items: Sequence[Item], top: int) -> tuple[Sequence[Item], Sequence[Item]]:
    """Split a list into the items that --top shows and the rest. A `top` of 0 shows all."""
    if not top:
        return items, ()
    return items[:top], items[top:]


def rest_label(rest: Sequence[object]) -> StyledText:
    """Return the label of the row that sums up the items which are not shown, such as "(12 more)"."""
    return StyledText(f"({len(rest):,} more)", "dim")


def cell_text(cell: Cell) -> str:
    """Return a cell as plain text. A float gets four significant digits, or one decimal from 1,000 up."""
    match cell:
        case None:
            return ""
        case Delta(value):
            return signed(value)
        case Code(text) | StyledText(text) | FormattedNumber(text):
            return text
        case int():
            return f"{cell:,}"
        case float() if abs(cell) >= 1000:
            return f"{cell:,.1f}"
        case float():
            return f"{cell:.4g}"
    return cell


def numeric_columns(table: Table) -> list[bool]:
    """Return for each column whether it holds any number, and so is aligned on the right."""
    return [
        any(isinstance(row[index], int | float | Delta | FormattedNumber) for row in table.rows)
        for index in range(len(table.columns))
    ]


def table_of_objects(columns: Sequence[str], records: Sequence[Mapping[str, object]]) -> Table:
    """Return a table for CSV with a row for each JSON object. `columns` names the keys to take from each."""
    rows = [[_json_value_as_cell(record.get(column)) for column in columns] for record in records]
    return Table(columns, rows)


def _json_value_as_cell(value: object) -> Cell:
    if isinstance(value, bool):
        return str(value).lower()
    if value is None or isinstance(value, str | int | float):
        return value
    return str(value)
