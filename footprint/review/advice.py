"""The findings that the review shows for a binary."""

from collections.abc import Collection, Sequence

from footprint.advice.outline import FindingOutline
from footprint.store.records import LogEntry


def newest_advice(rows: Sequence[LogEntry], ignore: Collection[str]) -> list[FindingOutline] | None:
    """Return the findings of the last row, or of an earlier one with the same symbols. None if there is no such row.

    A rule that the configuration has come to ignore since is left out.
    """
    snapshot = rows[-1].record.snapshot if rows and rows[-1].record else None
    for row in reversed(rows):
        if row.record is None or row.record.snapshot != snapshot:
            break
        if row.record.advice is not None:
            return [finding for finding in row.record.advice if finding.rule not in ignore]
    return None
