"""How every command words a stack's depth, its deepest path, and what has no bound."""

from collections import Counter
from collections.abc import Iterable, Sequence

from footprint.binary.stack.names import short_name
from footprint.binary.stack.result import CallRule, PathStep, StackEntry, StackUnknown, UnknownCause
from footprint.render.document import Cell, Code, Line, StyledText, Table

RULES = {
    CallRule.DIRECT: "",
    CallRule.CONFIGURED: "your setting",
    CallRule.TABLE: "constant table",
    CallRule.ARGUMENT: "passed by callers",
    CallRule.LIBRARY: "known of the library",
    CallRule.VTABLE: "vtable slot",
    CallRule.TYPE: "address taken, type fits",
    CallRule.ADDRESS_TAKEN: "address taken",
}
_LONGEST_FOLDED_CYCLE = 16
_MOST_NAMES = 3
_SHORT_PARAMETERS = 16  # characters


def answer(label: str, entry: StackEntry) -> Line:
    """Return a line such as "main stack: 1,480 of 2,048 B". It is green only if the stack is known to hold."""
    figures = f"{entry.depth:,} B" if entry.available is None else f"{entry.depth:,} of {entry.available:,} B"
    excess = 0 if entry.available is None else entry.depth - entry.available
    if not entry.is_bounded:
        return Line(f"{label}: unbounded, at least {figures}", "bad" if excess > 0 else "warn")
    if excess > 0:
        return Line(f"{label}: {figures}, over by {excess:,}", "bad")
    return Line(f"{label}: {figures}", "plain" if entry.available is None else "good")


def verdict(entry: StackEntry) -> Cell:
    """Return a cell that says what is wrong with an entry, if anything is."""
    if not entry.is_bounded:
        return StyledText("unbounded", "warn")
    return StyledText("over", "bad") if entry.is_over else None


def readable_names(names: Iterable[str]) -> dict[str, str]:
    """Return what to show for each name in a table. C++ parameters are kept only where they tell two apart."""
    short = {name: short_name(name) for name in names}
    uses = Counter(short.values())
    return {
        name: f"{stem}(…)" if uses[stem] == 1 and len(name) > len(stem) + _SHORT_PARAMETERS else name
        for name, stem in short.items()
    }


def path_table(path: Sequence[PathStep], *, whole_names: bool = False, among: Iterable[str] = ()) -> Table:
    """Return a path with each frame and the depth so far. The turns of a recursion are folded into one row.

    `among` has the names of the program's functions, so that an overload on the path is told from the others.
    """
    rows: list[list[Cell]] = []
    frames = [(step.name, step.frame) for step in path]
    stems = tuple({short_name(step.name) + "(" for step in path})
    names = readable_names(
        [*(step.name for step in path), *(name for name in among if name.startswith(stems))]
    )
    index = depth = 0
    while index < len(path):
        length, turns = _repetition(frames, index)
        for step in path[index : index + length]:
            depth += step.frame
            rows.append(
                [
                    step.frame,
                    depth,
                    Code(step.name if whole_names else names[step.name]),
                    step.file,
                    RULES[step.rule] if step.rule else None,
                ]
            )
        if turns > 1:
            more = (turns - 1) * sum(step.frame for step in path[index : index + length])
            depth += more
            what = "that" if length == 1 else f"those {length}"
            rows.append([more, depth, StyledText(f"({what}, {turns - 1:,} more times)", "dim"), None, None])
        index += length * turns
    if any(row[-1] for row in rows):
        return Table(("bytes", "depth", "function", "file", "reached by"), rows)
    return Table(("bytes", "depth", "function", "file"), [row[:-1] for row in rows])


def _repetition(path: Sequence[tuple[str, int]], start: int) -> tuple[int, int]:
    """Return how many steps from `start` repeat, and how often. Fewer than three turns are not worth folding."""
    for length in range(1, _LONGEST_FOLDED_CYCLE + 1):
        turn, turns = path[start : start + length], 1
        while path[start + turns * length : start + (turns + 1) * length] == turn:
            turns += 1
        if turns > 2:
            return length, turns
    return 1, 1


def explain(unknown: StackUnknown) -> str:
    """Return why a function has no bound, as a phrase about it."""
    place = "" if unknown.address is None else f" at {unknown.address:#x}"
    match unknown.cause:
        case UnknownCause.RECURSION if len(unknown.cycle) > 1:
            return f"calls itself through {_some(unknown.cycle[1:], ' → ')}"
        case UnknownCause.RECURSION:
            return "calls itself"
        case UnknownCause.DYNAMIC_FRAME:
            return f"has alloca or an array of variable length{place}"
        case UnknownCause.NO_TARGET:
            return f"nothing in the image fits its indirect call{place}"
        case UnknownCause.OUTSIDE_POINTER:
            return f"calls a pointer from outside the image{place}"
        case UnknownCause.GUESSED_CYCLE:
            return f"recursion only if its indirect call can reach {_some(unknown.cycle, ' or ')}"
        case UnknownCause.OUTSIDE_IMAGE:
            return "is outside the image"
        case UnknownCause.NOT_UNDERSTOOD:
            return f"has an instruction that was not understood{place}"
        case UnknownCause.LOST_STACK_POINTER:
            return f"moves the stack pointer in a way that was not understood{place}"


def _some(names: Sequence[str], separator: str) -> str:
    return separator.join([*names[:_MOST_NAMES], *(["…"] if len(names) > _MOST_NAMES else [])])
