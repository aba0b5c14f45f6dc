"""RISC-V and AArch64: the handlers to which a system register points, and those that return from a trap."""

from bisect import bisect_right
from collections.abc import Iterator

from footprint.binary.references.machines.operation import Flow
from footprint.binary.references.roots import RootKind
from footprint.binary.stack.entries import notes
from footprint.binary.stack.entries.arguments import ConstantCall, ConstantCalls
from footprint.binary.stack.entries.entry_point import Hardware
from footprint.binary.stack.entries.instructions import find_instructions, value_before
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import Program
from footprint.binary.stack.walker import FunctionWalks

_VECTOR_REGISTERS = (0x305, 0x105, 0x307, 0x7EC)  # mtvec, stvec, CLIC's mtvt, and Nuclei's mtvt2
_MODE_BITS = 3
_MOST_RISCV_VECTORS = 1024
_ALL_INTERRUPTS = 1024  # the vectors of a handler that serves every interrupt
_AARCH64_VECTORS = range(0, 0x800, 0x80)


def add_riscv_handlers(
    hardware: Hardware, program: Program, walks: FunctionWalks, calls: ConstantCalls
) -> None:
    """Add what mtvec leads to, and each other function that ends in MRET."""
    vectors = [
        call
        for listing, index in find_instructions(program, "csrw", "csrrw")
        if int.from_bytes(listing.content(index), "little") >> 20 in _VECTOR_REGISTERS
        for call in _written(program, calls, listing, index)
    ]
    tables = {call.values[0] & ~_MODE_BITS for call in vectors if call.values[0] is not None}
    for table in sorted(tables):
        handlers = _riscv_table(program, table)
        hardware.handlers.update({handlers[0]: _ALL_INTERRUPTS} if len(handlers) == 1 else handlers)
    if not tables:
        for number, kind in program.graph.root_pieces.items():
            if kind is RootKind.VECTOR_TABLE:
                hardware.handlers.update(_riscv_table(program, program.space.pieces[number].start))

    starts = sorted({*program.functions, *hardware.handlers, *hardware.resets})
    returning = set()
    for listing, index in find_instructions(program, "mret", "sret"):
        position = bisect_right(starts, listing.instructions[index][0])
        if position and not walks.of(starts[position - 1]).pops_callers_frame:
            returning.add(starts[position - 1])
    for function in sorted(returning.difference(hardware.handlers)):
        hardware.handlers[function] = 1
    for reset in hardware.resets:
        del hardware.handlers[reset]
    _note_unknown(hardware, program, vectors)


def add_aarch64_handlers(hardware: Hardware, program: Program, calls: ConstantCalls) -> None:
    """Add the code in each slot of the tables to which VBAR points."""
    vectors = [
        call
        for listing, index in find_instructions(program, "msr")
        if listing.instructions[index][3].lower().startswith("vbar_el")
        for call in _written(program, calls, listing, index)
    ]
    for table in sorted({call.values[0] for call in vectors if call.values[0] is not None}):
        for slot in (table + offset for offset in _AARCH64_VECTORS):
            listing = program.listing_at(slot)
            if listing and listing.has_instruction_at(slot):
                index = listing.index_of[slot]
                if any(listing.content(index)) and not program.processor.is_padding(listing, index):
                    hardware.handlers[_jump_target(program, slot) or slot] = _ALL_INTERRUPTS
    _note_unknown(hardware, program, vectors)


def _note_unknown(hardware: Hardware, program: Program, vectors: list[ConstantCall]) -> None:
    if unknown := [call.caller for call in vectors if call.values[0] is None]:
        hardware.notes.append(notes.unknown_handlers(program, unknown))


def _written(program: Program, calls: ConstantCalls, listing: Listing, index: int) -> Iterator[ConstantCall]:
    """Yield what an instruction writes to a system register. The one before it may have set the mode's bits."""
    register = listing.instructions[index][3].rpartition(" ")[2]
    for earlier in range(index - 1, -1, -1):
        mnemonic, operands = listing.instructions[earlier][2:]
        if operands.startswith(f"{register},"):
            if mnemonic == "ori":
                index, register = earlier, operands.split(", ")[1]
            break
    return calls.trace(listing.piece.start, [value_before(program, listing, index, register)])


def _riscv_table(program: Program, start: int) -> list[int]:
    """Return the handlers of a table of jumps or of addresses. Any other code is itself the handler."""
    handlers = []
    size = program.processor.pointer_size
    address = start
    for _ in range(_MOST_RISCV_VECTORS):
        if address != start and address in program.functions and program.code_piece_at(address):
            break
        if listing := program.listing_at(address):
            if not listing.has_instruction_at(address):
                break
            index = listing.index_of[address]
            if (target := _jump_target(program, address)) is not None:
                handlers.append(target)
            elif address == start or not program.processor.is_padding(listing, index):
                is_slot = address == start or listing.piece.start <= start  # the last may hold its handler
                return [*handlers, address] if is_slot else handlers
            address += 4
            continue
        word = program.read(address, size)
        if word is None or (word and not program.code_piece_at(word)):
            break
        if word:
            handlers.append(word)
        address += size
    return handlers


def _jump_target(program: Program, address: int) -> int | None:
    listing = program.listing_at(address)
    if listing is None:
        return None
    step = listing.step(listing.index_of[address])
    return step.target if step.flow is Flow.JUMP else None
