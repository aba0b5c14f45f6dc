"""Cortex-M: the reset handler, the interrupts, and the frame that the processor pushes for each."""

from bisect import bisect_left

from footprint.binary.attribution import Piece
from footprint.binary.stack.entries.entry_point import Hardware
from footprint.binary.stack.entries.instructions import first_stack_pointer, listings
from footprint.binary.stack.entries.vector_tables import VectorTable
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import Program

_BASIC_FRAME = 32  # r0 to r3, r12, lr, pc and xPSR
_FPU_FRAME = 104  # and s0 to s15, FPSCR and one more word
# An interrupt of the non-secure side also pushes the other registers of the secure side.
_SECURE_REGISTERS, _SECURE_FPU_REGISTERS = 40, 64
_ALIGNMENT = 8
# Capstone reads Helium's instructions as those of a coprocessor, or not at all.
_MAY_BE_HELIUM = ("ldc", "stc", "cdp", "mcr", "mrc", "mrrc")


def cortex_m_hardware(program: Program, tables: list[VectorTable]) -> Hardware:
    """Return what the tables start. The ELF file's entry point is only for a debugger, where they have a reset."""
    with_fpu = _code_with_fpu(program)
    hardware = Hardware(
        resets={
            table.reset: first_stack_pointer(program, table.reset) or table.stack_pointer
            for table in tables
            if table.reset is not None
        },
        exception_frame=exception_frame(program, has_fpu=bool(with_fpu)),
        without_fpu=_other_functions(program, with_fpu),
        alignment=_ALIGNMENT,
        is_cortex_m=True,
    )
    for table in tables:
        hardware.handlers.update(handler for handler in table.handlers if handler not in hardware.resets)
    return hardware


def exception_frame(program: Program, *, has_fpu: bool) -> int:
    """Return the most that the processor pushes for an interrupt."""
    frame = _FPU_FRAME if has_fpu else _BASIC_FRAME
    if any(section.name == ".gnu.sgstubs" and section.size for section in program.elf.sections):
        frame += _SECURE_REGISTERS + (_SECURE_FPU_REGISTERS if has_fpu else 0)
    return frame


def _code_with_fpu(program: Program) -> list[Piece]:
    """Return the code that uses the FPU's registers. libgcc's unwinder has such code whatever the target."""
    return [
        listing.piece
        for listing in listings(program, _may_be_for_fpu)
        if "_Unwind_" not in listing.piece.owner.name
        and any(
            _is_for_fpu(listing, index)
            for index, (_, size, mnemonic, _) in enumerate(listing.instructions)
            if size == 4 and _may_be_for_fpu(mnemonic)
        )
    ]


def _other_functions(program: Program, pieces: list[Piece]) -> frozenset[str]:
    """Return the names of the functions that run none of some code. Any may run a piece that is not one function."""
    starts = sorted(program.functions)
    for piece in pieces:
        functions_inside = bisect_left(starts, piece.end) - bisect_left(starts, piece.start)
        if functions_inside != 1 and ".cold" not in piece.owner.suffix:
            return frozenset()
    names = frozenset(owner.name for owner in program.functions.values())
    return names.difference(piece.owner.name for piece in pieces)


def _may_be_for_fpu(mnemonic: str) -> bool:
    return not mnemonic or mnemonic[0] == "v" or mnemonic.startswith(_MAY_BE_HELIUM)


def _is_for_fpu(listing: Listing, index: int) -> bool:
    """The FPU and Helium have the encodings of the coprocessors 8 to 15."""
    content = listing.content(index)
    is_coprocessor = content[1] & 0xEC == 0xEC
    return listing.instructions[index][2].startswith("v") or (is_coprocessor and bool(content[3] & 8))
