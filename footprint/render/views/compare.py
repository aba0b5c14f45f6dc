"""A comparison of two runs. The Markdown and JSON begin exactly as check_regressions.py writes them."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence

from footprint.render import formats, markdown
from footprint.render.document import Block, Cell, Code, Figure, Heading, Line, Table, Toned, View
from footprint.runtime.comparison import Analysis, Comparison, RunResult, StageChange, TimeChange

# Markdown reads these as they are, and model names are full of them.
_INNER_UNDERSCORES = re.compile(r"(?<=[^\W_])(_+)(?=[^\W_])")


def compare_view(comparison: Comparison) -> View:
    return View(
        json=lambda: _json(comparison),
        blocks=lambda: list(_blocks(comparison)),
        csv=lambda: _csv(comparison),
        markdown=lambda: report(comparison),
    )


def report_json(comparison: Comparison) -> str:
    return json.dumps({**_json(comparison), "schema": formats.SCHEMA}, indent=4, ensure_ascii=False) + "\n"


def report(comparison: Comparison) -> str:
    unit, parts = comparison.unit, ["# Test Run Comparison Report"]
    if comparison.times:
        columns = ["exit_status", "analysis", f"old_time_{unit}", f"new_time_{unit}", f"change_{unit}"]
        rows = {
            name: [
                time.stage,
                time.analysis,
                *map(_rounded, (time.old, time.new, time.change)),
                _percent(time),
            ]
            for name, time in comparison.times.items()
        }
        parts += [
            "## Performance Comparison",
            f"regression tolerance: {round(100 * comparison.tolerances.regression, 1)}%",
            f"progression tolerance: {round(100 * comparison.tolerances.progression, 1)}%",
            _table([*columns, "percent_change"], rows),
        ]
    parts += _stage_section("Regression", comparison.regressions)
    parts += _stage_section("Progression", comparison.progressions)
    parts += _additions(comparison)
    return "".join(part + "\n\n" for part in parts)


def _stage_section(noun: str, changes: Mapping[str, StageChange]) -> list[str]:
    if not changes:
        return [f"## No {noun}s Found"]
    count = f"One {noun}" if len(changes) == 1 else f"{len(changes)} {noun}s"
    rows = {name: [change.old, change.new] for name, change in changes.items()}
    return [f"## {count} Found:", _table(["old_status", "new_status"], rows)]


def _additions(comparison: Comparison) -> Iterator[str]:
    unit = comparison.unit
    if comparison.times_with(Analysis.regression) or comparison.times_with(Analysis.progression):
        yield from (
            "## Time Changes",
            _time_summary(comparison) + " The two headings above count stages only.",
        )
    if spreads := {name: [_rounded(time.spread)] for name, time in comparison.times.items() if time.spread}:
        yield "## Spread Between Trials"
        yield "A change no larger than this is within tolerance."
        yield _table([f"spread_{unit}"], spreads)
    if comparison.not_comparable:
        rows = {
            name: [_time_text(pair.old), _time_text(pair.new), pair.reason]
            for name, pair in comparison.not_comparable.items()
        }
        yield f"## {len(rows)} Not Comparable:"
        yield _table([f"old_time_{unit}", f"new_time_{unit}", "reason"], rows)
    for title, entries in (("Added", comparison.added), ("Removed", comparison.removed)):
        if entries:
            yield f"## {len(entries)} {title}:"
            yield _table(["exit_status"], {name: [entry.stage] for name, entry in entries.items()})


def _table(columns: Sequence[str], rows: Mapping[str, Sequence[object]]) -> str:
    def text(cell: object) -> str:
        pieces = _INNER_UNDERSCORES.split(str(cell))
        return "".join(piece if index % 2 else markdown.escape(piece) for index, piece in enumerate(pieces))

    lines = [["model name", *columns], ["---"] * (len(columns) + 1)]
    lines += [[text(cell) for cell in (name, *cells)] for name, cells in rows.items()]
    return "\n".join(f"|{'|'.join(line)}|" for line in lines)


def _json(comparison: Comparison) -> dict[str, object]:
    def stages(changes: Mapping[str, StageChange]) -> dict[str, object]:
        return {name: {"new_status": to.new, "old_status": to.old} for name, to in sorted(changes.items())}

    return {
        "perf_comp": {
            name: {
                "analysis": time.analysis.value,
                "change_ms": _rounded(time.change),
                "exit_status": time.stage,
                "new_time_ms": _rounded(time.new),
                "old_time_ms": _rounded(time.old),
                "percent_change": _percent(time),
                **({"spread": _rounded(time.spread)} if time.spread else {}),
            }
            for name, time in sorted(comparison.times.items())
        },
        "perf_tolerances": {
            "perf_tol_progression": comparison.tolerances.progression,
            "perf_tol_regression": comparison.tolerances.regression,
        },
        "progressions": stages(comparison.progressions),
        "regressions": stages(comparison.regressions),
        "added": sorted(comparison.added),
        "removed": sorted(comparison.removed),
        "not_comparable": {
            name: {"new_time_ms": _known(pair.new), "old_time_ms": _known(pair.old), "reason": pair.reason}
            for name, pair in sorted(comparison.not_comparable.items())
        },
        "unit": comparison.unit,
    }


def _blocks(comparison: Comparison) -> Iterator[Block]:
    unit = comparison.unit
    for title, changes in (("Broke", comparison.regressions), ("Got further", comparison.progressions)):
        if changes:
            yield Heading(title)
            yield Table(
                ["old", "new", "name"], [[to.old, to.new, Code(name)] for name, to in changes.items()]
            )
    for title, analysis in (("Slower", Analysis.regression), ("Faster", Analysis.progression)):
        if times := comparison.times_with(analysis):
            rows: list[list[Cell]] = [
                [
                    _amount(time.old, unit),
                    _amount(time.new, unit),
                    Figure(f"{time.fraction:+.1%}"),
                    Code(name),
                ]
                for name, time in sorted(times.items(), key=lambda item: -abs(item[1].fraction))
            ]
            yield from (Heading(title), Table([f"old {unit}", f"new {unit}", "change", "name"], rows))
    if comparison.not_comparable:
        rows = [[Toned(pair.reason, "warn"), Code(name)] for name, pair in comparison.not_comparable.items()]
        yield from (Heading("Not comparable"), Table(["reason", "name"], rows))
    for title, entries in (("Added", comparison.added), ("Removed", comparison.removed)):
        if entries:
            yield Heading(title)
            yield Table(["stage", "name"], [[entry.stage, Code(name)] for name, entry in entries.items()])
    stages = f"{len(comparison.regressions):,} broke, {len(comparison.progressions):,} got further"
    yield Line(f"Stages: {stages}. {_time_summary(comparison)}", "bad" if comparison.regressed else "good")


def _csv(comparison: Comparison) -> Table:
    rows: list[list[Cell]] = []
    for change, stages in (("regression", comparison.regressions), ("progression", comparison.progressions)):
        rows += [[name, f"stage {change}", to.old, to.new, None] for name, to in stages.items()]
    unit = comparison.unit
    rows += [
        [name, f"time {time.analysis}", time.old, time.new, unit] for name, time in comparison.times.items()
    ]
    for name, pair in comparison.not_comparable.items():
        rows.append([name, "not comparable", _known(pair.old), _known(pair.new), unit])
    rows += [[name, "added", None, entry.stage, None] for name, entry in comparison.added.items()]
    rows += [[name, "removed", entry.stage, None, None] for name, entry in comparison.removed.items()]
    return Table(["name", "change", "old", "new", "unit"], rows)


def _time_summary(comparison: Comparison) -> str:
    if not comparison.times:
        return "No times to compare."
    slower, faster, within = (len(comparison.times_with(analysis)) for analysis in Analysis)
    return f"Times: {slower:,} slower, {faster:,} faster, {within:,} within tolerance."


def _amount(time: float, unit: str) -> Figure:
    return Figure(f"{time:,.0f}" if unit == "ticks" else f"{time:,.4f}")


def _rounded(time: float) -> float:
    return round(time, 4)


def _percent(time: TimeChange) -> str:
    return f"{round(100 * time.fraction, 2)}%"


def _known(entry: RunResult) -> float | None:
    return _rounded(entry.time) if entry.time is not None and math.isfinite(entry.time) else None


def _time_text(entry: RunResult) -> str:
    return entry.failure or ("none" if entry.time is None else str(_rounded(entry.time)))
