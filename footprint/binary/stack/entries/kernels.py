"""What is known of each kernel: the functions that create a task, and those that switch between stacks."""

from collections.abc import Iterator
from typing import NamedTuple

from footprint.binary.references.address_space import THUMB_BIT
from footprint.binary.stack.entries.arguments import argument, member
from footprint.binary.stack.entries.symbols import Symbols
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import Value

# Each leaves for the first task's stack, and never comes back.
SCHEDULER_STARTS = (
    "prvPortStartFirstTask",  # FreeRTOS
    "prvStartFirstTask",
    "vPortStartFirstTask",
    "vStartFirstTask",
    "vRestoreContextOfFirstTask",
    "xPortStartFirstTask",
    "z_thread_entry",  # Zephyr
)
# Each goes on with another stack, and comes back with the stack pointer as it was.
CONTEXT_SWITCHES = (
    "xPortStartScheduler",  # FreeRTOS
    "vPortYield",
    "vPortYieldFromTick",
    "vPortYieldFromISR",
    "freertos_risc_v_trap_handler",
    "freertos_risc_v_exception_handler",
    "freertos_risc_v_interrupt_handler",
    "freertos_risc_v_mtimer_interrupt_handler",
    "_frxt_dispatch",
    "z_riscv_switch",  # Zephyr
    "z_arm64_context_switch",
    "xtensa_switch",
    "_isr_wrapper",
    "isr_pendsv",  # RIOT
    "thread_yield_higher",
    "avr8_exit_isr",
    "cpu_switch_context_exit",
)
INTERRUPT_STACK = "xISRStack"  # FreeRTOS on RISC-V
# A program that has one of these symbols has tasks.
FREERTOS_MARKS = ("pxCurrentTCB", "pxCurrentTCBs")
KERNEL_MARKS = (*FREERTOS_MARKS, "z_main_thread", "sched_threads")
# They pass their task in a variable, which code without optimisation keeps on the stack.
OWN_TASKS = {"prvCreateIdleTasks": ("prvIdleTask", "prvPassiveIdleTask")}
# FreeRTOS asks the application for the static stacks of its own tasks. The size is returned through argument 2.
STATIC_MEMORY_HOOKS = {
    "prvIdleTask": "vApplicationGetIdleTaskMemory",
    "prvPassiveIdleTask": "vApplicationGetPassiveIdleTaskMemory",
    "prvTimerTask": "vApplicationGetTimerTaskMemory",
}

_FREERTOS_CREATORS = (
    *(f"xTaskCreate{how}{where}" for how in ("", "Static") for where in ("", "AffinitySet", "PinnedToCore")),
    "xTaskCreatePinnedToCoreWithCaps",
    "xTaskGenericCreate",
    "prvCreateTask",  # these remain where link-time optimisation inlines the others
    "prvCreateStaticTask",
    "prvInitialiseNewTask",
)
_ESPRESSIF_MARKS = ("xTaskCreatePinnedToCore", "call_start_cpu0", "call_start_cpu")
_RIOT_THREAD_WORDS = 18  # thread_t with every module, a marker, and their alignment


class Creator(NamedTuple):
    """A function that creates a task."""

    address: int
    function: Value  # in terms of its arguments
    size: Value
    unit: int = 1  # the bytes that the size counts in
    kept: int = 0  # the most bytes of the stack that the kernel keeps for itself


def find_creators(program: Program, symbols: Symbols) -> Iterator[Creator]:
    """Yield the program's functions that create a task."""
    word = program.processor.register_size
    unit = 1 if any(name in symbols for name in _ESPRESSIF_MARKS) else word
    # FreeRTOS starts at the last word, and rounds down. On AVR it puts three marker bytes there.
    kept = {1: 3, 4: 8 if program.processor.link_register == "lr" else 16}.get(word, 16)
    for address in symbols.functions(*_FREERTOS_CREATORS):
        yield Creator(address, argument(0), argument(2), unit, kept)
    for address in symbols.functions("xTaskCreateRestricted", "xTaskCreateRestrictedStatic"):
        yield Creator(address, member(0, 0, word), member(0, 2 * word, 2), unit, kept)
    for address in symbols.functions("osThreadNew"):  # CMSIS-RTOS 2
        yield Creator(address, argument(0), member(2, 5 * word, word), kept=kept)
    for address in symbols.functions("z_setup_new_thread", "z_impl_k_thread_create"):
        yield Creator(address, argument(3), argument(2))
    for function in symbols.functions("work_queue_main"):
        pointer = function | THUMB_BIT if program.processor.function_at(function) is None else function
        for address in symbols.functions("k_work_queue_start"):
            yield Creator(address, pointer, argument(2))
    for address in symbols.functions("thread_create") if "sched_threads" in symbols else ():
        yield Creator(
            address, argument(4), argument(1), kept=_RIOT_THREAD_WORDS * program.processor.pointer_size
        )
