"""What `footprint bisect` prints, from the result of `history.bisect`.

The text has a section for each culprit and each spread change, with its symbols as `views.diff` shows them, and
ends with a summary and the notes. JSON and CSV have a record for each metric of each change.
"""

from collections.abc import Iterator, Sequence

from footprint.binary.stack_summary import is_stack_metric
from footprint.git.repository import Commit
from footprint.history.bisect import (
    BisectResult,
    BuildsInPartOfRange,
    NeverBuilds,
    SizeChange,
    StackNotCompared,
    StartMoved,
)
from footprint.render.document import Block, Heading, Line, Table, View, plural, short_sha, table_of_objects
from footprint.render.views.diff import change_blocks, change_json, diff_notes
from footprint.render.views.stack_changes import stack_blocks, stack_diff_json
from footprint.render.views.trend import deltas_text

_CSV_COLUMNS = ("kind", "sha", "previous_sha", "series", "binary", "metric", "delta", "author", "subject")


def bisect_view(result: BisectResult, top: int) -> View:
    """Return the result of `bisect` in every output format. The text shows `top` symbols a change, or all for 0."""
    return View(
        json=lambda: {
            "old": result.old,
            "new": result.new,
            "build_count": result.build_count,
            "culprits": _records(result.culprits),
            "spread": _records(result.spread),
            "notes": _notes(result),
        },
        blocks=lambda: list(_blocks(result, top)),
        csv=lambda: _csv(result),
    )


def _records(changes: Sequence[SizeChange]) -> list[dict[str, object]]:
    records: list[dict[str, object]] = []
    for change in changes:
        only_commit = change.only_commit
        symbols = change.diff.changes if change.diff else []
        for metric, delta in (change.deltas | dict.fromkeys(change.changed_bounds)).items():
            records.append(
                {
                    "sha": change.new.sha,
                    "series": change.series,
                    "binary": change.binary,
                    "metric": metric,
                    "delta": delta,
                    "previous_sha": change.old.sha,
                    "commits": [commit.sha for commit in change.commits],
                    "author": only_commit.author if only_commit else None,
                    "subject": only_commit.subject if only_commit else None,
                    "symbols": [change_json(symbol) for symbol in symbols],
                    "stack": stack_diff_json(change.diff.stack)
                    if change.diff and is_stack_metric(metric)
                    else None,
                }
            )
    return records


def _csv(result: BisectResult) -> Table:
    records = [{"kind": "culprit", **record} for record in _records(result.culprits)]
    records += [{"kind": "spread", **record} for record in _records(result.spread)]
    return table_of_objects(_CSV_COLUMNS, records)


def _notes(result: BisectResult) -> list[str]:
    """Return the notes as sentences. The JSON has these too, so scripts may depend on their wording."""
    sentences = []
    for note in result.notes:
        match note:
            case StartMoved():
                sentences.append(
                    f"{short_sha(note.requested)} is off the first-parent line of {short_sha(result.new)}, "
                    f"so the search starts at {short_sha(result.old)}."
                )
            case BuildsInPartOfRange():
                first, last = short_sha(note.first), short_sha(note.last)
                sentences.append(f"{note.series}/{note.binary} builds only from {first} to {last}.")
            case NeverBuilds():
                sentences.append(f"{note.series}/{note.binary} builds at no commit that was tried.")
            case StackNotCompared():
                sentences.append(
                    f"{note.metric} of {note.series}/{note.binary} was not judged in all of "
                    f"{short_sha(note.first)}..{short_sha(note.last)}: it has no bound there, is missing, or a "
                    "stack setting fits only some of the commits."
                )
    return sentences


def _blocks(result: BisectResult, top: int) -> Iterator[Block]:
    for culprit in result.culprits:
        if culprit.only_commit:
            yield Heading(_commit_text(culprit.only_commit))
        else:
            yield Heading(f"One or more of {_range_text(culprit)}; only the last of them builds")
            for commit in culprit.commits:
                yield Line(_commit_text(commit))
        yield from _size_blocks(culprit, top)
    for change in result.spread:
        yield Heading(f"Spread over {_range_text(change)}, with no single culprit")
        yield from _size_blocks(change, top)
    yield Heading(_summary(result))
    for note in _notes(result):
        yield Line(note, "warn")


def _size_blocks(change: SizeChange, top: int) -> Iterator[Block]:
    """Yield how much each metric changed, and the symbols behind it."""
    parts = [deltas_text(change.deltas)] if change.deltas else []
    for metric in change.changed_bounds:
        parts.append(f"{metric} became {'bounded' if metric in change.new.metrics else 'unbounded'}")
    yield Line(f"{change.series}/{change.binary}: {', '.join(parts)}", "bad" if change.grew else "good")
    if change.diff:
        for note in diff_notes(change.diff):
            yield Line(note, "warn")
        yield from change_blocks(change.diff, top)
        if any(map(is_stack_metric, [*change.deltas, *change.changed_bounds])):
            yield from stack_blocks(change.diff.stack, top)


def _summary(result: BisectResult) -> str:
    if result.culprits:
        found = plural(result.culprit_count, "culprit")
    elif result.spread:
        found = "No single culprit"
    elif any(isinstance(note, StackNotCompared) for note in result.notes):
        found = "Not fully judged, and no change found"
    else:
        found = "No change beyond the threshold"
    searched = f"{short_sha(result.old)}..{short_sha(result.new)}"
    return f"{found} in {searched}, after {plural(result.build_count, 'build')}."


def _commit_text(commit: Commit) -> str:
    return f"{short_sha(commit.sha)} {commit.subject} ({commit.author})"


def _range_text(change: SizeChange) -> str:
    return (
        f"{plural(len(change.commits), 'commit')}, {short_sha(change.old.sha)}..{short_sha(change.new.sha)}"
    )
