"""Deciding which symbol, file or other group of an old binary is which one of a new binary.

diff.py calls this, and reports the difference within each pair. Names alone would give noise: the compiler
renumbers statics and clones, and a renamed file would show as all its symbols removed and added again. Every
group ends up in exactly one pair, so the differences add up to their region's.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from footprint.binary.grouping import Group

# The old group and the new one. The old one is None for an addition, and the new one for a removal.
GroupPair = tuple[Group | None, Group | None]
_Key = Callable[[Group], Hashable]


def pair_by_name(
    old: Sequence[Group], new: Sequence[Group], renamed: Mapping[str, str]
) -> Iterator[GroupPair]:
    """Pair sections, files or components by name and region. `renamed` gives the new names of old files."""
    return _pair_by_key(old, new, key=lambda group: (renamed.get(group.name, group.name), group.region))


def pair_symbols(old: Sequence[Group], new: Sequence[Group]) -> list[GroupPair]:
    """Pair symbols in several rounds. Each round takes what the one before it left, and asks for less.

    The first four need the same name, file and region. Among those, equal sizes pair off before equal suffixes,
    because a new static renumbers all those after it. The last round finds symbols that moved to another file.
    """
    renamed = find_renamed_files(old, new)

    def identity(symbol: Group) -> Hashable:
        return symbol.name, renamed.get(symbol.file or "", symbol.file), symbol.region

    rounds: list[_Key] = [
        lambda symbol: (identity(symbol), symbol.suffix, symbol.size),
        lambda symbol: (identity(symbol), symbol.size),
        lambda symbol: (identity(symbol), symbol.suffix),
        identity,
    ]
    pairing = _SymbolPairing(old, new)
    for key in rounds:
        pairing.pair_by(key)
    pairing.pair_by(_unique_name_key(pairing.unpaired_old, pairing.unpaired_new))

    removed = [(symbol, None) for symbol in pairing.unpaired_old]
    added = [(None, symbol) for symbol in pairing.unpaired_new]
    return [*pairing.pairs, *removed, *added]


def find_renamed_files(old_symbols: Sequence[Group], new_symbols: Sequence[Group]) -> dict[str, str]:
    """Return the new name of each renamed file, by its old name.

    A file that is gone was renamed if at least half of its symbols are in one file that is new.
    """
    old_files = {symbol.file for symbol in old_symbols}
    new_files = {symbol.file for symbol in new_symbols}
    in_removed_files = [
        symbol for symbol in old_symbols if symbol.file not in new_files and not _is_label(symbol)
    ]
    in_added_files = _index(
        (symbol for symbol in new_symbols if symbol.file not in old_files), _name_and_region
    )

    shared_symbols: Counter[tuple[str, str]] = Counter()  # by old and new file
    for symbol in in_removed_files:
        same_name = in_added_files.get(_name_and_region(symbol), [])
        if len(same_name) == 1 and symbol.file and same_name[0].file:
            shared_symbols[symbol.file, same_name[0].file] += 1

    symbol_counts = Counter(symbol.file for symbol in in_removed_files)
    renamed: dict[str, str] = {}
    taken = set()
    for (old_file, new_file), count in shared_symbols.most_common():
        if old_file not in renamed and new_file not in taken and 2 * count >= symbol_counts[old_file]:
            renamed[old_file] = new_file
            taken.add(new_file)
    return renamed


class _SymbolPairing:
    """The pairs that have been found so far, and the symbols that are left."""

    def __init__(self, old: Sequence[Group], new: Sequence[Group]) -> None:
        self.pairs: list[GroupPair] = []
        self.unpaired_old = list(old)
        self.unpaired_new = list(new)

    def pair_by(self, key: _Key) -> None:
        """Pair the remaining symbols whose keys are equal."""
        results = list(_pair_by_key(self.unpaired_old, self.unpaired_new, key))
        self.pairs += [(old, new) for old, new in results if old and new]
        self.unpaired_old = [old for old, new in results if old and not new]
        self.unpaired_new = [new for old, new in results if new and not old]


def _unique_name_key(old: Sequence[Group], new: Sequence[Group]) -> _Key:
    """Return a key that pairs symbols by name and region, where each binary has exactly one such symbol."""
    old_counts, new_counts = Counter(map(_name_and_region, old)), Counter(map(_name_and_region, new))

    def key(symbol: Group) -> Hashable:
        name = _name_and_region(symbol)
        if old_counts[name] == new_counts[name] == 1 and not _is_label(symbol):
            return name
        return object()  # equal to no other key

    return key


def _pair_by_key(old: Sequence[Group], new: Sequence[Group], key: _Key) -> Iterator[GroupPair]:
    """Pair the groups with equal keys, in order. Each group that is left over is paired with None."""
    waiting = _index(reversed(old), key)  # reversed, so that pop() takes the first
    for group in new:
        if candidates := waiting.get(key(group)):
            yield candidates.pop(), group
        else:
            yield None, group
    for candidates in waiting.values():
        for group in reversed(candidates):
            yield group, None


def _index(groups: Iterable[Group], key: _Key) -> dict[Hashable, list[Group]]:
    by_key: dict[Hashable, list[Group]] = {}
    for group in groups:
        by_key.setdefault(key(group), []).append(group)
    return by_key


def _name_and_region(group: Group) -> tuple[str, str]:
    return group.name, group.region


def _is_label(group: Group) -> bool:
    return group.name.startswith("[")
