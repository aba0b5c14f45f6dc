"""`--by string`: a row for each string, named by its text, and who uses it.

string_literals.py finds the strings, and the graph of `binary.references` their users. A linker may store a string
as the end of a longer one. Its bytes then count once, for the longer string, which lists it as a tail.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from footprint.binary.attribution import Piece, sum_rows
from footprint.binary.elf import SHF_EXECINSTR, SHF_WRITE, STT_OBJECT, Elf
from footprint.binary.figures import CONSTANTS, STRINGS, Owner, Row
from footprint.binary.grouping import string_literals
from footprint.binary.grouping.groups import NOT_A_STRING, STRING_PADDING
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

    def add_copy(self, holder: Owner, users: set[Owner]) -> None:
        """Count one more copy, given the symbol or label whose bytes it is, and what refers to it."""
        self.copies += 1
        self.users |= users if holder.is_label else {holder, *users}
        if holder.file:
            self.files.add(holder.file)


@dataclass(frozen=True)
class StringRows:
    """The rows of a binary, in which each string is an owner."""

    rows: list[Row]
    uses: dict[str, StringUse]  # by the row's name
    knows_users: bool


def rows_by_string(image: Image, elf: Elf) -> StringRows:
    """Return an image's rows with each string apart."""
    references = _ReferenceIndex(image, elf)
    has_rust = any(line.startswith("rustc") for line in elf.comment)
    contents = cache(elf.contents)
    parts: list[Piece] = []
    uses: dict[str, StringUse] = {}
    for run in _with_pools_joined(image.pieces):
        piece = run[0]._replace(end=run[-1].end)
        section = piece.section
        content = contents(section)[piece.start - section.address : piece.end - section.address]
        position = piece.start
        for found in _find_strings(piece, content, references, has_rust=has_rust):
            name = found.quoted(content)
            string = piece._replace(
                start=piece.start + found.start, end=piece.start + found.end, owner=Owner(name)
            )
            parts += [*_between_strings(piece, content, position, string.start), string]
            position = string.end

            use = uses.setdefault(name, StringUse(_valid_text(found, content)))
            holder = run[bisect_right(run, string.start, key=lambda each: each.start) - 1].owner
            use.add_copy(holder, references.users_at(string, string.start))
            for offset in references.used_offsets(string):
                # A function that also uses the whole string is only stepping through it.
                users = references.users_at(string, string.start + offset) - use.users
                if users and offset % found.character_bytes == 0:
                    tail = found._replace(start=found.start + offset)
                    use.tails.setdefault(
                        tail.quoted(content), StringUse(_valid_text(tail, content))
                    ).users |= users
        parts += _between_strings(piece, content, position, piece.end)
    return StringRows(sum_rows(parts, image.layout.charges), uses, knows_users=can_build_graph(elf))


def _valid_text(found: FoundString, content: bytes) -> str:
    return found.text(content).encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def _with_pools_joined(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Yield each piece, but neighbouring [strings] together: an object's share of a pool may end inside a string."""
    run: list[Piece] = []
    for piece in pieces:
        if run and not _continues_pool(run[-1], piece):
            yield run
            run = []
        run.append(piece)
    if run:
        yield run


def _continues_pool(before: Piece, piece: Piece) -> bool:
    is_adjacent = before.section == piece.section and before.end == piece.start
    return before.owner.name == piece.owner.name == STRINGS and is_adjacent


def _find_strings(
    piece: Piece, content: bytes, references: "_ReferenceIndex", *, has_rust: bool
) -> Iterator[FoundString]:
    name = piece.owner.name
    if piece.symbol:
        if piece.symbol.type == STT_OBJECT and string_literals.is_one_string(content):
            yield FoundString(0, len(content))
    elif name == STRINGS:
        yield from string_literals.split_pool(
            content, references.used_offsets(piece), references.is_code_address
        )
    elif name == CONSTANTS or name.startswith(_SECTION_LABEL) or not piece.owner.is_label:
        is_code = bool(piece.section.flags & SHF_EXECINSTR)
        if not string_literals.has_text(content):
            return
        used = references.used_offsets(piece)
        if has_rust and not is_code and not piece.section.flags & SHF_WRITE:
            yield from string_literals.find_rust_strings(content, used)
        elif name != CONSTANTS:
            yield from string_literals.find_among_constants(
                content, used, may_be_code=is_code, is_code_address=references.is_code_address
            )


def _between_strings(piece: Piece, content: bytes, start: int, end: int) -> list[Piece]:
    """What a pool holds besides its strings is NULs, which align them or are empty strings, or else a jump table."""
    if start == end:
        return []
    owner = piece.owner
    if owner.name == STRINGS and content:
        is_padding = not any(content[start - piece.start : end - piece.start])
        owner = Owner(STRING_PADDING if is_padding else NOT_A_STRING)
    return [piece._replace(start=start, end=end, owner=owner)]


class _ReferenceIndex:
    """Who refers to which address. The graph has a node for each address in a label that is referred to."""

    def __init__(self, image: Image, elf: Elf) -> None:
        self._image = image
        self._elf = elf
        self._can_build_graph = can_build_graph(elf)

    def is_code_address(self, word: bytes) -> bool:
        """Return whether these bytes are an address in a section of code."""
        address = int.from_bytes(word, "little" if self._elf.byte_order == "<" else "big")
        return address > 0 and any(address in code for code in self._code)

    @cached_property
    def _code(self) -> list[range]:
        sections = (section for section in self._elf.sections if section.flags & SHF_EXECINSTR)
        return [range(section.address, section.end) for section in sections]

    @cached_property
    def _graph(self) -> ReferenceGraph | None:
        """It takes most of the time, so it waits for the first string."""
        return ReferenceGraph(self._image) if self._can_build_graph else None

    @cached_property
    def _nodes(self) -> dict[tuple[int, int], int]:
        """The nodes that are referred to, by their section's number and their address."""
        if self._graph is None:
            return {}
        nodes = enumerate(self._graph.nodes)
        return {(node.section.number, node.start): n for n, node in nodes if self._graph.referrers[n]}

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        return sorted(self._nodes)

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
