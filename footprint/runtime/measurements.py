"""What the readers return: one file's measurements in a form that does not depend on the profiler.

`readers.detect` produces these for each file, and `grouping` combines the files into groups of trials.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from footprint.runtime.readers.tflm.arena import ArenaUse

# GPU times are converted to microseconds. TFLM's ticks stay ticks, because their length depends on the board.
TimeUnit = Literal["us", "ticks"]

# A GPU profiler's metrics by name, for one launch, in microseconds, bytes, bytes per second and fractions.
# A value is None where the profiler gave no number, as for a counter that overflowed.
Metrics = Mapping[str, float | None]


class SampleKind(StrEnum):
    """What a sample measured. The values appear in the `kind` column of `footprint.read_profiles`."""

    OPERATOR = "operator"  # a TFLM operator or a GPU kernel
    TO_DEVICE = "to_device"  # a copy from the host to the GPU
    TO_HOST = "to_host"  # a copy from the GPU to the host
    MEMORY = "memory"  # any other copy, memset or page fault


@dataclass(frozen=True)
class Sample:
    """One operator call, kernel launch or memory operation, or the sum of several where a file gives only that."""

    operator: str
    kind: SampleKind = SampleKind.OPERATOR
    launches: int | None = 1  # None if the file sums an unknown number of calls
    time: float | None = None  # of all its launches
    bytes: int | None = None
    throughput: float | None = None  # bytes per second
    metrics: Metrics = field(default_factory=dict)


@dataclass(frozen=True)
class FileMeasurements:
    """One file's samples, trial by trial. A GPU profile is one trial, and so is each inference in a console log."""

    source: str
    unit: TimeUnit
    trials: tuple[tuple[Sample, ...], ...]
    arena: ArenaUse | None = None
    has_metrics: bool = False  # the run collected GPU metrics, which disturbs its times

    @property
    def has_times(self) -> bool:
        """Whether any sample has a time."""
        return any(sample.time is not None for trial in self.trials for sample in trial)

    @property
    def has_only_metrics(self) -> bool:
        """Whether the file has GPU metrics but no times, so that it needs a trace to supply them."""
        return self.has_metrics and not self.has_times


@dataclass(frozen=True)
class NoMeasurement:
    """A file that could not be read as a profile, such as the one line that a killed run leaves."""

    source: str
    message: str  # for the warning or error about this file; the JSON output repeats it


@dataclass(frozen=True)
class EtdumpWithoutRecords:
    """A valid ETDump that holds no VGF record. This is not an error."""

    source: str
    event_count: int


@dataclass(frozen=True)
class OtherBackendRecord:
    """Valid JSON with the metadata of an ExecuTorch backend other than VGF. This is not an error."""

    source: str


UnmeasuredFile = NoMeasurement | EtdumpWithoutRecords | OtherBackendRecord
