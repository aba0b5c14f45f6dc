"""Why a symbol is in a program, and what it costs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from footprint.binary.attribution import Piece, rows_of
from footprint.binary.elf import ET_REL
from footprint.binary.figures import Owner
from footprint.binary.image import Image, open_program
from footprint.binary.names import split_name
from footprint.binary.paths import Roots
from footprint.binary.read_options import FileOptions, ReadOptionsFinder
from footprint.binary.references.graph import Graph, has_graph
from footprint.binary.references.lookup import Name, find_symbol
from footprint.binary.references.space import DYNAMIC_LINKING
from footprint.errors import InputError


@dataclass(frozen=True)
class Link:
    name: str
    file: str | None
    size: int | None = None
    by: str | None = None  # how the link before refers to this one: call, address or likely address


@dataclass(frozen=True)
class Explanation:
    symbol: str
    file: str | None
    size: int
    alias_of: str | None  # the name that `size` gives these bytes, where it is another
    archive_chain: tuple[Link, ...]  # from the map: an object, then each symbol that pulled in a member
    has_graph: bool = False
    chain: tuple[Link, ...] = ()  # root first; the archive chain where there is no graph
    root: str | None = None
    referrers: tuple[Link, ...] = ()
    retained: tuple[Link, ...] = ()  # the symbol and all that only it keeps, largest first
    retained_by_region: Mapping[str, int] | None = None

    @property
    def retained_size(self) -> int | None:
        return sum(link.size or 0 for link in self.retained) if self.has_graph else None


def why(path: Path, symbol: str, given: FileOptions) -> Explanation:
    options = ReadOptionsFinder(given).for_file(path)
    image = open_program(path, options)
    assert image.elf is not None
    if image.elf.type == ET_REL:
        raise InputError(
            f"{path}: is an object file, in which nothing is kept or dropped yet; give a linked one"
        )
    name = find_symbol(image, symbol)
    piece = image.pieces[name.piece]
    owner = piece.owner
    own = [piece] if owner.is_label else [each for each in image.pieces if each.owner == owner]
    members = _archive_chain(image, name)
    alias_of = owner.name if owner.name != name.shown else None
    found = Explanation(name.shown, owner.file, sum(each.end - each.start for each in own), alias_of, members)
    if not has_graph(image.elf):
        return replace(found, chain=members)
    graph = Graph(image)
    node = graph.node(name.piece, piece.start)
    parts = [number for number, each in enumerate(graph.nodes) if any(_within(each, part) for part in own)]
    way = graph.chain(node)
    retained = [graph.nodes[number] for number in sorted(graph.retained(parts))]
    regions: Counter[str] = Counter()
    for row in rows_of(retained, image.layout.charges):
        regions[row.region] += row.size
    return replace(
        found,
        has_graph=True,
        chain=_chain(graph, way, name.shown),
        root=graph.roots[way[0]].value if way else None,
        referrers=_by_owner([each for each in _referrers(graph, node) if each.owner != owner]),
        retained=_by_owner(retained),
        retained_by_region=dict(regions),
    )


def _within(node: Piece, piece: Piece) -> bool:
    return piece.start <= node.start < piece.end and node.section == piece.section


def _chain(graph: Graph, way: Sequence[int], last_name: str) -> tuple[Link, ...]:
    links: list[Link] = []
    by = None
    for previous, number in zip([None, *way], way, strict=False):
        node = graph.nodes[number]
        if previous is not None and by is None:
            edge = graph.edges[previous][number]
            by = "call" if edge.is_branch else "likely address" if edge.doubtful else "address"
        if node.owner.name != DYNAMIC_LINKING or number == way[-1]:
            name = last_name if number == way[-1] else node.owner.name
            links.append(Link(name, node.owner.file, node.end - node.start, by))
            by = None
    return tuple(links)


def _referrers(graph: Graph, node: int) -> list[Piece]:
    """Those that refer to a node, seen through the PLT and the GOT."""
    seen, waiting = {node}, [node]
    while waiting:
        fresh = set(graph.referrers[waiting.pop()]) - seen
        seen |= fresh
        waiting += [each for each in fresh if graph.nodes[each].owner.name == DYNAMIC_LINKING]
    return [graph.nodes[each] for each in sorted(seen) if graph.nodes[each].owner.name != DYNAMIC_LINKING]


def _by_owner(pieces: Sequence[Piece]) -> tuple[Link, ...]:
    sizes: Counter[Owner] = Counter()
    for piece in pieces:
        sizes[piece.owner] += piece.end - piece.start
    return tuple(Link(owner.name, owner.file, size) for owner, size in sizes.most_common())


def _archive_chain(image: Image, name: Name) -> tuple[Link, ...]:
    if image.link_map is None:
        return ()
    roots, piece = Roots(image.options.roots), image.pieces[name.piece]
    inclusions = {each.member: each for each in reversed(image.link_map.inclusions)}
    member = next(
        (
            part.object
            for section in image.link_map.sections
            if section.name == piece.section.name
            for part in reversed(section.inputs)
            if part.address <= piece.start < part.address + part.size
        ),
        None,
    )
    links: list[Link] = []
    while member is not None and (inclusion := inclusions.pop(member, None)):
        links.append(Link(split_name(inclusion.symbol)[0], roots.linker_input(member)))
        member = inclusion.wanted_by
    if not links:
        return ()
    if links[0].name != name.shown:
        links.insert(0, Link(name.shown, links[0].file))
    file = roots.linker_input(member) if member else None
    return (Link(file or ("[object]" if member else "[command line]"), file), *reversed(links))
