"""Every reference in a program, from whichever source knows it best."""

from collections.abc import Collection, Mapping

from footprint.binary.references.code import READERS, code_references, reader_for
from footprint.binary.references.pointers import PointerScanner, is_common_number
from footprint.binary.references.relocations import dynamic_references, kept_references, kept_tables
from footprint.binary.references.roots import Root, tables_between_markers
from footprint.binary.references.space import DATA, AddressSpace, Reference
from footprint.binary.references.unwind import personality_references


def collect(space: AddressSpace, roots: Mapping[int, Root], use_relocations: bool) -> list[Reference]:
    relocated = use_relocations and bool(kept_tables(space.elf))
    reader, scanner, bounds = reader_for(space), PointerScanner(space), _Bounds(space)
    references = []
    for number, piece in enumerate(space.pieces):
        if not space.can_refer(piece):
            continue
        spans = list(space.spans(piece))
        found = []
        if reader and (code := [span for span in spans if span.mode != DATA]):
            found += code_references(reader, number, code)
        # Until the loader fills a slot of .got.plt, it points back into the PLT.
        has_pointers = space.is_fixed and not relocated and not piece.section.name.endswith("got.plt")
        if has_pointers and reader and (data := [span for span in spans if span.mode == DATA]):
            trusted = roots.get(number) in (Root.vectors, Root.init) or piece.section.name == ".got"
            found += scanner.references(number, data, reader.literals, trusted)
        references += bounds.without(found, reader.numbers() if reader and code else ())
    references += dynamic_references(space)
    references += personality_references(space)
    return _with_relocations(space, references) if relocated else references


def _with_relocations(space: AddressSpace, decoded: list[Reference]) -> list[Reference]:
    """Relocations replace every guess. One that names no symbol may be an anchor, which only the code shows."""
    meant = {
        (each.source, each.target) for each in decoded if not each.doubtful or is_common_number(each.address)
    }
    references = [each for each in decoded if not each.guessed]
    for each in kept_references(space):
        source = space.pieces[each.source]
        is_read = space.elf.machine in READERS and space.mode_at(source, source.start) != DATA
        in_doubt = each.doubtful and is_read and (each.source, each.target) not in meant
        references.append(each._replace(doubtful=in_doubt))
    return references


class _Bounds:
    """Start-up code names the bounds of .data and .bss, not the variables that happen to lie at them."""

    def __init__(self, space: AddressSpace) -> None:
        self._markers = set(space.markers.values())
        self._bare = {address for address in self._markers if address > 0xFF and not space.is_entry(address)}
        self._tables = list(tables_between_markers(space))

    def without(self, references: list[Reference], numbers: Collection[int]) -> list[Reference]:
        named = self._markers.intersection([*numbers, *(each.address for each in references)])
        if len(named) < 2:
            return references
        if not named & self._bare:
            named = {bound for table in self._tables if named.issuperset(table) for bound in table}
        return [each for each in references if each.is_branch or named.isdisjoint((each.address, each.base))]
