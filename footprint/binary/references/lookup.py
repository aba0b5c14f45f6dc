"""Finding the symbol that a person means."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from footprint.binary.attribution import Piece
from footprint.binary.elf import STT_FILE, STT_SECTION
from footprint.binary.image import Image
from footprint.binary.names import name_splitter
from footprint.binary.references.space import AddressSpace
from footprint.errors import InputError, did_you_mean

_MATCHES_SHOWN = 20
_IN_FILE = re.compile(r"(.*[^:]):([^:].*)")
_ADDRESS = re.compile(r"0x[0-9a-fA-F]+")


class Name(NamedTuple):
    """One of the names of a piece."""

    linked: str
    shown: str
    suffix: str
    piece: int


def names_in(image: Image, containing: str = "") -> Iterator[Name]:
    """Every name of every piece, aliases too. A piece that only the map names has no linked name."""
    assert image.elf is not None
    space = AddressSpace(image.elf, image.pieces)
    for number, piece in enumerate(image.pieces):
        if piece.symbol and containing in piece.symbol.name:
            yield Name(piece.symbol.name, piece.owner.name, piece.owner.suffix, number)
    owning, split_name = {piece.symbol for piece in image.pieces}, name_splitter(image.name)
    for symbol in image.elf.symbols:
        if (
            containing in symbol.name
            and symbol.section > 0
            and symbol.name[:1] not in ("", "$")
            and symbol.type not in (STT_FILE, STT_SECTION)
            and symbol not in owning
            and symbol.name not in space.markers
            and image.elf.sections[symbol.section].takes_memory
            and (found := space.at(symbol.address, image.elf.sections[symbol.section])) is not None
        ):
            yield Name(symbol.name, *split_name(symbol.name), found)
    named = {piece.owner for piece in image.pieces if piece.symbol}
    for number, piece in enumerate(image.pieces):
        if not piece.owner.is_label and piece.owner not in named and containing in piece.owner.name:
            named.add(piece.owner)
            yield Name("", piece.owner.name, piece.owner.suffix, number)


def find_symbol(image: Image, wanted: str) -> Name:
    """`wanted` is a name in any spelling, FILE:NAME, or an address."""
    names = list(names_in(image))
    if not names:
        raise InputError(f"{image.name}: has no symbols; give the unstripped file, or its map with --map")
    matches = _exact(names, wanted)
    if not matches and _ADDRESS.fullmatch(wanted):
        pieces, address = image.pieces, int(wanted, 16)
        matches = _each_once(
            [name for name in names if pieces[name.piece].start <= address < pieces[name.piece].end]
        )
    if not matches and (qualified := _IN_FILE.fullmatch(wanted)):
        in_file = [name for name in names if _is_in(image.pieces[name.piece], qualified[1])]
        matches = _exact(in_file, qualified[2])
    if len(matches) == 1:
        return matches[0]
    if matches:
        problem = f"{len(matches):,} symbols are named {wanted!r}; give one as FILE:NAME or by its address:"
        raise InputError(f"{image.name}: {problem}\n{_listing(matches, image.pieces)}")
    raise InputError(f"{image.name}: {_not_found(image, names, wanted)}")


def _exact(names: Sequence[Name], wanted: str) -> list[Name]:
    tight = wanted.replace(" ", "")
    tests: list[Callable[[Name], bool]] = [
        lambda name: wanted in (name.linked, name.shown + name.suffix),
        lambda name: name.shown.replace(" ", "").partition("@")[0] == tight,
        lambda name: _without_parameters(name.shown) == wanted,
        lambda name: _ends_with(name.shown, wanted),
    ]
    for test in tests if wanted else ():
        if matches := _each_once([name for name in names if test(name)]):
            return matches
    return []


def _without_parameters(shown: str) -> str:
    name = shown.replace("(anonymous namespace)::", "")
    # A function's static is named after it, parameters and all: main()::count.
    start = max(
        name.rfind(")::") + 1, name.find("operator()") + len("operator()") if "operator()" in name else 0
    )
    return name[:start] + name[start:].partition("(")[0]


def _ends_with(shown: str, wanted: str) -> bool:
    """Without its namespace, class or return type. `vtable for a::B` is not B."""
    endings = ("::" + wanted, " " + wanted)
    is_own = " for " not in shown and " thunk to " not in shown
    return is_own and (shown.endswith(endings) or _without_parameters(shown).endswith(endings))


def _each_once(names: Sequence[Name]) -> list[Name]:
    return list({name.piece: name for name in reversed(names)}.values())[::-1]


def _is_in(piece: Piece, file: str) -> bool:
    files = (piece.owner.file, piece.owner.object, piece.symbol.file if piece.symbol else None)
    return any(each == file or each.endswith(("/" + file, f"({file})")) for each in files if each)


def _not_found(image: Image, names: Sequence[Name], wanted: str) -> str:
    assert image.elf is not None
    for symbol in image.elf.symbols:
        if wanted and symbol.name.partition("@")[0] == wanted and symbol.type != STT_FILE:
            what = "only marks an address" if symbol.section else "is not defined here"
            return f"{wanted!r} {what}, so it takes no bytes in this file"
    part = wanted.lower()
    if partial := _each_once(
        [name for name in names if part in name.shown.lower() or part in name.linked.lower()]
    ):
        return f"no symbol is named {wanted!r}; it is part of:\n{_listing(partial, image.pieces)}"
    hint = did_you_mean(wanted, [name.shown for name in names])
    if not hint.startswith("; did"):
        hint = "; it may have been inlined or discarded (`footprint size --by symbol` lists them all)"
    return f"no symbol is named {wanted!r}{hint}"


def _listing(names: Sequence[Name], pieces: Sequence[Piece]) -> str:
    largest = sorted(names, key=lambda name: pieces[name.piece].start - pieces[name.piece].end)
    lines = []
    for name in largest[:_MATCHES_SHOWN]:
        piece = pieces[name.piece]
        file = f"{piece.owner.file}:" if piece.owner.file else ""
        lines.append(
            f"  {piece.start:#010x} {piece.end - piece.start:>9,} B  {file}{name.shown}{name.suffix}"
        )
    if len(names) > _MATCHES_SHOWN:
        lines.append(f"  and {len(names) - _MATCHES_SHOWN:,} smaller ones")
    return "\n".join(lines)
