"""Every reference in a program, each from the source that knows it best.

`graph` calls `collect_references`. Instructions are decoded (`code`) and data is scanned for pointers
(`pointers`), which both involve guesses. If the program was linked with --emit-relocs, its relocations replace the
guesses. The loader's relocations and Arm's unwind tables are always read.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate
from operator import attrgetter

from footprint.binary.attribution import Piece
from footprint.binary.elf import EM_AVR, EM_XTENSA, SHF_EXECINSTR
from footprint.binary.records import new_record
from footprint.binary.references import second_core
from footprint.binary.references.address_space import DATA, AddressSpace, Span
from footprint.binary.references.code import code_references
from footprint.binary.references.machines.avr.pointers import AvrPointerScanner
from footprint.binary.references.machines.registry import create_decoder, has_decoder
from footprint.binary.references.machines.tracker import AddressTracker
from footprint.binary.references.pointers import PointerScanner, is_common_number
from footprint.binary.references.reference import Reference
from footprint.binary.references.relocations import (
    dynamic_references,
    emitted_places,
    emitted_references,
    emitted_relocation_tables,
)
from footprint.binary.references.roots import RootKind, tables_between_markers
from footprint.binary.references.unwind import personality_references

_POINTER_TABLE_ROOTS = (RootKind.VECTOR_TABLE, RootKind.INIT_ARRAY)
_MACHINES_WITHOUT_ANCHORS = (EM_AVR, EM_XTENSA)
# A marker with a value up to this one is too easily matched by an ordinary number.
_MAX_SMALL_MARKER = 0xFF
_CODE_FOR_TWO_CORES = 128 * 1024
_FIRST_CORES_SHARE = 0.55  # of the code; the second also scans the data that follows, and sends its result


def collect_references(
    space: AddressSpace, roots: Mapping[int, RootKind], use_relocations: bool
) -> list[Reference]:
    """Return all of a program's references. Without `use_relocations`, those of --emit-relocs are ignored."""
    has_relocations = use_relocations and bool(emitted_relocation_tables(space.elf))
    decoder = create_decoder(space)
    references = []
    if decoder:
        scan_data = space.has_fixed_addresses and not has_relocations
        references += _references_in_contents(decoder, roots, scan_data=scan_data)
    references += dynamic_references(space)
    references += personality_references(space)
    if has_relocations:
        stated = list(emitted_references(space, decoder.literal_loads if decoder else {}))
        references = _replace_guesses_with_relocations(space, references, stated)
    return _without_needless_guesses(space, references, roots)


def _references_in_contents(
    decoder: AddressTracker, roots: Mapping[int, RootKind], scan_data: bool
) -> list[Reference]:
    """Decode each piece's code and scan its data. In a large program, a second core takes the later pieces."""
    space = decoder.space
    pieces = [entry for entry in enumerate(space.pieces) if space.can_hold_references(entry[1])]
    if decoder.has_shared_literals:  # going backwards, each is known as a literal by the time it is reached
        pieces.sort(key=lambda entry: entry[1].start, reverse=True)
    scanner = AvrPointerScanner(space) if space.elf.machine == EM_AVR else PointerScanner(space)
    read = partial(_read_pieces, decoder, scanner if scan_data else None, _SectionBounds(space), roots)

    code_so_far = list(
        accumulate(
            piece.end - piece.start if piece.section.flags & SHF_EXECINSTR else 0 for _, piece in pieces
        )
    )
    is_large = bool(pieces) and code_so_far[-1] >= _CODE_FOR_TWO_CORES
    if not (is_large and decoder.can_decode_in_parts and second_core.is_available()):
        return read(pieces)
    middle = bisect_left(code_so_far, code_so_far[-1] * _FIRST_CORES_SHARE)
    with second_core.meanwhile(lambda: list(map(tuple, read(pieces[middle:])))) as wait:
        references = read(pieces[:middle])
        # The other core did not know of the literals that the earlier pieces load from the later ones.
        start = min(piece.start for _, piece in pieces[middle:])
        is_independent = max(decoder.literals, default=0) + space.word_size <= start
        later = wait() if is_independent or not decoder.literals else None
    if later is None:
        return references + read(pieces[middle:])
    return references + [new_record(Reference, fields) for fields in later]


def _read_pieces(
    decoder: AddressTracker,
    scanner: PointerScanner | AvrPointerScanner | None,
    bounds: "_SectionBounds",
    roots: Mapping[int, RootKind],
    pieces: Sequence[tuple[int, Piece]],
) -> list[Reference]:
    space = decoder.space
    is_avr = space.elf.machine == EM_AVR
    references = []
    for number, piece in pieces:
        spans = space.spans(piece)
        code = [span for span in spans if span.mode != DATA]
        data = [span for span in spans if span.mode == DATA]
        found: list[Reference] = []
        if code:
            found = code_references(decoder, number, code)
            if not is_avr and _are_all_literals(data, decoder):
                data = []
        # Until the loader fills a slot of .got.plt, it points back into the PLT.
        if data and scanner and not piece.section.name.endswith("got.plt"):
            is_table = roots.get(number) in _POINTER_TABLE_ROOTS or piece.section.name == ".got"
            found += scanner.references(number, data, skip=decoder.literals, is_known_table=is_table)
        # On AVR, all of RAM is so close together that ordinary code hits two markers. Its decoder knows better.
        references += found if is_avr or not found else bounds.remove_from(found, decoder if code else None)
    return references


def _are_all_literals(spans: Sequence[Span], decoder: AddressTracker) -> bool:
    """Return whether the code loads every word of some data, so that it has been judged already."""
    size = decoder.space.word_size
    for start, content, _ in spans:
        if not decoder.literals.issuperset(
            range(start + -start % size, start + len(content) - size + 1, size)
        ):
            return False
    return True


def _without_needless_guesses(
    space: AddressSpace, references: list[Reference], roots: Mapping[int, RootKind]
) -> list[Reference]:
    """Leave out each last resort whose target has a better explanation."""
    if not any(map(attrgetter("is_last_resort"), references)):
        return references

    def target(reference: Reference) -> tuple[int, int]:
        has_parts = space.pieces[reference.target].owner.is_label
        return reference.target, reference.address if has_parts else 0

    def doubts(reference: Reference) -> tuple[bool, ...]:
        """The start of something is likelier than its middle, and a number in code than one in data."""
        if not reference.is_last_resort:
            return ()
        is_in_data = space.mode_at(space.pieces[reference.source], reference.place) == DATA
        return reference.address != space.pieces[reference.target].start, is_in_data

    fewest: dict[tuple[int, int], tuple[bool, ...]] = {
        (number, 0): () for number, kind in roots.items() if kind is not RootKind.KEPT_SECTION
    }
    for reference in references:
        if reference.source != reference.target:
            fewest[target(reference)] = min(doubts(reference), fewest.get(target(reference), (True, True)))
    return [reference for reference in references if doubts(reference) <= fewest.get(target(reference), ())]


def _replace_guesses_with_relocations(
    space: AddressSpace, decoded: list[Reference], stated: list[Reference]
) -> list[Reference]:
    """Return the decoded references that are not guesses, and those that the relocations state.

    A relocation that names no symbol may be for a section anchor: the address of one variable, loaded only to
    reach its neighbours. It may also be for the end of the array before. Only the code shows which, so such a
    relocation stays uncertain if it is in code that was decoded and the decoder did not confirm it.
    """
    has_anchors = space.elf.machine not in _MACHINES_WITHOUT_ANCHORS
    # Any doubt that a number is an address at all is settled by its relocation.
    confirmed = {
        (reference.source, reference.target)
        for reference in decoded
        if not reference.is_last_resort
        and (not reference.is_uncertain or is_common_number(reference.address) or not has_anchors)
    }
    array_ends = {(reference.source, space.pieces[reference.target].end) for reference in stated}
    references = [reference for reference in decoded if not reference.is_guessed]
    references += _last_resorts_at_vague_relocations(space, decoded, stated)
    can_decode = has_decoder(space.elf)
    for reference in stated:
        if reference.is_uncertain:
            source = space.pieces[reference.source]
            was_decoded = can_decode and space.mode_at(source, source.start) != DATA
            may_mean_other = has_anchors or (reference.source, reference.address) in array_ends
            if not was_decoded or not may_mean_other or (reference.source, reference.target) in confirmed:
                reference = reference._replace(is_uncertain=False)
        references.append(reference)
    return references


def _last_resorts_at_vague_relocations(
    space: AddressSpace, decoded: list[Reference], stated: list[Reference]
) -> list[Reference]:
    """For table[c - 'a'], a relocation that names only a section leads to somewhere before the table."""
    last_resorts = [reference for reference in decoded if reference.is_last_resort]
    if not last_resorts:
        return []
    vague_places = emitted_places(space.elf) - {
        reference.place for reference in stated if reference.address == space.pieces[reference.target].start
    }
    return [reference for reference in last_resorts if reference.place in vague_places]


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
        self._load_addresses = {
            each.load_address for each in space.sections if each.load_address != each.address
        }

    def remove_from(self, references: list[Reference], decoder: AddressTracker | None) -> list[Reference]:
        """Return one piece's references without those to bounds. `decoder` has just read its code, if any.

        Branches always stay, and so do the addresses that the decoder knows to be variables.
        Bounds come in pairs, so the piece must use at least two markers. The start and end of one table are
        bounds. All are if another is unambiguous, as in start-up code; a function that walks a table may well use
        the first variables of .data and .bss too.
        """
        if len(self._markers) < 2:
            return references
        bounds = self._markers.intersection([reference.address for reference in references])
        if decoder:
            bounds = (bounds | (self._markers & decoder.formed_addresses())) - decoder.variables
        if len(bounds) < 2:
            return references
        whole_tables = [table for table in self._tables if table.start in bounds and table.end in bounds]
        of_tables = {address for table in whole_tables for address in (table.start, table.end)}
        if self._unambiguous_markers.isdisjoint(bounds - (of_tables - self._load_addresses)):
            bounds = of_tables
        return [
            reference
            for reference in references
            if reference.is_branch or (reference.address not in bounds and reference.base not in bounds)
        ]
