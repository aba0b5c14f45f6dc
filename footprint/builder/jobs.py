"""What goes into a build and what comes out. These cross to a cluster's workers and back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from footprint.binary.snapshot import Snapshot
from footprint.builder.cache import Cache
from footprint.builder.diagnosis import Failure
from footprint.builder.environment import Environment
from footprint.builder.outcome import BuildOutcome
from footprint.builder.run_figures import RunFigures
from footprint.builder.traces import Traces
from footprint.config.target import Target


@dataclass(frozen=True)
class BuildJob:
    target: Target
    environment: Environment
    sha: str | None  # None for the working tree
    in_place: bool = False  # build in the user's working tree; `measure.placement` decides
    lean: tuple[str, ...] = ()  # file names of the only objects to compile
    explain: bool = True  # also work out reference chains and models


@dataclass(frozen=True)
class BuildHost:
    """Where a job runs."""

    root: Path
    cache: Cache
    processors: int


@dataclass(frozen=True)
class BuiltBinary:
    """One binary of a build. A link that overflowed has a failure and a snapshot; so has a run that failed."""

    snapshot: Snapshot | None = None
    failure: Failure | None = None
    traces: Traces = field(default_factory=Traces)
    run: RunFigures = field(default_factory=RunFigures)

    @property
    def outcome(self) -> BuildOutcome:
        if self.snapshot is None:
            return BuildOutcome.FAILED
        return BuildOutcome.OVERFLOWED if self.snapshot.is_from_map_alone else BuildOutcome.SUCCEEDED

    @property
    def succeeded(self) -> bool:
        return self.outcome is BuildOutcome.SUCCEEDED


@dataclass(frozen=True)
class BuildResult:
    job: BuildJob
    binaries: Mapping[str, BuiltBinary]
    log: Path
    lean: bool = False
