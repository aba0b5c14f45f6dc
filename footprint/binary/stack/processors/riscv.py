"""RISC-V: the calling convention, and which instructions to look at. `riscv_instructions` says what they do."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from footprint.binary.references.address_space import AddressSpace
from footprint.binary.stack import effects
from footprint.binary.stack.effects import CALL, InstructionStep
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.processors.processor import Processor
from footprint.binary.stack.processors.riscv_instructions import (
    RiscvVariant,
    far_jump,
    sets_stack_address,
    translate,
)
from footprint.binary.stack.state import SP

_LANDMARK = re.compile(r"|(?:c\.)?(?:j|jal|jr|jalr|b\w+|ebreak|unimp|fsdsp)|\w?ret|ecall")
_JALR = 0x67
_PADDING = (b"\x01\0", b"\x13\0\0\0", b"\0\0", b"\0\0\0\0")
_ARCHITECTURE = re.compile(rb"rv(?:32|64)[a-z0-9_]+")


@cache
def _is_landmark(mnemonic: str) -> bool:
    return bool(_LANDMARK.fullmatch(mnemonic))


def _word(listing: Listing, index: int) -> int:
    return int.from_bytes(listing.content(index), "little")


class RiscvProcessor(Processor):
    """RV32 and RV64, with the standard extensions."""

    link_register = "ra"
    result_register = "a0"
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
        has_push_and_pop = bool(found and re.search(rb"_zc(?:mp|mt|e)", found[0]))
        self._variant = RiscvVariant(self.register_size, has_push_and_pop)

    def find_landmarks(self, instructions: Sequence[Any]) -> list[int]:
        """Capstone reads the pushes and pops of Zcmp as C.FSDSP, whose encoding they took over."""
        mnemonics = set(filter(_is_landmark, {instruction[2] for instruction in instructions}))
        return [
            index
            for index, (_, _, mnemonic, operands) in enumerate(instructions)
            if mnemonic in mnemonics or operands.startswith(("sp", "ra"))
        ]

    def translate(self, listing: Listing, index: int) -> InstructionStep:
        """Return what an instruction does."""
        address, size = listing.instructions[index][:2]
        word = _word(listing, index)
        step = None
        if word & 0x7F == _JALR and index:
            step = far_jump(_word(listing, index - 1), word, address)
        elif index and sets_stack_address(_word(listing, index - 1), word):
            step = effects.writing(SP, effects.move(SP, 0))  # only that it is another stack matters
        step = step or translate(word, address, self._variant)
        if step.flow is CALL and step.target is not None and self.is_local_label(listing, step.target):
            return effects.subroutine(step.target, effects.move("ra", address + size))
        return step

    def is_padding(self, listing: Listing, index: int) -> bool:
        """NOP or zeros."""
        return listing.content(index) in _PADDING
