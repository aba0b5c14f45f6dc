"""What a snapshot keeps of the stack analysis: each entry point's deepest path, and each function's frame.

Stacks are known here by the names of their metrics. `stack_measurement` makes a summary, and `stack_diff` compares
two. This module is kept apart from the analysis, which is slow to import.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from footprint.binary.stack.result import EntryKind, StackEntry
from footprint.config.rules import StackRules

STACK_DEPTH = "stack_depth"
STACK_PREFIX = "stack:"


def is_stack_metric(metric: str) -> bool:
    """Return whether a metric is the depth of the main stack or from one entry point."""
    return metric == STACK_DEPTH or metric.startswith(STACK_PREFIX)


def stack_settings_id(rules: StackRules) -> str | None:
    """Identify a target's `[stack]` table, or return None where there is none. Records store this."""
    if rules == StackRules():
        return None
    from footprint.ids import (
        Labelled,
        fingerprint,
    )  # it loads OpenSSL, which a diff of two files can do without

    return fingerprint(
        Labelled(
            "Stack",
            size=rules.size,
            tasks=sorted(rules.tasks),
            calls=sorted((name, sorted(callees)) for name, callees in rules.calls),
            recursion=sorted(rules.recursion),
            frames=sorted(rules.frames),
            interrupts=sorted(rules.interrupts),
            interrupt_levels=rules.interrupt_levels,
        )
    )


class StackBasis(NamedTuple):
    """What a depth rests on, besides the code. Two depths can be compared only if this is equal."""

    settings: str | None = None  # from `stack_settings_id`
    unused_calls: tuple[str, ...] = ()  # the functions whose `calls` setting named a target that is not there


class OwnFrame(NamedTuple):
    """The most that a function holds on the stack, without what it calls."""

    size: int
    is_known: bool = True  # otherwise it may be larger


@dataclass(frozen=True)
class StackSummary:
    """The depths of one binary."""

    entries: Mapping[str, StackEntry]  # by metric, the main stack first
    basis: StackBasis
    # The settings that matched nothing and were left out: what is wrong with each, by its name.
    stale: Mapping[str, str] = field(default_factory=dict)

    @property
    def main(self) -> StackEntry:
        """The main stack: its entry point, and the interrupts that can nest on top of it."""
        return self.entries[STACK_DEPTH]

    @property
    def stacks(self) -> dict[str, StackEntry]:
        """The main stack and each task. The other entries run on the main stack, so its depth covers them."""
        return {
            metric: entry
            for metric, entry in self.entries.items()
            if metric == STACK_DEPTH or entry.kind is EntryKind.TASK
        }
