"""What changed between two binaries, without the noise of renumbered clones and moved files."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from footprint.binary.figures import Owner, Sizes, overflow_message
from footprint.binary.grouping import By, Group, group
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
class Diff:
    by: By
    old_sizes: Sizes | None
    new_sizes: Sizes | None
    regions: tuple[RegionChange, ...]
    changes: tuple[Change, ...]  # largest first
    notes: tuple[str, ...] = ()  # reasons to read the figures with care

    def top(self, count: int) -> list[Change]:
        """The largest changes, each symbol once although it may lie in two regions."""
        first = {(each.name, each.file): each for each in reversed(self.changes) if each.delta}
        return [each for each in self.changes if first.get((each.name, each.file)) is each][:count]


def diff(old: Snapshot, new: Snapshot, by: By = By.symbol, components: Sequence[Component] = ()) -> Diff:
    def groups(snapshot: Snapshot, by: By) -> list[Group]:
        return group((row for row in snapshot.rows if not row.elastic), by, components)

    before, after = groups(old, by), groups(new, by)
    pairs: Iterable[Pair]
    if by is By.symbol:
        pairs = _match_symbols(before, after, _renamed_files(before, after))
    else:
        renamed = _renamed_files(groups(old, By.symbol), groups(new, By.symbol)) if by is By.file else {}
        pairs = _match(before, after, lambda each: (renamed.get(each.name, each.name), each.region))
    owners = {row.owner[:3]: row.owner for row in new.rows} if by is By.symbol else {}
    changes = [change for pair in pairs if (change := _change(*pair, new, owners))]
    changes.sort(key=lambda each: (-abs(each.delta), each.name, each.file or "", each.region))
    held = [{region.name: region.held for region in snapshot.regions} for snapshot in (old, new)]
    regions = tuple(
        RegionChange(name, held[0].get(name, 0), held[1].get(name, 0)) for name in held[1] | held[0]
    )
    return Diff(by, old.sizes, new.sizes, regions, tuple(changes), tuple(_notes(old, new)))


def _notes(old: Snapshot, new: Snapshot) -> Iterator[str]:
    if old.comment and new.comment and old.comment != new.comment:
        before, after = (
            "; ".join([line for line in one if line not in other] or one)
            for one, other in ((old.comment, new.comment), (new.comment, old.comment))
        )
        yield f"The toolchains differ, so part of the change may be theirs: {before} → {after}"
    if not {region.name for region in old.regions} & {region.name for region in new.regions}:
        yield "The two have no region in common; does one of them lack its map?"
    if overflow := overflow_message(new.regions):
        yield f"The new link failed: {overflow}."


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
