"""The numbers that instructions load, where a function's address is too small for the reference graph to trust it.

These look at the bytes alone, so they may find too much. `address_taken` follows the registers to confirm each one.
"""

import struct
from collections.abc import Iterator
from itertools import pairwise

from footprint.binary.references.pointers import TINY_NUMBER_LIMIT

LARGEST_NUMBER = 1 << 16


def _halfwords(content: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(content) // 2}H", content)


def avr_pairs(content: bytes) -> Iterator[int]:
    """Yield what a pair of registers holds after each LDI, going by the latest LDI to either."""
    registers: dict[int, int] = {}
    for word in _halfwords(content):
        if word >> 12 == 0xE:
            number = word >> 4 & 0xF
            registers[number] = (word >> 4 & 0xF0) | (word & 0xF)
            if number ^ 1 in registers:
                yield registers[number & ~1] | registers[number | 1] << 8


def arm_tiny_numbers(content: bytes) -> Iterator[int]:
    """Yield the literals and the operands of MOVW that a compiler would load with MOV if they were only numbers."""
    for low, high in pairwise(_halfwords(content)):
        if low < TINY_NUMBER_LIMIT and not high:
            yield low
        elif low == 0xF240 and high & 0xF0FF < TINY_NUMBER_LIMIT:
            yield high & 0xFF


def riscv_small_numbers(content: bytes) -> Iterator[int]:
    """Yield the operand of each LI. A linker turns LUI and ADDI into that for an address below 2 KiB."""
    for low, high in pairwise(_halfwords(content)):
        if low & 0xF07F == 0x13 and not high & 0x800F:
            yield high >> 4
