"""The vector tables of a Cortex-M program. `references.roots` finds where they start."""

from collections.abc import Iterator
from typing import NamedTuple

from footprint.binary.references.address_space import DATA, THUMB_BIT
from footprint.binary.references.roots import RootKind
from footprint.binary.stack.program import Program

_WORD = 4
_MOST_VECTORS = 512
_SMALLEST_ROM_ADDRESS = 0x10000
_RESERVED_VECTORS = (7, 8, 9, 10, 13)  # vendors keep checksums and sizes in these
_FIRST_HANDLER, _SYSTEM_VECTORS = 2, 16


class VectorTable(NamedTuple):
    """One table. It has no stack pointer and no reset handler if it holds only interrupts."""

    places: range
    stack_pointer: int | None
    reset: int | None
    handlers: list[int]


def find_vector_tables(program: Program) -> list[VectorTable]:
    """Return the tables that the file holds, in address order."""
    space = program.space
    roots = program.graph.root_pieces
    pieces = [space.pieces[number] for number, kind in roots.items() if kind is RootKind.VECTOR_TABLE]
    tables: list[VectorTable] = []
    for piece in sorted(pieces, key=lambda piece: piece.start):
        is_new = not tables or piece.start not in tables[-1].places
        if is_new and space.mode_at(piece, piece.start) == DATA:
            tables.append(read_vector_table(program, piece.start))
    return [table for table in tables if table.reset is not None or table.handlers]


def read_vector_table(program: Program, start: int) -> VectorTable:
    """Return the table at an address."""
    words = list(_words(program, start))
    places = range(start, start + _WORD * len(words))
    functions = [_handler(program, word) for word in words]
    if not _starts_table(program, start):
        return VectorTable(places, None, None, [function for function in functions if function is not None])
    handlers = []
    for number in range(_FIRST_HANDLER, len(words)):
        function = functions[number]
        if number in _RESERVED_VECTORS and function not in program.functions:
            continue
        if function is not None:
            handlers.append(function)
        elif _is_named_in_rom(program, words[number]):
            handlers.append(words[number] - THUMB_BIT)
    return VectorTable(places, words[0] or None, functions[1], handlers)


def _starts_table(program: Program, address: int) -> bool:
    """Return whether a stack pointer and a reset handler are at an address."""
    first, second = program.read(address, _WORD), program.read(address + _WORD, _WORD)
    if first is None or second is None:
        return False
    return first % _WORD == 0 and _handler(program, second) is not None


def _handler(program: Program, word: int) -> int | None:
    is_code = word & THUMB_BIT and program.code_piece_at(word - THUMB_BIT)
    return word - THUMB_BIT if is_code else None


def _is_named_in_rom(program: Program, word: int) -> bool:
    """A small number that a symbol stands for is a size or an option."""
    is_outside = word & THUMB_BIT and word > _SMALLEST_ROM_ADDRESS and program.piece_at(word) is None
    return bool(is_outside) and word - THUMB_BIT in program.names_at


def _words(program: Program, start: int) -> Iterator[int]:
    """Yield a table's words.

    Its symbol often has no size or a wrong one, and the processor's vectors and the device's are often two arrays.
    So the table goes on until code, another table, or data that the program uses.
    """
    space, graph = program.space, program.graph
    first = space.piece_at(start)
    for address in range(start, start + _WORD * _MOST_VECTORS, _WORD):
        number, word = space.piece_at(address), program.read(address, _WORD)
        if number is None or word is None:
            return
        piece = space.pieces[number]
        if space.mode_at(piece, address) != DATA:
            return
        if number != first:
            is_vectors = graph.root_pieces.get(number) is RootKind.VECTOR_TABLE
            if not is_vectors and graph.referrers[graph.node_at(number, address)]:
                return
            is_another = address == piece.start and word and _starts_table(program, address)
            if is_another and address >= start + _WORD * _SYSTEM_VECTORS:
                return
        yield word
