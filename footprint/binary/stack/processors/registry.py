"""Which class describes which processor. It is imported only when it is needed."""

from importlib import import_module

from footprint.binary.elf import EM_AARCH64, EM_ARM, EM_AVR, EM_RISCV, EM_X86_64, EM_XTENSA
from footprint.binary.references.address_space import AddressSpace
from footprint.binary.stack.processors.processor import Processor

_PROCESSORS = {
    EM_ARM: ("arm", "ArmProcessor"),
    EM_AARCH64: ("aarch64", "Aarch64Processor"),
    EM_RISCV: ("riscv", "RiscvProcessor"),
    EM_X86_64: ("x86", "X86Processor"),
    EM_XTENSA: ("xtensa", "XtensaProcessor"),
    EM_AVR: ("avr", "AvrProcessor"),
}


def create_processor(space: AddressSpace) -> Processor:
    """Return the processor of a program that has a decoder."""
    module_name, class_name = _PROCESSORS[space.elf.machine]
    processor_class: type[Processor] = getattr(import_module(f"{__package__}.{module_name}"), class_name)
    return processor_class(space)
