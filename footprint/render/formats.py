"""A view as the text of one of the four output formats."""

import csv
import io
import json
from collections.abc import Mapping
from enum import Enum, StrEnum
from typing import Any

from footprint.render import markdown, terminal
from footprint.render.document import Cell, Delta, Table, View, cell_text

SCHEMA = 1
_INDENTED_CHARACTERS = 100_000


class Format(StrEnum):
    table = "table"
    json = "json"
    markdown = "markdown"
    csv = "csv"


def render(view: View, format: Format, colour: bool = False) -> str:
    match format:
        case Format.json:
            return _json_text({"schema": SCHEMA, **view.json()}) + "\n"
        case Format.csv:
            return csv_text(view.csv())
        case Format.markdown:
            return view.markdown() if view.markdown else markdown.render(view.blocks())
    return terminal.render(view.blocks(), colour)


def json_object(view: View) -> dict[str, Any]:
    """Return the object that `--format json` prints, made of dicts, lists and plain values only."""
    return {"schema": SCHEMA, **_plain(view.json())}


def _plain(value: object) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Enum):
        return value.value
    return value


def _json_text(result: dict[str, object]) -> str:
    """Indenting is several times slower, and only a short result is read by eye."""
    text = json.dumps(result, allow_nan=False)
    return json.dumps(result, indent=2) if len(text) < _INDENTED_CHARACTERS else text


def csv_text(table: Table) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([_csv_cell(cell) for cell in row] for row in [table.columns, *table.rows])
    return text.getvalue()


def _csv_cell(cell: Cell) -> str | float:
    if isinstance(cell, Delta):
        return cell.value
    if isinstance(cell, int | float):
        return cell
    text = terminal.printable(cell_text(cell))
    # A spreadsheet would run these as a formula.
    return "'" + text if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t")) else text
