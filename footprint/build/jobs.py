"""What goes into a build and what comes out. These cross to a cluster's workers and back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from footprint.binary.snapshot import Snapshot
from footprint.build.cache import Cache
from footprint.build.diagnosis import Failure
from footprint.build.environment import Environment
from footprint.build.running import RunFigures
from footprint.build.traces import Traces
from footprint.config.target import Target


@dataclass(frozen=True)
class Job:
    target: Target
    environment: Environment
    sha: str | None  # None for the working tree
    in_place: bool = False  # the user's tree holds these sources, and may be built from
    lean: tuple[str, ...] = ()  # file names of the only objects to compile
    explain: bool = True  # also work out reference chains and models


@dataclass(frozen=True)
class Site:
    """Where a job runs."""

    root: Path
    cache: Cache
    processors: int


@dataclass(frozen=True)
class Product:
    """One binary of a build. A link that overflowed has a failure and a snapshot; so has a run that failed."""

    snapshot: Snapshot | None = None
    failure: Failure | None = None
    traces: Traces = field(default_factory=Traces)
    run: RunFigures = field(default_factory=RunFigures)

    @property
    def was_built(self) -> bool:
        return self.snapshot is not None and self.snapshot.sizes is not None


@dataclass(frozen=True)
class Outcome:
    job: Job
    products: Mapping[str, Product]
    log: Path
    lean: bool = False
