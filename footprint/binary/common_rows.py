"""Setting aside the rows that two binaries share, which is nearly all of them from one commit to the next.

`diff.diff_snapshots` then groups and pairs only the rest.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress
from operator import ne

from footprint.binary.figures import PADDING, Row

_MOST_OUT_OF_LINE = 0.15  # as a share of the rows


def without_common_rows(old: Sequence[Row], new: Sequence[Row]) -> tuple[Sequence[Row], Sequence[Row]]:
    """Return the rows that a diff by symbol needs in order to find the same changes as it would with all.

    Those are the rows that differ, and any others of the same name, since `pairing` chooses among namesakes. A
    file must not seem to be new or gone if it is not, or it could be taken for a renamed one; so such a file keeps
    all its rows.
    """
    names = _names_that_differ(old, new)
    old_named = [row for row in old if row.owner.name in names]
    new_named = [row for row in new if row.owner.name in names]
    files = _files(old_named) ^ _files(new_named)
    if not files:
        return old_named, new_named
    return (
        [row for row in old if row.owner.name in names or _file(row) in files],
        [row for row in new if row.owner.name in names or _file(row) in files],
    )


def _names_that_differ(old: Sequence[Row], new: Sequence[Row]) -> set[str]:
    """Return at least the name of each row that is not in both, or not as often."""
    if len(old) == len(
        new
    ):  # where symbols were only resized, the rows line up, and that is quickest to compare
        pairs = list(compress(zip(old, new, strict=True), map(ne, old, new)))
        if len(pairs) <= len(old) * _MOST_OUT_OF_LINE:
            return {row.owner.name for pair in pairs for row in pair}
    old_set, new_set = set(old), set(new)
    if len(old_set) < len(old) or len(new_set) < len(new):  # a set cannot tell how often a row occurs
        return {row.owner.name for row in (*old, *new)}
    return {row.owner.name for row in old_set ^ new_set}


def _files(rows: Iterable[Row]) -> set[str | None]:
    return {_file(row) for row in rows if not row.elastic}


def _file(row: Row) -> str | None:
    return None if row.owner.name == PADDING else row.owner.file


def without_objects_of_equal_size(old: Sequence[Row], new: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """Leave out the rows of each object file that has the same bytes in a region on both sides.

    This is for a map beside an ELF file. A map has no statics and no symbol sizes, so it divides an unchanged
    object in another way, and its symbols would seem to have changed.
    """
    growth: Counter[tuple[str | None, str]] = Counter()
    for sign, rows in ((-1, old), (1, new)):
        for row in rows:
            growth[row.owner.object, row.region] += sign * row.size

    def changed(rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows if not row.owner.object or growth[row.owner.object, row.region]]

    return changed(old), changed(new)
