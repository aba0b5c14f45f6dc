"""What changed between two binaries, without the noise of renumbered clones and moved files."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from footprint.binary.figures import Owner, Region, Sizes
from footprint.binary.grouping import Group, GroupBy, group
from footprint.binary.paths import object_file_name
from footprint.binary.snapshot import Snapshot
from footprint.config.rules import Component

Pair = tuple[Group | None, Group | None]


@dataclass(frozen=True)
class Change:
    name: str
    file: str | None
    region: str
    old: int
    new: int
    kind: Literal["added", "removed", "resized", "moved"]
    old_file: str | None = None
    chain: tuple[str, ...] = ()  # for a symbol that is new or larger: root first, the symbol last
    from_library: bool = False

    @property
    def delta(self) -> int:
        return self.new - self.old


@dataclass(frozen=True)
class RegionChange:
    name: str
    old: int
    new: int

    @property
    def delta(self) -> int:
        return self.new - self.old


@dataclass(frozen=True)
class ToolchainChange:
    """The lines of the two binaries' .comment sections that tell their toolchains apart."""

    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass(frozen=True)
class Diff:
    by: GroupBy
    old_sizes: Sizes | None
    new_sizes: Sizes | None
    regions: tuple[RegionChange, ...]
    changes: tuple[Change, ...]  # largest first
    # Reasons to read the figures with care:
    toolchain_change: ToolchainChange | None = None
    shares_a_region: bool = True
    overflowed: tuple[Region, ...] = ()  # the new binary's regions that its content does not fit

    def top(self, count: int) -> list[Change]:
        """The largest changes, each symbol once although it may lie in two regions."""
        first = {(each.name, each.file): each for each in reversed(self.changes) if each.delta}
        return [each for each in self.changes if first.get((each.name, each.file)) is each][:count]


def diff_snapshots(
    old: Snapshot, new: Snapshot, by: GroupBy = GroupBy.symbol, components: Sequence[Component] = ()
) -> Diff:
    def groups(snapshot: Snapshot, by: GroupBy) -> list[Group]:
        return group((row for row in snapshot.rows if not row.elastic), by, components)

    before, after = groups(old, by), groups(new, by)
    pairs: Iterable[Pair]
    if by is GroupBy.symbol:
        pairs = _match_symbols(before, after, _renamed_files(before, after))
    else:
        renamed = (
            _renamed_files(groups(old, GroupBy.symbol), groups(new, GroupBy.symbol))
            if by is GroupBy.file
            else {}
        )
        pairs = _match(before, after, lambda each: (renamed.get(each.name, each.name), each.region))
    owners = {row.owner[:3]: row.owner for row in new.rows} if by is GroupBy.symbol else {}
    changes = [change for pair in pairs if (change := _change(*pair, new, owners))]
    changes.sort(key=lambda each: (-abs(each.delta), each.name, each.file or "", each.region))
    held = [{region.name: region.value_for_growth for region in snapshot.regions} for snapshot in (old, new)]
    regions = tuple(
        RegionChange(name, held[0].get(name, 0), held[1].get(name, 0)) for name in held[1] | held[0]
    )
    return Diff(
        by=by,
        old_sizes=old.sizes,
        new_sizes=new.sizes,
        regions=regions,
        changes=tuple(changes),
        toolchain_change=_toolchain_change(old, new),
        shares_a_region=not held[0].keys().isdisjoint(held[1]),
        overflowed=tuple(region for region in new.regions if (region.free or 0) < 0),
    )


def _toolchain_change(old: Snapshot, new: Snapshot) -> ToolchainChange | None:
    if not old.comment or not new.comment or old.comment == new.comment:
        return None
    only_old = tuple(line for line in old.comment if line not in new.comment)
    only_new = tuple(line for line in new.comment if line not in old.comment)
    return ToolchainChange(old=only_old or old.comment, new=only_new or new.comment)


def _change(
    old: Group | None, new: Group | None, snapshot: Snapshot, owners: dict[tuple[str, str, str | None], Owner]
) -> Change | None:
    if new is None:
        assert old is not None
        return Change(old.name, old.file, old.region, old.size, 0, "removed")
    moved = old is not None and _location(old.file) != _location(new.file)
    if old and old.size == new.size and not moved:
        return None
    old_size = old.size if old else 0
    owner = owners.get((new.name, new.suffix, new.file))
    chain = snapshot.chain(owner) if owner and new.size > old_size else []
    return Change(
        new.name,
        new.file,
        new.region,
        old_size,
        new.size,
        "moved" if moved else "resized" if old else "added",
        old.file if old and moved else None,
        tuple(link.name for link in chain),
        from_library=owner is not None and (owner.object or owner.file or ")").endswith(")"),
    )


def _location(file: str | None) -> str | None:
    """An object's folder is where the build put it, which says nothing of the source."""
    return object_file_name(file) if file and file.endswith((".o", ".obj", ")")) else file


def _bucket(groups: Iterable[Group], key: Callable[[Group], Hashable]) -> dict[Hashable, list[Group]]:
    buckets: dict[Hashable, list[Group]] = {}
    for each in groups:
        buckets.setdefault(key(each), []).append(each)
    return buckets


def _match(
    before: Iterable[Group], after: Iterable[Group], key: Callable[[Group], Hashable]
) -> Iterator[Pair]:
    """Pair the groups of equal key in order; those left over stand alone."""
    waiting = _bucket(reversed(list(before)), key)
    for new in after:
        candidates = waiting.get(key(new))
        yield candidates.pop() if candidates else None, new
    yield from ((old, None) for candidates in waiting.values() for old in reversed(candidates))


def _match_symbols(before: list[Group], after: list[Group], renamed: dict[str, str]) -> Iterator[Pair]:
    def place(each: Group) -> tuple[str, str | None, str]:
        return each.name, renamed.get(each.file or "", each.file), each.region

    def name_alone(each: Group) -> Hashable:
        name = (each.name, each.region)
        return name if counts[name] == (1, 1) and not each.name.startswith("[") else object()

    counts: dict[tuple[str, str], tuple[int, int]] = {}
    # Equal sizes pair off before equal suffixes, because a new static renumbers all those after it.
    keys: list[Callable[[Group], Hashable]] = [
        lambda each: (place(each), each.suffix, each.size),
        lambda each: (place(each), each.size),
        lambda each: (place(each), each.suffix),
        place,
        name_alone,
    ]
    for key in keys:
        if key is name_alone:
            old, new = (Counter((each.name, each.region) for each in side) for side in (before, after))
            counts = {name: (old[name], new[name]) for name in old | new}
        pairs = list(_match(before, after, key))
        yield from (pair for pair in pairs if all(pair))
        before = [old for old, new in pairs if old and not new]
        after = [new for old, new in pairs if new and not old]
    yield from ((old, None) for old in before)
    yield from ((None, new) for new in after)


def _renamed_files(before: Sequence[Group], after: Sequence[Group]) -> dict[str, str]:
    """A file that is gone was renamed if most of its symbols are in one file that is new."""
    old_files, new_files = {each.file for each in before}, {each.file for each in after}
    gone = [each for each in before if each.file not in new_files and not each.name.startswith("[")]
    fresh = _bucket(
        (each for each in after if each.file not in old_files), lambda each: (each.name, each.region)
    )
    votes: Counter[tuple[str, str]] = Counter()
    for old in gone:
        if len(namesakes := fresh.get((old.name, old.region), [])) == 1 and old.file and namesakes[0].file:
            votes[old.file, namesakes[0].file] += 1
    symbols = Counter(each.file for each in gone)
    renamed: dict[str, str] = {}
    taken = set()
    for (old_file, new_file), count in votes.most_common():
        if old_file not in renamed and new_file not in taken and 2 * count >= symbols[old_file]:
            renamed[old_file] = new_file
            taken.add(new_file)
    return renamed
