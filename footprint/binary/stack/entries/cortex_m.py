"""Cortex-M: the reset handler, the interrupts, and the frame that the processor pushes for each."""

from footprint.binary.stack.entries.entry_point import Hardware
from footprint.binary.stack.entries.instructions import first_stack_pointer, listings
from footprint.binary.stack.entries.vector_tables import VectorTable
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import Program

BASIC_FRAME = 32  # r0 to r3, r12, lr, pc and xPSR
FPU_FRAME = 104  # and s0 to s15, FPSCR and one more word
# An interrupt of the non-secure side also pushes the other registers of the secure side.
_SECURE_REGISTERS, _SECURE_FPU_REGISTERS = 40, 64
_ALIGNMENT = 8
# Capstone reads Helium's instructions as those of a coprocessor, or not at all.
_MAY_BE_HELIUM = ("ldc", "stc", "cdp", "mcr", "mrc", "mrrc")


def cortex_m_hardware(program: Program, tables: list[VectorTable]) -> Hardware:
    """Return what the tables start. The ELF file's entry point is only for a debugger, where they have a reset."""
    hardware = Hardware(
        resets={
            table.reset: first_stack_pointer(program, table.reset) or table.stack_pointer
            for table in tables
            if table.reset is not None
        },
        exception_frame=_exception_frame(program),
        alignment=_ALIGNMENT,
        is_cortex_m=True,
    )
    for table in tables:
        hardware.handlers.update(handler for handler in table.handlers if handler not in hardware.resets)
    return hardware


def _exception_frame(program: Program) -> int:
    has_fpu = _uses_fpu(program)
    frame = FPU_FRAME if has_fpu else BASIC_FRAME
    if any(section.name == ".gnu.sgstubs" and section.size for section in program.elf.sections):
        frame += _SECURE_REGISTERS + (_SECURE_FPU_REGISTERS if has_fpu else 0)
    return frame


def _uses_fpu(program: Program) -> bool:
    """Return whether any code uses the FPU's registers. libgcc's unwinder has such code whatever the target."""
    return any(
        _is_for_fpu(listing, index)
        for listing in listings(program)
        if "_Unwind_" not in listing.piece.owner.name
        for index, (_, size, mnemonic, _) in enumerate(listing.instructions)
        if size == 4 and (not mnemonic or mnemonic[0] == "v" or mnemonic.startswith(_MAY_BE_HELIUM))
    )


def _is_for_fpu(listing: Listing, index: int) -> bool:
    """The FPU and Helium have the encodings of the coprocessors 8 to 15."""
    content = listing.content(index)
    is_coprocessor = content[1] & 0xEC == 0xEC
    return listing.instructions[index][2].startswith("v") or (is_coprocessor and bool(content[3] & 8))
