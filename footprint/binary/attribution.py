"""Giving every occupied byte to exactly one owner.

`Image` takes three steps here. `claim_sections` covers each section with the claims of claims.py. `make_pieces` gives
each its owner, using names.py for its name and sources.py for its file. `sum_rows` then combines the pieces with the
charges from `binary.regions`, which say in which regions those bytes count.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise, repeat
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from footprint.binary.claims import Claim, SectionDivider
from footprint.binary.elf import (
    EM_ARM,
    EM_AVR,
    STB_GLOBAL,
    STT_FILE,
    STT_FUNC,
    STT_OBJECT,
    STT_SECTION,
    Elf,
    Section,
    Symbol,
)
from footprint.binary.elf.input_marks import InputMarks
from footprint.binary.figures import CONSTANTS, PADDING, RESERVED, STRINGS, Owner, Row
from footprint.binary.linkmap.contents import InputSection, LinkMap
from footprint.binary.linkmap.listing import InputsByAddress
from footprint.binary.names import split_names, symbol_of_section
from footprint.binary.paths import Roots
from footprint.binary.pool_shares import fit_shares_to_references
from footprint.binary.records import records_from_columns
from footprint.binary.regions.layout import Charge
from footprint.binary.regions.reserved import find_reservations, is_reserved
from footprint.binary.sources import find_files, split_at_inputs

if TYPE_CHECKING:
    from footprint.binary.dwarf.units import DebugInfo

# $t, $d and $x mark where code and data start. The others are labels of assemblers, and of Keil's and IAR's literals.
_ARM_LITERAL = "__arm_cp."
_NOT_OWNERS = ("$", ".L", _ARM_LITERAL, "??")
_PATCHED_FUNCTIONS = ("$Super$$", "$Sub$$")  # armlink's names for a function and for its wrapper
_TYPES_OF_NO_OWNER = (STT_SECTION, STT_FILE)
_SECTION_LABEL = "[section "


class Piece(NamedTuple):
    """The run-time addresses from `start` up to `end` in a section, and their owner."""

    section: Section
    start: int
    end: int
    owner: Owner
    symbol: Symbol | None  # None where the owner is a label, or is known only from a section's name


def claim_sections(
    sections: Sequence[Section],
    *,
    elf: Elf | None,
    link_map: LinkMap | None,
    reserved: Sequence[str],
    unit: int,
) -> list[Claim]:
    """Return claims that cover every section that takes memory, in section and address order.

    `reserved` has the name patterns of heaps and stacks. `unit` is the number of bytes in an address of the ELF file's
    symbols and debug data; the sections are in bytes.
    """
    symbols_by_section = _symbols_by_section(elf, unit) if elf else {}
    if elf and elf.machine == EM_ARM and link_map is None:
        for literal in _literals_as_constants(elf):
            symbols_by_section.setdefault(literal.section, []).append(literal)
    if link_map and link_map.stated_regions:
        symbols_by_section = _regroup_by_address(symbols_by_section, sections)
    linked_names = None
    if elf and not elf.is_stripped:
        linked_names = {symbol.name for symbol in elf.named_symbols}
    inputs_by_section = {}
    if link_map:
        if elf:
            link_map = fit_shares_to_references(link_map, elf)
        inputs_by_section = {
            (listed.name, listed.address): listed.inputs for listed in link_map.sections if listed.size
        }
    is_arm = elf is not None and elf.machine == EM_ARM

    reservations = find_reservations(sections, elf=elf, link_map=link_map, patterns=reserved)

    claims: list[Claim] = []
    for section in sections:
        if not section.takes_memory or not section.size:
            continue
        inputs = inputs_by_section.get((section.name, section.address))
        symbols = symbols_by_section.get(section.number, [])
        if linked_names is None and inputs:
            symbols = [*symbols, *_symbols_from_map(inputs, section, is_arm)]
        divider = SectionDivider(
            section,
            content=elf.view(section) if elf else b"",
            symbols=symbols,
            inputs=inputs,
            is_reserved=is_reserved(section, reserved),
            linked_names=linked_names,
        )
        in_section: Iterable[Claim] = divider.claims()
        if labelled := [part for part in inputs or () if part.label]:
            in_section = _label_as_reader_did(in_section, InputsByAddress(labelled))
        if stacks_and_heaps := reservations.get(section.number):
            in_section = _label_reserved(in_section, stacks_and_heaps)
        claims += in_section
    return claims


def make_pieces(
    claims: list[Claim], *, elf: Elf | None, debug: "DebugInfo | None", roots: Roots, unit: int
) -> list[Piece]:
    """Return a piece for each of the claims from `claim_sections`, and empty that list. `unit` is as it was there.

    Symbols with the same name, suffix and file are kept apart by adding #2, #3 and so on to the suffix.
    """
    marks = InputMarks(elf)
    if marks and unit == 1:
        claims[:] = split_at_inputs(claims, marks)
    files, object_files = find_files(_in_units(claims, unit), elf, debug=debug, marks=marks, roots=roots)
    names, suffixes = split_names([claim.name for claim in claims], elf.name if elf else "the link map")
    symbols = [None if claim.name == CONSTANTS else claim.symbol for claim in claims]
    _number_namesakes(symbols, names=names, suffixes=suffixes, files=files)

    claimed_sections = [claim.section for claim in claims]
    starts, ends = [claim.start for claim in claims], [claim.end for claim in claims]
    claims.clear()  # the pieces can then take their place in memory
    owners = records_from_columns(Owner, names, suffixes, files, object_files)
    return records_from_columns(Piece, claimed_sections, starts, ends, owners, symbols)


def sum_rows(pieces: Sequence[Piece], charges: Sequence[Charge]) -> list[Row]:
    """Sum the charged bytes of these pieces by owner, section and region. A copied piece counts in two regions."""
    pieces_by_section: dict[int, list[Piece]] = {}
    for section, neighbours in groupby(pieces, key=attrgetter("section")):
        pieces_by_section.setdefault(section.number, []).extend(neighbours)
    rows: list[Row] = []
    for section, region, start_offset, end_offset, elastic in charges:
        start, end = section.address + start_offset, section.address + end_offset
        sizes = _sizes_by_owner(pieces_by_section.get(section.number, ()), start, end)
        rows += records_from_columns(
            Row, sizes, repeat(section.name), repeat(region), sizes.values(), repeat(elastic)
        )
    places = {(section.name, region, elastic) for section, region, _, _, elastic in charges}
    return rows if len(places) == len(charges) else _merge_rows(rows)


def _sizes_by_owner(pieces: Iterable[Piece], start: int, end: int) -> dict[Owner, int]:
    """Return how many of the bytes from `start` up to `end` each owner has."""
    sizes: dict[Owner, int] = {}
    for _, first, last, owner, _ in pieces:
        if first < start or last > end:
            first, last = max(first, start), min(last, end)
        if first < last:
            sizes[owner] = sizes.get(owner, 0) + last - first
    return sizes


def _merge_rows(rows: Iterable[Row]) -> list[Row]:
    """Add up the rows that differ only in size, as those of two sections with one name may."""
    sizes: Counter[tuple[Owner, str, str, bool]] = Counter()
    for owner, section, region, size, elastic in rows:
        sizes[owner, section, region, elastic] += size
    return [
        Row(owner, section, region, size, elastic)
        for (owner, section, region, elastic), size in sizes.items()
    ]


def _number_namesakes(
    symbols: Sequence[Symbol | None],
    *,
    names: Sequence[str],
    suffixes: list[str],
    files: Sequence[str | None],
) -> None:
    """Add #2, #3 and so on to the suffix of each symbol whose name, suffix and file an earlier one has."""
    repeated = {name for name, count in Counter(names).items() if count > 1}
    times_seen: Counter[tuple[str, str, str | None]] = Counter()
    for index, name in enumerate(names):
        if name in repeated and symbols[index]:
            identity = name, suffixes[index], files[index]
            times_seen[identity] += 1
            if times_seen[identity] > 1:
                suffixes[index] += f"#{times_seen[identity]}"


def _label_as_reader_did(claims: Iterable[Claim], labelled: InputsByAddress) -> Iterator[Claim]:
    """Yield the claims, with an input section's own label in place of a vaguer one."""
    for claim in claims:
        part = labelled.at(claim.start) if claim.name.startswith("[") else None
        yield claim._replace(name=part.label) if part and _says_more(part.label, claim) else claim


def _says_more(label: str, claim: Claim) -> bool:
    """Return whether a reader's label is better than the one that the bytes and the section's name suggested."""
    if not label.startswith(_SECTION_LABEL):
        return not (label == CONSTANTS and claim.name == STRINGS)
    if claim.name == PADDING:  # the map lists the padding between inputs, and that inside one is short
        return claim.end - claim.start >= 4
    return claim.name.startswith(_SECTION_LABEL)


def _in_units(claims: Sequence[Claim], unit: int) -> Sequence[Claim]:
    """Return the claims with their addresses as the debug data counts them."""
    if unit == 1:
        return claims
    converted = []
    for claim in claims:
        symbol = claim.symbol._replace(address=claim.symbol.address // unit) if claim.symbol else None
        converted.append(claim._replace(start=claim.start // unit, end=claim.end // unit, symbol=symbol))
    return converted


def _label_reserved(claims: Iterable[Claim], stacks_and_heaps: Sequence[range]) -> Iterator[Claim]:
    """Yield the claims, with [reserved] as the label of the bytes in a stack or heap that have no symbol."""
    for claim in claims:
        for area in stacks_and_heaps if claim.name.startswith("[") else ():
            start, end = max(area.start, claim.start), min(area.stop, claim.end)
            if start < end:
                if claim.start < start:
                    yield claim._replace(end=start)
                yield claim._replace(start=start, end=end, name=RESERVED)
                claim = claim._replace(start=end)
        if claim.start < claim.end:
            yield claim


def _symbols_by_section(elf: Elf, unit: int) -> dict[int, list[Symbol]]:
    """Return the symbols that can own bytes, by section number."""
    symbols: defaultdict[int, list[Symbol]] = defaultdict(list)
    for symbol in elf.named_symbols:
        name = symbol.name
        if not name or symbol.type in _TYPES_OF_NO_OWNER:
            continue
        if name.startswith(_NOT_OWNERS) and not name.startswith(_PATCHED_FUNCTIONS):
            continue
        if unit > 1:
            symbol = symbol._replace(address=symbol.address * unit, size=symbol.size * unit)
        symbols[symbol.section].append(symbol)
    if elf.machine == EM_AVR:
        return {section: _ended_by_next_function(listed) for section, listed in symbols.items()}
    return symbols


def _literals_as_constants(elf: Elf) -> Iterator[Symbol]:
    """Yield Arm Compiler 6's labels of literals, renamed. With no map, nothing else tells a literal's file."""
    for symbol in elf.named_symbols:
        if symbol.size and symbol.name.startswith(_ARM_LITERAL):
            yield symbol._replace(name=CONSTANTS, type=STT_OBJECT)


def _ended_by_next_function(symbols: list[Symbol]) -> list[Symbol]:
    """avr-libc's sizes include the code before a function's entry, so they reach over the functions that follow."""
    starts = sorted({symbol.address for symbol in symbols if symbol.size})
    room = {start: following - start for start, following in pairwise(starts)}
    return [
        symbol._replace(size=min(symbol.size, room.get(symbol.address, symbol.size)))
        if symbol.type == STT_FUNC
        else symbol
        for symbol in symbols
    ]


def _regroup_by_address(
    symbols: dict[int, list[Symbol]], sections: Sequence[Section]
) -> dict[int, list[Symbol]]:
    """Move each symbol to the section that holds it, where the sections are the map's and not the ELF file's."""
    by_number = {section.number: section for section in sections}
    in_order = sorted(sections, key=lambda section: section.address)
    starts = [section.address for section in in_order]
    regrouped: dict[int, list[Symbol]] = {}
    for number, members in symbols.items():
        if number <= 0:  # undefined or absolute
            continue
        for symbol in members:
            section = by_number.get(number)
            if section is None or not section.address <= symbol.address < section.end:
                section = in_order[bisect_right(starts, symbol.address) - 1]
            regrouped.setdefault(section.number, []).append(symbol)
    return regrouped


def _symbols_from_map(inputs: Sequence[InputSection], section: Section, is_arm: bool) -> Iterator[Symbol]:
    """Yield the map's symbols in place of a symbol table.

    A map gives no types. Each counts as a global function, so that one with no size reaches to the next.
    """
    for part in inputs:
        # lld prints a Thumb function's address with its low bit set.
        has_thumb_bit = is_arm and part.name.startswith(".text")
        mangled_name = _mangled_name_of_sole_symbol(part)
        for listed in part.symbols:
            address = listed.address & ~1 if has_thumb_bit else listed.address
            yield Symbol(
                mangled_name or listed.name, address, listed.size, STT_FUNC, STB_GLOBAL, section.number
            )


def _mangled_name_of_sole_symbol(part: InputSection) -> str | None:
    """The map's names went through another demangler than ours, but a section's name has the symbol as linked."""
    name = symbol_of_section(part.name)
    if name and name.startswith(("_Z", "_R")) and len({symbol.address for symbol in part.symbols}) == 1:
        return name
    return None
