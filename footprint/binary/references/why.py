"""`footprint why`: why a symbol is in a program, and what it costs.

The command line and the Python API call `why`. It finds the symbol with `lookup`, asks `graph` for its chain, its
referrers and what it retains, and returns an `Explanation` for `render.views.why` to show.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from footprint.binary.attribution import Piece, sum_rows
from footprint.binary.collector import collector_paused
from footprint.binary.elf import ET_REL
from footprint.binary.figures import DYNAMIC_LINKING, Owner
from footprint.binary.image import Image, ReadOptions, open_images, open_program
from footprint.binary.read_options import FileOptions, ReadOptionsFinder
from footprint.binary.references.address_space import AddressSpace
from footprint.binary.references.archive_chain import find_archive_chain
from footprint.binary.references.explanation import (
    Explanation,
    GroupExplanation,
    ReferenceKind,
    RelatedSymbol,
    WayIn,
)
from footprint.binary.references.graph import Edge, ReferenceGraph, can_build_graph
from footprint.binary.references.groups import SymbolGroup, find_group
from footprint.binary.references.lookup import NoSuchSymbolError, find_symbol
from footprint.binary.references.symbol_sizes import with_parts
from footprint.errors import InputError

_MOST_WAYS_MEASURED = 200  # each takes a search of the graph


@collector_paused()
def why(path: Path, symbol: str, given: FileOptions) -> Explanation | GroupExplanation:
    """Explain what keeps a symbol in a linked file.

    `symbol` is a name, FILE:NAME or an address; or, if no symbol is so named, a component, a library or a glob.
    If the file's references cannot be found, the explanation has only the chain of archive members from the map.
    """
    image = open_linked_file(path, ReadOptionsFinder(given).for_file(path))
    assert image.elf is not None
    if image.elf.type == ET_REL:
        raise InputError(
            f"{path}: is an object file, in which nothing is kept or dropped yet; give a linked one"
        )
    space = AddressSpace(image.elf, image.pieces, image.link_map)
    try:
        name = find_symbol(image, symbol, space)
    except NoSuchSymbolError:
        if group := find_group(image, symbol):
            return _explain_group(image, symbol, group)
        if symbol.endswith((".a", ".lib")) and image.link_map is None:
            problem = f"only the link map says what is from {symbol}; give it with --map"
            raise InputError(f"{image.name}: {problem}") from None
        raise
    piece = image.pieces[name.piece]
    own_pieces = _pieces_of_same_symbol(image, piece)
    archive_chain = find_archive_chain(image, name)
    explanation = Explanation(
        symbol=name.demangled,
        file=piece.owner.file,
        size=sum(part.end - part.start for part in own_pieces),
        alias_of=None if piece.owner.name == name.demangled else piece.owner.name,
        archive_chain=archive_chain,
    )
    explanation = with_parts(explanation, image, own_pieces)
    if not can_build_graph(image.elf):
        return replace(explanation, chain=archive_chain)

    graph = ReferenceGraph(image, space=space)
    node = graph.node_at(name.piece, piece.start)
    chain = graph.chain(node)
    referrers = [referrer for referrer in _find_referrers(graph, node) if referrer.owner != piece.owner]
    retained = _find_retained(graph, own_pieces)
    return replace(
        explanation,
        can_build_graph=True,
        chain=_describe_chain(graph, chain, last_name=name.demangled),
        root=graph.roots[chain[0]] if chain else None,
        referrers=_whole_symbols(graph, referrers),
        retained=_sum_by_symbol(retained),
        retained_by_region=_sum_by_region(image, retained),
    )


def _explain_group(image: Image, name: str, group: SymbolGroup) -> GroupExplanation:
    assert image.elf is not None
    if not can_build_graph(image.elf):
        raise InputError(
            f"{image.name}: footprint cannot read this processor's code, so it cannot find the ways into a "
            f"{group.kind}; link with -Wl,--emit-relocs"
        )
    graph = ReferenceGraph(image)
    members = {number for number, node in enumerate(graph.nodes) if node.owner in group.owners}
    outside = {node: _referring_nodes(graph, node) - members for node in sorted(members)}
    entries = [node for node in outside if outside[node] or node in graph.roots]
    is_measured = len(entries) <= _MOST_WAYS_MEASURED
    ways = [_describe_way_in(graph, node, outside[node], is_measured=is_measured) for node in entries]
    retained = [graph.nodes[number] for number in sorted(graph.retained(members))]
    return GroupExplanation(
        name=name,
        kind=group.kind,
        size=sum(graph.nodes[node].end - graph.nodes[node].start for node in members),
        ways_in=tuple(sorted(ways, key=lambda way: -(way.retained_size or way.symbol.size or 0))),
        retained=_sum_by_symbol(retained),
        retained_by_region=_sum_by_region(image, retained),
    )


def _describe_way_in(graph: ReferenceGraph, node: int, referrers: set[int], *, is_measured: bool) -> WayIn:
    piece, chain = graph.nodes[node], graph.chain(node)
    direct = [
        graph.chain(each) for each in sorted(referrers) if node in graph.edges[each] and each in graph.parents
    ]
    if direct and node not in graph.roots and chain[-2] not in referrers:
        chain = [*min(direct, key=len), node]
    retained = [graph.nodes[number] for number in graph.retained([node])] if is_measured else None
    return WayIn(
        symbol=RelatedSymbol(piece.owner.name, piece.owner.file, graph.symbol_size(piece)),
        referrers=_whole_symbols(graph, [graph.nodes[number] for number in sorted(referrers)]),
        root=graph.roots.get(node),
        chain=_describe_chain(graph, chain, last_name=piece.owner.name),
        retained_size=None if retained is None else sum(each.end - each.start for each in retained),
    )


def open_linked_file(path: Path, options: ReadOptions) -> Image:
    """Open an ELF file. A link that overflowed leaves only its map, which is refused with that reason."""
    if not path.is_file() or path.suffix.lower() == ".map":
        for image in open_images(path, options):
            if image.elf is None and image.overflowed:
                excess = " and ".join(
                    f"{region.name} by {region.overflow:,} B" for region in image.overflowed
                )
                raise InputError(
                    f"{path}: its link overflowed {excess} and left only the map, which has no references; "
                    "link with -Wl,--noinhibit-exec to keep the ELF file, "
                    f"or see what is largest with `footprint size {path} --by symbol`"
                )
    return open_program(path, options)


def _pieces_of_same_symbol(image: Image, piece: Piece) -> list[Piece]:
    """A symbol can be in several pieces. Pieces that share only a label, such as [strings], are unrelated."""
    if piece.owner.is_label:
        return [piece]
    return [other for other in image.pieces if other.owner == piece.owner]


def _describe_chain(graph: ReferenceGraph, chain: Sequence[int], last_name: str) -> tuple[RelatedSymbol, ...]:
    """Name the nodes of a chain. `last_name` is the alias by which the user asked for the last one.

    Steps through the PLT and the GOT are left out, and a call through them is still shown as a call.
    """
    edges_into = {target: graph.edges[source][target] for source, target in pairwise(chain)}
    links = []
    reached_by = None
    for number in chain:
        node, is_last = graph.nodes[number], number == chain[-1]
        if reached_by is None and number in edges_into:
            reached_by = _reference_kind(edges_into[number])
        if _is_plt_or_got(node) and not is_last:
            continue
        name = last_name if is_last else node.owner.name
        links.append(
            RelatedSymbol(
                name=name, file=node.owner.file, size=graph.symbol_size(node), reached_by=reached_by
            )
        )
        reached_by = None
    return tuple(links)


def _reference_kind(edge: Edge) -> ReferenceKind:
    if edge.is_branch:
        return ReferenceKind.CALL
    if edge.is_uncertain:
        return ReferenceKind.LIKELY_ADDRESS
    return ReferenceKind.ADDRESS


def _find_referrers(graph: ReferenceGraph, node: int) -> list[Piece]:
    """Return a node and the nodes that refer to it, directly or through the PLT and the GOT."""
    return [graph.nodes[number] for number in sorted(_referring_nodes(graph, node))]


def _referring_nodes(graph: ReferenceGraph, node: int) -> set[int]:
    seen, pending = {node}, [node]
    while pending:
        for referrer in graph.referrers[pending.pop()]:
            if referrer not in seen:
                seen.add(referrer)
                if _is_plt_or_got(graph.nodes[referrer]):
                    pending.append(referrer)
    return {number for number in seen if not _is_plt_or_got(graph.nodes[number])}


def _is_plt_or_got(node: Piece) -> bool:
    return node.owner.name == DYNAMIC_LINKING


def _find_retained(graph: ReferenceGraph, pieces: Sequence[Piece]) -> list[Piece]:
    """Return the nodes that would go if these pieces were dropped."""
    dropped = {
        number
        for piece in pieces
        for number, node in enumerate(graph.nodes)
        if piece.start <= node.start < piece.end and node.section == piece.section
    }
    return [graph.nodes[number] for number in sorted(graph.retained(dropped))]


def _sum_by_symbol(pieces: Sequence[Piece]) -> tuple[RelatedSymbol, ...]:
    sizes: Counter[Owner] = Counter()
    for piece in pieces:
        sizes[piece.owner] += piece.end - piece.start
    return tuple(RelatedSymbol(owner.name, owner.file, size) for owner, size in sizes.most_common())


def _whole_symbols(graph: ReferenceGraph, nodes: Sequence[Piece]) -> tuple[RelatedSymbol, ...]:
    """Like `_sum_by_symbol`, but a symbol has all its bytes, even if only one of its parts is among the nodes."""
    labels = [node for node in nodes if node.owner.is_label]
    sizes = {node.owner: graph.symbol_size(node) for node in nodes if not node.owner.is_label}
    symbols = [RelatedSymbol(owner.name, owner.file, size) for owner, size in sizes.items()]
    return tuple(sorted([*symbols, *_sum_by_symbol(labels)], key=lambda symbol: -(symbol.size or 0)))


def _sum_by_region(image: Image, pieces: Sequence[Piece]) -> dict[str, int]:
    sizes: Counter[str] = Counter()
    for row in sum_rows(pieces, image.layout.charges):
        sizes[row.region] += row.size
    return dict(sizes)
