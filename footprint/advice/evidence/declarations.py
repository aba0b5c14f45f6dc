"""The debug data's entry for a function or a variable. Only the units that may define it are read."""

from functools import cached_property

from footprint.advice.evidence.once import once_per_subject
from footprint.advice.subject import Subject
from footprint.binary.dwarf import codes
from footprint.binary.dwarf.entries import DwarfUnit, Entry
from footprint.binary.dwarf.file_names import read_file_names
from footprint.binary.dwarf.types import Definitions, TypeReader, read_definitions
from footprint.binary.dwarf.units import DebugInfo
from footprint.binary.elf.compression import CompressionError
from footprint.binary.paths import file_name


class Declarations:
    """Each answer is None where the debug data is missing or damaged. `types` raises `DwarfError` instead."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.types = TypeReader(subject.space.word_size)
        self._definitions: dict[DwarfUnit, Definitions] = {}
        self._file_names: dict[DwarfUnit, dict[int, str]] = {}

    @cached_property
    def debug_info(self) -> DebugInfo | None:
        """The debug data, if there is any that can be read."""
        elf = self._subject.elf
        holder = elf.debug_file if elf.debug_file and elf.debug_file.has_dwarf else elf
        try:
            return DebugInfo(holder, binary=elf) if holder.has_dwarf else None
        except (codes.DwarfError, CompressionError):
            return None

    def entry(self, node: int) -> Entry | None:
        """Return the entry that defines a node. At address 0 it cannot be told from those that the linker dropped."""
        piece = self._subject.nodes[node]
        if self.debug_info is None or piece.owner.is_label or not piece.start:
            return None
        is_code = self._subject.is_code(node)
        if is_code:
            units = self.debug_info.units_with_code_at(piece.start)
        else:
            units = self.debug_info.units_that_may_define(file_name(piece.owner.file or ""))
        for unit in units:
            defined = self._defined_in(unit)
            if entries := (defined.functions if is_code else defined.variables).get(piece.start):
                return entries[0] if len(entries) == 1 else None
        return None

    def has_dropped_functions(self, unit: DwarfUnit) -> bool:
        """Return whether the linker left out one of a unit's functions. It puts them at address 0 or 1."""
        return any(address <= 1 for address in self._defined_in(unit).functions)

    def position(self, entry: Entry) -> tuple[str, int] | None:
        """Return the file and the line in which something is written."""
        try:
            lineage = list(entry.lineage())
            line = next(filter(None, (each.number(codes.DW_AT_decl_line) for each in lineage)), None)
            filed = next((each for each in lineage if codes.DW_AT_decl_file in each.attributes), None)
            if line is None or filed is None:
                return None
            unit = filed.unit.skeleton
            if unit not in self._file_names:
                self._file_names[unit] = read_file_names(unit)
        except codes.DwarfError:
            return None
        path = self._file_names[unit].get(filed.number(codes.DW_AT_decl_file) or 0)
        return (path, line) if path else None

    def _defined_in(self, unit: DwarfUnit) -> Definitions:
        if unit not in self._definitions:
            self._definitions[unit] = read_definitions(unit)
        return self._definitions[unit]


@once_per_subject
def declarations(subject: Subject) -> Declarations:
    """Return the declarations of a subject."""
    return Declarations(subject)
