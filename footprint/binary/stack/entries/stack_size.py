"""The size of a stack, from the sections and symbols that toolchains use for it. Nothing here is a guess."""

import re
from collections.abc import Iterator

from footprint.binary.elf import EM_AVR, SHF_WRITE, STT_OBJECT, STT_SECTION, Symbol
from footprint.binary.stack.entries.symbols import Symbols
from footprint.binary.stack.program import Program

_SECTION = re.compile(
    r"[._]*(?:(?:main|user|sys|system|msp|co|c)_?)?stack(?:_dummy|_section|_area|_mem)?|ARM_LIB_STACK", re.I
)
# The two ends of a stack, in either order. pico-sdk has both of the first two, and its __StackLimit ends the heap.
_ENDS = (
    ("__StackBottom", "__StackTop"),
    ("__StackLimit", "__StackTop"),
    ("CSTACK$$Base", "CSTACK$$Limit"),
    ("STACK$$Base", "STACK$$Limit"),
    ("Image$$ARM_LIB_STACK$$ZI$$Base", "Image$$ARM_LIB_STACK$$ZI$$Limit"),
    ("_vStackBase", "_vStackTop"),
    ("_sstack", "_estack"),
    ("__stack_limit", "__stack"),
    ("_susrstack", "_eusrstack"),
    *(
        (f"{before}stack_{low}{after}", f"{before}stack_{high}{after}")
        for low, high in (("bottom", "top"), ("limit", "top"), ("start", "end"), ("begin", "end"))
        for before, after in (("__", "__"), ("__", ""), ("_", ""), ("", ""))
    ),
)
_SIZES = (
    "_Min_Stack_Size",
    "__stack_size",
    "__stack_size__",
    "_stack_size",
    "__STACK_SIZE",
    "_STACK_SIZE",
    "STACK_SIZE",
    "Stack_Size",
    "_StackSize",
    "__StackSize",
)
_AVR_RAM = 0x800000  # where the ELF file puts the data addresses
_MOST_BYTES_LEFT_AT_TOP = 16  # as with &stack[SIZE - 1], rounded down


def main_stack_size(program: Program, symbols: Symbols, stack_pointer: int | None) -> int | None:
    """Return the size of the stack that a program starts on, or None if nothing gives it.

    What holds the first stack pointer is the best evidence. Many linker scripts only keep room for the stack, which
    then starts at the end of RAM. That room is what the program is promised.
    """
    if program.elf.machine == EM_AVR:
        return _free_ram_of_avr(symbols)
    sections, between_symbols = list(_sections(program)), list(_between_symbols(symbols))
    if stack_pointer is not None:
        array = symbols.variable_at(stack_pointer - 1)
        is_at_end = array and array.address + array.size - stack_pointer <= _MOST_BYTES_LEFT_AT_TOP
        if array and is_at_end and "heap" not in array.name.lower():
            return stack_pointer - array.address
        for stack in (*between_symbols, *sections):
            if stack_pointer - 1 in stack:
                return stack_pointer - stack.start
        between_symbols = []  # they are of another stack
    sizes = (*map(_length, between_symbols), *map(symbols.number, _SIZES), *map(_length, sections))
    return next(filter(None, sizes), None)


def room_below(program: Program, stack_pointer: int | None) -> int | None:
    """Return the bytes from the first stack pointer down to the nearest variable, or to the start of its region.

    This is no size, because a heap may take any of it. But a stack that needs more cannot fit.
    """
    if stack_pointer is None:
        return None
    floors = [
        region.origin
        for region in program.image.regions
        if region.origin is not None and 0 < stack_pointer - region.origin <= (region.length or 0)
    ]
    floors += [
        piece.end
        for piece in program.space.pieces
        if piece.section.flags & SHF_WRITE and piece.end <= stack_pointer and _is_variable(piece.symbol)
    ]
    return stack_pointer - max(floors) if floors else None


def _is_variable(symbol: Symbol | None) -> bool:
    """Start-up code may declare the room for a heap or a stack as one."""
    if symbol is None or symbol.type != STT_OBJECT or not symbol.size:
        return False
    return not re.search("heap|stack", symbol.name, re.I)


def _length(stack: range) -> int:
    return stack.stop - stack.start


def _sections(program: Program) -> Iterator[range]:
    """Keil's STACK is an input section, which the ELF file keeps as a symbol."""
    for section in program.elf.sections:
        if section.size and _SECTION.fullmatch(section.name):
            yield range(section.address, section.end)
    for symbol in program.elf.symbols:
        if symbol.type == STT_SECTION and symbol.size and _SECTION.fullmatch(symbol.name):
            yield range(symbol.address, symbol.address + symbol.size)


def _between_symbols(symbols: Symbols) -> Iterator[range]:
    """A variable that is called `stack_top` holds an address, and is none."""
    for names in _ENDS:
        ends = [symbol.address for name in names for symbol in symbols.named(name)[:1] if not symbol.size]
        if len(ends) == len(names) and ends[0] != ends[1]:
            yield range(min(ends), max(ends))


def _free_ram_of_avr(symbols: Symbols) -> int | None:
    """The stack has all RAM after the variables, unless it shares that with a heap."""
    last, first = symbols.value("__stack"), symbols.value("__heap_start") or symbols.value("_end")
    if last is None or first is None or "malloc" in symbols or "__brkval" in symbols:
        return None
    size = last % _AVR_RAM + 1 - first % _AVR_RAM
    return size if size > 0 else None
