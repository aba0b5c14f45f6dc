"""`footprint profile`: statistics from device logs and profiler exports.

`profile` is the whole command. It reads each file with `readers.detect`, groups the files with `grouping`, and
summarises them with `statistics` and `chart_data`. `render.views.profile` prints the result, and
`render.charts.profile` draws it. `read_runs` and `dataframe` need only the first two steps: `load_profile`.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from footprint import progress
from footprint.errors import InputError
from footprint.runtime.chart_data.charts import ProfileChartOptions, ProfileCharts, prepare_charts
from footprint.runtime.grouping import ProfileGroup, group_files
from footprint.runtime.labels import LabelPatterns, natural_key
from footprint.runtime.measurements import FileMeasurements, NoMeasurement, UnmeasuredFile
from footprint.runtime.readers.detect import FileContent, read_file
from footprint.runtime.readers.vgf.records import FoundRecord, extract_blobs
from footprint.runtime.statistics import GroupStatistics, summarise
from footprint.text.read import PathLike


@dataclass(frozen=True)
class Profile:
    """A set of profile files, read and grouped but not yet summarised."""

    groups: tuple[ProfileGroup, ...]
    records: tuple[FoundRecord, ...]  # ExecuTorch's VGF neural statistics, which are not grouped
    unmeasured: tuple[UnmeasuredFile, ...]


@dataclass(frozen=True)
class ProfileResult:
    """Everything that `footprint profile` shows."""

    groups: tuple[GroupStatistics, ...]
    records: tuple[FoundRecord, ...]
    unmeasured: tuple[UnmeasuredFile, ...]
    charts: ProfileCharts | None  # None unless charts were asked for
    blob_files: tuple[Path, ...]  # written for --extract


def profile(
    paths: Iterable[PathLike],
    *,
    labels: Sequence[str] = (),
    operators: Sequence[str] = (),
    charts: ProfileChartOptions | None = None,
    extract: Path | None = None,
) -> ProfileResult:
    """Read these files and folders, and return their statistics.

    `labels` are the patterns that group the files. `operators` are globs that limit which operators are listed and
    charted. With `charts`, the result also holds the numbers for each chart. With `extract`, the blobs of VGF
    records are written to that folder.
    """
    loaded = load_profile(paths, labels)
    groups = [summarise(group) for group in loaded.groups]
    if operators:
        groups = select_operators(groups, operators)

    chart_data = None
    if charts:
        chart_data = prepare_charts(groups, charts, include_totals=not operators)
    blob_files = []
    if extract:
        blob_files = extract_blobs(loaded.records, extract)
    return ProfileResult(
        groups=tuple(groups),
        records=loaded.records,
        unmeasured=loaded.unmeasured,
        charts=chart_data,
        blob_files=tuple(blob_files),
    )


def load_profile(paths: Iterable[PathLike], labels: Sequence[str] = ()) -> Profile:
    """Read and group these files. A folder stands for the files directly in it, except hidden ones.

    Raises `InputError` if no file can be read as a profile.
    """
    patterns = LabelPatterns(labels)
    files = _list_files(paths)
    contents = []
    with progress.task("reading profiles", len(files)) as task:
        for path in files:
            contents.append(read_file(path))
            task.advance()
    return assemble_profile(contents, patterns)


def assemble_profile(contents: Sequence[FileContent], patterns: LabelPatterns) -> Profile:
    """Group files that have been read already. Warn about each file that is no profile; fail if none is one."""
    measured: list[FileMeasurements] = []
    records: list[FoundRecord] = []
    unmeasured: list[UnmeasuredFile] = []
    for content in contents:
        if isinstance(content, FileMeasurements):
            measured.append(content)
        elif isinstance(content, list):
            records += content
        else:
            unmeasured.append(content)

    failed = [file for file in unmeasured if isinstance(file, NoMeasurement)]
    if len(failed) == len(contents):
        raise _nothing_measured_error(failed)
    for file in failed:
        progress.logger.warning("%s: no measurement: %s", file.source, file.message)
    return Profile(tuple(group_files(measured, patterns)), tuple(records), tuple(unmeasured))


def select_operators(groups: Sequence[GroupStatistics], globs: Sequence[str]) -> list[GroupStatistics]:
    """Return the groups with only the operators that match a glob. A group's totals still cover all operators."""
    names = {operator.name for group in groups for operator in group.operators}
    selected: set[str] = set()
    for glob in globs:
        # An exact name counts too, because a kernel's name can contain [ and ].
        matching = {name for name in names if name == glob or fnmatchcase(name, glob)}
        if not matching:
            raise InputError(
                f"--operator {glob}: no operator matches; a glob covers the whole name, as '*conv*' does"
            )
        selected |= matching
    return [
        replace(group, operators=tuple(operator for operator in group.operators if operator.name in selected))
        for group in groups
    ]


def _nothing_measured_error(failed: Sequence[NoMeasurement]) -> InputError:
    first, *others = failed
    message = f"{first.source}: no measurement: {first.message}"
    if others:
        message += f"\nNor is there one in the {len(others):,} after it."
    return InputError(message)


def _list_files(paths: Iterable[PathLike]) -> list[Path]:
    """Return the files to read, with folders expanded and each file only once."""
    by_absolute_path: dict[str, Path] = {}
    for path in map(Path, paths):
        files = _list_folder(path) if path.is_dir() else [path]
        for file in files:
            by_absolute_path.setdefault(os.path.abspath(file), file)
    if not by_absolute_path:
        raise InputError("name at least one profile file")
    return list(by_absolute_path.values())


def _list_folder(folder: Path) -> list[Path]:
    files = [child for child in folder.iterdir() if child.is_file() and not child.name.startswith(".")]
    if not files:
        raise InputError(f"{folder}: this folder has no files in it")
    return sorted(files, key=lambda file: natural_key(file.name))
