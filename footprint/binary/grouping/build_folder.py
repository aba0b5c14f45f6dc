"""Finding the build folder, such as build/release, in the paths of a binary's object files.

Without debug data, a row's file is its object's path. The build folder at the start of that path is not a library,
and two builds in different folders should not differ because of it.
"""

from collections.abc import Iterable

from footprint.binary.figures import Row
from footprint.binary.grouping.libraries import is_build_folder
from footprint.binary.image import Image
from footprint.binary.paths import LINKER_INPUT_ENDINGS


def find_build_folder(image: Image) -> str | None:
    """Return the folder that holds the binary, as its objects' paths spell it and with a final slash."""
    if image.elf is None or image.elf.path is None or image.link_map is None:
        return None
    inputs = {file for row in image.rows if (file := row.owner.file) and file.endswith(LINKER_INPUT_ENDINGS)}
    parts = image.elf.path.absolute().parent.parts
    for first in range(1, len(parts)):
        folder = "/".join(parts[first:]) + "/"
        if any(map(is_build_folder, parts[first:])) and any(file.startswith(folder) for file in inputs):
            return folder
    return None


def with_build_folder_replaced(rows: Iterable[Row], old: str, new: str) -> tuple[Row, ...]:
    """Return the rows with `new` in place of `old` at the start of each object's path."""

    def replaced(row: Row) -> Row:
        file = row.owner.file
        if file and file.startswith(old) and file.endswith(LINKER_INPUT_ENDINGS):
            return row._replace(owner=row.owner._replace(file=new + file.removeprefix(old)))
        return row

    return tuple(map(replaced, rows))
