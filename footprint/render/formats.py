"""Turning a `View` into one of the four output formats.

`cli.console` calls `render` with the user's --format, and the Python API calls `json_object`. JSON and CSV are
written here; terminal text and Markdown have modules of their own.
"""

import csv
import io
import json
from collections.abc import Mapping
from enum import Enum, StrEnum
from typing import Any

from footprint.render import markdown, terminal
from footprint.render.document import Cell, Delta, Table, View, cell_text

SCHEMA = 1  # the version of the JSON output, which every result has under the key "schema"
_MAX_INDENTED_JSON_LENGTH = 100_000
# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t")


class Format(StrEnum):
    """The values of --format."""

    table = "table"
    json = "json"
    markdown = "markdown"
    csv = "csv"


def render(view: View, format: Format, colour: bool = False) -> str:
    """Return the text of a view in one format. Only `Format.table` has colour."""
    match format:
        case Format.json:
            return _json_text({"schema": SCHEMA, **view.json()}) + "\n"
        case Format.csv:
            return csv_text(view.csv())
        case Format.markdown:
            if view.markdown:
                return view.markdown()
            return markdown.render(view.blocks())
    return terminal.render(view.blocks(), colour)


def json_object(view: View) -> dict[str, Any]:
    """Return the object that `--format json` prints, made of dicts, lists and plain values only."""
    return {"schema": SCHEMA, **_as_json_types(view.json())}


def _as_json_types(value: object) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _as_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json_types(item) for item in value]
    if isinstance(value, Enum):
        return value.value
    return value


def _json_text(result: dict[str, object]) -> str:
    """Return JSON that is indented if it is short. Indenting is several times slower, and nobody reads long JSON."""
    compact = json.dumps(result, allow_nan=False)
    if len(compact) < _MAX_INDENTED_JSON_LENGTH:
        return json.dumps(result, indent=2)
    return compact


def csv_text(table: Table) -> str:
    """Return a table as CSV with a header row.

    Numbers have no thousands separators or plus signs. Text that a spreadsheet would run as a formula gets a
    leading apostrophe.
    """
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in [table.columns, *table.rows]:
        writer.writerow([_csv_cell(cell) for cell in row])
    return text.getvalue()


def _csv_cell(cell: Cell) -> str | float:
    if isinstance(cell, Delta):
        return cell.value
    if isinstance(cell, int | float):
        return cell
    text = terminal.printable(cell_text(cell))
    if text.lstrip(" ").startswith(_FORMULA_PREFIXES):
        return "'" + text
    return text
