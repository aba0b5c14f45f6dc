"""What the tables of times and of metrics both have in a row: a kernel's name and its launch count.

Columns are looked up by key, which is the title in lower case without its unit, spaces or underscores. Where
several keys are given, they are the names that different tools use for the same column.
"""

from collections.abc import Iterator, Sequence

from footprint.runtime.readers.csv_table import CsvRow, CsvTable

KERNEL_KEYS = ("kernelname", "kernel")  # in tables of metrics; tables of times call the column "Name"


def named_rows(table: CsvTable, rows: Sequence[CsvRow], *keys: str) -> Iterator[tuple[CsvRow, str]]:
    """Yield each row with the name in this column. A row with no name is an error, unless it is a row of totals."""
    for row in rows:
        name = table.text(row, *keys)
        if name:
            yield row, name
        elif not any(cell.lower().startswith(("total", "sum")) for cell in row.cells):
            raise table.error(row.line, "this row names no kernel; remove it, or export the profile again")


def launch_count(table: CsvTable, row: CsvRow, *keys: str) -> int:
    """Return the number of launches in this column, or 1 if the table has no such column."""
    if not table.header.has(*keys):
        return 1
    count = table.number(row, table.text(row, *keys), "the number of launches")
    if not count or not count.is_integer():
        raise table.error(row.line, "the number of launches must be a whole number above 0")
    return int(count)
