"""The graph of references between the pieces of a program: chains from its roots, and what depends on what."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from heapq import heappop, heappush
from itertools import pairwise
from typing import NamedTuple

from footprint.binary.attribution import Piece
from footprint.binary.elf import ET_REL, Elf
from footprint.binary.figures import PADDING, RESERVED, Owner
from footprint.binary.image import Image
from footprint.binary.references.code import READERS
from footprint.binary.references.collect import collect
from footprint.binary.references.relocations import kept_tables
from footprint.binary.references.roots import Root, find_roots
from footprint.binary.references.space import DATA, DYNAMIC_LINKING, AddressSpace, Reference


class Edge(NamedTuple):
    is_branch: bool
    doubtful: bool


def has_graph(elf: Elf) -> bool:
    return elf.type != ET_REL and (elf.machine in READERS or bool(kept_tables(elf)))


class Graph:
    """A node is a piece, or the part of a nameless piece that one reference reaches: a string, a GOT slot."""

    def __init__(self, image: Image, use_relocations: bool = True) -> None:
        assert image.elf is not None
        space = AddressSpace(image.elf, image.pieces)
        roots = find_roots(space, image.link_map)
        references = collect(space, roots, use_relocations)
        self.nodes: list[Piece] = []
        self._first_node: list[int] = []
        self._cuts = _cuts(space, references)
        for number, piece in enumerate(image.pieces):
            self._first_node.append(len(self.nodes))
            bounds = [piece.start, *self._cuts.get(number, ()), piece.end]
            self.nodes += [piece._replace(start=a, end=b) for a, b in pairwise(bounds)]
        self.edges: list[dict[int, Edge]] = [{} for _ in self.nodes]
        for each in references:
            source, target = self.node(each.source, each.place), self.node(each.target, each.address)
            if source != target and self.nodes[target].owner.name not in (PADDING, RESERVED):
                known = self.edges[source].get(target, Edge(False, True))
                self.edges[source][target] = Edge(known[0] or each.is_branch, known[1] and each.doubtful)
        self.roots: dict[int, Root] = {}
        self.parents: dict[int, int | None] = {}  # in order of distance from the roots
        self._grow_from({node: root for number, root in roots.items() for node in self._parts(number)})

    def node(self, piece: int, address: int) -> int:
        return self._first_node[piece] + bisect_right(self._cuts.get(piece, ()), address)

    @cached_property
    def referrers(self) -> list[list[int]]:
        referrers: list[list[int]] = [[] for _ in self.nodes]
        for source, targets in enumerate(self.edges):
            for target in targets:
                referrers[target].append(source)
        return referrers

    def chain(self, node: int) -> list[int]:
        """From a root to the node; empty where there is no way."""
        chain = [node] if node in self.parents else []
        while chain and (parent := self.parents[chain[-1]]) is not None:
            chain.append(parent)
        return chain[::-1]

    def kept_by(self) -> dict[Owner, Owner]:
        """For each symbol, the one before it in its chain. A label stands for many pieces, so it can only be a root."""
        nearest: dict[int, Owner] = {}
        kept_by: dict[Owner, Owner] = {}
        seen: set[Owner] = set()
        for node, parent in self.parents.items():
            owner = self.nodes[node].owner
            nearest[node] = nearest[parent] if owner.is_label and parent is not None else owner
            if parent is not None and not owner.is_label and owner not in seen:
                kept_by[owner] = nearest[parent]
            seen.add(owner)
        return kept_by

    def retained(self, dropped: Collection[int]) -> set[int]:
        """These nodes, and all that nothing else keeps. Code with no chain is in the file, so it keeps too."""
        below = self._reach(dropped, set())
        held = [
            node
            for node in below.difference(dropped)
            if node in self.roots or any(referrer not in below for referrer in self.referrers[node])
        ]
        return below - self._reach(held, set(dropped))

    def _reach(self, starts: Iterable[int], barred: set[int]) -> set[int]:
        waiting = list(starts)
        reached = set(waiting)
        while waiting:
            fresh = [node for node in self.edges[waiting.pop()] if node not in reached and node not in barred]
            reached.update(fresh)
            waiting += fresh
        return reached

    def _parts(self, piece: int) -> range:
        return range(self._first_node[piece], self._first_node[piece] + len(self._cuts.get(piece, ())) + 1)

    def _grow_from(self, candidates: dict[int, Root]) -> None:
        self.roots = {
            node: root
            for node, root in candidates.items()
            if root is not Root.kept or not self.referrers[node]
        }
        # Fewest doubtful references first, then shortest, then the likelier kind of root.
        ranks = {root: rank for rank, root in enumerate(Root)}
        queue = sorted((0, 0, ranks[root], node, -1) for node, root in self.roots.items())
        while queue:
            doubts, length, rank, node, parent = heappop(queue)
            if node in self.parents:
                continue
            self.parents[node] = None if parent < 0 else parent
            for target, edge in self.edges[node].items():
                if target not in self.parents:
                    step = self.nodes[target].owner.name != DYNAMIC_LINKING
                    heappush(queue, (doubts + edge.doubtful, length + step, rank, target, node))


def _cuts(space: AddressSpace, references: Sequence[Reference]) -> dict[int, list[int]]:
    cuts: dict[int, set[int]] = {}
    for each in references:
        piece = space.pieces[each.target]
        if piece.owner.is_label and each.address > piece.start:
            is_slot = piece.owner.name == DYNAMIC_LINKING and each.source != each.target
            if is_slot or space.mode_at(piece, each.address) == DATA:
                cuts.setdefault(each.target, set()).add(each.address)
    return {number: sorted(addresses) for number, addresses in cuts.items()}
