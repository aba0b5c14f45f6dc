"""The quickest walk, for the ordinary Thumb function: it pushes, branches, calls functions by name and returns.

It works on the forms of `references.machines.thumb_forms`, and works out what each distinct one does only once, so
it needs no listing. Unlike `plain` it also follows r7, the frame pointer of unoptimised code:

    push {r7, lr};  sub sp, #8;  add r7, sp, #0   ...   adds r7, #8;  mov sp, r7;  pop {r7, pc}

It gives up at anything else, so whatever it does return is what `paths` would find too.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, compress
from operator import itemgetter
from typing import TypeAlias

from footprint.binary.references.machines import thumb_forms
from footprint.binary.references.machines.thumb_forms import Form
from footprint.binary.stack.effects import NEXT, RETURN_FLOW
from footprint.binary.stack.function import CallSite, FunctionCode, Transfer
from footprint.binary.stack.processors import arm_instructions
from footprint.binary.stack.processors.arm import ArmProcessor, is_landmark, may_be_newer
from footprint.binary.stack.program import Program

# What an instruction does, with a number. The first four add that number to the stack pointer.
_Move: TypeAlias = tuple[int, int]
_ADJUST = 0
_SAVE_LR = 1
_LOSE_R7 = 2
_RETURN = 3
_SET_R7 = 4  # to the stack pointer plus the number
_ADD_TO_R7 = 5
_RESTORE_FROM_R7 = 6
_CALL = 7  # the number is the distance to the target, as for the next two
_BRANCH = 8
_JUMP = 9
_UNUSUAL = 10

_WITH_TARGET = {thumb_forms.BRANCH: _BRANCH, thumb_forms.JUMP: _JUMP}
_FRAME_POINTER_MOVES = (
    (_SET_R7, re.compile(r"mov r7, sp|add(?:\.w|w)? r7, sp, #(?P<number>\w+)")),
    (_ADD_TO_R7, re.compile(r"add(?:s|\.w|w)? r7, (?:r7, )?#(?P<number>\w+)")),
    (_RESTORE_FROM_R7, re.compile(r"mov sp, r7(?P<number>)")),
)
# With r7 anywhere else, an instruction may write it.
_ONLY_READS_R7 = re.compile(
    r"v?(?:ldr|str)\S* (?:(?!r7).)*\[r7(?:, #-?\w+)?\]|(?:add|sub|mov)\S* (?!r7)\w+, r7(?:, #\w+)?|push.*"
)
_LONGEST_PROLOGUE = 8
_SIZE, _OPERANDS = itemgetter(0), itemgetter(7)


class _Moves(dict[Form, _Move | None]):
    """The move of each form, or None if it has nothing to do with the stack.

    Where there is a frame pointer, `paths` would check every instruction and not only the landmarks. If
    `is_thorough`, so does this.
    """

    def __init__(self, *, is_thorough: bool) -> None:
        self._is_thorough = is_thorough

    def __missing__(self, form: Form) -> _Move | None:
        _, kind, _, _, _, number, mnemonic, operands = form
        if kind == thumb_forms.CALL:  # hardly two are alike
            return _CALL if mnemonic == "bl" else _UNUSUAL, number
        if kind in _WITH_TARGET:
            self[form] = _WITH_TARGET[kind], number
        elif (
            self._is_thorough and not is_landmark(mnemonic, operands) and not _is_harmless(mnemonic, operands)
        ):
            self[form] = _UNUSUAL, 0
        else:
            self[form] = _move_of(mnemonic, operands)
        return self[form]


def _is_harmless(mnemonic: str, operands: str) -> bool:
    step = arm_instructions.translate(mnemonic, operands, 0, is_thumb=True)
    return step.flow is NEXT and step.stack_change == 0 and not may_be_newer(mnemonic)


def _move_of(mnemonic: str, operands: str) -> _Move | None:
    text = f"{mnemonic} {operands}"
    may_write_r7 = "r7" in operands and not _ONLY_READS_R7.fullmatch(text)
    for move, pattern in _FRAME_POINTER_MOVES if "r7" in operands else ():
        if found := pattern.fullmatch(text):
            return move, int(found["number"] or "0", 0)
    if not is_landmark(mnemonic, operands):
        return (_LOSE_R7, 0) if may_write_r7 else None
    if may_be_newer(mnemonic) or mnemonic.startswith("msr"):
        return _UNUSUAL, 0
    step = arm_instructions.translate(mnemonic, operands, 0, is_thumb=True)
    if step.condition or step.stack_change is None or step.flow not in (NEXT, RETURN_FLOW):
        return _UNUSUAL, 0
    if step.flow is RETURN_FLOW:
        return _RETURN, step.stack_change
    if mnemonic.startswith("push") and "lr" in operands:
        return _SAVE_LR, step.stack_change
    return _LOSE_R7 if may_write_r7 else _ADJUST, step.stack_change


class ThumbWalker:
    """Walks the functions of one Arm program."""

    def __init__(self, program: Program) -> None:
        assert isinstance(program.processor, ArmProcessor)
        self._program = program
        self._moves = {follows_r7: _Moves(is_thorough=follows_r7) for follows_r7 in (False, True)}
        self._ordinary_callees = program.function_starts - program.processor.special_callees

    def walk(self, start: int) -> FunctionCode | None:
        """Return the frame and the calls of the function at an address, or None if it is not an ordinary one."""
        forms = self._program.forms_at(start)
        if forms is None:
            return None
        follows_r7 = "r7, sp" in "".join(map(_OPERANDS, forms[:_LONGEST_PROLOGUE]))
        all_moves = list(map(self._moves[follows_r7].__getitem__, forms))
        addresses = list(accumulate(map(_SIZE, forms), initial=start))
        moves = list(filter(None, all_moves))
        kinds = {kind for kind, _ in moves}
        if _UNUSUAL in kinds or (_SAVE_LR not in kinds and _may_redirect_return(forms)):
            return None
        places = list(compress(addresses, all_moves))
        return self._follow_paths(
            moves, places, addresses, follows_r7=follows_r7 and _RESTORE_FROM_R7 in kinds
        )

    def _follow_paths(
        self, moves: Sequence[_Move], places: Sequence[int], addresses: Sequence[int], *, follows_r7: bool
    ) -> FunctionCode | None:
        """`places` has the address of each move, and `addresses` that of every instruction and of the end."""
        program, start = self._program, addresses[0]
        code = FunctionCode(start, has_registers=False)
        states: list[tuple[int, int | None] | None] = [None] * (len(moves) + 1)
        # The index of a move, the depth before it, and the depth to which r7 points if that is known.
        pending: list[tuple[int, int, int | None]] = [(0, 0, None)]
        while pending:
            index, depth, r7 = pending.pop()
            while states[index] is None:
                if index == len(moves):
                    return None  # it runs past its end
                states[index] = depth, r7
                (kind, number), address = moves[index], places[index]
                index += 1
                if kind <= _RETURN or kind == _RESTORE_FROM_R7:
                    new_depth = r7 if kind == _RESTORE_FROM_R7 else depth - number
                    if new_depth is None or new_depth < 0 or (kind == _RETURN and new_depth):
                        return None
                    depth = new_depth
                    code.frame = max(code.frame, depth)
                    if kind == _RETURN:
                        break
                    if kind == _LOSE_R7:
                        r7 = None
                elif kind == _SET_R7:
                    r7 = depth - number if follows_r7 else None
                elif kind == _ADD_TO_R7:
                    r7 = None if r7 is None else r7 - number
                elif kind == _CALL:
                    target = address + number
                    if target not in self._ordinary_callees:
                        return None
                    code.calls[address, Transfer.CALL] = CallSite(
                        address, Transfer.CALL, depth, False, {target}
                    )
                    if not program.may_return(target):
                        break
                else:
                    target = address + number
                    if target in program.function_starts and target != start:
                        site = CallSite(address, Transfer.JUMP, depth, False, {target})
                        code.calls[address, Transfer.JUMP] = site
                    elif target < addresses[-1] and addresses[bisect_left(addresses, target)] == target:
                        pending.append((bisect_left(places, target), depth, r7))
                    else:
                        return None
                    if kind == _JUMP:
                        break
            else:
                if states[index] != (depth, r7):
                    return None
        return None if None in states[:-1] else code


def _may_redirect_return(forms: Sequence[Form]) -> bool:
    """As `ArmProcessor.may_redirect_return`, for a function that does not push LR."""
    operands = "\n" + "\n".join(map(_OPERANDS, forms))
    return "pc}" in operands or "\nlr," in operands
