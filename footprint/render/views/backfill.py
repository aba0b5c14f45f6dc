"""What `footprint backfill` prints, from the result of `history.backfill`.

The text is a table of counts by series, then the failures. JSON and CSV have a record for each binary at each
commit, with the keys that `views.log` gives an entry.
"""

from footprint.history.backfill import BackfillResult
from footprint.render.document import Block, Cell, Line, Table, View, plural, short_sha
from footprint.render.views.log import ENTRY_COLUMNS, entries_csv, entry_json, failure_blocks


def backfill_view(result: BackfillResult) -> View:
    """Return the result of `backfill` in every output format."""
    return View(
        json=lambda: {
            "commit_count": len(result.commits),
            "build_count": result.build_count,
            "results": _records(result),
        },
        blocks=lambda: _blocks(result),
        csv=lambda: entries_csv((*ENTRY_COLUMNS, "source"), _records(result)),
    )


def _records(result: BackfillResult) -> list[dict[str, object]]:
    return [
        {**entry_json(measurement.target.series, binary, entry), "source": measurement.source}
        for measurement in result.measurements
        for binary, entry in measurement.entries.items()
    ]


def _blocks(result: BackfillResult) -> list[Block]:
    summaries = result.by_series()
    if not summaries:
        return [Line("No commit is in that range.")]

    rows: list[list[Cell]] = [
        [summary.series, summary.built, summary.inherited, summary.already_logged, len(summary.failures)]
        for summary in summaries
    ]
    blocks: list[Block] = [
        Line(f"{plural(len(result.commits), 'commit')}, {plural(result.build_count, 'build')}."),
        Table(("series", "built", "inherited", "already logged", "failing"), rows),
    ]
    for summary in summaries:
        for sha, failure in summary.failures.items():
            name = f"{short_sha(sha)} {summary.series}"
            blocks += failure_blocks(name, failure, build_log=None, with_tail=False)
    if result.skipped_logged_failures:
        blocks.append(Line("Logged failures were not built again; --retry-failed does that.", "warn"))
    return blocks
