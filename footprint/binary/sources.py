"""Finding the file that each claimed range of bytes came from.

attribution.py passes in all the claims on a binary. The first of these that knows a claim's file is used:

1. the DWARF debug data, which names the source file that was compiled;
2. the link map, which names the object file or archive member;
3. the symbol table, which names the source file of a local symbol, and with some linkers of every input section.

paths.py then spells the path. dwarf/units.py is imported only if there is debug data.
"""

import re
from collections.abc import Collection, Container, Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

from footprint.binary.claims import Claim
from footprint.binary.dwarf.codes import DwarfError
from footprint.binary.dwarf.compilation_unit import CompilationUnit
from footprint.binary.elf import ET_REL, SHF_EXECINSTR, STT_OBJECT, Elf
from footprint.binary.elf.compression import CompressionError
from footprint.binary.elf.input_marks import InputMarks
from footprint.binary.figures import PADDING
from footprint.binary.paths import LINKER_STUBS, Roots, file_name
from footprint.progress import logger

if TYPE_CHECKING:
    from footprint.binary.dwarf.units import DebugInfo

_Units = list[CompilationUnit | None]  # one for each claim
_Files = Sequence[str | None]  # one for each claim
_Value = TypeVar("_Value")

_CMAKE_OBJECT = re.compile(r"(?P<folder>.*/)?CMakeFiles/[^/]+\.dir/(?!__/)(?P<source>.+\.\w+)\.(?:o|obj)")
# What the symbol table has for a file after LTO, and for a part of a crate in an incremental Rust build.
_MADE_UP_FILE = re.compile(r"<artificial>\Z|\Ald-temp\.o\Z|\A[0-9a-z]{25}\Z")


def split_at_inputs(claims: Sequence[Claim], marks: InputMarks) -> list[Claim]:
    """Cut each claim with no symbol and no object where the symbol table shows that another file's bytes start."""
    result = []
    for claim in claims:
        inside = (
            [] if claim.symbol or claim.object else marks.within(claim.section.number, claim.start, claim.end)
        )
        if not inside:
            result.append(claim)
            continue
        edges = {edge for mark in inside for edge in (mark.start, mark.end) if claim.start < edge < claim.end}
        for start, end in pairwise([claim.start, *sorted(edges), claim.end]):
            result.append(claim._replace(start=start, end=end))
    return result


def find_files(
    claims: Sequence[Claim], elf: Elf | None, *, debug: "DebugInfo | None", marks: InputMarks, roots: Roots
) -> tuple[_Files, _Files]:
    """Return the claims' files, and their linker inputs. Each is None where it is not known."""
    if debug:
        roots = roots.with_windows_checkout(debug.units)
    objects = [claim.object for claim in claims]
    linker_inputs = {name: roots.linker_input(name) for name in set(objects)}
    system_objects = {name for name in linker_inputs if roots.is_from_system_library(name)}
    table_files = _files_in_symbol_table(claims, marks)
    units: _Units = [None] * len(claims)
    if elf and debug:
        units = _find_units(claims, elf, debug=debug, system_objects=system_objects, table_files=table_files)
    # A global symbol has no file in the symbol table, but a local one from the same object may.
    symbol_files = _agreed_values(zip(objects, table_files, strict=True))

    @cache  # there are many claims, but few files
    def choose_file(unit: CompilationUnit | None, object_file: str, table_file: str | None) -> str | None:
        if unit:
            return roots.source(unit.name, unit.compiled_in)
        if (linker_input := linker_inputs[object_file]) is not None:
            return _source_of_cmake_object(linker_input) or linker_input
        name = table_file or symbol_files.get(object_file)
        return roots.source(name, compiled_in="") if name else None

    return list(map(choose_file, units, objects, table_files)), [linker_inputs[name] for name in objects]


def _source_of_cmake_object(name: str) -> str | None:
    """CMake names an object after its source's path, which is what a component's patterns expect."""
    if "CMakeFiles/" in name and (found := _CMAKE_OBJECT.fullmatch(name)):
        return (found["folder"] or "") + found["source"]
    return None


def _files_in_symbol_table(claims: Sequence[Claim], marks: InputMarks) -> _Files:
    # GNU ld adds its veneers to the table below the last object's symbols, so they would seem to be that file's.
    names = [
        claim.symbol.file if claim.symbol and claim.symbol.file and not _is_veneer(claim) else None
        for claim in claims
    ]
    if marks:
        for index, claim in enumerate(claims):
            if names[index] is None and claim.name != PADDING:
                at_start = marks.within(claim.section.number, claim.start, claim.start + 1)
                names[index] = at_start[0].file if at_start else None
    made_up = {name for name in set(names) if name and _MADE_UP_FILE.search(name)}
    return [None if name in made_up else name for name in names] if made_up else names


def _is_veneer(claim: Claim) -> bool:
    if claim.object:
        return claim.object == LINKER_STUBS
    return claim.name.startswith("__") and claim.name.endswith(("_veneer", "_from_thumb", "_from_arm"))


def _agreed_values(pairs: Iterable[tuple[str, _Value | None]]) -> dict[str, _Value]:
    """Return the value of each key that comes with only one distinct value. Empty keys and None are ignored."""
    seen: dict[str, set[_Value]] = {}
    for key, value in set(pairs):
        if key and value is not None:
            seen.setdefault(key, set()).add(value)
    return {key: values.pop() for key, values in seen.items() if len(values) == 1}


def _find_units(
    claims: Sequence[Claim],
    elf: Elf,
    *,
    debug: "DebugInfo",
    system_objects: Collection[str],
    table_files: _Files,
) -> _Units:
    """Return each claim's compilation unit, where it is known. Unreadable debug data only gives a warning."""
    units: _Units
    if elf.type == ET_REL:
        units = [debug.units[0] if len(debug.units) == 1 else None] * len(claims)
    else:
        units = _find_units_in_dwarf(claims, debug, system_objects=system_objects, table_files=table_files)
        units = _with_rust_modules(claims, units, debug)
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


def read_debug_info(elf: Elf) -> "DebugInfo | None":
    """Return a file's DWARF data, or that of its debug file. If it cannot be read, that is only a warning."""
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
    claims: Sequence[Claim], debug: "DebugInfo", *, system_objects: Collection[str], table_files: _Files
) -> _Units:
    """Look up code by its address, then variables by theirs, and give what is left the unit of its object file."""
    objects = [claim.object for claim in claims]
    units = _find_code_units(claims, debug, table_files)
    by_object = _units_by_object(objects, units, debug)
    # Most variables are spared the search, because their object file's unit is known.
    if _add_variable_units(claims, units, debug=debug, settled_objects={*by_object, *system_objects}):
        by_object = _units_by_object(objects, units, debug)
    # The symbol table has a source's path as the compiler was given it, or only its file name.
    by_name = _agreed_values((file_name(unit.name), unit) for unit in debug.units)
    by_name |= _agreed_values((_with_single_slashes(unit.name), unit) for unit in debug.units)

    @cache
    def choose_unit(
        unit: CompilationUnit | None, object_file: str, table_file: str | None
    ) -> CompilationUnit | None:
        unit = unit or by_object.get(object_file)
        if unit is None and table_file:
            unit = by_name.get(_with_single_slashes(table_file))
        # libc.a(vfprintf.o) says more than a path on the machine that built the toolchain.
        if object_file in system_objects or (unit and unit.is_lto):
            return None
        return unit

    return list(map(choose_unit, units, objects, table_files))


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


def _find_code_units(claims: Sequence[Claim], debug: "DebugInfo", table_files: _Files) -> _Units:
    code = [
        index
        for index, claim in enumerate(claims)
        if claim.section.flags & SHF_EXECINSTR
        and claim.name != PADDING
        and claim.object != LINKER_STUBS  # in an overlay, another's code may have the same address
        and (claim.symbol is None or claim.symbol.type != STT_OBJECT)
    ]
    if any(claims[index].start == 0 for index in code):
        debug.accept_code_at_zero({claims[index].end for index in code})
    units: _Units = [None] * len(claims)

    def look_up(indexes: Iterable[int]) -> None:
        for index in indexes:
            claim = claims[index]
            units[index] = debug.find_code_unit(
                claim.start, claim.end, claim.object or table_files[index] or ""
            )

    look_up(code)
    unowned = [index for index in code if not units[index]]
    if debug.recover_cut_lists({claims[index].start for index in unowned if claims[index].symbol}):
        look_up(unowned)
    return units


def _add_variable_units(
    claims: Sequence[Claim], units: _Units, *, debug: "DebugInfo", settled_objects: Container[str]
) -> bool:
    """Fill in `units` for the variables of all but the settled objects. Return whether there were any to look for."""
    wanted: dict[int, list[str]] = {}
    for claim, unit in zip(claims, units, strict=True):
        if not unit and claim.object not in settled_objects and claim.symbol:
            wanted.setdefault(claim.symbol.address, []).append(claim.name)
    if not wanted:
        return False
    variable_units = debug.find_variable_units(wanted)
    for index, claim in enumerate(claims):
        if claim.symbol and not units[index]:
            units[index] = variable_units.get((claim.symbol.address, claim.name))
    return True


def _units_by_object(objects: Sequence[str], units: _Units, debug: "DebugInfo") -> dict[str, CompilationUnit]:
    """Return each object file's unit, as far as `units` shows it. One object is one unit, except after LTO."""
    by_object = _agreed_values(zip(objects, units, strict=True))
    if any(unit.is_lto for unit in debug.units):
        return {name: unit for name, unit in by_object.items() if "ltrans" not in name}
    return by_object
