"""The models, kernels and arenas of one file, set against each other.

`history.model` calls `inspect_models` for `footprint model`, and `binary.snapshot` calls `inspect_image` for every
binary that is measured. The models come from `find_models` and the kernels from `kernels`; arenas are found here.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from footprint.binary.elf import SHF_WRITE
from footprint.binary.image import Image, ReadOptions, open_program
from footprint.binary.ml.figures import Arena, Kernel, Model, ModelReport
from footprint.binary.ml.find_models import (
    find_embedded_models,
    find_executorch_programs,
    is_model_file,
    read_model_file,
)
from footprint.binary.ml.kernels import KernelCosts, LinkedKernels, find_kernels, match_kernels
from footprint.binary.ml.notes import (
    KernelCaveat,
    MissingKernels,
    ModelNote,
    UnmatchedArenaUse,
    UnsupportedOperators,
)
from footprint.binary.ml.operators import resolver_lines, unsupported_operators
from footprint.binary.references.graph import ReferenceGraph, can_build_graph

# A variable with "arena" in its own name, in any namespace. main_arena is malloc's.
_ARENA_NAME = re.compile(r"(?!main_arena$)(?:.*::)?(?=\w*?arena)\w*", re.I)
_MIN_ARENA_SIZE = 256


def inspect_models(
    path: Path, options: ReadOptions, model_files: Sequence[Path] = (), arena_used: int | None = None
) -> ModelReport:
    """Report on a program or a .tflite file.

    `model_files` are models that the program loads as it runs, and `arena_used` is what a run of it measured.
    """
    loaded_models = [read_model_file(file) for file in model_files]
    if is_model_file(path):
        models = (read_model_file(path), *loaded_models)
        return _add_resolver(ModelReport(models, arena_used=arena_used), linked={})

    image = open_program(path, options)

    def get_graph() -> ReferenceGraph | None:
        assert image.elf is not None
        return ReferenceGraph(image) if can_build_graph(image.elf) else None

    return inspect_image(image, get_graph, loaded_models=loaded_models, arena_used=arena_used)


def inspect_image(
    image: Image,
    get_graph: Callable[[], ReferenceGraph | None],
    loaded_models: Sequence[Model] = (),
    arena_used: int | None = None,
) -> ModelReport:
    """Report on a program that is already open.

    The graph of references is slow to build, so `get_graph` is called only if there are kernels to measure.
    """
    embedded = find_embedded_models(image)
    models = (*embedded.readable, *loaded_models)
    linked = find_kernels(image)
    uses_tflm = bool(linked) or any("tflite::Micro" in piece.owner.name for piece in image.pieces)

    report = ModelReport(
        models, arena_used=arena_used, notes=(*embedded.damaged, *find_executorch_programs(image))
    )
    if not embedded.damaged:
        report = _add_resolver(report, linked)

    if linked:
        has_every_model = bool(models) and not embedded.damaged
        report = _add_kernels(report, linked, has_every_model)
        if graph := get_graph():
            report = _add_kernel_sizes(report, KernelCosts(image, graph, linked), has_every_model)
        else:
            report = _add_note(report, KernelCaveat.NO_REFERENCE_GRAPH)
    elif uses_tflm:
        report = _add_note(report, KernelCaveat.NO_REGISTER_FUNCTIONS)

    # In a program with no sign of machine learning, an "arena" is probably some allocator's.
    if models or uses_tflm or arena_used is not None:
        report = _add_arenas(report, find_arenas(image))
    return report


def _add_note(report: ModelReport, note: ModelNote) -> ModelReport:
    return replace(report, notes=(*report.notes, note))


def _add_kernels(report: ModelReport, linked: LinkedKernels, has_every_model: bool) -> ModelReport:
    """List the kernels by name, without sizes. Whether each is used can only be told from all of the models."""
    used: dict[str, bool | None]
    if has_every_model:
        needed = dict.fromkeys(operator for model in report.models for operator in model.operators)
        used, missing = match_kernels(linked, needed)
        if missing:
            report = _add_note(report, MissingKernels(tuple(missing)))
    else:
        used = dict.fromkeys(linked)
        report = _add_note(report, KernelCaveat.MODELS_INCOMPLETE)
    kernels = tuple(Kernel(operator, size=None, used=used[operator]) for operator in sorted(linked))
    return replace(report, kernels=kernels)


def _add_kernel_sizes(report: ModelReport, costs: KernelCosts, has_every_model: bool) -> ModelReport:
    """Measure the kernels, and put the largest first."""
    sizes = {kernel.operator: costs.flash_freed_by([kernel.operator]) for kernel in report.kernels}
    kernels = [replace(kernel, size=sizes[kernel.operator]) for kernel in report.kernels]
    kernels.sort(key=lambda kernel: sizes[kernel.operator], reverse=True)
    unused_size = None
    if has_every_model:
        unused_size = costs.flash_freed_by(kernel.operator for kernel in report.unused_kernels)
    shared_size = costs.flash_freed_by(sizes.keys()) - sum(sizes.values())
    return replace(report, kernels=tuple(kernels), unused_size=unused_size, shared_size=shared_size)


def _add_resolver(report: ModelReport, linked: LinkedKernels) -> ModelReport:
    """Write a resolver for the models' operators. Where the only linked kernel is a variant, it is kept."""
    operators = {operator for model in report.models for operator in model.operators}
    if not operators:
        return report
    custom = {operator for model in report.models for operator in model.custom_operators}
    if unsupported := unsupported_operators(operators, custom):
        report = _add_note(report, UnsupportedOperators(tuple(unsupported)))
    variants = {}
    for operator, registrations in linked.items():
        calls = {registration.call for registration in registrations}
        if len(calls) == 1 and all(registration.is_variant for registration in registrations):
            variants[operator] = calls.pop()
    return replace(report, resolver=resolver_lines(operators, custom, variants))


def find_arenas(image: Image) -> list[Arena]:
    """Return the variables that are named like a tensor arena."""
    return [
        Arena(piece.owner.name, piece.end - piece.start)
        for piece in image.pieces
        if piece.section.flags & SHF_WRITE
        and piece.end - piece.start >= _MIN_ARENA_SIZE
        and _ARENA_NAME.fullmatch(piece.owner.name)
    ]


def _add_arenas(report: ModelReport, arenas: list[Arena]) -> ModelReport:
    """List the arenas. A run's use is assigned to an arena only if that is the one that is large enough for it."""
    used = report.arena_used
    if used is not None and arenas:
        large_enough = [index for index, arena in enumerate(arenas) if arena.size >= used]
        if len(large_enough) == 1:
            (index,) = large_enough
            arenas[index] = replace(arenas[index], used=used)
        else:
            report = _add_note(report, UnmatchedArenaUse(used, arenas_large_enough=len(large_enough)))
    return replace(report, arenas=tuple(arenas))
