"""The `Subject` class: one binary, and all that several rules ask about it.

A symbol is known by the number of its node in the reference graph.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property

from footprint.advice.evidence.linker import Linker
from footprint.advice.evidence.toolchain import find_toolchain_nodes, is_assembly
from footprint.advice.finding import Place
from footprint.advice.savings import Saving, Stretch, together
from footprint.binary.attribution import Piece
from footprint.binary.elf import SHF_EXECINSTR
from footprint.binary.image import Image
from footprint.binary.references.address_space import DATA
from footprint.binary.references.graph import ReferenceGraph
from footprint.binary.regions.layout import Charge
from footprint.binary.stack.names import short_name

_SDK_SYMBOLS = {
    "zephyr": "z_cstart",
    "esp-idf": "esp_restart",
    "pico-sdk": "runtime_init",
    "riot": "sched_runqueues",
}


class Subject:
    """A linked program to advise on. `build_system` is the name of a preset, where one is known to build it."""

    def __init__(
        self,
        image: Image,
        graph: ReferenceGraph,
        *,
        build_system: str | None = None,
        ignored_rules: Collection[str] = (),
        ignored_symbols: Mapping[str, Collection[str]] | None = None,
        arena_used: int | None = None,
    ) -> None:
        self.image = image
        self.graph = graph
        self.space = graph.space
        self.elf = graph.space.elf
        self.nodes = graph.nodes
        self.build_system = build_system
        self.arena_used = arena_used  # the bytes of the tensor arena that a run measured
        self._ignored_rules = ignored_rules
        self._ignored_symbols = ignored_symbols or {}

    def is_wanted(self, rule: str) -> bool:
        """Return whether the configuration lets a rule run."""
        return rule not in self._ignored_rules

    def is_ignored(self, rule: str, node: int) -> bool:
        """Return whether the configuration says `ignore = ["rule:symbol"]`. A rule then leaves the symbol out."""
        name = self.nodes[node].owner.name
        patterns = self._ignored_symbols.get(rule, ())
        return any(fnmatchcase(known, pattern) for pattern in patterns for known in (name, short_name(name)))

    # Symbols

    @cached_property
    def _nodes_by_name(self) -> dict[str, list[int]]:
        """By linked name, with every alias and without any suffix."""
        nodes: dict[str, list[int]] = defaultdict(list)
        for symbol in self.elf.symbols:
            is_named = symbol.section > 0 and symbol.name and not symbol.name.startswith(("$", ".L"))
            piece = self.space.piece_at(symbol.address) if is_named else None
            if piece is not None and symbol.name not in self.space.markers:
                nodes[symbol.name.partition(".")[0]].append(self.graph.node_at(piece, symbol.address))
        return nodes

    def named(self, pattern: str) -> set[int]:
        """Return the functions and variables with a linked name that a regular expression matches whole."""
        if pattern.isidentifier():
            return set(self._nodes_by_name.get(pattern, ()))
        matches = re.compile(pattern).fullmatch
        return {node for name, nodes in self._nodes_by_name.items() if matches(name) for node in nodes}

    def size(self, node: int) -> int:
        """Return a node's bytes."""
        return self.nodes[node].end - self.nodes[node].start

    def content(self, node: int) -> bytes:
        """Return what a node holds when the program starts."""
        piece = self.nodes[node]
        return self.space.read(piece.section, piece.start, piece.end)

    def is_code(self, node: int) -> bool:
        """Return whether a node is a function."""
        return self.space.mode_at(self.nodes[node], self.nodes[node].start) != DATA

    def is_toolchains(self, node: int) -> bool:
        """Return whether a node is from the C or C++ library or from libgcc, which the user does not compile."""
        return node in self._toolchain_nodes

    @cached_property
    def _toolchain_nodes(self) -> set[int]:
        return find_toolchain_nodes(self.graph, has_map=self.image.link_map is not None)

    @cached_property
    def is_hosted(self) -> bool:
        """Whether an operating system loads the program, and its C library is not the user's to choose."""
        return self.elf.section(".dynamic") is not None or bool(self.named("__libc_start_main"))

    @cached_property
    def sdk(self) -> str | None:
        """The SDK that the program is built with, if it is one with settings of its own."""
        for name, symbol in _SDK_SYMBOLS.items():
            if self.named(symbol):
                return name
        is_rust = any(line.startswith("rustc") for line in self.elf.comment)
        return "cargo" if is_rust and self.build_system in (None, "cargo") else None

    def place(self, node: int, size: int | None = None, detail: str = "") -> Place:
        """Return where a node is in the sources."""
        owner = self.nodes[node].owner
        return Place(owner.name, owner.file, size=size, detail=detail)

    def names(self, nodes: Iterable[int]) -> tuple[str, ...]:
        """Return the names of some nodes, largest first."""
        largest_first = sorted(nodes, key=lambda node: (-self.size(node), node))
        return tuple(self.nodes[node].owner.name for node in largest_first)

    # References

    def chain(self, node: int) -> tuple[Place, ...]:
        """Return the references that keep a node, from a root up to the first step out of the user's code for good."""
        nodes = [link for link in self.graph.chain(node) if not self.nodes[link].owner.is_label]
        own = [index for index, link in enumerate(nodes) if not self.is_toolchains(link)]
        return tuple(map(self.place, nodes[own[0] : own[-1] + 2] if own else nodes))

    # Savings

    def stretches(self, node: int) -> Iterator[Stretch]:
        """Yield a node's bytes in each region. An initialised variable has some in flash and some in RAM."""
        piece = self.nodes[node]
        for charge in self._charges.get(piece.section.number, ()):
            if size := _overlap(piece, charge):
                yield Stretch(charge.region, node, size)

    @cached_property
    def _charges(self) -> dict[int, list[Charge]]:
        charges: dict[int, list[Charge]] = defaultdict(list)
        for charge in self.image.layout.charges:
            if not charge.elastic:
                charges[charge.section.number].append(charge)
        return charges

    def region_kind(self, region: str) -> str:
        """Return flash, ram or other."""
        return next(each.kind for each in self.image.regions if each.name == region)

    def removing(
        self, nodes: Iterable[int], share: float = 1, where: Callable[[Stretch], bool] | None = None
    ) -> Saving:
        """Return the saving if a share of each of these nodes went, in all their regions or in some."""
        stretches = (stretch for node in nodes for stretch in self.stretches(node))
        return Saving({stretch: share for stretch in stretches if where is None or where(stretch)})

    def shrinking(self, bytes_by_node: Mapping[int, float]) -> Saving:
        """Return the saving if each of these nodes lost so many bytes."""
        shares = ((node, min(size / self.size(node), 1)) for node, size in bytes_by_node.items())
        return together(self.removing([node], share) for node, share in shares)

    def dropping(self, nodes: Collection[int]) -> Saving:
        """Return the saving if nothing referred to these nodes: they would go, with all that only they keep."""
        return self.removing(self.linker.freed(dropped=nodes))

    @cached_property
    def linker(self) -> Linker:
        """What the linker would leave out after a change."""
        return Linker(self.graph, self.image.link_map, self.is_toolchains)

    def adding(self, saving: Saving, *, code: float, variables: int = 0) -> Saving:
        """Return a saving less the bytes of code and of zeroed variables that the fix brings in."""
        added = Counter(saving.added)
        for size, is_code in ((code, True), (variables, False)):
            if size and (region := self._main_region(is_code)):
                added[region] += round(size)
        return Saving(saving.shares, dict(added))

    def _main_region(self, is_code: bool) -> str | None:
        """Return the region that has the most code, or else the most zeroed variables."""
        sizes: Counter[str] = Counter()
        for charges in self._charges.values():
            for charge in charges:
                section = charge.section
                if section.flags & SHF_EXECINSTR if is_code else not section.has_contents:
                    sizes[charge.region] += charge.end - charge.start
        return max(sizes, key=sizes.__getitem__, default=None)

    @cached_property
    def own_functions(self) -> list[int]:
        """The functions that the user's build compiles, with those of an SDK."""
        return [
            node
            for node, piece in enumerate(self.nodes)
            if not piece.owner.is_label
            and self.is_code(node)
            and not self.is_toolchains(node)
            and not is_assembly(piece)
        ]

    def linked_name(self, node: int) -> str:
        """Return a node's name as the linker has it, without any suffix."""
        piece = self.nodes[node]
        return piece.symbol.name.partition(".")[0] if piece.symbol else piece.owner.name


def _overlap(piece: Piece, charge: Charge) -> int:
    start = charge.section.address
    return max(min(piece.end, start + charge.end) - max(piece.start, start + charge.start), 0)
