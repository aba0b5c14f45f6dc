"""The result of `check`: for a terminal, and as a pull-request comment."""

from collections.abc import Iterator, Sequence

from footprint.budgets.check import CheckedBinary, CheckResult
from footprint.budgets.rules import BudgetResult
from footprint.render import markdown
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Delta,
    Heading,
    Line,
    Table,
    Tone,
    Toned,
    Verbatim,
    View,
    clipped,
    more,
    plural,
    record_table,
    short_sha,
    signed,
)
from footprint.render.views.diff import chain_text, change_blocks, change_json, diff_notes
from footprint.render.views.log import failure_blocks
from footprint.render.views.size import BERKELEY

MARKER = "<!-- footprint-check -->"
# GitHub refuses a comment of 65,536 characters; counting bytes is on the safe side of however it counts.
_COMMENT_BYTES = 65_000
_COLUMNS = ("series", "binary", "metric", "old", "new", "rule", "limit", "reason", "verdict")
_TONES: dict[str, Tone] = {"breach": "bad", "failed": "bad", "accepted": "warn", "ok": "good"}
_SEVERITY = ("failed", "breach", "accepted", "removed", "new", "ok")
_TEXT_WIDTH = 300


def check_view(gate: CheckResult, top: int) -> View:
    def results() -> list[dict[str, object]]:
        return [
            {
                "series": each.series,
                "binary": each.binary,
                **{key: getattr(ruling, key) for key in _COLUMNS[2:]},
            }
            for each in gate.binaries
            for ruling in each.rulings
        ]

    def json() -> dict[str, object]:
        symbols = [
            {"series": each.series, "binary": each.binary, **change_json(change)}
            for each in gate.binaries
            if each.diff
            for change in each.diff.changes
        ]
        return {
            "base": gate.base,
            "head": gate.head,
            "passed": gate.passed,
            "results": results(),
            "rows": symbols,
        }

    return View(
        json,
        lambda: list(_blocks(gate, top)),
        lambda: record_table(_COLUMNS, results()),
        lambda: comment(gate, top),
    )


def comment(gate: CheckResult, top: int) -> str:
    """Shortened until it fits: first the symbols, then the rows. The worst binaries come first, so they stay."""
    symbols, rows = top or 1000, max(len(gate.binaries), 1)
    while len((text := _comment(gate, symbols, rows)).encode()) > _COMMENT_BYTES and (symbols or rows):
        symbols, rows = (symbols // 2, rows) if symbols > 3 or not rows else (symbols, rows * 2 // 3)
    return text


def verdict(gate: CheckResult) -> str:
    problems = [f"{plural(count, 'budget')} breached"] if (count := gate.count("breach")) else []
    if count := sum(_worst(each) == "failed" for each in gate.binaries):
        problems.insert(0, f"{plural(count, 'binary', 'binaries')} failed")
    if problems:
        return f"Size check failed: {', '.join(problems)}"
    return "Size check passed" + (", with accepted growth" if gate.count("accepted") else "")


def _compared(gate: CheckResult) -> str:
    if (
        gate.base
        and gate.base == gate.head
        and not gate.uncommitted
        and all(map(_is_unchanged, gate.binaries))
    ):
        return f"{short_sha(gate.base)} is its own base; --base REV names an earlier one."
    head = (short_sha(gate.head) if gate.head else "the file") + (
        " with uncommitted changes" * gate.uncommitted
    )
    return f"{head} against " + (f"its base {short_sha(gate.base)}." if gate.base else "the base file.")


def _worst(judged: CheckedBinary) -> str:
    return min((ruling.verdict for ruling in judged.rulings), key=_SEVERITY.index)


def _name(judged: CheckedBinary) -> str:
    return f"{judged.series}/{judged.binary}"


def _is_unchanged(judged: CheckedBinary) -> bool:
    if not (judged.old and judged.new) or _worst(judged) != "ok":
        return False
    return all(
        judged.old.metrics.get(name, value) == value
        for name, value in judged.new.metrics.items()
        if name != "ticks"
    )


def _by_severity(gate: CheckResult) -> list[CheckedBinary]:
    return sorted(
        (each for each in gate.binaries if not _is_unchanged(each)),
        key=lambda each: _SEVERITY.index(_worst(each)),
    )


def explain(ruling: BudgetResult) -> str:
    reason = clipped(ruling.reason or "", _TEXT_WIDTH)
    if ruling.new is None or ruling.limit is None:
        return f"{ruling.verdict}: {reason}" if reason else ruling.verdict
    if ruling.rule == "max":
        room = ruling.limit - ruling.new
        side = "under" if room >= 0 else "over"
        return f"{ruling.metric} is {ruling.new:,}, {abs(room):,} {side} its max of {ruling.limit:,}"
    text = f"{ruling.metric} changed by {signed(ruling.new - (ruling.old or 0))}, with max_growth {ruling.limit:,}"
    return f"{text}; accepted: {reason}" if reason else text


def findings(judged: CheckedBinary) -> Iterator[Line]:
    for ruling in judged.rulings:
        if ruling.verdict in ("breach", "accepted") or (ruling.verdict == "failed" and ruling.rule):
            yield Line(f"{_name(judged)}: {explain(ruling)}", _TONES[ruling.verdict])
    if judged.note:
        yield Line(f"{_name(judged)}: only max applies, because {clipped(judged.note, _TEXT_WIDTH)}", "warn")
    for note in diff_notes(judged.diff) if judged.diff and not judged.failure else ():
        yield Line(f"{_name(judged)}: {clipped(note, _TEXT_WIDTH)}", "warn")


def _change_table(changed: Sequence[CheckedBinary]) -> Table:
    rows: list[list[Cell]] = []
    for each in changed:
        old, new = (side.metrics if side else {} for side in (each.old, each.new))
        deltas = [Delta(new[name] - old[name]) if old and new else None for name in BERKELEY]
        others = [
            f"{region.name} {region.value_for_max / region.length:.1%}"
            + (
                f" ({signed(region.value_for_growth - old[metric])})"
                if (metric := f"region:{region.name}") in old
                else ""
            )
            for region in (each.new.regions if each.new else ())
            if region.length and region.used
        ]
        others += [
            f"{name} {signed(new[name] - old[name])}"
            for name in ("arena", "ticks")
            if name in old and name in new
        ]
        worst = Toned(_worst(each), _TONES.get(_worst(each), "plain"))
        rows.append(
            [
                Code(_name(each)),
                worst,
                *deltas,
                (old if _worst(each) == "removed" else new).get("total"),
                clipped(", ".join(others), _TEXT_WIDTH),
            ]
        )
    return Table(("binary", "verdict", *BERKELEY, "size", "regions"), rows)


def _unchanged_line(gate: CheckResult) -> list[Block]:
    names = [_name(each) for each in gate.binaries if _is_unchanged(each)]
    return [Line(f"{len(names)} unchanged: {clipped(', '.join(names), 1000)}", "dim")] if names else []


def _advice(gate: CheckResult) -> list[Block]:
    rules = {ruling.rule for each in gate.binaries for ruling in each.rulings if ruling.verdict == "breach"}
    if "max_growth" not in rules:
        return []
    advice = "If the growth is meant, end a commit message with “Binary-Size: reason”."
    return [Line(advice + " That never lifts a max." * ("max" in rules), "dim")]


def _blocks(gate: CheckResult, top: int) -> Iterator[Block]:
    yield Heading(verdict(gate))
    yield Line(_compared(gate))
    changed = _by_severity(gate)
    if changed:
        yield _change_table(changed)
    yield from _unchanged_line(gate)
    for each in changed:
        yield from findings(each)
        if each.failure:
            yield from failure_blocks(_name(each), each.failure, each.build_log)
    yield from _advice(gate)
    for each in changed:
        if each.diff and each.diff.changes:
            yield Heading(_name(each))
            yield from change_blocks(each.diff, top)


def _comment(gate: CheckResult, symbols: int, rows: int) -> str:
    changed = _by_severity(gate)
    shown = changed[:rows]
    blocks: list[Block] = [Heading(("✅ " if gate.passed else "❌ ") + verdict(gate)), Line(_compared(gate))]
    blocks += [_change_table(shown)] if shown else []
    if len(changed) > rows:
        blocks.append(Line(f"{len(changed) - rows:,} more binaries changed; --format json lists them all."))
    blocks += _unchanged_line(gate)
    for each in shown:
        blocks += findings(each)
        if failure := each.failure:
            blocks.append(
                Line(f"{_name(each)}: {failure.stage} failed: {clipped(failure.message, _TEXT_WIDTH)}", "bad")
            )
            blocks += [Verbatim(failure.tail[-2000:])] if failure.tail else []
    parts = [markdown.render([*blocks, *_advice(gate)])]
    if details := [block for each in shown for block in _symbol_blocks(each, symbols)]:
        parts.append(f"<details><summary>Top symbols</summary>\n\n{markdown.render(details)}\n</details>\n")
    return "\n".join([*parts, MARKER + "\n"])


def _symbol_blocks(judged: CheckedBinary, count: int) -> list[Block]:
    changes = [change for change in judged.diff.changes if change.delta] if judged.diff else []
    if not changes or not count:
        return []
    rows: list[list[Cell]] = [
        [
            Delta(each.delta),
            each.region,
            Code(clipped(each.name, 120)),
            clipped(each.file or "", 120),
            clipped(chain_text(each), _TEXT_WIDTH),
        ]
        for each in changes[:count]
    ]
    for region in dict.fromkeys(each.region for each in changes[count:]):
        rest = [each.delta for each in changes[count:] if each.region == region]
        rows.append([Delta(sum(rest)), region, more(rest), None, None])
    return [Heading(_name(judged)), Table(("change", "region", "symbol", "file", "kept by"), rows)]
