"""What is in a program without being referred to. The file does not record KEEP, so these are inferred."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import StrEnum

from footprint.binary.elf import EM_ARM, SHF_EXECINSTR
from footprint.binary.linkmap.contents import LinkMap
from footprint.binary.references.pointers import Fit, landing
from footprint.binary.references.relocations import dynamic_symbols
from footprint.binary.references.space import DATA, AddressSpace

_VECTOR_SECTION = re.compile(r"(?:^|[._])(?:vectors?|vectortable|intvecs?|ivt)(?:$|[._])", re.I)
_VECTOR_SYMBOL = re.compile(r"_*(?:g_pfn|isr_|irq_|interrupt_)?(?:vectors|vector_?table)|_*isr_vector", re.I)
_INIT_SECTION = re.compile(r"\.(?:(?:preinit|init|fini)_array|[cd]tors)(?:\.\d+)?|\.init\d?|\.fini\d?")
_ORDINARY = re.compile(r"text|data|bss|code|common|ram|rom|flash|tcm|heap|stack|noinit|literal|got|plt", re.I)
_START = re.compile(r"start|begin")


class Root(StrEnum):
    entry = "entry point"
    vectors = "vector table"
    init = "init array"
    export = "exported symbol"
    kept = "kept section"


def tables_between_markers(space: AddressSpace) -> dict[tuple[int, int], Root]:
    """Ranges such as __start_commands to __stop_commands, which code walks without naming an entry."""
    tables = {}
    for name, start in space.markers.items():
        if _START.search(name) and not _ORDINARY.search(name.replace("param", "")):
            for ending in ("end", "stop"):
                if (end := space.markers.get(_START.sub(ending, name), 0)) > start:
                    tables[start, end] = Root.init if re.search("(?:init|fini)_array", name) else Root.kept
    return tables


def find_roots(space: AddressSpace, link_map: LinkMap | None) -> dict[int, Root]:
    """By piece. Those of `Root.kept` are only candidates: they count if nothing else keeps them."""
    roots: dict[int, Root] = {}
    for address, root in _addresses(space):
        if (number := space.at(address)) is not None:
            roots.setdefault(number, root)
    tables = sorted(tables_between_markers(space).items())
    starts = [start for (start, _), _ in tables]
    loaded = {piece.section.name for piece in space.pieces}
    inputs = sorted(
        (part.address, part.address + part.size, part.name)
        for section in (link_map.sections if link_map else ())
        if section.name in loaded
        for part in section.inputs
        if part.size
    )
    input_starts = [start for start, _, _ in inputs]
    for number, piece in enumerate(space.pieces):
        if number in roots or not space.can_refer(piece):
            continue
        names = [piece.section.name]
        if (index := bisect_right(input_starts, piece.start)) and piece.start < inputs[index - 1][1]:
            names.append(inputs[index - 1][2])
        special = [name for name in names if not _ORDINARY.search(name)]
        index = bisect_right(starts, piece.start)
        if any(map(_VECTOR_SECTION.search, special)) or (
            _VECTOR_SYMBOL.fullmatch(piece.owner.name) and _holds_handlers(space, number)
        ):
            roots[number] = Root.vectors
        elif any(map(_INIT_SECTION.fullmatch, names)):
            roots[number] = Root.init
        elif index and piece.start < tables[index - 1][0][1]:
            roots[number] = tables[index - 1][1]
        elif special:
            roots[number] = Root.kept
    return roots


def _addresses(space: AddressSpace) -> Iterator[tuple[int, Root]]:
    elf = space.elf
    if elf.machine == EM_ARM:
        # Cortex-M boots from the first words of the image: a stack pointer, then the reset handler.
        code = [each for each in elf.sections if each.flags & SHF_EXECINSTR and each.size]
        loaded = [each for each in elf.sections if each.takes_memory and each.has_contents and each.size]
        for section in {min(each, key=lambda each: each.load_address) for each in (code, loaded) if each}:
            number, stack = space.at(section.address), space.word(section.address)
            if number is not None and stack is not None and not stack & 3 and _holds_handlers(space, number):
                yield section.address, Root.vectors
    if elf.entry or space.is_fixed:
        yield space.without_thumb_bit(elf.entry), Root.entry
    yield from ((address, Root.export) for address in dynamic_symbols(elf).values())


def _holds_handlers(space: AddressSpace, number: int) -> bool:
    piece = space.pieces[number]
    if space.mode_at(piece, piece.start) != DATA:
        return False
    found = landing(space, space.word(piece.start + space.word_size) or 0, number)
    return bool(
        found and found.fit is Fit.START and space.mode_at(space.pieces[found.piece], found.address) != DATA
    )
