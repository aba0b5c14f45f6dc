"""The output of `footprint compare`: a `Comparison` from `runtime.comparison` in every format.

The Markdown report and its JSON begin exactly as check_regressions.py in AMD's SHARK test suite writes them, so
that whatever reads that script's output can read these. That is why the report is put together here as text and
not from blocks. footprint's own sections and keys come after the script's.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from footprint.render import formats, markdown
from footprint.render.document import (
    Block,
    Cell,
    Code,
    FormattedNumber,
    Heading,
    Line,
    StyledText,
    Table,
    View,
)
from footprint.runtime.comparison import (
    Comparison,
    NotComparable,
    NotComparableReason,
    RunResult,
    StageChange,
    TimeChange,
)

# Underscores inside a word need no escaping in Markdown, and model names are full of them.
_INNER_UNDERSCORES = re.compile(r"(?<=[^\W_])(_+)(?=[^\W_])")

_REASONS = {
    NotComparableReason.BOTH_FAILED: "the benchmark failed in both runs",
    NotComparableReason.NEW_FAILED: "the benchmark failed in the new run",
    NotComparableReason.OLD_FAILED: "the benchmark failed in the old run",
    NotComparableReason.NEW_TIME_INVALID: "the new time is {new_time}",
    NotComparableReason.OLD_TIME_INVALID: "the old time is {old_time}",
    NotComparableReason.NEW_TIME_MISSING: "the time was lost: the new run has none",
    NotComparableReason.OLD_TIME_MISSING: "the old run has no time",
    NotComparableReason.OLD_TIME_ZERO: "the old time is 0",
}


def compare_view(comparison: Comparison) -> View:
    """Return what the command prints. Its Markdown is the same as the report file."""
    return View(
        json=lambda: _json(comparison),
        blocks=lambda: list(_blocks(comparison)),
        csv=lambda: _csv(comparison),
        markdown=lambda: markdown_report(comparison),
    )


def markdown_report(comparison: Comparison) -> str:
    """Return the text of the Markdown report file."""
    paragraphs = [
        "# Test Run Comparison Report",
        *_performance_section(comparison),
        *_stage_section("Regression", comparison.regressions),
        *_stage_section("Progression", comparison.progressions),
        *_extra_sections(comparison),
    ]
    return "".join(paragraph + "\n\n" for paragraph in paragraphs)


def json_report(comparison: Comparison) -> str:
    """Return the text of the JSON file that is written beside the report."""
    return json.dumps({**_json(comparison), "schema": formats.SCHEMA}, indent=4, ensure_ascii=False) + "\n"


def _performance_section(comparison: Comparison) -> list[str]:
    if not comparison.times:
        return []
    unit = comparison.unit
    columns = [
        "exit_status",
        "analysis",
        f"old_time_{unit}",
        f"new_time_{unit}",
        f"change_{unit}",
        "percent_change",
    ]
    rows = {
        name: [
            time.stage,
            time.verdict,
            _round_time(time.old),
            _round_time(time.new),
            _round_time(time.change),
            _percent_change(time),
        ]
        for name, time in comparison.times.items()
    }
    return [
        "## Performance Comparison",
        f"regression tolerance: {round(100 * comparison.tolerances.regression, 1)}%",
        f"progression tolerance: {round(100 * comparison.tolerances.progression, 1)}%",
        _markdown_table(columns, rows),
    ]


def _stage_section(noun: str, changes: Mapping[str, StageChange]) -> list[str]:
    if not changes:
        return [f"## No {noun}s Found"]
    count = f"One {noun}" if len(changes) == 1 else f"{len(changes)} {noun}s"
    rows = {name: [change.old, change.new] for name, change in changes.items()}
    return [f"## {count} Found:", _markdown_table(["old_status", "new_status"], rows)]


def _extra_sections(comparison: Comparison) -> Iterator[str]:
    """Yield the paragraphs that check_regressions.py does not write."""
    unit = comparison.unit
    if comparison.slower or comparison.faster:
        yield "## Time Changes"
        yield _time_summary(comparison) + " The two headings above count stages only."

    spreads = {name: [_round_time(time.spread)] for name, time in comparison.times.items() if time.spread}
    if spreads:
        yield "## Spread Between Trials"
        yield "A change no larger than this is within tolerance."
        yield _markdown_table([f"spread_{unit}"], spreads)

    if comparison.not_comparable:
        rows = {
            name: [_time_or_failure(entry.old), _time_or_failure(entry.new), _reason(entry)]
            for name, entry in comparison.not_comparable.items()
        }
        yield f"## {len(rows)} Not Comparable:"
        yield _markdown_table([f"old_time_{unit}", f"new_time_{unit}", "reason"], rows)

    for title, results in (("Added", comparison.added), ("Removed", comparison.removed)):
        if results:
            yield f"## {len(results)} {title}:"
            yield _markdown_table(["exit_status"], {name: [result.stage] for name, result in results.items()})


def _markdown_table(columns: Sequence[str], rows: Mapping[str, Sequence[object]]) -> str:
    """Return a table as the script writes it: unpadded, with each row's key in a first column."""
    lines = [["model name", *columns], ["---"] * (len(columns) + 1)]
    for name, cells in rows.items():
        lines.append([_escape(str(cell)) for cell in (name, *cells)])
    return "\n".join(f"|{'|'.join(line)}|" for line in lines)


def _escape(text: str) -> str:
    pieces = _INNER_UNDERSCORES.split(text)  # the underscores are at the odd positions
    return "".join(piece if index % 2 else markdown.escape(piece) for index, piece in enumerate(pieces))


def _json(comparison: Comparison) -> dict[str, object]:
    """Return the script's four keys, sorted as it sorts them, and then footprint's.

    Keys that end in _ms keep that name even for ticks; "unit" says what they hold.
    """
    return {
        "perf_comp": {name: _time_json(time) for name, time in sorted(comparison.times.items())},
        "perf_tolerances": {
            "perf_tol_progression": comparison.tolerances.progression,
            "perf_tol_regression": comparison.tolerances.regression,
        },
        "progressions": _stages_json(comparison.progressions),
        "regressions": _stages_json(comparison.regressions),
        "added": sorted(comparison.added),
        "removed": sorted(comparison.removed),
        "not_comparable": {
            name: {
                "new_time_ms": _finite_time(entry.new),
                "old_time_ms": _finite_time(entry.old),
                "reason": _reason(entry),
            }
            for name, entry in sorted(comparison.not_comparable.items())
        },
        "unit": comparison.unit,
    }


def _time_json(time: TimeChange) -> dict[str, object]:
    members: dict[str, object] = {
        "analysis": time.verdict.value,
        "change_ms": _round_time(time.change),
        "exit_status": time.stage,
        "new_time_ms": _round_time(time.new),
        "old_time_ms": _round_time(time.old),
        "percent_change": _percent_change(time),
    }
    if time.spread:
        members["spread"] = _round_time(time.spread)
    return members


def _stages_json(changes: Mapping[str, StageChange]) -> dict[str, object]:
    return {
        name: {"new_status": change.new, "old_status": change.old} for name, change in sorted(changes.items())
    }


def _blocks(comparison: Comparison) -> Iterator[Block]:
    """Yield the terminal's output: a table for each kind of change that there is, and then the counts."""
    tables = {
        "Broke": _stage_table(comparison.regressions),
        "Got further": _stage_table(comparison.progressions),
        "Slower": _time_table(comparison.slower, comparison.unit),
        "Faster": _time_table(comparison.faster, comparison.unit),
        "Not comparable": _not_comparable_table(comparison.not_comparable),
        "Added": _result_table(comparison.added),
        "Removed": _result_table(comparison.removed),
    }
    for title, table in tables.items():
        if table.rows:
            yield Heading(title)
            yield table
    stages = f"{len(comparison.regressions):,} broke, {len(comparison.progressions):,} got further"
    yield Line(f"Stages: {stages}. {_time_summary(comparison)}", "bad" if comparison.regressed else "good")


def _stage_table(changes: Mapping[str, StageChange]) -> Table:
    return Table(
        ["old", "new", "name"], [[change.old, change.new, Code(name)] for name, change in changes.items()]
    )


def _time_table(times: Mapping[str, TimeChange], unit: str) -> Table:
    rows: list[list[Cell]] = []
    for name in sorted(times, key=lambda name: abs(times[name].fraction), reverse=True):
        time = times[name]
        change = FormattedNumber(f"{time.fraction:+.1%}")
        rows.append([_time_cell(time.old, unit), _time_cell(time.new, unit), change, Code(name)])
    return Table([f"old {unit}", f"new {unit}", "change", "name"], rows)


def _not_comparable_table(entries: Mapping[str, NotComparable]) -> Table:
    return Table(
        ["reason", "name"],
        [[StyledText(_reason(entry), "warn"), Code(name)] for name, entry in entries.items()],
    )


def _result_table(results: Mapping[str, RunResult]) -> Table:
    return Table(["stage", "name"], [[result.stage, Code(name)] for name, result in results.items()])


def _csv(comparison: Comparison) -> Table:
    unit = comparison.unit
    rows: list[list[Cell]] = []
    for name, change in comparison.regressions.items():
        rows.append([name, "stage regression", change.old, change.new, None])
    for name, change in comparison.progressions.items():
        rows.append([name, "stage progression", change.old, change.new, None])
    for name, time in comparison.times.items():
        rows.append([name, f"time {time.verdict}", time.old, time.new, unit])
    for name, entry in comparison.not_comparable.items():
        rows.append([name, "not comparable", _finite_time(entry.old), _finite_time(entry.new), unit])
    for name, result in comparison.added.items():
        rows.append([name, "added", None, result.stage, None])
    for name, result in comparison.removed.items():
        rows.append([name, "removed", result.stage, None, None])
    return Table(["name", "change", "old", "new", "unit"], rows)


def _time_summary(comparison: Comparison) -> str:
    if not comparison.times:
        return "No times to compare."
    return (
        f"Times: {len(comparison.slower):,} slower, {len(comparison.faster):,} faster, "
        f"{len(comparison.within_tolerance):,} within tolerance."
    )


def _reason(entry: NotComparable) -> str:
    return _REASONS[entry.reason].format(old_time=entry.old.time, new_time=entry.new.time)


def _time_cell(time: float, unit: str) -> FormattedNumber:
    decimals = 0 if unit == "ticks" else 4
    return FormattedNumber(f"{time:,.{decimals}f}")


def _round_time(time: float) -> float:
    return round(time, 4)


def _percent_change(time: TimeChange) -> str:
    return f"{round(100 * time.fraction, 2)}%"


def _finite_time(result: RunResult) -> float | None:
    """Return the time for JSON and CSV, where one that is infinite or NaN is left empty."""
    if result.finite_time is None:
        return None
    return _round_time(result.finite_time)


def _time_or_failure(result: RunResult) -> str:
    if result.failure:
        return result.failure
    if result.time is None:
        return "none"
    return str(_round_time(result.time))
