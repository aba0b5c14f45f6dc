"""Finding the file that each claimed range of bytes came from.

attribution.py passes in all the claims on a binary. The first of these that knows a claim's file is used:

1. the DWARF debug data, which names the source file that was compiled;
2. the link map, which names the object file or archive member;
3. the symbol table, which names the source file of a local symbol.

paths.py then spells the path. dwarf/units.py is slow to import, so that happens only if there is debug data.
"""

import posixpath
import re
from collections.abc import Container, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from footprint.binary.claims import Claim
from footprint.binary.dwarf.entries import CompilationUnit
from footprint.binary.elf import ET_REL, SHF_EXECINSTR, STT_OBJECT, Elf, Section
from footprint.binary.figures import PADDING
from footprint.binary.paths import Roots, object_file_name
from footprint.errors import FootprintError
from footprint.progress import logger

if TYPE_CHECKING:
    from footprint.binary.dwarf.units import DebugInfo

_SectionClaims = Sequence[tuple[Section, Claim]]
_Units = list[CompilationUnit | None]  # one for each claim
_Value = TypeVar("_Value")

_CMAKE_OBJECT = re.compile(r"(?P<folder>.*/)?CMakeFiles/[^/]+\.dir/(?!__/)(?P<source>.+\.\w+)\.(?:o|obj)")
_LONGEST_CAUSE = 80


def find_files(claims: _SectionClaims, elf: Elf | None, roots: Roots) -> list[tuple[str | None, str | None]]:
    """Return the file and the linker input of each claim, in order. Either is None where it is not known."""
    linker_inputs = {name: roots.linker_input(name) for name in {claim.object for _, claim in claims}}
    system_objects = {name for name in linker_inputs if roots.is_from_system_library(name)}
    units = _find_units(claims, elf, system_objects)
    unit_paths = {unit: roots.source(unit.name, unit.compiled_in) for unit in set(units) if unit}
    # A global symbol has no file in the symbol table, but a local one from the same object may.
    symbol_files = _agreed_values((claim.object, _file_in_symbol_table(claim)) for _, claim in claims)

    results = []
    for (_, claim), unit in zip(claims, units, strict=True):
        linker_input = linker_inputs[claim.object]
        file = None
        if unit:
            file = unit_paths[unit]
        elif linker_input is not None:
            file = _source_of_cmake_object(linker_input) or linker_input
        elif name := _file_in_symbol_table(claim) or symbol_files.get(claim.object):
            file = roots.source(name, compiled_in="")
        results.append((file, linker_input))
    return results


def _source_of_cmake_object(name: str) -> str | None:
    """CMake names an object after its source's path, which is what a component's patterns expect."""
    if "CMakeFiles/" in name and (found := _CMAKE_OBJECT.fullmatch(name)):
        return (found["folder"] or "") + found["source"]
    return None


def _file_in_symbol_table(claim: Claim) -> str | None:
    name = claim.symbol.file if claim.symbol else None
    if name is None or name.endswith("<artificial>") or name == "ld-temp.o":  # the names that LTO makes up
        return None
    return name


def _agreed_values(pairs: Iterable[tuple[str, _Value | None]]) -> dict[str, _Value]:
    """Return the value of each key that comes with only one distinct value. Empty keys and None are ignored."""
    seen: dict[str, set[_Value]] = {}
    for key, value in pairs:
        if key and value is not None:
            seen.setdefault(key, set()).add(value)
    return {key: values.pop() for key, values in seen.items() if len(values) == 1}


def _find_units(claims: _SectionClaims, elf: Elf | None, system_objects: Container[str]) -> _Units:
    """Return each claim's compilation unit, where it is known. Unreadable debug data only gives a warning."""
    if elf and elf.debug_file and elf.debug_file.has_dwarf:
        elf = elf.debug_file
    if elf and elf.has_dwarf:
        try:
            return _find_units_in_dwarf(claims, elf, system_objects)
        except FootprintError:
            raise
        except Exception as error:  # pyelftools has no one error for data that it cannot read
            cause = str(error)[:_LONGEST_CAUSE] or type(error).__name__
            if isinstance(error, KeyError):
                cause = f"unknown code {cause}"
            logger.warning(
                "%s: its debug data cannot be read (%s), so files come from the map or the symbol table",
                elf.name,
                cause,
            )
    return [None] * len(claims)


def _find_units_in_dwarf(section_claims: _SectionClaims, elf: Elf, system_objects: Container[str]) -> _Units:
    """Look up code by its address, then variables by theirs, and give what is left the unit of its object file."""
    from footprint.binary.dwarf.units import DebugInfo

    debug = DebugInfo(elf)
    claims = [claim for _, claim in section_claims]
    if elf.type == ET_REL:
        sole_unit = debug.units[0] if len(debug.units) == 1 else None
        return [sole_unit] * len(claims)

    units = _find_code_units(section_claims, debug)
    _add_variable_units(claims, units, debug=debug, system_objects=system_objects)

    by_object = _units_by_object(claims, units, debug)
    by_file_name = _agreed_values((posixpath.basename(unit.name), unit) for unit in debug.units)
    for index, claim in enumerate(claims):
        unit = (
            units[index]
            or by_object.get(claim.object)
            or by_file_name.get(_file_in_symbol_table(claim) or "")
        )
        # libc.a(vfprintf.o) says more than a path on the machine that built the toolchain.
        if claim.object in system_objects or (unit and unit.is_lto):
            unit = None
        units[index] = unit
    return units


def _find_code_units(claims: _SectionClaims, debug: "DebugInfo") -> _Units:
    code = {index: claim for index, (section, claim) in enumerate(claims) if _is_code(section, claim)}
    if any(claim.start == 0 for claim in code.values()):
        debug.accept_code_at_zero({claim.end for claim in code.values()})
    units: _Units = [None] * len(claims)
    for index, claim in code.items():
        file_name = object_file_name(claim.object or _file_in_symbol_table(claim) or "")
        stem, _, _ = file_name.partition(".")
        units[index] = debug.find_code_unit(claim.start, claim.end, stem)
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
