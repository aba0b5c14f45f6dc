"""Opening a file: finding out from its content what it is, and making an `Image` of each binary in it.

Every command that measures a file comes through here. `linkmap.locate` says where a binary's link map is. The
map parsers are imported only when there is a map to read.
"""

import mmap
import os
import stat
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from footprint import limits
from footprint.binary.elf import MAGIC, Bytes, Elf, attach_debug_file
from footprint.binary.image import archive, not_elf_files, ti_coff
from footprint.binary.image.image import Image, ReadOptions
from footprint.binary.linkmap.advice import how_to_get_map
from footprint.binary.linkmap.locate import find_map, maps_beside, maps_of_missing_binary
from footprint.errors import InputError
from footprint.progress import logger
from footprint.text.read import decode, file_size, refuse_conflict_markers

_HEAD_BYTES = 512  # enough to recognise a file's format
_BYTES_SEARCHED_FOR_BANNER = 4096
_BYTES_SEARCHED_FOR_MAP = 16 * limits.MIB


def open_images(path: Path, options: ReadOptions) -> list[Image]:
    """Return one image for a program, an object file or a link map, or one for each member of an archive.

    A link that overflows deletes its output but leaves its map. So if the file is missing and its map shows an
    overflow, the image is made from that map alone.
    """
    name = str(path)
    try:
        data = _map_into_memory(path)
    except InputError:
        if overflowed := _open_overflowed_link(path, options):
            return [overflowed]
        raise
    head = data[:_HEAD_BYTES]
    if head.startswith((archive.MAGIC, archive.THIN_MAGIC)):
        return _open_archive(data, path, options)
    if head.startswith(MAGIC):
        elf = _read_elf(data, name)
        attach_debug_file(elf, path, given=options.debug_file)
        link_map = find_map(elf, path, given=options.map, others=options.other_maps)
        return [Image(name, elf=elf, link_map=link_map, options=options)]
    if not_elf_files.is_bitcode(head):
        _warn_about_bitcode(name)
        return [Image(name, elf=None, link_map=None, options=options)]
    if ti_coff.is_ti_coff(head):
        return [_open_ti_coff(data, path, options)]
    # A binary file can contain a map's words by chance.
    is_text = "\0" not in decode(head)
    if _has_map_suffix(path) or (is_text and _looks_like_map(data)):
        limits.require(len(data), limits.TEXT_BYTES, where=path, what="bytes")
        return [_open_map(data, path, options)]
    if is_text:
        from footprint.binary.linkmap.other_formats import name_other_format

        if error := name_other_format(decode(data[:_BYTES_SEARCHED_FOR_BANNER]), name):
            raise error
    raise not_elf_files.not_elf_error(name, head)


def open_program(path: Path, options: ReadOptions) -> Image:
    """Open a file for a command that needs exactly one ELF file, such as `why`. The image's `elf` is never None."""
    images = open_images(path, options)
    if is_archive(images) or images[0].elf is None:
        raise InputError(f"{path}: is an archive, a map or bytecode; pass a linked ELF file")
    return images[0]


def is_archive(images: Sequence[Image]) -> bool:
    """Return whether `open_images` got these images from an archive. Any other file gives exactly one."""
    return all(image.is_archive_member for image in images)


def _map_into_memory(path: Path) -> Bytes:
    try:
        # Without O_NONBLOCK, opening a pipe would wait for a writer. Windows has no such flag.
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
    except OSError:
        file_size(path)  # raises a clearer error if the file is missing
        raise
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            file_size(path)  # raises a clearer error if it is a folder
            raise InputError(f"{path}: is a pipe or a device, not a file")
        limit = limits.TEXT_BYTES if _has_map_suffix(path) else limits.BINARY_BYTES
        limits.require(status.st_size, limit, where=path, what="bytes")
        if not status.st_size:
            return b""  # mmap refuses an empty file
        return mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
    finally:
        os.close(descriptor)


def _read_elf(data: Bytes, name: str) -> Elf:
    elf = Elf(data, name)
    if warning := elf.size_warning():
        logger.warning("%s: %s", name, warning)
    return elf


def _warn_about_bitcode(name: str) -> None:
    logger.warning("%s: holds only LTO bytecode, which has no size until it is linked", name)


def _open_archive(data: Bytes, path: Path, options: ReadOptions) -> list[Image]:
    def read_file(member: Path) -> bytes:
        # A copy, because each mapping holds a file descriptor, and a thin archive may name thousands of files.
        return _map_into_memory(member)[:]

    images = []
    for member, content in archive.read_members(data, path, read_file):
        name = f"{path}({member})"
        head = content[:_HEAD_BYTES]
        if head.startswith(MAGIC):
            elf = _read_elf(content, name)
        elif not_elf_files.is_bitcode(head):
            elf = None
            _warn_about_bitcode(name)
        else:
            logger.warning("%s", not_elf_files.not_elf_error(name, head))
            continue
        images.append(Image(name, elf=elf, link_map=None, options=options, is_archive_member=True))
    if not images:
        logger.warning("%s: this archive holds no object file", path)
    return images


def _has_map_suffix(path: Path) -> bool:
    return path.suffix.lower() == ".map"


def _looks_like_map(data: Bytes) -> bool:
    from footprint.binary.linkmap.reader import is_map

    return is_map(decode(data[:_BYTES_SEARCHED_FOR_MAP]))


def _open_map(data: Bytes, path: Path, options: ReadOptions) -> Image:
    from footprint.binary.linkmap.reader import parse_map
    from footprint.binary.linkmap.sections import is_partial_link

    text = decode(data[:])
    refuse_conflict_markers(text, path)
    link_map = parse_map(text, path)
    if not link_map.stated_regions and is_partial_link(link_map):
        raise InputError(f"{path}: is the map of a partial link (ld -r); pass its object file, with --map")
    return Image(str(path), elf=None, link_map=link_map, options=options)


def _open_ti_coff(data: Bytes, path: Path, options: ReadOptions) -> Image:
    """Return the image of a COFF file's map, which has all that footprint needs."""
    from footprint.binary.linkmap.reader import read_map

    maps = [options.map] if options.map else maps_beside(path)
    if not maps:
        raise InputError(
            f"{path}: is a TI COFF file, which footprint measures by its map; "
            f"pass the map, or put it beside this file ({how_to_get_map('ti')})"
        )
    link_map = read_map(maps[0])
    if difference := ti_coff.find_difference(link_map, data):
        raise InputError(f"{maps[0]}: this map does not belong to {path} ({difference}); link again")
    note = "The image is a TI COFF file, so all figures come from its map."
    link_map = replace(link_map, notes=(*link_map.notes, note))
    return Image(str(path), elf=None, link_map=link_map, options=options)


def _open_overflowed_link(path: Path, options: ReadOptions) -> Image | None:
    """Return the image of a missing binary's map, if that map shows an overflow."""
    from footprint.binary.linkmap.reader import read_map

    for map_path in maps_of_missing_binary(path, given=options.map):
        link_map = read_map(map_path)
        image = Image(str(path), elf=None, link_map=link_map, options=options)
        if image.overflowed:
            return image
        if not image.memories and not link_map.lists_regions:
            raise InputError(
                f"{path}: no such file; if its link overflowed, pass --linker-script, "
                f"since {map_path} has no region table"
            ) from None
    return None
