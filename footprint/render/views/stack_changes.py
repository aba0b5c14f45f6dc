"""How `diff`, `check`, `bisect` and `report` show what changed in the stack. It builds on `views.stack.phrases`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from footprint.binary.stack.result import StackEntry, StackUnknown
from footprint.binary.stack_diff import DepthChange, FrameChange, StackDiff
from footprint.binary.stack_summary import STACK_DEPTH, STACK_PREFIX, OwnFrame
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Delta,
    FormattedNumber,
    Line,
    Table,
    clipped,
    plural,
    rest_label,
    signed,
    split_top,
)
from footprint.render.names import clipped_apart
from footprint.render.views.stack.phrases import answer, explain, path_table

SETTINGS_DIFFER = "The stack settings differ, so the depths are not compared."
_STACKS_SHOWN = 5
_PATHS_SHOWN = 2
_UNKNOWNS_SHOWN = 3
_NAME_WIDTH = 120
_REASON_WIDTH = 300


def stack_name(metric: str) -> str:
    """Return "main stack", or for an entry point's metric, such as a task's, "stack of NAME"."""
    if metric == STACK_DEPTH:
        return "main stack"
    return f"stack of {clipped(metric.removeprefix(STACK_PREFIX), _NAME_WIDTH)}"


def stack_blocks(diff: StackDiff | None, top: int) -> Iterator[Block]:
    """Yield the depths that changed, the `top` frames that did, and the new deepest path. With no change, nothing."""
    if diff and diff.has_changes:
        yield from depth_lines(diff)
        yield from (Line(f"In the new binary, {problem}.", "warn") for problem in diff.new.stale.values())
        yield from frame_and_path_blocks(diff, top)


def depth_lines(diff: StackDiff) -> Iterator[Line]:
    """Yield a line for each stack that changed, or else for the main one, with the reasons for a lost bound."""
    shown, rest = split_top(diff.changed_stacks or diff.stacks[:1], _STACKS_SHOWN)
    for stack in shown:
        yield depth_line(stack)
        if stack.old and not stack.new.is_bounded:
            yield from unknown_lines(stack.new_unknowns)
    if rest:
        yield Line(f"{plural(len(rest), 'more task')} changed.", "dim")
    if not diff.is_comparable:
        yield Line(SETTINGS_DIFFER, "warn")


def depth_line(stack: DepthChange) -> Line:
    """Return a line such as "main stack: 1,480 of 2,048 B (+400)"."""
    line, old = answer(stack_name(stack.metric), stack.new), stack.old
    if old is None:
        change = "new"
    elif stack.delta is not None:
        change = signed(stack.delta) if stack.delta else "no change"
    else:
        change = f"was {old.depth:,} B" if old.is_bounded else f"was unbounded, at least {old.depth:,} B"
    if old and old.available is not None and old.available != stack.new.available:
        change += f"; it had {old.available:,} B"
    return replace(line, text=f"{line.text} ({change})")


def unknown_lines(unknowns: Sequence[StackUnknown]) -> Iterator[Line]:
    """Yield the first few reasons why a depth has no bound, and where to find the rest."""
    for unknown in unknowns[:_UNKNOWNS_SHOWN]:
        yield Line(
            f"{clipped(unknown.name, _NAME_WIDTH)}: {clipped(explain(unknown), _REASON_WIDTH)}", "warn"
        )
    if unknowns:
        yield Line("footprint stack lists every reason, with the settings that would give a bound.", "dim")


def frame_and_path_blocks(diff: StackDiff, top: int) -> Iterator[Block]:
    """Yield the `top` frames that changed, and the new deepest path of the stacks that matter most."""
    if diff.frames:
        yield frames_table(diff.frames, top)
    for stack in (diff.changed_stacks or diff.stacks[:1])[:_PATHS_SHOWN]:
        if stack.has_changed or stack.has_another_path:
            yield from path_blocks(stack.metric, stack.new)


def path_blocks(metric: str, entry: StackEntry) -> Iterator[Block]:
    """Yield a stack's deepest path, under a line that says whose it is."""
    yield Line(f"The deepest {'' if entry.is_bounded else 'known '}path on the {stack_name(metric)}:")
    names = clipped_apart((step.name for step in entry.path), _NAME_WIDTH)
    yield path_table([replace(step, name=names[step.name]) for step in entry.path])


def frames_table(frames: Sequence[FrameChange], top: int) -> Table:
    """Return the largest changes of frames. They are on different paths, so the rest are counted and not summed."""
    shown, rest = split_top(frames, top)
    names = clipped_apart((each.name for each in shown), _NAME_WIDTH)
    rows: list[list[Cell]] = [
        [
            Delta(each.delta),
            _bytes(each.old),
            _bytes(each.new),
            Code(names[each.name]),
            each.file,
        ]
        for each in shown
    ]
    if rest:
        rows.append([None, None, None, rest_label(rest), None])
    return Table(("change", "old", "new", "stack frame", "file"), rows)


def frames_text(frames: Sequence[FrameChange]) -> str:
    """Return the first few changes of frames on one line, such as "frame of parse +800"."""
    shown = frames[:3]
    names = clipped_apart((each.name for each in shown), 48)
    return ", ".join(f"frame of {names[each.name]} {signed(each.delta)}" for each in shown)


def stack_diff_json(diff: StackDiff | None) -> dict[str, object] | None:
    """Return the main stack's change, with those of the tasks and the frames. It is null unless both were analysed."""
    if diff is None:
        return None
    main, *tasks = diff.stacks
    return {
        **_depth_json(main),
        "same_settings": diff.is_comparable,
        "tasks": [{"name": task.new.name, **_depth_json(task)} for task in tasks],
        "frames": [frame_json(each) for each in diff.frames],
    }


def frame_json(change: FrameChange) -> dict[str, object]:
    """Return the change of one frame as JSON."""
    return {
        "name": change.name,
        "file": change.file,
        "old": change.old.size,
        "new": change.new.size,
        "delta": change.delta,
        "bounded": change.new.is_known,
    }


def entry_json(entry: StackEntry) -> dict[str, object]:
    """Return a stack's depth, with its path and unknowns, under the keys that `footprint stack` uses."""
    return {
        "depth": entry.depth,
        "bounded": entry.is_bounded,
        "available": entry.available,
        "path": [{"name": step.name, "file": step.file, "frame": step.frame} for step in entry.path],
        "unknowns": [{"name": each.name, "reason": each.cause.reason.value} for each in entry.unknowns],
    }


def _depth_json(stack: DepthChange) -> dict[str, object]:
    return {
        **entry_json(stack.new),
        "old_depth": stack.old.depth if stack.old else None,
        "old_bounded": stack.old.is_bounded if stack.old else None,
        "delta": stack.delta,
    }


def _bytes(frame: OwnFrame) -> Cell:
    return frame.size if frame.is_known else FormattedNumber(f"≥ {frame.size:,}")
