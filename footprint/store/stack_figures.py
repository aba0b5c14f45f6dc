"""What a record says about the stack, besides its metrics.

A depth is among a record's metrics only if it is a bound. One that is not is kept here, so that nothing which reads
the metrics can take a lower bound for a measurement.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from footprint.binary.stack_summary import STACK_DEPTH, StackBasis, StackSummary


@dataclass(frozen=True, slots=True)
class StackFigures:
    """The stack's part of a record. It has only a basis if the binary cannot be analysed, as a map cannot."""

    basis: StackBasis
    sizes: Mapping[str, int | None] = field(
        default_factory=dict
    )  # of the main stack and each task, by metric
    unbounded: Mapping[str, int] = field(default_factory=dict)  # the deepest path that is known, by metric
    stale: Mapping[str, str] = field(default_factory=dict)  # as in `StackSummary`

    @classmethod
    def of(cls, summary: StackSummary) -> "StackFigures":
        """Return the figures of a binary that was analysed."""
        return cls(
            basis=summary.basis,
            sizes={metric: entry.available for metric, entry in summary.stacks.items()},
            unbounded={
                metric: entry.depth for metric, entry in summary.entries.items() if not entry.is_bounded
            },
            stale=summary.stale,
        )

    def size(self, metric: str) -> int | None:
        """Return the size of the stack that an entry runs on, if it is known."""
        return self.sizes.get(metric, self.sizes.get(STACK_DEPTH))


def are_comparable(old: StackFigures | None, new: StackFigures | None) -> bool:
    """Return whether two binaries were both analysed, and under the same settings."""
    return bool(old and new and old.sizes and new.sizes and old.basis == new.basis)
