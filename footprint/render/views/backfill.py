"""The result of `backfill`."""

from collections import Counter

from footprint.history.backfill import BackfillResult
from footprint.render.document import (
    Block,
    Line,
    Table,
    View,
    plural,
    short_sha,
)
from footprint.render.views.log import ENTRY_COLUMNS, entries_csv, entry_json, failure_blocks


def backfill_view(result: BackfillResult) -> View:
    def records() -> list[dict[str, object]]:
        return [
            {**entry_json(each.target.series, binary, entry), "source": each.source}
            for each in result.measurements
            for binary, entry in each.entries.items()
        ]

    def blocks() -> list[Block]:
        rows = []
        failures: list[Block] = []
        for series in dict.fromkeys(each.target.series for each in result.measurements):
            own = [each for each in result.measurements if each.target.series == series]
            counts = Counter(each.source for each in own)
            failed = {each.sha: each.failure for each in own if each.failure}
            rows.append((series, counts["built"], counts["inherited"], counts["logged"], len(failed)))
            for sha, failure in failed.items():
                failures += failure_blocks(f"{short_sha(sha)} {series}", failure, None, with_tail=False)
        if any(each.failure and each.source == "logged" for each in result.measurements):
            failures.append(Line("Logged failures were not built again; --retry-failed does that.", "warn"))
        summary = Line(f"{plural(len(result.commits), 'commit')}, {plural(result.build_count, 'build')}.")
        table = Table(("series", "built", "inherited", "already logged", "failing"), rows)
        return [summary, table, *failures] if rows else [Line("No commit is in that range.")]

    return View(
        lambda: {
            "commit_count": len(result.commits),
            "build_count": result.build_count,
            "results": records(),
        },
        blocks,
        lambda: entries_csv((*ENTRY_COLUMNS, "source"), records()),
    )
