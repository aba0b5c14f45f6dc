"""AVR: the jumps of the vector table. A handler's frame has the return address that the interrupt pushes."""

from footprint.binary.references.machines.operation import Flow
from footprint.binary.stack.entries.entry_point import Hardware
from footprint.binary.stack.entries.symbols import Symbols
from footprint.binary.stack.program import Program

_SEI = b"\x78\x94"


def avr_hardware(program: Program, symbols: Symbols) -> Hardware | None:
    """Return what avr-libc's table starts. Its first jump leads to .init0, which runs on to .init9 and `main`."""
    start = symbols.value("__vectors")
    listing = None if start is None else program.listing_at(start)
    if listing is None:
        return None
    end_of_table = symbols.value("__ctors_end") or listing.piece.end
    steps = [
        listing.step(index) for index in listing.landmarks if listing.instructions[index][0] < end_of_table
    ]
    targets = [step.target for step in steps if step.flow is Flow.JUMP and step.target is not None]
    if not targets:
        return None
    reset, *handlers = targets
    hardware = Hardware({reset: None}, unpushed=program.processor.return_address_size)
    hardware.handlers.update(handler for handler in handlers if handler != reset)
    for handler in hardware.handlers:
        code = program.listing_at(handler)
        if code and any(code.content(index) == _SEI for index in range(len(code.instructions) - 1)):
            hardware.interruptible.append(handler)
    return hardware
