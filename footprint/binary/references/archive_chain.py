"""Why the linker took a symbol's archive member, according to the link map.

GNU ld's map says which object needed which symbol from each member. `why` shows this where it finds no chain of
references. It is coarser than such a chain, but it needs no decoder for the processor.
"""

from footprint.binary.attribution import Piece
from footprint.binary.image import Image
from footprint.binary.linkmap.contents import LinkMap
from footprint.binary.names import split_name
from footprint.binary.paths import Roots
from footprint.binary.references.explanation import RelatedSymbol
from footprint.binary.references.lookup import SymbolName

_COMMAND_LINE, _UNNAMED_OBJECT = "[command line]", "[object]"


def find_archive_chain(image: Image, name: SymbolName) -> tuple[RelatedSymbol, ...]:
    """Return the object that started it all, each symbol that pulled in a member, and last the symbol itself.

    The result is empty if there is no map, or if the map does not show the symbol coming from an archive.
    """
    if image.link_map is None:
        return ()
    source_roots = Roots(image.options.roots)
    # Reversed, so that the first entry for a member wins.
    inclusions = {inclusion.member: inclusion for inclusion in reversed(image.link_map.inclusions)}

    chain: list[RelatedSymbol] = []
    linker_input = _find_linker_input(image.link_map, image.pieces[name.piece])
    while linker_input is not None and linker_input in inclusions:
        inclusion = inclusions.pop(linker_input)  # so that a cycle ends
        needed_symbol, _ = split_name(inclusion.symbol)
        chain.append(RelatedSymbol(needed_symbol, source_roots.linker_input(linker_input)))
        linker_input = inclusion.wanted_by
    if not chain:
        return ()
    chain.reverse()

    # The member may have been taken for the sake of another of its symbols.
    if chain[-1].name != name.demangled:
        chain.append(RelatedSymbol(name.demangled, chain[-1].file))
    if not linker_input:
        return (RelatedSymbol(_COMMAND_LINE, file=None), *chain)
    file = source_roots.linker_input(linker_input)
    return (RelatedSymbol(file or _UNNAMED_OBJECT, file), *chain)


def _find_linker_input(link_map: LinkMap, piece: Piece) -> str | None:
    """Return the object or archive member that a piece came from, as the map spells it."""
    for section in link_map.sections:
        if section.name == piece.section.name:
            for part in reversed(section.inputs):
                if part.address <= piece.start < part.address + part.size:
                    return part.object
    return None
