"""`--by source`: rows whose file is the one that the bytes were written in, which may be a header.

Code is divided as the line tables say, instruction by instruction. A variable goes to the file that defines it.
All else, such as strings and vtables, keeps the file that was compiled.
"""

from collections.abc import Iterator
from typing import NamedTuple

from footprint.binary.attribution import Piece, sum_rows
from footprint.binary.figures import Row
from footprint.binary.image import Image
from footprint.binary.source_lines import SourceLines, is_code


class SourceRows(NamedTuple):
    """The rows of a binary by the files that they were written in."""

    rows: list[Row]
    share_without_lines: float  # of the functions' bytes, apart from those of archive members


def rows_by_source(image: Image) -> SourceRows | None:
    """Return the rows, or None if the image has no debug data that says where any of its own code was written."""
    if image.debug_info is None:
        return None
    lines = SourceLines(image, image.debug_info)
    parts: list[Piece] = []
    with_lines = without_lines = 0
    for piece in image.pieces:
        runs = list(lines.divide_code(piece)) if is_code(piece) else []
        parts += _divide(piece, runs, lines)
        if runs:
            with_lines += piece.end - piece.start
        elif piece.symbol and is_code(piece) and not (piece.owner.file or "").endswith(")"):
            without_lines += piece.end - piece.start
    if not with_lines and not any(map(lines.definition_of, image.pieces)):
        return None
    return SourceRows(
        sum_rows(parts, image.layout.charges), without_lines / (with_lines + without_lines or 1)
    )


def _divide(piece: Piece, runs: list[tuple[int, int, str]], lines: SourceLines) -> Iterator[Piece]:
    position = piece.start
    for start, end, file in runs:
        if position < start:
            yield piece._replace(start=position, end=start)
        yield piece._replace(start=start, end=end, owner=piece.owner._replace(file=file))
        position = end
    if position < piece.end:
        written = lines.definition_of(piece)
        owner = piece.owner._replace(file=written.file) if written else piece.owner
        yield piece._replace(start=position, owner=owner)
