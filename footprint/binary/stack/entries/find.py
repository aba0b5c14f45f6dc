"""Finding a program's entry points."""

from collections.abc import Sequence

from footprint.binary.elf import EM_ARM
from footprint.binary.stack.entries.cortex_m import cortex_m_hardware
from footprint.binary.stack.entries.entry_point import (
    EXCEPTION_FRAME_LABEL,
    EntryPoint,
    EntryPoints,
    Hardware,
)
from footprint.binary.stack.entries.stack_size import configured_size, main_stack_size
from footprint.binary.stack.entries.symbols import Symbols
from footprint.binary.stack.entries.vector_tables import find_vector_tables
from footprint.binary.stack.indirect.resolver import IndirectCallResolver
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import EntryKind, PathStep
from footprint.binary.stack.settings import StackSettings


def find_entry_points(
    program: Program, resolver: IndirectCallResolver, settings: StackSettings, given: Sequence[str]
) -> EntryPoints:
    """Return the entry points that were detected or configured, or those that are `given` in their place."""
    symbols = Symbols(program)
    tables = find_vector_tables(program) if program.elf.machine == EM_ARM else []
    hardware = cortex_m_hardware(program, tables) if tables else Hardware({})
    if not hardware.resets:
        hardware.resets[program.space.without_thumb_bit(program.elf.entry)] = None
    stack_pointer = next(iter(hardware.resets.values()))
    if settings.rules.size is None:
        size = main_stack_size(program, symbols, stack_pointer)
    else:
        size = configured_size(program, settings, settings.rules.size, key="size")
    if given:
        entries = [
            EntryPoint(program.owner_at(address).name, EntryKind.GIVEN, address, size)
            for name in given
            for address in settings.names.require_functions(name)
        ]
        return EntryPoints(tuple(entries))
    entries = [
        EntryPoint(program.owner_at(reset).name, EntryKind.RESET, reset, size) for reset in hardware.resets
    ]
    frame = (PathStep(EXCEPTION_FRAME_LABEL, None, hardware.exception_frame),)
    entries += [
        EntryPoint(program.owner_at(handler).name, EntryKind.INTERRUPT, handler, size, frame, vectors=vectors)
        for handler, vectors in hardware.handlers.items()
    ]
    return EntryPoints(tuple(entries), hardware.alignment, -(stack_pointer or 0) % hardware.alignment)
