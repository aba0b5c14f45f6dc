"""What a firmware needs although no code refers to it, so that a flag can take it away and the link still succeeds.

`find_essentials` describes a build, and `find_loss` looks for the same in one with other flags. Each essential has
a name that says what it is, and an amount.
"""

import re
import struct
from collections import Counter
from collections.abc import Iterator, Mapping

from footprint.binary.elf import EM_ARM, SHF_EXECINSTR, STT_FUNC, Elf, Section

# The sections that the compiler and the linker fill, which a flag may rightly empty.
_ORDINARY = re.compile(
    r"\.(?:text\.|(?:s?rodata|s?data|tdata|ARM\.ex(?:idx|tab)|eh_frame(?:_hdr)?|gcc_except_table|sframe|got|igot"
    r"|i?plt|rela?|note|gnu|tm_clone_table|jcr|fini_array|dtors|init|fini|progmem|literal|dyn\w+|hash|interp)(?:\.|$))"
    r"|.*[._](?:exidx|extab)$|\.ARM$"
)
_CONSTRUCTORS = re.compile(r"\.(?:(?:pre)?init_array|ctors)")
_VECTORS = re.compile(r"(?i)_*(?:\w*(?:vectors|vector_?table|isr_vector))(?:\..*)?")
# pico-sdk pads an empty boot loader with zeros to its full size, and adds a checksum.
_EMPTY_BELOW = 1 / 8
_LARGEST_TRIVIAL_HANDLER = 16  # one that only loops or returns may be folded into the default handler
_MOST_VECTORS = 512
_TABLE = "the vector table"
_HANDLER = "the handler of vector"
_CODE = "the code"


def find_essentials(elf: Elf) -> dict[str, int]:
    """Return a binary's kept sections with their bytes that are not zero, its vector table and its handlers."""
    essentials = {}
    for section in _stored_sections(elf):
        content = elf.contents(section)
        if section.name == ".text":
            essentials[_CODE] = 1
        elif _CONSTRUCTORS.fullmatch(section.name):
            if section.size > elf.bits // 8:  # a single entry is usually the C library's frame_dummy
                essentials[f"the section {section.name}"] = 1
        elif not _ORDINARY.match(section.name):
            essentials[f"the section {section.name}"] = len(content) - content.count(0)
    if elf.machine == EM_ARM and (handlers := _cortex_m_handlers(elf)):
        essentials[_TABLE] = 1
        sizes = {
            symbol.address: symbol.size for symbol in elf.symbols if symbol.type == STT_FUNC and symbol.size
        }
        counts = Counter(filter(None, handlers))
        for number, address in enumerate(handlers, 1):
            size = sizes.get(address, 1)
            if counts[address] == 1:
                essentials[f"{_HANDLER} {number}"] = size
            elif counts[address] == 2 and size > _LARGEST_TRIVIAL_HANDLER:  # two that were identical
                essentials[f"{_HANDLER} {number}"] = 1
    elif any(symbol.section > 0 and _VECTORS.fullmatch(symbol.name) for symbol in elf.symbols):
        essentials[_TABLE] = 1
    return essentials


def find_loss(before: Mapping[str, int], elf: Elf) -> str | None:
    """Return a phrase about the first of these essentials that a binary lacks, or None if it has them all."""
    after = find_essentials(elf) if before else {}
    for name, amount in sorted(before.items(), key=lambda each: each[0].startswith(_HANDLER)):
        if name.startswith(_HANDLER):
            if name not in after and amount > _LARGEST_TRIVIAL_HANDLER:
                return f"{name} was replaced by a default one"
        elif amount and name not in after:
            return f"{name} vanished"
        elif amount and after[name] < amount * _EMPTY_BELOW:
            return f"{name} was emptied: {after[name]} B of it are not zero, where {amount:,} B were"
    return None


def find_lost_table(before: Mapping[str, int], after: Mapping[str, int]) -> str | None:
    """Return a phrase if a Cortex-M's vector table is gone. A build's options may take away any other essential."""
    had_table = any(name.startswith(_HANDLER) for name in before)
    return f"{_TABLE} vanished" if had_table and _TABLE not in after else None


def _stored_sections(elf: Elf) -> Iterator[Section]:
    return (each for each in elf.sections if each.takes_memory and each.has_contents and each.size)


def _cortex_m_handlers(elf: Elf) -> list[int]:
    """Return the handlers' addresses in the longest vector table, from reset on. An empty slot has 0.

    A table starts a section or has a telling name, and holds a stack pointer and then addresses of Thumb code.
    """
    sections = list(_stored_sections(elf))
    code = [range(each.address, each.address + each.size) for each in sections if each.flags & SHF_EXECINSTR]
    named = [symbol for symbol in elf.symbols if _VECTORS.fullmatch(symbol.name)]
    longest: list[int] = []
    for section in sections:
        content = elf.contents(section)
        starts = {
            0,
            *(symbol.address - section.address for symbol in named if symbol.section == section.number),
        }
        for start in sorted(starts):
            count = min((len(content) - start) // 4, _MOST_VECTORS)
            if start < 0 or count < 2:
                continue
            stack, *words = struct.unpack_from(f"{elf.byte_order}{count}I", content, start)
            handlers = []
            for number, word in enumerate(words, 1):
                is_handler = word & 1 and any(word in addresses for addresses in code)
                if word and not is_handler and not 7 <= number <= 10:  # vendors put checksums in these
                    break
                handlers.append(word - 1 if is_handler else 0)
            if stack and stack % 4 == 0 and handlers and handlers[0] and len(handlers) > len(longest):
                longest = handlers
    return longest
