"""The record of one attempt to measure a binary, and the entries of a log.

`measure` makes a `Record` of every attempt, and `log` keeps it in the JSONL file beside the CSV. Everything that
reads the log gets a `LogEntry`, which joins a CSV row with its record. `record_json` has the JSON.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple

from footprint.advice.outline import FindingOutline
from footprint.binary.figures import PhysicalMemory, Region, Sizes, Source
from footprint.binary.stack_summary import is_stack_metric
from footprint.builder.diagnosis import Failure
from footprint.builder.embedded_paths import Traces
from footprint.builder.environment import Environment
from footprint.builder.outcome import BuildOutcome
from footprint.store.stack_figures import StackFigures

EXTERNAL = Environment("external")  # the environment of a binary that something else built
# Where the figures came from: a clean build, a `--lean` build, a commit with the same sources, or `footprint log`.
Method = Literal["full", "lean", "inherited", "external"]


class LogName(NamedTuple):
    """The series and the binary's name, which together name a log."""

    series: str
    binary: str

    def __str__(self) -> str:
        """Return the name as people read it, such as "board/app"."""
        return f"{self.series}/{self.binary}"


@dataclass(frozen=True)
class SeriesParts:
    """What a series' name was made from. The name alone cannot be split, since each part may hold underscores."""

    target: str
    arch: str | None = None
    build_type: str | None = None
    vars: Mapping[str, str] = field(default_factory=dict)  # those passed with --var


@dataclass(frozen=True, slots=True)
class Record:
    """All that is stored about one attempt to measure one binary at one commit, apart from its symbols."""

    date: datetime  # the row's: when it was measured, or for a past commit its committer date
    sha: str
    sizes: Sizes | None  # only a build that succeeded has them
    measured_at: datetime
    series: SeriesParts
    method: Method
    environment: Environment
    comment: tuple[str, ...] = ()  # the binary's .comment section, which names its compilers
    failure: Failure | None = None  # if the build succeeded, it is running the binary that failed
    metrics: Mapping[str, int] = field(default_factory=dict)  # by the names of `store.metrics`
    regions: tuple[Region, ...] = ()
    ticks_spread: int = 0  # how much the ticks varied between runs
    snapshot: str | None = None  # the name of the file that holds the symbols
    lean: bool = False  # also true of a record that inherits from a lean build
    inherited_from: str | None = None  # the commit that was really built
    sources_id: str | None = None  # the same for commits that differ only in files that no build reads
    components_id: str | None = None  # the same under the same `[components]` patterns
    traces: Traces = field(default_factory=Traces)
    outside: str | None = None  # the file that describes what the build read outside the repository
    ignore_holds: bool = True  # False if the build was seen to ask git, or to depend on an ignored path
    # For a row that is only there to be compared with: the commit whose row the same run went on to measure.
    measured_for: str | None = None
    source: Source = Source.IMAGE
    memories: tuple[PhysicalMemory, ...] = ()
    stack: StackFigures | None = None  # None for a failed build, and from a release without the analysis
    advice: tuple[FindingOutline, ...] | None = None  # only the newest row of a run has it

    @property
    def succeeded(self) -> bool:
        """Return whether the binary was built and measured. Running it may still have failed."""
        return self.sizes is not None

    @property
    def outcome(self) -> BuildOutcome:
        """Return whether the build succeeded, overflowed its regions or failed."""
        if self.succeeded:
            return BuildOutcome.SUCCEEDED
        # Of the builds that did not succeed, only one that overflowed has regions, from its map.
        return BuildOutcome.OVERFLOWED if self.regions else BuildOutcome.FAILED


@dataclass(frozen=True, slots=True)
class LogEntry:
    """One item of a binary's log.

    It is a CSV row with its record, a row that has no record (as in the logs that TFLM's scripts wrote), or the
    record of a build that did not succeed, which has no row.
    """

    date: datetime
    sha: str
    sizes: Sizes | None
    record: Record | None = None

    @classmethod
    def from_record(cls, record: Record) -> "LogEntry":
        """Return the entry for a record, with the record's own date, SHA and sizes."""
        return cls(date=record.date, sha=record.sha, sizes=record.sizes, record=record)

    @property
    def succeeded(self) -> bool:
        """Return whether the binary was built and measured, which is so for every row."""
        return self.record is None or self.record.succeeded

    @property
    def outcome(self) -> BuildOutcome:
        """Return whether the build succeeded, overflowed its regions or failed."""
        return self.record.outcome if self.record else BuildOutcome.SUCCEEDED

    @property
    def metrics(self) -> Mapping[str, int]:
        """Return the figures by name: none for a failed build, and only the CSV's four for a row alone."""
        if self.record:
            return self.record.metrics if self.record.succeeded else {}
        return self.sizes.as_metrics() if self.sizes else {}

    @property
    def source(self) -> Source:
        """Return what the figures were read from. A row alone is from GNU `size`, and so from the image."""
        return self.record.source if self.record else Source.IMAGE

    @property
    def stack(self) -> StackFigures | None:
        """Return what the record says about the stack, besides the depths that are among the metrics."""
        return self.record.stack if self.record else None

    def with_stack_of(self, other: "LogEntry | None") -> "LogEntry":
        """Return the entry with another's stack depths in place of its own, or with none."""
        if self.record is None:
            return self
        metrics = {name: value for name, value in self.metrics.items() if not is_stack_metric(name)}
        if other:
            metrics |= {name: value for name, value in other.metrics.items() if is_stack_metric(name)}
        return replace(
            self, record=replace(self.record, metrics=metrics, stack=other.stack if other else None)
        )

    @property
    def failure(self) -> Failure | None:
        """Return why building or running the binary failed, if it did."""
        return self.record.failure if self.record else None

    @property
    def measured_at(self) -> datetime:
        """Return when the binary was measured. For a row alone, the row's date is all that is known."""
        return self.record.measured_at if self.record else self.date
