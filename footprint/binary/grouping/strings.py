"""`--by string`: a row for each string, named by its text, and who uses it.

string_literals.py finds the strings, and the graph of `binary.references` their users. A linker may store a string
as the end of a longer one. Its bytes then count once, for the longer string, which lists it as a tail.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from footprint.binary.attribution import Piece, sum_rows
from footprint.binary.elf import SHF_EXECINSTR, SHF_WRITE, STT_OBJECT, Elf
from footprint.binary.figures import CONSTANTS, STRINGS, Owner, Row
from footprint.binary.grouping import string_literals
from footprint.binary.grouping.groups import STRING_PADDING
from footprint.binary.grouping.string_literals import FoundString
from footprint.binary.image import Image
from footprint.binary.references.graph import ReferenceGraph, can_build_graph

_SECTION_LABEL = "[section "


@dataclass
class StringUse:
    """What is known about the strings with one text, besides their size."""

    text: str
    copies: int = 0
    files: set[str] = field(default_factory=set)  # whose objects hold it
    users: set[Owner] = field(default_factory=set)  # an array that holds it, and what refers to it
    tails: "dict[str, StringUse]" = field(default_factory=dict)  # by name: the strings that are its end


@dataclass(frozen=True)
class StringRows:
    """The rows of a binary, in which each string is an owner."""

    rows: list[Row]
    uses: dict[str, StringUse]  # by the row's name
    knows_users: bool


def rows_by_string(image: Image, elf: Elf) -> StringRows:
    """Return an image's rows with each string apart."""
    references = _ReferenceIndex(ReferenceGraph(image) if can_build_graph(elf) else None)
    has_rust = any(line.startswith("rustc") for line in elf.comment)
    contents = {
        section.number: elf.contents(section) for section in {piece.section for piece in image.pieces}
    }
    parts: list[Piece] = []
    uses: dict[str, StringUse] = {}
    for run in _with_pools_joined(image.pieces):
        piece = run[0]._replace(end=run[-1].end)
        section = piece.section
        content = contents[section.number][piece.start - section.address : piece.end - section.address]
        used = references.used_offsets(piece)
        position = piece.start
        for found in _find_strings(piece, content, used, has_rust=has_rust):
            start, end = piece.start + found.start, piece.start + found.end
            parts += _between_strings(piece, content, position, start)
            name = found.quoted(content)
            parts.append(piece._replace(start=start, end=end, owner=Owner(name)))
            position = end

            use = uses.setdefault(name, StringUse(_valid_text(found, content)))
            use.copies += 1
            holder = run[bisect_left(run, start + 1, key=lambda each: each.start) - 1].owner
            use.files.update(filter(None, [holder.file]))
            use.users |= references.users_at(piece, start)
            if not holder.is_label:
                use.users.add(holder)
            for offset in used[bisect_left(used, found.start + 1) : bisect_left(used, found.end)]:
                if (offset - found.start) % found.character_bytes == 0:
                    tail = found._replace(start=offset)
                    tail_use = use.tails.setdefault(
                        tail.quoted(content), StringUse(_valid_text(tail, content))
                    )
                    tail_use.users |= references.users_at(piece, piece.start + offset)
        parts += _between_strings(piece, content, position, piece.end)
    return StringRows(sum_rows(parts, image.layout.charges), uses, knows_users=references.has_graph)


def _valid_text(found: FoundString, content: bytes) -> str:
    return found.text(content).encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def _with_pools_joined(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Yield each piece, but neighbouring [strings] together: an object's share of a pool may end inside a string."""
    run: list[Piece] = []
    for piece in pieces:
        if run and not (
            piece.owner.name == run[-1].owner.name == STRINGS
            and piece.section == run[-1].section
            and piece.start == run[-1].end
        ):
            yield run
            run = []
        run.append(piece)
    if run:
        yield run


def _find_strings(
    piece: Piece, content: bytes, used: Sequence[int], *, has_rust: bool
) -> Iterator[FoundString]:
    name = piece.owner.name
    if name == STRINGS:
        yield from string_literals.split_pool(content, used)
    elif piece.symbol:
        if piece.symbol.type == STT_OBJECT and string_literals.is_one_string(content):
            yield FoundString(0, len(content))
    elif name == CONSTANTS or name.startswith(_SECTION_LABEL) or not piece.owner.is_label:
        is_code = bool(piece.section.flags & SHF_EXECINSTR)
        if has_rust and not is_code and not piece.section.flags & SHF_WRITE:
            yield from string_literals.find_rust_strings(content, used)
        elif name != CONSTANTS:
            yield from string_literals.find_among_constants(content, used, may_be_code=is_code)


def _between_strings(piece: Piece, content: bytes, start: int, end: int) -> list[Piece]:
    """What a pool holds besides its strings is NULs, which align them or are empty strings."""
    if start == end:
        return []
    owner = Owner(STRING_PADDING) if piece.owner.name == STRINGS and content else piece.owner
    return [piece._replace(start=start, end=end, owner=owner)]


class _ReferenceIndex:
    """Who refers to which address. The graph has a node for each address in a label that is referred to."""

    def __init__(self, graph: ReferenceGraph | None) -> None:
        self._graph = graph
        self.has_graph = graph is not None
        nodes = enumerate(graph.nodes) if graph else ()
        self._nodes = {
            (node.section.number, node.start): number
            for number, node in nodes
            if graph and graph.referrers[number]
        }
        self._places = sorted(self._nodes)

    def used_offsets(self, piece: Piece) -> list[int]:
        """Return the offsets into a piece that are referred to, in order."""
        first = bisect_left(self._places, (piece.section.number, piece.start))
        last = bisect_left(self._places, (piece.section.number, piece.end))
        return [address - piece.start for _, address in self._places[first:last]]

    def users_at(self, piece: Piece, address: int) -> set[Owner]:
        """Return the symbols that refer to an address, directly or through literals and tables with no name."""
        node = self._nodes.get((piece.section.number, address))
        if self._graph is None or node is None:
            return set()
        users, seen, pending = set(), {node}, [node]
        while pending:
            for referrer in set(self._graph.referrers[pending.pop()]) - seen:
                seen.add(referrer)
                owner = self._graph.nodes[referrer].owner
                if owner.is_label:
                    pending.append(referrer)
                else:
                    users.add(owner)
        return users
