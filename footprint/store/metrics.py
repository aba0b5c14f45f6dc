"""Metrics: their names, their values in a binary, and their changes between two log entries.

A metric is one figure that is logged for every commit, under one of these names:

    text, data, bss, total     as GNU `size` gives them
    arena, ticks               from running the binary
    region:FLASH               the bytes in a memory region
    memory:DIRAM               the bytes in a physical memory that several regions share
    component:radio@FLASH      the bytes of a component in a region
    stack_depth                the most bytes on the main stack, if they have a bound
    stack:sensor_task          the same from one entry point

`measure` calls `collect_metrics` to fill a record. Trends, budgets, reports and `tune` use the other functions to
interpret the names and to compare entries.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from footprint.binary.figures import SIZE_NAMES, pair_regions
from footprint.binary.grouping import GroupBy, group_rows
from footprint.binary.snapshot import Snapshot
from footprint.binary.stack_summary import STACK_DEPTH, is_stack_metric
from footprint.builder.run_figures import RunFigures
from footprint.config.rules import Component
from footprint.errors import InputError
from footprint.store.records import LogEntry, Record
from footprint.store.stack_figures import are_comparable

FROM_RUNNING = ("arena", "ticks")
BUILT_IN = (*SIZE_NAMES, *FROM_RUNNING, STACK_DEPTH)
REGION_PREFIX = "region:"
MEMORY_PREFIX = "memory:"
COMPONENT_PREFIX = "component:"
DEFAULT_THRESHOLD = 512  # the default of --threshold, in bytes
Cause = Literal["code", "environment"]


def collect_metrics(
    snapshot: Snapshot, components: Sequence[Component], run: RunFigures | None = None
) -> dict[str, int]:
    """Return every metric of a binary, in the order in which a record stores them.

    Regions and components leave out elastic sections, such as a heap that takes whatever RAM is left. Those would
    shrink as the rest grows, and hide the growth.
    """
    metrics = snapshot.sizes.as_metrics() if snapshot.sizes else {}
    if run and run.arena is not None:
        metrics["arena"] = run.arena
    if run and run.ticks is not None:
        metrics["ticks"] = run.ticks
    for region in snapshot.regions:
        metrics[REGION_PREFIX + region.name] = region.value_for_growth
    for memory in snapshot.memories:
        metrics[MEMORY_PREFIX + memory.name] = memory.used
    if snapshot.stack:
        metrics |= {name: entry.depth for name, entry in snapshot.stack.entries.items() if entry.is_bounded}
    if components:
        fixed_rows = (row for row in snapshot.rows if not row.elastic)
        parts = group_rows(fixed_rows, GroupBy.component, components)
        metrics.update(sorted((f"{COMPONENT_PREFIX}{part.name}@{part.region}", part.size) for part in parts))
    return metrics


def resolve(written: str, available: Collection[str]) -> str | None:
    """Return the stored name of a metric as a user wrote it, or None if it is not among those available.

    A user may leave out the prefix and a component's region: "FLASH", "radio" or "radio@FLASH". It is an error if
    that fits several metrics. A built-in name never means a region or a component. A memory's name
    counts only if it fits nothing else.
    """
    if written in available:
        return written
    if written in BUILT_IN:
        return None
    as_region = REGION_PREFIX + written
    as_component = COMPONENT_PREFIX + written.removeprefix(COMPONENT_PREFIX)
    matches = [
        name for name in available if name in (as_region, as_component) or name.startswith(as_component + "@")
    ]
    if len(matches) > 1:
        raise InputError(
            f"the metric {written!r} could be {' or '.join(sorted(matches))}; write one of these"
        )
    if matches:
        return matches[0]
    return MEMORY_PREFIX + written if MEMORY_PREFIX + written in available else None


def region_of(metric: str) -> str | None:
    """Return the region that a region's or a component's metric is about, or None for any other metric."""
    if metric.startswith(REGION_PREFIX):
        return metric.removeprefix(REGION_PREFIX)
    if metric.startswith(COMPONENT_PREFIX):
        _component, _, region = metric.rpartition("@")
        return region
    return None


def component_of(metric: str) -> str:
    """Return the component's name in a metric such as component:radio@FLASH."""
    component, _, _region = metric.removeprefix(COMPONENT_PREFIX).rpartition("@")
    return component


def with_region_renamed(metric: str, renamed: Mapping[str, str]) -> str:
    """Return a metric's name after some regions were renamed. `renamed` has their new names by the old ones."""
    region = region_of(metric)
    if region is None or region not in renamed:
        return metric
    return metric.removesuffix(region) + renamed[region]


def unit_of(metric: str) -> str:
    """Return the unit to show after a metric's value."""
    return "ticks" if metric == "ticks" else "B"


def default_region_metrics(entry: LogEntry) -> set[str]:
    """Return the metrics of the default regions, which a binary gets when no region table is known.

    Such regions have no length, and mostly repeat text, data and bss.
    """
    if entry.record is None:
        return set()
    return {REGION_PREFIX + region.name for region in entry.record.regions if region.length is None}


def values_in_rows(rows: Sequence[LogEntry], metric: str) -> list[int | None]:
    """Return a metric's value in each row, or None for a row that did not measure it.

    A row that has a component's region, but does not name the component there, counts as 0 bytes of it,
    unless the row was not divided into components at all.
    """
    if not metric.startswith(COMPONENT_PREFIX):
        return [row.metrics.get(metric) for row in rows]
    region = f"{REGION_PREFIX}{region_of(metric)}"
    values = []
    for row in rows:
        metrics = row.metrics
        is_divided = any(name.startswith(COMPONENT_PREFIX) for name in metrics)
        if_absent = 0 if is_divided and region in metrics else None
        values.append(metrics.get(metric, if_absent))
    return values


def lower_bounds_in_rows(rows: Sequence[LogEntry], metric: str) -> list[int | None]:
    """Return a stack depth's deepest known path in each row where it has no bound, and None in the others."""
    return [row.stack.unbounded.get(metric) if row.stack else None for row in rows]


def changes(old: LogEntry, new: LogEntry) -> dict[str, int]:
    """Return the change in each metric that can be compared, leaving out those that did not change.

    A metric can be compared if both entries have it. For a component, both must instead have its region and the
    same component patterns; a component that one of them does not name then has no bytes there. A renamed region
    is compared with its old self, and appears under its new name. No size is compared between a map alone and
    an image, since the two may count the same binary differently. No stack depth is compared across a change of
    the `[stack]` table.
    """
    before, after = old.metrics, new.metrics
    if old.source is not new.source:
        before = {name: before[name] for name in FROM_RUNNING if name in before}
    if before == after:
        return {}
    if old.record and new.record and before.keys() != after.keys():
        renamed = pair_regions(old.record.regions, new.record.regions).renamed
        before = {with_region_renamed(name, renamed): value for name, value in before.items()}
    same_patterns = (
        old.record is not None
        and new.record is not None
        and old.record.components_id == new.record.components_id
    )
    same_stack_settings = are_comparable(old.stack, new.stack)
    deltas = {}
    for name in {**after, **before}:
        if name.startswith(COMPONENT_PREFIX):
            region = f"{REGION_PREFIX}{region_of(name)}"
            comparable = same_patterns and region in before and region in after
        else:
            comparable = (
                name in before and name in after and (same_stack_settings or not is_stack_metric(name))
            )
        if comparable:
            delta = after.get(name, 0) - before.get(name, 0)
            if delta:
                deltas[name] = delta
    return deltas


def names_in(entry: LogEntry) -> list[str]:
    """Return the names of an entry's metrics, and of its stack depths that have no bound and so no value."""
    return [*entry.metrics, *(entry.stack.unbounded if entry.stack else ())]


def changed_bounds(old: LogEntry, new: LogEntry) -> list[str]:
    """Return the stack depths that have a bound in one entry and none in the other."""
    if not (old.stack and new.stack):
        return []
    lost = [name for name in new.stack.unbounded if name in old.metrics]
    return lost + [name for name in old.stack.unbounded if name in new.metrics]


def noise(metric: str, old: LogEntry, new: LogEntry) -> int:
    """Return the largest change that may be chance. Only ticks vary between runs; other metrics return 0."""
    if metric != "ticks":
        return 0
    return max(_ticks_spread(old), _ticks_spread(new))


def cause(old: LogEntry, new: LogEntry) -> Cause:
    """Return what a change between two entries is put down to.

    It is the environment if both entries are of one commit, or if their records show that they were built
    differently. Otherwise it is the code, also where a row has no record to say how it was built.
    """
    if old.sha == new.sha:
        return "environment"
    if old.record and new.record and _built_differently(old.record, new.record):
        return "environment"
    return "code"


def _ticks_spread(entry: LogEntry) -> int:
    return entry.record.ticks_spread if entry.record else 0


def _built_differently(old: Record, new: Record) -> bool:
    """Return whether the toolchain, the recipe or the length of a path that the binary embeds differs."""
    if old.environment.id != new.environment.id:
        return True
    if old.comment and new.comment and old.comment != new.comment:
        return True  # the binaries themselves name different compilers
    return not old.traces.same_path_lengths(new.traces)
