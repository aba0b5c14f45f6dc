"""The stack's keys in a record and in a snapshot. They are part of the stored format (docs/formats.md)."""

import sys
from collections.abc import Mapping
from typing import Any

from footprint.binary.stack.result import (
    CallRule,
    EntryKind,
    PathStep,
    StackEntry,
    StackUnknown,
    UnknownCause,
)
from footprint.binary.stack_summary import STACK_DEPTH, OwnFrame, StackBasis, StackSummary
from footprint.store.stack_figures import StackFigures


def encode_figures(figures: StackFigures) -> dict[str, object]:
    """Return a record's `stack`, without the keys that are empty."""
    return _without_empty(
        {
            **_encode_basis(figures.basis),
            "sizes": dict(figures.sizes),
            "unbounded": dict(figures.unbounded),
            "stale": dict(figures.stale),
        }
    )


def decode_figures(fields: Mapping[str, Any]) -> StackFigures:
    """Return the figures in a record's `stack`."""
    return StackFigures(
        basis=_decode_basis(fields),
        sizes={sys.intern(name): _optional_int(size) for name, size in fields.get("sizes", {}).items()},
        unbounded={sys.intern(name): int(depth) for name, depth in fields.get("unbounded", {}).items()},
        stale=_decode_stale(fields),
    )


def encode_summary(summary: StackSummary) -> dict[str, object]:
    """Return a snapshot's `stack`."""
    entries = {metric: _encode_entry(entry) for metric, entry in summary.entries.items()}
    return _without_empty({**_encode_basis(summary.basis), "stale": dict(summary.stale), "entries": entries})


def decode_summary(fields: Mapping[str, Any]) -> StackSummary:
    """Return the summary in a snapshot's `stack`."""
    entries = {metric: _decode_entry(entry) for metric, entry in dict(fields["entries"]).items()}
    if STACK_DEPTH not in entries:
        raise ValueError("it has no main stack")
    return StackSummary(entries, _decode_basis(fields), _decode_stale(fields))


def encode_frame(frame: OwnFrame | None) -> int | list[int]:
    """Return a frame's bytes, in a list if it may be larger."""
    if frame is None:
        return 0
    return frame.size if frame.is_known else [frame.size]


def decode_frame(value: Any) -> OwnFrame:
    """Return the frame that `encode_frame` wrote."""
    return OwnFrame(int(value[0]), is_known=False) if isinstance(value, list) else OwnFrame(int(value))


def _encode_entry(entry: StackEntry) -> dict[str, object]:
    return {
        "name": entry.name,
        "kind": entry.kind.value,
        "available": entry.available,
        "path": [[step.name, step.file, step.frame, step.rule and step.rule.value] for step in entry.path],
        "unknowns": [[each.name, each.file, each.cause.value, each.cycle] for each in entry.unknowns],
    }


def _decode_entry(fields: Mapping[str, Any]) -> StackEntry:
    return StackEntry(
        name=str(fields["name"]),
        kind=EntryKind(fields["kind"]),
        path=tuple(
            PathStep(name, file, int(frame), CallRule(rule) if rule else None)
            for name, file, frame, rule in fields["path"]
        ),
        available=_optional_int(fields["available"]),
        unknowns=tuple(
            StackUnknown(name, file, UnknownCause(cause), cycle=tuple(cycle))
            for name, file, cause, cycle in fields["unknowns"]
        ),
    )


def _encode_basis(basis: StackBasis) -> dict[str, object]:
    return {"settings": basis.settings, "unused_calls": basis.unused_calls}


def _decode_basis(fields: Mapping[str, Any]) -> StackBasis:
    return StackBasis(fields.get("settings"), tuple(map(str, fields.get("unused_calls", ()))))


def _decode_stale(fields: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(problem) for name, problem in dict(fields.get("stale", {})).items()}


def _without_empty(fields: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in fields.items() if value}


def _optional_int(value: Any) -> int | None:
    return None if value is None else int(value)
