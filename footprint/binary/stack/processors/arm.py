"""32-bit Arm: the calling convention, and which instructions to look at. `arm_instructions` says what they do."""

import re
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

from footprint.binary.attribution import Piece
from footprint.binary.references.address_space import DATA, THUMB, THUMB_BIT, AddressSpace
from footprint.binary.references.machines.arm import ArmDecoder
from footprint.binary.references.machines.operation import Flow
from footprint.binary.references.machines.thumb import ThumbDecoder
from footprint.binary.references.machines.thumb_forms import PADDING, RETURN, Form
from footprint.binary.stack import effects
from footprint.binary.stack.effects import BRANCH, CALL, JUMP, NOT_UNDERSTOOD, InstructionStep
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.processors import arm_instructions, armv8_1_m
from footprint.binary.stack.processors.arm_instructions import OPPOSITE_CONDITIONS
from footprint.binary.stack.processors.processor import Processor
from footprint.binary.stack.state import SP, TARGET, TEMPORARY

_LANDMARK = re.compile(
    r"|b(?!ic|f[ci]).*|cbn?z|tb[bh].*|v?(?:push|pop).*|it[te]*|udf.*|trap|svc.*|eret|rfe.*"
)
# Capstone reads the encodings that Armv8.1-M added as one of these, or not at all.
_MAY_BE_NEWER = re.compile(r"|blx.*|orrs.*|(?:ldc|stc|cdp|mcr|mrc|mrrc).*")
_PADDING = {("nop", ""), ("nop.w", ""), ("mov", "r8, r8"), ("mov", "r0, r0"), ("movs", "r0, r0")}
_FRAME_HELPERS = ("push_r8_r11", "pop_r8_r11")  # pico-sdk's, which push and pop for their caller
_SHIFTS = ("lsrs", "lsls")
_MOST_STEPS_TO_NEW_STACK = 8  # newlib clears the registers of the FIQ mode first
# libgcc's helpers for a `switch` on Thumb-1. The table follows the call: each has its entries' size and sign.
_SWITCH_HELPERS = {
    "__gnu_thumb1_case_uqi": (1, False),
    "__gnu_thumb1_case_sqi": (1, True),
    "__gnu_thumb1_case_uhi": (2, False),
    "__gnu_thumb1_case_shi": (2, True),
    "__gnu_thumb1_case_si": (4, True),
}
# Those of Keil and IAR. Their cases are found as code that nothing else leads to.
_OTHER_SWITCH_HELPER = re.compile(r"__ARM_(?:common_)?switch8|__iar_\w*[sS]witch\w*")


@cache
def _is_landmark(mnemonic: str) -> bool:
    return bool(_LANDMARK.fullmatch(mnemonic))


@lru_cache(maxsize=1 << 14)
def _writes_sp_or_pc(operands: str) -> bool:
    return (
        operands.startswith(("sp", "pc", "msp,"))
        or "pc}" in operands
        or ("[sp" in operands and operands[-1] != "]")
    )


@cache
def may_be_newer(mnemonic: str) -> bool:
    """Return whether capstone may have misread an instruction of Armv8.1-M as this one."""
    return bool(_MAY_BE_NEWER.fullmatch(mnemonic))


def is_landmark(mnemonic: str, operands: str) -> bool:
    """Return whether an instruction may change the flow of control or the stack pointer."""
    return _is_landmark(mnemonic) or _writes_sp_or_pc(operands)


def _follows_change_of_mode(listing: Listing, index: int) -> bool:
    """Return whether an instruction copies a register to SP just after the processor's mode was set."""
    _, _, mnemonic, operands = listing.instructions[index]
    if mnemonic != "mov" or not operands.startswith("sp"):
        return False
    recent = listing.instructions[max(index - _MOST_STEPS_TO_NEW_STACK, 0) : index]
    return any(name == "cps" or (name == "msr" and text.startswith("cpsr_c")) for _, _, name, text in recent)


def _adjusts_msp(listing: Listing) -> bool:
    """Return whether a function reads MSP and writes it, and has no other stack, so that this is its stack pointer."""
    moves = [(name, text) for _, _, name, text in listing.instructions if name.startswith(("mrs", "msr"))]
    if any("psp" in text for _, text in moves):
        return False
    return {name for name, text in moves if "msp" in text.split(", ")} == {"mrs", "msr"}


def _condition_shared_with_pop(listing: Listing, index: int) -> str:
    """Return the condition of a branch that goes with the instruction before, as in `popne {r4, lr}` and `bne f`."""
    previous = listing.instructions[index - 1][2]
    if not previous.startswith("pop"):
        return ""
    condition = previous[3:5]
    is_shared = condition in OPPOSITE_CONDITIONS and listing.instructions[index][2].startswith(
        "b" + condition
    )
    return condition if is_shared else ""


def _alignment_by_shifts(listing: Listing, index: int) -> InstructionStep | None:
    """Return the effect of LSRS and LSLS by the same amount, which is how Thumb-1 clears an address's low bits."""
    first, second = listing.instructions[index : index + 2]
    if (first[2], second[2]) != _SHIFTS or first[3] != second[3]:
        return None
    rd, *rest = first[3].split(", ")
    if len(rest) != 2 or rest[0] != rd or not rest[1].startswith("#"):
        return None
    return InstructionStep([effects.mask(rd, rd, -1 << int(rest[1][1:], 0))])


class ArmProcessor(Processor):
    """Thumb and Arm code, from Armv4T to Armv8.1-M."""

    link_register = "lr"
    result_register = "r0"
    argument_registers = ("r0", "r1", "r2", "r3")
    caller_saved_registers = frozenset(["r0", "r1", "r2", "r3", "ip", "lr"])
    stack_arguments = 4
    dwarf_stack_pointer = 13

    def __init__(self, space: AddressSpace) -> None:
        super().__init__(space)
        self._steps_by_text: dict[
            tuple[str, str], InstructionStep
        ] = {}  # of those that mean the same everywhere
        self._switch_helpers = {
            symbol.address: symbol.name
            for symbol in space.elf.symbols
            if symbol.name.startswith("__")
            and (symbol.name in _SWITCH_HELPERS or _OTHER_SWITCH_HELPER.fullmatch(symbol.name))
        }

    @cached_property
    def _frame_helpers(self) -> set[int]:
        return {symbol.address for symbol in self.space.elf.symbols if symbol.name in _FRAME_HELPERS}

    @property
    def special_callees(self) -> set[int]:
        """The helpers that do not simply come back to the instruction after the call."""
        return self._frame_helpers.union(self._switch_helpers)

    def forms(self, piece: Piece) -> list[Form] | None:
        """Return the forms of a piece that is one stretch of Thumb code, with nothing but data after it."""
        assert isinstance(self.decoder, ThumbDecoder)
        first, *others = self.space.spans(piece)
        return self.decoder.forms(first) if all(span.mode == DATA for span in others) else None

    def ends_in_return(self, forms: Sequence[Form]) -> bool:
        """A literal pool is aligned by one NOP."""
        kinds = [form[1] for form in forms[-2:]]
        return kinds[-1] == RETURN or kinds == [RETURN, PADDING]

    def find_landmarks(self, instructions: Sequence[Any]) -> list[int]:
        """Besides those that are known by name: any that writes SP or the PC, or writes back to SP."""
        mnemonics = set(filter(_is_landmark, {instruction[2] for instruction in instructions}))
        return [
            index
            for index, (_, _, mnemonic, operands) in enumerate(instructions)
            if mnemonic in mnemonics or ("p" in operands and _writes_sp_or_pc(operands))
        ]

    def find_conditions(self, listing: Listing) -> dict[int, str]:
        """Read each IT block ourselves, since capstone loses track of one at an instruction that it does not know."""
        conditions = {}
        for index in listing.landmarks:
            _, _, mnemonic, condition = listing.instructions[index]
            if condition in OPPOSITE_CONDITIONS and mnemonic.startswith("it"):
                for number, letter in enumerate(mnemonic[1:], start=index + 1):
                    conditions[number] = condition if letter == "t" else OPPOSITE_CONDITIONS[condition]
        return conditions

    def opposite_condition(self, condition: str) -> str:
        """Return ne for eq, and so on."""
        return OPPOSITE_CONDITIONS[condition]

    def may_redirect_return(self, listing: Listing) -> bool:
        """A function that never saves LR may still pop the PC, as lld's thunks do, or put another address in LR."""
        instructions = listing.instructions
        for index in listing.landmarks:
            _, _, mnemonic, operands = instructions[index]
            if mnemonic.startswith(("push", "st")) and "lr" in operands:
                return False
        return any("pc}" in operands or operands.startswith("lr,") for _, _, _, operands in instructions)

    def translate(self, listing: Listing, index: int) -> InstructionStep:
        """Return what an instruction does."""
        text = listing.instructions[index][2:]
        step = self._steps_by_text.get(text)
        if step is None:
            step = self._translate_anew(listing, index)
        if step.flow is CALL and step.target is not None:
            step = self._special_call(listing, step, following=listing.instructions[index + 1][0])
        elif step.stack_change is None and _follows_change_of_mode(listing, index):
            step = effects.writing(SP, effects.move(SP, 0))  # it sets up the stack of another mode
        elif text[0] in ("mrs", "msr") and "msp" in text[1].split(", ") and _adjusts_msp(listing):
            destination, source = (SP if name == "msp" else name for name in text[1].split(", "))
            step = effects.writing(destination, effects.move(destination, source))
        elif step.flow is BRANCH and (condition := _condition_shared_with_pop(listing, index)):
            return step._replace(flow=JUMP, condition=condition)
        if index in listing.conditions and step.flow is not BRANCH:
            if step.flow is JUMP and not step.is_subroutine:
                return step._replace(flow=BRANCH)
            return step._replace(condition=listing.conditions[index])
        return step

    def _translate_anew(self, listing: Listing, index: int) -> InstructionStep:
        address, size, mnemonic, operands = listing.instructions[index]
        if mnemonic == "bl":  # by far the commonest of those that differ from place to place
            return InstructionStep((), 0, CALL, int(operands[1:], 0))
        is_thumb = listing.span_at(address).mode == THUMB
        is_doubted = may_be_newer(mnemonic)
        if is_doubted and is_thumb and size == 4:
            step = armv8_1_m.translate(address, *self._halfwords(listing.content(index)))
            if step is not None:
                return step
        if not mnemonic:
            return NOT_UNDERSTOOD
        if mnemonic == "lsrs":
            if step := _alignment_by_shifts(listing, index):
                return step
        elif mnemonic == "lsls" and index and _alignment_by_shifts(listing, index - 1):
            return effects.NOTHING
        step = arm_instructions.translate(mnemonic, operands, address, is_thumb)
        if not (is_doubted or mnemonic in _SHIFTS or arm_instructions.reads_pc(mnemonic, operands)):
            self._steps_by_text[mnemonic, operands] = step
        return step

    def _halfwords(self, content: bytes) -> tuple[int, int]:
        is_big_endian = isinstance(self.decoder, ArmDecoder) and self.decoder.has_big_endian_code
        first, second = (content[1::-1], content[:1:-1]) if is_big_endian else (content[:2], content[2:])
        return int.from_bytes(first, "little"), int.from_bytes(second, "little")

    def _special_call(self, listing: Listing, step: InstructionStep, following: int) -> InstructionStep:
        """Recognise the uses of BL that do not come back to the next instruction."""
        assert step.target is not None
        if helper := self._switch_helpers.get(step.target):
            if helper not in _SWITCH_HELPERS:
                somewhere = [effects.overwrite(TEMPORARY), effects.add(TARGET, following, TEMPORARY)]
                return InstructionStep(somewhere, flow=Flow.INDIRECT_JUMP, target=step.target)
            size, is_signed = _SWITCH_HELPERS[helper]
            table = following + -following % size if size == 4 else following
            lookup = (
                effects.overwrite(TEMPORARY),
                effects.add(TEMPORARY, table, TEMPORARY, size),
                effects.load(TEMPORARY, TEMPORARY, 0, size, is_signed),
                effects.add(TARGET, table, TEMPORARY, 1 if size == 4 else 2),
            )
            return InstructionStep(lookup, flow=Flow.INDIRECT_JUMP, target=step.target)
        if self.is_local_label(listing, step.target) or step.target in self._frame_helpers:
            # A long jump on Thumb-1, or a subroutine in assembly. Its return is a jump to this constant.
            return effects.subroutine(step.target, effects.move("lr", following))._replace(
                condition=step.condition
            )
        return step

    def is_padding(self, listing: Listing, index: int) -> bool:
        """NOP, a move that changes nothing, or zeros."""
        return listing.instructions[index][2:] in _PADDING

    def marks_data(self, listing: Listing) -> bool:
        """Without mapping symbols, a literal pool is decoded like the code around it."""
        return self._has_mapping_symbols

    @cached_property
    def _has_mapping_symbols(self) -> bool:
        return any(symbol.name.startswith(("$t", "$a")) for symbol in self.space.elf.symbols)

    def label_at(self, pointer: int) -> int:
        """Drop the Thumb bit."""
        return pointer & ~THUMB_BIT

    def function_at(self, pointer: int) -> int | None:
        """A pointer to Thumb code is odd, and one to Arm code is even."""
        address = pointer & ~THUMB_BIT
        number = self.space.piece_at(address)
        if number is not None:
            is_thumb = self.space.mode_at(self.space.pieces[number], address) == THUMB
            if is_thumb != bool(pointer & THUMB_BIT):
                return None
        return address
