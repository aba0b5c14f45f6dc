"""The lines of footprint.toml that would give a bound. Their numbers are examples, and the comments say so."""

import json
import re
from collections.abc import Iterable

from footprint.binary.stack.names import short_name
from footprint.binary.stack.result import StackUnknown, UnboundedReason, UnknownCause

_EXAMPLE_TARGET = "board"
_EXAMPLE_ACTIVATIONS = 8
_EXAMPLE_BYTES = 256
_COMMENTS = {
    UnknownCause.RECURSION: "put in the most activations at once",
    UnknownCause.DYNAMIC_FRAME: "put in the most bytes that its frame can have",
    UnknownCause.NO_TARGET: "add whatever it can call",
    UnknownCause.OUTSIDE_POINTER: "put in the most bytes that it uses together with what it calls there",
    UnknownCause.GUESSED_CYCLE: "keep what it can call, and add any of these that it can, which lead back",
    UnknownCause.OUTSIDE_IMAGE: "put in the most bytes that it uses, with all that it calls",
    UnknownCause.NOT_UNDERSTOOD: "put in the most bytes that it uses, with all that it calls from there on",
    UnknownCause.LOST_STACK_POINTER: "put in the most bytes that its frame can have",
}


def settings_for(unknowns: Iterable[StackUnknown], target: str | None) -> str:
    """Return a table that settles all of these, or nothing if there are none."""
    by_key: dict[str, list[StackUnknown]] = {}
    for unknown in unknowns:
        by_key.setdefault(_key(unknown), []).append(unknown)
    if not by_key:
        return ""
    lines = [f"{key} = {_value(group)}  # {_comment(group)}" for key, group in sorted(by_key.items())]
    header = f"[targets.{_quoted(target or _EXAMPLE_TARGET)}.stack]"
    if target is None:
        header += "  # put in your target's name, if you have one"
    return "\n".join([header, *lines])


def setting_for(unknown: StackUnknown) -> str:
    """Return the line of a target's stack table that settles one unknown."""
    return f"{_key(unknown)} = {_value([unknown])}"


def _comment(unknowns: list[StackUnknown]) -> str:
    comment = _COMMENTS[unknowns[0].cause]
    if unknowns[0].cause is not UnknownCause.GUESSED_CYCLE:
        return comment
    left_out = dict.fromkeys(name for unknown in unknowns for name in unknown.cycle)
    return f"{comment}: {' '.join(', '.join(left_out).split())}"


def _table(unknown: StackUnknown) -> str:
    if unknown.cause is UnknownCause.RECURSION:
        return "recursion"
    is_call = unknown.cause.reason is UnboundedReason.INDIRECT_CALL
    return "calls" if is_call and unknown.cause is not UnknownCause.OUTSIDE_POINTER else "frames"


def _key(unknown: StackUnknown) -> str:
    return f"{_table(unknown)}.{_quoted(short_name(unknown.name))}"


def _value(unknowns: list[StackUnknown]) -> str:
    """Overloads and statics of one name share a line."""
    table = _table(unknowns[0])
    if table == "calls":
        names = sorted({name for unknown in unknowns for name in unknown.candidates})
        return json.dumps(names, ensure_ascii=False)
    if table == "recursion":
        return str(_EXAMPLE_ACTIVATIONS)
    return str(max(unknown.known_frame for unknown in unknowns) + _EXAMPLE_BYTES)


def _quoted(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else json.dumps(key, ensure_ascii=False)
