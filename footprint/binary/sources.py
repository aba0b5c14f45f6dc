"""The file of each claim: from DWARF, else from the map, else from the symbol table."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from footprint.binary.claims import Claim
from footprint.binary.elf import ET_REL, SHF_EXECINSTR, STT_OBJECT, Elf, Section
from footprint.binary.figures import PADDING
from footprint.binary.paths import Roots, object_file_name
from footprint.errors import FootprintError
from footprint.progress import logger

if TYPE_CHECKING:
    from footprint.binary.dwarf.units import Unit

Placed = Sequence[tuple[Section, Claim]]
Value = TypeVar("Value")
_CMAKE_OBJECT = re.compile(r"(.*/)?CMakeFiles/[^/]+\.dir/(?!__/)(.+\.\w+)\.(?:o|obj)")


def files_of(placed: Placed, elf: Elf | None, roots: Roots) -> list[tuple[str | None, str | None]]:
    """The file and the linker input of each claim."""
    objects = {name: roots.linker_input(name) for name in {claim.object for _, claim in placed}}
    foreign = {name for name in objects if roots.is_foreign_library(name)}
    units = _units(placed, elf, foreign) if elf else [None] * len(placed)
    paths = {unit: roots.source(*unit) for unit in set(units) if unit}
    from_symbols = _unanimous((claim.object, _symbol_file(claim)) for _, claim in placed)
    results = []
    for (_, claim), unit in zip(placed, units, strict=True):
        file = paths[unit] if unit else _file_of_object(objects[claim.object])
        if file is None and (name := _symbol_file(claim) or from_symbols.get(claim.object)):
            file = roots.source(name, "")
        results.append((file, objects[claim.object]))
    return results


def _file_of_object(name: str | None) -> str | None:
    """CMake names an object after its source's path, which is what a component's patterns expect."""
    found = _CMAKE_OBJECT.fullmatch(name) if name and "CMakeFiles/" in name else None
    return (found[1] or "") + found[2] if found else name


def _symbol_file(claim: Claim) -> str | None:
    name = claim.symbol.file if claim.symbol else None
    return None if name is None or name.endswith("<artificial>") or name == "ld-temp.o" else name


def _unanimous(votes: Iterable[tuple[str, Value | None]]) -> dict[str, Value]:
    """For each named key, the one value that all its votes agree on."""
    seen: dict[str, set[Value]] = {}
    for key, value in votes:
        if key and value is not None:
            seen.setdefault(key, set()).add(value)
    return {key: values.pop() for key, values in seen.items() if len(values) == 1}


def _units(placed: Placed, elf: Elf, foreign: set[str]) -> "list[Unit | None]":
    if elf.section(".debug_info") or elf.section(".zdebug_info"):
        try:
            return _units_from_dwarf(placed, elf, foreign)
        except FootprintError:
            raise
        except Exception as error:  # pyelftools has no one error for data that it cannot read
            cause = str(error)[:80] or type(error).__name__
            if isinstance(error, KeyError):
                cause = f"unknown code {cause}"
            logger.warning(
                "%s: its debug data cannot be read (%s), so files come from elsewhere", elf.name, cause
            )
    return [None] * len(placed)


def _units_from_dwarf(placed: Placed, elf: Elf, foreign: set[str]) -> "list[Unit | None]":
    from footprint.binary.dwarf.units import DebugInfo

    debug = DebugInfo(elf)
    if elf.type == ET_REL:
        return [debug.units[0] if len(debug.units) == 1 else None] * len(placed)
    code = {
        index: claim
        for index, (section, claim) in enumerate(placed)
        if section.flags & SHF_EXECINSTR and claim.name != PADDING and not _is_data(claim)
    }
    if any(claim.start == 0 for claim in code.values()):
        debug.keep_zero_ranges({claim.end for claim in code.values()})
    units: list[Unit | None] = [None] * len(placed)
    for index, claim in code.items():
        hint = object_file_name(claim.object or _symbol_file(claim) or "").partition(".")[0]
        units[index] = debug.unit_of_code(claim.start, claim.end, hint)

    # One object is one unit, except after LTO; that spares most variables a search.
    merged = any(unit.is_lto for unit in debug.units)

    def units_by_object() -> "dict[str, Unit]":
        votes = ((claim.object, unit) for (_, claim), unit in zip(placed, units, strict=True))
        return {name: unit for name, unit in _unanimous(votes).items() if not merged or "ltrans" not in name}

    by_object = units_by_object()
    wanted: dict[int, list[str]] = {}
    for index, (_, claim) in enumerate(placed):
        if (
            claim.symbol
            and not units[index]
            and claim.object not in by_object
            and claim.object not in foreign
        ):
            wanted.setdefault(claim.symbol.address, []).append(claim.name)
    variables = debug.units_of_variables(wanted) if wanted else {}
    for index, (_, claim) in enumerate(placed):
        if claim.symbol and not units[index]:
            units[index] = variables.get((claim.symbol.address, claim.name))

    by_object = units_by_object()
    by_name = _unanimous((posixpath.basename(unit.name), unit) for unit in debug.units)
    resolved: list[Unit | None] = []
    for (_, claim), unit in zip(placed, units, strict=True):
        unit = unit or by_object.get(claim.object) or by_name.get(_symbol_file(claim) or "")
        # libc.a(vfprintf.o) says more than a path on the machine that built the toolchain.
        resolved.append(None if claim.object in foreign or (unit and unit.is_lto) else unit)
    return resolved


def _is_data(claim: Claim) -> bool:
    return claim.symbol is not None and claim.symbol.type == STT_OBJECT
