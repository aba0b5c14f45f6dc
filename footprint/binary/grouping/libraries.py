"""`--by library`: the Rust crate, the archive or the folder that a row comes from, in that order of preference.

Many SDKs are compiled with the application and are never an archive, so those are told by their folders' names.
"""

import re
from collections.abc import Callable, Collection
from functools import cache

from footprint.binary.figures import Owner
from footprint.binary.grouping.crates import CrateFinder
from footprint.binary.paths import file_name, split_member

NO_LIBRARY = "[no library]"  # files that are in no folder

_SDK = re.compile(
    r".*sdk(?![a-z]).*|esp-idf.*|zephyr|nrfx|nrfxlib|mbed-os|cmsis.*|freertos.*|threadx|nuttx|framework-.+",
    re.IGNORECASE,
)
# Each folder in one of these is a library. STM32Cube's Drivers is one, unlike an application's own drivers.
_FOLDER_OF_LIBRARIES = re.compile(
    r"(?i:(?:third|3rd)[-_]?party|vendors?|ext|extern|externals?|_?deps|libs?|libraries|middlewares?"
    r"|(?:managed_)?components|(?:sub)?modules|subprojects|packages|downloads)|Drivers"
)
# These sort their libraries by vendor, kind or board first: STM32Cube, Zephyr and PlatformIO.
_SORTED_LIBRARIES = re.compile(
    r"(?:^|/)(?:Middlewares/ST|modules/(?:hal|crypto|fs|debug|tee)|libdeps(?:/[^/]+)?)\Z"
)
_BUILD_FOLDER = re.compile(
    r"\.\.|_?build.*|cmake-build.*|obj(?:ects|s)?|out|debug|release|CMakeFiles|.+\.dir", re.IGNORECASE
)
_OBJECT_ENDINGS = (".o", ".obj")


def library_finder(owners: Collection[Owner]) -> Callable[[Owner], str | None]:
    """Return a function that gives the library of each of these owners, or None if its file is not known."""
    crates = CrateFinder(owners)
    find_by_paths = cache(_library_by_paths)
    return lambda owner: crates.crate_of(owner) or find_by_paths(owner.file, owner.object)


def is_build_folder(name: str) -> bool:
    """Return whether a folder's name is one that builds write to."""
    return bool(_BUILD_FOLDER.fullmatch(name))


def _library_by_paths(file: str | None, linker_input: str | None) -> str | None:
    for path in filter(None, (linker_input, file)):
        archive, member = split_member(path)
        if member is not None:
            return file_name(archive)
    if not file:
        return None
    folders = file.split("/")[:-1]
    if file.endswith(
        _OBJECT_ENDINGS
    ):  # below the build folder, an object's path usually repeats its source's
        while folders and is_build_folder(folders[0]):
            del folders[0]
    if not folders:
        return NO_LIBRARY
    return _library_folder(folders) or folders[0]


def _library_folder(folders: list[str]) -> str | None:
    """Return the outermost folder that is an SDK, or that is in a folder of libraries."""
    is_among_libraries = False
    for count, folder in enumerate(folders, start=1):
        path = "/".join(folders[:count])
        holds_libraries = bool(_FOLDER_OF_LIBRARIES.fullmatch(folder) or _SORTED_LIBRARIES.search(path))
        if not holds_libraries and (is_among_libraries or folder.lower() == "sdk"):
            return path
        inner = folders[count] if count < len(folders) else ""
        if _SDK.fullmatch(folder) and not _SDK.fullmatch(inner):
            return folder  # sources and objects may reach it by different paths
        is_among_libraries = holds_libraries
    return "/".join(folders) if is_among_libraries else None
