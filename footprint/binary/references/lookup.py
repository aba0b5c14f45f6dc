"""Finding the symbol that the user means.

`why` passes its SYMBOL argument to `find_symbol`, which returns one name or raises an error that lists the
candidates. `binary.ml.kernels` uses `symbol_names` to find TFLM's functions.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from footprint.binary.attribution import Piece
from footprint.binary.elf import STT_FILE, STT_SECTION
from footprint.binary.image import Image
from footprint.binary.names import name_splitter
from footprint.binary.records import new_record
from footprint.binary.references.address_space import AddressSpace
from footprint.errors import InputError, did_you_mean

_MATCHES_SHOWN = 20
_FILE_AND_NAME = re.compile(r"(?P<file>.*[^:]):(?P<name>[^:].*)")  # a single colon, unlike C++'s ::
_ADDRESS = re.compile(r"0x[0-9a-fA-F]+")
_CALL_OPERATOR = "operator()"


class SymbolName(NamedTuple):
    """One of the names of a piece. A piece with aliases has several."""

    linked: str  # as in the symbol table; empty if only the link map names the piece
    demangled: str
    suffix: str  # such as .constprop.0
    piece: int


def symbol_names(
    image: Image, containing: str = "", space: AddressSpace | None = None
) -> Iterator[SymbolName]:
    """Yield every name of every piece, aliases included. `containing` filters them before they are demangled."""
    for number, piece in enumerate(image.pieces):
        if piece.symbol and containing in piece.symbol.name:
            yield _owner_name(piece, number, linked=piece.symbol.name)
    yield from _aliases(image, containing, space)
    yield from _names_from_map(image, containing)


def _owner_name(piece: Piece, number: int, linked: str) -> SymbolName:
    return new_record(SymbolName, (linked, piece.owner.name, piece.owner.suffix, number))


def _aliases(image: Image, containing: str, space: AddressSpace | None) -> Iterator[SymbolName]:
    """Yield the symbols that lie in a piece which is named after another symbol."""
    assert image.elf is not None
    space = space or AddressSpace(image.elf, image.pieces, image.link_map)
    owning_symbols = {piece.symbol for piece in image.pieces}
    split_name = name_splitter(image.name)
    for symbol in image.elf.symbols:
        if symbol.name[:1] in ("", "$") or symbol in owning_symbols or containing not in symbol.name:
            continue
        if symbol.section <= 0 or symbol.type in (STT_FILE, STT_SECTION):
            continue
        if symbol.name in space.markers:
            continue
        section = image.elf.sections[symbol.section]
        if not section.takes_memory:
            continue
        number = space.piece_at(symbol.address, prefer=section)
        if number is not None:
            demangled, suffix = split_name(symbol.name)
            yield SymbolName(linked=symbol.name, demangled=demangled, suffix=suffix, piece=number)


def _names_from_map(image: Image, containing: str) -> Iterator[SymbolName]:
    """Yield the names that the link map supplied for pieces with no symbol."""
    unnamed = [(number, piece) for number, piece in enumerate(image.pieces) if not piece.symbol]
    unnamed = [(number, piece) for number, piece in unnamed if not piece.owner.is_label]
    seen = {piece.owner for piece in image.pieces if piece.symbol} if unnamed else set()
    for number, piece in unnamed:
        if piece.owner not in seen and containing in piece.owner.name:
            seen.add(piece.owner)
            yield _owner_name(piece, number, linked="")


class NoSuchSymbolError(InputError):
    """No symbol has the name that was asked for."""


def find_symbol(image: Image, wanted: str, space: AddressSpace | None = None) -> SymbolName:
    """Return the one symbol that `wanted` means: a name in any spelling, an address, or FILE:NAME.

    Raises `InputError` if there are several or none.
    """
    names = list(symbol_names(image, space=space))
    if not names:
        raise InputError(f"{image.name}: has no symbols; pass the unstripped file, or its map with --map")
    matches = (
        _match_name(names, wanted)
        or _match_address(names, wanted, image.pieces)
        or _match_file_and_name(names, wanted, image.pieces)
    )
    if not matches:
        raise NoSuchSymbolError(f"{image.name}: {_not_found_message(image, names, wanted)}")
    if len(matches) > 1:
        problem = f"{len(matches):,} symbols are named {wanted!r}; pass one as FILE:NAME or by its address:"
        raise InputError(f"{image.name}: {problem}\n{_list_matches(matches, image.pieces)}")
    return matches[0]


def _match_name(names: Sequence[SymbolName], wanted: str) -> list[SymbolName]:
    """Try ever looser spellings, and return the matches of the first that has any."""
    if not wanted:
        return []
    without_spaces = wanted.replace(" ", "")
    spellings: list[Callable[[SymbolName], bool]] = [
        lambda name: wanted in (name.linked, name.demangled + name.suffix),
        lambda name: _without_version(name.demangled.replace(" ", "")) == without_spaces,
        lambda name: _without_parameters(name.demangled) == wanted,
        lambda name: _matches_unqualified(name.demangled, wanted),
    ]
    for is_match in spellings:
        matches = [name for name in names if is_match(name)]
        if matches:
            return _one_per_piece(matches)
    return []


def _match_address(names: Sequence[SymbolName], wanted: str, pieces: Sequence[Piece]) -> list[SymbolName]:
    if not _ADDRESS.fullmatch(wanted):
        return []
    address = int(wanted, 16)
    return _one_per_piece(
        [name for name in names if pieces[name.piece].start <= address < pieces[name.piece].end]
    )


def _match_file_and_name(
    names: Sequence[SymbolName], wanted: str, pieces: Sequence[Piece]
) -> list[SymbolName]:
    parts = _FILE_AND_NAME.fullmatch(wanted)
    if not parts:
        return []
    in_file = [name for name in names if _comes_from(pieces[name.piece], parts["file"])]
    return _match_name(in_file, parts["name"])


def _without_version(name: str) -> str:
    """Return `puts` for `puts@GLIBC_2.2.5`."""
    return name.partition("@")[0]


def _without_parameters(demangled: str) -> str:
    """Return a C++ name without its parameter list, and without any anonymous namespace."""
    name = demangled.replace("(anonymous namespace)::", "")
    # Some parentheses belong to the name: those of the function that holds a static, as in main()::count,
    # and those of operator().
    search_from = name.rfind(")::") + 1
    if _CALL_OPERATOR in name:
        search_from = max(search_from, name.find(_CALL_OPERATOR) + len(_CALL_OPERATOR))
    parameters = name.find("(", search_from)
    return name if parameters < 0 else name[:parameters]


def _matches_unqualified(demangled: str, wanted: str) -> bool:
    """Return whether `wanted` is the name without its namespace, class or return type."""
    if " for " in demangled or " thunk to " in demangled:
        return False  # `vtable for a::B` is not B
    endings = ("::" + wanted, " " + wanted)
    return demangled.endswith(endings) or _without_parameters(demangled).endswith(endings)


def _one_per_piece(names: Sequence[SymbolName]) -> list[SymbolName]:
    """Return the first name of each piece, in the position of its last."""
    first_names: dict[int, SymbolName] = {}
    for name in names:
        first_names[name.piece] = first_names.pop(name.piece, name)
    return list(first_names.values())


def _comes_from(piece: Piece, file: str) -> bool:
    """Return whether `file` is the piece's source, object or archive member, with or without its folder."""
    paths = [piece.owner.file, piece.owner.object]
    if piece.symbol:
        paths.append(piece.symbol.file)
    return any(path == file or path.endswith(("/" + file, f"({file})")) for path in paths if path)


def _not_found_message(image: Image, names: Sequence[SymbolName], wanted: str) -> str:
    assert image.elf is not None
    for symbol in image.elf.symbols:
        if wanted and _without_version(symbol.name) == wanted and symbol.type != STT_FILE:
            reason = "only marks an address" if symbol.section else "is not defined here"
            return f"{wanted!r} {reason}, so it takes no bytes in this file"

    part = wanted.lower()
    partial_matches = [
        name for name in names if part in name.demangled.lower() or part in name.linked.lower()
    ]
    if partial_matches:
        listing = _list_matches(_one_per_piece(partial_matches), image.pieces)
        return f"no symbol is named {wanted!r}; it is part of:\n{listing}"

    hint = did_you_mean(wanted, [name.demangled for name in names])
    if not hint.startswith("; did"):
        hint = "; it may have been inlined or discarded (`footprint size --by symbol` lists them all)"
    return f"no symbol is named {wanted!r}{hint}"


def _list_matches(names: Sequence[SymbolName], pieces: Sequence[Piece]) -> str:
    """Return a line with the address, size and FILE:NAME of each of the largest matches."""

    def size(name: SymbolName) -> int:
        return pieces[name.piece].end - pieces[name.piece].start

    lines = []
    for name in sorted(names, key=size, reverse=True)[:_MATCHES_SHOWN]:
        piece = pieces[name.piece]
        file = f"{piece.owner.file}:" if piece.owner.file else ""
        lines.append(f"  {piece.start:#010x} {size(name):>9,} B  {file}{name.demangled}{name.suffix}")
    if len(names) > _MATCHES_SHOWN:
        lines.append(f"  and {len(names) - _MATCHES_SHOWN:,} smaller ones")
    return "\n".join(lines)
