"""The output of `footprint stack`: the answer, the deepest path, the largest frames, and what has no bound.

`phrases` has the wording that other commands share, and `settings` the lines of footprint.toml that settle an unknown.
CSV has the entries. docs/stack.md lists the JSON keys.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from footprint.binary.stack.names import short_name
from footprint.binary.stack.result import (
    CallRule,
    EntryKind,
    FileStack,
    StackEntry,
    StackReport,
    StackUnknown,
    UnknownCause,
)
from footprint.render.document import (
    Block,
    Cell,
    Code,
    FormattedNumber,
    Heading,
    Line,
    Table,
    Verbatim,
    View,
    rest_label,
    split_top,
    table_of_objects,
)
from footprint.render.views.stack.phrases import RULES, answer, explain, path_table, readable_names, verdict
from footprint.render.views.stack.settings import setting_for, settings_for

_MOST_TARGETS_NAMED = 3


def stack_view(result: FileStack, top: int) -> View:
    """Return the view of a file's stack depth. `top` limits the rows of each list but the path; 0 shows all."""
    report = result.report
    return View(
        json=lambda: _json(result),
        blocks=lambda: list(_blocks(result, top)),
        csv=lambda: table_of_objects(
            ("name", "kind", "depth", "bounded", "available"),
            [
                _entry_json(report.main) | {"name": "main stack", "kind": None},
                *map(_entry_json, report.entries),
            ],
        ),
    )


def _json(result: FileStack) -> dict[str, object]:
    report = result.report
    main = _entry_json(report.main)
    return {
        **{key: main[key] for key in ("depth", "bounded", "available", "path", "unknowns")},
        "interrupt_levels": report.interrupt_levels,
        "entries": [_entry_json(entry) for entry in report.entries],
        "functions": [
            {
                "name": each.name,
                "suffix": each.suffix,
                "file": each.file,
                "frame": each.frame,
                "bounded": each.is_known,
            }
            for each in report.functions
        ],
        "indirect_calls": [
            {"name": call.name, "file": call.file, "rule": call.rule.value, "targets": list(call.targets)}
            for call in report.indirect_calls
        ],
        "settings": settings_for(_all_unknowns(report), result.target),
        "notes": list(report.notes),
    }


def _entry_json(entry: StackEntry) -> dict[str, object]:
    return {
        "name": entry.name,
        "kind": entry.kind.value,
        "depth": entry.depth,
        "bounded": entry.is_bounded,
        "available": entry.available,
        "path": [
            {"name": step.name, "file": step.file, "frame": step.frame, "rule": step.rule and step.rule.value}
            for step in entry.path
        ],
        "unknowns": [
            {
                "name": unknown.name,
                "file": unknown.file,
                "reason": unknown.cause.reason.value,
                "cause": unknown.cause.value,
                "message": explain(unknown),
                "setting": setting_for(unknown),
            }
            for unknown in entry.unknowns
        ],
    }


def _all_unknowns(report: StackReport) -> list[StackUnknown]:
    return list(dict.fromkeys(unknown for entry in report.entries for unknown in entry.unknowns))


def _blocks(result: FileStack, top: int) -> Iterator[Block]:
    report = result.report
    tasks = [entry for entry in report.entries if entry.kind is EntryKind.TASK]
    yield answer("main stack", report.main)
    for task in tasks:
        yield answer(f"task {task.name}", task)
    if report.main.available is None:
        yield Line(
            "The size of the main stack is not known; give it as `size` in the target's stack table.", "dim"
        )
    for note in report.notes:
        yield Line(note, "warn")

    yield Heading("Deepest path" if report.main.is_bounded else "Deepest path that is known")
    yield path_table(report.main.path, among=(each.name for each in report.functions))
    for task in tasks:
        if task.available is not None and task.depth > task.available:
            yield Heading(f"Deepest path of {task.name}")
            yield path_table(task.path, among=(each.name for each in report.functions))
    if len(report.entries) > 1:
        yield Heading("Entry points")
        yield _entries_table(report.entries, top)
    yield Heading("Largest frames")
    yield _frames_table(report, top)
    if report.indirect_calls:
        yield Heading("Indirect calls")
        yield _calls_table(report, top)
    if unknowns := _all_unknowns(report):
        yield Heading("What has no bound")
        yield from _unknowns_blocks(unknowns, result.target, top)


def _unknowns_blocks(unknowns: Sequence[StackUnknown], target: str | None, top: int) -> Iterator[Block]:
    """Cycles that only a guess closes come last: there may be many, and settling one often settles others."""
    in_order = sorted(unknowns, key=lambda unknown: unknown.cause is UnknownCause.GUESSED_CYCLE)
    shown, rest = split_top(in_order, top)
    names = readable_names(each.name for each in shown)
    rows: list[list[Cell]] = [
        [Code(names[each.name]), each.cause.reason.value, explain(each)] for each in shown
    ]
    if rest:
        rows.append([rest_label(rest), None, None])
    yield Table(("function", "reason", "why"), rows)
    what = "those that are listed (--top 0 gives all)" if rest else "it"
    yield Line(f"These lines of footprint.toml would settle {what}. The bound is only as true as they are:")
    yield Verbatim(settings_for(shown, target))


def _entries_table(entries: Sequence[StackEntry], top: int) -> Table:
    shown, rest = split_top(
        sorted(entries, key=lambda entry: (entry.kind is EntryKind.INTERRUPT, -entry.depth)), top
    )
    rows: list[list[Cell]] = [
        [
            Code(entry.name),
            entry.kind.value,
            _bytes(entry.depth, entry.is_bounded),
            entry.available,
            verdict(entry),
        ]
        for entry in shown
    ]
    if rest:
        rows.append([rest_label(rest), None, None, None, None])
    return Table(("entry", "kind", "depth", "stack", ""), rows)


def _bytes(size: int, is_bounded: bool) -> Cell:
    return size if is_bounded else FormattedNumber(f"≥ {size:,}")


def _frames_table(report: StackReport, top: int) -> Table:
    shown, rest = split_top([each for each in report.functions if each.frame or not each.is_known], top)
    names = readable_names(each.name for each in shown)
    rows: list[list[Cell]] = [
        [_bytes(each.frame, each.is_known), Code(names[each.name]), each.file] for each in shown
    ]
    if rest:
        rows.append([None, rest_label(rest), None])
    return Table(("bytes", "function", "file"), rows)


def _calls_table(report: StackReport, top: int) -> Table:
    """Those on the deepest path come first, since only they can make the bound looser than it need be."""
    on_path = {step.name for step in report.main.path}
    merged: dict[tuple[str, CallRule], set[str]] = defaultdict(set)
    for call in report.indirect_calls:
        merged[call.name, call.rule].update(call.targets)
    shown, rest = split_top(
        sorted(merged, key=lambda key: (key[0] not in on_path, -len(merged[key]), key)), top
    )
    names = readable_names(name for name, _ in shown)
    rows: list[list[Cell]] = []
    for name, rule in shown:
        targets = sorted(map(short_name, merged[name, rule]))
        text = ", ".join(targets) if len(targets) <= _MOST_TARGETS_NAMED else f"{len(targets):,} functions"
        rows.append([Code(names[name]), RULES[rule], text or "nothing"])
    if rest:
        rows.append([rest_label(rest), None, None])
    return Table(("in", "rule", "can call"), rows)
