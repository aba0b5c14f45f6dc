"""Correcting the addresses of symbols in the maps of lld, gold and mold.

These list a symbol's value, which is not always where it starts. GNU ld lists the address itself.
"""

from collections.abc import Sequence
from dataclasses import replace

from footprint.binary.linkmap.contents import InputSection, OutputSection

_THREAD_LOCAL = (".tdata", ".tbss")
_DATA = (".rodata", ".data", ".bss", "COMMON", ".common")


def with_true_addresses(sections: Sequence[OutputSection]) -> list[OutputSection]:
    """Return the sections with each symbol at its first byte.

    A Thumb function's value has its lowest bit set, and a thread-local variable's may be an offset from the first
    thread-local section.
    """
    code = (part for section in sections for part in section.inputs if part.name.startswith(".text"))
    is_arm = any(section.name.startswith(".ARM.") for section in sections) or any(
        map(_starts_one_byte_in, code)
    )
    thread_local = (
        section.address for section in sections for part in section.inputs if _is_thread_local(part)
    )
    tls_address = next(thread_local, 0)

    def corrected(part: InputSection) -> InputSection:
        if not part.symbols:
            return part
        if _is_thread_local(part) and any(symbol.address < part.address for symbol in part.symbols):
            moved = [symbol._replace(address=tls_address + symbol.address) for symbol in part.symbols]
            return part._replace(symbols=moved)
        if is_arm and _is_thumb_code(part):
            even = [symbol._replace(address=symbol.address & ~1) for symbol in part.symbols]
            return part._replace(symbols=even)
        return part

    return [replace(section, inputs=list(map(corrected, section.inputs))) for section in sections]


def _is_thread_local(part: InputSection) -> bool:
    return part.name.startswith(_THREAD_LOCAL)


def _is_thumb_code(part: InputSection) -> bool:
    """Code in a section with a name of its own, such as .ramfunc, shows by a first symbol one byte into it."""
    return part.name.startswith(".text") or (not part.name.startswith(_DATA) and _starts_one_byte_in(part))


def _starts_one_byte_in(part: InputSection) -> bool:
    first = min((symbol.address for symbol in part.symbols), default=None)
    return first == part.address + 1 and part.address % 2 == 0
