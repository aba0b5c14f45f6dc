"""The graph of references in a program: chains from its roots, and what each symbol retains.

`Graph` is built from the references of `collect` and the roots of `roots`. `why` asks it about one symbol,
`binary.snapshot` stores every symbol's chain, and `binary.ml.kernels` asks what dropping a kernel would free.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from heapq import heappop, heappush
from itertools import pairwise
from typing import NamedTuple

from footprint.binary.attribution import Piece
from footprint.binary.elf import EM_XTENSA, ET_REL, Elf
from footprint.binary.figures import DYNAMIC_LINKING, PADDING, RESERVED, STRINGS, UNWIND_TABLES, Owner
from footprint.binary.image import Image
from footprint.binary.references.address_space import DATA, AddressSpace
from footprint.binary.references.collect import collect_references
from footprint.binary.references.machines.registry import has_decoder
from footprint.binary.references.reference import Reference
from footprint.binary.references.relocations import emitted_relocation_tables
from footprint.binary.references.roots import RootKind, find_roots
from footprint.binary.references.symbol_sizes import whole_sizes

_ROOT_RANKS = {kind: rank for rank, kind in enumerate(RootKind)}
_NOT_A_MEMBERS_OWN = (PADDING, STRINGS, UNWIND_TABLES)  # the linker adds or merges these
_NO_PARENT = -1  # unlike None, this can be compared with a node's number


class Edge(NamedTuple):
    """All of the references from one node to another."""

    is_branch: bool  # at least one of them is
    is_uncertain: bool  # all of them are


_EDGES = {
    (branch, uncertain): Edge(branch, uncertain) for branch in (False, True) for uncertain in (False, True)
}


def can_build_graph(elf: Elf) -> bool:
    """Return whether a file's references can be found: it is linked, and has a decoder or emitted relocations."""
    # Xtensa's relocations do not say which function loads which literal.
    has_enough_relocations = elf.machine != EM_XTENSA and bool(emitted_relocation_tables(elf))
    return elf.type != ET_REL and (has_decoder(elf) or has_enough_relocations)


class ReferenceGraph:
    """The references between the parts of a program. Nodes are known by their index in `nodes`.

    A node is usually a whole piece. A piece with no symbol is split at each address that is referred to, so that
    one string or one GOT slot is a node of its own, and using it does not keep all of the others.
    """

    def __init__(
        self,
        image: Image,
        use_relocations: bool = True,
        *,
        keep_instructions: bool = False,
        space: AddressSpace | None = None,
    ) -> None:
        """Build the graph. `use_relocations=False` ignores --emit-relocs, to check the guesses against it.

        Pass the image's `space` if there is one already.
        """
        assert image.elf is not None
        space = space or AddressSpace(
            image.elf, image.pieces, image.link_map, keep_instructions=keep_instructions
        )
        root_pieces = find_roots(space)
        references = collect_references(space, root_pieces, use_relocations)
        # What the graph was made from, which `binary.stack` reads too.
        self.space, self.root_pieces, self.references = space, root_pieces, references

        self._split_addresses = _find_split_addresses(space, references)
        self._first_node: list[int] = []  # by piece
        self.nodes: list[Piece] = []
        self._add_nodes(image.pieces)
        self.edges = self._merge_into_edges(references)  # by source, then by target
        self.roots = self._choose_root_nodes(root_pieces)

    def node_at(self, piece: int, address: int) -> int:
        """Return the node that holds an address of the piece with this number."""
        return self._first_node[piece] + bisect_right(self._split_addresses.get(piece, ()), address)

    @cached_property
    def referrers(self) -> list[list[int]]:
        """For each node, the nodes that refer to it."""
        referrers: list[list[int]] = [[] for _ in self.nodes]
        for source, targets in enumerate(self.edges):
            for target in targets:
                referrers[target].append(source)
        return referrers

    def symbol_size(self, node: Piece) -> int:
        """Return all the bytes of a node's symbol, with a jump table that lies elsewhere. A label has only its own."""
        return self._sizes_of_split_symbols.get(node.owner, node.end - node.start)

    @cached_property
    def _sizes_of_split_symbols(self) -> dict[Owner, int]:
        return whole_sizes(self.nodes, [node for node in self.nodes if node.symbol is None])

    def chain(self, node: int) -> list[int]:
        """Return the best chain from a root to a node, root first. It is empty if no root leads to the node."""
        if node not in self.parents:
            return []
        chain = []
        current: int | None = node
        while current is not None:
            chain.append(current)
            current = self.parents[current]
        return chain[::-1]

    def kept_by(self) -> dict[Owner, Owner]:
        """Return, for each symbol that is reached from a root, the symbol before it in its chain.

        A label such as [strings] stands for many unrelated nodes, so it is skipped unless it is the chain's root.
        """
        nearest_symbol: dict[int, Owner] = {}
        kept_by: dict[Owner, Owner] = {}
        seen: set[Owner] = set()
        for node, parent in self.parents.items():
            owner = self.nodes[node].owner
            if parent is None:
                nearest_symbol[node] = owner
            elif owner.is_label:
                nearest_symbol[node] = nearest_symbol[parent]
            else:
                nearest_symbol[node] = owner
                if owner not in seen:
                    kept_by[owner] = nearest_symbol[parent]
            seen.add(owner)
        return kept_by

    def retained(self, dropped: Collection[int]) -> set[int]:
        """Return the nodes that would go if these were dropped: themselves, and all that nothing else keeps.

        Code that no root leads to is in the file all the same, so its references keep nodes too. The exception is
        such code in an archive member, which the linker leaves out with the last of the member's used symbols.
        """
        gone = self._kept_only_by(dropped)
        while unused := self._unused_parts_of_members_that_go(gone):
            dropped = {*dropped, *unused}
            gone = self._kept_only_by(dropped)
        return gone

    def _unused_parts_of_members_that_go(self, gone: set[int]) -> list[int]:
        unused: list[int] = []
        for member in {self.nodes[node].owner.object for node in gone if node in self.parents}:
            left = {node for node in self.nodes_by_member.get(member, ()) if node not in gone}
            is_needed = any(
                node in self.parents
                or any(source not in gone and source not in left for source in self.referrers[node])
                for node in left
            )
            if not is_needed:
                unused += left
        return unused

    @cached_property
    def nodes_by_member(self) -> dict[str | None, list[int]]:
        """The nodes of each archive member, such as libc.a(snprintf.o). Only a link map tells them."""
        members: dict[str | None, list[int]] = {}
        for number, node in enumerate(self.nodes):
            owner = node.owner
            if owner.object and owner.object.endswith(")") and owner.name not in _NOT_A_MEMBERS_OWN:
                members.setdefault(owner.object, []).append(number)
        return members

    def _kept_only_by(self, dropped: Collection[int]) -> set[int]:
        reachable = self._reachable_from(dropped, avoiding=set())
        kept_from_outside = [
            node
            for node in reachable.difference(dropped)
            if node in self.roots or not reachable.issuperset(self.referrers[node])
        ]
        return reachable - self._reachable_from(kept_from_outside, avoiding=set(dropped))

    def _reachable_from(self, starts: Iterable[int], avoiding: set[int]) -> set[int]:
        pending = list(starts)
        reached = set(pending)
        while pending:
            for target in self.edges[pending.pop()]:
                if target not in reached and target not in avoiding:
                    reached.add(target)
                    pending.append(target)
        return reached

    def _add_nodes(self, pieces: Sequence[Piece]) -> None:
        for number, piece in enumerate(pieces):
            self._first_node.append(len(self.nodes))
            if number not in self._split_addresses:
                self.nodes.append(piece)
                continue
            for start, end in pairwise([piece.start, *self._split_addresses[number], piece.end]):
                self.nodes.append(piece._replace(start=start, end=end))

    def _nodes_named(self, *names: str) -> set[int]:
        return {number for number, node in enumerate(self.nodes) if node.owner.name in names}

    def _merge_into_edges(self, references: Sequence[Reference]) -> list[dict[int, Edge]]:
        edges: list[dict[int, Edge]] = [{} for _ in self.nodes]
        first_node, is_split = self._first_node, self._split_addresses
        empty = self._nodes_named(PADDING, RESERVED)
        for source, place, target, address, is_branch, is_uncertain, _, _, _ in references:
            source = self.node_at(source, place) if source in is_split else first_node[source]
            target = self.node_at(target, address) if target in is_split else first_node[target]
            if source == target or target in empty:
                continue
            edge = _EDGES[is_branch, is_uncertain]
            earlier = edges[source].setdefault(target, edge)
            if earlier is not edge:
                edges[source][target] = _EDGES[
                    is_branch | earlier.is_branch, is_uncertain & earlier.is_uncertain
                ]
        return edges

    def _choose_root_nodes(self, root_pieces: dict[int, RootKind]) -> dict[int, RootKind]:
        """Return the nodes of the root pieces. A kept section is only a guess, so a reference to it overrules it."""
        roots = {}
        for piece, kind in root_pieces.items():
            first = self._first_node[piece]
            count = len(self._split_addresses.get(piece, ())) + 1
            for node in range(first, first + count):
                if kind is not RootKind.KEPT_SECTION or not self.referrers[node]:
                    roots[node] = kind
        return roots

    @cached_property
    def parents(self) -> dict[int, int | None]:
        """The node before each reachable node in its best chain, or None for a root.

        This is Dijkstra's algorithm, so the result is in order of distance from the roots. The best chain has the
        fewest uncertain edges, then the fewest edges, then the likelier kind of root. A step through the PLT or
        the GOT adds nothing to the length.
        """
        parents: dict[int, int | None] = {}
        plt_and_got = self._nodes_named(DYNAMIC_LINKING)
        # A chain is these three in order of importance, so that the best sorts first, then its node and the parent.
        queue = sorted((0, 0, _ROOT_RANKS[kind], node, _NO_PARENT) for node, kind in self.roots.items())
        while queue:
            uncertain_edges, length, root_rank, node, parent = heappop(queue)
            if node in parents:
                continue
            parents[node] = None if parent == _NO_PARENT else parent
            for target, edge in self.edges[node].items():
                if target not in parents:
                    longer = length if target in plt_and_got else length + 1
                    heappush(queue, (uncertain_edges + edge.is_uncertain, longer, root_rank, target, node))
        return parents


def _find_split_addresses(space: AddressSpace, references: Sequence[Reference]) -> dict[int, list[int]]:
    """Return, by piece, where to split those with no symbol: at data and at PLT entries that are referred to."""
    splits: dict[int, set[int]] = {}
    labels = {number for number, piece in enumerate(space.pieces) if piece.owner.is_label}
    for reference in [each for each in references if each.target in labels]:
        piece = space.pieces[reference.target]
        if reference.address > piece.start:
            is_plt_or_got_entry = piece.owner.name == DYNAMIC_LINKING and reference.source != reference.target
            if is_plt_or_got_entry or space.mode_at(piece, reference.address) == DATA:
                splits.setdefault(reference.target, set()).add(reference.address)
    return {number: sorted(addresses) for number, addresses in splits.items()}
