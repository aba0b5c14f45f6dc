"""What measuring a commit gives, and how a built binary becomes a record for the store."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from footprint.binary.figures import Source
from footprint.binary.stack_summary import StackBasis, stack_settings_id
from footprint.builder.diagnosis import Failure
from footprint.builder.environment import Environment
from footprint.builder.jobs import BuiltBinary
from footprint.config.target import Target
from footprint.measure.explanation import BuildReason
from footprint.progress import logger
from footprint.store.dates import now
from footprint.store.ids import components_id
from footprint.store.metrics import collect_metrics
from footprint.store.records import LogEntry, Method, Record, SeriesParts
from footprint.store.stack_figures import StackFigures


@dataclass(frozen=True)
class Measurement:
    """The figures of every binary of one target at one commit."""

    target: Target
    sha: str
    entries: Mapping[str, LogEntry]  # by binary
    source: Literal["logged", "inherited", "built"]
    build_log: Path | None = None
    explanation: BuildReason | None = (
        None  # why it was built or inherited; None if it was logged or asked for
    )

    @property
    def failure(self) -> Failure | None:
        """The first failure among the binaries, if any."""
        return next((entry.failure for entry in self.entries.values() if entry.failure), None)


def make_record(
    target: Target, binary: BuiltBinary, *, sha: str, date: datetime, method: Method, environment: Environment
) -> Record:
    """Return the record of one attempt to build a binary, whether it succeeded, overflowed or failed."""
    snapshot, components = binary.snapshot, target.rules.components
    series = SeriesParts(
        target=target.name, arch=target.arch, build_type=target.build_type, vars=dict(target.series_vars)
    )
    return Record(
        date=date,
        sha=sha,
        sizes=snapshot.sizes if snapshot else None,
        measured_at=now(),
        series=series,
        method=method,
        environment=environment,
        comment=snapshot.comment if snapshot else (),
        failure=binary.failure,
        metrics=collect_metrics(snapshot, components, binary.run) if snapshot and binary.succeeded else {},
        regions=snapshot.regions if snapshot else (),
        ticks_spread=binary.run.spread,
        lean=method == "lean",
        components_id=components_id(components),
        traces=binary.traces,
        source=snapshot.source if snapshot else Source.IMAGE,
        memories=snapshot.memories if snapshot else (),
        stack=_stack_figures(target, binary),
        advice=binary.advice,
    )


def _stack_figures(target: Target, binary: BuiltBinary) -> StackFigures | None:
    if binary.snapshot is None or not binary.succeeded:
        return None
    if binary.snapshot.stack:
        return StackFigures.of(binary.snapshot.stack)
    return StackFigures(StackBasis(stack_settings_id(target.rules.stack)))


def announce(measurement: Measurement) -> None:
    """Print a line of progress for a commit that had to be built."""
    if measurement.source == "built":
        failure = measurement.failure
        outcome = f"{failure.stage} failed: {failure.message}" if failure else "built"
        logger.info("%s %s: %s", measurement.sha[:8], measurement.target.series, outcome)
