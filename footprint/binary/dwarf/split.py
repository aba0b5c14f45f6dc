"""Debug data that is kept in further files: split DWARF, and the strings that dwz shares between programs.

With -gsplit-dwarf the binary holds only a skeleton of each unit. Its name and its variables are in a .dwo file
beside the object, or in a package, NAME.dwp, beside the binary. Both halves have one id, so a file that is left
from another build is never used.
"""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from footprint.binary.dwarf import codes
from footprint.binary.dwarf.entries import DwarfUnit, UnitList
from footprint.binary.dwarf.sections import DebugSections, read_sections
from footprint.binary.elf import Elf
from footprint.binary.elf.compression import CompressionError
from footprint.binary.elf.debug_file import read_build_id
from footprint.binary.elf.mapping import open_elf
from footprint.errors import InputError
from footprint.progress import logger

_PACKAGE_COLUMNS = {
    codes.DW_SECT_INFO: "info",
    codes.DW_SECT_ABBREV: "abbrev",
    codes.DW_SECT_STR_OFFSETS: "str_offsets",
}
_UNREADABLE = (InputError, codes.DwarfError, CompressionError)
_MOST_FOLDERS_TRIED = 16
_MOST_PACKAGE_COLUMNS = 16


def dwo_name(unit: DwarfUnit) -> str:
    """Return the file that a skeleton names, with forward slashes. It is empty for any other unit."""
    name = unit.top.text(codes.DW_AT_dwo_name) or unit.top.text(codes.DW_AT_GNU_dwo_name)
    return name.replace("\\", "/")


class SplitUnitFinder:
    """Finds the split units of one binary. `binaries` are its path and that of its debug file."""

    def __init__(self, binaries: Sequence[Path]) -> None:
        self._binaries = binaries
        self._last_file: tuple[Path, list[DwarfUnit]] | None = None  # after LTO, one file holds many units
        self.failures: list[str] = []  # one for each unit that was not found

    def find(self, skeleton: DwarfUnit) -> DwarfUnit | None:
        """Return the other half of a skeleton unit, or None after adding the reason to `failures`."""
        rejections: list[str] = []
        for unit in self._candidates(skeleton, rejections):
            unit.skeleton = skeleton
            return unit
        self.failures.append(rejections[0] if rejections else f"{dwo_name(skeleton)} was not found")
        return None

    def _candidates(self, skeleton: DwarfUnit, rejections: list[str]) -> Iterator[DwarfUnit]:
        sources: list[Path | _Package] = [*self._packages, *filter(os.path.isfile, self._dwo_paths(skeleton))]
        for source in sources:
            path = source if isinstance(source, Path) else source.path
            try:
                units = self._read_dwo(source) if isinstance(source, Path) else source.units(skeleton.dwo_id)
                yield from [unit for unit in units if unit.dwo_id == skeleton.dwo_id]
                rejections.append(f"{path} is of another build")
            except InputError as error:
                rejections.append(str(error))
            except _UNREADABLE as error:
                rejections.append(f"{path}: {error}")

    def _read_dwo(self, path: Path) -> list[DwarfUnit]:
        if self._last_file is None or self._last_file[0] != path:
            found = UnitList(read_sections(open_elf(path), split=True))
            if found.error:
                raise found.error
            self._last_file = path, found.units
        return self._last_file[1]

    def _dwo_paths(self, skeleton: DwarfUnit) -> list[Path]:
        """Look where the compiler wrote it, then under the binary's folder, in case the build has been moved."""
        name = dwo_name(skeleton)
        paths = [Path(skeleton.top.text(codes.DW_AT_comp_dir).replace("\\", "/"), name)]
        parts = [part for part in name.split("/") if part][-_MOST_FOLDERS_TRIED:]
        for binary in self._binaries:
            paths += [binary.parent.joinpath(*parts[start:]) for start in range(len(parts))]
        return list(dict.fromkeys(paths))

    @cached_property
    def _packages(self) -> "list[_Package]":
        names = [
            name for path in self._binaries for name in (f"{path}.dwp", f"{os.path.splitext(path)[0]}.dwp")
        ]
        packages = []
        for path in filter(os.path.isfile, dict.fromkeys(names)):
            try:
                packages.append(_Package(Path(path)))
            except InputError as error:
                logger.warning("%s; it is not used", error)
            except _UNREADABLE as error:
                logger.warning("%s: cannot be read (%s), so it is not used", path, error)
        return packages


class _Package:
    """A .dwp file. It joins the sections of many .dwo files, and .debug_cu_index says which part is whose."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._sections = read_sections(open_elf(path), split=True)
        if not self._sections["cu_index"]:
            raise codes.DwarfError("it has no index of units")
        cursor = self._sections.cursor("cu_index", 4)  # after the version; 2 and 5 agree in all that is read
        column_count, unit_count, slot_count = cursor.number(4), cursor.number(4), cursor.number(4)
        if not 0 < column_count <= _MOST_PACKAGE_COLUMNS:
            raise codes.DwarfError(f"its index has {column_count} columns")
        ids = [cursor.number(8) for _ in range(slot_count)]
        rows = [cursor.number(4) for _ in range(slot_count)]
        self._rows = {dwo_id: row - 1 for dwo_id, row in zip(ids, rows, strict=True) if 0 < row <= unit_count}
        self._columns = [cursor.number(4) for _ in range(column_count)]
        self._offsets = [[cursor.number(4) for _ in self._columns] for _ in range(unit_count)]
        self._sizes = [[cursor.number(4) for _ in self._columns] for _ in range(unit_count)]

    def units(self, dwo_id: int | None) -> list[DwarfUnit]:
        """Return the units of the .dwo file with this id, as if it had never been packed."""
        if dwo_id not in self._rows:
            return []
        row = self._rows[dwo_id]
        contents = {"str": self._sections["str"]}
        for column, offset, size in zip(self._columns, self._offsets[row], self._sizes[row], strict=True):
            if name := _PACKAGE_COLUMNS.get(column):
                contents[name] = self._sections[name][offset : offset + size]
                self._sections.count_shared_bytes(len(contents[name]))
        return UnitList(DebugSections(contents, self._sections.byte_order)).units


def read_shared_strings(elf: Elf) -> bytes:
    """Return the strings that dwz moved to the file in .gnu_debugaltlink, or nothing if that is not found."""
    link = elf.section(".gnu_debugaltlink")
    if link is None or elf.path is None:
        return b""
    name, _, build_id = elf.contents(link).partition(b"\0")
    path = elf.path.resolve().parent / name.decode("utf-8", "replace")
    try:
        shared = open_elf(path)
    except InputError:
        return b""
    return read_sections(shared)["str"] if read_build_id(shared) == build_id else b""
