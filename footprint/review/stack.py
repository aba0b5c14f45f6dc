"""The stack over a release: what the review notes about it, and the newest deepest paths."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from footprint.binary.snapshot import Snapshot
from footprint.binary.stack.result import StackEntry
from footprint.binary.stack_diff import FrameChange, diff_stacks
from footprint.history.stack_bounds import has_new_stack_settings, stacks_to_show
from footprint.review.notes import ReviewNote, StackLostItsBound, StackSettingsChanged, StaleStackSetting
from footprint.store.records import LogEntry


@dataclass(frozen=True)
class StackDetails:
    """The newest build's stacks, and the frames that the release changed."""

    stacks: dict[str, StackEntry]  # by metric, as chosen by `stacks_to_show`
    frames: Sequence[
        FrameChange
    ]  # the largest change first; empty if the release's first row has no analysis


def read_stack(
    read_snapshot: Callable[[LogEntry], Snapshot | None], rows: Sequence[LogEntry]
) -> StackDetails | None:
    """Return what the snapshots of the release's first and last row say, or None if the last has no analysis."""
    shown = stacks_to_show(rows[-1]) if rows else []
    new = read_snapshot(rows[-1]) if shown else None
    if new is None or new.stack is None:
        return None
    old = read_snapshot(rows[0]) if rows[0].stack else None
    diff = diff_stacks(old, new) if old else None
    stacks = {metric: new.stack.entries[metric] for metric in shown if metric in new.stack.entries}
    return StackDetails(stacks, diff.frames if diff else ())


def notes_on_stack(rows: Sequence[LogEntry]) -> Iterator[ReviewNote]:
    """Yield the notes on the stack for the rows of a release."""
    if not rows or (stack := rows[-1].stack) is None:
        return
    for metric in stacks_to_show(rows[-1]):
        bounded = [index for index, row in enumerate(rows) if metric in row.metrics]
        if bounded and metric in stack.unbounded:
            yield StackLostItsBound(metric, rows[bounded[-1]].metrics[metric], sha=rows[bounded[-1] + 1].sha)
    if shas := [new.sha for old, new in pairwise(rows) if has_new_stack_settings(old, new)]:
        yield StackSettingsChanged(shas)
    yield from map(StaleStackSetting, stack.stale.values())
