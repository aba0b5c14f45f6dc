"""The findings of `trend`, as text."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from footprint.binary.diff import Change
from footprint.history.trend import Step, Trend
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Heading,
    Line,
    Table,
    Toned,
    View,
    clipped,
    plural,
    record_table,
    short_sha,
    signed,
)
from footprint.render.views.diff import change_json
from footprint.store.dates import format_date
from footprint.store.metrics import COMPONENT

_COLUMNS = (
    "series",
    "binary",
    "kind",
    "metric",
    "sha",
    "previous_sha",
    "delta",
    "cause",
    "flagged",
    "date",
    "author",
    "subject",
)
_SYMBOLS_SHOWN = 3


def trend_view(trends: Sequence[Trend], charts: Sequence[Path]) -> View:
    def csv() -> Table:
        records = []
        for trend in trends:
            names = {"series": trend.history.series, "binary": trend.history.binary}
            records += [{**names, "kind": "step", **step} for step in _steps_json(trend)]
            records += [
                {**names, "kind": "creep", **each, "sha": each["to_sha"], "previous_sha": each["from_sha"]}
                for each in _creep_json(trend)
            ]
        return record_table(_COLUMNS, records)

    return View(
        lambda: {"series": [_json(trend) for trend in trends], "charts": [str(path) for path in charts]},
        lambda: [*(block for trend in trends for block in _blocks(trend)), *_summary(trends, charts)],
        csv,
    )


def deltas_text(deltas: Mapping[str, int]) -> str:
    return ", ".join(f"{metric} {signed(delta)}" for metric, delta in deltas.items())


def symbols_text(symbols: Sequence[Change]) -> str:
    return ", ".join(f"{clipped(each.name, 48)} {signed(each.delta)}" for each in symbols[:_SYMBOLS_SHOWN])


def _json(trend: Trend) -> dict[str, object]:
    history = trend.history
    return {
        "series": history.series,
        "binary": history.binary,
        "row_count": len(history.rows),
        "flagged": trend.flagged,
        "steps": list(_steps_json(trend)),
        "creep": _creep_json(trend),
        "left_out_count": history.left_out,
        "failed": [entry.sha for _, entry in history.failures],
    }


def _steps_json(trend: Trend) -> Iterator[dict[str, object]]:
    for step in trend.steps:
        for metric, delta in step.deltas.items():
            yield {
                "metric": metric,
                "sha": step.row.sha,
                "previous_sha": step.previous.sha,
                "delta": delta,
                "cause": step.cause,
                "flagged": step.flagged and delta > 0,
                "date": format_date(step.row.date),
                "author": step.commit.author if step.commit else None,
                "subject": step.commit.subject if step.commit else None,
                "commit_count": step.commit_count,
                "symbols": [change_json(change) for change in step.symbols],
            }


def _creep_json(trend: Trend) -> list[dict[str, object]]:
    keys = ("metric", "delta", "from_sha", "to_sha", "flagged")
    return [{key: getattr(each, key) for key in keys} for each in trend.creep]


def _blocks(trend: Trend) -> Iterator[Block]:
    history = trend.history
    facts = [
        plural(len(history.rows), "row"),
        *([f"total {history.rows[-1].metrics['total']:,}"] if history.rows else []),
    ]
    yield Heading(
        f"{history.series}/{history.binary}: {', '.join(facts)}" + (" — FLAGGED" if trend.flagged else "")
    )
    if trend.steps:
        yield Table(
            ("", "date", "commit", "cause", "step"), [row for step in trend.steps for row in _step_rows(step)]
        )
    elif not trend.creep:
        yield Line("No steps and no creep.")
    for each in trend.creep:
        span = f"{short_sha(each.from_sha)}..{short_sha(each.to_sha)}"
        text = f"Creep: {each.metric} {signed(each.delta)} in small changes, {span}."
        yield Line(text, "bad" if each.flagged else "warn")
    if history.failures:
        newest = history.failures[-1][1]
        cause = newest.failure.message if newest.failure else ""
        yield Line(
            f"{plural(len(history.failures), 'commit')} did not build; the last, {short_sha(newest.sha)}: {cause}",
            "warn",
        )
    if history.left_out:
        yield Line(
            f"Left out: {plural(history.left_out, 'row')} of commits off the first-parent line.", "dim"
        )


def _step_rows(step: Step) -> Iterator[list[Cell]]:
    components = {name: delta for name, delta in step.deltas.items() if name.startswith(COMPONENT)}
    others = {name: delta for name, delta in step.deltas.items() if name not in components}
    mark = Toned("!", "bad") if step.flagged else None
    summary = Toned(deltas_text(others or components), "bad" if max(step.deltas.values()) > 0 else "good")
    yield [mark, f"{step.row.date:%Y-%m-%d}", Code(short_sha(step.row.sha)), step.cause, summary]
    details = []
    if step.commit and step.cause == "code":
        among = (
            f"{step.commit_count} commits since {short_sha(step.previous.sha)}, up to: "
            if (step.commit_count or 0) > 1
            else ""
        )
        details.append(f"{among}{step.commit.subject} ({step.commit.author})")
    details += [deltas_text(components) if others else "", symbols_text(step.symbols)]
    for detail in filter(None, details):
        yield [None, None, None, None, detail]


def _summary(trends: Sequence[Trend], charts: Sequence[Path]) -> Iterator[Block]:
    flagged = [f"{each.history.series}/{each.history.binary}" for each in trends if each.flagged]
    yield Heading(f"Flagged: {', '.join(flagged)}" if flagged else "Nothing is flagged.")
    if any((step.commit_count or 0) > 1 and step.flagged for each in trends for step in each.steps):
        yield Line("`footprint bisect` finds the commit.")
    if charts:
        yield Line(f"{plural(len(charts), 'chart')} in {charts[-1].parent}", "dim")
