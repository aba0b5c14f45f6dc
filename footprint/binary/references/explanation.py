"""The result of `footprint why`, which `why` works out and `render.views.why` shows. docs/why.md defines it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from footprint.binary.references.roots import RootKind


class ReferenceKind(StrEnum):
    """How one symbol of a chain refers to the next. The values appear in JSON and CSV."""

    CALL = "call"
    ADDRESS = "address"
    LIKELY_ADDRESS = "likely address"


@dataclass(frozen=True)
class RelatedSymbol:
    """A symbol that an explanation lists: a link of a chain, a referrer, or something retained."""

    name: str
    file: str | None
    size: int | None = None  # unknown in an archive chain
    reached_by: ReferenceKind | None = None  # only in a chain, and not for its root


@dataclass(frozen=True)
class SymbolPart:
    """One stretch of a symbol's bytes."""

    section: str
    size: int
    regions: tuple[str, ...]  # two, if it is stored in one and copied to the other


@dataclass(frozen=True)
class Explanation:
    """Why a symbol is in a program, and what dropping it would free."""

    symbol: str
    file: str | None
    size: int
    alias_of: str | None  # the name under which `footprint size` lists these bytes, if it is another
    archive_chain: tuple[
        RelatedSymbol, ...
    ]  # from the map: an object, then each symbol that pulled in a member
    can_build_graph: bool = False  # whether the file's references could be found at all
    chain: tuple[RelatedSymbol, ...] = ()  # root first; the archive chain if there is no graph
    root: RootKind | None = None  # None if no chain of references was found
    referrers: tuple[RelatedSymbol, ...] = ()  # largest first
    retained: tuple[RelatedSymbol, ...] = ()  # the symbol and all that only it keeps, largest first
    retained_by_region: Mapping[str, int] | None = None
    parts: tuple[SymbolPart, ...] = ()  # these add up to `size`; the one that the symbol table lists is first
    namesakes: tuple[
        RelatedSymbol, ...
    ] = ()  # clones and statics with the same name and file, with their suffixes

    @property
    def size_by_region(self) -> dict[str, int]:
        """The symbol's rows in `footprint size --by symbol`."""
        sizes: dict[str, int] = {}
        for part in self.parts:
            for region in part.regions:
                sizes[region] = sizes.get(region, 0) + part.size
        return sizes

    @property
    def retained_size(self) -> int | None:
        """The bytes that would go with the symbol, or None if there is no graph to tell."""
        return total_size(self.retained) if self.can_build_graph else None

    @property
    def has_more_referrers(self) -> bool:
        """Whether there are more referrers than the one that a chain shows."""
        if self.root:
            return len(self.referrers) > 1
        return bool(self.referrers)


class GroupKind(StrEnum):
    """How several symbols were named. The values appear in JSON."""

    COMPONENT = "component"
    LIBRARY = "library"
    GLOB = "glob"


@dataclass(frozen=True)
class WayIn:
    """A symbol of a group that is a root, or that something outside the group refers to."""

    symbol: RelatedSymbol
    referrers: tuple[RelatedSymbol, ...]  # those outside the group
    root: RootKind | None  # if it is one itself
    chain: tuple[RelatedSymbol, ...]  # from a root to the symbol, through the nearest of those referrers
    retained_size: int | None  # what would go with this symbol alone; None if there are too many to work out


@dataclass(frozen=True)
class GroupExplanation:
    """Why a library, a component or the matches of a glob are in a program, and what dropping all would free."""

    name: str
    kind: GroupKind
    size: int
    ways_in: tuple[WayIn, ...]  # those that keep the most first
    retained: tuple[RelatedSymbol, ...]
    retained_by_region: Mapping[str, int]


def total_size(symbols: Iterable[RelatedSymbol]) -> int:
    """Return the sum of the sizes that are known."""
    return sum(symbol.size or 0 for symbol in symbols)
