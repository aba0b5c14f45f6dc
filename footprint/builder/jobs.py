"""What goes into a build, and what comes out of it.

`measure.measurer` makes a `BuildJob`, an executor adds the `BuildHost`, and `builder.binaries` returns a
`BuildResult`. Jobs and results travel to a cluster's workers and back, so they must be picklable.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from footprint.advice.outline import AdviceSettings, FindingOutline
from footprint.binary.image import Image
from footprint.binary.snapshot import Snapshot
from footprint.builder.cache import Cache
from footprint.builder.diagnosis import Failure
from footprint.builder.embedded_paths import Traces
from footprint.builder.environment import Environment
from footprint.builder.flags.request import FlagRequest
from footprint.builder.inputs.contents import Inputs
from footprint.builder.outcome import BuildOutcome
from footprint.builder.run_figures import RunFigures
from footprint.config.target import Target


@dataclass(frozen=True)
class BuildJob:
    """A request to build one target at one commit, or from the working tree."""

    target: Target
    environment: Environment  # as detected before the build
    sha: str | None  # None for the working tree
    in_place: bool = False  # build in the user's working tree; `measure.placement` decides
    lean: tuple[str, ...] = ()  # file names of the only objects to compile; empty for a full build
    explain: bool = True  # also work out reference chains and models
    borrow_doubtful: bool = False  # a download failed, so use any copy that fits; see `builder.kept_paths`
    from_scratch: bool = False  # use a fresh checkout and fresh downloads, and no ccache
    observe: bool = True  # False for a build that the tracer would disturb
    known_inputs: Inputs | None = None  # what the build is known to read, so that it need not be observed
    test_git: bool = False  # if the build asks git for its version, find out whether that reaches a binary
    as_decoy: bool = False  # that test's second build: the same files under another commit
    flags: FlagRequest | None = (
        None  # for a variant, whose sizes must never be logged; see `builder.variants`
    )
    advice: AdviceSettings | None = None  # give each binary its `advice`
    keep_images: bool = False  # give each binary its `image`; only for a build on this machine


@dataclass(frozen=True)
class BuildHost:
    """What the machine that runs a job provides."""

    root: Path  # the user's repository, or on a cluster's worker its mirror
    cache: Cache
    processors: int  # how many this build may use


@dataclass(frozen=True)
class BuiltBinary:
    """What was measured of one binary of a build.

    It has both a snapshot and a failure if the link overflowed, or if the binary was built but failed to run.
    """

    snapshot: Snapshot | None = None
    failure: Failure | None = None
    traces: Traces = field(default_factory=Traces)
    run: RunFigures = field(default_factory=RunFigures)
    image: Image | None = field(default=None, compare=False)  # it outlives the build's files
    advice: tuple[FindingOutline, ...] | None = None  # None if it was not asked for, or cannot be given

    @property
    def outcome(self) -> BuildOutcome:
        """Whether the binary was linked, overflowed its regions, or could not be measured at all."""
        if self.snapshot is None:
            return BuildOutcome.FAILED
        if self.snapshot.has_overflowed:
            return BuildOutcome.OVERFLOWED
        return BuildOutcome.SUCCEEDED

    @property
    def succeeded(self) -> bool:
        """Whether the binary was linked and measured. Running it may still have failed."""
        return self.outcome is BuildOutcome.SUCCEEDED


@dataclass(frozen=True)
class BuildResult:
    """A finished build, whether or not it succeeded."""

    job: BuildJob
    binaries: Mapping[str, BuiltBinary]  # by name
    log: Path  # the commands' output, on the machine that ran them
    lean: bool = False  # only the objects in `job.lean` were compiled
    inputs: Inputs | None = None  # None if the build was not observed

    def without_advice(self) -> "BuildResult":
        """Return the same result, as if no advice had been asked for."""
        binaries = {name: replace(binary, advice=None) for name, binary in self.binaries.items()}
        return replace(self, binaries=binaries)
