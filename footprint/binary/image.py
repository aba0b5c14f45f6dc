"""A file opened for measuring. Each figure is worked out when it is first asked for."""

import mmap
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from footprint import limits
from footprint.binary import archive, foreign
from footprint.binary.elf import ABSOLUTE, ET_REL, MAGIC, STB_LOCAL, Bytes, Elf, Section
from footprint.binary.figures import Region, Row, Sizes
from footprint.binary.linker_script.sections import Script
from footprint.binary.regions import Layout, lay_out
from footprint.config.rules import BinaryRules, Memory
from footprint.errors import InputError
from footprint.progress import logger
from footprint.text.read import decode, file_size

if TYPE_CHECKING:
    from footprint.binary.attribution import Piece
    from footprint.binary.linkmap.contents import LinkMap


@dataclass(frozen=True)
class ReadOptions:
    map: Path | None = None
    linker_script: Path | None = None
    rules: BinaryRules = field(default_factory=BinaryRules)
    roots: Sequence[Path] = ()  # paths are shown relative to these
    other_maps: Sequence[Path] = ()  # tried when none lies beside the binary


class Image:
    """An ELF file, or the map alone of a link that wrote none."""

    def __init__(self, name: str, elf: Elf | None, link_map: "LinkMap | None", options: ReadOptions) -> None:
        self.name, self.elf, self.link_map, self.options = name, elf, link_map, options

    @property
    def sizes(self) -> Sizes | None:
        """Unknown for a map, which has no section flags."""
        return self.elf.sizes if self.elf else None if self.link_map else Sizes()

    @cached_property
    def sections(self) -> list[Section]:
        if self.elf or not self.link_map:
            return self.elf.sections if self.elf else []
        from footprint.binary.linkmap.layout import sections_of

        return sections_of(self.link_map, {each.name for each in self._script.statements if each.no_load})

    @cached_property
    def memories(self) -> tuple[Memory, ...]:
        if self.elf and self.elf.type == ET_REL:
            return ()
        if self.link_map and self.link_map.memories:
            return self.link_map.memories
        return self._script.memories or self.options.rules.memories

    @cached_property
    def layout(self) -> Layout:
        pairs = len(self.sections) * len(self.memories)
        limits.require(pairs, limits.COMPARISONS, self.name, "pairs of a section and a region")
        sections = self.sections
        if self.link_map and self.memories:
            from footprint.binary.linkmap.layout import with_empty_sections

            sections = with_empty_sections(sections, self.link_map)
        lld = bool(self.memories) and self._by_lld
        layout = lay_out(sections, self.memories, self.options.rules.reserved, self._script, lld)
        if self.memories and layout.regions[0].length is None and layout.charges:
            logger.warning("%s: no section lies in the given regions, so flash and ram stand in", self.name)
        for region, size in layout.unnoticed:
            logger.warning(
                "%s: content ends %s bytes past the end of %s; the linker does not count what is placed by address",
                self.name, f"{size:,}", region,
            )  # fmt: skip
        return layout

    @property
    def _by_lld(self) -> bool:
        if self.link_map:
            return self.link_map.omits_regions
        return self.elf is not None and any(" LLD " in line for line in self.elf.comment)

    @cached_property
    def _script(self) -> Script:
        if not self.options.linker_script or (self.elf and self.elf.type == ET_REL):
            return Script()
        from footprint.binary.linker_script.reader import read_script

        if self.link_map and self.link_map.memories:
            try:
                return read_script(self.options.linker_script, {}, with_table=False)
            except InputError as error:
                logger.warning("%s; the map's regions are filled by address", error)
                return Script()
        linked = {
            symbol.name: symbol.address
            for symbol in (self.elf.symbols if self.elf else ())
            if symbol.section == ABSOLUTE or (symbol.section and symbol.binding != STB_LOCAL)
        }
        script = read_script(self.options.linker_script, linked, self._by_lld)
        # Attributes choose a region by a section's flags, which a map does not give.
        return script if self.elf else replace(script, attributes={})

    @property
    def regions(self) -> tuple[Region, ...]:
        return self.layout.regions

    @property
    def overflowed(self) -> list[Region]:
        return [region for region in self.regions if (region.free or 0) < 0]

    @cached_property
    def pieces(self) -> "list[Piece]":
        from footprint.binary.attribution import divide
        from footprint.binary.paths import Roots

        reserved, roots = self.options.rules.reserved, Roots(self.options.roots)
        return divide(self.sections, self.elf, self.link_map, reserved, roots)

    @cached_property
    def rows(self) -> list[Row]:
        from footprint.binary.attribution import rows_of

        return rows_of(self.pieces, self.layout.charges)


def open_images(path: Path, options: ReadOptions) -> list[Image]:
    """One image for a program, an object or a map, and one for each member of an archive."""
    name = str(path)
    try:
        data = _read(path)
    except InputError:
        if overflow := _overflowed_link(path, options):
            return [overflow]
        raise
    head = data[:512]
    if head.startswith((archive.MAGIC, archive.THIN_MAGIC)):
        return _members(data, path, options)
    if head.startswith(MAGIC):
        elf = _checked(data, name)
        return [Image(name, elf, _own_map(elf, path, options), options)]
    if foreign.is_bitcode(head):
        return [_bitcode(name, options)]
    if path.suffix.lower() == ".map" or b"*default*" in data[: 16 * limits.MIB] or b"VMA " in head:
        from footprint.binary.linkmap.reader import parse_map

        limits.require(len(data), limits.TEXT_BYTES, path, "bytes")
        if path.suffix.lower() == ".map" or b"\0" not in head:
            return [_map_alone(name, parse_map(decode(data[:]), path), options)]
    raise foreign.not_elf(name, head)


def _map_alone(name: str, link_map: "LinkMap", options: ReadOptions) -> Image:
    from footprint.binary.linkmap.layout import is_partial_link

    if is_partial_link(link_map):
        raise InputError(f"{name}: is the map of a partial link (ld -r); give its object file, with --map")
    return Image(name, None, link_map, options)


def open_program(path: Path, options: ReadOptions) -> Image:
    """The one ELF file that a command such as `why` needs."""
    images = open_images(path, options)
    if len(images) != 1 or images[0].elf is None or images[0].name != str(path):
        raise InputError(f"{path}: is an archive, a map or bytecode; give a linked ELF file")
    return images[0]


def _read(path: Path) -> Bytes:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        file_size(path)
        raise
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            file_size(path)
            raise InputError(f"{path}: is a pipe or a device, not a file")
        limit = limits.TEXT_BYTES if path.suffix.lower() == ".map" else limits.BINARY_BYTES
        limits.require(status.st_size, limit, path, "bytes")
        return mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) if status.st_size else b""
    finally:
        os.close(descriptor)


def _checked(data: Bytes, name: str) -> Elf:
    elf = Elf(data, name)
    if reason := elf.misleading():
        logger.warning("%s: %s", name, reason)
    return elf


def _bitcode(name: str, options: ReadOptions) -> Image:
    logger.warning("%s: holds only LTO bytecode, which has no size until it is linked", name)
    return Image(name, None, None, options)


def _members(data: Bytes, path: Path, options: ReadOptions) -> list[Image]:
    images = []
    for member, content in archive.members(data, path, lambda member: _read(member)[:]):
        name = f"{path}({member})"
        if content[:4] == MAGIC:
            images.append(Image(name, _checked(content, name), None, options))
        elif foreign.is_bitcode(content[:4]):
            images.append(_bitcode(name, options))
        else:
            logger.warning("%s", foreign.not_elf(name, content[:512]))
    if not images:
        logger.warning("%s: this archive holds no object file", path)
    return images


def maps_beside(binary: Path) -> list[Path]:
    name = os.fspath(binary)
    candidates = dict.fromkeys([name + ".map", os.path.splitext(name)[0] + ".map"])
    return [Path(candidate) for candidate in candidates if os.access(candidate, os.F_OK)]


def _own_map(elf: Elf, path: Path, options: ReadOptions) -> "LinkMap | None":
    # app.map beside app.o is the program's, not the object's.
    beside = [] if elf.type == ET_REL else maps_beside(path)
    if not (options.map or beside or options.other_maps):
        return None
    from footprint.binary.linkmap.reader import find_map

    return find_map(elf, options.map, beside, options.other_maps)


def _overflowed_link(path: Path, options: ReadOptions) -> Image | None:
    """A link that overflows deletes its output and leaves its map."""
    from footprint.binary.linkmap.reader import read_map

    if not path.exists():
        for candidate in [options.map] if options.map else maps_beside(path):
            image = Image(str(path), None, read_map(candidate), options)
            if image.overflowed:
                return image
            if not image.memories and image.link_map and image.link_map.omits_regions:
                raise InputError(
                    f"{path}: no such file; if its link overflowed, give --linker-script, "
                    f"since {candidate} has no region table"
                ) from None
    return None
