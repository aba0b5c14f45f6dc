"""The result of `diff` between revisions, which may cover several binaries. `views.diff` shows each one."""

from collections.abc import Iterator

from footprint.binary.figures import SIZE_NAMES
from footprint.history.revisions import BinaryDiff, RevisionDiffs
from footprint.render.document import Block, Heading, View, short_sha, table_of_objects
from footprint.render.views.diff import (
    CHANGE_COLUMNS,
    diff_blocks,
    diff_json,
    diff_notes,
    diff_rows_json,
    more_csv_columns,
    region_json,
)
from footprint.render.views.log import failure_blocks, failure_json
from footprint.render.views.stack_changes import stack_diff_json


def revision_diff_view(result: RevisionDiffs, top: int) -> View:
    """Show each binary's diff under a heading of its own. JSON and CSV merge their rows into one list."""
    return View(
        json=lambda: _json(result),
        blocks=lambda: list(_blocks(result, top)),
        csv=lambda: table_of_objects(
            (*CHANGE_COLUMNS, "series", "binary", *more_csv_columns(result.by)), _rows(result)
        ),
    )


def revision_name(sha: str | None) -> str:
    """Return a short SHA, or for None the words "working tree"."""
    return short_sha(sha) if sha else "working tree"


def _names(binary: BinaryDiff) -> dict[str, object]:
    return {"series": binary.series, "binary": binary.binary}


def _rows(result: RevisionDiffs) -> list[dict[str, object]]:
    return [
        {**row, **_names(binary)}
        for binary in result.binaries
        if binary.diff
        for row in diff_rows_json(binary.diff)
    ]


def _json(result: RevisionDiffs) -> dict[str, object]:
    regions, memories, notes, binaries = [], [], [], []
    for binary in result.binaries:
        delta = None
        if binary.diff:
            delta = diff_json(binary.diff)["delta"]
            notes += diff_notes(binary.diff)
            regions += [region_json(region) | _names(binary) for region in binary.diff.regions]
            memories += [region_json(memory) | _names(binary) for memory in binary.diff.memories]
        failures = [failure_json(failure) for _, failure in binary.failures]
        stack = stack_diff_json(binary.diff.stack) if binary.diff else None
        binaries.append({**_names(binary), "delta": delta, "failures": failures, "stack": stack})
    return {
        "old": result.old,
        "new": result.new,
        "delta": result.total_delta or dict.fromkeys(SIZE_NAMES),
        "regions": regions,
        "memories": memories,
        "rows": _rows(result),
        "notes": notes,
        "binaries": binaries,
    }


def _blocks(result: RevisionDiffs, top: int) -> Iterator[Block]:
    for binary in result.binaries:
        yield Heading(
            f"{binary.series}/{binary.binary}: {revision_name(result.old)} → {revision_name(result.new)}"
        )
        for sha, failure in binary.failures:
            yield from failure_blocks(revision_name(sha), failure, None)
        if binary.diff:
            yield from diff_blocks(binary.diff, top)
