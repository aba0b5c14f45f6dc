"""Analysing the stack for a snapshot.

Unlike `footprint stack`, a measurement does not stop at a setting that matches nothing: today's footprint.toml is
also applied to commits from before a function existed, and to every binary of a target. Such a setting is left out
as a whole, so that the other targets of a call never pass for all of them, and the summary says so.
"""

from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import replace
from fnmatch import fnmatchcase

from footprint.binary.figures import Owner
from footprint.binary.image import Image
from footprint.binary.references.graph import ReferenceGraph
from footprint.binary.stack.analysis import analyse_stack
from footprint.binary.stack.names import short_name
from footprint.binary.stack.result import StackEntry, StackReport, StackUnknown
from footprint.binary.stack.settings import StaleSettingError
from footprint.binary.stack_summary import (
    STACK_DEPTH,
    STACK_PREFIX,
    OwnFrame,
    StackBasis,
    StackSummary,
    stack_settings_id,
)
from footprint.config.rules import StackRules

# For each entry. `footprint stack` lists them all.
_UNKNOWNS_KEPT = 20
_CYCLE_NAMES_KEPT = 6


def measure_stack(image: Image, graph: ReferenceGraph) -> tuple[StackSummary, dict[Owner, OwnFrame]]:
    """Return a binary's depths, and the frame of each function that has one."""
    rules = image.options.rules.stack
    report, stale = _analyse_without_stale_settings(image, graph)
    callers = {short_name(call.name) for call in report.indirect_calls} if stale else set()
    unused_calls = [
        name
        for name, _ in rules.calls
        if name in stale and any(fnmatchcase(caller, short_name(name)) for caller in callers)
    ]
    entries = {STACK_DEPTH: _as_stored(report.main)}
    for entry in report.entries:
        metric, stored = STACK_PREFIX + short_name(entry.name), _as_stored(entry)
        entries[metric] = max(entries.get(metric, stored), stored, key=_how_bad)
    basis = StackBasis(stack_settings_id(rules), tuple(sorted(unused_calls)))
    return StackSummary(entries, basis, stale), _frames_by_owner(report, (row.owner for row in image.rows))


def _analyse_without_stale_settings(
    image: Image, graph: ReferenceGraph
) -> tuple[StackReport, dict[str, str]]:
    stale: dict[str, str] = {}
    while True:
        try:
            return analyse_stack(image, graph), stale
        except StaleSettingError as error:
            rules = image.options.rules
            remaining = _without(rules.stack, {error.setting})
            if remaining == rules.stack:  # it is in no table, so it is the main stack's size
                remaining = replace(remaining, size=None)
            if remaining == rules.stack:
                raise
            stale[error.setting] = str(error).removeprefix(f"{image.name}: ")
            image = copy(image)
            image.options = replace(image.options, rules=replace(rules, stack=remaining))


def _without(rules: StackRules, names: Collection[str]) -> StackRules:
    return replace(
        rules,
        tasks=tuple(pair for pair in rules.tasks if pair[0] not in names),
        calls=tuple(pair for pair in rules.calls if pair[0] not in names),
        recursion=tuple(pair for pair in rules.recursion if pair[0] not in names),
        frames=tuple(pair for pair in rules.frames if pair[0] not in names),
        interrupts=tuple(name for name in rules.interrupts if name not in names),
    )


def _as_stored(entry: StackEntry) -> StackEntry:
    """Addresses are left out, since they move with every commit."""
    unknowns = dict.fromkeys(
        StackUnknown(each.name, each.file, each.cause, cycle=each.cycle[:_CYCLE_NAMES_KEPT])
        for each in entry.unknowns
    )
    return StackEntry(entry.name, entry.kind, entry.path, entry.available, tuple(unknowns)[:_UNKNOWNS_KEPT])


def _how_bad(entry: StackEntry) -> tuple[bool, bool, int, int]:
    """Where entries share a name, such as two tasks with one function, the worst one stands for them."""
    return not entry.is_bounded, entry.is_over, entry.depth, -(entry.available or 0)


def _frames_by_owner(report: StackReport, owners: Iterable[Owner]) -> dict[Owner, OwnFrame]:
    frames = {
        (each.name, each.suffix, each.file): OwnFrame(each.frame, each.is_known)
        for each in reversed(report.functions)  # so that the largest of a name is kept
        if each.frame or not each.is_known
    }
    return {owner: frame for owner in owners if (frame := frames.get((owner.name, owner.suffix, owner.file)))}
