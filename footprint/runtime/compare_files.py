"""The two sides of a comparison from files: two status files, or two profiles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from footprint.errors import InputError
from footprint.runtime.comparison import (
    DEFAULT_TOLERANCE,
    PASS,
    Comparison,
    RunPair,
    RunResult,
    StageOrder,
    Tolerances,
    compare_runs,
)
from footprint.runtime.grouping import describe
from footprint.runtime.labels import LabelPatterns
from footprint.runtime.measurements import NoMeasurement
from footprint.runtime.profile import Profile, assemble, load_profile
from footprint.runtime.readers.detect import looks_like_json, read_content
from footprint.runtime.readers.status import DEFAULT_STAGES, read_status
from footprint.runtime.readers.vgf.records import SCHEMA
from footprint.runtime.statistics import summarise
from footprint.text import read
from footprint.text.read import PathLike

TOTAL = "[total]"


@dataclass(frozen=True)
class _Side:
    kind: str
    unit: str
    entries: Mapping[str, RunResult]


def compare_files(
    old: PathLike,
    new: PathLike,
    *,
    perf_tol_regression: float = DEFAULT_TOLERANCE,
    perf_tol_progression: float = DEFAULT_TOLERANCE,
    stages: Sequence[str] | None = None,
    labels: Sequence[str] = (),
) -> Comparison:
    """Stage and time changes between two status files, or between two profiles (files or folders)."""
    sides = read_runs(Path(old), Path(new), stages, labels)
    return compare_runs(sides, Tolerances(perf_tol_regression, perf_tol_progression))


def read_runs(old: Path, new: Path, stages: Sequence[str] | None, labels: Sequence[str]) -> RunPair:
    stages = [stage.strip() for stage in stages] if stages else list(DEFAULT_STAGES)
    if PASS not in map(str.upper, stages):
        stages.append(PASS)
    order = StageOrder(stages)
    before, after = _side(old, order, labels), _side(new, order, labels)
    if before.kind != after.kind:
        raise InputError(f"{old} is {before.kind} and {new} is {after.kind}; compare two of a kind")
    return RunPair(before.entries, after.entries, stages, after.unit)


def _side(path: Path, order: StageOrder, labels: Sequence[str]) -> _Side:
    if path.is_dir():
        return _profile_side(load_profile([path], labels), path)
    content = read.read_bytes(path)
    text = read.decode(content)
    read.refuse_conflict_markers(text, path)
    if SCHEMA in text or not looks_like_json(text):
        found = read_content(content, str(path))
        # What is wrong with a .json file that is no profile, the JSON reader says best.
        if not isinstance(found, NoMeasurement) or path.suffix.lower() != ".json":
            return _profile_side(assemble([found], LabelPatterns(labels)), path)
    return _Side("a status file", "ms", read_status(text, str(path), order))


def _profile_side(profile: Profile, path: Path) -> _Side:
    groups = [summarise(group) for group in profile.groups]
    units = {group.unit for group in groups if group.time}
    if not units:
        raise InputError(f"{path}: has no times to compare; a log whose ticks are all 0 had no timer")
    if len(units) > 1:
        raise InputError(f"{path}: some of its times are in ticks and some in us; compare them apart")
    unit, scale = ("ticks", 1) if units == {"ticks"} else ("ms", 1000)
    entries = {}
    for group in groups:
        prefix = f"{describe(group.labels)}: " if group.labels else ""
        for name, time in [(TOTAL, group.time), *((op.name, op.time) for op in group.operators)]:
            entries[prefix + name] = (
                RunResult(PASS, time.mean / scale, time.spread / scale) if time else RunResult(PASS)
            )
    return _Side(f"a profile in {unit}", unit, entries)
