"""The whole log as a pandas DataFrame, for `footprint.read_history`."""

import pandas

from footprint.binary.figures import SIZE_NAMES, Source
from footprint.history.timeline import Timeline
from footprint.measure.project import Project

_FIRST_COLUMNS = ["series", "binary", "date", "sha", "method", "environment", *SIZE_NAMES]


def history_dataframe(project: Project, revision: str | None) -> pandas.DataFrame:
    """Return a row for each logged size along a revision's first parents, with a column for each metric."""
    rows = []
    for history in Timeline(project.repository_if_any, revision, store=project.store).histories(
        project.store
    ):
        for row in history.rows:
            rows.append(
                {
                    "series": history.series,
                    "binary": history.binary,
                    "date": row.date,
                    "sha": row.sha,
                    "method": row.record.method if row.record else None,
                    "environment": row.record.environment.id if row.record else None,
                    "read_from": row.source.value,
                    **row.metrics,
                }
            )
    # Not every row has these, so they get the integer type that allows missing values.
    fixed = [*_FIRST_COLUMNS, "read_from"]
    other_metrics = list(dict.fromkeys(name for row in rows for name in row if name not in fixed))
    # A program may take each later column for a metric, so this one is there only if it tells something.
    source = ["read_from"] if any(row["read_from"] != Source.IMAGE for row in rows) else []
    frame = pandas.DataFrame(rows, columns=[*_FIRST_COLUMNS, *other_metrics, *source])
    return frame.astype(dict.fromkeys(other_metrics, "Int64"))
