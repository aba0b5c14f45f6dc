"""What the stored snapshots add to a review: the newest build's symbols and models, and symbol diffs between rows.

`report` calls `read_snapshots` for each binary. Diffs are the slow part of a review, so a long log gets them only
for the rows that matter most. A log with no snapshots gives an empty `SnapshotDetails`.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise

from footprint.binary.diff import Change, diff_snapshots
from footprint.binary.figures import PADDING
from footprint.binary.grouping import component_finder
from footprint.binary.snapshot import MachineLearningSummary, Snapshot
from footprint.binary.stack_diff import FrameChange
from footprint.config.rules import Component
from footprint.history.timeline import BinaryHistory
from footprint.store import metrics
from footprint.store.records import LogEntry
from footprint.store.snapshot_files import id_in

# A diff takes time in proportion to its snapshots' rows. All the diffs of a review get this many between them.
_SNAPSHOT_ROWS_PER_REVIEW = 1_500_000
_MIN_DIFFS_PER_BINARY = 10
_MAX_DIFFS_PER_BINARY = 400
_CHANGES_KEPT = 40
_TOP_SYMBOLS = 3


@dataclass(frozen=True)
class SymbolSize:
    """A symbol's size in one region of the newest build, and its change over the release."""

    name: str
    file: str | None
    region: str
    component: str | None
    size: int  # as in `size --by symbol`; 0 for a symbol that the release removed
    delta: int | None  # None if the release's first row has no snapshot
    shares: tuple[
        tuple[str | None, int], ...
    ] = ()  # its bytes by component if it has several, as padding does


@dataclass(frozen=True)
class RowDiff:
    """The symbols that changed between one row of the log and the row before it."""

    changes: Sequence[Change]  # only the largest are kept, the largest first
    top: Sequence[Change]  # the three largest, with each symbol once
    count: int  # of all changes, kept or not
    delta: int  # the sum of all changes
    frames: Sequence[FrameChange] = ()  # the three stack frames that changed most

    def rest_after(self, shown: int) -> tuple[int, int]:
        """Return the number and the sum of the changes that remain when only `changes[:shown]` are listed."""
        listed = self.changes[:shown]
        return self.count - len(listed), self.delta - sum(change.delta for change in listed)


@dataclass(frozen=True)
class SnapshotDetails:
    """What one binary's snapshots show. Rows are given by their index in the log."""

    # Of the newest build:
    regions: Sequence[str] = ()
    symbols: Sequence[SymbolSize] = ()  # by size or by change, whichever is larger; the largest first
    ml: MachineLearningSummary = field(default_factory=MachineLearningSummary)
    # Of each row, compared with the row before:
    diffs: Mapping[int, RowDiff] = field(default_factory=dict)  # the most important first
    changed_rows: Sequence[int] = ()  # the snapshot differs, whether or not a diff was made
    identical_rows: Sequence[int] = ()  # the snapshot is the same

    @property
    def changed_symbols(self) -> list[SymbolSize]:
        """The symbols whose size changed over the release, the largest change first."""
        changed = [symbol for symbol in self.symbols if symbol.delta]
        return sorted(changed, key=lambda symbol: -abs(symbol.delta or 0))

    def sizes_after(self, shown: int) -> dict[tuple[str, str | None], int]:
        """Return the bytes that remain when only `symbols[:shown]` are listed, by region and component."""
        sizes: Counter[tuple[str, str | None]] = Counter()
        for symbol in self.symbols[shown:]:
            for component, size in symbol.shares or [(symbol.component, symbol.size)]:
                sizes[symbol.region, component] += size
        return sizes


def read_snapshots(
    read_snapshot: Callable[[LogEntry], Snapshot | None],
    history: BinaryHistory,
    *,
    start: int,
    ranked_rows: Sequence[int],
    components: Sequence[Component],
    binary_count: int,
) -> SnapshotDetails:
    """Read the snapshots of one binary's log, and diff as many rows as its share of the review's time allows.

    `start` is the row that the release is measured from, and `ranked_rows` has the row of each ranked step, in the
    ranking's order. The time is shared equally among `binary_count` binaries.
    """
    rows = history.rows
    if not rows:
        return SnapshotDetails()

    # Rows are diffed in the log's order, so a snapshot that two diffs share is read once.
    @lru_cache(maxsize=2)
    def snapshot(index: int) -> Snapshot | None:
        return read_snapshot(rows[index])

    changed_rows, identical_rows = _compare_snapshot_names(rows)
    changed_rows = _by_importance(changed_rows, rows, start=start, ranked_rows=ranked_rows)
    newest = snapshot(len(rows) - 1)
    typical = newest
    if typical is None and changed_rows:
        typical = snapshot(changed_rows[0])
    chosen = changed_rows[: _affordable_diffs(typical, binary_count)]

    diffs = {}
    for index in sorted(chosen):
        old, new = snapshot(index - 1), snapshot(index)
        if old and new:
            diffs[index] = _diff_row(old, new)
    unreadable = set(chosen) - diffs.keys()
    details = SnapshotDetails(
        diffs={index: diffs[index] for index in chosen if index in diffs},
        changed_rows=[index for index in changed_rows if index not in unreadable],
        identical_rows=identical_rows,
    )
    if newest is None:
        return details
    return replace(
        details,
        regions=[region.name for region in newest.regions],
        symbols=_symbol_sizes(snapshot(start), newest, components),
        ml=newest.ml,
    )


def _compare_snapshot_names(rows: Sequence[LogEntry]) -> tuple[list[int], list[int]]:
    """Return the rows whose snapshot differs from the row before, and those where it is the same.

    A snapshot is named by its content, so none has to be read. If either row has none, it is in neither list.
    """
    names = [id_in(row.record.snapshot) if row.record else None for row in rows]
    changed, identical = [], []
    for index, (old, new) in enumerate(pairwise(names), start=1):
        if not (old and new):
            continue
        if old == new:
            identical.append(index)
        else:
            changed.append(index)
    return changed, identical


def _by_importance(
    indexes: Sequence[int], rows: Sequence[LogEntry], *, start: int, ranked_rows: Sequence[int]
) -> list[int]:
    """Sort rows: ranked steps in their order, then the release's other rows, then earlier ones, by size of change."""
    ranks = {index: rank for rank, index in enumerate(ranked_rows)}

    def sort_key(index: int) -> tuple[int, bool, int]:
        rank = ranks.get(index, len(ranks))
        is_before_release = index <= start
        changes = metrics.changes(rows[index - 1], rows[index])
        largest_change = max((abs(delta) for name, delta in changes.items() if name != "ticks"), default=0)
        return rank, is_before_release, -largest_change

    return sorted(indexes, key=sort_key)


def _affordable_diffs(typical: Snapshot | None, binary_count: int) -> int:
    rows_per_diff = len(typical.rows) if typical else 0
    count = _SNAPSHOT_ROWS_PER_REVIEW // binary_count // max(rows_per_diff, 1)
    return min(max(count, _MIN_DIFFS_PER_BINARY), _MAX_DIFFS_PER_BINARY)


def _diff_row(old: Snapshot, new: Snapshot) -> RowDiff:
    diff = diff_snapshots(old, new)
    return RowDiff(
        changes=diff.changes[:_CHANGES_KEPT],
        top=diff.top(_TOP_SYMBOLS),
        count=len(diff.changes),
        delta=sum(change.delta for change in diff.changes),
        frames=diff.stack.frames[:_TOP_SYMBOLS] if diff.stack else (),
    )


def _symbol_sizes(old: Snapshot | None, new: Snapshot, components: Sequence[Component]) -> list[SymbolSize]:
    """Return the symbols of `new` with their change since `old`, and those of `old` that were removed."""
    find_component = component_finder(components)
    sizes: dict[tuple[str, str | None, str], dict[str | None, int]] = {}  # by name, file and region
    for owner, _, region, size, _ in new.rows:
        file = None if owner.name == PADDING else owner.file
        component = find_component(owner) if components else None
        by_component = sizes.setdefault((owner.name, file, region), {})
        by_component[component] = by_component.get(component, 0) + size

    deltas: Counter[tuple[str, str | None, str]] = Counter()  # by name, file and region
    if old:
        for change in diff_snapshots(old, new).changes:
            deltas[change.name, change.file, change.region] += change.delta

    symbols = []
    for (name, file, region), by_component in sizes.items():
        delta = deltas.pop((name, file, region), 0) if old else None
        shares = tuple(by_component.items())
        if len(shares) == 1:
            symbols.append(
                SymbolSize(name, file, region, component=shares[0][0], size=shares[0][1], delta=delta)
            )
        else:
            size = sum(by_component.values())
            symbols.append(
                SymbolSize(name, file, region, component=None, size=size, delta=delta, shares=shares)
            )
    # The changes that are left belong to symbols that the new build no longer has.
    for (name, file, region), delta in deltas.items():
        symbols.append(SymbolSize(name, file, region, component=None, size=0, delta=delta))
    return sorted(symbols, key=lambda symbol: (-max(symbol.size, abs(symbol.delta or 0)), -symbol.size))
