"""References from functions to their personality routines, on 32-bit Arm.

A function that can be unwound keeps its personality routine, and so the whole unwinder, although no instruction
refers to it. `collect` adds these references. Names follow the Exception Handling ABI for the Arm Architecture
(EHABI): each entry of the index table, .ARM.exidx, is a function's offset and then one word that describes it.
"""

from collections.abc import Iterator, Mapping

from footprint.binary.elf import EM_ARM
from footprint.binary.references.address_space import THUMB_BIT, AddressSpace
from footprint.binary.references.bits import sign_extend
from footprint.binary.references.reference import Reference

_SHT_ARM_EXIDX = 0x70000001
_WORD_SIZE = 4
_INDEX_ENTRY_SIZE = 2 * _WORD_SIZE
_EXIDX_CANTUNWIND = 1
_PREL31_WIDTH = 31

# In the compact model, bit 31 is set and bits 27:24 select one of the ABI's personality routines.
_COMPACT_MODEL_BIT = 1 << 31
_PERSONALITY_INDEX_SHIFT, _PERSONALITY_INDEX_MASK = 24, 0xF
_COMPACT_ROUTINES = ("__aeabi_unwind_cpp_pr0", "__aeabi_unwind_cpp_pr1", "__aeabi_unwind_cpp_pr2")


def personality_references(space: AddressSpace) -> Iterator[Reference]:
    """Yield a reference from each function that can be unwound to its personality routine."""
    tables = [section for section in space.elf.sections if section.type == _SHT_ARM_EXIDX]
    if space.elf.machine != EM_ARM or not tables:
        return
    compact_routines = {index: space.symbol_address(name) for index, name in enumerate(_COMPACT_ROUTINES)}
    for table in tables:
        last_entry = table.end - _INDEX_ENTRY_SIZE
        for entry in range(table.address, last_entry + 1, _INDEX_ENTRY_SIZE):
            routine = _personality_routine(space, entry, compact_routines)
            if not routine:
                continue
            function = _resolve_prel31(entry, space.word_at(entry) or 0)
            source, target = space.piece_at(function), space.piece_at(routine)
            if source is not None and target is not None:
                yield Reference(source=source, place=function, target=target, address=routine)


def _personality_routine(
    space: AddressSpace, entry: int, compact_routines: Mapping[int, int | None]
) -> int | None:
    """Return the address of the routine that an entry of the index table selects, if any."""
    place = entry + _WORD_SIZE
    word = space.word_at(place)
    if word and word != _EXIDX_CANTUNWIND and not word & _COMPACT_MODEL_BIT:
        # The description is not inline: the word leads to it in .ARM.extab.
        place = _resolve_prel31(place, word)
        word = space.word_at(place)
    if not word or word == _EXIDX_CANTUNWIND:
        return None
    if word & _COMPACT_MODEL_BIT:
        return compact_routines.get((word >> _PERSONALITY_INDEX_SHIFT) & _PERSONALITY_INDEX_MASK)
    return _resolve_prel31(place, word)  # the generic model


def _resolve_prel31(place: int, word: int) -> int:
    """Return the address that an R_ARM_PREL31 offset leads to, without the Thumb bit."""
    return (place + sign_extend(word, _PREL31_WIDTH)) & ~THUMB_BIT
