"""Recognising the frame pointer of unoptimised Thumb code, so that the quick walk can take such a function.

    push {r7, lr};  sub sp, #8;  add r7, sp, #0   ...   adds r7, #8;  mov sp, r7;  pop {r7, pc}

If nothing in between can write r7, the depth after `mov sp, r7` is known without following any register.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter

from footprint.binary.stack.effects import NEXT, RETURN_FLOW
from footprint.binary.stack.listing import Listing

_SET_UP = re.compile(r"mov r7, sp|add(?:\.w|w)? r7, sp, #(?P<number>\w+)")
_ADJUST = re.compile(r"add(?:s|\.w|w)? r7, (?:r7, )?#(?P<number>\w+)")
_RESTORE = ("mov", "sp, r7")
# With r7 anywhere else, an instruction may write it.
_ONLY_READS = re.compile(r"(?:(?!r7).)*(?:\[r7(?:, #-?\w+)?\])?|(?!r7)\w+, r7(?:, #\w+)?")
_LONGEST_PROLOGUE = 8
_TEXT = itemgetter(2, 3)


def find_restore(listing: Listing, is_ordinary: Callable[[tuple[str, str]], bool]) -> dict[int, int]:
    """Return the index of `mov sp, r7` with the depth after it, or nothing if the function is not of this shape.

    `is_ordinary` is asked about the text of each instruction between the prologue and the epilogue.
    """
    instructions = listing.instructions
    restores = [index for index in listing.landmarks if instructions[index][2:] == _RESTORE]
    prologue = _read_prologue(listing) if len(restores) == 1 else None
    if prologue is None:
        return {}
    (body, depth), restore = prologue, restores[0]
    end = _end_of_epilogue(listing, restore)
    labels = listing.labels
    if end is None or restore < body or instructions[restore][0] in labels:
        return {}
    if labels and min(labels) < instructions[body][0]:
        return {}
    epilogue = restore
    if restore > body and (added := _number_in(_ADJUST, _TEXT(instructions[restore - 1]))) is not None:
        epilogue, depth = restore - 1, depth - added
    if epilogue in listing.conditions or restore in listing.conditions:
        return {}
    others = instructions[body:epilogue] + instructions[end:]
    return {restore: depth} if all(map(is_ordinary, map(_TEXT, others))) else {}


def leaves_frame_pointer(mnemonic: str, operands: str) -> bool:
    """Return whether an instruction surely does not write r7."""
    if "r7" not in operands:
        return True
    return mnemonic.startswith(("ldr", "str", "vldr", "vstr", "add", "sub", "mov")) and bool(
        _ONLY_READS.fullmatch(operands)
    )


def _read_prologue(listing: Listing) -> tuple[int, int] | None:
    """Return the index after the instruction that sets r7, and the depth to which r7 then points."""
    depth = 0
    for index, instruction in enumerate(listing.instructions[:_LONGEST_PROLOGUE]):
        step = listing.step(index)
        if step.flow is not NEXT or step.stack_change is None or step.condition:
            return None
        if (added := _number_in(_SET_UP, _TEXT(instruction))) is not None:
            return index + 1, depth - added
        depth -= step.stack_change
    return None


def _end_of_epilogue(listing: Listing, restore: int) -> int | None:
    """Return the index after the return to which the code runs straight on."""
    for index in range(restore + 1, len(listing.instructions)):
        step = listing.step(index)
        if step.condition or step.flow is not NEXT:
            return index + 1 if step.flow is RETURN_FLOW and not step.condition else None
    return None


@lru_cache(maxsize=1 << 10)
def _number_in(pattern: re.Pattern[str], text: tuple[str, str]) -> int | None:
    found = pattern.fullmatch(" ".join(text))
    return int(found["number"] or "0", 0) if found else None
