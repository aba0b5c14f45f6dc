"""x86-64: what its instructions do, from their text as capstone prints it.

An instruction that is not listed here is taken to overwrite its first operand.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from footprint.binary.references.address_space import AddressSpace
from footprint.binary.references.machines.operation import Flow
from footprint.binary.stack import effects
from footprint.binary.stack.effects import (
    CALL,
    NOT_UNDERSTOOD,
    NOTHING,
    Effect,
    InstructionStep,
    adding,
    writing,
)
from footprint.binary.stack.function import FunctionCode, Transfer
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.processors.processor import Processor
from footprint.binary.stack.state import SP, TARGET, TEMPORARY, Operand

_WORD = 8
_RED_ZONE = 128  # what a function that calls nothing may use below the stack pointer
_LANDMARK = re.compile(
    r"|(?:\w+ )*(?:j\w+|loop\w*|xbegin|call|ret\w*|iret\w*|sysret\w*"
    r"|push\w*|popf?q?|leave|enter|hlt|ud\d|int3?|syscall)"
)
_MEMORY_OPERAND = re.compile(r"(?:(?P<size>\w+) ptr )?(?P<segment>\w+:)?\[(?P<terms>[^\]]+)\].*")
_NEGATIVE_OFFSET = re.compile(r"\[(?P<base>r[sb]p)(?: \+ r\w+(?:\*\d)?)? - (?P<offset>\w+)\]")
_SIZES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "xmmword": 16, "ymmword": 32, "zmmword": 64}
_WITHOUT_DESTINATION = re.compile(r"cmp|test|bt|nop|prefetch\w*|v?u?comis[sd]|endbr64")
# The registers that these write without naming them
_IMPLIED_DESTINATIONS = [
    (re.compile(r"i?div|mul|cqo|cdq|cwd|rdtscp?|xgetbv"), ("rax", "rdx")),
    (re.compile(r"cpuid"), ("rax", "rbx", "rcx", "rdx")),
    (re.compile(r"(?:rep\w* )?(?:movs|stos|lods|scas|cmps)[bwdq]"), ("rax", "rcx", "rsi", "rdi")),
    (re.compile(r"(?:lock )?cmpxchg\w*|cwde|cbw|lahf"), ("rax",)),
]


def _register_names() -> dict[str, tuple[str, int]]:
    """Return the 64-bit register that each name is a part of, and the part's size."""
    names: dict[str, tuple[str, int]] = {}
    for stem in ("ax", "bx", "cx", "dx", "si", "di", "bp", "sp"):
        whole = SP if stem == "sp" else f"r{stem}"
        low = f"{stem[0]}l" if stem.endswith("x") else f"{stem}l"
        names |= {f"r{stem}": (whole, 8), f"e{stem}": (whole, 4), stem: (whole, 2), low: (whole, 1)}
        if stem.endswith("x"):
            names[f"{stem[0]}h"] = (whole, 1)
    for number in range(8, 16):
        for suffix, size in (("", 8), ("d", 4), ("w", 2), ("b", 1)):
            names[f"r{number}{suffix}"] = (f"r{number}", size)
    return names


_REGISTERS = _register_names()


class X86Processor(Processor):
    """x86-64 code under the System V calling convention."""

    result_register = "rax"
    argument_registers = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
    caller_saved_registers = frozenset([*argument_registers, "rax", "r10", "r11"])
    dwarf_stack_pointer = 7

    def __init__(self, space: AddressSpace) -> None:
        super().__init__(space)
        self.return_address_size = _WORD

    def find_landmarks(self, instructions: Sequence[Any]) -> list[int]:
        """Besides those that are known by name: any that writes RSP."""
        mnemonics = set(filter(_is_landmark, {instruction[2] for instruction in instructions}))
        return [
            index
            for index, (_, _, mnemonic, operands) in enumerate(instructions)
            if mnemonic in mnemonics or operands.startswith(("rsp", "esp"))
        ]

    def translate(self, listing: Listing, index: int) -> InstructionStep:
        """Return what an instruction does."""
        address, size, mnemonic, operands = listing.instructions[index]
        step = _translate(mnemonic, operands, address + size if "rip" in operands else 0)
        if step.target is None:
            return step
        if step.flow is CALL and self.is_local_label(listing, step.target):  # as in a retpoline
            push = effects.add_constant(SP, SP, -_WORD), effects.store(address + size, SP, 0, _WORD)
            return effects.subroutine(step.target, *push)
        if mnemonic == "jne" and 0 < address - step.target <= effects.LONGEST_PROBING_LOOP:
            _, _, name, compared = listing.instructions[index - 1]
            if name == "cmp" and compared.startswith("rsp, r"):
                return effects.end_of_probing(compared[5:])
        return step

    def is_padding(self, listing: Listing, index: int) -> bool:
        """Any of the long NOPs, or the INT3 with which some linkers fill."""
        return listing.instructions[index][2] in ("nop", "int3")

    def bytes_below_stack_pointer(self, listing: Listing, code: FunctionCode) -> int:
        """Return how much of the red zone a function uses, from the lowest offset in its instructions."""
        if any(site.transfer is Transfer.CALL for site in code.calls.values()):
            return 0
        has_frame_pointer = any(
            instruction[2:] == ("mov", "rbp, rsp") for instruction in listing.instructions[:4]
        )
        # RBP points below the return address and its own saved value.
        below_rsp = {"rsp": 0, "rbp": code.frame - 2 * _WORD} if has_frame_pointer else {"rsp": 0}
        lowest = 0
        all_operands = " ".join(instruction[3] for instruction in listing.instructions)
        for found in _NEGATIVE_OFFSET.finditer(all_operands):
            if found["base"] in below_rsp:
                lowest = max(lowest, int(found["offset"], 0) - below_rsp[found["base"]])
        return min(lowest, _RED_ZONE)


@cache
def _is_landmark(mnemonic: str) -> bool:
    return bool(_LANDMARK.fullmatch(mnemonic))


@lru_cache(maxsize=1 << 16)
def _translate(mnemonic: str, operands: str, rip: int) -> InstructionStep:
    parts = operands.split(", ")
    try:
        if _is_landmark(mnemonic):
            return _flow_or_stack(mnemonic.rpartition(" ")[2], parts[0], rip)
        return _computation(mnemonic, parts, rip)
    except (ValueError, IndexError, KeyError):
        return NOT_UNDERSTOOD


def _address(text: str, rip: int) -> tuple[list[Effect], Operand, int, int]:
    """Return the effects that prepare a memory operand, and then its base, its offset and its size."""
    found = _MEMORY_OPERAND.fullmatch(text)
    if not found:
        raise ValueError(text)
    size = _SIZES.get(found["size"], _WORD)
    if found["segment"] in ("fs:", "gs:") or "mm" in found["terms"]:
        return [effects.overwrite(TEMPORARY)], TEMPORARY, 0, size
    offset, registers = 0, []
    for term in found["terms"].replace("- ", "+ -").split(" + "):
        name, _, factor = term.partition("*")
        if name in _REGISTERS:
            registers.append((_REGISTERS[name][0], int(factor or "1")))
        elif name != "riz":
            offset += rip if name == "rip" else int(name, 0)
    if not registers:
        return [], offset, 0, size
    if len(registers) == 1 and registers[0][1] == 1:
        return [], registers[0][0], offset, size
    base: Operand = registers[0][0] if len(registers) == 2 else 0
    return [effects.add(TEMPORARY, base, *registers[-1])], TEMPORARY, offset, size


def _read_into(destination: str, text: str, rip: int, is_signed: bool = False) -> list[Effect]:
    """Return the effects that put a register, a constant or what is in memory into a register."""
    if "[" in text:
        steps, base, offset, size = _address(text, rip)
        return [*steps, effects.load(destination, base, offset, size, is_signed)]
    if text in _REGISTERS:
        name, size = _REGISTERS[text]
        if size == _WORD:
            return [effects.move(destination, name)]
        return [effects.extend(destination, name, size, is_signed)]
    if _is_constant(text):
        return [effects.move(destination, int(text, 0))]
    return [effects.overwrite(destination)]


def _is_constant(text: str) -> bool:
    return text[0] in "-0123456789"


def _flow_or_stack(mnemonic: str, operand: str, rip: int) -> InstructionStep:
    if not mnemonic or mnemonic == "enter":
        return NOT_UNDERSTOOD
    if mnemonic.startswith("push"):
        steps = _read_into(TEMPORARY, operand, rip) if operand else [effects.overwrite(TEMPORARY)]
        return InstructionStep(
            [*steps, effects.add_constant(SP, SP, -_WORD), effects.store(TEMPORARY, SP, 0, _WORD)], -_WORD
        )
    if mnemonic.startswith("pop") or mnemonic == "leave":
        name = "rbp" if mnemonic == "leave" else _REGISTERS.get(operand, (TEMPORARY,))[0]
        steps = [effects.load(name, SP, 0, _WORD), effects.add_constant(SP, SP, _WORD)]
        if mnemonic == "leave":
            return InstructionStep([effects.move(SP, "rbp"), *steps], None)
        return InstructionStep(steps, None if name == SP else _WORD)
    if "ret" in mnemonic:
        return effects.RETURN
    if mnemonic in ("syscall", "int", "int3", "hlt"):
        return effects.SYSTEM_CALL
    if mnemonic.startswith("ud"):
        return effects.TRAP
    if operand[0].isdigit():
        return InstructionStep(
            flow={"call": Flow.CALL, "jmp": Flow.JUMP}.get(mnemonic, Flow.BRANCH), target=int(operand, 0)
        )
    return InstructionStep(
        _read_into(TARGET, operand, rip),
        flow=Flow.INDIRECT_CALL if mnemonic == "call" else Flow.INDIRECT_JUMP,
    )


@cache
def _implied_destinations(mnemonic: str) -> tuple[str, ...]:
    return next((names for pattern, names in _IMPLIED_DESTINATIONS if pattern.fullmatch(mnemonic)), ())


def _computation(mnemonic: str, parts: Sequence[str], rip: int) -> InstructionStep:
    if _WITHOUT_DESTINATION.fullmatch(mnemonic):
        return NOTHING
    if mnemonic == "cdqe":
        return InstructionStep([effects.extend("rax", "rax", 4, is_signed=True)])
    implied = list(_implied_destinations(mnemonic))
    if mnemonic == "imul" and len(parts) == 1:
        implied = ["rax", "rdx"]
    if "xchg" in mnemonic or "xadd" in mnemonic or mnemonic == "mulx":
        implied += [_REGISTERS[part][0] for part in parts[1:2] if part in _REGISTERS]
    forget = [effects.overwrite(name, name) if name == "rdi" else effects.overwrite(name) for name in implied]
    if "[" in parts[0]:
        steps, base, offset, size = _address(parts[0], rip)
        if mnemonic != "mov":
            return InstructionStep([*steps, *forget, effects.store(None, base, offset, size)])
        source: Operand | None = None
        if parts[1] in _REGISTERS:
            source = _REGISTERS[parts[1]][0]
        elif _is_constant(parts[1]):
            source = int(parts[1], 0)
        return InstructionStep([*steps, effects.store(source, base, offset, size)])
    if parts[0] not in _REGISTERS:
        return InstructionStep(forget)
    destination, size = _REGISTERS[parts[0]]
    step = _arithmetic(mnemonic, destination, parts, rip) if size >= 4 and not implied else None
    if step is None:
        sources = [_REGISTERS[part][0] for part in parts if part in _REGISTERS] if size == _WORD else []
        return writing(destination, effects.overwrite(destination, *sources), *forget)
    if size == 4:
        return writing(
            destination, *step.effects, effects.extend(destination, destination, 4, is_signed=False)
        )
    return step


def _arithmetic(mnemonic: str, destination: str, parts: Sequence[str], rip: int) -> InstructionStep | None:
    source = parts[-1]
    if mnemonic in ("mov", "movabs", "movzx", "movsx", "movsxd"):
        return writing(
            destination, *_read_into(destination, source, rip, is_signed=mnemonic.startswith("movsx"))
        )
    if mnemonic == "lea":
        steps, base, offset, _ = _address(source, rip)
        if not steps:
            return adding(destination, base, offset)
        return writing(destination, *steps, effects.add_constant(destination, base, offset))
    is_constant = _is_constant(source)
    if mnemonic in ("add", "sub") and is_constant:
        number = int(source, 0)
        number -= (number >> 63 == 1) << 64
        return adding(destination, destination, number if mnemonic == "add" else -number)
    if mnemonic == "xor" and source == parts[0]:
        return writing(destination, effects.move(destination, 0))
    if mnemonic == "shl" and is_constant:
        return writing(destination, effects.multiply(destination, destination, 1 << (int(source, 0) & 63)))
    if mnemonic == "imul" and is_constant:
        return writing(
            destination,
            *_read_into(TEMPORARY, parts[1], rip),
            effects.multiply(destination, TEMPORARY, int(source, 0)),
        )
    combine = effects.choose if mnemonic.startswith("cmov") else effects.COMBINATIONS.get(mnemonic)
    if combine is None:
        return None
    return writing(
        destination, *_read_into(TEMPORARY, source, rip), combine(destination, destination, TEMPORARY)
    )
