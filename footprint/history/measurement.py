"""What measuring a commit gives: its entries, their records, and what the user is told of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from footprint.build.diagnosis import Failure
from footprint.build.environment import Environment
from footprint.build.jobs import Outcome, Product
from footprint.config.target import Target
from footprint.history.ids import components_id
from footprint.history.metrics import metrics_of
from footprint.history.records import Entry, Method, Record, SeriesParts
from footprint.history.spelling import now
from footprint.progress import notices


@dataclass(frozen=True)
class Measurement:
    """Every binary of a target at one commit."""

    target: Target
    sha: str
    entries: Mapping[str, Entry]
    source: Literal["logged", "inherited", "built"]
    build_log: Path | None = None

    @property
    def failure(self) -> Failure | None:
        return next((entry.failure for entry in self.entries.values() if entry.failure), None)


def record_of(
    target: Target, product: Product, sha: str, date: datetime, method: Method, environment: Environment
) -> Record:
    snapshot, components = product.snapshot, target.rules.components
    return Record(
        date=date,
        sha=sha,
        sizes=snapshot.sizes if snapshot else None,
        measured_at=now(),
        series=SeriesParts(target.name, target.arch, target.build_type, dict(target.series_vars)),
        method=method,
        environment=environment,
        comment=snapshot.comment if snapshot else (),
        failure=product.failure,
        metrics=metrics_of(snapshot, components, product.run) if snapshot and snapshot.sizes else {},
        regions=snapshot.regions if snapshot else (),
        ticks_spread=product.run.spread,
        lean=method == "lean",
        components_id=components_id(components),
        traces=product.traces,
    )


def announce(measurement: Measurement) -> None:
    if measurement.source == "built":
        failure = measurement.failure
        outcome = f"{failure.stage} failed: {failure.message}" if failure else "built"
        notices.info("%s %s: %s", measurement.sha[:8], measurement.target.series, outcome)


def tell_of_traces(outcome: Outcome) -> None:
    for binary, product in outcome.products.items():
        name = f"{outcome.job.target.series}/{binary}"
        if product.traces.source_dir or product.traces.build_dir:
            notices.warning(
                "%s holds the absolute path of its %s (__FILE__?), so its size depends on where it is built; "
                "only builds from paths of equal length are compared. -ffile-prefix-map removes the path",
                name,
                "sources" if product.traces.source_dir else "build folder",
            )
        if product.traces.version:
            notices.warning(
                "%s holds its git version (git describe?), so its size can change with tags and uncommitted "
                "changes, and every commit has to be built",
                name,
            )
