"""Programs that an operating system starts, and shared libraries."""

from footprint.binary.elf import ET_DYN
from footprint.binary.references.relocations import exported_addresses
from footprint.binary.stack.entries import notes
from footprint.binary.stack.entries.arguments import function_in_image
from footprint.binary.stack.entries.entry_point import Hardware
from footprint.binary.stack.entries.symbols import Symbols
from footprint.binary.stack.program import Program

_STARTERS = ("__libc_start_main", "__uClibc_main", "__libc_init", "__libc_start1")
_TOOLCHAINS_CONSTRUCTORS = ("frame_dummy", "init_cacheinfo", "init_have_lse_atomics")
_TOOLCHAINS_HOOKS = ("__do_global_dtors_aux", "_init", "_fini")


def hosted_hardware(program: Program, symbols: Symbols) -> Hardware | None:
    """Return `main` and the constructors if a C library calls them, or else what a shared library exports."""
    imports = program.loader_slots.imports.values()
    is_started = any(name in symbols or name in imports for name in _STARTERS)
    if is_started and (functions := symbols.functions("main")):
        functions += _constructors(program, symbols)
        hooks = symbols.functions(*_TOOLCHAINS_CONSTRUCTORS, *_TOOLCHAINS_HOOKS)
        return Hardware(
            dict.fromkeys(functions), runtime_hooks=hooks, has_one_stack=False, notes=[notes.HOSTED]
        )
    if program.elf.type == ET_DYN and not program.elf.entry:
        exported = map(program.space.without_thumb_bit, exported_addresses(program.elf).values())
        if functions := sorted(address for address in exported if address in program.functions):
            return Hardware(dict.fromkeys(functions), has_one_stack=False, notes=[notes.LIBRARY])
    return None


def _constructors(program: Program, symbols: Symbols) -> list[int]:
    table, size = program.elf.section(".init_array"), program.processor.pointer_size
    places = range(table.address, table.end, size) if table else ()
    functions = [function_in_image(program, program.read(place, size)) for place in places]
    skipped = symbols.functions(*_TOOLCHAINS_CONSTRUCTORS)
    return [function for function in functions if function is not None and function not in skipped]
