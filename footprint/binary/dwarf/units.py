"""The `DebugInfo` class: which compilation unit the code or the variable at an address came from.

`binary.sources` asks, and turns the unit into a row's file. Walking every DWARF entry is slow, so only what is
asked for is read. Damaged data can raise almost any exception from pyelftools, and the caller catches them.
"""

import bisect
import io
from collections.abc import Mapping, Sequence
from typing import Any

from elftools.elf.elffile import ELFFile

from footprint.binary.dwarf.code_ranges import CodeRange, read_code_ranges
from footprint.binary.dwarf.compression import check_decompressed_size
from footprint.binary.dwarf.entries import CompilationUnit, find_origin, read_unit, text_attribute
from footprint.binary.dwarf.variables import find_variables
from footprint.binary.elf import ET_REL, Elf

_OVERLAPS_CONSIDERED = 16  # how many ranges that start at or before an address are examined


class DebugInfo:
    """The DWARF data of one ELF file. `units` lists its compilation units."""

    def __init__(self, elf: Elf) -> None:
        check_decompressed_size(elf)
        self._elf = elf
        stream = io.BytesIO(elf.data) if isinstance(elf.data, bytes) else elf.data
        file: Any = ELFFile(stream)  # type: ignore[arg-type]
        self._dwarf = file.get_dwarf_info(relocate_dwarf_sections=elf.type == ET_REL, follow_links=False)
        self._cus = list(self._dwarf.iter_CUs())
        self._units_by_offset = {cu.cu_offset: read_unit(cu) for cu in self._cus}
        self.units = list(self._units_by_offset.values())

        ranges: list[CodeRange] = []
        if elf.type != ET_REL:  # an object file has no addresses yet
            ranges += read_code_ranges(
                self._dwarf, self._cus, units=self._units_by_offset, byte_order=elf.byte_order
            )
            ranges.sort(key=lambda code: code.start)
        # The linker leaves discarded code at address 0 or 1. A chip may have real code at 0 too.
        self._ranges_at_zero = [code for code in ranges if code.start == 0 and code.end > 1]
        self._ranges = [code for code in ranges if code.start > 1]
        self._starts = [code.start for code in self._ranges]

    def accept_code_at_zero(self, function_ends: set[int]) -> None:
        """Start to use the ranges from address 0 that look like real code rather than discarded code.

        Call this if the program has code at address 0. A real range ends where one of the program's functions
        does, and before any other range starts.
        """
        limit = self._starts[0] if self._starts else max(function_ends, default=0)
        real = [code for code in self._ranges_at_zero if code.end in function_ends and code.end <= limit]
        self._ranges = real + self._ranges
        self._starts = [code.start for code in self._ranges]

    def find_code_unit(self, start: int, end: int, object_stem: str) -> CompilationUnit | None:
        """Return the unit whose code covers these addresses, or None if there is none or it is ambiguous.

        Overlays and copies of a template give several units the same addresses. Then the unit that is named like
        the symbol's object file wins, or else the one whose range is exactly these addresses.
        """
        index = bisect.bisect_right(self._starts, start)
        nearby = self._ranges[max(index - _OVERLAPS_CONSIDERED, 0) : index]
        covering = [code for code in nearby if end <= code.end]
        if len(covering) == 1:
            return covering[0].unit
        for code in covering:
            if code.unit.stem == object_stem:
                return code.unit
        for code in covering:
            if (code.start, code.end) == (start, end):
                return code.unit
        units = {code.unit for code in covering}
        return units.pop() if len(units) == 1 else None

    def find_variable_units(
        self, wanted: Mapping[int, Sequence[str]]
    ) -> dict[tuple[int, str], CompilationUnit]:
        """Return the defining unit for each address and symbol name in `wanted`, where one can be found."""
        variables_at: dict[int, list[tuple[str, CompilationUnit]]] = {}
        for address, die in find_variables(self._dwarf, self._cus, elf=self._elf, wanted=wanted):
            origin = find_origin(die)
            unit = self._units_by_offset[origin.cu.cu_offset]
            # avr-libc describes a chip's registers and EEPROM in a unit with no name.
            if unit.name:
                variables_at.setdefault(address, []).append((text_attribute(origin, "DW_AT_name"), unit))

        units = {}
        for address, variables in variables_at.items():
            for symbol_name in wanted[address]:
                if chosen := _choose_unit(address, symbol_name, variables):
                    units[address, symbol_name] = chosen
        return units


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
