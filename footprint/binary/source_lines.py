"""Where a binary's symbols and instructions were written, from its debug data.

A piece's own file is the one that was compiled. Here a function from a header, or the part of a function that was
inlined from one, gets the header. `size` asks for the lines of the symbols that it shows, and only their units are
read. `--by source` asks about all the code.

Members of the toolchain's libraries keep their names, such as libc.a(memcpy.o), and have no lines: their paths are
those of the machine that built the toolchain. Rust's standard library has paths that hold everywhere, so its code
is divided.
"""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

from footprint.binary.attribution import Piece
from footprint.binary.dwarf.codes import DwarfError
from footprint.binary.dwarf.definitions import choose_definition, declared_at, find_definitions
from footprint.binary.dwarf.entries import DwarfUnit, Entry
from footprint.binary.dwarf.file_names import read_file_names
from footprint.binary.dwarf.lines import LineSequence, read_sequences
from footprint.binary.dwarf.relocation import can_relocate_addresses
from footprint.binary.dwarf.units import DebugInfo
from footprint.binary.elf import ET_REL, SHF_EXECINSTR, STT_OBJECT
from footprint.binary.figures import PADDING
from footprint.binary.image import Image, vendor_elf
from footprint.binary.paths import Roots, file_name, join_path
from footprint.progress import logger

_CXX_LIBRARY_HEADER = re.compile(r"/include/(?:[^/]+/)?(c\+\+/(?:v1|[\d.]+)/.+)")
_LONGEST_HEADING = 8  # lines from a function's name to its opening brace
_MOST_OVERLAPS = 64  # how many sequences are examined for one piece, besides those that start inside it
_file_name = lru_cache(maxsize=4096)(file_name)


class SourceLine(NamedTuple):
    """A line of a file, whose path is spelled like a row's."""

    file: str
    line: int


class _UnitSequence(NamedTuple):
    unit: DwarfUnit
    rows: LineSequence


def is_code(piece: Piece) -> bool:
    """Return whether a piece may hold instructions. Many scripts put constants into .text too."""
    if not piece.section.flags & SHF_EXECINSTR or piece.owner.name == PADDING:
        return False
    return piece.symbol is None or piece.symbol.type != STT_OBJECT


class SourceLines:
    """The lines of one image. What cannot be read is left unknown, and the first such thing gives a warning."""

    def __init__(self, image: Image, debug: DebugInfo) -> None:
        assert image.elf is not None
        self._image = image
        self._debug = debug
        self._tls_address = image.elf.tls_address
        self._is_linked = image.elf.type != ET_REL
        self._bytes_per_address = vendor_elf.bytes_per_address(image.elf)
        self._roots = Roots(image.options.roots).with_windows_checkout(debug.units)
        self._bodies = debug.unit_bodies() if self._is_linked or can_relocate_addresses(image.elf) else []
        self._sources = {body.skeleton: source for body, source in self._bodies}
        self._bodies_by_name: dict[str, list[DwarfUnit]] = {}
        for body, source in self._bodies:
            self._bodies_by_name.setdefault(file_name(source.name), []).append(body)
        self._lto_bodies = [body for body, source in self._bodies if source.is_lto]
        self._crates = [body for body, source in self._bodies if source.is_rust]
        # What has been read so far:
        self._definitions: dict[DwarfUnit, dict[int, list[Entry]]] = {}
        self._sequences: dict[DwarfUnit, list[LineSequence]] = {}
        self._file_names: dict[DwarfUnit, dict[int, str]] = {}
        self._paths: dict[tuple[DwarfUnit, int], str | None] = {}
        self._spellings: dict[str, str] = {}
        self._has_warned = False

    def definition_of(self, piece: Piece) -> SourceLine | None:
        """Return the line that has a function's or a variable's name. Assembly gets its first instruction's."""
        file = piece.owner.file
        if piece.owner.is_label or not file or file.endswith(")"):
            return None
        address = (piece.symbol.address if piece.symbol else piece.start) // self._bytes_per_address
        bodies = self._units_to_search(piece, file, address)
        declared = self._declaration(bodies, address, piece)
        # GCC leaves a C function with the place of its prototype, if that is in a system header.
        may_be_prototype = declared is not None and declared.file != file and file.endswith(".c")
        if is_code(piece) and (declared is None or may_be_prototype):
            first_lines = self._lines_at(bodies, address)
            if first_lines and not any(declared and _is_just_below(line, declared) for line in first_lines):
                return next((line for line in first_lines if line.file == file), first_lines[0])
        return declared

    def definitions_of(self, pieces: Sequence[Piece]) -> list[SourceLine | None]:
        """Return `definition_of` for many pieces. Going file by file, only one file's entries are in memory."""
        numbers_by_name: dict[str, list[int]] = {}
        for number, piece in enumerate(pieces):
            numbers_by_name.setdefault(_file_name(piece.owner.file or ""), []).append(number)
        found: list[SourceLine | None] = [None] * len(pieces)
        for name, numbers in numbers_by_name.items():
            for number in numbers:
                found[number] = self.definition_of(pieces[number])
            for body in self._bodies_by_name.get(name, ()):
                self._definitions.pop(body, None)
        return found

    def divide_code(self, piece: Piece) -> Iterator[tuple[int, int, str]]:
        """Yield the start, end and file of each run of a piece's instructions, in order. Gaps have no line."""
        file = piece.owner.file or ""
        if file.endswith(")") and ".rlib(" not in file:
            return
        scale = self._bytes_per_address
        position, end = piece.start // scale, piece.end // scale
        for unit, rows in self._sequences_over(piece):
            for run_start, run_end, number in rows.files_between(position, end):
                position = run_end
                if path := self._path(unit, number):
                    yield run_start * scale, run_end * scale, path

    def _may_be_discarded(self, address: int) -> bool:
        """The linker leaves the debug data of what it discards at address 0 or 1."""
        return self._is_linked and address <= 1

    def _units_to_search(self, piece: Piece, file: str, address: int) -> list[DwarfUnit]:
        """A unit is named after its file, but a crate's after its root file and LTO's after none."""
        is_rust = file.endswith(".rs")
        named = [] if is_rust else self._bodies_by_name.get(_file_name(file), [])
        others = self._crates if is_rust else self._lto_bodies
        if others and is_code(piece) and self._is_linked and not self._may_be_discarded(address):
            return self._debug.units_with_code_at(address)
        return [*named, *others]

    def _definitions_in(self, body: DwarfUnit) -> dict[int, list[Entry]]:
        if body not in self._definitions:
            by_address = self._definitions[body] = {}
            with self._noting_damage():
                for address, entry in find_definitions(body, self._tls_address):
                    by_address.setdefault(address, []).append(entry)
        return self._definitions[body]

    def _declaration(self, bodies: Sequence[DwarfUnit], address: int, piece: Piece) -> SourceLine | None:
        entries = [entry for body in bodies for entry in self._definitions_in(body).get(address, ())]
        try:
            entry = choose_definition(entries, piece.owner.name, must_match=self._may_be_discarded(address))
            place = declared_at(entry) if entry else None
        except DwarfError as error:
            self._warn(error)
            return None
        if place is None or not place.line:
            return None
        if place.is_declaration and (piece.owner.file or "").endswith(".c"):
            return (
                None  # GCC leaves a C variable with the place of its `extern`, if that is in a system header
            )
        path = self._path(place.unit, place.file)
        return SourceLine(path, place.line) if path else None

    def _lines_at(self, bodies: Sequence[DwarfUnit], address: int) -> list[SourceLine]:
        for unit in (body.skeleton for body in bodies):
            for rows in self._sequences_of(unit):
                if rows.start <= address < rows.end and self._is_kept(unit, rows):
                    found = [(self._path(unit, rows.files[n]), rows.lines[n]) for n in rows.rows_at(address)]
                    return [SourceLine(path, line) for path, line in found if path and line]
        return []

    def _sequences_of(self, unit: DwarfUnit) -> list[LineSequence]:
        if unit not in self._sequences:
            sequences = self._sequences[unit] = []
            with self._noting_damage():
                sequences.extend(read_sequences(unit))
        return self._sequences[unit]

    def _is_kept(self, unit: DwarfUnit, rows: LineSequence) -> bool:
        """Return whether a sequence describes code that is in the program.

        A chip may have real code at address 0, among the discarded code. Its sequence is from the unit of the
        function that is there, and ends with the run of that unit's code, or where the unit's next sequence starts.
        If two that look so disagree about the files, neither is used.
        """
        if not self._may_be_discarded(rows.start):
            return True
        ends = self._function_ends_from_zero
        if rows.end not in ends or not self._is_unit_of(unit, self._code_from_zero[0]):
            return False
        sequences = self._sequences_of(unit)
        limit = min((other.start for other in sequences if other.start > 1), default=max(ends))
        rivals = [
            other for other in sequences if other.start <= 1 and other.end in ends and other.end <= limit
        ]
        longest = max((other.end for other in rivals), default=0)
        runs = {tuple(other.files_between(0, longest)) for other in rivals if other.end == longest}
        return rows.end == longest and len(runs) == 1

    @cached_property
    def _code_from_zero(self) -> list[Piece]:
        """The function at address 0, if there is one, and those from the same file that follow it directly."""
        code = sorted(filter(is_code, self._image.pieces), key=lambda piece: piece.start)
        if not code or code[0].start != 0:
            return []
        count = next((n for n, piece in enumerate(code) if piece.owner.file != code[0].owner.file), len(code))
        return code[:count]

    @cached_property
    def _function_ends_from_zero(self) -> set[int]:
        return {piece.end // self._bytes_per_address for piece in self._code_from_zero}

    def _is_unit_of(self, unit: DwarfUnit, piece: Piece) -> bool:
        source, file = self._sources[unit], piece.owner.file or ""
        return source.is_lto or (source.is_rust and file.endswith(".rs")) or self._unit_paths[unit] == file

    @cached_property
    def _unit_paths(self) -> dict[DwarfUnit, str]:
        return {unit: self._roots.source(*source) for unit, source in self._sources.items()}

    @cached_property
    def _kept_sequences(self) -> list[_UnitSequence]:
        kept = [
            _UnitSequence(unit, rows)
            for unit in self._sources
            for rows in self._sequences_of(unit)
            if self._is_kept(unit, rows)
        ]
        return sorted(kept, key=lambda sequence: sequence.rows.start)

    @cached_property
    def _furthest_ends(self) -> list[int]:
        """For each kept sequence, the highest address that it or one before it reaches."""
        return list(accumulate((rows.end for _, rows in self._kept_sequences), max))

    def _sequences_over(self, piece: Piece) -> list[_UnitSequence]:
        """Return the sequences that cover some of a piece, in order.

        Overlays give several units the same addresses. Then those of the piece's own unit are taken.
        """
        start, end = piece.start // self._bytes_per_address, piece.end // self._bytes_per_address
        kept = self._kept_sequences
        inside = bisect_right(kept, start, key=lambda sequence: sequence.rows.start)
        last = bisect_right(kept, end - 1, key=lambda sequence: sequence.rows.start)
        first = max(bisect_right(self._furthest_ends, start), inside - _MOST_OVERLAPS)
        covering = [sequence for sequence in kept[first:last] if sequence.rows.end > start]
        if len(covering) < 2:
            return covering
        return [sequence for sequence in covering if self._is_unit_of(sequence.unit, piece)] or covering

    def _path(self, unit: DwarfUnit, number: int) -> str | None:
        """Return the path to show for one of the files of a unit's line table."""
        if (unit, number) not in self._paths:
            if unit not in self._file_names:
                self._file_names[unit] = {}
                with self._noting_damage():
                    self._file_names[unit] = read_file_names(unit)
            name = self._file_names[unit].get(number)
            is_file = name and not file_name(name).startswith("<")  # unlike <built-in> and <artificial>
            self._paths[unit, number] = self._spell(name, unit) if name and is_file else None
        return self._paths[unit, number]

    def _spell(self, name: str, unit: DwarfUnit) -> str:
        """Give a file one spelling, whichever unit names it. A compiled file keeps the one that its rows have."""
        folder = self._sources[unit].compiled_in if unit in self._sources else ""
        path = _whole_path(name, folder)
        if path not in self._spellings:
            if source := self._sources_by_path.get(path):
                self._spellings[path] = self._roots.source(*source)
            elif header := _CXX_LIBRARY_HEADER.search(path):
                self._spellings[path] = header[1]
            else:
                self._spellings[path] = self._roots.source(name, folder)
        return self._spellings[path]

    @cached_property
    def _sources_by_path(self) -> dict[str, tuple[str, str]]:
        return {_whole_path(*source): source for source in self._debug.units}

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except DwarfError as error:
            self._warn(error)

    def _warn(self, error: DwarfError) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                "%s: some of its debug data cannot be read (%s), so some lines are not known",
                self._image.name,
                error,
            )


def _is_just_below(line: SourceLine, heading: SourceLine) -> bool:
    return line.file == heading.file and 0 <= line.line - heading.line <= _LONGEST_HEADING


def _whole_path(name: str, folder: str) -> str:
    return posixpath.normpath(join_path(folder, name).replace("\\", "/"))
