"""RISC-V: the calling convention, and which instructions to look at. `riscv_instructions` says what they do."""

import re
from collections.abc import Sequence
from typing import Any

from footprint.binary.references.address_space import AddressSpace
from footprint.binary.references.machines.operation import Flow
from footprint.binary.stack import effects
from footprint.binary.stack.effects import Step
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.processors.processor import Processor
from footprint.binary.stack.processors.riscv_instructions import RiscvVariant, translate

_LANDMARKS = frozenset(
    [
        "j",
        "jal",
        "jr",
        "jalr",
        "ret",
        "mret",
        "sret",
        "uret",
        "ecall",
        "ebreak",
        "unimp",
        "beq",
        "bne",
        "blt",
        "bge",
        "bltu",
        "bgeu",
        "beqz",
        "bnez",
        "blez",
        "bgez",
        "bltz",
        "bgtz",
        "c.j",
        "c.jal",
        "c.jr",
        "c.jalr",
        "c.beqz",
        "c.bnez",
        "c.ebreak",
        "c.unimp",
        "c.fsdsp",
    ]
) | {""}
_PADDING = (b"\x01\0", b"\x13\0\0\0", b"\0\0", b"\0\0\0\0")
_ARCHITECTURE = re.compile(rb"rv(?:32|64)[a-z0-9_]+")


class RiscvProcessor(Processor):
    """RV32 and RV64, with the standard extensions."""

    link_register = "ra"
    argument_registers = tuple(f"a{number}" for number in range(8))
    caller_saved_registers = frozenset(["ra", *argument_registers, *(f"t{number}" for number in range(7))])
    dwarf_stack_pointer = 2
    below_frame_label = "[saving registers]"

    def __init__(self, space: AddressSpace) -> None:
        super().__init__(space)
        if (global_pointer := space.symbol_address("__global_pointer$")) is not None:
            self.constant_registers["gp"] = global_pointer
        attributes = space.elf.section(".riscv.attributes")
        found = _ARCHITECTURE.search(space.elf.contents(attributes)) if attributes else None
        has_push_and_pop = bool(found and re.search(rb"_zc(?:mp|e)", found[0]))
        self._variant = RiscvVariant(self.register_size, has_push_and_pop)

    def find_landmarks(self, instructions: Sequence[Any]) -> list[int]:
        """Capstone reads the pushes and pops of Zcmp as C.FSDSP, whose encoding they took over."""
        return [
            index
            for index, (_, _, mnemonic, operands) in enumerate(instructions)
            if mnemonic in _LANDMARKS or operands.startswith("sp")
        ]

    def translate(self, listing: Listing, index: int) -> Step:
        """Return what an instruction does."""
        address, size = listing.instructions[index][:2]
        step = translate(int.from_bytes(listing.content(index), "little"), address, self._variant)
        if step.flow is Flow.CALL and step.target is not None and self.is_local_label(listing, step.target):
            return Step([effects.move("ra", address + size)], None, Flow.JUMP, step.target)
        return step

    def is_padding(self, listing: Listing, index: int) -> bool:
        """NOP or zeros."""
        return listing.content(index) in _PADDING
