"""A set of profile files, read and grouped."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from footprint import progress
from footprint.errors import InputError
from footprint.runtime.grouping import ProfileGroup, group_readings
from footprint.runtime.labels import LabelPatterns, natural_key
from footprint.runtime.measurements import NoMeasurement, Reading
from footprint.runtime.readers.detect import Content, read_file
from footprint.runtime.readers.vgf.records import FoundRecord
from footprint.text.read import PathLike


@dataclass(frozen=True)
class Profile:
    groups: tuple[ProfileGroup, ...]
    records: tuple[FoundRecord, ...]
    unmeasured: tuple[NoMeasurement, ...]


def load_profile(paths: Iterable[PathLike], labels: Sequence[str] = ()) -> Profile:
    """A folder stands for the files directly in it. Raises InputError if no file can be read as a profile."""
    patterns = LabelPatterns(labels)
    files = _files(paths)
    contents = []
    with progress.task("reading profiles", len(files)) as reading:
        for path in files:
            contents.append(read_file(path))
            reading.advance()
    return assemble(contents, patterns)


def assemble(contents: Sequence[Content], patterns: LabelPatterns) -> Profile:
    unmeasured = [content for content in contents if isinstance(content, NoMeasurement)]
    failed = [content for content in unmeasured if content.failed]
    if len(failed) == len(contents):
        more = f"\nNor is there one in the {len(failed) - 1:,} after it." if failed[1:] else ""
        raise InputError(f"{failed[0].source}: no measurement: {failed[0].reason}{more}")
    for content in failed:
        progress.logger.warning("%s: no measurement: %s", content.source, content.reason)
    return Profile(
        tuple(group_readings([content for content in contents if isinstance(content, Reading)], patterns)),
        tuple(found for content in contents if isinstance(content, list) for found in content),
        tuple(unmeasured),
    )


def _files(paths: Iterable[PathLike]) -> list[Path]:
    files: dict[str, Path] = {}
    for path in map(Path, paths):
        inside = [path]
        if path.is_dir():
            inside = [child for child in path.iterdir() if child.is_file() and not child.name.startswith(".")]
            if not inside:
                raise InputError(f"{path}: this folder has no files in it")
        for file in sorted(inside, key=lambda child: natural_key(child.name)):
            files.setdefault(os.path.abspath(file), file)
    if not files:
        raise InputError("name at least one profile file")
    return list(files.values())
