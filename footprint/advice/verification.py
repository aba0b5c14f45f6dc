"""What `advise --verify` found out about a binary's findings. `tuning.verify` makes the builds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class FixOutcome(StrEnum):
    """What a rebuild showed. The values are those of the JSON key "outcome"."""

    SAVES = "saves"
    NO_SAVING = "no_saving"
    DROPPED = "dropped"
    NOT_APPLIED = "not_applied"


@dataclass(frozen=True)
class BuildFault:
    """Why a build, or a test of its binary, failed."""

    stage: str  # as in `TrialFailure`
    message: str
    tail: str = ""
    log: str | None = None  # its path


class MissedLimit(NamedTuple):
    """One of [tune]'s limits that a fix breaks."""

    metric: str
    value: float | None  # None if it is no longer given
    bound: float


@dataclass(frozen=True)
class TriedFix:
    """One build with the flags of one finding, or of several."""

    outcome: FixOutcome
    measured: Mapping[str, int] | None = None  # the bytes saved in each region that changed, if that counts
    fault: BuildFault | None = None
    missed_limits: Sequence[MissedLimit] = ()

    @property
    def total(self) -> int:
        """The sum over the regions."""
        return sum(self.measured.values()) if self.measured else 0


@dataclass(frozen=True)
class Verification:
    """What became of the findings. Each is known by its index; those that need an edit are not tried."""

    tried: Mapping[int, TriedFix] = field(default_factory=dict)
    combined: Mapping[str, int] | None = None  # None if no fix helped
    in_combined: Sequence[int] = ()
    # Each of these helps alone, and this is how it did beside the others.
    clashes: Mapping[int, TriedFix] = field(default_factory=dict)
    tests: Sequence[str] = ()  # those of "run" and "evaluate" that each fix had to pass
    failing_test: BuildFault | None = None  # one that fails with no fix too, and so proves nothing
