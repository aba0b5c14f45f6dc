"""Every symbol of one binary, as `size --by symbol` lists it, with its components and its growth."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from footprint.binary.attribution import Piece
from footprint.binary.diff import Diff
from footprint.binary.figures import PADDING, Owner, Row
from footprint.binary.grouping import component_finder
from footprint.binary.grouping.locations import SymbolLocation
from footprint.binary.size import MeasuredBinary
from footprint.config.rules import Component

SymbolKey = tuple[str, str, str | None]  # name, suffix and file
_NOWHERE = SymbolLocation()


class FileSymbol(NamedTuple):
    """A symbol's bytes in one region. One that is copied to RAM is listed twice."""

    name: str
    file: str | None
    region: str
    size: int  # 0 for a symbol that only the base file has
    delta: int | None  # None with no base file
    suffix: str = ""
    section: str | None = None
    location: SymbolLocation = _NOWHERE
    component: str | None = None
    shares: tuple[
        tuple[str | None, int], ...
    ] = ()  # its bytes by component if it has several, as padding does
    spans: Sequence[range] = ()  # its addresses if they are not all together, as with a jump table

    @property
    def key(self) -> SymbolKey:
        """What the rows of one symbol have in common."""
        return self.name, self.suffix, self.file


def key_of(owner: Owner) -> SymbolKey:
    """Return the key of the rows that hold an owner's bytes. All of a region's padding is one row."""
    return owner.name, owner.suffix, None if owner.name == PADDING else owner.file


def list_symbols(
    measured: MeasuredBinary,
    rows: Iterable[Row],
    *,
    pieces: Iterable[Piece],
    components: Sequence[Component],
    diff: Diff | None,
) -> list[FileSymbol]:
    """Return a symbol for each group that was measured from these rows, and for each that only the base file has."""
    find_component = component_finder(components)
    sections: dict[tuple[SymbolKey, str], str | None] = {}
    shares: dict[tuple[SymbolKey, str], dict[str | None, int]] = {}
    for row in rows:
        place = key_of(row.owner), row.region
        sections[place] = row.section if sections.get(place, row.section) == row.section else None
        if components:
            sizes, component = shares.setdefault(place, {}), find_component(row.owner)
            sizes[component] = sizes.get(component, 0) + row.size

    deltas: Counter[tuple[SymbolKey, str]] = Counter()
    removed = []
    for change in diff.changes if diff else ():
        if change.kind == "removed":
            removed.append(change)
        else:
            deltas[(change.name, change.suffix, change.file), change.region] += change.delta

    spans = _scattered_symbols(pieces)
    symbols = []
    groups = measured.groups or ()
    locations = measured.locator.locate(groups) if measured.locator else [_NOWHERE] * len(groups)
    for group, location in zip(groups, locations, strict=True):
        place = (group.name, group.suffix, group.file), group.region
        parts = tuple(shares.get(place, {}).items())
        symbol = FileSymbol(
            name=group.name,
            file=group.file,
            region=group.region,
            size=group.size,
            delta=deltas[place] if diff else None,
            suffix=group.suffix,
            section=sections[place],
            location=location,
            component=parts[0][0] if len(parts) == 1 else None,
            shares=parts if len(parts) > 1 else (),
            spans=() if location.address is None else spans.get(place[0], ()),
        )
        symbols.append(symbol)
    symbols += [
        FileSymbol(each.name, each.file, each.region, size=0, delta=each.delta, suffix=each.suffix)
        for each in removed
    ]
    return sorted(symbols, key=lambda symbol: -max(symbol.size, abs(symbol.delta or 0)))


def _scattered_symbols(pieces: Iterable[Piece]) -> dict[SymbolKey, list[range]]:
    """Return the addresses of each symbol that is in several pieces."""
    spans: dict[SymbolKey, list[range]] = {}
    for piece in pieces:
        if not piece.owner.is_label:
            spans.setdefault(key_of(piece.owner), []).append(range(piece.start, piece.end))
    return {key: found for key, found in spans.items() if len(found) > 1}
