"""The address and the line of the symbols that `--by symbol` shows.

They are no part of a group or a snapshot. Finding a line means reading the entries of a whole unit, so it is done
only for the symbols that are asked about.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from footprint.binary.attribution import Piece
from footprint.binary.elf import ET_REL
from footprint.binary.grouping.groups import Group
from footprint.binary.image import Image, vendor_elf

if TYPE_CHECKING:
    from footprint.binary.diff import Change
    from footprint.binary.source_lines import SourceLines


class SymbolLocation(NamedTuple):
    """Where a symbol is. A label such as [strings] stands for many places, and has none."""

    address: int | None = None  # at run time, as nm prints it but without Arm's Thumb bit
    source: str | None = None  # the file of `line`: a header, if the symbol was written in one
    line: int | None = None


class SymbolLocator:
    """Locates the symbols of one image."""

    def __init__(self, image: Image) -> None:
        self._image = image

    def locate(self, groups: "Sequence[Group | Change]") -> list[SymbolLocation]:
        """Return the location of each of these groups or changes, which are by symbol."""
        names = {group.name for group in groups if not group.name.startswith("[")}
        pieces: dict[tuple[str, str, str | None], list[Piece]] = {}
        for piece in self._image.pieces:
            if piece.owner.name in names:
                pieces.setdefault(piece.owner[:3], []).append(piece)
        symbols = [pieces.get((group.name, group.suffix, group.file), []) for group in groups]
        main_pieces = [_main_piece(parts) for parts in symbols if parts]
        lines = iter(self._lines.definitions_of(main_pieces) if main_pieces and self._lines else ())
        locations = []
        for group, parts in zip(groups, symbols, strict=True):
            if parts:
                address = self._address(self._piece_in(group.region, parts))
                locations.append(SymbolLocation(address, *(next(lines, None) or ())))
            else:
                locations.append(SymbolLocation())
        return locations

    def _piece_in(self, region: str, parts: Sequence[Piece]) -> Piece:
        """A function's jump table may be in another region than its code. That row has the table's address."""
        if len(parts) > 1:
            parts = [piece for piece in parts if (piece.section.number, region) in self._charged] or parts
        return _main_piece(parts)

    def _address(self, piece: Piece) -> int | None:
        elf, link_map = self._image.elf, self._image.link_map
        if (link_map and not link_map.has_addresses) or (elf and elf.type == ET_REL):
            return None
        return (piece.symbol.address if piece.symbol else piece.start) // self._bytes_per_address

    @cached_property
    def _bytes_per_address(self) -> int:
        if self._image.elf:
            return vendor_elf.bytes_per_address(self._image.elf)
        return self._image.link_map.bytes_per_address if self._image.link_map else 1

    @cached_property
    def _charged(self) -> set[tuple[int, str]]:
        return {(charge.section.number, charge.region) for charge in self._image.layout.charges}

    @cached_property
    def _lines(self) -> "SourceLines | None":
        if self._image.debug_info is None:
            return None
        from footprint.binary.source_lines import SourceLines

        return SourceLines(self._image, self._image.debug_info)


def _main_piece(parts: Sequence[Piece]) -> Piece:
    """Return the part of a symbol that the symbol table lists."""
    return parts[0] if len(parts) == 1 else min(parts, key=lambda piece: piece.symbol is None)
