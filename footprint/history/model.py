"""`footprint model`: the TFLite models in a file, set against the arena use that a run measured.

`binary.ml` does the analysis. This module adds the one figure that is not in the file: how much of the arena was
used, from a console log or from the size log.
"""

from collections.abc import Sequence
from pathlib import Path

from footprint.binary.elf import MAGIC, Elf
from footprint.binary.ml.figures import ModelReport
from footprint.binary.ml.report import inspect_models
from footprint.binary.read_options import FileOptions, ReadOptionsFinder
from footprint.errors import InputError
from footprint.runtime.arena_and_ticks import read_device_figures
from footprint.text.read import read_bytes, read_text


def model(
    file: Path, given: FileOptions, *, models: Sequence[Path] = (), profile: Path | None = None
) -> ModelReport:
    """Report on a program or a .tflite file.

    `models` are model files that the program loads as it runs, and `profile` is the console log of a run.
    """
    arena_used = None
    if profile:
        arena_used = _arena_in_console_log(profile)
    elif file.suffix != ".tflite":
        arena_used = arena_in_size_log(file, given)
    options = ReadOptionsFinder(given, components=False).for_file(file)
    return inspect_models(file, options, model_files=models, arena_used=arena_used)


def _arena_in_console_log(log: Path) -> int:
    used = read_device_figures(read_text(log), str(log)).arena
    if used is None:
        raise InputError(f"{log}: gives no arena size; log RecordingMicroAllocator's PrintAllocations()")
    return used


def arena_in_size_log(file: Path, given: FileOptions) -> int | None:
    """Return the arena use of the newest row with this file's name and sizes, if all series that have one agree."""
    # These take longer to import than a lone model takes to read.
    from footprint.measure.external import binary_name
    from footprint.measure.project import Project

    store, binary = Project.open(given.repo, given.config, given.data_dir).store, binary_name(file)
    logs = [store.log(series, binary) for series in store.series() if binary in store.binaries(series)]
    if not logs:
        return None
    content = read_bytes(file)
    if not content.startswith(MAGIC):
        return None
    sizes = Elf(content, str(file)).sizes
    newest = set()
    for log in logs:
        arenas = [
            row.metrics["arena"] for row in log.entries() if row.sizes == sizes and "arena" in row.metrics
        ]
        newest.update(arenas[-1:])
    return newest.pop() if len(newest) == 1 else None
