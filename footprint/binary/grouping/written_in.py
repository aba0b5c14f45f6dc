"""`--by source`: rows whose file is the one that the bytes were written in, which may be a header.

Code is divided as the line tables say, instruction by instruction. A variable goes to the file that defines it.
All else, such as strings and vtables, keeps the file that was compiled.
"""

from collections.abc import Iterator

from footprint.binary.attribution import Piece, sum_rows
from footprint.binary.figures import Row
from footprint.binary.image import Image
from footprint.binary.source_lines import SourceLines, is_code


def rows_by_source(image: Image) -> list[Row] | None:
    """Return the rows, or None if the image has no debug data that says where anything was written."""
    if image.debug_info is None:
        return None
    lines = SourceLines(image, image.debug_info)
    if not lines.has_line_tables and not any(map(lines.definition_of, image.pieces)):
        return None
    parts = [part for piece in image.pieces for part in _divide(piece, lines)]
    return sum_rows(parts, image.layout.charges)


def _divide(piece: Piece, lines: SourceLines) -> Iterator[Piece]:
    position = piece.start
    for start, end, file in lines.divide_code(piece) if is_code(piece) else ():
        if position < start:
            yield piece._replace(start=position, end=start)
        yield piece._replace(start=start, end=end, owner=piece.owner._replace(file=file))
        position = end
    if position < piece.end:
        written = lines.definition_of(piece)
        owner = piece.owner._replace(file=written.file) if written else piece.owner
        yield piece._replace(start=position, owner=owner)
