"""Measuring a binary that something else built, for `log` and `check FILE`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from footprint.binary.figures import overflow_message
from footprint.binary.image import ReadOptions, is_archive, open_images
from footprint.binary.snapshot import snapshot_image, take_snapshot
from footprint.builder.diagnosis import Failure
from footprint.builder.jobs import BuiltBinary
from footprint.builder.run_figures import RunFigures, run_figures
from footprint.config.target import Target
from footprint.errors import InputError
from footprint.measure.measurement import make_record
from footprint.measure.project import Project
from footprint.store.records import EXTERNAL, Record
from footprint.text.read import read_text

_PROGRAM_SUFFIXES = (".elf", ".axf", ".out", ".so", ".a", ".o", ".map")


@dataclass(frozen=True)
class ExternalFile:
    """A binary on the command line, with the options --name, --map, --linker-script, --debug-file and --profile."""

    path: Path
    name: str | None = None
    link_map: Path | None = None
    linker_script: Path | None = None
    profiles: Sequence[Path] = ()  # console logs with arena and ticks, one for each trial
    debug_file: Path | None = None

    @property
    def binary(self) -> str:
        """The binary's name in the log."""
        return self.name or binary_name(self.path)


def binary_name(file: Path) -> str:
    """Return the default name of a binary: its file name without an extension such as .elf."""
    return file.stem if file.suffix.lower() in _PROGRAM_SUFFIXES else file.name


def measure_file(project: Project, target: Target, file: ExternalFile) -> BuiltBinary:
    """Read a binary or its map under a target's rules. The map of a link that overflowed gives a failed result."""
    root = project.settings.root
    options = ReadOptions(
        map=file.link_map,
        linker_script=file.linker_script or target.linker_script_path(root),
        rules=target.rules,
        roots=[root],
        debug_file=file.debug_file,
    )
    images = open_images(file.path, options)
    image = None if is_archive(images) else images[0]
    snapshot = snapshot_image(image) if image else take_snapshot(file.path, options)
    failure = Failure("link", overflow_message(snapshot.regions)) if snapshot.has_overflowed else None
    return BuiltBinary(snapshot, failure, run=_read_profiles(file.profiles), image=image)


def external_record(target: Target, binary: BuiltBinary, sha: str, date: datetime) -> Record:
    """Return the record of a binary whose toolchain and recipe footprint does not know."""
    return make_record(target, binary, sha=sha, date=date, method="external", environment=EXTERNAL)


def _read_profiles(profiles: Sequence[Path]) -> RunFigures:
    figures = run_figures([(str(path), read_text(path)) for path in profiles])
    if profiles and figures.arena is None and figures.ticks is None:
        raise InputError(f"{profiles[0]}: holds neither ticks nor arena use; pass a TFLM console log")
    return figures
