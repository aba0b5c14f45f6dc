"""The graph of references in terms of the report's symbols, so that its page can answer `why` for any of them."""

from collections.abc import Sequence
from typing import NamedTuple

from footprint.binary.references.explanation import ReferenceKind
from footprint.binary.references.graph import Edge, ReferenceGraph
from footprint.binary.references.roots import RootKind
from footprint.review.one_file.symbols import FileSymbol, SymbolKey, key_of


class LinkNode(NamedTuple):
    """A node of the graph: a symbol, or a part of a label such as one string. Nodes are known by their index."""

    symbol: (
        int | None
    )  # the index of its first row in the report's symbols; None if it has no bytes in any region
    size: int
    root: RootKind | None
    parent: int | None  # the node before it in its chain; None for a root, and if no root leads to it
    targets: Sequence[tuple[int, ReferenceKind]]
    member: int | None  # a number for its archive member, if that has code that no root leads to


def link_symbols(graph: ReferenceGraph, symbols: Sequence[FileSymbol]) -> list[LinkNode]:
    """Return the graph's nodes, each with its symbol."""
    first_rows: dict[SymbolKey, int] = {}
    for index, symbol in enumerate(symbols):
        if symbol.size:
            first_rows.setdefault(symbol.key, index)
    members = {
        node: number
        for number, nodes in enumerate(graph.nodes_by_member.values())
        if any(node not in graph.parents for node in nodes)
        for node in nodes
    }
    return [
        LinkNode(
            symbol=first_rows.get(key_of(piece.owner)),
            size=piece.end - piece.start,
            root=graph.roots.get(node),
            parent=graph.parents.get(node),
            targets=[(target, _kind_of(edge)) for target, edge in graph.edges[node].items()],
            member=members.get(node),
        )
        for node, piece in enumerate(graph.nodes)
    ]


def _kind_of(edge: Edge) -> ReferenceKind:
    if edge.is_branch:
        return ReferenceKind.CALL
    return ReferenceKind.LIKELY_ADDRESS if edge.is_uncertain else ReferenceKind.ADDRESS
