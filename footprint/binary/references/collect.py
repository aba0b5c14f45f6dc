"""Every reference in a program, each from the source that knows it best.

`graph` calls `collect_references`. Instructions are decoded (`code`) and data is scanned for pointers
(`pointers`), which both involve guesses. If the program was linked with --emit-relocs, its relocations replace the
guesses. The loader's relocations and Arm's unwind tables are always read.
"""

from collections.abc import Mapping

from footprint.binary.references.address_space import DATA, AddressSpace
from footprint.binary.references.code import code_references
from footprint.binary.references.machines.registry import create_decoder, has_decoder
from footprint.binary.references.pointers import PointerScanner, is_common_number
from footprint.binary.references.reference import Reference
from footprint.binary.references.relocations import (
    dynamic_references,
    emitted_references,
    emitted_relocation_tables,
)
from footprint.binary.references.roots import RootKind, tables_between_markers
from footprint.binary.references.unwind import personality_references

_POINTER_TABLE_ROOTS = (RootKind.VECTOR_TABLE, RootKind.INIT_ARRAY)
# A marker with a value up to this one is too easily matched by an ordinary number.
_MAX_SMALL_MARKER = 0xFF


def collect_references(
    space: AddressSpace, roots: Mapping[int, RootKind], use_relocations: bool
) -> list[Reference]:
    """Return all of a program's references. Without `use_relocations`, those of --emit-relocs are ignored."""
    has_relocations = use_relocations and bool(emitted_relocation_tables(space.elf))
    references = _references_in_contents(
        space, roots, scan_data=space.has_fixed_addresses and not has_relocations
    )
    references += dynamic_references(space)
    references += personality_references(space)
    if has_relocations:
        return _replace_guesses_with_relocations(space, references)
    return references


def _references_in_contents(
    space: AddressSpace, roots: Mapping[int, RootKind], scan_data: bool
) -> list[Reference]:
    """Decode each piece's code and scan its data. Neither is done for a processor that has no decoder."""
    decoder = create_decoder(space)
    if decoder is None:
        return []
    scanner, bounds = PointerScanner(space), _SectionBounds(space)
    references = []
    for number, piece in enumerate(space.pieces):
        if not space.can_hold_references(piece):
            continue
        spans = list(space.spans(piece))
        code = [span for span in spans if span.mode != DATA]
        data = [span for span in spans if span.mode == DATA]
        found: list[Reference] = []
        formed_addresses: set[int] = set()
        if code:
            found += code_references(decoder, number, code)
            formed_addresses = decoder.formed_addresses()
        # Until the loader fills a slot of .got.plt, it points back into the PLT.
        if data and scan_data and not piece.section.name.endswith("got.plt"):
            is_table = roots.get(number) in _POINTER_TABLE_ROOTS or piece.section.name == ".got"
            found += scanner.references(number, data, skip=decoder.literals, is_known_table=is_table)
        references += bounds.remove_from(found, formed_addresses)
    return references


def _replace_guesses_with_relocations(space: AddressSpace, decoded: list[Reference]) -> list[Reference]:
    """Return the decoded references that are not guesses, and those that the relocations state.

    A relocation that names no symbol may be for a section anchor: the address of one variable, loaded only to
    reach its neighbours. Only the code shows which, so such a relocation stays uncertain if it is in code that was
    decoded and the decoder did not confirm it.
    """
    # Any doubt that a common number is an address at all is settled by its relocation.
    confirmed = {
        (reference.source, reference.target)
        for reference in decoded
        if not reference.is_uncertain or is_common_number(reference.address)
    }
    references = [reference for reference in decoded if not reference.is_guessed]
    can_decode = has_decoder(space.elf)
    for reference in emitted_references(space):
        if reference.is_uncertain:
            source = space.pieces[reference.source]
            was_decoded = can_decode and space.mode_at(source, source.start) != DATA
            if not was_decoded or (reference.source, reference.target) in confirmed:
                reference = reference._replace(is_uncertain=False)
        references.append(reference)
    return references


class _SectionBounds:
    """Recognises addresses that are meant as the bounds of a section or table.

    Start-up code names the bounds of .data and .bss, not the variables that happen to lie at them.
    """

    def __init__(self, space: AddressSpace) -> None:
        self._markers = set(space.markers.values())
        # No function or variable starts at these, so code that uses one can only mean the marker.
        self._unambiguous_markers = {
            address
            for address in self._markers
            if address > _MAX_SMALL_MARKER and not space.is_symbol_start(address)
        }
        self._tables = list(tables_between_markers(space))

    def remove_from(self, references: list[Reference], formed_addresses: set[int]) -> list[Reference]:
        """Return one piece's references without those to bounds. Branches always stay.

        Bounds come in pairs, so the piece must use at least two markers. If one of them is unambiguous, all are
        taken as bounds. Otherwise only the start and end of one table are.
        """
        addresses = formed_addresses.union(reference.address for reference in references)
        bounds = self._markers & addresses
        if len(bounds) < 2:
            return references
        if bounds.isdisjoint(self._unambiguous_markers):
            whole_tables = [table for table in self._tables if table.start in bounds and table.end in bounds]
            bounds = {address for table in whole_tables for address in (table.start, table.end)}
        return [
            reference
            for reference in references
            if reference.is_branch or (reference.address not in bounds and reference.base not in bounds)
        ]
