"""What the page's script draws from, within a size that a browser opens at once."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from footprint.binary.diff import Change
from footprint.builder.privacy import remove_private_paths
from footprint.render.document import clipped
from footprint.render.report import sentences as words
from footprint.render.terminal import printable
from footprint.review.report import BinaryReview, Review
from footprint.review.symbols import SymbolSize
from footprint.store import metrics
from footprint.store.metrics import values_of

_WIDEST_NAME, _WIDEST_SUBJECT = 400, 120
_FEWEST_CHANGES, _MOST_CHANGES = 8, 40
_CHANGE_BYTES = 150  # about what one line of a diff takes
_LAYERS = 9  # components in a chart; the smaller ones share a tenth


def script_json(value: object) -> str:
    """With no `<`, no text can end the script element that holds it."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return text.replace("<", "\\u003c")


def size_of(value: object) -> int:
    return len(script_json(value).encode(errors="replace")) + 1


def histories(review: Review) -> dict[str, object]:
    """Every row of every binary. Each commit is given once."""
    numbers: dict[str, int] = {}
    binaries = [_history(each, numbers) for each in review.binaries]
    commits = [
        [sha, _text(commit.subject, _WIDEST_SUBJECT), _text(commit.author, 60)]
        if (commit := review.commits.get(sha))
        else [sha]
        for sha in numbers
    ]
    return {"commits": commits, "commitUrl": review.forge and review.forge.commit_url, "binaries": binaries}


def details(binary: BinaryReview, allowance: int) -> dict[str, object]:
    """The diffs and symbols that fit in so many bytes, the most telling first."""
    contents = binary.contents
    fair = allowance // 2 // _CHANGE_BYTES // max(len(contents.diffs), 1)
    length = min(max(fair, _FEWEST_CHANGES), _MOST_CHANGES)
    diffs, spent = {}, 0
    for index, found in contents.diffs.items():
        shown = found.changes[:length]
        rest = [found.count - len(shown), found.delta - sum(change.delta for change in shown)]
        entry = {"rows": [_change(change) for change in shown], "rest": rest}
        if (spent := spent + size_of({index: entry})) > allowance // 2:
            break
        diffs[index] = entry
    room = allowance - size_of(diffs)
    symbols: list[object] = []
    files: dict[str | None, int] = {}
    for symbol in contents.symbols:
        file = symbol.file and _text(symbol.file)
        row = [_text(symbol.name), files.get(file, len(files)), *_place(symbol), symbol.size, symbol.delta]
        if (room := room - size_of(row) - (0 if file in files else size_of(file))) < 0:
            break
        files.setdefault(file, len(files))
        symbols.append(row)
    omitted: Counter[tuple[str, str | None]] = Counter()
    for symbol in contents.symbols[len(symbols) :]:
        omitted[_place(symbol)] += symbol.size
    return {
        "diffs": diffs,
        "comparableCount": len(contents.comparable),
        "regions": contents.regions,
        "files": list(files),
        "symbols": symbols,
        "omittedCount": len(contents.symbols) - len(symbols),
        "omitted": [[*place, size] for place, size in omitted.items()],
    }


def _history(binary: BinaryReview, numbers: dict[str, int]) -> dict[str, object]:
    history, rows, contents = binary.history, binary.history.rows, binary.contents

    def number(sha: str) -> int:
        return numbers.setdefault(sha, len(numbers))

    # A build that stays broken repeats its message.
    messages: dict[str, int] = {}
    failures = [
        [
            after,
            number(entry.sha),
            _day(entry.date),
            messages.setdefault(entry.failure.message, len(messages)),
        ]
        for after, entry in history.failures
        if entry.failure
    ]
    # A letter for each row: its snapshot differs from the one before, is the same, or one of them is missing.
    kinds = dict.fromkeys(contents.comparable, "d") | dict.fromkeys(contents.identical, "s")
    return {
        "start": binary.start,
        "commits": _steps([number(row.sha) for row in rows]),
        "days": _steps([_day(row.date) for row in rows]),
        "commitCounts": binary.commit_counts,
        "snapshots": "".join(kinds.get(index, "m") for index in range(len(rows))),
        "metrics": [
            {
                "label": _text(words.label(each.metric)),
                "unit": metrics.unit_of(each.metric),
                "isKey": each.is_key,
                "isColumn": each in binary.columns,
                "values": _steps(values_of(rows, each.metric)),
                "steps": [step.index for step in binary.trend.steps if each.metric in step.deltas],
                "limits": [
                    [f"{limit.kind} {limit.size:,}", each.new + limit.headroom] for limit in each.limits
                ],
            }
            for each in binary.measures
        ],
        "stacks": list(_stacks(binary)),
        "tags": [[index, _text(", ".join(names), 40)] for index, names in binary.trend.tags.items()],
        "environments": binary.new_environments,
        "failures": failures,
        "messages": [_text(remove_private_paths(message, {}), 160) for message in messages],
    }


def _stacks(binary: BinaryReview) -> Iterator[dict[str, object]]:
    """A stack of components for each region."""
    rows = binary.history.rows
    regions: dict[str | None, list[str]] = {}
    for each in sorted(binary.components, key=lambda each: -abs(each.delta)):
        regions.setdefault(metrics.region_of(each.metric), []).append(each.metric)
    for region, names in regions.items():
        own = names if len(names) <= _LAYERS + 1 else names[:_LAYERS]
        layers = [[metrics.component_of(name), _steps(values_of(rows, name))] for name in own]
        if columns := [values_of(rows, name) for name in names[len(own) :]]:
            sums = [None if None in row else sum(row) for row in zip(*columns, strict=True)]
            layers.append([f"[{len(columns)} more]", _steps(sums)])
        yield {"region": region, "layers": layers}


def _steps(values: Sequence[int | None]) -> list[object]:
    """Each value as its change from the last known one, and a run of equal values as [count]."""
    steps: list[object] = []
    last = run = 0
    for value in values:
        if value == last:
            run += 1
            continue
        steps += [[run]] if run > 2 else [0] * run
        steps.append(None if value is None else value - last)
        last, run = last if value is None else value, 0
    return steps + ([[run]] if run else [])


def _change(change: Change) -> list[object]:
    file = change.file and _text(change.file)
    kept_by = _text(change.chain[-2], 80) if change.kind == "added" and len(change.chain) > 1 else None
    return [_text(change.name), file, change.region, change.old, change.new, kept_by]


def _place(symbol: SymbolSize) -> tuple[str, str | None]:
    return symbol.region, symbol.component


def _text(text: str, width: int = _WIDEST_NAME) -> str:
    return printable(clipped(text, width))


def _day(date: datetime) -> int:
    return int(date.replace(tzinfo=UTC).timestamp() // 86400)
