"""The `Linker` class: what a link would leave out if some references were gone.

A linker keeps or drops whole input sections. The user's functions can each be given a section, but a library's
cannot: there a function stays while any other of its section is used, and so does all that it refers to.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import cached_property

from footprint.advice.evidence.toolchain import is_assembly
from footprint.binary.figures import PADDING, RESERVED, STRINGS, UNWIND_TABLES
from footprint.binary.linkmap.contents import InputSection, LinkMap
from footprint.binary.references.graph import ReferenceGraph

Cut = Collection[tuple[int, int]]  # references, each from one node to another

_USUAL_SECTIONS = (".text", ".data", ".bss")
# newlib-nano refers to these weakly, so only -u on the command line keeps them.
_FORCED = ("_printf_float", "_scanf_float")


class Linker:
    """A model of the link that made a program."""

    def __init__(
        self, graph: ReferenceGraph, link_map: LinkMap | None, is_toolchains: Callable[[int], bool]
    ) -> None:
        self._graph = graph
        self._map = link_map
        self._is_toolchains = is_toolchains

    @cached_property
    def _inputs(self) -> list[InputSection]:
        loaded = {piece.section.name for piece in self._graph.space.pieces}
        sections = [section for section in self._map.sections if section.name in loaded] if self._map else []
        return sorted(
            (part for section in sections for part in section.inputs),
            key=lambda part: (part.address, part.size),
        )

    def input_section(self, node: int) -> InputSection | None:
        """Return the input section that holds a node, if there is a map."""
        start = self._graph.nodes[node].start
        index = bisect_right(self._inputs, start, key=lambda part: part.address)
        part = self._inputs[index - 1] if index else None
        return part if part and start < part.address + part.size else None

    @cached_property
    def drops_unused_sections(self) -> bool | None:
        """Whether the link had --gc-sections, or None if no map shows it.

        An assembler gives each object a .text, a .data and a .bss. Without --gc-sections, GNU ld lists the empty
        ones too, even in an output section that is itself empty.
        """
        if self._map is None or self._map.linker != "gnu":
            return None
        objects = {part.object for part in self._inputs if part.size and part.object}
        listed = (part for section in self._map.sections for part in section.inputs)
        with_empty = {part.object for part in listed if not part.size and part.name in _USUAL_SECTIONS}
        return 2 * len(with_empty) < len(objects)

    def companions(self, node: int) -> Collection[int]:
        """Return the nodes that stay or go with this one whatever the user's flags, itself among them."""
        return self._companions.get(node, (node,))

    @cached_property
    def _companions(self) -> dict[int, list[int]]:
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for node, piece in enumerate(self._graph.nodes):
            if piece.owner.name in (PADDING, RESERVED, STRINGS, UNWIND_TABLES):
                continue
            if self._is_toolchains(node) or is_assembly(piece):
                groups[self._section_key(node)].append(node)
        return {node: group for group in groups.values() for node in group}

    def _section_key(self, node: int) -> Hashable:
        """With no map, library code that nothing uses is taken to share a section with a neighbour that is used."""
        if part := self.input_section(node):
            return part.object if self.drops_unused_sections is False else (part.address, part.object)
        graph = self._graph
        if node in graph.parents or graph.referrers[node]:
            return node
        neighbours = self._used_neighbours(node)
        own = {node, *graph.edges[node]}
        return max(neighbours, key=lambda other: len(own & {other, *graph.edges[other]}), default=node)

    def _used_neighbours(self, node: int) -> list[int]:
        return [other for step in (-1, 1) if (other := self._used_neighbour(node, step)) is not None]

    def _used_neighbour(self, node: int, step: int) -> int | None:
        graph, piece = self._graph, self._graph.nodes[node]
        other = node + step
        while 0 <= other < len(graph.nodes) and graph.nodes[other].section == piece.section:
            owner = graph.nodes[other].owner
            if not owner.is_label and other in graph.parents:
                is_alike = self._is_toolchains(other) == self._is_toolchains(node)
                return other if is_alike and piece.owner.file in (None, owner.file) else None
            other += step
        return None

    def freed(self, *, dropped: Collection[int] = (), cut: Cut = (), needed: Iterable[int] = ()) -> set[int]:
        """Return the nodes that would go if some were `dropped` and some references `cut`.

        `needed` are nodes that the fix itself uses. Code that no root leads to keeps what it refers to, since
        something that is not seen keeps it.
        """
        if not dropped and not cut:
            return set()
        needed = set(needed)
        gone = self._freed({*dropped, *self._strays}, set(cut), needed)
        if self._strays:
            going = [node for node, neighbours in self._strays.items() if not gone.isdisjoint(neighbours)]
            gone = self._freed({*dropped, *going}, set(cut), needed)
        return gone | self._padding_after(gone)

    @cached_property
    def _strays(self) -> dict[int, list[int]]:
        """With no map, the library's symbols that nothing refers to. Each goes if either of its neighbours does."""
        graph = self._graph
        return {
            node: self._used_neighbours(node)
            for node in ([] if self._map else self._companions)
            if node not in graph.parents
            and not graph.referrers[node]
            and graph.nodes[node].owner.name not in _FORCED
        }

    def _freed(self, dropped: set[int], cut: Cut, needed: set[int]) -> set[int]:
        graph = self._graph
        candidates = self.reach([*dropped, *(target for _, target in cut)])
        kept = [
            node
            for node in candidates
            if node in graph.roots
            or graph.nodes[node].owner.name in _FORCED
            or self._is_placed_by_script(node)
            or any(source not in candidates and (source, node) not in cut for source in graph.referrers[node])
        ]
        return candidates - self.reach({*kept, *needed} - dropped, avoiding=dropped, cut=cut)

    def _is_placed_by_script(self, node: int) -> bool:
        """A stack with a section to itself seems to be used by whatever names the address at which the heap ends."""
        piece = self._graph.nodes[node]
        fills_section = (piece.start, piece.end) == (piece.section.address, piece.section.end)
        return fills_section and piece.section.name not in (*_USUAL_SECTIONS, ".rodata")

    def reach(self, starts: Iterable[int], *, avoiding: Collection[int] = (), cut: Cut = ()) -> set[int]:
        """Return these nodes and all that they keep."""
        pending = list(starts)
        reached = set(pending)
        while pending:
            node = pending.pop()
            targets = [target for target in self._graph.edges[node] if (node, target) not in cut]
            for target in (*targets, *self.companions(node)):
                if target not in reached and target not in avoiding:
                    reached.add(target)
                    pending.append(target)
        return reached

    def _padding_after(self, gone: Collection[int]) -> set[int]:
        """Return the padding that lies between two of these nodes."""
        nodes = self._graph.nodes
        return {node + 1 for node in gone if node + 2 in gone and nodes[node + 1].owner.name == PADDING}
