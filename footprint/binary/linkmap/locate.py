"""Where a binary's link map is. No other module looks for one.

| situation                 | maps that are tried, in order            | which is used                     |
|---------------------------|------------------------------------------|-----------------------------------|
| the user passed --map     | that one only                            | it, if it matches the ELF file    |
| a program, fw.elf         | fw.elf.map, fw.map, then other maps (1)  | the first that matches            |
| the same, from an IDE     | also fw.map in ../Listings or ../List    | the first that matches            |
| an object file            | other maps only (1)                      | the first that matches            |
| the binary is missing (2) | --map, or else fw.elf.map and fw.map     | the first that shows an overflow  |

(1) Only after footprint's own build, and only if no map lies beside the binary: see `maps_in_build_folder`.
(2) A link that overflows deletes its output and leaves its map. `image.opening` looks for the overflow.

reader.py parses a map, and matching.py compares it with the ELF file. Every `footprint size` imports this module,
so it imports those two only when there is a map to read.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from footprint.binary.elf import ET_REL, Elf
from footprint.errors import InputError
from footprint.progress import logger

if TYPE_CHECKING:
    from footprint.binary.linkmap.contents import LinkMap

_MOST_MAPS_FROM_BUILD_FOLDER = 20
# Keil builds Objects/fw.axf and Listings/fw.map, and IAR builds Exe/fw.out and List/fw.map.
_LISTING_FOLDERS = ("list", "listing", "listings", "lst")


def maps_beside(binary: Path) -> list[Path]:
    """Return the maps that are named after a binary and exist: for fw.elf, fw.elf.map and then fw.map.

    If there is neither, they are the fw.map in each folder that an IDE keeps its listings in.
    """
    name = os.fspath(binary)
    stem, _ = os.path.splitext(name)
    candidates = dict.fromkeys([name + ".map", stem + ".map"])  # the same, if the name has no extension
    found = [Path(candidate) for candidate in candidates if os.access(candidate, os.F_OK)]
    return found or _maps_in_listing_folders(binary)


def _maps_in_listing_folders(binary: Path) -> list[Path]:
    """Look beside the binary's folder, and inside it. Windows ignores the case of a name, so projects vary in it."""
    maps = []
    for parent in (os.path.normpath(os.path.join(binary.parent, os.pardir)), os.fspath(binary.parent)):
        for name in _LISTING_FOLDERS:
            # Listing the parent instead would make `size` on all the files of a large folder very slow.
            for spelling in (name.title(), name, name.upper()):
                if os.access(f"{parent}/{spelling}", os.F_OK):
                    maps.append(Path(parent, spelling, binary.stem + ".map"))
                    break
    return [path for path in maps if os.access(path, os.F_OK)]


def maps_in_build_folder(binary: Path, folder: Path) -> list[Path]:
    """Return the maps anywhere under a build's output folder that are worth trying for one of its binaries.

    Maps with the binary's own stem come first. If a map lies beside the binary, the folder is not searched.
    """
    if any(path.is_file() for path in maps_beside(binary)):
        return []
    maps = [path for path in folder.rglob("*.map") if path.is_file()]
    maps.sort(key=lambda path: path.stem != binary.stem)
    return maps[:_MOST_MAPS_FROM_BUILD_FOLDER]


def maps_of_missing_binary(binary: Path, given: Path | None) -> list[Path]:
    """Return the maps that a failed link may have left in place of a binary. There are none if it exists."""
    if binary.exists():
        return []
    return [given] if given else maps_beside(binary)


def find_map(elf: Elf, binary: Path, *, given: Path | None, others: Sequence[Path]) -> "LinkMap | None":
    """Return the first map that belongs to the ELF file at the path `binary`, or None.

    A `given` map that cannot be read is an error. If no map belongs to the file, there is a warning for the given
    one or for each one beside the binary. The `others` are only guesses, so they are rejected in silence.
    """
    if given:
        expected, others = [given], ()
    elif elf.type == ET_REL:
        expected = []  # app.map beside app.o is the program's, not the object's
    else:
        expected = maps_beside(binary)
    if not expected and not others:
        return None

    from footprint.binary.linkmap.matching import MapMismatch, match_to_elf
    from footprint.binary.linkmap.reader import read_map

    warnings = []
    for path in [*expected, *others]:
        try:
            link_map = read_map(path)
        except InputError as error:
            if given:
                raise
            warning = f"{error}; it is not used"
        else:
            try:
                return match_to_elf(link_map, elf)
            except MapMismatch as mismatch:
                warning = f"{path}: this map does not belong to {elf.name} ({mismatch}), so it is not used"
        if path in expected:
            warnings.append(warning)
    for warning in warnings:
        logger.warning("%s", warning)
    return None
