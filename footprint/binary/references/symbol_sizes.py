"""The size of a symbol as `why` gives it, which is that of its rows in `footprint size --by symbol`.

A node of the graph is one stretch of bytes, but a symbol may have several: a function's jump table or literals can
be in a section of their own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from footprint.binary.attribution import Piece, sum_rows
from footprint.binary.figures import Owner
from footprint.binary.image import Image
from footprint.binary.references.explanation import Explanation, RelatedSymbol, SymbolPart


def whole_sizes(pieces: Sequence[Piece], wanted: Iterable[Piece]) -> dict[Owner, int]:
    """Return all the bytes of each wanted piece's symbol. A label such as [strings] is no symbol, and is left out."""
    sizes = {piece.owner: 0 for piece in wanted if not piece.owner.is_label}
    for piece in pieces:
        if piece.owner in sizes:
            sizes[piece.owner] += piece.end - piece.start
    return sizes


def with_parts(explanation: Explanation, image: Image, own_pieces: Sequence[Piece]) -> Explanation:
    """Add what makes up a symbol's size, and what has its name without being part of it."""
    main = next((piece for piece in own_pieces if piece.symbol), own_pieces[0])
    parts = [
        SymbolPart(
            section=piece.section.name,
            size=piece.end - piece.start,
            regions=tuple(row.region for row in sum_rows([piece], image.layout.charges)),
        )
        for piece in sorted(own_pieces, key=lambda piece: piece is not main)
    ]
    name, file = main.owner.name, main.owner.file
    namesakes = [
        piece
        for piece in image.pieces
        if piece.owner.name == name and piece.owner.file == file and piece.owner != main.owner
    ]
    clones = [
        RelatedSymbol(name + owner.suffix, file, size)
        for owner, size in whole_sizes(namesakes, namesakes).items()
    ]
    return replace(explanation, parts=tuple(parts), namesakes=tuple(clones))
