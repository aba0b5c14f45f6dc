"""The rows that a grouping sums, for a binary that is at hand, with what a reader must know about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from footprint.binary.elf import ET_REL
from footprint.binary.figures import Row
from footprint.binary.grouping.groups import GroupBy
from footprint.binary.grouping.missing_files import (
    SHARE_WORTH_A_NOTE,
    how_to_get_debug_data,
    note_on_missing_files,
)
from footprint.binary.image import Image
from footprint.binary.linkmap.advice import how_to_get_map

if TYPE_CHECKING:
    from footprint.binary.grouping.strings import StringUse

_HEADERS_UNSEEN = "code from a header counts for the file that includes it"


@dataclass(frozen=True)
class Breakdown:
    """What to pass to `group_rows`, and what to show with its groups."""

    rows: Sequence[Row]
    notes: Sequence[str] = ()
    strings: "Mapping[str, StringUse]" = field(default_factory=dict)  # only by string, by the group's name
    is_complete: bool = (
        True  # False if the binary lacks what the grouping needs, so that its rows are coarser
    )


def break_down(image: Image, by: GroupBy) -> Breakdown:
    """Return an image's rows, divided as finely as a grouping needs and the image allows."""
    if by is GroupBy.source:
        return _by_source(image)
    if by is GroupBy.string:
        return _by_string(image)
    if by is GroupBy.library and image.is_archive_member:
        return Breakdown([row._replace(owner=row.owner._replace(object=image.name)) for row in image.rows])
    note = None
    if by in (GroupBy.file, GroupBy.folder, GroupBy.library):
        note = note_on_missing_files(image, image.rows)
    if by is GroupBy.library:
        return _by_library(image, note or _note_on_archives(image))
    if by is GroupBy.template and (note := _note_on_names(image)):
        return Breakdown(image.rows, [note], is_complete=False)
    return Breakdown(image.rows, [note] if note else [])


def _by_library(image: Image, note: str | None) -> Breakdown:
    from footprint.binary.grouping.build_folder import find_build_folder, with_build_folder_replaced

    folder = find_build_folder(image)
    rows = with_build_folder_replaced(image.rows, folder, "") if folder else image.rows
    return Breakdown(rows, [note] if note else [])


def _note_on_archives(image: Image) -> str | None:
    if image.link_map or image.elf is None or image.elf.type == ET_REL:
        return None
    return (
        "Only the link map says which code is from an archive, so these rows go by folders and crates. "
        f"To get it, {how_to_get_map(image.linker)}."
    )


def _note_on_names(image: Image) -> str | None:
    if image.elf and image.elf.is_stripped and not image.link_map:
        return f"Templates are told by their symbols, and this file has none. {how_to_get_debug_data(image)}."
    return None


def _by_source(image: Image) -> Breakdown:
    from footprint.binary.grouping.written_in import rows_by_source

    found = rows_by_source(image)
    if not image.rows:
        return Breakdown(())
    if found is None:
        is_unplaced = image.debug_info and image.elf and image.elf.type == ET_REL
        remedy = "Pass the linked program" if is_unplaced else how_to_get_debug_data(image)
        return Breakdown(
            image.rows,
            [
                f"No line tables can be read, so these are the rows of --by file, and {_HEADERS_UNSEEN}. {remedy}."
            ],
            is_complete=False,
        )
    note = note_on_missing_files(image, found.rows)
    if note is None and found.share_without_lines >= SHARE_WORTH_A_NOTE:
        note = (
            f"{found.share_without_lines:.0%} of the code outside libraries has no line table, so there "
            f"{_HEADERS_UNSEEN}. {how_to_get_debug_data(image)}."
        )
    return Breakdown(found.rows, [note] if note else [])


def _by_string(image: Image) -> Breakdown:
    if image.elf is None:
        note = "A link map has no text, so [strings] is the sum of those that it marks. Pass the ELF file to list them."
        return Breakdown(image.rows, [note] if image.rows else [], is_complete=not image.rows)
    from footprint.binary.grouping.strings import rows_by_string

    found = rows_by_string(image, image.elf)
    notes = []
    if found.uses and image.elf.type == ET_REL:
        notes.append(
            "Who uses a string is known only in a linked program, and the link may yet merge or drop it."
        )
    elif found.uses and not found.knows_users:
        notes.append(
            "footprint cannot read this processor's code; link with -Wl,--emit-relocs to see who uses a string."
        )
    elif found.uses and image.elf.is_stripped and not image.link_map:
        notes.append(f"This file has no symbols to name a string's users. {how_to_get_debug_data(image)}.")
    return Breakdown(found.rows, notes, found.uses)
