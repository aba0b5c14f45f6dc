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
from footprint.binary.grouping.locations import SymbolLocation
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
from footprint.render.views.groups import (
    LOCATION_KEYS,
    location_json,
    place_text,
    string_cell,
    string_json,
    symbol_names,
    tree_lines,
    users_text,
)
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
_MORE_CSV_COLUMNS = {
    GroupBy.symbol: LOCATION_KEYS,
    GroupBy.template: ("old_instances", "new_instances"),
    GroupBy.string: ("copies", "users"),
}
_STACK_LEFT_OUT = "The stacks were not compared, which is slow for this much code; --stack compares them."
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
        csv=lambda: table_of_objects((*CHANGE_COLUMNS, *more_csv_columns(diff.by)), _csv_rows(diff)),
    )


def diff_json(diff: Diff) -> dict[str, object]:
    """Return a diff as JSON. The deltas of the totals are null where a map alone does not tell them."""
    deltas = {total.name: total.delta for total in diff.totals}
    return {
        "delta": {name: deltas.get(name) for name in SIZE_NAMES},
        "regions": [region_json(region) for region in diff.regions],
        "memories": [region_json(memory) for memory in diff.memories],
        "rows": diff_rows_json(diff),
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


def diff_rows_json(diff: Diff) -> list[dict[str, object]]:
    """Return the changes as `footprint diff` lists them: with the keys that their grouping adds."""
    rows = [change_json(change) for change in diff.changes]
    if diff.by is GroupBy.symbol:
        for row, location in zip(rows, _locations(diff, diff.changes), strict=True):
            row |= location_json(location)
    elif diff.by is GroupBy.template:
        for row, change in zip(rows, diff.changes, strict=True):
            row["old_instances"], row["new_instances"] = _instances(change) or (None, None)
    elif diff.by is GroupBy.string:
        for row, change in zip(rows, diff.changes, strict=True):
            row |= string_json(diff.strings.get(change.name))
    return rows


def more_csv_columns(by: GroupBy) -> Sequence[str]:
    """Return the columns that a grouping adds to CSV, after all the others."""
    return _MORE_CSV_COLUMNS.get(by, ())


def _csv_rows(diff: Diff) -> list[dict[str, object]]:
    rows = diff_rows_json(diff)
    if diff.by is GroupBy.string:
        for row, change in zip(rows, diff.changes, strict=True):
            row["users"] = users_text(diff.strings.get(change.name), top=0)
    return rows


def _locations(diff: Diff, changes: Sequence[Change]) -> list[SymbolLocation]:
    """Return where symbols are in the new file. One that was removed is nowhere, nor is any of a revision."""
    present = [change for change in changes if change.new]
    found = iter(diff.locator.locate(present) if diff.locator else ())
    return [next(found, SymbolLocation()) if change.new else SymbolLocation() for change in changes]


def _instances(change: Change) -> tuple[int, int] | None:
    old, new = change.instances
    return (old or 0, new or 0) if old or new else None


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
        *([Line(_STACK_LEFT_OUT, "dim")] if diff.is_stack_left_out else []),
    ]


def change_blocks(diff: Diff, top: int) -> list[Block]:
    """Return the table of the largest changes, a count of what only moved, and what pulled in library code."""
    blocks: list[Block] = []
    changes = diff.size_changes
    if not changes:
        blocks.append(Line(f"No {diff.by} changed size."))
    elif diff.by is GroupBy.folder:
        blocks.append(_folder_table(changes, top))
    else:
        blocks.append(_change_table(diff, changes, top))
    if moved := diff.moved_only_count:
        blocks.append(Line(f"{plural(moved, diff.by)} moved without a change in size.", "dim"))
    for change in diff.large_library_additions[: min(top or _CHAINS_SHOWN, _CHAINS_SHOWN)]:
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


def _change_table(diff: Diff, changes: Sequence[Change], top: int) -> Table:
    """Return the largest changes, and for each region one row that sums the rest."""
    shown, rest = split_top(changes, top)
    columns = _group_columns(diff, shown, top)
    rows: list[list[Cell]] = [
        [Delta(change.delta), change.old, change.new, change.region, change.kind, *cells]
        for change, *cells in zip(shown, *columns.values(), strict=True)
    ]
    for region in dict.fromkeys(change.region for change in rest):
        in_region = [change for change in rest if change.region == region]
        total = sum_changes(in_region, region)
        labels = [rest_label(in_region) if title == diff.by else None for title in columns]
        rows.append([Delta(total.delta), total.old, total.new, region, None, *labels])
    return Table(("change", "old", "new", "region", "", *columns), rows)


def _group_columns(diff: Diff, changes: Sequence[Change], top: int) -> dict[str, Sequence[Cell]]:
    """Return the columns that say what changed, by their titles."""
    if diff.by is GroupBy.symbol:
        located = zip(changes, _locations(diff, changes), strict=True)
        places = [place_text(change.file, location) for change, location in located]
        return {"symbol": symbol_names(changes, diff.changes), "file": places}
    names = [Code(change.name) for change in changes]
    if diff.by is GroupBy.template:
        counts = [_instances(change) for change in changes]
        return {
            "instances": [f"{each[0]:,} → {each[1]:,}" if each else None for each in counts],
            "template": names,
        }
    if diff.by is GroupBy.string:
        return {
            "string": [string_cell(change.name, top) for change in changes],
            "used by": [users_text(diff.strings.get(change.name), top) for change in changes],
        }
    return {str(diff.by): names}


def _folder_table(changes: Sequence[Change], top: int) -> Table:
    """Return each region's tree of the folders that changed.

    It has no columns for the old and new size, which would leave out the folders below that did not change.
    """
    rows: list[list[Cell]] = []
    for region in dict.fromkeys(change.region for change in changes):
        folders = [(change.name, change) for change in changes if change.region == region]
        for line in tree_lines(folders, lambda change: abs(change.delta), top):
            rows.append([Delta(sum_changes(line.contents, region).delta), region, line.label])
    return Table(("change", "region", "folder"), rows)
