"""The result of `diff`, and the symbol changes that other commands show."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from footprint.binary.diff import Change, Diff
from footprint.binary.figures import overflow_message
from footprint.binary.grouping import GroupBy
from footprint.history.diff import FileDiff
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Delta,
    Heading,
    Line,
    Table,
    View,
    clipped,
    more,
    plural,
    record_table,
    split_top,
)
from footprint.render.views.size import BERKELEY

if TYPE_CHECKING:
    from footprint.history.revisions import RevisionDiffs

ROW_KEYS = ("name", "file", "region", "old", "new", "delta", "change")
_LARGE_SYMBOL = 256
_CHAINS_SHOWN = 5


def diff_view(result: "FileDiff | RevisionDiffs", top: int) -> View:
    """Show the result of `footprint diff`, whether it compared files or revisions."""
    if isinstance(result, FileDiff):
        return file_diff_view(result.old, result.new, result.diff, top=top)

    from footprint.render.views.revision_diff import revision_diff_view  # slow to import, like its result

    return revision_diff_view(result, top)


def file_diff_view(old: str, new: str, diff: Diff, top: int) -> View:
    return View(
        lambda: {"old": old, "new": new, **diff_json(diff)},
        lambda: [Heading(f"{old} → {new}"), *diff_blocks(diff, top)],
        lambda: record_table(ROW_KEYS, [change_json(change) for change in diff.changes]),
    )


def change_json(change: Change) -> dict[str, object]:
    values = (change.name, change.file, change.region, change.old, change.new, change.delta, change.kind)
    return {
        **dict(zip(ROW_KEYS, values, strict=True)),
        "old_file": change.old_file,
        "chain": list(change.chain),
    }


def diff_json(diff: Diff) -> dict[str, object]:
    totals = {name: new - old for name, old, new in _totals(diff)}
    return {
        "delta": {name: totals.get(name) for name in BERKELEY},
        "regions": [
            {"name": each.name, "old": each.old, "new": each.new, "delta": each.delta}
            for each in diff.regions
        ],
        "rows": [change_json(change) for change in diff.changes],
        "notes": list(diff_notes(diff)),
    }


def diff_blocks(diff: Diff, top: int) -> list[Block]:
    figures = [
        *_totals(diff),
        *((f"region:{region.name}", region.old, region.new) for region in diff.regions),
    ]
    blocks: list[Block] = [Line(note, "warn") for note in diff_notes(diff)]
    blocks.append(
        Table(
            ("", "old", "new", "change"), [(name, old, new, Delta(new - old)) for name, old, new in figures]
        )
    )
    return [*blocks, *change_blocks(diff, top)]


def change_blocks(diff: Diff, top: int) -> list[Block]:
    changes = [change for change in diff.changes if change.delta]
    blocks: list[Block] = (
        [_change_table(changes, diff.by, top)] if changes else [Line(f"No {diff.by} changed size.")]
    )
    if moved := len({(each.name, each.file) for each in diff.changes if not each.delta}):
        blocks.append(Line(f"{plural(moved, diff.by)} moved without a change in size.", "dim"))
    pulled_in = [
        change
        for change in diff.top(len(changes))
        if change.kind == "added" and change.from_library and change.chain and change.delta >= _LARGE_SYMBOL
    ]
    return blocks + [
        Line(f"{each.name} is new, through {chain_text(each)}") for each in pulled_in[:_CHAINS_SHOWN]
    ]


def chain_text(change: Change) -> str:
    return " → ".join(clipped(name, 80) for name in change.chain[:-1])


def _totals(diff: Diff) -> list[tuple[str, int, int]]:
    if diff.old_sizes is None or diff.new_sizes is None:
        return []
    old, new = diff.old_sizes.as_metrics(), diff.new_sizes.as_metrics()
    return [(name, old[name], new[name]) for name in BERKELEY]


def _change_table(changes: Sequence[Change], by: GroupBy, top: int) -> Table:
    shown, rest = split_top(changes, top)
    rows: list[list[Cell]] = [
        [Delta(each.delta), each.old, each.new, each.region, each.kind, Code(each.name), each.file]
        for each in shown
    ]
    for region in dict.fromkeys(each.region for each in rest):
        others = [each for each in rest if each.region == region]
        old, new = sum(each.old for each in others), sum(each.new for each in others)
        rows.append([Delta(new - old), old, new, region, None, more(others), None])
    columns = ("change", "old", "new", "region", "", str(by), "file")[: 7 if by is GroupBy.symbol else 6]
    return Table(columns, [row[: len(columns)] for row in rows])


def diff_notes(diff: Diff) -> list[str]:
    """Return the reasons to read a diff with care, as sentences."""
    notes = []
    if change := diff.toolchain_change:
        old, new = "; ".join(change.old), "; ".join(change.new)
        notes.append(f"The toolchains differ, so part of the change may be theirs: {old} → {new}")
    if not diff.shares_a_region:
        notes.append("The two have no region in common; does one of them lack its map?")
    if diff.overflowed:
        notes.append(f"The new link failed: {overflow_message(diff.overflowed)}.")
    return notes
