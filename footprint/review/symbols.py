"""What the snapshots add to a review: the newest build's symbols, and the diffs between rows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from footprint.binary.diff import Change, diff_snapshots
from footprint.binary.figures import PADDING
from footprint.binary.grouping import component_finder
from footprint.binary.snapshot import MachineLearning, Snapshot
from footprint.config.rules import Component
from footprint.history.timeline import BinaryHistory
from footprint.store import metrics
from footprint.store.records import LogEntry
from footprint.store.store import Store

# A diff takes time in proportion to its snapshots' rows. All the diffs of a review get this many between them.
_ROWS_COMPARED = 1_500_000
_FEWEST_DIFFS, _MOST_DIFFS = 10, 400
_CHANGES_KEPT = 40


@dataclass(frozen=True)
class SymbolSize:
    name: str
    file: str | None
    region: str
    component: str | None
    size: int  # 0 for one that the release removed
    delta: int | None  # None where the release's first row has no snapshot


@dataclass(frozen=True)
class RowDiff:
    changes: Sequence[Change]  # the largest
    top: Sequence[Change]  # three, each symbol once
    count: int  # of all its changes
    delta: int  # their sum


@dataclass(frozen=True)
class Contents:
    regions: Sequence[str] = ()
    symbols: Sequence[SymbolSize] = ()  # the largest, or most changed, first
    ml: MachineLearning = field(default_factory=MachineLearning)
    diffs: Mapping[int, RowDiff] = field(default_factory=dict)  # by row, the most telling first
    comparable: Sequence[int] = ()  # the rows whose snapshot differs from the one before
    identical: Sequence[int] = ()  # those where it is the same


def contents_of(
    store: Store,
    history: BinaryHistory,
    start: int,
    ranked: Iterable[int],
    components: Sequence[Component],
    binary_count: int,
) -> Contents:
    """The ranked rows get their diffs first, then the release's others, then earlier ones."""
    rows = history.rows

    @lru_cache(maxsize=2)
    def snapshot(index: int) -> Snapshot | None:
        return store.snapshot(history.series, rows[index])

    names = [row.record.snapshot if row.record else None for row in rows]
    paired = [index for index in range(1, len(rows)) if names[index - 1] and names[index]]
    comparable = [index for index in paired if names[index - 1] != names[index]]
    place = {index: number for number, index in enumerate(ranked)}
    comparable.sort(
        key=lambda index: (
            place.get(index, len(place)),
            index <= start,
            -_reach(*rows[index - 1 : index + 1]),
        )
    )
    newest = snapshot(len(rows) - 1) if rows else None
    sample = newest or (snapshot(comparable[0]) if comparable else None)
    affordable = _ROWS_COMPARED // binary_count // max(len(sample.rows) if sample else 0, 1)
    chosen = comparable[: min(max(affordable, _FEWEST_DIFFS), _MOST_DIFFS)]
    diffs = {}
    for index in sorted(chosen):
        old, new = snapshot(index - 1), snapshot(index)
        if old and new:
            found = diff_snapshots(old, new)
            total = sum(change.delta for change in found.changes)
            diffs[index] = RowDiff(found.changes[:_CHANGES_KEPT], found.top(3), len(found.changes), total)
    unreadable = set(chosen) - diffs.keys()
    return Contents(
        [region.name for region in newest.regions] if newest else (),
        _symbols(snapshot(start), newest, components) if newest else (),
        newest.ml if newest else MachineLearning(),
        {index: diffs[index] for index in chosen if index in diffs},
        [index for index in comparable if index not in unreadable],
        [index for index in paired if names[index - 1] == names[index]],
    )


def _reach(old: LogEntry, new: LogEntry) -> int:
    return max(
        (abs(delta) for name, delta in metrics.changes(old, new).items() if name != "ticks"), default=0
    )


def _symbols(old: Snapshot | None, new: Snapshot, components: Sequence[Component]) -> list[SymbolSize]:
    component_of = component_finder(components)
    sizes: Counter[tuple[str, str | None, str, str | None]] = Counter()
    for owner, _, region, size, elastic in new.rows:
        if not elastic:
            file = None if owner.name == PADDING else owner.file
            sizes[owner.name, file, region, component_of(owner) if components else None] += size
    deltas: Counter[tuple[str, str | None, str]] = Counter()
    for change in diff_snapshots(old, new).changes if old else ():
        deltas[change.name, change.file, change.region] += change.delta
    symbols = [
        SymbolSize(*key, size, deltas.pop(key[:3], 0) if old else None) for key, size in sizes.most_common()
    ]
    symbols += [SymbolSize(*key, None, 0, delta) for key, delta in deltas.items()]
    return sorted(symbols, key=lambda each: -max(each.size, abs(each.delta or 0)))
