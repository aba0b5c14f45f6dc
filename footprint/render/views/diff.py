"""The view of `footprint diff`, and the parts of it that other commands reuse.

A `Diff` from `binary.diff` is shown as notes, a table of totals and regions, and a table of changes. This module
has the view for two files; revision_diff.py builds the one for two revisions from the same parts. `check`,
`bisect`, `trend` and others show their symbol changes with them too.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from footprint.binary.diff import Change, Diff, RegionChange, sum_changes
from footprint.binary.figures import SIZE_NAMES, Source, overflow_message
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
    plural,
    rest_label,
    split_top,
    table_of_objects,
)
from footprint.render.sources import source_note
from footprint.render.views.stack_changes import stack_blocks, stack_diff_json

if TYPE_CHECKING:
    from footprint.history.revisions import RevisionDiffs

CHANGE_COLUMNS = (
    "name",
    "file",
    "region",
    "old",
    "new",
    "delta",
    "change",
)  # the keys of `change_json` that CSV has
_CHAINS_SHOWN = 5
_NAME_WIDTH_IN_CHAIN = 80


def diff_view(result: "FileDiff | RevisionDiffs", top: int) -> View:
    """Return the view of `footprint diff`, whether it compared files or revisions."""
    if isinstance(result, FileDiff):
        return file_diff_view(result.old, result.new, result.diff, top=top)

    from footprint.render.views.revision_diff import revision_diff_view  # slow to import, like its result

    return revision_diff_view(result, top)


def file_diff_view(old: str, new: str, diff: Diff, top: int) -> View:
    """Return the view of a diff between the files named `old` and `new`. `top` shortens only the table."""
    return View(
        json=lambda: {"old": old, "new": new, **diff_json(diff)},
        blocks=lambda: [Heading(f"{old} → {new}"), *diff_blocks(diff, top)],
        csv=lambda: table_of_objects(CHANGE_COLUMNS, [change_json(change) for change in diff.changes]),
    )


def diff_json(diff: Diff) -> dict[str, object]:
    """Return a diff as JSON. The deltas of the totals are null where a map alone does not tell them."""
    deltas = {total.name: total.delta for total in diff.totals}
    return {
        "delta": {name: deltas.get(name) for name in SIZE_NAMES},
        "regions": [region_json(region) for region in diff.regions],
        "memories": [region_json(memory) for memory in diff.memories],
        "rows": [change_json(change) for change in diff.changes],
        "notes": diff_notes(diff),
        "stack": stack_diff_json(diff.stack),
    }


def region_json(region: RegionChange) -> dict[str, object]:
    """Return the change of a region, or of a physical memory, as JSON."""
    return {"name": region.name, "old": region.old, "new": region.new, "delta": region.delta}


def change_json(change: Change) -> dict[str, object]:
    """Return one change as the JSON row that all commands share."""
    return {
        "name": change.name,
        "file": change.file,
        "region": change.region,
        "old": change.old,
        "new": change.new,
        "delta": change.delta,
        "change": change.kind,
        "old_file": change.old_file,
        "chain": list(change.chain),
    }


def diff_blocks(diff: Diff, top: int) -> list[Block]:
    """Return a whole diff for people: its notes, its totals and regions, its `top` largest changes, and its stack."""
    notes = [Line(note, "warn") for note in diff_notes(diff)]
    rows = [(total.name, total.old, total.new, Delta(total.delta)) for total in diff.totals]
    for prefix, changes in (("region", diff.regions), ("memory", diff.memories)):
        rows += [
            (f"{prefix}:{change.name}", change.old, change.new, Delta(change.delta))
            for change in changes
            if change.old or change.new
        ]
    return [
        *notes,
        Table(("", "old", "new", "change"), rows),
        *change_blocks(diff, top),
        *stack_blocks(diff.stack, top),
    ]


def change_blocks(diff: Diff, top: int) -> list[Block]:
    """Return the table of the largest changes, a count of what only moved, and what pulled in library code."""
    blocks: list[Block] = []
    if changes := diff.size_changes:
        blocks.append(_change_table(changes, diff.by, top))
    else:
        blocks.append(Line(f"No {diff.by} changed size."))
    if moved := diff.moved_only_count:
        blocks.append(Line(f"{plural(moved, diff.by)} moved without a change in size.", "dim"))
    for change in diff.large_library_additions[:_CHAINS_SHOWN]:
        blocks.append(Line(f"{change.name} is new, through {chain_text(change)}"))
    return blocks


def chain_text(change: Change) -> str:
    """Return the references that lead to a symbol, such as `reset → main → printf`, without the symbol itself."""
    return " → ".join(clipped(name, _NAME_WIDTH_IN_CHAIN) for name in change.chain[:-1])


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
    elif diff.sources.count(Source.IMAGE) == 1:
        notes.append(
            "One is read from its map alone and the other from its image, so part of the change may come from "
            "that, and the totals are not compared. Pass two maps or two images."
        )
    elif Source.MAP_ESTIMATE in diff.sources:
        notes.append(source_note(Source.MAP_ESTIMATE))
    return [*notes, *diff.notes]


def _change_table(changes: Sequence[Change], by: GroupBy, top: int) -> Table:
    """Return the largest changes, and for each region one row that sums the rest."""
    shown, rest = split_top(changes, top)
    rows: list[list[Cell]] = [
        [
            Delta(change.delta),
            change.old,
            change.new,
            change.region,
            change.kind,
            Code(change.name),
            change.file,
        ]
        for change in shown
    ]
    for region in dict.fromkeys(change.region for change in rest):
        in_region = [change for change in rest if change.region == region]
        total = sum_changes(in_region, region)
        rows.append([Delta(total.delta), total.old, total.new, region, None, rest_label(in_region), None])
    columns = ["change", "old", "new", "region", "", str(by)]
    if by is GroupBy.symbol:
        columns.append("file")
    return Table(columns, [row[: len(columns)] for row in rows])
