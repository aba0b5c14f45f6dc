"""Comparing two files by symbol, and working out no more about them than will be shown.

Sizes are quick to read. The stack analysis and the chains of references both need every instruction decoded, which
takes many times as long. `history.diff` calls this module once it has the options of each file.
"""

import gc
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple

from footprint.binary.diff import Diff, diff_snapshots
from footprint.binary.elf import ET_REL
from footprint.binary.elf.mapping import open_elf
from footprint.binary.grouping.locations import SymbolLocator
from footprint.binary.image import Image, ReadOptions, is_archive, open_images
from footprint.binary.snapshot import (
    Snapshot,
    code_bytes,
    is_small_enough_to_explain,
    snapshot_file,
    with_references,
)
from footprint.errors import InputError

QUICK_STACK_CODE_BYTES = 512 * 1024
"""The most code whose stack a table compares unasked. The analysis of more takes over a few seconds."""


@dataclass(frozen=True)
class DiffDetails:
    """What a diff by symbol is to have besides the sizes. By default that is everything."""

    stack: Literal["always", "if quick", "never"] = "always"
    chains: Literal["all", "library additions", "none"] = "all"  # see Diff.large_library_additions


class ComparedFile(NamedTuple):
    """One of the two files, and how to read it."""

    path: Path
    options: ReadOptions

    def for_sizes_only(self) -> "ComparedFile":
        """Return the same file, to be read in less memory."""
        return ComparedFile(self.path, replace(self.options, is_for_sizes_only=True))


def diff_by_symbol(old: ComparedFile, new: ComparedFile, details: DiffDetails) -> Diff:
    """Return the differences between two programs, objects, archives or link maps."""
    sizes_of_code = [0] if details.stack == "never" else [_code_to_analyse(file.path) for file in (old, new)]
    wants_stack = all(sizes_of_code)
    is_too_slow = details.stack == "if quick" and max(sizes_of_code) > QUICK_STACK_CODE_BYTES
    if wants_stack and not is_too_slow:
        diff, image = _diff_with_stacks(old, new)
    else:
        diff, image = _diff_without_stacks(old, new, details)
        diff = replace(diff, is_stack_left_out=wants_stack)
    return replace(diff, locator=SymbolLocator(image) if image else None)


def _code_to_analyse(path: Path) -> int:
    """Return the bytes of code in a file, or 0 if its headers show that its stack will not be analysed."""
    from footprint.binary.references.machines.registry import has_decoder

    try:
        elf = open_elf(path)
        can_analyse = elf.type != ET_REL and has_decoder(elf) and is_small_enough_to_explain(elf)
    except InputError:  # a map or an archive; if it is damaged, reading it will say so
        return 0
    return code_bytes(elf) if can_analyse else 0


def _read(file: ComparedFile) -> tuple[Snapshot, Image | None]:
    """Return a file's sizes, and its image unless it is an archive."""
    images = open_images(file.path, file.options)
    return snapshot_file(images, file.path, explain=False), None if is_archive(images) else images[0]


def _diff_with_stacks(old: ComparedFile, new: ComparedFile) -> tuple[Diff, Image | None]:
    """Return the diff and the new image. The stack analysis needs the graph of references, so chains come free."""
    from footprint.binary.side_by_side import run_both

    def read(file: ComparedFile) -> tuple[Snapshot, Image | None]:
        snapshot, image = _read(file)
        return with_references(snapshot, image, stack=True) if image else snapshot, image

    import_module("footprint.binary.stack_measurement")  # once, and not in each process
    before, new_side = run_both(lambda: replace(read(old)[0], kept_by={}), lambda: read(new))
    after, image = new_side
    return diff_snapshots(before, after), image


def _diff_without_stacks(
    old: ComparedFile, new: ComparedFile, details: DiffDetails
) -> tuple[Diff, Image | None]:
    """Return the diff and the new image. The files take turns, so that only one is in memory at a time."""
    before = _read(old.for_sizes_only())[0]
    gc.collect()  # the parts of its debug data refer to one another
    after, image = _read(new if details.chains == "all" else new.for_sizes_only())
    diff = diff_snapshots(before, after)
    if image and image.options.is_for_sizes_only and _lacks_chains(diff, details):
        after, image = _read(
            new
        )  # the references need the whole map, and take far longer than reading it again
    if image and _lacks_chains(diff, details):
        diff = diff_snapshots(before, with_references(after, image, stack=False))
    return diff, image


def _lacks_chains(diff: Diff, details: DiffDetails) -> bool:
    if details.chains == "all":
        return any(change.delta > 0 for change in diff.changes)
    return details.chains == "library additions" and any(
        change.is_large_library_addition for change in diff.changes
    )
