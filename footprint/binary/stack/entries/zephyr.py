"""Zephyr: its static threads, its table of interrupt handlers, and the options that the ELF file records."""

from collections import Counter
from collections.abc import Iterator

from footprint.binary.stack.entries.arguments import function_in_image
from footprint.binary.stack.entries.symbols import Symbols
from footprint.binary.stack.program import Program

THREAD_WRAPPER, INTERRUPT_WRAPPER = "z_thread_entry", "_isr_wrapper"
# They create the static threads from a table, which is read here instead.
STATIC_THREAD_CREATORS = ("bg_thread_main", "z_init_static_threads")
KERNEL_THREADS = {"bg_thread_main": "CONFIG_MAIN_STACK_SIZE", "idle": "CONFIG_IDLE_STACK_SIZE"}
_STATIC_THREAD = "_k_thread_data_"
_SENTINEL = 4


def is_zephyr(symbols: Symbols) -> bool:
    """Return whether a program has Zephyr's threads."""
    return THREAD_WRAPPER in symbols and "CONFIG_ISR_STACK_SIZE" in symbols


def static_threads(program: Program) -> Iterator[tuple[int, int | None]]:
    """Yield the function and the stack size of each K_THREAD_DEFINE: a _static_thread_data's words 3 and 2."""
    word = program.processor.pointer_size
    for symbol in program.elf.symbols:
        if symbol.name.startswith(_STATIC_THREAD) and symbol.size:
            function = function_in_image(program, program.read(symbol.address + 3 * word, word))
            if function is not None:
                yield function, program.read(symbol.address + 2 * word, 4)


def interrupt_handlers(program: Program, symbols: Symbols) -> Counter[int]:
    """Return the handlers that the wrapper finds in _sw_isr_table, or none if they can change at run time."""
    if "CONFIG_DYNAMIC_INTERRUPTS" in symbols:
        return Counter()
    word = program.processor.pointer_size
    places = [
        place
        for table in symbols.named("_sw_isr_table")
        for place in range(table.address + word, table.address + table.size, 2 * word)
    ]
    functions = [function_in_image(program, program.read(place, word)) for place in places]
    handlers = Counter(function for function in functions if function is not None)
    return handlers if handlers.total() == len(places) else Counter()


def bytes_kept(symbols: Symbols) -> int:
    """Return what the options take from each thread's stack. A guard is not part of its size."""
    sentinel = _SENTINEL if "CONFIG_STACK_SENTINEL" in symbols else 0
    return sentinel + (symbols.number("CONFIG_STACK_POINTER_RANDOM") or 0)
