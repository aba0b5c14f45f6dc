"""What a Thumb or Arm instruction does, from its text as capstone prints it.

Names follow the Arm Architecture Reference Manual: Rd is the destination, Rn and Rm are sources, and Rt is loaded or
stored. An instruction that is not listed here is taken to overwrite its first operand.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache

from footprint.binary.references.machines.decoder import parse_immediate
from footprint.binary.references.machines.operation import Flow
from footprint.binary.stack import effects
from footprint.binary.stack.effects import (
    BRANCH,
    JUMP,
    NOT_UNDERSTOOD,
    NOTHING,
    Effect,
    InstructionStep,
    adding,
    writing,
)
from footprint.binary.stack.state import SP, TARGET, TEMPORARY, Operand

_PAIRS = [("eq", "ne"), ("hs", "lo"), ("mi", "pl"), ("vs", "vc"), ("hi", "ls"), ("ge", "lt"), ("gt", "le")]
OPPOSITE_CONDITIONS = dict(_PAIRS) | {second: first for first, second in _PAIRS}
_SUFFIXES = rf"(?P<condition>{'|'.join(OPPOSITE_CONDITIONS)})?(?:\..*)?"
_REGISTERS = frozenset([*(f"r{number}" for number in range(13)), "sb", "sl", "fp", "ip", "sp", "lr", "pc"])
_MEMORY_OPERAND = re.compile(
    r"(?P<registers>.*?), \[(?P<rn>\w+)(?::\w+)?(?:, (?P<before>[^\]]+))?\](?P<writeback>!)?(?:, (?P<after>.+))?"
)
_SIZES = {"b": 1, "h": 2}
_VECTOR_REGISTER_SIZES = {"s": 4, "d": 8, "q": 16}
_PC = "pc"
_WORD = 4

# Takes the mnemonic without its suffixes, the operands' text, and the value that reading the PC gives.
_Translator = Callable[[str, str, int], InstructionStep]


def translate(mnemonic: str, operands: str, address: int, is_thumb: bool) -> InstructionStep:
    """Return what an instruction does."""
    name, condition, translator = _parse_mnemonic(mnemonic)
    if name == "b":
        return InstructionStep((), 0, BRANCH if condition else JUMP, int(operands[1:], 0))
    pc = address + (4 if is_thumb else 8)
    if "#" in operands and "lsl" not in operands:
        pc &= ~0b11  # an offset from the PC counts from a word boundary, unless it is in a register
    try:
        step = translator(name, operands, pc)
    except (ValueError, IndexError):
        return NOT_UNDERSTOOD
    return step._replace(condition=condition) if condition else step


def reads_pc(mnemonic: str, operands: str) -> bool:
    """Return whether what an instruction does may depend on its address."""
    return (_PC in operands and not operands.endswith("pc}")) or mnemonic.startswith("adr")


@cache
def _parse_mnemonic(mnemonic: str) -> tuple[str, str, _Translator]:
    found = _MNEMONIC.fullmatch(mnemonic)
    if not found:
        return mnemonic, "", _other
    number, name = next((number, name) for number, name in enumerate(found.groups()) if name)
    return name, found["condition"] or "", _TRANSLATORS[number][1]


def _operand(text: str, pc: int) -> Operand:
    if text == _PC:
        return pc
    if text in _REGISTERS:
        return text
    return int(text.lstrip("#"), 0)


def _destination(rd: str) -> str:
    return TARGET if rd == _PC else rd


def _computing(rd: str, *steps: Effect) -> InstructionStep:
    """Return the step of an instruction whose effects write `_destination(rd)`."""
    return InstructionStep(steps, flow=Flow.INDIRECT_JUMP) if rd == _PC else writing(rd, *steps)


def _flexible_operand(parts: Sequence[str], pc: int) -> tuple[Operand | None, int]:
    """Return the operand in ["#4"], ["r1"] or ["r1", "lsl #2"], and its factor. Any other shift gives None."""
    operand = _operand(parts[0], pc)
    if len(parts) == 1:
        return operand, 1
    if isinstance(operand, int) and parts[1].startswith("#"):  # a constant with its rotation
        rotation = int(parts[1][1:], 0)
        return (operand >> rotation | operand << (32 - rotation)) & 0xFFFFFFFF, 1
    if parts[1].startswith("lsl #"):
        return operand, 1 << int(parts[1][5:], 0)
    return None, 1


def _other(name: str, operands: str, pc: int) -> InstructionStep:
    rd, *rest = operands.split(", ")
    if rd not in _REGISTERS:
        return NOT_UNDERSTOOD if rd == "sp!" else NOTHING
    return _computing(rd, effects.overwrite(_destination(rd), *_REGISTERS.intersection(rest)))


def _two_destinations(name: str, operands: str, pc: int) -> InstructionStep:
    """A long multiply, or a move from a coprocessor or a vector register."""
    parts = operands.split(", ")
    is_from_coprocessor = name.startswith("mr")
    if not is_from_coprocessor and parts[0] not in _REGISTERS:
        return NOTHING
    written = [part for part in (parts if is_from_coprocessor else parts[:2]) if part in _REGISTERS]
    return InstructionStep(
        [effects.overwrite(register) for register in written], None if SP in written else 0
    )


def _move(name: str, operands: str, pc: int) -> InstructionStep:
    rd, *rest = operands.split(", ")
    if rd == _PC and rest == ["lr"]:
        return _exchange(name, "lr", pc)
    if rd == "lr" and rest == [_PC]:  # the first half of a call on Armv4T, with the condition of the second
        return InstructionStep([effects.move("lr", pc)], None)
    source, factor = _flexible_operand(rest, pc)
    if source is None:
        return _other(name, operands, pc)
    if name.startswith("mvn"):
        return _computing(rd, effects.compute(_destination(rd), source, lambda value: ~(value * factor)))
    if factor != 1:
        return _computing(rd, effects.multiply(_destination(rd), source, factor))
    return _computing(rd, effects.move(_destination(rd), source))


def _move_top(name: str, operands: str, pc: int) -> InstructionStep:
    rd, high = operands.split(", #")
    return writing(rd, effects.compute(rd, rd, lambda value: value & 0xFFFF | int(high, 0) << 16))


def _address(name: str, operands: str, pc: int) -> InstructionStep:
    rd, offset = operands.split(", #")
    return _computing(rd, effects.move(_destination(rd), pc + int(offset, 0)))


def _three_operands(operands: str, pc: int) -> tuple[str, Operand, Operand | None, int]:
    """Return Rd, Rn, and the last operand with its factor. The text leaves out Rn if it is Rd."""
    rd, *rest = operands.split(", ")
    if len(rest) == 1:
        rest.insert(0, rd)
    return rd, _operand(rest[0], pc), *_flexible_operand(rest[1:], pc)


def _add_or_subtract(name: str, operands: str, pc: int) -> InstructionStep:
    rd, rn, last, factor = _three_operands(operands, pc)
    destination = _destination(rd)
    if rd == _PC and rn == "lr":  # the return from an exception
        return effects.RETURN
    if last is None:
        return _other(name, operands, pc)
    if name.startswith("add"):
        if isinstance(last, int) and "#" in operands and rd != _PC:
            return adding(rd, rn, last)
        return _computing(rd, effects.add(destination, rn, last, factor))
    if name.startswith("sub") and isinstance(last, int) and rd != _PC:
        return adding(rd, rn, -last)
    scale = effects.multiply(TEMPORARY, last, factor)
    if name.startswith("sub"):
        return _computing(rd, scale, effects.subtract(destination, rn, TEMPORARY))
    return _computing(rd, scale, effects.subtract(destination, TEMPORARY, rn))  # RSB


def _shift_left(name: str, operands: str, pc: int) -> InstructionStep:
    rd, rn, amount, _ = _three_operands(operands, pc)
    if not isinstance(amount, int):
        return _other(name, operands, pc)
    return _computing(rd, effects.multiply(_destination(rd), rn, 1 << amount))


def _and(name: str, operands: str, pc: int) -> InstructionStep:
    rd, rn, last, factor = _three_operands(operands, pc)
    if last is None or factor != 1 or rd == _PC:
        return _other(name, operands, pc)
    if name.startswith("and"):
        return writing(rd, effects.mask(rd, rn, last))
    return writing(
        rd, effects.compute(TEMPORARY, last, lambda value: ~value), effects.mask(rd, rn, TEMPORARY)
    )


def _clear_field(name: str, operands: str, pc: int) -> InstructionStep:
    rd, lowest, width = operands.split(", #")
    return writing(rd, effects.mask(rd, rd, ~((1 << int(width, 0)) - 1 << int(lowest, 0))))


def _or(name: str, operands: str, pc: int) -> InstructionStep:
    rd, rn, last, _ = _three_operands(operands, pc)
    if not isinstance(last, int) or rd == _PC:
        return _other(name, operands, pc)
    return writing(rd, effects.compute(rd, rn, lambda value: value | last))


def _multiply(name: str, operands: str, pc: int) -> InstructionStep:
    rd, *sources = operands.split(", ")
    if name == "mla":
        return writing(rd, effects.multiply(TEMPORARY, *sources[:2]), effects.add(rd, sources[2], TEMPORARY))
    return writing(rd, effects.multiply(rd, sources[0], sources[1] if len(sources) > 1 else rd))


def _compare_and_branch(name: str, operands: str, pc: int) -> InstructionStep:
    return InstructionStep(flow=Flow.BRANCH, target=int(operands.partition("#")[2], 0))


def _exchange(name: str, operands: str, pc: int) -> InstructionStep:
    """BL, BX and BLX, also to the non-secure state, which has a stack of its own."""
    if operands.startswith("#"):
        return InstructionStep(flow=Flow.CALL, target=int(operands[1:], 0))
    if name == "blxns":
        return effects.SYSTEM_CALL
    flow = Flow.INDIRECT_CALL if name == "blx" else Flow.RETURN if operands == "lr" else Flow.INDIRECT_JUMP
    return InstructionStep([effects.move(TARGET, _operand(operands, pc))], flow=flow)


def _table_branch(name: str, operands: str, pc: int) -> InstructionStep:
    size, table = _SIZES[name[2]], _operand(operands[1:].partition(",")[0], pc)
    lookup = (
        effects.overwrite(TEMPORARY),
        effects.add(TEMPORARY, table, TEMPORARY, size),
        effects.load(TEMPORARY, TEMPORARY, 0, size),
        effects.add(TARGET, pc, TEMPORARY, 2),
    )
    return InstructionStep(lookup, flow=Flow.INDIRECT_JUMP)


def _load_or_store(name: str, operands: str, pc: int) -> InstructionStep:
    """One or two registers, and then [Rn, offset], [Rn, offset]! or [Rn], offset."""
    found = _MEMORY_OPERAND.fullmatch(operands)
    if not found:
        return NOT_UNDERSTOOD
    registers, rn = found["registers"].split(", "), found["rn"]
    offset_text = found["before"] or found["after"] or "#0"
    offset = parse_immediate(offset_text)
    has_writeback = bool(found["writeback"] or found["after"])
    base: Operand = _operand(rn, pc)

    steps: list[Effect] = []
    if offset is None:
        index, factor = (
            (None, 1) if offset_text[0] in "-{" else _flexible_operand(offset_text.split(", "), pc)
        )
        steps.append(
            effects.overwrite(TEMPORARY, rn) if index is None else effects.add(TEMPORARY, base, index, factor)
        )
        steps += _transfers(name, registers, base if found["after"] else TEMPORARY, 0)
        if has_writeback:
            steps.append(effects.move(rn, TEMPORARY))
    else:
        steps += _transfers(name, registers, base, 0 if found["after"] else offset)
        if has_writeback:
            steps.append(effects.add_constant(rn, rn, offset))

    is_load = name.startswith("ld")
    stack_change = offset if has_writeback and rn == SP else 0
    is_neon_structure = name.startswith(("vld", "vst")) and name[3] != "r"
    if is_neon_structure and has_writeback:  # it implies an amount
        return writing(rn, effects.overwrite(rn, rn))
    if is_load and SP in registers:
        stack_change = None
    if is_load and _PC in registers:
        return InstructionStep(
            steps, stack_change, Flow.RETURN if rn == SP and found["after"] else Flow.INDIRECT_JUMP
        )
    return InstructionStep(steps, stack_change)


def _transfers(name: str, registers: Sequence[str], base: Operand, offset: int) -> list[Effect]:
    if name.startswith(("v", "ldc", "stc")):
        size = _VECTOR_REGISTER_SIZES.get(registers[0][0], _WORD)
        return [effects.store(None, base, offset, size)] if "st" in name else []
    size = _SIZES.get(name.rstrip("t")[-1], _WORD)
    if name.startswith("st"):
        status = [effects.overwrite(registers[0])] if "ex" in name else []
        stored = enumerate(registers[len(status) :])
        return [*(effects.store(rt, base, offset + _WORD * number, size) for number, rt in stored), *status]
    loads = [
        effects.load(_destination(rt), base, offset + _WORD * number, size, is_signed=name.startswith("ldrs"))
        for number, rt in enumerate(registers)
    ]
    return loads[::-1] if registers[0] == base else loads


def _multiple(name: str, operands: str, pc: int) -> InstructionStep:
    """PUSH, POP, LDM and STM, and their forms for the FPU."""
    head, _, listed = operands.partition("{")
    registers = listed.partition("}")[0].split(", ")
    rn = head.rstrip("!, ") or SP
    has_writeback = "!" in head or not head
    if rn == _PC:  # CLRM or VSCCLRM
        return InstructionStep(
            [effects.overwrite(register) for register in registers if register in _REGISTERS]
        )
    is_vector = name.startswith("v")
    size = 8 if is_vector and registers[0].startswith("d") else _WORD
    total = size * len(registers)
    order = "db" if name.endswith("push") else name[-2:]
    change = -total if order in ("db", "da") else total
    first = {"db": -total, "da": -total + _WORD, "ib": _WORD}.get(order, 0)
    is_load = "ld" in name or "pop" in name

    if "^" in operands and _PC not in registers:  # the registers of the user mode, with its own SP
        registers = [TEMPORARY if rt == SP else rt for rt in registers]

    steps = []
    if is_vector:
        steps += [] if is_load else [effects.store(None, rn, first, total)]
    elif is_load:
        steps.append(effects.load_several(list(map(_destination, registers)), rn, first, _WORD))
    else:
        steps.append(effects.store_several(registers, rn, first, _WORD))
    if has_writeback and not (is_load and rn in registers):
        steps.append(effects.add_constant(rn, rn, change))
    stack_change = None if is_load and SP in registers else change if has_writeback and rn == SP else 0
    if not is_load or _PC not in registers:
        return InstructionStep(steps, stack_change)
    is_return = rn == SP or SP in registers or "^" in operands
    return InstructionStep(steps, stack_change, Flow.RETURN if is_return else Flow.INDIRECT_JUMP)


def _always(step: InstructionStep) -> _Translator:
    return lambda name, operands, pc: step


# A regular expression for the mnemonic without its condition and qualifiers. The first match counts.
_TRANSLATORS: list[tuple[str, _Translator]] = [
    (r"b", _other),  # `translate` deals with it
    (r"cbn?z", _compare_and_branch),
    (r"bl|bl?x(?:ns)?", _exchange),
    (r"tb[bh]", _table_branch),
    (r"udf|trap", _always(effects.TRAP)),
    (r"svc|bkpt|smc|hvc", _always(effects.SYSTEM_CALL)),
    (r"eret|rfe(?:[id][ab])?", _always(effects.RETURN)),
    (r"srs(?:[id][ab])?", _always(InstructionStep([effects.add_constant(SP, SP, -8)], -8))),
    (r"cmp|cmn|tst|teq|it[te]*|pl[di]w?|msr|vmsr|mcrr?2?", _always(NOTHING)),
    (r"v?(?:push|pop)|v?(?:ldm|stm)(?:[id][ab])?", _multiple),
    (r"vl[sl]\w*m", _always(NOTHING)),
    (r"(?:ld[ra]|st[rl])(?:ex)?(?:s?[bh]|d)?t?|v(?:ld|st)[r1-4]|(?:ld|st)c2?l?", _load_or_store),
    (r"movt", _move_top),
    (r"mov[sw]?|mvns?", _move),
    (r"adr", _address),
    (r"(?:add|sub|rsb)[sw]?", _add_or_subtract),
    (r"lsls?", _shift_left),
    (r"(?:and|bic)s?", _and),
    (r"orrs?", _or),
    (r"muls?|mla", _multiply),
    (r"[su]m(?:ull|lal|lsld|aal)\w*?|vmov|mrr?c2?", _two_destinations),
    (r"bfc", _clear_field),
    (r"\w\w+?", _other),
]
_MNEMONIC = re.compile("(?:" + "|".join(f"({pattern})" for pattern, _ in _TRANSLATORS) + ")" + _SUFFIXES)
