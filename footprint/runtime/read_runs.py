"""Reads the two runs for `footprint compare` from files: two status files, or two profiles.

`history.compare` calls `read_runs`, and passes the result to `comparison.compare_runs`. A status file already has
an entry for each model. A profile is turned into the same form, with an entry for each operator and one for each
group's total, all at the stage PASS.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from footprint.errors import InputError
from footprint.runtime.comparison import (
    PASS,
    RunPair,
    RunResult,
    StageOrder,
)
from footprint.runtime.labels import LabelPatterns, format_labels
from footprint.runtime.measurements import UnmeasuredFile
from footprint.runtime.profile import Profile, assemble_profile, load_profile
from footprint.runtime.readers.detect import looks_like_json, read_content
from footprint.runtime.readers.status import DEFAULT_STAGES, read_status
from footprint.runtime.readers.vgf.records import VGF_SCHEMA
from footprint.runtime.statistics import Timing, summarise
from footprint.text import read

_TOTAL_ENTRY = "[total]"
_MICROSECONDS_PER_MILLISECOND = 1000


@dataclass(frozen=True)
class _LoadedRun:
    kind: str  # for the error when the two runs are of different kinds
    unit: str
    results: Mapping[str, RunResult]


def read_runs(old: Path, new: Path, stages: Sequence[str] | None, labels: Sequence[str]) -> RunPair:
    """Read two status files, or two profiles in the same unit.

    `stages` replaces the default stages, and gets PASS at its end if it lacks it. `labels` are the patterns that
    group a profile's files.
    """
    stages = [stage.strip() for stage in stages or DEFAULT_STAGES]
    if PASS not in map(str.upper, stages):
        stages.append(PASS)
    order = StageOrder(stages)
    old_run = _read_run(old, order, labels)
    new_run = _read_run(new, order, labels)
    if old_run.kind != new_run.kind:
        raise InputError(f"{old} is {old_run.kind} and {new} is {new_run.kind}; compare two of a kind")
    return RunPair(old=old_run.results, new=new_run.results, stages=stages, unit=new_run.unit)


def _read_run(path: Path, order: StageOrder, labels: Sequence[str]) -> _LoadedRun:
    """Read JSON as a status file unless it holds VGF records, and anything else as a profile."""
    if path.is_dir():
        return _profile_as_run(load_profile([path], labels), path)
    content = read.read_bytes(path)
    text = read.decode(content)
    read.refuse_conflict_markers(text, path)
    if VGF_SCHEMA in text or not looks_like_json(text):
        found = read_content(content, str(path))
        # If a .json file is not a profile either, the status reader has the more useful error message.
        is_bad_status_file = isinstance(found, UnmeasuredFile) and path.suffix.lower() == ".json"
        if not is_bad_status_file:
            return _profile_as_run(assemble_profile([found], LabelPatterns(labels)), path)
    return _LoadedRun(kind="a status file", unit="ms", results=read_status(text, str(path), order))


def _profile_as_run(profile: Profile, path: Path) -> _LoadedRun:
    groups = [summarise(group) for group in profile.groups]
    units = {group.unit for group in groups if group.time}
    if not units:
        raise InputError(f"{path}: has no times to compare; a log whose ticks are all 0 had no timer")
    if len(units) > 1:
        raise InputError(f"{path}: some of its times are in ticks and some in us; compare them separately")
    if units == {"ticks"}:
        unit, divisor = "ticks", 1
    else:
        unit, divisor = "ms", _MICROSECONDS_PER_MILLISECOND

    results = {}
    for group in groups:
        prefix = f"{format_labels(group.labels)}: " if group.labels else ""
        results[prefix + _TOTAL_ENTRY] = _passed_in(group.time, divisor)
        for operator in group.operators:
            results[prefix + operator.name] = _passed_in(operator.time, divisor)
    return _LoadedRun(kind=f"a profile in {unit}", unit=unit, results=results)


def _passed_in(time: Timing | None, divisor: int) -> RunResult:
    if time is None:
        return RunResult(PASS)
    return RunResult(PASS, time=time.mean / divisor, spread=time.spread / divisor)
