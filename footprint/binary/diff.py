"""What changed between two binaries.

Every command that compares binaries calls `diff_snapshots`. It sums each snapshot's rows with grouping/, pairs
the groups with pairing.py, and returns the differences as a `Diff`, which `render.views.diff` shows. Elastic bytes
are left out, so that a heap that shrinks to make room hides no growth.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from footprint.binary.common_rows import without_common_rows, without_objects_of_equal_size
from footprint.binary.figures import Owner, Region, Sizes, Source, pair_regions
from footprint.binary.grouping import Group, GroupBy, group_rows
from footprint.binary.pairing import GroupPair, find_renamed_files, pair_by_name, pair_symbols
from footprint.binary.paths import LINKER_INPUT_ENDINGS, object_file_name
from footprint.binary.snapshot import Snapshot
from footprint.binary.stack_diff import StackDiff, diff_stacks
from footprint.config.rules import Component

if TYPE_CHECKING:
    from footprint.binary.grouping.locations import SymbolLocator
    from footprint.binary.grouping.strings import StringUse

_LARGE_SYMBOL_BYTES = 256

ChangeKind = Literal["added", "removed", "resized", "moved"]


@dataclass(frozen=True)
class Change:
    """A symbol, file or other group whose size in one region changed, or that moved to another file."""

    name: str
    file: str | None
    region: str
    old: int
    new: int
    kind: ChangeKind  # one that moved may have been resized too
    old_file: str | None = None  # only if it moved
    chain: tuple[
        str, ...
    ] = ()  # for a symbol that is new or larger, what keeps it: root first, the symbol last
    from_library: bool = False  # the symbol is from an archive member, or from no known file
    suffix: str = field(default="", compare=False)  # of the new symbol; see Owner.suffix
    instances: tuple[int | None, int | None] = (None, None)  # old and new; only by template

    @property
    def delta(self) -> int:
        """The growth in bytes, which is negative for a saving."""
        return self.new - self.old

    @property
    def is_large_library_addition(self) -> bool:
        """Whether it is a large symbol that is new, and came from a library."""
        return self.kind == "added" and self.from_library and self.delta >= _LARGE_SYMBOL_BYTES


@dataclass(frozen=True)
class TotalChange:
    """One of text, data, bss and total, in both binaries."""

    name: str
    old: int
    new: int

    @property
    def delta(self) -> int:
        """The growth in bytes, which is negative for a saving."""
        return self.new - self.old


@dataclass(frozen=True)
class RegionChange:
    """The bytes in one region, in both binaries. A binary that lacks the region has 0."""

    name: str
    old: int
    new: int

    @property
    def delta(self) -> int:
        """The growth in bytes, which is negative for a saving."""
        return self.new - self.old


@dataclass(frozen=True)
class ToolchainChange:
    """The lines of the two binaries' .comment sections that tell their toolchains apart."""

    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass(frozen=True)
class Diff:
    """The differences between two binaries. The deltas of a region's changes add up to that region's."""

    by: GroupBy
    old_sizes: Sizes | None  # None unless both binaries' totals are known, and from the same source
    new_sizes: Sizes | None
    regions: tuple[RegionChange, ...]
    changes: tuple[Change, ...]  # largest first
    # Reasons to read the figures with care:
    toolchain_change: ToolchainChange | None = None
    shares_a_region: bool = True
    overflowed: tuple[Region, ...] = ()  # the new binary's regions that its content does not fit
    memories: tuple[RegionChange, ...] = ()  # the physical memories that both binaries have
    sources: tuple[Source, Source] = (Source.IMAGE, Source.IMAGE)  # old and new
    notes: tuple[str, ...] = ()  # those of the two binaries themselves
    stack: StackDiff | None = None  # only by symbol, and if both binaries were analysed
    is_stack_left_out: bool = False  # to save time; see symbol_diff.py
    # What only files can tell, unlike snapshots from the log:
    strings: "Mapping[str, StringUse]" = field(default_factory=dict)  # by string, by the change's name
    locator: "SymbolLocator | None" = None  # by symbol, for the new binary

    @property
    def totals(self) -> list[TotalChange]:
        """The changes in text, data, bss and total. The list is empty unless both binaries have these figures."""
        if self.old_sizes is None or self.new_sizes is None:
            return []
        old, new = self.old_sizes.as_metrics(), self.new_sizes.as_metrics()
        return [TotalChange(name, old[name], new[name]) for name in old]

    @property
    def size_changes(self) -> list[Change]:
        """The changes in size, largest first. This leaves out what only moved."""
        return [change for change in self.changes if change.delta]

    @property
    def moved_only_count(self) -> int:
        """How many symbols or files moved without a change in size. One that lies in two regions counts once."""
        return len({(change.name, change.file) for change in self.changes if not change.delta})

    @property
    def large_library_additions(self) -> list[Change]:
        """The large symbols that are new, came from a library, and have a chain that shows what pulled them in."""
        return [
            change
            for change in self.top(len(self.changes))
            if change.is_large_library_addition and change.chain
        ]

    def top(self, count: int) -> list[Change]:
        """Return the largest changes in size. A symbol in two regions appears once, with its larger change."""
        largest: dict[tuple[str, str | None], Change] = {}
        for change in self.size_changes:
            largest.setdefault((change.name, change.file), change)
        return list(largest.values())[:count]


def diff_snapshots(
    old: Snapshot,
    new: Snapshot,
    by: GroupBy = GroupBy.symbol,
    components: Sequence[Component] = (),
    *,
    depth: int | None = None,
) -> Diff:
    """Compare two binaries under a grouping. `components` and `depth` are as for `group_rows`.

    A region that was renamed is compared with its old self, and appears under its new name.
    """
    old = with_region_names_of(old, new)
    owners = {}
    if by is GroupBy.symbol:
        old_rows, new_rows = without_common_rows(old.rows, new.rows)
        if (old.source is Source.IMAGE) != (new.source is Source.IMAGE):
            old_rows, new_rows = without_objects_of_equal_size(old_rows, new_rows)
        old, new = replace(old, rows=tuple(old_rows)), replace(new, rows=tuple(new_rows))
        owners = {(row.owner.name, row.owner.suffix, row.owner.file): row.owner for row in new.rows}
    changes = []
    for pair in _pair_groups(old, new, by=by, components=components, depth=depth):
        if change := _describe_change(pair, new, owners):
            changes.append(change)
    changes.sort(key=lambda change: (-abs(change.delta), change.name, change.file or "", change.region))

    old_regions = {region.name: region.value_for_growth for region in old.regions}
    new_regions = {region.name: region.value_for_growth for region in new.regions}
    regions = [
        RegionChange(name, old_regions.get(name, 0), new_regions.get(name, 0))
        for name in new_regions | old_regions
    ]
    old_memories = {memory.name: memory.used for memory in old.memories}
    memories = [
        RegionChange(memory.name, old_memories[memory.name], memory.used)
        for memory in new.memories
        if memory.name in old_memories
    ]
    has_totals = old.source is new.source and new.source is not Source.MAP_ESTIMATE
    return Diff(
        by=by,
        old_sizes=old.sizes if has_totals else None,
        new_sizes=new.sizes if has_totals else None,
        memories=tuple(memories),
        sources=(old.source, new.source),
        notes=tuple(dict.fromkeys([*old.notes, *new.notes])),
        regions=tuple(regions),
        changes=tuple(changes),
        toolchain_change=_find_toolchain_change(old, new),
        shares_a_region=any(name in new_regions for name in old_regions),
        overflowed=tuple(region for region in new.regions if region.overflow),
        stack=diff_stacks(old, new) if by is GroupBy.symbol else None,
    )


def with_region_names_of(old: Snapshot, new: Snapshot) -> Snapshot:
    """Return the old snapshot with each renamed region under the name that it has in the new one."""
    renamed = pair_regions(old.regions, new.regions).renamed
    if not renamed:
        return old
    return replace(
        old,
        regions=tuple(replace(region, name=renamed.get(region.name, region.name)) for region in old.regions),
        rows=tuple(row._replace(region=renamed.get(row.region, row.region)) for row in old.rows),
    )


def sum_changes(changes: Sequence[Change], region: str) -> RegionChange:
    """Add up several changes in one region, such as those that `--top` leaves out."""
    return RegionChange(
        region, old=sum(change.old for change in changes), new=sum(change.new for change in changes)
    )


def _pair_groups(
    old: Snapshot, new: Snapshot, *, by: GroupBy, components: Sequence[Component], depth: int | None
) -> Iterable[GroupPair]:
    def groups(snapshot: Snapshot, by: GroupBy) -> list[Group]:
        rows = (row for row in snapshot.rows if not row.elastic)
        other = new if snapshot is old else old
        return group_rows(rows, by, components, depth=depth, compared_with=other.rows)

    if by is GroupBy.symbol:
        return pair_symbols(groups(old, by), groups(new, by))
    renamed = {}
    if by in (GroupBy.file, GroupBy.source):
        renamed = find_renamed_files(groups(old, GroupBy.symbol), groups(new, GroupBy.symbol))
    return pair_by_name(groups(old, by), groups(new, by), renamed)


def _describe_change(
    pair: GroupPair, new_snapshot: Snapshot, owners: Mapping[tuple[str, str, str | None], Owner]
) -> Change | None:
    """Return the change within a pair, if any. `owners` has the new binary's symbols by name, suffix and file."""
    old, new = pair
    if new is None:
        assert old is not None
        return Change(
            old.name,
            old.file,
            old.region,
            old=old.size,
            new=0,
            kind="removed",
            instances=(old.instances, None),
        )

    kind: ChangeKind
    old_file = None
    if old is None:
        kind = "added"
    elif _comparable_file(old.file) != _comparable_file(new.file):
        kind, old_file = "moved", old.file
    elif old.size != new.size:
        kind = "resized"
    else:
        return None

    old_size = old.size if old else 0
    owner = owners.get((new.name, new.suffix, new.file))
    chain = []
    if owner and new.size > old_size:
        chain = [link.name for link in new_snapshot.chain(owner)]
    return Change(
        name=new.name,
        file=new.file,
        region=new.region,
        old=old_size,
        new=new.size,
        kind=kind,
        old_file=old_file,
        chain=tuple(chain),
        from_library=owner is not None and _may_be_from_library(owner),
        suffix=new.suffix,
        instances=(old.instances if old else None, new.instances),
    )


def _comparable_file(file: str | None) -> str | None:
    """An object's folder is where the build put it, which says nothing about the source, so it is dropped."""
    if file and file.endswith(LINKER_INPUT_ENDINGS):
        return object_file_name(file)
    return file


def _may_be_from_library(owner: Owner) -> bool:
    """An archive member is spelled libc.a(memcpy.o). Without a map, a library's symbols have no file at all."""
    origin = owner.object or owner.file
    return not origin or origin.endswith(")")


def _find_toolchain_change(old: Snapshot, new: Snapshot) -> ToolchainChange | None:
    if not old.comment or not new.comment or old.comment == new.comment:
        return None
    only_old = tuple(line for line in old.comment if line not in new.comment)
    only_new = tuple(line for line in new.comment if line not in old.comment)
    return ToolchainChange(old=only_old or old.comment, new=only_new or new.comment)
