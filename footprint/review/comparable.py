"""Making the rows of a log comparable with its newest, before a review works out any figure.

Each record names its metrics as the project did when it was measured. `report` passes a log through here first, so
that the summary, the ranking, the budgets and the charts of every format see one set of regions and components.
Nothing is written to the log.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, compress

from footprint.binary.figures import pair_regions
from footprint.binary.snapshot import Snapshot
from footprint.config.rules import Component
from footprint.review.release import ReleaseLog
from footprint.store import ids, metrics
from footprint.store.records import LogEntry

# Regrouping takes time in proportion to a snapshot's rows. A review's binaries get this many between them.
_SNAPSHOT_ROWS_PER_REVIEW = 1_000_000


@dataclass(frozen=True)
class RegroupedRows:
    """A log's rows, whose components all come from one set of patterns. A row that could not follow has none."""

    rows: Sequence[LogEntry]
    patterns_differed: bool  # some of the release's rows were logged under other patterns
    has_todays_patterns: bool  # otherwise they are those of the newest row


def regroup_components(
    rows: Sequence[LogEntry],
    components: Sequence[Component],
    *,
    start: int,
    read_snapshot: Callable[[LogEntry], Snapshot | None],
    binary_count: int,
) -> RegroupedRows:
    """Work out the components again, from the snapshot, in each row that was logged under other patterns.

    Today's patterns are used, provided that there are any and that the newest row can follow them. The release's
    two ends come first, and then the other rows, newest first, for as long as the binary's share of the time lasts.
    """
    if not rows:
        return RegroupedRows(rows, patterns_differed=False, has_todays_patterns=True)
    todays_id = ids.components_id(components)
    rows_left = _SNAPSHOT_ROWS_PER_REVIEW // binary_count
    by_snapshot: dict[str | None, Mapping[str, int]] = {None: {}}  # the components under today's patterns
    regrouped = list(rows)
    last = len(rows) - 1

    for index in dict.fromkeys([last, start, *reversed(range(last))]):
        record = rows[index].record
        if record is None or not components or record.components_id == todays_id:
            continue
        if record.snapshot not in by_snapshot and (index in (start, last) or rows_left > 0):
            by_snapshot[record.snapshot] = {}
            if snapshot := read_snapshot(rows[index]):
                by_snapshot[record.snapshot] = _only_components(metrics.collect_metrics(snapshot, components))
                rows_left -= len(snapshot.rows)
        if sizes := by_snapshot.get(record.snapshot):
            regrouped[index] = _with_components(rows[index], sizes, todays_id)
        elif index == last:
            break

    shown_id = _patterns_of(regrouped[last])
    return RegroupedRows(
        rows=[row if _patterns_of(row) == shown_id else _with_components(row, {}, None) for row in regrouped],
        patterns_differed=bool(shown_id)
        and any(row.record and _patterns_of(row) != shown_id for row in rows[start:]),
        has_todays_patterns=shown_id == todays_id,
    )


def read_like_the_newest(log: ReleaseLog) -> ReleaseLog:
    """Return the log without its rows from a map alone if the newest is from an image, and the other way round."""
    history = log.history
    is_kept = [row.source is history.rows[-1].source for row in history.rows]
    if all(is_kept):
        return log
    kept_before = list(accumulate(is_kept, initial=0))
    history = replace(
        history,
        rows=list(compress(history.rows, is_kept)),
        failures=[(kept_before[count], entry) for count, entry in history.failures],
        unpaired={},
        first_after_gap=None,
    )
    return ReleaseLog(history, rows_before=kept_before[log.rows_before])


def without_components(rows: Sequence[LogEntry]) -> list[LogEntry]:
    """Return the rows with no component among their metrics."""
    return [_with_components(row, {}, None) for row in rows]


def with_newest_region_names(rows: Sequence[LogEntry]) -> list[LogEntry]:
    """Return the rows with each region that was later renamed under its last name, also in components' metrics."""
    renamed_rows = list(rows)
    later = None
    for index in reversed(range(len(rows))):
        record = rows[index].record
        if record is None:
            continue
        if later and (renamed := pair_regions(record.regions, later.regions).renamed):
            regions = [
                replace(region, name=renamed.get(region.name, region.name)) for region in record.regions
            ]
            values = {
                metrics.with_region_renamed(name, renamed): value for name, value in record.metrics.items()
            }
            record = replace(record, regions=tuple(regions), metrics=values)
            renamed_rows[index] = replace(rows[index], record=record)
        # Default regions have no address, so they would break the chain between the rows around them.
        if any(region.origin is not None for region in record.regions):
            later = record
    return renamed_rows


def _patterns_of(row: LogEntry) -> str | None:
    return row.record.components_id if row.record else None


def _only_components(values: Mapping[str, int]) -> dict[str, int]:
    return {name: value for name, value in values.items() if name.startswith(metrics.COMPONENT_PREFIX)}


def _with_components(row: LogEntry, sizes: Mapping[str, int], components_id: str | None) -> LogEntry:
    if row.record is None:
        return row
    others = {
        name: value for name, value in row.metrics.items() if not name.startswith(metrics.COMPONENT_PREFIX)
    }
    return replace(row, record=replace(row.record, metrics={**others, **sizes}, components_id=components_id))
