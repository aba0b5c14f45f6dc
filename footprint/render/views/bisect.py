"""The result of `bisect`."""

from collections.abc import Iterator, Sequence

from footprint.history.bisect import BisectResult, SizeChange
from footprint.render.document import Block, Heading, Line, Table, View, plural, record_table, short_sha
from footprint.render.views.diff import change_blocks, change_json, diff_notes
from footprint.render.views.trend import deltas_text

_COLUMNS = ("kind", "sha", "previous_sha", "series", "binary", "metric", "delta", "author", "subject")


def bisect_view(result: BisectResult, top: int) -> View:
    def csv() -> Table:
        kinds = {"culprit": result.culprits, "spread": result.spread}
        return record_table(
            _COLUMNS, [{"kind": kind, **each} for kind, found in kinds.items() for each in _json(found)]
        )

    return View(
        lambda: {
            "old": result.old,
            "new": result.new,
            "build_count": result.build_count,
            "culprits": _json(result.culprits),
            "spread": _json(result.spread),
            "notes": list(result.notes),
        },
        lambda: list(_blocks(result, top)),
        csv,
    )


def _json(findings: Sequence[SizeChange]) -> list[dict[str, object]]:
    return [
        {
            "sha": each.new.sha,
            "series": each.series,
            "binary": each.binary,
            "metric": metric,
            "delta": delta,
            "previous_sha": each.old.sha,
            "commits": [commit.sha for commit in each.commits],
            "author": each.commits[0].author if len(each.commits) == 1 else None,
            "subject": each.commits[0].subject if len(each.commits) == 1 else None,
            "symbols": [change_json(change) for change in each.diff.changes] if each.diff else [],
        }
        for each in findings
        for metric, delta in each.deltas.items()
    ]


def _blocks(result: BisectResult, top: int) -> Iterator[Block]:
    for each in (*result.culprits, *result.spread):
        span = f"{plural(len(each.commits), 'commit')}, {short_sha(each.old.sha)}..{short_sha(each.new.sha)}"
        lines = [f"{short_sha(commit.sha)} {commit.subject} ({commit.author})" for commit in each.commits]
        if any(each is spread for spread in result.spread):
            yield Heading(f"Spread over {span}, with no single culprit")
        elif len(lines) > 1:
            yield Heading(f"One or more of {span}; only the last of them builds")
            yield from map(Line, lines)
        else:
            yield Heading(lines[0])
        yield Line(
            f"{each.series}/{each.binary}: {deltas_text(each.deltas)}",
            "bad" if max(each.deltas.values()) > 0 else "good",
        )
        if each.diff:
            yield from (Line(note, "warn") for note in diff_notes(each.diff))
            yield from change_blocks(each.diff, top)
    count = len({each.new.sha for each in result.culprits})
    found = (
        plural(count, "culprit")
        if count
        else "No single culprit"
        if result.spread
        else "No change beyond the threshold"
    )
    yield Heading(
        f"{found} in {short_sha(result.old)}..{short_sha(result.new)}, after {plural(result.build_count, 'build')}."
    )
    yield from (Line(note, "warn") for note in result.notes)
