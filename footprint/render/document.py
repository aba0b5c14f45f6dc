"""A result in no particular format: lines and tables whose cells know what they are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

Item = TypeVar("Item")
Tone = Literal["plain", "good", "bad", "warn", "dim"]


@dataclass(frozen=True)
class Delta:
    """A signed change, where up is bad."""

    value: int


@dataclass(frozen=True)
class Code:
    """A symbol, path or SHA."""

    text: str
    link: str | None = None  # a URL with no space or bracket in it; only Markdown shows it


@dataclass(frozen=True)
class Toned:
    text: str
    tone: Tone


@dataclass(frozen=True)
class Figure:
    """A number that is already formatted; it lines up on the right."""

    text: str


Cell = str | int | float | Delta | Code | Toned | Figure | None


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Line:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Verbatim:
    """Lines to show as they are, such as a compiler's error."""

    text: str


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


Block = Heading | Line | Verbatim | Table


@dataclass(frozen=True)
class View:
    """One result in every format. Only the one that is asked for gets built."""

    json: Callable[[], Mapping[str, object]]
    blocks: Callable[[], Sequence[Block]]
    csv: Callable[[], Table]
    markdown: Callable[[], str] | None = None  # where the blocks will not do


def signed(value: int) -> str:
    return f"{value:+,}" if value else "0"


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def short_sha(sha: str) -> str:
    return sha[:8]


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def split_top(items: Sequence[Item], top: int) -> tuple[Sequence[Item], Sequence[Item]]:
    """Those that --top shows, and the rest."""
    return (items[:top], items[top:]) if top else (items, ())


def more(rest: Sequence[object]) -> Toned:
    """The name of the row that sums the rest."""
    return Toned(f"({len(rest):,} more)", "dim")


def cell_text(cell: Cell) -> str:
    match cell:
        case None:
            return ""
        case Delta(value):
            return signed(value)
        case Code(text) | Toned(text) | Figure(text):
            return text
        case int():
            return f"{cell:,}"
        case float():
            return f"{cell:,.1f}" if abs(cell) >= 1000 else f"{cell:.4g}"
    return cell


def numeric_columns(table: Table) -> list[bool]:
    return [
        any(isinstance(row[index], int | float | Delta | Figure) for row in table.rows)
        for index in range(len(table.columns))
    ]


def record_table(columns: Sequence[str], records: Sequence[Mapping[str, object]]) -> Table:
    """The flat keys of JSON records as a table, for CSV."""

    def cell(value: object) -> Cell:
        if isinstance(value, bool):
            return str(value).lower()
        return value if value is None or isinstance(value, str | int | float) else str(value)

    return Table(columns, [[cell(record.get(column)) for column in columns] for record in records])
