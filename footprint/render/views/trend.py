"""What `footprint trend` prints, from the results of `history.trend`. `views.nightly` uses it for its alarm too.

The text has a section for each binary, with its steps, creep and failed builds, and ends with what is flagged.
JSON and CSV have a record for each metric of each step, and one for each creep. `charts.trend` draws the charts.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from footprint.binary.diff import Change
from footprint.binary.figures import Source
from footprint.binary.stack_summary import STACK_DEPTH, STACK_PREFIX
from footprint.history.creep import Creep
from footprint.history.stack_bounds import BoundChange, has_new_stack_settings
from footprint.history.steps import Step, Trend
from footprint.history.timeline import BinaryHistory
from footprint.judgement.not_judged import NotJudged, Obstacle
from footprint.judgement.outcome import worst
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Heading,
    Line,
    StyledText,
    Table,
    View,
    plural,
    short_sha,
    signed,
    table_of_objects,
)
from footprint.render.judgement import not_judged_json, not_judged_text
from footprint.render.names import clipped_apart
from footprint.render.sources import source_note
from footprint.render.views.diff import change_json
from footprint.render.views.log import stack_line
from footprint.render.views.stack_changes import frame_json, frames_text
from footprint.store.dates import format_date
from footprint.store.metrics import COMPONENT_PREFIX
from footprint.text.phrases import join_names

_CSV_COLUMNS = (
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
_ENTRIES_SHOWN = 3  # a function that all interrupt handlers call changes dozens of depths at once
_SYMBOL_NAME_WIDTH = 48


def trend_view(trends: Sequence[Trend], charts: Sequence[Path]) -> View:
    """Return the trends in every output format. `charts` are the files that were drawn, the overview last."""
    return View(
        json=lambda: {
            "series": [_trend_json(trend) for trend in trends],
            "charts": [str(path) for path in charts],
            "judgement": worst(trend.judgement for trend in trends).value,
        },
        blocks=lambda: list(_blocks(trends, charts)),
        csv=lambda: _csv(trends),
    )


def deltas_text(deltas: Mapping[str, int]) -> str:
    """Return changes of metrics on one line, such as "text +800, bss -32"."""
    entries = sorted(
        (name for name in deltas if name.startswith(STACK_PREFIX)), key=lambda name: -abs(deltas[name])
    )
    if len(entries) == 1 and deltas[entries[0]] == deltas.get(STACK_DEPTH):  # it only repeats the main stack
        return deltas_text({metric: delta for metric, delta in deltas.items() if metric not in entries})
    left_out = entries[_ENTRIES_SHOWN:]
    text = ", ".join(
        f"{metric} {signed(delta)}" for metric, delta in deltas.items() if metric not in left_out
    )
    return f"{text} and {plural(len(left_out), 'more entry point')}" if left_out else text


def symbols_text(symbols: Sequence[Change]) -> str:
    """Return the first few changes of symbols on one line, such as "table +800, main +12"."""
    shown = symbols[:_SYMBOLS_SHOWN]
    names = clipped_apart((symbol.name for symbol in shown), _SYMBOL_NAME_WIDTH)
    return ", ".join(f"{names[symbol.name]} {signed(symbol.delta)}" for symbol in shown)


# JSON and CSV


def _trend_json(trend: Trend) -> dict[str, object]:
    history = trend.history
    return {
        "series": history.series,
        "binary": history.binary,
        "row_count": len(history.rows),
        "read_from": history.rows[-1].source.value if history.rows else None,
        "flagged": trend.flagged,
        "steps": list(_step_records(trend)),
        "creep": [_creep_json(creep) for creep in trend.creep],
        "bounds": [_bound_json(change) for change in trend.bound_changes],
        "left_out_count": history.off_line_count + history.later_count,
        "failed": [entry.sha for _, entry in history.failures],
        "judgement": trend.judgement.value,
        "not_judged": [not_judged_json(reason) for reason in trend.not_judged],
    }


def _step_records(trend: Trend) -> Iterator[dict[str, object]]:
    for step in trend.steps:
        for metric, delta in step.deltas.items():
            yield {
                "metric": metric,
                "sha": step.row.sha,
                "previous_sha": step.previous.sha,
                "delta": delta,
                "cause": step.cause,
                "flagged": step.is_flagged_for(metric),
                "date": format_date(step.row.date),
                "author": step.author,
                "subject": step.commit.subject if step.commit else None,
                "commit_count": step.commit_count,
                "symbols": [change_json(change) for change in step.symbols],
                "frames": [frame_json(change) for change in step.frames],
                "renamed_from": str(step.renamed_from) if step.renamed_from else None,
            }


def _bound_json(change: BoundChange) -> dict[str, object]:
    return {
        "metric": change.metric,
        "sha": change.row.sha,
        "previous_sha": change.previous.sha,
        "bounded": not change.is_lost,
        "delta": change.delta,
        "same_settings": change.has_same_settings,
        "flagged": change.flagged,
    }


def _creep_json(creep: Creep) -> dict[str, object]:
    return {
        "metric": creep.metric,
        "delta": creep.delta,
        "from_sha": creep.from_sha,
        "to_sha": creep.to_sha,
        "flagged": creep.flagged,
    }


def _csv(trends: Sequence[Trend]) -> Table:
    records = []
    for trend in trends:
        names = {"series": trend.history.series, "binary": trend.history.binary}
        for step_record in _step_records(trend):
            records.append({**names, "kind": "step", **step_record})
        for creep in trend.creep:
            shas = {"sha": creep.to_sha, "previous_sha": creep.from_sha}
            records.append({**names, "kind": "creep", **_creep_json(creep), **shas})
        for change in trend.bound_changes:
            records.append(
                {**names, "kind": "unbounded" if change.is_lost else "bounded", **_bound_json(change)}
            )
        for reason in trend.alarming_gaps:
            records.append({**names, "kind": "not_judged", **not_judged_json(reason), "flagged": True})
    return table_of_objects(_CSV_COLUMNS, records)


# Text


def _blocks(trends: Sequence[Trend], charts: Sequence[Path]) -> Iterator[Block]:
    yield from _not_judged_lines(trends)
    for trend in trends:
        yield _heading(trend)
        yield from _steps_and_creep(trend)
        yield from _stack_lines(trend)
        yield from _missing_rows(trend.history)
        if trend.history.rows and trend.history.rows[-1].source is Source.MAP_ESTIMATE:
            yield Line(source_note(Source.MAP_ESTIMATE), "dim")
    yield from _summary(trends, charts)


def _not_judged_lines(trends: Sequence[Trend]) -> Iterator[Line]:
    """Yield a line for each reason why something was not judged, with the binaries that share it."""
    names: dict[str, list[str]] = {}
    for trend in trends:
        for reason in trend.not_judged:
            names.setdefault(not_judged_text(reason, with_detail=False), []).append(str(trend.history.name))
    for text, binaries in names.items():
        yield Line(f"Not judged: {join_names(binaries)}, because {text}.", "warn")


def _heading(trend: Trend) -> Heading:
    history = trend.history
    text = f"{history.series}/{history.binary}: {plural(len(history.rows), 'row')}"
    if history.rows:
        text += f", total {history.rows[-1].metrics['total']:,}"
    if trend.flagged:
        text += " — FLAGGED"
    return Heading(text)


def _steps_and_creep(trend: Trend) -> Iterator[Block]:
    if trend.steps:
        rows = [row for step in trend.steps for row in _step_rows(step)]
        yield Table(("", "date", "commit", "cause", "step"), rows)
    elif not trend.creep:
        yield Line("No steps and no creep.")
    of_entries = [
        creep for creep in trend.creep if creep.metric.startswith(STACK_PREFIX) and not creep.flagged
    ]
    for creep in trend.creep:
        if creep in of_entries[_ENTRIES_SHOWN:]:
            continue
        span = f"{short_sha(creep.from_sha)}..{short_sha(creep.to_sha)}"
        text = f"Creep: {creep.metric} {signed(creep.delta)} in small changes, {span}."
        yield Line(text, "bad" if creep.flagged else "warn")


def _stack_lines(trend: Trend) -> Iterator[Line]:
    """Yield where a stack lost or got its bound, where the settings changed, and the newest row's depth."""
    rows = trend.history.rows
    by_row: dict[tuple[str, bool], list[BoundChange]] = {}
    for change in trend.bound_changes:
        by_row.setdefault((change.row.sha, change.is_lost), []).append(change)
    for changes in by_row.values():
        first = min(changes, key=lambda change: (not change.flagged, change.metric != STACK_DEPTH))
        yield _bound_line(first, others=len(changes) - 1)
    if shas := [short_sha(new.sha) for old, new in pairwise(rows) if has_new_stack_settings(old, new)]:
        yield Line(
            f"Stack depths are not compared where the stack settings changed: {join_names(shas)}.", "dim"
        )
    if rows and (line := stack_line(rows[-1])):
        yield Line(f"Newest row: {line.text}.", "dim" if line.tone == "plain" else line.tone)
    for problem in rows[-1].stack.stale.values() if rows and rows[-1].stack else ():
        yield Line(f"In the newest row, {problem}. The stack was analysed without it.", "warn")


def _bound_line(change: BoundChange, others: int) -> Line:
    names = f"{change.metric} and {plural(others, 'entry point')}" if others else change.metric
    text = f"{names} became {'unbounded' if change.is_lost else 'bounded'} at {short_sha(change.row.sha)}"
    if change.delta is not None:
        text += f", {signed(change.delta)} since the last bound"
    if change.commit:
        text += f": {change.commit.subject}"
    elif not change.has_same_settings:
        text += ", where the stack settings changed"
    if change.flagged:
        return Line(f"! {text}", "bad")
    return Line(text, "warn" if change.is_lost else "plain")


def _step_rows(step: Step) -> Iterator[list[Cell]]:
    """Yield a step's row of the table, then a row each for its commit, components and symbols.

    Components go into the first row if nothing else changed by more than the threshold.
    """
    components = {name: delta for name, delta in step.deltas.items() if name.startswith(COMPONENT_PREFIX)}
    others = {name: delta for name, delta in step.deltas.items() if name not in components}
    mark = StyledText("!", "bad") if step.flagged else None
    sizes = StyledText(deltas_text(others or components), "bad" if step.grew else "good")
    yield [mark, f"{step.row.date:%Y-%m-%d}", Code(short_sha(step.row.sha)), step.cause, sizes]

    details = []
    if step.commit and step.cause == "code":
        text = step.commit.subject
        if step.author:
            text += f" ({step.author})"
        elif step.spans_several_commits:
            text = f"{step.commit_count} commits since {short_sha(step.previous.sha)}, up to: {text}"
        details.append(text)
    if step.renamed_from:
        details.append(f"compared with {step.renamed_from}, its name before")
    if others and components:
        details.append(deltas_text(components))
    if step.symbols:
        details.append(symbols_text(step.symbols))
    if step.frames:
        details.append(frames_text(step.frames))
    for detail in details:
        yield [None, None, None, None, detail]


def _missing_rows(history: BinaryHistory) -> Iterator[Block]:
    """Yield what the steps could not take into account: failed builds, maps beside images, and other branches."""
    if history.failures:
        _, newest = history.failures[-1]
        commits = plural(len(history.failures), "commit")
        reasons = [
            NotJudged.from_failure(entry.failure, entry.sha) for _, entry in history.failures if entry.failure
        ]
        outcome = "did not build"
        if any(reason.obstacle is Obstacle.MACHINE for reason in reasons):
            outcome = "could not be measured"
        message = newest.failure.message if newest.failure else ""
        yield Line(f"{commits} {outcome}; the last, {short_sha(newest.sha)}: {message}", "warn")
    uncompared = [
        short_sha(new.sha)
        for old, new in pairwise(history.rows)
        if old.source is not new.source and old.sha != new.sha
    ]
    if uncompared:
        yield Line(
            f"Not compared, as only it or the row before is from a map alone: {join_names(uncompared)}.",
            "dim",
        )
    if history.off_line_count:
        rows = plural(history.off_line_count, "row")
        yield Line(f"Left out: {rows} of commits off the first-parent line, or not in this clone.", "dim")


def _summary(trends: Sequence[Trend], charts: Sequence[Path]) -> Iterator[Block]:
    flagged = [f"{trend.history.series}/{trend.history.binary}" for trend in trends if trend.flagged]
    if flagged:
        yield Heading(f"Flagged: {', '.join(flagged)}")
    elif any(trend.not_judged for trend in trends):
        yield Heading("Nothing is flagged, but not everything was judged.")
    else:
        yield Heading("Nothing is flagged.")
    if any(trend.needs_bisect for trend in trends):
        yield Line("`footprint bisect` finds the commit.")
    if charts:
        yield Line(f"{plural(len(charts), 'chart')} in {charts[-1].parent}", "dim")
