"""The `DebugInfo` class: which compilation unit the code or the variable at an address came from.

`binary.sources` asks, and turns the unit into a row's file. Walking every DWARF entry is slow, so only what is
asked for is read. A damaged unit costs only its own names: `problems` says what could not be read.
"""

import bisect
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from footprint.binary.dwarf import codes
from footprint.binary.dwarf.code_ranges import AddressRange, is_function_with_code, read_index, read_ranges
from footprint.binary.dwarf.compilation_unit import CompilationUnit
from footprint.binary.dwarf.entries import DwarfUnit, Entry, UnitList
from footprint.binary.dwarf.file_names import read_file_names
from footprint.binary.dwarf.sections import read_sections
from footprint.binary.dwarf.split import SplitUnitFinder, dwo_name, read_shared_strings
from footprint.binary.dwarf.variables import find_variables, may_have_variable_at
from footprint.binary.elf import ET_REL, SHF_TLS, Elf
from footprint.binary.paths import file_name, join_path, object_file_name
from footprint.binary.records import new_record

_OVERLAPS_CONSIDERED = 16  # how many ranges that start at or before an address are examined
_RUST_CODEGEN_UNIT = re.compile(r"[/\\]@[/\\][^/\\]*\Z")  # as in src/main.rs/@/app.1a2b3c-cgu.0
_NO_UNIT = CompilationUnit("", "")


class CodeRange(NamedTuple):
    """Addresses that hold code from one unit."""

    start: int
    end: int
    unit: CompilationUnit


class DebugInfo:
    """The DWARF data of `binary`, which `elf` holds: that file itself, or its debug file.

    `units` lists the compilation units.
    """

    def __init__(self, elf: Elf, binary: Elf) -> None:
        self._tls_address = binary.tls_address
        self._tls_end = max(
            (section.end for section in binary.sections if section.flags & SHF_TLS), default=0
        )
        self._sections = read_sections(elf)
        self._sections.contents["shared_str"] = read_shared_strings(elf)
        found = UnitList(self._sections)
        self.problems = [str(found.error)] if found.error else []

        finder = SplitUnitFinder([path for path in dict.fromkeys([binary.path, elf.path]) if path])
        self._sources: dict[DwarfUnit, CompilationUnit] = {}
        self._bodies: dict[
            DwarfUnit, DwarfUnit
        ] = {}  # where each unit's entries are: in itself, unless it is split
        for unit in found.units:
            with self._noting_damage():
                body = (finder.find(unit) if dwo_name(unit) else None) or unit
                self._sources[unit], self._bodies[unit] = _describe(unit, body), body
        self._file_names: dict[DwarfUnit, dict[int, str]] = {}  # those that have been needed
        self.missing_split_units = finder.failures
        self.units = [source for source in dict.fromkeys(self._sources.values()) if source.name]

        self._ranges: list[CodeRange] = []
        self._ranges_at_zero: list[CodeRange] = []
        self._starts: list[int] = []
        self._earlier_ends: list[int] = []  # for each range, the highest end of those before it
        self._units_with_old_lists: list[DwarfUnit] = []
        if elf.type != ET_REL:  # an object file has no addresses yet
            self._add_ranges(self._read_code_ranges())

    def unit_bodies(self) -> list[tuple[DwarfUnit, CompilationUnit]]:
        """Return each unit that holds entries, with its source. The line table belongs to its `skeleton`."""
        return [(self._bodies[unit], source) for unit, source in self._sources.items()]

    def accept_code_at_zero(self, function_ends: set[int]) -> None:
        """Start to use the ranges from address 0 that look like real code rather than discarded code.

        Call this if the program has code at address 0. A real range ends where one of the program's functions
        does, and before any other range starts.
        """
        limit = self._starts[0] if self._starts else max(function_ends, default=0)
        real = [code for code in self._ranges_at_zero if code.end in function_ends and code.end <= limit]
        self._set_ranges(real + self._ranges)

    def recover_cut_lists(self, unowned: Container[int]) -> bool:
        """Look further for code that starts at the `unowned` addresses, and return whether there was a place to look.

        armlink writes 0, 0 for a function that it drops, and before DWARF 5 that pair also ends a list of ranges.
        If .debug_ranges names such an address all the same, the units are read function by function.
        """
        units, self._units_with_old_lists = self._units_with_old_lists, []
        if not units:
            return False
        size, cursor = units[0].address_size, self._sections.cursor("ranges")
        starts = (cursor.number(size) for _ in range(len(cursor.data) // size))
        if not any(start and start in unowned for start in starts):
            return False
        known = set(self._ranges)
        self._add_ranges(code for unit in units for code in self._read_functions(unit) if code not in known)
        return True

    def find_code_unit(self, start: int, end: int, object_file: str) -> CompilationUnit | None:
        """Return the unit whose code covers these addresses, or None if there is none or it is ambiguous.

        Overlays and copies of a template give several units the same addresses. Then the unit that is named like
        the symbol's object file wins, or else the one whose range is exactly these addresses.
        """
        index = bisect.bisect_right(self._starts, start)
        if not index:
            return None
        last = self._ranges[index - 1]
        if self._earlier_ends[index - 1] < end:  # nearly always, and then no other range can cover them
            return last.unit if end <= last.end else None
        nearby = self._ranges[max(index - _OVERLAPS_CONSIDERED, 0) : index]
        covering = [code for code in nearby if end <= code.end]
        if len(covering) == 1:
            return covering[0].unit
        object_stem, _, _ = object_file_name(object_file).partition(".")
        for code in covering:
            if code.unit.stem == object_stem:
                return code.unit
        for code in covering:
            if (code.start, code.end) == (start, end):
                return code.unit
        units = {code.unit for code in covering}
        return units.pop() if len(units) == 1 else None

    def units_with_code_at(self, address: int) -> list[DwarfUnit]:
        """Return the units whose entries may describe the function at an address."""
        ranges = self._unit_ranges
        index = bisect.bisect_right(ranges, address, key=lambda each: each[0])
        nearby = ranges[max(index - _OVERLAPS_CONSIDERED, 0) : index]
        return list(dict.fromkeys(unit for _, end, unit in nearby if address < end))

    def units_that_may_define(self, source_name: str) -> list[DwarfUnit]:
        """Return the units of the sources with a file name, and then those that link-time optimisation made."""
        sources = self._sources.items()
        named = [unit for unit, source in sources if source_name and file_name(source.name) == source_name]
        return [self._bodies[unit] for unit in (*named, *(unit for unit, source in sources if source.is_lto))]

    @cached_property
    def _unit_ranges(self) -> list[tuple[int, int, DwarfUnit]]:
        """Those from address 0 or 1 are left out: the linker leaves discarded code there."""
        index, found = read_index(self._sections), []
        for unit, body in self._bodies.items():
            with self._noting_damage():
                ranges = index.get(unit.offset) or read_ranges(unit.top)
                found += [(start, end, body) for start, end in ranges if start > 1]
        return sorted(found, key=lambda each: each[0])

    def find_variable_units(
        self, wanted: Mapping[int, Sequence[str]]
    ) -> dict[tuple[int, str], CompilationUnit]:
        """Return the defining unit for each address and symbol name in `wanted`, where one can be found."""
        variables_at: dict[int, list[tuple[str, CompilationUnit]]] = {}
        has_thread_local = any(self._tls_address <= address < self._tls_end for address in wanted)
        for body in self._bodies.values():
            with self._noting_damage():
                if not has_thread_local and not may_have_variable_at(body, wanted):
                    continue
                for address, entry in find_variables(body, self._tls_address):
                    if address not in wanted:
                        continue
                    *_, origin = entry.lineage()
                    source = self._source_of(origin, entry)
                    # avr-libc describes a chip's registers and EEPROM in a unit with no name.
                    if source.name:
                        variables_at.setdefault(address, []).append((origin.text(codes.DW_AT_name), source))

        units = {}
        for address, variables in variables_at.items():
            for symbol_name in wanted[address]:
                if chosen := _choose_unit(address, symbol_name, variables):
                    units[address, symbol_name] = chosen
        return units

    def find_declaring_files(
        self, crates: Container[CompilationUnit]
    ) -> dict[tuple[CompilationUnit, int], str]:
        """Return the file in which each function and static of these units was written, by unit and address."""
        files: dict[tuple[CompilationUnit, int], str] = {}
        for unit, source in self._sources.items():
            if source not in crates:
                continue
            with self._noting_damage():
                for address, entry in self._find_definitions(self._bodies[unit]):
                    if path := self._declaring_file(entry):
                        files.setdefault((source, address), path)
        return files

    def _declaring_file(self, entry: Entry) -> str | None:
        """Return the path of the file in which a function or a variable was written."""
        declared = next((each for each in entry.lineage() if codes.DW_AT_decl_file in each.attributes), None)
        if declared is None:
            return None
        owner = declared.unit.skeleton
        if owner not in self._file_names:
            folder = self._sources.get(owner, _NO_UNIT).compiled_in
            listed = read_file_names(owner)
            self._file_names[owner] = {number: join_path(folder, path) for number, path in listed.items()}
        return self._file_names[owner].get(declared.number(codes.DW_AT_decl_file) or 0)

    def _find_definitions(self, body: DwarfUnit) -> Iterator[tuple[int, Entry]]:
        for entry in body.walk(is_function_with_code):
            for start, _ in read_ranges(entry):
                yield start, entry
        yield from find_variables(body, self._tls_address)

    def _read_code_ranges(self) -> Iterator[CodeRange]:
        """The index is quickest. A unit made by link-time optimisation mixes sources, so its functions are read."""
        index = read_index(self._sections)
        for unit, source in self._sources.items():
            if source.is_lto:
                yield from self._read_functions(unit)
                continue
            ranges: Sequence[AddressRange] = index.get(unit.offset, ())
            if not ranges:
                with self._noting_damage():
                    ranges = read_ranges(unit.top)
                if unit.version < 5 and codes.DW_AT_ranges in unit.top.attributes:
                    self._units_with_old_lists.append(unit)
            yield from [new_record(CodeRange, (start, end, source)) for start, end in ranges]

    def _read_functions(self, unit: DwarfUnit) -> list[CodeRange]:
        ranges = []
        with self._noting_damage():
            for entry in self._bodies[unit].walk(is_function_with_code):
                source = self._sources[unit]
                if source.is_lto:  # each function points back to the unit that it was written in
                    *_, origin = entry.lineage()
                    source = self._source_of(origin, entry)
                ranges += [CodeRange(start, end, source) for start, end in read_ranges(entry)]
        return ranges

    def _add_ranges(self, ranges: Iterable[CodeRange]) -> None:
        # The linker leaves discarded code at address 0 or 1. A chip may have real code at 0 too.
        named = [code for code in ranges if code.unit.name]
        self._ranges_at_zero += [code for code in named if code.start == 0 and code.end > 1]
        placed = [code for code in named if 1 < code.start < code.end]
        self._set_ranges(sorted(self._ranges + placed, key=attrgetter("start")))

    def _set_ranges(self, in_order: list[CodeRange]) -> None:
        self._ranges = in_order
        self._starts = [code.start for code in in_order]
        self._earlier_ends = list(accumulate([code.end for code in in_order], max, initial=0))

    def _source_of(self, origin: Entry, entry: Entry) -> CompilationUnit:
        """Return the unit of an entry's origin. dwz and armcc keep declarations in units that are no source's."""
        own = self._sources.get(entry.unit.skeleton, _NO_UNIT)
        source = self._sources.get(origin.unit.skeleton, own) if own.is_lto else own
        # Before version 8, GCC keeps no unit for a source that it optimises at link time. Arduino's for AVR is one.
        path = self._declaring_file(entry) if source.is_lto else None
        return source._replace(name=path) if path and not file_name(path).startswith("<") else source

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except codes.DwarfError as error:
            self.problems.append(str(error))


def _describe(unit: DwarfUnit, body: DwarfUnit) -> CompilationUnit:
    """Return a unit's source and folder. Either may be empty."""
    name = unit.top.text(codes.DW_AT_name) or body.top.text(codes.DW_AT_name)
    if not name and dwo_name(unit):
        name = _source_in_line_table(unit)
    folder = unit.top.text(codes.DW_AT_comp_dir) or body.top.text(codes.DW_AT_comp_dir)
    return CompilationUnit(_RUST_CODEGEN_UNIT.sub("", name), folder)


def _source_in_line_table(skeleton: DwarfUnit) -> str:
    """Name a skeleton that has lost its .dwo file: by the one file that is named like that, or else by file 0."""
    files = read_file_names(skeleton)
    stem, _, _ = file_name(dwo_name(skeleton)).partition(".")
    alike = {path for path in files.values() if file_name(path).startswith(f"{stem}.")}
    alike = {path for path in alike if not file_name(path).removeprefix(stem).startswith(".h")}
    return alike.pop() if len(alike) == 1 else files.get(0, "")


def _choose_unit(
    address: int, symbol_name: str, variables: Sequence[tuple[str, CompilationUnit]]
) -> CompilationUnit | None:
    """Choose among the variables at an address, each given by its name in the source and its unit.

    The symbol's name may be mangled or have a suffix, so it need only contain the variable's. Failing that, a sole
    variable is taken, except at address 0, where the linker leaves the discarded ones.
    """
    for name, unit in variables:
        if name and name in symbol_name:
            return unit
    if address != 0 and len(variables) == 1:
        [(_, unit)] = variables
        return unit
    return None
