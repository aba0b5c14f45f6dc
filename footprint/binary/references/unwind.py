"""A function that can be unwound keeps its personality routine, and so the whole unwinder (Arm EHABI)."""

from collections.abc import Iterator

from footprint.binary.elf import EM_ARM
from footprint.binary.references.space import AddressSpace, Reference

_SHT_ARM_EXIDX = 0x70000001
_CANNOT_UNWIND = 1
_COMPACT = 1 << 31


def personality_references(space: AddressSpace) -> Iterator[Reference]:
    tables = [section for section in space.elf.sections if section.type == _SHT_ARM_EXIDX]
    if space.elf.machine != EM_ARM or not tables:
        return
    compact = {index: space.address_of(f"__aeabi_unwind_cpp_pr{index}") for index in range(3)}
    for table in tables:
        for entry in range(table.address, table.end - 7, 8):
            function = _relative(entry, space.word(entry) or 0)
            place, word = entry + 4, space.word(entry + 4)
            if word and word != _CANNOT_UNWIND and not word & _COMPACT:
                place = _relative(place, word)
                word = space.word(place)
            if not word or word == _CANNOT_UNWIND:
                continue
            routine = compact.get(word >> 24 & 0xF) if word & _COMPACT else _relative(place, word)
            source, target = space.at(function), space.at(routine) if routine else None
            if routine and source is not None and target is not None:
                yield Reference(source, function, target, routine)


def _relative(place: int, word: int) -> int:
    """R_ARM_PREL31, without the Thumb bit."""
    return place + (word & 0x7FFFFFFF ^ 0x40000000) - 0x40000000 & ~1
