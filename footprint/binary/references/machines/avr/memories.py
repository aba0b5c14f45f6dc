"""What a 16-bit number points to in each of an AVR's memories."""

from enum import Enum, auto
from typing import NamedTuple

from footprint.binary.attribution import Piece
from footprint.binary.figures import PADDING, RESERVED
from footprint.binary.references.address_space import DATA, AddressSpace
from footprint.binary.references.machines.avr.instructions import decode

_RAM_BASE, _EEPROM_BASE = 0x800000, 0x810000
# Newer devices show their flash among the data, and the linker puts .rodata at one of these.
_MAPPED_FLASH_BASES = (0, 0xA00000)
_VTABLE_HEADER_SIZE = 4  # an object points past the offset-to-top and the typeinfo


class AvrMemory(Enum):
    """How a number may be meant."""

    DATA = auto()  # for LD and ST
    FLASH = auto()  # for LPM
    FUNCTION = auto()  # in words
    EEPROM = auto()


class AvrPointee(NamedTuple):
    """What lies where a number points."""

    memory: AvrMemory
    number: int  # of the piece
    piece: Piece
    address: int  # in the ELF file
    is_start: bool  # of a function, a variable, a string or a vtable's entries


class AvrMemories:
    """The memories of one program."""

    def __init__(self, space: AddressSpace) -> None:
        self._space = space
        self._trampolines = range(
            space.symbol_address("__trampolines_start") or 0, space.symbol_address("__trampolines_end") or 0
        )
        self._starts: dict[int, list[AvrPointee]] = {}

    def starts(self, value: int) -> list[AvrPointee]:
        """Return all that starts where a number points, in RAM or in flash."""
        if value not in self._starts:
            memories = (AvrMemory.DATA, AvrMemory.FLASH, AvrMemory.FUNCTION)
            pointees = [self.find(memory, value) for memory in memories]
            self._starts[value] = [pointee for pointee in pointees if pointee and pointee.is_start]
        return self._starts[value]

    def find(self, memory: AvrMemory, value: int) -> AvrPointee | None:
        """Return what a number points to in one memory, or None if nothing that a pointer could mean is there."""
        if memory is AvrMemory.EEPROM:
            return self._data(memory, _EEPROM_BASE + value)
        if not value:
            return None
        if memory is AvrMemory.FUNCTION:
            return self._function(2 * value)
        if memory is AvrMemory.FLASH:
            return self._data(memory, value) if value not in self._trampolines and value < _RAM_BASE else None
        for base in _MAPPED_FLASH_BASES:
            pointee = self._data(memory, base + value)
            if pointee and pointee.piece.section.name == ".rodata":
                return pointee
        return self._data(memory, _RAM_BASE + value)

    def _function(self, address: int) -> AvrPointee | None:
        """A pointer reaches 128 KiB. For a function beyond that, it points to a JMP that the linker adds."""
        space = self._space
        number = space.piece_at(address)
        if number is not None and address in self._trampolines:
            jump = decode(space.read(space.pieces[number].section, address, address + 4), 0, address)
            address = jump.target or 0
            number = space.piece_at(address) if jump.mnemonic == "jmp" else None
        if number is None or space.mode_at(space.pieces[number], address) == DATA:
            return None
        return AvrPointee(
            AvrMemory.FUNCTION, number, space.pieces[number], address, space.is_symbol_start(address)
        )

    def _data(self, memory: AvrMemory, address: int) -> AvrPointee | None:
        space = self._space
        number = space.piece_at(address)
        if number is None:
            return None
        piece = space.pieces[number]
        if piece.owner.name in (PADDING, RESERVED) or space.mode_at(piece, address) != DATA:
            return None
        if is_vtable(piece):
            is_start = address == piece.start + _VTABLE_HEADER_SIZE
        elif piece.owner.is_label and address > piece.start:
            before, first = space.read(piece.section, address - 1, address + 1).ljust(2, b"\0")
            is_start = before == 0 and first != 0
        else:
            is_start = address == piece.start
        return AvrPointee(memory, number, piece, address, is_start)


def is_vtable(piece: Piece) -> bool:
    """Return whether a piece is a C++ class's table of virtual functions."""
    return piece.symbol is not None and piece.symbol.name.startswith(("_ZTV", "_ZTC"))


def is_round(value: int) -> bool:
    """Return whether a number is of the kind that people choose: 256, 255, 500."""
    return value.bit_count() == 1 or (value + 1).bit_count() == 1 or value % 50 == 0
