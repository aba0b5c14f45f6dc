"""The three ways in which building one binary can end."""

from enum import Enum


class BuildOutcome(Enum):
    """Given by `BuiltBinary.outcome` for a fresh build, and by `LogEntry.outcome` for a logged one."""

    SUCCEEDED = "succeeded"  # there are sizes and symbols; running the binary may still have failed
    OVERFLOWED = "overflowed"  # it did not fit its regions: the map gives regions and symbols, but no sizes
    FAILED = "failed"  # nothing could be measured
