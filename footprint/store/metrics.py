"""Metrics: their names, their values in a binary, and their changes between two entries."""

from collections.abc import Collection, Sequence
from typing import Literal

from footprint.binary.grouping import GroupBy, group
from footprint.binary.snapshot import Snapshot
from footprint.builder.run_figures import RunFigures
from footprint.config.rules import Component
from footprint.errors import InputError
from footprint.store.records import LogEntry

BUILT_IN = ("text", "data", "bss", "total", "arena", "ticks")
REGION, COMPONENT = "region:", "component:"
DEFAULT_THRESHOLD = 512
Cause = Literal["code", "environment"]


def metrics_of(
    snapshot: Snapshot, components: Sequence[Component], run: RunFigures | None = None
) -> dict[str, int]:
    metrics = snapshot.sizes.as_metrics() if snapshot.sizes else {}
    if run:
        metrics |= {
            name: value for name, value in (("arena", run.arena), ("ticks", run.ticks)) if value is not None
        }
    metrics |= {REGION + region.name: region.value_for_growth for region in snapshot.regions}
    if components:
        groups = group((row for row in snapshot.rows if not row.elastic), GroupBy.component, components)
        metrics |= dict(sorted((f"{COMPONENT}{each.name}@{each.region}", each.size) for each in groups))
    return metrics


def resolve(written: str, available: Collection[str]) -> str | None:
    """The stored name of a metric as a user wrote it, or None if it is not among those available."""
    if written in BUILT_IN or written in available:
        return written if written in available else None
    bare = written.removeprefix(COMPONENT)
    found = [
        name
        for name in available
        if name in (REGION + written, COMPONENT + bare) or name.startswith(f"{COMPONENT}{bare}@")
    ]
    if len(found) > 1:
        raise InputError(f"the metric {written!r} could be {' or '.join(sorted(found))}; write one of these")
    return found[0] if found else None


def region_of(metric: str) -> str | None:
    if metric.startswith(REGION):
        return metric.removeprefix(REGION)
    return metric.rpartition("@")[2] if metric.startswith(COMPONENT) else None


def component_of(metric: str) -> str:
    return metric.removeprefix(COMPONENT).rpartition("@")[0]


def unit_of(metric: str) -> str:
    return "ticks" if metric == "ticks" else "B"


def default_region_metrics(entry: LogEntry) -> set[str]:
    """The metrics of regions that no table gave. They mostly repeat text, data and bss."""
    return {
        REGION + each.name for each in (entry.record.regions if entry.record else ()) if each.length is None
    }


def values_of(rows: Sequence[LogEntry], metric: str) -> list[int | None]:
    """A component that a row with components does not name has no bytes there."""
    if not metric.startswith(COMPONENT):
        return [row.metrics.get(metric) for row in rows]
    region = f"{REGION}{region_of(metric)}"
    return [row.metrics.get(metric, 0 if region in row.metrics else None) for row in rows]


def changes(old: LogEntry, new: LogEntry) -> dict[str, int]:
    """The change in each metric that both have. Those that did not change are left out."""
    before, after = old.metrics, new.metrics
    if before == after:
        return {}
    # Under the same patterns, a component that is absent from a region has no bytes there.
    same_components = old.record and new.record and old.record.components_id == new.record.components_id
    deltas = {}
    for name in {**after, **before}:
        if name.startswith(COMPONENT):
            region = f"{REGION}{region_of(name)}"
            comparable = bool(same_components) and region in before and region in after
        else:
            comparable = name in before and name in after
        if comparable and (delta := after.get(name, 0) - before.get(name, 0)):
            deltas[name] = delta
    return deltas


def noise(metric: str, old: LogEntry, new: LogEntry) -> int:
    """A change no larger than this may be chance. Only time has any."""
    return (
        max(each.record.ticks_spread if each.record else 0 for each in (old, new)) if metric == "ticks" else 0
    )


def cause(old: LogEntry, new: LogEntry) -> Cause:
    before, after = old.record, new.record
    other_environment = (
        before
        and after
        and (
            before.environment.id != after.environment.id
            or (before.comment and after.comment and before.comment != after.comment)
            or not before.traces.alike(after.traces)
        )
    )
    return "environment" if old.sha == new.sha or other_environment else "code"
