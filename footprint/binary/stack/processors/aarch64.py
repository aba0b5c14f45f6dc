"""AArch64: what its instructions do, from their text as capstone prints it.

An instruction that is not listed here is taken to overwrite its first operand.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from footprint.binary.references.machines.decoder import parse_immediate
from footprint.binary.references.machines.operation import Flow
from footprint.binary.stack import effects
from footprint.binary.stack.effects import NOT_UNDERSTOOD, NOTHING, Effect, InstructionStep, adding, writing
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.processors.processor import Processor
from footprint.binary.stack.state import EXCEPTION_ADDRESS, SP, TARGET, TEMPORARY, Operand

_LANDMARK = re.compile(r"|bl?|bc?\..*|bl?r(?:a[ab]z?)?|[ct]bn?z|e?ret(?:a[ab])?|brk|udf|hlt|svc")
_GENERAL_REGISTER = re.compile(r"[xw](\d+)")
_MEMORY_OPERAND = re.compile(
    r"(?P<registers>.*?), \[(?P<base>\w+)(?:, (?P<before>[^\]]+))?\](?P<writeback>!)?(?:, (?P<after>.+))?"
)
_PLAIN_ACCESS = re.compile(r"(?:ld|st)(?:u?r|n?p|ar|lr)(?P<signed>s?)(?P<size>[bhw]?)")
_SIZES = {"b": 1, "h": 2, "w": 4, "s": 4, "x": 8, "d": 8, "q": 16}
_WITHOUT_DESTINATION = re.compile(r"c?cm[pn]|tst|msr|prf\w+|st(?!l?x)\w+")


class Aarch64Processor(Processor):
    """A64 code. A frame that holds vectors of a length that only the chip knows (SVE) is dynamic."""

    link_register = "x30"
    result_register = "x0"
    argument_registers = tuple(f"x{number}" for number in range(8))
    caller_saved_registers = frozenset(["x30", *(f"x{number}" for number in range(19))])
    dwarf_stack_pointer = 31

    def find_landmarks(self, instructions: Sequence[Any]) -> list[int]:
        """Besides those that are known by name: any that writes SP, or writes back to it."""
        return [
            index
            for index, (_, _, mnemonic, operands) in enumerate(instructions)
            if _is_landmark(mnemonic)
            or operands.startswith("sp")
            or ("[sp" in operands and operands[-1] != "]")
        ]

    def translate(self, listing: Listing, index: int) -> InstructionStep:
        """Return what an instruction does."""
        address, _, mnemonic, operands = listing.instructions[index]
        step = _translate(mnemonic, operands)
        if mnemonic == "b.ne" and step.target and 0 < address - step.target <= effects.LONGEST_PROBING_LOOP:
            for _, _, name, compared in listing.instructions[max(index - 2, 0) : index]:
                if name == "cmp" and compared.startswith("sp, x"):
                    return effects.end_of_probing(compared[4:])
        return step

    def may_redirect_return(self, listing: Listing) -> bool:
        """RET may name another register, and a function may put another address in X30."""
        return any(
            (mnemonic == "ret" and operands)
            or (operands.startswith("x30") and mnemonic in ("adr", "adrp", "mov"))
            for _, _, mnemonic, operands in listing.instructions
        )

    def is_padding(self, listing: Listing, index: int) -> bool:
        """NOP or zeros."""
        return listing.instructions[index][2] == "nop" or not any(listing.content(index))


@cache
def _is_landmark(mnemonic: str) -> bool:
    return bool(_LANDMARK.fullmatch(mnemonic))


@lru_cache(maxsize=1 << 16)
def _translate(mnemonic: str, operands: str) -> InstructionStep:
    try:
        if _is_landmark(mnemonic):
            return _change_of_flow(mnemonic, operands.split(", "))
        if found := _MEMORY_OPERAND.fullmatch(operands):
            return _load_or_store(mnemonic, found)
        return _computation(mnemonic, operands.split(", "))
    except (ValueError, IndexError):
        return NOT_UNDERSTOOD


def _register(text: str) -> str | None:
    """Return a general register's name in its 64-bit form, or None for any other operand."""
    if found := _GENERAL_REGISTER.fullmatch(text):
        return f"x{found[1]}"
    return {"sp": SP, "wsp": SP, "fp": "x29", "lr": "x30"}.get(text)


def _operand(text: str) -> Operand:
    return 0 if text in ("xzr", "wzr") else _register(text) or int(text.lstrip("#"), 0)


def _change_of_flow(mnemonic: str, parts: Sequence[str]) -> InstructionStep:
    if not mnemonic:
        return NOT_UNDERSTOOD
    if mnemonic in ("brk", "udf"):
        return effects.TRAP
    if mnemonic in ("svc", "hlt"):
        return effects.SYSTEM_CALL
    if mnemonic.startswith("eret"):
        return effects.RETURN_FROM_EXCEPTION
    if mnemonic.startswith("ret"):
        return InstructionStep([effects.move(TARGET, _register(parts[0]) or "x30")], flow=Flow.RETURN)
    if mnemonic.startswith(("br", "blr")):
        flow = Flow.INDIRECT_CALL if mnemonic.startswith("blr") else Flow.INDIRECT_JUMP
        return InstructionStep([effects.move(TARGET, _operand(parts[0]))], flow=flow)
    flow = {"b": Flow.JUMP, "bl": Flow.CALL}.get(mnemonic, Flow.BRANCH)
    return InstructionStep(flow=flow, target=int(parts[-1].lstrip("#"), 0))


def _modified(parts: Sequence[str]) -> Effect:
    """Return the effect that puts an operand such as ["w1", "sxtb #2"] into TEMPORARY."""
    source = _operand(parts[0])
    kind, _, amount = (parts[1] if len(parts) > 1 else "lsl").partition(" #")
    if kind != "lsl" and "xt" not in kind:
        return effects.overwrite(TEMPORARY)
    scale = effects.multiply(TEMPORARY, source if kind == "lsl" else TEMPORARY, 1 << int(amount or "0", 0))
    if kind == "lsl":
        return scale
    return effects.in_turn(effects.extend(TEMPORARY, source, _SIZES[kind[-1]], kind[0] == "s"), scale)


def _computation(mnemonic: str, parts: Sequence[str]) -> InstructionStep:
    if mnemonic == "msr" and parts[0].startswith("elr_el"):
        return InstructionStep([effects.move(EXCEPTION_ADDRESS, _operand(parts[1]))])
    rd = _register(parts[0])
    if rd is None or _WITHOUT_DESTINATION.fullmatch(mnemonic):
        return NOTHING
    sources = [register for register in map(_register, parts[1:]) if register]
    unknown = writing(rd, effects.overwrite(rd, *sources))
    is_64_bit = not parts[0].startswith("w")
    if mnemonic in ("adr", "adrp") or (mnemonic == "mov" and (sources or parts[1][0] in "#xw")):
        value = _operand(parts[1])
        return writing(rd, effects.move(rd, value if is_64_bit or sources else int(value) & 0xFFFFFFFF))
    if mnemonic == "movk":
        shift, number = int(parts[2][5:], 0) if len(parts) > 2 else 0, int(parts[1][1:], 0)
        return writing(
            rd, effects.compute(rd, rd, lambda value: value & ~(0xFFFF << shift) | number << shift)
        )
    if mnemonic == "ldr":  # a literal
        return writing(rd, effects.load(rd, _operand(parts[1]), 0, 8 if is_64_bit else 4))
    if mnemonic in ("sxtw", "uxtw"):
        return writing(rd, effects.extend(rd, sources[0], 4, mnemonic == "sxtw"))
    if mnemonic in ("lsl", "sbfiz", "ubfiz") and parts[2].startswith("#"):
        factor = 1 << int(parts[2][1:], 0)
        if mnemonic == "lsl":
            return writing(rd, effects.multiply(rd, _operand(parts[1]), factor))
        return writing(rd, *unknown.effects, effects.multiply(rd, rd, factor))
    if mnemonic in ("madd", "smaddl", "umaddl") and len(sources) == 3:
        return writing(rd, effects.multiply(TEMPORARY, *sources[:2]), effects.add(rd, sources[2], TEMPORARY))
    if mnemonic == "csel" and len(sources) == 2:
        return writing(rd, effects.choose(rd, *sources))
    if mnemonic not in ("add", "sub", "and") or not is_64_bit:
        return unknown
    left = _operand(parts[1])
    if mnemonic != "and" and parts[2].startswith("#"):
        number = int(parts[2][1:], 0) << (12 if len(parts) > 3 else 0)
        return adding(rd, left, number if mnemonic == "add" else -number)
    return writing(rd, _modified(parts[2:]), effects.COMBINATIONS[mnemonic](rd, left, TEMPORARY))


def _load_or_store(mnemonic: str, found: re.Match[str]) -> InstructionStep:
    registers, base = found["registers"].split(", "), _register(found["base"]) or TEMPORARY
    offset_text = found["before"] or found["after"] or "#0"
    offset = parse_immediate(offset_text)
    has_writeback = bool(found["writeback"] or found["after"])
    plain = _PLAIN_ACCESS.fullmatch(mnemonic)
    if not plain or "vl" in offset_text or (offset is None and has_writeback):
        # An atomic or a vector access. Which of its registers it writes varies.
        steps = [effects.store(None, base, 0, 16)]
        if not _WITHOUT_DESTINATION.fullmatch(mnemonic):
            steps += map(effects.overwrite, filter(None, map(_register, registers)))
        if not has_writeback:
            return InstructionStep(steps)
        moved = effects.overwrite(base, base) if offset is None else effects.add_constant(base, base, offset)
        return writing(base, *steps, moved)

    if offset is None:
        steps = [_modified(offset_text.split(", ")), effects.add(TEMPORARY, base, TEMPORARY)]
    else:
        steps = [effects.add_constant(TEMPORARY, base, 0) if base == SP else effects.move(TEMPORARY, base)]
    start = 0 if offset is None or found["after"] else offset
    size = _SIZES.get(plain["size"] or registers[0][0], 8)
    for number, text in enumerate(registers):
        name = _register(text)
        if mnemonic.startswith("st"):
            steps.append(effects.store(name, TEMPORARY, start + number * size, size))
        elif name:
            steps.append(effects.load(name, TEMPORARY, start + number * size, size, bool(plain["signed"])))
    if has_writeback and offset:
        steps.append(effects.add_constant(base, base, offset))
    return InstructionStep(steps, offset if has_writeback and base == SP else 0)
