"""`footprint report FILE`: open a binary once, and run every analysis that it allows.

An analysis that cannot be made does not stop the others. The report says which are missing, and why.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from footprint.advice import advise
from footprint.binary.diff import diff_snapshots
from footprint.binary.elf import ET_REL
from footprint.binary.grouping import GroupBy, group_rows
from footprint.binary.grouping.breakdown import break_down
from footprint.binary.grouping.locations import SymbolLocator
from footprint.binary.image import Image, ReadOptions, is_archive, open_images
from footprint.binary.map_totals import estimate_totals
from footprint.binary.ml.figures import ModelReport
from footprint.binary.ml.report import inspect_image
from footprint.binary.read_options import FileOptions, ReadOptionsFinder
from footprint.binary.references.graph import ReferenceGraph, can_build_graph
from footprint.binary.size import MeasuredBinary
from footprint.binary.snapshot import (
    Snapshot,
    code_bytes,
    is_small_enough_to_explain,
    snapshot_file,
    with_references,
)
from footprint.binary.stack import analysis
from footprint.binary.stack.result import FileStack
from footprint.binary.symbol_diff import QUICK_STACK_CODE_BYTES
from footprint.errors import InputError
from footprint.progress import logger
from footprint.review.one_file import address_map
from footprint.review.one_file.links import link_symbols
from footprint.review.one_file.result import FileGrowth, FilePart, FileReport
from footprint.review.one_file.symbols import list_symbols

Result = TypeVar("Result")

_PARTS_THAT_READ_CODE = (FilePart.REFERENCES, FilePart.STACK, FilePart.ADVICE)
_NO_SYMBOLS = "has no symbols; give the unstripped file, or --debug-file"


@dataclass(frozen=True)
class BaseFile:
    """The options --base-file, --base-map and --base-debug-file."""

    path: Path
    link_map: Path | None = None
    debug_file: Path | None = None


def report_file(path: Path, given: FileOptions, base: BaseFile | None = None) -> FileReport:
    """Report on a program, an object file, an archive or a link map, and on its growth since `base`."""
    finder = ReadOptionsFinder(given)
    options = finder.for_file(path)
    images = open_images(path, options)
    image = None if is_archive(images) else images[0]
    snapshot = snapshot_file(images, path, explain=False)
    growth = _growth(base, _options_of_base(base, finder, given), snapshot, image) if base else None
    measured = _measure(path, snapshot, image)
    symbols = list_symbols(
        measured,
        snapshot.rows,
        pieces=image.pieces if image else (),
        components=options.rules.components,
        diff=growth.comparable_diff if growth else None,
    )
    report = FileReport(path, measured, toolchain=snapshot.comment, symbols=symbols, growth=growth)
    if image is None:
        parts = (FilePart.LAYOUT, *_PARTS_THAT_READ_CODE, FilePart.MODELS)
        obstacle = "is an archive, in which nothing is placed, kept or dropped yet; give a linked file"
        return replace(report, obstacles=dict.fromkeys(parts, obstacle))
    return _with_analyses(report, image, finder)


def _options_of_base(base: BaseFile, finder: ReadOptionsFinder, given: FileOptions) -> ReadOptions:
    """The two files share all options but their map and their debug file. A folder of debug files serves both."""
    folder = given.debug_file if given.debug_file and given.debug_file.is_dir() else None
    return replace(finder.for_file(base.path), map=base.link_map, debug_file=base.debug_file or folder)


def _growth(base: BaseFile, options: ReadOptions, new: Snapshot, image: Image | None) -> FileGrowth:
    """Compare as `footprint diff` does, which leaves out the stacks of large programs to save time."""
    old_images = open_images(base.path, options)
    old = snapshot_file(old_images, base.path, explain=False)
    if image is None:
        return FileGrowth(base.path, diff_snapshots(old, new))
    is_quick = _is_quick(image)
    new = with_references(new, image, stack=is_quick)
    if new.stack and not is_archive(old_images):
        old = with_references(old, old_images[0], stack=True)
    diff = replace(diff_snapshots(old, new), locator=SymbolLocator(image), is_stack_left_out=not is_quick)
    return FileGrowth(base.path, diff)


def _is_quick(image: Image) -> bool:
    return image.elf is None or code_bytes(image.elf) <= QUICK_STACK_CODE_BYTES


def _measure(path: Path, snapshot: Snapshot, image: Image | None) -> MeasuredBinary:
    return MeasuredBinary(
        path=str(path),
        sizes=image.sizes if image else snapshot.sizes,
        regions=snapshot.regions,
        groups=group_rows(snapshot.rows, GroupBy.symbol),
        source=snapshot.source,
        estimated=estimate_totals(image) if image else None,
        linker=image.linker if image else None,
        memories=[memory for memory in snapshot.memories if memory.used],
        notes=snapshot.notes,
        group_notes=break_down(image, GroupBy.file).notes if image else (),
        locator=SymbolLocator(image) if image else None,
    )


def _with_analyses(report: FileReport, image: Image, finder: ReadOptionsFinder) -> FileReport:
    obstacles = _find_obstacles(image)

    def attempt(part: FilePart, analyse: Callable[[], Result]) -> Result | None:
        if part in obstacles:
            return None
        if not _is_quick(image) and part in _PARTS_THAT_READ_CODE:
            logger.info("%s: working out the %s", image.name, part)
        try:
            return analyse()
        except InputError as error:
            obstacles[part] = "could not be analysed: " + str(error).removeprefix(f"{image.name}: ")
        except Exception as error:  # the sizes are right without it
            obstacles[part] = f"could not be analysed: {type(error).__name__}: {error}"
        return None

    layout = attempt(FilePart.LAYOUT, lambda: address_map.map_regions(image))
    graph = attempt(FilePart.REFERENCES, lambda: image.graph or ReferenceGraph(image, keep_instructions=True))
    if graph is None:
        obstacles |= dict.fromkeys(_PARTS_THAT_READ_CODE, obstacles[FilePart.REFERENCES])
    targets = finder.targets_for_file(report.path)
    target = targets[0] if len(targets) == 1 else None

    def analyse_stack() -> FileStack:
        if len({each.rules.stack for each in targets}) > 1:
            raise InputError("the targets have different stack settings; choose one with --target")
        return FileStack(analysis.analyse_stack(image, graph), target.name if target else None)

    def find_advice() -> advise.Advice:
        build_system = target.preset if target else finder.detected_build_system()
        return advise.advise_image(image, graph, build_system=build_system, ignore=finder.ignored_advice)

    return replace(
        report,
        has_map=image.link_map is not None,
        layout=layout or {},
        links=link_symbols(graph, report.symbols) if graph else (),
        stack=attempt(FilePart.STACK, analyse_stack),
        advice=attempt(FilePart.ADVICE, find_advice),
        models=attempt(FilePart.MODELS, lambda: _if_any(inspect_image(image, lambda: graph))),
        obstacles=obstacles,
    )


def _find_obstacles(image: Image) -> dict[FilePart, str]:
    has_symbols = not all(piece.owner.is_label for piece in image.pieces)
    found = {
        FilePart.LAYOUT: address_map.find_obstacle(image),
        FilePart.SYMBOLS: _NO_SYMBOLS if image.elf and image.pieces and not has_symbols else None,
        FilePart.REFERENCES: _obstacle_to_references(image, has_symbols),
        FilePart.STACK: analysis.find_obstacle(image),
        FilePart.ADVICE: advise.find_obstacle(image),
        FilePart.MODELS: None if image.elf else _obstacle_to_references(image, has_symbols),
    }
    return {part: obstacle for part, obstacle in found.items() if obstacle}


def _obstacle_to_references(image: Image, has_symbols: bool) -> str | None:
    if image.is_from_map_alone and image.overflowed:
        return "did not link, and left only its map; link with -Wl,--noinhibit-exec to keep the ELF file"
    if image.is_from_map_alone:
        return "is a link map, which has no code; give the linked ELF file"
    if image.elf is None:
        return "holds only LTO bytecode; give the linked ELF file"
    if image.elf.type == ET_REL:
        return address_map.NOT_LINKED
    if not can_build_graph(image.elf):
        return "is for a processor whose code footprint cannot read; link with -Wl,--emit-relocs"
    if not has_symbols:
        return _NO_SYMBOLS
    if not is_small_enough_to_explain(image.elf):
        return "has too much code to analyse for a page; footprint why, stack and advise have no such limit"
    return None


def _if_any(models: ModelReport) -> ModelReport | None:
    found: Sequence[object] = (*models.models, *models.kernels, *models.arenas, *models.notes)
    return models if found else None
