"""Finding the file that each claimed range of bytes came from.

attribution.py passes in all the claims on a binary. The first of these that knows a claim's file is used:

1. the DWARF debug data, which names the source file that was compiled;
2. the link map, which names the object file or archive member;
3. the symbol table, which names the source file of a local symbol, and with some linkers of every input section.

paths.py then spells the path. dwarf/units.py is imported only if there is debug data.
"""

import re
from collections.abc import Container, Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

from footprint.binary.claims import Claim
from footprint.binary.dwarf.codes import DwarfError
from footprint.binary.dwarf.compilation_unit import CompilationUnit
from footprint.binary.elf import ET_REL, SHF_EXECINSTR, STT_OBJECT, Elf, Section
from footprint.binary.elf.compression import CompressionError
from footprint.binary.elf.input_marks import InputMarks
from footprint.binary.figures import PADDING
from footprint.binary.paths import Roots, file_name, object_file_name
from footprint.progress import logger

if TYPE_CHECKING:
    from footprint.binary.dwarf.units import DebugInfo

_SectionClaims = Sequence[tuple[Section, Claim]]
_Units = list[CompilationUnit | None]  # one for each claim
_Files = Sequence[str | None]  # one for each claim
_Value = TypeVar("_Value")

_CMAKE_OBJECT = re.compile(r"(?P<folder>.*/)?CMakeFiles/[^/]+\.dir/(?!__/)(?P<source>.+\.\w+)\.(?:o|obj)")
# What the symbol table has for a file after LTO, and for a part of a crate in an incremental Rust build.
_MADE_UP_FILE = re.compile(r"<artificial>\Z|\Ald-temp\.o\Z|\A[0-9a-z]{25}\Z")


def split_at_inputs(claims: _SectionClaims, elf: Elf | None) -> list[tuple[Section, Claim]]:
    """Cut each claim with no symbol and no object where the symbol table shows that another file's bytes start."""
    marks = InputMarks(elf)
    result = []
    for section, claim in claims:
        inside = [] if claim.symbol or claim.object else marks.within(section.number, claim.start, claim.end)
        if not inside:
            result.append((section, claim))
            continue
        edges = {edge for mark in inside for edge in (mark.start, mark.end) if claim.start < edge < claim.end}
        for start, end in pairwise([claim.start, *sorted(edges), claim.end]):
            result.append((section, claim._replace(start=start, end=end)))
    return result


def find_files(claims: _SectionClaims, elf: Elf | None, roots: Roots) -> list[tuple[str | None, str | None]]:
    """Return the file and the linker input of each claim, in order. Either is None where it is not known."""
    debug = _read_debug_info(elf) if elf else None
    if debug:
        roots = roots.with_windows_checkout(debug.units)
    linker_inputs = {name: roots.linker_input(name) for name in {claim.object for _, claim in claims}}
    system_objects = {name for name in linker_inputs if roots.is_from_system_library(name)}
    marks = InputMarks(elf)
    table_files = [_file_in_symbol_table(section, claim, marks) for section, claim in claims]
    units: _Units = [None] * len(claims)
    if elf and debug:
        units = _find_units(claims, elf, debug=debug, system_objects=system_objects, table_files=table_files)
    unit_paths = {unit: roots.source(unit.name, unit.compiled_in) for unit in set(units) if unit}
    # A global symbol has no file in the symbol table, but a local one from the same object may.
    symbol_files = _agreed_values(zip((claim.object for _, claim in claims), table_files, strict=True))

    results = []
    for (_, claim), unit, table_file in zip(claims, units, table_files, strict=True):
        linker_input = linker_inputs[claim.object]
        file = None
        if unit:
            file = unit_paths[unit]
        elif linker_input is not None:
            file = _source_of_cmake_object(linker_input) or linker_input
        elif name := table_file or symbol_files.get(claim.object):
            file = roots.source(name, compiled_in="")
        results.append((file, linker_input))
    return results


def _source_of_cmake_object(name: str) -> str | None:
    """CMake names an object after its source's path, which is what a component's patterns expect."""
    if "CMakeFiles/" in name and (found := _CMAKE_OBJECT.fullmatch(name)):
        return (found["folder"] or "") + found["source"]
    return None


def _file_in_symbol_table(section: Section, claim: Claim, marks: InputMarks) -> str | None:
    name = claim.symbol.file if claim.symbol else None
    if name is None and claim.name != PADDING:
        name = next((mark.file for mark in marks.within(section.number, claim.start, claim.start + 1)), None)
    return None if name is None or _MADE_UP_FILE.search(name) else name


def _agreed_values(pairs: Iterable[tuple[str, _Value | None]]) -> dict[str, _Value]:
    """Return the value of each key that comes with only one distinct value. Empty keys and None are ignored."""
    seen: dict[str, set[_Value]] = {}
    for key, value in pairs:
        if key and value is not None:
            seen.setdefault(key, set()).add(value)
    return {key: values.pop() for key, values in seen.items() if len(values) == 1}


def _find_units(
    claims: _SectionClaims,
    elf: Elf,
    *,
    debug: "DebugInfo",
    system_objects: Container[str],
    table_files: _Files,
) -> _Units:
    """Return each claim's compilation unit, where it is known. Unreadable debug data only gives a warning."""
    units: _Units
    if elf.type == ET_REL:
        units = [debug.units[0] if len(debug.units) == 1 else None] * len(claims)
    else:
        units = _find_units_in_dwarf(claims, debug, system_objects=system_objects, table_files=table_files)
        units = _with_rust_modules([claim for _, claim in claims], units, debug)
    if missing := debug.missing_split_units:
        logger.warning(
            "%s: %s of its units lack their split debug data (%s), so some symbols may have no source file",
            elf.name,
            f"{len(missing):,}",
            missing[0],
        )
    if debug.problems:
        _warn_unreadable(elf, "some of its debug data", debug.problems[0])
    return units


def _read_debug_info(elf: Elf) -> "DebugInfo | None":
    holder = elf.debug_file if elf.debug_file and elf.debug_file.has_dwarf else elf
    if not holder.has_dwarf:
        return None
    from footprint.binary.dwarf.units import DebugInfo

    try:
        return DebugInfo(holder, binary=elf)
    except (DwarfError, CompressionError) as error:
        _warn_unreadable(holder, "its debug data", str(error))
        return None


def _warn_unreadable(elf: Elf, what: str, cause: str) -> None:
    logger.warning(
        "%s: %s cannot be read (%s), so files come from the map or the symbol table", elf.name, what, cause
    )


def _find_units_in_dwarf(
    section_claims: _SectionClaims, debug: "DebugInfo", *, system_objects: Container[str], table_files: _Files
) -> _Units:
    """Look up code by its address, then variables by theirs, and give what is left the unit of its object file."""
    claims = [claim for _, claim in section_claims]
    units = _find_code_units(section_claims, debug, table_files)
    _add_variable_units(claims, units, debug=debug, system_objects=system_objects)

    by_object = _units_by_object(claims, units, debug)
    # The symbol table has a source's path as the compiler was given it, or only its file name.
    by_name = _agreed_values((file_name(unit.name), unit) for unit in debug.units)
    by_name |= _agreed_values((_with_single_slashes(unit.name), unit) for unit in debug.units)
    for index, claim in enumerate(claims):
        unit = units[index] or by_object.get(claim.object)
        if unit is None and (name := table_files[index]):
            unit = by_name.get(_with_single_slashes(name))
        # libc.a(vfprintf.o) says more than a path on the machine that built the toolchain.
        if claim.object in system_objects or (unit and unit.is_lto):
            unit = None
        units[index] = unit
    return units


def _with_single_slashes(path: str) -> str:
    """armcc doubles each backslash in the symbol table."""
    return path.replace("\\", "/").replace("//", "/")


def _with_rust_modules(claims: Sequence[Claim], units: _Units, debug: "DebugInfo") -> _Units:
    """A Rust unit is a whole crate, which may be all of the firmware. So a symbol gets the file it was written in."""
    crates = {unit for unit in set(units) if unit and unit.is_rust}
    if not crates:
        return units
    files = debug.find_declaring_files(crates)
    refined: _Units = []
    for claim, unit in zip(claims, units, strict=True):
        file = files.get((unit, claim.start)) if unit else None
        refined.append(unit._replace(name=file) if unit and file else unit)
    return refined


def _find_code_units(claims: _SectionClaims, debug: "DebugInfo", table_files: _Files) -> _Units:
    code = {index: claim for index, (section, claim) in enumerate(claims) if _is_code(section, claim)}
    if any(claim.start == 0 for claim in code.values()):
        debug.accept_code_at_zero({claim.end for claim in code.values()})

    def find_unit(index: int) -> CompilationUnit | None:
        claim = code[index]
        stem, _, _ = object_file_name(claim.object or table_files[index] or "").partition(".")
        return debug.find_code_unit(claim.start, claim.end, stem)

    units = [find_unit(index) if index in code else None for index in range(len(claims))]
    unowned = [index for index in code if not units[index]]
    if debug.recover_cut_lists({code[index].start for index in unowned if code[index].symbol}):
        for index in unowned:
            units[index] = find_unit(index)
    return units


def _is_code(section: Section, claim: Claim) -> bool:
    if not section.flags & SHF_EXECINSTR or claim.name == PADDING:
        return False
    return claim.symbol is None or claim.symbol.type != STT_OBJECT


def _add_variable_units(
    claims: Sequence[Claim], units: _Units, *, debug: "DebugInfo", system_objects: Container[str]
) -> None:
    """Fill in `units` for the variables. Most are spared the search, because their object file's unit is known."""
    by_object = _units_by_object(claims, units, debug)
    wanted: dict[int, list[str]] = {}
    for claim, unit in zip(claims, units, strict=True):
        if claim.symbol and not unit and claim.object not in by_object and claim.object not in system_objects:
            wanted.setdefault(claim.symbol.address, []).append(claim.name)
    if not wanted:
        return
    variable_units = debug.find_variable_units(wanted)
    for index, claim in enumerate(claims):
        if claim.symbol and not units[index]:
            units[index] = variable_units.get((claim.symbol.address, claim.name))


def _units_by_object(
    claims: Sequence[Claim], units: _Units, debug: "DebugInfo"
) -> dict[str, CompilationUnit]:
    """Return each object file's unit, as far as `units` shows it. One object is one unit, except after LTO."""
    by_object = _agreed_values((claim.object, unit) for claim, unit in zip(claims, units, strict=True))
    if any(unit.is_lto for unit in debug.units):
        return {name: unit for name, unit in by_object.items() if "ltrans" not in name}
    return by_object
