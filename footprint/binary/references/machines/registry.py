"""Which decoder reads which processor's code.

A decoder is imported only when it is needed, because most import capstone, which is slow to load.
"""

from importlib import import_module

from footprint.binary.elf import EM_AARCH64, EM_ARM, EM_AVR, EM_RISCV, EM_X86_64, EM_XTENSA, Elf
from footprint.binary.references.address_space import AddressSpace
from footprint.binary.references.machines.tracker import AddressTracker

# The module in this package and the class, by the ELF header's e_machine.
_DECODERS = {
    EM_ARM: ("thumb", "ThumbDecoder"),
    EM_AARCH64: ("aarch64", "Aarch64Decoder"),
    EM_RISCV: ("riscv", "RiscvDecoder"),
    EM_X86_64: ("x86", "X86Decoder"),
    EM_XTENSA: ("xtensa.addresses", "XtensaTracker"),
    EM_AVR: ("avr.addresses", "AvrTracker"),
}


def has_decoder(elf: Elf) -> bool:
    """Return whether footprint can decode the instructions of a file's processor."""
    if elf.machine == EM_XTENSA and elf.byte_order != "<":
        return False  # its instructions have their fields in another order
    return elf.machine in _DECODERS


def create_decoder(space: AddressSpace) -> AddressTracker | None:
    """Return a new decoder for a program, or None if its processor has none."""
    if not has_decoder(space.elf):
        return None
    module_name, class_name = _DECODERS[space.elf.machine]
    decoder_class: type[AddressTracker] = getattr(import_module(f"{__package__}.{module_name}"), class_name)
    return decoder_class(space)
