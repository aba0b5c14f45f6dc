"""What comes on top of a task's own frames when it is interrupted or switched out."""

from collections.abc import Iterator
from typing import NamedTuple

from footprint.binary.elf import EM_ARM
from footprint.binary.stack.entries import kernels, zephyr
from footprint.binary.stack.entries.cortex_m import exception_frame
from footprint.binary.stack.entries.entry_point import (
    EXCEPTION_FRAME_LABEL,
    SAVED_CONTEXT_LABEL,
    Hardware,
    labelled,
)
from footprint.binary.stack.entries.instructions import find_instructions
from footprint.binary.stack.entries.symbols import Symbols
from footprint.binary.stack.function import Transfer
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import PathStep
from footprint.binary.stack.walker import FunctionWalks

# What a Cortex-M kernel saves besides the exception frame.
_CORE_REGISTERS = 36  # r4 to r11 and lr
_FPU_REGISTERS = 64  # s16 to s31
_ARMV8_M_REGISTERS = 12  # PSPLIM, CONTROL and the secure context
_POINTER_AUTHENTICATION_KEY = 16


class TaskContext(NamedTuple):
    """The same for all tasks of a program. See `EntryPoint`."""

    above: tuple[PathStep, ...] = ()
    above_without_fpu: tuple[PathStep, ...] | None = None
    takes_interrupts: bool = False


def find_task_context(
    program: Program, symbols: Symbols, walks: FunctionWalks, hardware: Hardware
) -> TaskContext:
    """Whole interrupts are charged to a task, unless they are known to run on another stack."""
    if hardware.is_cortex_m:
        return _of_cortex_m(program, symbols, hardware)
    names = [program.owner_at(handler).name for handler in hardware.handlers]
    if names and all(name.startswith("freertos_risc_v_") for name in names):
        saved = max(walks.of(handler).frame for handler in hardware.handlers)
        return TaskContext(labelled(SAVED_CONTEXT_LABEL, saved))
    return TaskContext(takes_interrupts=True)


def writers_of(program: Program, register: str) -> set[int]:
    """Return the functions that write a special register of a Cortex-M, such as psp."""
    writes = find_instructions(program, "msr") if program.elf.machine == EM_ARM else ()
    return {
        listing.piece.start
        for listing, index in writes
        if listing.instructions[index][3].lower().startswith(f"{register},")
    }


def find_switching_handlers(program: Program, walks: FunctionWalks, hardware: Hardware) -> Iterator[int]:
    """Yield the handlers that switch tasks, and return by a jump to the EXC_RETURN that the task had saved."""
    suspects = [
        handler
        for handler in hardware.handlers
        if hardware.is_cortex_m
        and {site.transfer for site in walks.of(handler).calls.values() if site.is_indirect}
        == {Transfer.JUMP}
    ]
    if suspects:
        yield from writers_of(program, "psp").intersection(suspects)


def _of_cortex_m(program: Program, symbols: Symbols, hardware: Hardware) -> TaskContext:
    """Handlers run on the main stack, and a kernel gives its tasks the process stack.

    FreeRTOS and Zephyr save the FPU's registers only for a task that has used them.
    """
    frame = labelled(EXCEPTION_FRAME_LABEL, hardware.exception_frame)
    basic_frame = labelled(EXCEPTION_FRAME_LABEL, exception_frame(program, has_fpu=False))
    if zephyr.is_zephyr(symbols):
        return TaskContext(frame, basic_frame)  # the rest goes into its struct k_thread
    if not writers_of(program, "psp"):
        moves = find_instructions(program, "mov", "mov.w", "ldr", "ldr.w", "msr")
        if any(_loads_stack_pointer(listing, index) for listing, index in moves):
            return TaskContext(takes_interrupts=True)
        return TaskContext(frame)
    saved = _CORE_REGISTERS
    if writers_of(program, "psplim") or "vRestoreContextOfFirstTask" in symbols:
        saved += _ARMV8_M_REGISTERS
    if "vApplicationGenerateTaskRandomPacKey" in symbols:
        saved += _POINTER_AUTHENTICATION_KEY
    most = frame + labelled(SAVED_CONTEXT_LABEL, saved + (_FPU_REGISTERS if frame != basic_frame else 0))
    is_freertos = any(name in symbols for name in kernels.FREERTOS_MARKS)
    return TaskContext(most, basic_frame + labelled(SAVED_CONTEXT_LABEL, saved) if is_freertos else None)


def _loads_stack_pointer(listing: Listing, index: int) -> bool:
    """Return whether an instruction takes the stack pointer from a variable or an argument, as coroutines do."""
    mnemonic, operands = listing.instructions[index][2:]
    destination, _, source = operands.lower().partition(", ")
    if destination not in ("sp", "msp"):
        return False
    for earlier in range(index - 1, -1, -1) if not mnemonic.startswith("ldr") else [index]:
        mnemonic, operands = listing.instructions[earlier][2:]
        if earlier == index or (operands.startswith(f"{source},") and not mnemonic.startswith("str")):
            return bool(mnemonic.startswith("ldr")) and "[pc" not in operands
    return True
