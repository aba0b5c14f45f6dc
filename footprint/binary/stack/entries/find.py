"""Finding a program's entry points."""

from collections.abc import Sequence

from footprint.binary.stack.entries.entry_point import EntryPoint, EntryPoints
from footprint.binary.stack.indirect.resolver import IndirectCallResolver
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import EntryKind
from footprint.binary.stack.settings import StackSettings


def find_entry_points(
    program: Program, resolver: IndirectCallResolver, settings: StackSettings, given: Sequence[str]
) -> EntryPoints:
    """Return the entry points that were detected or configured, or those that are `given` in their place."""
    size = settings.rules.size if isinstance(settings.rules.size, int) else None
    if given:
        entries = [
            EntryPoint(program.owner_at(address).name, EntryKind.GIVEN, address, size)
            for name in given
            for address in settings.names.require_functions(name)
        ]
        return EntryPoints(tuple(entries), size)
    reset = program.space.without_thumb_bit(program.elf.entry)
    return EntryPoints((EntryPoint(program.owner_at(reset).name, EntryKind.RESET, reset, size),), size)
