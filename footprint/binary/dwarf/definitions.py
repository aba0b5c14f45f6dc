"""Where each function and variable of a unit was written, as its entry says."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from footprint.binary.dwarf import codes
from footprint.binary.dwarf.abbreviations import Abbreviation
from footprint.binary.dwarf.code_ranges import is_function_with_code, read_ranges
from footprint.binary.dwarf.entries import DwarfUnit, Entry
from footprint.binary.dwarf.variables import is_variable_with_location, variable_address


class DeclaredAt(NamedTuple):
    """A line of a source file."""

    unit: DwarfUnit  # whose line table lists the file
    file: int
    line: int | None
    is_declaration: bool  # it is the place of a declaration, which in a C++ class may be the definition too


def find_definitions(unit: DwarfUnit, tls_address: int) -> Iterator[tuple[int, Entry]]:
    """Yield the address and entry of each function and fixed variable. A function in two parts comes twice."""
    for entry in unit.walk(_is_definition):
        if entry.tag == codes.DW_TAG_subprogram:
            for start, _ in read_ranges(entry):
                yield start, entry
        elif (address := variable_address(entry, tls_address)) is not None:
            yield address, entry


def _is_definition(abbreviation: Abbreviation) -> bool:
    return is_function_with_code(abbreviation) or is_variable_with_location(abbreviation)


def choose_definition(entries: Sequence[Entry], symbol_name: str, *, must_match: bool) -> Entry | None:
    """Return which of the entries at one address describes a symbol: that with the longest name inside the symbol's.

    Aliases, overlays and folded functions share an address. So does all that the linker discarded, at address 0,
    where even a sole entry `must_match`.
    """
    if len(entries) == 1 and not must_match:
        return entries[0]
    matches = [(len(name), entry) for entry in entries if (name := _name(entry)) and name in symbol_name]
    if matches:
        return max(matches, key=lambda match: match[0])[1]
    return entries[0] if entries and not must_match else None


def _name(entry: Entry) -> str:
    """Return the name in the source, without a template's arguments, which compilers and demanglers spell apart."""
    name = next(filter(None, (each.text(codes.DW_AT_name) for each in entry.lineage())), "")
    return name.partition("<")[0]


def declared_at(entry: Entry) -> DeclaredAt | None:
    """Return where an entry was written. It repeats only what differs from the declaration that it refers to."""
    file, line = entry.number(codes.DW_AT_decl_file), entry.number(codes.DW_AT_decl_line)
    if file is not None and line is not None:  # nearly always
        return DeclaredAt(entry.unit.skeleton, file, line, False)
    lineage = list(entry.lineage())
    with_file = next((each for each in lineage if each.number(codes.DW_AT_decl_file) is not None), None)
    with_line = next((each for each in lineage if each.number(codes.DW_AT_decl_line)), None)
    if with_file is None or with_line is None:
        return None
    return DeclaredAt(
        unit=with_file.unit.skeleton,
        file=with_file.number(codes.DW_AT_decl_file) or 0,
        line=with_line.number(codes.DW_AT_decl_line),
        is_declaration=with_file is with_line and codes.DW_AT_declaration in with_file.attributes,
    )
