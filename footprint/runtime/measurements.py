"""What every reader of times gives: rows of one table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from footprint.runtime.readers.tflm.arena import ArenaUse

Unit = Literal["us", "ticks"]


class Kind(StrEnum):
    operator = "operator"  # or kernel
    to_device = "to_device"
    to_host = "to_host"
    memory = "memory"  # any other copy, memset or page fault


@dataclass(frozen=True)
class Sample:
    operator: str
    kind: Kind = Kind.operator
    launches: int | None = 1
    time: float | None = None  # of all its launches
    bytes: int | None = None
    throughput: float | None = None  # bytes per second
    metrics: Mapping[str, float | None] = field(default_factory=dict)  # for one launch, in base units


@dataclass(frozen=True)
class Reading:
    """One file's measurements, trial by trial."""

    source: str
    unit: Unit
    trials: tuple[tuple[Sample, ...], ...]
    arena: ArenaUse | None = None
    counted: bool = False  # from a run that collected metrics, which disturbs its times

    @property
    def timed(self) -> bool:
        return any(row.time is not None for trial in self.trials for row in trial)


@dataclass(frozen=True)
class NoMeasurement:
    source: str
    reason: str
    failed: bool = True  # False for a sound file that holds only what is not ours to read
