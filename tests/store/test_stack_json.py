"""The stack's keys are part of the stored format."""

import json

from footprint.binary.stack.result import (
    CallRule,
    EntryKind,
    PathStep,
    StackEntry,
    StackUnknown,
    UnknownCause,
)
from footprint.binary.stack_summary import OwnFrame, StackBasis, StackSummary
from footprint.store import stack_json
from footprint.store.stack_figures import StackFigures

SUMMARY = StackSummary(
    entries={
        "stack_depth": StackEntry(
            "reset",
            EntryKind.RESET,
            path=(PathStep("reset", "a.c", 8), PathStep("walk", None, 16, CallRule.TABLE)),
            available=2048,
            unknowns=(StackUnknown("walk", None, UnknownCause.RECURSION, cycle=("walk",)),),
        ),
        "stack:radio": StackEntry(
            "radio", EntryKind.TASK, path=(PathStep("radio", "b.c", 40),), available=None
        ),
    },
    basis=StackBasis("0123456789abcdef", ("run",)),
    stale={"run": "why"},
)
BASIS = '"settings": "0123456789abcdef", "unused_calls": ["run"]'


def test_a_snapshots_stack():
    text = (
        f'{{{BASIS}, "stale": {{"run": "why"}}, "entries": {{'
        '"stack_depth": {"name": "reset", "kind": "reset", "available": 2048, '
        '"path": [["reset", "a.c", 8, null], ["walk", null, 16, "table"]], '
        '"unknowns": [["walk", null, "recursion", ["walk"]]]}, '
        '"stack:radio": {"name": "radio", "kind": "task", "available": null, '
        '"path": [["radio", "b.c", 40, null]], "unknowns": []}}}'
    )
    assert json.dumps(stack_json.encode_summary(SUMMARY)) == text
    assert stack_json.decode_summary(json.loads(text)) == SUMMARY
    assert list(map(stack_json.encode_frame, (None, OwnFrame(8), OwnFrame(8, is_known=False)))) == [0, 8, [8]]


def test_a_records_stack():
    text = (
        f'{{{BASIS}, "sizes": {{"stack_depth": 2048, "stack:radio": null}}, '
        '"unbounded": {"stack_depth": 24}, "stale": {"run": "why"}}'
    )
    figures = StackFigures.of(SUMMARY)
    assert json.dumps(stack_json.encode_figures(figures)) == text
    assert stack_json.decode_figures(json.loads(text)) == figures
    assert (figures.size("stack:radio"), figures.size("stack:SysTick_Handler")) == (None, 2048)
