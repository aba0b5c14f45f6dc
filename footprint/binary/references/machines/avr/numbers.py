"""The 16-bit numbers that an AVR function forms, and what it does with each.

A number takes two instructions, one for each byte, which GCC writes together:

    ldi r24, lo8(n)       subi r30, lo8(-(n))      ldi r18, hi8(n)        ldi r18, lo8(n)
    ldi r25, hi8(n)       sbci r31, hi8(-(n))      cpi r30, lo8(n)        mov r14, r18
                                                   cpc r31, r18           ldi r18, hi8(n)
                                                                          mov r15, r18
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from footprint.binary.references.machines.avr.instructions import Y, Z
from footprint.binary.references.machines.operation import ENDS_OF_BLOCKS, Flow, Operation

_ZERO_REGISTER = 1
_FARTHEST_SECOND_HALF = 2  # instructions after the first
_FARTHEST_USE = 24
_PAIR_WRITERS = ("movw", "adiw", "sbiw", "mul")
_FIRST_SCRATCH_REGISTER = 18  # a call overwrites all from here, apart from Y


class Forming(Enum):
    """How a number enters a computation."""

    LOADED = auto()
    ADDED = auto()
    SUBTRACTED = auto()  # which is how a constant is added, so `Number.value` is its negative
    COMPARED = auto()


# For each instruction that takes a constant: how, and whether as the high byte. None means either byte.
_HALVES = {
    "ldi": (Forming.LOADED, None),
    "mov": (Forming.LOADED, None),
    "add": (Forming.ADDED, False),
    "adc": (Forming.ADDED, True),
    "subi": (Forming.SUBTRACTED, False),
    "sub": (Forming.SUBTRACTED, False),
    "sbci": (Forming.SUBTRACTED, True),
    "sbc": (Forming.SUBTRACTED, True),
    "cpi": (Forming.COMPARED, False),
    "cp": (Forming.COMPARED, False),
    "cpc": (Forming.COMPARED, True),
}


class Number(NamedTuple):
    """A number that is complete after the instruction at `position`, in the pair of `register` and the next."""

    position: int
    register: int
    value: int
    forming: Forming


def find_numbers(operations: Sequence[Operation]) -> Iterator[Number]:
    """Yield the numbers that a function's instructions form."""
    constants: dict[int, int] = {}  # by register
    halves: dict[tuple[Forming, int], tuple[int, int]] = {}  # the index and the byte, by register
    for index, operation in enumerate(operations):
        mnemonic = operation.mnemonic
        byte = _constant_operand(operation, constants)
        register = operation.sources[0] if mnemonic in ("cpi", "cp", "cpc") else operation.destination
        if operation.flow is not Flow.NEXT:
            constants.clear()
        for written in _written_registers(operation):
            constants.pop(written, None)
        if byte is None or register is None:
            continue
        forming, is_high = _HALVES[mnemonic]
        if forming is Forming.LOADED:
            constants[register] = byte
        elif is_high != bool(register & 1):
            continue
        if mnemonic == "mov" and operation.sources[0] != _ZERO_REGISTER:
            halves.pop((forming, operation.sources[0]), None)  # that register only carried the byte
        other_index, other_byte = halves.pop((forming, register ^ 1), (None, 0))
        if other_index is None or index - other_index > _FARTHEST_SECOND_HALF:
            halves[forming, register] = index, byte
            continue
        value = byte << 8 | other_byte if register & 1 else other_byte << 8 | byte
        yield Number(
            index, register & ~1, -value & 0xFFFF if forming is Forming.SUBTRACTED else value, forming
        )


def _constant_operand(operation: Operation, constants: dict[int, int]) -> int | None:
    """Return the constant that an instruction takes. The zero register is none: an address's bytes never use it."""
    if operation.mnemonic not in _HALVES:
        return None
    if operation.mnemonic.endswith("i"):
        return operation.immediate
    return constants.get(operation.sources[-1])


def _written_registers(operation: Operation) -> tuple[int, ...]:
    if operation.destination is None:
        return ()
    if operation.mnemonic in _PAIR_WRITERS:
        return operation.destination, operation.destination + 1
    return (operation.destination,)


def first_use(operations: Sequence[Operation], number: Number) -> Operation | None:
    """Return the next instruction that shows what a number is for, if one follows closely.

    That is an access or a call through it, a call that may take it as an argument, a multiplication, or a store of
    its value. Copies of the number are followed, and so are sums with it, which point into the same variable.
    """
    pairs = {number.register}
    for operation in operations[number.position + 1 : number.position + 1 + _FARTHEST_USE]:
        mnemonic, sources = operation.mnemonic, operation.sources
        if mnemonic in ("ld", "st", "lpm", "elpm") and sources[0] in pairs:
            return operation
        if mnemonic in ("mul", "out", "sts") and any(source & ~1 in pairs for source in sources):
            return operation
        if operation.flow in (Flow.INDIRECT_CALL, Flow.INDIRECT_JUMP) and Z in pairs:
            return operation
        may_be_argument = any(pair >= _FIRST_SCRATCH_REGISTER and pair != Y for pair in pairs)
        if may_be_argument and operation.flow in (Flow.CALL, Flow.JUMP, Flow.INDIRECT_CALL):
            return operation if operation.target is not None else None
        if operation.flow in ENDS_OF_BLOCKS or not pairs:
            return None
        if operation.destination is None or mnemonic in ("adc", "adiw", "sbiw", "subi", "sbci"):
            continue
        if mnemonic in ("movw", "add", "mov") and sources[0] & ~1 in pairs:
            pairs.add(operation.destination & ~1)
        elif mnemonic != "add":
            pairs.discard(operation.destination & ~1)
    return None
