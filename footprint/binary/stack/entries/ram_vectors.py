"""The handlers that a Cortex-M program installs while it runs, in a vector table in RAM."""

import re
from collections.abc import Iterator

from footprint.binary.stack.entries import notes
from footprint.binary.stack.entries.arguments import ConstantCall, ConstantCalls, argument, function_in_image
from footprint.binary.stack.entries.entry_point import Hardware
from footprint.binary.stack.entries.symbols import Symbols
from footprint.binary.stack.entries.vector_tables import read_vector_table
from footprint.binary.stack.indirect.resolver import IndirectCallResolver
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import Loaded, Sum, Value, alternatives, indexed_address
from footprint.binary.stack.walker import FunctionWalks

_VTOR = 0xE000ED08  # the register that holds the table's address
# An address in the System Control Space: as a literal, as MOV.W's 0xE000E000, or as MOVT's 0xE000.
_SYSTEM_ADDRESS = re.compile(rb"[\xe0-\xed]\x00\xe0|\x4f\xf0\xe0[\x20-\x2e]|\xce\xf2\x00[\x00-\x0e]")
# The second argument of each is a handler.
_INSTALLERS = (
    "irq_set_exclusive_handler",  # pico-sdk
    "irq_add_shared_handler",
    "exception_set_exclusive_handler",
    "NVIC_SetVector",  # CMSIS
    "__NVIC_SetVector",
    "IntRegister",  # TI
    "InstallIRQHandler",  # NXP
    "Cy_SysInt_SetVector",  # Infineon
)
_REMOVER = "irq_remove_handler"  # it puts back a handler that was installed before
_SIZE_OF_SYSTEM_VECTORS, _SIZE_OF_FULL_TABLE = 64, 1024


def add_installed_handlers(
    hardware: Hardware,
    *,
    program: Program,
    symbols: Symbols,
    walks: FunctionWalks,
    resolver: IndirectCallResolver,
    known_tables: set[int],
) -> None:
    """Add the handlers of each table that VTOR is set to, and those that code stores in one."""
    calls = ConstantCalls(program, resolver)
    installers = symbols.functions(*_INSTALLERS)
    skipped = {*installers, *symbols.functions(_REMOVER)}
    users = set(_users_of_system_registers(program))
    tables = [
        call.values[0]
        for function in sorted(users)
        for place, value in walks.with_registers(function).stores
        if place == _VTOR
        for call in calls.trace(function, [value])
    ]
    in_ram = []
    for address in sorted(set(filter(None, tables))):
        piece = program.piece_at(address)
        if piece is None:
            in_ram.append(range(address, address + _SIZE_OF_FULL_TABLE))
            continue
        if address not in known_tables:
            table = read_vector_table(program, address)
            hardware.handlers.update(handler for handler in table.handlers if handler not in hardware.resets)
        if not program.is_constant(piece):
            in_ram.append(range(address, max(piece.end, address + _SIZE_OF_SYSTEM_VECTORS)))
    if in_ram:
        users.update(function for table in in_ram for function in _users_of(program, table.start))
        users.update(taker for takers in resolver.takers.by_code.values() for taker in takers)
        users.intersection_update(program.functions)

    installed = [
        call for function in installers for call in calls.trace(function, [argument(1)], skipped=skipped)
    ]
    stored = [
        call
        for function in sorted(users - skipped)
        for place, value in sorted(walks.with_registers(function).stores, key=repr)
        if any(_is_in_table(option, in_ram) for option in alternatives(place))
        for call in calls.trace(function, [value], skipped=skipped)
    ]
    _add(program, hardware, [*installed, *stored])
    if in_ram or installed or stored or None in tables:
        hardware.notes.append(notes.RAM_VECTORS)


def _add(program: Program, hardware: Hardware, calls: list[ConstantCall]) -> None:
    for call in calls:
        handler = function_in_image(program, call.values[0])
        if handler is not None and handler not in hardware.resets:
            hardware.handlers[handler] += 1
    if unknown := [call.caller for call in calls if call.values[0] is None]:
        hardware.notes.append(notes.unknown_handlers(program, unknown))


def _users_of_system_registers(program: Program) -> Iterator[int]:
    """Following the registers of every function would take too long, so look at the bytes first."""
    for piece in program.code_pieces:
        end = program.after_padding(piece.end)
        following = program.piece_at(end)
        if following and following.owner.is_label and following.section == piece.section:
            end = following.end  # its literal pool, where the function's size leaves that out
        content = program.space.read(piece.section, piece.start, end)
        if piece.start in program.functions and _SYSTEM_ADDRESS.search(content):
            yield piece.start


def _users_of(program: Program, address: int) -> Iterator[int]:
    number = program.space.piece_at(address)
    for reference in program.graph.references if number is not None else ():
        if number == reference.target:
            yield program.space.pieces[reference.source].start


def _is_in_table(place: Value, tables: list[range]) -> bool:
    base = place.base if isinstance(place, Sum) else place
    if isinstance(base, Loaded) and base.address == _VTOR:
        return True
    indexed = indexed_address(place)
    address = indexed[0] if indexed else place
    return isinstance(address, int) and any(address in table for table in tables)
