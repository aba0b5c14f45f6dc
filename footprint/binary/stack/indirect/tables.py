"""Which table an indexed address means.

In `table[i - 1]` the constant is folded into the address, which then lies in whatever comes before the table. And a
linker script can join many variables into one table.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from footprint.binary.attribution import Piece
from footprint.binary.figures import PADDING
from footprint.binary.references.address_space import DATA
from footprint.binary.references.roots import RootKind
from footprint.binary.stack.indirect.address_taken import AddressTakers
from footprint.binary.stack.indirect.pointers import is_vtable, table_address
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import Loaded
from footprint.binary.stack.walker import FunctionWalks

LARGEST_BIAS = 256  # entries, as in table[letter - 'a']


class TablePieces(NamedTuple):
    """The pieces of the table at an address, and those that may be meant in its place."""

    pieces: list[Piece]
    rivals: list[Piece]


class TableFinder:
    """The tables of one program."""

    def __init__(self, program: Program, walks: FunctionWalks, takers: AddressTakers) -> None:
        self._program = program
        self._walks = walks
        self._takers = takers

    def find(self, address: int, stride: int, function: int) -> TablePieces:
        """Return what a function may read at an address plus any multiple of a stride."""
        program = self._program
        first = program.piece_at(address)
        if first is None or program.space.mode_at(first, address) != DATA:
            reach = range(address, address + LARGEST_BIAS * stride)
            later = [*self._unexplained_in(reach), *self._named_in(reach, function)]
            tables = [piece for piece in later if self.holds_function(piece) and not is_vtable(piece)]
            return TablePieces(tables[:1], tables[1:])
        narrowest = min((table for table in program.marked_tables if address in table), key=len, default=None)
        if narrowest and self._is_list_of_entries(narrowest, stride):
            return TablePieces(list(self._pieces_between(narrowest.start, narrowest.stop)), [])

        # A row of entries may start with an empty one, but not with pointers to data.
        starts_row = self.holds_function(first) or not any(
            program.space.read(first.section, first.start, first.end)
        )
        row = list(self._continuation(first, stride)) if starts_row or first.start in self._markers else []
        if first.start in self._markers:
            pieces, rivals = [first, *row], []
        else:
            # With a section anchor nothing forms a table's address, but a call through its first entry explains it.
            is_in_first_entry = address - first.start < stride
            pieces, rivals = (
                [first],
                list(
                    takewhile(
                        lambda piece: not is_in_first_entry or piece.start not in self._called_through, row
                    )
                ),
            )
        rivals += self._rivals(first, address, stride, function)
        return TablePieces(
            pieces,
            [piece for piece in dict.fromkeys(rivals) if not piece.owner.is_label and not is_vtable(piece)],
        )

    def _rivals(self, first: Piece, address: int, stride: int, function: int) -> list[Piece]:
        """Return the later pieces from whose address a constant may have been taken.

        Either the function forms such a table's own address and subtracts afterwards, or the linker has done so.
        Then the table is the next one, or else one whose address nothing is seen to form.
        """
        program = self._program
        is_named = first.start in self._named_by.get(function, ())
        is_in_first_entry = address - first.start < stride and not first.owner.is_label
        if is_in_first_entry and (
            is_named or (self.holds_function(first) and first.start not in self._formed)
        ):
            return []
        reach = range(first.end, address + LARGEST_BIAS * stride)
        rivals = [*self._unexplained_in(reach), *self._named_in(reach, function)]
        if not is_named and not is_in_first_entry:
            rivals += filter(None, [program.piece_at(program.after_padding(first.end))])
        return rivals

    @cached_property
    def _called_through(self) -> set[int]:
        """The tables that some call reads with nothing taken from its index."""
        program, starts = self._program, set()
        sites = (site for function in program.functions for site in self._walks.of(function).calls.values())
        for pointer in (pointer for site in sites if site.is_indirect for pointer in site.targets):
            table = table_address(program, pointer.address) if isinstance(pointer, Loaded) else None
            piece = program.piece_at(table[0]) if table else None
            if (
                table
                and piece
                and table[0] - piece.start
                < min(table[1], piece.end - piece.start - program.processor.pointer_size)
            ):
                starts.add(piece.start)
        return starts

    @cached_property
    def _formed(self) -> set[int]:
        return self._program.referenced_addresses.union(*self._named_by.values())

    def _named_in(self, addresses: range, function: int) -> list[Piece]:
        starts = sorted(start for start in self._named_by.get(function, ()) if start in addresses)
        return list(filter(None, map(self._program.piece_at, starts)))

    def _continuation(self, first: Piece, stride: int) -> Iterator[Piece]:
        """Yield the variables that a linker has put in a row with the first, where no pair of markers says so.

        Nothing refers to them, or else the row starts at a marker and each is one entry.
        """
        is_marked = first.end - first.start <= stride and first.start in self._markers
        for piece in self._pieces_between(first.end, first.section.end):
            if piece.owner.name == PADDING:
                continue
            is_entry = (is_marked and piece.end - piece.start <= stride) or piece.start not in self._formed
            if not is_entry or not self.holds_function(piece) or is_vtable(piece):
                return
            yield piece

    @cached_property
    def _markers(self) -> set[int]:
        return set(self._program.space.markers.values())

    def holds_function(self, piece: Piece) -> bool:
        """Return whether a piece has a pointer to a function."""
        return piece.start in self._pieces_with_functions

    @cached_property
    def _pieces_with_functions(self) -> dict[int, Piece]:
        places = (place for places in self._takers.by_data.values() for place in places)
        return {piece.start: piece for piece in map(self._program.piece_at, places) if piece}

    @cached_property
    def _named_by(self) -> dict[int, set[int]]:
        """For each function, the variables whose own address it forms."""
        pieces, named = self._program.space.pieces, defaultdict(set)
        for reference in self._program.graph.references:
            if not reference.is_branch:
                for address in filter(None, (reference.base, reference.address)):
                    named[pieces[reference.source].start].add(address)
        starts = {piece.start for piece in pieces if self._program.space.mode_at(piece, piece.start) == DATA}
        return {function: addresses & starts for function, addresses in named.items()}

    def _unexplained_in(self, addresses: range) -> list[Piece]:
        tables = self._unexplained
        first, last = (
            bisect_left(tables, limit, key=lambda piece: piece.start)
            for limit in (addresses.start, addresses.stop)
        )
        return tables[first:last]

    @cached_property
    def _unexplained(self) -> list[Piece]:
        """The tables of functions whose address nothing is seen to form, in address order."""
        program = self._program
        lists = [table for table in program.marked_tables if self._holds_only_tables(table)]
        return [
            piece
            for start, piece in sorted(self._pieces_with_functions.items())
            if start not in self._formed
            and program.graph.root_pieces.get(program.space.piece_at(start) or 0)
            not in (RootKind.VECTOR_TABLE, RootKind.INIT_ARRAY)
            and not any(start in table for table in lists)
        ]

    def _holds_only_tables(self, table: range) -> bool:
        """Return whether markers surround a list that the linker made, which code reaches through them."""
        pieces = self._pieces_between(table.start, table.stop)
        return all(self.holds_function(piece) or piece.owner.name == PADDING for piece in pieces)

    def _is_list_of_entries(self, table: range, stride: int) -> bool:
        """Markers also surround whole sections, such as all constants. A list has whole entries and no strings."""
        pieces = self._pieces_between(table.start, table.stop)
        return len(table) % stride == 0 and all((piece.end - piece.start) % stride == 0 for piece in pieces)

    def _pieces_between(self, start: int, end: int) -> Iterator[Piece]:
        while start < end and (piece := self._program.piece_at(start)):
            yield piece._replace(start=start, end=min(piece.end, end))
            start = piece.end
